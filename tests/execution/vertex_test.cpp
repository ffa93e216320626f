#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <catch2/catch.hpp>
#include <numeric>
#include <random>

#include "common/image_format.h"
#include "common/vertex_input.h"
#include "execution/drawing.h"

namespace shaderd::test {
namespace {

using Floats = std::vector<float>;
using Picture = std::vector<std::string>;

// PA_CL_VS_OUT_CNTL.
constexpr uint32_t kPointSize = 1 << 16;
constexpr uint32_t kLayer = 1 << 18;
constexpr uint32_t kViewport = 1 << 19;
constexpr uint32_t kMiscVector = 1 << 21;
constexpr uint32_t kLowDistances = 1 << 22;
constexpr uint32_t kHighDistances = 1 << 23;

const std::string kExportCorner = "exp pos0 v20, v21, v22, v23 done\n exp param0 v24, v25, v22, v23\n";
const std::string kExportFlat = R"(
    v_interp_mov_f32 v2, p0, attr0.x
    v_interp_mov_f32 v3, p0, attr0.y
    v_interp_mov_f32 v4, p0, attr0.z
    v_interp_mov_f32 v5, p0, attr0.w
    exp mrt0 v2, v3, v4, v5 done vm
)";

uint32_t bits(float number) { return std::bit_cast<uint32_t>(number); }

Words words_of(const Floats& numbers) {
  Words words(numbers.size());
  std::transform(numbers.begin(), numbers.end(), words.begin(), bits);
  return words;
}

void set_inputs(Drawing& drawing, const Words& controls) {
  PixelState& pixel = drawing.pixel.shader.pixel;
  for (const uint32_t control : controls) pixel.inputs[pixel.input_count++] = {control};
}

// Rows of four pixels, with a # where alpha is not zero.
Picture picture(const Floats& colours) {
  Picture rows(colours.size() / 16);
  for (size_t pixel = 0; pixel < colours.size() / 4; ++pixel)
    rows[pixel / 4] += colours[4 * pixel + 3] != 0 ? '#' : '.';
  return rows;
}

bool approximates(const Variant& variant, std::string_view name) {
  return std::any_of(variant.approximations.begin(), variant.approximations.end(),
                     [&](const Approximation& a) { return a.name == name; });
}

// Vertex n has the position vertices[8n..8n+3], and the next four words as parameter 0 and in v[24:27].
void draw_from(Drawing& drawing, const Floats& vertices, const std::string& more_exports = {}) {
  drawing.vertex.input(words_of(vertices));
  drawing.vertex_count = static_cast<uint32_t>(vertices.size() / 8);
  drawing.vertex.source = kNggPrologue + R"(
      v_lshlrev_b32 v0, 5, v5
      buffer_load_dwordx4 v[20:23], v0, s[8:11], 0 offen
      buffer_load_dwordx4 v[24:27], v0, s[8:11], 0 offen offset:16
      exp param0 v24, v25, v26, v27
      exp pos0 v20, v21, v22, v23
  )" + more_exports;
}

// Four vertices in each of two instances, as one pixel each. It shows what `body` leaves in v[12:15].
struct Points : Drawing {
  explicit Points(const std::string& body) : Drawing(64, 4, 2) {
    vertex.source = kNggPrologue + R"(
        v_cvt_f32_u32 v20, v5
        v_cvt_f32_u32 v21, v8
        v_fma_f32 v20, v20, 0.5, -0.75
        v_add_f32 v21, -0.5, v21
        v_mov_b32 v22, 0
        v_mov_b32 v23, 1.0
        exp pos0 v20, v21, v22, v23 done
    )" + body + "\nexp param0 v12, v13, v14, v15";
    vertex.shader.vertex.point_size = 1;
    vertex_count = 4;
    instance_count = 2;
    state = "topology: POINT_LIST ";
    static const Words export_flat = assemble(kExportFlat + "s_endpgm");
    pixel.code = export_flat;
    pixel.shader.pixel.targets[0].number_class = NumberClass::Uint;
    set_inputs(*this, {InputControl::kFlat});
    shown = target("R32G32B32A32_UINT");
  }

  // Of `expected(vertex, instance)`, in the order of the pixels.
  template <typename Expected>
  static Words each(Expected expected) {
    Words all;
    for (uint32_t point = 0; point < 8; ++point) {
      for (const uint32_t word : expected(point % 4, point / 4)) all.push_back(word);
    }
    return all;
  }

  uint64_t shown;
};

