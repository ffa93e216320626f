//! about("Indexed indirect draws of a plain vertex shader, which reads their number and bases")
//! indices([0, 1, 2, 3, 4, 5, 9, 10, 11])
//! indirect((6, 2, 0, 6, 1), (3, 1, 6, 0, 5), (9, 1, 0, 21, 0), count=2, padding=1)
//! draw(9)
//! target(format="R32_UINT", check=0)
#version 460
#if defined VERTEX
layout(location = 0) flat out uint tag;

void main() {
  int corner = gl_VertexIndex % 3;
  vec2 cell = vec2(gl_VertexIndex / 3, gl_InstanceIndex % 4) * 4 + vec2(corner == 1 ? 4.2 : 0.1, corner == 2 ? 4.3 : 0.1);
  gl_Position = vec4(cell / 8 - 1, 0.5, 1);
  tag = 1 << 24 | gl_DrawID << 16 | gl_BaseVertex << 8 | gl_BaseInstance;
}
#else
layout(location = 0) flat in uint tag;
layout(location = 0) out uint result;

void main() { result = tag; }
#endif
