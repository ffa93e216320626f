#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "cli/baseline_file.h"
#include "cli/commands.h"
#include "cli/report.h"

namespace shaderd::cli {

// The results of an earlier replay. Cases are matched by name, and by path where a name recurs.
class Baseline {
 public:
  // Throws Fatal if a file cannot be read.
  explicit Baseline(const BaselineFlags& flags);

  static std::string print(std::span<const CaseReport> reports);

  std::vector<Difference> compare(const CaseReport& report) const;

  // A failure for each of its cases that is neither among the reports nor in a file of another shard.
  std::vector<CaseReport> missing(std::span<const CaseReport> reports,
                                  std::span<const std::filesystem::path> other_shards) const;

  struct Totals {
    std::string text;
    bool too_slow = false;  // and time is to fail the replay
  };
  // One case's time is too noisy to judge by, so time is compared over all of them.
  Totals compare_totals(std::span<const CaseReport> reports) const;

 private:
  using Record = BaselineFile::Record;

  const Record* find(const std::string& name, const std::string& path) const;

  BaselineFlags flags_;
  std::set<std::string> build_ids_;
  std::multimap<std::string, Record> records_;
};

}  // namespace shaderd::cli
