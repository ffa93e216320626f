// Linked programs, and hull and domain programs of kinds that Mesa does not emit.

#include <fmt/core.h>

#include <bit>
#include <catch2/catch.hpp>
#include <cmath>
#include <numeric>

#include "execution/drawing.h"

namespace shaderd::test {
namespace {

using Catch::Contains;
using Domain = Tessellator::Domain;

constexpr uint32_t kPatches = 11;
constexpr uint32_t kPatchesPerGroup = 4;

// As games make EXEC, from a count in s3.
std::string threads_from(uint32_t bit) {
  return fmt::format("s_bfe_u32 s20, s3, {}\ns_sub_u32 s20, 64, s20\ns_lshr_b64 exec, -1, s20\n",
                     8 << 16 | bit);
}

// Leaves the patch within its group in v10 and the control point in v11.
const std::string kHullStart = threads_from(8) + "v_and_b32 v10, 0xff, v1\nv_bfe_u32 v11, v1, 8, 5\n";

const std::string kOneSegment = R"(
    v_lshlrev_b32 v12, 3, v10
    v_mov_b32 v14, 1.0
    v_mov_b32 v15, 1.0
    buffer_store_dwordx2 v[14:15], v12, s[40:43], s4 offen
)";

// Sends v20 to the domain shader as the control point's one word.
std::string send(uint32_t points) {
  return fmt::format(R"(
    v_mad_u32_u24 v12, v10, {}, v11
    v_lshlrev_b32 v12, 2, v12
    buffer_store_dword v20, v12, s[40:43], s2 offen)",
                     points);
}

// A draw of isolines with nothing after the domain shader. No ring has a V#, since only its offset counts.
struct Patches : Drawing {
  Patches(uint32_t inputs, uint32_t outputs, uint32_t wave_size = 64) : Drawing(wave_size) {
    vertex.shader.stage = Stage::Hull;
    vertex.shader.hull = {inputs, outputs, kPatchesPerGroup, 4096};
    vertex.shader.tessellator.topology = Tessellator::Topology::Lines;
    domain = domain_snippet("", wave_size);
    has_pixel_shader = false;
    vertex_count = kPatches * inputs;
    state = fmt::format("topology: PATCH_LIST patch_control_points: {}", inputs);
  }

  // `body` has a buffer in s[8:11], and in v9 the place there of its patch's `words` words.
  Outcome evaluate(const std::string& body, uint32_t words, const RunOptions& options = {}) {
    domain->shader.tessellator = vertex.shader.tessellator;
    domain->source = kNggPrologue + fmt::format("v_mul_u32_u24 v9, {}, v8\n", 4 * words) + body +
                     "\nv_mov_b32 v0, 1.0\nexp pos0 v5, v6, v0, v0 done";
    results = domain->input(Words(size_t{kPatches} * words));
    return run(options);
  }

  // What each control point of each patch has passed to send().
  Outcome receive(const RunOptions& options = {}) {
    const uint32_t points = vertex.shader.hull.output_control_points;
    return evaluate(fmt::format(R"(
        v_mul_u32_u24 v7, 4 * {0}, v7
        .set at, 0
        .rept {0}
          buffer_load_dword v1, v7, s[40:43], s4 offen offset:at
          buffer_store_dword v1, v9, s[8:11], 0 offen offset:at
          .set at, at + 4
        .endr)",
                                points),
                    points, options);
  }

  uint64_t results = 0;
};

Words for_each_point(uint32_t points, auto value) {
  Words words;
  for (uint32_t n = 0; n < kPatches * points; ++n) words.push_back(value(n / points, n % points));
  return words;
}

std::string message_of(const Outcome& outcome, ErrorCode code) {
  INFO(outcome.problem());
  REQUIRE(outcome.error);
  CHECK(outcome.error->code == code);
  return outcome.error->message;
}

bool has_barrier(const Words& module) {
  constexpr uint32_t kHeaderWords = 5;
  constexpr uint32_t kOpControlBarrier = 224;
  for (size_t at = kHeaderWords; at < module.size(); at += module[at] >> 16) {
    if ((module[at] & 0xffff) == kOpControlBarrier) return true;
  }
  return false;
}

// The address of `label` in s[n:n+1].
std::string address_of(const std::string& label, uint32_t n) {
  return fmt::format("s_getpc_b64 s[{1}:{2}]\n1: s_add_u32 s{1}, s{1}, {0} - 1b\ns_addc_u32 s{2}, s{2}, 0\n",
                     label, n, n + 1);
}

