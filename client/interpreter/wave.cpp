#include "interpreter/wave.h"

#include <algorithm>

namespace shaderd::interpreter {

Group::Group(Machine& machine, uint32_t lds_bytes) : lds((lds_bytes + 3) & ~3U) {
  machine.leave_undefined(std::as_writable_bytes(std::span(lds)));
}

Wave& Wave::launch(Machine& machine, Program& program, Group& group) {
  const ShaderInfo& shader = program.shader;
  const auto index = unsigned(group.waves.size());
  Wave& wave = *group.waves.emplace_back(new Wave{machine, program, group, index});
  wave.pc = program.inputs.code_address;
  wave.mode = {shader.float_mode | shader.dx10_clamp << 8 | shader.ieee_mode << 9 |
               shader.fp16_overflow << 23};
  wave.private_memory.resize(size_t{shader.scratch_bytes} * wave.size());
  machine.leave_undefined(std::as_writable_bytes(std::span(wave.private_memory)));
  machine.leave_undefined(std::as_writable_bytes(std::span(wave.vgprs)));
  machine.leave_undefined(std::as_writable_bytes(std::span(wave.sgprs).first(operand::kTtmp0)));
  machine.leave_undefined(std::as_writable_bytes(std::span(wave.sgprs).subspan(operand::kM0, 1)));
  wave.scc = bit(wave.m0(), 0);
  std::ranges::copy(program.inputs.user_data, &wave.sgprs[shader.user_data_base]);
  return wave;
}

void Wave::set_sgpr(unsigned code, uint32_t value) {
  if (code < operand::kTtmp0 || code == operand::kM0 || code >= operand::kExecLo) sgprs[code] = value;
}

Int Wave::read(const Instruction& inst, const Operand& source, unsigned lane) const {
  if (source.code == operand::kNull || !source.present()) return 0;
  const unsigned count = dwords(source);
  if (source.is_vgpr() || source.is_scalar_register()) {
    Int value = 0;
    for (unsigned i = count; i-- > 0;)
      value = value << 32 | (source.is_vgpr() ? vgpr(source.vgpr() + i, lane) : sgprs[source.code + i]);
    return value;
  }
  const auto cut = [&](Int value) { return field(value, 0, 32 * count); };
  if (source.is_constant()) return cut(inst.constant_bits(source));
  switch (source.code) {
  case operand::kScc: return scc;
  case operand::kVccz: return vcc() == 0;
  case operand::kExecz: return exec() == 0;
  case operand::kSharedBase: return cut(Int{kSharedAperture} << 32);
  case operand::kSharedLimit: return cut(Int{kSharedAperture} << 32 | ones(32));
  case operand::kPrivateBase: return cut(Int{kPrivateAperture} << 32);
  case operand::kPrivateLimit: return cut(Int{kPrivateAperture} << 32 | ones(32));
  case operand::kLdsDirect: {
    // M0 has the address, then the logarithm of the size, then whether it is signed.
    const unsigned bytes = std::min(1U << field(m0(), 16, 2), 4U);
    const Int value = lds(m0() & 0xffff & -bytes, bytes).load();
    return cut(bit(m0(), 18) ? signed_field(value, 0, 8 * bytes) : value);
  }
  default: return 0;
  }
}

void Wave::write(const Operand& destination, Int value, unsigned lane) {
  if (destination.code == operand::kNull) return;
  for (unsigned i = 0; i < dwords(destination); ++i, value >>= 32) {
    if (destination.is_vgpr()) {
      vgpr(destination.vgpr() + i, lane) = uint32_t(value);
    } else {
      set_sgpr(destination.code + i, uint32_t(value));
    }
  }
}

std::vector<unsigned> Wave::active_lanes() const {
  std::vector<unsigned> lanes;
  lanes.reserve(size());
  for (uint64_t rest = exec(); rest != 0; rest &= rest - 1) lanes.push_back(std::countr_zero(rest));
  if (machine.choices().order == Choices::Order::Reverse) std::ranges::reverse(lanes);
  if (machine.choices().order == Choices::Order::Shuffled) std::ranges::shuffle(lanes, machine.random);
  return lanes;
}

void Wave::store(const Cell& cell, Int value, unsigned lane) const {
  cell.store(value);
  if (Observer* observer = machine.options.observer; observer && cell.address && !cell.bytes.empty())
    observer->stored(author(lane), *cell.address, cell.bytes.size());
}

Cell Wave::lds(uint64_t address, unsigned bytes) const {
  group.uses_lds = true;
  return Cell::within(group.lds, address, bytes);
}

Cell Wave::scratch(uint64_t address, unsigned bytes, unsigned lane) {
  const size_t each = program.shader.scratch_bytes;
  return Cell::within(std::span(private_memory).subspan(lane * each, each), address, bytes);
}

Cell Wave::global(uint64_t address, unsigned bytes) const {
  const Cell cell = machine.memory.cell(address, bytes);
  constexpr size_t kFaultsKept = 16;
  if (cell.bytes.empty() && machine.faults.size() < kFaultsKept) machine.faults.push_back(*cell.address);
  return cell;
}

void Wave::allow(const Leeway& leeway) const {
  if (machine.options.observer) machine.options.observer->estimated(leeway);
}

}  // namespace shaderd::interpreter
