#include "library/code_size.h"

#include <fmt/core.h>

#include <array>
#include <optional>
#include <vector>

#include "common/error.h"
#include "common/limits.h"

namespace shaderd::library {
namespace {

constexpr uint32_t kEndProgram = 0xbf81'0000;
constexpr uint32_t kCodeEnd = 0xbf9f'0000;
constexpr std::array<uint32_t, 2> kTrailerMark{0x6572'6162, 0x746f'6f66};  // "barefoot"
constexpr size_t kTrailerSizeWord = 5;
constexpr size_t kMostConstantWords = (64 << 10) / 4;

// Reads as far as it is asked, up to unmapped memory or the limit on code.
class CodeWords {
 public:
  CodeWords(const CallbackMemory& memory, uint64_t address) : memory_(memory), address_(address) {}

  std::optional<uint32_t> operator[](size_t index) {
    constexpr size_t kBlockWords = 64;
    while (index >= words_.size() && words_.size() < limits::kCodeBytes / 4 &&
           (append(kBlockWords) || append(1)))
      continue;
    return index < words_.size() ? std::optional(words_[index]) : std::nullopt;
  }

 private:
  bool append(size_t count) {
    const size_t before = words_.size();
    words_.resize(before + count);
    const bool is_mapped = memory_.read(address_ + 4 * before, std::span(words_).last(count));
    if (!is_mapped) words_.resize(before);
    return is_mapped;
  }

  const CallbackMemory& memory_;
  const uint64_t address_;
  std::vector<uint32_t> words_;
};

// One s_code_end among instructions is a literal.
bool starts_padding(CodeWords& words, size_t at) {
  return at != 0 && words[at] == kCodeEnd && words[at - 1] != kCodeEnd &&
         (words[at + 1] == kCodeEnd || words[at - 1] == kEndProgram);
}

}  // namespace

uint32_t code_size(const CallbackMemory& memory, uint64_t address) {
  CodeWords words(memory, address);
  std::optional<size_t> first_padding;
  size_t last_padding = 0;
  size_t at = 0;
  for (; words[at] && at <= first_padding.value_or(at) + kMostConstantWords; ++at) {
    if (starts_padding(words, at)) {
      last_padding = at;
      first_padding = first_padding.value_or(at);
    }
    if (words[at] != kTrailerMark[0] || words[at + 1] != kTrailerMark[1]) continue;
    // A later shader's trailer counts from that shader's start, so its size falls short.
    const size_t padded = words[at + kTrailerSizeWord].value_or(0) / 4;
    if (padded != 0 && padded >= last_padding && padded <= at) return static_cast<uint32_t>(4 * at);
    if (first_padding) break;
  }
  if (!first_padding) {
    const bool is_mapped = at >= limits::kCodeBytes / 4;
    throw Error{.code = is_mapped ? ErrorCode::LimitExceeded : ErrorCode::UnmappedMemory,
                .message = fmt::format(
                    "the code at {:#x} has no s_code_end padding and no trailer in the {} bytes {}", address,
                    4 * at, is_mapped ? "that a shader may have" : "that are mapped"),
                .address = address + 4 * at};
  }
  for (at = *first_padding; words[at] == kCodeEnd;) ++at;
  return static_cast<uint32_t>(4 * at);
}

}  // namespace shaderd::library
