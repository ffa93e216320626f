//! about("A geometry half tells which triangles the tessellator makes of quads with fractional odd levels, and in what order")
//! def level(): return random.choice([1, 1, 2, 3, 64, random.uniform(0.5, 4), random.uniform(1, 12), random.uniform(1, 70)])
//! patches = [[1] * 6, [1, 1, 1, 1, 1, 2], [2, 1, 1, 1, 1, 1], [3, 4, 5, 6, -1, 0]]
//! storage(0, 0, b"".join(f32(*levels) for levels in patches + [[level() for _ in range(6)] for _ in range(44)]))
//! storage(0, 1, bytes(8 * 48), check=0)
//! draw(48, topology="PATCH_LIST", patch_control_points=1)
//! target(8, 48, format="R32_UINT", check=0)
#version 460
#if defined VERTEX
void main() {}
#elif defined CONTROL
layout(vertices = 1) out;
layout(set = 0, binding = 0) readonly buffer Levels { float levels[][6]; };

void main() {
  for (int n = 0; n < 4; ++n) gl_TessLevelOuter[n] = levels[gl_PrimitiveID][n];
  for (int n = 0; n < 2; ++n) gl_TessLevelInner[n] = levels[gl_PrimitiveID][4 + n];
}
#elif defined EVALUATION
layout(quads, fractional_odd_spacing, ccw) in;
layout(location = 0) out uvec2 place;

void main() { place = uvec2(gl_TessCoord.xy * 65536); }
#elif defined GEOMETRY
layout(triangles) in;
layout(points, max_vertices = 1) out;
layout(location = 0) in uvec2 place[];
layout(set = 0, binding = 1) buffer Sums { uint sums[][2]; };
layout(location = 0) flat out uint tag;

// The sums show which primitives there are, and the last point on each pixel their order.
void main() {
  uint hash = 1;
  for (int n = 0; n < place.length(); ++n) hash = ((hash ^ hash >> 15) * 0x2c1b3c6d + place[n].x) * 0x297a2d39 + place[n].y;
  atomicAdd(sums[gl_PrimitiveIDIn][0], 1);
  atomicAdd(sums[gl_PrimitiveIDIn][1], hash);
  gl_Position = vec4((vec2(hash >> 9 & 7, gl_PrimitiveIDIn) + 0.5) / vec2(4, 24) - 1, 0, 1);
  gl_PointSize = 1;
  tag = hash;
  EmitVertex();
}
#else
layout(location = 0) flat in uint tag;
layout(location = 0) out uint result;

void main() { result = tag; }
#endif
