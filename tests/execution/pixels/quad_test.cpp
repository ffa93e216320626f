// Quads, their helpers, and pixels that are killed.

#include <fmt/core.h>

#include <catch2/catch.hpp>
#include <spirv/unified1/spirv.hpp>

#include "execution/pixels/scene.h"

namespace shaderd::test {
namespace {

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

}  // namespace
}  // namespace shaderd::test
