#include "cli/device_runner.h"

#include <fmt/core.h>

#include "cli/json.h"
#include "common/text.h"
#include "common/wire/validate.h"
#include "library/inputs.h"
#include "shaderd/v1/result.pb.h"

namespace shaderd::cli {
namespace {

Features features_named(const std::vector<std::string>& names) {
  Features features;
  for (const std::string& name : names) {
    const std::string enumerator = "FEATURE_" + upper_case(name);
    v1::Feature feature{};
    if (!v1::Feature_Parse(enumerator, &feature))
      throw Fatal(Exit::BadInput, fmt::format("--without: there is no feature \"{}\"", name));
    features.add(static_cast<Feature>(feature));
  }
  return features;
}

std::string wave_model_of(const shaderd_variant& variant) {
  return word_for(*v1::WaveModel_descriptor()->FindValueByNumber(static_cast<int>(variant.wave_model)));
}

}  // namespace

DeviceRunner::DeviceRunner(const DaemonFlags& daemon, const RequestFlags& flags,
                           const RunFlags& run_flags) try
    : flags_(flags),
      without_(features_named(run_flags.without)),
      session_(daemon),
      device_({.validate = run_flags.validate,
               .without = without_,
               .device_local_buffers = run_flags.repeats != 0,
               .executable_properties = run_flags.statistics,
               .amd_chip = run_flags.amd_chip}) {
} catch (const vulkan::Failure& failure) {
  throw Fatal(Exit::CaseFailed, fmt::format("no usable Vulkan device: {}", failure.what()));
}

DeviceRunner::Resolved DeviceRunner::resolve(const v1::Case& test, CaseReport& report) const {
  const shaderd_shader_info like{.struct_size = sizeof like, .target = &device_.target()};
  const v1::Target target = library::read_host(&like).target();
  Resolved resolved;
  std::vector<Verdict> verdicts(test.requests_size());
  const auto resolve_one = [&](int index, v1::RecompileRequest request) -> const shaderd_result* {
    if (!request.has_target()) *request.mutable_target() = target;
    request = with_flags(std::move(request), flags_);
    if (const auto fault = wire::validate(request)) {
      verdicts[index] = *fault;
      return nullptr;
    }
    const shaderd_result& result = resolved.draws.emplace_back(session_, std::move(request)).resolve();
    verdicts[index] = verdict_of(result);
    return verdicts[index].ok() ? &result : nullptr;
  };
  const std::vector<const shaderd_result*>& results = resolved.results =
      vulkan::resolve_case(test, resolve_one);
  for (size_t index = 0; index < results.size(); ++index) {
    RequestReport request{std::move(verdicts[index])};
    if (results[index]) request.wave_model = wave_model_of(*results[index]->variant);
    report.add(std::move(request));
  }
  session_.compile_glsl(test, flags_, report);
  return resolved;
}

std::optional<vulkan::RunReport> DeviceRunner::run(const v1::Case& test, CaseReport& report) {
  const CaseReport before = report;
  for (v1::Case attempt = test;; report = before) {
    const Resolved resolved = resolve(attempt, report);
    if (!report.verdict.ok()) return std::nullopt;
    vulkan::RunReport outcome = vulkan::run_case(device_, attempt, resolved.results);
    if (!vulkan::add_table_misses(attempt, outcome.table_misses)) return outcome;
  }
}

}  // namespace shaderd::cli
