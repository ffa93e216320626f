#include <fmt/core.h>

#include <catch2/catch.hpp>
#include <functional>

#include "execution/snippet.h"

namespace shaderd::test {
namespace {

// Runs `body` with the thread's number in v0, and compares v1 with `expected` for each thread.
struct Threads : Snippet {
  Threads(uint32_t wave_size, uint32_t count) : Snippet({}, wave_size), out(output(count)) {
    shader.compute.group_size = {count, 1, 1};
  }

  WaveModel check(const std::string& body, const std::function<uint32_t(uint32_t)>& expected,
                  const RunOptions& options = {}) {
    source = body + "\nv_lshlrev_b32 v0, 2, v0\nbuffer_store_dword v1, v0, s[0:3], 0 offen";
    const Outcome outcome = run(options);
    const Words actual = outcome.words(out);
    Words wanted;
    for (uint32_t thread = 0; thread < actual.size(); ++thread) wanted.push_back(expected(thread));
    CHECK(actual == wanted);
    return outcome.variant.wave_model;
  }

  uint64_t out;
};

}  // namespace

TEST_CASE("a barrier in a loop with two entries waits for a divergent inner loop") {
  Threads threads(32, 64);
  threads.shader.compute.lds_bytes = 256;
  // Each of three rounds adds the word of the thread opposite, which counts its own trips into it.
  const WaveModel model = threads.check(R"(
    v_lshlrev_b32 v2, 2, v0
    v_sub_nc_u32 v3, 252, v2
    s_mov_b32 s20, 2
    s_cmp_eq_u32 s2, 0
    s_cbranch_scc1 next
  round:
    v_mov_b32 v4, 0
    s_mov_b32 s21, exec_lo
  trip:
    v_add_nc_u32 v4, 8, v4
    v_cmpx_le_u32 v4, v0
    s_cbranch_execnz trip
    s_mov_b32 exec_lo, s21
    ds_write_b32 v2, v4
    s_barrier
    ds_read_b32 v5, v3
    v_add_nc_u32 v1, v5, v1
    s_barrier
  next:
    s_sub_u32 s20, s20, 1
    s_cbranch_scc0 round)",
                                        [](uint32_t thread) { return 3 * ((63 - thread) / 8 * 8 + 8); });
  CHECK(model == WaveModel::OneLane);
}

TEST_CASE("spilled scalars and masks survive joins and loops as plain values") {
  const bool forced = GENERATE(false, true);
  const WaveModel model = Threads(64, 64).check(R"(
    v_cmp_gt_u32 s[10:11], 40, v0
    v_writelane_b32 v9, s10, 62
    v_writelane_b32 v9, s11, 63
    v_writelane_b32 v9, 0, 5
    s_mov_b32 s20, 4
  again:
    s_bitcmp1_b32 s20, 0
    s_cbranch_scc0 even
    v_readlane_b32 s12, v9, 5
    s_add_u32 s12, s12, s20
    v_writelane_b32 v9, s12, 5
    v_readlane_b32 s14, v9, 62
    v_readlane_b32 s15, v9, 63
    v_cmp_ne_u32 vcc, s20, v0
    s_and_b64 s[14:15], s[14:15], vcc
    v_writelane_b32 v9, s14, 62
    v_writelane_b32 v9, s15, 63
  even:
    s_sub_u32 s20, s20, 1
    s_cbranch_scc0 again
    v_readlane_b32 s12, v9, 5
    v_readlane_b32 s16, v9, 62
    v_readlane_b32 s17, v9, 63
    v_mov_b32 v1, s12
    v_cndmask_b32 v1, 9, v1, s[16:17])",
                                                [](uint32_t t) { return t < 40 && t != 1 && t != 3 ? 4 : 9; },
                                                {.force_full_wave = forced});
  CHECK(model == (forced ? WaveModel::FullWave : WaveModel::OneLane));
}

TEST_CASE("a vector write replaces what was spilled to its active lanes") {
  Threads(32, 32).check(R"(
    v_writelane_b32 v9, 50, 2
    v_writelane_b32 v9, 60, 20
    s_mov_b32 exec_lo, 0xffff
    v_add_nc_u32 v9, v0, v9
    s_mov_b32 exec_lo, -1
    v_readlane_b32 s10, v9, 2
    v_readlane_b32 s11, v9, 20
    v_add3_u32 v1, s10, s11, v9)",
                        [](uint32_t t) {
                          return 112 + (t == 2 ? 52 : t == 20 ? 60 : t < 16 ? t : 0);
                        });
}

