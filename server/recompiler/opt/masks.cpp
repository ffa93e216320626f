#include "recompiler/opt/masks.h"

#include <algorithm>
#include <tuple>

#include "recompiler/cfg/sweep.h"
#include "recompiler/support/flat_map.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;

// The operation on Bools that does for one lane what `op` does for 32.
Op twin_op(Op op) {
  switch (op) {
  case Op::And: return Op::LogicalAnd;
  case Op::Or: return Op::LogicalOr;
  case Op::Xor: return Op::LogicalXor;
  case Op::Not: return Op::LogicalNot;
  case Op::Select:
  case Op::Phi: return op;
  default: return Op::None;
  }
}

class MaskRecovery {
 public:
  explicit MaskRecovery(ir::Function& function) : function_(function) {}
  void run(std::span<const Value> scalar_tests);
  void take_numbers_from_twins();

 private:
  // In wave32 both words are the same. In wave64 one may be absent, and its lanes then do not matter.
  struct Mask {
    Value low;
    Value high;
  };

  struct OpenTwin {
    Value twin;
    Mask mask;
  };

  // The first twin that a word was half of.
  struct Pairing {
    Value partner;
    Value twin;
  };

  struct Pairings {
    Pairing as_low;
    Pairing as_high;
  };

  void find_ballot_words();
  void recover_test(Value test);
  Value twin_of(Mask mask);
  Value twin_of_operand(Mask mask, Value user);
  Value start_twin(Mask mask);
  void complete_whole_twins();
  void complete_twin(const OpenTwin& open);
  Value ballot_for(Value word, Value user);
  Value later_word(Mask mask) const;
  bool halves_match(Mask mask) const;

  ir::Function& function_;
  uint32_t words_end_ = 0;  // later values are this pass's own
  ir::ValueMap<uint8_t> from_ballot_;
  ir::ValueMap<Pairings> pairings_;
  FlatMap other_twins_;
  Vector<OpenTwin> open_;
  // Twins of unrelated halves wait for the rest, which they can then mostly be made of.
  Vector<OpenTwin> open_halves_;
};

void MaskRecovery::run(std::span<const Value> scalar_tests) {
  pairings_.reset(function_.size());
  find_ballot_words();

  words_end_ = function_.size();
  for (Value value{1}; value.id < words_end_; ++value.id) {
    if (function_[value].op == Op::PairNonZero) recover_test(value);
    if (function_[value].op != Op::LaneBit) continue;
    const Value twin = twin_of({function_[value].args[0], function_[value].args[1]});
    function_.replace(value, twin);
    complete_whole_twins();
  }
  for (Value test : scalar_tests) {
    if (function_[test].op == Op::LogicalNot) test = function_[test].args[0];
    const ir::Inst& inst = function_[test];
    if ((inst.op == Op::Equal || inst.op == Op::NotEqual) && inst.args[1] == ir::kZero &&
        inst.args[0].id < words_end_)
      recover_test(test);
  }
  for (complete_whole_twins(); !open_halves_.empty(); complete_whole_twins()) {
    const OpenTwin open = open_halves_.back();
    open_halves_.pop_back();
    complete_twin(open);
  }
}

// One ballot then serves where a mask is counted, in place of one for each mask that it was made from.
void MaskRecovery::take_numbers_from_twins() {
  for (Value user{1}; user.id < words_end_; ++user.id) {
    if (pairings_[user].as_low.twin || pairings_[user].as_high.twin) continue;
    for (size_t i = 0; i < function_[user].args.size(); ++i) {
      if (const Value ballot = ballot_for(function_[user].args[i], user)) function_[user].args[i] = ballot;
    }
  }
}

Value MaskRecovery::ballot_for(Value word, Value user) {
  if (word.id >= words_end_ || from_ballot_[word] == 0 || function_[word].op == Op::Ballot) return {};
  const uint32_t half = pairings_[word].as_low.twin ? 0 : 1;
  const auto [partner, twin] = half == 0 ? pairings_[word].as_low : pairings_[word].as_high;
  if (!twin || function_[twin].block != function_[word].block) return {};
  const bool comes_first = function_[twin].op == Op::Phi || later_word({word, partner}).id < user.id;
  return comes_first ? function_.insert_after(twin, Op::Ballot, Type::Word, {twin}, half) : Value{};
}

