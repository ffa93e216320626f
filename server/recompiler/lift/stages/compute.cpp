#include "recompiler/lift/stages/stage.h"
#include "recompiler/lift/turns.h"

namespace shaderd {
namespace {

using ir::Value;

enum EmptyWaveBlock : BlockId { kTestThreads, kEndEmptyWave };
constexpr std::array<Successors, 2> kEmptyWaveBlocks{
    {{Scaffold::kCode, kEndEmptyWave}, {kNoBlock, kNoBlock}}};

Value local_id(ir::Builder& b, const ComputeState& state, uint32_t axis) {
  return state.group_size[axis] == 1 ? ir::kZero : b.local_id({axis});
}

// The wave's index goes in both of the places where guest code looks for it.
Value group_size_word(ir::Builder& b, uint32_t waves) {
  const Value index = waves == 1 ? ir::kZero : b.wave_index();
  const Value rest = b.bit_or(b.shl(index, 20), b.select(b.equal(index, 0), waves | 1U << 31, waves));
  return b.insert_field(rest, index, 6, 6);
}

Value lanes_with_threads(ir::Builder& b, const ShaderInfo& shader, const std::array<Value, 3>& group) {
  const ComputeState& state = shader.compute;
  Value lanes = state.threads() % shader.wave_size == 0 ? ir::kTrue : b.lane_present();
  for (uint32_t axis = 0; state.partial_groups && axis < 3; ++axis) {
    const Value first = b.mul(group[axis], state.group_size[axis]);
    const Value thread = b.add(first, local_id(b, state, axis));
    lanes = b.logical_and(lanes, b.uless(thread, b.launch_word({axis})));
  }
  return lanes;
}

class ComputeLifter final : public StageLifter {
 public:
  explicit ComputeLifter(const StageEntry& entry) : StageLifter(entry) {
    const ComputeState& state = shader_.compute;
    // Vulkan starts groups in no order. One that others wait for has to be running, so ids go by arrival.
    std::array<Value, 3> group;
    if (lifter_.ordered_counters() != 0) group = number_waves(lifter_, b_.launch_order());
    for (uint32_t axis = 0; axis < 3; ++axis) {
      if (!group[axis] && (state.group_id_enabled[axis] || state.partial_groups))
        group[axis] = b_.group_id({axis});
    }
    uint32_t sgpr = pass_user_data();
    const auto pass = [&](Value value) {
      if (sgpr >= operand::kSgprCount)
        refuse(ErrorCode::InvalidRequest, "user data and group ids run past s105");
      lifter_.set_scalar(sgpr++, value);
    };
    for (uint32_t axis = 0; axis < 3; ++axis) {
      if (state.group_id_enabled[axis]) pass(group[axis]);
      lifter_.set_vector_where(ir::kTrue, axis, local_id(b_, state, axis));
    }
    if (state.group_size_enabled) pass(group_size_word(b_, shader_.waves_in_group()));
    // The scratch wave offset comes next. Each lane has its own scratch here, so it is zero.

    lanes_ = lanes_with_threads(b_, shader_, group);
    lifter_.write_mask(operand::kExecLo, lanes_);
  }

  Value starting_lanes() const override { return lanes_; }
  void leave() override { pass_remaining_turns(lifter_); }

  Value lift_scaffold(BlockId block) override {
    if (block == kTestThreads) return b_.any(lanes_);
    leave();
    return {};
  }

  void lift_barrier() override {
    facts_.waves_meet = shader_.waves_in_group() > 1;
    b_.group_barrier();
  }

 private:
  Value lanes_;
};

}  // namespace

Scaffold empty_wave_scaffold() { return {kEmptyWaveBlocks}; }

std::unique_ptr<StageLifter> enter_compute(const StageEntry& entry) {
  return std::make_unique<ComputeLifter>(entry);
}

}  // namespace shaderd