TEST_CASE("a scalar that a mask decides is seen by the whole wave") {
  const uint32_t wave_size = GENERATE(32, 64);
  const auto with_names = [&](const char* text) {
    return fmt::format(fmt::runtime(text), fmt::arg("b", wave_size),
                       fmt::arg("exec", wave_size == 32 ? "exec_lo" : "exec"));
  };
  SECTION("set in a skipped region") {
    CHECK(Threads(wave_size, 128)
              .check(with_names(R"(
      s_mov_b32 s10, 1
      v_cmpx_eq_u32 70, v0
      s_cbranch_execz skip
      s_mov_b32 s10, 2
    skip:
      s_mov_b{b} {exec}, -1
      v_mov_b32 v1, s10)"),
                     [&](uint32_t t) { return t / wave_size == 70 / wave_size ? 2 : 1; }) ==
          WaveModel::FullWave);
  }
  SECTION("counted by a loop that lanes leave at different times") {
    CHECK(Threads(wave_size, 128)
              .check(with_names(R"(
      s_mov_b32 s10, 0
    again:
      s_add_u32 s10, s10, 1
      v_cmpx_le_u32 s10, v0
      s_cbranch_execnz again
      s_mov_b{b} {exec}, -1
      v_mov_b32 v1, s10)"),
                     [&](uint32_t t) { return (t / wave_size + 1) * wave_size; }) == WaveModel::FullWave);
  }
  SECTION("but not the same count kept by each lane") {
    CHECK(Threads(wave_size, 128)
              .check(with_names(R"(
      s_mov_b32 s10, 0
    again:
      s_add_u32 s10, s10, 1
      v_mov_b32 v1, s10
      v_cmpx_le_u32 s10, v0
      s_cbranch_execnz again
      s_mov_b{b} {exec}, -1)"),
                     [](uint32_t t) { return t + 1; }) == WaveModel::OneLane);
  }
}

TEST_CASE("whole-wave mode wakes the lanes that a partly filled wave lacks") {
  Threads(64, 70).check(R"(
    s_or_saveexec_b64 s[10:11], -1
    v_mbcnt_lo_u32_b32 v2, -1, 0
    v_mbcnt_hi_u32_b32 v2, -1, v2
    v_readlane_b32 s12, v2, 60
    s_bcnt1_i32_b64 s13, s[10:11]
    s_mov_b64 exec, s[10:11]
    v_add_nc_u32 v1, s12, s13)",
                        [](uint32_t t) { return t < 64 ? 124 : 66; });
}

TEST_CASE("a dispatch that counts threads starts its last group with lanes off") {
  const bool counted = GENERATE(false, true);
  Threads threads(32, 96);
  threads.shader.compute = {
      .group_size = {48, 1, 1}, .group_id_enabled = {true, false, false}, .partial_groups = true};
  threads.groups = {2, 1, 1};
  threads.dispatch_threads = {53, 1, 1};
  const std::string body = counted ? "s_bcnt1_i32_b32 s10, exec_lo\nv_mov_b32 v1, s10" : "v_mov_b32 v1, 7";
  threads.check("v_mad_u32_u24 v0, s4, 48, v0\n" + body, [&](uint32_t t) {
    if (t >= 53) return kUnwritten;
    return !counted ? 7U : t < 32 ? 32 : t < 48 ? 16 : 5;
  });
}

TEST_CASE("an LDS address is checked unless the group's size bounds it") {
  // Each thread stores its number plus one in its own dword, and reads the dword `distance` further on.
  const int distance = GENERATE(0, 1, -1, 32);
  const uint32_t threads = GENERATE(64, 40);
  Threads group(32, threads);
  group.shader.compute.lds_bytes = 4 * threads;
  group.check(fmt::format(R"(
    v_lshlrev_b32 v2, 2, v0
    v_add_nc_u32 v1, 1, v0
    ds_write_b32 v2, v1
    s_barrier
    v_add_nc_u32 v2, {}, v2
    ds_read_b32 v1, v2 offset:8)",
                          4 * distance - 8),
              [&](uint32_t t) { return t + distance < threads ? t + distance + 1 : 0; });
}