void MaskRecovery::complete_whole_twins() {
  while (!open_.empty()) {
    const OpenTwin open = open_.back();
    open_.pop_back();
    complete_twin(open);
  }
}

void MaskRecovery::find_ballot_words() {
  from_ballot_.reset(function_.size());
  const auto any_from_ballot = [&](std::span<const Value> operands) {
    return std::any_of(operands.begin(), operands.end(), [&](Value v) { return from_ballot_[v] != 0; });
  };
  const auto spread_to_phis = [&](BlockId block) {
    bool spread = false;
    for (const Value phi : function_.phis(block)) {
      if (from_ballot_[phi] == 0 && any_from_ballot(function_.incoming(phi)))
        from_ballot_[phi] = spread = true;
    }
    return spread;
  };
  // A mask that the sweep gives up on is tested as an integer, which is still right.
  bool persists = true;
  const auto visit = [&](BlockId block, bool optimistic) {
    persists = optimistic;
    spread_to_phis(block);
    for (const Value value : function_.body(block)) {
      const ir::Inst& inst = function_[value];
      if (inst.op == Op::Ballot || (twin_op(inst.op) != Op::None && any_from_ballot(inst.args)))
        from_ballot_[value] = 1;
    }
  };
  sweep_until_loops_hold(function_.graph(), visit,
                         [&](BlockId header) { return !persists || !spread_to_phis(header); });
}

void MaskRecovery::recover_test(Value test) {
  const ir::Inst inst = function_[test];
  const bool pair = inst.op == Op::PairNonZero;
  Mask mask{inst.args[0], inst.args[pair ? 1 : 0]};
  const bool is_mask = from_ballot_[mask.low] != 0 || from_ballot_[mask.high] != 0;
  const bool wave64 = function_.wave_size() == 64;

  if (pair && !(is_mask && wave64)) {
    const Value either = function_.insert_after(later_word(mask), Op::Or, Type::Word, {mask.low, mask.high});
    return function_.redefine(test, Op::NotEqual, {either, ir::kZero});
  }
  if (!is_mask) return;
  if (!pair && wave64) {
    // The halves of a mask may be joined by hand.
    if (function_[mask.low].op != Op::Or) return;
    mask = {function_[mask.low].args[0], function_[mask.low].args[1]};
    if (function_[mask.low].op == Op::Ballot && function_[mask.low].imm == 1) std::swap(mask.low, mask.high);
  }
  const Value twin = twin_of(mask);
  if (inst.op != Op::Equal) return function_.redefine(test, Op::Any, {twin});
  const Value any = function_.insert_after(twin, Op::Any, Type::Bool, {twin});
  function_.redefine(test, Op::LogicalNot, {any});
}

Value MaskRecovery::later_word(Mask mask) const {
  const auto rank = [&](Value word) {
    const ir::Inst& inst = function_[word];
    return std::tuple(inst.block, inst.op != Op::Phi && inst.op != Op::Constant, word.id);
  };
  if (!mask.low || !mask.high) return mask.low ? mask.low : mask.high;
  return rank(mask.low) > rank(mask.high) ? mask.low : mask.high;
}

// Whether the same operation makes both words, so that one twin serves all lanes.
bool MaskRecovery::halves_match(Mask mask) const {
  if (!mask.low || !mask.high || mask.low == mask.high) return true;
  const ir::Inst& low = function_[mask.low];
  const ir::Inst& high = function_[mask.high];
  if (low.op != high.op) return false;
  if (low.op == Op::Phi) return low.block == high.block;
  return (low.op != Op::Select && low.op != Op::Ballot) || low.args[0] == high.args[0];
}

Value MaskRecovery::twin_of(Mask mask) {
  Pairing& pairing = pairings_[mask.low].as_low;
  if (pairing.twin && pairing.partner == mask.high) return pairing.twin;
  const bool whole = mask.low && mask.high && halves_match(mask);
  uint32_t& known =
      whole && !pairing.twin ? pairing.twin.id : other_twins_[FlatMap::key(mask.low.id, mask.high.id)];
  if (known != 0) return {known};
  const Value twin = start_twin(mask);
  known = twin.id;
  if (whole && !pairing.partner) pairing.partner = mask.high;
  if (whole && !pairings_[mask.high].as_high.twin) pairings_[mask.high].as_high = {mask.low, twin};
  return twin;
}