TEST_CASE("linked local and hull halves, with a record for each control point and the constants after them") {
  const uint32_t wave_size = GENERATE(32, 64);
  const auto sizes = GENERATE(std::pair(3U, 3U), std::pair(4U, 12U), std::pair(17U, 2U));
  const uint32_t inputs = sizes.first;
  const uint32_t outputs = sizes.second;
  const uint32_t constants = kPatchesPerGroup * outputs * 8;
  Patches draw(inputs, outputs, wave_size);
  draw.vertex.user_data = {1000};
  draw.state += " first_vertex: 1000";
  draw.vertex.request = "user_data_address: 0x7000000 back { user_data: [0, 50000] }";
  draw.vertex.source = threads_from(0) + address_of("scale", 22) + R"(
      s_load_dword s22, s[22:23], 0
      v_mul_u32_u24 v3, 20, v3
      v_mul_lo_u32 v4, s22, v2
      v_add_nc_u32 v2, s8, v2
      ds_write2_b32 v3, v4, v2 offset1:4
      s_setpc_b64 s[6:7]
      scale: .long 7)";
  draw.vertex.back_source = "s_barrier\n" + kHullStart + address_of("bias", 22) +
                            fmt::format(R"(
      s_cbranch_execz end
      s_load_dword s22, s[22:23], 0
      s_load_dword s23, s[0:1], 4
      v_mul_u32_u24 v3, 20 * {0}, v10
      v_min_u32 v4, {0} - 1, v11
      v_mul_u32_u24 v4, 20, v4
      v_sub_nc_u32 v4, v3, v4
      v_add_nc_u32 v4, 20 * ({0} - 1), v4
      ds_read2_b32 v[4:5], v4 offset1:4
      v_add_nc_u32 v4, s22, v4
      v_add3_u32 v5, s23, v5, v11
      v_mad_u32_u24 v6, v10, {1}, v11
      v_lshlrev_b32 v6, 3, v6
      buffer_store_dwordx2 v[4:5], v6, s[40:43], s2 offen
      v_cmpx_eq_u32 0, v11
      v_lshlrev_b32 v6, 2, v10
      s_add_u32 s2, s2, {2}
      buffer_store_dword v0, v6, s[40:43], s2 offen
      {3}
      end: s_endpgm
      bias: .long 300)",
                                        inputs, outputs, constants, kOneSegment);
  const Outcome outcome = draw.evaluate(fmt::format(R"(
      v_mul_u32_u24 v1, 8 * {0}, v7
      buffer_load_dword v2, v1, s[40:43], s4 offen
      buffer_load_dword v3, v1, s[40:43], s4 offen offset:8 * {0} - 4
      v_lshl_add_u32 v1, v7, 2, s4
      buffer_load_dword v4, v1, s[40:43], 0 offen offset:{1}
      buffer_store_dwordx3 v[2:4], v9, s[8:11], 0 offen)",
                                                    outputs, constants),
                                        3);
  CHECK(outcome.words(draw.results) == for_each_point(3, [&](uint32_t patch, uint32_t word) {
          const uint32_t last = (patch + 1) * inputs - 1;
          const uint32_t mirrored = last - std::min(inputs, outputs) + 1;
          return std::array{7 * last + 300, 51000 + mirrored + outputs - 1, patch}[word];
        }));
  const Variant& hull = outcome.stages[0].variant;
  CHECK(hull.wave_model == WaveModel::Patch);
  CHECK(hull.patch_memory->patches_per_slot == kPatchesPerGroup);
  CHECK(hull.approximations.empty());
}

TEST_CASE(
    "patches that address LDS alike get a slot each, and their lanes keep their order with no barrier") {
  Patches draw(20, 20);
  draw.vertex.source = kHullStart + R"(
      v_mov_b32 v3, 0
      ds_write_b32 v3, v0
      ds_add_u32 v3, v2
      ds_read_b32 v20, v3)" +
                       send(20) + kOneSegment;
  const Outcome outcome = draw.receive();
  CHECK(outcome.words(draw.results) ==
        for_each_point(20, [](uint32_t patch, uint32_t) { return patch + 400 * patch + 190; }));
  CHECK(outcome.stages[0].variant.patch_memory->patches_per_slot == 1);
}

