// NGG programs as mesh shaders and as passes, in assembly: what no compiler emits, and what the corpus cannot
// see.

#include <fmt/core.h>

#include <algorithm>
#include <catch2/catch.hpp>
#include <numeric>
#include <random>

#include "execution/drawing.h"

namespace shaderd::test {
namespace {

using Launch = GeometryState::Launch;
using Topology = GeometryState::Topology;

constexpr uint32_t kRestart = ~0U;
const RunOptions kAsPass{.without = features({Feature::MeshShader})};

// v10 is the lane's number in its group, and s22 the wave's. s20 and s21 are the counts in s2.
const std::string kThread = R"(
    .macro lanes_counted_at bit
      s_bfe_u32 s23, s3, 8 << 16 | \bit
      s_mul_i32 s24, s22, WAVE
      s_add_u32 s23, s23, s24
      s_mov_b64 exec, -1
      v_cmpx_gt_u32 s23, v10
    .endm
    s_bfe_u32 s20, s2, 0x9000c
    s_bfe_u32 s21, s2, 0x90016
    s_bfe_u32 s22, s3, 0x40018
    v_mbcnt_lo_u32_b32 v10, -1, 0
    .if WAVE == 64
      v_mbcnt_hi_u32_b32 v10, -1, v10
    .endif
    v_mad_u32_u24 v10, s22, WAVE, v10
)";

// lavapipe crashes on a mesh shader that it can prove to write no vertex, so this zero is not a constant.
const std::string kPutOutNothing = R"(
    s_cmp_eq_u32 s2, 77
    s_cselect_b32 m0, 1 << 12 | 1, 0
    s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)
)";

// Exports a position at (v12, v13), counted in eighths of the 16 by 16 target's pixels, and v14 as parameter
// 0.
const std::string kExportVertex = R"(
    v_cvt_f32_u32 v12, v12
    v_cvt_f32_u32 v13, v13
    v_fma_f32 v12, v12, 0x3c800000, -1.0
    v_fma_f32 v13, v13, 0x3c800000, -1.0
    v_mov_b32 v15, 1.0
    exp pos0 v12, v13, v15, v15 done
    exp param0 v14, off, off, off
)";

// A draw whose pixels show parameter 0 of the provoking vertex.
struct MeshDrawing : Drawing {
  MeshDrawing(uint32_t wave_size, const GeometryState& geometry, const std::string& program,
              uint32_t layers = 1)
      : Drawing(wave_size, 16, 16, layers), image(target("R32_UINT")) {
    vertex.source = fmt::format(".set WAVE, {}\n{}{}", wave_size, kThread, program);
    vertex.shader.geometry = geometry;
    pixel.source = "v_interp_mov_f32 v0, p0, attr0.x\n exp mrt0 v0, off, off, off done vm";
    pixel.shader.pixel.color_format = static_cast<uint32_t>(ExportFormat::R32);
    pixel.request = "pixel { inputs { flat: true } }";
  }

  uint64_t image;
};

std::string refusal(const Outcome& outcome, ErrorCode code) {
  REQUIRE(outcome.error);
  CHECK(outcome.error->code == code);
  return outcome.error->message;
}

// The vertices of each primitive of one run, from the Vulkan specification's formulas.
std::vector<Words> primitives_of(Topology topology, uint32_t count, bool last_provokes) {
  std::vector<Words> all;
  for (uint32_t i = 0;; ++i) {
    const bool odd = i % 2 != 0;
    Words corners;
    const auto in_a_row = [&](uint32_t first, uint32_t length) {
      corners.resize(length);
      std::iota(corners.begin(), corners.end(), first);
    };
    switch (topology) {
    case Topology::PointList: in_a_row(i, 1); break;
    case Topology::LineList: in_a_row(2 * i, 2); break;
    case Topology::LineStrip: in_a_row(i, 2); break;
    case Topology::TriangleList: in_a_row(3 * i, 3); break;
    case Topology::LineListWithAdjacency: in_a_row(4 * i, 4); break;
    case Topology::LineStripWithAdjacency: in_a_row(i, 4); break;
    case Topology::TriangleListWithAdjacency: in_a_row(6 * i, 6); break;
    case Topology::TriangleStrip:
      corners = {i, i + 1 + i % 2, i + 2 - i % 2};
      if (last_provokes && odd) corners = {i + 1, i, i + 2};
      break;
    case Topology::TriangleFan:
      corners = last_provokes ? Words{0, i + 1, i + 2} : Words{i + 1, i + 2, 0};
      break;
    case Topology::TriangleStripWithAdjacency: {
      const uint32_t at = 2 * i;
      const uint32_t ahead = at + 8 <= count ? at + 6 : at + 5;
      corners = odd ? Words{at, at + 3, at + 4, ahead, at + 2, at - 2}
                    : Words{at, i == 0 ? 1 : at - 2, at + 2, ahead, at + 4, at + 3};
      if (last_provokes && odd) std::rotate(corners.begin(), corners.begin() + 4, corners.end());
    }
    }
    if (*std::max_element(corners.begin(), corners.end()) >= count) return all;
    all.push_back(corners);
  }
}

