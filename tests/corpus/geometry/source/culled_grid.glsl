//! about("A vertex shader that culls back faces and compacts what is left through LDS")
//! without("llvm64", "llvm32")  # Only ACO culls
//! ngg_culling()
//! vertices(b"".join(f32((2 * x + 0.25) / 8 - 1.25, (2 * y + 0.125) / 8 - 1) + floats(1) for y in range(9) for x in range(10)), 12, (0, "R32G32B32_SFLOAT", 0))
//! triangles = [[c + k for k in corners] for y in range(8) for x in range(9) for c in [10 * y + x] for corners in ((0, 10, 1), (11, 1, 10))]
//! indices([index for triangle in triangles for index in triangle[:: random.choice([1, 1, -1])]])
//! target(format="R32G32_SFLOAT")
//! draw(3 * len(triangles), cull_mode=2)
#version 460
#ifdef VERTEX
layout(location = 0) in vec3 point;
layout(location = 0) out float height;
layout(location = 1) flat out float first;

void main() {
  gl_Position = vec4(point.xy, 0.5, 1) * (1 + point.z);
  height = point.z;
  first = gl_VertexIndex;
}
#else
layout(location = 0) in float height;
layout(location = 1) flat in float first;
layout(location = 0) out vec2 result;

void main() { result = vec2(height, first); }
#endif
