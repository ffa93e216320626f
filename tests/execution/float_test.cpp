// Float semantics that span instructions, modes or targets, against this machine's own arithmetic.
// tests/isa checks each opcode.

#include <fmt/core.h>

#include <bit>
#include <catch2/catch.hpp>
#include <cfenv>
#include <cmath>
#include <functional>
#include <random>
#include <spirv/unified1/spirv.hpp>

#include "execution/snippet.h"

namespace shaderd::test {
namespace {

constexpr size_t kCases = 8192;
constexpr std::array kRoundings{FE_TONEAREST, FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO};

template <typename T>
using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
template <typename T>
using Cases = std::vector<std::array<T, 3>>;

// Exponents gather at both ends and in the middle, and fractions have long runs, so that results cancel,
// tie, underflow and overflow.
template <typename T>
Cases<T> hard_cases() {
  constexpr int kFraction = std::numeric_limits<T>::digits - 1;
  constexpr int kTop = 2 * std::numeric_limits<T>::max_exponent - 1;
  std::mt19937_64 random(1);
  const auto number = [&] {
    const std::array<uint64_t, 6> centres{0, kTop / 4, kTop / 2, kTop / 2, kTop, random() % kTop};
    const auto centre = static_cast<int>(centres[random() % centres.size()]);
    const Bits<T> exponent =
        std::clamp(centre + static_cast<int>(random() % 25) - 12, 0, centre == 0 ? 2 : kTop);
    const uint64_t run = ~uint64_t{0} << random() % 64;
    const std::array<uint64_t, 5> fractions{random(), random() & run, run, ~run, 0};
    const Bits<T> fraction = fractions[random() % fractions.size()] & ((Bits<T>{1} << kFraction) - 1);
    const auto magnitude = std::bit_cast<T>(exponent << kFraction | fraction);
    return random() % 2 == 0 ? magnitude : -magnitude;
  };
  Cases<T> cases(kCases);
  for (auto& [x, y, z] : cases) {
    x = number();
    y = number();
    z = random() % 4 == 0 ? -x * y : number();
  }
  return cases;
}

// `body` finds its operands in v[2:3], v[4:5] and v[6:7] and the group's index in s8, and leaves v[8:9].
Snippet program(const std::string& body, uint32_t float_mode = 0xc0) {
  Snippet snippet(R"(
      v_lshl_add_u32 v0, s8, 6, v0
      v_mul_u32_u24 v1, 24, v0
      buffer_load_dwordx4 v[2:5], v1, s[0:3], 0 offen
      buffer_load_dwordx2 v[6:7], v1, s[0:3], 0 offen offset:16
      v_mov_b32 v9, 0
      )" + body + R"(
      v_lshlrev_b32 v0, 3, v0
      buffer_store_dwordx2 v[8:9], v0, s[4:7], 0 offen)");
  snippet.shader.float_mode = float_mode;
  snippet.shader.compute.group_id_enabled[0] = true;
  return snippet;
}

template <typename T>
std::vector<T> results_of(Snippet snippet, const Cases<T>& cases, const RunOptions& options = {}) {
  Words input;
  for (const auto& operands : cases) {
    for (const T operand : operands) {
      const uint64_t bits = std::bit_cast<Bits<T>>(operand);
      input.insert(input.end(), {static_cast<uint32_t>(bits), static_cast<uint32_t>(bits >> 32)});
    }
  }
  snippet.groups[0] = cases.size() / 64;
  snippet.input(input);
  const uint64_t output = snippet.output(2 * cases.size());
  const Words words = snippet.run(options).words(output);
  std::vector<T> results;
  for (size_t i = 0; i < cases.size(); ++i)
    results.push_back(
        std::bit_cast<T>(static_cast<Bits<T>>(uint64_t{words[2 * i + 1]} << 32 | words[2 * i])));
  return results;
}

// `expect` takes a case's group and operands.
template <typename T, typename Expect>
void check_exact(const Snippet& snippet, Expect expect, const RunOptions& options = {}) {
  const Cases<T> cases = hard_cases<T>();
  const std::vector<T> results = results_of(snippet, cases, options);
  std::ostringstream wrong;
  for (size_t i = 0; i < cases.size() && wrong.tellp() < 1000; ++i) {
    const auto [x, y, z] = cases[i];
    const T expected = expect(i / 64, x, y, z);
    if (std::isnan(expected) ? std::isnan(results[i])
                             : std::bit_cast<Bits<T>>(expected) == std::bit_cast<Bits<T>>(results[i]))
      continue;
    wrong << std::hexfloat << i << ": " << x << ' ' << y << ' ' << z << " gave " << results[i] << ", not "
          << expected << '\n';
  }
  CHECK(wrong.str() == "");
}

template <typename T>
T apply(char operation, int rounding, T first, T second, T third) {
  // Volatile keeps the arithmetic between the two changes of mode.
  const volatile T x = first, y = second, z = third;
  std::fesetround(rounding);
  const volatile T result = operation == '+' ? x + y : operation == '*' ? x * y : std::fma(x, y, z);
  std::fesetround(FE_TONEAREST);
  return result;
}

// A result is flushed if it is tiny once rounded, which the same operation on doubled operands shows.
template <typename T>
T apply_flushing(char operation, T x, T y, T z) {
  constexpr T kLeast = std::numeric_limits<T>::min();
  for (T* operand : {&x, &y, &z})
    *operand = std::abs(*operand) < kLeast ? std::copysign(T{0}, *operand) : *operand;
  const T result = apply(operation, FE_TONEAREST, x, y, z);
  const T doubled = apply(operation, FE_TONEAREST, 2 * x, operation == '+' ? 2 * y : y, 2 * z);
  return std::abs(result) < kLeast || std::abs(doubled) < 2 * kLeast ? std::copysign(T{0}, result) : result;
}

struct Arithmetic {
  char operation;
  std::string singles;
  std::string doubles;
};

const std::array<Arithmetic, 3> kArithmetic{{
    {'+', "v_add_f32 v8, v2, v4", "v_add_f64 v[8:9], v[2:3], v[4:5]"},
    {'*', "v_mul_f32 v8, v2, v4", "v_mul_f64 v[8:9], v[2:3], v[4:5]"},
    {'f', "v_fma_f32 v8, v2, v4, v6", "v_fma_f64 v[8:9], v[2:3], v[4:5], v[6:7]"},
}};

// As LLVM divides v2 by v4, and v[2:3] by v[4:5].
const std::string kDivideSingles = R"(
    v_div_scale_f32 v10, s[20:21], v4, v4, v2
    v_div_scale_f32 v12, vcc, v2, v4, v2
    v_rcp_f32 v11, v10
    v_fma_f32 v13, -v10, v11, 1.0
    v_fmac_f32 v11, v13, v11
    v_mul_f32 v13, v12, v11
    v_fma_f32 v14, -v10, v13, v12
    v_fmac_f32 v13, v14, v11
    v_fma_f32 v10, -v10, v13, v12
    v_div_fmas_f32 v10, v10, v11, v13
    v_div_fixup_f32 v8, v10, v4, v2)";
const std::string kDivideDoubles = R"(
    v_div_scale_f64 v[10:11], s[20:21], v[4:5], v[4:5], v[2:3]
    v_rcp_f64 v[12:13], v[10:11]
    v_fma_f64 v[14:15], -v[10:11], v[12:13], 1.0
    v_fma_f64 v[12:13], v[12:13], v[14:15], v[12:13]
    v_fma_f64 v[14:15], -v[10:11], v[12:13], 1.0
    v_fma_f64 v[12:13], v[12:13], v[14:15], v[12:13]
    v_div_scale_f64 v[14:15], vcc, v[2:3], v[4:5], v[2:3]
    v_mul_f64 v[16:17], v[14:15], v[12:13]
    v_fma_f64 v[10:11], -v[10:11], v[16:17], v[14:15]
    v_div_fmas_f64 v[10:11], v[10:11], v[12:13], v[16:17]
    v_div_fixup_f64 v[8:9], v[10:11], v[4:5], v[2:3])";