// A geometry half that appends what it was given: the instance, the primitive, the invocation, a spare word
// and six vertex indices.
class Probe : public MeshDrawing {
 public:
  using Record = std::array<uint32_t, 10>;

  Probe(uint32_t wave_size, GeometryState geometry, Words indices, const DrawRange& range)
      : MeshDrawing(wave_size, with_halves(geometry), kProgram), indices_(std::move(indices)), range_(range) {
    // The indices start one element into a dword.
    std::vector<uint8_t> bytes(range.index_bytes);
    for (const uint32_t index : indices_) {
      for (uint32_t byte = 0; byte < range.index_bytes; ++byte) bytes.push_back(index >> 8 * byte & 0xff);
    }
    Words packed(bytes.size() / 4 + 1);
    for (size_t i = 0; i < bytes.size(); ++i) packed[i / 4] |= uint32_t{bytes[i]} << i % 4 * 8;
    const uint64_t address = range.index_bytes == 0 ? 0 : vertex.place(packed) + range.index_bytes;
    vertex.request = fmt::format(
        "draw_range {{ count: {} instance_count: {} index_address: {} index_bytes: {} restart_index: {} "
        "base_vertex: {} base_instance: {} }}",
        indices_.size(), range.instance_count, address, range.index_bytes, kRestart, range.base_vertex,
        range.base_instance);
    vertex_count = indices_.size();
    instance_count = range.instance_count;
    records_ = vertex.input(Words(1 + (expected().size() + 1) * Record().size()));
  }

  std::vector<Record> expected() const {
    const GeometryState& geometry = *vertex.shader.geometry;
    std::vector<Record> records;
    uint32_t id = 0;
    for (auto run = indices_.begin(); run < indices_.end();) {
      const auto end = geometry.primitive_restart ? std::find(run, indices_.end(), kRestart) : indices_.end();
      for (const Words& corners :
           primitives_of(geometry.topology, end - run, geometry.last_vertex_provokes)) {
        Record record{0, id++};
        for (size_t i = 0; i < corners.size(); ++i) record[4 + i] = run[corners[i]] + range_.base_vertex;
        for (uint32_t n = 0; n < range_.instance_count * geometry.invocations; ++n) {
          record[0] = range_.base_instance + n / geometry.invocations;
          record[2] = n % geometry.invocations;
          records.push_back(record);
        }
      }
      if (end == indices_.end()) break;
      run = end + 1;
    }
    return tidied(records);
  }

  std::vector<Record> seen(const Outcome& outcome) const {
    const Words words = outcome.words(records_);
    std::vector<Record> records(std::min<size_t>(words[0], words.size() / Record().size()));
    for (size_t i = 0; i < records.size(); ++i)
      std::copy_n(&words[1 + i * Record().size()], Record().size(), records[i].begin());
    return tidied(records);
  }

 private:
  static GeometryState with_halves(GeometryState geometry) {
    geometry.launch = Launch::Geometry;
    geometry.item_size = 3;
    geometry.lds_bytes = 12 * GeometryState::kMaxGroupSize;
    return geometry;
  }

  // Clears what means nothing, and undoes the order in which waves arrived.
  std::vector<Record> tidied(std::vector<Record> records) const {
    const GeometryState& geometry = *vertex.shader.geometry;
    const size_t corners = primitives_of(geometry.topology, 6, false)[0].size();
    for (Record& record : records) {
      if (geometry.ignores_primitive_id) record[1] = 0;
      std::fill(record.begin() + 4 + static_cast<int>(corners), record.end(), 0);
    }
    std::sort(records.begin(), records.end());
    return records;
  }

  static inline const std::string kProgram = kPutOutNothing + R"(
      lanes_counted_at 0
      v_mul_u32_u24 v11, 12, v10
      ds_write2_b32 v11, v5, v8 offset1:1
      s_waitcnt lgkmcnt(0)
      s_barrier
      lanes_counted_at 8
      .macro corner to, offsets, bit
        v_bfe_u32 v11, \offsets, \bit, 16
        v_lshlrev_b32 v11, 2, v11
        ds_read_b32 \to, v11
      .endm
      corner v24, v0, 0
      ds_read_b32 v20, v11 offset:4
      corner v25, v0, 16
      corner v26, v1, 0
      corner v27, v1, 16
      corner v28, v4, 0
      corner v29, v4, 16
      v_mov_b32 v21, v2
      v_mov_b32 v22, v3
      v_mov_b32 v23, 0
      v_mov_b32 v11, 1
      buffer_atomic_add v11, off, s[8:11], 0 glc
      v_mul_u32_u24 v11, 40, v11
      buffer_store_dwordx4 v[20:23], v11, s[8:11], 0 offen offset:4
      buffer_store_dwordx4 v[24:27], v11, s[8:11], 0 offen offset:20
      buffer_store_dwordx2 v[28:29], v11, s[8:11], 0 offen offset:36)";

  Words indices_;
  DrawRange range_;
  uint64_t records_;
};

