#pragma once

#include <functional>
#include <list>
#include <string>

#include "recompiler/recompiler.h"

namespace shaderd::worker {

// The shaders that this worker has analysed last, so that another variant of one needs no analysis. One plan
// key may have several, each guarding other code.
class AnalysisCache {
 public:
  // It keeps the newest shader whatever that takes.
  static constexpr size_t kBytes = 4 << 20;

  // The newest of that key which `suits`, or null.
  SharedAnalysis find(std::string_view plan_key, const std::function<bool(const AnalysedShader&)>& suits);
  void add(std::string plan_key, SharedAnalysis shader);

 private:
  struct Entry {
    std::string plan_key;
    SharedAnalysis shader;

    size_t bytes() const { return plan_key.size() + bytes_of(*shader); }
  };

  std::list<Entry> entries_;  // the newest first
  size_t bytes_ = 0;
};

}  // namespace shaderd::worker
