// Judging a device, tracing a difference to its instruction, and reducing the case.

#include <fmt/core.h>

#include <catch2/catch.hpp>
#include <random>

#include "check/reduce.h"
#include "check/trace.h"
#include "execution/drawing.h"
#include "tests/interpreter/harness_device.h"

namespace shaderd::test {
namespace {

using Kind = check::Judgement::Kind;

// No other line of these tests assembles to either word.
const std::string kRightLine = "v_xnor_b32 v3, v7, v2\n";
const std::string kWrongLine = "v_or_b32 v3, v7, v2\n";

HarnessDevice mistranslating(const std::string& right = kRightLine, const std::string& wrong = kWrongLine) {
  HarnessDevice device;
  device.mistake = {assemble(right)[0], assemble(wrong)[0]};
  return device;
}

// Every line feeds the result, in v1 to v8.
std::string filler(size_t lines, uint32_t seed) {
  std::mt19937 random(seed);
  std::string text;
  for (size_t i = 0; i < lines; ++i) {
    const unsigned to = 1 + random() % 8, from = 1 + (to + random() % 7) % 8;
    text += i % 3 == 0 ? fmt::format("v_add_nc_u32 v{0}, {1}, v{0}\n", to, random())
                       : fmt::format("v_lshl_add_u32 v{0}, v{1}, {2}, v{0}\n", to, from, random() % 5);
  }
  return text;
}

std::string start_from(const std::string& seed) {
  return fmt::format(
      "v_mov_b32 v9, {}\n.irp n,1,2,3,4,5,6,7,8\nv_mad_u32_u24 v\\n, v9, 0x9e377\\n, \\n\n.endr\n", seed);
}

const std::string kStoreAll = R"(
    v_lshl_add_u32 v0, s4, 7, v0
    v_lshlrev_b32 v0, 5, v0
    buffer_store_dwordx4 v[1:4], v0, s[0:3], 0 offen
    buffer_store_dwordx4 v[5:8], v0, s[0:3], 0 offen offset:16
)";

v1::Case dispatch_of(const std::string& source) {
  Snippet snippet(source);
  snippet.shader.compute = {.group_size = {128, 1, 1}, .group_id_enabled = {true}, .lds_bytes = 512};
  snippet.groups = {2, 1, 1};
  snippet.output(size_t{2} * 128 * 8);
  return case_of(snippet);
}

check::Divergence traced(const v1::Case& test, HarnessDevice device) {
  const check::Judgement judgement = judged(test, device);
  REQUIRE(judgement.kind == Kind::Differs);
  const std::optional<check::Divergence> found = check::trace(test, judgement, device, {});
  REQUIRE(found);
  return *found;
}

uint32_t bytes_in(const std::string& source) { return 4 * assemble(source).size(); }

TEST_CASE("a wrong instruction among a thousand words is named, and all the others reduced away") {
  const std::string before = start_from("v0") + filler(300, 1);
  const v1::Case test = dispatch_of(before + kRightLine + filler(250, 2) + kStoreAll);
  REQUIRE(test.requests(0).shader().code_size() >= 1000);
  CHECK(disagreement(test) == "");

  HarnessDevice device = mistranslating();
  const check::Divergence found = traced(test, device);
  CHECK(found.probe == check::Probe{bytes_in(before), operand::kVgpr0 + 3});
  CHECK(found.author.lane == 0);
  CHECK(found.expected != found.actual);

  v1::Case latest;
  const Result<check::Reduction> reduced =
      check::reduce(test, device, {}, [&](const v1::Case& smaller) { latest = smaller; });
  REQUIRE(reduced);
  CHECK(latest.SerializeAsString() == reduced->test.SerializeAsString());
  CHECK(reduced->instructions_after < 20);
  CHECK(std::ranges::count(reduced->test.requests(0).shader().code(), device.mistake->first) == 1);
  CHECK(judged(reduced->test, device).kind == Kind::Differs);
  // It is now a test of the fault.
  CHECK(reduced->test.expect_size() > 0);
  CHECK(run(reduced->test).problem() == "");
}

TEST_CASE("the trace finds the one lane and trip in which a result is wrong") {
  // An instruction earlier in the loop then reads the wrong value, and the code finds a constant by its
  // address.
  const std::string before = start_from("v0") + R"(
      s_getpc_b64 s[8:9]
      s_load_dword s6, s[8:9], 0x400
      v_lshl_add_u32 v9, s4, 7, v0
      s_mov_b32 s5, 0
  1:  v_add_nc_u32 v4, v4, v3
      v_add_nc_u32 v7, s5, v9
      v_cmp_ne_u32 vcc, 258, v7
      v_cndmask_b32 v7, 0, -1, vcc
      v_mov_b32 v2, -1
  )";
  const std::string after =
      "s_add_u32 s5, s5, 1\ns_cmp_lt_u32 s5, 4\ns_cbranch_scc1 1b\nv_add_nc_u32 v1, s6, v1\n";
  const v1::Case test =
      dispatch_of(before + kRightLine + after + kStoreAll + "s_endpgm\n.fill 256, 4, 0x12345678");
  const check::Divergence found = traced(test, mistranslating());
  CHECK(found.probe.offset == bytes_in(before));
  CHECK(found.author.thread.group[0] == 1);
  CHECK(found.author.wave == 1);
  CHECK(found.author.lane == 63);
  CHECK(std::pair(found.expected, found.actual) == std::pair(0U, ~0U));
}