Words counting(uint32_t count) {
  Words values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

// Runs that are empty, too short for a primitive, and longer than a group.
Words random_indices(bool restarts) {
  std::mt19937 random(7);
  Words indices;
  for (const uint32_t length : {0, 7, 1, 2, 0, 0, 3, 75, 6, 9, 31, 8, 13}) {
    for (uint32_t i = 0; i < length; ++i) indices.push_back(random() % 255);
    if (restarts && length != 13) indices.push_back(kRestart);
  }
  return indices;
}

// A vertex shader for the games' prologue, over a zigzag: vertex n is in column n / 2 % 16.
const std::string kZigzag = R"(
    v_bfe_u32 v12, v5, 1, 4
    v_lshl_add_u32 v12, v12, 3, 2
    v_and_b32 v13, 1, v5
    v_lshrrev_b32 v14, 5, v5
    v_add3_u32 v13, v13, v14, v8
    v_lshl_add_u32 v13, v13, 5, 1
    v_lshl_add_u32 v14, v8, 8, v5
    v_add_nc_u32 v14, 1, v14
)" + kExportVertex;

// Each lane of the group makes a point on the pixel with its number. v14 is that point's value.
const std::string kPointForEachLane = R"(
    v_and_b32 v12, 15, v10
    v_lshl_add_u32 v12, v12, 3, 4
    v_lshrrev_b32 v13, 4, v10
    v_lshl_add_u32 v13, v13, 3, 4
    exp prim v10, off, off, off done
)" + kExportVertex;

}  // namespace

TEST_CASE("primitives are assembled for every topology, with and without restarts") {
  if (skip_without(Feature::MeshShader)) return;
  const int number = GENERATE(1, 2, 3, 4, 5, 6, 10, 11, 12, 13);
  const bool restarts = GENERATE(false, true);
  CAPTURE(number, restarts);
  const GeometryState geometry{.topology = static_cast<Topology>(number),
                               .primitive_restart = restarts,
                               .last_vertex_provokes = restarts,
                               .vertices_per_group = 50,
                               .ignores_primitive_id = restarts && number % 3 == 2};
  const Probe probe(
      number == 6 ? 64 : 32, geometry, random_indices(restarts),
      {.instance_count = 2, .index_bytes = 1U << number % 3, .base_vertex = -3, .base_instance = 5});
  const Outcome outcome = probe.run();
  CHECK(probe.seen(outcome) == probe.expected());
  CHECK(outcome.stages[0].variant.approximations.empty());
}

TEST_CASE("a geometry half runs once for each invocation, even if they need several groups") {
  if (skip_without(Feature::MeshShader)) return;
  const uint32_t amplification = GENERATE(2, 60);
  const Probe probe(32, {.invocations = 5, .amplification = amplification}, counting(47),
                    {.instance_count = 2});
  const Outcome outcome = probe.run();
  CHECK(probe.seen(outcome) == probe.expected());
  CHECK(outcome.stages[0].variant.mesh->repeats == (amplification == 60 ? 5 : 1));
}

TEST_CASE("a draw's range makes no new variant") {
  if (skip_without(Feature::MeshShader)) return;
  const auto [count, ignores_id] = GENERATE(table<uint32_t, bool>({{2, false}, {300, false}, {300, true}}));
  const GeometryState geometry{
      .topology = Topology::TriangleStrip, .primitive_restart = true, .ignores_primitive_id = ignores_id};
  const Probe indexed(32, geometry, random_indices(true), {.instance_count = 1, .index_bytes = 2});
  const Compiled first = indexed.run({.compile_only = true}).stages.at(0);

  // Without indices, no vertex is taken for a restart.
  const Probe plain(32, geometry, counting(count), {.instance_count = 3, .base_vertex = 9});
  const Outcome outcome = plain.run();
  CHECK(plain.seen(outcome) == plain.expected());
  CHECK(outcome.stages[0].specialisation == first.specialisation);
  CHECK(outcome.stages[0].variant.spirv == first.variant.spirv);
}

