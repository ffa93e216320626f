//! about("Geometry amplification: each point becomes a quad, or nothing if it has died")
//! spots = [(x, y) for y in range(0, 16, 2) for x in range(0, 16, 2)][:50]
//! vertices(b"".join(f32((x + 1) / 8 - 1, (y + 1) / 8 - 1, random.choice([0.09, 0.09, 0.22])) + u32(random.randrange(1, 1 << 16)) for x, y in spots), 16, (0, "R32G32B32_SFLOAT", 0), (1, "R32_UINT", 12))
//! target(format="R32_UINT", check=0)
//! draw(50, topology="POINT_LIST")
#version 460
#if defined VERTEX
layout(location = 0) in vec3 particle;
layout(location = 1) in uint seed;
layout(location = 0) out vec3 centre_and_radius;
layout(location = 1) out uint life;

void main() {
  centre_and_radius = particle;
  life = seed * 3 + gl_VertexIndex;
}
#elif defined GEOMETRY
layout(points) in;
layout(triangle_strip, max_vertices = 4) out;
layout(location = 0) in vec3 centre_and_radius[];
layout(location = 1) in uint life[];
layout(location = 0) flat out uint tag;

void main() {
  if (life[0] % 5 == 0) return;
  for (int corner = 0; corner < 4; ++corner) {
    vec2 direction = vec2(corner & 1, corner >> 1) * 2 - 1;
    gl_Position = vec4(centre_and_radius[0].xy + direction * centre_and_radius[0].z, 0.5, 1);
    tag = life[0] << 8 | gl_PrimitiveIDIn;
    EmitVertex();
  }
}
#else
layout(location = 0) flat in uint tag;
layout(location = 0) out uint result;

void main() { result = tag; }
#endif
