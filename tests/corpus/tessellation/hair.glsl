//! about("Isolines: each guide of two vertices becomes four control points, and strands whose count and detail differ")
//! def end(x, y): return f32(x / 6 - 1, y / 4 - 1) + floats(2)
//! vertices(end(0.25, 0.5) + end(6.25, 4.5) + end(3.25, 4.5) + end(11.25, 8.5), 16, (0, "R32G32B32A32_SFLOAT", 0))
//! draw(4, topology="PATCH_LIST", patch_control_points=2)
//! target(12, 8)
#version 460
#if defined(VERTEX)
layout(location = 0) in vec4 end;
layout(location = 0) out vec4 guide;

void main() { guide = end; }
#elif defined(CONTROL)
layout(vertices = 4) out;
layout(location = 0) in vec4 guide[];
layout(location = 0) out vec4 knot[];

void main() {
  knot[gl_InvocationID] = vec4(guide[gl_InvocationID & 1].xz, guide[gl_InvocationID >> 1].yw);
  gl_TessLevelOuter[0] = 4 - 2 * gl_PrimitiveID;
  gl_TessLevelOuter[1] = 3 + gl_PrimitiveID;
}
#elif defined(EVALUATION)
layout(isolines, equal_spacing) in;
layout(location = 0) in vec4 knot[];
layout(location = 0) out vec4 colour;

void main() {
  vec2 at = gl_TessCoord.xy;
  vec4 point = mix(mix(knot[0], knot[1], at.x), mix(knot[2], knot[3], at.x), at.y);
  gl_Position = vec4(point.xz, 0, 1);
  colour = vec4(point.yw, at.x * at.x, at.y + 1);
}
#else
layout(location = 0) in vec4 colour;
layout(location = 0) out vec4 result;

void main() { result = colour; }
#endif
