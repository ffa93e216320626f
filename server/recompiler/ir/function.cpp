#include "recompiler/ir/function.h"

#include <algorithm>

namespace shaderd::ir {

Function::Function(const Graph& graph, uint32_t wave_size, size_t room)
    : graph_(&graph), wave_size_(wave_size), blocks_(graph.size()) {
  insts_.reserve(room);
  insts_.emplace_back();
  add_constant(Type::Bool, 0);
  add_constant(Type::Bool, 1);
  add_constant(Type::Word, 0);
  add_constant(Type::Word, ~0U);
}

Value Function::add_constant(Type type, uint32_t bits) {
  return add({.op = Op::Constant, .type = type, .flags = kInput, .imm = bits});
}

Value Function::add_phi(BlockId block, Type type) {
  const auto first = static_cast<uint32_t>(incoming_.size());
  incoming_.resize(first + (*graph_)[block].edge_count);
  Value& head = blocks_[block].first_phi;
  head = add({.op = Op::Phi, .type = type, .imm = first, .block = block, .next = head});
  return head;
}

Value Function::insert(BlockId block, Value previous, Op op, Type type, std::array<Value, 4> args,
                       uint32_t imm) {
  const Value value = add({op, type, info(op).flags, imm, args, block, {}});
  Value& link = previous ? (*this)[previous].next : blocks_[block].first;
  (*this)[value].next = link;
  if (!link) blocks_[block].last = value;
  link = value;
  return value;
}

Value Function::insert_after(Value anchor, Op op, Type type, std::array<Value, 4> args, uint32_t imm) {
  const bool listed = (*this)[anchor].op != Op::Phi && !is_constant(anchor);
  return insert((*this)[anchor].block, listed ? anchor : Value{}, op, type, args, imm);
}

void Function::redefine(Value value, Op op, std::array<Value, 4> args, uint32_t imm) {
  Inst& inst = (*this)[value];
  inst = {op, inst.type, info(op).flags, imm, args, inst.block, inst.next};
}

void Function::move_to(const Graph& graph, const std::function<uint32_t(Graph::Edge)>& slot_of) {
  Vector<Block> blocks(graph.size());
  Vector<Value> operands;
  for (BlockId old = 0; old < blocks_.size(); ++old) {
    const auto edges = graph.predecessors(graph.block_of(old));
    blocks[graph.block_of(old)] = blocks_[old];
    for (const Value phi : phis(old)) {
      operands.assign(incoming(phi).begin(), incoming(phi).end());
      std::ranges::transform(edges, incoming(phi).begin(),
                             [&](Graph::Edge edge) { return operands[slot_of(edge)]; });
    }
  }
  for (Inst& inst : insts_) inst.block = graph.block_of(inst.block);
  blocks_ = std::move(blocks);
  graph_ = &graph;
}

uint32_t Function::line_of(Value value) const {
  const auto next = std::ranges::upper_bound(lines_, value.id, {}, &LineStart::first_value);
  return next == lines_.begin() ? 0 : std::prev(next)->line;
}

uint32_t Function::index_of(const Routine& routine) {
  const auto index = std::find(routines_.begin(), routines_.end(), &routine) - routines_.begin();
  if (index == std::ssize(routines_)) routines_.push_back(&routine);
  return static_cast<uint32_t>(index);
}

}  // namespace shaderd::ir
