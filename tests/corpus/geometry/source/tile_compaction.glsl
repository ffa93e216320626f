//! about("A mesh shader that counts its live tiles with LDS atomics, and a global one, and may put out nothing")
//! without("llvm64", "llvm32")  # RADV compiles mesh shaders only with ACO
//! storage(0, 0, u32(*(random.randrange(1 << 16) * (n // 16 != 2) * (random.random() < 0.7) for n in range(64))))
//! storage(0, 1, u32(5), check=0)
//! target(format="R32_UINT", check=0)
//! draw(4)
#version 460
#ifdef MESH
#extension GL_EXT_mesh_shader : require
layout(local_size_x = 64) in;
layout(triangles, max_vertices = 64, max_primitives = 32) out;
layout(set = 0, binding = 0) readonly buffer Tiles { uint tiles[]; };
layout(set = 0, binding = 1) buffer Statistics { uint drawn; };
layout(location = 0) flat out uint tag[];
shared uint count, live[16];

void main() {
  uint n = gl_LocalInvocationIndex, first = 16 * gl_WorkGroupID.x;
  if (n == 0) count = 0;
  barrier();
  if (n < 16 && tiles[first + n] != 0) live[atomicAdd(count, 1)] = first + n;
  barrier();
  SetMeshOutputsEXT(4 * count, 2 * count);
  if (n == 0) atomicAdd(drawn, count);
  if (n < 4 * count) {
    uint tile = live[n / 4];
    vec2 pixel = 2 * vec2(tile % 8 + (n & 1), tile / 8 + (n >> 1 & 1)) + vec2(0.25, 0.125);
    gl_MeshVerticesEXT[n].gl_Position = vec4(pixel / 8 - 1, 0.5, 1);
    tag[n] = tiles[tile] << 2 | n % 4;
  }
  if (n < 2 * count) gl_PrimitiveTriangleIndicesEXT[n] = n / 2 * 4 + (n % 2 == 0 ? uvec3(0, 1, 2) : uvec3(3, 2, 1));
}
#else
layout(location = 0) flat in uint tag;
layout(location = 0) out uint result;

void main() { result = tag; }
#endif
