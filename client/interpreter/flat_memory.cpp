// FLAT, GLOBAL and SCRATCH.

#include "interpreter/transfer.h"

namespace shaderd::interpreter {

void execute_flat(Wave& wave, const Instruction& inst) {
  const OpcodeInfo& op = inst.info();
  const unsigned bytes = access_bytes(inst);
  for (const unsigned lane : wave.active_lanes()) {
    const Int sum = wave.read(inst, inst.resource()) + wave.read(inst, inst.address(), lane) +
                    inst.memory.offset + (op.has(OpFlag::AddsLane) ? 4 * lane : 0);
    const uint64_t address = aligned(uint64_t(sum), inst, bytes);
    const uint64_t aperture = op.encoding == Encoding::Scratch ? kPrivateAperture
                              : op.encoding == Encoding::Flat  ? address >> 32
                                                               : 0;
    transfer(wave, inst, lane, [&](unsigned at, unsigned size) {
      const uint64_t offset = uint64_t{uint32_t(address)} + at;
      if (aperture == kSharedAperture) return wave.lds(offset, size);
      return aperture == kPrivateAperture ? wave.scratch(offset, size, lane)
                                          : wave.global(address + at, size);
    });
  }
}

}  // namespace shaderd::interpreter
