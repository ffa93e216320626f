#include "recompiler/passes/specialise.h"

#include "recompiler/images/lower.h"
#include "recompiler/passes/lower_float.h"
#include "recompiler/resources/resource_lowering.h"
#include "recompiler/stages/pixel_quads.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

class Lowerings {
 public:
  explicit Lowerings(const SpecialiseInputs& inputs)
      : lowering_(inputs.lowering),
        stage_(inputs.stage),
        resources_(inputs.lowering, inputs.resources),
        run_time_(inputs.lowering.b.function()) {}

  Value lower(const ir::Inst& inst) {
    if (inst.op == Op::GuestSub && lowering_.stage == HostStage::Fragment) {
      if (const Value derivative = quads::as_derivative(lowering_, inst)) return derivative;
    }
    if (inst.is(ir::kFloat)) return lower_float(lowering_, run_time_, inst);
    if (inst.is(ir::kStage)) return stage_.lower(lowering_, resources_, inst);
    if (inst.is(ir::kImage)) return images::lower(lowering_, resources_, inst);
    const bool drawn = inst.op == Op::UserData || inst.op == Op::CodeAddress || inst.op == Op::LaunchWord;
    return drawn || inst.is(ir::kMemory) ? resources_.lower(inst) : lowering_.b.emit(inst);
  }

  void finish() { resources_.finish(); }

 private:
  Lowering& lowering_;
  GuestStage& stage_;
  ResourceLowering resources_;
  fp::RunTimeValues run_time_;
};

class WaveSpecialiser : public Rewriter<WaveSpecialiser> {
 public:
  WaveSpecialiser(const SpecialiseInputs& inputs, const LaneDemand& demand, ir::Function& to,
                  RewriteMemory& memory)
      : Rewriter(inputs.function, demand.live(), to, memory), lowerings(inputs), demand_(demand) {}

  void rewrite(Value value) {
    const ir::Inst& inst = from_[value];
    const bool unmasked = inst.op == Op::Select && demand_.is_only_demanded_in(value, inst.args[0]);
    const Value result = unmasked ? operand(inst.args[1]) : lowerings.lower(translated(value));
    replacement(value) = result;
  }

  Lowerings lowerings;

 private:
  const LaneDemand& demand_;
};

class LaneSpecialiser : public Rewriter<LaneSpecialiser> {
 public:
  LaneSpecialiser(const SpecialiseInputs& inputs, const WaveAnalysis& analysis, ir::Function& to,
                  RewriteMemory& memory)
      : Rewriter(inputs.function, analysis.uses().needed(), to, memory),
        lowerings(inputs),
        facts_(analysis.facts()),
        uses_(analysis.uses()) {}

  Value operand(Value value, uint32_t /*copy*/ = 0) {
    const Literal literal = facts_.at(value, b_.block());
    const Value root = Rewriter::operand(literal.root());
    return literal.negated() ? b_.logical_not(root) : root;
  }

  Value incoming(Value phi, Graph::Edge edge, uint32_t copy) {
    if (uses_.is_needed(phi, edge)) return Rewriter::incoming(phi, edge, copy);
    return stand_in(phi);
  }

  uint32_t distinct_copies(Value value) const { return facts_.alias(value) == Literal(value) ? 1 : 0; }

  void rewrite(Value value) {
    if (distinct_copies(value) == 0) return;
    const Value result = lower(value);
    replacement(value) = result;
  }

  Lowerings lowerings;

 private:
  // The analysis has shown that whatever crosses lanes finds the same in each.
  Value lower(Value value) {
    const ir::Inst inst = translated(value);
    switch (inst.op) {
    case Op::ReadLane:
    case Op::ReadFirstLane:
    case Op::Shuffle: return inst.args[0];
    case Op::LaneCount: return b_.constant(1);
    case Op::Ballot: return b_.select(inst.args[0], ~0U, 0);
    case Op::LaneBit: {
      const Value word = b_.select(b_.uless(b_.lane_id(), 32), inst.args[0], inst.args[1]);
      return b_.not_equal(b_.ufield(word, b_.bit_and(b_.lane_id(), 31), 1), 0);
    }
    default: return lowerings.lower(inst);
    }
  }

  const LaneFacts& facts_;
  const LaneUses& uses_;
};

// The lowerings ask for these too.
void define_lane_inputs(ir::Builder& b) {
  const uint32_t wave_size = b.function().wave_size();
  b.define_input(Op::LaneId, b.bit_and(b.local_index(), wave_size - 1));
  b.define_input(Op::WaveIndex, b.udiv(b.local_index(), wave_size));
  b.define_input(Op::LaneCopy, ir::kZero);
}

}  // namespace

void specialise_wave(const SpecialiseInputs& inputs, const LaneDemand& demand, ir::Function& to,
                     RewriteMemory& memory) {
  WaveSpecialiser pass(inputs, demand, to, memory);
  pass.run();
  pass.lowerings.finish();
}

void specialise_lane(const SpecialiseInputs& inputs, const WaveAnalysis& analysis, ir::Function& to,
                     RewriteMemory& memory) {
  LaneSpecialiser pass(inputs, analysis, to, memory);
  define_lane_inputs(memory.builder);
  pass.run();
  pass.lowerings.finish();
}

}  // namespace shaderd