TEST_CASE("a game's prologue leaves one lane and no guard") {
  const uint32_t wave_size = GENERATE(32, 64);
  Drawing drawing(wave_size);
  drawing.vertex.source = "s_barrier\n" + kNggPrologue + "s_barrier\n" + kCoveringTriangle + kExportCorner;
  const uint64_t target = drawing.target();
  const Outcome outcome = drawing.run();
  Floats expected;
  for (const float y : {0.125F, 0.375F, 0.625F, 0.875F}) {
    for (const float x : {0.125F, 0.375F, 0.625F, 0.875F}) expected.insert(expected.end(), {x, y, 0, 1});
  }
  CHECK_THAT(outcome.floats(target), Catch::Matchers::Approx(expected));
  const Variant& variant = outcome.stages[0].variant;
  CHECK(variant.host_stage == HostStage::Vertex);
  CHECK(variant.wave_model == WaveModel::OneLane);
  CHECK(variant.writes->locations == 1);
  CHECK(variant.writes->clip_distances == 0);
}

TEST_CASE("exports under a mask and on different paths all arrive") {
  Points points(R"(
      v_mov_b32 v12, 7
      v_cmp_gt_u32 vcc, 2, v5
      s_and_saveexec_b64 s[20:21], vcc
      s_cbranch_execz rest
      exp param0 v12, v5, v8, off
  rest:
      s_andn2_b64 exec, s[20:21], exec
      v_mov_b32 v12, 9
      v_mov_b32 v13, v8
      v_mov_b32 v14, v5
      v_mov_b32 v15, 1)");
  CHECK(points.run().words(points.shown) == Points::each([](uint32_t v, uint32_t i) {
          return v < 2 ? std::array{7U, v, i, 0U} : std::array{9U, i, v, 1U};
        }));
}

TEST_CASE("clip distances skip the disabled ones and the absent vectors") {
  const bool with_misc = GENERATE(false, true);
  Drawing drawing;
  // Distance 1 is x and distance 6 is -y. The others would clip everything.
  drawing.vertex.source = kNggPrologue + kCoveringTriangle + kExportCorner +
                          fmt::format(R"(
      v_mov_b32 v0, -1.0
      v_mul_f32 v1, -1.0, v21
      exp pos{} v0, v20, v0, v0
      exp pos{} v0, v0, v1, v0)",
                                      1 + with_misc, 2 + with_misc);
  drawing.vertex.shader.vertex.output_control = {0x42 | kLowDistances | kHighDistances |
                                                 (with_misc ? kMiscVector : 0)};
  const uint64_t target = drawing.target();
  const Outcome outcome = drawing.run();
  CHECK(picture(outcome.floats(target)) == Picture{"..##", "..##", "....", "...."});
  CHECK(outcome.stages[0].variant.writes->clip_distances == 2);

  const Outcome refused = drawing.run({.without = features({Feature::ClipDistance})});
  CHECK_THAT(refused.problem(),
             Catch::StartsWith("unsupported_target") && Catch::Contains("shaderClipDistance"));
}

TEST_CASE("a cull distance drops a primitive only if it is negative at every vertex") {
  Drawing drawing;
  // Two triangles that each cover a half of the target. Parameter x is the distance.
  draw_from(drawing, {0, -1, 0, 1, -1, 0, 0, 1, -4, -1, 0, 1, -1, 0, 0, 1, 0, 3, 0, 1, 1,  0, 0, 1,
                      0, -1, 0, 1, -1, 0, 0, 1, 4,  -1, 0, 1, -1, 0, 0, 1, 0, 3, 0, 1, -1, 0, 0, 1},
            "exp pos1 off, off, v24, off");
  drawing.vertex.shader.vertex.output_control = {4 << 8 | kLowDistances};
  const uint64_t target = drawing.target();
  CHECK(picture(drawing.run().floats(target)) == Picture(4, "##.."));
}

TEST_CASE("a point has the exported size, or else the request's") {
  const bool exported = GENERATE(false, true);
  Drawing drawing;
  draw_from(drawing, {0, 0, 0, 1, 2, 0, 0, 1}, "exp pos1 v24, off, off, off");
  drawing.vertex.shader.vertex.output_control = {exported ? kMiscVector | kPointSize : 0};
  drawing.vertex.shader.vertex.point_size = 4;
  drawing.state = "topology: POINT_LIST";
  const uint64_t target = drawing.target();
  CHECK(picture(drawing.run().floats(target)) ==
        (exported ? Picture{"....", ".##.", ".##.", "...."} : Picture(4, "####")));
}

