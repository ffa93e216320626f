#pragma once

#include <array>
#include <cstdint>

#include "shaderd/registers.h"

// Where the hardware keeps what a shader depends on, under AMD's names.
namespace shaderd::library::hardware {

struct Field {
  uint32_t space;
  uint32_t offset;
  uint32_t high = 31;
  uint32_t low = 0;

  constexpr Field bits(uint32_t high_bit, uint32_t low_bit) const {
    return {space, offset, high_bit, low_bit};
  }
  constexpr Field bit(uint32_t number) const { return bits(number, number); }
  constexpr Field operator+(uint32_t registers) const { return {space, offset + registers, high, low}; }
};

constexpr Field context(uint32_t offset) { return {SHADERD_SPACE_CONTEXT, offset}; }
constexpr Field shader(uint32_t offset) { return {SHADERD_SPACE_SHADER, offset}; }
constexpr Field user_config(uint32_t offset) { return {SHADERD_SPACE_USER_CONFIG, offset}; }

inline constexpr Field kCbShaderMask = context(0x8f);
inline constexpr Field kVgtMultiPrimIbResetIndx = context(0x103);
inline constexpr Field kSpiPsInputCntl = context(0x191);
inline constexpr Field kSpiPsInputEna = context(0x1b3);
inline constexpr Field kSpiPsInputAddr = context(0x1b4);
inline constexpr Field kSpiPsInControl = context(0x1b6);
inline constexpr Field kSpiBarycCntl = context(0x1b8);
inline constexpr Field kSpiTmpringSize = context(0x1ba);
inline constexpr Field kSpiShaderColFormat = context(0x1c5);
inline constexpr Field kCbBlend0Control = context(0x1e0);
inline constexpr Field kGeMaxOutputPerSubgroup = context(0x1ff);
inline constexpr Field kDbEqaa = context(0x201);
inline constexpr Field kDbShaderControl = context(0x203);
inline constexpr Field kPaSuScModeCntl = context(0x205);
inline constexpr Field kPaClVsOutCntl = context(0x207);
inline constexpr Field kPaSuPointSize = context(0x280);
inline constexpr Field kVgtHosMaxTessLevel = context(0x286);
inline constexpr Field kVgtHosMinTessLevel = context(0x287);
inline constexpr Field kVgtGsOnchipCntl = context(0x291);
inline constexpr Field kVgtGsOutPrimType = context(0x29b);
inline constexpr Field kVgtEsgsRingItemsize = context(0x2ab);
inline constexpr Field kVgtGsMaxVertOut = context(0x2ce);
inline constexpr Field kGeNggSubgrpCntl = context(0x2d3);
inline constexpr Field kVgtShaderStagesEn = context(0x2d5);
inline constexpr Field kVgtLsHsConfig = context(0x2d6);
inline constexpr Field kVgtTfParam = context(0x2db);
inline constexpr Field kVgtGsInstanceCnt = context(0x2e4);
inline constexpr Field kCbColor0Info = context(0x31c);
inline constexpr uint32_t kCbColorStride = 15;

inline constexpr Field kComputeDispatchInitiator = shader(SHADERD_COMPUTE_DISPATCH_INITIATOR);
inline constexpr Field kComputeNumThreadX = shader(0x207);

inline constexpr Field kVgtPrimitiveType = user_config(0x242).bits(5, 0);
inline constexpr Field kGeMultiPrimIbResetEn = user_config(0x24b).bit(0);
inline constexpr Field kVgtHsOffchipParam = user_config(0x24f);

// Of VGT_SHADER_STAGES_EN.
inline constexpr Field kHsEn = kVgtShaderStagesEn.bit(2);
inline constexpr Field kGsEn = kVgtShaderStagesEn.bit(5);
inline constexpr Field kGsFastLaunch = kVgtShaderStagesEn.bits(20, 19);
inline constexpr Field kPrimgenPassthruEn = kVgtShaderStagesEn.bit(25);

// The registers that every kind of program has, in different places.
struct Program {
  const char* name;
  Field code;  // PGM_LO, which PGM_HI follows
  Field rsrc1;
  Field rsrc2;
  Field user_data;
  uint32_t most_user_data;
  uint32_t fp16_overflow_bit;  // of rsrc1
  Field wave32;
  Field shared_vgprs;
  Field tmpring_size;
  // Merged programs alone have these, and their user data starts at s8.
  bool merged = false;
  Field back_code{};
  Field user_data_address{};
};

// By SHADERD_PROGRAM_*.
inline constexpr std::array<Program, 4> kPrograms{{
    {.name = "compute",
     .code = shader(0x20c),
     .rsrc1 = shader(0x212),
     .rsrc2 = shader(0x213),
     .user_data = shader(0x240),
     .most_user_data = 16,
     .fp16_overflow_bit = 26,
     .wave32 = kComputeDispatchInitiator.bit(15),
     .shared_vgprs = shader(0x228).bits(3, 0),
     .tmpring_size = shader(0x218)},
    {.name = "pixel",
     .code = shader(0x8),
     .rsrc1 = shader(0xa),
     .rsrc2 = shader(0xb),
     .user_data = shader(0xc),
     .most_user_data = 32,
     .fp16_overflow_bit = 29,
     .wave32 = kSpiPsInControl.bit(15),
     .shared_vgprs = shader(0xb).bits(31, 28),
     .tmpring_size = kSpiTmpringSize},
    {.name = "geometry",
     .code = shader(0xc8),
     .rsrc1 = shader(0x8a),
     .rsrc2 = shader(0x8b),
     .user_data = shader(0x8c),
     .most_user_data = 32,
     .fp16_overflow_bit = 31,
     .wave32 = kVgtShaderStagesEn.bit(22),
     .shared_vgprs = shader(0x8b).bits(31, 28),
     .tmpring_size = kSpiTmpringSize,
     .merged = true,
     .back_code = shader(0x88),
     .user_data_address = shader(0x82)},
    {.name = "hull",
     .code = shader(0x148),
     .rsrc1 = shader(0x10a),
     .rsrc2 = shader(0x10b),
     .user_data = shader(0x10c),
     .most_user_data = 32,
     .fp16_overflow_bit = 30,
     .wave32 = kVgtShaderStagesEn.bit(21),
     .shared_vgprs = shader(0x10b).bits(31, 28),
     .tmpring_size = kSpiTmpringSize,
     .merged = true,
     .back_code = shader(0x108),
     .user_data_address = shader(0x102)},
}};

}  // namespace shaderd::library::hardware
