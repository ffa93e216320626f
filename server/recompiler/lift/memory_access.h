#pragma once

#include <functional>

#include "recompiler/ir/memory.h"
#include "recompiler/lift/lifter.h"

// What the lifters of memory instructions share.
namespace shaderd {

struct Pointer {
  ir::Value low;
  ir::Value high;
};

// Where an instruction's lanes go.
struct MemoryOperand {
  ir::Op load;  // which stands for the kind of memory
  ir::Value lanes;
  ir::Value memory;
  ir::Value address;
};

Pointer add_unsigned(ir::Builder& b, Pointer pointer, ir::Value offset);
Pointer add_signed(ir::Builder& b, Pointer pointer, int32_t offset);

inline ir::Value space_of(ir::Builder& b, ir::MemorySpace space) {
  return b.space({static_cast<uint32_t>(space)});
}
MemoryOperand at_pointer(ir::Builder& b, ir::Value lanes, Pointer pointer);

// Up to four dwords of an operand, from dword `first` on.
ir::Value read_dwords(Lifter& lifter, const Instruction& inst, const Operand& source, unsigned count,
                      unsigned first = 0);
// The handle of the descriptor in `source`: four dwords, or eight for B256. `uses` are BufferUse or ImageUse
// bits.
ir::Value read_descriptor(Lifter& lifter, const Instruction& inst, const Operand& source, ResourceKind kind,
                          uint32_t uses);

ir::Value emit_access(ir::Builder& b, const MemoryOperand& at, ir::Direction direction, ir::Access access,
                      ir::Value data = {});
// A float atomic takes MODE's denormal bits as an immediate, so `emit` is called for each ir::Flushes that
// they may be. Both return the old value.
using EmitAtomic = std::function<ir::Value(ir::Value lanes, uint32_t flushes)>;
ir::Value in_each_denormal_mode(Lifter& lifter, ir::Atomic atomic, ir::Value lanes, const EmitAtomic& emit);
ir::Value emit_atomic(Lifter& lifter, MemoryOperand at, ir::Access access, ir::Value data);
// The size, sign and atomic operation of an instruction that does not convert.
ir::Access plain_access(const Instruction& inst);
// Writes the low 16 bits of `value` to one half of a VGPR.
void write_half(Lifter& lifter, unsigned vgpr, bool high, ir::Value value);
// Moves data between registers and memory, for any load, store or atomic that has one address.
void transfer(Lifter& lifter, const Instruction& inst, const MemoryOperand& at, ir::Access access);

void lift_scalar_memory(Lifter& lifter, const Instruction& inst);
void lift_data_share(Lifter& lifter, const Instruction& inst);

}  // namespace shaderd
