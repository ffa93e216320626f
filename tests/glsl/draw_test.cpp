// Linked programs on the device. Each expected value is worked out from the source beside it.

#include <catch2/catch.hpp>
#include <deque>

#include "shaderd/glsl.hpp"
#include "tests/client/fixture.h"
#include "tests/glsl/gl_program.h"

namespace shaderd::client::test {
namespace {

using Sources = std::vector<std::pair<uint32_t, std::string>>;

constexpr const char* kPassThrough = "in vec4 corner; void main() { gl_Position = corner; }";

// One daemon and one device serve every test.
struct Studio {
  Site site;
  Client client{site.options()};
  vulkan::Device device{{.validate = true}};
  std::deque<GlslJob> links;
};

GlProgram build(const Sources& sources, shaderd_glsl_program program = make<shaderd_glsl_program>()) {
  static Studio studio;
  std::deque<GlslJob> jobs;
  std::vector<const GlslJob*> stages;
  for (const auto& [stage, text] : sources)
    stages.push_back(&jobs.emplace_back(GlslJob::compile(studio.client, stage, text)));
  const shaderd_glsl_result& linked =
      studio.links.emplace_back(GlslJob::link(studio.client, stages, program)).wait();
  INFO((linked.error != nullptr ? linked.error->message : ""));
  REQUIRE(linked.status == SHADERD_OK);
  return {studio.device, linked};
}

GlProgram build(const std::string& version, const std::string& vertex, const std::string& fragment,
                uint32_t flags = 0) {
  auto program = make<shaderd_glsl_program>();
  program.flags = flags;
  return build(
      {{SHADERD_GLSL_VERTEX, version + '\n' + vertex}, {SHADERD_GLSL_FRAGMENT, version + '\n' + fragment}},
      program);
}

void check_image(const std::vector<Colour>& actual, const std::vector<Colour>& expected) {
  REQUIRE(actual.size() == expected.size());
  for (size_t pixel = 0; pixel < actual.size(); ++pixel) {
    for (size_t channel = 0; channel < 4; ++channel) {
      CAPTURE(pixel, channel);
      CHECK(actual[pixel][channel] == Approx(expected[pixel][channel]).margin(1e-4));
    }
  }
}

TEST_CASE("uniforms set through the offset table alone draw the right image") {
  const std::string version =
      GENERATE("#version 330 core", "#version 300 es\nprecision highp float; precision highp int;");
  const uint32_t flags = GENERATE(0, SHADERD_GLSL_OPTIMISE);
  CAPTURE(version, flags);
  GlProgram program = build(version, R"(
      uniform float unused[3];
      uniform mat4 transform;
      uniform float shared_scale;
      in vec4 corner;
      out vec2 place;
      flat out float from_vertex;
      void main() {
        gl_Position = transform * corner;
        place = corner.xy;
        from_vertex = shared_scale;
      })",
                            R"(
      struct Falloff { float terms[2]; bool on; };
      struct Light { vec3 colour; Falloff falloff; mat2 turn; };
      uniform Light lights[2];
      uniform float shared_scale;
      uniform float weights[3];
      uniform mat3x2 skews[2];
      uniform bvec2 switches;
      uniform ivec3 picks;
      flat in float from_vertex;
      in vec2 place;
      out vec4 colour;
      vec4 shine(Light light) { return vec4(light.colour, light.falloff.on ? light.falloff.terms[1] : -1.0); }
      void main() {
        int x = int(gl_FragCoord.x);
        if (gl_FragCoord.y > 1.0) {
          colour = vec4(place, from_vertex, shared_scale);
        } else if (x < 2) {
          colour = shine(lights[x]);
        } else if (x == 2) {
          colour = vec4(lights[1].turn * vec2(1, 10), skews[picks.y] * vec3(1, 10, 100));
        } else {
          Light chosen = switches.x ? lights[0] : lights[1];
          colour = vec4(weights[picks.z], switches.y, chosen == lights[1], lights[0].falloff == lights[1].falloff);
        }
      })",
                            flags);
  program.set("unused", {-7, -7, -7});
  program.set("transform", {-1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0.5, 1});
  program.set("shared_scale", {6});
  program.set("lights[0].colour", {1, 2, 3});
  program.set("lights[1].colour", {4, 5, 6});
  program.set("lights[1].falloff.terms", {7, 8});
  program.set_int("lights[1].falloff.on", {1});
  program.set("lights[1].turn", {1, 2, 3, 4});
  program.set("weights[1]", {20, 30});
  program.set("skews", {0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6});
  program.set_int("switches", {0, 1});
  program.set_int("picks", {0, 1, 2});
  check_image(program.draw(4, 2), {{1, 2, 3, -1},
                                   {4, 5, 6, 8},
                                   {31, 42, 531, 642},
                                   {30, 1, 1, 0},
                                   {0.75, 0.5, 6, 6},
                                   {0.25, 0.5, 6, 6},
                                   {-0.25, 0.5, 6, 6},
                                   {-0.75, 0.5, 6, 6}});
}

