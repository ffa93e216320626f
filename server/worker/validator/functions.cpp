#include <utility>

#include "worker/validator/operands.h"
#include "worker/validator/passes.h"

namespace shaderd::validator {
namespace {

using namespace spv;
using BlockIndex = ControlFlow::BlockIndex;

constexpr size_t kMostLocals = 524287;

class Functions {
 public:
  explicit Functions(Module& module)
      : module_(module), in_(module.reader), flow_(module), operands_(module, flow_) {}

  void check() {
    do check_function();
    while (!in_.at_end());
    require(!in_.has_operand(), "no more operands");
    // Phis and calls may name what comes later.
    std::vector<uint32_t> last_phi(flow_.block_count());
    for (uint32_t number = 0; number < phis_.size(); ++number) check_phi(phis_[number], number + 1, last_phi);
    for (const Call& call : calls_) check_call(call);
    check_no_recursion();
    const Type& main = signature_of(module_.entry_point);
    require(module_.type(main.element).form == Type::Void && main.operands.empty(),
            "an entry point with no result or parameter");
  }

 private:
  struct Phi {
    BlockIndex block;
    Id type;
    std::span<const Id> pairs;
  };

  struct Call {
    uint32_t caller;
    Id callee, type;
    std::span<const Id> arguments;
  };

  void check_function() {
    require(in_.next() == OpFunction, "a function");
    result_type_ = in_.operand();
    Definition& function = module_.define(in_.operand(), Definition::Function);
    require(in_.operand() <= FunctionControlDontInlineMask, "at most a hint to inline, or not to");
    function.type = in_.operand();
    function.detail = functions_++;
    const Type& signature = module_.type(function.type, Type::Function);
    require(signature.element == result_type_, "the signature's result");

    std::vector<Id> parameters;
    for (const Id type : signature.operands) {
      require(in_.next() == OpFunctionParameter && in_.operand() == type, "the signature's parameters");
      module_.define_value(parameters.emplace_back(in_.operand()), type, Definition::Value);
    }
    const BlockIndex entry = flow_.read_function(in_);
    for (const Id parameter : parameters) module_[parameter].block = entry;
    while (in_.next() == OpLabel) check_block(entry);
  }

  void check_block(BlockIndex entry) {
    operands_.block = flow_.block_of(in_.operand());
    for (size_t locals = 0; operands_.block == entry && in_.next_if(OpVariable); operands_.finish()) {
      require(module_.type(operands_.result_type(), Type::Pointer).storage == StorageClassFunction &&
                  in_.operand() == StorageClassFunction && ++locals <= kMostLocals,
              "a local variable");
    }
    for (; in_.next_if(OpPhi); operands_.finish()) {
      const Id type = operands_.result_type();
      phis_.push_back({operands_.block, type, in_.rest()});
    }
    for (uint32_t op = in_.next(); !check_terminator(op); op = in_.next()) {
      if (op == OpFunctionCall) {
        read_call();
      } else if (op == OpSelectionMerge || op == OpLoopMerge) {
        in_.rest();
      } else {
        require(check_by_signature(op, operands_) || check_memory(op, operands_) ||
                    check_composite(op, operands_) || check_image(op, operands_),
                "an instruction of the subset");
      }
      operands_.finish();
    }
  }

  // ControlFlow has seen to the labels.
  bool check_terminator(uint32_t op) {
    switch (op) {
    case OpBranchConditional: operands_.expect(kBool); break;
    case OpReturn: module_.type(result_type_, Type::Void); break;
    case OpReturnValue: require(operands_.value().type == result_type_, "the function's type"); break;
    case OpKill: module_.need_stage(kFragment); break;
    case OpBranch:
    case OpUnreachable: break;
    default: return false;
    }
    in_.rest();
    return true;
  }

  void check_phi(const Phi& phi, uint32_t number, std::vector<uint32_t>& last_phi) {
    require(module_.shape(phi.type).is_computable(), "a phi of a simple type");
    require(!phi.pairs.empty() && phi.pairs.size() == 2 * size_t{flow_.predecessor_count(phi.block)},
            "a value for each predecessor");
    for (size_t at = 0; at < phi.pairs.size(); at += 2) {
      const BlockIndex from = flow_.block_of(phi.pairs[at + 1]);
      require(flow_.has_edge(from, phi.block) && std::exchange(last_phi[from], number) != number,
              "each predecessor once");
      require(operands_.value(phi.pairs[at], from).type == phi.type, "values of the phi's type");
    }
  }

  void read_call() {
    const Id type = operands_.result_type();
    const Call& call = calls_.emplace_back(Call{functions_ - 1, in_.operand(), type, in_.rest()});
    for (const Id argument : call.arguments) operands_.value(argument, operands_.block);
  }

  const Type& signature_of(Id function) {
    require(module_[function].role == Definition::Function, "a function");
    return module_.type(module_[function].type);
  }

  void check_call(const Call& call) {
    const Type& signature = signature_of(call.callee);
    require(call.callee != module_.entry_point, "no call of the entry point");
    require(signature.element == call.type && std::ranges::equal(signature.operands, call.arguments, {}, {},
                                                                 [&](Id id) { return module_[id].type; }),
            "a call that matches the signature");
  }

  // Takes away the functions that nothing calls, until none is left. Calls are in the order of their callers.
  void check_no_recursion() {
    std::vector<uint32_t> callers(functions_), uncalled;
    for (const Call& call : calls_) ++callers[module_[call.callee].detail];
    for (uint32_t function = 0; function < functions_; ++function) {
      if (callers[function] == 0) uncalled.push_back(function);
    }
    for (size_t next = 0; next < uncalled.size(); ++next) {
      const uint32_t caller = uncalled[next];
      auto call = std::partition_point(calls_.begin(), calls_.end(),
                                       [&](const Call& c) { return c.caller < caller; });
      for (; call != calls_.end() && call->caller == caller; ++call) {
        if (const uint32_t callee = module_[call->callee].detail; --callers[callee] == 0)
          uncalled.push_back(callee);
      }
    }
    require(uncalled.size() == functions_, "no recursion");
  }

  Module& module_;
  Reader& in_;
  ControlFlow flow_;
  Operands operands_;
  std::vector<Phi> phis_;
  std::vector<Call> calls_;
  uint32_t functions_ = 0;
  Id result_type_ = 0;
};

}  // namespace

void check_functions(Module& module) { Functions(module).check(); }

}  // namespace shaderd::validator
