//! about("Sums 32 point lights from a constant buffer")
//! storage(0, 0, floats(1024, -2, 2) * 256)
//! uniform(0, 1, u32(32, 0, 0, 0) + b"".join(floats(3, -3, 3) + floats(1, 3, 6) + floats(4) for _ in range(64)))
//! storage(0, 2, blank(1 << 18), check=1e-4)
//! dispatch(16384)
#version 460
layout(local_size_x = 64) in;
struct Light { vec3 position; float radius; vec3 colour; float ambient; };
layout(set = 0, binding = 0) readonly buffer Points { vec4 points[]; };
layout(set = 0, binding = 1) uniform Lights { uint count; Light lights[64]; };
layout(set = 0, binding = 2) writeonly buffer Results { vec4 results[]; };

void main() {
  uint id = gl_GlobalInvocationID.x & 0xffff;
  vec3 position = points[id].xyz, normal = normalize(position + 3), sum = vec3(0);
  for (uint i = 0; i < count; ++i) {
    vec3 offset = lights[i].position - position;
    float range = length(offset), fade = max(0, 1 - range / lights[i].radius);
    sum += lights[i].colour * fade * fade * (max(0, dot(normal, offset / range)) + lights[i].ambient);
  }
  results[id] = vec4(sum, 1);
}
