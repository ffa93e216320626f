// What a V#'s fields mean, whichever way the shader comes by it.

#include <fmt/core.h>

#include <bit>
#include <catch2/catch.hpp>
#include <cmath>
#include <optional>

#include "execution/resource_support.h"

namespace shaderd::test {
namespace {

constexpr uint32_t kLanes = 32;

// A V# is known when the module is made, or read at run time from a table's record, or decoded on the GPU.
enum class Route { Plan, Table, Gpu };

// Runs `body` for each V#, with it in s[12:15], its number in s16, the output's V# in s[4:7], the input's in
// s[8:11], and the lane's number among all runs in v20.
Snippet for_each_descriptor(Route route, size_t count, std::string_view body) {
  const std::string rest = fmt::format("v_lshl_add_u32 v20, s16, 5, v0\n{}\n", body);
  Snippet snippet("", kLanes);
  if (route == Route::Plan) {
    for (size_t n = 0; n < count; ++n)
      snippet.source +=
          fmt::format("s_mov_b32 s16, {}\ns_load_dwordx4 s[12:15], s[0:1], {}\n{}", n, 16 * n, rest);
    return snippet;
  }
  snippet.shader.compute.group_id_enabled[0] = true;
  snippet.groups[0] = static_cast<uint32_t>(count);
  snippet.source = "s_mov_b32 s16, s12\ns_lshl_b32 s17, s16, 4\n";
  snippet.source += route == Route::Table ? "s_load_dwordx4 s[12:15], s[0:1], s17\n" : R"(
      buffer_load_dwordx4 v[4:7], off, s[0:3], s17
      v_readfirstlane_b32 s12, v4
      v_readfirstlane_b32 s13, v5
      v_readfirstlane_b32 s14, v6
      v_readfirstlane_b32 s15, v7
  )";
  snippet.source += rest;
  return snippet;
}

Words words_of(const std::vector<Vsharp>& descriptors) {
  Words table;
  for (const Vsharp& descriptor : descriptors) append(table, descriptor.words());
  return table;
}

bool skips(Route route) { return route == Route::Table && skip_without(Feature::DescriptorIndexing); }

// The dword that an access reaches, if it is in range.
std::optional<uint64_t> reached(const Vsharp& v, uint32_t lane, uint32_t index, uint32_t offset,
                                uint32_t scalar_offset) {
  if (v.address == 0 || v.format == 0 || v.type != 0) return std::nullopt;
  index += v.add_lane ? lane : 0;
  const uint64_t n = 8 << v.index_stride;
  const uint64_t byte = v.swizzle ? index / n * n * v.stride + 4 * (offset / 4 * n + index % n)
                                  : uint64_t{index} * v.stride + offset;
  const std::array in_range{index < v.records && offset < v.stride, index < v.records, v.records != 0,
                            byte + (v.swizzle ? 0 : scalar_offset) < v.records};
  return in_range[v.oob_select] ? std::optional((v.address + byte + scalar_offset) / 4) : std::nullopt;
}

std::vector<Vsharp> addressing_modes() {
  std::vector<Vsharp> all;
  for (const uint32_t rule : {0, 1, 2, 3}) {
    const uint32_t records = rule == 3 ? 520 : 19;
    all.push_back({.records = records, .stride = 24, .oob_select = rule});
    all.push_back(
        {.records = records, .stride = 24, .oob_select = rule, .swizzle = true, .index_stride = rule});
    all.push_back(
        {.records = records, .stride = 24, .oob_select = rule, .swizzle = rule % 2 == 0, .add_lane = true});
    all.push_back({.records = 0, .stride = 24, .oob_select = rule});
  }
  all.push_back({.records = ~0U, .stride = 24});
  all.push_back({.records = ~0U, .stride = 24, .oob_select = 1});
  all.push_back({.records = 520, .stride = 24, .format = 0});
  all.push_back({.records = 520, .stride = 24, .type = 2});
  all.push_back({.records = 520, .stride = 24});  // to have no address
  return all;
}

TEST_CASE("A load through an inert V# leaves its registers alone, wherever the V# comes from") {
  const Route route = GENERATE(Route::Plan, Route::Table, Route::Gpu);
  CAPTURE(route);
  if (skips(route)) return;
  Snippet snippet = for_each_descriptor(route, 4, R"(
      v_add_nc_u32 v2, 7, v0
      buffer_load_dword v2, off, s[12:15], 0
      v_lshlrev_b32 v1, 2, v20
      buffer_store_dword v2, v1, s[4:7], 0 offen)");
  const uint64_t address = snippet.place(Words{1000});
  snippet.input(words_of({{.address = address, .records = 4},
                          {.address = address, .records = 4, .type = 2},
                          {.address = address, .records = 4, .format = 0},
                          {.address = address, .records = 4, .type = 3}}));
  const uint64_t out = snippet.output(4 * kLanes);
  snippet.input(Words{0});

  Words expected(kLanes, 1000);
  append(expected, counting(kLanes, 7));
  expected.resize(3 * kLanes, 0);
  append(expected, counting(kLanes, 7));
  CHECK(snippet.run().words(out) == expected);
}

TEST_CASE("A format load gets its ones from an empty V#, and none from a hole") {
  const Route route = GENERATE(Route::Plan, Route::Table, Route::Gpu);
  const uint32_t format_of_empty = GENERATE(kFormat32Float, kFormat32Uint);
  CAPTURE(route, format_of_empty);
  if (skips(route)) return;
  Snippet snippet = for_each_descriptor(route, 3, R"(
      buffer_load_format_xyzw v[4:7], v0, s[12:15], 0 idxen
      v_lshlrev_b32 v1, 2, v20
      buffer_store_dword v7, v1, s[4:7], 0 offen)");
  const Vsharp full{.address = snippet.place(Words(kLanes)), .records = kLanes, .stride = 4, .oob_select = 1};
  Vsharp empty = full;
  empty.records = 0;
  empty.format = format_of_empty;
  snippet.input(words_of({full, empty, {.oob_select = 0, .format = 0, .selectors = 0}}));
  const uint64_t out = snippet.output(3 * kLanes);
  snippet.input(Words{0});

  const auto one = std::bit_cast<uint32_t>(1.0F);
  Words expected(kLanes, one);
  expected.resize(2 * kLanes, format_of_empty == kFormat32Float ? one : 1);
  expected.resize(3 * kLanes, 0);
  CHECK(snippet.run().words(out) == expected);
}

TEST_CASE("A scalar offset takes an indexed load to the record that another lane stored") {
  Snippet snippet = for_each_descriptor(Route::Plan, 1, R"(
      v_add_nc_u32 v2, 100, v0
      buffer_store_dword v2, v0, s[12:15], 0 idxen
      buffer_load_dword v2, v0, s[12:15], 64 idxen
      v_lshlrev_b32 v1, 2, v20
      buffer_store_dword v2, v1, s[4:7], 0 offen)");
  const uint64_t address = snippet.place(Words(2 * kLanes));
  snippet.input(words_of({{.address = address, .records = 2 * kLanes, .stride = 4, .oob_select = 1}}));
  const uint64_t out = snippet.output(kLanes);
  snippet.input(Words{0});

  Words expected = counting(kLanes - 16, 116);
  expected.resize(kLanes, 0);
  CHECK(snippet.run().words(out) == expected);
}

TEST_CASE("An address that would wrap into a count of bytes stays out of range") {
  const Route route = GENERATE(Route::Plan, Route::Table, Route::Gpu);
  const std::string load =
      GENERATE("v_lshl_add_u32 v1, v0, 2, -16\nbuffer_load_dword v2, v1, s[12:15], 16 offen",
               "v_add_nc_u32 v1, -4, v0\nbuffer_load_dword v2, v1, s[12:15], 0 idxen offset:16");
  CAPTURE(route, load);
  if (skips(route)) return;
  Snippet snippet = for_each_descriptor(route, 1, load + R"(
      v_lshlrev_b32 v1, 2, v20
      buffer_store_dword v2, v1, s[4:7], 0 offen)");
  const uint64_t address = snippet.place(counting(kLanes, 1000));
  snippet.input(words_of({{.address = address, .records = 4 * kLanes, .stride = 4, .oob_select = 3}}));
  const uint64_t out = snippet.output(kLanes);
  snippet.input(Words{0});

  Words expected = counting(kLanes, 1000);
  std::fill_n(expected.begin(), 4, 0);
  CHECK(snippet.run().words(out) == expected);
}

TEST_CASE("A lane does not load back what it stored out of range") {
  const Route route = GENERATE(Route::Plan, Route::Table, Route::Gpu);
  const uint32_t rule = GENERATE(0, 1, 3);
  const Features without = GENERATE(Features{}, features({Feature::NullDescriptor}));
  CAPTURE(route, rule, without.bits);
  if (skips(route)) return;
  Snippet snippet = for_each_descriptor(route, 1, R"(
      v_add_nc_u32 v2, 100, v0
      buffer_store_dword v2, v0, s[12:15], 4 idxen
      buffer_load_dword v2, v0, s[12:15], 4 idxen
      v_lshlrev_b32 v1, 2, v20
      buffer_store_dword v2, v1, s[4:7], 0 offen)");
  const uint64_t address = snippet.place(Words(kLanes));
  snippet.input(
      words_of({{.address = address, .records = rule == 3 ? 84U : 20U, .stride = 4, .oob_select = rule}}));
  const uint64_t out = snippet.output(kLanes);
  snippet.input(Words{0});

  Words expected = counting(20, 100);
  expected.resize(kLanes, 0);
  CHECK(snippet.run({.without = without}).words(out) == expected);
}

TEST_CASE("A store to a null V# does not show in a load from it") {
  const Features without = GENERATE(Features{}, features({Feature::NullDescriptor}));
  Snippet snippet = for_each_descriptor(Route::Plan, 1, R"(
      v_lshlrev_b32 v1, 2, v0
      v_mov_b32 v2, 7
      buffer_store_dword v2, v1, s[12:15], 0 offen
      buffer_load_dword v2, off, s[12:15], 0 glc
      buffer_store_dword v2, v1, s[4:7], 0 offen)");
  snippet.input(words_of({Vsharp{}}));
  const uint64_t out = snippet.output(kLanes);
  snippet.input(Words{0});
  CHECK(snippet.run({.without = without}).words(out) == Words(kLanes, 0));
}

TEST_CASE("Each addressing mode and range check loads and stores the right dwords") {
  const Route route = GENERATE(Route::Plan, Route::Table, Route::Gpu);
  const bool robust = GENERATE(true, false);
  const bool indexed = GENERATE(true, false);
  CAPTURE(route, robust, indexed);
  if (skips(route) || (route == Route::Gpu && !robust)) return;
  constexpr uint32_t kRegion = 1024;
  const uint32_t scalar_offset = indexed ? 8 : 0;

  // Only one lane stores, since several may reach one dword.
  std::vector<Vsharp> descriptors = addressing_modes();
  Snippet snippet =
      for_each_descriptor(route, descriptors.size(),
                          fmt::format(R"(
      v_lshlrev_b32 v1, 3, v0
      buffer_load_dwordx2 v[2:3], v1, s[8:11], 0 offen
      buffer_load_dwordx2 v[4:5], {0}
      v_lshlrev_b32 v1, 3, v20
      buffer_store_dwordx2 v[4:5], v1, s[4:7], 0 offen
      s_barrier
      v_mov_b32 v4, -1
      v_mov_b32 v5, -2
      v_cmpx_eq_u32 18, v0
      buffer_store_dwordx2 v[4:5], {0}
      s_mov_b32 exec_lo, -1)",
                                      indexed ? "v[2:3], s[12:15], 8 idxen offen" : "v3, s[12:15], 0 offen"));
  Words memory = counting(kRegion * descriptors.size(), 1000);
  const uint64_t base = snippet.place(memory);
  // No base is aligned as a host would like.
  for (size_t n = 0; n < descriptors.size(); ++n)
    descriptors[n].address = base + 4 * (n * kRegion + 1 + n % 5);
  descriptors.back().address = 0;

