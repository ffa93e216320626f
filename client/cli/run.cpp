#include <fmt/core.h>

#include <list>

#include "cli/corpus.h"
#include "cli/session.h"
#include "common/wire/convert.h"
#include "common/wire/validate.h"
#include "vulkan/case_runner.h"

namespace shaderd::cli {
namespace {

void run_one(const Session& session, vulkan::Device& device, const RequestFlags& flags, const v1::Case& test,
             CaseReport& report) {
  report.actual.emplace();
  std::list<CaseDraw> draws;
  std::vector<const shaderd_result*> results;
  for (int i = 0; i < test.requests_size(); ++i) {
    v1::RecompileRequest request = request_of(test, i, flags);
    if (!request.has_target()) wire::to_proto(device.target(), *request.mutable_target());
    if (const auto fault = wire::validate(request)) {
      report.add({*fault});
      continue;
    }
    results.push_back(&draws.emplace_back(session, std::move(request)).resolve());
    report.add({verdict_of(*results.back())});
  }
  const bool only_compiled = test.work_case() == v1::Case::WORK_NOT_SET && test.expect().empty();
  if (!report.verdict.ok() || only_compiled) return;

  try {
    vulkan::RunReport outcome = vulkan::run_case(device, test, results);
    for (auto& range : outcome.actual) report.actual->push_back({range.address, std::move(range.bytes)});
    if (!outcome.mismatch.empty()) report.verdict = {"mismatch", outcome.mismatch};
  } catch (const vulkan::Failure& failure) {
    report.verdict = {"run_failed", failure.what()};
  }
}

}  // namespace

Exit run(const DaemonFlags& daemon, const RequestFlags& flags, const CorpusFlags& corpus_flags,
         bool validate) try {
  Corpus corpus(corpus_flags);
  const Session session(daemon);
  vulkan::Device device({.validate = validate});
  fmt::print(corpus.notes(), "Running on {}\n", device.name());
  return corpus.run("run", [&](const v1::Case& test, CaseReport& report) {
    run_one(session, device, flags, test, report);
  });
} catch (const vulkan::Failure& failure) {
  throw Fatal(Exit::CaseFailed, fmt::format("no usable Vulkan device: {}", failure.what()));
}

}  // namespace shaderd::cli
