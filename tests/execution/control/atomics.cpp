// Atomics that one lane applies for its whole wave.

#include <fmt/core.h>

#include <catch2/catch.hpp>

#include "execution/snippet.h"

namespace shaderd::test {
namespace {

constexpr uint32_t kThreads = 128;
constexpr uint32_t kActiveBelow = 21;
constexpr uint32_t kBufferBytes = 256;  // which s2 holds

// The threads whose number has these low bits take part, which leaves out lane 0.
bool is_active(uint32_t thread) { return (thread + 30) % 32 < kActiveBelow; }

// Runs `body` under that mask, with the thread's number in v0 and 64 zeros behind s[0:3].
struct Pooled {
  Pooled(uint32_t wave_size, const std::string& body, bool adds_lane = false) {
    const bool wide = wave_size == 64;
    Snippet snippet(
        fmt::format(
            fmt::runtime("v_add_nc_u32 v1, 30, v0\nv_and_b32 v1, 31, v1\nv_cmpx_gt_u32 {below}, v1\n" + body +
                         "\ndone:"),
            fmt::arg("below", kActiveBelow), fmt::arg("b", wave_size),
            fmt::arg("exec", wide ? "exec" : "exec_lo"), fmt::arg("s", wide ? "s[10:11]" : "s10"),
            fmt::arg("wide", int{wide})),
        wave_size);
    snippet.shader.compute.group_size = {kThreads, 1, 1};
    const uint64_t out = snippet.input(Words(kBufferBytes / 4));
    if (adds_lane) {
      snippet.user_data[1] |= 4 << 16;  // the stride
      snippet.user_data[3] |= 1 << 23;
    }
    const Outcome outcome = snippet.run();
    words = outcome.words(out);
    model = outcome.variant.wave_model;
  }

  Words words;
  WaveModel model;
};

const std::string kElectByShift = R"(
    s_ff1_i32_b{b} s8, {exec}
    s_lshl_b{b} {s}, 1, s8
    s_and_b{b} {exec}, {exec}, {s}
    s_cbranch_execz done
)";
const std::string kElectByCount = R"(
    v_mbcnt_lo_u32_b32 v1, exec_lo, 0
    .if {wide}
    v_mbcnt_hi_u32_b32 v1, exec_hi, v1
    .endif
    v_cmpx_eq_u32 0, v1
    s_cbranch_execz done
)";
const std::string kCount = "s_bcnt1_i32_b{b} s9, {exec}\n";
const std::string kAdd = "v_mov_b32 v2, s9\nbuffer_atomic_add v2, off, s[0:3], 0";

// Leaves in s9 the threads' numbers combined by `op`. `first_swap` pairs neighbours, if it is to be right.
std::string reduce(const char* op, const char* idle, const char* first_swap = "1,0,3,2") {
  return fmt::format(R"(
    s_or_saveexec_b{{b}} {{s}}, -1
    v_cndmask_b32 v3, {1}, v0, {{s}}
    {0} v3, v3, v3 quad_perm:[{2}]
    {0} v3, v3, v3 quad_perm:[2,3,0,1]
    {0} v3, v3, v3 row_half_mirror
    {0} v3, v3, v3 row_mirror
    v_permlanex16_b32 v4, v3, 0, 0
    {0} v3, v4, v3
    v_readlane_b32 s9, v3, 31
    .if {{wide}}
    {0} v3, s9, v3
    v_readlane_b32 s9, v3, 63
    .endif
    s_mov_b{{b}} {{exec}}, {{s}}
)",
                     op, idle, first_swap);
}

template <typename Term>
uint32_t sum_of(Term term) {
  uint32_t sum = 0;
  for (uint32_t thread = 0; thread < kThreads; ++thread) sum += term(thread);
  return sum;
}

}  // namespace

TEST_CASE("a count of lanes that one of them adds needs no wave") {
  const Pooled run(GENERATE(32, 64), kCount + GENERATE(kElectByShift, kElectByCount) + kAdd);
  CHECK(run.words[0] == sum_of(is_active));
  CHECK(run.model == WaveModel::OneLane);
}

