//! about("Arrays of inputs, outputs and patch constants under indices from data, and loops whose lengths differ by lane")
//! vertices(b"".join(u32(random.randrange(1 << 16)) + floats(2) for _ in range(20)), 12, (0, "R32_UINT", 0), (1, "R32G32_SFLOAT", 4))
//! push(u32(3, 6, 1))
//! draw(20, topology="PATCH_LIST", patch_control_points=5)
//! target(8, 4)
#version 460
layout(push_constant) uniform Push { uint layers, constants, turn; };
#if defined(VERTEX)
layout(location = 0) in uint random;
layout(location = 1) in vec2 pair;
layout(location = 0) out uint key;
layout(location = 1) out vec2 samples[3];

void main() {
  key = random;
  for (uint i = 0; i < layers; ++i) samples[(i + random) % 3] = pair * (i + 1);
}
#elif defined(CONTROL)
layout(vertices = 6) out;
layout(location = 0) in uint key[];
layout(location = 1) in vec2 samples[][3];
layout(location = 0) out vec2 layer[][3];
layout(location = 3) patch out float constant[6];
layout(location = 9) patch out uint choice;

void main() {
  uint own = key[gl_InvocationID % 5] + gl_InvocationID;
  for (uint i = 0; i < layers; ++i) layer[gl_InvocationID][(i + own) % 3] = samples[(own >> 2 * i) % 5][(own >> i) % 3];
  barrier();
  float sum = 0;
  for (uint bits = own & 0x3f; bits != 0; bits &= bits - 1) {
    vec2 other = layer[findLSB(bits)][bits % 3];
    if (other.x > other.y) sum += other.x; else sum -= other.y / 2;
  }
  constant[(gl_InvocationID + key[0]) % constants] = sum;
  barrier();
  if (gl_InvocationID == key[1] % 6) choice = own + uint(constant[turn] > 0);
  if (gl_InvocationID < 4) gl_TessLevelOuter[(gl_InvocationID + turn) % 4] = 1 + own % 3;
  else gl_TessLevelInner[gl_InvocationID - 4] = 2;
}
#elif defined(EVALUATION)
layout(quads, equal_spacing, cw) in;
layout(location = 0) in vec2 layer[][3];
layout(location = 3) patch in float constant[6];
layout(location = 9) patch in uint choice;
layout(location = 0) out vec4 colour;

void main() {
  vec2 at = gl_TessCoord.xy;
  float sum = 0;
  for (uint i = 0; i < constants; ++i) sum += constant[i] * (i + 1);
  gl_Position = vec4((gl_PrimitiveID + at.x) / 2 - 1, at.y * 2 - 1, 0, 1);
  colour = vec4(layer[choice % 6][turn] * at.x + layer[turn][choice % 3] * at.y, sum, constant[choice % 5]);
}
#else
layout(location = 0) in vec4 colour;
layout(location = 0) out vec4 result;

void main() { result = gl_FrontFacing ? colour : -colour; }
#endif