  Words operands;
  for (uint32_t lane = 0; lane < kLanes; ++lane) append(operands, Words{lane, 4 * ((lane + 1) % 7)});
  snippet.input(words_of(descriptors));
  const uint64_t out = snippet.output(2 * kLanes * descriptors.size());
  snippet.input(operands);
  const Outcome outcome =
      snippet.run({.without = robust ? Features{} : features({Feature::RobustBufferAccess2})});

  const Words loaded = outcome.words(out);
  Words stored = memory;
  for (size_t n = 0; n < descriptors.size(); ++n) {
    Words expected;
    for (uint32_t lane = 0; lane < kLanes; ++lane) {
      for (const uint32_t dword : {0, 1}) {
        const auto at = reached(descriptors[n], lane, indexed ? lane : 0, operands[2 * lane + 1] + 4 * dword,
                                scalar_offset);
        // The registers have what the descriptor before this one stored, or else this one's own words.
        const uint32_t before = route == Route::Plan  ? ~dword
                                : route == Route::Gpu ? descriptors[n].words()[dword]
                                                      : 0;
        expected.push_back(at ? memory.at(*at - base / 4) : descriptors[n].type == 2 ? before : 0);
        if (at && lane == 18) stored.at(*at - base / 4) = ~dword;
      }
    }
    CAPTURE(n);
    CHECK(Words(&loaded[2 * kLanes * n], &loaded[2 * kLanes * n] + 2 * kLanes) == expected);
  }
  CHECK((outcome.words(base) == stored));
}