TEST_CASE("a passthrough program draws the same as a mesh shader, as a pass and as a vertex shader") {
  if (skip_without(Feature::MeshShader)) return;
  const auto [topology, name, last, wave_size] = GENERATE(table<Topology, std::string, bool, uint32_t>({
      {Topology::TriangleList, "TRIANGLE_LIST", true, 32},
      {Topology::TriangleStrip, "TRIANGLE_STRIP", false, 64},
      {Topology::TriangleStrip, "TRIANGLE_STRIP", true, 32},
      {Topology::TriangleFan, "TRIANGLE_FAN", false, 32},
      {Topology::TriangleListWithAdjacency, "TRIANGLE_LIST_WITH_ADJACENCY", false, 32},
      {Topology::LineStrip, "LINE_STRIP", false, 32},
      {Topology::LineStrip, "LINE_STRIP", true, 32},
      {Topology::TriangleList, "RECTANGLE_LIST", false, 32},
  }));
  CAPTURE(name, last);
  MeshDrawing drawing(wave_size,
                      {.launch = Launch::Passthrough,
                       .topology = topology,
                       .last_vertex_provokes = last,
                       .vertices_per_group = 80,
                       .primitives_per_group = 80},
                      kNggPrologue + kZigzag);
  drawing.vertex_count = 95;
  // A second instance crosses the target's edge, and lavapipe misplaces a mesh shader's clipped lines.
  drawing.instance_count = topology == Topology::LineStrip ? 1 : 2;
  if (topology == Topology::TriangleListWithAdjacency) {
    Words indices = counting(95);
    for (uint32_t& index : indices) index = index % 2 == 0 ? index / 2 : 0;
    drawing.indices(indices);
  }
  drawing.state = fmt::format("topology: {} last_vertex_provokes: {} cull_mode: {}", name, last,
                              topology == Topology::TriangleStrip ? 2 : 0);
  const Outcome host = drawing.run();
  drawing.vertex.shader.geometry->force_mesh_shader = true;
  const Outcome mesh = drawing.run();

  const Words image = host.words(drawing.image);
  CHECK(std::count(image.begin(), image.end(), 0) < 230);
  CHECK(mesh.words(drawing.image) == image);
  CHECK(host.stages[0].variant.host_stage == HostStage::Vertex);
  const bool needs_pass = name == "RECTANGLE_LIST" || (topology == Topology::LineStrip && last);
  CHECK(mesh.stages[0].variant.host_stage == (needs_pass ? HostStage::Compute : HostStage::Mesh));
  CHECK(drawing.run(kAsPass).words(drawing.image) == image);
}

TEST_CASE("a vertex program that needs its group becomes a mesh shader, and the result says why") {
  const auto [prologue, reason] = GENERATE(table<std::string, std::string>({
      {"ds_write_b32 v10, v5\n" + kNggPrologue, "it uses LDS"},
      {"v_lshl_or_b32 v0, v5, 31, v0\n" + kNggPrologue, "it may drop primitives"},
      {"s_and_b32 s2, s2, s8\n" + kNggPrologue, "it chooses how many vertices and primitives to put out"},
  }));
  MeshDrawing drawing(64, {.launch = Launch::Passthrough, .lds_bytes = 1024}, prologue + kZigzag);
  drawing.vertex.user_data = {~0U};
  const Variant given = drawing.run({.target = Target()}).stages.at(0).variant;
  REQUIRE(given.mesh);
  CHECK(given.mesh->reason == reason);
  CHECK(given.approximations.empty());

  drawing.vertex.shader.geometry.reset();
  const Variant assumed = drawing.run({.target = Target()}).stages.at(0).variant;
  REQUIRE(assumed.approximations.size() == 1);
  CHECK(assumed.approximations[0].name == "assumed_geometry_state");
}

TEST_CASE("null primitives and those with a vertex that was not asked for are dropped") {
  if (skip_without(Feature::MeshShader)) return;
  MeshDrawing drawing(32,
                      {.launch = Launch::Fast,
                       .topology = Topology::PointList,
                       .primitives_per_group = 1,
                       .amplification = 40},
                      R"(
      s_mov_b32 m0, 38 << 12 | 36
      s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)
      v_add_nc_u32 v14, 1, v10
      v_lshl_or_b32 v11, v10, 31, v10
      v_and_b32 v12, 15, v10
      v_lshl_add_u32 v12, v12, 3, 4
      v_lshrrev_b32 v13, 4, v10
      v_lshl_add_u32 v13, v13, 3, 4
      exp prim v11, off, off, off done)" +
                          kExportVertex);
  drawing.vertex_count = 1;
  drawing.state = "topology: POINT_LIST";
  Words expected(256);
  for (uint32_t lane = 0; lane < 36; lane += 2) expected[lane] = lane + 1;
  CHECK(drawing.run().words(drawing.image) == expected);
}

