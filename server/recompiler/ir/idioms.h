#pragma once

#include "recompiler/ir/builder.h"

// Short sequences that several passes build.
namespace shaderd::ir {

using Texel = std::array<Value, 4>;
inline constexpr Texel kZeroTexel{kZero, kZero, kZero, kZero};

inline Value widen_half(Builder& b, Value pair, unsigned half) {
  return b.extract({half}, b.unpack_halves({.type = Type::Vector2}, pair));
}

// One word is its own vector.
inline Value make_vector(Builder& b, std::span<const Value> words) {
  if (words.size() == 1) return words[0];
  Texel args{};
  std::copy(words.begin(), words.end(), args.begin());
  return b.emit(Op::Vector, {.type = vector_of(static_cast<uint32_t>(words.size()))}, args);
}

// The vector's words, then zeros.
inline Texel split_vector(Builder& b, Value vector) {
  const uint32_t count = components_of(b[vector].type);
  Texel words = kZeroTexel;
  for (uint32_t i = 0; i < count; ++i) words[i] = count == 1 ? vector : b.extract({i}, vector);
  return words;
}

// A word as something else plus a constant.
struct Offset {
  Value base;
  uint32_t constant;
};

inline Offset split_offset(const Function& function, Value word) {
  const Inst& inst = function[word];
  if (inst.op == Op::Constant) return {kZero, inst.imm};
  if (inst.op != Op::Add || !function.is_constant(inst.args[1])) return {word, 0};
  return {inst.args[0], function[inst.args[1]].imm};
}

// Whether one bool is the other's negation.
inline bool complementary(const Function& function, Value x, Value y) {
  const auto negates = [&](Value p, Value q) {
    return function[p].op == Op::LogicalNot && function[p].args[0] == q;
  };
  return negates(x, y) || negates(y, x);
}

// The mask whose whole quads `mask` holds, as s_wqm gives them, or none.
inline Value mask_before_wqm(const Function& function, Value mask) {
  const Inst& either = function[mask];
  const Inst& vote = function[either.args[1]];
  return either.op == Op::LogicalOr && vote.op == Op::QuadAny && vote.args[0] == either.args[0] ? vote.args[0]
                                                                                                : Value{};
}

// A select that builds only the arm that a constant condition picks. With it, the code for a descriptor
// that is known and for one that is read at run time is written once.
template <typename Yes, typename No>
Value choose(Builder& b, Value condition, Yes yes, No no) {
  if (condition == kTrue) return yes();
  if (condition == kFalse) return no();
  const Value if_true = yes();
  return b.select(condition, if_true, no());
}

// The whole number nearest to x * top, as a float, for x in [-1, 1] and top one less than a power of two.
// A product that is not fused may round onto a tie, so it is checked against x * (top + 1) - x, whose steps
// are exact.
inline Value quantise(Builder& b, Value x, Arg top) {
  // Singles of this size are whole numbers.
  constexpr float kWhole = 0x1.8p23F;
  if (!b.constant_of(x) && b.host_fuses()) return b.fsub(b.fma(x, top, kWhole), kWhole);
  const Value nearest = b.round_even(b.fmul(x, top));
  const Value rest = b.fsub(b.fmul(x, b.fadd(top, 1.0F)), nearest);
  const Value down = b.select(b.fless(b.fadd(rest, 0.5F), x), -1.0F, 0.0F);
  return b.fadd(nearest, b.select(b.fless(x, b.fsub(rest, 0.5F)), 1.0F, down));
}

}  // namespace shaderd::ir
