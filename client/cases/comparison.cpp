#include "cases/comparison.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "shaderd/v1/case.pb.h"

namespace shaderd::cases {
namespace {

constexpr size_t kWordsShown = 4;

uint32_t word_at(std::string_view bytes, size_t index) {
  uint32_t word = 0;
  bytes.copy(reinterpret_cast<char*>(&word), sizeof word, index * sizeof word);
  return word;
}

bool agree(uint32_t expected, uint32_t actual, double tolerance) {
  if (expected == actual) return true;
  if (tolerance == 0) return false;
  const double wanted = std::bit_cast<float>(expected);
  const double got = std::bit_cast<float>(actual);
  if (std::isnan(wanted)) return std::isnan(got);
  return std::isfinite(wanted) && std::abs(got - wanted) <= tolerance * std::max(1.0, std::abs(wanted));
}

std::string show(uint32_t word, bool as_float) {
  return as_float ? fmt::format("{}", std::bit_cast<float>(word)) : fmt::format("{:#010x}", word);
}

std::string describe_mismatch(uint64_t address, std::string_view expected, std::string_view actual,
                              double tolerance) {
  const size_t words = (expected.size() + 3) / 4;
  const bool floats = tolerance != 0;
  size_t wrong = 0;
  std::string examples;
  for (size_t index = 0; index < words; ++index) {
    const uint32_t wanted = word_at(expected, index);
    const uint32_t got = word_at(actual, index);
    if (agree(wanted, got, tolerance) || ++wrong > kWordsShown) continue;
    examples += fmt::format("{} word {} is {}, not {}", wrong == 1 ? ":" : ";", index, show(got, floats),
                            show(wanted, floats));
  }
  if (wrong == 0) return {};
  return fmt::format("{} of {} words at {:#x} differ{}{}", wrong, words, address,
                     floats ? fmt::format(" by more than {}", tolerance) : "", examples);
}

}  // namespace

bool meets(std::string_view expected, std::string_view actual, double tolerance) {
  for (size_t index = 0; index * 4 < expected.size(); ++index) {
    if (!agree(word_at(expected, index), word_at(actual, index), tolerance)) return false;
  }
  return true;
}

Comparison check_expectations(const v1::Case& test,
                              const std::function<std::string_view(uint64_t, uint64_t)>& read,
                              std::span<const uint64_t> faults) {
  Comparison result;
  for (const v1::Expectation& expected : test.expect()) {
    const std::string_view actual = read(expected.address(), expected.data().size());
    result.actual.push_back({expected.address(), std::string(actual)});
    const std::string mismatch =
        describe_mismatch(expected.address(), expected.data(), actual, expected.tolerance());
    if (!mismatch.empty()) result.mismatch += (result.mismatch.empty() ? "" : ". ") + mismatch;
  }
  if (!result.mismatch.empty() && !faults.empty())
    result.mismatch += fmt::format(". The shader reached unmapped memory at {:#x}", faults[0]);
  return result;
}

}  // namespace shaderd::cases
