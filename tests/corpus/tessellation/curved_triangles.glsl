//! about("Ten control points from three, with fractional odd levels. The last is made from the others' outputs")
//! def corner(x, y): return f32(x / 4 - 1, y / 4 - 1) + floats(5, -1, 1)
//! a, b, c, d = corner(0.1, 0.3), corner(7.7, 0.2), corner(0.3, 7.4), corner(7.9, 7.8)
//! vertices(a + b + c + b + c + d, 28, (0, "R32G32B32A32_SFLOAT", 0), (1, "R32G32B32_SFLOAT", 16))
//! storage(0, 0, bytes(8), check=0)
//! draw(6, topology="PATCH_LIST", patch_control_points=3)
//! target(8, 8)
#version 460
#if defined(VERTEX)
layout(location = 0) in vec4 corner;
layout(location = 1) in vec3 direction;
layout(location = 0) out vec3 place;
layout(location = 1) out vec3 normal;

void main() {
  place = corner.xyz;
  normal = normalize(direction + vec3(0, 0, 2 + corner.w));
}
#elif defined(CONTROL)
layout(vertices = 10) out;
layout(location = 0) in vec3 place[];
layout(location = 1) in vec3 normal[];
layout(location = 0) out vec3 point[];

void main() {
  int from = gl_InvocationID % 3, to = (from + gl_InvocationID / 3) % 3;
  vec3 along = place[to] - place[from];
  point[gl_InvocationID] = place[from] + (along - dot(along, normal[from]) * normal[from]) / 3;
  barrier();
  if (gl_InvocationID == 9) {
    vec3 edges = vec3(0);
    for (int i = 3; i < 9; ++i) edges += point[i];
    point[gl_InvocationID] = edges / 4 - (point[0] + point[1] + point[2]) / 6;
  }
  if (gl_InvocationID < 3) gl_TessLevelOuter[gl_InvocationID] = 1.5 + 2 * gl_InvocationID;
  if (gl_InvocationID == 5) gl_TessLevelInner[0] = 3.75;
}
#elif defined(EVALUATION)
layout(triangles, fractional_odd_spacing, ccw) in;
layout(location = 0) in vec3 point[];
layout(set = 0, binding = 0) buffer Marks { uint marks[]; };
layout(location = 0) out vec4 colour;

void main() {
  vec3 at = gl_TessCoord;
  // With an odd count of segments, no edge has a vertex at its middle.
  bool on_edge = min(at.x, min(at.y, at.z)) < 1e-3;
  atomicOr(marks[gl_PrimitiveID], !on_edge ? 1 : any(lessThan(abs(at - 0.5), vec3(1e-3))) ? 2 : 4);
  gl_Position = vec4((mat3(point[0], point[1], point[2]) * at).xy, 0, 1);
  colour = vec4(mat3(point[3], point[4], point[5]) * at + point[9], dot(point[6] + point[7] * 2 - point[8], at));
}
#else
layout(location = 0) in vec4 colour;
layout(location = 0) out vec4 result;

void main() { result = gl_FrontFacing ? colour : -colour; }
#endif
