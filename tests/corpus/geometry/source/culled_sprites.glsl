//! about("A culling vertex shader that pulls quads from a buffer without indices, and gives each a layer")
//! without("llvm64", "llvm32")  # Only ACO culls
//! ngg_culling()
//! storage(0, 0, b"".join(u32(random.randrange(-4, 10), random.randrange(-4, 10), random.randrange(2), random.randrange(1, 1 << 16)) for _ in range(60)))
//! target(8, 8, "R32_UINT", check=0, layers=2)
//! draw(6 * 58, first_vertex=12)
#version 460
#ifdef VERTEX
#extension GL_ARB_shader_viewport_layer_array : require
layout(set = 0, binding = 0) readonly buffer Sprites { ivec4 sprites[]; };
layout(location = 0) flat out uint tag;

void main() {
  ivec4 sprite = sprites[gl_VertexIndex / 6];
  int corner = 0x312210 >> gl_VertexIndex % 6 * 4;
  vec2 pixel = sprite.xy + 2 * ivec2(corner & 1, corner >> 1 & 1) + vec2(0.25, 0.125);
  gl_Position = vec4(pixel / 4 - 1, 0.5, 1);
  gl_Layer = sprite.z;
  tag = sprite.w << 2 | corner & 3;
}
#else
layout(location = 0) flat in uint tag;
layout(location = 0) out uint result;

void main() { result = tag; }
#endif
