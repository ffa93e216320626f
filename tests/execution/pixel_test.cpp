// Pixel shaders in assembly, for what the corpus lacks. Expected values come from the geometry of the draw.

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <catch2/catch.hpp>
#include <cmath>
#include <numeric>
#include <spirv/unified1/spirv.hpp>

#include "execution/drawing.h"

namespace shaderd::test {
namespace {

using Pixel = std::array<double, 4>;

constexpr uint32_t kSize = 8;
// Bits of SPI_PS_INPUT_ADDR.
constexpr uint32_t kSample = 1 << 0;
constexpr uint32_t kCentre = 1 << 1;
constexpr uint32_t kCentroid = 1 << 2;
constexpr uint32_t kLinear = 1 << 5;
constexpr uint32_t kPosition = 3 << 8;
constexpr uint32_t kAncillary = 1 << 13;
constexpr uint32_t kCoverage = 1 << 14;
constexpr uint32_t kHalves = 1 << 19 | 3 << 24;

const std::string kMacros = R"(
    .macro interp out, i, j, attribute
      v_interp_p1_f32 \out, \i, \attribute
      v_interp_p2_f32 \out, \j, \attribute
    .endm
    .macro fine_dx out, x
      v_mov_b32_dpp \out, \x quad_perm:[0,0,2,2] row_mask:0xf bank_mask:0xf
      v_sub_f32_dpp \out, \x, \out quad_perm:[1,1,3,3] row_mask:0xf bank_mask:0xf
    .endm
    // From the position in v2 and v3: x and y in v30 and v31, and in v32 the byte offset of a word a pixel.
    .macro locate
      v_cvt_u32_f32 v30, v2
      v_cvt_u32_f32 v31, v3
      v_lshl_add_u32 v32, v31, 3, v30
      v_lshlrev_b32 v32, 2, v32
    .endm
)";

const std::string kExportCorner = R"(
    exp pos0 v20, v21, v22, v23 done
    exp param0 v24, v25, v22, v23
)";

// With this viewport, half the covering triangle is enough. Clipping would split it, and lavapipe's clipper
// spoils linear inputs.
const std::string kLargeViewport = "viewports { width: 16 height: 16 } ";

// For the large viewport, with w at 1, 2 and 3. Parameter 1 is (10, 20 or 30, its square, 0, 0).
const std::string kLeaningTriangle = kNggPrologue + kCoveringTriangle + R"(
    v_cvt_f32_u32 v26, v5
    v_add_f32 v23, 1.0, v26
    v_fma_f32 v20, v24, v23, -v23
    v_fma_f32 v21, v25, v23, -v23
    v_mul_f32 v26, 10.0, v23
    v_mul_f32 v27, v26, v26
    exp param1 v26, v27, v22, v22
)" + kExportCorner;

// The covering triangle, cut down to the pixels whose x and y sum to 6 at most. Its edge crosses quads.
const std::string kCorner = kNggPrologue + kCoveringTriangle + R"(
    v_mul_f32 v20, 0.9375, v24
    v_mul_f32 v21, 0.9375, v25
    v_add_f32 v20, -1.0, v20
    v_add_f32 v21, -1.0, v21
)" + kExportCorner;

bool in_corner(int x, int y) { return x + y <= 6; }

struct Weights {
  double i;
  double j;
  double inverse_w = 1;

  double mix(double a, double b, double c) const { return a + i * (b - a) + j * (c - a); }
};

Weights linear_at(double x, double y) { return {y / (2 * kSize), x / (2 * kSize)}; }

Weights leaning_at(double x, double y) {
  const Weights linear = linear_at(x, y);
  const double inverse_w = linear.mix(1, 1.0 / 2, 1.0 / 3);
  return {linear.i / 2 / inverse_w, linear.j / 3 / inverse_w, inverse_w};
}

Drawing drawing_of(const std::string& source, uint32_t inputs = kCentre | kPosition, uint32_t targets = 1) {
  Drawing drawing(64, kSize, kSize);
  drawing.pixel.source = kMacros + source;
  PixelState& state = drawing.pixel.shader.pixel;
  state.input_addr = state.input_ena = inputs;
  state.color_format = 0x99999999 >> 4 * (kColorTargets - targets);
  return drawing;
}

void set_inputs(Drawing& drawing, std::initializer_list<uint32_t> controls) {
  PixelState& state = drawing.pixel.shader.pixel;
  for (const uint32_t control : controls) state.inputs[state.input_count++] = {control};
}

template <typename Expected>
void check_pixels(const Outcome& outcome, uint64_t target, Expected expected) {
  const std::vector<float> actual = outcome.floats(target);
  for (uint32_t at = 0; at < actual.size(); ++at) {
    const int x = at / 4 % kSize;
    const int y = at / 4 / kSize;
    const Pixel pixel = expected(x, y);
    CAPTURE(x, y, at % 4);
    REQUIRE(actual[at] == Approx(pixel[at % 4]).epsilon(1e-4).margin(1e-4));
  }
}

template <typename Expected>
Words word_a_pixel(Expected expected) {
  Words words;
  for (uint32_t at = 0; at < kSize * kSize; ++at) words.push_back(expected(at % kSize, at / kSize));
  return words;
}

uint32_t bits(double value) { return std::bit_cast<uint32_t>(static_cast<float>(value)); }

// With an `operand`, only those that have it second.
size_t count_of(const Variant& variant, spv::Op op, std::optional<uint32_t> operand = {}) {
  size_t count = 0;
  for (size_t at = 5; at < variant.spirv.size(); at += variant.spirv[at] >> spv::WordCountShift) {
    if ((variant.spirv[at] & spv::OpCodeMask) == op && (!operand || variant.spirv[at + 2] == *operand))
      ++count;
  }
  return count;
}

bool has_mode(const Variant& variant, spv::ExecutionMode mode) {
  return count_of(variant, spv::OpExecutionMode, mode) != 0;
}

bool approximates(const Variant& variant, std::string_view name) {
  return std::any_of(variant.approximations.begin(), variant.approximations.end(),
                     [&](const Approximation& listed) { return listed.name == name; });
}

void check_ordinary(const Variant& variant) {
  CAPTURE(variant.wave_model_reason);
  CHECK(variant.wave_model == WaveModel::OneLane);
  CHECK(variant.further_modules.empty());
  CHECK_FALSE(variant.required_features.has(Feature::FragmentBarycentric));
  CHECK_FALSE(variant.required_features.has(Feature::FragmentSubgroupOperations));
}