TEST_CASE("a wave that ends before the others' barriers still puts out its vertices") {
  if (skip_without(Feature::MeshShader)) return;
  const uint32_t wave_size = GENERATE(32, 64);
  // The last wave leaves at once. Wave 0 passes a value through LDS twice, and only then sends the message.
  MeshDrawing drawing(wave_size,
                      {.launch = Launch::Fast,
                       .topology = Topology::PointList,
                       .primitives_per_group = 1,
                       .amplification = 128,
                       .lds_bytes = 1024},
                      R"(
      v_add_nc_u32 v14, 1, v10
      s_cmp_eq_u32 s22, 128 / WAVE - 1
      s_cbranch_scc0 stay
      )" + kPointForEachLane +
                          R"(
      s_endpgm
    stay:
      v_lshlrev_b32 v11, 2, v10
      v_xor_b32 v12, 4, v11
      ds_write_b32 v11, v14
      s_barrier
      ds_read_b32 v14, v12
      s_barrier
      s_cmp_eq_u32 s22, 0
      s_cbranch_scc0 put_out
      s_mov_b32 m0, 128 << 12 | 128
      s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)
    put_out:)" + kPointForEachLane);
  drawing.vertex_count = 1;
  drawing.state = "topology: POINT_LIST";
  Words expected(256);
  for (uint32_t lane = 0; lane < 128; ++lane) expected[lane] = (lane < 128 - wave_size ? lane ^ 1 : lane) + 1;
  const Outcome outcome = drawing.run();
  CHECK(outcome.stages.at(0).variant.approximations.empty());
  CHECK(outcome.words(drawing.image) == expected);
  CHECK(drawing.run(kAsPass).words(drawing.image) == expected);
}

TEST_CASE("fast launch gives each group its first vertex, over more than one row of groups") {
  if (skip_without(Feature::MeshShader)) return;
  // Each group adds its vertex, its instance and its counts to three sums.
  MeshDrawing drawing(
      32, {.launch = Launch::Fast, .topology = Topology::TriangleStrip, .primitives_per_group = 4},
      kPutOutNothing + R"(
      v_cmpx_eq_u32 31, v10
      v_mov_b32 v11, s20
      v_lshl_or_b32 v11, s21, 4, v11
      buffer_atomic_add v5, off, s[8:11], 0
      buffer_atomic_add v6, off, s[8:11], 0 offset:4
      buffer_atomic_add v11, off, s[8:11], 0 offset:8)");
  const uint64_t sums = drawing.vertex.input(Words(3));
  drawing.vertex_count = 13;
  const uint32_t n = drawing.instance_count = MeshLaunch::kGroupsInRow / 3 + 2;
  CHECK(drawing.run().words(sums) == Words{n * (0 + 4 + 8), 3 * (n * (n - 1) / 2), n * (0x46 + 0x46 + 0x35)});
}

TEST_CASE("linked halves amplify points, and each triangle takes its provoking vertex's layer") {
  if (skip_without(Feature::MeshShader)) return;
  const uint32_t wave_size = GENERATE(32, 64);
  const bool last = wave_size == 32;
  MeshDrawing drawing(wave_size,
                      {.launch = Launch::Geometry,
                       .topology = Topology::PointList,
                       .output = MeshOutput::Triangles,
                       .last_vertex_provokes = last,
                       .amplification = 3,
                       .lds_bytes = 256},
                      R"(
      lanes_counted_at 0
      v_lshlrev_b32 v11, 2, v10
      ds_write_b32 v11, v5
      s_waitcnt lgkmcnt(0)
      s_barrier
      s_setpc_b64 s[6:7])",
                      3);
  // Point n becomes a triangle over pixel n, whose corner c names layer (n + c) % 3.
  drawing.vertex.back_source = R"(
      s_mul_hi_u32 s21, s21, 0x55555556
      s_lshl_b32 s23, s21, 12
      s_or_b32 m0, s23, s20
      s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)
      s_mov_b64 exec, -1
      v_mul_u32_u24 v11, 3 * 0x100401, v10
      v_add_nc_u32 v11, 2 << 20 | 1 << 10, v11
      exp prim v11, off, off, off done
      v_mul_hi_u32 v16, v10, 0x55555556
      v_mad_i32_i24 v17, v16, -3, v10
      v_lshlrev_b32 v11, 2, v16
      ds_read_b32 v16, v11
      v_and_b32 v12, 15, v16
      v_and_b32 v11, 1, v17
      v_lshlrev_b32 v12, 3, v12
      v_mad_u32_u24 v12, v11, 10, v12
      v_lshrrev_b32 v13, 4, v16
      v_lshrrev_b32 v11, 1, v17
      v_lshlrev_b32 v13, 3, v13
      v_mad_u32_u24 v13, v11, 10, v13
      v_lshl_add_u32 v14, v16, 2, v17
      v_add_nc_u32 v14, 1, v14
      v_add_nc_u32 v11, v16, v17
      v_mul_hi_u32 v18, v11, 0x55555556
      v_mad_i32_i24 v11, v18, -3, v11
      exp pos1 off, off, v11, off)" +
                               kExportVertex;
  drawing.vertex.shader.vertex.output_control = {1 << 21 | 1 << 18};
  drawing.vertex_count = 100;
  drawing.state = "topology: POINT_LIST";
  Words expected(3 * 256);
  const uint32_t provoking = last ? 2 : 0;
  for (uint32_t n = 0; n < 100; ++n) expected[(n + provoking) % 3 * 256 + n] = 4 * n + provoking + 1;
  CHECK(drawing.run().words(drawing.image) == expected);
}

