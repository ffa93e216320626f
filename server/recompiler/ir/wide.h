#pragma once

#include <array>

#include "recompiler/ir/builder.h"

namespace shaderd::ir {

// An unsigned integer of one to four Words, lowest first. Its operators emit the instructions that compute
// it, so no module needs 64-bit integers. Both sides of an operator have the same size.
class Wide {
 public:
  Wide(Builder& b, Value low, Value high) : b_(&b), size_(2), words_{low, high} {}
  // From a Word or a vector of them.
  Wide(Builder& b, Value value);
  static Wide word(Builder& b, Value word) {
    Wide result(b, 1);
    result[0] = word;
    return result;
  }
  static Wide constant(Builder& b, unsigned size, uint64_t bits);
  // One or two words whose lowest `count` bits are set. That may be all of them.
  static Wide low_bits(Builder& b, unsigned size, Value count);
  // The full product, twice as wide as its factors.
  static Wide product(const Wide& x, const Wide& y);

  unsigned size() const { return size_; }
  unsigned bits() const { return 32 * size_; }
  Value operator[](unsigned index) const { return words_[index]; }
  Value& operator[](unsigned index) { return words_[index]; }
  Value top() const { return words_[size_ - 1]; }
  // As a Word or a vector.
  Value value() const;

  // A constant of the same size.
  Wide like(uint64_t bits) const { return constant(*b_, size_, bits); }
  // `size` words from `first` on, with zeros past the top.
  Wide slice(int first, unsigned size) const;

  Wide operator&(const Wide& other) const { return each(Op::And, other); }
  Wide operator|(const Wide& other) const { return each(Op::Or, other); }
  Wide operator^(const Wide& other) const { return each(Op::Xor, other); }
  Wide operator~() const;
  Wide operator+(const Wide& other) const;
  Wide operator-(const Wide& other) const;
  // A count must be below bits().
  Wide operator<<(Arg count) const;
  Wide operator>>(Arg count) const { return shift_right(b_->value_of(count), false); }
  Wide signed_shift(Arg count) const { return shift_right(b_->value_of(count), true); }

  // These give Bools.
  Value equals(const Wide& other) const;
  Value less(const Wide& other, bool is_signed = false) const;
  Value non_zero() const;
  Value negative() const { return b_->sless(top(), 0); }

  // Bit positions, or -1 for zero.
  Value highest_bit() const;
  Value lowest_bit() const;

  friend Wide select(Value condition, const Wide& yes, const Wide& no);

 private:
  Wide(Builder& b, unsigned size) : b_(&b), size_(size), words_{kZero, kZero, kZero, kZero} {}

  Wide each(Op op, const Wide& other) const;
  Wide shift_right(Value count, bool is_signed) const;

  Builder* b_;
  unsigned size_;
  std::array<Value, 4> words_;
};

// A sum or difference of Words, and the Bool that it carries or borrows.
struct Carried {
  Value value;
  Value carry;
};
Carried add_with_carry(Builder& b, Value x, Value y, Value carry = kFalse);
Carried sub_with_borrow(Builder& b, Value x, Value y, Value borrow = kFalse);

}  // namespace shaderd::ir
