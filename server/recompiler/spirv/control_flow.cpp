#include "recompiler/spirv/control_flow.h"

#include "recompiler/analysis/wrapping_counters.h"
#include "recompiler/ir/liveness.h"
#include "recompiler/support/flat_map.h"

namespace shaderd::spirv {
namespace {

using ir::Value;
using Exit = Structure::Exit;

bool yields_float(const Emitter& emitter, Value value) {
  if (emitter.is_defined(value)) return emitter.class_of(value) == Class::Float;
  const char result = info(emitter.function()[value].op).result();
  return result == 'f' || result == 's';
}

bool is_store_in_branch(const ir::Inst& inst) {
  return (inst.op == ir::Op::WriteWords || inst.op == ir::Op::StoreOutput) && inst.args[0] != ir::kTrue;
}

class ControlFlow {
 public:
  ControlFlow(Emitter& emitter, const Structure& structure)
      : e_(emitter), function_(emitter.function()), structure_(structure), live_(find_live(function_)) {}
  void write(Operations& operations);

 private:
  using NodeId = Structure::NodeId;

  struct Phi {
    bool started = false;
    Class as = Class::Uint;
    // The variable that stands in for it, or where its operands' ids start in operands_.
    uint32_t home = 0;
  };

  struct EdgeStore {
    Id variable = 0;
    Id type = 0;
    Id operand = 0;
  };

  // A pair in an OpPhi, which a back edge has yet to fill in.
  struct Patch {
    size_t position;
    uint32_t operand;
    NodeId from;
  };

  void write_body(BlockId block, Operations& operations);
  Value last_store_in_same_branch(Value first) const;
  void assign_labels();
  void demote_stranded_values();
  const Phi& phi_state(Value phi, uint32_t ordinal);
  void write_phis(const Structure::Node& node);
  void write_line(uint32_t line);
  void write_edges(BlockId block);
  void pass_to_phis(Graph::Edge edge);
  void store_on_edge(Graph::Edge edge, uint32_t ordinal, EdgeStore store);
  void write_exit(const Structure::Node& node);
  spv::LoopControlMask loop_control(BlockId header);
  Id selector();

