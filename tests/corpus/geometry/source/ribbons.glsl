//! about("Instanced line strips with adjacency and restarts become ribbons, cut into as many pieces as the data says")
//! vertices(b"".join(u32(n % 6, random.randrange(1 << 12)) for n in range(-2, 12)), 8, (0, "R32G32_UINT", 0))
//! vertices(u32(0, 0, 0, 8), 4, (1, "R32_UINT", 0), per_instance=True)
//! indices([0, 1, 2, 3, 4, 5, -1, 0, 1, 2, -1, -1, 7, 8, 9, 10, 11], width=4, restart=True)
//! target(format="R32_UINT", check=0)
//! draw(17, 2, topology="LINE_STRIP_WITH_ADJACENCY", first_vertex=2, first_instance=2)
#version 460
#if defined VERTEX
layout(location = 0) in uvec2 knot;
layout(location = 1) in uint row;
layout(location = 0) out uvec3 point;

void main() { point = uvec3(knot.x * 3, row + (gl_VertexIndex > 7 ? 4 : 0), knot.y + gl_InstanceIndex); }
#elif defined GEOMETRY
layout(lines_adjacency) in;
layout(triangle_strip, max_vertices = 12) out;
layout(location = 0) in uvec3 point[];
layout(location = 0) flat out uint tag;

void main() {
  for (uint piece = 0; piece <= point[1].z % 3; ++piece) {
    for (int corner = 0; corner < 4; ++corner) {
      vec2 pixel = vec2(point[1 + (corner & 1)].x, point[1].y + piece + (corner >> 1)) + vec2(0.25, 0.125);
      gl_Position = vec4(pixel / 8 - 1, 0.5, 1);
      tag = point[0].z << 16 | point[3].z << 4 | corner;
      EmitVertex();
    }
    EndPrimitive();
  }
}
#else
layout(location = 0) flat in uint tag;
layout(location = 0) out uint result;

void main() { result = tag; }
#endif
