#include "worker/analysis_cache.h"

#include <algorithm>

namespace shaderd::worker {

SharedAnalysis AnalysisCache::find(std::string_view plan_key,
                                   const std::function<bool(const AnalysedShader&)>& suits) {
  const auto found = std::ranges::find_if(
      entries_, [&](const Entry& entry) { return entry.plan_key == plan_key && suits(*entry.shader); });
  if (found == entries_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, found);
  return found->shader;
}

void AnalysisCache::add(std::string plan_key, SharedAnalysis shader) {
  bytes_ += entries_.emplace_front(Entry{std::move(plan_key), std::move(shader)}).bytes();
  for (; bytes_ > kBytes && entries_.size() > 1; entries_.pop_back()) bytes_ -= entries_.back().bytes();
}

}  // namespace shaderd::worker