Outcome compile(Snippet snippet, const RunOptions& options) {
  snippet.input(Words(6 * 64));
  snippet.output(2 * 64);
  return snippet.run(options);
}

size_t count(const Outcome& outcome, spv::Op op) {
  REQUIRE(outcome.problem() == "");
  const Words& words = outcome.variant.spirv;
  size_t found = 0;
  for (size_t at = 5; at < words.size(); at += words[at] >> spv::WordCountShift)
    found += (words[at] & spv::OpCodeMask) == op;
  return found;
}

TEST_CASE("arithmetic follows a rounding mode that is chosen at run time") {
  const std::string choose =
      "s_and_b32 s9, s8, 3\ns_mul_i32 s9, s9, 5\ns_setreg_b32 hwreg(HW_REG_MODE, 0, 4), s9\n";
  for (const Arithmetic& arithmetic : kArithmetic) {
    INFO(arithmetic.singles);
    const auto expect = [&](size_t group, auto x, auto y, auto z) {
      return apply(arithmetic.operation, kRoundings[group % 4], x, y, z);
    };
    check_exact<float>(program(choose + arithmetic.singles, 0xf0), expect);
    check_exact<double>(program(choose + arithmetic.doubles, 0xf0), expect,
                        {.without = features({Feature::Float64})});
  }
}