TEST_CASE("Scalar loads see whole dwords of stride times count, and ignore word 3") {
  const Route route = GENERATE(Route::Plan, Route::Table, Route::Gpu);
  const bool robust = GENERATE(true, false);
  CAPTURE(route, robust);
  if (skips(route)) return;
  Snippet snippet = for_each_descriptor(route, 4, R"(
      s_buffer_load_dwordx4 s[20:23], s[12:15], 4
      v_mov_b32 v4, s20
      v_mov_b32 v5, s21
      v_mov_b32 v6, s22
      v_mov_b32 v7, s23
      v_lshlrev_b32 v1, 4, s16
      buffer_store_dwordx4 v[4:7], v1, s[4:7], 0 offen)");
  const uint64_t data = snippet.place(counting(64, 100));
  snippet.input(words_of({{.address = data + 4, .records = 15},
                          {.address = data + 10, .records = 2, .stride = 8, .format = 0, .type = 3},
                          {.address = data, .records = 0},
                          {.address = 0, .records = 64}}));
  const uint64_t out = snippet.output(16);
  snippet.input(Words{0});
  const Outcome outcome =
      snippet.run({.without = robust ? Features{} : features({Feature::RobustBufferAccess2})});
  CHECK(outcome.words(out) == Words{102, 103, 0, 0, 103, 104, 105, 0, 0, 0, 0, 0, 0, 0, 0, 0});
}

