#include "cli/baseline.h"

#include <fmt/core.h>

#include <cmath>
#include <set>

#include "cases/case_file.h"
#include "cli/session.h"

namespace shaderd::cli {
namespace {

using Record = BaselineFile::Record;

Record record_of(const CaseReport& report) {
  Record record{report.name, report.path.string(), report.verdict.status};
  if (report.statistics) record.measures = report.statistics->measures;
  for (const RequestReport& request : report.requests) {
    if (!request.compilation) continue;
    record.content_ids.push_back(request.compilation->content_id);
    record.spirv_words += request.compilation->spirv_words;
    record.compile_us += std::round(request.compilation->compile_us);
  }
  return record;
}

double growth(double before, double after) { return before == 0 ? 0 : 100 * (after - before) / before; }

}  // namespace

Baseline::Baseline(const BaselineFlags& flags, std::string device)
    : flags_(flags), device_(std::move(device)) {
  std::set<std::pair<std::string, std::string>> seen;  // shards' baselines may overlap
  for (const auto& path : flags.compare) {
    BaselineFile file = BaselineFile::load(path);
    if (file.device != device_) {
      const auto kind = [](const std::string& name) {
        return name.empty() ? "a replay" : "statistics from " + name;
      };
      throw Fatal(Exit::BadInput, fmt::format("{}: the baseline holds {}, not {}", path.string(),
                                              kind(file.device), kind(device_)));
    }
    build_ids_.merge(file.build_ids);
    for (const Record& record : file.cases) {
      if (seen.emplace(record.name, record.path).second) records_.emplace(record.name, record);
    }
  }
  if (!flags.compare.empty() && records_.empty())
    throw Fatal(Exit::BadInput, flags.compare[0].string() + ": the baseline has no cases to compare with");
}

Exit Baseline::gate(Corpus& corpus, std::string_view command, const Corpus::Task& task) const {
  const bool comparing = !flags_.compare.empty();
  const auto review = [&](CaseReport& report) {
    if (comparing) report.differences = compare(report);
  };
  std::string text;
  const auto add_missing = [&] {
    if (!flags_.save.empty()) text = print(corpus.reports());
    return comparing && !flags_.allow_missing ? missing(corpus.reports(), corpus.other_shards())
                                              : std::vector<CaseReport>();
  };
  const Exit exit = corpus.run(command, task, review, add_missing);
  if (flags_.save.empty()) return exit;
  if (exit == Exit::NoDaemon) throw Fatal(exit, "lost the daemon, so the baseline was not saved");
  write_or_exit(flags_.save, text);
  return exit;
}

std::string Baseline::print(std::span<const CaseReport> reports) const {
  BaselineFile file{.build_ids = builds_in(reports), .device = device_};
  for (const CaseReport& report : reports) file.cases.push_back(record_of(report));
  return file.print();
}

const Record* Baseline::find(const std::string& name, const std::string& path) const {
  // The same corpus may lie elsewhere now, so the path that ends most alike wins.
  const Record* best = nullptr;
  ptrdiff_t best_length = -1;
  for (auto [entry, end] = records_.equal_range(name); entry != end; ++entry) {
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
  const Record* before = find(report.name, report.path.string());
  if (!report.verdict.ok()) {
    if (before == nullptr) {
      if (report.verdict.failed()) note(Change::Failure, "new failure: the case is not in the baseline");
    } else if (before->status != now.status) {
      note(Change::Failure, "new failure: it was " + before->status);
    }
  } else if (before != nullptr && !device_.empty()) {
    for (const auto& [name, then] : before->measures) {
      const uint64_t value = now.measures.contains(name) ? now.measures.at(name) : 0;
      // More registers cost nothing until they are spilled or fewer waves fit, and come in steps.
      if (name != "registers" &&
          static_cast<double>(value) > static_cast<double>(then) * (1 + flags_.size_tolerance / 100))
        note(Change::Size, fmt::format("{} rose from {} to {}", name, then, value));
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

std::vector<CaseReport> Baseline::missing(std::span<const CaseReport> reports,
                                          std::span<const std::filesystem::path> other_shards) const {
  std::set<const Record*> found;
  for (const CaseReport& report : reports) found.insert(find(report.name, report.path.string()));
  // Only a file that has moved or is new need be read. If another holds a different case now, its own shard
  // misses the old one.
  std::multimap<std::string, const Record*> by_path;
  for (const auto& [name, record] : records_) by_path.emplace(record.path, &record);
  for (const std::filesystem::path& file : other_shards) {
    auto [known, end] = by_path.equal_range(file.string());
    if (known == end) {
      const Result<v1::Case> test = cases::load_case(file);
      found.insert(find(test ? test->name() : file.stem().string(), file.string()));
    }
    for (; known != end; ++known) found.insert(known->second);
  }

  std::vector<CaseReport> missing;
  for (const auto& [name, record] : records_) {
    if (!found.contains(&record))
      missing.push_back(
          {name, record.path, {Verdict::kMissing, "the baseline has this case, but the paths do not"}});
  }
  return missing;
}

Baseline::Totals Baseline::compare_totals(std::span<const CaseReport> reports) const {
  std::map<Change, size_t> changed;
  std::set<const Record*> matched;
  size_t added = 0;
  size_t fixed = 0;
  Record then;
  Record now;
  for (const CaseReport& report : reports) {
    if (report.verdict.status == Verdict::kMissing) continue;
    for (const Difference& difference : *report.differences) ++changed[difference.change];
    const Record* before = find(report.name, report.path.string());
    added += before == nullptr ? 1 : 0;
    if (before == nullptr) continue;
    matched.insert(before);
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
  std::string builds;
  for (const std::string& build : build_ids_)
    builds += fmt::format("Baseline of build {}\n", printable(build));
  return {builds + fmt::format(
                       "Against the baseline: {} new failures, {} fixed, {} changed, {} grown; {} new cases, "
                       "{} not replayed\n"
                       "Size {:+.1f}% ({} to {} words), time {:+.1f}% ({:.0f} to {:.0f} µs){}\n",
                       changed[Change::Failure], fixed, changed[Change::Output], changed[Change::Size], added,
                       records_.size() - matched.size(),
                       growth(static_cast<double>(then.spirv_words), static_cast<double>(now.spirv_words)),
                       then.spirv_words, now.spirv_words, slower, then.compile_us, now.compile_us,
                       too_slow ? ", which is past the tolerance" : ""),
          too_slow && flags_.fail_on.contains(Change::Time)};
}

}  // namespace shaderd::cli
