//! about("Gathers 64-byte instance records from a structured buffer, and transforms a point by each")
//! storage(0, 0, floats(4096, -1, 1) * 256)
//! storage(0, 1, uints(4096, 1 << 16) * 16)
//! storage(0, 2, blank(1 << 18), check=1e-4)
//! dispatch(16384)
#version 460
layout(local_size_x = 64) in;
struct Instance { vec4 rows[3], bounds; };
layout(set = 0, binding = 0) readonly buffer Instances { Instance instances[]; };
layout(set = 0, binding = 1) readonly buffer Parents { uint parents[]; };
layout(set = 0, binding = 2) writeonly buffer Results { vec4 results[]; };

vec4 transform(Instance by, vec4 sphere) {
  vec4 centre = vec4(sphere.xyz, 1);
  return vec4(dot(by.rows[0], centre), dot(by.rows[1], centre), dot(by.rows[2], centre), sphere.w * by.bounds.w);
}

void main() {
  uint id = gl_GlobalInvocationID.x & 0xffff;
  Instance own = instances[id];
  results[id] = transform(instances[parents[id]], transform(own, own.bounds));
}
