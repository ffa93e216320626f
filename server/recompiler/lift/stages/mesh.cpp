#include <algorithm>
#include <bit>

#include "recompiler/ir/group.h"
#include "recompiler/lift/stages/group.h"
#include "recompiler/lift/stages/ngg.h"
#include "recompiler/lift/stages/tessellator.h"
#include "recompiler/lift/stages/vertex_exports.h"

namespace shaderd {
namespace {

using ir::Value;

enum Block : BlockId { kPublish = GroupLifter::kLaunchBlocks, kPutOut, kBlocks };

constexpr std::array<Successors, kBlocks> kScaffold{{
    {GroupLifter::kSearch, GroupLifter::kLaunch},
    {Scaffold::kCode, GroupLifter::kEmptyGroup},
    {kNoBlock, kNoBlock},
    {kPutOut, kNoBlock},
    {kNoBlock, kNoBlock},
}};

enum Variable : uint32_t {
  kAllocation = kExportVariables,
  kPrimitive,
  kPrimitiveRoute,
  kDrawPart,
};
static_assert(kDrawPart + DrawPart::kVariables <= Lifter::kStageVariables);

// What the waves of a group tell each other. A route is a layer and a viewport, as the misc vector has them.
enum MeshWord : uint32_t { kAllocationWord = ir::kStageWords, kFirstRouteWord };

// The position, the point size, two vectors of distances, and the layer and viewport of a primitive.
constexpr uint32_t kBuiltInOutputs = 6;

// An NGG program in the form of a mesh shader, which a host may yet run as a pass.
//
// Vulkan wants the output counts set once, by the whole group, before any output is written. So the message
// and the exports only fill variables, and the waves meet after their s_endpgm to put everything out.
class MeshLifter final : public GroupLifter {
 public:
  explicit MeshLifter(const StageEntry& entry)
      : GroupLifter(entry, {entry.shader, std::popcount(exported_parameters(entry.code)) + kBuiltInOutputs},
                    entry.shader.geometry->lds_bytes, kDrawPart),
        state_(*shader_.geometry),
        vertices_route_(shader_.vertex.output_control.route_bits() != 0) {
    facts_.parameters = exported_parameters(entry.code);
    facts_.group_words = vertices_route_                ? kFirstRouteWord + shape_.output_vertices
                         : shader_.waves_in_group() > 1 ? uint32_t{kFirstRouteWord}
                                                        : 0;
    facts_.primitives_route =
        !vertices_route_ && std::ranges::any_of(entry.code, [](const Instruction& inst) {
          return inst.info().encoding == Encoding::Exp && inst.exp.target == ngg::kPrimitiveTarget &&
                 (inst.exp.enable & 2) != 0;
        });
    lifter_.set_stage_variable(kPrimitive, b_.constant(ngg::kNullPrimitive));
  }

  Value lift_scaffold(BlockId block) override {
    switch (block) {
    case kPublish: publish(); return {};
    case kPutOut: put_out(); return {};
    default: return GroupLifter::lift_scaffold(block);
    }
  }

  void lift_export(const Instruction& inst) override {
    if (!gather_export(lifter_, inst)) return;
    if ((inst.exp.enable & 1) != 0) gather(kPrimitive, lifter_.read(inst, inst.src[0]));
    if ((inst.exp.enable & 2) == 0) return;
    const Value second = lifter_.read(inst, inst.src[1]);
    gather(kPrimitiveRoute, b_.bit_or(b_.ufield(second, 17, 3), b_.shl(b_.ufield(second, 20, 4), 16)));
  }

  void lift_message(const Instruction& inst) override {
    if (ngg::is_allocation(inst)) lifter_.set_stage_variable(kAllocation, lifter_.scalar(operand::kM0));
  }

 private:
  using Launch = GeometryState::Launch;

  void launch(PrimitiveAssembly& assembly) override {
    pass_counts(assembly.vertices(), b_.mul(assembly.primitives(), shape_.invocations));
    pass_primitive(assembly, b_.local_index());
    if (shader_.stage == Stage::Domain) return pass_domain_point(assembly.position_in(b_.local_index()));
    const bool fast = state_.launch == Launch::Fast;
    const Value vertex = part_->vertex_at(assembly.position_in(fast ? ir::kZero : b_.local_index()), !fast);
    pass_indices(ngg::kVertexIndexVgpr, vertex, ngg::kInstanceIndexVgpr);
    if (fast) lifter_.set_vector(ngg::kFastInstanceVgpr, part_->instance);
  }

  void leave_empty_group() override { b_.set_mesh_outputs(0, 0); }

  void pass_counts(Value vertices, Value primitives) {
    // With a geometry half, the group's counts are of all that it could put out. Each wave's stay its
    // inputs'.
    const bool amplifies = state_.launch == Launch::Geometry;
    const Value group_primitives = amplifies ? b_.mul(primitives, state_.amplification) : primitives;
    const Value group_vertices = amplifies ? group_primitives : vertices;
    const Value in_group = b_.bit_or(b_.shl(group_vertices, 12), b_.shl(group_primitives, 22));
    lifter_.set_scalar(ngg::kGroupInfoSgpr, b_.bit_or(in_group, b_.bit_and(part_->group, 0xfff)));
    pass_wave_info(vertices, primitives);
    // A passthrough program may leave the message out.
    lifter_.set_stage_variable(
        kAllocation, b_.bit_or(group_vertices, b_.shl(group_primitives, ngg::kAllocatedPrimitivesBit)));
  }