TEST_CASE("an LDS address is checked unless a test or a loop's end bounds it") {
  const uint32_t lanes = GENERATE(23, 24, 25);
  const bool is_full_wave = GENERATE(false, true);
  const bool skips = GENERATE(false, true);
  CAPTURE(lanes, is_full_wave, skips);
  Threads group(32, 32);
  group.shader.compute.lds_bytes = 128;
  // A store past the end would show in the ninth word that the last lane reads.
  group.check(fmt::format(R"(
    v_lshlrev_b32 v2, 2, v0
    v_mov_b32 v1, 0
    ds_write_b32 v2, v1
    v_cmpx_gt_u32 {}, v0
    {}
    v_add_nc_u32 v3, 1, v0
    ds_write_b32 v2, v3 offset:32
    s_mov_b32 s8, 0
  trip:
    v_add_nc_u32 v3, s8, v2
    ds_read_b32 v3, v3
    v_add_nc_u32 v1, v1, v3
    s_add_u32 s8, s8, 4
    s_cmp_lg_u32 s8, 36
    s_cbranch_scc1 trip
  done:
    s_mov_b32 exec_lo, -1)",
                          lanes, skips ? "s_cbranch_execz done" : ""),
              [&](uint32_t t) {
                uint32_t sum = 0;
                for (uint32_t dword = std::max(t, 8U); t < lanes && dword <= std::min(t + 8, 31U); ++dword)
                  sum += dword - 7;
                return sum;
              },
              {.force_full_wave = is_full_wave});
}

TEST_CASE("a store outside LDS shows neither there nor inside") {
  const std::string unit = GENERATE("b8 v2, v4", "b32 v2, v4", "b64 v2, v[4:5]", "b128 v2, v[4:7]");
  const int distance = GENERATE(512, 528, -512);
  CAPTURE(unit, distance);
  Threads group(32, 32);
  group.shader.compute.lds_bytes = 512;
  group.check(fmt::format(R"(
    v_lshlrev_b32 v3, 4, v0
    ds_write_b32 v3, v0
    v_add_nc_u32 v2, {}, v3
    .irp n, 4, 5, 6, 7
      v_mov_b32 v\n, -1
    .endr
    ds_write_{}
    ds_read_b32 v1, v3
    ds_read_b128 v[4:7], v2
    ds_read_u8 v8, v2
    v_or3_b32 v4, v4, v5, v6
    v_or3_b32 v4, v4, v7, v8
    v_add_nc_u32 v1, v1, v4)",
                          distance, unit),
              [](uint32_t t) { return t; });
}

TEST_CASE("a loop adds the same high product on each of its trips") {
  const bool is_signed = GENERATE(false, true);
  // Thread 0 has the largest product of its kind.
  const uint32_t factor = is_signed ? 1U << 31 : ~0U;
  const auto expected = [&](uint32_t t) {
    const uint64_t product =
        is_signed ? int64_t{INT32_MIN} * static_cast<int32_t>(factor - t) : uint64_t{factor} * (factor - t);
    return t + static_cast<uint32_t>(product >> 32) * (t % 4 + 1);
  };
  Threads(32, 32).check(fmt::format(R"(
    v_mov_b32 v1, v0
    v_and_b32 v2, 3, v0
    v_sub_nc_u32 v3, {0:#x}, v0
    s_mov_b32 s10, 0
  again:
    v_mul_hi_{1}32 v4, {0:#x}, v3
    v_add_nc_u32 v1, v4, v1
    s_add_u32 s10, s10, 1
    v_cmpx_le_u32 s10, v2
    s_cbranch_execnz again
    s_mov_b32 exec_lo, -1)",
                                    factor, is_signed ? 'i' : 'u'),
                        expected);
}

TEST_CASE("a counter that starts a step below zero makes all of its trips") {
  Threads(32, 32).check(R"(
    v_mov_b32 v1, v0
    v_subrev_nc_u32 v2, 32, v0
  again:
    v_add_nc_u32 v2, 32, v2
    v_mad_u32_u24 v1, v1, 3, 1
    v_cmpx_ge_u32 95, v2
    s_cbranch_execnz again
    s_mov_b32 exec_lo, -1)",
                        [](uint32_t thread) { return 81 * thread + 40; });
}

