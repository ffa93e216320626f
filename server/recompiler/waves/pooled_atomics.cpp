#include "recompiler/waves/pooled_atomics.h"

#include <algorithm>

#include "recompiler/ir/memory.h"
#include "recompiler/waves/lane_patterns.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

// Each use is compared with every candidate, so this keeps the pass linear.
constexpr size_t kMostPooledAtomics = 64;

// How the operands of two such atomics make the operand of one.
Op combiner_of(ir::Access access) {
  if (access.bytes != 4 || access.number == ir::Number::Float) return Op::None;
  const bool is_signed = access.number == ir::Number::Signed;
  switch (access.atomic) {
  case AtomicOp::Add:
  case AtomicOp::Sub: return Op::Add;
  case AtomicOp::Min: return is_signed ? Op::SMin : Op::UMin;
  case AtomicOp::Max: return is_signed ? Op::SMax : Op::UMax;
  case AtomicOp::And: return Op::And;
  case AtomicOp::Or: return Op::Or;
  case AtomicOp::Xor: return Op::Xor;
  default: return Op::None;
  }
}

// Not a pointer, whose faults are counted by lane, nor a V# that is known only on the GPU.
bool is_plain_memory(const ir::Inst& handle) {
  if (handle.op == Op::Resource) return handle.args[0] == ir::kZero;
  return handle.op == Op::Space && handle.imm == static_cast<uint32_t>(ir::MemorySpace::Lds);
}

}  // namespace

void PooledAtomics::spread(ir::Function& function, Liveness& liveness, Uniformity& uniformity) {
  candidates_.clear();
  votes_.clear();
  changes_.clear();
  for (Value value{1}; value.id < function.size(); ++value.id) {
    const Op op = function[value].op;
    if (op == Op::Any) votes_.push_back(value);
    if ((op == Op::AtomicGlobal || op == Op::AtomicShared) && candidates_.size() < kMostPooledAtomics)
      consider(function, value);
  }
  if (candidates_.empty()) return;
  drop_those_in_use(function, liveness.find(function));
  uniformity.find(function);

  for (const Candidate& one : candidates_) {
    const std::array args = function[one.atomic].args;
    if (!uniformity.is_uniform(args[2])) continue;
    changes_.push_back({one.atomic, {one.lanes, args[1], args[2], one.operand}});
    // The branch that skips the atomic has to let the other lanes in.
    std::erase_if(votes_, [&](Value vote) {
      const bool skips = function[vote].args[0] == args[0];
      if (skips) changes_.push_back({vote, {one.electorate}});
      return skips;
    });
  }
  pooled_ = true;
  keep_pooled(function, false);
}

void PooledAtomics::keep_pooled(ir::Function& function, bool pooled) {
  if (std::exchange(pooled_, pooled) == pooled) return;
  for (Change& change : changes_) std::swap(function[change.value].args, change.args);
}

void PooledAtomics::consider(ir::Function& function, Value atomic) {
  const auto [elected, memory, address, total] = function[atomic].args;
  const Op combiner = combiner_of(ir::Access::from(function[atomic].imm));
  if (combiner == Op::None || elected == ir::kTrue || !is_plain_memory(function[memory])) return;

  const LanePatterns patterns(function);
  const Value electorate = patterns.electorate(elected);
  if (!electorate) return;
  if (combiner == Op::Add && patterns.counts_lanes_of(total, electorate))
    return candidates_.push_back({atomic, electorate, electorate, function.add_constant(ir::Type::Word, 1)});

  const Value operand = patterns.reduced_value(total, combiner, elected);
  if (!operand) return;
  // Idle lanes are given a word that changes nothing.
  const ir::Inst& masked = function[operand];
  const ir::Inst& idle = function[masked.args[2]];
  const bool has_idle =
      masked.op == Op::Select && idle.op == Op::Constant && idle.imm == identity_of(combiner);
  const Value lanes = has_idle ? masked.args[0] : ir::kTrue;
  if (electorate == ir::kTrue || electorate == lanes)
    candidates_.push_back({atomic, electorate, lanes, has_idle ? masked.args[1] : operand});
}

void PooledAtomics::drop_those_in_use(const ir::Function& function, const ir::ValueMap<uint8_t>& live) {
  for (Value user{1}; user.id < function.size(); ++user.id) {
    if (live[user] == 0) continue;
    const ir::Inst& inst = function[user];
    for (const Value operand : inst.op == Op::Phi ? function.incoming(user) : std::span(inst.args)) {
      if (function[operand].is(ir::kEffect))
        std::erase_if(candidates_, [&](const Candidate& one) { return one.atomic == operand; });
    }
  }
}

}  // namespace shaderd
