#include "execution/harness.h"

#include <fmt/ranges.h>
#include <spirv-tools/libspirv.hpp>

#include <bit>
#include <fstream>
#include <list>

#include "cases/case_file.h"
#include "common/spirv_extensions.h"
#include "common/wire/convert.h"
#include "common/wire/keys.h"
#include "common/wire/snapshot_memory.h"
#include "common/wire/validate.h"
#include "library/inputs.h"
#include "library/views.h"
#include "recompiler/recompiler.h"
#include "shaderd/v1/case.pb.h"
#include "shaderd/v1/result.pb.h"
#include "vulkan/case_runner.h"
#include "worker/validator/validator.h"

namespace shaderd::test {
namespace {

void VKAPI_CALL report_short_indices(VkPhysicalDevice device, VkPhysicalDeviceProperties* properties) {
  vkGetPhysicalDeviceProperties(device, properties);
  properties->limits.maxDrawIndexedIndexValue = (1 << 24) - 1;
}

PFN_vkVoidFunction VKAPI_CALL load_with_short_indices(VkInstance instance, const char* name) {
  return name == std::string_view("vkGetPhysicalDeviceProperties")
             ? reinterpret_cast<PFN_vkVoidFunction>(report_short_indices)
             : vkGetInstanceProcAddr(instance, name);
}

// Devices are slow to make. They are never destroyed, since drivers do not expect that during exit.
vulkan::Device& device_for(const RunOptions& options) {
  static auto& devices = *new std::map<std::tuple<uint64_t, bool, bool>, vulkan::Device>;
  const vulkan::DeviceOptions wanted{
      .validate = options.validation_layer,
      .without = options.without,
      .loader = options.short_indices ? load_with_short_indices : vkGetInstanceProcAddr};
  return devices.try_emplace({wanted.without.bits, wanted.validate, options.short_indices}, wanted)
      .first->second;
}

// As the daemon would receive it.
Target target_of(const vulkan::Device& device) {
  const shaderd_shader_info like{.struct_size = sizeof like, .target = &device.target()};
  return wire::host_info(library::read_host(&like)).target;
}

class Checker final : public Observer {
 public:
  explicit Checker(std::filesystem::path directory) : directory_(std::move(directory)) {
    if (wants_dumps()) std::filesystem::create_directories(directory_);
  }

  bool wants_verification() const override { return true; }
  bool wants_dumps() const override { return !directory_.empty(); }
  void dump(std::string_view name, std::string_view text) override {
    if (wants_dumps()) std::ofstream(directory_ / name, std::ios::binary) << text;
  }

