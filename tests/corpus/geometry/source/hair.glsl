//! about("A mesh shader whose few threads loop over more line segments than there are of them")
//! without("llvm64", "llvm32")  # RADV compiles mesh shaders only with ACO
//! storage(0, 0, uints(4, 1 << 16))
//! target(format="R32_UINT", check=0)
//! draw(4)
#version 460
#ifdef MESH
#extension GL_EXT_mesh_shader : require
layout(local_size_x = 8) in;
layout(lines, max_vertices = 36, max_primitives = 32) out;
layout(set = 0, binding = 0) readonly buffer Roots { uint seeds[]; };
layout(location = 0) flat out uint tag[];

void main() {
  uint group = gl_WorkGroupID.x, strands = 4 - group % 2;
  SetMeshOutputsEXT(9 * strands, 8 * strands);
  for (uint n = gl_LocalInvocationIndex; n < 9 * strands; n += 8) {
    gl_MeshVerticesEXT[n].gl_Position = vec4(vec2(n % 9 * 2, 4 * group + n / 9 + 0.5) / 8 - 1, 0.5, 1);
    tag[n] = seeds[group] << 8 | n;
  }
  for (uint n = gl_LocalInvocationIndex; n < 8 * strands; n += 8)
    gl_PrimitiveLineIndicesEXT[n] = n + n / 8 + uvec2(0, 1);
}
#else
layout(location = 0) flat in uint tag;
layout(location = 0) out uint result;

void main() { result = tag; }
#endif
