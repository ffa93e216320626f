#include "recompiler/lift/stages/group.h"
#include "recompiler/lift/stages/ngg.h"
#include "recompiler/lift/stages/tessellator.h"

namespace shaderd {
namespace {

using ir::Port;
using ir::Value;

constexpr uint32_t kOffChipSgpr = 2;
constexpr uint32_t kFactorSgpr = 4;
constexpr uint32_t kPatchIdVgpr = 0;
constexpr uint32_t kControlPointVgpr = 1;
constexpr uint32_t kVertexIndexVgpr = 2;
constexpr uint32_t kVertexInGroupVgpr = 3;
constexpr uint32_t kInstanceIndexVgpr = 5;

constexpr std::array<Successors, GroupLifter::kLaunchBlocks> kHullPassBlocks{
    {{GroupLifter::kSearch, GroupLifter::kLaunch},
     {Scaffold::kCode, GroupLifter::kEmptyGroup},
     {kNoBlock, kNoBlock}}};

void pass_ring_offsets(Lifter& lifter) {
  lifter.set_scalar(kOffChipSgpr, lifter.b.ring_offset({static_cast<uint32_t>(ir::Ring::OffChip)}));
  lifter.set_scalar(kFactorSgpr, lifter.b.ring_offset({static_cast<uint32_t>(ir::Ring::Factors)}));
}

// A merged local and hull program as a control shader, with a lane for each thread of whichever half has
// more.
class HullLifter final : public StageLifter {
 public:
  // The wave has one patch, whose threads of either half start at lane 0.
  explicit HullLifter(const StageEntry& entry)
      : StageLifter(entry), slot_(b_.claim_slot({.type = ir::Type::Vector3})) {
    const HullState& state = shader_.hull;
    const Value patch = b_.patch_in_group(slot_);
    pass_ring_offsets(lifter_);
    lifter_.set_scalar(ngg::kWaveInfoSgpr,
                       b_.constant(state.input_control_points | state.output_control_points << 8 | 1 << 28));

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

// The same as a pass. Its groups are the guest's, LDS and all, and each leaves its rings in a record.
class HullPassLifter final : public GroupLifter {
 public:
  explicit HullPassLifter(const StageEntry& entry)
      : GroupLifter(entry, {entry.shader, 0}, entry.shader.hull.lds_bytes, 0) {
    pass_ring_offsets(lifter_);
  }

 private:
  void launch(PrimitiveAssembly& assembly) override {
    const uint32_t outputs = shader_.hull.output_control_points;
    const Value threads = b_.mul(assembly.primitives(), outputs);
    pass_wave_info(assembly.vertices(), threads);
    const Value thread = b_.umin(b_.local_index(), b_.sub(threads, 1));
    const Value patch = b_.udiv(thread, outputs);
    lifter_.set_vector(kPatchIdVgpr, b_.add(assembly.first_primitive_id(), patch));
    lifter_.set_vector(kControlPointVgpr, b_.bit_or(patch, b_.shl(b_.umod(thread, outputs), 8)));
    lifter_.set_vector(kVertexInGroupVgpr, b_.umin(b_.local_index(), b_.sub(assembly.vertices(), 1)));
    pass_indices(kVertexIndexVgpr, part_->vertex_at(assembly.position_in(b_.local_index())),
                 kInstanceIndexVgpr);

    const HullRecord layout(shader_);
    const Value record = pass_memory::record_of(b_, pass_memory::kDraws, part_->group, layout.dwords);
    const Value has_record =
        b_.uless(part_->group, pass_memory::read(b_, pass_memory::kDraws, pass_memory::kGroups));
    pass_memory::write(
        b_, b_.logical_and(has_record, b_.equal(b_.local_index(), 0)), record,
        b_.vector({.type = ir::Type::Vector2}, assembly.primitives(), assembly.first_primitive_id()));
    b_.locate_rings(b_.add(record, layout.ring), b_.add(record, uint32_t{pass_memory::kFirstFactor}));
  }

  void leave_empty_group() override {}
};

}  // namespace

Scaffold hull_pass_scaffold() { return {kHullPassBlocks}; }

std::unique_ptr<StageLifter> enter_hull_pass(const StageEntry& entry) {
  return std::make_unique<HullPassLifter>(entry);
}

std::unique_ptr<StageLifter> enter_hull(const StageEntry& entry) {
  return std::make_unique<HullLifter>(entry);
}

}  // namespace shaderd
