// LDS and GDS.

#include "interpreter/transfer.h"

namespace shaderd::interpreter {
namespace {

// M0 holds the base of the shader's part of GDS in its upper half, and the size in its lower.
Cell shared_cell(const Wave& wave, const Instruction& inst, uint32_t address, unsigned size) {
  const uint64_t start = aligned(address, inst, size);
  if (!inst.memory.gds) return wave.lds(start, size);
  return start + size <= (wave.m0() & 0xffff)
             ? Cell::within(wave.machine.gds, (wave.m0() >> 16) + start, size)
             : Cell{};
}

// One access for the whole wave, whose lanes all get the old value.
void update_counter(Wave& wave, const Instruction& inst) {
  const bool ordered = inst.opcode == Opcode::ds_ordered_count;
  if (ordered && bit(inst.memory.offset, 8))
    wave.released_counters |= uint64_t{1} << (inst.memory.offset & 0xfc) / 4;
  if (wave.exec() == 0) return;
  const uint32_t offset = ordered ? inst.memory.offset & 0xfc : inst.memory.offset;
  const Cell cell = ordered || inst.memory.gds
                        ? Cell::within(wave.machine.gds, ((wave.m0() >> 16) + offset) & ~3U, 4)
                        : wave.lds(((wave.m0() & 0xffff) + offset) & ~3U, 4);
  const Int old = cell.load();
  if (ordered) {
    const Int value = wave.read(inst, inst.address(), std::countr_zero(wave.exec()));
    cell.store(bit(inst.memory.offset, 12) ? value : old + value);
  } else {
    cell.store(old + std::popcount(wave.exec()) * (inst.opcode == Opcode::ds_append ? 1 : -1));
  }
  for (const unsigned lane : wave.active_lanes()) wave.write(inst.dst, old, lane);
}

// Every lane's first access comes before any lane's second.
void access_two_addresses(Wave& wave, const Instruction& inst) {
  const OpcodeInfo& op = inst.info();
  const unsigned size = access_bytes(inst) / (op.has(OpFlag::Store) ? 1 : 2);
  const std::array<uint32_t, 2> offsets{uint32_t(inst.memory.offset), inst.memory.offset1};
  const unsigned accesses = op.has(OpFlag::Store) && offsets[0] == offsets[1] ? 1 : 2;
  const std::vector<unsigned> lanes = wave.active_lanes();
  PerLane<Int> results{};
  for (unsigned i = 0; i < accesses; ++i) {
    const uint32_t offset = offsets[i] * size * (op.has(OpFlag::Stride64) ? 64 : 1);
    for (const unsigned lane : lanes) {
      const Cell cell =
          shared_cell(wave, inst, uint32_t(wave.read(inst, inst.address(), lane)) + offset, size);
      results[lane] |= cell.load() << 8 * size * i;
      if (!op.has(OpFlag::Load)) cell.store(wave.read(inst, i == 0 ? inst.data() : inst.data1(), lane));
    }
  }
  for (const unsigned lane : lanes) wave.write(inst.dst, results[lane], lane);
}

// The distance to the data is a signed count of dwords: in the offset, or with its top bit set in the
// address's bits from 17 up.
void combine_in_memory(Wave& wave, const Instruction& inst, unsigned lane) {
  const OpcodeInfo& op = inst.info();
  const unsigned size = access_bytes(inst);
  const Int given = wave.read(inst, inst.address(), lane);
  const bool in_address = bit(inst.memory.offset, 15);
  const auto target = uint32_t(in_address ? given & 0x1ffff : given);
  const Int distance = in_address ? signed_field(given, 17, 15) : signed_field(inst.memory.offset, 0, 15);
  const Int data = shared_cell(wave, inst, uint32_t(target + 4 * distance), size).load();
  apply_atomic(wave, lane, op.atomic(), op.src[1], shared_cell(wave, inst, target, size), data);
}

void access_one_address(Wave& wave, const Instruction& inst, unsigned lane) {
  const Int base = inst.info().has(OpFlag::AddsLane) ? (wave.m0() & 0xffff) + 4 * lane
                                                     : wave.read(inst, inst.address(), lane);
  const Cell whole = shared_cell(wave, inst, uint32_t(base + inst.memory.offset), access_bytes(inst));
  transfer(wave, inst, lane, [&](unsigned at, unsigned size) { return Cell::within(whole.bytes, at, size); });
}

}  // namespace

void execute_data_share(Wave& wave, const Instruction& inst) {
  const OpcodeInfo& op = inst.info();
  if (!op.has(OpFlag::Load | OpFlag::Store | OpFlag::Atomic)) return update_counter(wave, inst);
  if (op.has(OpFlag::TwoAddresses)) return access_two_addresses(wave, inst);
  for (const unsigned lane : wave.active_lanes())
    op.has(OpFlag::DataInMemory) ? combine_in_memory(wave, inst, lane) : access_one_address(wave, inst, lane);
}

}  // namespace shaderd::interpreter
