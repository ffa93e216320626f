//! about("Triangles with adjacency give a point for each edge whose neighbour is of another kind")
//! storage(0, 0, uints(40, 3))
//! indices([random.randrange(40) for _ in range(6 * 70)])
//! target(format="R32_UINT", check=0)
//! draw(6 * 70, topology="TRIANGLE_LIST_WITH_ADJACENCY")
#version 460
#if defined VERTEX
layout(set = 0, binding = 0) readonly buffer Kinds { uint kinds[]; };
layout(location = 0) out uvec2 vertex;

void main() { vertex = uvec2(gl_VertexIndex, kinds[gl_VertexIndex]); }
#elif defined GEOMETRY
layout(triangles_adjacency) in;
layout(points, max_vertices = 3) out;
layout(location = 0) in uvec2 vertex[];
layout(location = 0) flat out uint edge;

void main() {
  for (int side = 0; side < 3; ++side) {
    uvec2 from = vertex[2 * side], beyond = vertex[2 * side + 1], to = vertex[(2 * side + 2) % 6];
    if (beyond.y == from.y) continue;
    int place = 3 * gl_PrimitiveIDIn + side;
    gl_Position = vec4((vec2(place % 16, place / 16) + 0.5) / 8 - 1, 0.5, 1);
    gl_PointSize = 1;
    edge = 1 << 24 | from.x << 16 | beyond.x << 8 | to.x;
    EmitVertex();
  }
}
#else
layout(location = 0) flat in uint edge;
layout(location = 0) out uint result;

void main() { result = edge; }
#endif
