//! about("Demotes in nested branches and in a loop, with samples and stores between, and then discards in a loop")
//! image(0, 0, "R8G8B8A8_UNORM", (16, 16), levels=3, sampler=Sampler())
//! storage(0, 1, u32(3, *(random.getrandbits(32) for _ in range(256))))
//! storage(0, 2, blank(256), check=0)
//! target()
#version 460
#extension GL_EXT_demote_to_helper_invocation : require
#ifdef VERTEX
layout(location = 0) out vec2 uv;

void main() {
  uv = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 2;
  gl_Position = vec4(uv * 2 - 1, 0.5, 1);
}
#else
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 result;
layout(set = 0, binding = 0) uniform sampler2D decal;
layout(set = 0, binding = 1) readonly buffer Noise { uint rounds; uint noise[]; };
layout(set = 0, binding = 2) writeonly buffer Touched { uint touched[]; };

void main() {
  uint pixel = uint(gl_FragCoord.y) * 16 + uint(gl_FragCoord.x);
  uint bits = noise[pixel];
  if ((bits & 1) != 0) {
    bits ^= noise[pixel ^ 1];
    if ((bits & 14) == 0) demote;
  }
  result = texture(decal, uv * 2 + 1.0 / 32);
  for (uint round = 0; round < rounds; ++round) {
    if ((bits >> 4 * round + 4 & 15) == 0) demote;
    result += texture(decal, uv * 2 + (1.0 + 4 * round) / 32);
  }
  touched[pixel] = bits;
  for (uint rest = bits >> 20; rest != 0; rest >>= 4) {
    if ((rest & 15) == 5) discard;
    result.x += 1;
  }
}
#endif
