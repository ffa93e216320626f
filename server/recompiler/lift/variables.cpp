#include "recompiler/lift/variables.h"

#include <algorithm>
#include <utility>

#include "recompiler/ir/liveness.h"

namespace shaderd {
namespace {

// Returns the last that is left.
ir::Value unlink_dead(ir::Function& function, ir::Value& first, const ir::LiveValues& live) {
  ir::Value last;
  const auto link = [&](ir::Value value) { (last ? function[last].next : first) = value; };
  for (ir::Function::List rest(function, first); *rest;) {
    const ir::Value value = *rest;
    ++rest;
    if (live[value] == 0) {
      function[value] = ir::Inst{};
    } else {
      link(value);
      last = value;
    }
  }
  link({});
  return last;
}

}  // namespace

void Variables::begin(ir::Builder& builder, uint32_t names) {
  builder_ = &builder;
  numbers_.resize(names);
  variables_.emplace_back();
  last_written_.push_back(kEntryBlock);
  current_.push_back(kUnwritten);
  saved_ranges_.reserve(builder.function().graph().size());
  phi_rows_.resize(builder.function().graph().size());
}

uint32_t Variables::add_variable(Name name) {
  variables_.push_back({.type = name == bool_name_ ? ir::Type::Bool : ir::Type::Word});
  last_written_.push_back(kEntryBlock);
  current_.push_back(current_[0]);
  return numbers_[name] = static_cast<uint16_t>(variables_.size() - 1);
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

void Variables::load(BlockId block, Vector<uint32_t>& into) const {
  const auto [first, size] = saved_ranges_[block];
  into.resize(variables_.size());
  std::fill(std::copy_n(saved_.data() + first, size, into.begin()), into.end(), saved_[first]);
}

// What a finished loop did not write is as it was before the loop, which saves a chain of phis.
void Variables::skip_finished_loop(BlockId from, Vector<uint32_t>& definitions) const {
  const Graph& graph = builder_->function().graph();
  const BlockId header = graph[from].loop;
  if (header == kNoBlock || graph[header].loop_end > block_ || graph[header].irreducible) return;
  const auto entries = graph.predecessors(header);
  if (entries[1].from < header) return;
  for (uint32_t variable = 0; variable < definitions.size(); ++variable) {
    if (last_written_[variable] < header) definitions[variable] = definition_after(entries[0].from, variable);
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
  if (edges.back().from != block - 1) load(edges.back().from, current_);
  skip_finished_loop(edges.back().from, current_);
  for (const Graph::Edge edge : edges.first(edges.size() - 1)) {
    load(edge.from, other_edge_);
    skip_finished_loop(edge.from, other_edge_);
    std::transform(current_.begin(), current_.end(), other_edge_.begin(), current_.begin(),
                   [join](uint32_t one, uint32_t other) { return one == other ? one : join; });
  }
}

void Variables::leave() {
  if (block_ != kEntryBlock &&
      std::equal(current_.begin(), current_.end(), saved_.begin() + saved_ranges_.back().first, saved_.end()))
    return saved_ranges_.push_back(saved_ranges_.back());
  const size_t blocks_left = builder_->function().graph().size() - block_;
  if (saved_.size() + current_.size() > saved_.capacity())
    saved_.reserve(saved_.size() + 2 * blocks_left * current_.size());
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
    if (longer.first + longer.size > phis_.capacity())
      phis_.reserve(saved_.capacity() / 2 + 2 * phis_.size());
    phis_.resize(longer.first + longer.size);
    std::copy_n(phis_.begin() + row.first, row.size, phis_.begin() + longer.first);
    row = longer;
  }
  return phis_[row.first + variable];
}

// A join's phis will read most of these, which in a large shader have long left the cache.
void Variables::prefetch_definitions(BlockId join) {
  constexpr uint32_t kPerCacheLine = 16;
  prefetched_[join] = true;
  for (const Graph::Edge edge : builder_->function().graph().predecessors(join)) {
    const auto [first, size] = saved_ranges_[edge.from];
    for (uint32_t at = 0; at < size; at += kPerCacheLine) __builtin_prefetch(&saved_[first + at]);
  }
  const auto [first, size] = phi_rows_[join];
  for (uint32_t at = 0; at < size; at += kPerCacheLine) __builtin_prefetch(&phis_[first + at]);
}

void Variables::complete(ir::Value phi) {
  ir::Function& function = builder_->function();
  if (!prefetched_[function[phi].block]) prefetch_definitions(function[phi].block);
  const uint32_t variable = std::exchange(function[phi].args[0], {}).id;
  const auto edges = function.graph().predecessors(function[phi].block);
  for (size_t slot = 0; slot < edges.size(); ++slot) {
    const ir::Value operand = resolve(variable, edges[slot].from);
    function.incoming(phi)[slot] = operand;
  }
}

// Every VGPR write mentions the old value, so most phis are asked for by dead selects. Giving those no
// operands spares the chains of phis behind them.
void Variables::finish() {
  block_ = kNoBlock;
  ir::Function& function = builder_->function();
  prefetched_.assign(function.graph().size(), false);
  const ir::LiveValues live = find_live(function, {}, [this](ir::Value phi) { complete(phi); });
  for (BlockId id = 0; id < function.graph().size(); ++id) {
    ir::Function::Block& block = function.block(id);
    unlink_dead(function, block.first_phi, live);
    block.last = unlink_dead(function, block.first, live);
  }
}

}  // namespace shaderd
