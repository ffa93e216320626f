//! about("144 patches, more than two groups hold, with a first vertex and instance, and built-in varyings")
//! draw(144, 3, topology="PATCH_LIST", patch_control_points=3, first_vertex=30, first_instance=2)
//! target(12, 12)
#version 460
#if defined(VERTEX)
layout(location = 0) out vec2 ids;

void main() {
  int cell = gl_VertexIndex / 3 - 10 + 48 * (gl_InstanceIndex - 2), corner = gl_VertexIndex % 3;
  vec2 pixel = vec2(cell % 12, cell / 12) + vec2(corner == 1, corner == 2) + 0.25;
  gl_Position = vec4(pixel / 6 - 1, 0, 1);
  ids = vec2(gl_VertexIndex - corner, gl_InstanceIndex);
}
#elif defined(CONTROL)
layout(vertices = 3) out;
layout(location = 0) in vec2 ids[];
layout(location = 0) patch out vec3 origin;

void main() {
  gl_out[gl_InvocationID].gl_Position = gl_in[(gl_InvocationID + 1) % 3].gl_Position;
  origin = vec3(ids[2], gl_PrimitiveID);
  gl_TessLevelOuter[gl_InvocationID] = 2;
  gl_TessLevelInner[0] = 2;
}
#elif defined(EVALUATION)
layout(triangles, fractional_even_spacing, ccw) in;
layout(location = 0) patch in vec3 origin;
layout(location = 0) out vec4 colour;

void main() {
  gl_Position = mat3x4(gl_in[0].gl_Position, gl_in[1].gl_Position, gl_in[2].gl_Position) * gl_TessCoord;
  colour = vec4(origin, gl_PrimitiveID);
}
#else
layout(location = 0) in vec4 colour;
layout(location = 0) out vec4 result;

void main() { result = gl_FrontFacing ? colour : -colour; }
#endif