// Runs with the geometry module, and with the device's own barycentrics. If it has none, that is only
// validated.
template <typename Check>
void run_both_ways(const Drawing& drawing, Check check) {
  const Outcome emulated = drawing.run({.without = features({Feature::FragmentBarycentric})});
  check(emulated);
  CHECK(emulated.variant.further_modules.size() == 1);

  const bool runs = device_target().features.has(Feature::FragmentBarycentric);
  const Outcome native = drawing.run(
      {.target = runs ? std::nullopt
                      : std::optional(Target{.features = Target::common_features() |
                                                         features({Feature::FragmentBarycentric})})});
  REQUIRE(native.problem() == "");
  CHECK(native.variant.further_modules.empty());
  CHECK(native.variant.required_features.has(Feature::FragmentBarycentric));
  if (runs) check(native);
}

TEST_CASE("Every system input has its VGPR, also behind one that is not enabled") {
  Drawing drawing = drawing_of(R"(
      exp mrt0 v0, v1, v2, v3
      exp mrt1 v4, v5, v6, v7
      exp mrt2 v8, v9, v10, v15
      exp mrt3 v11, v12, v13, v14
      exp mrt4 v16, v17, v18, v19
      v_cvt_f32_u32 v21, v21
      v_cvt_f32_u32 v22, v22
      v_cvt_f32_u32 v23, v23
      exp mrt5 v20, v21, v22, v23 done vm)",
                               0xffff, 6);
  drawing.pixel.shader.pixel.input_ena &= ~(1 << 4);
  drawing.vertex.source = kLeaningTriangle;
  drawing.state = kLargeViewport;
  const bool front = GENERATE(true, false);
  if (!front) drawing.state += "clockwise_is_front: true";
  std::array<uint64_t, 6> targets{};
  for (uint64_t& target : targets) target = drawing.target();

  run_both_ways(drawing, [&](const Outcome& outcome) {
    for (size_t index = 0; index < targets.size(); ++index) {
      CAPTURE(index);
      check_pixels(outcome, targets[index], [&](int x, int y) {
        const auto [i, j, q] = leaning_at(x + 0.5, y + 0.5);
        const Weights linear = linear_at(x + 0.5, y + 0.5);
        return std::array<Pixel, 6>{{{i, j, i, j},
                                     {i, j, i * q, j * q},
                                     {q, 0, 0, 0},
                                     {linear.i, linear.j, linear.i, linear.j},
                                     {x + 0.5, y + 0.5, 0, 1 / q},
                                     {front ? 1.0 : -1.0, 2, 1, x + 65536.0 * y}}}[index];
      });
    }
    CHECK(approximates(outcome.variant, "line_stipple"));
  });
}

TEST_CASE("One parameter is interpolated with and without perspective, and taken flat") {
  Drawing drawing = drawing_of(R"(
      interp v4, v0, v1, attr0.x
      interp v5, v2, v3, attr0.x
      interp v6, v0, v1, attr1.y
      v_interp_p1_f32_e64 v7, v0, attr0.x
      v_interp_p2_f32_e64 v7, v1, attr0.x mul:2
      exp mrt0 v4, v5, v6, v7 done vm)",
                               kCentre | kLinear);
  set_inputs(drawing, {1, 1 | InputControl::kFlat});
  drawing.vertex.source = kLeaningTriangle;
  drawing.state = kLargeViewport;
  const uint64_t target = drawing.target();
  const Outcome outcome = drawing.run();
  check_pixels(outcome, target, [](int x, int y) {
    const double smooth = leaning_at(x + 0.5, y + 0.5).mix(10, 20, 30);
    return Pixel{smooth, linear_at(x + 0.5, y + 0.5).mix(10, 20, 30), 100, 2 * smooth};
  });
  check_ordinary(outcome.variant);
}

TEST_CASE("Attributes take defaults, parameters that nobody exports, and their own number past the count") {
  Drawing drawing = drawing_of(R"(
      .irp n, 0, 1, 2, 3
        interp v4, v0, v1, attr\n\().x
        v_interp_mov_f32 v5, p0, attr\n\().z
        v_interp_mov_f32 v6, p10, attr\n\().w
        interp v7, v0, v1, attr\n\().w
        exp mrt\n v4, v5, v6, v7
      .endr
      interp v4, v0, v1, attr4.x
      interp v5, v0, v1, attr5.x
      exp mrt4 v4, v5, v4, v5 done vm)",
                               kCentre, 5);
  set_inputs(drawing, {0x020, 0x120, 0x220, 0x320, 17});
  drawing.vertex.source += "exp param5 v23, v23, v23, v23";
  const std::array<Pixel, 5> expected{{{0, 0, 0, 0}, {0, 0, 0, 1}, {1, 1, 0, 0}, {1, 1, 0, 1}, {0, 1, 0, 1}}};
  std::array<uint64_t, 5> targets{};
  for (uint64_t& target : targets) target = drawing.target();
  const Outcome outcome = drawing.run();
  for (size_t index = 0; index < targets.size(); ++index)
    check_pixels(outcome, targets[index], [&](int, int) { return expected[index]; });
  CHECK(outcome.variant.reads->locations == (1 << 5 | 1 << 17));
}

TEST_CASE("Halves are interpolated apart") {
  Drawing drawing = drawing_of(R"(
      .macro half out, attribute, high
        v_interp_p1ll_f16 v8, v0, \attribute \high
        v_interp_p2_f16 v8, v1, \attribute, v8 \high
        v_cvt_f32_f16 \out, v8
      .endm
      half v4, attr0.x
      half v5, attr0.x, high
      half v6, attr1.x, high
      half v7, attr2.y, high
      exp mrt0 v4, v5, v6, v7 done vm)");
  set_inputs(drawing, {kHalves, kHalves | 1 << 20 | 2 << 21, kHalves | InputControl::kFlat});
  drawing.vertex.source = kNggPrologue + kCoveringTriangle + R"(
      v_cvt_pkrtz_f16_f32 v24, v24, v25
      v_cvt_pkrtz_f16_f32 v25, v21, v20)" +
                          kExportCorner;
  const uint64_t target = drawing.target();
  const Outcome outcome = drawing.run();
  check_pixels(outcome, target, [](int x, int y) {
    return Pixel{(x + 0.5) / kSize, (y + 0.5) / kSize, 1, -1};
  });
  check_ordinary(outcome.variant);
}

TEST_CASE("Vertices' own values are read, as differences or raw") {
  Drawing drawing = drawing_of(R"(
      .irp n, 0, 1
        v_interp_mov_f32 v4, p0, attr\n\().y
        v_interp_mov_f32 v5, p10, attr\n\().y
        v_interp_mov_f32 v6, p20, attr\n\().y
        interp v7, v0, v1, attr\n\().x
        exp mrt\n v4, v5, v6, v7 vm
      .endr)",
                               kCentre, 2);
  set_inputs(drawing, {1, 1 | InputControl::kFlat | InputControl::kUseDefault});
  drawing.vertex.source = kLeaningTriangle;
  drawing.state = kLargeViewport;
  const uint64_t plain = drawing.target();
  const uint64_t custom = drawing.target();
  run_both_ways(drawing, [&](const Outcome& outcome) {
    check_pixels(outcome, plain, [](int x, int y) {
      return Pixel{100, 300, 800, leaning_at(x + 0.5, y + 0.5).mix(10, 20, 30)};
    });
    check_pixels(outcome, custom, [](int x, int y) {
      const Weights at = leaning_at(x + 0.5, y + 0.5);
      return Pixel{100, 400, 900, 10 + 20 * at.i + 30 * at.j};
    });
  });
}