TEST_CASE("a word that all lanes have needs no wave") {
  const uint32_t wave_size = GENERATE(32, 64);
  const std::string elect = GENERATE(kElectByShift, kElectByCount);
  const uint32_t active = sum_of(is_active);
  const auto applied = [&](const std::string& total, const char* atomic) {
    const Pooled run(wave_size,
                     kCount + total + elect + "v_mov_b32 v2, s9\n" + atomic + " v2, off, s[0:3], 0");
    CHECK(run.model == WaveModel::OneLane);
    return run.words[0];
  };
  CHECK(applied("s_mul_i32 s9, s9, 12", "buffer_atomic_add") == 12 * active);
  CHECK(applied("s_lshl_b32 s9, s9, 3", "buffer_atomic_sub") == -8 * active);
  CHECK(applied("s_mul_i32 s9, s2, s9", "buffer_atomic_add") == kBufferBytes * active);
  CHECK(applied("s_mov_b32 s9, s2", "buffer_atomic_or") == kBufferBytes);
  CHECK(applied("s_mov_b32 s9, s2", "buffer_atomic_umax") == kBufferBytes);
  // Only the first wave has an odd number of lanes left.
  CHECK(applied("v_cmpx_gt_u32 5, v0\n" + kCount + "s_and_b32 s9, s9, 1\ns_mul_i32 s9, s9, s2",
                "buffer_atomic_xor") == kBufferBytes);
}

TEST_CASE("a count of some of the active lanes needs no wave") {
  const Pooled run(GENERATE(32, 64), "v_cmp_lt_u32 {s}, 9, v0\ns_bcnt1_i32_b{b} s9, {s}\n" +
                                         GENERATE(kElectByShift, kElectByCount) + kAdd);
  CHECK(run.words[0] == sum_of([](uint32_t thread) { return is_active(thread) && thread > 9; }));
  CHECK(run.model == WaveModel::OneLane);
}

TEST_CASE("a reduction that one lane applies needs no wave") {
  const uint32_t wave_size = GENERATE(32, 64);
  const Pooled sum(wave_size, reduce("v_add_nc_u32", "0") + kElectByShift + kAdd);
  CHECK(sum.words[0] == sum_of([](uint32_t thread) { return is_active(thread) ? thread : 0; }));
  CHECK(sum.model == WaveModel::OneLane);

  const Pooled most(wave_size, reduce("v_max_u32", "0") + kElectByCount +
                                   "v_mov_b32 v2, s9\nbuffer_atomic_umax v2, off, s[0:3], 0");
  CHECK(most.words[0] == 118);
  CHECK(most.model == WaveModel::OneLane);
}

TEST_CASE("an atomic that only looks pooled stays with its lane") {
  const uint32_t wave_size = GENERATE(32, 64);
  const uint32_t active = sum_of(is_active);
  SECTION("idle lanes add something") {
    CHECK(Pooled(wave_size, reduce("v_add_nc_u32", "1") + kElectByShift + kAdd).words[0] ==
          sum_of([](uint32_t thread) { return is_active(thread) ? thread : 1; }));
  }
  SECTION("each lane adds itself in place of its neighbour") {
    // The later steps flip bits 0 and 2 of a lane's number only together.
    const auto is_heard = [](uint32_t lane) { return lane % 2 == lane / 4 % 2; };
    CHECK(
        Pooled(wave_size, reduce("v_add_nc_u32", "0", "0,1,2,3") + kElectByShift + kAdd).words[0] ==
        sum_of([&](uint32_t thread) { return is_active(thread) && is_heard(thread % 32) ? 2 * thread : 0; }));
  }
  SECTION("the factor is the elected lane's") {
    const std::string add =
        "v_and_b32 v2, 31, v0\nv_mul_lo_u32 v2, v2, s9\nbuffer_atomic_add v2, off, s[0:3], 0";
    CHECK(Pooled(wave_size, kCount + kElectByShift + add).words[0] == 2 * active);
  }
  SECTION("the operand is the elected lane's") {
    CHECK(Pooled(wave_size, kElectByShift + "buffer_atomic_umax v0, off, s[0:3], 0").words[0] ==
          kThreads - wave_size + 2);
  }
  SECTION("a wave with no lane to elect has a count") {
    const Pooled run(wave_size, kCount + "v_cmpx_gt_u32 9, v0\n" + kElectByShift + kAdd);
    CHECK(run.words[0] == kActiveBelow * wave_size / 32);
  }
  SECTION("the old value is used") {
    const Pooled run(wave_size,
                     kCount + kElectByShift + kAdd + " glc\nbuffer_atomic_umax v2, off, s[0:3], 0 offset:4");
    CHECK(run.words[0] == active);
    CHECK(run.words[1] == active - kActiveBelow * wave_size / 32);
  }
  SECTION("the address is the elected lane's") {
    const std::string add =
        "v_and_b32 v1, 31, v0\nv_lshlrev_b32 v1, 2, v1\nv_mov_b32 v2, s9\nbuffer_atomic_add v2, v1, s[0:3], "
        "0 offen";
    CHECK(Pooled(wave_size, kCount + kElectByShift + add).words[2] == active);
  }
  SECTION("the V# adds the lane") {
    CHECK(Pooled(wave_size, kCount + kElectByShift + kAdd, true).words[2] == active);
  }
}

}  // namespace shaderd::test
