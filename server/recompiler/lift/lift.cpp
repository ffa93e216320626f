#include "recompiler/lift/lift.h"

#include "recompiler/lift/families.h"
#include "recompiler/support/refusal.h"

namespace shaderd {
namespace {

using ir::Value;
using operand::kExecHi;
using operand::kExecLo;

class BlockLifter {
 public:
  BlockLifter(const Program& program, StageLifter& stage, Lifter& lifter, Vector<Value>& jump_indices)
      : program_(program), stage_(stage), lifter_(lifter), b_(lifter.b), jump_indices_(jump_indices) {}

  void lift(BlockId id) {
    block_ = &program_.block(id);
    location_ = block_->location;
    next_line();
    for (const Instruction& inst : program_.instructions(id)) {
      next_line();
      try {
        lift(inst);
      } catch (Refusal& refusal) {
        program_.blame(inst, location_, refusal.error);
        throw;
      }
      location_.bytes += 4 * inst.size;
    }
    if (block_->scaffold != kNoBlock) taken_ = stage_.lift_scaffold(block_->scaffold);
    if (!program_.graph()[id].branches()) return;
    if (block_->jump != Program::kNoJump)
      taken_ = b_.equal(jump_indices_[block_->jump], block_->tested_index);
    b_.function().block(id).condition = taken_;
  }

 private:
  // As list_code() counts them.
  void next_line() {
    if (lifter_.shader().debug_info) b_.function().begin_line(++line_);
  }

  void lift(const Instruction& inst) {
    const OpcodeInfo& info = inst.info();
    if (info.has(OpFlag::Hint)) return;
    if (inst.opcode == Opcode::s_code_end)
      refuse(ErrorCode::TruncatedCode, "control runs into the padding after the code");
    if (info.has(OpFlag::Privileged))
      refuse(ErrorCode::Unsupported, "only a debugger or the kernel has a use for this instruction");
    switch (info.encoding) {
    case Encoding::Sop1:
    case Encoding::Sopk:
    case Encoding::Sopp:
      if (lift_control(inst)) return;
      [[fallthrough]];
    case Encoding::Sop2:
    case Encoding::Sopc: return lift_scalar_alu(lifter_, inst);
    case Encoding::Vop3:
      if (info.has(OpFlag::Interpolates)) return stage_.lift_interpolation(inst);
      [[fallthrough]];
    case Encoding::Vop1:
      if (lift_cross_lane(lifter_, inst)) return;
      [[fallthrough]];
    case Encoding::Vop2:
    case Encoding::Vopc:
    case Encoding::Vop3p: return lift_vector_alu(lifter_, inst);
    case Encoding::Mimg: return lift_image(lifter_, inst);
    case Encoding::Vintrp: return stage_.lift_interpolation(inst);
    case Encoding::Exp: return stage_.lift_export(inst);
    default:
      if (!lift_cross_lane(lifter_, inst)) lift_memory(lifter_, inst);
    }
  }

  bool lift_control(const Instruction& inst) {
    switch (inst.opcode) {
    case Opcode::s_cbranch_scc0: taken_ = b_.logical_not(lifter_.scc()); break;
    case Opcode::s_cbranch_scc1: taken_ = lifter_.scc(); break;
    case Opcode::s_cbranch_vccz: taken_ = b_.logical_not(lifter_.any_bit(operand::kVccLo)); break;
    case Opcode::s_cbranch_vccnz: taken_ = lifter_.any_bit(operand::kVccLo); break;
    case Opcode::s_cbranch_execz: taken_ = b_.logical_not(lifter_.any_bit(kExecLo)); break;
    case Opcode::s_cbranch_execnz: taken_ = lifter_.any_bit(kExecLo); break;
    case Opcode::s_subvector_loop_begin: begin_subvector_loop(inst); break;
    case Opcode::s_subvector_loop_end: end_subvector_loop(inst); break;
    case Opcode::s_setpc_b64:
    case Opcode::s_swappc_b64: {
      const Value low = lifter_.read(inst, inst.src[0], 0);
      jump_indices_[block_->jump] = b_.jump_index({block_->jump}, low, lifter_.read(inst, inst.src[0], 1));
      if (inst.dst.present()) write_next_address(inst);
      break;
    }
    case Opcode::s_getpc_b64:
    case Opcode::s_call_b64: write_next_address(inst); break;
    case Opcode::s_barrier: stage_.lift_barrier(); break;
    case Opcode::s_sendmsg: stage_.lift_message(inst); break;
    case Opcode::s_endpgm:
    case Opcode::s_endpgm_ordered_ps_done: stage_.leave(); break;
    case Opcode::s_setkill:
      if ((inst.alu.simm16 & 1) != 0) stage_.leave();
      break;
    case Opcode::s_branch: break;
    default: return false;
    }
    return true;
  }

