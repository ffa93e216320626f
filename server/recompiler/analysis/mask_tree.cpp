#include "recompiler/analysis/mask_tree.h"

#include <algorithm>
#include <utility>

#include "recompiler/cfg/sweep.h"

namespace shaderd {

using ir::kFalse;
using ir::kTrue;
using ir::Op;
using ir::Value;

// A loop's mask is assumed to stay within what it starts as, until a back edge shows otherwise.
MaskTree::MaskTree(const ir::Function& function, bool all_covered)
    : function_(function), all_covered_(all_covered) {
  nodes_.reset(function.size());
  widened_.reset(function.size(), kFalse);
  nodes_[kTrue] = {kTrue, kTrue, kTrue, 0};
  nodes_[kFalse] = {kFalse, kTrue, kTrue, ~0U};
  const auto visit = [&](BlockId block, bool optimistic) {
    for (const Value phi : function.phis(block)) {
      if (function[phi].type == ir::Type::Bool) place_phi(phi, optimistic);
    }
    for (const Value value : function.body(block)) {
      if (function[value].type == ir::Type::Bool) place(value);
    }
  };
  sweep_until_loops_hold(function.graph(), visit, [&](BlockId header) { return phis_hold(header); });
}

void MaskTree::place(Value mask) {
  const ir::Inst& inst = function_[mask];
  const auto operand = [&](int index) { return node_of(inst.args[index]); };
  const auto equals = [&](Value other) { nodes_[mask].same = other; };
  switch (inst.op) {
  case Op::Copy: return equals(operand(0));
  case Op::LogicalAnd: {
    Value x = operand(0);
    Value y = operand(1);
    if (is_deeper(y, x) || (!is_deeper(x, y) && function_[x].op == Op::LogicalNot)) std::swap(x, y);
    return lies_within(x, y) ? equals(x) : hang(mask, x);
  }
  case Op::LogicalOr: {
    const Value x = operand(0);
    const Value y = operand(1);
    const Value around = either(x, y);
    const bool fills = lies_within(without(around, x), y) || lies_within(without(around, y), x);
    return fills ? equals(around) : hang(mask, around);
  }
  case Op::Launched:
  case Op::Covered: return all_covered_ ? equals(kTrue) : hang(mask, kTrue);
  case Op::LogicalXor: return hang(mask, either(operand(0), operand(1)));
  case Op::Select: return hang(mask, either(operand(1), operand(2)));
  default: return hang(mask, kTrue);
  }
}

void MaskTree::place_phi(Value phi, bool optimistic) {
  const Graph& graph = function_.graph();
  const BlockId block = function_[phi].block;
  const auto edges = graph.predecessors(block);
  Value around = node_of(widened_[phi]);
  for (size_t slot = 0; slot < edges.size() && edges[slot].from < block; ++slot) {
    if (const Value operand = function_.incoming(phi)[slot]) around = either(around, node_of(operand));
  }
  if (graph.is_loop_header(block) && (!optimistic || around == kFalse)) around = kTrue;
  hang(phi, known_in(around, graph[block].dominator));
}

void MaskTree::hang(Value mask, Value parent) {
  if (parent == kFalse) {
    nodes_[mask].same = kFalse;
    return;
  }
  const Node& above = nodes_[parent];
  const Node& next = nodes_[above.jump];
  const bool evenly_spaced = above.depth - next.depth == next.depth - nodes_[next.jump].depth;
  nodes_[mask] = {mask, parent, evenly_spaced ? next.jump : parent, above.depth + 1};
}

bool MaskTree::phis_hold(BlockId header) {
  bool held = true;
  for (const Value phi : function_.phis(header)) {
    if (function_[phi].type != ir::Type::Bool) continue;
    Value around = nodes_[phi].parent;
    for (const Value operand : function_.incoming(phi)) {
      if (operand) around = either(around, node_of(operand));
    }
    if (around == nodes_[phi].parent) continue;
    widened_[phi] = around;
    held = false;
  }
  return held;
}

// The sides of an if and its else part just below the mask around them.
bool MaskTree::are_disjoint(Value x, Value y) const {
  if (x == kFalse || y == kFalse) return true;
  const Value around = either(x, y);
  if (around == x || around == y) return false;
  const Value side_of_x = ancestor_at(x, nodes_[around].depth + 1);
  const Value side_of_y = ancestor_at(y, nodes_[around].depth + 1);
  return excludes(side_of_x, y, side_of_y) || excludes(side_of_y, x, side_of_x);
}

// `other` lies within `side`, which hangs below only one of its terms.
bool MaskTree::excludes(Value mask, Value other, Value side) const {
  const auto holds_other = [&](Value term) {
    const auto is_term = [&](Value operand) { return operand && node_of(operand) == term; };
    return lies_within(other, term) ||
           (function_[side].op == Op::LogicalAnd && std::ranges::any_of(function_[side].args, is_term));
  };
  const auto negates_other = [&](Value term) {
    return function_[term].op == Op::LogicalNot && holds_other(node_of(function_[term].args[0]));
  };
  const ir::Inst& inst = function_[mask];
  const Value x = node_of(inst.args[0]);
  const Value y = node_of(inst.args[1]);
  switch (inst.op) {
  case Op::LogicalAnd: return negates_other(x) || negates_other(y);
  case Op::LogicalXor: return holds_other(x) && holds_other(y);
  default: return negates_other(mask);
  }
}

Value MaskTree::either(Value x, Value y) const {
  if (x == y || y == kFalse) return x;
  if (x == kFalse) return y;
  if (x == kTrue || y == kTrue) return kTrue;
  x = ancestor_at(x, nodes_[y].depth);
  y = ancestor_at(y, nodes_[x].depth);
  while (x != y) {
    const bool leap = nodes_[x].jump != nodes_[y].jump;
    x = leap ? nodes_[x].jump : nodes_[x].parent;
    y = leap ? nodes_[y].jump : nodes_[y].parent;
  }
  return x;
}

Value MaskTree::both(Value x, Value y) const {
  if (y == kFalse || x == kTrue) return y;
  return is_deeper(y, known_in(x, function_[y].block)) && !lies_within(x, y) ? y : x;
}

// An else takes what its if left of the mask around them.
Value MaskTree::without(Value x, Value removed) const {
  if (lies_within(x, removed)) return kFalse;
  const ir::Inst& inst = function_[removed];
  if (inst.op == Op::LogicalNot) return both(x, node_of(inst.args[0]));
  if (inst.op != Op::LogicalAnd && inst.op != Op::LogicalXor) return x;
  for (int whole = 0; whole < 2; ++whole) {
    const Value part = node_of(inst.args[1 - whole]);
    const bool subtracts = inst.op == Op::LogicalXor || function_[part].op == Op::LogicalNot;
    if (subtracts && lies_within(x, node_of(inst.args[whole])))
      return both(x, inst.op == Op::LogicalXor ? part : node_of(function_[part].args[0]));
  }
  return x;
}

Value MaskTree::known_in(Value mask, BlockId block) const {
  return first_ancestor(
      mask, [&](Value node) { return function_.graph().dominates(function_[node].block, block); });
}

Value MaskTree::known_at_start(Value mask, BlockId block) const {
  return first_ancestor(mask, [&](Value node) {
    const ir::Inst& inst = function_[node];
    return inst.block == block ? inst.op == Op::Phi : function_.graph().dominates(inst.block, block);
  });
}

}  // namespace shaderd
