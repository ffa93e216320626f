// How shaders reach descriptors and memory: chains, guarded paths, tables and pointers.

#include <fmt/format.h>

#include <algorithm>
#include <catch2/catch.hpp>
#include <set>

#include "execution/resource_support.h"

namespace shaderd::test {
namespace {

constexpr uint32_t kLanes = 32;

// V#s of one dword each, which holds 100 plus the V#'s number.
Words numbered_buffers(Snippet& snippet, uint32_t count, uint32_t stride_words = 4) {
  const uint64_t values = snippet.place(counting(count, 100));
  Words table;
  for (uint32_t n = 0; n < count; ++n) {
    append(table, raw_buffer(values + 4 * n, 4));
    table.resize(table.size() + stride_words - 4, ~0U);
  }
  return table;
}

size_t usable(const Outcome& outcome) {
  return std::count_if(outcome.descriptors.begin(), outcome.descriptors.end(),
                       [](const Descriptor& d) { return d.poison == Poison::None; });
}

bool was_read(const Outcome& outcome, uint64_t address) {
  return std::any_of(outcome.reads.begin(), outcome.reads.end(),
                     [&](AddressRange r) { return address - r.address < r.size; });
}

TEST_CASE("Constants behind a chain arrive in the caller's layout, or stay loads") {
  const uint32_t push_size = GENERATE(128, 12, 0);
  const bool keep = GENERATE(false, true);
  Snippet snippet(R"(
      s_load_dwordx2 s[8:9], s[4:5], 4
      s_load_dwordx2 s[10:11], s[8:9], -4
      s_load_dword s12, s[8:9], s6
      v_mov_b32 v1, s10
      v_mov_b32 v2, s11
      v_mov_b32 v3, s12
      buffer_store_dwordx3 v[1:3], off, s[0:3], 0)",
                  kLanes);
  snippet.shader.keep_constant_loads = keep;
  const uint64_t out = snippet.output(3);
  const uint64_t constants = snippet.place(counting(8, 50));
  // Pointers lose their low two bits and their high sixteen.
  Words root{0};
  append(root, pointer_words((constants + 7) | 0xabcdULL << 48));
  snippet.push_pointer(snippet.place(root));
  snippet.push(Words{14, 0});

  const Outcome outcome = snippet.run(
      {.layout = BindingLayout{.set = 2, .first_binding = 5, .push_offset = 16, .push_size = push_size}});
  CHECK(outcome.words(out) == Words{50, 51, 54});
  CHECK(outcome.variant.push_words <= push_size / 4);
  CHECK(outcome.variant.user_data_read == 0x7f);
  CHECK((find_binding(outcome.variant, BindingKind::Data) != nullptr) == (push_size != 128));
  CHECK((find_binding(outcome.variant, BindingKind::PageTable) != nullptr) == keep);
  CHECK(was_read(outcome, constants + 16) == !keep);
  for (const Binding& binding : outcome.variant.bindings) CHECK((binding.set == 2 && binding.number >= 5));
}

TEST_CASE("A scalar load adds its register and its immediate in 64 bits") {
  Snippet snippet(R"(
      s_load_dwordx2 s[8:9], s[4:5], s6 offset:12
      s_load_dword s10, s[4:5], s6 offset:4
      s_add_u32 s7, s6, 12
      s_load_dword s11, s[4:5], s7
      v_mov_b32 v1, s8
      v_mov_b32 v2, s9
      v_mov_b32 v3, s10
      v_mov_b32 v4, s11
      buffer_store_dwordx4 v[1:4], off, s[0:3], 0)",
                  kLanes);
  snippet.shader.keep_constant_loads = GENERATE(false, true);
  const uint64_t out = snippet.output(4);
  constexpr uint64_t kBase = 0x20'0000'1000;
  snippet.memory[kBase] = counting(4, 10);
  snippet.memory[kBase + 0xffff'fff8] = counting(6, 50);
  snippet.push_pointer(kBase);
  snippet.push(Words{0xffff'fff8});
  CHECK(snippet.run().words(out) == Words{53, 54, 51, 11});
}

TEST_CASE("Descriptors and constants may lie next to the code") {
  Snippet snippet(R"(
      s_getpc_b64 s[4:5]
    here:
      s_add_u32 s4, s4, data - here
      s_addc_u32 s5, s5, 0
      s_load_dwordx2 s[6:7], s[4:5], 0
      s_load_dword s8, s[4:5], 8
      buffer_load_dword v1, off, s[4:7], 0 offset:12
      v_add_nc_u32 v1, s8, v1
      buffer_store_dword v1, off, s[0:3], 0
      s_endpgm
    data:
      .long 16, 0x31016fac, 1000, 234)",
                  kLanes);
  snippet.code_address = 0x3'ffff'ff00;
  const uint64_t out = snippet.output(1);
  CHECK(snippet.run().words(out) == Words{1234});
}

TEST_CASE("An array behind the code needs the page table only where its index has no bound") {
  struct Form {
    const char* load;  // of v1, from the array at s[8:9], by the lane's index in v2 or the wave's in s10
    uint32_t first;
    uint32_t step;
    bool is_bounded;
  };
  const Form form = GENERATE(
      Form{"v_lshlrev_b32 v3, 2, v2 \n global_load_dword v1, v3, s[8:9] offset:4", 1, 1, true},
      Form{R"(v_lshlrev_b32 v3, 2, v2
              v_add_co_u32 v4, vcc_lo, s8, v3
              v_add_co_ci_u32 v5, vcc_lo, s9, 0, vcc_lo
              global_load_dword v1, v[4:5], off)",
           0, 1, true},
      Form{"v_mad_u64_u32 v[4:5], vcc_lo, v2, 12, s[8:9] \n global_load_dword v1, v[4:5], off", 0, 3, true},
      Form{"s_lshl_b32 s10, s10, 2 \n s_load_dwordx2 s[12:13], s[8:9], s10 \n v_mov_b32 v1, s13", 6, 0, true},
      Form{R"(s_lshl_b32 s10, s10, 3
              s_add_u32 s8, s8, s10
              s_addc_u32 s9, s9, 0
              s_load_dword s12, s[8:9], 8
              v_mov_b32 v1, s12)",
           12, 0, true},
      Form{"v_lshlrev_b32 v3, 2, v7 \n global_load_dword v1, v3, s[8:9]", 0, 1, false},
      Form{"v_lshl_add_u32 v3, v2, 2, 8 \n global_load_dword v1, v3, s[8:9] offset:-4", 1, 1, false});
  CAPTURE(form.load);
  // The array straddles a multiple of 4 GiB, and the last lane is idle.
  Snippet snippet(fmt::format(R"(
      v_lshlrev_b32 v6, 2, v0
      buffer_load_dword v7, v6, s[0:3], 0 offen
      s_buffer_load_dword s10, s[0:3], 20
      v_mov_b32 v1, 7
      v_cmpx_gt_u32 31, v7
      v_and_b32 v2, 31, v7
      s_and_b32 s10, s10, 15
      s_getpc_b64 s[8:9]
    here:
      s_add_u32 s8, s8, array - here
      s_addc_u32 s9, s9, 0
      {}
      s_mov_b32 exec_lo, -1
      buffer_store_dword v1, v6, s[4:7], 0 offen
      s_endpgm
    array:
      .long {})",
                              form.load, fmt::join(counting(96, 100), ", ")),
                  kLanes);
  snippet.code_address = 0x3'ffff'ff00;
  snippet.input(counting(kLanes, 0));
  const uint64_t out = snippet.output(kLanes);
  Words expected(kLanes, 7);
  for (uint32_t lane = 0; lane + 1 < kLanes; ++lane) expected[lane] = 100 + form.first + lane * form.step;
  const Outcome outcome = snippet.run();
  CHECK(outcome.words(out) == expected);
  CHECK((find_binding(outcome.variant, BindingKind::PageTable) == nullptr) == form.is_bounded);
}

