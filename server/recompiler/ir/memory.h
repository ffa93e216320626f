#pragma once

#include <algorithm>
#include <cstdint>

#include "common/descriptor.h"
#include "recompiler/ir/function.h"
#include "recompiler/ir/immediate.h"
#include "recompiler/isa/opcode.h"

// The immediates of the operations in ops_memory.def.
namespace shaderd::ir {

// The high address words that lead a flat access to LDS and to scratch.
inline constexpr uint32_t kSharedAperture = 0x80000000;
inline constexpr uint32_t kPrivateAperture = 0x70000000;

// Of the array that holds some bytes of LDS or scratch: whole pairs of dwords, and at least one.
constexpr uint32_t array_dwords(uint32_t bytes) { return bytes == 0 ? 2 : (bytes + 7) / 8 * 2; }

enum class MemorySpace : uint32_t { Lds, Gds, Scratch, Guest };

struct DescriptorUse : Immediate<DescriptorUse> {
  ResourceKind kind = ResourceKind::Buffer;
  uint32_t uses = 0;  // BufferUse or ImageUse bits

  constexpr void each_field(auto visit) { visit("kind", kind, 2), visit("uses", uses, 16); }
};

enum class Number : uint8_t { Unsigned, Signed, Float };

inline Number number_of(OperandType type) {
  return is_float(type) ? Number::Float : is_signed(type) ? Number::Signed : Number::Unsigned;
}

// What MODE makes a float atomic do with denormals, as bits.
enum Flushes : uint32_t { kFlushesOperands = 1, kFlushesResult = 2 };

// An atomic's data is one or two operands, of one or two words each. The second is what CompareSwap
// compares, what MaskOr sets after it has cleared the first, and what Wrap adds.
struct Atomic : Immediate<Atomic> {
  AtomicOp op = AtomicOp::Swap;
  Number number = Number::Unsigned;
  bool wide = false;
  uint32_t flushes = 0;

  constexpr void each_field(auto visit) {
    visit("op", op, 4), visit("number", number, 2), visit("wide", wide, 1), visit("flushes", flushes, 2);
  }

  // Whether SPIR-V has it. The others are loops around a compare-and-swap.
  bool is_one_instruction() const {
    using enum AtomicOp;
    constexpr std::array kNative{Swap, CompareSwap, Add, Sub, Min, Max, And, Or, Xor};
    return number != Number::Float && std::ranges::count(kNative, op) != 0;
  }
  bool has_two_operands() const {
    return op == AtomicOp::CompareSwap || op == AtomicOp::MaskOr || op == AtomicOp::Wrap;
  }
};

enum class Conversion : uint8_t { None, ByDescriptor, ByInstruction };

// What a guest access does.
struct Access : Immediate<Access> {
  // In memory: 1, 2 or whole dwords. A conversion moves as many components as its data has.
  uint32_t bytes = 4;
  Number number = Number::Unsigned;
  AtomicOp atomic = AtomicOp::Swap;
  Conversion conversion = Conversion::None;
  uint32_t format = 0;
  bool halves = false;  // converted components have 16 bits, each in a Word of its own
  bool indexed = false;
  bool coherent = false;  // other groups may be writing the memory
  bool ordered = false;   // waves should be served in the order of their launch, which this stage hides
  bool returns = false;   // an atomic's old value goes to a register
  uint32_t flushes = 0;
  uint32_t aligned_bits = 0;  // how many of its offsets' low bits are zero, up to kVectorBytes

  constexpr void each_field(auto visit) {
    visit("bytes", bytes, 6), visit("number", number, 2), visit("atomic", atomic, 4);
    visit("conversion", conversion, 2), visit("format", format, 7), visit("halves", halves, 1);
    visit("indexed", indexed, 1), visit("coherent", coherent, 1), visit("ordered", ordered, 1);
    visit("returns", returns, 1), visit("flushes", flushes, 2), visit("aligned_bits", aligned_bits, 3);
  }
  uint32_t dwords() const { return (bytes + 3) / 4; }
  Atomic as_atomic() const {
    return {.op = atomic, .number = number, .wide = bytes == 8, .flushes = flushes};
  }
};

// Added to a ScalarLoad's address in 64 bits. As part of its offset it would wrap at 32.
struct Displacement : Immediate<Displacement> {
  uint32_t bytes = 0;

