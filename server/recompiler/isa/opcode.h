#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "common/request.h"

namespace shaderd {

enum class Opcode : uint16_t {
#define OP(mnemonic, ...) mnemonic,
#include "recompiler/isa/opcodes.def"
#undef OP
};

// An opcode's own encoding. VOP1, VOP2, VOPC and VINTRP opcodes have other forms too: see Form.
enum class Encoding : uint8_t {
  Sop1,
  Sop2,
  Sopk,
  Sopc,
  Sopp,
  Smem,
  Vop1,
  Vop2,
  Vopc,
  Vop3,
  Vop3p,
  Vintrp,
  Ds,
  Mubuf,
  Mtbuf,
  Mimg,
  Flat,
  Global,
  Scratch,
  Exp,
};

// B is raw bits, I signed, U unsigned and F floating point. Pk is two 16-bit values in a dword. A Mask has a
// bit for each lane. The 8-bit types occur only as the data of memory instructions.
// clang-format off
enum class OperandType : uint8_t {
  None,
  I8, U8,
  B16, I16, U16, F16,
  B32, I32, U32, F32, PkI16, PkU16, PkF16,
  B64, I64, U64, F64,
  B96, B128, B256, B512,
  Mask,
};
// clang-format on

// Of the whole operand, so 32 for a packed pair.
constexpr unsigned bit_width(OperandType type, unsigned wave_size = 64) {
  constexpr std::array<uint16_t, 22> kBits{0,  8,  8,  16, 16, 16, 16, 32, 32,  32,  32,
                                           32, 32, 32, 64, 64, 64, 64, 96, 128, 256, 512};
  return type == OperandType::Mask ? wave_size : kBits[static_cast<size_t>(type)];
}

constexpr unsigned dword_count(OperandType type, unsigned wave_size = 64) {
  return (bit_width(type, wave_size) + 31) / 32;
}

constexpr bool is_float(OperandType type) {
  using enum OperandType;
  return type == F16 || type == F32 || type == F64 || type == PkF16;
}

constexpr bool is_signed(OperandType type) {
  using enum OperandType;
  return type == I8 || type == I16 || type == I32 || type == I64 || type == PkI16;
}

constexpr bool is_packed(OperandType type) {
  return type >= OperandType::PkI16 && type <= OperandType::PkF16;
}

// Bits 0 to 3 say whether the comparison holds for less, equal, greater and unordered operands. So on floats
// Lt to Ordered are false for a NaN and the rest are true; integers use Never to Ge, and Always.
enum class Predicate : uint8_t {
  Never,
  Lt,
  Eq,
  Le,
  Gt,
  Ne,
  Ge,
  Ordered,
  Unordered,
  NotGe,
  NotNe,
  NotGt,
  NotLe,
  NotEq,
  NotLt,
  Always,
  Class,  // v_cmp_class
};

// The operand type tells signed, unsigned and float variants apart.
enum class AtomicOp : uint8_t {
  Swap,
  CompareSwap,  // DS: data() is compared and data1() stored. Elsewhere data() is {stored, compared}
  Add,
  Sub,
  ReverseSub,
  ClampedSub,
  Min,
  Max,
  And,
  Or,
  Xor,
  Increment,
  Decrement,
  MaskOr,
  Wrap,
  ConditionalSwap,
};

struct OpFlag {
  enum Bit : uint64_t {
    Privileged = 1ull << 0,    // means nothing outside a debugger or the kernel; only these may be refused
    Hint = 1ull << 1,          // changes no register or memory: waits, prefetches, what only a debugger sees
    Branch = 1ull << 2,        // simm16 is a branch offset
    Undocumented = 1ull << 3,  // found on the PS5 and unknown to LLVM