TEST_CASE("A V# of type 2 or 3 leaves a load's registers alone") {
  const uint32_t type = GENERATE(0, 1, 2, 3);
  Snippet snippet(R"(
      v_mov_b32 v1, s8
      v_add_nc_u32 v2, 8, v0
      v_mov_b32 v3, 9
      v_mov_b32 v4, 1
      buffer_load_dwordx2 v[1:2], off, s[4:7], 0
      buffer_load_short_d16_hi v3, off, s[4:7], 0
      buffer_atomic_add v4, off, s[4:7], 0 offset:8 glc
      buffer_store_dwordx4 v[1:4], off, s[0:3], 0)",
                  kLanes);
  snippet.shader.compute.group_size[0] = 1;
  const uint64_t out = snippet.output(4);
  const uint64_t data = snippet.place(Words{20, 21, 22});
  snippet.push(Vsharp{.address = data, .records = 12, .type = type}.words());
  snippet.push(Words{7});
  const Outcome outcome = snippet.run();
  CHECK(outcome.words(out) == (type == 0   ? Words{20, 21, 20 << 16 | 9, 22}
                               : type == 1 ? Words{0, 0, 9, 0}
                                           : Words{7, 8, 9, 1}));
  CHECK(outcome.words(data)[2] == (type == 0 ? 23 : 22));
}