TEST_CASE("the trace names a scalar register, or a mask") {
  const auto [right, wrong, code] = GENERATE(table<std::string, std::string, unsigned>({
      {"s_nand_b32 s6, s4, 3\n", "s_or_b32 s6, s4, 3\n", 6},
      {"v_cmp_le_u32 vcc, 5, v0\n", "v_cmp_lt_u32 vcc, 5, v0\n", operand::kVccLo},
  }));
  const std::string before = start_from("v0") + "s_mov_b32 s6, 0\ns_mov_b64 vcc, 0\n";
  const v1::Case test =
      dispatch_of(before + right + "v_cndmask_b32 v1, v1, v2, vcc\nv_add_nc_u32 v2, s6, v2" + kStoreAll);
  CHECK(traced(test, mistranslating(right, wrong)).probe == check::Probe{bytes_in(before), code});
}

TEST_CASE("the trace tells which stage of a draw is wrong") {
  const int request = GENERATE(0, 1);
  Drawing drawing;
  const std::string before = request == 0 ? kNggPrologue + kCoveringTriangle + start_from("v5")
                                          : "v_interp_mov_f32 v0, p0, attr0.x\n" + start_from("v0");
  drawing.vertex.source =
      (request == 0 ? before + kRightLine : kNggPrologue + kCoveringTriangle + start_from("v5")) +
      "exp pos0 v20, v21, v22, v23 done\nexp param0 v3, v3, v3, v3";
  drawing.pixel.source = (request == 1 ? before + kRightLine : "v_interp_mov_f32 v3, p0, attr0.x\n") +
                         "exp mrt0 v3, v3, v3, v3 done vm";
  drawing.pixel.shader.pixel.input_count = 1;
  drawing.pixel.shader.pixel.inputs[0] = {InputControl::kFlat};
  drawing.target("R32_UINT");
  v1::Case test;
  drawing.to_case(test);
  const check::Divergence found = traced(test, mistranslating());
  CHECK(found.request == request);
  CHECK(found.probe == check::Probe{bytes_in(before), operand::kVgpr0 + 3});
}

TEST_CASE("in a pixel shader the trace names a uniform scalar, but for a mask the instruction that uses it") {
  const auto [right, wrong, is_mask] = GENERATE(table<std::string, std::string, bool>({
      {"s_nand_b32 s6, s6, 3\n", "s_or_b32 s6, s6, 3\n", false},
      {"v_cmp_eq_u32 vcc, v1, v1\n", "v_cmp_ne_u32 vcc, v1, v1\n", true},
  }));
  Drawing drawing;
  drawing.vertex.source = kNggPrologue + kCoveringTriangle + "exp pos0 v20, v21, v22, v23 done";
  const std::string before = "s_mov_b32 s6, 1\ns_mov_b64 vcc, 0\nv_mov_b32 v1, 7\n";
  drawing.pixel.source =
      before + right +
      "v_cndmask_b32 v3, 0, v1, vcc\nv_add_nc_u32 v3, s6, v3\nexp mrt0 v3, v3, v3, v3 done vm";
  drawing.target("R32_UINT");
  v1::Case test;
  drawing.to_case(test);
  CHECK(traced(test, mistranslating(right, wrong)).probe ==
        (is_mask ? check::Probe{bytes_in(before + right), operand::kVgpr0 + 3}
                 : check::Probe{bytes_in(before), 6}));
}

TEST_CASE("reducing a fault of a pixel shader leaves the triangles alone") {
  Drawing drawing;
  drawing.vertex.source =
      kNggPrologue + kCoveringTriangle + "v_mov_b32 v30, 1\nexp pos0 v20, v21, v22, v23 done";
  drawing.pixel.source = start_from("5") + filler(30, 1) + kRightLine + "exp mrt0 v3, v3, v3, v3 done vm";
  drawing.target("R32_UINT");
  v1::Case test;
  drawing.to_case(test);
  HarnessDevice device = mistranslating();
  const Result<check::Reduction> reduced = check::reduce(test, device, {});
  REQUIRE(reduced);
  CHECK(reduced->instructions_after < reduced->instructions_before);
  CHECK(std::ranges::equal(reduced->test.requests(0).shader().code(), test.requests(0).shader().code()));
}

