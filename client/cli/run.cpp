#include <fmt/core.h>

#include "cli/corpus.h"
#include "cli/device_runner.h"
#include "cli/pictures.h"
#include "interpreter/interpreter.h"

namespace shaderd::cli {
namespace {

bool has_nothing_to_run(const v1::Case& test) {
  return test.work_case() == v1::Case::WORK_NOT_SET && test.expect().empty();
}

void report_comparison(const v1::Case& test, cases::Comparison comparison, const RunFlags& flags,
                       CaseReport& report) {
  report.actual = std::move(comparison.actual);
  if (comparison.mismatch.empty()) return;
  report.verdict = {Verdict::kMismatch, comparison.mismatch};
  // Named after the file, because a case's own name could lead anywhere.
  if (!flags.pictures.empty())
    report.pictures = write_pictures(test, *report.actual, flags.pictures / report.path.stem());
}

void run_on_device(DeviceRunner& runner, const RunFlags& flags, const v1::Case& test,
                   CaseReport& report) try {
  report.actual.emplace();
  if (!has_nothing_to_run(test) && flags.repeats == 0) {
    if (auto outcome = runner.run(test, report)) report_comparison(test, std::move(*outcome), flags, report);
    return;
  }
  const DeviceRunner::Resolved resolved = runner.resolve(test, report);
  if (!report.verdict.ok()) return;
  if (has_nothing_to_run(test)) {
    report.verdict = {Verdict::kNotRun, "the case has no dispatch or draw, so it was only compiled"};
  } else {
    const vulkan::Times times = vulkan::time_case(runner.device(), test, resolved.results,
                                                  {flags.repeats, std::chrono::milliseconds(flags.span_ms)});
    report.times = {times.pipeline_seconds * 1e6, times.device_seconds * 1e6};
  }
} catch (const vulkan::Failure& failure) {
  report.verdict = {Verdict::kRunFailed, failure.what()};
}

void run_in_interpreter(const RunFlags& flags, const v1::Case& test, CaseReport& report) {
  report.actual.emplace();
  report.requests.resize(test.requests_size());
  if (has_nothing_to_run(test)) {
    report.verdict = {Verdict::kNotRun, "the case has no dispatch or draw"};
    return;
  }
  const Result<interpreter::Run> run = interpreter::interpret(
      test, {.step_limit = flags.step_limit.value_or(interpreter::Options::kDefaultStepLimit)});
  if (!run) {
    report.verdict = run.error();
    return;
  }
  for (const v1::Expectation& expected : test.expect()) {
    if (run->memory.view(expected.address(), expected.data().size()).size() == expected.data().size())
      continue;
    report.verdict = {Verdict::kRunFailed,
                      fmt::format("the {} bytes at {:#x} are not all in the case's memory",
                                  expected.data().size(), expected.address())};
    return;
  }
  const auto read = [&](uint64_t address, uint64_t size) { return run->memory.view(address, size); };
  report_comparison(test, cases::check_expectations(test, read, run->faults), flags, report);
}

}  // namespace

Exit run(const DaemonFlags& daemon, const RequestFlags& flags, const CorpusFlags& corpus_flags,
         const RunFlags& run_flags) {
  Corpus corpus(corpus_flags);
  if (!run_flags.pictures.empty()) create_directories(run_flags.pictures);
  std::optional<DeviceRunner> runner;
  if (!run_flags.interpret) runner.emplace(daemon, flags, run_flags);
  fmt::print(corpus.notes(), "Running on {}\n",
             runner ? runner->device().name() : "the reference interpreter");
  return corpus.run("run", [&](const v1::Case& test, CaseReport& report) {
    runner ? run_on_device(*runner, run_flags, test, report) : run_in_interpreter(run_flags, test, report);
  });
}

}  // namespace shaderd::cli