TEST_CASE("initialisers and explicit locations hold") {
  const shaderd_glsl_setting bound[] = {{"second", 20}, {"first", 30}};
  auto settings = make<shaderd_glsl_program>();
  settings.uniform_locations = {bound, 2};
  GlProgram program = build({{SHADERD_GLSL_VERTEX, std::string("#version 430\n") + kPassThrough},
                             {SHADERD_GLSL_FRAGMENT, R"(#version 430
      struct Pair { bool on; mat2 matrix; int count[2]; };
      uniform Pair pair = Pair(true, mat2(1, 2, 3, 4), int[](5, 6));
      uniform vec2 grid[2][2] = {{vec2(1, 2), vec2(3, 4)}, {vec2(5, 6), vec2(7, 8)}};
      layout(location = 1) uniform float first[2] = float[](8, 9);
      uniform float second;
      out vec4 colour;
      void main() {
        colour = gl_FragCoord.x < 1 ? vec4(pair.on, pair.matrix[1], pair.count[1]) : vec4(grid[1][0], first[0] + first[1], second);
      })"}},
                            settings);
  program.set(2, {100});
  program.set(20, {50});
  check_image(program.draw(2, 1), {{1, 3, 4, 6}, {5, 6, 108, 50}});
}

TEST_CASE("samplers in structs and arrays reach functions") {
  GlProgram program = build("#version 400", kPassThrough, R"(
      struct Layer { sampler2D maps[2]; float gain; };
      struct Material { float bias; Layer layers[2]; sampler2D mask; };
      uniform Material materials[2];
      uniform sampler2D plain;
      uniform int one;
      out vec4 colour;
      float red(sampler2D map) { float value = texture(map, vec2(0.5)).r; return value; }
      float both(sampler2D maps[2]) { return red(maps[0]) + 10 * red(maps[one]); }
      float layer(Layer chosen) { chosen.gain += 1; return both(chosen.maps) * chosen.gain; }
      float material(Material chosen, int n) { return layer(chosen.layers[n]) + chosen.bias + red(chosen.mask); }
      void main() {
        int n = 0;
        float counted = material(materials[++n], 0);
        colour = vec4(material(materials[0], one), counted, red(plain) + red(materials[1].layers[1].maps[0]), n);
      })");
  const auto red = [&](const char* name, float value) { program.set_texture(name, {{value}}); };
  red("materials[0].layers[1].maps[0]", 1);
  red("materials[0].layers[1].maps[1]", 2);
  red("materials[1].layers[0].maps[0]", 3);
  red("materials[1].layers[0].maps[1]", 4);
  red("materials[1].layers[1].maps[0]", 5);
  red("materials[1].mask", 0.5);
  red("plain", 60);
  program.set_int("one", {1});
  program.set("materials[0].layers[1].gain", {1});
  program.set("materials[1].layers[0].gain", {2});
  program.set("materials[0].bias", {1000});
  check_image(program.draw(1, 1), {{21 * 2 + 1000, 43 * 3 + 0.5, 65, 1}});
}

TEST_CASE("the fixed-function built-ins become ordinary variables") {
  GlProgram program = build(GENERATE("", "#version 120", "#version 330 compatibility"), R"(
      void main() {
        gl_Position = ftransform();
        gl_FrontColor = gl_LightSource[1].diffuse;
        gl_TexCoord[0] = vec4(9.0);
        gl_TexCoord[1] = gl_MultiTexCoord0;
        gl_TexCoord[2] = vec4(9.0);
      })",
                            R"(
      uniform sampler2D map;
      void main() {
        gl_FragData[0] = vec4(gl_Color.rg, gl_TexCoord[1].x, texture2D(map, gl_TexCoord[1].xy * 0.5 + 0.5).r);
      })");
  program.set("gl_ModelViewProjectionMatrix", {-1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1});
  program.set("gl_LightSource[1].diffuse", {0.25, 0.75, 0, 0});
  program.set_texture("map", {{7}, {8}});
  check_image(program.draw(2, 1), {{0.25, 0.75, 0.5, 8}, {0.25, 0.75, -0.5, 7}});
}

