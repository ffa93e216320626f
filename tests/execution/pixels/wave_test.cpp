// Pixels that look at others beyond their quad.

#include <fmt/core.h>

#include <algorithm>
#include <catch2/catch.hpp>
#include <numeric>

#include "execution/pixels/scene.h"

namespace shaderd::test {
namespace {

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
// lanes. With the old count in use, they cannot each add their own.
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
    buffer_atomic_add v11, off, s[8:11], 0 glc
    buffer_store_dword v11, off, s[12:15], 0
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

}  // namespace
}  // namespace shaderd::test
