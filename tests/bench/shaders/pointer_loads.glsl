//! about("Transforms the vertices of meshes that are reached through 64-bit pointers")
//! for _ in range(4): memory(floats(2048, -1, 1) * 64)
//! storage(0, 0, b"".join(pointer(n % 4) + pointer((n + 1) % 4) + floats(4) for n in range(64)))
//! storage(0, 1, blank(1 << 18), check=1e-4)
//! dispatch(16384)
#version 460
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 64) in;
struct Vertex { vec4 position, normal; };
layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Vertices { Vertex at[]; };
struct Mesh { Vertices rest, target; vec3 origin; float blend; };
layout(set = 0, binding = 0) readonly buffer Meshes { Mesh meshes[]; };
layout(set = 0, binding = 1) writeonly buffer Results { vec4 results[]; };

void main() {
  uint id = gl_GlobalInvocationID.x & 0xffff;
  Mesh mesh = meshes[id / 1024];
  Vertex rest = mesh.rest.at[id % 16384], target = mesh.target.at[id % 16384];
  vec3 normal = normalize(mix(rest.normal.xyz, target.normal.xyz, mesh.blend) + 2);
  results[id] = mix(rest.position, target.position, mesh.blend) + vec4(mesh.origin + 0.1 * normal, rest.normal.w);
}
