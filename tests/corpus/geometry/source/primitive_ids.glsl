//! about("A vertex shader that passes primitive ids through LDS, over strips with restarts and a last provoking vertex")
//! without("llvm64", "llvm32")  # LLVM 15 reads the id from LDS, but this Mesa has it export no channel
//! vertices(b"".join(f32((x + 0.25) / 8 - 1, (4 * y + 0.125) / 8 - 1) for y in range(5) for x in range(17)), 8, (0, "R32G32_SFLOAT", 0))
//! runs = [(0, 0, 17), (1, 0, 5), (1, 6, 7), (1, 8, 17), (2, 0, 17), (3, 1, 16)]
//! strips = [index for y, start, end in runs for index in [17 * (y + k) + x for x in range(start, end) for k in (0, 1)][: -1 if y == 2 else None] + [-1]]
//! indices(strips, restart=True)
//! target(format="R32_UINT", check=0)
//! draw(len(strips), topology="TRIANGLE_STRIP", last_vertex_provokes=True, cull_mode=2)
#version 460
#ifdef VERTEX
layout(location = 0) in vec2 point;
layout(location = 0) flat out uint vertex;

void main() {
  gl_Position = vec4(point, 0.5, 1);
  vertex = gl_VertexIndex;
}
#else
layout(location = 0) flat in uint vertex;
layout(location = 0) out uint result;

void main() { result = 1 << 24 | gl_PrimitiveID << 8 | vertex; }
#endif