TEST_CASE("I and J are moved by their derivatives, in a triangle that is clipped") {
  Drawing drawing = drawing_of(R"(
      s_wqm_b64 exec, exec
      fine_dx v4, v0
      fine_dx v5, v1
      v_fma_f32 v4, v4, 0.5, v0
      v_fma_f32 v5, v5, 0.5, v1
      interp v6, v4, v5, attr0.x
      interp v7, v4, v5, attr0.y
      exp mrt0 v6, v7, v0, v1 done vm)");
  drawing.vertex.shader.vertex.output_control = {1 | 1 << 22};
  drawing.vertex.source =
      kNggPrologue + kCoveringTriangle + kExportCorner + "exp pos1 v21, v22, v22, v22 done";
  const uint64_t target = drawing.target();
  run_both_ways(drawing, [&](const Outcome& outcome) {
    check_pixels(outcome, target, [](int x, int y) {
      const Weights at = linear_at(x + 0.5, y + 0.5);
      return y < 4 ? Pixel{} : Pixel{(x + 1.0) / kSize, (y + 0.5) / kSize, at.i, at.j};
    });
  });
}

TEST_CASE("An interpolation at an offset needs no barycentrics") {
  Drawing drawing = drawing_of(R"(
      s_wqm_b64 exec, exec
      fine_dx v4, v0
      fine_dx v5, v1
      v_mul_f32 v8, 0x3e000000, v3
      v_fma_f32 v4, v4, v8, v0
      v_fma_f32 v5, v8, v5, v1
      interp v6, v4, v5, attr0.x
      interp v7, v4, v5, attr0.y
      exp mrt0 v6, v7, v6, v7 done vm)");
  const uint64_t target = drawing.target();
  const Outcome outcome = drawing.run();
  check_pixels(outcome, target, [](int x, int y) {
    const double across = (x + 0.5 + (y + 0.5) / 8) / kSize;
    return Pixel{across, (y + 0.5) / kSize, across, (y + 0.5) / kSize};
  });
  check_ordinary(outcome.variant);
}

TEST_CASE("A line has two vertices") {
  Drawing drawing = drawing_of(R"(
      v_interp_mov_f32 v4, p0, attr0.x
      v_interp_mov_f32 v5, p10, attr0.x
      exp mrt0 v4, v5, v0, v1 done vm)");
  drawing.vertex.source = kNggPrologue + kCoveringTriangle + R"(
      v_add_f32 v20, -1.0, v25
      v_mov_b32 v21, 0.125
      v_add_f32 v24, 4.0, v25)" +
                          kExportCorner;
  drawing.vertex_count = 2;
  drawing.state = "topology: LINE_LIST";
  const uint64_t target = drawing.target();
  run_both_ways(drawing, [&](const Outcome& outcome) {
    check_pixels(outcome, target, [](int x, int y) {
      return y == 4 ? Pixel{4, 2, (x + 0.5) / kSize, 0} : Pixel{};
    });
  });
}

TEST_CASE("A point sprite's coordinates replace an attribute") {
  Drawing drawing = drawing_of(R"(
      interp v4, v0, v1, attr0.x
      interp v5, v0, v1, attr0.y
      interp v6, v0, v1, attr0.w
      v_interp_mov_f32 v7, p0, attr1.x
      v_add_f32 v7, v0, v7
      exp mrt0 v4, v5, v6, v7 done vm)");
  set_inputs(drawing, {1 << 17, 0});
  drawing.vertex.source = kNggPrologue + kCoveringTriangle +
                          "v_mov_b32 v20, 0\n v_mov_b32 v21, 0\n v_mov_b32 v24, 4.0" + kExportCorner;
  drawing.vertex.shader.vertex.point_size = kSize;
  drawing.vertex_count = 1;
  drawing.state = "topology: POINT_LIST";
  const uint64_t target = drawing.target();
  check_pixels(drawing.run(), target, [](int x, int y) {
    return Pixel{(x + 0.5) / kSize, (y + 0.5) / kSize, 1, 4};
  });
}

TEST_CASE("I and J are still known where another path has overwritten them") {
  Drawing drawing = drawing_of(R"(
      v_cmp_gt_f32 vcc, v2, v3
      s_and_saveexec_b64 s[8:9], vcc
      s_cbranch_execz otherwise
      v_mov_b32 v0, 4.0
      v_mov_b32 v1, 2.0
    otherwise:
      s_andn2_b64 exec, s[8:9], exec
      s_cbranch_execz done
      interp v0, v0, v1, attr0.x
      v_mov_b32 v1, 0
    done:
      s_mov_b64 exec, s[8:9]
      exp mrt0 v0, v1, v0, v1 done vm)");
  const uint64_t target = drawing.target();
  const Outcome outcome = drawing.run();
  check_pixels(outcome, target, [](int x, int y) {
    return x > y ? Pixel{4, 2, 4, 2} : Pixel{(x + 0.5) / kSize, 0, (x + 0.5) / kSize, 0};
  });
  check_ordinary(outcome.variant);
}

TEST_CASE("A shader runs for each sample, and interpolates there") {
  // Vulkan's standard places.
  constexpr std::array<std::array<double, 2>, 4> kPlaces{
      {{0.375, 0.125}, {0.875, 0.375}, {0.125, 0.625}, {0.625, 0.875}}};
  Drawing drawing = drawing_of(R"(
      locate
      interp v8, v0, v1, attr0.x
      interp v9, v0, v1, attr0.y
      v_mov_b32 v10, v2
      v_mov_b32 v11, v3
      v_bfe_u32 v4, v4, 8, 4
      v_add_lshl_u32 v4, v32, v4, 4
      buffer_store_dwordx4 v[8:11], v4, s[0:3], 0 offen
      exp mrt0 v8, v9, v10, v11 done vm)",
                               kSample | kPosition | kAncillary);
  const bool at_sample = drawing.pixel.shader.pixel.position_at_sample = GENERATE(false, true);
  drawing.state = "samples: 4";
  drawing.target();
  const uint64_t out = drawing.pixel.output(16 * kSize * kSize);
  std::vector<float> expected;
  for (uint32_t at = 0; at < kSize * kSize; ++at) {
    const uint32_t x = at % kSize;
    const uint32_t y = at / kSize;
    for (const auto& [dx, dy] : kPlaces) {
      for (const double value :
           {(x + dx) / kSize, (y + dy) / kSize, x + (at_sample ? dx : 0.5), y + (at_sample ? dy : 0.5)})
        expected.push_back(static_cast<float>(value));
    }
  }
  const Outcome outcome = drawing.run();
  CHECK_THAT(outcome.floats(out), Catch::Matchers::Approx(expected).margin(1e-4));
  CHECK(outcome.variant.pixel->per_sample);
}