TEST_CASE("A bad pointer is an error only on a path that the draw takes") {
  // The branch tests user data, which the plan knows, or the group's id, which it does not.
  const auto run = [](std::string_view tested, uint32_t flag, bool has_output = true) {
    Snippet snippet(fmt::format(R"(
        v_mov_b32 v1, 7
        s_cmp_eq_u32 {}, 0
        s_cbranch_scc1 join
        s_load_dwordx2 s[8:9], s[4:5], 0
        s_load_dwordx4 s[8:11], s[8:9], 0
        buffer_load_dword v1, off, s[8:11], 0
      join:
        buffer_store_dword v1, off, s[0:3], 0)",
                                tested),
                    kLanes);
    snippet.shader.compute.group_id_enabled[0] = true;
    snippet.output(1);
    if (!has_output) snippet.user_data[2] = 0;
    snippet.push_pointer(0x5000);
    snippet.push(Words{flag});
    return snippet.run();
  };

  const Outcome ruled_out = run("s6", 0);
  CHECK(ruled_out.words(ruled_out.descriptors.at(0).address) == Words{7});
  CHECK(ruled_out.reads.empty());

  const Outcome unknown = run("s7", 0);
  CHECK(unknown.words(unknown.descriptors.at(0).address) == Words{7});
  CHECK(unknown.descriptors.at(1).poison == Poison::Unmapped);

  for (const Outcome& failed : {run("s6", 1), run("s7", 0, false)}) {
    REQUIRE(failed.error);
    CHECK(failed.error->code == ErrorCode::UnmappedMemory);
    CHECK(failed.error->address == 0x5000);
  }
}

TEST_CASE("A branch on user data picks one descriptor, and the other may be garbage") {
  const uint32_t flag = GENERATE(0, 1);
  Snippet snippet(R"(
      s_cmp_eq_u32 s8, 0
      s_cbranch_scc1 second
      s_load_dwordx4 s[12:15], s[4:5], 0
      s_branch join
    second:
      s_load_dwordx4 s[12:15], s[6:7], 16
    join:
      buffer_load_dword v1, off, s[12:15], 0
      buffer_store_dword v1, off, s[0:3], 0)",
                  kLanes);
  const uint64_t out = snippet.output(1);
  const uint64_t table = snippet.place(numbered_buffers(snippet, 2));
  snippet.push_pointer(flag != 0 ? table : 0);
  snippet.push_pointer(flag != 0 ? 0xbad0'0000 : table);
  snippet.push(Words{flag});
  const Outcome outcome = snippet.run();
  CHECK(outcome.words(out) == Words{101 - flag});
  CHECK(outcome.descriptors.size() == 2);
}