TEST_CASE("arithmetic flushes denormals") {
  for (const Arithmetic& arithmetic : kArithmetic) {
    INFO(arithmetic.singles);
    const auto expect = [&](size_t, auto x, auto y, auto z) {
      return apply_flushing(arithmetic.operation, x, y, z);
    };
    check_exact<float>(program(arithmetic.singles), expect);
    check_exact<float>(program(arithmetic.singles), expect, {.without = features({Feature::Float64})});
    check_exact<double>(program(arithmetic.doubles, 0x00), expect);
  }
}

TEST_CASE("a conversion from an integer rounds, whatever follows it") {
  const auto rounded = [](float bits) { return static_cast<float>(std::bit_cast<uint32_t>(bits) >> 1); };
  const std::string convert = "v_lshrrev_b32 v8, 1, v2\nv_cvt_f32_u32 v8, v8\n";
  check_exact<float>(program(convert + "v_cvt_u32_f32 v8, v8\nv_and_b32 v8, 0xff, v8\nv_cvt_f32_u32 v8, v8"),
                     [&](size_t, float x, float, float) { return std::fmod(rounded(x), 256.0F); });
  check_exact<float>(program(convert + "v_fma_f32 v8, v8, v4, v6"), [&](size_t, float x, float y, float z) {
    return apply_flushing('f', rounded(x), y, z);
  });
}

TEST_CASE("conversions in a row keep their signedness") {
  check_exact<float>(
      program("v_bfe_i32 v8, v2, 0, 16\nv_cvt_f64_u32 v[8:9], v8\nv_cvt_f32_f64 v8, v[8:9]"),
      [](size_t, float x, float, float) {
        return static_cast<float>(static_cast<uint32_t>(static_cast<int16_t>(std::bit_cast<uint32_t>(x))));
      });
  check_exact<float>(
      program("v_cvt_u32_f32 v8, v2\nv_cvt_f32_u32 v8, v8\nv_cvt_i32_f32 v8, v8\nv_cvt_f32_i32 v8, v8"),
      [](size_t, float x, float, float) { return x >= 1 ? std::min(std::trunc(x), 0x1p31F) : 0.0F; });
}

TEST_CASE("a NaN fails a test of its magnitude, and gives way to the cap before a clamp") {
  const std::string test = GENERATE(
      "v_cmp_ge_f32_e64 vcc, |v2|, 0", "v_cmp_lt_f32_e64 vcc, -|v2|, 1.0",
      "v_cvt_f16_f32 v8, v2\nv_mul_f16 v8, 0, v8\nv_min_f16_e64 v8, v8, 1.0 clamp\nv_cmp_eq_f16 vcc, 0, v8");
  const bool in_halves = test.starts_with("v_cvt");
  check_exact<float>(program(test + "\nv_cndmask_b32_e64 v8, 2.0, 4.0, vcc"),
                     [&](size_t, float x, float, float) {
                       return (in_halves ? std::abs(x) < 65520.0F : !std::isnan(x)) ? 4.0F : 2.0F;
                     });
}

TEST_CASE("a packed NaN gives way to the cap before a clamp too") {
  const std::string cap = GENERATE("v_pk_min_f16 v8, v8, 1.0 op_sel_hi:[1,0]",
                                   "v_pk_min_f16 v8, 0x3c003c00, v8", "v_min_f16 v8, 1.0, v8");
  const std::string floor = GENERATE(" clamp", "\nv_pk_max_f16 v8, v8, v8 clamp", "\nv_pk_max_f16 v8, v8, 0",
                                     "\nv_max_f16 v8, 0, v8", "\nv_pk_add_f16 v8, v8, 0 clamp",
                                     "\nv_pk_mul_f16 v8, v8, 1.0 op_sel_hi:[1,0] clamp");
  INFO(cap + floor);
  // The low half is a NaN if x is too large for a half, and otherwise zero.
  check_exact<float>(program(fmt::format(R"(
      v_cvt_f16_f32 v8, v2
      v_cvt_f16_f32 v9, v4
      v_pack_b32_f16 v8, v8, v9
      v_pk_mul_f16 v8, v8, 0
      {}{}
      v_lshrrev_b32 v9, 16, v8
      v_cmp_eq_f16 vcc, 0, v8
      v_cndmask_b32_e64 v8, 2.0, 4.0, vcc)",
                                         cap, floor)),
                     [](size_t, float x, float, float) { return std::abs(x) < 65520.0F ? 4.0F : 2.0F; });
}

TEST_CASE("a minimum or maximum keeps a constant of -0") {
  const auto expect = [](size_t, float x, float, float) {
    return std::isnormal(x) || std::isinf(x) ? -std::abs(x) : -0.0F;
  };
  check_exact<float>(program("v_min_f32_e64 v8, -|v2|, 0x80000000"), expect);
  check_exact<float>(program("v_max_f32_e64 v8, |v2|, 0x80000000\nv_min_f32 v8, 0, v8"),
                     [](size_t, float x, float, float) { return std::isnan(x) ? -0.0F : 0.0F; });
  check_exact<float>(program("v_min_f32_e64 v8, |v2|, 0x80000000\nv_max_f32_e64 v8, v8, -|v4|"),
                     [](size_t, float, float, float) { return -0.0F; });
  check_exact<float>(program("v_med3_f32 v8, -|v2|, 1.0, 0x80000000"),
                     [](size_t, float, float, float) { return -0.0F; });
}