TEST_CASE("The centroid stays inside a triangle that misses the centre") {
  // The edge lies at x = 3.75, which leaves that column its second sample alone.
  Drawing drawing = drawing_of(R"(
      interp v8, v0, v1, attr0.x
      interp v9, v2, v3, attr0.x
      v_cmp_le_f32 vcc, 0, v8
      v_cndmask_b32 v8, 0, 1.0, vcc
      v_cmp_le_f32 vcc, 0, v9
      v_cndmask_b32 v9, 0, 1.0, vcc
      v_cvt_f32_u32 v10, v4
      v_mov_b32 v11, 1.0
      exp mrt0 v8, v9, v10, v11 done vm)",
                               kCentre | kCentroid | kCoverage);
  drawing.vertex.source = kNggPrologue + kCoveringTriangle + R"(
      v_add_f32 v20, -1.0, v24
      v_max_f32 v20, -0.53125, v20
      v_add_f32 v21, -1.0, v25)" +
                          kExportCorner;
  drawing.state = kLargeViewport + "samples: 4";
  const uint64_t target = drawing.target();
  check_pixels(drawing.run(), target, [](int x, int) {
    return x < 3 ? Pixel{} : x == 3 ? Pixel{0, 0.25, 2 * 0.25, 0.25} : Pixel{1, 1, 15, 1};
  });
}

TEST_CASE("The ancillary word has the layer") {
  Drawing drawing(64, kSize, kSize, 3);
  drawing.vertex.shader.vertex.output_control = {1 << 18 | 1 << 21};
  drawing.vertex.source += "exp pos1 v22, v22, v8, v22 done";
  drawing.pixel.source = "exp mrt0 v0, off, off, off done vm";
  drawing.pixel.shader.pixel.input_addr = drawing.pixel.shader.pixel.input_ena = kAncillary;
  drawing.instance_count = 3;
  const uint64_t target = drawing.target("R32_UINT");
  Words expected;
  for (uint32_t layer = 0; layer < 3; ++layer)
    expected.insert(expected.end(), kSize * kSize, layer << 16 | 2);
  CHECK(drawing.run().words(target) == expected);
}

TEST_CASE("Derivatives by DPP and by swizzle take in the helpers") {
  const char* read =
      GENERATE("v_mov_b32_dpp \\out, v4 quad_perm:[\\a,\\b,\\c,\\d] row_mask:0xf bank_mask:0xf",
               "ds_swizzle_b32 \\out, v4 offset:swizzle(QUAD_PERM,\\a,\\b,\\c,\\d)");
  Drawing drawing = drawing_of(fmt::format(R"(
      .macro read out, a, b, c, d
        {}
      .endm
      s_mov_b64 s[8:9], exec
      s_wqm_b64 exec, exec
      v_mul_f32 v4, v2, v3
      read v10, 1, 1, 3, 3
      read v11, 0, 0, 2, 2
      v_sub_f32 v5, v10, v11
      read v10, 2, 3, 2, 3
      read v11, 0, 1, 0, 1
      v_subrev_f32 v6, v10, v11
      read v10, 1, 1, 1, 1
      read v11, 0, 0, 0, 0
      read v12, 2, 2, 2, 2
      s_mov_b64 exec, s[8:9]
      v_sub_f32 v7, v10, v11
      v_sub_f32 v8, v12, v11
      exp mrt0 v5, v6, v7, v8 done vm)",
                                           read));
  drawing.vertex.source = kCorner;
  const uint64_t target = drawing.target();
  const auto expected = [](int x, int y) {
    return in_corner(x, y) ? Pixel{y + 0.5, -x - 0.5, (y & ~1) + 0.5, (x & ~1) + 0.5} : Pixel{};
  };
  check_pixels(drawing.run(), target, expected);
  const Outcome outcome = drawing.run({.without = features({Feature::MaximalReconvergence})});
  check_pixels(outcome, target, expected);
  check_ordinary(outcome.variant);
}

TEST_CASE("Helpers spill to scratch memory through a V#, and that needs no wave") {
  constexpr uint32_t kSwizzled = 1U << 31, kAddsLane = 0x31e16fac;
  const std::string finds_scratch =
      GENERATE_COPY(std::string("s_load_dwordx4 s[12:15], s[0:1], 0"),
                    fmt::format("s_mov_b32 s13, {}\n s_mov_b32 s15, {}", kSwizzled, kAddsLane));
  Drawing drawing = drawing_of(finds_scratch + R"(
      s_mov_b64 s[8:9], exec
      s_wqm_b64 exec, exec
      v_mul_f32 v4, v2, v3
      v_cvt_u32_f32 v6, v2
      v_lshlrev_b32 v6, 2, v6
      buffer_store_dword v4, v6, s[12:15], 0 offen
      buffer_load_dword v5, v6, s[12:15], 0 offen
      v_mov_b32_dpp v7, v5 quad_perm:[0,0,2,2] row_mask:0xf bank_mask:0xf
      v_sub_f32_dpp v7, v5, v7 quad_perm:[1,1,3,3] row_mask:0xf bank_mask:0xf
      s_mov_b64 exec, s[8:9]
      exp mrt0 v5, v7, v7, v7 done vm)");
  drawing.vertex.source = kCorner;
  drawing.pixel.shader.scratch_bytes = 4 * kSize;
  drawing.pixel.push_pointer(drawing.pixel.place(Words{0, kSwizzled, ~0U, kAddsLane}));
  const uint64_t target = drawing.target();
  const Outcome outcome = drawing.run();
  check_pixels(outcome, target, [](int x, int y) {
    return in_corner(x, y) ? Pixel{(x + 0.5) * (y + 0.5), y + 0.5, y + 0.5, y + 0.5} : Pixel{};
  });
  check_ordinary(outcome.variant);
}

