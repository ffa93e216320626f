//! about("Each point of a tessellated quad grows a blade, and later blades cover earlier ones")
//! vertices(f32(-0.9, -0.9, 3, 0.05, -0.8, 4.5, -0.85, 0.1, 2, 0.1, 0.05, 5.25), 12, (0, "R32G32B32_SFLOAT", 0))
//! draw(4, 2, topology="PATCH_LIST", patch_control_points=1, first_instance=3)
//! target(24, 24, format="R32_UINT", check=0)
#version 460
#if defined VERTEX
layout(location = 0) in vec3 plot;
layout(location = 0) out vec4 field;

void main() { field = vec4(plot.xy + (gl_InstanceIndex - 3) * 0.11, plot.z, gl_InstanceIndex); }
#elif defined CONTROL
layout(vertices = 1) out;
layout(location = 0) in vec4 field[];
layout(location = 0) patch out vec3 ground;

void main() {
  ground = field[0].xyw;
  gl_TessLevelOuter = float[](field[0].z, 2, field[0].z, 4);
  gl_TessLevelInner = float[](field[0].z, 3);
}
#elif defined EVALUATION
layout(quads, fractional_even_spacing, point_mode) in;
layout(location = 0) patch in vec3 ground;
layout(location = 0) out vec2 root;
layout(location = 1) out uint seed;

void main() {
  root = floor((ground.xy + 0.7 * gl_TessCoord.xy) * 12 + 0.013) / 12;
  seed = uint(ground.z) << 24 | uint(gl_TessCoord.x * 256) << 12 | uint(gl_TessCoord.y * 256);
}
#elif defined GEOMETRY
layout(points) in;
layout(triangle_strip, max_vertices = 3) out;
layout(location = 0) in vec2 root[];
layout(location = 1) in uint seed[];
layout(location = 0) flat out uint blade;

void main() {
  if (seed[0] % 7 == 0) return;
  for (int corner = 0; corner < 3; ++corner) {
    gl_Position = vec4(root[0] + vec2(corner == 1 ? 2.4 : 0.1, corner == 2 ? 3.3 : 0.1) / 12, 0.5, 1);
    blade = seed[0] ^ gl_PrimitiveIDIn << 28;
    EmitVertex();
  }
}
#else
layout(location = 0) flat in uint blade;
layout(location = 0) out uint result;

void main() { result = blade; }
#endif