TEST_CASE("patch memory that is too small for the patches in flight says so") {
  // Two slots, and so few patches that a device has them all in flight.
  constexpr uint32_t kRoom = 2 * kPatchesPerGroup;
  const uint32_t patches = GENERATE_COPY(kRoom, kRoom + 1);
  Patches draw(1, 1);
  draw.vertex.source = kHullStart + "v_add_nc_u32 v20, 1, v0" + send(1) + kOneSegment;
  draw.vertex_count = patches;
  const uint32_t slot_bytes =
      Patches(draw).receive({.compile_only = true}).stages[0].variant.patch_memory->slot_bytes;
  const Outcome outcome = draw.receive({.memory_bytes = PatchMemory::kHeaderBytes + 2 * slot_bytes});
  const Words sent =
      for_each_point(1, [&](uint32_t patch, uint32_t) { return patch < patches ? patch + 1 : 0; });
  CHECK((outcome.words(draw.results) == sent) == (patches == kRoom));
  CHECK((outcome.needed_bytes != 0) == (patches > kRoom));
}

TEST_CASE("patch memory may have more dwords than an index can count") {
  Patches draw(1, 1);
  draw.vertex.source = kHullStart + "v_mov_b32 v20, 7" + send(1) + kOneSegment;
  draw.vertex_count = 1;
  const Outcome outcome = draw.receive({.memory_bytes = 65 << 20, .short_indices = true});
  CHECK(outcome.words(draw.results) ==
        for_each_point(1, [](uint32_t patch, uint32_t) { return patch == 0 ? 7 : 0; }));
}

TEST_CASE("patch memory with no slot says so, although the domain program never reads it") {
  Patches draw(1, 1);
  draw.vertex.source = kHullStart + kOneSegment;
  const Outcome outcome = draw.evaluate("", 1, {.memory_bytes = PatchMemory::kHeaderBytes});
  CHECK(outcome.needed_bytes > PatchMemory::kHeaderBytes);
  CHECK(outcome.stages[1].variant.bindings.empty());
}

TEST_CASE("a later store to the ring wins over another lane's, and the hull reads it back") {
  Patches draw(1, 20);
  draw.vertex.source = kHullStart + R"(
      v_mul_u32_u24 v3, 80, v10
      v_sub_nc_u32 v4, 19, v11
      v_lshl_add_u32 v4, v4, 2, v3
      v_mov_b32 v20, 99)" +
                       send(20) +
                       R"(
      buffer_store_dword v11, v4, s[40:43], s2 offen
      buffer_load_dword v20, v3, s[40:43], s2 offen
      v_cmpx_eq_u32 7, v11
      v_add_nc_u32 v20, 100, v20)" +
                       send(20) + kOneSegment;
  CHECK(draw.receive().words(draw.results) ==
        for_each_point(20, [](uint32_t, uint32_t point) { return point == 7 ? 119 : 19 - point; }));
}

TEST_CASE("lanes pass words round through LDS at known addresses, which then needs no patch memory") {
  const uint32_t points = GENERATE(3, 16, 17, 32);
  const bool branches_by_patch = GENERATE(false, true);
  // Enough that some words find no output of their own.
  constexpr uint32_t kRounds = 30;
  Patches draw(1, points);
  draw.vertex.source = kHullStart +
                       fmt::format(R"(
      v_mad_u32_u24 v20, 100, v0, v11
      v_mul_u32_u24 v3, 8 * {0}, v10
      v_lshl_add_u32 v4, v11, 3, v3
      s_mov_b64 s[22:23], exec
      .set round, 0
      .rept {1}
        v_add_nc_u32 v21, round, v20
        ds_write_b64 v4, v[20:21]
        v_mul_lo_u32 v22, 3, v20
        v_cmpx_gt_u32 2, v11
        ds_write_b32 v4, v22
        s_mov_b64 exec, s[22:23]
        v_add_nc_u32 v5, round % {0}, v11
        v_subrev_nc_u32 v6, {0}, v5
        v_min_u32 v5, v5, v6
        v_lshl_add_u32 v5, v5, 3, v3
        .if {2} && round == 4
          v_readfirstlane_b32 s30, v0
          s_bitcmp1_b32 s30, 0
          s_cbranch_scc0 even
          ds_read_b32 v20, v3 offset:4
          even:
        .endif
        ds_read_b64 v[22:23], v5
        v_add3_u32 v20, v20, v22, v23
        .set round, round + 1
      .endr)",
                                   points, kRounds, int{branches_by_patch}) +
                       send(points) + kOneSegment;

  Words expected = for_each_point(points, [](uint32_t patch, uint32_t point) { return 100 * patch + point; });
  for (uint32_t round = 0; round < kRounds; ++round) {
    expected = for_each_point(points, [&](uint32_t patch, uint32_t point) {
      const auto held_by = [&](uint32_t lane) { return expected[patch * points + lane]; };
      const uint32_t other = (point + round) % points;
      const bool is_replaced = branches_by_patch && round == 4 && patch % 2 == 1;
      return (is_replaced ? held_by(0) + round : held_by(point)) + held_by(other) * (other < 2 ? 4 : 2) +
             round;
    });
  }
  const Outcome outcome = draw.receive();
  CHECK(outcome.words(draw.results) == expected);
  CHECK(outcome.stages[0].variant.patch_memory->slot_bytes == draw.vertex.shader.hull.off_chip_bytes);
}