TEST_CASE("a count with no limit goes up and down through zero") {
  const bool goes_up = GENERATE(false, true);
  Threads threads(32, 32);
  threads.shader.compute.lds_bytes = 128;
  threads.check(fmt::format(R"(
    v_lshlrev_b32 v2, 2, v0
    v_subrev_nc_u32 v3, 2, v0
    ds_write_b32 v2, v3
    v_mov_b32 v3, -1
    ds_{}_u32 v2, v3
    ds_read_b32 v1, v2)",
                            goes_up ? "inc" : "dec"),
                [&](uint32_t thread) { return thread - (goes_up ? 1 : 3); });
}

TEST_CASE("a loop ends when its counter wraps round") {
  Threads(32, 32).check(R"(
    v_mov_b32 v1, v0
    s_mov_b32 s10, -9
  again:
    v_mad_u32_u24 v1, v1, 3, 1
    s_add_u32 s10, s10, 8
    s_cmp_ge_u32 s10, 31
    s_cbranch_scc1 again)",
                        [](uint32_t thread) { return 9 * thread + 4; });
}

TEST_CASE("a loop ends when its signed counter wraps round") {
  Threads(32, 32).check(R"(
    v_mov_b32 v1, 0
    v_add_nc_u32 v2, 0x80000000, v0
  again:
    v_cmpx_lt_i32 v2, v0
    s_cbranch_execz done
    v_add_nc_u32 v1, 3, v1
    v_add_nc_u32 v2, -1, v2
    s_branch again
  done:
    s_mov_b32 exec_lo, -1)",
                        [](uint32_t thread) { return 3 * thread + 3; });
}

TEST_CASE("an unsigned counter goes down until it wraps round") {
  Threads(32, 32).check(R"(
    v_mov_b32 v1, 0
    v_add_nc_u32 v2, -1, v0
  again:
    v_cmpx_lt_u32 v2, v0
    s_cbranch_execz done
    v_add3_u32 v1, v1, v2, 1
    v_add_nc_u32 v2, -1, v2
    s_branch again
  done:
    s_mov_b32 exec_lo, -1)",
                        [](uint32_t thread) { return thread * (thread + 1) / 2; });
}

TEST_CASE("the group size word gives each wave its index") {
  Threads threads(32, 80);
  threads.shader.compute.group_size_enabled = true;
  threads.check("v_mov_b32 v1, s4",
                [](uint32_t t) { return t < 32 ? 0x80000003 : 3 | (t / 32) << 6 | (t / 32) << 20; },
                {.force_full_wave = GENERATE(false, true)});
}

TEST_CASE("a subvector loop runs once for each half that has a lane") {
  const auto [low, high] = GENERATE(table<uint32_t, uint32_t>({{5, 0x80000001}, {0, 6}, {9, 0}, {0, 0}}));
  const uint64_t lanes = low | uint64_t{high} << 32;
  const bool both = low != 0 && high != 0;
  Threads(64, 64).check(fmt::format(R"(
    s_mov_b32 s10, 0
    s_mov_b32 exec_lo, {}
    s_mov_b32 exec_hi, {}
    s_subvector_loop_begin s11, done
  again:
    s_add_u32 s10, s10, 1
    v_mov_b32 v1, s10
    s_subvector_loop_end s11, again
  done:
    v_or_b32 v1, 0x100, v1
    s_mov_b64 exec, -1)",
                                    low, high),
                        [&](uint32_t t) {
                          return (lanes >> t & 1) == 0 ? 0 : both && t >= 32 ? 0x102 : 0x101;
                        });
}

TEST_CASE("shared VGPRs carry values between the halves of a wave64") {
  Threads threads(64, 64);
  threads.shader.first_shared_vgpr = 16;
  threads.check(R"(
    v_mov_b32_dpp v16, v0 quad_perm:[0,1,2,3] row_mask:0x3 bank_mask:0xf
    v_mov_b32_dpp v17, v0 quad_perm:[0,1,2,3] row_mask:0xc bank_mask:0xf
    v_mov_b32 v18, v0
    v_lshl_add_u32 v1, v17, 8, v16
    v_lshl_add_u32 v1, v18, 16, v1)",
                [](uint32_t t) { return (t | 32) * 0x10100 + t % 32; });
}