  constexpr void each_field(auto visit) { visit("bytes", bytes, 21); }
};

struct ScalarField : Immediate<ScalarField> {
  uint32_t dword = 0;       // past the offset
  bool aligned = false;     // but for a constant, the offset is a multiple of kVectorBytes
  bool feeds_loop = false;  // a loop that does not hold the load uses its result

  constexpr void each_field(auto visit) {
    visit("dword", dword, 4), visit("aligned", aligned, 1), visit("feeds_loop", feeds_loop, 1);
  }
};

// Guest is by a guest's address, each dword of which is translated by itself.
enum class HostSpace : uint8_t {
  Buffer,
  Shared,
  Private,
  Device,
  Gds,
  PageTable,
  Faults,
  Workspace,
  Guest,
  Passes,
  Data
};

// What an index counts. A Vector is as wide as the access's data.
enum class Unit : uint8_t { Dword, Vector, Byte, Short };

// What an access to the host's memory does.
struct HostAccess : Immediate<HostAccess> {
  HostSpace space = HostSpace::Buffer;
  bool paired = false;  // LDS is an array of 64-bit words, since some atomic needs that
  bool locked = false;  // a 64-bit atomic takes a lock, since the host has none
  bool coherent = false;
  Number number = Number::Unsigned;
  AtomicOp atomic = AtomicOp::Swap;
  uint32_t flushes = 0;
  Unit unit = Unit::Dword;
  uint16_t binding = 0;  // a buffer's place in Variant::bindings, or the bytes past an address

  constexpr void each_field(auto visit) {
    visit("space", space, 4), visit("paired", paired, 1), visit("locked", locked, 1),
        visit("coherent", coherent, 1);
    visit("number", number, 2), visit("atomic", atomic, 4), visit("flushes", flushes, 2),
        visit("unit", unit, 2), visit("binding", binding, 15);
  }
  Atomic as_atomic(bool wide) const {
    return {.op = atomic, .number = number, .wide = wide, .flushes = flushes};
  }
};

enum class Direction : uint8_t { Load, Store, Atomic };

// Whether it is a guest's load, store or atomic, in any kind of memory.
constexpr bool is_access(Op op) { return (~info(op).flags & (kMemory | kPredicated)) == 0; }
inline bool is_in_lds(const Function& function, const Inst& inst) {
  return inst.is(kShared) && !inst.is(kGlobal) && function[inst.args[1]].op == Op::Space &&
         function[inst.args[1]].imm == static_cast<uint32_t>(MemorySpace::Lds);
}
// Or through a V# that only the GPU knows. That is told apart once the plan is made.
inline bool is_scalar_load_by_pointer(const Function& function, const Inst& inst) {
  return inst.op == Op::ScalarLoad ||
         (inst.op == Op::ScalarBufferLoad && function[inst.args[0]].op != Op::Resource);
}
constexpr Direction direction_of(Op op) {
  if ((info(op).flags & kEffect) == 0) return Direction::Load;
  return (info(op).flags & kReads) == 0 ? Direction::Store : Direction::Atomic;
}
// The access to the same kind of memory as `load`.
constexpr Op access_op(Op load, Direction direction) {
  const auto pick = [&](Op store, Op atomic) {
    return direction == Direction::Load ? load : direction == Direction::Store ? store : atomic;
  };
  switch (load) {
  case Op::LoadShared: return pick(Op::StoreShared, Op::AtomicShared);
  case Op::LoadPrivate: return pick(Op::StorePrivate, Op::AtomicPrivate);
  case Op::LoadFlat: return pick(Op::StoreFlat, Op::AtomicFlat);
  default: return pick(Op::StoreGlobal, Op::AtomicGlobal);
  }
}

}  // namespace shaderd::ir
