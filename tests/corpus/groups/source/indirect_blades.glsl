//! about("Indirect draws of patches whose tessellated points become quads")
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
layout(quads, equal_spacing, point_mode) in;
layout(location = 0) patch in uvec3 plot;
layout(location = 0) out uvec3 root;

void main() {
  root = uvec3(vec2(plot.x - 1, plot.y * 5) + gl_TessCoord.xy * vec2(2, 4), plot.z << 16 | plot.y << 8 | plot.x);
}
#elif defined GEOMETRY
layout(points) in;
layout(triangle_strip, max_vertices = 4) out;
layout(location = 0) in uvec3 root[];
layout(location = 0) flat out uint tag;

void main() {
  for (int corner = 0; corner < 4; ++corner) {
    gl_Position = vec4((vec2(root[0].xy) + vec2(corner & 1, corner >> 1)) / 8 - 1, 0.5, 1);
    tag = gl_PrimitiveIDIn << 24 | root[0].z;
    EmitVertex();
  }
}
#else
layout(location = 0) flat in uint tag;
layout(location = 0) out uint result;

void main() { result = tag; }
#endif