TEST_CASE("Lanes read their quad, and see which of it are helpers or are switched off") {
  Drawing drawing = drawing_of(R"(
      s_mov_b64 s[8:9], exec
      s_wqm_b64 exec, exec
      v_cndmask_b32 v4, 2.0, 1.0, s[8:9]
      v_mov_b32_dpp v5, v4 quad_perm:[3,2,1,0] row_mask:0xf bank_mask:0xf
      v_fma_f32 v4, v3, 4.0, v2
      v_mov_b32_dpp v6, v4 quad_perm:[1,2,3,1] row_mask:0xf bank_mask:0xf
      v_mov_b32 v7, -1.0
      v_mov_b32 v8, -1.0
      v_cmpx_gt_f32 v2, v3
      s_cbranch_execz done
      v_mov_b32_dpp v7, v3 quad_perm:[2,3,0,1] row_mask:0xf bank_mask:0xf bound_ctrl:1
      v_mov_b32_dpp v8, v3 quad_perm:[2,3,0,1] row_mask:0xf bank_mask:0xf fi:1
    done:
      s_mov_b64 exec, s[8:9]
      exp mrt0 v5, v6, v7, v8 done vm)");
  drawing.vertex.source = kCorner;
  const uint64_t target = drawing.target();
  const Outcome outcome = drawing.run({.force_full_wave = GENERATE(false, true)});
  check_pixels(outcome, target, [](int x, int y) {
    const int source = std::array{1, 2, 3, 1}[x % 2 + y % 2 * 2];
    const double rotated = (x & ~1) + source % 2 + 4 * ((y & ~1) + (source >> 1)) + 2.5;
    const double other_row = (y ^ 1) + 0.5;
    const Pixel pixel{in_corner(x ^ 1, y ^ 1) ? 1.0 : 2.0, rotated,
                      x <= y        ? -1
                      : x > (y ^ 1) ? other_row
                                    : 0,
                      x <= y ? -1 : other_row};
    return in_corner(x, y) ? pixel : Pixel{};
  });
}

// Level n of a 64 x 64 image holds n, in s[0:7], with a sampler that takes the nearest level in s[8:11].
void add_levels(Drawing& drawing) {
  constexpr uint32_t kLevels = 7;
  constexpr uint32_t kLast = 63;
  Words texels;
  for (uint32_t level = 0; level < kLevels; ++level)
    texels.insert(texels.end(), 4096 >> 2 * level, bits(level));
  const uint64_t address = drawing.pixel.place(texels);
  drawing.pixel.images.push_back(
      {.address = address, .width = kLast + 1, .height = kLast + 1, .levels = kLevels});
  drawing.pixel.push(Words{static_cast<uint32_t>(address >> 8),
                           static_cast<uint32_t>(address >> 40) | 22 << 20 | kLast << 30,
                           kLast >> 2 | kLast << 14, 07654 | (kLevels - 1) << 16 | 9U << 28, 0,
                           (kLevels - 1) << 4, 0, 0, 0, 0xfff << 12, 1 << 26, 0});
}

TEST_CASE("A sample takes its level from the quad, with a bias or a clamp") {
  Drawing drawing = drawing_of(R"(
      s_wqm_b64 exec, exec
      interp v5, v0, v1, attr0.x
      interp v6, v0, v1, attr0.y
      v_mov_b32 v4, -2.0
      v_mov_b32 v7, 4.0
      image_sample v10, v[5:6], s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_2D
      image_sample_b v11, v[4:6], s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_2D
      image_sample_cl v12, v[5:7], s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_2D
      image_gather4_b v[13:16], v[4:6], s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_2D
      exp mrt0 v10, v11, v12, v13 done vm)");
  add_levels(drawing);
  const uint64_t target = drawing.target();
  const Outcome outcome = drawing.run();
  check_pixels(outcome, target, [](int, int) { return Pixel{3, 1, 4, 1}; });
  check_ordinary(outcome.variant);
  CHECK(count_of(outcome.variant, spv::OpImageSampleImplicitLod) >= 2);
}

TEST_CASE("A sample under a divergent branch still has its quad's coordinates") {
  // They come from before the branch, or from whole quads inside it.
  const bool inside = GENERATE(false, true);
  const std::string coordinates = "v_mul_f32 v5, 0x3d800000, v2\n v_mul_f32 v6, 0x3d800000, v3\n";
  Drawing drawing = drawing_of(fmt::format(R"(
      s_mov_b64 s[12:13], exec
      s_wqm_b64 exec, exec
      {}
      v_mov_b32 v10, -1.0
      v_cmpx_eq_f32 v2, v3
      s_cbranch_execz done
      s_mov_b64 s[14:15], exec
      {}
      image_sample v11, v[5:6], s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_2D
      s_mov_b64 exec, s[14:15]
      v_mov_b32 v10, v11
    done:
      s_mov_b64 exec, s[12:13]
      exp mrt0 v10, v10, v10, v10 done vm)",
                                           inside ? "" : coordinates,
                                           inside ? "s_wqm_b64 exec, exec\n" + coordinates : ""));
  add_levels(drawing);
  const uint64_t target = drawing.target();
  const Outcome outcome = drawing.run();
  check_pixels(outcome, target, [](int x, int y) {
    return x == y ? Pixel{2, 2, 2, 2} : Pixel{-1, -1, -1, -1};
  });
  check_ordinary(outcome.variant);
}

TEST_CASE("A derivative or sample is taken anew after a branch, though half the quad has the same operand") {
  Drawing drawing = drawing_of(R"(
      s_wqm_b64 exec, exec
      locate
      v_mul_f32 v5, 0x3d800000, v2
      v_mul_f32 v6, 0x3d800000, v3
      image_sample v10, v[5:6], s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_2D
      fine_dx v11, v5
      v_and_b32 v30, 1, v30
      v_cmp_eq_u32 vcc, 1, v30
      s_and_saveexec_b64 s[12:13], vcc
      s_cbranch_execz done
      v_mov_b32 v7, 3.0
      image_sample_l v8, v[5:7], s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_2D
      v_fmac_f32 v5, 0x3d800000, v8
    done:
      s_mov_b64 exec, s[12:13]
      image_sample v12, v[5:6], s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_2D
      fine_dx v13, v5
      exp mrt0 v10, v11, v12, v13 done vm)");
  // Clipping would leave helpers, and lavapipe skips a sample that only those reach.
  drawing.vertex.source = kLeaningTriangle;
  drawing.state = kLargeViewport;
  add_levels(drawing);
  const uint64_t target = drawing.target();
  check_pixels(drawing.run(), target, [](int, int) { return Pixel{2, 1.0 / 16, 4, 4.0 / 16}; });
}

TEST_CASE("A killed pixel computes its coordinates for a later sample") {
  // Multiplying by the least of one and the count of live lanes changes nothing but the wave model.
  const bool counts = GENERATE(false, true);
  Drawing drawing = drawing_of(fmt::format(
      R"(
      s_mov_b64 s[12:13], exec
      s_wqm_b64 exec, exec
      v_cmp_neq_f32 vcc, v2, v3
      s_andn2_b64 s[12:13], s[12:13], vcc
      s_cbranch_scc0 dead
      v_mul_f32 v5, 0x3d800000, v2
      v_mul_f32 v6, 0x3d800000, v3
      image_sample v10, v[5:6], s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_2D
      s_mov_b64 exec, s[12:13]
      {}
      exp mrt0 v10, v10, v10, v10 done vm
      s_endpgm
    dead:
      s_mov_b64 exec, 0
      exp null off, off, off, off done vm)",
      counts ? "s_bcnt1_i32_b64 s14, exec\n v_min_u32 v4, s14, 1\n v_mul_lo_u32 v10, v10, v4" : ""));
  add_levels(drawing);
  const uint64_t target = drawing.target();
  const Outcome outcome = drawing.run();
  check_pixels(outcome, target, [](int x, int y) { return x == y ? Pixel{2, 2, 2, 2} : Pixel{}; });
  CHECK(count_of(outcome.variant, spv::OpDemoteToHelperInvocation) == (counts ? 0 : 1));
  CHECK(outcome.variant.wave_model == (counts ? WaveModel::Partial : WaveModel::OneLane));
}

