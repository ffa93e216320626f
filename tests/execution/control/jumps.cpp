#include <fmt/core.h>

#include <catch2/catch.hpp>

#include "execution/snippet.h"

namespace shaderd::test {
namespace {

constexpr const char* kStore = R"(
    v_mov_b32 v2, s20
    v_lshlrev_b32 v2, 2, v2
    buffer_store_dword v1, v2, s[0:3], 0 offen
    s_endpgm
)";

// Each of `groups` groups is one lane, with its id in s20, and stores v1.
struct Groups : Snippet {
  explicit Groups(uint32_t count) : Snippet({}, 32), out(output(count)) {
    groups = {count, 1, 1};
    shader.compute.group_size = {1, 1, 1};
    shader.compute.group_id_enabled = {true, false, false};
  }

  Outcome run(const std::string& body, const std::string& after = {}) {
    source =
        fmt::format("s_mov_b32 s20, s{}\nv_mov_b32 v1, 1\n{}{}{}", user_data.size(), body, kStore, after);
    return Snippet::run();
  }
  Words results(const std::string& body, const std::string& after = {}) {
    return run(body, after).words(out);
  }

  uint64_t out;
};

std::string address_of(const std::string& label, int sgpr) {
  return fmt::format(
      "s_getpc_b64 s[{0}:{1}]\nfrom_{2}{0}:\ns_add_u32 s{0}, s{0}, {2}-from_{2}{0}\ns_addc_u32 s{1}, s{1}, "
      "0\n",
      sgpr, sgpr + 1, label);
}

}  // namespace

TEST_CASE("a table of 64-bit offsets is a switch, also inside a loop") {
  Groups shader(6);
  shader.code_address = 0x2'ffff'ff00;
  const std::string body = "s_mov_b32 s21, 1\nagain:\ns_min_u32 s10, s20, 3\ns_lshl_b32 s10, s10, 3\n" +
                           address_of("table", 12) + R"(
    s_load_dwordx2 s[14:15], s[12:13], s10
    s_branch dispatch
  early:
    v_add_nc_u32 v1, 7, v1
    s_branch done
  dispatch:
    s_getpc_b64 s[12:13]
  base:
    s_add_u32 s12, s12, s14
    s_addc_u32 s13, s13, s15
    s_setpc_b64 s[12:13]
    .fill 64, 4, 0xffffffff
  twice:
    v_lshlrev_b32 v1, 1, v1
  once:
    v_lshlrev_b32 v1, 1, v1
  done:
    s_sub_u32 s21, s21, 1
    s_cbranch_scc0 again)";
  CHECK(shader.results(body, "table: .quad twice-base, early-base, once-base, once-base\n") ==
        Words{16, 15, 4, 4, 4, 4});
}

TEST_CASE("calls return to their own callers, through nesting and a moved link register") {
  Groups shader(2);
  const std::string body = R"(
    s_call_b64 s[30:31], outer
    s_bitcmp1_b32 s20, 0
    s_cbranch_scc0 skip
  )" + address_of("inner", 12) +
                           R"(
    s_swappc_b64 s[30:31], s[12:13]
  skip:)";
  const std::string callees = R"(
  outer:
    v_writelane_b32 v9, s30, 0
    v_writelane_b32 v9, s31, 1
    s_call_b64 s[30:31], inner
    v_add_nc_u32 v1, 2, v1
    s_call_b64 s[30:31], inner
    v_readlane_b32 s34, v9, 0
    v_readlane_b32 s35, v9, 1
    s_setpc_b64 s[34:35]
  inner:
    v_mul_lo_u32 v1, v1, 10
    s_setpc_b64 s[30:31]
  )";
  CHECK(shader.results(body, callees) == Words{120, 1200});
}

