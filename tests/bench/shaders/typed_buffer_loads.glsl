//! about("Skins vertices whose streams are texel buffers of five formats")
//! texels(0, 0, "R16G16B16A16_SFLOAT", halves(1024, -1, 1) * 256)
//! texels(0, 1, "A2B10G10R10_UNORM_PACK32", uints(256) * 256)
//! texels(0, 2, "R8G8B8A8_UINT", uints(256) * 256)
//! texels(0, 3, "R8G8B8A8_UNORM", uints(256) * 256)
//! texels(0, 4, "R32G32B32A32_SFLOAT", floats(1024, -1, 1))
//! storage(0, 5, blank(1 << 18), check=1e-4)
//! dispatch(16384)
#version 460
layout(local_size_x = 64) in;
layout(set = 0, binding = 0) uniform samplerBuffer positions;
layout(set = 0, binding = 1) uniform samplerBuffer normals;
layout(set = 0, binding = 2) uniform usamplerBuffer joints;
layout(set = 0, binding = 3) uniform samplerBuffer weights;
layout(set = 0, binding = 4) uniform samplerBuffer offsets;
layout(set = 0, binding = 5) writeonly buffer Results { vec4 results[]; };

void main() {
  int id = int(gl_GlobalInvocationID.x & 0xffff);
  uvec4 joint = texelFetch(joints, id);
  vec4 weight = texelFetch(weights, id), position = texelFetch(positions, id);
  for (int i = 0; i < 4; ++i) position += weight[i] * texelFetch(offsets, int(joint[i]));
  results[id] = position + 0.1 * (2 * texelFetch(normals, id) - 1);
}
