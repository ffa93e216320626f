//! about("A mesh shader that picks a viewport and a layer for each primitive")
//! without("llvm64", "llvm32")  # RADV compiles mesh shaders only with ACO
//! needs_gfx1030()  # Only there has a primitive a viewport of its own
//! push(u32(5))
//! target(16, 16, "R32_UINT", check=0, layers=2)
//! for area in [(0, 0, 8, 8), (8, 0, 8, 8), (0, 8, 16, 8)]: viewport(*area)
//! draw(2)
#version 460
#ifdef MESH
#extension GL_EXT_mesh_shader : require
layout(local_size_x = 8) in;
layout(triangles, max_vertices = 8, max_primitives = 6) out;
layout(push_constant) uniform Push { uint step; };
layout(location = 0) flat out uint tag[];

void main() {
  uint n = gl_LocalInvocationIndex;
  SetMeshOutputsEXT(8, 6);
  vec2 pixel = vec2(n / 2 * 2 + 0.125, (gl_WorkGroupID.x + n % 2) * 3 + 1);
  gl_MeshVerticesEXT[n].gl_Position = vec4(pixel / 4 - 1, 0.5, 1);
  tag[n] = 16 * gl_WorkGroupID.x + n + 1;
  if (n < 6) {
    gl_PrimitiveTriangleIndicesEXT[n] = n + uvec3(0, 1, 2);
    gl_MeshPrimitivesEXT[n].gl_ViewportIndex = int((n * step + gl_WorkGroupID.x) % 3);
    gl_MeshPrimitivesEXT[n].gl_Layer = int(n / 3);
  }
}
#else
layout(location = 0) flat in uint tag;
layout(location = 0) out uint result;

void main() { result = tag; }
#endif