// The same lowering serves targets with DenormFlush32, which lavapipe is not.
TEST_CASE("a driver that flushes and fuses by itself gives the same results") {
  const Cases<float> probes(64, {0x1p-140F, 0x1.00001p0F, 0x1.ffffep-1F});
  const auto probe = [&](const std::string& body) {
    return results_of(program(body), probes, {.fast_math = true})[0];
  };
  RunOptions options;
  if (probe("v_mul_f32 v8, v2, v4") == 0) options.with.add(Feature::ImplicitFlush32);
  if (probe("v_fma_f32 v8, v4, v6, -1.0") != 0) options.with.add(Feature::FusedMultiplyAdd);
  CAPTURE(options.with.bits);

  for (const Arithmetic& arithmetic : kArithmetic) {
    INFO(arithmetic.singles);
    const auto expect = [&](size_t, float x, float y, float z) {
      return apply_flushing(arithmetic.operation, x, y, z);
    };
    check_exact<float>(program(arithmetic.singles), expect, options);
  }
  const auto flushed = [](size_t, float x, float, float) { return apply_flushing('*', x, 1.0F, 0.0F); };
  check_exact<float>(program("v_mul_f32 v8, 1.0, v2"), flushed, options);
  check_exact<float>(program("v_max_f32 v8, v2, v2"), flushed, options);
  const auto reciprocal = [](size_t, float x, float, float) {
    return 1 / static_cast<float>(std::bit_cast<uint32_t>(x) >> 31 << 4);
  };
  check_exact<float>(
      program(
          "v_lshrrev_b32 v8, 31, v2\nv_lshlrev_b32 v8, 4, v8\nv_cvt_f32_u32 v8, v8\nv_rcp_iflag_f32 v8, v8"),
      reciprocal, options);
}

// Each reads v2 and perhaps v4. The longer ones are what a driver might be tempted to simplify.
const std::vector<std::string> kEstimates{"v_rcp_f32 v8, v2",
                                          "v_rsq_f32 v8, v2",
                                          "v_sqrt_f32 v8, v2",
                                          "v_exp_f32 v8, v2",
                                          "v_log_f32 v8, v2",
                                          "v_rcp_f32 v8, v2\nv_rcp_f32 v8, v8",
                                          "v_sqrt_f32 v8, v2\nv_rcp_f32 v8, v8",
                                          "v_rsq_f32 v8, v2\nv_rcp_f32 v8, v8",
                                          "v_rcp_f32 v8, v2\nv_sqrt_f32_e64 v8, |v8|",
                                          "v_rcp_f32 v8, v2\nv_rsq_f32 v8, v8",
                                          "v_log_f32 v8, v2\nv_exp_f32 v8, v8",
                                          "v_sqrt_f32 v8, v2\nv_mul_f32 v8, v8, v8",
                                          "v_mul_f32 v8, v2, v2\nv_sqrt_f32 v8, v8",
                                          "v_exp_f32 v8, v2\nv_log_f32 v8, v8",
                                          "v_rcp_f32 v8, v2\nv_mul_f32 v8, v8, v2"};
// The logarithm's absolute error is the host's here, and Vulkan allows 2^-21.
const std::vector<std::string> kPowers{"v_log_f32 v8, v2\nv_mul_f32 v8, 2.0, v8\nv_exp_f32 v8, v8",
                                       "v_log_f32 v8, v2\nv_mul_f32 v8, 0.5, v8\nv_exp_f32 v8, v8",
                                       "v_log_f32 v8, v2\nv_mul_f32 v8, -1.0, v8\nv_exp_f32 v8, v8",
                                       "v_log_f32 v8, v2\nv_mul_f32 v8, 0, v8\nv_exp_f32 v8, v8",
                                       "v_log_f32 v8, v2\nv_mul_f32 v8, 2.4, v8\nv_exp_f32 v8, v8",
                                       "v_log_f32 v8, v2\nv_mul_f32 v8, 5.0, v8\nv_exp_f32 v8, v8"};