TEST_CASE("gl_FragColor reaches every draw buffer") {
  GlProgram program = build(GENERATE("#version 120", "#version 100\nprecision highp float;"),
                            "attribute vec4 corner; void main() { gl_Position = corner; }", R"(
      void main() {
        gl_FragColor = vec4(1, 2, 3, 4);
        if (gl_FragCoord.x < 1.0) return;
        gl_FragColor.g = 9.0;
      })");
  program.set_draw_buffers(8);
  std::vector<Colour> expected;
  for (int buffer = 0; buffer < 8; ++buffer) expected.insert(expected.end(), {{1, 2, 3, 4}, {1, 9, 3, 4}});
  check_image(program.draw(2, 1), expected);
}

TEST_CASE("user clip planes cut at gl_ClipVertex") {
  const std::string version = GENERATE("#version 120\n", "#version 150 compatibility\n");
  Sources sources{{SHADERD_GLSL_VERTEX, version + R"(
                      attribute vec4 corner;
                      void main() { gl_Position = corner; gl_ClipVertex = vec4(0, 4.0 * corner.x, 0, 1); })"},
                  {SHADERD_GLSL_FRAGMENT, version + "void main() { gl_FragData[0] = vec4(1); }"}};
  if (version.ends_with("compatibility\n") && GENERATE(false, true)) {
    sources.emplace_back(SHADERD_GLSL_GEOMETRY, version + R"(
        layout(triangles) in;
        layout(triangle_strip, max_vertices = 3) out;
        void main() {
          for (int n = 0; n < 3; ++n) {
            gl_Position = gl_in[n].gl_Position;
            gl_ClipVertex = gl_in[n].gl_ClipVertex;
            EmitVertex();
          }
        })");
  }
  GlProgram program = build(sources);
  constexpr Colour kDrawn{1, 1, 1, 1};
  check_image(program.draw(4, 1), {kDrawn, kDrawn, kDrawn, kDrawn});
  // The pixels' centres have y = -3, -1, 1 and 3.
  program.set("gl_ClipPlane[0]", {0, 1, 0, 2});
  check_image(program.draw(4, 1), {{}, kDrawn, kDrawn, kDrawn});
  program.set("gl_ClipPlane[7]", {0, -1, 0, 0});
  check_image(program.draw(4, 1), {{}, kDrawn, {}, {}});
}