TEST_CASE("logging in whole-quad mode leaves a pixel shader a lane for each invocation") {
  Drawing drawing;
  drawing.vertex.source = kNggPrologue + kCoveringTriangle + "exp pos0 v20, v21, v22, v23 done";
  drawing.pixel.source = R"(
      s_mov_b64 s[8:9], exec
      s_wqm_b64 exec, exec
      v_mov_b32 v3, 7
      s_mov_b64 exec, s[8:9]
      exp mrt0 v3, v3, v3, v3 done vm)";
  drawing.target("R32_UINT");
  v1::Case test;
  drawing.to_case(test);
  const check::Probe probe{8, operand::kVgpr0 + 3};
  const std::optional<check::ProbedCase> probed = check::add_probes(test, 1, {&probe, 1}, {});
  REQUIRE(probed);
  CHECK(run(probed->test).stages[1].variant.wave_model == WaveModel::OneLane);
  CHECK(disagreement(probed->test) == "");
}

TEST_CASE("estimates may differ, but not by much") {
  const std::string start = start_from("v0") + R"(
      v_cvt_f32_u32 v9, v0
      v_mul_f32 v9, 0.013, v9
      v_sin_f32 v1, v9
      v_log_f32 v2, v9
      v_mul_f32 v3, v1, v2
      v_cvt_pkrtz_f16_f32 v4, v1, v3
      v_sqrt_f32 v5, -1.0
  )";
  const std::string right = "v_exp_f32 v6, v9\n";
  const v1::Case test = dispatch_of(start + right + kStoreAll);
  const check::Judgement judgement = judged(test);
  CHECK(judgement.kind == Kind::Agrees);
  CHECK(judgement.actual != judgement.expected);
  CHECK(traced(test, mistranslating(right, "v_exp_f32 v6, v1\n")).probe.offset == bytes_in(start));

  // One part in ten thousand.
  const std::string scale = "v_mul_f32 v6, 0x3fa00000, v6\n";
  HarnessDevice device;
  device.mistake = {0x3fa00000, 0x3fa00419};
  CHECK(judged(dispatch_of(start + right + scale + kStoreAll), device).kind == Kind::Differs);
}

TEST_CASE("a result that depends on order is racy, and one that depends on garbage undefined") {
  const std::string start = start_from("v0") + "v_lshlrev_b32 v10, 2, v0\nv_xor_b32 v11, 256, v10\n";
  const auto kind_of = [&](const std::string& source, HarnessDevice device = {}) {
    return judged(dispatch_of(start + source + kStoreAll), device).kind;
  };
  CHECK(kind_of("ds_write_b32 v10, v1\ns_barrier\nds_read_b32 v2, v11") == Kind::Agrees);
  CHECK(kind_of("ds_write_b32 v10, v1\nds_read_b32 v2, v11") == Kind::Racy);
  CHECK(kind_of("v_mov_b32 v10, 0\nds_write_b32 v10, v10\ns_barrier\nds_add_rtn_u32 v2, v10, v1") ==
        Kind::Racy);
  // This shows only if a wave is interrupted between two neighbouring instructions.
  CHECK(kind_of("v_mov_b32 v10, 0\nv_mov_b32 v11, 1\nds_write_b32 v10, v10\nds_add_u32 v10, v11\n"
                "ds_read_b32 v2, v10") == Kind::Racy);
  // What a device has in a register that was never written is its own affair.
  const std::string undefined = "v_mov_b32 v2, v40\n";
  CHECK(kind_of(undefined, mistranslating(undefined, "v_mov_b32 v2, v1\n")) == Kind::Undefined);
}

TEST_CASE("a refusal is reduced to the instruction that is refused") {
  HarnessDevice device;
  const std::string loop =
      "s_mov_b32 s5, 3\n1:" + filler(40, 3) + "s_rfe_b64 s[0:1]\ns_sub_u32 s5, s5, 1\ns_cbranch_scc0 1b\n";
  const Result<check::Reduction> reduced =
      check::reduce(dispatch_of(start_from("v0") + loop + kStoreAll), device, {});
  REQUIRE(reduced);
  CHECK(reduced->instructions_after <= 2);
  CHECK_THAT(run(reduced->test).problem(), Catch::Contains("s_rfe_b64"));
  CHECK(!check::reduce(dispatch_of(start_from("v0") + kStoreAll), device, {}));
}

}  // namespace
}  // namespace shaderd::test