const std::vector<std::string> kChoices{"v_min_f32 v8, v2, v4",
                                        "v_max_f32 v8, v2, v4",
                                        "v_cvt_u32_f32 v8, v2",
                                        "v_cvt_i32_f32 v8, v2",
                                        "v_mul_f32_e64 v8, v2, v4 clamp",
                                        "v_max_f32_e64 v8, v2, v2 clamp",
                                        "v_max_f32 v8, v2, v2",
                                        "buffer_load_dword v8, v1, s[0:3], 0 offen\nv_max_f32 v8, v8, v2",
                                        "v_max_f32 v8, 0, v2",
                                        "v_min_f32 v8, 0, v2",
                                        "v_max_f32 v8, 0x80000000, v2",
                                        "v_max_f32_e64 v8, -v2, v2",
                                        "v_max_f32_e64 v8, |v2|, 0",
                                        "v_min_f32 v8, 0x7f800000, v2",
                                        "v_min_f32 v8, 1.0, v2\nv_max_f32 v8, 0, v8",
                                        "v_med3_f32 v8, v2, 0, 1.0",
                                        "v_max_f32 v8, v2, v4\nv_min_f32 v8, v8, v2",
                                        "v_cvt_i32_f32 v8, v2\nv_cvt_f32_i32 v8, v8",
                                        "v_cvt_u32_f32 v8, v2\nv_cvt_f32_u32 v8, v8",
                                        "v_cvt_u32_f32 v8, v2\nv_and_b32 v8, 0xff, v8",
                                        "v_floor_f32 v8, v2\nv_cvt_i32_f32 v8, v8",
                                        R"(
        v_mov_b32 v8, 0
        v_mov_b32 v10, 0xff7fffff
        s_mov_b32 s9, 3
    trip:
        v_cvt_u32_f32 v11, v10
        v_cvt_i32_f32 v12, v10
        v_add3_u32 v8, v8, v11, v12
        v_mul_f32 v10, -0.5, v10
        s_sub_u32 s9, s9, 1
        s_cbranch_scc0 trip)"};

Target with_float_controls() {
  using enum Feature;
  return {.features =
              Target::common_features() | features({FusedMultiplyAdd, PreserveSpecials64, DenormFlush32,
                                                    DenormPreserve32, DenormFlush64, DenormPreserve64})};
}

TEST_CASE("the default target counts on no float control, fused multiply-add or double") {
  const Outcome outcome = compile(program("v_fma_f32 v8, v2, v4, v6"), {.target = Target{}});
  const Features unsure = features(
      {Feature::FusedMultiplyAdd, Feature::Float64, Feature::DenormFlush32, Feature::ImplicitFlush32});
  CHECK((outcome.variant.required_features.bits & unsure.bits) == 0);
}

TEST_CASE("a target with native edges gets no repairs") {
  Target native = with_float_controls();
  native.features.add(Feature::NativeFloatEdges);
  for (const char* body :
       {"v_rsq_f32 v8, v2", "v_mul_f32 v8, v2, v6\nv_min_f32 v8, v8, v4", "v_cvt_i32_f32 v8, v2"}) {
    INFO(body);
    const Outcome bare = compile(program(body), {.target = native});
    CHECK(count(bare, spv::OpFunctionCall) == 0);
    CHECK(bare.variant.required_features.has(Feature::NativeFloatEdges));
    CHECK(count(compile(program(body), {.target = with_float_controls()}), spv::OpFunctionCall) != 0);
  }
}

// lavapipe has no such edges, so this is for a GPU.
TEST_CASE("native edges are those that the repairs give", "[.gpu]") {
  if (skip_without(Feature::NativeFloatEdges)) return;
  const Cases<float> cases = hard_cases<float>();
  // A driver may fold an operation on a constant that only some lanes choose.
  const std::string constant =
      GENERATE("v2", "0", "0x80000000", "0x80400000", "-1.0", "0x7f000000", "0x7fc00000");
  const std::string choose = "v_cmp_lt_f32 vcc, v4, v6\nv_cndmask_b32 v2, " + constant + ", v2, vcc\n";
  for (const auto& [bodies, ulps] :
       {std::pair(&kEstimates, 2), std::pair(&kPowers, 14), std::pair(&kChoices, 0)}) {
    for (const std::string& body : *bodies) {
      const auto repaired =
          results_of(program(choose + body), cases, {.without = features({Feature::NativeFloatEdges})});
      const auto bare = results_of(program(choose + body), cases);
      const auto agree = [&, most = ulps](float x, float y) {
        const int64_t apart = std::abs(int64_t{std::bit_cast<uint32_t>(x)} - std::bit_cast<uint32_t>(y));
        const bool integers = body.find("v_cvt") != std::string::npos;
        return apart <= (std::isnormal(x) && std::isnormal(y) ? most : 0) ||
               (!integers && std::isnan(x) && std::isnan(y));
      };
      const size_t at = std::mismatch(bare.begin(), bare.end(), repaired.begin(), agree).first - bare.begin();
      const auto difference = [&] {
        return fmt::format("{:a} gave {:a}, not {:a}", cases[at][0], bare[at], repaired[at]);
      };
      INFO(choose + body);
      CHECK((at == bare.size() ? "" : difference()) == "");
    }
  }
}

