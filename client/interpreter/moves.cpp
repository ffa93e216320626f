// Instructions that move registers about, within a lane or between lanes.

#include "interpreter/units.h"

namespace shaderd::interpreter {
namespace {

// A register that M0 displaces, unless that leaves its file.
std::optional<Operand> displaced(Operand named, uint32_t distance) {
  if (distance == 0) return named;
  const unsigned end = named.is_vgpr() ? operand::kVgpr0 + operand::kVgprCount : operand::kSgprCount;
  if (uint64_t{named.code} + distance + dword_count(named.type) > end) return std::nullopt;
  named.code += distance;
  return named;
}

void move_relative(Wave& wave, const Instruction& inst) {
  const bool swaps = mentions(inst, "swap");
  const bool two_distances = mentions(inst, "_2_") || inst.opcode == Opcode::v_swaprel_b32;
  const uint32_t m0 = wave.m0();
  const bool both = mentions(inst, "relsd");
  const auto from = displaced(inst.src[0], two_distances ? m0 & 0x3ff : mentions(inst, "rels") ? m0 : 0);
  const auto to = displaced(inst.dst, two_distances                    ? m0 >> 16 & 0x3ff
                                      : both || mentions(inst, "reld") ? m0
                                                                       : 0);
  if (!to || (two_distances && !from)) return;
  // A source out of range is the first register of its file.
  const Operand source =
      from.value_or(Operand{inst.src[0].is_vgpr() ? operand::kVgpr0 : uint16_t{0}, to->type});
  if (!to->is_vgpr()) return wave.write(*to, wave.read(inst, source));
  if (!swaps) {
    Instruction move = inst;
    move.opcode = Opcode::v_mov_b32;
    move.dst.code = to->code;
    move.src[0].code = source.code;
    return execute_vector_alu(wave, move);
  }
  for (const unsigned lane : wave.active_lanes())
    std::swap(wave.vgpr(source.vgpr(), lane), wave.vgpr(to->vgpr(), lane));
}

unsigned swizzle_source(unsigned pattern, unsigned lane) {
  const unsigned row = lane & ~31U, i = lane & 31, mask = pattern & 31;
  if (pattern >= 0xe000) return row | unsigned(reversed(i, 5)) >> count_ones(mask, 5) | (i & mask);
  if (pattern >= 0xc000) {
    const unsigned distance = pattern >> 5 & 31;
    return row | (i & mask) | ((bit(pattern, 10) ? i - distance : i + distance) & ~mask & 31);
  }
  if (pattern >= 0x8000) return (lane & ~3U) | (pattern >> 2 * (lane % 4) & 3);
  return row | (((i & mask) | (pattern >> 5 & 31)) ^ (pattern >> 10 & 31));
}

// These work within each half of a wave64, and touch no memory. Of two lanes that push to one, the higher
// wins.
void exchange_through_lds(Wave& wave, const Instruction& inst) {
  const bool swizzles = inst.opcode == Opcode::ds_swizzle_b32;
  const Operand& value = swizzles ? inst.address() : inst.data();
  PerLane<Int> results{};
  for (unsigned lane = 0; lane < wave.size(); ++lane) {
    if (!wave.active(lane)) continue;
    const unsigned other =
        swizzles
            ? swizzle_source(inst.memory.offset, lane)
            : (lane & 32) | unsigned(field(wave.read(inst, inst.address(), lane) + inst.memory.offset, 2, 5));
    if (inst.opcode == Opcode::ds_permute_b32) {
      results[other] = wave.read(inst, value, lane);
    } else if (wave.active(other)) {
      results[lane] = wave.read(inst, value, other);
    }
  }
  for (const unsigned lane : wave.active_lanes()) wave.write(inst.dst, results[lane], lane);
}

void permute_rows(Wave& wave, const Instruction& inst) {
  const Int selects = wave.read(inst, inst.src[1]) | wave.read(inst, inst.src[2]) << 32;
  PerLane<Int> before{};
  for (unsigned lane = 0; lane < wave.size(); ++lane) before[lane] = wave.read(inst, inst.src[0], lane);
  for (const unsigned lane : wave.active_lanes()) {
    const unsigned row = lane / 16 ^ (inst.opcode == Opcode::v_permlanex16_b32);
    const unsigned source = 16 * row + unsigned(field(selects, 4 * (lane % 16), 4));
    const bool valid = wave.active(source) || inst.alu.fetch_inactive;
    if (valid || inst.alu.bound_control) wave.write(inst.dst, valid ? before[source] : 0, lane);
  }
}

}  // namespace

int dpp_source(const Instruction& inst, int lane) {
  const auto control = int(inst.alu.dpp_control);
  if (inst.form == Form::Dpp8) return lane / 8 * 8 + (control >> 3 * (lane % 8) & 7);
  if (control < 0x100) return lane / 4 * 4 + (control >> 2 * (lane % 4) & 3);
  const int i = lane % 16, n = control & 15;
  const auto in_row = [&](int place) { return place < 0 || place > 15 ? -1 : lane - i + place; };
  switch (control >> 4) {
  case 0x10: return in_row(i + n);                    // row_shl
  case 0x11: return in_row(i - n);                    // row_shr
  case 0x12: return in_row((i + 16 - n) % 16);        // row_ror
  case 0x14: return in_row(n == 0 ? 15 - i : i ^ 7);  // row_mirror, row_half_mirror
  case 0x15: return in_row(n);                        // row_share
  default: return in_row(i ^ n);                      // row_xmask
  }
}

bool execute_move(Wave& wave, const Instruction& inst) {
  using enum Opcode;
  const auto source = [&](unsigned lane) { return wave.read(inst, inst.src[0], lane); };
  const auto selected = [&] { return unsigned(wave.read(inst, inst.src[1]) % wave.size()); };
  switch (inst.opcode) {
  case v_readfirstlane_b32: wave.write(inst.dst, source(std::countr_zero(wave.exec()) % 64)); break;
  case v_readlane_b32: wave.write(inst.dst, source(selected())); break;
  case v_writelane_b32: wave.write(inst.dst, source(0), selected()); break;
  case v_permlane16_b32:
  case v_permlanex16_b32: permute_rows(wave, inst); break;
  case ds_swizzle_b32:
  case ds_permute_b32:
  case ds_bpermute_b32: exchange_through_lds(wave, inst); break;
  case s_movrels_b32:
  case s_movrels_b64:
  case s_movreld_b32:
  case s_movreld_b64:
  case s_movrelsd_2_b32:
  case v_movrels_b32:
  case v_movreld_b32:
  case v_movrelsd_b32:
  case v_movrelsd_2_b32:
  case v_swap_b32:
  case v_swaprel_b32: move_relative(wave, inst); break;
  default: return false;
  }
  return true;
}

}  // namespace shaderd::interpreter
