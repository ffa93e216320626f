// What a pixel shader exports, and the order of its writes.

#include <fmt/core.h>

#include <algorithm>
#include <catch2/catch.hpp>
#include <spirv/unified1/spirv.hpp>

#include "execution/pixels/scene.h"

namespace shaderd::test {
namespace {

bool has_mode(const Variant& variant, spv::ExecutionMode mode) {
  return count_of(variant, spv::OpExecutionMode, mode) != 0;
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