  Emitter& e_;
  const ir::Function& function_;
  const Structure& structure_;
  const ir::LiveValues live_;
  ir::ValueMap<Phi> phis_;
  FlatMap phi_variables_;          // by type and ordinal
  Vector<EdgeStore> edge_stores_;  // of the block that is ending, by ordinal
  Vector<Id> operands_;
  Vector<Patch> patches_;
  Vector<Id> labels_;       // zero for a node that simply carries on from the one before it
  Vector<Id> last_labels_;  // an operation may split its node
  Vector<uint32_t> blank_pairs_;
  Vector<std::pair<Value, Id>> defined_;
  Vector<Wrapping> wrapping_;
  Id selector_ = 0;
  std::pair<uint32_t, Id> line_in_force_;  // and the label of its block, which it does not outlast
};

void ControlFlow::write(Operations& operations) {
  phis_.reset(function_.size());
  last_labels_.resize(structure_.node_count());
  assign_labels();
  if (structure_.has_tests()) demote_stranded_values();

  for (const NodeId id : structure_.order()) {
    const Structure::Node& node = structure_.node(id);
    if (labels_[id] != 0) e_.label(labels_[id]);
    if (node.phis != kNoBlock) write_phis(node);
    if (node.body != kNoBlock) {
      write_body(node.body, operations);
      write_edges(node.body);
    }
    if (node.exit == Exit::Return) operations.leave();
    write_exit(node);
    last_labels_[id] = e_.current_label();
  }
  for (const Patch& patch : patches_) {
    e_.body()[patch.position] = operands_[patch.operand];
    e_.body()[patch.position + 1] = last_labels_[patch.from];
  }
}

void ControlFlow::write_body(BlockId block, Operations& operations) {
  const auto emit = [&](Value value) {
    if (function_.has_lines()) write_line(function_.line_of(value));
    operations.emit(value);
  };
  Vector<Value> stores;  // which wait for the last one, to share its branch
  Value last_store;
  for (const Value value : function_.body(block)) {
    if (live_[value] == 0) continue;
    if (!is_store_in_branch(function_[value])) {
      emit(value);
      continue;
    }
    if (stores.empty()) last_store = last_store_in_same_branch(value);
    stores.push_back(value);
    if (value != last_store) continue;
    e_.assuming(function_[value].args[0], [&] { std::ranges::for_each(stores, emit); });
    stores.clear();
  }
}

// Only arithmetic may lie between, and not so much that the waiting data take many registers.
Value ControlFlow::last_store_in_same_branch(Value first) const {
  Value last = first;
  int room = budget::kValuesAmongStores;
  for (const Value value : ir::Function::List(function_, function_[first].next)) {
    const ir::Inst& inst = function_[value];
    if (live_[value] == 0) continue;
    const bool joins = is_store_in_branch(inst) && inst.args[0] == function_[first].args[0];
    if (--room < 0 || (!joins && inst.is(ir::kEffect | ir::kReads))) break;
    if (joins) last = value;
  }
  return last;
}

void ControlFlow::assign_labels() {
  Module& module = e_.module();
  labels_.assign(structure_.node_count(), 0);
  const auto order = structure_.order();
  for (size_t at = 0; at < order.size(); ++at) {
    const Structure::Node& node = structure_.node(order[at]);
    const auto need_label = [&](NodeId id) {
      if (id != Structure::kNoNode && labels_[id] == 0) labels_[id] = module.new_id();
    };
    const bool has_next = at + 1 < order.size();
    const bool carries_on = has_next && node.exit == Exit::Jump && node.latch == Structure::kNoNode &&
                            node.targets[0] == order[at + 1];
    if (carries_on) continue;
    for (const NodeId id : {node.targets[0], node.targets[1], node.merge, node.latch}) need_label(id);
    if (has_next) need_label(order[at + 1]);
  }
}

void ControlFlow::demote_stranded_values() {
  const auto check = [&](Value operand, BlockId user) {
    if (!structure_.dominates(function_[operand].block, user)) e_.demote(operand);
  };
  for (BlockId block = 0; block < function_.graph().size(); ++block) {
    if (!structure_.is_reachable(block)) continue;
    const auto edges = function_.graph().predecessors(block);
    for (const Value phi : function_.phis(block)) {
      for (size_t slot = 0; live_[phi] != 0 && slot < edges.size(); ++slot) {
        if (structure_.is_reachable(edges[slot].from)) check(function_.incoming(phi)[slot], edges[slot].from);
      }
    }
    for (const Value value : function_.body(block)) {
      if (live_[value] == 0) continue;
      for (const Value operand : function_[value].args) check(operand, block);
    }
    check(function_.block(block).condition, block);
  }
}

// A phi's variable holds it only from the end of one block to the start of the next. So blocks share them,
// or a driver would keep one alive for each join that a chain of tests passes.
const ControlFlow::Phi& ControlFlow::phi_state(Value phi, uint32_t ordinal) {
  Phi& state = phis_[phi];
  if (state.started) return state;
  state.started = true;
  const auto operands = function_.incoming(phi);
  for (const Value operand : operands) {
    if (yields_float(e_, operand)) state.as = Class::Float;
  }
  if (structure_.keeps_phis(function_[phi].block)) {
    state.home = static_cast<uint32_t>(operands_.size());
    operands_.resize(operands_.size() + operands.size());
  } else {
    const Id type = e_.type_of(function_[phi].type, state.as);
    uint32_t& variable = phi_variables_[FlatMap::key(type, ordinal)];
    if (variable == 0) variable = e_.local_variable(type);
    state.home = variable;
  }
  return state;
}

void ControlFlow::write_phis(const Structure::Node& node) {
  const bool kept = structure_.keeps_phis(node.phis);
  // Defining a value may store it, which has to wait for the last OpPhi.
  defined_.clear();
  for (const Value phi : function_.phis(node.phis)) {
    if (live_[phi] == 0) continue;
    const Phi& state = phi_state(phi, static_cast<uint32_t>(defined_.size()));
    const Id type = e_.type_of(function_[phi].type, state.as);
    if (!kept) {
      defined_.emplace_back(phi, e_.op(spv::OpLoad, type, {state.home}));
      continue;
    }
    if (structure_.arrival(node.arrivals).next == Structure::kNoNode) {
      defined_.emplace_back(phi, operands_[state.home + structure_.arrival(node.arrivals).slot]);
      continue;
    }
    size_t position = e_.body().size() + 3;
    blank_pairs_.clear();
    for (uint32_t at = node.arrivals; at != Structure::kNoNode;
         at = structure_.arrival(at).next, position += 2) {
      patches_.push_back({position, state.home + structure_.arrival(at).slot, structure_.arrival(at).from});
      blank_pairs_.resize(blank_pairs_.size() + 2);
    }
    defined_.emplace_back(phi, e_.op_from(spv::OpPhi, type, blank_pairs_));
  }
  for (const auto& [phi, id] : defined_) e_.define(phi, id, phis_[phi].as);
}

void ControlFlow::write_line(uint32_t line) {
  const std::pair wanted(line, e_.current_label());
  if (line != 0 && std::exchange(line_in_force_, wanted) != wanted)
    e_.statement(spv::OpLine, {e_.module().source_file(), line, 0});
}

void ControlFlow::pass_to_phis(Graph::Edge edge) {
  const BlockId target = function_.graph().target(edge);
  const uint32_t slot = function_.graph()[edge.from].slots[edge.side];
  uint32_t ordinal = 0;
  for (const Value phi : function_.phis(target)) {
    if (live_[phi] == 0) continue;
    const Phi state = phi_state(phi, ordinal);
    const Value incoming = function_.incoming(phi)[slot];
    Id operand = e_.use(incoming, state.as);
    // A phi may turn out to be invariant too.
    const bool invariant =
        target <= edge.from && (function_[incoming].block < target || function_[incoming].op == ir::Op::Phi);
    if (invariant && function_[phi].type == ir::Type::Bool && e_.context().has(Quirk::InvariantBoolPhi))
      operand = e_.op(spv::OpCopyObject, e_.module().bool_type(), {operand});
    if (structure_.keeps_phis(target)) {
      operands_[state.home + slot] = operand;
    } else {
      store_on_edge(edge, ordinal, {state.home, e_.type_of(function_[phi].type, state.as), operand});
    }
    ++ordinal;
  }
}

// The second edge may find its variable taken by the first.
void ControlFlow::store_on_edge(Graph::Edge edge, uint32_t ordinal, EdgeStore store) {
  if (ordinal >= edge_stores_.size() || edge_stores_[ordinal].variable != store.variable)
    return edge_stores_.push_back(store);
  Id& operand = edge_stores_[ordinal].operand;
  if (operand != store.operand)
    operand = e_.op(spv::OpSelect, store.type,
                    {e_.use(function_.block(edge.from).condition), operand, store.operand});
}

// Both edges' values can be stored before the branch, since only the target reads them, at its start.
void ControlFlow::write_edges(BlockId block) {
  const Graph::Block& about = function_.graph()[block];
  edge_stores_.clear();
  function_.for_each_exit(block, [&](Graph::Edge edge, BlockId /*target*/) { pass_to_phis(edge); });
  for (const EdgeStore& store : edge_stores_) e_.statement(spv::OpStore, {store.variable, store.operand});

  const bool first = structure_.sets_selector({block, 0});
  const bool second = structure_.sets_selector({block, 1});
  if (!first && !second) return;
  Module& module = e_.module();
  Id target = module.uint(about.successors[first ? 0 : 1]);
  if (first && second) {
    const Id condition = e_.use(function_.block(block).condition);
    target = e_.op(spv::OpSelect, module.uint_type(), {condition, target, module.uint(about.successors[1])});
  }
  e_.statement(spv::OpStore, {selector(), target});
}

void ControlFlow::write_exit(const Structure::Node& node) {
  Module& module = e_.module();
  Id condition = 0;
  switch (node.exit) {
  case Exit::Unreachable: return e_.statement(spv::OpUnreachable, {});
  case Exit::Return: return e_.statement(spv::OpReturn, {});
  case Exit::Jump:
    if (node.latch != Structure::kNoNode)
      e_.statement(spv::OpLoopMerge, {labels_[node.merge], labels_[node.latch], loop_control(node.phis)});
    if (labels_[node.targets[0]] != 0) e_.statement(spv::OpBranch, {labels_[node.targets[0]]});
    return;
  case Exit::Branch: condition = e_.use(function_.block(node.body).condition); break;
  case Exit::Test: {
    const Id target = e_.op(spv::OpLoad, module.uint_type(), {selector()});
    const Id first = module.uint(node.first_selected);
    if (node.selected == 1) {
      condition = e_.op(spv::OpIEqual, module.bool_type(), {target, first});
    } else {
      const Id distance = e_.op(spv::OpISub, module.uint_type(), {target, first});
      condition = e_.op(spv::OpULessThan, module.bool_type(), {distance, module.uint(node.selected)});
    }
  }
  }
  if (node.merge != Structure::kNoNode)
    e_.statement(spv::OpSelectionMerge, {labels_[node.merge], spv::SelectionControlMaskNone});
  e_.statement(spv::OpBranchConditional, {condition, labels_[node.targets[0]], labels_[node.targets[1]]});
}

spv::LoopControlMask ControlFlow::loop_control(BlockId header) {
  if (header == kNoBlock) return spv::LoopControlMaskNone;
  if (wrapping_.empty()) wrapping_ = find_wrapping_counters(function_);
  const bool is_miscounted =
      (wrapping_[header] != Wrapping::Never && e_.context().has(Quirk::WrappingCounter)) ||
      (wrapping_[header] == Wrapping::ToEnd && e_.context().has(Quirk::LoopEndsByWrapping));
  return is_miscounted ? spv::LoopControlDontUnrollMask : spv::LoopControlMaskNone;
}

Id ControlFlow::selector() {
  if (selector_ == 0) selector_ = e_.local_variable(e_.module().uint_type());
  return selector_;
}

}  // namespace

void write_control_flow(Emitter& emitter, Operations& operations, const Structure& structure) {
  ControlFlow(emitter, structure).write(operations);
}

}  // namespace shaderd::spirv
