//! about("Sixty triangular patches over several hull groups, which a geometry half shades flat by each facet's slope")
//! def corner(x, y): return f32(x / 3.1 - 0.97, y / 2.6 - 0.96) + floats(1)
//! vertices(b"".join(corner(x, y) for y in range(6) for x in range(7)), 12, (0, "R32G32B32_SFLOAT", 0))
//! indices([c + k for y in range(5) for x in range(6) for c in [7 * y + x] for k in (0, 7, 1, 8, 1, 7)])
//! draw(180, topology="PATCH_LIST", patch_control_points=3)
//! target(format="R32G32_SFLOAT")
#version 460
#if defined VERTEX
layout(location = 0) in vec3 point;
layout(location = 0) out vec3 ground;

void main() { ground = point; }
#elif defined CONTROL
layout(vertices = 3) out;
layout(location = 0) in vec3 ground[];
layout(location = 0) out vec3 corner[];

void main() {
  corner[gl_InvocationID] = ground[gl_InvocationID];
  barrier();
  gl_TessLevelOuter[gl_InvocationID] = 1 + corner[(gl_InvocationID + 1) % 3].z + corner[(gl_InvocationID + 2) % 3].z;
  gl_TessLevelInner[0] = 2 + gl_PrimitiveID % 3;
}
#elif defined EVALUATION
layout(triangles, fractional_even_spacing, ccw) in;
layout(location = 0) in vec3 corner[];
layout(location = 0) out vec3 surface;

void main() {
  vec3 at = gl_TessCoord;
  surface = corner[0] * at.x + corner[1] * at.y + corner[2] * at.z + vec3(0, 0, at.x * at.y);
}
#elif defined GEOMETRY
layout(triangles) in;
layout(triangle_strip, max_vertices = 3) out;
layout(location = 0) in vec3 surface[];
layout(location = 0) flat out vec2 facet;

void main() {
  for (int corner = 0; corner < 3; ++corner) {
    gl_Position = vec4(surface[corner].xy, 0.5, 1);
    facet = vec2(surface[0].z + 2 * surface[1].z + 4 * surface[2].z, gl_PrimitiveIDIn);
    EmitVertex();
  }
}
#else
layout(location = 0) flat in vec2 facet;
layout(location = 0) out vec2 result;

void main() { result = gl_FrontFacing ? facet : -facet; }
#endif
