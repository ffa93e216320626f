#include "library/completions.h"

namespace shaderd::library {

void Completions::Notice::post() noexcept {
  const std::lock_guard lock(line_.mutex_);
  if (shader_ == nullptr) return;
  line_.posted_.splice(line_.posted_.end(), spare_);
  line_.changed_.notify_one();
}

void Completions::Notice::withdraw() noexcept {
  const std::lock_guard lock(line_.mutex_);
  shader_ = nullptr;
  if (spare_.empty()) leave_line();
}

Shader* Completions::take(Deadline deadline) {
  std::unique_lock lock(mutex_);
  while (posted_.empty() && Clock::now() < deadline) changed_.wait_until(lock, deadline);
  if (posted_.empty()) return nullptr;
  Notice& first = *posted_.front();
  first.leave_line();
  return first.shader_;
}

}  // namespace shaderd::library