    Accumulates = 1ull << 4,     // the last source is the destination's old value
    WritesCarry = 1ull << 5,     // Instruction::carry is a second result
    ReadsMask = 1ull << 6,       // the last source is a lane mask
    Cmpx = 1ull << 7,            // the destination is EXEC
    ScalarResult = 1ull << 8,    // a vector instruction that writes an SGPR
    LiteralFactor = 1ull << 9,   // madmk: source 1 is the literal
    LiteralAddend = 1ull << 10,  // madak: source 2 is the literal
    NoVop3 = 1ull << 11,
    Mixed = 1ull << 12,  // each source is F16 or F32, by op_sel_hi
    Interpolates = 1ull << 13,

    Load = 1ull << 14,
    Store = 1ull << 15,
    Atomic = 1ull << 16,
    Formatted = 1ull << 17,     // converts count() components
    D16 = 1ull << 18,           // each value takes half a register; a load keeps the other half
    High = 1ull << 19,          // that half is the upper one (also v_fma_mixhi_f16)
    TwoAddresses = 1ull << 20,  // offset and offset1 count elements
    Stride64 = 1ull << 21,      // or 64 elements
    DataInMemory = 1ull << 22,  // _src2: the data is at a second address, so data() is absent
    AddsLane = 1ull << 23,      // addtid
    Private = 1ull << 24,       // s_scratch

    Sampler = 1ull << 25,
    Gather = 1ull << 26,
    TexelOffset = 1ull << 27,
    Bias = 1ull << 28,
    DepthCompare = 1ull << 29,
    Derivatives = 1ull << 30,
    Lod = 1ull << 31,  // a level of detail or a mip level follows the coordinates
    LodZero = 1ull << 32,
    LodClamp = 1ull << 33,
    G16 = 1ull << 34,
    Adjust = 1ull << 35,       // the S# has run-time values in bits 29:12 of word 3
    Unconverted = 1ull << 36,  // pck: texels are raw bits
    Coarse = 1ull << 37,       // cd: a quad takes the derivatives of its first lane
  };
};

struct OpcodeInfo {
  std::string_view name;
  uint64_t flags;
  uint16_t number;
  Encoding encoding;
  uint8_t chips;  // a bit for each Chip
  OperandType dst;
  std::array<OperandType, 3> src;
  uint8_t detail;

  // Whether any of the OpFlag bits is set.
  constexpr bool has(uint64_t bits) const { return (flags & bits) != 0; }
  constexpr bool exists_on(Chip chip) const { return (chips >> static_cast<unsigned>(chip) & 1) != 0; }

  constexpr Predicate predicate() const { return static_cast<Predicate>(detail); }  // of a comparison
  constexpr AtomicOp atomic() const { return static_cast<AtomicOp>(detail); }
  // The components of a Formatted access, or the texels of an image's by2, by4, pck2 or pck4 access.
  constexpr unsigned count() const { return detail; }
};

inline constexpr size_t kOpcodeCount = 0
#define OP(...) +1
#include "recompiler/isa/opcodes.def"
#undef OP
    ;

extern const std::array<OpcodeInfo, kOpcodeCount> kOpcodeTable;

inline const OpcodeInfo& info(Opcode opcode) { return kOpcodeTable[static_cast<size_t>(opcode)]; }

// As the ISA manuals spell it, such as "VOP3P".
std::string_view name_of(Encoding encoding);

// Encoding::Vop3 also finds the opcodes promoted to it, by their VOP3 numbers.
std::optional<Opcode> find_opcode(Chip chip, Encoding encoding, unsigned number);

// The number that a VOP1, VOP2, VOPC or VINTRP opcode has in the VOP3 encoding.
constexpr std::optional<unsigned> promoted_number(const OpcodeInfo& op) {
  if (op.has(OpFlag::NoVop3)) return std::nullopt;
  switch (op.encoding) {
  case Encoding::Vopc: return op.number;
  case Encoding::Vop2: return op.number + 0x100;
  case Encoding::Vop1: return op.number + 0x180;
  case Encoding::Vintrp: return op.number + 0x200;
  default: return std::nullopt;
  }
}

}  // namespace shaderd