TEST_CASE("a mask may have anything in the lanes that skipped its write, if they never read it") {
  CHECK(Threads(32, 64).check(R"(
    v_cmp_gt_u32 s10, 20, v0
    s_mov_b32 s11, s10
    s_and_saveexec_b32 s12, s10
    s_cbranch_execz skip
    s_mov_b32 s11, -1
  skip:
    s_mov_b32 exec_lo, s12
    v_mov_b32 v1, 3
    v_cmpx_ne_u32 1, v0
    v_cmpx_ne_u32 2, v0
    s_and_b32 exec_lo, exec_lo, s10
    v_cndmask_b32 v1, 5, 7, s11
    s_mov_b32 exec_lo, -1)",
                              [](uint32_t t) { return t < 20 && t != 1 && t != 2 ? 7 : 3; }) ==
        WaveModel::OneLane);
}

TEST_CASE("waves meet at different barriers, and wait for none that has ended") {
  Threads threads(32, 96);
  threads.shader.compute.lds_bytes = 512;
  // Wave n passes n + 1 barriers in a loop. Before each it adds one to its word, and after it reads the last
  // wave's.
  threads.check(R"(
    v_lshlrev_b32 v2, 2, v0
    v_or_b32 v3, 256, v2
    v_and_b32 v3, 0x17c, v3
    v_readfirstlane_b32 s20, v0
    s_lshr_b32 s20, s20, 5
    v_mov_b32 v1, 0
    v_mov_b32 v4, 0
  again:
    v_add_nc_u32 v4, 1, v4
    ds_write_b32 v2, v4
    s_barrier
    ds_read_b32 v5, v3
    v_mad_u32_u24 v1, v1, 10, v5
    s_bitcmp1_b32 s20, 0
    s_cbranch_scc1 odd
    s_barrier
    s_branch next
  odd:
    v_xor_b32 v6, 1, v6
    s_barrier
  next:
    s_sub_u32 s20, s20, 1
    s_cbranch_scc0 again)",
                [](uint32_t t) { return t < 32   ? 1
                                        : t < 64 ? 12
                                                 : 123; });
}

TEST_CASE("waves that fail a test of bounds end, and the rest meet without them") {
  const uint32_t wave_size = GENERATE(32, 64);
  const bool ends_at_once = GENERATE(false, true);
  CAPTURE(wave_size, ends_at_once);
  Threads threads(wave_size, 192);
  threads.shader.compute.lds_bytes = 768;
  const RunOptions options{.without = ends_at_once ? Features{} : features({Feature::BarrierAfterExit})};
  // Of the first 70 threads, each adds up the words of three that lie 40 or more further on, some of which
  // have ended.
  threads.check(
      fmt::format(R"(
    v_lshlrev_b32 v2, 2, v0
    ds_write_b32 v2, v0
    v_mov_b32 v1, 0
    v_cmpx_gt_u32 70, v0
    s_cbranch_execz done
    s_mov_b32 s20, 3
  again:
    s_barrier
    v_add_nc_u32 v2, 160, v2
    ds_read_b32 v3, v2
    v_add_nc_u32 v1, v3, v1
    s_sub_u32 s20, s20, 1
    s_cmp_eq_u32 s20, 0
    s_cbranch_scc0 again
  done:
    s_mov_{}, -1)",
                  wave_size == 32 ? "b32 exec_lo" : "b64 exec"),
      [](uint32_t t) { return t < 70 ? 3 * t + 240 : 0; }, options);
}

