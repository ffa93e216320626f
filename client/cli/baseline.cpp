#include "cli/baseline.h"

#include <fmt/core.h>

#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>

namespace shaderd::cli {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Baseline::Record, name, path, status, content_ids, spirv_words, compile_us)

namespace {

using Record = Baseline::Record;

constexpr const char* kFormat = "shaderd-baseline";
// Grows only if an older reader would misread a file. New fields are ignored.
constexpr int kVersion = 1;

Record record_of(const CaseReport& report) {
  Record record{report.name, report.path, report.verdict.status};
  for (const RequestReport& request : report.requests) {
    record.content_ids.push_back(request.compilation->content_id);
    record.spirv_words += request.compilation->spirv_words;
    record.compile_us += std::round(request.compilation->compile_us);
  }
  return record;
}

std::vector<Record> load(const std::filesystem::path& path) try {
  std::ifstream file(path);
  if (!file) throw std::system_error(errno, std::generic_category());
  const nlohmann::json json = nlohmann::json::parse(file);
  if (!json.is_object() || json.value("format", "") != kFormat) throw std::runtime_error("not a baseline");
  if (const int version = json.at("version"); version > kVersion) {
    throw std::runtime_error(
        fmt::format("its format is version {}; this shaderctl reads up to {}", version, kVersion));
  }
  return json.at("cases");
} catch (const std::exception& error) {
  throw Fatal(Exit::BadInput, fmt::format("{}: {}", path.string(), error.what()));
}

double growth(double before, double after) { return before == 0 ? 0 : 100 * (after - before) / before; }

}  // namespace

Baseline::Baseline(const BaselineFlags& flags) : flags_(flags) {
  for (const auto& path : flags.compare) {
    for (const Record& record : load(path)) records_.emplace(record.name, record);
  }
}

std::string Baseline::print(std::span<const CaseReport> reports) {
  nlohmann::json json{{"format", kFormat}, {"version", kVersion}, {"cases", nlohmann::json::array()}};
  for (const CaseReport& report : reports) json["cases"].push_back(record_of(report));
  return json.dump(1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n';
}

const Record* Baseline::find(const CaseReport& report) const {
  // The same corpus may lie elsewhere now, so the path that ends most alike wins.
  const std::string path = report.path;
  const Record* best = nullptr;
  ptrdiff_t best_length = -1;
  for (auto [entry, end] = records_.equal_range(report.name); entry != end; ++entry) {
    const std::string& other = entry->second.path;
    const ptrdiff_t length =
        std::mismatch(path.rbegin(), path.rend(), other.rbegin(), other.rend()).first - path.rbegin();
    if (length <= best_length) continue;
    best = &entry->second;
    best_length = length;
  }
  return best;
}

std::vector<Difference> Baseline::compare(const CaseReport& report) const {
  std::vector<Difference> differences;
  const auto note = [&](Change change, std::string detail) {
    differences.push_back({change, std::move(detail), flags_.fail_on.contains(change)});
  };
  const Record now = record_of(report);
  const Record* before = find(report);
  if (!report.verdict.ok()) {
    if (before == nullptr) {
      note(Change::Failure, "new failure: the case is not in the baseline");
    } else if (before->status != now.status) {
      note(Change::Failure, "new failure: it was " + before->status);
    }
  } else if (before != nullptr && before->status == Verdict::kOk) {
    if (before->content_ids != now.content_ids) note(Change::Output, "the output has changed");
    const double grown =
        growth(static_cast<double>(before->spirv_words), static_cast<double>(now.spirv_words));
    if (grown > flags_.size_tolerance) {
      note(Change::Size, fmt::format("it has grown by {:.1f}%, from {} words to {}", grown,
                                     before->spirv_words, now.spirv_words));
    }
  }
  return differences;
}

Baseline::Totals Baseline::compare_totals(std::span<const CaseReport> reports) const {
  std::map<Change, size_t> changed;
  size_t matched = 0;
  size_t fixed = 0;
  Record then;
  Record now;
  for (const CaseReport& report : reports) {
    for (const Difference& difference : *report.differences) ++changed[difference.change];
    const Record* before = find(report);
    if (before == nullptr) continue;
    ++matched;
    if (!report.verdict.ok()) continue;
    if (before->status != Verdict::kOk) {
      ++fixed;
      continue;
    }
    const Record after = record_of(report);
    then.spirv_words += before->spirv_words;
    then.compile_us += before->compile_us;
    now.spirv_words += after.spirv_words;
    now.compile_us += after.compile_us;
  }

  const double slower = growth(then.compile_us, now.compile_us);
  const bool too_slow = slower > flags_.time_tolerance;
  return {fmt::format("Against the baseline: {} new failures, {} fixed, {} changed, {} grown; {} new cases, "
                      "{} not replayed\n"
                      "Size {:+.1f}% ({} to {} words), time {:+.1f}% ({:.0f} to {:.0f} µs){}\n",
                      changed[Change::Failure], fixed, changed[Change::Output], changed[Change::Size],
                      reports.size() - matched, records_.size() - std::min(matched, records_.size()),
                      growth(static_cast<double>(then.spirv_words), static_cast<double>(now.spirv_words)),
                      then.spirv_words, now.spirv_words, slower, then.compile_us, now.compile_us,
                      too_slow ? ", which is past the tolerance" : ""),
          too_slow && flags_.fail_on.contains(Change::Time)};
}

}  // namespace shaderd::cli
