//! about("Two control points gather 32 vertices. Both halves store to a buffer, and count how often they run")
//! storage(0, 0, bytes(8) + blank(6), check=0)
//! draw(96, topology="PATCH_LIST", patch_control_points=32)
//! target(6, 4)
#version 460
layout(set = 0, binding = 0) buffer Tally { uint vertices_seen, points_run, sums[]; };
#if defined(VERTEX)
layout(location = 0) out uvec2 hash;

void main() {
  atomicOr(vertices_seen, 1u << gl_VertexIndex / 3);
  hash = uvec2(gl_VertexIndex * 2654435761u, gl_VertexIndex);
}
#elif defined(CONTROL)
layout(vertices = 2) out;
layout(location = 0) in uvec2 hash[];
layout(location = 0) out uint digest[];

void main() {
  uint sum = 0;
  for (int i = gl_InvocationID; i < gl_PatchVerticesIn; i += 2) sum = sum * 31 + (hash[i].x >> hash[i].y % 7);
  digest[gl_InvocationID] = sums[2 * gl_PrimitiveID + gl_InvocationID] = sum;
  atomicAdd(points_run, 1);
  gl_TessLevelOuter = float[](1, 1, 1, 1);
  gl_TessLevelInner = float[](1, 1);
}
#elif defined(EVALUATION)
layout(quads, fractional_even_spacing, ccw) in;
layout(location = 0) in uint digest[];
layout(location = 0) out vec4 colour;

void main() {
  vec2 at = gl_TessCoord.xy;
  gl_Position = vec4((gl_PrimitiveID + at.x) / 1.5 - 1, at.y * 2 - 1, 0, 1);
  colour = mix(unpackUnorm4x8(digest[0]), unpackUnorm4x8(digest[1]), at.y);
}
#else
layout(location = 0) in vec4 colour;
layout(location = 0) out vec4 result;

void main() { result = gl_FrontFacing ? colour : -colour; }
#endif