// Each group leaves a V# in s[12:15], from the table at s[4:5] and its id in s8, and gives its first dword.
struct Picking {
  Snippet snippet{"", kLanes};
  uint64_t out;

  Picking(std::string_view pick, uint32_t groups) : out(snippet.output(groups)) {
    snippet.source = fmt::format(R"({}
        buffer_load_dword v1, off, s[12:15], 0
        v_lshlrev_b32 v2, 2, s8
        buffer_store_dword v1, v2, s[0:3], 0 offen)",
                                 pick);
    snippet.shader.compute.group_id_enabled[0] = true;
    snippet.groups[0] = groups;
  }

  Outcome run(const Words& table, uint32_t extra = 0, const RunOptions& options = {}) {
    snippet.user_data.resize(4);
    snippet.push_pointer(snippet.place(table));
    snippet.push(Words{extra, 0x31016fac});
    return snippet.run(options);
  }
};

TEST_CASE("A table is bounded by what is known of its key") {
  struct Idiom {
    const char* code;
    uint32_t records;
    uint32_t (*key)(uint32_t);
  };
  const Idiom idiom = GENERATE(values<Idiom>({
      {"s_and_b32 s9, s8, 3", 4, [](uint32_t id) { return id & 3; }},
      {"s_bfe_u32 s9, s8, 0x20001", 4, [](uint32_t id) { return id >> 1 & 3; }},
      {"s_min_u32 s9, s8, 5", 6, [](uint32_t id) { return std::min(id, 5U); }},
      {"s_sub_i32 s9, s8, 3\ns_max_i32 s9, s9, 0\ns_min_i32 s9, s9, 6", 7,
       [](uint32_t id) { return std::clamp(id, 3U, 9U) - 3; }},
      {"s_cmp_lt_u32 s8, 4\ns_cselect_b32 s9, s8, 4", 5, [](uint32_t id) { return std::min(id, 4U); }},
      {"s_mul_hi_u32 s9, s8, 0xcccccccd\ns_lshr_b32 s9, s9, 2\ns_mul_i32 s9, s9, 5\ns_sub_u32 s9, s8, s9", 5,
       [](uint32_t id) { return id % 5; }},
      {"s_lshr_b32 s9, s8, 1\ns_mul_hi_u32 s9, s9, 0x92492493\ns_lshr_b32 s9, s9, 2\ns_mul_i32 s9, s9, "
       "-14\ns_add_u32 s9, s8, s9",
       14, [](uint32_t id) { return id % 14; }},
      {"s_and_b32 s9, s8, 3\ns_sub_u32 s9, 9, s9", 4, [](uint32_t id) { return 9 - (id & 3); }},
      {"s_bitcmp1_b32 s8, 0\ns_cselect_b32 s9, 11, 2", 2, [](uint32_t id) { return id % 2 != 0 ? 11U : 2U; }},
  }));
  CAPTURE(idiom.code);
  // So few records need no descriptor indexing.
  const Features without = GENERATE(Features{}, features({Feature::DescriptorIndexing}));
  Picking picking(fmt::format("{}\ns_mul_i32 s9, s9, 48\ns_load_dwordx4 s[12:15], s[4:5], s9", idiom.code),
                  20);
  const Outcome outcome = picking.run(numbered_buffers(picking.snippet, 40, 12), 0, {.without = without});
  Words expected;
  for (uint32_t id = 0; id < 20; ++id) expected.push_back(100 + idiom.key(id));
  CHECK(outcome.words(picking.out) == expected);
  CHECK(usable(outcome) == 1 + idiom.records);
  CHECK(find_binding(outcome.variant, BindingKind::FaultBuffer) == nullptr);
}

TEST_CASE("A table with no bound in the code ends with its V#, a clamp in user data, or memory") {
  if (skip_without(Feature::DescriptorIndexing)) return;
  SECTION("its V#") {
    Picking picking("s_lshl_b32 s9, s8, 4\ns_buffer_load_dwordx4 s[12:15], s[4:7], s9", 5);
    const Outcome outcome = picking.run(numbered_buffers(picking.snippet, 40), 3 * 16);
    CHECK(outcome.words(picking.out) == Words{100, 101, 102, 0, 0});
    CHECK(usable(outcome) == 4);
  }
  SECTION("a clamp") {
    Picking picking("s_min_u32 s9, s8, s6\ns_lshl_b32 s9, s9, 4\ns_load_dwordx4 s[12:15], s[4:5], s9", 5);
    const Outcome outcome = picking.run(numbered_buffers(picking.snippet, 40), 2);
    CHECK(outcome.words(picking.out) == Words{100, 101, 102, 102, 102});
    CHECK(usable(outcome) == 4);
  }
  SECTION("memory, and a key past that is reported") {
    Picking picking("s_lshl_b32 s9, s8, 4\ns_load_dwordx4 s[12:15], s[4:5], s9", 302);
    const Outcome outcome =
        picking.run(numbered_buffers(picking.snippet, 300), 0, {.passes_misses_back = false});
    Words expected = counting(300, 100);
    expected.resize(302);
    CHECK(outcome.words(picking.out) == expected);
    std::set<uint32_t> missed(outcome.table_misses.begin(), outcome.table_misses.end());
    CHECK(missed == std::set<uint32_t>{300 * 16, 301 * 16});
  }
}

