#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#include "recompiler/isa/instruction.h"

// The few instructions that get written into a guest program.
namespace shaderd::check {

using Words = std::vector<uint32_t>;

inline constexpr uint32_t kNop = 0xbf800000;
inline constexpr uint32_t kBranch = 0xbf820000;

// An operand code, or a constant. An instruction takes one literal at most.
struct Source {
  static Source vgpr(unsigned index) { return {operand::kVgpr0 + index}; }
  static Source constant(uint32_t value) {
    return value <= 64 ? Source{operand::kZero + value} : Source{operand::kLiteral, value};
  }

  unsigned code = 0;
  uint32_t literal = 0;
};

// To an SGPR or a VGPR, by its operand code.
void emit_move(Words& code, unsigned destination, Source source);
void emit_vector(Words& code, Opcode opcode, unsigned vgpr, std::initializer_list<Source> sources);
// Two VGPRs, through a V# at the byte offset in another.
void emit_store_pair(Words& code, unsigned data_vgpr, unsigned offset_vgpr, unsigned buffer_sgpr);

// Such as "v7" or "vcc_lo".
std::string register_name(unsigned code);

}  // namespace shaderd::check
