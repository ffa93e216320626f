#include "tests/isa/known_faults.h"

#include <cmath>

#include "interpreter/units.h"

namespace shaderd::test {
namespace {

bool has_known_fault(const interpreter::Wave& wave, const Instruction& inst, int lane) {
  using enum Opcode;
  const bool moves = inst.form == Form::Dpp16 || inst.form == Form::Dpp8;
  switch (inst.opcode) {
  // A NaN should saturate by its sign.
  case v_cvt_flr_i32_f32:
  case v_cvt_rpi_i32_f32: {
    const int from = moves ? interpreter::dpp_source(inst, lane) : lane;
    return from >= 0 && std::isnan(std::bit_cast<float>(uint32_t(wave.read(inst, inst.src[0], from))));
  }
  // DPP should move the second source.
  case v_lshlrev_b32:
  case v_lshrrev_b32:
  case v_ashrrev_i32:
  case v_subrev_nc_u32:
  case v_subrev_co_ci_u32: return moves;
  // A half should round away from zero in a 2-bit snorm channel, which these two formats have first and last.
  case tbuffer_store_format_xyzw: {
    const uint32_t value = wave.vgpr(inst.data().vgpr() + (inst.memory.format == 45 ? 0 : 3), lane);
    return (inst.memory.format == 45 || inst.memory.format == 51) &&
           std::abs(std::bit_cast<float>(value)) == 0.5F;
  }
  default: return false;
  }
}

}  // namespace

uint64_t lanes_with_known_fault(const interpreter::Wave& wave, const Instruction& inst) {
  uint64_t lanes = 0;
  for (unsigned lane = 0; lane < wave.size(); ++lane)
    lanes |= uint64_t{has_known_fault(wave, inst, int(lane))} << lane;
  return lanes;
}

}  // namespace shaderd::test