TEST_CASE("transform feedback writes what is reflected") {
  const auto capture = [](const std::string& qualifier, std::vector<const char*> names, uint32_t flags) {
    auto settings = make<shaderd_glsl_program>();
    settings.flags = flags | SHADERD_GLSL_REMAP_DEPTH;
    settings.feedback_varyings = {names.data(), names.size()};
    GlProgram program =
        build({{SHADERD_GLSL_VERTEX, "#version 440\nin vec4 corner;" + qualifier + R"(
                                   out vec2 pair[2];
                                   out Extra { float id; };
                                   void main() {
                                     gl_Position = corner;
                                     pair = vec2[](corner.xy, 10.0 * corner.yx);
                                     id = 7 + gl_VertexID;
                                   })"},
               {SHADERD_GLSL_FRAGMENT, "#version 440\nout vec4 c; void main() { c = vec4(1); }"}},
              settings);
    program.draw(1, 1);
    return program;
  };
  using Floats = std::vector<float>;
  const uint32_t optimise = GENERATE(0, SHADERD_GLSL_OPTIMISE);
  const GlProgram interleaved =
      capture("", {"pair[1]", "gl_SkipComponents1", "id", "gl_NextBuffer", "gl_Position"}, optimise);
  CHECK(interleaved.captured(0) == Floats{-10, -10, 0, 7, -10, 30, 0, 8, 30, -10, 0, 9});
  CHECK(interleaved.captured(1) == Floats{-1, -1, 0, 1, 3, -1, 0, 1, -1, 3, 0, 1});
  const GlProgram separate = capture("", {"id", "pair"}, optimise | SHADERD_GLSL_SEPARATE_FEEDBACK);
  CHECK(separate.captured(0) == Floats{7, 8, 9});
  CHECK(separate.captured(1) == Floats{-1, -1, -10, -10, 3, -1, -10, 30, -1, 3, 30, -10});
  const GlProgram declared = capture("layout(xfb_offset = 4)", {}, optimise);
  CHECK(declared.captured(0) == Floats{0, -1, -1, -10, -10, 0, 3, -1, -10, 30, 0, -1, 3, 30, -10});
}

TEST_CASE("system values and rectangle textures keep GL's meaning") {
  GlProgram program = build("#version 150", R"(
      flat out int instance;
      void main() {
        instance = gl_InstanceID;
        gl_Position = vec4(gl_VertexID == 1 ? 3 : -1, gl_VertexID == 2 ? 3 : -1, -0.5, 1);
        if (instance == 0) return;
        gl_Position = vec4(0);
      })",
                            R"(
      layout(origin_upper_left, pixel_center_integer) in vec4 gl_FragCoord;
      uniform sampler2DRect strip;
      flat in int instance;
      out vec4 colour;
      void main() {
        float texels = texture(strip, vec2(2.5, 0.5)).r + texelFetch(strip, ivec2(1, 0)).r + textureSize(strip).x;
        colour = vec4(gl_FragCoord.xyz, texels + instance);
      })",
                            SHADERD_GLSL_REMAP_DEPTH);
  program.set("gl_FramebufferHeight", {2});
  program.set_texture("strip", {{10}, {20}, {300}, {40}});
  check_image(program.draw(1, 2, 5), {{0, 1, 0.25, 324}, {0, 0, 0.25, 324}});
}

TEST_CASE("blocks have the layout that is reflected") {
  GlProgram program = build("#version 330", kPassThrough, R"(
      struct Item { vec3 at; float size; };
      uniform Scene { float lone; layout(row_major) mat2x3 wide; Item items[2]; } scene;
      layout(std140) uniform Loose { vec2 pairs[2]; };
      out vec4 colour;
      void main() { colour = vec4(scene.wide[1].xz, scene.items[1].size + scene.lone, pairs[1].y); })");
  program.set_member("Scene.lone", {100});
  program.set_member("Scene.wide", {1, 2, 3, 4, 5, 6});
  program.set_member("Scene.items[1].size", {7});
  program.set_member("pairs", {8, 9, 10, 11});
  check_image(program.draw(1, 1), {{4, 6, 107, 11}});
}

