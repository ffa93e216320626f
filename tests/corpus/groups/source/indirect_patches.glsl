//! about("Indirect draws of plain tessellation, whose local shader reads their number")
//! indirect((4, 2, 2, 0), (1, 1, 0, 0), (6, 1, 8, 2))
//! draw(0, topology="PATCH_LIST", patch_control_points=2)
//! target(format="R32_UINT", check=0)
#version 460
#if defined VERTEX
layout(location = 0) out uvec3 name;

void main() { name = uvec3(gl_VertexIndex, gl_InstanceIndex, gl_DrawID); }
#elif defined CONTROL
layout(vertices = 1) out;
layout(location = 0) in uvec3 name[];
layout(location = 0) patch out uvec3 plot;

void main() {
  plot = name[1];
  gl_TessLevelOuter = float[](2, 2, 2, 1 + (name[0].x & 2) / 2);
  gl_TessLevelInner = float[](2, 2);
}
#elif defined EVALUATION
layout(quads, equal_spacing, cw) in;
layout(location = 0) patch in uvec3 plot;
layout(location = 0) flat out uint tag;

void main() {
  gl_Position = vec4((vec2(plot.x - 1, plot.y * 5) + gl_TessCoord.xy * vec2(2, 4)) / 8 - 1, 0.5, 1);
  tag = gl_PrimitiveID << 24 | plot.z << 16 | plot.y << 8 | plot.x;
}
#else
layout(location = 0) flat in uint tag;
layout(location = 0) out uint result;

void main() { result = tag; }
#endif
