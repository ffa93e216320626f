//! about("Instanced patches of 16 control points find their bounds in a tree of barriers, and one is culled by them")
//! vertices(floats(4 * 48), 16, (0, "R32G32B32A32_SFLOAT", 0))
//! vertices(f32(-1, 0), 4, (1, "R32_SFLOAT", 0), per_instance=True)
//! draw(48, 2, topology="PATCH_LIST", patch_control_points=16)
//! target(12, 4)
#version 460
#if defined(VERTEX)
layout(location = 0) in vec4 weight;
layout(location = 1) in float top;
layout(location = 0) out vec4 knot;
layout(location = 1) out float row;

void main() {
  knot = weight + (gl_InstanceIndex == 1 && gl_VertexIndex == 27 ? 2 : 0.125 * gl_InstanceIndex);
  row = top;
}
#elif defined(CONTROL)
layout(vertices = 16) out;
layout(location = 0) in vec4 knot[];
layout(location = 1) in float row[];
layout(location = 0) out vec4 point[];
layout(location = 1) out vec4 most[];
layout(location = 2) patch out vec2 origin;

#define FOLD(step) { vec4 other = most[gl_InvocationID ^ step]; barrier(); most[gl_InvocationID] = max(most[gl_InvocationID], other); barrier(); }

void main() {
  point[gl_InvocationID] = knot[gl_InvocationID % 4 * 4 + gl_InvocationID / 4];
  most[gl_InvocationID] = knot[gl_InvocationID];
  barrier();
  FOLD(8) FOLD(4) FOLD(2) FOLD(1)
  if (gl_InvocationID == 15) {
    origin = vec2(gl_PrimitiveID / 1.5 - 1, row[7]);
    float level = most[15].x > 2 ? -1 : 2;
    gl_TessLevelOuter = float[](2, 3, level, 1);
    gl_TessLevelInner = float[](2, 2);
  }
}
#elif defined(EVALUATION)
layout(quads, fractional_odd_spacing, cw) in;
layout(location = 0) in vec4 point[];
layout(location = 1) in vec4 most[];
layout(location = 2) patch in vec2 origin;
layout(location = 0) out vec4 colour;

void main() {
  vec2 at = gl_TessCoord.xy;
  vec4 sum = vec4(0);
  for (int i = 0; i < gl_PatchVerticesIn; ++i) sum += point[i] * ((i % 4) * at.x + (i / 4) * at.y) / 16;
  gl_Position = vec4(origin + at * vec2(1 / 1.5, 1), 0, 1);
  colour = sum + most[gl_PrimitiveID * 5];
}
#else
layout(location = 0) in vec4 colour;
layout(location = 0) out vec4 result;

void main() { result = gl_FrontFacing ? colour : -colour; }
#endif
