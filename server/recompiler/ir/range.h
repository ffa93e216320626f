#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "recompiler/ir/function.h"

namespace shaderd::ir {

// A word that equals one of the integers from `low` to `high`, modulo 2^32.
struct Range {
  static constexpr int64_t kWords = int64_t{1} << 32;

  int64_t low = 0;
  int64_t high = kWords - 1;

  // The same words as plain numbers, or all of them if these straddle the point where such numbers wrap.
  Range as_unsigned() const { return starting_at(0); }
  Range as_signed() const { return starting_at(-kWords / 2); }
  uint32_t upper_bound() const { return static_cast<uint32_t>(as_unsigned().high); }
  bool is_everything() const { return high - low >= kWords - 1; }
  // The same words, as the first run of integers that does not end before `number`.
  Range reaching(int64_t number) const {
    const int64_t turns = (high - number) & -kWords;
    return {low - turns, high - turns};
  }
  // Holds all the words that are in both.
  Range within(Range other) const;

 private:
  Range starting_at(int64_t least) const {
    const int64_t turns = (low - least) & -kWords;
    return high - turns < least + kWords ? Range{low - turns, high - turns}
                                         : Range{least, least + kWords - 1};
  }
};

struct Bound {
  Value word;
  Range range;
};

// The largest ids that the threads of a group can have.
struct LastThread {
  std::array<uint32_t, 3> id{1023, 1023, 1023};
  uint32_t index = 1023;
};

// A number that `value` never exceeds, from the few instructions that lead to it.
uint32_t upper_bound(const Function& function, Value value, int depth = 4);

// Looks further than upper_bound, and remembers what it has found. The function may grow meanwhile.
class Ranges {
 public:
  Ranges(const Function& function, const LastThread& last) : function_(function), last_(last) {}

  Range of(Value value, int depth = 24);
  // Where some words are known to keep to bounds.
  Range under(std::span<const Bound> bounds, Value value);
  // For what the function cannot show yet.
  void know(Value value, Range range);

 private:
  Range under(std::span<const Bound> bounds, Value value, int& steps);
  Range of_lane_read(const Inst& read, int depth);
  Range of_phi(Value phi, int depth);

  const Function& function_;
  LastThread last_;
  Vector<std::optional<Range>> known_;
};

// Zero unless the instruction cuts a word down to its low bits, with or without a sign.
uint32_t low_bits_kept(const Function& function, const Inst& inst);

// A number that divides `value`, or zero if `value` is zero.
uint32_t factor_of(const Function& function, Value value, int depth = 4);

}  // namespace shaderd::ir
