//! about("A mesh shader that reads meshlets, shares their vertices through LDS and culls some triangles")
//! without("llvm64", "llvm32")  # RADV compiles mesh shaders only with ACO
//! storage(0, 0, b"".join(u32(random.randrange(1 << 16), rows) for rows in (8, 5, 8)))
//! target(format="R32_UINT", check=0)
//! draw(3)
#version 460
#ifdef MESH
#extension GL_EXT_mesh_shader : require
layout(local_size_x = 96) in;
layout(triangles, max_vertices = 54, max_primitives = 80) out;
layout(set = 0, binding = 0) readonly buffer Meshlets { uvec2 meshlets[]; };
layout(location = 0) flat out uint tag[];
shared uint hashes[54];

void main() {
  uint n = gl_LocalInvocationIndex, seed = meshlets[gl_WorkGroupID.x].x, rows = meshlets[gl_WorkGroupID.x].y;
  SetMeshOutputsEXT(6 * rows + 6, 10 * rows);
  if (n < 6 * rows + 6) {
    vec2 pixel = vec2(gl_WorkGroupID.x * 5 + n % 6 + 0.125, n / 6 * 2 + 0.125);
    gl_MeshVerticesEXT[n].gl_Position = vec4(pixel / 8 - 1, 0.5, 1);
    tag[n] = seed << 8 | n;
    hashes[n] = (seed + n) * 2654435761u >> 24;
  }
  barrier();
  if (n < 10 * rows) {
    uint corner = n / 10 * 6 + n % 10 / 2;
    uvec3 triangle = corner + (n % 2 == 0 ? uvec3(0, 1, 6) : uvec3(7, 6, 1));
    bool culled = hashes[triangle.x] + hashes[triangle.y] < 150;
    gl_PrimitiveTriangleIndicesEXT[n] = triangle;
    // lavapipe crashes on a value that is not a constant.
    if (culled) gl_MeshPrimitivesEXT[n].gl_CullPrimitiveEXT = true;
    else gl_MeshPrimitivesEXT[n].gl_CullPrimitiveEXT = false;
  }
}
#else
layout(location = 0) flat in uint tag;
layout(location = 0) out uint result;

void main() { result = tag; }
#endif
