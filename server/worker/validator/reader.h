#pragma once

#include <cstdint>
#include <span>
#include <spirv/unified1/spirv.hpp>
#include <string_view>

namespace shaderd::validator {

struct Unmet {
  const char* expected;
};

[[noreturn]] inline void doubt(const char* expected) { throw Unmet{expected}; }

inline void require(bool holds, const char* expected) {
  if (!holds) [[unlikely]]
    doubt(expected);
}

// Hands out instructions and their operands. It does not move on from one that has an operand left.
class Reader {
 public:
  Reader(std::span<const uint32_t> words, size_t start)
      : words_(words), start_(start), at_(start), end_(start) {}

  bool at_end() const { return end_ == words_.size(); }
  // The next instruction's opcode, or OpNop.
  uint32_t peek() const { return end_ < words_.size() ? words_[end_] & spv::OpCodeMask : 0; }

  uint32_t next() {
    require(!has_operand(), "no more operands");
    require(end_ < words_.size(), "another instruction");
    start_ = end_;
    const size_t count = words_[start_] >> spv::WordCountShift;
    require(count != 0 && count <= words_.size() - start_, "a word count within the module");
    at_ = start_ + 1;
    end_ = start_ + count;
    return words_[start_] & spv::OpCodeMask;
  }
  bool next_if(spv::Op op) { return peek() == op && next() == op; }

  bool has_operand() const { return at_ != end_; }
  uint32_t operand() {
    require(has_operand(), "another operand");
    return words_[at_++];
  }
  std::span<const uint32_t> rest() {
    const auto operands = words_.subspan(at_, end_ - at_);
    at_ = end_;
    return operands;
  }
  std::string_view text() {
    const std::string_view bytes(reinterpret_cast<const char*>(words_.data() + at_), 4 * (end_ - at_));
    const size_t length = bytes.find('\0');
    require(length != std::string_view::npos, "the end of a string");
    at_ += length / 4 + 1;
    return bytes.substr(0, length);
  }

  size_t position() const { return start_; }

 private:
  std::span<const uint32_t> words_;
  size_t start_, at_, end_;
};

}  // namespace shaderd::validator
