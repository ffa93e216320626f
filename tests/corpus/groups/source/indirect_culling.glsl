//! about("Indexed indirect draws of a vertex shader that culls, with attributes by vertex and by instance")
//! without("llvm64", "llvm32")  # Only ACO culls
//! ngg_culling()
//! vertices(b"".join(f32((2 * x + 0.25) / 8 - 1, (2 * y + 0.125) / 8 - 1) + floats(1) for y in range(9) for x in range(5)), 12, (0, "R32G32B32_SFLOAT", 0))
//! vertices(f32(0, 0.5, 1), 4, (1, "R32_SFLOAT", 0), per_instance=True)
//! triangles = [[c + k for k in corners] for y in range(4) for x in range(4) for c in [5 * y + x] for corners in ((0, 5, 1), (6, 1, 5))]
//! indices([index for triangle in triangles for index in triangle[:: random.choice([1, 1, -1])]], width=4)
//! indirect((96, 1, 0, 0, 0), (72, 2, 12, 20, 1), (48, 1, 48, 0, 2), count=7)
//! draw(96, cull_mode=2)
//! target(format="R32G32_SFLOAT")
#version 460
#ifdef VERTEX
layout(location = 0) in vec3 point;
layout(location = 1) in float shift;
layout(location = 0) out float height;
layout(location = 1) flat out float first;

void main() {
  gl_Position = vec4(point.x + shift, point.y, 0.5, 1);
  height = point.z;
  first = gl_VertexIndex + 100 * gl_InstanceIndex;
}
#else
layout(location = 0) in float height;
layout(location = 1) flat in float first;
layout(location = 0) out vec2 result;

void main() { result = vec2(height, first); }
#endif
