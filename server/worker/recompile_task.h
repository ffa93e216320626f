#pragma once

#include <memory>

#include "worker/loop.h"
#include "worker/replacements.h"

namespace shaderd::v1 {
class RecompileRequest;
}

namespace shaderd::worker {

// Takes requests through the recompiler and SPIRV-Tools.
class RecompileTask {
 public:
  RecompileTask();
  ~RecompileTask();

  void substitute(Replacements replacements);
  void run(const v1::RecompileRequest& request, Progress& progress);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace shaderd::worker
