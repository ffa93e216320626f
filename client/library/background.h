#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "library/clues.h"
#include "library/miss.h"
#include "library/registration.h"

namespace shaderd::library {

// One shader's compiles for draws that do not wait. Guest memory can be read only during a draw, so each call
// to the daemon starts from one, and an answer that the cache does not hold is kept for the draws that it is
// for.
class Background {
 public:
  static constexpr size_t kMostJobs = 256;

  explicit Background(std::shared_ptr<Registration> shader) : shader_(std::move(shader)) {}

  // Nothing while the draw is pending.
  std::optional<Answer> poll(Miss miss);
  bool has_started_calls() const { return has_started_calls_; }

 private:
  class Job;
  using Jobs = std::vector<std::shared_ptr<Job>>;

  // Of those for draws that have no plan. Further draws wait for a plan from one of them.
  static constexpr size_t kMostAnalyses = 64;

  bool review(const std::shared_ptr<Job>& job, const Miss& miss);
  std::optional<Answer> supply(const std::shared_ptr<Job>& job, const Answer& answer, const Miss& miss);
  std::optional<Answer> repeat_exactly(const std::shared_ptr<Job>& job, const Miss& miss);
  void remember(const std::shared_ptr<const KnownPlan>& plan);
  bool is_for(const Job& job, const std::string& variant, const std::string& draw, const Miss& miss) const;
  std::optional<Answer> start(std::string variant, std::string draw, const Miss& miss);
  std::optional<Answer> send(const std::shared_ptr<Job>& job, const Miss& miss);

  const std::shared_ptr<Registration> shader_;
  std::mutex mutex_;
  Jobs jobs_;                                            // oldest first
  std::vector<std::shared_ptr<const KnownPlan>> plans_;  // that the cache does not hold, newest first
  Clues clues_;
  // Until the analysis has turned out to depend on the draw, all draws share one job for the plan.
  bool analysis_depends_on_draw_ = false;
  bool last_had_pointees_ = false;
  bool has_started_calls_ = false;
};

}  // namespace shaderd::library