TEST_CASE("An oversized buffer ends where its memory does, and offsets do not wrap into it") {
  const bool robust = GENERATE(true, false);
  Snippet snippet(R"(
      v_lshlrev_b32 v0, 2, v0
      buffer_load_dword v1, v0, s[4:7], 0 offen
      buffer_load_dword v2, v1, s[0:3], 0 offen
      buffer_store_dword v2, v0, s[8:11], 0 offen
      buffer_atomic_inc v0, v1, s[0:3], 0 offen)",
                  kLanes);
  snippet.shader.compute.group_size[0] = 5;
  const uint64_t data = snippet.place(Words{7, 0, 1, 2});
  snippet.push(Vsharp{.address = data + 4, .records = ~0U}.words());
  snippet.input(Words{4, 12, 0xfffffffc, 0x80000000, 8});
  const uint64_t out = snippet.output(5);
  const Outcome outcome =
      snippet.run({.without = robust ? Features{} : features({Feature::RobustBufferAccess2})});
  CHECK(outcome.words(out) == Words{1, 0, 0, 0, 2});
  CHECK(outcome.words(data) == Words{7, 0, 0, 3});
}

TEST_CASE("A store through one V# is seen through another that overlaps it") {
  Snippet snippet(R"(
      v_lshlrev_b32 v1, 2, v0
      buffer_load_dword v2, v1, s[4:7], 0 offen
      buffer_store_dword v0, v1, s[0:3], 0 offen offset:4
      buffer_load_dword v3, v1, s[4:7], 0 offen
      v_add_nc_u32 v2, v2, v3
      buffer_store_dword v2, v1, s[8:11], 0 offen)",
                  kLanes);
  const uint64_t data = snippet.input(Words(kLanes + 1, 500));
  snippet.push(raw_buffer(data + 4, 4 * kLanes));
  const uint64_t out = snippet.output(kLanes);
  CHECK(snippet.run().words(out) == counting(kLanes, 500));
}

TEST_CASE("An access that passes the end of its record meets the next lane's") {
  Snippet snippet(R"(
      buffer_store_dword v0, v0, s[0:3], 0 idxen
      buffer_load_dword v2, v0, s[0:3], 0 idxen offset:4
      v_lshlrev_b32 v1, 2, v0
      buffer_store_dword v2, v1, s[4:7], 0 offen)",
                  kLanes);
  const uint64_t data = snippet.place(Words(kLanes + 1, kLanes));
  snippet.push(Vsharp{.address = data, .records = kLanes, .stride = 4, .oob_select = 1}.words());
  const uint64_t out = snippet.output(kLanes);
  CHECK(snippet.run().words(out) == counting(kLanes, 1));
}

TEST_CASE("A scalar load does not show what its wave stores afterwards") {
  const std::string_view load =
      GENERATE("s_buffer_load_dword s21, s[0:3], s8", "s_load_dword s21, s[22:23], s8");
  const std::string_view store =
      GENERATE("buffer_store_dword v0, v1, s[0:3], 0 offen", "global_store_dword v1, v0, s[22:23]");
  CAPTURE(load, store);
  Snippet snippet(fmt::format(R"(
      v_lshlrev_b32 v1, 2, v0
      s_mov_b32 s22, s0
      s_and_b32 s23, s1, 0xffff
      {}
      {}
      v_mov_b32 v3, s21
      buffer_store_dword v3, v1, s[4:7], 0 offen)",
                              load, store),
                  kLanes);
  snippet.shader.compute.group_id_enabled[0] = true;
  snippet.input(Words(kLanes, 500));
  const uint64_t out = snippet.output(kLanes);
  CHECK(snippet.run().words(out) == Words(kLanes, 500));
}

TEST_CASE("One V# gives a scalar load what was there, and one with glc what its wave has stored") {
  Snippet snippet(R"(
      v_lshlrev_b32 v1, 2, v0
      s_buffer_load_dword s20, s[0:3], 0
      buffer_store_dword v0, v1, s[0:3], 0 offen
      s_waitcnt_vscnt null, 0
      s_buffer_load_dword s21, s[0:3], 124 glc dlc
      v_add_nc_u32_e64 v3, s20, s21
      buffer_store_dword v3, v1, s[4:7], 0 offen)",
                  kLanes);
  snippet.input(Words(kLanes, 500));
  const uint64_t out = snippet.output(kLanes);
  CHECK(snippet.run().words(out) == Words(kLanes, 531));
}