TEST_CASE("an else reads a register that its if has used for something else") {
  const uint32_t wave_size = GENERATE(32, 64);
  const bool forced = GENERATE(false, true);
  CAPTURE(wave_size, forced);
  // The inner else reads what the outer if wrote, and the outer else what was there before both.
  const std::string exec = wave_size == 32 ? "exec_lo" : "exec";
  Threads(wave_size, 64)
      .check(fmt::format(R"(
    v_mul_u32_u24 v2, 3, v0
    s_mov_b{0} {2}, {1}
    v_cmpx_gt_u32 40, v0
    s_cbranch_execz outer
    v_add_nc_u32 v2, 100, v2
    s_mov_b{0} {3}, {1}
    v_cmpx_gt_u32 10, v0
    s_cbranch_execz inner
    s_mov_b32 s20, 2
  again:
    v_add_nc_u32 v2, 1000, v2
    s_sub_u32 s20, s20, 1
    s_cbranch_scc0 again
    v_mov_b32 v1, v2
  inner:
    s_andn2_b{0} {1}, {3}, {1}
    s_cbranch_execz inner_end
    v_add_nc_u32 v1, 1, v2
  inner_end:
    s_mov_b{0} {1}, {3}
  outer:
    s_andn2_b{0} {1}, {2}, {1}
    s_cbranch_execz done
    v_add_nc_u32 v1, 2, v2
  done:
    s_mov_b{0} {1}, {2}
    v_add_nc_u32 v1, v2, v1)",
                         wave_size, exec, wave_size == 32 ? "s10" : "s[10:11]",
                         wave_size == 32 ? "s12" : "s[12:13]"),
             [](uint32_t t) {
               return 6 * t + (t < 10 ? 6200 : t < 40 ? 201 : 2);
             },
             {.force_full_wave = forced});
}

TEST_CASE("ds_ordered_count serves waves in the order of their launch") {
  Threads threads(32, 96);
  // Wave n adds n + 1, and gets the sum of those before it.
  threads.check(R"(
    s_mov_b32 m0, 0
    v_lshrrev_b32 v2, 5, v0
    v_add_nc_u32 v2, 1, v2
    s_barrier
    ds_ordered_count v1, v2 offset:0x304 gds)",
                [](uint32_t t) { return t < 32   ? 0
                                        : t < 64 ? 1
                                                 : 3; });
}

TEST_CASE("a group fits a host with little room") {
  Threads threads(64, 256);
  threads.shader.compute.lds_bytes = 64 << 10;
  const uint32_t invocations = GENERATE(1024, 16);
  const RunOptions small{.adjust_target = [&](Target& target) {
    target.max_shared_bytes = 16 << 10;
    target.max_group_invocations = invocations;
  }};
  threads.check(R"(
    v_lshlrev_b32 v2, 8, v0
    ds_write_b32 v2, v0
    s_barrier
    v_xor_b32 v2, 0xff00, v2
    ds_read_b32 v1, v2)",
                [](uint32_t t) { return t ^ 255; }, small);
}

TEST_CASE("64-bit atomics take a lock on a host that has none") {
  Threads threads(32, 64);
  threads.shader.compute.lds_bytes = 8;
  const RunOptions without{.without = features({Feature::BufferInt64Atomics, Feature::SharedInt64Atomics})};
  // Each thread adds 2^31, so the high word counts pairs.
  threads.check(R"(
    v_mov_b32 v2, 0
    v_mov_b32 v3, 0
    ds_write_b64 v2, v[2:3]
    s_barrier
    v_mov_b32 v4, 0x80000000
    v_mov_b32 v5, 0
    ds_add_u64 v2, v[4:5]
    s_barrier
    ds_read_b32 v1, v2 offset:4)",
                [](uint32_t /*t*/) { return 32; }, without);
}

TEST_CASE(
    "bytes, shorts, dwords and 64-bit atomics are the same LDS, with or without the host's views of it") {
  const bool has_views = GENERATE(true, false);
  CAPTURE(has_views);
  const RunOptions options{.without = has_views ? Features{} : features({Feature::SharedMemoryLayout})};
  Threads threads(32, 64);
  threads.shader.compute.lds_bytes = 48;
  // The bytes count from 1, and the last sixteen threads' lie outside. Each reads the short that holds its
  // own.
  const std::string fill = R"(
    v_add_nc_u32 v2, 1, v0
    ds_write_b8 v0, v2
    s_barrier
    v_and_b32 v2, 62, v0
  )";
  const auto short_of = [](uint32_t t) { return t < 48 ? (t | 1) * 0x101 + 0x100 : 0; };
  threads.check(fill + "ds_read_u16 v1, v2", short_of, options);
  threads.check(
      fill + R"(
    ds_read_u16 v3, v2
    s_barrier
    v_xor_b32 v2, 2, v2
    ds_write_b16 v2, v3
    s_barrier
    ds_read_i8 v1, v0)",
      [](uint32_t t) { return t < 48 ? (t ^ 2) + 1 : 0; }, options);
  // Together they carry 32 into byte 12, which held 13.
  threads.check(
      fill + R"(
    v_mov_b32 v3, 8
    v_mov_b32 v4, 0x80000000
    v_mov_b32 v5, 0
    ds_add_u64 v3, v[4:5]
    s_barrier
    ds_read_u8 v1, v3 offset:4)",
      [](uint32_t /*t*/) { return 13 + 32; }, options);
}