TEST_CASE("a power of one is one") {
  Cases<float> ones(kCases);
  for (auto& operands : ones) operands[0] = 1;
  for (const std::string& body : kPowers) {
    INFO(body);
    CHECK(results_of(program(body), ones) == std::vector<float>(kCases, 1));
  }
}

// A few operations on a case's operands, on constants that tempt a driver, and on choices between those.
class Chain {
 public:
  explicit Chain(uint32_t seed) : random_(seed) {
    for (uint32_t steps = 1 + random_() % 3; steps > 0; --steps) add_step();
  }

  std::string source = "v_mov_b32 v8, v2\n";
  float operator()(size_t /*group*/, float x, float y, float z) const {
    float result = x;
    for (const Step& step : steps_) {
      const Inputs inputs{result, x, y, z};
      result = step.apply(step.operands[0](inputs), step.operands[1](inputs), step.operands[2](inputs));
    }
    return result;
  }

 private:
  using Inputs = std::array<float, 4>;
  using Operand = std::function<float(const Inputs&)>;
  using Apply = float (*)(float, float, float);
  struct Step {
    Apply apply;
    std::array<Operand, 3> operands;
  };

  static float least(float x, float y, float /*unused*/ = 0) {
    x = apply_flushing('*', x, 1.0F, 0.0F), y = apply_flushing('*', y, 1.0F, 0.0F);
    return std::isnan(y) || x < y || (x == y && std::signbit(x)) ? x : y;
  }
  static float greatest(float x, float y, float /*unused*/ = 0) { return -least(-x, -y); }
  static float median(float x, float y, float z) {
    if (std::isnan(x) || std::isnan(y) || std::isnan(z)) return least(least(x, y), z);
    return greatest(least(x, y), least(greatest(x, y), z));
  }

  Operand plain(int vgpr, bool is_constant) {
    constexpr std::array<uint32_t, 8> kConstants{0,          0,          0x80000000, 0x3f800000,
                                                 0x3f800000, 0xbf800000, 0x80400000, 0x7f800000};
    const uint32_t constant = kConstants[random_() % kConstants.size()];
    const uint32_t input = random_() % 4;
    source += is_constant ? fmt::format("v_mov_b32 v{}, {}\n", vgpr, constant)
                          : fmt::format("v_mov_b32 v{}, v{}\n", vgpr, input == 0 ? 8 : 2 * input);
    return [=](const Inputs& inputs) { return is_constant ? std::bit_cast<float>(constant) : inputs[input]; };
  }

  Operand any(int vgpr) {
    const uint32_t kind = random_() % 5;
    const Operand first = plain(vgpr, kind != 0);
    if (kind < 2) return first;
    const Operand second = plain(20, kind != 2);
    const uint32_t bit = 1U << (20 + random_() % 6);
    source +=
        fmt::format("v_and_b32 v21, {}, v4\nv_cmp_eq_u32 vcc, 0, v21\nv_cndmask_b32 v{}, v{}, v20, vcc\n",
                    bit, vgpr, vgpr);
    return [=](const Inputs& inputs) {
      return (std::bit_cast<uint32_t>(inputs[2]) & bit) == 0 ? second(inputs) : first(inputs);
    };
  }

  void add_step() {
    const std::array<std::pair<std::string_view, Apply>, 6> operations{{
        {"v_add_f32 v8, v10, v11", [](float x, float y, float z) { return apply_flushing('+', x, y, z); }},
        {"v_mul_f32 v8, v10, v11", [](float x, float y, float z) { return apply_flushing('*', x, y, z); }},
        {"v_fma_f32 v8, v10, v11, v12",
         [](float x, float y, float z) { return apply_flushing('f', x, y, z); }},
        {"v_min_f32 v8, v10, v11", least},
        {"v_max_f32 v8, v10, v11", greatest},
        {"v_med3_f32 v8, v10, v11, v12", median},
    }};
    const auto [instruction, apply] = operations[random_() % operations.size()];
    const int chained = static_cast<int>(random_() % 2);
    Step& step = steps_.emplace_back(Step{apply, {}});
    for (int n = 0; n < (instruction.ends_with("v12") ? 3 : 2); ++n) {
      if (n == chained) source += fmt::format("v_mov_b32 v{}, v8\n", 10 + n);
      step.operands[n] = n == chained ? [](const Inputs& inputs) { return inputs[0]; } : any(10 + n);
    }
    if (!step.operands[2]) step.operands[2] = [](const Inputs&) { return 0.0F; };
    source += fmt::format("{}\n", instruction);
  }

  std::mt19937 random_;
  std::vector<Step> steps_;
};

