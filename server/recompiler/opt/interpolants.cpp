#include "recompiler/opt/interpolants.h"

#include "recompiler/analysis/lane_demand.h"
#include "recompiler/analysis/mask_algebra.h"
#include "recompiler/lift/stages/interpolation.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;

// An attribute is linear in I and J. So where both are moved along their derivatives alike, as for an
// interpolation at an offset, the host's input can be moved along its own.
class Interpolant {
 public:
  Interpolant(ir::Function& function, Value second_step)
      : function_(function), value_(second_step), step_(function[second_step]) {}

  void recover() {
    const Value i = origin(first_weight(function_, channel_, origin(step_.args[1])));
    const Value j = origin(step_.args[2]);
    if (const auto plain = input_at(function_, channel_, i, j)) {
      function_.redefine(value_, Op::Attribute, {}, plain->imm());
    } else if (const Value moved = at(i, j, budget::kPatternDepth)) {
      function_.replace(value_, moved);
    }
  }

 private:
  Value origin(Value value) const { return seen_by(function_, step_.args[0], value); }

  Value input(Value i, Value j) {
    const auto channel = input_at(function_, channel_, i, j);
    return channel ? function_.insert_after(i, Op::Attribute, Type::Word, {}, channel->imm()) : Value{};
  }

  // An fma, or a sum with a product, as v_mad is lifted.
  struct MultiplyAdd {
    std::array<Value, 2> factors;
    Value addend;
    Value mode;
  };

  std::optional<MultiplyAdd> multiply_add(Value value) const {
    const ir::Inst& inst = function_[value];
    const auto [x, y, z, w] = inst.args;
    if (inst.op == Op::GuestFma) return MultiplyAdd{{origin(x), origin(y)}, origin(z), w};
    for (int side = 0; inst.op == Op::GuestAdd && side < 2; ++side) {
      const ir::Inst& product = function_[origin(inst.args[side])];
      if (product.op == Op::GuestMul)
        return MultiplyAdd{
            {origin(product.args[0]), origin(product.args[1])}, origin(inst.args[1 - side]), z};
    }
    return std::nullopt;
  }

  Value insert_like(Value model, const MultiplyAdd& operands) {
    const auto [x, y] = operands.factors;
    const uint32_t width = function_[model].imm;
    if (function_[model].op == Op::GuestFma)
      return function_.insert_after(model, Op::GuestFma, Type::Word, {x, y, operands.addend, operands.mode},
                                    width);
    const Value product =
        function_.insert_after(model, Op::GuestMul, Type::Word, {x, y, operands.mode}, width);
    return function_.insert_after(product, Op::GuestAdd, Type::Word,
                                  {product, operands.addend, operands.mode}, width);
  }

  Value at(Value i, Value j, int depth) {
    const auto along_i = multiply_add(i);
    const auto along_j = multiply_add(j);
    if (!along_i || !along_j || depth == 0) return input(i, j);
    for (const auto [in_i, in_j] : {std::array{0, 0}, {0, 1}, {1, 0}, {1, 1}}) {
      const Value offset = along_i->factors[in_i];
      if (offset != along_j->factors[in_j]) continue;
      const Value slope = slope_of(along_i->factors[1 - in_i], along_j->factors[1 - in_j]);
      const Value start = slope ? at(along_i->addend, along_j->addend, depth - 1) : Value{};
      if (start) return insert_like(i, {{slope, offset}, start, along_i->mode});
    }
    return {};
  }

  Value slope_of(Value of_i, Value of_j) {
    ir::Inst difference = function_[of_i];
    if (difference.op != Op::GuestSub || function_[of_j].op != Op::GuestSub) return {};
    for (const int side : {0, 1}) {
      const Value read = origin(difference.args[side]);
      const ir::Inst i = function_[read];
      const ir::Inst j = function_[origin(function_[of_j].args[side])];
      const bool are_alike = i.op == Op::QuadRead && j.op == Op::QuadRead && i.imm == j.imm;
      const Value attribute = are_alike ? input(i.args[0], j.args[0]) : Value{};
      if (!attribute) return {};
      difference.args[side] = function_.insert_after(read, Op::QuadRead, Type::Word, {attribute}, i.imm);
    }
    return function_.insert_after(of_i, Op::GuestSub, Type::Word, difference.args, difference.imm);
  }

  ir::Function& function_;
  const Value value_;
  const ir::Inst step_;
  const ir::Channel channel_ = ir::Channel::from(step_.imm);
};

// A masked write leaves I or J behind in idle lanes, where a quad may read it as garbage. That is no reason
// to need barycentrics, so a weight that no live lane uses for itself becomes zero.
void drop_stale_weights(ir::Function& function) {
  const Vector<Value> weights = function.find_all(Op::Weight);
  if (weights.empty()) return;
  const LaneDemand demand(function, {}, LaneDemand::Helpers::Ignored);
  for (const Value weight : weights) {
    if (demand.live()[weight] == 0) function.replace(weight, ir::kZero);
  }
}

}  // namespace

void recover_interpolants(ir::Function& function) {
  for (const Value value : function.find_all(Op::InterpolateJ)) Interpolant(function, value).recover();
  drop_stale_weights(function);
}

}  // namespace shaderd