TEST_CASE("varyings share locations when there are too many") {
  std::string declarations;
  std::string writes;
  std::string sum = "0.0";
  for (int n = 0; n < 48; ++n) {
    const std::string name = "v" + std::to_string(n);
    declarations += (n % 3 == 0 ? "varying vec3 " : "varying float ") + name + ';';
    writes += name + (n % 3 == 0 ? " = vec3(" : " = float(") + std::to_string(n) + ");";
    sum += " + " + name + (n % 3 == 0 ? ".z * " : " * ") + std::to_string(n % 5) + ".0";
  }
  float expected = 0;
  for (int n = 0; n < 48; ++n) expected += static_cast<float>(n * (n % 5));
  GlProgram program =
      build("#version 120", declarations + "void main() { gl_Position = gl_Vertex;" + writes + '}',
            declarations + "void main() { gl_FragData[0] = vec4(" + sum + "); }");
  check_image(program.draw(1, 1), {{expected, expected, expected, expected}});
}

TEST_CASE("all five graphics stages link, and a stage may have two sources") {
  GlProgram program =
      build({{SHADERD_GLSL_VERTEX, R"(#version 410
      in vec4 corner;
      out Data { float a; vec2 b; } data;
      float seed();
      void main() { gl_Position = corner; data.a = seed(); data.b = vec2(2, 3); })"},
             {SHADERD_GLSL_VERTEX, "#version 410\nuniform float base; float seed() { return base; }"},
             {SHADERD_GLSL_TESS_CONTROL, R"(#version 410
      layout(vertices = 3) out;
      in Data { float a; vec2 b; } inputs[];
      out float carried[];
      patch out float whole;
      uniform float base;
      void main() {
        gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
        carried[gl_InvocationID] = inputs[gl_InvocationID].a + base;
        whole = inputs[0].b.y;
        gl_TessLevelInner[0] = gl_TessLevelOuter[0] = gl_TessLevelOuter[1] = gl_TessLevelOuter[2] = 1;
      })"},
             {SHADERD_GLSL_TESS_EVALUATION, R"(#version 410
      layout(triangles) in;
      patch in float whole;
      in float carried[];
      layout(location = 5) out vec2 given;
      void main() {
        gl_Position = mat3x4(gl_in[0].gl_Position, gl_in[1].gl_Position, gl_in[2].gl_Position) * gl_TessCoord;
        given = vec2(carried[1], whole);
      })"},
             {SHADERD_GLSL_GEOMETRY, R"(#version 410
      layout(triangles) in;
      layout(triangle_strip, max_vertices = 3) out;
      layout(location = 5) in vec2 taken[];
      out float ignored;
      out vec3 last;
      void main() {
        for (int n = 0; n < 3; ++n) { gl_Position = gl_in[n].gl_Position; ignored = 4; last = vec3(taken[n], ignored); EmitVertex(); }
      })"},
             {SHADERD_GLSL_FRAGMENT,
              "#version 410\nin vec3 last; out vec4 colour; void main() { colour = vec4(last, 1); }"}});
  program.set("base", {10});
  check_image(program.draw(1, 1), {{20, 3, 4, 1}});
}

TEST_CASE("a compute program counts with atomic counters") {
  GlProgram program = build({{SHADERD_GLSL_COMPUTE, R"(#version 310 es
      layout(local_size_x = 4) in;
      layout(binding = 1, offset = 8) uniform atomic_uint rising[2];
      layout(binding = 1, offset = 0) uniform atomic_uint falling;
      layout(std430) buffer Results { uint last; uint values[8]; };
      uniform uint factor;
      void bump(atomic_uint counter) { atomicCounterIncrement(counter); }
      void main() {
        bump(rising[1]);
        values[gl_GlobalInvocationID.x] = gl_GlobalInvocationID.x * factor;
        if (gl_GlobalInvocationID.x == 0u) last = atomicCounterDecrement(falling);
      })"}});
  program.set_int("factor", {3});
  program.dispatch(2);
  CHECK(program.word("rising", 0) == 0);
  CHECK(program.word("rising", 1) == 8);
  CHECK(program.word("falling") == ~0U);
  CHECK(program.word("last") == ~0U);
  CHECK(program.word("values", 7) == 21);
}

}  // namespace
}  // namespace shaderd::client::test
