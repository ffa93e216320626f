#include "recompiler/ir/fold.h"

#include <bit>

#include "recompiler/ir/evaluate.h"
#include "recompiler/ir/idioms.h"
#include "recompiler/ir/range.h"

namespace shaderd::ir {
namespace {

// Instructions are copied here rather than referred to, since emitting may move them.

bool uses(const Inst& inst, Value value) { return inst.args[0] == value || inst.args[1] == value; }

// And and or are duals. Absorption is what restores EXEC after a masked region.
Value fold_lattice(Builder& b, const Inst& inst, Op dual, Value identity, Value absorbing) {
  const Value x = inst.args[0];
  const Value y = inst.args[1];
  if (y == identity || x == y) return x;
  if (y == absorbing) return y;
  for (const auto& [compound, other] : {std::pair(x, y), std::pair(y, x)}) {
    if (b[compound].op == inst.op && uses(b[compound], other)) return compound;
    if (b[compound].op == dual && uses(b[compound], other)) return other;
  }
  return inst.type == Type::Bool && complementary(b.function(), x, y) ? absorbing : Value{};
}

// Whole quads less their helpers are the mask that they were made from.
Value fold_conjunction(Builder& b, const Inst& inst) {
  if (const Value simpler = fold_lattice(b, inst, Op::LogicalOr, kTrue, kFalse)) return simpler;
  const auto taken_from = [&](const Inst& rest, Value whole) {
    const Inst& other = b[rest.args[rest.args[0] == whole ? 1 : 0]];
    return rest.op == Op::LogicalAnd && uses(rest, whole) && other.op == Op::LogicalNot ? other.args[0]
                                                                                        : Value{};
  };
  for (const Value quads : {inst.args[0], inst.args[1]}) {
    const Value exact = mask_before_wqm(b.function(), quads);
    if (exact && taken_from(b[taken_from(inst, quads)], quads) == exact) return exact;
  }
  return {};
}

// Compilers swap two SGPRs by three of these.
Value fold_xor(Builder& b, const Inst& inst, Op negation, Value zero, Value ones) {
  const Value x = inst.args[0];
  const Value y = inst.args[1];
  if (y == zero) return x;
  if (y == ones) return b.emit(negation, {}, x);
  for (const auto& [compound, other] : {std::pair(x, y), std::pair(y, x)}) {
    const Inst& inner = b[compound];
    if (inner.op == inst.op && uses(inner, other)) return inner.args[inner.args[0] == other ? 1 : 0];
    if (inner.op == negation && inner.args[0] == other) return ones;
  }
  return x == y ? zero : Value{};
}

Value fold_select(Builder& b, const Inst& inst) {
  const Value condition = inst.args[0];
  const Value yes = inst.args[1];
  const Value no = inst.args[2];
  if (condition == kTrue || yes == no) return yes;
  if (condition == kFalse) return no;
  if (b[condition].op == Op::LogicalNot) return b.select(b[condition].args[0], no, yes);
  if (b[no].op == Op::Select && b[no].args[0] == condition) return b.select(condition, yes, b[no].args[2]);
  if (b[yes].op == Op::Select && b[yes].args[0] == condition) return b.select(condition, b[yes].args[1], no);
  // A wave64's election tests the lane against either half.
  if (const Inst first = b[yes], second = b[no];
      first.op == Op::Equal && second.op == Op::Equal && first.args[0] == second.args[0])
    return b.equal(first.args[0], b.select(condition, first.args[1], second.args[1]));
  if (no == kFalse) return b.logical_and(condition, yes);
  if (yes == kTrue) return b.logical_or(condition, no);
  if (yes == kFalse) return b.logical_and(b.logical_not(condition), no);
  if (no == kTrue) return b.logical_or(b.logical_not(condition), yes);
  return {};
}

// Guest code keeps Bools as words, chosen between two constants. Looking through that recovers them.
bool is_flag(const Builder& b, Value word) {
  const Inst& choice = b[word];
  return choice.op == Op::Select && b.constant_of(choice.args[1]) && b.constant_of(choice.args[2]);
}

Value fold_through_select(Builder& b, const Inst& inst) {
  if (!is_flag(b, inst.args[0]) || !b.constant_of(inst.args[1])) return {};
  const Inst choice = b[inst.args[0]];
  const auto with = [&](Value constant) {
    Inst folded = inst;
    folded.args[0] = constant;
    return b.emit(folded);
  };
  const Value yes = with(choice.args[1]);
  const Value no = with(choice.args[2]);
  return b.select(choice.args[0], yes, no);
}

// The scalar unit combines its Bools as words of zero or one.
Value fold_flags(Builder& b, const Inst& inst, Op logic) {
  const auto is_bit = [&](Value word) {
    return is_flag(b, word) && b[b[word].args[1]].imm + uint64_t{b[b[word].args[2]].imm} == 1;
  };
  if (!is_bit(inst.args[0]) || !is_bit(inst.args[1])) return {};
  const Value x = b.not_equal(inst.args[0], 0);
  const Value y = b.not_equal(inst.args[1], 0);
  return b.select(b.emit(logic, {}, x, y), 1, 0);
}

// The bits that an InsertField with a constant place replaces, or none.
uint32_t inserted_bits(const Builder& b, const Inst& inst) {
  if (inst.op != Op::InsertField || !b.constant_of(inst.args[2]) || !b.constant_of(inst.args[3])) return 0;
  return *evaluate(Op::InsertField, {0, ~0U, b[inst.args[2]].imm, b[inst.args[3]].imm});
}

// The bits that a word made of fields can have set.
uint32_t possible_bits(Builder& b, Value word, int depth) {
  const Inst& inst = b[word];
  if (inst.op == Op::Constant) return inst.imm;
  if (depth == 0) return ~0U;
  const auto operand = [&](int index) { return possible_bits(b, inst.args[index], depth - 1); };
  if (inst.op == Op::Or) return operand(0) | operand(1);
  if (inst.op == Op::ShiftLeft && b.constant_of(inst.args[1])) return operand(0) << (operand(1) & 31);
  return (uint64_t{1} << std::bit_width(upper_bound(b.function(), word, 1))) - 1;
}

// The part of such a word that gives it all of `bits`. The hardware packs a wave's counts and its place so.
Value part_with(Builder& b, Value word, uint32_t bits) {
  for (int depth = budget::kFieldDepth; b[word].op == Op::Or && depth > 0; --depth) {
    const auto lacks = [&](int side) { return (possible_bits(b, b[word].args[side], depth) & bits) == 0; };
    const bool second = lacks(1);
    if (!second && !lacks(0)) break;
    word = b[word].args[second ? 0 : 1];
  }
  const Inst joined = b[word];
  if (const uint32_t inserted = inserted_bits(b, joined); inserted != 0) {
    if ((bits & inserted) == 0) return joined.args[0];
    const uint32_t kept = possible_bits(b, joined.args[0], budget::kFieldDepth) & ~inserted;
    const uint32_t spilt = possible_bits(b, joined.args[1], 1) << std::countr_zero(inserted) & ~inserted;
    if ((bits & (kept | spilt)) == 0) return b.shl(joined.args[1], joined.args[2]);
  }
  return bits >> 16 == 0 ? without_upper_half(b, word) : word;
}

Value fold_and(Builder& b, const Inst& inst) {
  if (const Value simpler = fold_lattice(b, inst, Op::Or, kAllOnes, kZero)) return simpler;
  const auto mask = b.constant_of(inst.args[1]);
  if (!mask) return fold_flags(b, inst, Op::LogicalAnd);
  if (std::has_single_bit(*mask + 1) && upper_bound(b.function(), inst.args[0], 2) <= *mask)
    return inst.args[0];
  if (const Value part = part_with(b, inst.args[0], *mask); part != inst.args[0])
    return b.bit_and(part, *mask);
  const Inst x = b[inst.args[0]];
  if (const uint32_t count = b.constant_of(x.args[1]).value_or(32); x.op == Op::ShiftRight && count < 32) {
    if ((possible_bits(b, x.args[0], budget::kFieldDepth) >> count & *mask) == 0) return kZero;
    if (const Value part = part_with(b, x.args[0], *mask << count); part != x.args[0])
      return b.bit_and(b.shr(part, count), *mask);
  }
  if (x.op == Op::And && b.constant_of(x.args[1])) return b.bit_and(x.args[0], *mask & b[x.args[1]].imm);
  return fold_through_select(b, inst);
}

Value fold_add(Builder& b, const Inst& inst) {
  if (inst.args[1] == kZero) return inst.args[0];
  const auto addend = b.constant_of(inst.args[1]);
  const Inst x = b[inst.args[0]];
  if (addend && x.op == Op::Add && b.constant_of(x.args[1]))
    return b.add(x.args[0], *addend + b[x.args[1]].imm);
  return {};
}

Value fold_mul(Builder& b, const Inst& inst) {
  const auto factor = b.constant_of(inst.args[1]);
  if (factor == 0U) return kZero;
  return factor && std::has_single_bit(*factor) ? b.shl(inst.args[0], std::countr_zero(*factor)) : Value{};
}

Value fold_division(Builder& b, const Inst& inst) {
  const auto divisor = b.constant_of(inst.args[1]);
  if (!divisor || !std::has_single_bit(*divisor)) return {};
  return inst.op == Op::UDiv ? b.shr(inst.args[0], std::countr_zero(*divisor))
                             : b.bit_and(inst.args[0], *divisor - 1);
}

Value fold_field(Builder& b, const Inst& inst) {
  const auto width = b.constant_of(inst.args[2]);
  if (width == 0U) return kZero;
  const auto offset = b.constant_of(inst.args[1]);
  // NVIDIA 580 sometimes gets a field wrong whose offset and width both vary, and few GPUs have that in one
  // step.
  if (!width && !offset) return b.emit(inst.op, {}, b.shr(inst.args[0], inst.args[1]), 0, inst.args[2]);
  if (!width) return {};
  const Inst x = b[inst.args[0]];
  if (x.op == Op::InsertField && x.args[2] == inst.args[1] && x.args[3] == inst.args[2])
    return b.emit(inst.op, {}, x.args[1], 0, *width);
  if (!offset || *offset >= 32 || *width > 32 - *offset) return {};
  if (*width == 32) return inst.args[0];
  if (const Value choice = fold_through_select(b, inst)) return choice;
  if (*offset != 0 && upper_bound(b.function(), inst.args[0], 2) >> *offset == 0) return kZero;
  if (x.op == Op::ShiftLeft && x.args[1] == inst.args[1]) return b.emit(inst.op, {}, x.args[0], 0, *width);
  if (const Value part = part_with(b, inst.args[0], ((1U << *width) - 1) << *offset); part != inst.args[0])
    return b.emit(inst.op, {}, part, *offset, *width);
  if (*offset != 0) return {};
  if (inst.op == Op::UField) return b.bit_and(inst.args[0], (1U << *width) - 1);
  return upper_bound(b.function(), inst.args[0], 2) >> (*width - 1) == 0 ? inst.args[0] : Value{};
}

// How many bits are set in a mask that Wide::low_bits has made, or none. Programs make EXEC of a count so.
Value count_of_low_bits(const Builder& b, Value low, Value high, uint32_t wave_size) {
  const auto width_of = [&](Value word) {
    const Inst& field = b[word];
    return field.op == Op::UField && field.args[0] == kAllOnes && field.args[1] == kZero ? field.args[2]
                                                                                         : Value{};
  };
  const auto operand = [&](Value value, Op op, uint32_t constant) {
    return b[value].op == op && b.constant_of(b[value].args[1]) == constant ? b[value].args[0] : Value{};
  };
  if (wave_size == 32) return width_of(low);
  const Value count = operand(width_of(low), Op::UMin, 32);
  return count == operand(operand(width_of(high), Op::Add, -32U), Op::UMax, 32) ? count : Value{};
}

// Whether any bit is set in 64 such bits, or in a choice between those and all ones. It is none for other
// words.
Value has_low_bits(Builder& b, Value low, Value high) {
  const Inst first = b[low];
  const Inst second = b[high];
  const bool may_be_full = first.op == Op::Select && second.op == Op::Select &&
                           first.args[0] == second.args[0] && first.args[1] == kAllOnes;
  const Value count =
      count_of_low_bits(b, may_be_full ? first.args[2] : low, may_be_full ? second.args[2] : high, 64);
  return count ? b.logical_or(may_be_full ? first.args[0] : kFalse, b.not_equal(count, 0)) : Value{};
}

Value fold_comparison(Builder& b, const Inst& inst) {
  const Value x = inst.args[0];
  const Value y = inst.args[1];
  if (x == y) return Builder::boolean(evaluate(inst.op, {}) == 1U);
  if (inst.op == Op::ULess && y == kZero) return kFalse;
  if (inst.op == Op::ULessEqual && x == kZero) return kTrue;
  if (const auto limit = b.constant_of(y); limit && inst.op == Op::ULess) {
    if (upper_bound(b.function(), x) < *limit) return kTrue;
  }
  if (inst.op == Op::NotEqual && y == kZero && b[x].op == Op::Or) {
    if (const Value any = has_low_bits(b, b[x].args[0], b[x].args[1])) return any;
  }
  return fold_through_select(b, inst);
}

Value fold_lane_bit(Builder& b, const Inst& inst, uint32_t wave_size) {
  const Value low = inst.args[0];
  const Value high = inst.args[1];
  if (const Value count = count_of_low_bits(b, low, high, wave_size)) return b.uless(b.lane_id(), count);
  if (low == high && (low == kZero || low == kAllOnes)) return Builder::boolean(low == kAllOnes);
  if (b.constant_of(low) && b.constant_of(high)) {
    const uint64_t lanes = uint64_t{wave_size == 64 ? b[high].imm : 0} << 32 | b[low].imm;
    if (std::has_single_bit(lanes + 1)) return b.uless(b.lane_id(), std::popcount(lanes));
  }
  // An election shifts a one to the lane that it picks.
  const auto is_one_bit = [&](Value word) {
    return b[word].op == Op::ShiftLeft && b.constant_of(b[word].args[0]) == 1U &&
           upper_bound(b.function(), b[word].args[1]) < 32;
  };
  if (is_one_bit(low) && (wave_size == 32 || high == kZero)) return b.equal(b.lane_id(), b[low].args[1]);
  if (is_one_bit(high) && low == kZero && wave_size == 64)
    return b.equal(b.lane_id(), b.add(b[high].args[1], 32));
  const bool ballots = b[low].op == Op::Ballot && b[high].op == Op::Ballot && b[low].args == b[high].args;
  return ballots && b[low].imm == 0 && b[high].imm == wave_size / 64 ? b[low].args[0] : Value{};
}

// A choice of constants by a mask that s_wqm has made.
bool is_quad_flag(Builder& b, Value word) {
  const Value mask = b[word].args[0];
  return is_flag(b, word) && (b[mask].op == Op::Launched || mask_before_wqm(b.function(), mask));
}

[[gnu::flatten]] Value fold_constants(Builder& b, const Inst& inst) {
  std::array<uint32_t, 4> operands{};
  for (size_t i = 0; i < operands.size() && inst.args[i]; ++i) {
    if (b[inst.args[i]].op != Op::Constant) return {};
    operands[i] = b[inst.args[i]].imm;
  }
  const auto result = evaluate(inst.op, operands);
  return !result ? Value{} : inst.type == Type::Bool ? Builder::boolean(*result != 0) : b.constant(*result);
}

}  // namespace

Value without_upper_half(Builder& b, Value word, int depth) {
  if (depth < 0) return word;
  Inst inst = b[word];
  if (const uint32_t inserted = inserted_bits(b, inst); inserted == 0xffff || inserted == 0xffff0000)
    return without_upper_half(b, inst.args[inserted == 0xffff ? 1 : 0], depth - 1);
  const auto narrow = [&](int operand) {
    inst.args[operand] = without_upper_half(b, inst.args[operand], depth - 1);
  };
  switch (inst.op) {
  case Op::And:
  case Op::Or:
  case Op::Xor: narrow(0), narrow(1); break;
  case Op::Select: narrow(1), narrow(2); break;
  case Op::ReadFirstLane: narrow(0); break;
  default: return word;
  }
  return inst.args != b[word].args ? b.emit(inst) : word;
}

Value fold(Builder& b, const Inst& inst) {
  const Value x = inst.args[0];
  const Value y = inst.args[1];
  const bool constant_x = b[x].op == Op::Constant;
  if (constant_x) {
    if (const Value constant = fold_constants(b, inst)) return constant;
  }
  switch (inst.op) {
  case Op::Copy: return x;
  case Op::Select: return fold_select(b, inst);
  case Op::Extract:
    if (b[x].type == Type::Word) return x;
    return b[x].op == Op::Vector ? b[x].args[inst.imm] : Value{};
  case Op::Vector: return inst.type == Type::Word ? x : Value{};
  case Op::LogicalNot:
  case Op::Not: return b[x].op == inst.op ? b[x].args[0] : Value{};
  case Op::LogicalAnd: return fold_conjunction(b, inst);
  case Op::LogicalOr: return fold_lattice(b, inst, Op::LogicalAnd, kFalse, kTrue);
  case Op::LogicalXor: return fold_xor(b, inst, Op::LogicalNot, kFalse, kTrue);
  case Op::And: return fold_and(b, inst);
  case Op::Or:
    if (const Value simpler = fold_lattice(b, inst, Op::And, kZero, kAllOnes)) return simpler;
    return fold_flags(b, inst, Op::LogicalOr);
  case Op::Xor:
    if (const Value simpler = fold_xor(b, inst, Op::Not, kZero, kAllOnes)) return simpler;
    return fold_flags(b, inst, Op::LogicalXor);
  case Op::Add: return fold_add(b, inst);
  case Op::Sub:
    if (const auto subtrahend = b.constant_of(y)) return b.add(x, 0 - *subtrahend);
    return x == y ? kZero : Value{};
  case Op::Mul: return fold_mul(b, inst);
  case Op::UMulHigh:
  case Op::SMulHigh: return y == kZero ? kZero : Value{};
  case Op::UDiv:
  case Op::UMod: return fold_division(b, inst);
  case Op::ShiftLeft:
  case Op::ShiftRight:
  case Op::ShiftSigned: return y == kZero || x == kZero ? x : Value{};
  case Op::UField:
  case Op::SField: return fold_field(b, inst);
  case Op::UMin:
    if (y == kZero) return y;
    if (const auto limit = b.constant_of(y); limit && upper_bound(b.function(), x, 2) <= *limit) return x;
    [[fallthrough]];
  case Op::UMax:
  case Op::SMin:
  case Op::SMax: return x == y ? x : Value{};
  case Op::Equal:
  case Op::NotEqual:
  case Op::ULess:
  case Op::ULessEqual:
  case Op::SLess:
  case Op::SLessEqual: return fold_comparison(b, inst);
  case Op::Ballot: return constant_x ? (x == kTrue ? kAllOnes : kZero) : Value{};
  case Op::LaneBit: return fold_lane_bit(b, inst, b.function().wave_size());
  case Op::Derivative: return constant_x ? kZero : Value{};
  case Op::QuadRead: return constant_x || is_quad_flag(b, x) ? x : Value{};
  case Op::QuadAny:
  case Op::Any:
  case Op::LocalAny:
  case Op::ReadLane:
  case Op::ReadFirstLane:
  case Op::LocalFirstLane:
  case Op::Shuffle: return constant_x ? x : Value{};
  default: return fold_float(b, inst);
  }
}

}  // namespace shaderd::ir
