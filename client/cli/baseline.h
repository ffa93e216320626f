#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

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

  struct Totals {
    std::string text;
    bool too_slow = false;  // and time is to fail the replay
  };
  // One case's time is too noisy to judge by, so time is compared over all of them.
  Totals compare_totals(std::span<const CaseReport> reports) const;

  struct Record {
    std::string name;
    std::string path;
    std::string status;
    std::vector<std::string> content_ids;
    uint64_t spirv_words = 0;
    double compile_us = 0;
  };

 private:
  const Record* find(const CaseReport& report) const;

  BaselineFlags flags_;
  std::multimap<std::string, Record> records_;
};

}  // namespace shaderd::cli
