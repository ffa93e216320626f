#pragma once

#include <array>
#include <cstdint>

#include "recompiler/isa/opcode.h"

namespace shaderd {

// The hardware's 9-bit source codes. Destinations use the same numbers.
namespace operand {
inline constexpr uint16_t kSgprCount = 106;
inline constexpr uint16_t kVccLo = 106;
inline constexpr uint16_t kVccHi = 107;
inline constexpr uint16_t kTtmp0 = 108;  // to 123; outside a trap handler they read zero and ignore writes
inline constexpr uint16_t kM0 = 124;
inline constexpr uint16_t kNull = 125;  // of any width
inline constexpr uint16_t kExecLo = 126;
inline constexpr uint16_t kExecHi = 127;
inline constexpr uint16_t kZero = 128;      // to 192: 0 to 64
inline constexpr uint16_t kMinusOne = 193;  // to 208: -1 to -16
inline constexpr uint16_t kMinusSixteen = 208;
inline constexpr uint16_t kSharedBase = 235;
inline constexpr uint16_t kSharedLimit = 236;
inline constexpr uint16_t kPrivateBase = 237;
inline constexpr uint16_t kPrivateLimit = 238;
inline constexpr uint16_t kPopsExitingWaveId = 239;
inline constexpr uint16_t kHalf = 240;  // to 247: 0.5, -0.5, 1, -1, 2, -2, 4, -4
inline constexpr uint16_t kInverseTwoPi = 248;
inline constexpr uint16_t kVccz = 251;
inline constexpr uint16_t kExecz = 252;
inline constexpr uint16_t kScc = 253;
inline constexpr uint16_t kLdsDirect = 254;
inline constexpr uint16_t kLiteral = 255;
inline constexpr uint16_t kVgpr0 = 256;
inline constexpr uint16_t kVgprCount = 256;
}  // namespace operand

enum class Select : uint8_t { Dword, Byte0, Byte1, Byte2, Byte3, Word0, Word1 };

// A source is read in this order: take `select` from the dword, zero-extended unless `sext`; keep as many low
// bits as the type has; apply `abs`; apply `neg`.
struct Operand {
  uint16_t code = 0;  // of the first register
  OperandType type = OperandType::None;
  Select select : 3 = Select::Dword;
  bool sext : 1 = false;
  bool abs : 1 = false;
  bool neg : 1 = false;     // of a packed pair, the low half alone
  bool neg_hi : 1 = false;  // the high half of a packed pair