  void pass_primitive(PrimitiveAssembly& assembly, Value thread) {
    const Value number = b_.udiv(thread, shape_.invocations);
    if (state_.launch == Launch::Passthrough) {
      Value word = ir::kZero;
      for (uint32_t corner = 0; corner < 3; ++corner) {
        const Value slot = b_.bit_and(assembly.slot_of(number, corner), ngg::kSlotMask);
        word = b_.bit_or(word, b_.shl(slot, corner * ngg::kSlotStride));
      }
      lifter_.set_vector(0, word);
    } else {
      const auto offset = [&](uint32_t corner) {
        return b_.mul(assembly.slot_of(number, corner), state_.item_size);
      };
      for (uint32_t pair = 0; 2 * pair < shape_.pattern.corners; ++pair)
        lifter_.set_vector(ngg::kOffsetVgprs[pair],
                           b_.insert_field(offset(2 * pair), offset(2 * pair + 1), 16, 16));
    }
    lifter_.set_vector(ngg::kPrimitiveIdVgpr, shader_.stage == Stage::Domain
                                                  ? part_->entry(pass_memory::kPatchId)
                                                  : b_.add(assembly.first_primitive_id(), number));
    lifter_.set_vector(ngg::kInvocationVgpr, b_.add(b_.umod(thread, shape_.invocations), part_->repeat));
  }

  void pass_domain_point(Value position) {
    const TessellatedPatch patch(b_, shader_.tessellator, part_->entry(pass_memory::kFactors));
    const uint32_t corners = shape_.pattern.corners;
    const auto coordinates = patch.coordinates(b_.udiv(position, corners), b_.umod(position, corners));
    for (uint32_t axis = 0; axis < 2; ++axis)
      lifter_.set_vector(ngg::kCoordinateVgpr + axis, coordinates[axis]);
    lifter_.set_vector(ngg::kPatchInGroupVgpr, b_.bit_and(part_->entry(pass_memory::kPlace), 0xff));
    lifter_.set_vector(ngg::kPatchIdVgpr, part_->entry(pass_memory::kPatchId));
    lifter_.set_scalar(ngg::kOffChipSgpr, b_.ring_offset({static_cast<uint32_t>(ir::Ring::OffChip)}));
    b_.locate_rings(part_->entry(pass_memory::kRing), 0);
  }

  void gather(Variable variable, Value exported) {
    lifter_.set_stage_variable(variable,
                               b_.select(lifter_.exec(), exported, lifter_.stage_variable(variable)));
  }

  void publish() {
    const Value thread = b_.local_index();
    if (shader_.waves_in_group() > 1)
      b_.write_group_word(b_.equal(thread, 0), uint32_t{kAllocationWord},
                          lifter_.stage_variable(kAllocation));
    if (vertices_route_) {
      b_.write_group_word(
          b_.uless(thread, shape_.output_vertices), b_.add(thread, uint32_t{kFirstRouteWord}),
          b_.bit_and(lifter_.stage_variable(4 * ir::kMisc + 2), shader_.vertex.output_control.route_bits()));
    }
  }

  void put_out() {
    facts_.closing_block = b_.block();
    if (shader_.waves_in_group() > 1 || vertices_route_) b_.group_barrier();
    const Value allocation = shader_.waves_in_group() > 1 ? b_.read_group_word(uint32_t{kAllocationWord})
                                                          : lifter_.stage_variable(kAllocation);
    const Value vertices = b_.umin(b_.ufield(allocation, 0, ngg::kAllocatedBits), shape_.output_vertices);
    const Value asked = b_.ufield(allocation, ngg::kAllocatedPrimitivesBit, ngg::kAllocatedBits);
    const Value primitives = b_.select(b_.equal(vertices, 0), 0, b_.umin(asked, shape_.output_primitives));
    b_.set_mesh_outputs(vertices, primitives);
    const Value thread = b_.local_index();
    send_exports(lifter_, facts_.parameters, b_.uless(thread, vertices));

    const auto corners = static_cast<uint32_t>(shape_.output);
    const Value word = lifter_.stage_variable(kPrimitive);
    // The host's first vertex provokes. A rotation keeps a triangle's winding, but would reverse a line.
    const uint32_t provoking = state_.last_vertex_provokes && !shader_.vertex.rectangles ? corners - 1 : 0;
    const uint32_t first = shape_.output == MeshOutput::Triangles ? provoking : 0;
    std::array<Value, 3> slots{ir::kZero, ir::kZero, ir::kZero};
    Value drawn = b_.uless(word, ngg::kNullPrimitive);
    for (uint32_t corner = 0; corner < corners; ++corner) {
      slots[corner] = b_.bit_and(b_.shr(word, (first + corner) % corners * ngg::kSlotStride), ngg::kSlotMask);
      drawn = b_.logical_and(drawn, b_.uless(slots[corner], vertices));
    }
    for (Value& slot : slots) slot = b_.select(drawn, slot, 0);
    const Value route = vertices_route_
                            ? b_.read_group_word(b_.add(slots[provoking - first], uint32_t{kFirstRouteWord}))
                            : lifter_.stage_variable(kPrimitiveRoute);
    b_.export_primitive(b_.uless(thread, primitives), drawn,
                        b_.vector({.type = ir::Type::Vector3}, slots[0], slots[1], slots[2]), route);
  }

  const GeometryState& state_;
  // Whether vertices carry a layer or a viewport, which their primitives need.
  const bool vertices_route_;
};

}  // namespace

Scaffold mesh_scaffold() { return {kScaffold, kPublish}; }

std::unique_ptr<StageLifter> enter_mesh(const StageEntry& entry) {
  return std::make_unique<MeshLifter>(entry);
}

}  // namespace shaderd