TEST_CASE("Killed pixels and helpers write nothing, but still lend their values") {
  // The mask loses every third pixel: with no branch, with an early exit, with one to the common export, and
  // in a loop.
  const std::string test =
      "v_add_nc_u32 v4, v30, v31\n v_lshrrev_b32 v4, v4, 0x49\n v_and_b32 v4, 1, v4\n v_cmp_eq_u32 vcc, 1, "
      "v4\n";
  const std::string kill = "s_andn2_b64 s[8:9], s[8:9], vcc\n";
  const std::string regroup = "s_and_b64 exec, exec, s[8:9]\n s_wqm_b64 exec, exec\n";
  const std::string how =
      GENERATE_COPY(test + kill + regroup, test + kill + "s_cbranch_scc0 dead\n" + regroup,
                    test + kill + "s_cbranch_scc0 finish\n" + regroup,
                    "s_mov_b32 s10, 0\n again:\n v_add_nc_u32 v4, v30, v31\n v_cmp_eq_u32 vcc, s10, v4\n" +
                        kill + "s_cbranch_scc0 dead\n" + regroup +
                        "s_add_u32 s10, s10, 3\n s_cmp_lt_u32 s10, 7\n s_cbranch_scc1 again\n");
  const bool demotes = GENERATE(true, false);
  CAPTURE(how, demotes);
  Drawing drawing = drawing_of(fmt::format(R"(
      s_mov_b64 s[8:9], exec
      s_wqm_b64 exec, exec
      locate
      {}
      v_mul_f32 v4, v2, v2
      fine_dx v5, v4
      s_mov_b64 exec, s[8:9]
      buffer_store_dword v30, v32, s[0:3], 0 offen
      v_mov_b32 v4, 1
      buffer_atomic_add v4, v32, s[4:7], 0 offen
    finish:
      s_mov_b64 exec, s[8:9]
      exp mrt0 v5, v5, v5, v5 done vm
      s_endpgm
    dead:
      s_mov_b64 exec, 0
      exp null off, off, off, off done vm)",
                                           how));
  drawing.vertex.source = kCorner;
  const uint64_t target = drawing.target();
  const uint64_t stored = drawing.pixel.output(kSize * kSize);
  const uint64_t counted = drawing.pixel.input(Words(kSize * kSize));
  const Outcome outcome = drawing.run({.without = demotes ? Features{} : features({Feature::Demote})});

  const auto lives = [](int x, int y) { return in_corner(x, y) && (x + y) % 3 != 0; };
  check_pixels(outcome, target, [&](int x, int y) {
    const double slope = lives(x, y) ? 2 * (x | 1) : 0;
    return Pixel{slope, slope, slope, slope};
  });
  CHECK(outcome.words(stored) == word_a_pixel([&](int x, int y) { return lives(x, y) ? x : kUnwritten; }));
  CHECK(outcome.words(counted) == word_a_pixel(lives));
  CHECK(outcome.variant.pixel->kills);
  check_ordinary(outcome.variant);
}

TEST_CASE("An atomic that one lane does for its wave counts each lane once, and helpers only if they vote") {
  const bool helpers_vote = GENERATE(false, true);
  CAPTURE(helpers_vote);
  Drawing drawing = drawing_of(fmt::format(R"(
      s_mov_b64 s[8:9], exec
      {}
      s_bcnt1_i32_b64 s10, exec
      s_ff1_i32_b64 s11, exec
      s_lshl_b64 s[12:13], 1, s11
      s_and_b64 exec, exec, s[12:13]
      s_cbranch_execz counted
      v_mov_b32 v4, s10
      {}
      buffer_atomic_add v4, off, s[0:3], 0
    counted:
      s_mov_b64 exec, s[8:9]
      exp mrt0 v2, v2, v2, v2 done vm)",
                                           helpers_vote ? "s_wqm_b64 exec, exec" : "",
                                           helpers_vote ? "" : "s_and_b64 exec, exec, s[8:9]"));
  drawing.vertex.source = kCorner;
  drawing.target();
  const uint64_t counter = drawing.pixel.input(Words{0});
  const Outcome outcome = drawing.run();
  // The corner has 28 pixels, in 10 quads.
  CHECK(outcome.words(counter) == Words{helpers_vote ? 40U : 28U});
  CHECK(outcome.variant.wave_model == (helpers_vote ? WaveModel::Partial : WaveModel::OneLane));
}

TEST_CASE("An alpha test leaves no select, and the last valid mask counts") {
  Drawing drawing = drawing_of(R"(
      s_mov_b64 s[8:9], exec
      s_mov_b64 exec, 0
      exp null off, off, off, off vm
      s_mov_b64 exec, s[8:9]
      v_cmp_gt_u32 vcc, v2, v3
      s_andn2_b64 exec, exec, vcc
      s_cbranch_scc0 dead
      v_mov_b32 v0, 2.0
      exp mrt0 v0, v0, v0, v0 done vm
      s_endpgm
    dead:
      exp null off, off, off, off done vm)");
  drawing.state = "clear_color: [1, 1, 1, 1]";
  const uint64_t target = drawing.target();
  const Outcome outcome = drawing.run();
  check_pixels(outcome, target, [](int x, int y) { return x > y ? Pixel{1, 1, 1, 1} : Pixel{2, 2, 2, 2}; });
  check_ordinary(outcome.variant);
  CHECK(count_of(outcome.variant, spv::OpSelect) == 0);
  CHECK(count_of(outcome.variant, spv::OpKill) == 1);
}

