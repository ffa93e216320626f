#include "recompiler/ir/printer.h"

#include <fmt/core.h>

#include "recompiler/ir/spelling.h"

namespace shaderd::ir {
namespace {

std::string print_number(uint32_t number) {
  return number < 256 ? fmt::format("{}", number) : fmt::format("{:#x}", number);
}

std::string print_immediate(const Inst& inst) {
  std::string text;
  for (const Field& field : fields_of(inst.op, inst.imm)) {
    const uint32_t value = inst.imm >> field.offset & field.mask();
    if (value == field.usual) continue;
    text += (text.empty() ? "<" : " ") + std::string(field.name);
    if (field.bits == 1) continue;
    const std::string_view word = field.spell(value);
    text += (field.name.empty() ? "" : "=") + (word.empty() ? print_number(value) : std::string(word));
  }
  return text.empty() ? text : text + '>';
}

std::string name_of(const Function& function, Value value) {
  if (!value) return "none";
  if (value.id >= function.size() || !function.is_constant(value)) return fmt::format("%{}", value.id);
  const Inst& constant = function[value];
  if (constant.type == Type::Bool) return constant.imm != 0 ? "true" : "false";
  return print_number(constant.imm);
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
  if (inst.type != Type::Void) text = fmt::format("%{}: {} = ", value.id, name_of(inst.type));
  text += info(inst.op).name;
  if (inst.op == Op::Phi) {
    const auto edges = function.graph().predecessors(inst.block);
    for (size_t slot = 0; slot < edges.size(); ++slot) {
      text += fmt::format(" [b{}: {}]", edges[slot].from, name_of(function, function.incoming(value)[slot]));
    }
    return text;
  }
  text += inst.op == Op::Call ? fmt::format("<{}>", function.routine(inst.imm).name) : print_immediate(inst);
  for (size_t i = 0; i < inst.args.size() && inst.args[i]; ++i)
    text += (i == 0 ? " " : ", ") + name_of(function, inst.args[i]);
  return text;
}

std::string print(const Function& function) {
  std::string text = fmt::format("wave{}\n", function.wave_size());
  for (BlockId id = 0; id < function.graph().size(); ++id) {
    text += fmt::format("b{}:{}{}\n", id, function.block(id).reachable ? "" : " unreachable",
                        function.graph().is_loop_header(id) ? "  ; loop" : "");
    for (const Value phi : function.phis(id)) text += "  " + print(function, phi) + '\n';
    for (const Value value : function.body(id)) text += "  " + print(function, value) + '\n';
    text += "  " + print_exit(function, id) + '\n';
  }
  return text;
}

}  // namespace shaderd::ir
