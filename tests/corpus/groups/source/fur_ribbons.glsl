//! about("Isolines between indexed control points become ribbons, in two layers by two invocations")
//! vertices(f32(-0.95, -0.93, 0.9, -0.81, -0.91, 0.07, 0.93, 0.11), 8, (0, "R32G32_SFLOAT", 0))
//! indices([0, 1, 3, 2])
//! draw(4, topology="PATCH_LIST", patch_control_points=2)
//! target(format="R32G32_SFLOAT", layers=2)
#version 460
#if defined VERTEX
layout(location = 0) in vec2 point;
layout(location = 0) out vec2 end;

void main() { end = point; }
#elif defined CONTROL
layout(vertices = 3) out;
layout(location = 0) in vec2 end[];
layout(location = 0) out vec2 control[];

void main() {
  control[gl_InvocationID] = gl_InvocationID == 1 ? (end[0] + end[1]) / 2 + vec2(0, 0.21) : end[gl_InvocationID / 2];
  gl_TessLevelOuter[0] = 2.5;
  gl_TessLevelOuter[1] = 4 + gl_PrimitiveID;
}
#elif defined EVALUATION
layout(isolines, equal_spacing) in;
layout(location = 0) in vec2 control[];
layout(location = 0) out vec3 strand;

void main() {
  float t = gl_TessCoord.x;
  strand = vec3(mix(mix(control[0], control[1], t), mix(control[1], control[2], t), t) + vec2(0, gl_TessCoord.y * 0.8), t);
}
#elif defined GEOMETRY
layout(lines, invocations = 2) in;
layout(triangle_strip, max_vertices = 4) out;
layout(location = 0) in vec3 strand[];
layout(location = 0) out vec2 along;

void main() {
  for (int corner = 0; corner < 4; ++corner) {
    vec3 at = strand[corner >> 1];
    gl_Position = vec4(at.xy + vec2(0, (corner & 1) * (0.11 + 0.06 * gl_InvocationID)), 0.5, 1);
    gl_Layer = gl_InvocationID;
    along = vec2(at.z + 1, gl_PrimitiveIDIn);
    EmitVertex();
  }
}
#else
layout(location = 0) in vec2 along;
layout(location = 0) out vec2 result;

void main() { result = along; }
#endif