// Where one half is enough, any twin with that half will do. Otherwise a leftover in one register of a pair
// would have the other's whole history copied, EXEC's included.
Value MaskRecovery::twin_of_operand(Mask mask, Value user) {
  if (mask.low && mask.high) return twin_of(mask);
  const Value word = mask.low ? mask.low : mask.high;
  const auto [partner, twin] = mask.low ? pairings_[word].as_low : pairings_[word].as_high;
  if (!twin) return twin_of(mask);
  const Value anchor = later_word({word, partner});
  const bool comes_first = function_[twin].op == Op::Phi || function_[user].op == Op::Phi ||
                           function_[user].block != function_[anchor].block || anchor.id < user.id;
  const bool listed = !function_.is_constant(anchor) && function_[anchor].op != Op::Phi;
  const bool in_reach =
      function_[anchor].block == function_[word].block && (listed || function_[twin].op == Op::Phi);
  return in_reach && comes_first ? twin : twin_of(mask);
}

// A twin is placed before its operands are known, which is what ends cycles and avoids recursion. It goes
// just after the later of its words, and so after its operands' twins.
Value MaskRecovery::start_twin(Mask mask) {
  const Value anchor = later_word(mask);
  const ir::Inst word = function_[anchor];
  const Value low = mask.low ? mask.low : mask.high;
  const Value high = mask.high ? mask.high : mask.low;
  const auto open = [&](Value twin) {
    (mask.low && mask.high && halves_match(mask) ? open_ : open_halves_).push_back({twin, mask});
    return twin;
  };

  if (low == high && (low == ir::kZero || low == ir::kAllOnes))
    return low == ir::kZero ? ir::kFalse : ir::kTrue;
  if (!halves_match(mask)) {
    // Taking apart the halves of a plain number, such as a shifted one, would find no Bools.
    if (from_ballot_[low] == 0 && from_ballot_[high] == 0)
      return function_.insert_after(anchor, Op::LaneBit, Type::Bool, {low, high});
    return open(function_.insert_after(anchor, Op::Select, Type::Bool));
  }
  if (word.op == Op::Ballot && (!mask.low || function_[low].imm == 0) &&
      (!mask.high || function_[high].imm == function_.wave_size() / 64)) {
    return word.args[0];
  }
  if (word.op == Op::Phi) return open(function_.add_phi(word.block, Type::Bool));
  if (twin_op(word.op) != Op::None) return open(function_.insert_after(anchor, twin_op(word.op), Type::Bool));
  return function_.insert_after(anchor, Op::LaneBit, Type::Bool, {low, high});
}

void MaskRecovery::complete_twin(const OpenTwin& open) {
  const auto [low, high] = open.mask;
  const Value anchor = later_word(open.mask);
  if (!halves_match(open.mask)) {
    const std::array<Value, 4> args{twin_of({ir::kAllOnes, ir::kZero}), twin_of_operand({low, {}}, anchor),
                                    twin_of_operand({{}, high}, anchor)};
    function_[open.twin].args = args;
    return;
  }
  if (function_[open.twin].op == Op::Phi) {
    for (size_t slot = 0; slot < function_.incoming(open.twin).size(); ++slot) {
      const Value operand = twin_of_operand(
          {low ? function_.incoming(low)[slot] : low, high ? function_.incoming(high)[slot] : high}, anchor);
      function_.incoming(open.twin)[slot] = operand;
    }
    return;
  }
  std::array<Value, 4> args = function_[anchor].args;
  for (size_t i = function_[open.twin].op == Op::Select ? 1 : 0; args[i]; ++i)
    args[i] = twin_of_operand({function_[low].args[i], function_[high].args[i]}, anchor);
  function_[open.twin].args = args;
}

}  // namespace

void recover_masks(ir::Function& function, std::span<const Value> scalar_tests, bool has_whole_waves) {
  MaskRecovery recovery(function);
  recovery.run(scalar_tests);
  if (has_whole_waves) recovery.take_numbers_from_twins();
}

}  // namespace shaderd
