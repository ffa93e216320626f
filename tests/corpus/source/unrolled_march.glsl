//! about("A ray march of 96 unrolled steps, each nested in the last, which is deeper than a module's selections go")
//! uniform(0, 0, f32(0.11, 0.07, 0.003, 0,  0.37, 0.23, 0.002, 0))
//! image(0, 1, "R32_SFLOAT", (16, 16), sampler=Sampler())
//! storage(0, 2, blank(256), check=1e-4)
//! dispatch(1)
#version 460
#extension GL_EXT_control_flow_attributes : require
layout(local_size_x = 64) in;
layout(set = 0, binding = 0) uniform Ray { vec4 origin, stride; };
layout(set = 0, binding = 1) uniform sampler2D depths;
layout(set = 0, binding = 2) writeonly buffer Hits { vec4 hits[]; };

void main() {
  uint lane = gl_LocalInvocationIndex;
  ivec2 cell = ivec2(lane, lane / 4);
  float reach = origin.z * float(lane % 3);
  vec4 hit = vec4(-1);
  // lavapipe loses what is nested more than 80 deep.
#ifdef REFERENCE
  [[dont_unroll]]
#else
  [[unroll]]
#endif
  for (int i = 0; i < 96; ++i) {
    cell += ivec2(3, i & 1);
    reach += stride.z / 8;
    if (texelFetch(depths, cell & 15, 0).x < reach) {
      hit = vec4(cell, reach, i);
      break;
    }
  }
  hits[lane] = hit;
}