TEST_CASE("the misc vector picks the layer and the viewport") {
  const bool rectangles = GENERATE(false, true);
  Drawing drawing(64, 4, 1, 3);
  // Instance n goes to layer n + 1 and viewport 1 - n.
  drawing.vertex.source = kNggPrologue + kCoveringTriangle + kExportCorner + R"(
      v_sub_nc_u32 v0, 1, v8
      v_lshl_add_u32 v0, v0, 16, v8
      v_add_nc_u32 v0, 1, v0
      exp pos1 off, off, v0, off)";
  drawing.vertex.shader.vertex.output_control = {kMiscVector | kLayer | kViewport};
  drawing.vertex.shader.vertex.rectangles = rectangles;
  drawing.instance_count = 2;
  drawing.state = "viewports { width: 1 height: 1 } viewports { x: 2 width: 2 height: 1 } ";
  if (rectangles) drawing.state += "topology: RECTANGLE_LIST";
  const uint64_t target = drawing.target();
  CHECK(picture(drawing.run().floats(target)) == Picture{"....", "..##", "#..."});
}

TEST_CASE("a primitive with an all-zero position is dropped") {
  const uint32_t clip_enables = GENERATE(0, 0xff);
  Drawing drawing;
  draw_from(drawing, {0, -1, 0, 1, 0, 0, 0, 1, -4, -1, 0, 1, 0, 0, 0, 1, 0,     3, 0, 1, 0, 0, 0, 1,
                      0, -1, 0, 1, 0, 0, 0, 1, 4,  -1, 0, 1, 0, 0, 0, 1, -0.0F, 0, 0, 0, 0, 0, 0, 1},
            "exp pos1 v27, v27, v27, v27\n exp pos2 v27, v27, v27, v27");
  drawing.vertex.shader.vertex.output_control = {clip_enables | kLowDistances | kHighDistances};
  const uint64_t target = drawing.target();
  const Features by_nan = features({Feature::NanPositionCulls});
  const Outcome with_nan = drawing.run({.with = by_nan});
  CHECK(picture(with_nan.floats(target)) == Picture(4, "##.."));
  CHECK(with_nan.stages[0].variant.writes->clip_distances == (clip_enables != 0 ? 8 : 0));

  const Outcome outcome = drawing.run({.without = by_nan});
  CHECK(picture(outcome.floats(target)) == Picture(4, "##.."));
  CHECK(outcome.stages[0].variant.writes->clip_distances == (clip_enables != 0 ? 8 : 1));
  CHECK(!approximates(outcome.stages[0].variant, "zero_position"));

  if (clip_enables != 0) return;
  const Outcome unguarded =
      drawing.run({.without = by_nan | features({Feature::ClipDistance}), .compile_only = true});
  CHECK(approximates(unguarded.stages[0].variant, "zero_position"));
}

TEST_CASE("so is a line or a point") {
  const RunOptions options = GENERATE(RunOptions{.with = features({Feature::NanPositionCulls})},
                                      RunOptions{.without = features({Feature::NanPositionCulls})});
  const bool is_line = GENERATE(true, false);
  Drawing drawing;
  // The last vertex lies outside the viewport, so that only the line would show.
  draw_from(drawing, {0, 0, 0, 0, 1, 1, 1, 1, 3, 0.7F, 0, 1, 1, 1, 1, 1});
  drawing.state = is_line ? "topology: LINE_LIST" : "topology: POINT_LIST";
  drawing.vertex.shader.vertex.point_size = is_line ? 0 : 2;
  const uint64_t target = drawing.target();
  CHECK(picture(drawing.run(options).floats(target)) == Picture(4, "...."));
}

TEST_CASE("a pixel shader links with a parameter that it reads twice, and with one that is never exported") {
  Drawing drawing(64, 4, 1);
  drawing.vertex.source = kNggPrologue + kCoveringTriangle + R"(
      v_add_f32 v24, 4.0, v24
      exp pos0 v20, v21, v22, v23 done
      exp param0 v23, v23, v23, v23
      exp param3 v24, off, off, off)";
  set_inputs(drawing, {3, 3 | InputControl::kFlat, 9});
  drawing.pixel.source = R"(
      v_interp_p1_f32 v2, v0, attr0.x
      v_interp_p2_f32 v2, v1, attr0.x
      v_interp_mov_f32 v3, p0, attr1.x
      v_interp_p1_f32 v4, v0, attr2.x
      v_interp_p2_f32 v4, v1, attr2.x
      v_interp_p1_f32 v5, v0, attr0.w
      v_interp_p2_f32 v5, v1, attr0.w
      exp mrt0 v2, v3, v4, v5 done vm)";
  const uint64_t target = drawing.target();
  const Outcome outcome = drawing.run();
  CHECK_THAT(outcome.floats(target),
             Catch::Matchers::Approx(Floats{4.125, 4, 0, 0, 4.375, 4, 0, 0, 4.625, 4, 0, 0, 4.875, 4, 0, 0}));
  CHECK(links(*outcome.stages[0].variant.writes, *outcome.stages[1].variant.reads));
}

