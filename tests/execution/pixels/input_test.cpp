// What a pixel shader is given: system inputs, and parameters as they are interpolated.

#include <catch2/catch.hpp>

#include "execution/pixels/scene.h"

namespace shaderd::test {
namespace {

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

void set_inputs(Drawing& drawing, std::initializer_list<uint32_t> controls) {
  PixelState& state = drawing.pixel.shader.pixel;
  for (const uint32_t control : controls) state.inputs[state.input_count++] = {control};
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

}  // namespace
}  // namespace shaderd::test
