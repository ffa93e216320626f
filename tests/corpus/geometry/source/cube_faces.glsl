//! about("Layered output: three invocations send each triangle of a fan to their own layers, unless it faces away")
//! rim = [(0.93 * math.cos(0.55 * n + 0.1), 0.93 * math.sin(0.55 * n + 0.1)) for n in range(12)]
//! vertices(b"".join(f32(x, y) + floats(1) for x, y in [(0.02, 0.03), *rim]), 12, (0, "R32G32B32_SFLOAT", 0))
//! uniform(0, 0, f32(1, 0, 0, 1,  0, 0.9, -0.8, 0,  0.7, 0.1, 0.2, -0.9))
//! target(8, 8, "R32G32_SFLOAT", check=2e-2, layers=4)
//! draw(13, topology="TRIANGLE_FAN")
#version 460
#if defined VERTEX
layout(location = 0) in vec3 point;
layout(location = 0) out vec3 corner;

void main() { corner = point; }
#elif defined GEOMETRY
layout(triangles, invocations = 3) in;
layout(triangle_strip, max_vertices = 3) out;
layout(set = 0, binding = 0) uniform Faces { vec4 views[3]; };
layout(location = 0) in vec3 corner[];
layout(location = 0) out float shade;

void main() {
  if ((gl_PrimitiveIDIn + gl_InvocationID) % 4 == 3) return;
  for (int i = 0; i < 3; ++i) {
    gl_Position = vec4(mat2(views[gl_InvocationID]) * corner[i].xy, 0.5, 1);
    gl_Layer = gl_InvocationID + gl_InvocationID / 2;
    shade = corner[i].z;
    EmitVertex();
  }
}
#else
layout(location = 0) in float shade;
layout(location = 0) out vec2 result;

void main() { result = vec2(shade, gl_Layer + 1); }
#endif
