#include "check/encoding.h"

#include <fmt/core.h>

namespace shaderd::check {

void emit_move(Words& code, unsigned destination, Source source) {
  code.push_back(destination >= operand::kVgpr0
                     ? 0x7e000000 | (destination - operand::kVgpr0) << 17 |
                           info(Opcode::v_mov_b32).number << 9 | source.code
                     : 0xbe800000 | destination << 16 | info(Opcode::s_mov_b32).number << 8 | source.code);
  if (source.code == operand::kLiteral) code.push_back(source.literal);
}

void emit_vector(Words& code, Opcode opcode, unsigned vgpr, std::initializer_list<Source> sources) {
  const OpcodeInfo& op = info(opcode);
  code.push_back(0xd4000000 | promoted_number(op).value_or(op.number) << 16 | vgpr);
  const size_t second = code.size();
  code.push_back(0);
  for (unsigned shift = 0; const Source& source : sources) {
    code[second] |= source.code << shift;
    if (source.code == operand::kLiteral) code.push_back(source.literal);
    shift += 9;
  }
}

void emit_store_pair(Words& code, unsigned data_vgpr, unsigned offset_vgpr, unsigned buffer_sgpr) {
  constexpr uint32_t kOffen = 1 << 12;
  code.push_back(0xe0000000 | info(Opcode::buffer_store_dwordx2).number << 18 | kOffen);
  code.push_back(uint32_t{operand::kZero} << 24 | buffer_sgpr / 4 << 16 | data_vgpr << 8 | offset_vgpr);
}

std::string register_name(unsigned code) {
  switch (code) {
  case operand::kVccLo: return "vcc_lo";
  case operand::kVccHi: return "vcc_hi";
  case operand::kM0: return "m0";
  case operand::kExecLo: return "exec_lo";
  case operand::kExecHi: return "exec_hi";
  case operand::kScc: return "scc";
  default:
    return code >= operand::kVgpr0 ? fmt::format("v{}", code - operand::kVgpr0) : fmt::format("s{}", code);
  }
}

}  // namespace shaderd::check
