#include "recompiler/ir/builder.h"

#include <utility>

#include "recompiler/ir/fold.h"

namespace shaderd::ir {

void Builder::begin(Function& function) {
  function_ = &function;
  block_ = kEntryBlock;
  inputs_.clear();
  users_.clear();
  users_.reserve(function.capacity());
  small_constants_.fill({});
  small_constants_[0] = kZero;
}

[[gnu::flatten]] Value Builder::find_constant(uint32_t bits) {
  if (bits == ~0U) return kAllOnes;
  uint32_t& id = bits < small_constants_.size() ? small_constants_[bits].id : inputs_[bits];
  if (id == 0) id = function_->add_constant(Type::Word, bits).id;
  return {id};
}

Value Builder::input(const Inst& inst) {
  if (inst.op == Op::Constant) return inst.type == Type::Bool ? boolean(inst.imm != 0) : constant(inst.imm);
  uint32_t& id = inputs_[FlatMap::key(static_cast<uint32_t>(inst.op), inst.imm)];
  if (id == 0) id = function_->append(inst).id;
  return {id};
}

inline Value Builder::find_equal(const Inst& inst, Value anchor) const {
  if (anchor.id >= users_.size()) return {};
  Value user = users_[anchor.id].newest;
  for (int searched = 0; user && searched < budget::kUsersSearched; ++searched) {
    const Inst& other = (*this)[user];
    if (other.op == inst.op && other.imm == inst.imm && other.type == inst.type) {
      const bool swapped = inst.is(kCommutative) &&
                           other.args == std::array{inst.args[1], inst.args[0], inst.args[2], Value{}};
      if ((other.args == inst.args || swapped) && function_->graph().dominates(other.block, block_))
        return user;
    }
    user = users_[user.id].older_sibling;
  }
  return {};
}

Value Builder::emit(Op op, With with, std::array<Value, 4> args) {
  Inst inst{op, function_->result_type(op, args, with.type), info(op).flags, with.imm, args, kEntryBlock, {}};
  if (inst.is(kInput)) return input(inst);
  inst.block = block_;
  if (inst.is(kReads | kEffect)) return function_->append(inst);
  if (inst.is(kCommutative) && function_->is_constant(args[0])) std::swap(inst.args[0], inst.args[1]);
  if (const Value folded = fold(*this, inst)) return folded;
  return append(inst);
}

[[gnu::flatten]] inline Value Builder::append(const Inst& inst) {
  Value anchor;
  for (const Value arg : inst.args) {
    if (!arg) break;
    if (arg.id > anchor.id && !function_->is_constant(arg)) anchor = arg;
  }
  if (!anchor) anchor = inst.args[0];
  if (const Value equal = find_equal(inst, anchor)) return equal;

  const Value value = function_->append(inst);
  if (value.id >= users_.size()) users_.resize(value.id + 256);
  users_[value.id].older_sibling = std::exchange(users_[anchor.id].newest, value);
  return value;
}

}  // namespace shaderd::ir
