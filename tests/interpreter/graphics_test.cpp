// The interpreter's rasteriser, blender and texel decoding, against the device's own.

#include <catch2/catch.hpp>
#include <random>
#include <set>

#include "execution/drawing.h"
#include "tests/interpreter/harness_device.h"

namespace shaderd::test {
namespace {

// Each vertex has a random position, with some behind the eye or past a plane, and a random colour.
Drawing scattered_vertices(uint32_t count, float least_w) {
  std::mt19937 random(count);
  const auto between = [&](float low, float high) {
    return std::bit_cast<uint32_t>(low + (high - low) * float(random() % 1024) / 1024);
  };
  Words vertices;
  for (uint32_t i = 0; i < count; ++i) {
    vertices.insert(vertices.end(),
                    {between(-1.3F, 1.3F), between(-1.3F, 1.3F), between(-0.1F, 1), between(least_w, 1.5F)});
    for (int channel = 0; channel < 4; ++channel) vertices.push_back(between(0, 1));
  }
  Drawing drawing(64, 24, 20);
  drawing.vertex_count = count;
  drawing.vertex.input(vertices);
  drawing.vertex.source = kNggPrologue + R"(
      v_lshlrev_b32 v9, 5, v5
      buffer_load_dwordx4 v[20:23], v9, s[8:11], 0 offen
      buffer_load_dwordx4 v[24:27], v9, s[8:11], 0 offen offset:16
      exp pos0 v20, v21, v22, v23 done
      exp param0 v24, v25, v26, v27)";
  return drawing;
}

TEST_CASE("primitives are clipped, culled, interpolated, tested and blended as on the device") {
  const auto [state, format] = GENERATE(table<std::string, std::string>({
      {"", "R32G32B32A32_SFLOAT"},
      {"topology: TRIANGLE_STRIP cull_mode: 2", "R8G8B8A8_SRGB"},
      {"topology: TRIANGLE_FAN clockwise_is_front: true cull_mode: 1", "R16G16B16A16_SFLOAT"},
      {"topology: TRIANGLE_STRIP_WITH_ADJACENCY", "A2R10G10B10_UNORM_PACK32"},
      {"topology: POINT_LIST", "B10G11R11_UFLOAT_PACK32"},
      {"viewports { x: 3 y: 18 width: 19 height: -15 }", "R5G6B5_UNORM_PACK16"},
      {"samples: 4", "R8G8B8A8_UNORM"},
      {"depth { clear: 0.75 compare_op: 1 }", "B8G8R8A8_UNORM"},
      {"clear_color: [0.2, 0.4, 0.6, 0.8] blend { source_color: 6 destination_color: 7 source_alpha: 1 "
       "destination_alpha: 3 }",
       "R32G32B32A32_SFLOAT"},
  }));
  CAPTURE(state, format);
  Drawing drawing = scattered_vertices(18, state.empty() ? -0.2F : 0.7F);
  const uint64_t colours = drawing.target(format);
  if (state.starts_with("depth")) drawing.depth();
  drawing.state = state;
  v1::Case test;
  drawing.to_case(test);
  CHECK(disagreement(test) == "");
  const std::string drawn(interpreter::interpret(test)->memory.view(colours, 24 * 20 * 16));
  CHECK(std::set(drawn.begin(), drawn.end()).size() > 8);
}

TEST_CASE("every kind of compressed block decodes as on the device") {
  constexpr uint32_t kSide = 128;
  const uint32_t format = GENERATE(range(169U, 183U));
  CAPTURE(format);
  std::mt19937 random(format);
  Words blocks(kSide * kSide / 4);
  for (uint32_t& word : blocks) word = random();
  // BC7's mode is the number of zeros that a block starts with.
  for (size_t i = 0; format >= 181 && i < blocks.size(); i += 4) blocks[i] = (blocks[i] | 1) << i / 4 % 8;

  Snippet snippet(R"(
      v_mov_b32 v1, s12
      image_load v[2:5], v[0:1], s[4:11] dmask:15 dim:2D unorm
      v_lshl_add_u32 v0, s12, 7, v0
      v_lshlrev_b32 v0, 4, v0
      buffer_store_dwordx4 v[2:5], v0, s[0:3], 0 offen)");
  snippet.shader.compute = {.group_size = {kSide, 1, 1}, .group_id_enabled = {true}};
  snippet.groups = {kSide, 1, 1};
  snippet.output(size_t{4} * kSide * kSide);
  const uint64_t address = snippet.place(blocks);
  snippet.images.push_back({.address = address, .width = kSide, .height = kSide});
  snippet.push(Words{uint32_t(address >> 8), format << 20 | 3U << 30, (kSide - 1) / 4 | (kSide - 1) << 14,
                     07654 | 9U << 28, 0, 0, 0, 0});
  CHECK(disagreement(case_of(snippet)) == "");
}

TEST_CASE("a host may store a number past the largest half as that half or as an infinity") {
  constexpr uint32_t kWidth = 64;
  constexpr uint32_t kFormat16x2Float = 29;
  Snippet snippet(R"(
      v_cvt_f32_u32 v1, v0
      v_mul_f32 v1, 4096.0, v1
      v_mul_f32 v2, -1.0, v1
      image_store v[1:2], v0, s[0:7] dmask:3 dim:1D unorm)");
  const uint64_t address = snippet.place(Words(kWidth));
  snippet.images.push_back({.address = address, .type = "1d", .width = kWidth});
  snippet.push(Words{uint32_t(address >> 8), kFormat16x2Float << 20 | 3U << 30, (kWidth - 1) / 4,
                     01054 | 8U << 28, 0, 0, 0, 0});
  CHECK(disagreement(case_of(snippet)) == "");
}

}  // namespace
}  // namespace shaderd::test
