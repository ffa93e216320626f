#include "recompiler/ir/verifier.h"

#include "recompiler/ir/printer.h"
#include "recompiler/refusal.h"

namespace shaderd::ir {
namespace {

class Verifier {
 public:
  explicit Verifier(const Function& function) : function_(function), graph_(function.graph()) {
    places_.reset(function.size());
  }

  void run() {
    for (BlockId block = 0; block < graph_.size(); ++block) {
      for (const Value phi : function_.phis(block)) place(phi, block, true);
      for (const Value value : function_.body(block)) place(value, block, false);
    }
    for (BlockId block = 0; block < graph_.size(); ++block) {
      if (!function_.block(block).reachable) continue;
      for (const Value phi : function_.phis(block)) check_phi(phi);
      for (const Value value : function_.body(block)) check_instruction(value);
      check_exit(block);
    }
  }

 private:
  static constexpr uint32_t kBlockEnd = ~0U;

  void expect(bool holds, Value value, const char* rule) const {
    if (!holds)
      refuse(ErrorCode::Internal, "invalid IR in b{}: {}: {}", function_[value].block, rule,
             print(function_, value));
  }

  void place(Value value, BlockId block, bool among_phis) {
    const Inst& inst = function_[value];
    expect(places_[value] == 0, value, "it is listed twice");
    expect(inst.block == block && (inst.op == Op::Phi) == among_phis, value, "it is in the wrong list");
    expect(inst.flags == info(inst.op).flags, value, "its flags are not its operation's");
    places_[value] = ++placed_;
  }

  bool is_available(Value value, BlockId block, uint32_t place) const {
    if (!value || value.id >= function_.size()) return false;
    if (function_.is_constant(value)) return true;
    const BlockId home = function_[value].block;
    return places_[value] != 0 && function_.block(home).reachable &&
           (home == block ? places_[value] < place : graph_.dominates(home, block));
  }

  static bool fits(char letter, Type type, Type first) {
    switch (letter) {
    case 'b': return type == Type::Bool;
    case 'u':
    case 's': return type == Type::Word;
    case 'd': return type == Type::Double;
    case 'h': return type == Type::Handle;
    case 'f': return type == first && (type == Type::Word || type == Type::Double);
    default: return type != Type::Void;
    }
  }

  void check_instruction(Value value) const {
    const Inst& inst = function_[value];
    const std::string_view letters = info(inst.op).operands();
    for (size_t i = 0; i < inst.args.size(); ++i) {
      const Value arg = inst.args[i];
      if (!arg) {
        expect(i >= letters.size() || letters[i] == 'x', value, "an operand is absent");
        continue;
      }
      expect(i < letters.size() && (i == 0 || inst.args[i - 1]), value, "it has an operand too many");
      expect(is_available(arg, inst.block, places_[value]), value, "an operand is not defined on every path");
      expect(fits(letters[i], function_[arg].type, function_[inst.args[0]].type), value,
             "an operand has the wrong type");
    }
    if (inst.op == Op::Select)
      expect(function_[inst.args[2]].type == inst.type, value, "its arms differ in type");
  }

  void check_phi(Value phi) const {
    const auto edges = graph_.predecessors(function_[phi].block);
    for (size_t slot = 0; slot < edges.size(); ++slot) {
      if (!function_.can_take(edges[slot])) continue;
      const Value operand = function_.incoming(phi)[slot];
      expect(is_available(operand, edges[slot].from, kBlockEnd), phi,
             "an operand is not defined on its edge");
      expect(function_[operand].type == function_[phi].type, phi, "an operand has the wrong type");
    }
  }

  void check_exit(BlockId block) const {
    const Value condition = function_.block(block).condition;
    const bool valid = graph_[block].branches() ? is_available(condition, block, kBlockEnd) &&
                                                      function_[condition].type == Type::Bool
                                                : !condition;
    if (!valid) refuse(ErrorCode::Internal, "invalid IR in b{}: its condition does not suit its exit", block);
  }

  const Function& function_;
  const Graph& graph_;
  ValueMap<uint32_t> places_;
  uint32_t placed_ = 0;
};

}  // namespace

void verify(const Function& function) { Verifier(function).run(); }

}  // namespace shaderd::ir