TEST_CASE("a rectangle gets its fourth corner, whichever three are given") {
  // Corner n is at the right if n is odd, and at the bottom from 2 on.
  const auto corners = GENERATE(std::array{0, 2, 1}, std::array{1, 0, 2}, std::array{2, 1, 0},
                                std::array{3, 1, 2}, std::array{0, 1, 3});
  Floats vertices;
  for (const int corner : corners) {
    const auto right = static_cast<float>(corner % 2);
    const auto bottom = static_cast<float>(corner >> 1);
    vertices.insert(vertices.end(), {1.5F * right - 0.5F, bottom - 0.5F, 0, 1, 3 * right, 2 * bottom,
                                     static_cast<float>(corner), 1});
  }
  Drawing drawing;
  draw_from(drawing, vertices, "exp param1 v26, off, off, off");
  drawing.vertex.shader.vertex.rectangles = true;
  drawing.state = "topology: RECTANGLE_LIST cull_mode: 2";
  set_inputs(drawing, {0, 1 | InputControl::kFlat});
  drawing.pixel.source = R"(
      v_interp_p1_f32 v2, v0, attr0.x
      v_interp_p2_f32 v2, v1, attr0.x
      v_interp_p1_f32 v3, v0, attr0.y
      v_interp_p2_f32 v3, v1, attr0.y
      v_interp_mov_f32 v4, p0, attr1.x
      v_mov_b32 v5, 1.0
      exp mrt0 v2, v3, v4, v5 done vm)";
  const uint64_t target = drawing.target();

  // The last set of corners runs clockwise, so it is culled.
  Floats expected(64);
  for (size_t y = 1; corners != std::array{0, 1, 3} && y < 3; ++y) {
    for (size_t x = 1; x < 4; ++x) {
      const std::array colour{static_cast<float>(x) - 0.5F, static_cast<float>(y) - 0.5F,
                              static_cast<float>(corners[0]), 1.0F};
      std::copy(colour.begin(), colour.end(), &expected[16 * y + 4 * x]);
    }
  }
  CHECK_THAT(drawing.run().floats(target), Catch::Matchers::Approx(expected));
}

TEST_CASE("a rectangle is clipped by its distances, and dropped for an all-zero position") {
  Drawing drawing;
  draw_from(drawing, {-1, -1, 0, 1, -1, 0, 0, 1, 1,  -1, 0, 1, 1, 0, 0, 1, -1, 0, 0, 1, -1, 0, 0, 1,
                      -1, 1,  0, 1, 1,  0, 0, 1, -1, 0,  0, 1, 1, 0, 0, 1, 0,  0, 0, 0, 1,  0, 0, 1},
            "exp pos1 v24, off, off, off");
  drawing.vertex.shader.vertex = {.output_control = {1 | kLowDistances}, .rectangles = true};
  drawing.state = "topology: RECTANGLE_LIST";
  const uint64_t target = drawing.target();
  CHECK(picture(drawing.run().floats(target)) == Picture{"..##", "..##", "....", "...."});
  CHECK_THAT(drawing.run({.without = features({Feature::TessellationShader})}).problem(),
             Catch::Contains("tessellationShader"));
}

TEST_CASE("the bases are reported and counted once") {
  const bool indirect = GENERATE(false, true);
  const bool indexed = GENERATE(false, true);
  const std::string add =
      GENERATE("v_add_nc_u32 v12, s9, v5", "v_sad_u32 v12, s9, 0, v5", "v_sad_u32 v12, 0, s9, v5");
  Points points(add + R"(
      v_add_nc_u32 v13, s8, v8
      v_mov_b32 v14, v5
      v_mov_b32 v15, s9)");
  points.vertex.shader.vertex.indirect = indirect;
  points.vertex.user_data = indirect ? Words{0, 0} : Words{30, 100};
  if (indirect) points.state += "first_vertex: 100 first_instance: 30";
  if (indexed) points.indices(Words{3, 1, 0, 2});
  const Outcome outcome = points.run();
  CHECK(outcome.words(points.shown) == Points::each([](uint32_t v, uint32_t i) {
          return std::array{100 + v, 30 + i, v, 100U};
        }));
  const VertexInterface& vertex = *outcome.stages[0].variant.vertex;
  CHECK(vertex.base_vertex->sgpr == 9);
  CHECK(vertex.base_instance->user_data_index == 0);
}