TEST_CASE("a primitive takes its viewport from its vertex or its second word") {
  if (skip_without(Feature::MeshShader)) return;
  const bool from_vertex = GENERATE(true, false);
  // Point n lies on pixel n of viewport n % 3, and each viewport starts five rows below the last.
  const std::string route =
      from_vertex
          ? "v_lshlrev_b32 v11, 16, v11\n exp pos1 off, off, v11, off\n exp prim v10, off, off, off done"
          : "v_lshlrev_b32 v11, 20, v11\n exp prim v10, v11, off, off done";
  MeshDrawing drawing(32,
                      {.launch = Launch::Fast,
                       .topology = Topology::PointList,
                       .primitives_per_group = 1,
                       .amplification = 16},
                      R"(
      s_mov_b32 m0, 16 << 12 | 16
      s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)
      v_lshl_add_u32 v12, v10, 3, 4
      v_mov_b32 v13, 12
      v_add_nc_u32 v14, 1, v10
      v_mul_hi_u32 v11, v10, 0x55555556
      v_mad_i32_i24 v11, v11, -3, v10
      )" + route + kExportVertex);
  if (from_vertex) drawing.vertex.shader.vertex.output_control = {1 << 21 | 1 << 19};
  drawing.vertex_count = 1;
  drawing.state = "topology: POINT_LIST";
  const uint32_t viewports = 3;
  for (uint32_t n = 0; n < viewports; ++n)
    drawing.state += fmt::format(" viewports {{ y: {} width: 16 height: 16 }}", 5 * n);
  Words expected(256);
  for (uint32_t n = 0; n < 16; ++n) expected[(1 + n % viewports * 5) * 16 + n] = n + 1;
  // A mesh shader needs no feature for it.
  CHECK(drawing.run({.without = features({Feature::OutputViewport})}).words(drawing.image) == expected);
  CHECK(drawing.run(kAsPass).words(drawing.image) == expected);
}

TEST_CASE("a program past one of the target's mesh limits runs as a pass") {
  MeshDrawing drawing(
      32, {.launch = Launch::Fast, .primitives_per_group = 1, .amplification = 96, .lds_bytes = 4096},
      "v_mov_b32 v14, v5\n ds_swizzle_b32 v14, v10 offset:0x41f\n" + kPointForEachLane);
  using Limit = uint32_t MeshLimits::*;
  // Two vec4s for each of 96 vertices.
  const auto [limit, needed] = GENERATE(table<Limit, uint32_t>({
      {&MeshLimits::max_output_vertices, 96},
      {&MeshLimits::max_output_primitives, 96},
      {&MeshLimits::max_output_components, 8},
      {&MeshLimits::max_output_bytes, 96 * 32},
  }));
  Target target;
  target.mesh.*limit = needed;
  CHECK(drawing.run({.target = target}).stages.at(0).variant.host_stage == HostStage::Mesh);
  --(target.mesh.*limit);
  const Outcome outcome = drawing.run({.target = target});
  CHECK(outcome.problem() == "");
  CHECK(outcome.stages.at(0).variant.host_stage == HostStage::Compute);
}

