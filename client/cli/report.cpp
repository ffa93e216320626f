#include "cli/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "common/text.h"

namespace shaderd::cli {
namespace {

constexpr size_t kNamesPerCause = 3;
constexpr size_t kHexWordDigits = 8;

bool in_word(unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }

bool is_number(std::string_view word) {
  const auto is_hex = [](unsigned char c) { return std::isxdigit(c) != 0; };
  return std::isdigit(static_cast<unsigned char>(word[0])) != 0 ||
         (word.size() == kHexWordDigits && std::all_of(word.begin(), word.end(), is_hex));
}

// A message less its file, offsets and addresses, which differ between cases that fail in the same way.
std::string cause_of(const CaseReport& report) {
  std::string_view rest = report.verdict.message;
  if (const std::string file = report.path.string() + ": "; rest.starts_with(file))
    rest.remove_prefix(file.size());
  std::string cause = report.verdict.status + ": ";
  while (!rest.empty()) {
    const size_t length = std::find_if_not(rest.begin(), rest.end(), in_word) - rest.begin();
    const std::string_view token = rest.substr(0, std::max<size_t>(length, 1));
    cause += is_number(token) ? "#" : token;
    rest.remove_prefix(token.size());
  }
  return cause;
}

std::string describe(const RequestReport& request) {
  std::string text;
  if (const auto& compiled = request.compilation) {
    text += fmt::format("  {} words, {}", compiled->spirv_words,
                        compiled->cache == "miss" ? fmt::format("{:.0f} µs", compiled->compile_us)
                                                  : "from " + compiled->cache);
    for (const std::string& name : compiled->approximations) text += ", approximates " + name;
    for (const std::string& warning : compiled->warnings) text += ", " + warning;
  }
  if (const auto& timing = request.timing) {
    text +=
        fmt::format("  warm draw {:.0f} ns, daemon hit {:.0f} µs, empty call {:.0f} µs, cold draw {:.0f} µs",
                    timing->warm_ns, timing->daemon_hit_us, timing->echo_us, timing->cold_us);
  }
  return text;
}

std::string describe(const cases::MemoryContents& range) {
  constexpr size_t kWordsShown = 4;
  std::string text = fmt::format("\n    {} bytes at {:#x}:", range.bytes.size(), range.address);
  for (size_t i = 0; i < std::min(kWordsShown, range.bytes.size() / 4); ++i) {
    uint32_t word = 0;
    range.bytes.copy(reinterpret_cast<char*>(&word), sizeof word, 4 * i);
    text += fmt::format(" {:08x}", word);
  }
  return range.bytes.size() > 4 * kWordsShown ? text + " ..." : text;
}

}  // namespace

Exit Verdict::exit() const {
  if (!failed()) return Exit::Ok;
  if (status == kUnreadable) return Exit::BadInput;
  return cause && cause->code == ErrorCode::Unavailable ? Exit::NoDaemon : Exit::CaseFailed;
}

void CaseReport::add(RequestReport request) {
  if (verdict.ok()) verdict = request.verdict;
  requests.push_back(std::move(request));
}

bool CaseReport::counts_as_failure() const {
  if (!differences || verdict.exit() > Exit::CaseFailed) return verdict.failed();
  return std::any_of(differences->begin(), differences->end(), [](const Difference& d) { return d.gates; });
}

const char* name_of(Change change) {
  switch (change) {
  case Change::Failure: return "failure";
  case Change::Output: return "output";
  case Change::Size: return "size";
  case Change::Time: return "time";
  }
  return "";
}

std::set<std::string> builds_in(std::span<const CaseReport> reports) {
  std::set<std::string> builds;
  for (const CaseReport& report : reports) {
    for (const RequestReport& request : report.requests) {
      if (request.compilation && !request.compilation->build_id.empty())
        builds.insert(request.compilation->build_id);
    }
  }
  return builds;
}

std::string printable(std::string_view text) {
  const bool utf8 = is_utf8(text);
  std::string result;
  for (; !text.empty(); text.remove_prefix(1)) {
    const unsigned char c = text[0];
    // Valid in UTF-8, but the only characters besides controls that XML cannot hold.
    if (utf8 && (text.starts_with("\uFFFE") || text.starts_with("\uFFFF"))) {
      result += text[2] == '\xbe' ? "\\ufffe" : "\\uffff";
      text.remove_prefix(2);
    } else if (c < 0x20 || c == 0x7f || (c > 0x7f && !utf8)) {
      result += fmt::format("\\x{:02x}", c);
    } else {
      result += static_cast<char>(c);
    }
  }
  return result;
}

std::string describe(const Culprit& culprit) {
  const std::string place = fmt::format("{} shader at {:#x}: {}\n    {}, lane {}", culprit.stage,
                                        culprit.offset, culprit.instruction, culprit.thread, culprit.lane);
  // Which of a store's registers gave the word is not known.
  const std::string subject = culprit.traced ? culprit.register_name : "the word";
  return fmt::format("{} {}: {} is {:#010x}, not {:#010x}",
                     culprit.traced ? "first differs in the" : "stored by the", place, subject,
                     culprit.actual, culprit.expected);
}

std::string describe(const CaseReport& report) {
  std::string line = fmt::format("{}: {}", report.name, report.verdict.status);
  if (report.verdict.ok()) {
    for (const RequestReport& request : report.requests) line += describe(request);
    if (const auto& times = report.times)
      line += fmt::format("  pipeline {:.0f} µs, device {:.1f} µs", times->pipeline_us, times->device_us);
  } else {
    line += ": " + report.verdict.message;
  }
  std::string text = printable(line);
  if (report.actual) {
    for (const cases::MemoryContents& range : *report.actual) text += describe(range);
  }
  if (report.culprit) text += "\n    " + describe(*report.culprit);
  for (const std::string& path : report.pictures) text += "\n    " + printable(path);
  if (report.differences) {
    for (const Difference& difference : *report.differences) text += "\n    " + printable(difference.detail);
  }
  return text;
}

std::string summarise(std::span<const CaseReport> reports) {
  using Group = std::pair<std::string, std::vector<std::string>>;
  std::map<std::string, std::vector<std::string>> names_by_cause;
  std::map<std::string, size_t> others;
  size_t failed = 0;
  for (const CaseReport& report : reports) {
    if (!report.verdict.failed()) {
      ++others[report.verdict.status];
      continue;
    }
    names_by_cause[cause_of(report)].push_back(report.name);
    ++failed;
  }
  std::vector<Group> groups(names_by_cause.begin(), names_by_cause.end());
  std::stable_sort(groups.begin(), groups.end(),
                   [](const Group& a, const Group& b) { return a.second.size() > b.second.size(); });

  std::string text = groups.empty() ? "" : "\nFailures by cause:\n";
  for (const auto& [cause, names] : groups) {
    text += fmt::format("{:6}  {}\n        {}", names.size(), printable(cause), printable(names[0]));
    for (size_t i = 1; i < std::min(names.size(), kNamesPerCause); ++i) text += ", " + printable(names[i]);
    text += names.size() > kNamesPerCause ? ", ...\n" : "\n";
  }
  for (const std::string& build : builds_in(reports))
    text += fmt::format("Worker build {}\n", printable(build));
  text += fmt::format("{} of {} ok, {} failed", others[std::string(Verdict::kOk)], reports.size(), failed);
  for (const auto& [status, count] : others) {
    if (status != Verdict::kOk) text += fmt::format(", {} {}", count, status);
  }
  return text + "\n";
}

}  // namespace shaderd::cli