enum Number { kUnorm, kSnorm, kUscaled, kSscaled, kUint, kSint, kFloat };

struct Format {
  uint32_t number;
  std::vector<uint32_t> widths;
  Number kind;
};

std::vector<Format> buffer_formats() {
  const std::vector<std::tuple<std::vector<uint32_t>, Number, Number>> layouts{
      {{8}, kUnorm, kSint},           {{16}, kUnorm, kFloat},           {{8, 8}, kUnorm, kSint},
      {{32}, kUint, kFloat},          {{16, 16}, kUnorm, kFloat},       {{11, 11, 10}, kUnorm, kFloat},
      {{10, 11, 11}, kUnorm, kFloat}, {{2, 10, 10, 10}, kUnorm, kSint}, {{10, 10, 10, 2}, kUnorm, kSint},
      {{8, 8, 8, 8}, kUnorm, kSint},  {{32, 32}, kUint, kFloat},        {{16, 16, 16, 16}, kUnorm, kFloat},
      {{32, 32, 32}, kUint, kFloat},  {{32, 32, 32, 32}, kUint, kFloat}};
  std::vector<Format> all;
  for (const auto& [widths, first, last] : layouts) {
    for (int kind = first; kind <= last; ++kind)
      all.push_back({static_cast<uint32_t>(all.size() + 1), widths, static_cast<Number>(kind)});
  }
  return all;
}

double decoded(uint32_t bits, uint32_t width, Number kind) {
  const double range = std::ldexp(1.0, static_cast<int>(width));
  const double as_signed = bits >= range / 2 ? bits - range : bits;
  if (kind != kFloat)
    return std::array<double, 6>{bits / (range - 1), std::max(as_signed / (range / 2 - 1), -1.0),
                                 1.0 * bits,         as_signed,
                                 1.0 * bits,         as_signed}[kind];
  if (width == 32) return std::bit_cast<float>(bits);
  const int fraction = std::min<int>(static_cast<int>(width) - 5, 10);
  const int exponent = static_cast<int>(bits >> fraction & 31);
  const double significand = std::ldexp(bits % (1 << fraction), -fraction) + (exponent != 0);
  return (bits >> 15 != 0 ? -1 : 1) * std::ldexp(significand, std::max(exponent, 1) - 15);
}

// Every value here survives a load and a store: there is no NaN, and no second form of -1.
uint32_t sample_channel(uint32_t seed, uint32_t width, Number kind) {
  uint32_t bits = seed * 0x9e3779b1 >> (32 - width);
  if (kind == kFloat) bits &= ~(1U << (width == 32 ? 23 : std::min(width - 5, 10U)));
  return kind == kSnorm && bits == 1U << (width - 1) ? bits + 1 : bits;
}

