#include "recompiler/lift/variables.h"

#include <algorithm>
#include <utility>

namespace shaderd {
namespace {

// Returns the last that is left.
ir::Value unlink_dead(ir::Function& function, ir::Value& first, const std::vector<uint8_t>& live) {
  ir::Value last;
  for (ir::Value* link = &first; *link;) {
    ir::Inst& inst = function[*link];
    if (live[link->id] != 0) {
      last = *link;
      link = &inst.next;
    } else {
      *link = inst.next;
      inst = ir::Inst{};
    }
  }
  return last;
}

}  // namespace

void Variables::begin(ir::Builder& builder, uint32_t names) {
  builder_ = &builder;
  block_ = kEntryBlock;
  numbers_.assign(names, 0);
  variables_.assign(1, Variable{});
  current_.assign(1, kUnwritten);
  saved_.clear();
  saved_ranges_.clear();
  phi_rows_.assign(builder.function().graph().size(), {});
  phis_.clear();
}

uint32_t Variables::add_variable(Name name) {
  variables_.push_back({.type = name == bool_name_ ? ir::Type::Bool : ir::Type::Word});
  current_.push_back(current_[0]);
  return numbers_[name] = static_cast<uint32_t>(variables_.size() - 1);
}

void Variables::declare_lane(Name name, Name vector, uint32_t lane) {
  const uint32_t whole = variable_of(vector);
  Variable& variable = variables_[variable_of(name)];
  variable.vector = whole;
  variable.lane = lane;
  forget(name);
}

uint32_t Variables::definition_after(BlockId block, uint32_t variable) const {
  const auto [first, size] = saved_ranges_[block];
  return saved_[first + (variable < size ? variable : 0)];
}

void Variables::load_edge(BlockId from, std::vector<uint32_t>& into) const {
  const auto [first, size] = saved_ranges_[from];
  into.resize(variables_.size());
  std::fill(std::copy_n(saved_.data() + first, size, into.begin()), into.end(), saved_[first]);

  // What a finished loop did not write is as it was before the loop, which saves a chain of phis.
  const Graph& graph = builder_->function().graph();
  const BlockId header = graph[from].loop;
  if (header == kNoBlock || graph[header].loop_end > block_ || graph[header].irreducible) return;
  const auto entries = graph.predecessors(header);
  if (entries[1].from < header) return;
  for (uint32_t variable = 0; variable < into.size(); ++variable) {
    if (variables_[variable].last_written < header)
      into[variable] = definition_after(entries[0].from, variable);
  }
}

void Variables::enter(BlockId block) {
  block_ = block;
  builder_->set_block(block);
  if (block == kEntryBlock) return;

  const Graph& graph = builder_->function().graph();
  const auto edges = graph.predecessors(block);
  const uint32_t join = kJoin | block;
  if (edges.back().from >= block) return std::fill(current_.begin(), current_.end(), join);
  load_edge(edges[0].from, current_);
  for (const Graph::Edge edge : edges.subspan(1)) {
    load_edge(edge.from, other_edge_);
    std::transform(current_.begin(), current_.end(), other_edge_.begin(), current_.begin(),
                   [join](uint32_t one, uint32_t other) { return one == other ? one : join; });
  }
}

void Variables::leave() {
  saved_ranges_.push_back({static_cast<uint32_t>(saved_.size()), static_cast<uint32_t>(current_.size())});
  saved_.insert(saved_.end(), current_.begin(), current_.end());
}

ir::Value Variables::resolve(uint32_t variable, BlockId block) {
  const uint32_t definition = block == block_ ? current_[variable] : definition_after(block, variable);
  const Variable about = variables_[variable];
  if (definition < kUnwritten) return {definition};
  if (definition == kUnwritten) return about.type == ir::Type::Bool ? ir::kFalse : ir::kZero;
  if (definition == kInVector) {
    builder_->set_block(block);
    return builder_->read_lane(resolve(about.vector, block), about.lane);
  }
  const BlockId join = definition - kJoin;
  ir::Value& phi = phi_of(variable, join);
  if (!phi) {
    phi = builder_->function().add_phi(join, about.type);
    // Until finish(), a phi holds its variable in place of operands.
    builder_->function()[phi].args[0].id = variable;
  }
  return phi;
}

ir::Value& Variables::phi_of(uint32_t variable, BlockId join) {
  Range& row = phi_rows_[join];
  if (variable >= row.size) {
    const Range longer{static_cast<uint32_t>(phis_.size()),
                       std::max(static_cast<uint32_t>(variables_.size()), 2 * row.size)};
    phis_.resize(longer.first + longer.size);
    std::copy_n(phis_.begin() + row.first, row.size, phis_.begin() + longer.first);
    row = longer;
  }
  return phis_[row.first + variable];
}

// Every VGPR write mentions the old value, so most phis are asked for by dead selects. Giving those no
// operands spares the chains of phis behind them.
void Variables::finish() {
  block_ = kNoBlock;
  ir::Function& function = builder_->function();
  live_.assign(function.size(), 0);
  const auto mark = [&](ir::Value value) {
    if (value.id >= live_.size()) live_.resize(function.size() + 256);
    if (std::exchange(live_[value.id], 1) == 0) waiting_.push_back(value);
  };
  for (BlockId block = 0; block < function.graph().size(); ++block) {
    for (const ir::Value value : function.body(block)) {
      if (function[value].is(ir::kEffect)) mark(value);
    }
    mark(function.block(block).condition);
  }
  while (!waiting_.empty()) {
    const ir::Value value = waiting_.back();
    waiting_.pop_back();
    if (function[value].op != ir::Op::Phi) {
      for (const ir::Value operand : function[value].args) mark(operand);
      continue;
    }
    const uint32_t variable = std::exchange(function[value].args[0], {}).id;
    const auto edges = function.graph().predecessors(function[value].block);
    for (size_t slot = 0; slot < edges.size(); ++slot) {
      const ir::Value operand = resolve(variable, edges[slot].from);
      function.incoming(value)[slot] = operand;
      mark(operand);
    }
  }
  live_.resize(function.size());
  for (BlockId id = 0; id < function.graph().size(); ++id) {
    ir::Function::Block& block = function.block(id);
    unlink_dead(function, block.first_phi, live_);
    block.last = unlink_dead(function, block.first, live_);
  }
}

}  // namespace shaderd
