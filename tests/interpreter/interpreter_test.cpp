// The interpreter by itself, where no device could stand as its reference.

#include <catch2/catch.hpp>
#include <fstream>
#include <numeric>
#include <random>
#include <sstream>

#include "interpreter/formats.h"
#include "tests/interpreter/harness_device.h"

namespace shaderd::test {
namespace {

using interpreter::Choices;

// The first words of the snippet's output, which is s[0:3].
Words interpreted(Snippet snippet, size_t count, Choices choices = {}) {
  const uint64_t output = snippet.output(count);
  const Result<interpreter::Run> run = interpreter::interpret(case_of(snippet), {choices});
  if (!run) throw std::runtime_error(run.error().message);
  Words words;
  for (size_t i = 0; i < count; ++i) words.push_back(check::word_at(run->memory, output + 4 * i));
  return words;
}

Snippet in_groups(std::string source, uint32_t groups, uint32_t threads) {
  Snippet snippet(std::move(source), 32);
  snippet.groups = {groups, 1, 1};
  snippet.shader.compute = {.group_size = {threads, 1, 1}, .group_id_enabled = {true}, .lds_bytes = 256};
  return snippet;
}

TEST_CASE("bad and endless code gets a typed error") {
  using enum ErrorCode;
  const auto [source, code, offset] = GENERATE(table<std::string, ErrorCode, std::optional<uint32_t>>({
      {"s_nop 0\n.long 0xffffffff", UnknownOpcode, 4},
      {"s_nop 0\n1: s_branch 1b", LimitExceeded, 4},
      {"s_branch 100", BranchOutOfRange, std::nullopt},
      {"s_branch 0\ns_code_end", TruncatedCode, 4},
      {"s_mov_b64 s[0:1], 64\ns_setpc_b64 s[0:1]", BranchOutOfRange, std::nullopt},
      {"s_sendmsghalt 1", Unsupported, 0},
      {"v_interp_mov_f32 v1, p0, attr0.x", Unsupported, 0},
      {"exp mrt0 v0, v0, v0, v0", Unsupported, 0},
  }));
  CAPTURE(source);
  const Result<interpreter::Run> run = interpreter::interpret(case_of(Snippet(source)), {.step_limit = 1000});
  REQUIRE(!run);
  CHECK(run.error().code == code);
  CHECK(run.error().offset == offset);
}

TEST_CASE("a dispatch past the limit is refused before it starts") {
  Snippet snippet;
  snippet.groups = {~0U, ~0U, ~0U};
  CHECK(interpreter::interpret(case_of(snippet)).error().code == ErrorCode::LimitExceeded);
}

TEST_CASE("any words run to an end or to an error") {
  std::mt19937 random(1);
  std::vector<Words> instructions;
  std::ifstream file(SHADERD_TESTS_DIR "/corpus/opcodes.tsv");
  std::string line;
  for (std::getline(file, line); std::getline(file, line);) {
    std::istringstream text(line.substr(line.rfind('\t')));
    instructions.emplace_back();
    for (uint32_t word = 0; text >> std::hex >> word;) instructions.back().push_back(word);
  }
  Snippet snippet;
  snippet.shader.scratch_bytes = 64;
  snippet.shader.compute.lds_bytes = 256;
  snippet.output(256);
  const uint64_t texels = snippet.place(Words(1024, 0x3f000000));
  snippet.images.push_back({.address = texels, .width = 4, .height = 4, .depth = 6, .levels = 3});
  size_t finished = 0;
  for (const Words& instruction : instructions) {
    for (int round = 0; round < 4; ++round) {
      // The examples take their T# from s8 and their S# from s16.
      snippet.user_data.resize(4);
      while (snippet.user_data.size() < 24) snippet.user_data.push_back(random());
      snippet.user_data[8] = texels >> 8;
      snippet.user_data[9] = random() % 183 << 20;
      snippet.user_data[11] &= 0xffff0fff;
      snippet.user_data[12] &= 7;
      snippet.code = instruction;
      if (round != 0) snippet.code[random() % instruction.size()] ^= 1U << random() % 32;
      snippet.code.push_back(0xbf810000);
      const auto run = interpreter::interpret(case_of(snippet), {{.garbage = true, .seed = random()}, 100});
      CHECK((run || run.error().code < ErrorCode::InvalidSpirv));
      finished += static_cast<bool>(run);
    }
  }
  CHECK(finished > 2 * instructions.size());
}

TEST_CASE("a wave that spins on memory lets a later group run") {
  const Snippet snippet = in_groups(R"(
      v_mov_b32 v1, 7
      s_cmp_eq_u32 s4, 2
      s_cbranch_scc0 1f
      buffer_store_dword v1, off, s[0:3], 0
  1:  s_buffer_load_dword s5, s[0:3], 0 glc
      s_cmp_eq_u32 s5, 7
      s_cbranch_scc0 1b
      buffer_atomic_add v1, off, s[0:3], 0 offset:4)",
                                    3, 1);
  CHECK(interpreted(snippet, 2) == Words{7, kUnwritten + 21});
}

TEST_CASE("barriers count arrivals wherever they are, and not waves that have ended") {
  const Snippet snippet = in_groups(R"(
      v_readfirstlane_b32 s5, v0
      v_mov_b32 v1, 0
      v_mov_b32 v2, 42
      s_cmp_eq_u32 s5, 32
      s_cbranch_scc1 2f
      s_cmp_eq_u32 s5, 64
      s_cbranch_scc1 1f
      s_barrier
      ds_read_b32 v2, v1
      buffer_store_dword v2, off, s[0:3], 0
      s_endpgm
  1:  ds_write_b32 v1, v2
      s_barrier
  2:)",
                                    1, 96);
  const auto order = GENERATE(Choices::Order::Launch, Choices::Order::Reverse, Choices::Order::Shuffled);
  CHECK(interpreted(snippet, 1, {order}) == Words{42});
}

