#pragma once

#include <functional>

#include "recompiler/lift/lifter.h"

// The lifter of each family of instructions. They refuse() what they cannot translate, and the caller
// adds the instruction's offset and words to the error.
namespace shaderd {

// SOP1, SOP2, SOPK, SOPC, s_round_mode and s_denorm_mode, less control flow and hints.
void lift_scalar_alu(Lifter& lifter, const Instruction& inst);
// VOP1, VOP2, VOPC, VOP3 and VOP3P, less those that lift_cross_lane takes.
void lift_vector_alu(Lifter& lifter, const Instruction& inst);
// Applies an instruction's modifiers around `operation`, whose second source may be absent.
void lift_vector_operation(Lifter& lifter, const Instruction& inst,
                           const std::function<ir::Value(ir::Value, ir::Value)>& operation);
// SMEM, DS, MUBUF, MTBUF, FLAT, GLOBAL and SCRATCH, less those that lift_cross_lane takes.
void lift_memory(Lifter& lifter, const Instruction& inst);
ir::Value read_lds_direct(Lifter& lifter);
void lift_image(Lifter& lifter, const Instruction& inst);

// Lane reads and writes, v_mbcnt, permlane, swizzle and permute. Returns false for any other opcode.
bool lift_cross_lane(Lifter& lifter, const Instruction& inst);
// s_wqm of a pixel shader's mask. Returns false for anything else.
bool lift_whole_quads(Lifter& lifter, const Instruction& inst);
// What the first of each four lanes holds.
ir::Value first_of_quad(Lifter& lifter, ir::Value data);
// Whether the result may show which lanes a wave has.
bool may_count_lanes(const Instruction& inst);

// Which source DPP moves between lanes.
unsigned dpp_operand(Opcode opcode);
// That source, and the lanes that write their result.
struct DppSource {
  ir::Value value;
  ir::Value lanes;
};
DppSource read_dpp_source(Lifter& lifter, const Instruction& inst);

}  // namespace shaderd
