//! about("Five indirect draws of points that become quads, with their bases and their number. A count stops the last")
//! indirect((40, 2, 3, 1), (0, 5, 0, 0), (7, 0, 0, 0), (75, 1, 20, 4), (64, 1, 0, 0), count=4, padding=3)
//! draw(0, topology="POINT_LIST")
//! target(format="R32_UINT", check=0)
#version 460
#if defined VERTEX
layout(location = 0) out uint name;

void main() { name = gl_DrawID << 24 | gl_InstanceIndex << 16 | gl_VertexIndex; }
#elif defined GEOMETRY
layout(points) in;
layout(triangle_strip, max_vertices = 4) out;
layout(location = 0) in uint name[];
layout(location = 0) flat out uint tag;

void main() {
  uint cell = name[0] * 3 + (name[0] >> 16) * 37;
  for (int corner = 0; corner < 4; ++corner) {
    gl_Position = vec4((vec2(cell & 15, cell >> 4 & 15) + vec2(corner & 1, corner >> 1) * vec2(2, 1)) / 8 - 1, 0.5, 1);
    tag = name[0] | gl_PrimitiveIDIn << 8;
    EmitVertex();
  }
}
#else
layout(location = 0) flat in uint tag;
layout(location = 0) out uint result;

void main() { result = tag; }
#endif