TEST_CASE("a callee can be chosen by a select or by a branch") {
  const std::string choice = GENERATE("s_cselect_b64 s[12:13], s[12:13], s[14:15]\n",
                                      "s_cbranch_scc1 chosen\ns_mov_b64 s[12:13], s[14:15]\nchosen:\n");
  Groups shader(2);
  const std::string body = address_of("odd", 12) + address_of("even", 14) + "s_bitcmp1_b32 s20, 0\n" +
                           choice + "s_swappc_b64 s[30:31], s[12:13]";
  const std::string callees =
      "odd: v_mov_b32 v1, 11\ns_setpc_b64 s[30:31]\neven: v_mov_b32 v1, 22\ns_setpc_b64 s[30:31]\n";
  CHECK(shader.results(body, callees) == Words{22, 11});
}

TEST_CASE("callees outside the shader are read from guest memory") {
  Groups shader(3);
  const uint64_t add = shader.place(assemble("v_add_nc_u32 v1, 0x1000, v1\ns_setpc_b64 s[30:31]", 32));
  const uint64_t look_up = shader.place(assemble(address_of("datum", 40) + R"(
    s_load_dword s40, s[40:41], 0
    v_mul_lo_u32 v1, v1, s40
    s_setpc_b64 s[30:31]
    datum: .long 9)",
                                                 32));
  const auto table = [&](std::initializer_list<uint64_t> addresses) {
    Words words;
    for (const uint64_t address : addresses)
      words.insert(words.end(), {static_cast<uint32_t>(address), static_cast<uint32_t>(address >> 32)});
    return shader.place(words);
  };

  SECTION("from user data, twice") {
    shader.push_pointer(add);
    CHECK(shader.results("s_swappc_b64 s[30:31], s[4:5]\ns_swappc_b64 s[30:31], s[4:5]") == Words(3, 0x2001));
  }
  SECTION("from a pointer") {
    shader.push_pointer(table({add, look_up}));
    CHECK(shader.results("s_load_dwordx2 s[12:13], s[4:5], 8\ns_swappc_b64 s[30:31], s[12:13]") ==
          Words(3, 9));
  }
  SECTION("from a table") {
    shader.push_pointer(table({add, look_up}));
    CHECK(
        shader.results("s_and_b32 s10, s20, 1\ns_lshl_b32 s10, s10, 3\ns_load_dwordx2 s[12:13], s[4:5], s10\n"
                       "s_swappc_b64 s[30:31], s[12:13]") == Words{0x1001, 9, 0x1001});
  }
  SECTION("from a table that is loaded coherently") {
    shader.push_pointer(table({add, look_up}));
    CHECK(shader.results(
              "s_and_b32 s10, s20, 1\ns_lshl_b32 s10, s10, 3\ns_load_dwordx2 s[12:13], s[4:5], s10 glc\n"
              "s_swappc_b64 s[30:31], s[12:13]") == Words{0x1001, 9, 0x1001});
  }
  SECTION("unless they are not mapped") {
    shader.push_pointer(0x7000'0000);
    const Outcome outcome = shader.run("s_swappc_b64 s[30:31], s[4:5]");
    REQUIRE(outcome.error);
    CHECK(outcome.error->code == ErrorCode::UnmappedMemory);
    CHECK(outcome.error->address == 0x7000'0000);
  }
}

TEST_CASE("jumps that cannot be followed are refused with their instruction") {
  const auto [body, code] = GENERATE(table<std::string, ErrorCode>({
      {"s_setpc_b64 s[20:21]", ErrorCode::Unsupported},
      {"self: s_call_b64 s[30:31], self", ErrorCode::LimitExceeded},
      {"s_branch 1000", ErrorCode::BranchOutOfRange},
      {"s_cbranch_scc0 -4", ErrorCode::BranchOutOfRange},
      {"s_endpgm_saved", ErrorCode::Unsupported},
  }));
  const Outcome outcome = Groups(1).run(body);
  REQUIRE(outcome.error);
  CHECK(outcome.error->code == code);
  CHECK(outcome.error->offset == 8);
  CHECK(outcome.error->words.size() == 1);
}

}  // namespace shaderd::test
