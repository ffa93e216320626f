#pragma once

#include <bit>
#include <cstdint>

#include "common/descriptor.h"
#include "recompiler/ir/op.h"
#include "recompiler/isa/opcode.h"

// The immediates of the operations in ops_memory.def.
namespace shaderd::ir {

// The high address words that lead a flat access to LDS and to scratch.
inline constexpr uint32_t kSharedAperture = 0x80000000;
inline constexpr uint32_t kPrivateAperture = 0x70000000;

// Of the array that holds some bytes of LDS or scratch: whole pairs of dwords, and at least one.
constexpr uint32_t array_dwords(uint32_t bytes) { return bytes == 0 ? 2 : (bytes + 7) / 8 * 2; }

enum class MemorySpace : uint32_t { Lds, Gds, Scratch, Guest };

// `uses` are BufferUse or ImageUse bits.
constexpr uint32_t descriptor_imm(ResourceKind kind, uint32_t uses = 0) {
  return static_cast<uint32_t>(kind) | uses << 2;
}
constexpr ResourceKind kind_in(uint32_t imm) { return static_cast<ResourceKind>(imm & 3); }
constexpr uint32_t uses_in(uint32_t imm) { return imm >> 2; }

enum class Number : uint8_t { Unsigned, Signed, Float };

// An atomic's data is one or two operands, of one or two words each. The second is what CompareSwap
// compares, what MaskOr sets after it has cleared the first, and what Wrap adds.
struct Atomic {
  AtomicOp op = AtomicOp::Swap;
  Number number = Number::Unsigned;
  bool wide = false;

  bool has_two_operands() const {
    return op == AtomicOp::CompareSwap || op == AtomicOp::MaskOr || op == AtomicOp::Wrap;
  }
};

enum class Conversion : uint8_t { None, ByDescriptor, ByInstruction };

// What a guest access does.
struct Access {
  // In memory: 1, 2 or whole dwords. A conversion moves as many components as its data has.
  uint32_t bytes : 6 = 4;
  Number number : 2;
  AtomicOp atomic : 4;
  Conversion conversion : 2;
  uint32_t format : 7 = 0;
  // Converted components have 16 bits, each in a Word of its own.
  bool halves : 1 = false;
  bool indexed : 1 = false;
  // Other groups may be writing the memory.
  bool coherent : 1 = false;
  // Waves should be served in the order of their launch.
  bool ordered : 1 = false;
  uint32_t unused : 7 = 0;

  static Access from(uint32_t imm) { return std::bit_cast<Access>(imm); }
  uint32_t imm() const { return std::bit_cast<uint32_t>(*this); }
  uint32_t dwords() const { return (bytes + 3) / 4; }
};

enum class HostSpace : uint8_t { Buffer, Shared, Private, Device, Gds, PageTable, Faults };

// What an access to the host's memory does.
struct HostAccess {
  HostSpace space : 3;
  // LDS is an array of 64-bit words, since some atomic needs that.
  bool paired : 1 = false;
  bool coherent : 1 = false;
  Number number : 2;
  bool unused : 1 = false;
  AtomicOp atomic = AtomicOp::Swap;
  uint16_t binding = 0;  // a buffer's place in Variant::bindings

  static HostAccess from(uint32_t imm) { return std::bit_cast<HostAccess>(imm); }
  uint32_t imm() const { return std::bit_cast<uint32_t>(*this); }
};

// Each kind of memory has its load, store and atomic, in this order.
enum class Direction : uint8_t { Load, Store, Atomic };

constexpr bool is_access(Op op) { return op >= Op::LoadGlobal && op <= Op::AtomicFlat; }
constexpr Direction direction_of(Op op) {
  return static_cast<Direction>((static_cast<int>(op) - static_cast<int>(Op::LoadGlobal)) % 3);
}
constexpr Op access_op(Op load, Direction direction) {
  return static_cast<Op>(static_cast<int>(load) + static_cast<int>(direction));
}

}  // namespace shaderd::ir