TEST_CASE("constants and choices between them give the same results as any other operands", "[.gpu]") {
  const Chain chain(GENERATE(range(0U, 600U)));
  INFO(chain.source);
  check_exact<float>(program(chain.source), chain);
}

TEST_CASE("a mode that a loop changes holds from the next trip on") {
  const Snippet snippet = program(R"(
          s_mov_b32 s9, 0
      trip:
          v_mul_f32 v8, v2, v4
          s_round_mode 3
          s_add_u32 s9, s9, 1
          s_and_b32 s10, s8, 1
          s_cmp_le_u32 s9, s10
          s_cbranch_scc1 trip)",
                                  0xf0);
  check_exact<float>(snippet, [](size_t group, float x, float y, float z) {
    return apply('*', group % 2 == 0 ? FE_TONEAREST : FE_TOWARDZERO, x, y, z);
  });
}

TEST_CASE("the division helpers give the correctly rounded quotient") {
  const auto quotient = [](size_t, auto x, auto y, auto) { return x / y; };
  check_exact<float>(program(kDivideSingles, 0xf0), quotient);
  check_exact<double>(program(kDivideDoubles), quotient);
}

TEST_CASE("a double's fraction stays below one, and its scaling rounds once") {
  const auto fraction = [](size_t, double x, double, double) {
    return std::min(x - std::floor(x), std::nextafter(1.0, 0.0));
  };
  check_exact<double>(program("v_fract_f64 v[8:9], v[2:3]"), fraction);
  for (const int exponent : {-1100, -1023, -1022, -3, 0, 6, 1023, 1024}) {
    CAPTURE(exponent);
    const auto scaled = [&](size_t, double x, double, double) { return std::ldexp(x, exponent); };
    check_exact<double>(program("v_ldexp_f64 v[8:9], v[2:3], " + std::to_string(exponent)), scaled);
  }
}

TEST_CASE("a mixed fma rounds to a half once, however little breaks the tie") {
  // Midway between the halves 1 and 1 + 2^-10, and between that and the next.
  constexpr std::array kTies{0x1.002p0F, 0x1.006p0F};
  Cases<float> cases;
  std::vector<float> expected;
  for (int n = 0; n < 512; ++n) {
    const float tie = kTies[n % 2];
    const float little = std::ldexp(n / 2 % 2 == 0 ? 1.0F : -1.0F, -14 - n / 8 * 7 / 4);
    cases.push_back(n / 4 % 2 == 0 ? std::array{little, std::abs(little), tie}
                                   : std::array{tie, 1.0F, little});
    expected.push_back(tie + std::copysign(0x1p-11F, little));
  }
  const Snippet snippet = program("v_mov_b32 v8, 0\nv_fma_mixlo_f16 v8, v2, v4, v6\nv_cvt_f32_f16 v8, v8");
  CHECK(results_of(snippet, cases) == expected);
  CHECK(results_of(snippet, cases, {.without = features({Feature::FusedMultiplyAdd})}) == expected);
}

TEST_CASE("a sine reaches one at its peak, and never passes it") {
  Cases<float> cases(kCases);
  for (size_t i = 0; i < kCases; ++i) cases[i][0] = 0.25F - std::ldexp(static_cast<float>(i), -26);
  const std::vector<float> results = results_of(program("v_sin_f32 v8, v2"), cases);
  CHECK(results[0] == 1);
  CHECK(std::ranges::max(results) == 1);
}

TEST_CASE("functions are within a few ulp, near their zeros too") {
  struct Function {
    std::string instruction;
    double (*exact)(double);
    float first;
    float last;
  };
  constexpr double kTurn = 6.283185307179586477;
  const std::array<Function, 6> functions{{
      {"v_sin_f32", [](double x) { return std::sin(kTurn * x); }, -3.1F, 3.3F},
      {"v_cos_f32", [](double x) { return std::cos(kTurn * x); }, -3.1F, 3.3F},
      {"v_log_f32", [](double x) { return std::log2(x); }, 0.4F, 2.3F},
      {"v_exp_f32", [](double x) { return std::exp2(x); }, -20.1F, 20.3F},
      {"v_rsq_f32", [](double x) { return 1 / std::sqrt(x); }, 0.01F, 9.0F},
      {"v_rcp_f32", [](double x) { return 1 / x; }, 0.01F, 9.0F},
  }};
  for (const Function& function : functions) {
    Cases<float> cases(kCases);
    for (size_t i = 0; i < kCases; ++i)
      cases[i][0] = std::lerp(function.first, function.last, static_cast<float>(i) / (kCases - 1));
    const std::vector<float> results = results_of(program(function.instruction + " v8, v2"), cases);
    double worst = 0;
    for (size_t i = 0; i < kCases; ++i) {
      const double exact = function.exact(cases[i][0]);
      // The double nearest to a whole turn misses it.
      const double ulp = std::max(std::ldexp(1.0, std::ilogb(exact) - 23), 1e-14);
      const double error = std::abs(results[i] - exact) / ulp;
      if (!(error <= worst)) worst = std::isnan(error) ? HUGE_VAL : error;
    }
    INFO(function.instruction);
    CHECK(worst <= 4);
  }
}

