#include "recompiler/plan/constant_fill.h"

#include <algorithm>

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

// A fill is a few instructions, which bounds every search here.
constexpr uint32_t kMaxBlocks = 8;
constexpr int kMaxDepth = 6;

class FillMatcher {
 public:
  FillMatcher(const ir::Function& function, const ShaderInfo& shader)
      : function_(function), state_(shader.compute) {}

  std::optional<FillPattern> match(const ir::Inst& store) {
    FillPattern pattern{{}, ir::Access::from(store.imm)};
    const ir::Access access = pattern.store;
    if (!is_plain(store.args[1]) || access.bytes % 4 != 0 || access.halves ||
        access.conversion == ir::Conversion::ByInstruction)
      return std::nullopt;
    if (!split(store.args[0], conditions_) || !is_reached(store.block)) return std::nullopt;

    const auto [index, offset, scalar_offset, unused] = function_[store.args[2]].args;
    if (!is_zero(scalar_offset) || !is_zero(access.indexed ? offset : index)) return std::nullopt;
    const uint32_t scale = thread_scale(access.indexed ? index : offset);
    if (scale == 0 || (access.indexed && scale != 1)) return std::nullopt;

    ConstantFill& fill = pattern.fill;
    fill.descriptor = function_[store.args[1]].imm;
    fill.element_bytes = access.indexed ? 0 : scale;
    fill.formatted = access.conversion != ir::Conversion::None;
    const ir::Inst& data = function_[store.args[3]];
    for (uint32_t i = 0; i < access.dwords(); ++i) {
      if (!add_value(data.op == Op::Vector ? data.args[i] : store.args[3], fill.words)) return std::nullopt;
    }
    const auto is_limit = [&](Value condition) { return add_limit(function_[condition], fill); };
    return std::all_of(conditions_.begin(), conditions_.end(), is_limit) ? std::optional(pattern)
                                                                         : std::nullopt;
  }

 private:
  // How often a sum counts the group's id and the local one.
  struct Ids {
    uint32_t group = 0;
    uint32_t local = 0;
  };

  bool is_zero(Value value) const { return function_.is_constant(value) && function_[value].imm == 0; }
  bool is_plain(Value handle) const {
    return function_[handle].op == Op::Resource && function_[handle].args[0] == ir::kZero;
  }

  bool split(Value lanes, Vector<Value>& conditions, int depth = 0) const {
    const ir::Inst& inst = function_[lanes];
    if (inst.op == Op::LogicalAnd)
      return depth < kMaxDepth && split(inst.args[0], conditions, depth + 1) &&
             split(inst.args[1], conditions, depth + 1);
    if (lanes != ir::kTrue) conditions.push_back(lanes);
    return true;
  }

  // Whether a mask holds in every lane that stores.
  bool covers_store(Value lanes) const {
    Vector<Value> needed;
    return split(lanes, needed) && std::all_of(needed.begin(), needed.end(), [&](Value condition) {
             return std::find(conditions_.begin(), conditions_.end(), condition) != conditions_.end();
           });
  }

  Value peel(Value value) const {
    while (function_[value].op == Op::Select && covers_store(function_[value].args[0]))
      value = function_[value].args[1];
    return value;
  }

  // Branches may only skip the store where no lane would do it.
  bool is_reached(BlockId target) const {
    const Graph& graph = function_.graph();
    BlockId block = kEntryBlock;
    while (block < target && graph[block].loop == kNoBlock) {
      uint32_t side = 0;
      if (const Value condition = function_.block(block).condition; condition && condition != ir::kTrue) {
        const bool negated = function_[condition].op == Op::LogicalNot;
        const ir::Inst& test = function_[negated ? function_[condition].args[0] : condition];
        if (condition != ir::kFalse && (test.op != Op::Any || !covers_store(test.args[0]))) return false;
        side = negated || condition == ir::kFalse ? 1 : 0;
      }
      block = graph[block].successors[side];
    }
    return block == target && graph[block].loop == kNoBlock;
  }

  bool count_ids(Value value, uint32_t factor, Ids& ids, int depth = 0) const {
    const ir::Inst& inst = function_[peel(value)];
    const Value x = inst.args[0];
    const ir::Inst& y = function_[inst.args[1]];
    switch (depth < kMaxDepth ? inst.op : Op::None) {
    case Op::GroupId: ids.group += factor; return inst.imm == 0;
    case Op::LocalId: ids.local += factor; return inst.imm == 0;
    case Op::Add:
      return count_ids(x, factor, ids, depth + 1) && count_ids(inst.args[1], factor, ids, depth + 1);
    case Op::Mul: return y.op == Op::Constant && count_ids(x, factor * y.imm, ids, depth + 1);
    case Op::ShiftLeft: return y.op == Op::Constant && count_ids(x, factor << (y.imm & 31), ids, depth + 1);
    default: return false;
    }
  }

  // The multiple of the thread's number in the dispatch that `value` is, or zero.
  uint32_t thread_scale(Value value) const {
    Ids ids;
    if (!count_ids(value, 1, ids)) return 0;
    if (state_.group_size[0] == 1) return ids.group;
    return ids.group == ids.local * state_.group_size[0] ? ids.local : 0;
  }

  bool add_value(Value value, std::vector<DrawValue>& values) const {
    const ir::Inst& inst = function_[peel(value)];
    if (inst.op == Op::Constant) {
      values.push_back({DrawValue::Source::Literal, inst.imm});
    } else if (inst.op == Op::DataWord && function_.is_constant(inst.args[0])) {
      values.push_back({DrawValue::Source::Data, function_[inst.args[0]].imm});
    } else if (inst.op == Op::ScalarBufferLoad && is_plain(inst.args[0]) &&
               function_.is_constant(inst.args[1])) {
      values.push_back({DrawValue::Source::Buffer,
                        (function_[inst.args[1]].imm & ~3U) + 4 * ir::ScalarField::from(inst.imm).dword,
                        function_[inst.args[0]].imm});
    } else {
      return false;
    }
    return true;
  }

  bool add_limit(const ir::Inst& condition, ConstantFill& fill) const {
    if (condition.op == Op::LanePresent) return true;
    if (condition.op != Op::ULess) return false;
    // Partial groups check the other axes too, where every thread passes.
    const ir::Inst& left = function_[condition.args[0]];
    if (left.op == Op::GroupId && left.imm != 0)
      return state_.partial_groups && !state_.group_id_enabled[left.imm];
    return thread_scale(condition.args[0]) == 1 && add_value(condition.args[1], fill.limits);
  }

  const ir::Function& function_;
  const ComputeState& state_;
  Vector<Value> conditions_;
};

}  // namespace

std::optional<FillPattern> find_constant_fill(const ir::Function& function, const ShaderInfo& shader,
                                              Value effect) {
  const bool one_axis =
      shader.stage == Stage::Compute && shader.compute.threads() == shader.compute.group_size[0];
  if (!one_axis || function.graph().size() > kMaxBlocks || function[effect].op != Op::StoreGlobal)
    return std::nullopt;
  return FillMatcher(function, shader).match(function[effect]);
}

}  // namespace shaderd
