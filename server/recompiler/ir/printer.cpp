#include "recompiler/ir/printer.h"

#include <fmt/core.h>

namespace shaderd::ir {
namespace {

constexpr const char* kTypeNames[] = {"void",    "bool",    "word",    "double",
                                      "vector2", "vector3", "vector4", "handle"};

std::string name_of(const Function& function, Value value) {
  if (!value) return "none";
  if (value.id >= function.size() || !function.is_constant(value)) return fmt::format("%{}", value.id);
  const Inst& constant = function[value];
  if (constant.type == Type::Bool) return constant.imm != 0 ? "true" : "false";
  return constant.imm < 256 ? fmt::format("{}", constant.imm) : fmt::format("{:#x}", constant.imm);
}

std::string print_exit(const Function& function, BlockId id) {
  const auto [taken, other] = function.graph()[id].successors;
  if (taken == kNoBlock) return "return";
  if (other == kNoBlock) return fmt::format("jump b{}", taken);
  return fmt::format("branch {}, b{}, b{}", name_of(function, function.block(id).condition), taken, other);
}

}  // namespace

std::string print(const Function& function, Value value) {
  const Inst& inst = function[value];
  std::string text;
  if (inst.type != Type::Void)
    text = fmt::format("%{}: {} = ", value.id, kTypeNames[static_cast<int>(inst.type)]);
  text += info(inst.op).name;
  if (inst.op == Op::Phi) {
    const auto edges = function.graph().predecessors(inst.block);
    for (size_t slot = 0; slot < edges.size(); ++slot) {
      text += fmt::format(" [b{}: {}]", edges[slot].from, name_of(function, function.incoming(value)[slot]));
    }
    return text;
  }
  if (inst.op == Op::Call) {
    text += fmt::format("<{}>", function.routine(inst.imm).name);
  } else if (inst.imm != 0) {
    text += fmt::format("<{:#x}>", inst.imm);
  }
  for (size_t i = 0; i < inst.args.size() && inst.args[i]; ++i)
    text += (i == 0 ? " " : ", ") + name_of(function, inst.args[i]);
  return text;
}

std::string print(const Function& function) {
  std::string text;
  for (BlockId id = 0; id < function.graph().size(); ++id) {
    if (!function.block(id).reachable) continue;
    text += fmt::format("b{}:{}\n", id, function.graph().is_loop_header(id) ? "  ; loop" : "");
    for (const Value phi : function.phis(id)) text += "  " + print(function, phi) + '\n';
    for (const Value value : function.body(id)) text += "  " + print(function, value) + '\n';
    text += "  " + print_exit(function, id) + '\n';
  }
  return text;
}

}  // namespace shaderd::ir
