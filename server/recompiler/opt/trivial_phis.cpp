#include "recompiler/opt/trivial_phis.h"

#include <algorithm>

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

bool is_one_or_zero(const ir::Function& function, const ir::Inst& inst) {
  const auto is_bit = [&](Value arm) { return function.is_constant(arm) && function[arm].imm <= 1; };
  return inst.op == Op::Select ? is_bit(inst.args[1]) && is_bit(inst.args[2])
                               : inst.op == Op::Constant && inst.imm <= 1;
}

bool is_flag(const ir::Function& function, Value phi) {
  Vector<Value> sources{phi};
  for (size_t next = 0; next < sources.size(); ++next) {
    if (is_one_or_zero(function, function[sources[next]])) continue;
    if (function[sources[next]].op != Op::Phi || sources.size() > budget::kFlagSources) return false;
    for (const Value operand : function.incoming(sources[next])) {
      if (std::find(sources.begin(), sources.end(), operand) == sources.end()) sources.push_back(operand);
    }
  }
  return true;
}

// Compilers move a flag into SCC and back to make room. That is a copy, once its source is known to be a
// flag.
Value before_trip_through_scc(const ir::Function& function, Value value) {
  const ir::Inst& inst = function[value];
  if (inst.op != Op::Select || inst.args[2] != ir::kZero || !is_one_or_zero(function, inst)) return value;
  const ir::Inst& test = function[inst.args[0]];
  const bool copies = test.op == Op::NotEqual && test.args[1] == ir::kZero && is_flag(function, test.args[0]);
  return copies ? test.args[0] : value;
}

class TrivialPhis {
 public:
  bool remove(ir::Function& function);

 private:
  Value common_meaning(const ir::Function& function, Value phi, size_t count) const;
  bool sweep(const ir::Function& function, BlockId first, BlockId end, bool optimistic);
  void substitute(ir::Function& function, BlockId block);

  ir::ValueMap<Value> meanings_;  // each value, or the one that a trivial phi stands for
  ir::ValueMap<uint8_t> varying_;
  Vector<Value> assumed_;
  bool has_substituted_ = false;
};

// The meaning that all of a phi's first `count` operands share, or else the phi.
Value TrivialPhis::common_meaning(const ir::Function& function, Value phi, size_t count) const {
  const auto operands = function.incoming(phi).first(count);
  const Value first = meanings_[operands[0]];
  const bool shared =
      std::all_of(operands.begin(), operands.end(), [&](Value v) { return meanings_[v] == first; });
  return shared ? first : phi;
}

// Assumes that back edges bring nothing new, except to the phis in `varying_`. Returns whether that held.
bool TrivialPhis::sweep(const ir::Function& function, BlockId first, BlockId end, bool optimistic) {
  const Graph& graph = function.graph();
  assumed_.clear();
  for (BlockId block = first; block < end; ++block) {
    if (!function.block(block).first_phi) continue;
    const auto edges = graph.predecessors(block);
    size_t forward = edges.size();
    while (edges[forward - 1].from >= block) --forward;
    const bool header = forward != edges.size();
    for (const Value phi : function.phis(block)) {
      meanings_[phi] =
          header && (!optimistic || varying_[phi] != 0) ? phi : common_meaning(function, phi, forward);
      if (header && meanings_[phi] != phi) assumed_.push_back(phi);
    }
  }
  bool held = true;
  for (const Value phi : assumed_) {
    if (common_meaning(function, phi, function.incoming(phi).size()) != phi) continue;
    varying_[phi] = 1;
    held = false;
  }
  return held;
}

void TrivialPhis::substitute(ir::Function& function, BlockId block) {
  ir::Function::Block& contents = function.block(block);
  const auto update = [&](Value& operand) {
    has_substituted_ |= meanings_[operand] != operand;
    operand = meanings_[operand];
  };
  for (Value* link = &contents.first_phi; *link;) {
    if (meanings_[*link] != *link) {
      *link = function[*link].next;
      continue;
    }
    std::ranges::for_each(function.incoming(*link), update);
    link = &function[*link].next;
  }
  for (const Value value : function.body(block)) std::ranges::for_each(function[value].args, update);
  update(contents.condition);
}

// Settles one outermost loop at a time, or one block outside loops.
bool TrivialPhis::remove(ir::Function& function) {
  const Graph& graph = function.graph();
  meanings_.reset(function.size());
  varying_.reset(function.size());
  for (Value value{1}; value.id < function.size(); ++value.id) meanings_[value] = value;
  for (BlockId first = 0, end = 0; first < graph.size(); first = end) {
    end = graph.is_loop_header(first) ? graph[first].loop_end : first + 1;
    for (BlockId block = first; block < end; ++block) {
      for (const Value phi : function.phis(block)) {
        for (Value& operand : function.incoming(phi)) {
          operand = before_trip_through_scc(function, operand);
          // Only a phi can turn out to mean something from before the loop.
          const ir::Inst& source = function[operand];
          if (source.op != Op::Phi && source.block >= block) varying_[phi] = 1;
        }
      }
    }
    for (int sweeps = 1; !sweep(function, first, end, sweeps < budget::kPhiSweeps);) ++sweeps;
    for (BlockId block = first; block < end; ++block) substitute(function, block);
  }
  return has_substituted_;
}

}  // namespace

bool remove_trivial_phis(ir::Function& function) { return TrivialPhis().remove(function); }

}  // namespace shaderd
