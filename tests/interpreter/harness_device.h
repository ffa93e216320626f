#pragma once

#include <optional>
#include <string>

#include "check/judge.h"
#include "execution/snippet.h"
#include "shaderd/v1/case.pb.h"

namespace shaderd::test {

// The recompiler in this process, on the tests' Vulkan device.
class HarnessDevice final : public check::Device {
 public:
  std::optional<Error> compile(const v1::Case& test) override;
  Result<interpreter::Memory> run(const v1::Case& test) override;

  // Plants a fault: in every shader, the first word is translated as if it were the second.
  std::optional<std::pair<uint32_t, uint32_t>> mistake;

 private:
  v1::Case mistaken(v1::Case test) const;
};

v1::Case case_of(const Snippet& snippet);

// Throws if either side cannot run the case.
check::Judgement judged(const v1::Case& test, HarnessDevice device = {});

// Empty if the device and the interpreter agree, so that a check shows how they do not.
std::string disagreement(const v1::Case& test);

}  // namespace shaderd::test