TEST_CASE("A table goes on past a hole") {
  if (skip_without(Feature::DescriptorIndexing)) return;
  // Groups 0 and 1 pick the first record, and 2 and 3 one that lies past 64 KiB of unmapped memory.
  const bool has_bound = GENERATE(true, false);
  Picking picking(fmt::format("s_lshr_b32 s9, s8, 1\ns_mul_i32 s9, s9, s6\ns_lshl_b32 s9, s9, 4\n{}",
                              has_bound ? "s_mov_b32 s6, 0x10020\ns_buffer_load_dwordx4 s[12:15], s[4:7], s9"
                                        : "s_load_dwordx4 s[12:15], s[4:5], s9"),
                  4);
  constexpr uint64_t kTable = 0x7'0000'0000;
  const Words records = numbered_buffers(picking.snippet, 2);
  picking.snippet.memory[kTable] = {records.begin(), records.begin() + 4};
  picking.snippet.memory[kTable + 0x10010] = {records.begin() + 4, records.end()};
  picking.snippet.push_pointer(kTable);
  picking.snippet.push(Words{0x1001, 0x31016fac});
  const Outcome outcome = picking.snippet.run();
  CHECK(outcome.words(picking.out) == Words{100, 100, 101, 101});
  CHECK(outcome.attempts == (has_bound ? 1 : 2));
}

TEST_CASE("Equal records share a slot, bad ones are poisoned, and neither makes a variant") {
  if (skip_without(Feature::DescriptorIndexing)) return;
  Picking picking("s_and_b32 s9, s8, 7\ns_lshl_b32 s9, s9, 4\ns_load_dwordx4 s[12:15], s[4:5], s9", 8);
  const Words clean = numbered_buffers(picking.snippet, 8);
  Words dirty(clean.begin(), clean.begin() + 7 * 4);
  std::copy_n(clean.begin(), 4, dirty.begin() + 4);
  dirty[2 * 4 + 3] |= 0x90000000;
  dirty[3 * 4 + 3] &= ~0x7f000U;
  dirty[4 * 4 + 2] = 0;
  dirty[5 * 4 + 1] |= 12 << 16;

  const Outcome outcome = picking.run(dirty);
  CHECK(outcome.words(picking.out) == Words{100, 100, 0, 0, 0, 105, 106, 0});
  CHECK(usable(outcome) == 1 + 3);
  for (const Poison reason : {Poison::BadType, Poison::BadFormat, Poison::Null, Poison::Unmapped}) {
    CHECK(std::any_of(outcome.descriptors.begin(), outcome.descriptors.end(),
                      [&](const Descriptor& d) { return d.poison == reason; }));
  }
  CHECK(picking.run(clean).specialisation == outcome.specialisation);
}

