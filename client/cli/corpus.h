#pragma once

#include <cstdio>
#include <filesystem>
#include <functional>
#include <string_view>
#include <vector>

#include "cli/commands.h"
#include "cli/report.h"

namespace shaderd::v1 {
class Case;
}

namespace shaderd::cli {

// Takes a command through every case under some paths, and reports in their order. A case that cannot be read
// or that fails does not stop the others.
class Corpus {
 public:
  using Task = std::function<void(const v1::Case&, CaseReport&)>;
  using Review = std::function<void(CaseReport&)>;
  using Epilogue = std::function<std::vector<CaseReport>()>;

  // Throws Fatal if the paths hold no case.
  explicit Corpus(const CorpusFlags& flags);

  // `task` runs on several threads. `review` sees each report, unreadable cases' too, before it is printed.
  // `epilogue` adds reports of its own, once the cases have theirs.
  Exit run(std::string_view command, const Task& task, const Review& review = {},
           const Epilogue& epilogue = {});

  // Replaces the text for a person that each report gets.
  void describe_by(std::function<std::string(const CaseReport&)> describer) {
    describe_ = std::move(describer);
  }

  const std::vector<std::filesystem::path>& other_shards() const { return other_shards_; }

  const std::vector<CaseReport>& reports() const { return reports_; }
  // Where text for a person goes: out of the way of JSON.
  std::FILE* notes() const { return flags_.json ? stderr : stdout; }

 private:
  void print(CaseReport& report, size_t done) const;

  const CorpusFlags& flags_;
  std::vector<std::filesystem::path> files_;
  std::vector<std::filesystem::path> other_shards_;
  std::vector<CaseReport> reports_;
  std::function<std::string(const CaseReport&)> describe_ = [](const CaseReport& report) {
    return describe(report);
  };
};

}  // namespace shaderd::cli
