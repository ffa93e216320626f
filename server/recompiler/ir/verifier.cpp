#include "recompiler/ir/verifier.h"

#include "recompiler/ir/liveness.h"
#include "recompiler/ir/printer.h"
#include "recompiler/support/refusal.h"

namespace shaderd::ir {
namespace {

constexpr const char* kRules[] = {
#define RULE(name, text) text,
#include "recompiler/ir/rules.def"
#undef RULE
};

// Whether a type suits a letter of a signature.
bool fits(char letter, Type type, Type first) {
  if (letter == 'f') return type == first && (type == Type::Word || is_host_float(type));
  return letter == 'x' ? type != Type::Void : type == type_for(letter);
}

class Verifier {
 public:
  explicit Verifier(const Function& function) : function_(function), graph_(function.graph()) {
    places_.reset(function.size());
  }

  void run(Phase phase) {
    for (BlockId block = 0; block < graph_.size(); ++block) {
      check_edges(block);
      for (const Value phi : function_.phis(block)) place(phi, block, true);
      for (const Value value : function_.body(block)) place(value, block, false);
    }
    for (BlockId block = 0; block < graph_.size(); ++block) {
      if (!function_.block(block).reachable) continue;
      for (const Value phi : function_.phis(block)) check_phi(phi);
      for (const Value value : function_.body(block)) check_instruction(value);
      const Value condition = function_.block(block).condition;
      const bool has_condition =
          is_available(condition, block, kBlockEnd) && function_[condition].type == Type::Bool;
      ir::expect(graph_[block].branches() ? has_condition : !condition, Rule::Condition, function_, block);
    }
    // A pass that edits in place leaves what it has replaced behind, dead.
    const LiveValues live = find_live(function_);
    for (Value value{1}; value.id < function_.size(); ++value.id) {
      const auto gone_from = info(function_[value].op).gone_from;
      expect(live[value] == 0 || !gone_from || phase < *gone_from, Rule::WithinPhase, value);
    }
  }

 private:
  static constexpr uint32_t kBlockEnd = ~0U;

  void expect(bool holds, Rule rule, Value value) const {
    ir::expect(holds, rule, function_, function_[value].block, value);
  }

  // A tree gives true dominators if each block's parent is an ancestor of all of its predecessors.
  void check_edges(BlockId block) const {
    for (const Graph::Edge edge : graph_.predecessors(block)) {
      const BlockId parent = graph_[block].dominator;
      const bool dominates =
          parent < block && graph_.dominates(parent, block) && graph_.dominates(parent, edge.from);
      ir::expect(dominates, Rule::Dominators, function_, block);
      ir::expect(function_.block(block).reachable || !function_.can_take(edge), Rule::ReachableTarget,
                 function_, block);
    }
  }

  void place(Value value, BlockId block, bool among_phis) {
    const Inst& inst = function_[value];
    expect(places_[value] == 0, Rule::ListedOnce, value);
    expect(inst.block == block && (inst.op == Op::Phi) == among_phis, Rule::OwnList, value);
    expect(inst.flags == info(inst.op).flags, Rule::OwnFlags, value);
    places_[value] = ++placed_;
  }

  bool is_available(Value value, BlockId block, uint32_t place) const {
    if (!value || value.id >= function_.size()) return false;
    if (function_.is_constant(value)) return true;
    const BlockId home = function_[value].block;
    return places_[value] != 0 && function_.block(home).reachable &&
           (home == block ? places_[value] < place : graph_.dominates(home, block));
  }

  void check_instruction(Value value) const {
    const Inst& inst = function_[value];
    const std::string_view letters = info(inst.op).operands();
    for (size_t i = 0; i < inst.args.size(); ++i) {
      const Value arg = inst.args[i];
      expect(arg || i >= letters.size() || letters[i] == 'x', Rule::EnoughOperands, value);
      if (!arg) continue;
      expect(i < letters.size() && (i == 0 || inst.args[i - 1]), Rule::NoExtraOperand, value);
      expect(is_available(arg, inst.block, places_[value]), Rule::DefinedFirst, value);
      expect(fits(letters[i], function_[arg].type, function_[inst.args[0]].type), Rule::OperandType, value);
    }
    expect(inst.type == function_.result_type(inst.op, inst.args, inst.type), Rule::ResultType, value);
    expect(inst.op != Op::Select || function_[inst.args[2]].type == inst.type, Rule::OperandType, value);
    expect(!inst.is(kConvergent) || !inst.is(kPredicated) || inst.args[0] == kTrue, Rule::Unpredicated,
           value);
  }

  void check_phi(Value phi) const {
    const auto edges = graph_.predecessors(function_[phi].block);
    for (size_t slot = 0; slot < edges.size(); ++slot) {
      if (!function_.can_take(edges[slot])) continue;
      const Value operand = function_.incoming(phi)[slot];
      expect(is_available(operand, edges[slot].from, kBlockEnd), Rule::DefinedFirst, phi);
      expect(function_[operand].type == function_[phi].type, Rule::OperandType, phi);
    }
  }

  const Function& function_;
  const Graph& graph_;
  ValueMap<uint32_t> places_;
  uint32_t placed_ = 0;
};

}  // namespace

void expect(bool holds, Rule rule, const Function& function, BlockId block, Value value) {
  if (holds) return;
  refuse(ErrorCode::Internal, "invalid IR in b{}: {}{}", block, kRules[static_cast<size_t>(rule)],
         value ? ": " + print(function, value) : "");
}

void verify(const Function& function, Phase phase) { Verifier(function).run(phase); }

}  // namespace shaderd::ir