TEST_CASE("an indirect draw that writes no base leaves the SGPR that is added to its index alone") {
  Points points("v_add_nc_u32 v12, s9, v5\n v_add_nc_u32 v13, s8, v8");
  points.vertex.shader.vertex = {.indirect = true, .base_vertex_sgpr = kNoSgpr, .base_instance_sgpr = 8};
  points.vertex.user_data = {0, 7};
  points.state += "first_vertex: 100 first_instance: 30";
  CHECK(points.run().words(points.shown) == Points::each([](uint32_t v, uint32_t i) {
          return std::array{7 + v, 30 + i, 0U, 0U};
        }));
}

TEST_CASE("any word can be a base, such as the seed of a hash") {
  const uint32_t seed = GENERATE(0x7ffffffeU, 0x9e3779b9U, 0xfffffffeU);
  Points points("v_add_nc_u32 v12, s8, v5\n v_add_nc_u32 v13, s8, v8");
  points.vertex.user_data = {seed};
  if (GENERATE(false, true)) points.indices(Words{3, 1, 0, 2});
  CHECK(points.run().words(points.shown) == Points::each([&](uint32_t v, uint32_t i) {
          return std::array{seed + v, seed + i, 0U, 0U};
        }));
}

TEST_CASE("a vertex shader's stores need the feature") {
  Points points(R"(
      v_lshl_add_u32 v0, v8, 2, v5
      v_lshlrev_b32 v1, 2, v0
      buffer_store_dword v0, v1, s[8:11], 0 offen)");
  const uint64_t stored = points.vertex.output(8);
  CHECK(points.run().words(stored) == Words{0, 1, 2, 3, 4, 5, 6, 7});
  CHECK_THAT(points.run({.without = features({Feature::VertexStores})}).problem(),
             Catch::Contains("vertexPipelineStoresAndAtomics"));
}

TEST_CASE("an atomic that one lane does for its wave counts each vertex once") {
  Points points(R"(
      s_mov_b64 s[20:21], exec
      s_bcnt1_i32_b64 s22, exec
      v_mbcnt_lo_u32_b32 v0, exec_lo, 0
      v_mbcnt_hi_u32_b32 v0, exec_hi, v0
      v_cmpx_eq_u32 0, v0
      v_mov_b32 v1, s22
      buffer_atomic_add v1, off, s[8:11], 0
      s_mov_b64 exec, s[20:21])");
  const uint64_t counter = points.vertex.input(Words{0});
  const Outcome outcome = points.run();
  CHECK(outcome.words(counter) == Words{8});
  CHECK(outcome.stages[0].variant.wave_model == WaveModel::OneLane);
}

TEST_CASE("what a vertex shader cannot do is refused by name") {
  const auto problem = [](const std::string& body) {
    return Points(body).run({.compile_only = true}).problem();
  };
  CHECK_THAT(problem("exp mrt0 v0, v0, v0, v0"),
             Catch::StartsWith("unsupported") && Catch::Contains("target 0"));
  CHECK_THAT(problem("v_interp_mov_f32 v0, p0, attr0.x"), Catch::Contains("only a pixel shader"));
  Points points("");
  points.vertex.shader.vertex.fetch = VertexFetch{0};
  CHECK_THAT(points.run().problem(), Catch::StartsWith("invalid_request") && Catch::Contains("buffer_table"));
}

// The embedded fetch. s[8:9] points to the buffer table, s[10:11] to the attribute table, and s12 and s13
// are the base vertex and the base instance.

constexpr uint32_t kSemantic = 3;
constexpr uint32_t kBaseVertex = 2;
constexpr uint32_t kBaseInstance = 5;
constexpr uint32_t kOneUint = 20;
constexpr uint32_t kFourUints = 75;

