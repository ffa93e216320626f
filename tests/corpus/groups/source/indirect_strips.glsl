//! about("Indexed indirect draws of strips with restarts, whose geometry half numbers the triangles of each")
//! indices([-1 if random.random() < 0.12 else random.randrange(200) for _ in range(300)], restart=True)
//! indirect((110, 1, 7, -20, 0), (2, 1, 0, 0, 0), (170, 2, 121, 300, 9))
//! draw(300, topology="TRIANGLE_STRIP")
//! target(format="R32_UINT", check=0)
#version 460
#if defined VERTEX
layout(location = 0) out uint name;

void main() { name = gl_VertexIndex * 16 + gl_InstanceIndex; }
#elif defined GEOMETRY
layout(triangles) in;
layout(points, max_vertices = 1) out;
layout(location = 0) in uint name[];
layout(location = 0) flat out uint tag;

void main() {
  uint hash = (name[0] + name[1] + name[2]) * 0x9e3779b9;
  gl_Position = vec4((vec2(hash >> 24 & 15, hash >> 28) + 0.5) / 8 - 1, 0.5, 1);
  gl_PointSize = 1;
  tag = hash >> 8 << 8 | gl_PrimitiveIDIn;
  EmitVertex();
}
#else
layout(location = 0) flat in uint tag;
layout(location = 0) out uint result;

void main() { result = tag; }
#endif
