//! about("Reduces, scans and loops over a wave's values in ways that do not depend on which pixels share it")
//! storage(0, 0, u32(*(random.getrandbits(8) for _ in range(256))))
//! storage(0, 1, u32(0, 0, 0), check=0)
//! target()
#version 460
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#ifdef VERTEX
layout(location = 0) out vec2 uv;

void main() {
  uv = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 2;
  gl_Position = vec4(uv * 2 - 1, 0.5, 1);
}
#else
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 result;
layout(set = 0, binding = 0) readonly buffer Noise { uint noise[]; };
layout(set = 0, binding = 1) buffer Totals { uint sum; uint odd; uint last_sums; };

void main() {
  uint value = noise[uint(gl_FragCoord.y) * 16 + uint(gl_FragCoord.x)];
  result = vec4(uv, 0, value);
  if (value < 200) {
    uint total = subgroupAdd(value);
    uint count = subgroupBallotBitCount(subgroupBallot((value & 1) != 0));
    uint running = subgroupInclusiveAdd(value + 1);
    if (running == subgroupMax(running)) atomicAdd(last_sums, running);
    if (subgroupElect()) {
      atomicAdd(sum, total);
      atomicAdd(odd, count);
    }
  }
  for (uint light = value & 7; light < 12;) {
    uint least = subgroupMin(light);
    if (light == least) {
      result.z += noise[least];
      light += 3;
    }
  }
}
#endif