TEST_CASE("a wide patch goes round a loop until its last lane has finished") {
  Patches draw(1, 19);
  draw.vertex.source = kHullStart + R"(
      s_mov_b64 s[22:23], exec
      s_mov_b32 s24, 0
      v_mov_b32 v20, 0
      again: s_add_u32 s24, s24, 1
      v_add_nc_u32 v20, s24, v20
      v_cmpx_lt_u32 s24, v11
      s_cbranch_execnz again
      s_mov_b64 exec, s[22:23]
      v_lshl_add_u32 v20, v20, 8, s24)" +
                       send(19) + kOneSegment;
  CHECK(draw.receive().words(draw.results) == for_each_point(19, [](uint32_t, uint32_t point) {
          return std::max(point * (point + 1) / 2, 1U) << 8 | 18;
        }));
}

TEST_CASE("a patch's lanes vote and read each other, in one invocation if patches branch apart") {
  const std::string branch = GENERATE("",
                                      "v_readfirstlane_b32 s30, v0\n"
                                      "again: s_barrier\ns_sub_u32 s30, s30, 1\ns_cbranch_scc0 again\n");
  Patches draw(12, 12);
  const auto run = [&](const std::string& body) {
    draw.vertex.source = kHullStart + branch + body + send(12) + kOneSegment;
    Outcome outcome = draw.receive();
    CHECK(has_barrier(outcome.stages[0].variant.spirv) == branch.empty());
    return outcome;
  };

  SECTION("by a mask, counted and searched") {
    const Outcome outcome = run(R"(
        v_cmp_ge_u32 s[22:23], v11, v0
        v_cmp_ge_u32 s[24:25], 40, v11
        s_bcnt1_i32_b64 s26, s[22:23]
        s_bcnt1_i32_b64 s27, s[24:25]
        s_mov_b64 exec, s[22:23]
        v_readfirstlane_b32 s28, v2
        s_mov_b64 exec, s[24:25]
        v_mov_b32 v20, s28
        v_lshl_add_u32 v20, v20, 8, s26
        v_lshl_add_u32 v20, v20, 8, s27)");
    CHECK(outcome.words(draw.results) == for_each_point(12, [](uint32_t patch, uint32_t) {
            return 13 * patch << 16 | (12 - patch) << 8 | 12;
          }));
  }
  SECTION("by DPP within the patch") {
    const Outcome outcome = run("v_mov_b32 v20, v2 quad_perm:[3, 2, 1, 0]");
    CHECK(outcome.words(draw.results) ==
          for_each_point(12, [](uint32_t patch, uint32_t point) { return 12 * patch + (point ^ 3); }));
  }
  SECTION("by way of lanes that have no thread") {
    const Outcome outcome = run(R"(
        s_not_b64 exec, exec
        v_mbcnt_lo_u32_b32 v2, -1, 0
        v_mbcnt_hi_u32_b32 v2, -1, v2
        s_or_saveexec_b64 s[24:25], -1
        v_add_nc_u32 v2, v2, v2 row_ror:8
        s_not_b64 exec, s[24:25]
        v_readlane_b32 s22, v2, 13
        v_readlane_b32 s23, v2, 40
        v_mov_b32 v20, s22
        v_lshl_add_u32 v20, v20, 8, s23)");
    CHECK(outcome.words(draw.results) == for_each_point(12, [](uint32_t patch, uint32_t) {
            return (13 + 12 * patch + 5) << 8 | (40 + 32);
          }));
  }
}

