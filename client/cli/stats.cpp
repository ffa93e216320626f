#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>

#include "check/listing.h"
#include "cli/baseline.h"
#include "cli/corpus.h"
#include "cli/device_runner.h"

namespace shaderd::cli {
namespace {

struct Column {
  const char* measure;
  // The statistics that add up to it, as RADV, ANV, NVK and NVIDIA's driver name them, in lower case.
  std::vector<std::string_view> sources;
};

const std::array<Column, 5> kColumns{
    {{"instructions", {"instructions", "instruction_count"}},
     {"code_bytes", {"code_size", "binary_size"}},
     {"registers", {"vgprs", "number_of_gprs", "register_count"}},
     {"spills", {"spilled_sgprs", "spilled_vgprs", "spill_count"}},
     {"scratch_bytes", {"scratch_size", "scratch_memory_size", "stack_size"}}}};

// "Code size" is "code_size".
std::string as_word(std::string name) {
  for (char& letter : name) {
    const auto byte = static_cast<unsigned char>(letter);
    letter = std::isalnum(byte) ? static_cast<char>(std::tolower(byte)) : '_';
  }
  return name;
}

// Those that control can reach.
uint64_t guest_instructions(const v1::Case& test) {
  uint64_t count = 0;
  for (const v1::RecompileRequest& request : test.requests()) {
    for (const auto* code : {&request.shader().code(), &request.back().code()}) {
      const check::Listing listing({code->data(), static_cast<size_t>(code->size())}, request.shader());
      count +=
          std::ranges::count_if(listing.lines, [](const auto& line) { return line.instruction.has_value(); });
    }
  }
  return count;
}

PipelineStatistics statistics_of(const v1::Case& test, std::vector<vulkan::Executable> executables) {
  PipelineStatistics all{.guest_instructions = guest_instructions(test),
                         .executables = std::move(executables)};
  for (const vulkan::Executable& executable : all.executables) {
    for (const auto& [name, value] : executable.statistics) {
      for (const Column& column : kColumns) {
        if (std::ranges::count(column.sources, as_word(name)) != 0)
          all.measures[column.measure] += std::llround(value);
      }
    }
  }
  if (const auto host = all.measures.find("instructions"); host != all.measures.end() && host->second != 0)
    all.ratio = static_cast<double>(host->second) / static_cast<double>(all.guest_instructions);
  return all;
}

// They are too large to keep, so this drops them.
void write_listings(std::vector<vulkan::Executable>& executables, const std::filesystem::path& stem) {
  for (size_t index = 0; index < executables.size(); ++index) {
    for (const auto& [name, text] : std::exchange(executables[index].listings, {}))
      write_or_exit(fmt::format("{}.{}.{}.txt", stem.string(), index, as_word(name)), text);
  }
}

void inspect(DeviceRunner& runner, const RunFlags& flags, const v1::Case& test, CaseReport& report) try {
  const DeviceRunner::Resolved resolved = runner.resolve(test, report);
  if (!report.verdict.ok()) return;
  if (!test.has_draw() && (test.requests_size() != 1 || !test.requests(0).has_compute())) {
    report.verdict = {Verdict::kNotRun, "the case has no compute shader or draw, so it makes no pipeline"};
    return;
  }
  auto executables = vulkan::inspect_case(runner.device(), test, resolved.results, !flags.listings.empty());
  // Named after the file, because a case's own name could lead anywhere.
  write_listings(executables, flags.listings / report.path.stem());
  report.statistics = statistics_of(test, std::move(executables));
} catch (const vulkan::Failure& failure) {
  report.verdict = {Verdict::kRunFailed, failure.what()};
}

std::string heading() {
  std::string text = "ratio    guest";
  for (const Column& column : kColumns) text += fmt::format("  {}", column.measure);
  return text + "  case";
}

std::string row_of(const CaseReport& report) {
  if (!report.statistics) return describe(report);
  const auto& [guest, measures, ratio, executables] = *report.statistics;
  std::string text = fmt::format("{:>5} {:8}", ratio ? fmt::format("{:.2f}", *ratio) : "-", guest);
  for (const Column& column : kColumns) {
    const auto value = measures.find(column.measure);
    text += fmt::format("  {:>{}}", value == measures.end() ? "-" : std::to_string(value->second),
                        std::string_view(column.measure).size());
  }
  text += "  " + printable(report.name);
  for (const Difference& difference : report.differences.value_or(std::vector<Difference>()))
    text += "\n    " + printable(difference.detail);
  return text;
}

std::string summarise_ratios(std::span<const CaseReport> reports) {
  const CaseReport* worst = nullptr;
  double logarithms = 0;
  double capped = 0;
  size_t count = 0;
  for (const CaseReport& report : reports) {
    if (!report.statistics || !report.statistics->ratio) continue;
    const double ratio = *report.statistics->ratio;
    if (!worst || ratio > *worst->statistics->ratio) worst = &report;
    logarithms += std::log(ratio);
    capped += std::log(std::max(ratio, 1.0));
    ++count;
  }
  if (!worst) return "";
  return fmt::format(
      "Instructions against the guest's, over {} cases: geometric mean {:.3f} ({:.3f} with none below 1), "
      "worst {:.2f} ({})\n",
      count, std::exp(logarithms / count), std::exp(capped / count), *worst->statistics->ratio,
      printable(worst->name));
}

// Totals over the cases that both have, and how many of them each measure has helped and hurt.
std::string summarise_changes(const Baseline& baseline, std::span<const CaseReport> reports) {
  std::string text;
  for (const Column& column : kColumns) {
    uint64_t before = 0, after = 0;
    size_t helped = 0, hurt = 0;
    for (const CaseReport& report : reports) {
      const Baseline::Record* record = baseline.find(report.name, report.path.string());
      if (!record || !record->measures.contains(column.measure) || !report.statistics ||
          !report.statistics->measures.contains(column.measure))
        continue;
      const uint64_t then = record->measures.at(column.measure);
      const uint64_t now = report.statistics->measures.at(column.measure);
      before += then;
      after += now;
      helped += now < then;
      hurt += now > then;
    }
    if (before == 0 && after == 0) continue;
    const std::string change =
        before == 0 ? ""
                    : fmt::format(" ({:+.2f}%)",
                                  100 * (static_cast<double>(after) / static_cast<double>(before) - 1));
    text += fmt::format("Total {}: {} to {}{}; {} helped, {} hurt\n", column.measure, before, after, change,
                        helped, hurt);
  }
  return text;
}

}  // namespace

Exit stats(const DaemonFlags& daemon, const RequestFlags& request_flags, const CorpusFlags& corpus_flags,
           RunFlags run_flags, const BaselineFlags& flags) {
  Corpus corpus(corpus_flags);
  if (!run_flags.listings.empty()) create_directories(run_flags.listings);
  run_flags.statistics = true;
  DeviceRunner runner(daemon, request_flags, run_flags);
  const Baseline baseline(flags, runner.device().identity());
  fmt::print(corpus.notes(), "Compiling for {}\n", runner.device().identity());
  if (!corpus_flags.json) fmt::print("{}\n", heading());
  corpus.describe_by(row_of);

  const Exit exit = baseline.gate(corpus, "stats", [&](const v1::Case& test, CaseReport& report) {
    inspect(runner, run_flags, test, report);
  });
  fmt::print(corpus.notes(), "{}{}", summarise_ratios(corpus.reports()),
             summarise_changes(baseline, corpus.reports()));
  return exit;
}

}  // namespace shaderd::cli