  void write_next_address(const Instruction& inst) {
    const auto [bytes, external, half] = location_.plus(4 * inst.size);
    Value low = b_.constant(bytes);
    Value high = b_.constant(bytes >> 32);
    if (!external) {
      const uint32_t word = 2 * static_cast<uint32_t>(half);
      low = b_.add(b_.code_address({word}), bytes);
      const Value carry = b_.select(b_.uless(low, bytes), 1, 0);
      high = b_.add(b_.code_address({word + 1}), carry);
    }
    lifter_.write(inst.dst, low, 0);
    lifter_.write(inst.dst, high, 1);
  }

  // A subvector loop runs its body for the low half of a wave64, and then for the high half. The register
  // holds the half of EXEC that is waiting.
  void begin_subvector_loop(const Instruction& inst) {
    const Value low = lifter_.scalar(kExecLo);
    const Value high = lifter_.scalar(kExecHi);
    taken_ = b_.logical_not(b_.pair_non_zero(low, high));
    const Value low_first = b_.not_equal(low, 0);
    const Value waiting = b_.select(low_first, high, 0);
    lifter_.write(inst.dst, b_.select(taken_, lifter_.read(inst, inst.src[0]), waiting));
    lifter_.set_scalar(kExecHi, b_.select(low_first, 0, high));
  }

  void end_subvector_loop(const Instruction& inst) {
    const Value low = lifter_.scalar(kExecLo);
    const Value high = lifter_.scalar(kExecHi);
    const Value waiting = lifter_.read(inst, inst.src[0]);
    const Value high_done = b_.not_equal(high, 0);
    const Value high_waits = b_.not_equal(waiting, 0);
    taken_ = b_.logical_and(b_.logical_not(high_done), high_waits);
    lifter_.set_scalar(kExecLo, b_.select(high_done, waiting, b_.select(taken_, 0, low)));
    lifter_.set_scalar(kExecHi, b_.select(taken_, waiting, high));
    lifter_.write(inst.dst, b_.select(taken_, low, waiting));
  }

  const Program& program_;
  StageLifter& stage_;
  Lifter& lifter_;
  ir::Builder& b_;
  Vector<Value>& jump_indices_;
  const Program::Block* block_ = nullptr;
  CodeLocation location_;
  uint32_t line_ = 0;
  Value taken_;
};

// Every stage that can have two halves gets these, whether or not the program has.
void pass_addresses(Lifter& lifter) {
  const Stage stage = lifter.shader().stage;
  if (stage == Stage::Compute || stage == Stage::Pixel) return;
  for (uint32_t word = 0; word < 2; ++word) {
    lifter.set_scalar(word,
                      lifter.b.launch_word({static_cast<uint32_t>(LaunchWord::UserDataAddressLow) + word}));
    lifter.set_scalar(kBackAddressSgpr + word, lifter.b.code_address({2 + word}));
  }
}

}  // namespace

LiftedValues lift(const Program& program, ShaderInfo& shader, StageFacts& stage, bool tests_for_inert_buffers,
                  ir::Function& function) {
  ir::Builder builder;
  builder.begin(function);
  Lifter lifter(builder);
  lifter.tests_for_inert_buffers = tests_for_inert_buffers;
  lifter.begin(shader, program.instructions());
  pass_addresses(lifter);
  const std::unique_ptr<StageLifter> stage_lifter =
      enter_stage({lifter, shader, program.instructions(), stage});

  LiftedValues values{.jump_indices = Vector<Value>(program.jumps().size()),
                      .starting_lanes = stage_lifter->starting_lanes()};
  BlockLifter blocks(program, *stage_lifter, lifter, values.jump_indices);
  for (BlockId block = 0; block < program.graph().size(); ++block) {
    lifter.variables().enter(block);
    blocks.lift(block);
    lifter.variables().leave();
  }
  if (shader.debug_info) function.begin_line(0);
  lifter.variables().finish();
  values.draw_indices = stage_lifter->draw_indices();
  values.moving_lanes = std::move(lifter.moving_lanes);
  stage.writes_memory = lifter.writes_memory();
  stage.waves_take_turns = lifter.wave_number && lifter.ordered_counters() != 0;
  values.scalar_tests.assign(lifter.scalar_tests().begin(), lifter.scalar_tests().end());
  return values;
}

}  // namespace shaderd
