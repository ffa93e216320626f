//! about("Point mode. One vertex becomes 32 control points, and each point of a quad picks two of them")
//! vertices(floats(8), 16, (0, "R32G32B32A32_SFLOAT", 0))
//! draw(2, topology="PATCH_LIST", patch_control_points=1)
//! target(10, 6)
#version 460
#if defined(VERTEX)
layout(location = 0) in vec4 seed;
layout(location = 0) out vec4 source;

void main() { source = seed; }
#elif defined(CONTROL)
layout(vertices = 32) out;
layout(location = 0) in vec4 source[];
layout(location = 0) out vec4 mote[];

void main() {
  mote[gl_InvocationID] = source[0] * gl_InvocationID + source[0].wzyx;
  gl_TessLevelOuter = float[](4, 4, 2, 1);
  gl_TessLevelInner = float[](2 + 2 * gl_PrimitiveID, 4);
}
#elif defined(EVALUATION)
layout(quads, equal_spacing, point_mode) in;
layout(location = 0) in vec4 mote[];
layout(location = 0) out vec4 colour;

void main() {
  ivec2 cell = ivec2(gl_TessCoord.xy * 4 + 0.5);
  gl_Position = vec4((cell + vec2(5 * gl_PrimitiveID + 0.5, 0.5)) / vec2(5, 3) - 1, 0, 1);
  gl_PointSize = 1;
  colour = vec4(mote[cell.y * 5 + cell.x].xy, mote[31 - cell.x].zw);
}
#else
layout(location = 0) in vec4 colour;
layout(location = 0) out vec4 result;

void main() { result = colour; }
#endif