TEST_CASE("ds_add_f32 keeps denormals where MODE does") {
  Threads threads(32, 32);
  threads.shader.float_mode = 0xf0;
  threads.shader.compute.lds_bytes = 128;
  threads.check(R"(
    v_lshlrev_b32 v2, 2, v0
    v_mov_b32 v3, 0x7ffff0
    ds_write_b32 v2, v3
    ds_add_f32 v2, v0
    ds_read_b32 v1, v2)",
                [](uint32_t t) { return 0x7ffff0 + t; });
}

TEST_CASE("a later trip of a loop stores over what another lane stored") {
  Threads threads(32, 32);
  threads.check(R"(
    s_mov_b32 s20, 0
  again:
    v_add_nc_u32 v2, s20, v0
    v_and_b32 v2, 31, v2
    v_lshlrev_b32 v2, 2, v2
    buffer_store_dword v0, v2, s[0:3], 0 offen
    s_add_u32 s20, s20, 1
    s_cmp_lt_u32 s20, 3
    s_cbranch_scc1 again
    v_lshlrev_b32 v2, 2, v0
    buffer_load_dword v1, v2, s[0:3], 0 offen glc)",
                [](uint32_t t) { return (t - 2) % 32; });
}

TEST_CASE("a loop that steps by less than the lanes span stores over what another lane stored") {
  Threads threads(32, 32);
  threads.check(R"(
    v_lshlrev_b32 v2, 3, v0
    s_mov_b32 s20, 0
  again:
    buffer_store_dword v0, v2, s[0:3], 0 offen
    v_add_nc_u32 v2, 4, v2
    s_add_u32 s20, s20, 1
    s_cmp_lt_u32 s20, 3
    s_cbranch_scc1 again
    v_lshlrev_b32 v2, 2, v0
    buffer_load_dword v1, v2, s[0:3], 0 offen glc)",
                [](uint32_t t) { return t == 0 ? 0 : (t - 1) / 2; });
}

TEST_CASE("lanes that share an address all load before any of them stores") {
  Threads threads(64, 64);
  const char* const place =
      GENERATE("v_min_u32 v2, 5, v0", "v_and_b32 v2, 15, v0", "v_mul_u32_u24 v2, s20, v0");
  threads.check(fmt::format(R"(
    s_and_b32 s20, s0, 1
    v_lshlrev_b32 v3, 2, v0
    v_mov_b32 v1, 7
    buffer_store_dword v1, v3, s[0:3], 0 offen
    s_barrier
    {}
    v_lshlrev_b32 v2, 2, v2
    buffer_load_dword v1, v2, s[0:3], 0 offen glc
    v_add_nc_u32 v3, 1, v1
    buffer_store_dword v3, v2, s[0:3], 0 offen)",
                            place),
                [](uint32_t) { return 7; });
}

TEST_CASE("lanes of one wave share memory with no barrier") {
  Threads threads(64, 128);
  threads.shader.compute.lds_bytes = 512;
  const char* const exchange =
      GENERATE("ds_write_b32 v2, v0\nds_read_b32 v1, v3",
               "buffer_store_dword v0, v2, s[0:3], 0 offen\nbuffer_load_dword v1, v3, s[0:3], 0 offen glc");
  CHECK(threads.check(fmt::format("v_lshlrev_b32 v2, 2, v0\nv_xor_b32 v3, 0xfc, v2\n{}", exchange),
                      [](uint32_t t) { return t ^ 63; }) == WaveModel::OneLane);
}

TEST_CASE("a later store of one lane follows an earlier store of another, in some waves only") {
  Threads threads(32, 64);
  threads.shader.compute.lds_bytes = 512;
  CHECK(threads.check(R"(
    v_cmpx_le_u32 32, v0
    s_cbranch_execz skip
    v_lshlrev_b32 v2, 2, v0
    v_xor_b32 v3, 0x7c, v2
    ds_write_b32 v2, v1
    ds_write_b32 v3, v0
    ds_read_b32 v1, v2
  skip:
    s_mov_b32 exec_lo, -1)",
                      [](uint32_t t) { return t < 32 ? 0 : t ^ 31; }) == WaveModel::FullWave);
}

