#include "tests/interpreter/harness_device.h"

#include <fmt/core.h>

namespace shaderd::test {

v1::Case HarnessDevice::mistaken(v1::Case test) const {
  for (v1::RecompileRequest& request : *test.mutable_requests()) {
    if (mistake)
      std::ranges::replace(*request.mutable_shader()->mutable_code(), mistake->first, mistake->second);
  }
  return test;
}

std::optional<Error> HarnessDevice::compile(const v1::Case& test) {
  return test::run(mistaken(test), {.compile_only = true}).error;
}

Result<interpreter::Memory> HarnessDevice::run(const v1::Case& test) {
  const Outcome outcome = test::run(mistaken(test));
  if (outcome.error) return *outcome.error;
  interpreter::Memory memory;
  for (const auto& [address, bytes] : outcome.memory) memory.map(address, bytes);
  // The planted word is no difference of its own.
  for (const v1::RecompileRequest& request : test.requests()) {
    const v1::Shader& shader = request.shader();
    memory.map(shader.address(),
               {reinterpret_cast<const char*>(shader.code().data()), size_t{4} * shader.code_size()});
  }
  return memory;
}

v1::Case case_of(const Snippet& snippet) {
  v1::Case test;
  snippet.to_case(test);
  return test;
}

check::Judgement judged(const v1::Case& test, HarnessDevice device) {
  Result<check::Judgement> judgement = check::judge(test, device, {.seeks_races = true});
  if (!judgement) throw std::runtime_error(judgement.error().message);
  return std::move(*judgement);
}

std::string disagreement(const v1::Case& test) {
  const check::Judgement judgement = judged(test);
  if (judgement.kind == check::Judgement::Kind::Agrees) return "";
  if (judgement.differences.empty())
    return fmt::format("nothing settles the word at {:#x}", judgement.example);
  const check::Difference& first = judgement.differences.front();
  return fmt::format("{} words differ; the one at {:#x} is {:#x}, not {:#x}", judgement.differences.size(),
                     first.address, first.actual, first.expected);
}

}  // namespace shaderd::test