TEST_CASE("ds_ordered_count serves waves in the order of their launch") {
  const Snippet snippet = in_groups(R"(
      s_mov_b32 m0, 0
      v_mov_b32 v1, 1
      ds_ordered_count v1, v1 offset:0x300 gds
      v_lshrrev_b32 v0, 5, v0
      v_lshl_add_u32 v0, s4, 1, v0
      v_lshlrev_b32 v0, 2, v0
      buffer_store_dword v1, v0, s[0:3], 0 offen)",
                                    12, 64);
  Words tickets(24);
  std::iota(tickets.begin(), tickets.end(), 0);
  CHECK(interpreted(snippet, 24, {Choices::Order::Shuffled}) == tickets);
}

TEST_CASE("the halves of a wave64 share the VGPRs from first_shared_vgpr on") {
  Snippet snippet(R"(
      s_mov_b32 exec_hi, 0
      v_add_nc_u32 v8, 100, v0
      s_not_b64 exec, exec
      v_and_b32 v0, 31, v0
      v_lshlrev_b32 v0, 2, v0
      buffer_store_dword v8, v0, s[0:3], 0 offen)");
  snippet.shader.first_shared_vgpr = 8;
  CHECK(interpreted(snippet, 2) == Words{100, 101});
}

TEST_CASE("an image store follows its selectors as the hardware does") {
  const auto [selectors, expected] = GENERATE(table<uint32_t, std::vector<double>>({
      {07654, {1}},
      {07456, {4}},
      {07654, {1, 4}},
      {01054, {1, 2}},
      {01045, {2, 1}},
      {07456, {4, 1}},
      {01654, {1, 2, 3, 1}},
      {07456, {3, 2, 1, 4}},
      {07645, {1, 2, 4, 3}},
      {00004, {0, 0, 0, 4}},
  }));
  CAPTURE(selectors);
  const interpreter::Colour stored = interpreter::select_for_store({1, 2, 3, 4}, selectors, expected.size());
  CHECK(std::vector<double>(stored.begin(), stored.begin() + expected.size()) == expected);
}

TEST_CASE("a buffer store gives each channel the first component that selects it") {
  // The data is 1, 2, 3, 4, and the format four unsigned dwords.
  const auto [selectors, expected] =
      GENERATE(table<uint32_t, Words>({{07456, {3, 2, 1, 4}}, {01654, {1, 2, 3, 0}}, {04444, {1, 0, 0, 0}}}));
  CAPTURE(selectors);
  const Snippet snippet = in_groups("s_mov_b32 s3, " + std::to_string(0x3104b000 | selectors) + R"(
      .irp n,1,2,3,4
      v_mov_b32 v\n, \n
      .endr
      buffer_store_format_xyzw v[1:4], off, s[0:3], 0)",
                                    1, 1);
  CHECK(interpreted(snippet, 4) == expected);
}

}  // namespace
}  // namespace shaderd::test