TEST_CASE("Each export format reaches its target") {
  struct Row {
    ExportFormat format;
    const char* target;
    Words registers;
    Words expected;  // the channels that the export lacks stay as cleared
    std::array<uint8_t, 4> channels{0, 1, 2, 3};
  };
  constexpr const char* kFloats = "R32G32B32A32_SFLOAT";
  const Words four{bits(1), bits(2), bits(3), bits(4)};
  const Row row = GENERATE_COPY(values<Row>({
      {ExportFormat::R32, kFloats, four, {bits(1), 0, 0, 0}},
      {ExportFormat::RG32, kFloats, four, {bits(1), bits(2), 0, 0}},
      {ExportFormat::RA32, kFloats, four, {bits(1), 0, 0, bits(2)}},
      {ExportFormat::RGBA32, kFloats, four, {bits(3), bits(2), bits(1), bits(4)}, {2, 1, 0, 3}},
      {ExportFormat::RA32, "R32_SFLOAT", four, {bits(2)}, {3, 0, 1, 2}},
      {ExportFormat::RGBA32, "R32G32B32A32_SINT", {1, ~0U, 0x7fc00001, 4}, {1, ~0U, 0x7fc00001, 4}},
      {ExportFormat::Float16,
       kFloats,
       {0xc0003c00, 0x7bff3555},
       {bits(1), bits(-2), 0x3eaaa000, bits(65504)}},
      {ExportFormat::Unorm16,
       "R16G16B16A16_UNORM",
       {0xffff0001, 0x12348000},
       {0x80001234, 0x0001ffff},
       {3, 2, 1, 0}},
      {ExportFormat::Snorm16, "R16G16B16A16_SNORM", {0x80007fff, 0xfffe0123}, {0x80017fff, 0xfffe0123}},
      {ExportFormat::Uint16, "R32G32B32A32_UINT", {0xffff0001, 0x12348000}, {1, 0xffff, 0x8000, 0x1234}},
      {ExportFormat::Sint16, "R32G32B32A32_SINT", {0xffff0001, 0x12348000}, {1, ~0U, 0xffff8000, 0x1234}},
  }));
  CAPTURE(row.format, row.target);
  Drawing drawing = drawing_of("v_mov_b32 v0, s0\n v_mov_b32 v1, s1\n v_mov_b32 v2, s2\n v_mov_b32 v3, s3\n");
  drawing.pixel.source +=
      row.registers.size() == 2 ? "exp mrt0 v0, v0, v1, v1 done compr vm" : "exp mrt0 v0, v1, v2, v3 done vm";
  drawing.pixel.push(row.registers);
  drawing.pixel.shader.pixel.color_format = static_cast<uint32_t>(row.format);
  drawing.pixel.shader.pixel.targets[0] = {.channels = row.channels, .skipped_locations = 1};
  drawing.target("");
  const uint64_t target = drawing.target(row.target);
  Words expected;
  for (uint32_t at = 0; at < kSize * kSize; ++at)
    expected.insert(expected.end(), row.expected.begin(), row.expected.end());
  CHECK(drawing.run().words(target) == expected);
}

TEST_CASE("Packed colours round toward zero") {
  Drawing drawing = drawing_of(R"(
      v_cvt_pkrtz_f16_f32 v0, s0, s1
      v_cvt_pkrtz_f16_f32 v1, s2, s3
      exp mrt0 v0, v0, v1, v1 done compr vm)");
  drawing.pixel.push(Words{bits(1.99999), bits(-1e6), bits(0x3.fp-24), bits(INFINITY)});
  drawing.pixel.shader.pixel.color_format = static_cast<uint32_t>(ExportFormat::Float16);
  const uint64_t target = drawing.target();
  Words actual = drawing.run().words(target);
  actual.resize(4);
  CHECK(actual == Words{bits(2 - 0x1p-10), bits(-65504), bits(0x3p-24), bits(INFINITY)});
}

TEST_CASE("The second export is the second source of a blend") {
  Drawing drawing =
      drawing_of("exp mrt0 v2, v2, v2, v2\n exp mrt1 v3, v3, v2, v3 done vm", kCentre | kPosition, 2);
  drawing.pixel.source =
      "v_mul_f32 v2, 0x3e000000, v2\n v_mul_f32 v3, 0x3e000000, v3\n" + drawing.pixel.source;
  drawing.pixel.shader.pixel.dual_source = true;
  // The source, plus the destination times the second source.
  drawing.state = R"(clear_color: [0.5, 0.25, 0.5, 1]
                     blend { source_color: 1 destination_color: 15 source_alpha: 1 destination_alpha: 17 })";
  const uint64_t target = drawing.target();
  const Outcome outcome = drawing.run();
  check_pixels(outcome, target, [](int x, int y) {
    const double u = (x + 0.5) / kSize;
    const double v = (y + 0.5) / kSize;
    return Pixel{u + v / 2, u + v / 4, u + u / 2, u + v};
  });
  CHECK(outcome.variant.pixel->dual_source);
}

TEST_CASE("An exported depth is tested and written, if DB_SHADER_CONTROL lets it") {
  constexpr uint32_t kGreater = 2 << 13;
  const uint32_t control = GENERATE_COPY(1U, 1U | kGreater, 0U);
  Drawing drawing =
      drawing_of("v_mul_f32 v4, 0x3e000000, v2\n exp mrtz v4, off, off, off done vm", kCentre | kPosition, 1);
  drawing.pixel.shader.pixel.shader_control = {control};
  const uint64_t depth = drawing.depth();
  drawing.state = "depth { clear: 0.5 compare_op: 1 }";
  const Outcome outcome = drawing.run();
  CHECK(outcome.words(depth) ==
        word_a_pixel([&](int x, int) { return control == 0 ? 0 : bits(std::min((x + 0.5) / kSize, 0.5)); }));
  CHECK(has_mode(outcome.variant, spv::ExecutionModeDepthGreater) == ((control & kGreater) != 0));
}

TEST_CASE("Stencil and the sample mask are exported, plain or compressed") {
  const char* exported = GENERATE("exp mrtz off, v30, v31, off",
                                  "v_lshlrev_b32 v30, 16, v30\n exp mrtz v30, v30, v31, v31 compr");
  Drawing drawing = drawing_of(fmt::format(R"(
      locate
      v_lshl_or_b32 v31, v31, 1, 1
      {}
      v_mov_b32 v0, 4.0
      exp mrt0 v0, v0, v0, v0 done vm)",
                                           exported));
  drawing.state = "samples: 4 stencil { reference: 9 }";
  const uint64_t target = drawing.target();
  const uint64_t stencil = drawing.stencil();
  const Outcome outcome = drawing.run();
  check_pixels(outcome, target, [](int, int y) {
    const double samples = 1 + std::popcount(static_cast<uint32_t>(y));
    return Pixel{samples, samples, samples, samples};
  });
  const bool exports = device_target().features.has(Feature::StencilExport);
  CHECK(approximates(outcome.variant, "stencil_export") == !exports);
  const Words values = outcome.words(stencil);
  CHECK(Words(values.begin(), values.begin() + 2) ==
        (exports ? Words{0x03020100, 0x07060504} : Words(2, 0x09090909)));
}

