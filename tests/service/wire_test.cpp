#include <catch2/catch.hpp>
#include <random>

#include "common/buffer_descriptor.h"
#include "common/limits.h"
#include "common/request.h"
#include "common/wire/convert.h"
#include "common/wire/keys.h"
#include "common/wire/snapshot_memory.h"
#include "common/wire/validate.h"
#include "shaderd/v1/result.pb.h"
#include "tests/service/behaviour.h"

namespace shaderd::test {
namespace {

using Request = v1::RecompileRequest;
using Edit = void (*)(Request&);

Request edited(Edit edit) {
  Request request = request_that(Behaviour::Compile);
  edit(request);
  return request;
}

TEST_CASE("a bad request is refused by the name of its field") {
  struct Bad {
    ErrorCode code;
    const char* named;
    Edit edit;
  };
  using enum ErrorCode;
  const Bad bad[] = {
      {EmptyCode, "shader.code", [](Request& r) { r.mutable_shader()->clear_code(); }},
      {LimitExceeded, "shader.code has 4194308 bytes; the limit is 4194304",
       [](Request& r) { r.mutable_shader()->mutable_code()->Resize(limits::kCodeBytes / 4 + 1, 0); }},
      {LimitExceeded, "memory has 67108865 bytes",
       [](Request& r) { r.add_memory()->mutable_data()->resize(limits::kMemoryBytes + 1); }},
      {LimitExceeded, "user_data", [](Request& r) { r.mutable_user_data()->Resize(65, 0); }},
      {LimitExceeded, "compute.group_size",
       [](Request& r) { r.mutable_compute()->add_group_size(1U << 26); }},
      {LimitExceeded, "call.game", [](Request& r) { r.mutable_call()->mutable_game()->assign(300, 'x'); }},
      {InvalidRequest, "shader.wave_size", [](Request& r) { r.mutable_shader()->set_wave_size(48); }},
      {InvalidRequest, "user_data_base", [](Request& r) { r.set_user_data_base(~0U); }},
      {InvalidRequest, "stage", [](Request& r) { r.clear_compute(); }},
      {InvalidRequest, "target.subgroup_size", [](Request& r) { r.mutable_target()->set_subgroup_size(24); }},
      {InvalidRequest, "layout.push_offset", [](Request& r) { r.mutable_layout()->set_push_offset(2); }},
      {InvalidRequest, "unmapped[0]", [](Request& r) { r.add_unmapped()->set_size(~0ULL); }},
      {InvalidRequest, "vertex.point_size",
       [](Request& r) {
         r.set_user_data_base(8);
         r.mutable_vertex()->set_point_size(-1);
       }},
      {InvalidRequest, "next_stage_reads has parameter 0 at location 32",
       [](Request& r) { r.mutable_next_stage_reads()->add_slots()->set_location(32); }},
      {InvalidRequest, "no back half", [](Request& r) { r.mutable_back()->add_code(0); }},
      {InvalidRequest, "TOPOLOGY_LINES, which DOMAIN_QUADS cannot give",
       [](Request& r) {
         r.clear_user_data();
         r.mutable_domain()->mutable_tessellator()->set_domain(v1::Tessellator::DOMAIN_QUADS);
         r.mutable_domain()->mutable_tessellator()->set_topology(v1::Tessellator::TOPOLOGY_LINES);
       }},
      {LimitExceeded, "hull.output_control_points has 33",
       [](Request& r) {
         r.clear_user_data();
         r.mutable_hull()->set_input_control_points(1);
         r.mutable_hull()->set_output_control_points(33);
       }},
      {VersionMismatch, "call.plan_format", [](Request& r) { r.mutable_call()->set_plan_format(99); }},
      {VersionMismatch, "field 100 of shader",
       [](Request& r) { r.mutable_shader()->MergeFromString("\xa0\x06\x01"); }},
  };
  CHECK(!wire::validate(request_that(Behaviour::Compile)));
  for (const Bad& each : bad) {
    const std::optional<Error> error = wire::validate(edited(each.edit));
    INFO(each.named);
    REQUIRE(error);
    CHECK(error->code == each.code);
    CHECK_THAT(error->message, Catch::Contains(each.named));
  }
}

TEST_CASE("a key changes with exactly what its step reads") {
  const Request base = request_that(Behaviour::Compile);
  const auto changes = [&](bool plan, bool host, Edit edit) {
    const Request other = edited(edit);
    return (wire::plan_key(other) != wire::plan_key(base)) == plan &&
           (wire::host_key(other) != wire::host_key(base)) == host;
  };
  CHECK(changes(false, false, [](Request& r) { r.set_user_data(0, 5); }));
  CHECK(changes(false, false, [](Request& r) { r.mutable_shader()->set_address(0x400); }));
  CHECK(changes(false, false, [](Request& r) { r.add_memory()->set_data("abcd"); }));
  CHECK(changes(false, false, [](Request& r) { r.add_dispatch_threads(9); }));
  CHECK(changes(false, false, [](Request& r) { r.mutable_call()->set_priority(v1::PRIORITY_DRAW); }));
  CHECK(changes(false, false, [](Request& r) { r.mutable_shader()->set_float_mode(0xc0); }));
  CHECK(changes(false, false, [](Request& r) { wire::to_proto(HostInfo(), r); }));

  CHECK(changes(true, false, [](Request& r) { r.add_user_data(0); }));
  CHECK(changes(true, false, [](Request& r) { r.mutable_shader()->set_code(1, 1); }));
  CHECK(changes(true, false, [](Request& r) { r.mutable_shader()->set_float_mode(0); }));
  CHECK(changes(true, false, [](Request& r) { r.mutable_analysis()->set_keep_constant_loads(true); }));

  CHECK(changes(false, true, [](Request& r) { r.mutable_target(); }));
  CHECK(changes(false, true, [](Request& r) { r.mutable_layout()->set_push_size(0); }));
  CHECK(changes(false, true, [](Request& r) { r.mutable_options()->set_skip_validation(true); }));
  CHECK(changes(false, true, [](Request& r) { r.mutable_next_stage_reads(); }));
}

TEST_CASE("a variant's id covers its further modules") {
  const std::vector<uint32_t> module{0x07230203, 0, 0, 0, 0, 1};
  v1::Variant message;
  wire::to_proto(Variant{.spirv = module, .further_modules = {{HostStage::Geometry, module}}}, message);
  CHECK(!wire::validate(message));
  message.mutable_further_modules(0)->set_spirv(5, 2);
  CHECK(wire::validate(message));
}

TEST_CASE("a reply describes each attribute on its draw") {
  Plan plan;
  PlanResource& buffer = plan.resources.emplace_back();
  buffer.use = {ResourceKind::Buffer, kBufferIndexed | kBufferConverted | kBufferFetched, 5};
  // Ten records of 12 bytes, with 16 16 floats.
  size_t word = 0;
  for (const uint32_t bits : {0x5000, 12 << 16, 10, 1 << 28 | 29 << 12 | 07654}) {
    buffer.words[word++] = static_cast<NodeId>(plan.nodes.size());
    plan.nodes.push_back({.imm = bits});
  }
  plan.constants = {kOneNode};
  const Request request = request_that(Behaviour::Compile);
  wire::SnapshotMemory memory(request);
  Evaluator evaluator;
  REQUIRE(evaluator.run(plan, {}, memory) == Evaluation::Ok);

  const auto last = static_cast<uint32_t>(evaluator.data().size() - 1);
  const VertexAttribute attribute{
      .location = 3, .offset = 4, .per_instance = {DrawValue::Source::Data, last}};
  v1::Variant variant;
  wire::to_proto(Variant{.vertex = VertexInterface{{attribute}}}, variant);
  v1::DrawResources resources;
  wire::add_vertex_inputs(variant.vertex(), evaluator, resources);
  REQUIRE(resources.vertex_inputs_size() == 1);
  const v1::VertexInput& input = resources.vertex_inputs(0);
  CHECK(input.location() == 3);
  CHECK(input.vk_format() == 83);  // VK_FORMAT_R16G16_SFLOAT
  CHECK(input.components() == 2);
  CHECK(input.per_instance());
  CHECK(input.address() == 0x5004);
  CHECK(input.size() == 116);
  CHECK(input.stride() == 12);
}

TEST_CASE("of a back half, only the code is in a key") {
  Request request = edited([](Request& r) { r.mutable_back()->add_code(1); });
  const std::string key = wire::plan_key(request);
  request.set_user_data_address(0x800);
  request.mutable_back()->set_address(0x400);
  request.mutable_back()->add_user_data(5);
  CHECK(wire::plan_key(request) == key);
  request.mutable_back()->set_code(0, 2);
  CHECK(wire::plan_key(request) != key);
}

TEST_CASE("snapshot memory agrees with a byte-by-byte model") {
  constexpr int kSpace = 96;
  constexpr int kUnmapped = -1;
  constexpr int kMissing = -2;
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    Request request;
    request.set_memory_is_complete(round % 4 == 0);
    std::vector<int> model(2 * kSpace, request.memory_is_complete() ? kUnmapped : kMissing);
    for (uint32_t n = random() % 3; n != 0; --n) {
      v1::AddressRange& range = *request.add_unmapped();
      range.set_address(random() % kSpace);
      range.set_size(random() % 12);
      std::fill_n(&model[range.address()], range.size(), kUnmapped);
    }
    for (uint32_t n = random() % 9; n != 0; --n) {
      v1::MemoryRegion& region = *request.add_memory();
      uint64_t address = random() % kSpace;
      region.set_address(address | 0xabcdULL << 48);
      for (uint32_t left = random() % 40; left != 0; --left) {
        *region.mutable_data() += static_cast<char>(model[address++] = static_cast<int>(random() % 100));
      }
    }
    request.mutable_shader()->set_address(40);
    request.mutable_shader()->add_code(0x65656565);
    std::fill_n(&model[40], 4, 0x65);

    wire::SnapshotMemory memory(request);
    for (int address = 0; address < kSpace; ++address) {
      std::vector<uint8_t> bytes(1 + random() % 16);
      const std::vector<int> wanted(&model[address], &model[address + bytes.size()]);
      const auto has = [&](int mark) { return std::count(wanted.begin(), wanted.end(), mark) != 0; };
      const ReadStatus status = memory.read(address, std::as_writable_bytes(std::span(bytes)));
      REQUIRE(status == (has(kUnmapped)  ? ReadStatus::Unmapped
                         : has(kMissing) ? ReadStatus::Missing
                                         : ReadStatus::Ok));
      if (status == ReadStatus::Ok) REQUIRE(std::equal(bytes.begin(), bytes.end(), wanted.begin()));
    }
  }
}

}  // namespace
}  // namespace shaderd::test