  constexpr bool present() const { return type != OperandType::None; }
  constexpr bool is_vgpr() const { return code >= operand::kVgpr0; }
  constexpr unsigned vgpr() const { return code - operand::kVgpr0; }
  // An SGPR, VCC, a trap register, M0, null or EXEC.
  constexpr bool is_scalar_register() const { return code <= operand::kExecHi; }
  constexpr bool is_literal() const { return code == operand::kLiteral; }
  constexpr bool is_inline_integer() const {
    return code >= operand::kZero && code <= operand::kMinusSixteen;
  }
  constexpr bool is_inline_float() const { return code >= operand::kHalf && code <= operand::kInverseTwoPi; }
  constexpr bool is_constant() const { return is_inline_integer() || is_inline_float() || is_literal(); }
};

// How an instruction was encoded. Only DPP has a meaning that the operands do not already carry.
enum class Form : uint8_t { Native, Promoted, Sdwa, Dpp16, Dpp8 };

// What becomes of the destination's bits outside `dst.select`. SignExtend zeroes those below it.
enum class DstUnused : uint8_t { Zero, SignExtend, Preserve };

enum class OutputModifier : uint8_t { None, Times2, Times4, Half };

// Of the SOP, VOP and VINTRP encodings.
struct AluFields {
  uint32_t literal;
  uint32_t dpp_control;  // DPP16: the 9-bit control. DPP8: eight 3-bit lane selects
  uint16_t simm16;       // SOPK and SOPP. For v_interp_mov_f32, the parameter: 0 P10, 1 P20, 2 P0
  // Bit n picks the half of packed source n that feeds the low (op_sel) or high (op_sel_hi) result. For other
  // types the operands already say what these bits do.
  uint8_t op_sel;
  uint8_t op_sel_hi;
  bool clamp : 1;
  OutputModifier omod : 2;
  DstUnused dst_unused : 2;
  bool bound_control : 1;   // DPP16 and permlane: an invalid source lane gives zero, not a skipped write
  bool fetch_inactive : 1;  // DPP and permlane
  bool attribute_high : 1;  // 16-bit interpolation
  uint8_t row_mask : 4;
  uint8_t bank_mask : 4;
  uint8_t attribute : 6;
  uint8_t channel : 2;
};

// Of SMEM, DS, MUBUF, MTBUF, FLAT, GLOBAL and SCRATCH.
struct MemoryFields {
  int32_t offset;   // in bytes. DS: all 16 bits, or with TwoAddresses the first offset, unscaled
  uint8_t offset1;  // DS with TwoAddresses
  uint8_t format;   // MTBUF: the unified format. s_atc_probe: the probe's mode
  bool offen, idxen, glc, slc, dlc, lds, tfe, gds;
};

enum class ImageDim : uint8_t { D1, D2, D3, Cube, D1Array, D2Array, D2Msaa, D2MsaaArray };

struct ImageFields {
  std::array<uint8_t, 12> nsa;  // see Instruction::image_address
  uint8_t address_count;        // the dwords that the opcode, `dim` and `a16` call for
  uint8_t dmask : 4;
  ImageDim dim : 3;
  bool unorm : 1;
  bool glc : 1, slc : 1, dlc : 1, r128 : 1, a16 : 1, d16 : 1, tfe : 1, lwe : 1;
};

struct ExportFields {
  uint8_t target;
  uint8_t enable;
  bool compressed, done, valid_mask;
};

// One decoded instruction. An operand that it lacks is not present().
//
// ALU operands are in assembly order whatever the form, with the implicit ones spelled out:
//   SOP1, SOP2, SOPC  SCC and the EXEC of saveexec are not operands.
//   SOPK      The immediate is a literal, extended as its type says: src[0] of s_movk and s_cmovk, and src[1]
//             of s_cmpk, s_addk and s_mulk. Any register that is read is src[0].
//   VOP       VCC is spelled out as `dst` of a comparison, as `carry`, and as the last source of ReadsMask
//             opcodes (src[3] of v_div_fmas). `dst` of v_cmpx is EXEC. The accumulator is the last source.
//             madmk is src[0] * literal + src[2]. A 16-bit `dst` has a `select` and keeps its other half,
//             unless SDWA says otherwise. Sources of v_fma_mix have their real type, F16 or F32.
//   VINTRP    src[0] is the I or J coordinate and src[1] the partial result, in the VOP3 opcodes too.
//
// Memory instructions share four slots, and `dst` is present if a value returns to registers:
//             address()              data()   resource()                    src[3]
//   SMEM      -                      SGPRs    64-bit base, or V#            soffset(), null for none
//   DS        VGPR                   VGPRs    data1(): the second datum     -
//   M*BUF     index, then offset     VGPRs    V#                            soffset()
//   MIMG      see image_address()    VGPRs    T#, B128 with r128            sampler()
//   FLAT      64-bit address         VGPRs    -                             -
//   GLOBAL    that, or with a base   VGPRs    64-bit base, if any           -
//             a 32-bit offset
//   SCRATCH   offset, if any         VGPRs    offset, if any                -
// The types of `dst` and data() are those in memory: U8 for a byte, U32 for an unsigned atomic. With `tfe` or
// `lwe`, a status dword follows `dst`. The value of ds_swizzle_b32 and ds_ordered_count is address().
//
// EXP: src[n] is channel n if enabled. Compressed, src[0] holds channels 0 and 1, and src[1] the other two.
struct Instruction {
  Opcode opcode{};
  Form form = Form::Native;
  uint8_t size = 0;     // in words
  uint32_t offset = 0;  // in bytes, from the start of the code
  Operand dst;
  Operand carry;
  std::array<Operand, 4> src;
  union {
    AluFields alu{};
    MemoryFields memory;
    ImageFields image;
    ExportFields exp;
  };

  const OpcodeInfo& info() const { return shaderd::info(opcode); }

  const Operand& address() const { return src[0]; }
  const Operand& data() const { return src[1]; }
  const Operand& data1() const { return src[2]; }
  const Operand& resource() const { return src[2]; }
  const Operand& soffset() const { return src[3]; }
  const Operand& sampler() const { return src[3]; }

  // The VGPR (0 to 255) that holds address dword `index`. A T# may call for more than `address_count`, so any
  // index gives some valid register.
  unsigned image_address(unsigned index) const;

  // The word index that a Branch opcode leads to, which may lie outside the code.
  int64_t branch_target() const { return int64_t{offset / 4} + size + static_cast<int16_t>(alu.simm16); }

  // What an inline constant or the literal supplies to `source`, before its select and modifiers: 64 bits for
  // a 64-bit type or a Mask, otherwise 32.
  uint64_t constant_bits(const Operand& source) const;
};

static_assert(sizeof(Instruction) == 48);

}  // namespace shaderd
