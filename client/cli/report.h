#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cases/comparison.h"
#include "cli/commands.h"
#include "common/error.h"
#include "vulkan/executables.h"

namespace shaderd::cli {

struct Verdict {
  static constexpr std::string_view kOk = "ok";
  static constexpr std::string_view kUnreadable = "unreadable";
  static constexpr std::string_view kMismatch = "mismatch";
  static constexpr std::string_view kRunFailed = "run_failed";
  static constexpr std::string_view kMissing = "missing";
  // These three show neither that a case is right nor that it is wrong.
  static constexpr std::string_view kNotRun = "not_run";
  static constexpr std::string_view kRacy = "racy";
  static constexpr std::string_view kUndefined = "undefined";

  Verdict() = default;
  Verdict(std::string_view word, std::string text) : status(word), message(std::move(text)) {}
  Verdict(const Error& error) : status(name_of(error.code)), message(error.message), cause(error) {}

  bool ok() const { return status == kOk; }
  bool failed() const { return !ok() && status != kNotRun && status != kRacy && status != kUndefined; }
  Exit exit() const;

  std::string status{kOk};
  std::string message;
  std::optional<Error> cause;
};

struct Compilation {
  std::string cache = "miss";
  uint64_t spirv_words = 0;
  double compile_us = 0;
  double tools_us = 0;
  uint64_t code_words = 0;
  std::string content_id;
  std::string build_id;  // empty if the request reached no daemon
  std::vector<std::string> approximations;
  std::vector<std::string> warnings;
};

struct Timing {
  double warm_ns = 0;
  double least_warm_ns = 0;
  double warm_slowing = 1;  // of a thread's draws, when the other threads draw too
  double daemon_hit_us = 0;
  double echo_us = 0;
  double cold_us = 0;
  double least_cold_us = 0;
};

struct RequestReport {
  Verdict verdict;
  std::optional<Compilation> compilation;
  std::optional<Timing> timing;
  std::string wave_model;  // of a request that was run
};

struct DeviceTimes {
  double pipeline_us = 0;
  double device_us = 0;
};

// Sums over a pipeline's executables, by names that are the same for every driver, such as "instructions".
using Measures = std::map<std::string, uint64_t>;

struct PipelineStatistics {
  uint64_t guest_instructions = 0;
  Measures measures;
  std::optional<double> ratio;  // of the driver's instructions to the guest's
  std::vector<vulkan::Executable> executables;
};

// The first guest instruction whose result on the device is not the interpreter's.
struct Culprit {
  std::string stage;
  uint64_t offset = 0;
  std::string instruction;
  std::string thread;
  unsigned lane = 0;
  std::string register_name;
  uint32_t expected = 0;
  uint32_t actual = 0;
  // Otherwise it is only the one that stored a differing word.
  bool traced = false;
};

// How a case departs from the baseline.
struct Difference {
  Change change;
  std::string detail;
  bool gates = false;
};

struct CaseReport {
  // A case fails as its first failing request does.
  void add(RequestReport request);
  // With a baseline, a failure that it already had does not count, and a change may.
  bool counts_as_failure() const;

  std::string name;
  std::filesystem::path path;
  Verdict verdict;
  double seconds = 0;
  std::vector<RequestReport> requests;
  std::optional<std::vector<cases::MemoryContents>> actual;
  std::vector<std::string> pictures;
  std::optional<DeviceTimes> times;
  std::optional<PipelineStatistics> statistics;
  std::optional<Culprit> culprit;
  std::optional<std::vector<Difference>> differences;
};

const char* name_of(Change change);
// The workers' builds that answered. There are several only if the workers were replaced meanwhile.
std::set<std::string> builds_in(std::span<const CaseReport> reports);

// Spells out control characters and invalid UTF-8, so that text from a file cannot act on a terminal or
// break a document.
std::string printable(std::string_view text);

std::string describe(const Culprit& culprit);
std::string describe(const CaseReport& report);
// The totals, with the failures grouped by cause.
std::string summarise(std::span<const CaseReport> reports);
std::string junit_report(std::string_view suite, std::span<const CaseReport> reports);

}  // namespace shaderd::cli
