#include "recompiler/lift/stages/stage.h"

namespace shaderd {
namespace {

using ir::Port;
using ir::Value;

constexpr uint32_t kOffChipSgpr = 2;
constexpr uint32_t kWaveInfoSgpr = 3;
constexpr uint32_t kFactorSgpr = 4;
constexpr uint32_t kPatchIdVgpr = 0;
constexpr uint32_t kControlPointVgpr = 1;
constexpr uint32_t kVertexIndexVgpr = 2;
constexpr uint32_t kVertexInGroupVgpr = 3;
constexpr uint32_t kInstanceIndexVgpr = 5;

// A merged local and hull program, with a lane for each thread of whichever half has more.
class HullLifter final : public StageLifter {
 public:
  // The wave has one patch, whose threads of either half start at lane 0.
  explicit HullLifter(const StageEntry& entry)
      : StageLifter(entry), slot_(b_.claim_slot({.type = ir::Type::Vector3})) {
    const HullState& state = shader_.hull;
    const Value patch = b_.patch_in_group(slot_);
    lifter_.set_scalar(kOffChipSgpr, b_.ring_offset({static_cast<uint32_t>(ir::Ring::OffChip)}));
    lifter_.set_scalar(kWaveInfoSgpr,
                       b_.constant(state.input_control_points | state.output_control_points << 8 | 1 << 28));
    lifter_.set_scalar(kFactorSgpr, b_.ring_offset({static_cast<uint32_t>(ir::Ring::Factors)}));

    pass_user_data();
    lifter_.write_mask(operand::kExecLo, ir::kTrue);
    lifter_.set_vector(kPatchIdVgpr, b_.load_input({Port::built_in(spv::BuiltInPrimitiveId).imm()}, 0));
    lifter_.set_vector(kControlPointVgpr, b_.bit_or(patch, b_.shl(b_.lane_id(), 8)));
    lifter_.set_vector(kVertexIndexVgpr, b_.guest_index({ir::kVertex}));
    lifter_.set_vector(kVertexInGroupVgpr, b_.add(b_.mul(patch, state.input_control_points), b_.lane_id()));
    lifter_.set_vector(kInstanceIndexVgpr, b_.guest_index({ir::kInstance}));
    lifter_.write_mask(operand::kExecLo, b_.uless(b_.lane_id(), state.threads_per_patch()));
  }

  void leave() override {
    // The evaluation stage may run anywhere on the device.
    b_.memory_fence();
    // It checks the slot too, but never sees a patch that is culled.
    b_.check_slot(b_.equal(b_.lane_id(), 0), b_.extract({patch_port::kExpiry}, slot_));
  }

 private:
  Value slot_;
};

}  // namespace

std::unique_ptr<StageLifter> enter_hull(const StageEntry& entry) {
  return std::make_unique<HullLifter>(entry);
}

}  // namespace shaderd
