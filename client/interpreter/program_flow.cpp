// Branches, calls, barriers, messages and exports, and the choice of a unit for everything else.

#include <utility>

#include "interpreter/units.h"

namespace shaderd::interpreter {
namespace {

bool begin_subvector_loop(Wave& wave, const Operand& saved) {
  uint32_t& low = wave.sgprs[operand::kExecLo];
  uint32_t& high = wave.sgprs[operand::kExecHi];
  if (low == 0 && high == 0) return true;
  wave.write(saved, low == 0 ? 0 : std::exchange(high, 0));
  return false;
}

bool end_subvector_loop(Wave& wave, const Operand& saved) {
  uint32_t& low = wave.sgprs[operand::kExecLo];
  uint32_t& high = wave.sgprs[operand::kExecHi];
  if (high != 0) {
    low = wave.sgprs[saved.code];
    return false;
  }
  if (wave.sgprs[saved.code] == 0) return false;
  high = wave.sgprs[saved.code];
  wave.write(saved, std::exchange(low, 0));
  return true;
}

bool takes_branch(Wave& wave, const Instruction& inst) {
  using enum Opcode;
  switch (inst.opcode) {
  case s_cbranch_scc0: return !wave.scc;
  case s_cbranch_scc1: return wave.scc;
  case s_cbranch_vccz: return wave.vcc() == 0;
  case s_cbranch_vccnz: return wave.vcc() != 0;
  case s_cbranch_execz: return wave.exec() == 0;
  case s_cbranch_execnz: return wave.exec() != 0;
  case s_subvector_loop_begin: return begin_subvector_loop(wave, inst.dst);
  case s_subvector_loop_end: return end_subvector_loop(wave, inst.dst);
  default: return true;
  }
}

void execute_export(Wave& wave, const Instruction& inst) {
  const ExportFields& fields = inst.exp;
  if (wave.program.shader.stage == Stage::Compute)
    fail(ErrorCode::Unsupported, "a compute shader cannot export");
  if (fields.valid_mask) wave.valid_pixels = wave.exec();
  if (fields.enable == 0) return;
  PerLane<Export>& target = wave.exports[fields.target];
  for (const unsigned lane : wave.active_lanes()) {
    Export& sent = target[lane];
    // Either of its bits enables a compressed pair.
    sent.channels |= fields.compressed ? ((fields.enable | fields.enable >> 1) & 5) * 3 : fields.enable;
    sent.compressed = fields.compressed;
    sent.pc = wave.pc;
    for (unsigned i = 0; i < 4; ++i) {
      if (inst.src[i].present()) sent.words[i] = uint32_t(wave.read(inst, inst.src[i], lane));
    }
  }
}

void execute_in_unit(Wave& wave, const Instruction& inst) {
  using enum Encoding;
  if (execute_move(wave, inst)) return;
  switch (inst.info().encoding) {
  case Sop1:
  case Sop2:
  case Sopk:
  case Sopc:
  case Sopp: return execute_scalar_alu(wave, inst);
  case Vop1:
  case Vop2:
  case Vopc:
  case Vop3:
  case Vop3p:
  case Vintrp: return execute_vector_alu(wave, inst);
  case Smem: return execute_scalar_memory(wave, inst);
  case Ds: return execute_data_share(wave, inst);
  case Mubuf:
  case Mtbuf: return execute_buffer(wave, inst);
  case Mimg: return mentions(inst, "bvh") ? execute_ray(wave, inst) : execute_image(wave, inst);
  case Flat:
  case Global:
  case Scratch: return execute_flat(wave, inst);
  case Exp: return execute_export(wave, inst);
  }
}

// Returns the next pc.
uint64_t execute(Wave& wave, const Instruction& inst) {
  using enum Opcode;
  constexpr unsigned kAllocationRequest = 9;
  const OpcodeInfo& op = inst.info();
  const uint64_t next = wave.pc + 4 * inst.size;
  if (op.has(OpFlag::Hint)) return next;
  if (op.has(OpFlag::Branch)) {
    if (inst.opcode == s_call_b64) wave.write(inst.dst, next);
    return takes_branch(wave, inst) ? next + 4 * int64_t{int16_t(inst.alu.simm16)} : next;
  }
  switch (inst.opcode) {
  case s_getpc_b64: wave.write(inst.dst, next); break;
  case s_setpc_b64:
  case s_swappc_b64: {
    const uint64_t target = uint64_t(wave.read(inst, inst.src[0])) & kAddressMask & ~uint64_t{3};
    wave.write(inst.dst, next);
    return target;
  }
  case s_endpgm:
  case s_endpgm_saved:
  case s_endpgm_ordered_ps_done: wave.state = Wave::State::Ended; break;
  case s_setkill:
    if (!bit(inst.alu.simm16, 0)) break;
    wave.state = Wave::State::Ended;
    break;
  case s_barrier: wave.state = Wave::State::AtBarrier; break;
  case s_sendmsg:
    if (field(inst.alu.simm16, 0, 4) == kAllocationRequest) wave.group.allocation = wave.m0();
    break;
  case s_code_end: fail(ErrorCode::TruncatedCode, "the wave runs into the padding after the code");
  default:
    if (op.has(OpFlag::Privileged))
      fail(ErrorCode::Unsupported, "{} has no meaning in a game's shader", op.name);
    execute_in_unit(wave, inst);
  }
  return next;
}

}  // namespace

void step(Wave& wave) {
  const Instruction& inst = wave.program.fetch(wave.pc, wave.machine.memory);
  const uint64_t next = execute(wave, inst);
  ++wave.machine.steps;
  if (Observer* observer = wave.machine.options.observer) observer->executed(wave, inst);
  wave.pc = next;
}

}  // namespace shaderd::interpreter