TEST_CASE("Early tests keep hidden pixels from writing memory") {
  // Forced, preferred, preferred but run when hidden, and late.
  const auto [control, early] = GENERATE(
      table<uint32_t, bool>({{1 << 12, true}, {1 << 4, true}, {1 << 4 | 1 << 9, false}, {0, false}}));
  Drawing drawing = drawing_of(
      "locate\n buffer_store_dword v30, v32, s[0:3], 0 offen\n exp null off, off, off, off done vm");
  drawing.vertex.source = kNggPrologue + kCoveringTriangle + "v_mul_f32 v22, 0.5, v24" + kExportCorner;
  drawing.pixel.shader.pixel.shader_control = {control};
  drawing.depth();
  drawing.state = "depth { clear: 0.25 compare_op: 1 }";
  const uint64_t out = drawing.pixel.output(kSize * kSize);
  const int columns = early ? 4 : kSize;
  CHECK(drawing.run().words(out) == word_a_pixel([&](int x, int) { return x < columns ? x : kUnwritten; }));
}

TEST_CASE("Ordered pixels update memory in the order of their primitives") {
  if (skip_without(Feature::FragmentInterlock)) return;
  Drawing drawing = drawing_of(R"(
      locate
      v_interp_mov_f32 v4, p0, attr0.x
      buffer_load_dword v5, v32, s[0:3], 0 offen glc dlc
      v_lshl_or_b32 v5, v5, 4, v4
      buffer_store_dword v5, v32, s[0:3], 0 offen glc
      exp null off, off, off, off done vm
      s_endpgm_ordered_ps_done)");
  drawing.vertex.source = kNggPrologue + kCoveringTriangle + "v_mov_b32 v24, v8" + kExportCorner;
  drawing.instance_count = 8;
  drawing.pixel.shader.pixel.shader_control = {1 << 16};
  const uint64_t out = drawing.pixel.input(Words(kSize * kSize));
  const Outcome outcome = drawing.run();
  CHECK(outcome.words(out) == Words(kSize * kSize, 0x01234567));
  CHECK(has_mode(outcome.variant, spv::ExecutionModePixelInterlockOrderedEXT));
}

// Each lane in EXEC takes a number from the counter in s[8:11], by one atomic for the wave, and stores v6 at
// that place in s[12:15].
const std::string kCompaction = R"(
    s_mov_b64 s[20:21], exec
    v_mbcnt_lo_u32_b32 v10, s20, 0
    v_mbcnt_hi_u32_b32 v10, s21, v10
    s_bcnt1_i32_b64 s22, s[20:21]
    v_cmpx_eq_u32 0, v10
    v_mov_b32 v11, s22
    buffer_atomic_add v11, off, s[8:11], 0 glc
    s_mov_b64 exec, s[20:21]
    v_readfirstlane_b32 s22, v11
    v_add_lshl_u32 v10, s22, v10, 2
    buffer_store_dword v6, v10, s[12:15], 0 offen
)";

// The first lane in EXEC adds the wave's sum of v6 to the counter in s[8:11]. The sum passes through all
// lanes.
const std::string kReduction = R"(
    s_or_saveexec_b64 s[20:21], -1
    v_cndmask_b32 v10, 0, v6, s[20:21]
    .irp step, 1, 2, 4, 8
      v_add_nc_u32_dpp v10, v10, v10 row_shr:\step row_mask:0xf bank_mask:0xf bound_ctrl:1
    .endr
    v_permlanex16_b32 v11, v10, -1, -1
    v_add_nc_u32 v10, v10, v11
    v_readlane_b32 s22, v10, 31
    v_readlane_b32 s23, v10, 63
    s_mov_b64 exec, s[20:21]
    s_add_u32 s22, s22, s23
    v_mbcnt_lo_u32_b32 v10, s20, 0
    v_mbcnt_hi_u32_b32 v10, s21, v10
    v_cmpx_eq_u32 0, v10
    v_mov_b32 v11, s22
    buffer_atomic_add v11, off, s[8:11], 0
    s_mov_b64 exec, s[20:21]
)";

// What these give does not depend on how the host makes up its waves.
TEST_CASE("Pixels and vertices that look across lanes form partial waves") {
  const bool reduces = GENERATE(false, true);
  const bool of_pixels = GENERATE(true, false);
  CAPTURE(reduces, of_pixels);
  const std::string& work = reduces ? kReduction : kCompaction;
  Drawing drawing = drawing_of("locate\n v_mov_b32 v6, v32\n" + (of_pixels ? work : "") +
                               "exp null off, off, off, off done vm");
  drawing.vertex.source = kCorner;
  drawing.pixel.shader.user_data_base = 8;
  Words values;
  if (of_pixels) {
    for (uint32_t at = 0; at < kSize * kSize; ++at) {
      if (in_corner(at % kSize, at / kSize)) values.push_back(4 * at);
    }
  } else {
    drawing.vertex.source = kNggPrologue + "v_mov_b32 v6, v5\n" + work + kCoveringTriangle + kExportCorner;
    drawing.state = "topology: POINT_LIST";
    values.resize(drawing.vertex_count = 77);
    std::iota(values.begin(), values.end(), 0);
  }
  Snippet& snippet = of_pixels ? drawing.pixel : drawing.vertex;
  const uint64_t counter = snippet.input(Words(1));
  const uint64_t out = snippet.output(values.size());
  drawing.target();

  const Outcome outcome = drawing.run();
  CHECK(outcome.words(counter)[0] ==
        (reduces ? std::accumulate(values.begin(), values.end(), size_t{0}) : values.size()));
  Words places = outcome.words(out);
  std::sort(places.begin(), places.end());
  if (!reduces) CHECK(places == values);
  const Variant& variant = outcome.stages[of_pixels ? 1 : 0].variant;
  CHECK(variant.wave_model == WaveModel::Partial);
  CHECK(approximates(variant, "partial_wave"));
  // A subgroup wider than a word holds several waves.
  CHECK(drawing.run({.target = Target{.subgroup_size = 64, .max_subgroup_size = 128}}).problem() == "");
}

TEST_CASE("What a fragment shader cannot do is a typed error") {
  struct Row {
    const char* source;
    Features without;
    ErrorCode code;
  };
  const Row row = GENERATE(values<Row>({
      {"exp pos0 v0, v0, v0, v0", {}, ErrorCode::Unsupported},
      {"v_interp_mov_f32 v0, p0, attr32.x", {}, ErrorCode::InvalidOperand},
      {"", features({Feature::FragmentBarycentric, Feature::GeometryShader}), ErrorCode::UnsupportedTarget},
      {"v_mov_b32 v0, exec_lo", features({Feature::FragmentSubgroupOperations}),
       ErrorCode::UnsupportedTarget},
  }));
  CAPTURE(row.source);
  Drawing drawing = drawing_of(std::string(row.source) + "\n exp mrt0 v0, v0, v0, v0 done vm");
  drawing.target();
  const Outcome outcome = drawing.run({.without = row.without, .compile_only = true});
  REQUIRE(outcome.error);
  CHECK(outcome.error->code == row.code);
}

}  // namespace
}  // namespace shaderd::test
