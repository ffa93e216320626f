//! about("Indexed quads with fractional even levels from the heights of each edge's ends, which the local shader samples")
//! indices([0, 1, 3, 4, 1, 2, 4, 5, 3, 4, 6, 7, 4, 5, 7, 8])
//! image(0, 0, "R32_SFLOAT", (3, 3), sampler=Sampler())
//! image(0, 1, "R8G8B8A8_UNORM", (2, 2), sampler=Sampler())
//! storage(0, 2, bytes(16), check=0)
//! push(f32(0.875))
//! draw(16, topology="PATCH_LIST", patch_control_points=4)
//! target(8, 8)
#version 460
layout(push_constant) uniform Push { float detail; };
#if defined(VERTEX)
layout(set = 0, binding = 0) uniform sampler2D heights;
layout(location = 0) out vec3 ground;

void main() {
  vec2 cell = vec2(gl_VertexIndex % 3, gl_VertexIndex / 3);
  ground = vec3(cell - 1, textureLod(heights, (cell + 0.5) / 3, 0).r);
}
#elif defined(CONTROL)
layout(vertices = 4) out;
layout(location = 0) in vec3 ground[];
layout(location = 0) out vec3 corner[];
layout(location = 1) patch out vec2 middle;

// From 2 to 3, which equal spacing would cut in three.
float level(int a, int b) { return 2.0625 + detail * abs(ground[a].z - ground[b].z); }

void main() {
  corner[gl_InvocationID] = ground[gl_InvocationID];
  if (gl_InvocationID != 0) return;
  middle = (ground[0].xy + ground[3].xy) / 4 + 0.5;
  gl_TessLevelOuter = float[](level(0, 2), level(0, 1), level(1, 3), level(2, 3));
  gl_TessLevelInner = float[](level(0, 3), level(1, 2));
}
#elif defined(EVALUATION)
layout(quads, fractional_even_spacing, cw) in;
layout(location = 0) in vec3 corner[];
layout(location = 1) patch in vec2 middle;
layout(set = 0, binding = 1) uniform sampler2D soil;
layout(set = 0, binding = 2) buffer Marks { uint halved[]; };
layout(location = 0) out vec4 colour;

void main() {
  vec2 at = gl_TessCoord.xy;
  if (abs(at.x - 0.5) < 1e-3) atomicOr(halved[gl_PrimitiveID], at.y == 0 ? 1 : at.y == 1 ? 2 : 4);
  vec3 point = corner[0] + (corner[1] - corner[0]) * at.x + (corner[2] - corner[0]) * at.y;
  gl_Position = vec4(point.xy, 0.5, 1);
  colour = vec4(textureLod(soil, middle, 0).rg, point.z + corner[3].z, gl_TessLevelOuter[2]);
}
#else
layout(location = 0) in vec4 colour;
layout(location = 0) out vec4 result;

void main() { result = gl_FrontFacing ? colour : -colour; }
#endif
