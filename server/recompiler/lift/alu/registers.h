#pragma once

#include "recompiler/lift/lifter.h"

// Instructions that reach registers other than the ones they name.
namespace shaderd::alu {

// s_getreg, s_setreg, s_round_mode and s_denorm_mode.
void lift_hardware_register(Lifter& lifter, const Instruction& inst);

// None for most instructions.
uint32_t mode_bits_written(const Instruction& inst);

// What M0 adds to the numbers of an instruction's source and destination.
struct Displacement {
  ir::Value source = ir::kZero;
  ir::Value destination = ir::kZero;
  // An instruction with an index for each writes nothing if either is out of range.
  ir::Value writes = ir::kTrue;
};
Displacement displacement_of(Lifter& lifter, const Instruction& inst);

// The SGPR or VGPR `offset` places past operand code `code`. Past the last one, the first is read and
// nothing is written. A VGPR is read in all lanes. `lanes` write, and for an SGPR it is uniform.
ir::Value read_relative(Lifter& lifter, unsigned code, ir::Value offset);
void write_relative(Lifter& lifter, unsigned code, ir::Value offset, ir::Value value, ir::Value lanes);

}  // namespace shaderd::alu
