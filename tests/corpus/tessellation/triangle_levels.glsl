//! about("Clockwise triangles with a level of their own on each edge. The third patch is culled by a level of zero")
//! def corner(x, y, level): return f32(x / 4 - 1, y / 4 - 1, level) + floats(4)
//! first = corner(0.1, 0.2, 2) + corner(7.3, 0.1, 2.5) + corner(0.2, 6.9, 6)
//! second = corner(7.9, 0.9, 1) + corner(0.8, 7.8, 4) + corner(7.8, 7.9, 7.2)
//! third = corner(0, 0, 3) + corner(8, 0, 0) + corner(0, 8, 3)
//! vertices(first + second + third, 28, (0, "R32G32B32_SFLOAT", 0), (1, "R32G32B32A32_SFLOAT", 12))
//! storage(0, 0, bytes(48), check=0)
//! draw(9, topology="PATCH_LIST", patch_control_points=3)
//! target(8, 8)
#version 460
#if defined(VERTEX)
layout(location = 0) in vec3 corner;
layout(location = 1) in vec4 paint;
layout(location = 0) out vec3 place;
layout(location = 1) out vec4 tint;

void main() {
  place = corner;
  tint = paint * 0.5 + 0.25;
}
#elif defined(CONTROL)
layout(vertices = 3) out;
layout(location = 0) in vec3 place[];
layout(location = 1) in vec4 tint[];
layout(location = 0) out vec2 position[];
layout(location = 1) out vec4 shade[];

void main() {
  position[gl_InvocationID] = place[gl_InvocationID].xy;
  shade[gl_InvocationID] = tint[gl_InvocationID];
  gl_TessLevelOuter[gl_InvocationID] = place[gl_InvocationID].z;
  gl_TessLevelInner[0] = 3 + gl_PrimitiveID;
}
#elif defined(EVALUATION)
layout(triangles, equal_spacing, cw) in;
layout(location = 0) in vec2 position[];
layout(location = 1) in vec4 shade[];
// Where each edge, and the inside, has vertices.
layout(set = 0, binding = 0) buffer Marks { uint marks[][4]; };
layout(location = 0) out vec4 colour;

void main() {
  vec3 at = gl_TessCoord;
  int edge = at.x < 1e-3 ? 0 : at.y < 1e-3 ? 1 : at.z < 1e-3 ? 2 : 3;
  atomicOr(marks[gl_PrimitiveID][edge], 1u << int((edge == 0 ? at.y : at.x) * 24 + 0.5));
  gl_Position = vec4(position[0] * at.x + position[1] * at.y + position[2] * at.z, 0, 1);
  colour = shade[0] * at.x + shade[1] * at.y + shade[2] * at.z;
}
#else
layout(location = 0) in vec4 colour;
layout(location = 0) out vec4 result;

void main() { result = gl_FrontFacing ? colour : -colour; }
#endif
