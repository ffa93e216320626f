#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "cli/baseline_file.h"
#include "cli/commands.h"
#include "cli/corpus.h"

namespace shaderd::cli {

// The results of an earlier `replay`, or of `stats` on some device. Cases are matched by name, and by path
// where a name recurs.
class Baseline {
 public:
  using Record = BaselineFile::Record;

  // Throws Fatal if a file cannot be read, or is not of `device`, which is empty for a replay.
  explicit Baseline(const BaselineFlags& flags, std::string device = "");

  // Takes the corpus through `task`, compares each report and adds those that are missing, and saves the new
  // baseline: whichever of these the flags ask for.
  Exit gate(Corpus& corpus, std::string_view command, const Corpus::Task& task) const;
  // Null if it has no such case.
  const Record* find(const std::string& name, const std::string& path) const;

  struct Totals {
    std::string text;
    bool too_slow = false;  // and time is to fail the replay
  };
  // One case's time is too noisy to judge by, so time is compared over all of them.
  Totals compare_totals(std::span<const CaseReport> reports) const;

 private:
  std::string print(std::span<const CaseReport> reports) const;
  std::vector<Difference> compare(const CaseReport& report) const;

  // A failure for each of its cases that is neither among the reports nor in a file of another shard.
  std::vector<CaseReport> missing(std::span<const CaseReport> reports,
                                  std::span<const std::filesystem::path> other_shards) const;
  BaselineFlags flags_;
  std::string device_;
  std::set<std::string> build_ids_;
  std::multimap<std::string, Record> records_;
};

}  // namespace shaderd::cli
