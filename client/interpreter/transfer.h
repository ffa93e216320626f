#pragma once

#include <functional>

#include "interpreter/units.h"

// What the memory units have in common once they know the address.
namespace shaderd::interpreter {

// Gives `size` bytes, from byte `offset` of a lane's access on.
using Locate = std::function<Cell(unsigned offset, unsigned size)>;

// The bytes that an unformatted instruction moves for each lane.
unsigned access_bytes(const Instruction& inst);

// An address loses the bits below its access's size, up to a dword, or two for an atomic.
uint64_t aligned(uint64_t address, const Instruction& inst, unsigned size);

// One lane's unformatted load, store or atomic. All but an atomic go dword by dword.
void transfer(Wave& wave, const Instruction& inst, unsigned lane, const Locate& locate);

// Puts a loaded value where the instruction says: in registers, in half of one, or in LDS.
void deliver(Wave& wave, const Instruction& inst, unsigned lane, Int value);

// Does an atomic as wide as `type`, and returns the old value. Only a compare-and-swap, which compares with
// `data`, and DS's mskor and wrap have a `second` datum.
Int apply_atomic(const Wave& wave, unsigned lane, AtomicOp op, OperandType type, const Cell& cell, Int data,
                 Int second = 0);

// The same outside DS, where a compare-and-swap's data is what to store and then what to compare with.
Int apply_memory_atomic(const Wave& wave, unsigned lane, AtomicOp op, OperandType type, const Cell& cell,
                        Int data);

}  // namespace shaderd::interpreter
