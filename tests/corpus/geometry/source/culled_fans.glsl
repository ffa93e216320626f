//! about("A culling vertex shader over fans with restarts and 32-bit indices, whose last vertices provoke")
//! without("llvm64", "llvm32")  # Only ACO culls
//! ngg_culling()
//! outline = [(2, 2), (0, 0), (2, 0), (4, 0), (4, 2), (4, 4), (2, 4), (0, 4), (0, 2)]
//! vertices(b"".join(f32((x + n % 4 * 4 + 0.25) / 8 - 1, (y + n // 4 * 4 + 0.125) / 8 - 1) for n in range(16) for x, y in outline), 8, (0, "R32G32_SFLOAT", 0))
//! fans = [index for n in range(16) for index in [9 * n + k + 3 for k in [0, *[*range(1, 9), 1][:: 1 if n % 5 else -1][: 9 - n % 3]]] + [-1]]
//! indices(fans, width=4, restart=True)
//! target(format="R32_UINT", check=0)
//! draw(len(fans), topology="TRIANGLE_FAN", first_vertex=-3, last_vertex_provokes=True, cull_mode=1)
#version 460
#ifdef VERTEX
layout(location = 0) in vec2 point;
layout(location = 0) flat out uint vertex;

void main() {
  gl_Position = vec4(point, 0.5, 1);
  vertex = gl_VertexIndex + 1;
}
#else
layout(location = 0) flat in uint vertex;
layout(location = 0) out uint result;

void main() { result = vertex; }
#endif