 private:
  std::filesystem::path directory_;
};

std::optional<Error> validate_spirv(const std::vector<uint32_t>& given) {
  const std::vector<uint32_t> module = without_new_extensions(given).value_or(given);
  Error error{.code = ErrorCode::InvalidSpirv};
  spvtools::SpirvTools tools(SPV_ENV_VULKAN_1_2);
  tools.SetMessageConsumer([&](auto, auto, const auto&, const char* message) { error.message += message; });
  spvtools::ValidatorOptions options;
  options.SetFriendlyNames(false);
  if (!tools.Validate(module.data(), module.size(), options) && !is_mistaken_complaint(error.message))
    return error;
  // A worker would pass it all the same, but slowly.
  const auto doubt = validator::check_subset(given);
  if (!doubt) return std::nullopt;
  const auto words = std::span(given).subspan(doubt->word, given[doubt->word] >> 16);
  error.message =
      fmt::format("the validator's subset lacks {:#x}: expected {}", fmt::join(words, " "), doubt->expected);
  return error;
}

// Whether the shader would compile with the features that Debian's lavapipe lacks and conda-forge's has.
bool needs_newer_lavapipe(const AnalysedShader& shader, const Outcome& outcome, HostInfo host,
                          Features without) {
  host.target.features.bits |= features({Feature::DescriptorIndexing}).bits & ~without.bits;
  Observer quiet;
  return static_cast<bool>(specialise(shader, outcome.specialisation, host, quiet));
}

std::optional<Error> compile(const v1::RecompileRequest& request, const RunOptions& options,
                             Evaluator& evaluator, Outcome& outcome) {
  if (auto error = wire::validate(request)) return error;
  wire::SnapshotMemory memory(request);
  const DrawInputs draw = wire::draw_inputs(request);
  Checker checker(options.dump_directory);

  const Result<SharedAnalysis> analysed = analyse(wire::shader_info(request), draw, memory, checker);
  if (!analysed) return analysed.error();
  const Result<Plan> plan = parse_plan(serialise(plan_of(**analysed)));
  if (!plan) return plan.error();

  switch (evaluator.run(*plan, draw, memory)) {
  case Evaluation::Ok: break;
  case Evaluation::GuardFailed:
    return Error{.message = "the plan's guard fails on the memory that it was made from"};
  case Evaluation::Failed: return evaluator.error();
  }
  const auto keep = [](auto& to, auto from) { to.assign(from.begin(), from.end()); };
  keep(outcome.specialisation, evaluator.specialisation());
  keep(outcome.descriptors, evaluator.descriptors());
  keep(outcome.data, evaluator.data());
  keep(outcome.reads, evaluator.reads());

  HostInfo host = wire::host_info(request);
  host.target = options.target ? *options.target : target_of(device_for(options));
  host.target.features.bits = (host.target.features.bits | options.with.bits) & ~options.without.bits;
  if (options.adjust_target) options.adjust_target(host.target);
  host.layout = options.layout.value_or(host.layout);
  if (!options.push_constants) host.layout.push_size = 0;
  host.force_full_wave |= options.force_full_wave;
  host.fast_math |= options.fast_math;
  if (options.all_quirks) host.target.absent_quirks = {};
  Result<Variant> variant = specialise(**analysed, outcome.specialisation, host, checker);
  if (!variant) {
    outcome.skipped = variant.error().code == ErrorCode::UnsupportedTarget && !options.target &&
                      needs_newer_lavapipe(**analysed, outcome, host, options.without);
    return variant.error();
  }
  outcome.variant = std::move(*variant);
  checker.dump("module.spv", wire::bytes_of(outcome.variant.spirv));
  for (size_t n = 0; const StageModule& module : outcome.variant.further_modules)
    checker.dump(fmt::format("module.{}.spv", ++n), wire::bytes_of(module.spirv));
  if (outcome.variant.required_features.bits & ~host.target.features.bits) {
    return Error{.message = "the variant requires a feature that the target lacks"};
  }
  v1::Variant message;
  wire::to_proto(outcome.variant, message);
  if (auto error = wire::validate(message)) return error;
  if (auto error = wire::validate_against_plan(message, outcome.descriptors.size(), outcome.data.size()))
    return error;
  outcome.variant = wire::from_proto(message);
  outcome.variant.required_features.bits &= ~options.with.bits;  // the binder would not know of them
  for (const StageModule& module : outcome.variant.further_modules) {
    if (auto error = validate_spirv(module.spirv)) return error;
  }
  return validate_spirv(outcome.variant.spirv);
}

// What a result points into.
struct Resolved {
  Evaluator evaluator;
  std::optional<library::VariantView> variant;
  shaderd_result result{};
};

void execute(const v1::Case& test, const RunOptions& options, vulkan::Results results, Outcome& outcome) {
  try {
    vulkan::RunReport report = vulkan::run_case(device_for(options), test, results, options.memory_bytes);
    outcome.mismatch = std::move(report.mismatch);
    outcome.faults = std::move(report.faults);
    outcome.table_misses = std::move(report.table_misses);
    outcome.needed_bytes = report.needed_bytes;
    for (cases::MemoryContents& range : report.actual) outcome.memory[range.address] = std::move(range.bytes);
  } catch (const vulkan::Failure& failure) {
    outcome.error = Error{.message = failure.what()};
  }
}

Outcome run_once(const v1::Case& test, const RunOptions& options) {
  Outcome outcome;
  outcome.stages.resize(test.requests_size());
  std::list<Resolved> resolved;
  const auto resolve = [&](int index, const v1::RecompileRequest& request) -> const shaderd_result* {
    if (outcome.error) return nullptr;
    RunOptions own = options;
    if (test.requests_size() > 1 && !own.dump_directory.empty()) own.dump_directory /= std::to_string(index);
    Resolved& stage = resolved.emplace_back();
    static_cast<Compiled&>(outcome) = {};
    outcome.error = compile(request, own, stage.evaluator, outcome);
    outcome.stages[index] = outcome;
    if (outcome.error) return nullptr;
    stage.result = library::result_of(stage.variant.emplace(outcome.variant, 0), stage.evaluator);
    return &stage.result;
  };
  const std::vector<const shaderd_result*> results = vulkan::resolve_case(test, resolve);
  if (outcome.error || results.empty()) return outcome;
  static_cast<Compiled&>(outcome) = outcome.stages.back();
  if (!options.compile_only && !options.target && test.work_case() != v1::Case::WORK_NOT_SET)
    execute(test, options, results, outcome);
  return outcome;
}

}  // namespace

std::vector<uint32_t> Outcome::words(uint64_t address) const {
  if (error) throw std::runtime_error(problem());
  auto range = memory.upper_bound(address);
  if (range == memory.begin() || (--range, address - range->first >= range->second.size())) {
    throw std::runtime_error(fmt::format("nothing was read back at {:#x}", address));
  }
  const std::string_view bytes = std::string_view(range->second).substr(address - range->first);
  std::vector<uint32_t> result((bytes.size() + 3) / 4);
  bytes.copy(reinterpret_cast<char*>(result.data()), bytes.size());
  return result;
}

std::vector<float> Outcome::floats(uint64_t address) const {
  std::vector<float> values;
  for (const uint32_t word : words(address)) values.push_back(std::bit_cast<float>(word));
  return values;
}

Outcome run(const v1::Case& test, const RunOptions& options) {
  Outcome outcome = run_once(test, options);
  if (outcome.table_misses.empty() || !options.passes_misses_back) return outcome;
  for (v1::Case again = test; vulkan::add_table_misses(again, outcome.table_misses);) {
    const int attempts = outcome.attempts + 1;
    (outcome = run_once(again, options)).attempts = attempts;
  }
  return outcome;
}

const Target& device_target() {
  static const Target kTarget = target_of(device_for({}));
  return kTarget;
}

bool skip_without(Feature feature) {
  if (device_target().features.has(feature)) return false;
  fmt::print("Skipped: the device lacks {}\n", v1::Feature_Name(static_cast<v1::Feature>(feature)));
  return true;
}

}  // namespace shaderd::test
