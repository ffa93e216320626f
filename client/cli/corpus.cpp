#include "cli/corpus.h"

#include <fmt/core.h>

#include <atomic>
#include <chrono>
#include <future>
#include <thread>

#include "cli/baseline_file.h"
#include "cli/json.h"
#include "cli/session.h"

namespace shaderd::cli {
namespace {

constexpr size_t kBarWidth = 40;
constexpr const char* kEraseLine = "\r\x1b[K";

CaseReport process(const std::filesystem::path& path, const Corpus::Task& task) {
  const auto start = std::chrono::steady_clock::now();
  CaseReport report{.name = path.stem().string(), .path = path};
  try {
    if (const Result<v1::Case> test = cases::load_case(path)) {
      report.name = test->name();
      task(*test, report);
    } else {
      report.verdict = {Verdict::kUnreadable, test.error().message};
    }
  } catch (const std::exception& error) {
    report.verdict = Error{ErrorCode::Internal, error.what()};
  }
  report.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return report;
}

}  // namespace

Corpus::Corpus(const CorpusFlags& flags) : flags_(flags) {
  const auto [shard, shards] = flags.shard;
  if (shard < 1 || shard > shards) {
    throw Fatal(Exit::BadInput,
                fmt::format("--shard {}/{}: it takes I/N, with I from 1 to N", shard, shards));
  }
  std::vector<std::filesystem::path> all = value_or_exit(cases::find_cases(flags.paths));
  std::erase_if(all, is_baseline);
  if (all.empty())
    throw Fatal(Exit::BadInput, "found no case file (.json, .txtpb or .binpb) under the paths");
  for (size_t i = 0; i < all.size(); ++i)
    (i % shards == shard - 1 ? files_ : other_shards_).push_back(all[i]);
}

Exit Corpus::run(std::string_view command, const Task& task, const Review& review, const Epilogue& epilogue) {
  std::vector<std::promise<CaseReport>> promises(files_.size());
  std::vector<std::future<CaseReport>> futures;
  for (auto& promise : promises) futures.push_back(promise.get_future());
  std::atomic<size_t> next = 0;
  std::vector<std::jthread> threads;
  for (size_t n = 0; n < std::min<size_t>(flags_.jobs, files_.size()); ++n) {
    threads.emplace_back([&](const std::stop_token& stop) {
      for (size_t i = next++; i < files_.size() && !stop.stop_requested(); i = next++) {
        promises[i].set_value(process(files_[i], task));
      }
    });
  }

  Exit exit = Exit::Ok;
  const auto add = [&](CaseReport report) {
    if (report.counts_as_failure()) exit = std::max({exit, Exit::CaseFailed, report.verdict.exit()});
    print(report, reports_.size() + 1);
    reports_.push_back(std::move(report));
  };
  for (auto& future : futures) {
    CaseReport report = future.get();
    if (review) review(report);
    add(std::move(report));
  }
  for (CaseReport& report : epilogue ? epilogue() : std::vector<CaseReport>()) add(std::move(report));
  fmt::print(notes(), "{}", summarise(reports_));
  if (!flags_.junit.empty())
    write_or_exit(flags_.junit, junit_report(fmt::format("shaderctl {}", command), reports_));
  return exit;
}

void Corpus::print(CaseReport& report, size_t done) const {
  if (flags_.progress) std::fputs(kEraseLine, stderr);
  fmt::print("{}\n", flags_.json ? json_line(report) : describe_(report));
  std::fflush(stdout);
  report.actual.reset();  // too large to keep for a whole corpus
  if (flags_.progress && done < files_.size()) {
    const std::string bar(kBarWidth * done / files_.size(), '#');
    fmt::print(stderr, "[{:-<{}}] {}/{}", bar, kBarWidth, done, files_.size());
  }
}

}  // namespace shaderd::cli
