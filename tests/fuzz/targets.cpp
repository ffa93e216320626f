#include "tests/fuzz/targets.h"

#include <cstring>

#include "common/limits.h"
#include "common/request.h"
#include "common/wire/convert.h"
#include "common/wire/keys.h"
#include "common/wire/snapshot_memory.h"
#include "common/wire/validate.h"
#include "shaderd/v1/worker.pb.h"
#include "tests/protobuf_versions.h"
#include "worker/recompile_task.h"

namespace shaderd::fuzz {
namespace {

struct Reports final : worker::Progress {
  void begin_pass(std::string_view) override {}
  void send(const v1::Report& report) override {
    if (report.has_plan()) plan = report.plan();
    if (report.last()) response = report.recompiled();
  }

  std::optional<std::string> plan;
  v1::RecompileResponse response;
};

// One task serves every input, as in a worker, so that state left behind by one shows up in the next.
Reports compile(v1::RecompileRequest message) {
  static worker::RecompileTask task;
  Reports reports;
  task.run(message, reports);
  return reports;
}

Verdict check_compilation(const v1::RecompileRequest& message) {
  const Reports reports = compile(message);
  const v1::Error& error = reports.response.error();
  require(error.code() != v1::ERROR_CODE_INTERNAL && error.code() != v1::ERROR_CODE_INVALID_SPIRV,
          "the fault is shaderd's: " + error.message());
  const Result<Plan> parsed = parse_plan(reports.plan.value_or(""));
  require(!reports.plan || parsed, "a worker's plan passes verification");
  if (!reports.response.has_variant()) {
    require(!error.message().empty(), "a refusal gives its cause");
    return Verdict::Refused;
  }

  Evaluator evaluator;
  wire::SnapshotMemory memory(message);
  const v1::Variant& variant = reports.response.variant();
  require(parsed && evaluator.run(*parsed, wire::draw_inputs(message), memory) == Evaluation::Ok,
          "a variant's plan runs through");
  require(!wire::validate(variant) &&
              !wire::validate_against_plan(variant, evaluator.descriptors().size(), evaluator.data().size()),
          "the daemon accepts a worker's variant");
  return Verdict::Accepted;
}

// Every address holds a word that depends on it alone, but for one page in eight.
struct NoisyMemory final : GuestMemory {
  ReadStatus read(uint64_t address, std::span<std::byte> out) override {
    require(address <= kAddressMask, "addresses have 48 bits");
    if ((address >> 12) % 16 == 5) return ReadStatus::Unmapped;
    if ((address >> 12) % 16 == 6) return ReadStatus::Missing;
    for (std::byte& byte : out) byte = static_cast<std::byte>(address++ * 0x9e3779b97f4a7c15 >> 56);
    return ReadStatus::Ok;
  }
};

}  // namespace

std::optional<std::string> plan_of(std::string_view request_bytes) {
  v1::RecompileRequest message;
  message.ParseFromString(std::string(request_bytes));
  message.mutable_options()->set_skip_validation(true);
  return compile(message).plan;
}

Verdict run_request(std::string_view bytes) {
  const QuietProtobuf quiet;
  v1::RecompileRequest message;
  if (!message.ParseFromString(std::string(bytes))) return Verdict::Refused;
  if (!wire::validate(message)) {
    v1::RecompileRequest key;
    require(key.ParseFromString(wire::plan_key(message) + wire::host_key(message)) && !wire::validate(key) &&
                wire::plan_key(key) == wire::plan_key(message) &&
                wire::host_key(key) == wire::host_key(message),
            "a request's keys are a valid request with the same keys");
  }
  if (message.has_options()) {
    message.mutable_options()->clear_skip_validation();
    message.mutable_options()->clear_optimise();  // which would test SPIRV-Tools instead
  }
  return check_compilation(message);
}

Verdict run_code(std::string_view bytes) {
  std::vector<uint32_t> words(bytes.size() / 4);
  if (words.empty()) return Verdict::Refused;
  std::memcpy(words.data(), bytes.data(), 4 * words.size());
  const auto has = [flags = words[0]](uint32_t flag) { return (flags & flag) != 0; };

  const ShaderInfo shader{.code = std::span(words).subspan(1),
                          .chip = has(kGfx1030) ? Chip::Gfx1030 : Chip::Gfx1013,
                          .wave_size = has(kWave64) ? 64U : 32U,
                          .ieee_mode = has(kIeeeMode),
                          .scratch_bytes = 64,
                          .user_data_count = words[0] >> kUserDataShift & 15,
                          .compute = {{64, 2, 1}, {true, true, true}, true, 4096},
                          .keep_constant_loads = has(kKeepConstantLoads)};
  HostInfo host{.fast_math = has(kFastMath), .force_full_wave = has(kForceFullWave)};
  if (has(kSmallSubgroups))
    host.target.subgroup_size = host.target.min_subgroup_size = host.target.max_subgroup_size = 16;

  v1::RecompileRequest message;
  wire::to_proto(shader, message);
  wire::to_proto(host, message);
  message.mutable_shader()->set_address(0x100000);
  message.mutable_call()->set_verify_ir(true);

  // A V# of the memory that holds nothing but that V#, so that most pointers lead somewhere.
  const std::array<uint32_t, 4> buffer{0x2000, 0, 0x2000, 0x31016fac};
  for (uint32_t i = 0; i < shader.user_data_count; ++i)
    message.set_user_data(static_cast<int>(i), buffer[i % 4]);
  v1::MemoryRegion& region = *message.add_memory();
  region.set_address(buffer[0]);
  while (region.data().size() < buffer[2]) region.mutable_data()->append(wire::bytes_of(buffer));
  message.set_memory_is_complete(true);
  return check_compilation(message);
}

Verdict run_plan(std::string_view bytes) {
  const Result<Plan> parsed = parse_plan(bytes);
  if (!parsed) return Verdict::Refused;
  require(static_cast<bool>(parse_plan(serialise(*parsed))), "a verified plan survives serialisation");

  std::array<uint32_t, limits::kUserDataWords> user_data{};
  for (uint32_t i = 0; i < user_data.size(); ++i) user_data[i] = i % 2 == 0 ? 0x10000 * (i + 1) : 0;
  const DrawInputs draw{user_data, 0x100000, {100, 1, 1}};
  NoisyMemory memory;
  static Evaluator used;
  Evaluator fresh;
  const Evaluation evaluation = fresh.run(*parsed, draw, memory);
  require(used.run(*parsed, draw, memory) == evaluation, "a run does not depend on earlier ones");
  if (evaluation == Evaluation::Failed)
    require(!fresh.error().message.empty(), "a failed run gives its cause");
  if (evaluation == Evaluation::Ok) {
    v1::DrawResources first;
    v1::DrawResources second;
    wire::to_proto(fresh, first);
    wire::to_proto(used, second);
    require(first.SerializeAsString() == second.SerializeAsString() &&
                wire::bytes_of(fresh.specialisation()) == wire::bytes_of(used.specialisation()),
            "a run's results do not depend on earlier ones");
  }
  return Verdict::Accepted;
}

}  // namespace shaderd::fuzz
