//! about("One long triangle strip with a few restarts, whose geometry half numbers its triangles")
//! indices([-1 if n % (COUNT // 4) == 99 else n % 60_000 for n in range(COUNT)], restart=True)
//! draw(COUNT, topology="TRIANGLE_STRIP")
//! target(256, 256, format="R32_UINT", check=0)
// gpu-bench gives COUNT its values.
#version 460
#if defined VERTEX
layout(location = 0) out uint name;

void main() { name = gl_VertexIndex; }
#elif defined GEOMETRY
layout(triangles) in;
layout(points, max_vertices = 1) out;
layout(location = 0) in uint name[];
layout(location = 0) flat out uint tag;

void main() {
  uint hash = (name[0] + name[1] + name[2]) * 0x9e3779b9;
  gl_Position = vec4((vec2(hash >> 16 & 255, hash >> 24) + 0.5) / 128 - 1, 0.5, 1);
  gl_PointSize = 1;
  tag = gl_PrimitiveIDIn;
  EmitVertex();
}
#else
layout(location = 0) flat in uint tag;
layout(location = 0) out uint result;

void main() { result = tag; }
#endif