TEST_CASE("Every format loads its channels through the selectors, and stores them back") {
  const Route route = GENERATE(Route::Plan, Route::Table, Route::Gpu);
  CAPTURE(route);
  if (skips(route)) return;
  const std::vector<Format> formats = buffer_formats();
  REQUIRE(formats.size() == 77);
  // Each lane copies its element to the one 32 further on.
  Snippet snippet = for_each_descriptor(route, formats.size(), R"(
      buffer_load_format_xyzw v[4:7], v0, s[12:15], 0 idxen
      v_lshlrev_b32 v1, 4, v20
      buffer_store_dwordx4 v[4:7], v1, s[4:7], 0 offen
      v_add_nc_u32 v1, 32, v0
      buffer_store_format_xyzw v[4:7], v1, s[12:15], 0 idxen)");
  constexpr uint32_t kRegion = 2 * kLanes * 4;
  Words memory(kRegion * formats.size());
  Words copied = memory;
  const uint64_t base = snippet.place(memory);
  std::vector<Vsharp> descriptors;
  std::vector<double> expected;
  for (const auto& [number, widths, kind] : formats) {
    const uint32_t bits = std::accumulate(widths.begin(), widths.end(), 0U);
    // The channels in reverse, then the constants one and zero.
    std::array<uint32_t, 4> selectors{0, 0, 0, 0};
    for (size_t i = 0; i < 4 && i <= widths.size(); ++i)
      selectors[i] = i < widths.size() ? 3 + widths.size() - i : 1;
    descriptors.push_back(
        {.address = base + 4 * kRegion * (number - 1),
         .records = 2 * kLanes,
         .stride = bits / 8,
         .oob_select = 1,
         .format = number,
         .selectors = selectors[0] | selectors[1] << 3 | selectors[2] << 6 | selectors[3] << 9});
    for (uint32_t lane = 0; lane < kLanes; ++lane) {
      std::array<double, 8> values{0, 1};
      uint32_t at = 32 * kRegion * (number - 1) + lane * bits;
      for (size_t channel = 0; channel < widths.size(); at += widths[channel++]) {
        const uint32_t sample = sample_channel(4 * lane + channel + number, widths[channel], kind);
        values[4 + channel] = decoded(sample, widths[channel], kind);
        memory[at / 32] |= sample << at % 32;
        for (const uint32_t place : {at, at + kLanes * bits}) copied[place / 32] |= sample << place % 32;
      }
      for (const uint32_t selector : selectors) expected.push_back(values[selector]);
    }
  }
  snippet.memory[base] = memory;
  snippet.input(words_of(descriptors));
  const uint64_t out = snippet.output(expected.size());
  snippet.input(Words{0});
  const Outcome outcome = snippet.run();

  const Words loaded = outcome.words(out);
  const Words after = outcome.words(base);
  for (size_t n = 0; n < formats.size(); ++n) {
    CAPTURE(formats[n].number);
    const Number kind = formats[n].kind;
    size_t wrong = 0;
    for (size_t i = 4 * kLanes * n; i < 4 * kLanes * (n + 1); ++i) {
      const double actual = decoded(loaded[i], 32, kind == kUint || kind == kSint ? kind : kFloat);
      // Vulkan lets a division be 2.5 units in the last place out.
      wrong += std::abs(actual - expected[i]) > (kind <= kSnorm ? 3e-7 : 0) * std::abs(expected[i]);
    }
    CHECK(wrong == 0);
    CHECK(std::equal(&after[kRegion * n], &after[kRegion * n] + kRegion, &copied[kRegion * n]));
  }
}

TEST_CASE("D16 accesses convert between halves and the V#'s format") {
  const Route route = GENERATE(Route::Plan, Route::Table);
  if (skips(route)) return;
  Snippet snippet = for_each_descriptor(route, 2, R"(
      buffer_load_format_d16_xy v4, off, s[12:15], 0
      v_lshlrev_b32 v1, 2, s16
      buffer_store_dword v4, v1, s[4:7], 0 offen
      buffer_store_format_d16_xy v4, off, s[12:15], 0 offset:8)");
  snippet.shader.compute.group_size[0] = 1;
  const uint64_t floats = snippet.place(Words{0x3fc00000, 0xc0000000, 0, 0});
  const uint64_t bytes = snippet.place(Words{0x05fe, 0, 0x77777777});
  snippet.input(words_of(
      {{.address = floats, .records = 16, .format = 64}, {.address = bytes, .records = 12, .format = 19}}));
  const uint64_t out = snippet.output(2);
  snippet.input(Words{0});
  const Outcome outcome = snippet.run();
  CHECK(outcome.words(out) == Words{0xc0003e00, 0x0005fffe});
  CHECK(outcome.words(floats) == Words{0x3fc00000, 0xc0000000, 0x3fc00000, 0xc0000000});
  CHECK(outcome.words(bytes) == Words{0x05fe, 0, 0x777705fe});
}

