#pragma once

#include "recompiler/lift/lifter.h"

// Each counter of ds_ordered_count serves waves in the order of their launch. A wave has the turn until it
// releases the counter, or ends. These do nothing in a stage that has no such order.
namespace shaderd {

inline uint32_t counter_of(const Instruction& inst) { return (inst.memory.offset & 0xfc) / 4; }

// Gives the wave its number, from its group's. Returns the group's id on each axis.
std::array<ir::Value, 3> number_waves(Lifter& lifter, ir::Value group_number);
void await_turn(Lifter& lifter, uint32_t counter);
void pass_turn(Lifter& lifter, uint32_t counter);
void pass_remaining_turns(Lifter& lifter);

}  // namespace shaderd