TEST_CASE("a group keeps only the parts of LDS that it writes") {
  if (skip_without(Feature::MeshShader)) return;
  // Lanes take turns to read the opposite lane's word in either part, and past the end.
  MeshDrawing drawing(32,
                      {.launch = Launch::Fast,
                       .topology = Topology::PointList,
                       .primitives_per_group = 1,
                       .amplification = 32,
                       .lds_bytes = 0x8000},
                      R"(
      s_mov_b32 m0, 32 << 12 | 32
      s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)
      v_lshlrev_b32 v11, 2, v10
      v_add_nc_u32 v12, 100, v10
      v_add_nc_u32 v13, 200, v10
      ds_write_b32 v11, v12 offset:0x2000
      ds_write_b32 v11, v13 offset:0x5000
      v_and_b32 v12, 3, v10
      v_sub_nc_u32 v11, 124, v11
      v_mad_u32_u24 v11, v12, 0x3000, v11
      ds_read_b32 v14, v11 offset:0x2000
      v_add_nc_u32 v14, 1, v14)" +
                          kPointForEachLane);
  drawing.vertex_count = 1;
  drawing.state = "topology: POINT_LIST";
  Words expected(256);
  for (uint32_t lane = 0; lane < 32; ++lane)
    expected[lane] = 1 + (lane % 4 < 2 ? 100 * (lane % 4 + 1) + 31 - lane : 0);
  CHECK(drawing.run().words(drawing.image) == expected);
  CHECK(drawing.run(kAsPass).words(drawing.image) == expected);
  Target small;
  small.mesh.max_shared_bytes = 512;
  const Variant variant = drawing.run({.target = small}).stages.at(0).variant;
  CHECK(variant.host_stage == HostStage::Mesh);
  CHECK(std::ranges::count(variant.bindings, BindingKind::Workspace, &Binding::kind) == 0);
}

TEST_CASE("a fast launch counts the vertices of fans and of strips with adjacency") {
  const auto [topology, step, window] = GENERATE(table<Topology, uint32_t, uint32_t>(
      {{Topology::TriangleFan, 1, 3}, {Topology::TriangleStripWithAdjacency, 2, 6}}));
  // Each group adds its vertex and its counts to two sums.
  MeshDrawing drawing(32, {.launch = Launch::Fast, .topology = topology, .primitives_per_group = 4},
                      kPutOutNothing + R"(
      v_cmpx_eq_u32 0, v10
      v_mov_b32 v11, s20
      v_lshl_or_b32 v11, s21, 8, v11
      buffer_atomic_add v5, off, s[8:11], 0
      buffer_atomic_add v11, off, s[8:11], 0 offset:4)");
  const uint64_t sums = drawing.vertex.input(Words(2));
  drawing.vertex_count = 9 * step + window;
  CHECK(drawing.run().words(sums) == Words{(4 + 8) * step, 10 << 8 | (7 * step + 3 * window)});
}