TEST_CASE("Descriptors that meet at joins are picked as the paths were") {
  if (skip_without(Feature::DescriptorIndexing)) return;
  const auto picked = [](std::string_view code) {
    Picking picking(code, 6);
    const Outcome outcome = picking.run(numbered_buffers(picking.snippet, 8));
    CHECK(find_binding(outcome.variant, BindingKind::PageTable) == nullptr);
    return outcome.words(picking.out);
  };
  SECTION("a table on one path, a plain descriptor on another and a saved EXEC on a third") {
    CHECK(picked(R"(
        v_cmp_lt_u32 s12, 3, v0
        s_cmp_eq_u32 s8, 0
        s_cbranch_scc1 join
        s_load_dwordx4 s[12:15], s[4:5], 7 * 16
        s_cmp_eq_u32 s8, 1
        s_cbranch_scc1 join
        s_and_b32 s9, s8, 3
        s_lshl_b32 s9, s9, 4
        s_load_dwordx4 s[12:15], s[4:5], s9
      join:)") == Words{0, 107, 102, 103, 100, 101});
  }
  SECTION("two that a loop swaps") {
    CHECK(picked(R"(
        s_load_dwordx8 s[12:19], s[4:5], 0
        s_mov_b32 s9, s8
      again:
        s_mov_b64 s[20:21], s[12:13]
        s_mov_b64 s[12:13], s[16:17]
        s_mov_b64 s[16:17], s[20:21]
        s_sub_u32 s9, s9, 1
        s_cbranch_scc0 again)") == Words{101, 100, 101, 100, 101, 100});
  }
  SECTION("a pointer that a branch picks, and a descriptor patched after a select") {
    CHECK(picked(R"(
        s_cmp_lt_u32 s8, 2
        s_cbranch_scc1 join
        s_add_u32 s4, s4, 32
        s_addc_u32 s5, s5, 0
      join:
        s_load_dwordx8 s[12:19], s[4:5], 0
        s_bitcmp1_b32 s8, 0
        s_cselect_b64 s[12:13], s[16:17], s[12:13]
        s_add_u32 s12, s12, 4
        s_addc_u32 s13, s13, 0)") == Words{101, 102, 103, 104, 103, 104});
  }
}

TEST_CASE("A loop walks a table by a counter or by a pointer") {
  if (skip_without(Feature::DescriptorIndexing)) return;
  const bool by_pointer = GENERATE(false, true);
  Snippet snippet(
      fmt::format(R"(
      s_mov_b32 s9, 0
      v_mov_b32 v1, 0
    again:
      {}
      buffer_load_dword v2, off, s[12:15], 0
      v_lshl_add_u32 v1, v1, 8, v2
      s_add_u32 s9, s9, 1
      s_cmp_lt_u32 s9, 4
      s_cbranch_scc1 again
      buffer_store_dword v1, off, s[0:3], 0)",
                  by_pointer
                      ? "s_load_dwordx4 s[12:15], s[4:5], 0\ns_add_u32 s4, s4, 16\ns_addc_u32 s5, s5, 0"
                      : "s_lshl_b32 s10, s9, 4\ns_load_dwordx4 s[12:15], s[4:5], s10"),
      kLanes);
  const uint64_t out = snippet.output(1);
  const uint64_t table = 0x5'0000'0000 - 32;
  snippet.memory[table] = numbered_buffers(snippet, 9);
  snippet.push_pointer(table);
  const Outcome outcome = snippet.run();
  CHECK(outcome.words(out) == Words{0x64656667});
  CHECK(find_binding(outcome.variant, BindingKind::PageTable) == nullptr);
  if (!by_pointer) CHECK(usable(outcome) <= 1 + 5);
}

TEST_CASE("A waterfall loop serves keys from a vector load, some of them out of range") {
  if (skip_without(Feature::DescriptorIndexing)) return;
  // The key is read as an offset, or as the two words of a pointer.
  const char* load = GENERATE(R"(
      v_lshlrev_b32 v4, 4, v3
      v_readfirstlane_b32 s20, v4
      s_load_dwordx4 s[12:15], s[8:9], s20)",
                              R"(
      v_mad_u64_u32 v[4:5], null, v3, 16, s[8:9]
      v_readfirstlane_b32 s20, v4
      v_readfirstlane_b32 s21, v5
      s_load_dwordx4 s[12:15], s[20:21], 0)");
  Snippet snippet(fmt::format(R"(
      v_lshlrev_b32 v0, 2, v0
      buffer_load_dword v3, v0, s[4:7], 0 offen
    again:
      v_readfirstlane_b32 s10, v3
      v_cmp_eq_u32 vcc, s10, v3
      s_and_saveexec_b64 s[16:17], vcc
      {}
      buffer_load_dword v1, off, s[12:15], 0
      buffer_store_dword v1, v0, s[0:3], 0 offen
      s_xor_b64 exec, exec, s[16:17]
      s_cbranch_execnz again)",
                              load));
  Words keys;
  Words expected;
  for (uint32_t lane = 0; lane < 64; ++lane) {
    keys.push_back(lane % 9 == 0 ? 0x7000000 + lane : lane * 7 % 12);
    expected.push_back(keys.back() < 10 ? 100 + keys.back() : 0);
  }
  const uint64_t out = snippet.output(64);
  snippet.input(keys);
  snippet.push_pointer(snippet.place(numbered_buffers(snippet, 10)));
  const Outcome outcome = snippet.run();
  CHECK(outcome.words(out) == expected);
  CHECK(outcome.variant.wave_model_reason == "");
  CHECK(find_binding(outcome.variant, BindingKind::PageTable) == nullptr);
}

TEST_CASE("A waterfall loop may load into the register of its key") {
  if (skip_without(Feature::DescriptorIndexing)) return;
  // A key that changes in the lanes that wait is no longer the one from before the loop.
  const bool advances = GENERATE(false, true);
  Snippet snippet(fmt::format(R"(
      v_and_b32 v3, 3, v0
      v_lshlrev_b32 v3, 4, v3
      v_lshlrev_b32 v0, 2, v0
    again:
      v_readfirstlane_b32 s10, v3
      s_mov_b32 s16, exec_lo
      v_cmpx_eq_u32 s10, v3
      s_cbranch_execz next
      s_load_dwordx4 s[12:15], s[4:5], s10
      buffer_load_dword v3, off, s[12:15], 0
      s_andn2_b32 s16, s16, exec_lo
      s_cbranch_scc0 done
    next:
      s_mov_b32 exec_lo, s16
      {}
      s_branch again
    done:
      s_mov_b32 exec_lo, -1
      buffer_store_dword v3, v0, s[0:3], 0 offen)",
                              advances ? "v_add_nc_u32 v3, 16, v3" : ""),
                  kLanes);
  const uint64_t out = snippet.output(kLanes);
  snippet.push_pointer(snippet.place(numbered_buffers(snippet, 10)));
  Words expected;
  for (uint32_t lane = 0; lane < kLanes; ++lane) expected.push_back(100 + lane % 4 * (advances ? 2 : 1));
  const Outcome outcome = snippet.run();
  CHECK(outcome.words(out) == expected);
  if (!advances) CHECK(find_binding(outcome.variant, BindingKind::PageTable) == nullptr);
}

