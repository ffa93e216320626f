#pragma once

#include <functional>

#include "check/judge.h"
#include "shaderd/v1/case.pb.h"

namespace shaderd::check {

struct Reduction {
  v1::Case test;
  std::string symptom;
  size_t instructions_before = 0;
  size_t instructions_after = 0;
  size_t attempts = 0;
};

// Is given each smaller case on the way.
using Progress = std::function<void(const v1::Case&)>;

// Shrinks a case that differs, fails to compile or fails on the device, for as long as it does so in the same
// way. One that differs then expects the interpreter's results. Gives an error if nothing is wrong with the
// case.
Result<Reduction> reduce(const v1::Case& test, Device& device, const JudgeOptions& options,
                         const Progress& progress = {});

}  // namespace shaderd::check
