//! about("A uniform loop round one that lanes leave on different trips, in a sliver that has more helpers than pixels")
//! push(u32(3))
//! storage(0, 0, uints(16 * 8))
//! draw(3)
//! target(16, 8, "R32G32B32A32_UINT", check=0)
#version 460
#ifdef VERTEX
void main() { gl_Position = vec4(gl_VertexIndex == 1 ? 0.26 : 0.13, gl_VertexIndex == 2 ? 19 : -1, 0, 1); }
#else
layout(push_constant) uniform Limits { uint rounds; };
layout(set = 0, binding = 0) readonly buffer Noise { uint noise[]; };
layout(location = 0) out uvec4 result;

void main() {
  uint state = uint(gl_FragCoord.x) + 16 * uint(gl_FragCoord.y), bits = noise[state];
  for (uint round = 0, count = (rounds & 3) + 1; round < count; ++round) {
    for (uint trip = 0, trips = (state & 3) + 1; trip < trips; ++trip) state = state * 5 + bits;
  }
  result = uvec4(state);
}
#endif