TEST_CASE("A waterfall loop may test for its end before it reads the key") {
  // What the loop's head does on each trip must not be repeated for the lanes that wait.
  const bool counts = GENERATE(false, true);
  Snippet snippet(fmt::format(R"(
      v_and_b32 v3, 3, v0
      v_lshlrev_b32 v0, 2, v0
      v_mov_b32 v1, 0
      s_mov_b32 s16, 0
    again:
      s_andn2_b32 exec_lo, exec_lo, s16
      {}
      s_cbranch_execz done
      v_readfirstlane_b32 s8, v3
      v_cmp_eq_u32 s16, s8, v3
      s_and_saveexec_b32 s17, s16
      s_mul_i32 s8, s8, 10
      v_add_nc_u32 v1, s8, v1
      s_mov_b32 exec_lo, s17
      s_branch again
    done:
      s_mov_b32 exec_lo, -1
      buffer_store_dword v1, v0, s[0:3], 0 offen)",
                              counts ? "v_add_nc_u32 v1, 1, v1" : ""),
                  kLanes);
  const uint64_t out = snippet.output(kLanes);
  Words expected;
  for (uint32_t lane = 0; lane < kLanes; ++lane)
    expected.push_back(lane % 4 * 10 + (counts ? lane % 4 + 1 : 0));
  const Outcome outcome = snippet.run();
  CHECK(outcome.words(out) == expected);
  CHECK(outcome.variant.wave_model == (counts ? WaveModel::FullWave : WaveModel::OneLane));
}

TEST_CASE("A loop that only looks like a waterfall still sees the other lanes") {
  // Each lane has the key `lane % 4`, and gives v1.
  struct Loop {
    const char* before_turn;
    const char* in_turn;
    const char* after;
    std::array<uint32_t, 4> expected;
  };
  const Loop loop = GENERATE(values<Loop>({
      {"s_add_u32 s9, s9, 1", "v_mov_b32 v1, s9", "", {1, 2, 3, 4}},
      {"v_add_nc_u32 v1, 1, v1", "", "", {1, 2, 3, 4}},
      {"v_add_nc_u32 v1, s8, v1", "", "", {0, 1, 3, 6}},
      {"", "", "v_mov_b32 v1, s8", {3, 3, 3, 3}},
      {"", "v_readfirstlane_b32 s9, v0\nv_mov_b32 v1, s9", "", {0, 4, 8, 12}},
      {"v_readfirstlane_b32 s9, v0", "v_mov_b32 v1, s9", "", {0, 4, 8, 12}},
      {"buffer_atomic_add v2, v0, s[0:3], 0 offen",
       "",
       "buffer_load_dword v1, v0, s[0:3], 0 offen glc",
       {1, 2, 3, 4}},
      {"", "s_mov_b32 s9, s8\ns_mov_b32 s10, exec_lo", "v_mov_b32 v1, s9", {3, 3, 3, 3}},
  }));
  CAPTURE(loop.before_turn, loop.in_turn, loop.after);
  Snippet snippet(fmt::format(R"(
      v_and_b32 v3, 3, v0
      v_lshlrev_b32 v0, 2, v0
      v_mov_b32 v1, 0
      v_mov_b32 v2, 1
      s_mov_b32 s9, 0
    again:
      v_readfirstlane_b32 s8, v3
      v_cmp_eq_u32 vcc_lo, s8, v3
      {}
      s_and_saveexec_b32 s16, vcc_lo
      {}
      s_xor_b32 exec_lo, exec_lo, s16
      s_cbranch_execnz again
      s_mov_b32 exec_lo, -1
      {}
      buffer_store_dword v1, v0, s[0:3], 0 offen)",
                              loop.before_turn, loop.in_turn, loop.after),
                  kLanes);
  const uint64_t out = snippet.input(Words(kLanes));
  Words expected;
  while (expected.size() < kLanes) append(expected, loop.expected);
  CHECK(snippet.run().words(out) == expected);
}

TEST_CASE("A variable table makes no new variant, however many records it has") {
  if (skip_without(Feature::DescriptorIndexing)) return;
  const auto run = [](uint32_t records) {
    Picking picking("s_lshl_b32 s9, s8, 4\ns_load_dwordx4 s[12:15], s[4:5], s9", records + 2);
    Outcome outcome =
        picking.run(numbered_buffers(picking.snippet, records), 0, {.passes_misses_back = false});
    Words expected = counting(records, 100);
    expected.resize(records + 2);
    CHECK(outcome.words(picking.out) == expected);
    // The output and the records.
    CHECK(outcome.descriptors.size() == 1 + records);
    return outcome;
  };
  const Outcome small = run(1);
  for (const uint32_t records : {300, 4200}) {
    const Outcome large = run(records);
    CHECK(large.specialisation == small.specialisation);
    CHECK((large.variant.spirv == small.variant.spirv));
  }
}

TEST_CASE("Scalar loads chase pointers that only the GPU knows") {
  Snippet snippet(R"(
      v_mov_b32 v1, 0
    again:
      s_load_dword s6, s[4:5], 8
      s_load_dwordx2 s[4:5], s[4:5], 0
      v_lshl_add_u32 v1, v1, 4, s6
      s_cmp_lg_u64 s[4:5], 0
      s_cbranch_scc1 again
      buffer_store_dword v1, off, s[0:3], 0)",
                  kLanes);
  const uint64_t out = snippet.output(1);
  uint64_t next = 0;
  uint32_t value = 1;
  for (const uint64_t address : {0x1000ULL, 0xffff'ffff'f000ULL, 0x12'3456'7ffcULL}) {
    snippet.memory[address] = {static_cast<uint32_t>(next), static_cast<uint32_t>(next >> 32), value++};
    next = address;
  }
  snippet.push_pointer(next);
  CHECK(snippet.run().words(out) == Words{0x321});

  const Outcome refused = snippet.run({.without = features({Feature::BufferDeviceAddress})});
  CHECK_THAT(refused.problem(),
             Catch::Contains("unsupported_target") && Catch::Contains("bufferDeviceAddress"));
}