TEST_CASE("factors are clamped and rounded as the tessellator's registers say") {
  const std::array<float, kPatches> factors{0.5F, 1, 2, 2.5F, 4, 5, 7, INFINITY, 0, -3, NAN};
  struct Rule {
    Tessellator::Partitioning partitioning;
    float least;
    float most;
    Words segments;
  };
  const Rule rule =
      GENERATE(Rule{Tessellator::Partitioning::Integer, 3, 6, {3, 3, 3, 3, 4, 5, 6, 6, 0, 0, 0}},
               Rule{Tessellator::Partitioning::PowerOfTwo, 0, 16, {1, 1, 2, 4, 4, 8, 8, 16, 0, 0, 0}});
  // Each lane stores one of the two, so that no offset is a constant.
  Patches draw(1, 2);
  draw.vertex.shader.tessellator = {Domain::Isolines, rule.partitioning, Tessellator::Topology::Lines,
                                    rule.least, rule.most};
  draw.vertex.input(std::bit_cast<std::array<uint32_t, kPatches>>(factors));
  draw.vertex.source = kHullStart + R"(
      v_lshlrev_b32 v3, 2, v0
      buffer_load_dword v3, v3, s[8:11], 0 offen
      v_cmp_eq_u32 vcc, 0, v11
      v_cndmask_b32 v3, 1.0, v3, vcc
      v_lshl_add_u32 v4, v10, 1, v11
      v_lshlrev_b32 v4, 2, v4
      tbuffer_store_format_x v3, v4, s[40:43], s4 format:[BUF_FMT_32_FLOAT] offen)";
  const Outcome outcome = draw.evaluate(R"(
      v_fma_f32 v1, v5, 24.0, 0.5
      v_cvt_u32_f32 v1, v1
      v_lshlrev_b32_e64 v1, v1, 1
      buffer_atomic_or v1, v9, s[8:11], 0 offen)",
                                        1);
  Words segments = outcome.words(draw.results);
  for (uint32_t& vertices : segments) vertices = std::popcount(vertices >> 1);
  CHECK(segments == rule.segments);
}

TEST_CASE("a local shader's embedded fetch becomes an attribute, and its base counts once") {
  constexpr uint32_t kBase = 5;
  Words stream(kBase + 2 * kPatches);
  std::iota(stream.begin(), stream.end(), 700);
  const bool indirect = GENERATE(false, true);
  Patches draw(2, 3);
  const uint64_t address = draw.vertex.place(stream);
  constexpr uint32_t kUint32 = 20 << 12 | 4 | 1 << 24 | 1 << 28;
  draw.vertex.push_pointer(
      draw.vertex.place(Words{static_cast<uint32_t>(address), static_cast<uint32_t>(address >> 32) | 4 << 16,
                              static_cast<uint32_t>(stream.size()), kUint32}));
  draw.vertex.user_data.push_back(indirect ? 0 : kBase);
  draw.vertex.shader.vertex.fetch = VertexFetch{0};
  draw.vertex.shader.vertex.indirect = indirect;
  draw.state += fmt::format(" first_vertex: {}", kBase);
  draw.vertex.source = threads_from(0) + R"(
      s_load_dwordx4 s[12:15], s[8:9], 0
      v_add_nc_u32 v4, s10, v2
      buffer_load_format_x v4, v4, s[12:15], 0 idxen
      v_lshl_add_u32 v4, v4, 8, v2
      v_lshlrev_b32 v3, 2, v3
      ds_write_b32 v3, v4
      )" + kHullStart + R"(
      v_and_b32 v3, 1, v11
      v_lshl_add_u32 v3, v10, 1, v3
      v_lshlrev_b32 v3, 2, v3
      ds_read_b32 v20, v3)" +
                       send(3) + kOneSegment;
  const Outcome outcome = draw.receive();
  CHECK(outcome.words(draw.results) == for_each_point(3, [](uint32_t patch, uint32_t point) {
          const uint32_t index = 2 * patch + point % 2;
          return (700 + kBase + index) << 8 | index;
        }));
  CHECK(outcome.stages[0].variant.vertex->attributes.size() == 1);
  CHECK(outcome.stages[0].variant.vertex->base_vertex->sgpr == 10);
}