// Leaves the attribute's word in s24 and its V# in s[20:23].
const std::string kBuildDescriptor = R"(
    s_load_dword s24, s[10:11], 12
    s_and_b32 s25, s24, 31
    s_lshl_b32 s25, s25, 4
    s_load_dwordx4 s[20:23], s[8:9], s25
    s_bfe_u32 s25, s24, 0xc000e
    s_add_u32 s20, s20, s25
    s_addc_u32 s21, s21, 0
    s_bfe_u32 s25, s24, 0x70007
    s_lshl_b32 s25, s25, 12
    s_andn2_b32 s26, s23, 0x7f000
    s_or_b32 s26, s26, s25
    s_cmp_eq_u32 s25, 0
    s_cselect_b32 s23, s23, s26
)";
const std::string kChooseIndex = R"(
    v_sad_u32 v5, s12, 0, v5
    v_add_nc_u32 v8, s13, v8
    s_bitcmp1_b32 s24, 26
    s_cselect_b64 vcc, exec, 0
    v_cndmask_b32 v0, v5, v8, vcc
)";
const std::string kLoad = "buffer_load_format_xyzw v[12:15], v0, s[20:23], 0 idxen\n";

struct Attribute {
  uint32_t format = kFourUints;
  uint32_t stride = 24;
  uint32_t offset = 8;
  bool per_instance = false;
  uint32_t records = 8;
  uint32_t selectors = 07654;
  uint32_t range_check = 1;
};

// Word n of the vertex buffer is 1000 + n.
Words counting_words() {
  Words words(64);
  std::iota(words.begin(), words.end(), 1000);
  return words;
}

struct Fetch : Points {
  Fetch(const std::string& body, Attribute attribute, const Words& contents = counting_words())
      : Points(body) {
    const uint64_t buffer = vertex.place(contents);
    const Words buffers{0,
                        0,
                        0,
                        0,
                        static_cast<uint32_t>(buffer),
                        static_cast<uint32_t>(buffer >> 32) | attribute.stride << 16,
                        attribute.records,
                        attribute.selectors | kOneUint << 12 | 1 << 24 | attribute.range_check << 28};
    Words attributes(kSemantic + 1);
    attributes[kSemantic] =
        1 | attribute.format << 7 | attribute.offset << 14 | uint32_t{attribute.per_instance} << 26;
    vertex.push_pointer(vertex.place(buffers));
    vertex.push_pointer(vertex.place(attributes));
    vertex.push(Words{kBaseVertex, kBaseInstance});
    vertex.shader.vertex.fetch = VertexFetch{0, 2};
  }
};

Words counted(Attribute attribute) {
  return Points::each([&](uint32_t v, uint32_t i) {
    const uint32_t index = attribute.per_instance ? kBaseInstance + i : kBaseVertex + v;
    const uint32_t first = 1000 + (index * attribute.stride + attribute.offset) / 4;
    return index < attribute.records ? std::array{first, first + 1, first + 2, first + 3}
                                     : std::array<uint32_t, 4>{};
  });
}

TEST_CASE("the fetch is found however its scalars and its index travel") {
  const std::string parked = R"(
      v_writelane_b32 v40, s20, 7
      v_writelane_b32 v40, s21, 0
      v_writelane_b32 v40, s22, 33
      v_writelane_b32 v41, s23, 2
      v_writelane_b32 v41, s24, 63
      s_mov_b64 s[20:21], 0
      s_mov_b64 s[22:23], 0
      s_mov_b32 s24, 0
      v_readlane_b32 s20, v40, 7
      v_readlane_b32 s21, v40, 0
      v_readlane_b32 s22, v40, 33
      v_readlane_b32 s23, v41, 2
      v_readlane_b32 s24, v41, 63
  )" + kChooseIndex;
  const std::string added_afterwards = R"(
      s_bitcmp1_b32 s24, 26
      s_cselect_b64 vcc, -1, 0
      s_cselect_b32 s25, s13, s12
      v_cndmask_b32 v0, v5, v8, vcc
      v_add_nc_u32 v0, s25, v0
  )";
  const std::string by_comparison = R"(
      v_add_nc_u32 v5, s12, v5
      v_add_nc_u32 v8, s13, v8
      s_and_b32 s25, s24, 0x4000000
      v_cmp_eq_u32 s[26:27], 0, s25
      v_cndmask_b32 v0, v8, v5, s[26:27]
  )";
  const std::string by_sign_extension = R"(
      v_add_nc_u32 v5, s12, v5
      v_add_nc_u32 v8, s13, v8
      s_bfe_i64 vcc, s[24:25], 0x1001a
      v_cndmask_b32 v0, v5, v8, vcc
  )";
  const std::string by_branch = R"(
      v_add_nc_u32 v0, s12, v5
      s_bitcmp1_b32 s24, 26
      s_cbranch_scc0 chosen
      v_add_nc_u32 v0, s13, v8
  chosen:
  )";
  const std::string under_a_mask = "v_cmpx_gt_u32 4, v5\n" + kChooseIndex;
  const std::string middle = GENERATE_REF(kChooseIndex, parked, added_afterwards, by_comparison,
                                          by_sign_extension, by_branch, under_a_mask);
  const Attribute attribute{.per_instance = GENERATE(false, true)};
  INFO(middle);
  const Fetch fetch(kBuildDescriptor + middle + kLoad, attribute);
  const Outcome outcome = fetch.run();
  CHECK(outcome.words(fetch.shown) == counted(attribute));

  const Compiled& compiled = outcome.stages[0];
  const VertexInterface& vertex = *compiled.variant.vertex;
  CHECK(compiled.variant.bindings.empty());
  CHECK(compiled.variant.wave_model == WaveModel::OneLane);
  CHECK(vertex.base_vertex->sgpr == 12);
  CHECK(vertex.base_instance->sgpr == 13);
  REQUIRE(vertex.attributes.size() == 1);
  CHECK(vertex.attributes[0].semantic == kSemantic);
  const VertexInput input = vertex_input(vertex.attributes[0], compiled.descriptors, compiled.data);
  CHECK(input.vk_format == 107);  // VK_FORMAT_R32G32B32A32_UINT
  CHECK(input.stride == attribute.stride);
  CHECK(input.per_instance == attribute.per_instance);
}

