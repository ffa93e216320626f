#include "recompiler/ir/wide.h"

namespace shaderd::ir {

Carried add_with_carry(Builder& b, Value x, Value y, Value carry) {
  const Value partial = b.add(x, y);
  const Value wrapped = b.uless(partial, y);
  if (carry == kFalse) return {partial, wrapped};
  const Value sum = b.add(partial, b.select(carry, 1, 0));
  return {sum, b.logical_or(wrapped, b.uless(sum, partial))};
}

Carried sub_with_borrow(Builder& b, Value x, Value y, Value borrow) {
  const Value partial = b.sub(x, y);
  const Value wrapped = b.uless(x, y);
  if (borrow == kFalse) return {partial, wrapped};
  const Value difference = b.sub(partial, b.select(borrow, 1, 0));
  return {difference, b.logical_or(wrapped, b.uless(partial, difference))};
}

Wide::Wide(Builder& b, Value value) : Wide(b, components_of(b[value].type)) {
  for (unsigned i = 0; i < size_; ++i) words_[i] = b.extract({i}, value);
}

Wide Wide::constant(Builder& b, unsigned size, uint64_t bits) {
  Wide result(b, size);
  result[0] = b.constant(static_cast<uint32_t>(bits));
  if (size > 1) result[1] = b.constant(bits >> 32);
  return result;
}

// fold_lane_bit knows this form.
Wide Wide::low_bits(Builder& b, unsigned size, Value count) {
  if (size == 1) return word(b, b.ufield(kAllOnes, 0, count));
  const Value low = b.ufield(kAllOnes, 0, b.umin(count, 32));
  return {b, low, b.ufield(kAllOnes, 0, b.sub(b.umax(count, 32), 32))};
}

Wide Wide::product(const Wide& x, const Wide& y) {
  Builder& b = *x.b_;
  Wide sum(b, 2 * x.size_);
  for (unsigned i = 0; i < x.size_; ++i) {
    for (unsigned j = 0; j < y.size_; ++j) {
      const Wide term(b, b.mul(x[i], y[j]), b.umul_high(x[i], y[j]));
      sum = term.slice(-static_cast<int>(i + j), sum.size_) + sum;
    }
  }
  return sum;
}

Value Wide::value() const {
  if (size_ == 1) return words_[0];
  const Value whole = (*b_)[words_[0]].args[0];
  bool unchanged = components_of((*b_)[whole].type) == size_;
  std::array<Value, 4> args{};
  for (unsigned i = 0; i < size_; ++i) {
    const Inst& word = (*b_)[args[i] = words_[i]];
    unchanged = unchanged && word.op == Op::Extract && word.imm == i && word.args[0] == whole;
  }
  return unchanged ? whole : b_->emit(Op::Vector, {.type = vector_of(size_)}, args);
}

Wide Wide::slice(int first, unsigned size) const {
  Wide result(*b_, size);
  for (unsigned i = 0; i < size; ++i) {
    if (first + i < size_) result[i] = words_[first + i];
  }
  return result;
}

Wide Wide::each(Op op, const Wide& other) const {
  Wide result = *this;
  for (unsigned i = 0; i < size_; ++i) result[i] = b_->emit(op, {}, words_[i], other[i]);
  return result;
}

Wide Wide::operator~() const {
  Wide result = *this;
  for (unsigned i = 0; i < size_; ++i) result[i] = b_->bit_not(words_[i]);
  return result;
}

Wide Wide::operator+(const Wide& other) const {
  Wide result = *this;
  Carried step{{}, kFalse};
  for (unsigned i = 0; i < size_; ++i) {
    step = add_with_carry(*b_, words_[i], other[i], step.carry);
    result[i] = step.value;
  }
  return result;
}

Wide Wide::operator-(const Wide& other) const {
  Wide result = *this;
  Carried step{{}, kFalse};
  for (unsigned i = 0; i < size_; ++i) {
    step = sub_with_borrow(*b_, words_[i], other[i], step.carry);
    result[i] = step.value;
  }
  return result;
}

namespace {

// The bits that a shift by `count` moves into the neighbouring word. Two steps avoid a shift by 32.
Value spill(Builder& b, Op opposite, Value word, Value count) {
  if (const auto known = b.constant_of(count))
    return *known == 0 ? kZero : b.emit(opposite, {}, word, 32 - *known);
  return b.emit(opposite, {}, b.emit(opposite, {}, word, 1), b.bit_xor(count, 31));
}

}  // namespace

Wide Wide::operator<<(Arg by) const {
  Builder& b = *b_;
  const Value count = b.value_of(by);
  const Value within = size_ == 1 ? count : b.bit_and(count, 31);
  Wide result = *this;
  for (unsigned i = 0; i < size_; ++i) {
    result[i] = b.shl(words_[i], within);
    if (i > 0) result[i] = b.bit_or(result[i], spill(b, Op::ShiftRight, words_[i - 1], within));
  }
  for (unsigned words = 1; words < size_; words *= 2) {
    const Value moves = b.not_equal(b.bit_and(count, 32 * words), 0);
    result = select(moves, result.slice(-static_cast<int>(words), size_), result);
  }
  return result;
}

Wide Wide::shift_right(Value count, bool is_signed) const {
  Builder& b = *b_;
  const Value within = size_ == 1 ? count : b.bit_and(count, 31);
  Wide result = *this;
  for (unsigned i = 0; i + 1 < size_; ++i)
    result[i] = b.bit_or(b.shr(words_[i], within), spill(b, Op::ShiftLeft, words_[i + 1], within));
  result[size_ - 1] = is_signed ? b.sar(top(), within) : b.shr(top(), within);
  for (unsigned words = 1; words < size_; words *= 2) {
    const Value moves = b.not_equal(b.bit_and(count, 32 * words), 0);
    const Value fill = is_signed ? b.sar(top(), 31) : kZero;
    for (unsigned i = 0; i < size_; ++i)
      result[i] = b.select(moves, i + words < size_ ? result[i + words] : fill, result[i]);
  }
  return result;
}

Value Wide::equals(const Wide& other) const {
  Value all = kTrue;
  for (unsigned i = 0; i < size_; ++i) all = b_->logical_and(b_->equal(words_[i], other[i]), all);
  return all;
}

Value Wide::less(const Wide& other, bool is_signed) const {
  Value result;
  for (unsigned i = 0; i < size_; ++i) {
    const Value here = b_->emit(is_signed && i + 1 == size_ ? Op::SLess : Op::ULess, {}, words_[i], other[i]);
    result = i == 0 ? here : b_->select(b_->equal(words_[i], other[i]), result, here);
  }
  return result;
}

Value Wide::non_zero() const {
  Value any = words_[0];
  for (unsigned i = 1; i < size_; ++i) any = b_->bit_or(any, words_[i]);
  return b_->not_equal(any, 0);
}

// Setting bits leaves a word's -1 as it is, so that it loses both comparisons.
Value Wide::highest_bit() const {
  Value result = b_->highest_bit(words_[0]);
  for (unsigned i = 1; i < size_; ++i)
    result = b_->smax(result, b_->bit_or(b_->highest_bit(words_[i]), 32 * i));
  return result;
}

Value Wide::lowest_bit() const {
  Value result = b_->lowest_bit(words_[0]);
  for (unsigned i = 1; i < size_; ++i)
    result = b_->umin(result, b_->bit_or(b_->lowest_bit(words_[i]), 32 * i));
  return result;
}

Wide select(Value condition, const Wide& yes, const Wide& no) {
  Wide result = yes;
  for (unsigned i = 0; i < yes.size_; ++i) result[i] = yes.b_->select(condition, yes[i], no[i]);
  return result;
}

}  // namespace shaderd::ir
