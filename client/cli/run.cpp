#include <fmt/core.h>
#include <google/protobuf/stubs/strutil.h>

#include <list>

#include "cli/corpus.h"
#include "cli/json.h"
#include "cli/pictures.h"
#include "cli/session.h"
#include "common/wire/convert.h"
#include "common/wire/validate.h"
#include "shaderd/v1/result.pb.h"
#include "vulkan/case_runner.h"

namespace shaderd::cli {
namespace {

Features features_named(const std::vector<std::string>& names) {
  Features features;
  for (const std::string& name : names) {
    std::string enumerator = "FEATURE_" + name;
    google::protobuf::UpperString(&enumerator);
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

void run_one(const Session& session, vulkan::Device& device, const RequestFlags& flags,
             const RunFlags& run_flags, const v1::Case& test, CaseReport& report) {
  report.actual.emplace();
  std::list<CaseDraw> draws;
  std::vector<Verdict> verdicts(test.requests_size());
  const auto resolve = [&](int index, v1::RecompileRequest request) -> const shaderd_result* {
    if (!request.has_target()) wire::to_proto(device.target(), *request.mutable_target());
    request = with_flags(std::move(request), flags);
    if (const auto fault = wire::validate(request)) {
      verdicts[index] = *fault;
      return nullptr;
    }
    const shaderd_result& result = draws.emplace_back(session, std::move(request)).resolve();
    verdicts[index] = verdict_of(result);
    return verdicts[index].ok() ? &result : nullptr;
  };
  const std::vector<const shaderd_result*> results = vulkan::resolve_case(test, resolve);
  for (size_t index = 0; index < results.size(); ++index) {
    RequestReport request{std::move(verdicts[index])};
    if (results[index]) request.wave_model = wave_model_of(*results[index]->variant);
    report.add(std::move(request));
  }
  session.compile_glsl(test, flags, report);
  const bool only_compiled = test.work_case() == v1::Case::WORK_NOT_SET && test.expect().empty();
  if (!report.verdict.ok() || only_compiled) return;

  try {
    if (run_flags.repeats != 0) {
      const vulkan::Times times = vulkan::time_case(device, test, results, run_flags.repeats);
      report.times = {times.pipeline_seconds * 1e6, times.device_seconds * 1e6};
      return;
    }
    vulkan::RunReport outcome = vulkan::run_case(device, test, results);
    for (auto& range : outcome.actual) report.actual->push_back({range.address, std::move(range.bytes)});
    if (outcome.mismatch.empty()) return;
    report.verdict = {"mismatch", outcome.mismatch};
    // Named after the file, because a case's own name could lead anywhere.
    if (!run_flags.pictures.empty())
      report.pictures = write_pictures(test, *report.actual, run_flags.pictures / report.path.stem());
  } catch (const vulkan::Failure& failure) {
    report.verdict = {"run_failed", failure.what()};
  }
}

}  // namespace

Exit run(const DaemonFlags& daemon, const RequestFlags& flags, const CorpusFlags& corpus_flags,
         const RunFlags& run_flags) try {
  Corpus corpus(corpus_flags);
  if (!run_flags.pictures.empty()) create_directories(run_flags.pictures);
  const Features without = features_named(run_flags.without);
  const Session session(daemon);
  vulkan::Device device(
      {.validate = run_flags.validate, .without = without, .device_local_buffers = run_flags.repeats != 0});
  fmt::print(corpus.notes(), "Running on {}\n", device.name());
  return corpus.run("run", [&](const v1::Case& test, CaseReport& report) {
    run_one(session, device, flags, run_flags, test, report);
  });
} catch (const vulkan::Failure& failure) {
  throw Fatal(Exit::CaseFailed, fmt::format("no usable Vulkan device: {}", failure.what()));
}

}  // namespace shaderd::cli