TEST_CASE("restarts are found across the whole of a long draw") {
  Words indices = counting(20'000);
  for (const uint32_t position : {0, 1, 40, 8191, 8192, 8194, 19'990}) indices[position] = kRestart;
  const Probe probe(32, {.topology = Topology::TriangleFan, .primitive_restart = true}, indices,
                    {.instance_count = 1, .index_bytes = 4});
  CHECK(probe.seen(probe.run()) == probe.expected());
}

TEST_CASE("an indirect draw's bases go to the SGPRs that the program adds, and lack of memory is reported") {
  MeshDrawing drawing(
      32, {.launch = Launch::Passthrough, .topology = Topology::PointList, .force_mesh_shader = true},
      kNggPrologue + R"(
      v_add_nc_u32 v10, s9, v5
      v_add_nc_u32 v14, s8, v8
      )" + kPointForEachLane.substr(0, kPointForEachLane.find("exp prim")) +
          kExportVertex);
  drawing.vertex.user_data = {77, 88};
  // More draws than a pass lists at once. The last has all that the others leave.
  constexpr uint32_t kDraws = 300;
  Words arguments;
  Words expected(256, kDraws);
  for (uint32_t n = 0; n < kDraws; ++n) {
    arguments.insert(arguments.end(), {n == 0 ? 256 : n % 2, 1, n % 256 * (n % 2), n == 0 ? kDraws : n});
    if (n % 2 != 0) expected[n % 256] = n;
  }
  drawing.state = fmt::format("topology: POINT_LIST indirect {{ address: {} count: {} stride: 16 }}",
                              drawing.vertex.place(arguments), kDraws);
  CHECK(drawing.run().words(drawing.image) == expected);

  RunOptions options = kAsPass;
  options.memory_bytes = 256;
  options.memory_bytes = drawing.run(options).needed_bytes;
  const Outcome enough = drawing.run(options);
  CHECK(enough.needed_bytes == 0);
  CHECK(enough.words(drawing.image) == expected);
  options.memory_bytes = *options.memory_bytes - 4096;
  const Outcome short_of_it = drawing.run(options);
  CHECK(short_of_it.needed_bytes == *options.memory_bytes + 4096);
  CHECK(short_of_it.words(drawing.image)[1] == 257);
  CHECK(short_of_it.words(drawing.image) != expected);

  options.memory_bytes = 65 << 20;
  options.short_indices = true;
  CHECK_THAT(drawing.run(options).error.value_or(Error{}).message,
             Catch::Contains("the device's limit is 67108848"));
}

TEST_CASE("a pixel shader gets its weights, and its layer, after any stage on a host without barycentrics") {
  const bool in_groups = GENERATE(false, true);
  Drawing drawing(32, 4, 4, 2);
  drawing.vertex.source = kNggPrologue + kCoveringTriangle + R"(
      v_mov_b32 v11, 1
      exp pos1 off, off, v11, off
      exp pos0 v20, v21, v22, v23 done)";
  drawing.vertex.shader.vertex.output_control = {1 << 21 | 1 << 18};
  drawing.vertex.shader.geometry =
      GeometryState{.launch = Launch::Passthrough, .force_mesh_shader = in_groups};
  drawing.pixel.source =
      "v_add_f32 v0, v0, v1\n v_mul_f32 v0, 8.0, v0\n v_rndne_f32 v0, v0\n exp mrt0 v0, v0, v0, v0 done vm";
  const uint64_t image = drawing.target("R32_SFLOAT");
  std::vector<float> expected(32);
  for (uint32_t n = 0; n < 16; ++n) expected[16 + n] = static_cast<float>(n % 4 + (n >> 2) + 1);
  const Outcome outcome = drawing.run({.without = features({Feature::FragmentBarycentric})});
  CHECK(outcome.floats(image) == expected);
  CHECK(outcome.variant.approximations.empty());
}

TEST_CASE("a domain program that passes its coordinates through LDS draws its patch, unless that is culled") {
  const std::string edge = GENERATE("2.0", "0", "0x7fc00000");
  Drawing drawing(64, 4, 4);
  drawing.vertex.shader.stage = Stage::Hull;
  drawing.vertex.shader.hull = {};
  drawing.vertex.source = "s_mov_b64 exec, 1\n v_mov_b32 v12, " + edge + R"(
      .irp reg, v10, v11, v13
        v_mov_b32 \reg, 2.0
      .endr
      buffer_store_dwordx4 v[10:13], off, s[8:11], s4
      buffer_store_dwordx2 v[10:11], off, s[8:11], s4 offset:16)";
  Snippet& domain = drawing.domain.emplace(domain_snippet(kNggPrologue + R"(
      v_mbcnt_lo_u32_b32 v9, -1, 0
      v_mbcnt_hi_u32_b32 v9, -1, v9
      v_lshlrev_b32 v9, 3, v9
      ds_write_b64 v9, v[5:6]
      s_barrier
      ds_read_b64 v[5:6], v9
      v_mov_b32 v3, 0
      v_mov_b32 v4, 1.0
      exp pos0 v5, v6, v3, v4 done
      exp param0 v5, v6, v3, v4)"));
  domain.shader.geometry = GeometryState{.launch = Launch::Passthrough, .lds_bytes = 512};
  domain.shader.tessellator =
      drawing.vertex.shader.tessellator = {Tessellator::Domain::Quads, Tessellator::Partitioning::PowerOfTwo,
                                           Tessellator::Topology::CounterClockwise};
  drawing.vertex_count = 1;
  drawing.state = "topology: PATCH_LIST";
  const uint64_t image = drawing.target("R32G32_SFLOAT");
  // The patch covers the lower right quarter.
  std::vector<float> expected(32);
  for (const uint32_t y : {0, 1}) {
    for (const uint32_t x : {0, 1}) {
      expected[2 * (4 * y + x + 10)] = 0.25F + 0.5F * static_cast<float>(x);
      expected[2 * (4 * y + x + 10) + 1] = 0.25F + 0.5F * static_cast<float>(y);
    }
  }
  if (edge != "2.0") std::ranges::fill(expected, 0);
  CHECK(drawing.run().floats(image) == expected);
  CHECK(drawing.run(kAsPass).floats(image) == expected);
}

TEST_CASE("a geometry state or a draw range that makes no sense is refused") {
  const auto [request, code, cause] = GENERATE(table<std::string, ErrorCode, std::string>({
      {"geometry { vertices_per_group: 2 }", ErrorCode::InvalidRequest, "one primitive has 3"},
      {"geometry { vertices_per_group: 257 }", ErrorCode::LimitExceeded, "vertices_per_group"},
      {"geometry { item_size: 3000 }", ErrorCode::InvalidRequest, "16 bits"},
      {"vertex { base_vertex_sgpr: 8 }", ErrorCode::InvalidRequest, "no user SGPR of an indirect draw"},
      {"indirect_draws { stride: 18 }", ErrorCode::InvalidRequest, "multiples of 4"},
      {"draw_range { index_bytes: 3 }", ErrorCode::InvalidRequest, "index_bytes"},
      {"draw_range { index_bytes: 4 index_address: 2 }", ErrorCode::InvalidRequest, "index_address"},
  }));
  MeshDrawing drawing(32, {.launch = Launch::Geometry}, kPutOutNothing);
  drawing.vertex.request = request;
  CHECK_THAT(refusal(drawing.run({.target = Target()}), code), Catch::Contains(cause));
}

}  // namespace shaderd::test
