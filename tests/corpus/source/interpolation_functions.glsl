//! about("Interpolates at an offset and at the centroid")
//! target(check=1e-3)
#version 460
#ifdef VERTEX
layout(location = 0) out vec2 uv;

void main() {
  uv = vec2(gl_VertexIndex & 1, gl_VertexIndex >> 1) * 2;
  gl_Position = vec4(uv * 2 - 1, 0.5, 1);
}
#else
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 result;

void main() {
  result = vec4(interpolateAtOffset(uv, vec2(0.25, -0.125)), interpolateAtCentroid(uv));
}
#endif
