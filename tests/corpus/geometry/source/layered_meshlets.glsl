//! about("A mesh shader that picks a layer for each primitive")
//! without("llvm64", "llvm32")  # RADV compiles mesh shaders only with ACO
//! needs_gfx1030()  # Only there has a primitive a layer of its own
//! push(u32(7))
//! target(8, 8, "R32_UINT", check=0, layers=3)
//! draw(2)
#version 460
#ifdef MESH
#extension GL_EXT_mesh_shader : require
layout(local_size_x = 16) in;
layout(triangles, max_vertices = 10, max_primitives = 8) out;
layout(push_constant) uniform Push { uint step; };
layout(location = 0) flat out uint tag[];

void main() {
  uint n = gl_LocalInvocationIndex;
  SetMeshOutputsEXT(10, 8);
  if (n < 10) {
    vec2 pixel = vec2(n / 2 * 2 + 0.125, (gl_WorkGroupID.x + n % 2) * 4 + 0.125);
    gl_MeshVerticesEXT[n].gl_Position = vec4(pixel / 4 - 1, 0.5, 1);
    tag[n] = 16 * gl_WorkGroupID.x + n + 1;
  }
  if (n < 8) {
    gl_PrimitiveTriangleIndicesEXT[n] = n + uvec3(0, 1, 2);
    gl_MeshPrimitivesEXT[n].gl_Layer = int((n * step + gl_WorkGroupID.x) % 3);
  }
}
#else
layout(location = 0) flat in uint tag;
layout(location = 0) out uint result;

void main() { result = tag; }
#endif
