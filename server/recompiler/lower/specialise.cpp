#include "recompiler/lower/specialise.h"

#include "recompiler/analysis/bounds.h"
#include "recompiler/ir/rewriter.h"
#include "recompiler/lower/clock.h"
#include "recompiler/lower/float/halves.h"
#include "recompiler/lower/float/lower.h"
#include "recompiler/lower/image/lower.h"
#include "recompiler/lower/joins.h"
#include "recompiler/lower/lanes/quads.h"
#include "recompiler/lower/lanes/thread_id.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

template <typename Pass>
class Specialiser : public ir::Rewriter<Pass> {
 public:
  Specialiser(const ir::Function& from, const ir::LiveValues& live, const LoneLane* lane,
              const Resources& resources, StageLowering& stage, Lowering& lowering)
      : ir::Rewriter<Pass>(from, live, lowering.b),
        lowering_(lowering),
        stage_(stage),
        resources_(lowering, resources),
        run_time_(this->to_, {from, lane}, !lowering.has(Feature::RadeonInstructions)) {
    lowering.half_rounding = fp::choose_half_rounding(from, lowering);
  }

  ir::Function specialise() {
    const VariantHost host(lowering_);
    this->b_.build_for(&host);
    this->run();
    this->b_.build_for(nullptr);
    resources_.finish();
    return this->take();
  }

  void enter_phi(Value phi) {
    const Value made = this->replacement(phi);
    // The function that is being made lacks its back edges.
    if (const ir::Range range = range_of_counter(this->from_, guest_ranges_, phi); !range.is_everything())
      resources_.know_range(made, range);
    // No other host is given anything that its constant folder might get wrong.
    using enum Feature;
    if (!lowering_.has(NativeFloatEdges) && !lowering_.has(FusedMultiplyAdd) &&
        !lowering_.has(FmaInstruction))
      return;
    run_time_.enter_phi(made, phi);
  }

 protected:
  Value lower(const ir::Inst& inst) {
    if (inst.op == Op::GuestSub && lowering_.stage == HostStage::Fragment) {
      if (const Value derivative = quads::as_derivative(lowering_, inst)) return derivative;
    }
    if (const Value phi = inst.op == Op::Select ? select_at_join(this->to_, inst) : Value{}) {
      run_time_.enter_select(phi, inst);
      return phi;
    }
    if (inst.is(ir::kFloat)) return lower_float(lowering_, run_time_, inst);
    if (inst.op == Op::Clock) return read_timer(lowering_, static_cast<ir::Timer>(inst.imm));
    if (inst.op == Op::Resource) return resources_.look_up(inst);
    const Value result = inst.is(ir::kStage)    ? stage_.lower(lowering_, resources_, inst)
                         : inst.is(ir::kImage)  ? images::lower(lowering_, resources_, run_time_, inst)
                         : inst.is(ir::kMemory) ? resources_.lower(inst)
                                                : this->b_.emit(inst);
    // Afterwards, so that no branch parts the loads that lead to the access.
    if (inst.is(ir::kMemory | ir::kGlobal)) resources_.report_misses(inst);
    return result;
  }

  Lowering& lowering_;

 private:
  StageLowering& stage_;
  ResourceLowering resources_;
  fp::RunTimeValues run_time_;
  ir::Ranges guest_ranges_{this->from_, {}};
};

class WaveSpecialiser : public Specialiser<WaveSpecialiser> {
 public:
  WaveSpecialiser(const ir::Function& from, const ir::LiveValues& live, auto&... rest)
      : Specialiser(from, live, nullptr, rest...) {}

  void rewrite(Value value) { replacement(value) = lower(translated(value)); }
};

class LaneSpecialiser : public Specialiser<LaneSpecialiser> {
 public:
  LaneSpecialiser(const ir::Function& from, const LoneLane& lane, auto&... rest)
      : Specialiser(from, lane.uses.needed(), &lane, rest...), facts_(lane.facts), uses_(lane.uses) {
    // The lowerings ask for these too.
    b_.define_input(Op::LaneId, b_.bit_and(b_.local_index(), from.wave_size() - 1));
    b_.define_input(Op::WaveIndex, b_.udiv(b_.local_index(), from.wave_size()));
    b_.define_input(Op::LaneCopy, ir::kZero);
  }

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
    const Value result = lower_for_lane(value);
    replacement(value) = result;
  }

 private:
  // The analysis has shown that whatever crosses lanes finds the same in each.
  Value lower_for_lane(Value value) {
    const ir::Inst inst = translated(value);
    switch (inst.op) {
    case Op::ReadLane:
    case Op::ReadFirstLane:
    case Op::LevelShuffle:
    case Op::Shuffle: return inst.args[0];
    case Op::LaneCount: return b_.constant(1);
    case Op::LocalId:
      if (lowering_.workgroup_size() == lowering_.shader.compute.group_size) return lower(inst);
      return local_id_of(b_, lowering_.shader.compute, b_.local_index(), inst.imm);
    case Op::Ballot: return b_.select(inst.args[0], ~0U, 0);
    case Op::LaneBit: {
      const Value word = b_.select(b_.uless(b_.lane_id(), 32), inst.args[0], inst.args[1]);
      return b_.not_equal(b_.ufield(word, b_.bit_and(b_.lane_id(), 31), 1), 0);
    }
    default: return lower(inst);
    }
  }

  const LaneFacts& facts_;
  const LaneUses& uses_;
};

}  // namespace

ir::Function specialise(const ir::Function& function, const Resources& resources, const LoneLane& lane,
                        StageLowering& stage, Lowering& lowering) {
  if (lowering.variant.wave_model == WaveModel::OneLane)
    return LaneSpecialiser(function, lane, resources, stage, lowering).specialise();
  return WaveSpecialiser(function, find_live(function), resources, stage, lowering).specialise();
}

}  // namespace shaderd
