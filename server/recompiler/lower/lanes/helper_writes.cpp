#include "recompiler/lower/lanes/helper_writes.h"

#include "recompiler/ir/memory.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

Value read_from(ir::Builder& b, const HostWave& quad, Value value, Value position) {
  const ir::Type type = b[value].type;
  if (type == ir::Type::Bool) return b.not_equal(quad.read(b.select(value, 1, 0), position), 0);
  std::array<Value, 4> words{};
  for (uint32_t i = 0; i < components_of(type); ++i) words[i] = quad.read(b.extract({i}, value), position);
  return b.emit(Op::Vector, {.type = type}, words);
}

}  // namespace

bool is_dropped_in_helpers(const ir::Inst& inst) {
  if (inst.op != Op::WriteWords && inst.op != Op::UpdateWords)
    return inst.op == Op::ViewWrite || inst.op == Op::ViewAtomic;
  using enum ir::HostSpace;
  const ir::HostSpace space = ir::HostAccess::from(inst.imm).space;
  return space == Buffer || space == Device || space == Guest || space == Gds;
}

Value write_by_proxy(ir::Builder& b, const HostWave& quad, const ir::Inst& write) {
  const Value proxy = b.lowest_bit(quad.ballot(b.covered(), 0));
  Value own;
  for (uint32_t lane = 0; lane < quad.width(); ++lane) {
    ir::Inst carried = write;
    for (Value& operand : carried.args) operand = read_from(b, quad, operand, b.constant(lane));
    carried.args[0] = b.logical_and(carried.args[0], b.equal(quad.position(), proxy));
    const Value old = b.emit(carried);
    if (write.type == ir::Type::Void) continue;
    const Value returned = read_from(b, quad, old, proxy);
    own = own ? b.select(b.equal(quad.position(), lane), returned, own) : returned;
  }
  return own;
}

}  // namespace shaderd