TEST_CASE("a separate fetch shader's loads become attributes") {
  Fetch fetch("s_swappc_b64 s[14:15], s[14:15]", {});
  fetch.vertex.push_pointer(fetch.vertex.place(assemble(R"(
      s_load_dwordx4 s[20:23], s[8:9], 16
      v_add_nc_u32 v0, s12, v5
      v_add_nc_u32 v1, s13, v8
      s_mov_b32 s24, 4
      tbuffer_load_format_xy v[12:13], v0, s[20:23], 0 format:[BUF_FMT_32_32_UINT] idxen offset:8
      buffer_load_format_x v14, v1, s[20:23], s24 idxen
      buffer_load_format_x v15, v1, s[20:23], s24 idxen
      s_setpc_b64 s[14:15])")));
  const Outcome outcome = fetch.run();
  CHECK(outcome.words(fetch.shown) == Points::each([](uint32_t v, uint32_t i) {
          const uint32_t of_vertex = 1002 + 6 * (kBaseVertex + v);
          const uint32_t of_instance = 1001 + 6 * (kBaseInstance + i);
          return std::array{of_vertex, of_vertex + 1, of_instance, of_instance};
        }));
  CHECK(outcome.stages[0].variant.vertex->attributes.size() == 2);
  CHECK(outcome.stages[0].variant.bindings.empty());
}

TEST_CASE("an attribute's stride, offset, rate and extent make no new variant") {
  const std::string body = kBuildDescriptor + kChooseIndex + kLoad;
  const Words usual = Fetch(body, {}).run({.compile_only = true}).stages[0].specialisation;
  for (const Attribute attribute :
       {Attribute{.stride = 16, .offset = 0, .per_instance = true}, Attribute{.records = 4},
        Attribute{.records = 0}, Attribute{.stride = 0}}) {
    const Fetch fetch(body, attribute);
    const Outcome outcome = fetch.run();
    CHECK(outcome.words(fetch.shown) == counted(attribute));
    CHECK(outcome.stages[0].specialisation == usual);
  }
  CHECK(Fetch(body, {.format = 60}).run({.compile_only = true}).stages[0].specialisation == usual);
}

TEST_CASE("an attribute is converted by its format and selectors") {
  const auto fetched = [](uint32_t format, uint32_t selectors, uint32_t element) {
    const Fetch fetch(kBuildDescriptor + kChooseIndex + kLoad,
                      {.format = format, .stride = 4, .offset = 0, .selectors = selectors},
                      Words(8, element));
    const Outcome outcome = fetch.run();
    CHECK(outcome.stages[0].variant.vertex->attributes.size() == 1);
    Words first = outcome.words(fetch.shown);
    first.resize(4);
    return first;
  };
  CHECK(fetched(56, 07456, 0xff00ff00) == words_of({0, 1, 0, 1}));        // 8 8 8 8 unorm
  CHECK(fetched(59, 07654, 0x807fff02) == words_of({2, -1, 127, -128}));  // 8 8 8 8 sscaled
  CHECK(fetched(29, 07654, 0xc1003800) == words_of({0.5, -2.5, 0, 1}));   // 16 16 float
  CHECK(fetched(28, 01045, 0xfffe0003) == Words{~1U, 3, 0, 1});           // 16 16 sint
  CHECK(fetched(28, 01001, 0xfffe0003) == Words{1, 0, 0, 1});
  CHECK(fetched(52, 07654, 0xc0300801) == words_of({1, 2, 3, 3}));    // 10 10 10 2 uscaled
  CHECK(fetched(36, 07654, 0x702003c0) == words_of({1, 2, 0.5, 1}));  // 11 11 10 float
}

TEST_CASE("every buffer format gives the same as an attribute and as a load") {
  std::mt19937 random(1);
  Words contents(64);
  // No float of any width is a NaN, which a host may change.
  for (uint32_t& word : contents) word = (random() | 0x20002000) & ~0x10001000U;
  const Words code = assemble(Points(kBuildDescriptor + kChooseIndex + kLoad).vertex.source + "\ns_endpgm");
  for (uint32_t format = 1; format <= 77; ++format) {
    CAPTURE(format);
    Fetch fetch("", {.format = format, .records = 5}, contents);
    fetch.vertex.code = code;
    const Outcome attribute = fetch.run();
    CHECK(attribute.stages[0].variant.bindings.empty());
    fetch.vertex.shader.vertex.fetch.reset();
    const Words loaded = fetch.run().words(fetch.shown);
    const Words fetched = attribute.words(fetch.shown);
    // Vulkan lets a normalised value be rounded either way.
    const bool normalised = image_format(format).encoding <= ImageFormat::Encoding::Snorm;
    for (size_t i = 0; i < loaded.size(); ++i)
      CHECK(std::max(loaded[i], fetched[i]) - std::min(loaded[i], fetched[i]) <= (normalised ? 1 : 0));
  }
}

TEST_CASE("a load that Vulkan cannot do as an attribute stays a load") {
  const std::string usual = kBuildDescriptor + kChooseIndex;
  const auto pulled = [](const Fetch& fetch) {
    const Outcome outcome = fetch.run();
    CHECK(outcome.stages[0].variant.vertex->attributes.empty());
    return outcome.words(fetch.shown);
  };
  // A V# that counts bytes, an index of the shader's own, and a V# that a plain load shares.
  CHECK(pulled({usual + kLoad, {.records = 4 * 24, .range_check = 3}}) == counted({.records = 4}));
  CHECK(pulled({usual + "v_lshlrev_b32 v0, 1, v0\n" + kLoad, {.stride = 12, .records = 16}}) == counted({}));
  CHECK(pulled({usual + kLoad + "buffer_load_dword v15, v0, s[20:23], 0 idxen offset:12", {}}) ==
        counted({}));

  Target narrow;
  narrow.max_vertex_attributes = 1;
  const Fetch two(usual + kLoad + "buffer_load_format_x v15, v0, s[20:23], 0 idxen offset:4", {});
  CHECK_THAT(two.run({.target = narrow}).problem(), Catch::Contains("maxVertexInputAttributes"));
}

TEST_CASE("a damaged fetch gives valid modules or a refusal") {
  Fetch fetch(kBuildDescriptor + kChooseIndex + kLoad + "exp pos1 v12, v13, v14, v15", {});
  fetch.has_pixel_shader = false;
  const Words code = assemble(fetch.vertex.source + "\ns_endpgm");
  int with_attributes = 0;
  for (uint32_t round = 0; round < 300; ++round) {
    std::mt19937 random(round);
    fetch.vertex.code = code;
    fetch.vertex.code[random() % code.size()] ^= 1U << random() % 32;
    VertexState& state = fetch.vertex.shader.vertex;
    state.output_control = {static_cast<uint32_t>(random())};
    state.rectangles = random() % 4 == 0;
    state.indirect = random() % 2 == 0;
    const Outcome outcome = fetch.run({.target = Target{}});
    CAPTURE(round, outcome.problem());
    CHECK((!outcome.error || outcome.error->code < ErrorCode::InvalidSpirv));
    const auto& vertex = outcome.variant.vertex;
    with_attributes += vertex && !vertex->attributes.empty() ? 1 : 0;
  }
  CHECK(with_attributes > 100);
}

}  // namespace
}  // namespace shaderd::test
