#pragma once

#include <string_view>

#include "interpreter/wave.h"

// The hardware's units, one for each chapter of AMD's manual. Each carries out one instruction for a whole
// wave.
namespace shaderd::interpreter {

// Program flow. It runs the instruction at the wave's pc, through the other units if need be.
void step(Wave& wave);

void execute_scalar_alu(Wave& wave, const Instruction& inst);
void execute_vector_alu(Wave& wave, const Instruction& inst);
void execute_scalar_memory(Wave& wave, const Instruction& inst);
void execute_buffer(Wave& wave, const Instruction& inst);
void execute_image(Wave& wave, const Instruction& inst);
void execute_ray(Wave& wave, const Instruction& inst);
void execute_flat(Wave& wave, const Instruction& inst);
void execute_data_share(Wave& wave, const Instruction& inst);
// Instructions that reach other lanes, or other registers than they name. False for any other.
bool execute_move(Wave& wave, const Instruction& inst);

// For DPP, the lane that `lane` reads from, or -1 if that is outside its row.
int dpp_source(const Instruction& inst, int lane);

inline bool mentions(const Instruction& inst, std::string_view part) {
  return inst.info().name.find(part) != std::string_view::npos;
}

// Drops a mnemonic's last part if that is a type, such as "_f32". Returns whether it did.
inline bool drop_type(std::string_view& name) {
  const size_t at = name.rfind('_');
  if (at == std::string_view::npos || name.size() < at + 3 || name[at + 2] > '9') return false;
  name = name.substr(0, at);
  return true;
}

template <typename Number>
bool holds(Predicate predicate, Number x, Number y) {
  return bit(static_cast<unsigned>(predicate), x < y ? 0 : x == y ? 1 : x > y ? 2 : 3);
}

inline Int extend(Int bits, OperandType type) {
  return is_signed(type) ? signed_field(bits, 0, bit_width(type)) : field(bits, 0, bit_width(type));
}

}  // namespace shaderd::interpreter