TEST_CASE("A vector goes through a pointer whole, whichever dword it starts at") {
  const uint32_t count = GENERATE(2, 3, 4), offset = GENERATE(0, 4, 8);
  CAPTURE(count, offset);
  Snippet snippet(fmt::format(R"(
      v_mul_u32_u24 v0, 36, v0
      global_load_dwordx{0} v[4:{1}], v0, s[0:1] offset:{2}
      global_store_dwordx{0} v0, v[4:{1}], s[2:3] offset:{2})",
                              count, 3 + count, offset),
                  kLanes);
  constexpr uint32_t kWidth = 8, kStride = 9;
  snippet.shader.compute.group_size[0] = kWidth;
  const uint64_t from = 0x9'0000'0000, to = 0xa'0000'0000;
  snippet.memory[from] = counting(1024, 1);
  snippet.memory[to] = Words(1024);
  snippet.push_pointer(from);
  snippet.push_pointer(to);
  Words expected(1024);
  for (uint32_t lane = 0; lane < kWidth; ++lane) {
    const uint32_t first = lane * kStride + offset / 4;
    std::iota(&expected[first], &expected[first + count], first + 1);
  }
  CHECK(snippet.run().words(to) == expected);
}

TEST_CASE("Loads of a record's fields get each dword, wherever the record lies across two pages") {
  // Within one last table, and at its end.
  const uint64_t boundary = GENERATE(0x9'0000'5000, 0x9'0100'0000);
  const uint64_t unmapped = GENERATE_COPY(uint64_t{0}, boundary - 4096, boundary);
  CAPTURE(boundary, unmapped);
  Snippet snippet(R"(
      v_lshlrev_b32 v1, 2, v0
      global_load_dwordx3 v[9:11], v1, s[4:5] offset:100
      global_load_dwordx4 v[4:7], v1, s[4:5] offset:12
      global_load_dword v8, v1, s[4:5] offset:40
      global_load_dwordx2 v[12:13], v1, s[4:5] offset:24
      global_load_dwordx2 v[14:15], v1, s[4:5] offset:136
      v_mul_u32_u24 v0, 48, v0
      buffer_store_dwordx4 v[4:7], v0, s[0:3], 0 offen
      buffer_store_dwordx4 v[8:11], v0, s[0:3], 0 offen offset:16
      buffer_store_dwordx4 v[12:15], v0, s[0:3], 0 offen offset:32)",
                  kLanes);
  constexpr uint32_t kRecords = 40;
  constexpr std::array<uint64_t, 12> kFields{12, 16, 20, 24, 40, 100, 104, 108, 24, 28, 136, 140};
  snippet.shader.compute.group_size[0] = kRecords;
  const uint64_t out = snippet.output(kRecords * kFields.size());
  const uint64_t first_record = boundary - 4 * (kRecords - 1);
  snippet.push_pointer(first_record);
  if (unmapped != boundary - 4096) snippet.memory[boundary - 4096] = counting(1024, 1);
  if (unmapped != boundary) snippet.memory[boundary] = counting(1024, 1025);

  Words expected;
  std::set<uint64_t> faults;
  for (uint64_t record = first_record; record <= boundary; record += 4) {
    for (const uint64_t field : kFields) {
      const uint64_t address = record + field;
      const bool is_mapped = address / 4096 != unmapped / 4096;
      expected.push_back(is_mapped ? static_cast<uint32_t>(address + 4096 - boundary) / 4 + 1 : 0);
      if (!is_mapped) faults.insert(address);
    }
  }
  const Outcome outcome = snippet.run();
  CHECK(outcome.words(out) == expected);
  CHECK(std::set(outcome.faults.begin(), outcome.faults.end()) == faults);
}

TEST_CASE("Loads that add a constant to a 32-bit offset from a pointer wrap with that offset") {
  const bool is_full_wave = GENERATE(false, true);
  Snippet snippet(R"(
      .irp field, 1, 0, 2
        v_lshl_add_u32 v1, v0, 2, s6
        v_add_nc_u32 v1, 4 * \field, v1
        v_add_co_u32 v2, vcc_lo, s4, v1
        v_add_co_ci_u32 v3, vcc_lo, s5, 0, vcc_lo
        global_load_dword v[4 + \field], v[2:3], off
      .endr
      v_mul_u32_u24 v0, 12, v0
      buffer_store_dwordx3 v[4:6], v0, s[0:3], 0 offen)",
                  kLanes);
  constexpr uint32_t kThreads = 8;
  snippet.shader.compute.group_size[0] = kThreads;
  const uint64_t out = snippet.output(3 * kThreads);
  // Without the wrap, the offsets would run on into the rest of the upper page.
  const uint64_t page = 0x9'0000'0000;
  snippet.memory[page] = counting(1024, 1);
  snippet.memory[page + (uint64_t{1} << 32)] = counting(1024, 2001);
  snippet.push_pointer(page + 2048);
  snippet.user_data.push_back(-16U);
  Words expected;
  for (uint32_t thread = 0; thread < kThreads; ++thread) {
    for (uint32_t dword = thread; dword < thread + 3; ++dword)
      expected.push_back((dword < 4 ? 2001 : 1) + 508 + dword);
  }
  CHECK(snippet.run({.force_full_wave = is_full_wave}).words(out) == expected);
}

