//! about("Discards whole quads, under a branch too, and then samples under a branch that splits no quad")
//! image(0, 0, "R8G8B8A8_UNORM", (16, 16), levels=3, sampler=Sampler())
//! storage(0, 1, u32(*(random.getrandbits(32) for _ in range(64))))
//! target()
#version 460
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
layout(set = 0, binding = 1) readonly buffer Noise { uint noise[]; };

void main() {
  uint quad = uint(gl_FragCoord.y) / 2 * 8 + uint(gl_FragCoord.x) / 2;
  uint bits = noise[quad];
  if ((bits & 7) == 0) discard;
  vec2 at = uv * 2 + 1.0 / 32;
  result = texture(decal, at);
  if ((bits & 8) != 0) {
    if ((noise[quad ^ 1] & 3) == 0) discard;
    result += texture(decal, at.yx, 1) + dFdxFine(at.x * at.y);
  } else {
    for (uint rest = bits >> 28; rest != 0; rest >>= 1) result += texture(decal, at + rest / 8.0);
  }
}
#endif