TEST_CASE("lanes run by themselves if a barrier outside their branches is enough") {
  Threads threads(GENERATE(32, 64), 64);
  threads.shader.compute.lds_bytes = 256;
  const std::string exec = threads.shader.wave_size == 32 ? "s_mov_b32 exec_lo, -1" : "s_mov_b64 exec, -1";
  const std::string source = fmt::format(R"(
    v_lshlrev_b32 v2, 2, v0
    v_and_b32 v3, 31, v0
    v_mov_b32 v1, 0
    s_mov_b32 s20, 2
  again:
    v_add_nc_u32 v4, s20, v0
    ds_write_b32 v2, v4
    v_cmpx_gt_u32 8, v3
    s_cbranch_execz skip
    ds_read_b32 v4, v2 offset:96
    v_add_nc_u32 v1, v1, v4
  skip:
    {}
    s_sub_u32 s20, s20, 1
    s_cbranch_scc0 again)",
                                         exec);
  CHECK(threads.check(source, [](uint32_t t) { return t % 32 < 8 ? 3 * (t + 24) + 3 : 0; }) ==
        WaveModel::OneLane);
}

TEST_CASE("lanes run by themselves in a loop only if its addresses keep them apart") {
  // Each trip adds the thread's number to a dword, and lanes leave after one to four trips.
  const auto [step, model] = GENERATE(table<std::string, WaveModel>(
      {{"0x100", WaveModel::OneLane}, {"0x84", WaveModel::FullWave}, {"s21", WaveModel::FullWave}}));
  const uint32_t dwords_a_step = step == "0x84" ? 33 : 64;
  Words sums(256);
  for (uint32_t t = 0; t < 64; ++t) {
    for (uint32_t trip = 0; trip <= t % 4; ++trip) sums[t + trip * dwords_a_step] += t;
  }
  Threads threads(64, 64);
  threads.shader.compute.lds_bytes = 1024;
  const std::string source = fmt::format(R"(
    s_min_u32 s21, s2, 0x100
    v_lshlrev_b32 v2, 2, v0
    v_mov_b32 v1, 0
    ds_write2st64_b32 v2, v1, v1 offset1:1
    ds_write2st64_b32 v2, v1, v1 offset0:2 offset1:3
    v_and_b32 v3, 3, v0
    v_mov_b32 v4, v2
  again:
    ds_read_b32 v1, v4
    v_add_nc_u32 v1, v1, v0
    ds_write_b32 v4, v1
    v_add_nc_u32 v4, {}, v4
    v_cmpx_ne_u32 0, v3
    v_add_nc_u32 v3, -1, v3
    s_cbranch_execnz again
    s_mov_b64 exec, -1
    ds_read_b32 v1, v2 offset:128)",
                                         step);
  CHECK(threads.check(source, [&](uint32_t t) { return sums[t + 32]; }) == model);
}

TEST_CASE("the full-wave model asks only for what the target has") {
  Snippet snippet(
      "v_readlane_b32 s10, v0, 40\nv_mov_b32 v1, s10\nbuffer_store_dword v1, v0, s[0:3], 0 offen");
  snippet.output(64);
  SECTION("it is refused by name without subgroup operations") {
    const Outcome outcome = snippet.run({.without = features({Feature::SubgroupOperations})});
    REQUIRE(outcome.error);
    CHECK(outcome.error->code == ErrorCode::UnsupportedTarget);
    CHECK_THAT(outcome.error->message, Catch::Contains("subgroup"));
  }
  SECTION("a wider subgroup is required down to size, or left partly idle") {
    const auto [least, most, chosen] =
        GENERATE(table<uint32_t, uint32_t, uint32_t>({{32, 128, 64}, {128, 128, 128}, {8, 32, 32}}));
    const Outcome outcome = snippet.run(
        {.target = Target{.features = features({Feature::SubgroupOperations, Feature::SubgroupSizeControl}),
                          .subgroup_size = most,
                          .min_subgroup_size = least,
                          .max_subgroup_size = most}});
    CHECK(outcome.problem() == "");
    CHECK(outcome.variant.subgroup_size == chosen);
  }
}

}  // namespace shaderd::test
