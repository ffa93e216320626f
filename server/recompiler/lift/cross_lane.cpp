#include <bit>
#include <optional>

#include "recompiler/lift/families.h"
#include "recompiler/support/refusal.h"

namespace shaderd {
namespace {

using ir::Value;

// Where each lane reads from: another lane of the same aligned run of `span`.
struct Route {
  Value lane;
  uint32_t span;
  Value in_range = ir::kTrue;
  // Where it is fixed and within a quad: two bits for each lane.
  std::optional<uint32_t> quad;
};

template <typename Source>
uint32_t quad_pattern(Source source) {
  return (source(0) & 3) | (source(1) & 3) << 2 | (source(2) & 3) << 4 | (source(3) & 3) << 6;
}

// The word of a mask that covers this lane. No instruction moves data between the halves of a wave64.
Value own_half(Lifter& lifter, Value low, Value high) {
  ir::Builder& b = lifter.b;
  return lifter.shader().wave_size == 32 ? low : b.select(b.uless(b.lane_id(), 32), low, high);
}

Value own_ballot(Lifter& lifter, Value lanes) {
  const Value low = lifter.b.ballot({0}, lanes);
  return lifter.shader().wave_size == 32 ? low : own_half(lifter, low, lifter.b.ballot({1}, lanes));
}

Value is_active(Lifter& lifter, Value lane) {
  ir::Builder& b = lifter.b;
  if (lifter.exec() == ir::kTrue || lane == b.lane_id()) return lifter.exec();
  const Value active = own_ballot(lifter, lifter.exec());
  return b.not_equal(b.bit_and(active, b.shl(1, b.bit_and(lane, 31))), 0);
}

// `index` counts from the start of this lane's run.
Route within(ir::Builder& b, uint32_t span, Value index) {
  const Value start = b.bit_and(b.lane_id(), ~(span - 1));
  return {b.bit_or(start, b.bit_and(index, span - 1)), span};
}

Route flipped(ir::Builder& b, uint32_t bits) {
  Route route{b.bit_xor(b.lane_id(), bits), std::bit_ceil(bits + 1)};
  if (bits < 4) route.quad = quad_pattern([&](uint32_t lane) { return lane ^ bits; });
  return route;
}

// Each lane of a run finds its source in one field of `selects`.
Route by_table(ir::Builder& b, uint32_t span, uint32_t selects) {
  if (const Route butterfly = flipped(b, selects & 3); span == 4 && butterfly.quad == selects)
    return butterfly;
  const uint32_t width = std::countr_zero(span);
  Route route = within(b, span, b.shr(selects, b.mul(b.bit_and(b.lane_id(), span - 1), width)));
  if (span == 4) route.quad = selects;
  return route;
}

Value move(Lifter& lifter, Value data, const Route& route) {
  if (route.quad && lifter.shader().stage == Stage::Pixel) return lifter.b.quad_read({*route.quad}, data);
  if (route.lane == lifter.b.lane_id()) return data;
  lifter.moving_lanes.push_back(lifter.exec());
  return lifter.b.shuffle({route.span}, data, route.lane);
}

Value is_active(Lifter& lifter, const Route& route) {
  ir::Builder& b = lifter.b;
  if (!route.quad || lifter.shader().stage != Stage::Pixel) return is_active(lifter, route.lane);
  return b.not_equal(move(lifter, b.select(lifter.exec(), 1, 0), route), 0);
}

// A source that is out of range or inactive gives zero if `zero_fill`, and otherwise stops the write.
DppSource fetch(Lifter& lifter, const Instruction& inst, const Operand& source, Route route,
                bool fetch_inactive, bool zero_fill) {
  ir::Builder& b = lifter.b;
  const Value data = fetch_inactive && source.is_vgpr() ? lifter.vector_in_all_lanes(source.vgpr())
                                                        : lifter.read(inst, source);
  const Value moved = move(lifter, data, route);
  const Value valid =
      fetch_inactive ? route.in_range : b.logical_and(route.in_range, is_active(lifter, route));
  if (zero_fill) return {b.select(valid, moved, 0), lifter.exec()};
  return {moved, b.logical_and(lifter.exec(), valid)};
}

Route dpp16_route(ir::Builder& b, uint32_t control) {
  if (control < 0x100) return by_table(b, 4, control);
  const uint32_t amount = control & 15;
  const Value column = b.bit_and(b.lane_id(), 15);
  const auto shifted = [&](Value index) {
    Route route = within(b, 16, index);
    route.in_range = b.uless(index, 16);
    return route;
  };
  switch (control >> 4) {
  case 0x10: return shifted(b.add(column, amount));
  case 0x11: return shifted(b.sub(column, amount));
  case 0x12: return within(b, 16, b.sub(column, amount));
  case 0x15: return within(b, 16, b.constant(amount));
  case 0x16: return flipped(b, amount);
  default:
    if (control == 0x140 || control == 0x141) return flipped(b, control == 0x140 ? 15 : 7);
    refuse(ErrorCode::InvalidOperand, "DPP control {:#x} is reserved", control);
  }
}

// The lanes that a DPP instruction's row and bank masks let write.
Value enabled_lanes(Lifter& lifter, const AluFields& fields) {
  uint64_t lanes = 0;
  for (unsigned lane = 0; lane < 64; ++lane) {
    lanes |= static_cast<uint64_t>(fields.row_mask >> (lane / 16) & fields.bank_mask >> (lane / 4 % 4) & 1)
             << lane;
  }
  const auto low = static_cast<uint32_t>(lanes);
  return lifter.b.lane_bit(low, lifter.shader().wave_size == 64 ? static_cast<uint32_t>(lanes >> 32) : low);
}

Route swizzle_route(ir::Builder& b, uint32_t pattern) {
  const Value lane = b.lane_id();
  const uint32_t kept = pattern & 31;
  const uint32_t middle = pattern >> 5 & 31;
  const Value fixed = b.bit_and(lane, kept);
  if (pattern >= 0xe000) {
    return within(b, 32, b.bit_or(fixed, b.shr(b.shr(b.bit_reverse(lane), 27), std::popcount(kept))));
  }
  if (pattern >= 0xc000) {
    const Value rotated = b.add(lane, (pattern & 0x400) != 0 ? 0 - middle : middle);
    return within(b, 32, b.bit_or(fixed, b.bit_and(rotated, ~kept)));
  }
  if (pattern >= 0x8000) return by_table(b, 4, pattern & 0xff);
  const uint32_t flipped = pattern >> 10 & 31;
  const uint32_t moving = (~kept & 31) | middle | flipped;
  Route route = within(b, std::bit_ceil(moving + 1), b.bit_xor(b.bit_or(fixed, middle), flipped));
  if (moving < 4) route.quad = quad_pattern([&](uint32_t n) { return ((n & kept) | middle) ^ flipped; });
  return route;
}

Value addressed_lane(Lifter& lifter, const Instruction& inst) {
  return lifter.b.ufield(lifter.b.add(lifter.read(inst, inst.address()), inst.memory.offset), 2, 5);
}

void lift_pull(Lifter& lifter, const Instruction& inst, const Operand& source, Route route) {
  lifter.write(inst.dst, fetch(lifter, inst, source, route, false, true).value);
}

// Each lane looks for the lanes that address it, one address bit at a time, and the highest wins.
void lift_push(Lifter& lifter, const Instruction& inst) {
  ir::Builder& b = lifter.b;
  const Value target = addressed_lane(lifter, inst);
  Value senders = own_ballot(lifter, lifter.exec());
  for (uint32_t bit = 0; bit < 5; ++bit) {
    const Value having = own_ballot(lifter, b.not_equal(b.bit_and(target, 1U << bit), 0));
    const Value lacking_here = b.add(b.ufield(b.lane_id(), bit, 1), ~0U);
    senders = b.bit_and(senders, b.bit_xor(having, lacking_here));
  }
  const Route route = within(b, 32, b.highest_bit(senders));
  const Value sent = b.shuffle({route.span}, lifter.read(inst, inst.data()), route.lane);
  lifter.write(inst.dst, b.select(b.not_equal(senders, 0), sent, 0));
}

void lift_permlane(Lifter& lifter, const Instruction& inst) {
  ir::Builder& b = lifter.b;
  const Value lane = b.lane_id();
  const Value low = lifter.read(inst, inst.src[1]);
  const Value high = lifter.read(inst, inst.src[2]);
  const Value selects = b.select(b.equal(b.bit_and(lane, 8), 0), low, high);
  Route route = within(b, 16, b.shr(selects, b.shl(b.bit_and(lane, 7), 2)));
  if (inst.opcode == Opcode::v_permlanex16_b32) route = {b.bit_xor(route.lane, 16), 32};
  const auto [value, lanes] =
      fetch(lifter, inst, inst.src[0], route, inst.alu.fetch_inactive, inst.alu.bound_control);
  lifter.set_vector_where(lanes, inst.dst.vgpr(), value);
}

void lift_count_below(Lifter& lifter, const Instruction& inst) {
  ir::Builder& b = lifter.b;
  const bool high = inst.opcode == Opcode::v_mbcnt_hi_u32_b32;
  const bool wave64 = lifter.shader().wave_size == 64;
  const Value mask = lifter.read(inst, inst.src[0]);
  const auto lanes_below = [&] {
    if (!wave64) return high ? ir::kZero : b.lane_id();
    return high ? b.sub(b.umax(b.lane_id(), 32), 32) : b.umin(b.lane_id(), 32);
  };
  const auto bits_below = [&] {
    const Value in_own_half = b.sub(b.shl(1, b.bit_and(b.lane_id(), 31)), 1);
    const Value is_low = b.uless(b.lane_id(), 32);
    return high ? b.select(is_low, 0, in_own_half) : b.select(is_low, in_own_half, ir::kAllOnes);
  };
  const Value count = mask == ir::kAllOnes ? lanes_below() : b.bit_count(b.bit_and(mask, bits_below()));
  const Value earlier = lifter.read(inst, inst.src[1]);
  // Both halves of a count of all lanes make the lane's number, which has a known bound.
  const bool completes = wave64 && high && mask == ir::kAllOnes && earlier == b.umin(b.lane_id(), 32);
  lifter.write(inst.dst, completes ? b.lane_id() : b.add(count, earlier));
}

void lift_read_lane(Lifter& lifter, const Instruction& inst) {
  const Operand& source = inst.src[0];
  if (!source.is_vgpr()) return lifter.write(inst.dst, lifter.read(inst, source));
  if (inst.opcode == Opcode::v_readlane_b32) {
    return lifter.write(inst.dst, lifter.lane(source.vgpr(), lifter.read(inst, inst.src[1])));
  }
  lifter.write(inst.dst,
               lifter.b.read_first_lane(lifter.vector_in_all_lanes(source.vgpr()), lifter.exec(), Value{}));
}

}  // namespace

// The hardware swaps the sources of a reversed integer operation first.
unsigned dpp_operand(Opcode opcode) {
  using enum Opcode;
  constexpr std::array kReversed{v_lshlrev_b32, v_lshrrev_b32, v_ashrrev_i32, v_subrev_nc_u32,
                                 v_subrev_co_ci_u32};
  return std::ranges::count(kReversed, opcode);
}

DppSource read_dpp_source(Lifter& lifter, const Instruction& inst) {
  ir::Builder& b = lifter.b;
  const AluFields& fields = inst.alu;
  const Operand& source = inst.src[dpp_operand(inst.opcode)];
  if (inst.form == Form::Dpp8)
    return fetch(lifter, inst, source, by_table(b, 8, fields.dpp_control), fields.fetch_inactive, true);
  const Route route = dpp16_route(b, fields.dpp_control);
  const auto [value, lanes] = fetch(lifter, inst, source, route, fields.fetch_inactive, fields.bound_control);
  return {value, b.logical_and(lanes, enabled_lanes(lifter, fields))};
}

Value first_of_quad(Lifter& lifter, Value data) { return move(lifter, data, by_table(lifter.b, 4, 0)); }

bool lift_whole_quads(Lifter& lifter, const Instruction& inst) {
  ir::Builder& b = lifter.b;
  const ShaderInfo& shader = lifter.shader();
  if (shader.stage != Stage::Pixel || 32 * dword_count(inst.dst.type) != shader.wave_size ||
      b.constant_of(lifter.read(inst, inst.src[0])))
    return false;
  const Value lanes = lifter.read_mask(inst, inst.src[0]);
  const bool all = b[lanes].op == ir::Op::Covered || b[lanes].op == ir::Op::Launched;
  const Value quads = all ? b.launched() : b.logical_or(lanes, b.quad_any(lanes));
  lifter.write_mask(inst.dst.code, quads);
  lifter.set_scc(b.any(lanes));
  return true;
}

bool may_count_lanes(const Instruction& inst) {
  using enum Opcode;
  switch (inst.opcode) {
  case s_bcnt0_i32_b32:
  case s_bcnt0_i32_b64:
  case s_bcnt1_i32_b32:
  case s_bcnt1_i32_b64:
  case s_ff0_i32_b32:
  case s_ff0_i32_b64:
  case s_flbit_i32_b32:
  case s_flbit_i32_b64:
  case v_permlane16_b32:
  case v_permlanex16_b32:
  case ds_swizzle_b32:
  case ds_permute_b32:
  case ds_bpermute_b32:
  case ds_append:
  case ds_consume: return true;
  case v_mbcnt_lo_u32_b32:
  case v_mbcnt_hi_u32_b32:
  case v_bcnt_u32_b32:
  case v_ffbh_u32: return inst.src[0].is_scalar_register();
  default: return inst.form == Form::Dpp16 || inst.form == Form::Dpp8;
  }
}

bool lift_cross_lane(Lifter& lifter, const Instruction& inst) {
  switch (inst.opcode) {
  case Opcode::v_readlane_b32:
  case Opcode::v_readfirstlane_b32: lift_read_lane(lifter, inst); break;
  case Opcode::v_writelane_b32: {
    const Value value = lifter.read(inst, inst.src[0]);
    lifter.set_lane(inst.dst.vgpr(), lifter.read(inst, inst.src[1]), value);
    break;
  }
  case Opcode::v_mbcnt_lo_u32_b32:
  case Opcode::v_mbcnt_hi_u32_b32: lift_count_below(lifter, inst); break;
  case Opcode::v_permlane16_b32:
  case Opcode::v_permlanex16_b32: lift_permlane(lifter, inst); break;
  case Opcode::ds_swizzle_b32:
    lift_pull(lifter, inst, inst.address(), swizzle_route(lifter.b, inst.memory.offset));
    break;
  case Opcode::ds_bpermute_b32:
    lift_pull(lifter, inst, inst.data(), within(lifter.b, 32, addressed_lane(lifter, inst)));
    break;
  case Opcode::ds_permute_b32: lift_push(lifter, inst); break;
  default: return false;
  }
  return true;
}

}  // namespace shaderd
