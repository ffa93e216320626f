//! about("Counter-clockwise quads with six different levels, which the domain shader reads back")
//! storage(0, 0, bytes(48), check=0)
//! uniform(0, 1, f32(2, 3, 4, 6, 8, 5, 0, 0, 1, 7, 2, 3, 3, 4, 0, 0))
//! draw(2, topology="PATCH_LIST", patch_control_points=1)
//! target(8, 8)
#version 460
#if defined(VERTEX)
layout(location = 0) out float left;

void main() { left = gl_VertexIndex - 1; }
#elif defined(CONTROL)
layout(vertices = 1) out;
layout(location = 0) in float left[];
layout(set = 0, binding = 1) uniform Levels { vec4 levels[2][2]; };
layout(location = 0) patch out float origin;

void main() {
  origin = left[0];
  for (int i = 0; i < 4; ++i) gl_TessLevelOuter[i] = levels[gl_PrimitiveID][0][i];
  for (int i = 0; i < 2; ++i) gl_TessLevelInner[i] = levels[gl_PrimitiveID][1][i];
}
#elif defined(EVALUATION)
layout(quads, equal_spacing, ccw) in;
layout(location = 0) patch in float origin;
// Where each edge has vertices, and the inside along either axis.
layout(set = 0, binding = 0) buffer Marks { uint marks[][6]; };
layout(location = 0) out vec4 colour;

void main() {
  vec2 at = gl_TessCoord.xy;
  uvec2 bit = uvec2(1) << uvec2(at * 24 + 0.5);
  if (at.x == 0 || at.x == 1) atomicOr(marks[gl_PrimitiveID][int(at.x) * 2], bit.y);
  if (at.y == 0 || at.y == 1) atomicOr(marks[gl_PrimitiveID][int(at.y) * 2 + 1], bit.x);
  if (all(greaterThan(at, vec2(0))) && all(lessThan(at, vec2(1)))) {
    atomicOr(marks[gl_PrimitiveID][4], bit.x);
    atomicOr(marks[gl_PrimitiveID][5], bit.y);
  }
  gl_Position = vec4(origin + at.x, at.y * 1.5 - 1, 0, 1);
  colour = vec4(at, gl_TessLevelOuter[1] + gl_TessLevelOuter[3] / 8, gl_TessLevelInner[1]);
}
#else
layout(location = 0) in vec4 colour;
layout(location = 0) out vec4 result;

void main() { result = gl_FrontFacing ? colour : -colour; }
#endif
