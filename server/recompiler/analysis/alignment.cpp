#include "recompiler/analysis/alignment.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "recompiler/analysis/mask_algebra.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

// No operation here gives fewer zeros than its operands all have, so a phi may assume the most of itself.
class LowBits {
 public:
  LowBits(const ir::Function& function, Value lanes, uint32_t most)
      : function_(function), lanes_(lanes), most_(most) {}

  uint32_t zeros(Value value) {
    const ir::Inst& inst = function_[value];
    if (inst.op == Op::Constant) return std::min<uint32_t>(std::countr_zero(inst.imm), most_);
    if (--steps_ < 0) return 0;
    const auto operand = [&](int index) { return zeros(inst.args[index]); };
    switch (inst.op) {
    case Op::Copy: return operand(0);
    case Op::ReadLane:
    case Op::ReadFirstLane: return in_all_lanes(std::span(inst.args).first(1));
    case Op::Select: {
      const uint32_t written = operand(1);
      return written == 0 || writes_all_lanes(inst) ? written : std::min(written, operand(2));
    }
    case Op::Add:
    case Op::Sub:
    case Op::Or:
    case Op::UMin: return least(inst.args);
    case Op::And: {
      const uint32_t second = operand(1);
      return second == most_ ? most_ : std::max(operand(0), second);
    }
    case Op::Mul: return scaled(inst.args[0], operand(1));
    case Op::ShiftLeft: return scaled(inst.args[0], function_.constant_of(inst.args[1]).value_or(0));
    case Op::Phi: return of_phi(value);
    default: return 0;
    }
  }

 private:
  bool writes_all_lanes(const ir::Inst& select) const {
    return lanes_ != ir::kTrue && implies(function_, Literal(lanes_), Literal(select.args[0]));
  }

  uint32_t least(std::span<const Value> values) {
    uint32_t found = most_;
    for (const Value value : values) {
      if (value && found != 0) found = std::min(found, zeros(value));
    }
    return found;
  }

  uint32_t scaled(Value value, uint32_t more) {
    return more >= most_ ? most_ : std::min(zeros(value) + more, most_);
  }

  uint32_t in_all_lanes(std::span<const Value> values) {
    const Value outer = std::exchange(lanes_, ir::kTrue);
    const uint32_t found = least(values);
    lanes_ = outer;
    return found;
  }

  // On an earlier trip the same mask may have held other lanes.
  uint32_t of_phi(Value phi) {
    if (std::ranges::count(open_, phi) != 0) return most_;
    open_.push_back(phi);
    const uint32_t found = in_all_lanes(function_.incoming(phi));
    open_.pop_back();
    return found;
  }

  const ir::Function& function_;
  Value lanes_;
  uint32_t most_;
  int steps_ = budget::kAlignmentSteps;
  Vector<Value> open_;
};

}  // namespace

uint32_t zero_low_bits(const ir::Function& function, Value value, Value lanes, uint32_t most) {
  return LowBits(function, lanes, most).zeros(value);
}

}  // namespace shaderd