TEST_CASE("fast mode agrees on ordinary numbers and needs no routines") {
  const Snippet snippet = program(R"(
      v_mad_f32 v10, v2, v4, -v6
      v_max_f32 v10, v10, v2
      v_mul_f32_e64 v11, |v4|, v6 clamp
      v_cvt_f16_f32 v11, v11
      v_add_f16 v11, v11, v11
      v_fma_mix_f32 v10, v11, v2, v10 op_sel_hi:[1,0,0]
      v_sin_f32 v11, v6
      v_rcp_f32 v12, v4
      v_fmac_f32 v10, v11, v12
      v_cvt_pkrtz_f16_f32 v11, v2, v4
      v_fma_mix_f32 v8, v11, 1.0, v10 op_sel:[1,0,0] op_sel_hi:[1,0,0])");
  Cases<float> cases;
  for (int i = 0; i < 64; ++i) cases.push_back({i / 8.0F - 4, 1 + i / 16.0F, i / 32.0F - 1});
  const std::vector<float> exact = results_of(snippet, cases);
  const std::vector<float> fast = results_of(snippet, cases, {.fast_math = true});
  for (size_t i = 0; i < cases.size(); ++i) CHECK(fast[i] == Approx(exact[i]).margin(1e-3));
  CHECK(count(compile(snippet, {.fast_math = true, .compile_only = true}), spv::OpFunctionCall) == 0);
}

TEST_CASE("a target with float controls gets the host's own instructions") {
  const RunOptions desktop{.target = with_float_controls()};
  for (const Arithmetic& arithmetic : kArithmetic) {
    for (const uint32_t float_mode : {0x00, 0xf0}) {
      for (const std::string& instruction : {arithmetic.singles, arithmetic.doubles}) {
        const Outcome outcome = compile(program(instruction, float_mode), desktop);
        CHECK(count(outcome, spv::OpFunctionCall) == 0);
        CHECK(outcome.variant.required_features.has(float_mode == 0 ? Feature::DenormFlush32
                                                                    : Feature::DenormPreserve32));
        CHECK(outcome.variant.approximations.empty());
      }
    }
  }
}

// No denormal arises here, so any driver can stand for one that keeps them.
TEST_CASE("a double's fraction and its scaling by a constant need no emulation") {
  const Snippet snippet = program("v_fract_f64 v[8:9], v[2:3]\nv_ldexp_f64 v[8:9], v[8:9], 6");
  CHECK(count(compile(snippet, {.target = with_float_controls()}), spv::OpFunctionCall) == 0);

  Cases<double> cases{{2.75}, {-2.75}, {-0x1p-60}, {0x1p60}};
  cases.resize(64);
  std::vector<double> expected{48, 16, std::nextafter(64.0, 0.0), 0};
  expected.resize(cases.size());
  CHECK(results_of(snippet, cases, {.with = features({Feature::ImplicitPreserve64})}) == expected);
}

TEST_CASE("a loop that puts MODE back costs nothing outside the change") {
  const Snippet snippet = program(R"(
      trip:
          v_mul_f32 v2, v2, v4
          s_denorm_mode 15
          s_denorm_mode 12
          s_sub_u32 s8, s8, 1
          s_cbranch_scc0 trip
          v_mov_b32 v8, v2)");
  CHECK(count(compile(snippet, {.target = with_float_controls()}), spv::OpFunctionCall) == 0);
}

TEST_CASE("what a target cannot give is refused or listed by name") {
  const auto without = [](Feature feature) {
    return RunOptions{.without = features({feature}), .compile_only = true};
  };
  const Outcome refused = compile(program("v_rcp_f64 v[8:9], v[2:3]"), without(Feature::Float64));
  REQUIRE(refused.error);
  CHECK(refused.error->code == ErrorCode::UnsupportedTarget);
  CHECK_THAT(refused.error->message, Catch::Contains("shaderFloat64"));

  for (const auto& [instruction, name] :
       {std::pair("v_add_f32 v8, v2, v4", "float_specials"), std::pair("v_exp_f32 v8, v2", "transcendentals"),
        std::pair("s_getreg_b32 s9, hwreg(HW_REG_HW_ID1)\nv_mov_b32 v8, s9", "hardware_registers")}) {
    const Outcome outcome = compile(program(instruction), without(Feature::PreserveSpecials32));
    REQUIRE(!outcome.variant.approximations.empty());
    CHECK(outcome.variant.approximations.back().name == name);
  }
}

}  // namespace
}  // namespace shaderd::test