TEST_CASE("A load through a pointer stays behind a store to its field, and reports none that it skips") {
  Snippet snippet(R"(
      v_mov_b32 v1, 0
      global_load_dword v4, v1, s[4:5]
      global_load_dword v5, v1, s[4:5] offset:16
      global_store_dword v1, v4, s[4:5] offset:4
      global_load_dword v6, v1, s[4:5] offset:4
      buffer_store_dwordx3 v[4:6], off, s[0:3], 0)",
                  kLanes);
  snippet.shader.compute.group_size[0] = 1;
  const uint64_t out = snippet.output(3);
  const uint64_t page = 0x9'0000'0000;
  snippet.memory[page] = counting(1024, 1);
  snippet.push_pointer(page + 4088);
  const Outcome outcome = snippet.run();
  CHECK(outcome.words(out) == Words{1023, 0, 1023});
  CHECK(outcome.faults == std::vector{page + 4104});
}

TEST_CASE("An unmapped access reads zero, drops its store and is recorded") {
  Snippet snippet(R"(
      v_lshlrev_b32 v0, 3, v0
      buffer_load_dwordx2 v[2:3], v0, s[4:7], 0 offen
      global_load_dwordx2 v[4:5], v[2:3], off offset:-4
      buffer_store_dwordx2 v[4:5], v0, s[0:3], 0 offen
      global_store_dword v[2:3], v0, off)",
                  kLanes);
  snippet.shader.compute.group_size[0] = 3;
  const uint64_t out = snippet.output(6);
  const uint64_t page = 0x9'0000'0000;
  snippet.memory[page] = counting(1024, 1);
  Words pointers;
  for (const uint64_t address : {page + 8, page + 4096, uint64_t{0x77'0000'0010}})
    append(pointers, pointer_words(address));
  snippet.input(pointers);
  const Outcome outcome = snippet.run();
  CHECK(outcome.words(out) == Words{2, 3, 1024, 0, 0, 0});
  CHECK(outcome.words(page)[2] == 0);
  std::vector<uint64_t> faults = outcome.faults;
  std::sort(faults.begin(), faults.end());
  CHECK(faults ==
        std::vector<uint64_t>{page + 4096, page + 4096, 0x77'0000'000c, 0x77'0000'0010, 0x77'0000'0010});
}

TEST_CASE("Flat addresses reach LDS, scratch and memory, lane by lane") {
  Snippet snippet(R"(
      v_lshlrev_b32 v1, 3, v0
      buffer_load_dwordx2 v[2:3], v1, s[4:7], 0 offen
      v_add_nc_u32 v4, 10, v0
      flat_store_dword v[2:3], v4
      flat_atomic_add v5, v[2:3], v4 glc
      flat_load_dword v4, v[2:3]
      v_mov_b32 v6, 8
      ds_read_b32 v6, v6
      v_mov_b32 v7, 4
      scratch_load_dword v7, v7, off
      v_cmp_eq_u32 vcc_lo, 1, v0
      v_cndmask_b32 v7, 0, v7, vcc_lo
      v_lshlrev_b32 v1, 4, v0
      buffer_store_dwordx4 v[4:7], v1, s[0:3], 0 offen)",
                  kLanes);
  snippet.shader.compute.group_size[0] = 3;
  snippet.shader.compute.lds_bytes = 512;
  snippet.shader.scratch_bytes = 16;
  const uint64_t out = snippet.output(12);
  const uint64_t memory = snippet.place(Words{0});
  Words pointers{8, 0x80000000, 4, 0x70000000};
  append(pointers, pointer_words(memory));
  snippet.input(pointers);
  const Outcome outcome = snippet.run();
  CHECK(outcome.words(out) == Words{20, 10, 20, 0, 22, 11, 20, 22, 24, 12, 20, 0});
  CHECK(outcome.words(memory) == Words{24});
  CHECK(outcome.faults.empty());
}

TEST_CASE("A scalar load sees the shader's own scalar store") {
  Snippet snippet(R"(
      s_load_dwordx4 s[8:11], s[4:5], 0
      s_buffer_load_dword s12, s[8:11], 0
      s_add_u32 s12, s12, 5
      s_buffer_store_dword s12, s[8:11], 0
      s_dcache_wb
      s_buffer_load_dword s13, s[8:11], 0
      v_mov_b32 v1, s13
      v_lshlrev_b32 v0, 2, v0
      buffer_store_dword v1, v0, s[0:3], 0 offen)");
  const uint64_t out = snippet.output(64);
  snippet.push_pointer(snippet.place(numbered_buffers(snippet, 1)));
  const Outcome outcome = snippet.run();
  CHECK(outcome.words(out) == Words(64, 105));
  CHECK(find_binding(outcome.variant, BindingKind::PageTable) == nullptr);
}

}  // namespace
}  // namespace shaderd::test
