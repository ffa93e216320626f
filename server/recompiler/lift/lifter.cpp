#include "recompiler/lift/lifter.h"

#include <algorithm>
#include <bit>

#include "recompiler/ir/memory.h"
#include "recompiler/lift/alu/registers.h"
#include "recompiler/lift/families.h"
#include "recompiler/lift/turns.h"
#include "recompiler/support/refusal.h"

namespace shaderd {
namespace {

using ir::kPrivateAperture;
using ir::kSharedAperture;
using ir::Op;
using ir::Value;

// An invalidation of the scalar cache announces that something else has stored.
bool changes_scalar_memory(const Instruction& inst) {
  const OpcodeInfo& op = inst.info();
  return op.encoding == Encoding::Smem &&
         (op.has(OpFlag::Store | OpFlag::Atomic) || inst.opcode == Opcode::s_dcache_inv);
}

// The trap registers and null, which read zero and ignore writes.
bool is_inert(unsigned code) {
  return code >= operand::kTtmp0 && code <= operand::kNull && code != operand::kM0;
}

uint32_t mode_at_entry(const ShaderInfo& shader) {
  return (shader.float_mode & 0xff) | uint32_t{shader.dx10_clamp} << 8 | uint32_t{shader.ieee_mode} << 9 |
         uint32_t{shader.fp16_overflow} << 23;
}

}  // namespace

void Lifter::begin(const ShaderInfo& shader, std::span<const Instruction> instructions) {
  shader_ = &shader;
  variables_.declare_bool(kScc);
  variables_.begin(b, kSpill0 + kSpillSlots);
  entry_mode_ = b.constant(mode_at_entry(shader));
  bool writes_lanes = false;
  for (const Instruction& inst : instructions) {
    writes_lanes |= inst.opcode == Opcode::v_writelane_b32;
    has_scalar_stores_ |= changes_scalar_memory(inst);
    writes_memory_ |= inst.info().has(OpFlag::Store | OpFlag::Atomic) || inst.info().encoding == Encoding::Ds;
    if (inst.info().encoding <= Encoding::Sopp) varying_mode_bits_ |= alu::mode_bits_written(inst);
    if (inst.opcode == Opcode::ds_ordered_count) ordered_counters_ |= uint64_t{1} << counter_of(inst);
  }
  if (writes_lanes) find_spills(instructions);
  if (varying_mode_bits_ != 0) variables_.write(kMode, entry_mode_);
}

// Bits that nothing writes come from the entry, so that a loop which puts MODE back leaves it a constant.
void Lifter::set_mode(uint32_t mask, Value bits) {
  const Value others =
      b.bit_or(b.bit_and(mode(), varying_mode_bits_ & ~mask), b.bit_and(entry_mode_, ~varying_mode_bits_));
  variables_.write(kMode, b.bit_or(others, b.bit_and(bits, mask)));
}

void Lifter::find_spills(std::span<const Instruction> instructions) {
  uint32_t slots = 0;
  for (const Instruction& inst : instructions) {
    if (inst.opcode != Opcode::v_writelane_b32 || !inst.src[1].is_constant() || slots == kSpillSlots)
      continue;
    const uint64_t lane = uint64_t{1} << (inst.constant_bits(inst.src[1]) & (shader_->wave_size - 1));
    uint64_t& lanes = spills_[inst.dst.vgpr()].lanes;
    slots += (lanes & lane) == 0 ? 1 : 0;
    lanes |= lane;
  }
  Variables::Name name = kSpill0;
  for (unsigned vgpr = 0; name < kSpill0 + slots; ++vgpr) {
    spills_[vgpr].first = name;
    for (uint64_t lanes = spills_[vgpr].lanes; lanes != 0; lanes &= lanes - 1) {
      variables_.declare_lane(name++, kVgpr0 + vgpr, std::countr_zero(lanes));
    }
  }
}

Value Lifter::read(const Instruction& inst, const Operand& source, unsigned index) {
  if (source.is_vgpr()) return vector(source.vgpr() + index);
  if (source.code == operand::kNull) return ir::kZero;
  if (source.is_scalar_register()) return scalar(source.code + index);
  if (source.is_constant()) return b.constant(index < 2 ? inst.constant_bits(source) >> 32 * index : 0);
  return special_source(source.code, index);
}

Value Lifter::special_source(unsigned code, unsigned index) {
  const auto flag = [&](Value truth) { return index == 0 ? b.select(truth, 1, 0) : ir::kZero; };
  const auto aperture = [&](uint32_t low, uint32_t high) { return b.constant(index == 0 ? low : high); };
  switch (code) {
  case operand::kScc: return flag(scc());
  case operand::kVccz: return flag(b.logical_not(any_bit(operand::kVccLo)));
  case operand::kExecz: return flag(b.logical_not(any_bit(operand::kExecLo)));
  case operand::kSharedBase: return aperture(0, kSharedAperture);
  case operand::kSharedLimit: return aperture(~0U, kSharedAperture);
  case operand::kPrivateBase: return aperture(0, kPrivateAperture);
  case operand::kPrivateLimit: return aperture(~0U, kPrivateAperture);
  case operand::kLdsDirect: return read_lds_direct(*this);
  case operand::kPopsExitingWaveId: return ir::kZero;
  default: refuse(ErrorCode::Unsupported, "source operand {} is not supported", code);
  }
}

void Lifter::write(const Operand& destination, Value value, unsigned index) {
  if (destination.is_vgpr()) {
    set_vector(destination.vgpr() + index, value);
  } else if (destination.code != operand::kNull) {
    set_scalar(destination.code + index, value);
  }
}

Value Lifter::scalar(unsigned code) { return is_inert(code) ? ir::kZero : variables_.read(code); }

void Lifter::set_scalar(unsigned code, Value value) {
  if (code >= operand::kExecLo) exec_block_ = kNoBlock;
  if (!is_inert(code)) variables_.write(code, value);
}

Value Lifter::vector(unsigned vgpr) {
  const Value value = vector_in_all_lanes(vgpr);
  if (b[value].op != Op::Select) return value;
  const Value active = exec();
  const ir::Inst& choice = b[value];
  if (choice.args[0] == active) return choice.args[1];
  return b[active].op == Op::LogicalNot && choice.args[0] == b[active].args[0] ? choice.args[2] : value;
}

void Lifter::set_vector_where(Value lanes, unsigned vgpr, Value value) {
  if (is_wave64() && shader_->first_shared_vgpr != 0 && vgpr >= shader_->first_shared_vgpr) {
    // Both halves keep a copy. The high half runs second, so its write wins.
    const Value twin = b.bit_xor(b.lane_id(), 32);
    const Value twin_writes = b.not_equal(b.shuffle({64}, b.select(lanes, 1, 0), twin), 0);
    const Value overruled = b.logical_and(twin_writes, b.uless(b.lane_id(), 32));
    const Value own = b.logical_and(lanes, b.logical_not(overruled));
    value = b.select(own, value, b.shuffle({64}, value, twin));
    lanes = b.logical_or(lanes, twin_writes);
  }
  replace_vector(vgpr, lanes == ir::kTrue ? value : b.select(lanes, value, vector_in_all_lanes(vgpr)));
}

void Lifter::replace_vector(unsigned vgpr, Value value) {
  variables_.write(kVgpr0 + vgpr, value);
  const auto [lanes, first] = spills_[vgpr];
  for (int slot = lanes == 0 ? 0 : std::popcount(lanes); slot > 0; --slot)
    variables_.forget(first + slot - 1);
}

std::optional<Variables::Name> Lifter::spill_slot(unsigned vgpr, Value lane) const {
  const auto number = b.constant_of(lane);
  const auto [lanes, first] = spills_[vgpr];
  if (!number || (lanes >> *number & 1) == 0) return std::nullopt;
  return first + std::popcount(lanes & ((uint64_t{1} << *number) - 1));
}

Value Lifter::lane(unsigned vgpr, Value lane) {
  lane = b.bit_and(lane, shader_->wave_size - 1);
  if (const auto slot = spill_slot(vgpr, lane)) return variables_.read(*slot);
  return b.read_lane(vector_in_all_lanes(vgpr), lane);
}

void Lifter::set_lane(unsigned vgpr, Value lane, Value value) {
  lane = b.bit_and(lane, shader_->wave_size - 1);
  const Value here = b.equal(b.lane_id(), lane);
  const Value whole = b.select(here, value, vector_in_all_lanes(vgpr));
  const auto slot = spill_slot(vgpr, lane);
  if (!slot) return replace_vector(vgpr, whole);
  variables_.write(kVgpr0 + vgpr, whole);
  variables_.write(*slot, value);
}

Value Lifter::exec() {
  if (exec_block_ != b.block()) {
    const Value low = scalar(operand::kExecLo);
    exec_ = b.lane_bit(low, is_wave64() ? scalar(operand::kExecHi) : low);
    exec_block_ = b.block();
  }
  return exec_;
}

Value Lifter::read_mask(const Instruction& inst, const Operand& source) {
  const Value low = read(inst, source, 0);
  return b.lane_bit(low, is_wave64() ? read(inst, source, 1) : low);
}

void Lifter::write_mask(unsigned code, Value lanes) {
  if (code == operand::kNull) return;
  set_scalar(code, b.ballot({0}, lanes));
  if (is_wave64()) set_scalar(code + 1, b.ballot({1}, lanes));
}

Value Lifter::any_bit(unsigned code) {
  const Value low = scalar(code);
  return scalar_tests_.emplace_back(is_wave64() ? b.pair_non_zero(low, scalar(code + 1))
                                                : b.not_equal(low, 0));
}

}  // namespace shaderd