TEST_CASE("A swizzled V# that adds the lane is each lane's own scratch memory") {
  const bool from_user_data = GENERATE(true, false);
  const Vsharp scratch{
      .address = 0x7000'0000, .records = ~0U, .swizzle = true, .index_stride = 3, .add_lane = true};
  Snippet snippet(fmt::format("s_mov_b32 {}, {}\n", from_user_data ? "s20" : "s3", scratch.words()[3]) + R"(
      buffer_store_dword v0, off, s[0:3], 0 offset:12
      v_mov_b32 v1, 4
      s_movk_i32 s10, 8 * 64
      buffer_load_dword v2, v1, s[0:3], s10 offen
      scratch_load_dword v3, v1, off offset:8
      v_readfirstlane_b32 s9, v2
      v_add3_u32 v2, v2, v3, s9
      v_lshlrev_b32 v0, 2, v0
      buffer_store_dword v2, v0, s[4:7], 0 offen)");
  snippet.shader.scratch_bytes = 16;
  snippet.push(scratch.words());
  const uint64_t out = snippet.output(64);
  Words expected = counting(64, 0);
  for (uint32_t& word : expected) word *= 2;
  CHECK(snippet.run().words(out) == expected);
}

TEST_CASE("A shader that only fills a buffer says so") {
  const auto fill_of = [](std::string_view body, uint32_t stride = 16) {
    Snippet snippet(fmt::format(R"(
        s_buffer_load_dword s12, s[4:7], 8
        v_lshl_add_u32 v0, s10, 6, v0
        v_cmpx_gt_u32 s8, v0
        s_cbranch_execz done
        v_mov_b32 v4, s9
        v_mov_b32 v5, s12
        v_mov_b32 v6, 0
        v_mov_b32 v7, 1.0
        {}
      done:)",
                                body));
    snippet.shader.compute.group_id_enabled[0] = true;
    snippet.groups[0] = 2;
    const uint64_t out = snippet.place(Words(512, kUnwritten));
    snippet.push(Vsharp{.address = out, .records = 2048, .stride = stride, .format = 77}.words());
    snippet.input(Words{1, 2, 3});
    snippet.push(Words{100, 42});
    return std::tuple(snippet.run(), snippet.memory, out);
  };

  for (const char* store : {"buffer_store_format_xyzw v[4:7], v0, s[0:3], 0 idxen",
                            "v_lshlrev_b32 v0, 4, v0\nbuffer_store_dwordx4 v[4:7], v0, s[0:3], 0 offen"}) {
    const auto [outcome, memory, out] = fill_of(store);
    REQUIRE(outcome.variant.constant_fill);
    // Doing what the metadata says gives what the module did.
    const ConstantFill& fill = *outcome.variant.constant_fill;
    const auto value_of = [&, &outcome = outcome, &memory = memory](DrawValue value) {
      if (value.source == DrawValue::Source::Buffer)
        return memory.at(outcome.descriptors.at(value.descriptor).address).at(value.value / 4);
      return value.source == DrawValue::Source::Data ? outcome.data.at(value.value) : value.value;
    };
    REQUIRE(fill.limits.size() == 1);
    CHECK(fill.element_bytes == 16);
    CHECK(outcome.descriptors.at(fill.descriptor).address == out);
    Words cleared = memory.at(out);
    for (uint32_t i = 0; i < 4 * value_of(fill.limits[0]); ++i)
      cleared.at(i) = value_of(fill.words.at(i % 4));
    CHECK(outcome.words(out) == cleared);
    CHECK(cleared[397] == 3);
  }

  const auto is_fill = [&](std::string_view body, uint32_t stride = 16) {
    const Outcome outcome = std::get<0>(fill_of(body, stride));
    REQUIRE(outcome.problem() == "");
    return outcome.variant.constant_fill.has_value();
  };
  CHECK_FALSE(is_fill("buffer_store_format_xyzw v[4:7], v0, s[0:3], 0 idxen", 20));
  CHECK_FALSE(is_fill("v_mov_b32 v6, v0\nbuffer_store_dwordx4 v[4:7], v0, s[0:3], 0 idxen"));
  CHECK_FALSE(
      is_fill("s_cmp_eq_u32 s9, 1\ns_cbranch_scc1 done\nbuffer_store_dwordx4 v[4:7], v0, s[0:3], 0 idxen"));
  CHECK_FALSE(is_fill("v_cmpx_lt_u32 3, v0\nbuffer_store_dwordx4 v[4:7], v0, s[0:3], 0 idxen"));
}

}  // namespace
}  // namespace shaderd::test
