//! about("A culling vertex shader over instanced strips, some off screen or too small, that clips and fetches late")
//! without("llvm64", "llvm32")  # Only ACO culls
//! ngg_culling()
//! places = [(0, 0, 1), (40, 0, 1), (0, 4, 1), (3.1, 9.1, 0.004), (16, 8, -1), (-6, 8, 1), (0, 12, 1)]
//! vertices(b"".join(f32(*place) for place in places), 12, (0, "R32G32B32_SFLOAT", 0), per_instance=True)
//! storage(0, 0, uints(7 * 34, 1 << 20))
//! target(format="R32_UINT", check=0)
//! draw(34, 7, topology="TRIANGLE_STRIP", cull_mode=2)
#version 460
#ifdef VERTEX
layout(location = 0) in vec3 place;
layout(set = 0, binding = 0) readonly buffer Colours { uint colours[]; };
layout(location = 0) flat out uint colour;
out float gl_ClipDistance[1];

void main() {
  vec2 pixel = place.xy + vec2(gl_VertexIndex / 2 * place.z + 0.25, gl_VertexIndex % 2 * 4 * abs(place.z) + 0.125);
  gl_Position = vec4(pixel / 8 - 1, 0.5, 1);
  gl_ClipDistance[0] = 26.4 - pixel.x - pixel.y;
  colour = colours[34 * gl_InstanceIndex + gl_VertexIndex];
}
#else
layout(location = 0) flat in uint colour;
layout(location = 0) out uint result;

void main() { result = colour; }
#endif