TEST_CASE("a target that cannot tessellate a program names what it lacks") {
  using Edit = void (*)(Target&);
  const auto lack = GENERATE(table<std::string, Edit>({
      {"tessellationShader", [](Target& t) { t.features.remove(Feature::TessellationShader); }},
      {"vertexPipelineStoresAndAtomics", [](Target& t) { t.features.remove(Feature::VertexStores); }},
      {"maxTessellationPatchSize is 15", [](Target& t) { t.tessellation.max_patch_size = 15; }},
      {"maxTessellationGenerationLevel is 32", [](Target& t) { t.tessellation.max_level = 32; }},
      {"maxTessellationEvaluationOutputComponents is 64",
       [](Target& t) { t.tessellation.max_output_components = 64; }},
  }));
  Patches draw(4, 16);
  draw.vertex.source = kHullStart + kOneSegment;
  Target target;
  std::get<1>(lack)(target);
  const Outcome outcome = draw.evaluate("exp param15 v5, v5, v5, v5", 1, {.target = target});
  CHECK_THAT(message_of(outcome, ErrorCode::UnsupportedTarget), Contains(std::get<0>(lack)));
}

TEST_CASE("what tessellation cannot translate is refused") {
  const auto [hull, cause] = GENERATE(table<std::string, std::string>({
      {"buffer_load_dword v4, v1, s[40:43], s4 offen\n ds_write_b32 v3, v4", "factor ring"},
      {"buffer_store_dword v1, v1, s[40:43], s2 idxen", "stride"},
      {"s_lshl_b32 s2, s2, 1\n buffer_store_dword v1, v1, s[40:43], s2 offen", "ring's offset"},
      {"s_add_u32 s40, s40, s2\n buffer_store_dword v1, v1, s[40:43], 0 offen", "ring's offset"},
      {"flat_store_dword v[0:1], v2", "flat"},
  }));
  Patches draw(1, 1);
  draw.vertex.source = hull;
  CHECK_THAT(message_of(draw.evaluate("", 1, {.compile_only = true}), ErrorCode::Unsupported),
             Contains(cause));
}

TEST_CASE("a linked program's halves can each move, and keep their own constants, tables and calls") {
  Drawing drawing;
  const uint64_t out = drawing.vertex.output(3);
  drawing.has_pixel_shader = false;
  drawing.vertex.user_data.push_back(1);
  drawing.vertex.source = address_of("datum", 22) + R"(
      s_load_dword s24, s[22:23], 0
      s_mov_b64 s[30:31], s[6:7]
      s_swappc_b64 null, s[30:31]
      datum: .long 0x100)";
  drawing.vertex.back_source = "s_load_dword s25, s[0:1], 0\n" + address_of("table", 22) + R"(
      s_min_u32 s26, s12, 1
      s_lshl_b32 s26, s26, 2
      s_load_dword s26, s[22:23], s26
      s_sub_u32 s22, s22, s26
      s_subb_u32 s23, s23, 0
      s_setpc_b64 s[22:23]
      twice: s_call_b64 s[30:31], add
      once: s_call_b64 s[30:31], add
      v_lshlrev_b32 v1, 2, v5
      v_add_nc_u32 v2, s24, v5
      buffer_store_dword v2, v1, s[8:11], 0 offen
      exp pos0 v1, v1, v1, v1 done
      s_endpgm
      add: s_add_u32 s24, s24, s25
      s_setpc_b64 s[30:31]
      table: .long table - once, table - twice)";
  const auto run_at = [&](uint64_t front, uint64_t back, uint32_t word) {
    drawing.vertex.code_address = front;
    drawing.vertex.request =
        fmt::format("user_data_address: {} back {{ address: {} user_data: {} }}", back + 0x10000, back, word);
    return drawing.run();
  };
  const Outcome first = run_at(0x5'0000'0000, 0x6'0000'0000, 0x10);
  const Outcome moved = run_at(0x7'ffff'ff00, 0x1000, 0x20);
  CHECK(first.words(out) == Words{0x120, 0x121, 0x122});
  CHECK(moved.words(out) == Words{0x140, 0x141, 0x142});
  CHECK(first.variant.spirv == moved.variant.spirv);
}

TEST_CASE("a fault in a linked program names its half") {
  Drawing drawing;
  drawing.vertex.source = "s_setpc_b64 s[6:7]";
  CHECK_THAT(message_of(drawing.run(), ErrorCode::InvalidRequest),
             Contains("back half, which the request lacks"));

  drawing.vertex.back_source = "s_nop 0\ns_nop 0\ns_nop 0\ns_branch 100";
  const Outcome outcome = drawing.run();
  CHECK_THAT(message_of(outcome, ErrorCode::BranchOutOfRange), Contains("in the back half"));
  CHECK(outcome.error->offset == 12);
  CHECK(outcome.error->words == assemble("s_branch 100"));
}

}  // namespace
}  // namespace shaderd::test
