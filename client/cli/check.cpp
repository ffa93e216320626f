// The commands that hold the device against the interpreter.

#include <fmt/core.h>

#include "check/reduce.h"
#include "check/trace.h"
#include "cli/corpus.h"
#include "cli/device_runner.h"
#include "recompiler/isa/disassembler.h"

namespace shaderd::cli {
namespace {

class CheckedDevice final : public check::Device {
 public:
  explicit CheckedDevice(DeviceRunner& runner) : runner_(runner) {}

  std::optional<Error> compile(const v1::Case& test) override {
    runner_.resolve(test, report = {});
    return report.verdict.cause;
  }

  Result<interpreter::Memory> run(const v1::Case& test) override try {
    const std::optional<vulkan::RunReport> outcome = runner_.run(test, report = {});
    if (!outcome) return report.verdict.cause.value_or(Error{.message = report.verdict.message});
    interpreter::Memory memory;
    for (const cases::MemoryContents& range : outcome->actual) memory.map(range.address, range.bytes);
    return memory;
  } catch (const vulkan::Failure& failure) {
    report.verdict = {Verdict::kRunFailed, failure.what()};
    return Error{.message = failure.what()};
  }

  CaseReport report;  // of the last case

 private:
  DeviceRunner& runner_;
};

check::JudgeOptions judge_options(const RunFlags& flags, bool seeks_races) {
  return {flags.step_limit.value_or(interpreter::Options::kDefaultStepLimit), seeks_races};
}

Culprit culprit_of(const v1::Case& test, const check::Divergence& found, bool traced) {
  const v1::Shader& shader = test.requests(found.request).shader();
  const interpreter::Author& author = found.author;
  const auto& [group, pixel, vertex, instance] = author.thread;
  Culprit culprit{
      .offset = found.probe.offset,
      .instruction = shaderd::disassemble(*check::Listing(shader).at(found.probe.offset)->instruction,
                                          shader.wave_size(), static_cast<Chip>(shader.chip())),
      .lane = author.lane,
      .register_name = check::register_name(found.probe.code),
      .expected = found.expected,
      .actual = found.actual,
      .traced = traced};
  std::tie(culprit.stage, culprit.thread) =
      author.stage == Stage::Compute ? std::pair("compute", fmt::format("group {},{},{}, wave {}", group[0],
                                                                        group[1], group[2], author.wave))
      : author.stage == Stage::Pixel
          ? std::pair("pixel", fmt::format("pixel {},{}", pixel[0], pixel[1]))
          : std::pair("vertex", fmt::format("vertex {} of instance {}", vertex, instance));
  return culprit;
}

Verdict verdict_of(const check::Judgement& judgement) {
  using enum check::Judgement::Kind;
  switch (judgement.kind) {
  case Agrees: return {};
  case Racy:
    return {Verdict::kRacy,
            fmt::format("the word at {:#x} depends on the order of waves or lanes", judgement.example)};
  case Undefined:
    return {
        Verdict::kUndefined,
        fmt::format(
            "the word at {:#x} depends on a clock, or on a register or LDS that the shader has not written",
            judgement.example)};
  case Differs: break;
  }
  const check::Difference& first = judgement.differences.front();
  return {Verdict::kMismatch,
          fmt::format("{} words differ from the interpreter's; the one at {:#x} is {:#010x}, not {:#010x}",
                      judgement.differences.size(), first.address, first.actual, first.expected)};
}

void check_case(DeviceRunner& runner, const RunFlags& flags, bool traces, const v1::Case& test,
                CaseReport& report) {
  if (test.work_case() == v1::Case::WORK_NOT_SET) {
    runner.resolve(test, report);
    if (report.verdict.ok())
      report.verdict = {Verdict::kNotRun, "the case has no dispatch or draw, so it was only compiled"};
    return;
  }
  CheckedDevice device(runner);
  const Result<check::Judgement> judgement = check::judge(test, device, judge_options(flags, true));
  report.requests = device.report.requests;
  report.verdict = judgement                    ? verdict_of(*judgement)
                   : device.report.verdict.ok() ? judgement.error()
                                                : device.report.verdict;
  if (report.verdict.status != Verdict::kMismatch) return;
  const auto traced =
      traces ? check::trace(test, *judgement, device, judge_options(flags, false)) : std::nullopt;
  if (const auto found = traced ? traced : check::find_store(test, *judgement))
    report.culprit = culprit_of(test, *found, traced.has_value());
}

}  // namespace

Exit check_corpus(const DaemonFlags& daemon, const RequestFlags& flags, const CorpusFlags& corpus_flags,
                  const RunFlags& run_flags, bool traces) {
  Corpus corpus(corpus_flags);
  DeviceRunner runner(daemon, flags, run_flags);
  fmt::print(corpus.notes(), "Checking {} against the reference interpreter\n", runner.device().name());
  return corpus.run("check", [&](const v1::Case& test, CaseReport& report) {
    check_case(runner, run_flags, traces, test, report);
  });
}

Exit reduce(const DaemonFlags& daemon, const RequestFlags& flags, const RunFlags& run_flags,
            const std::filesystem::path& file, const std::filesystem::path& output) {
  const v1::Case test = value_or_exit(cases::load_case(file));
  if (const auto error = cases::check_name(output)) throw Fatal(Exit::BadInput, error->message);
  DeviceRunner runner(daemon, flags, run_flags);
  CheckedDevice device(runner);
  const auto save = [&](const v1::Case& smaller) {
    if (const auto error = cases::save_case(smaller, output, cases::Readers::OwnerOnly))
      throw Fatal(Exit::BadInput, error->message);
  };
  // A pipe would be sent every step.
  const check::Progress progress = is_other(output) ? check::Progress{} : save;
  const Result<check::Reduction> reduced =
      check::reduce(test, device, judge_options(run_flags, false), progress);
  if (!reduced) throw Fatal(Verdict(reduced.error()).exit(), reduced.error().message);
  save(reduced->test);
  fmt::print("{}\n{} instructions are now {}, after {} attempts\n", printable(reduced->test.about()),
             reduced->instructions_before, reduced->instructions_after, reduced->attempts);
  return Exit::Ok;
}

}  // namespace shaderd::cli
