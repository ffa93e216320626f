//! about("A domain shader that culls back faces and compacts what is left through LDS. Its surface folds over")
//! without("llvm64", "llvm32")  # Only ACO culls
//! ngg_culling()
//! vertices(f32(-0.93, -0.91, 7, 0.03, -0.83, 5, -0.89, 0.07, 9), 12, (0, "R32G32B32_SFLOAT", 0))
//! draw(3, topology="PATCH_LIST", patch_control_points=1, cull_mode=2)
//! target(format="R32G32_SFLOAT")
#version 460
#if defined VERTEX
layout(location = 0) in vec3 plot;
layout(location = 0) out vec3 field;

void main() { field = plot; }
#elif defined CONTROL
layout(vertices = 1) out;
layout(location = 0) in vec3 field[];
layout(location = 0) out vec2 origin[];

void main() {
  origin[gl_InvocationID] = field[0].xy;
  gl_TessLevelOuter = float[](3, field[0].z, 4, field[0].z);
  gl_TessLevelInner = float[](field[0].z, 3);
}
#elif defined EVALUATION
layout(quads, equal_spacing, ccw) in;
layout(location = 0) in vec2 origin[];
layout(location = 0) out vec2 place;

void main() {
  vec2 at = gl_TessCoord.xy;
  gl_Position = vec4(origin[0] + vec2(at.x * (2.9 - 2.4 * at.x), 0.83 * at.y + 0.1 * at.x), 0.5, 1);
  place = at + gl_PrimitiveID;
}
#else
layout(location = 0) in vec2 place;
layout(location = 0) out vec2 result;

void main() { result = place + 1; }
#endif
