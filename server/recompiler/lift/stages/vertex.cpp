#include <algorithm>

#include "recompiler/ir/range.h"
#include "recompiler/lift/families.h"
#include "recompiler/lift/stages/ngg.h"
#include "recompiler/lift/stages/stage.h"
#include "recompiler/lift/stages/vertex_exports.h"

namespace shaderd {
namespace {

using ir::Port;
using ir::Value;

bool reaches_lds(const Instruction& inst) {
  const OpcodeInfo& op = inst.info();
  if (op.encoding != Encoding::Ds || inst.memory.gds) return false;
  return op.has(OpFlag::Load | OpFlag::Store | OpFlag::Atomic) || inst.opcode == Opcode::ds_append ||
         inst.opcode == Opcode::ds_consume;
}

// An NGG program that only transforms vertices. The host assembles primitives, so the program's own message,
// barrier and primitive export are dropped, unless they show that it needs its whole group.
class VertexLifter final : public StageLifter {
 public:
  // The group is one wave. It is full, so that any prologue folds to an EXEC of all ones, unless the shader
  // might count the lanes that the host lacks.
  explicit VertexLifter(const StageEntry& entry) : StageLifter(entry) {
    const uint32_t lanes = shader_.wave_size;
    const Value vertices =
        std::ranges::any_of(entry.code, may_count_lanes) ? b_.lane_count() : b_.constant(lanes);
    lifter_.set_scalar(ngg::kGroupInfoSgpr, b_.constant(lanes << 12 | lanes << 22));
    lifter_.set_scalar(ngg::kWaveInfoSgpr, b_.bit_or(vertices, lanes << 8 | 1 << 28));
    pass_user_data();
    lifter_.write_mask(operand::kExecLo, ir::kTrue);
    if (shader_.stage == Stage::Domain) {
      identify_domain_point();
    } else {
      lifter_.set_vector(ngg::kVertexIndexVgpr, b_.guest_index({ir::kVertex}));
      lifter_.set_vector(ngg::kInstanceIndexVgpr, b_.guest_index({ir::kInstance}));
    }
    facts_.parameters = exported_parameters(entry.code);
    facts_.group_reason = std::ranges::any_of(entry.code, reaches_lds) ? "it uses LDS" : "";
    if (lifter_.ordered_counters() != 0) facts_.group_reason = "its waves count in order";
  }

  void lift_export(const Instruction& inst) override {
    if (!gather_export(lifter_, inst) || (inst.exp.enable & 1) == 0 || !facts_.group_reason.empty()) return;
    const Value word = lifter_.read(inst, inst.src[0]);
    if (ir::upper_bound(b_.function(), word, budget::kPatternDepth) >= ngg::kNullPrimitive)
      facts_.group_reason = "it may drop primitives";
  }

  // The counts that it was given are constants, so any that are not come from its data.
  void lift_message(const Instruction& inst) override {
    if (ngg::is_allocation(inst) && facts_.group_reason.empty() &&
        !b_.constant_of(lifter_.scalar(operand::kM0)))
      facts_.group_reason = "it chooses how many vertices and primitives to put out";
  }

  void lift_barrier() override {}

  void leave() override {
    send_exports(lifter_, facts_.parameters);
    if (shader_.stage == Stage::Domain)
      b_.check_slot(ir::kTrue, b_.load_input({patch_port::kSlot.at(patch_port::kExpiry).imm()}, 0));
  }

 private:
  void identify_domain_point() {
    const auto pass = [&](uint32_t vgpr, Port port) {
      lifter_.set_vector(vgpr, b_.load_input({port.imm()}, 0));
    };
    lifter_.set_scalar(ngg::kOffChipSgpr, b_.ring_offset({static_cast<uint32_t>(ir::Ring::OffChip)}));
    for (uint32_t axis = 0; axis < 2; ++axis)
      pass(ngg::kCoordinateVgpr + axis, Port::built_in(spv::BuiltInTessCoord).at(axis));
    // The mask changes nothing, but spares addresses their checks.
    const Value place = b_.load_input({patch_port::kSlot.at(patch_port::kPlace).imm()}, 0);
    lifter_.set_vector(ngg::kPatchInGroupVgpr, b_.bit_and(place, 0xff));
    pass(ngg::kPatchIdVgpr, Port::built_in(spv::BuiltInPrimitiveId));
  }
};

}  // namespace

std::unique_ptr<StageLifter> enter_vertex(const StageEntry& entry) {
  return std::make_unique<VertexLifter>(entry);
}

}  // namespace shaderd
