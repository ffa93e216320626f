#include <bit>

#include "recompiler/ir/group.h"
#include "recompiler/lift/stages/ngg.h"
#include "recompiler/lift/stages/primitive_assembly.h"
#include "recompiler/lift/stages/stage.h"
#include "recompiler/lift/stages/vertex_exports.h"
#include "recompiler/lift/turns.h"

namespace shaderd {
namespace {

using ir::Value;

enum Block : BlockId { kScan, kLaunch, kEmptyGroup, kPublish, kWait, kPutOut, kBlocks };

constexpr std::array<Successors, kBlocks> kScaffold{{
    {kScan, kLaunch},
    {Scaffold::kCode, kEmptyGroup},
    {kNoBlock, kNoBlock},
    {kWait, kNoBlock},
    {kWait, kPutOut},
    {kNoBlock, kNoBlock},
}};

enum Variable : uint32_t {
  kAllocation = kExportVariables,
  kPrimitive,
  kPrimitiveRoute,
  kBarriersPassed,
  kAssembly,
};
static_assert(kAssembly + PrimitiveAssembly::kVariables <= Lifter::kStageVariables);

// What the waves of a group tell each other. A route is a layer and a viewport, as the misc vector has them.
enum MeshWord : uint32_t { kAllocationWord = ir::kStageWords, kFirstRouteWord };

// The position, the point size, two vectors of distances, and the layer and viewport of a primitive.
constexpr uint32_t kBuiltInOutputs = 6;

Value barrier_word(ir::Builder& b, Value number) {
  return b.add(b.bit_and(number, 1), uint32_t{ir::kEvenRoundWord});
}

// An NGG program as a Vulkan mesh shader, with one workgroup for each group.
//
// Vulkan wants the output counts set once, by the whole group, before any output is written. So the message
// and the exports only fill variables, and the waves meet after their s_endpgm to put everything out.
class MeshLifter final : public StageLifter {
 public:
  // Describes the workgroup in ShaderInfo::compute, where the other passes look for it.
  explicit MeshLifter(const StageEntry& entry)
      : StageLifter(entry),
        shape_(*shader_.geometry, std::popcount(exported_parameters(entry.code)) + kBuiltInOutputs),
        vertices_route_(shader_.vertex.output_control.has_layer() ||
                        shader_.vertex.output_control.has_viewport()) {
    const uint32_t waves = (shape_.lanes - 1) / shader_.wave_size + 1;
    entry.shader.compute = {.group_size = {waves * shader_.wave_size, 1, 1},
                            .lds_bytes = shader_.geometry->lds_bytes};
    facts_.parameters = exported_parameters(entry.code);
    facts_.group = shape_;
    facts_.group_words = vertices_route_ ? kFirstRouteWord + shape_.output_vertices
                         : waves > 1     ? uint32_t{kFirstRouteWord}
                                         : 0;
    facts_.waves_meet = facts_.primitives_route = false;
    for (const Instruction& inst : entry.code) {
      facts_.waves_meet |= inst.opcode == Opcode::s_barrier && waves > 1;
      const bool exports_primitive =
          inst.info().encoding == Encoding::Exp && inst.exp.target == ngg::kPrimitiveTarget;
      facts_.primitives_route |= exports_primitive && (inst.exp.enable & 2) != 0 && !vertices_route_;
    }

    if (lifter_.ordered_counters() != 0) {
      const Value row = b_.add(b_.mul(b_.group_id({2}), b_.group_count({1})), b_.group_id({1}));
      number_waves(lifter_, b_.add(b_.mul(row, b_.group_count({0})), b_.group_id({0})));
    }
    pass_user_data();
    lifter_.write_mask(operand::kExecLo, ir::kTrue);
    lifter_.set_stage_variable(kPrimitive, b_.constant(ngg::kNullPrimitive));
    assembly_.emplace(lifter_, shape_, kAssembly);
  }

  Value lift_scaffold(BlockId block) override {
    switch (block) {
    case kScan: return assembly_->scan();
    case kLaunch: {
      const Value has_primitives = assembly_->launch();
      // A passthrough program may leave the message out.
      lifter_.set_stage_variable(kAllocation, assembly_->counts());
      return has_primitives;
    }
    case kEmptyGroup: leave(); break;
    case kPublish: publish(); break;
    case kWait: return wait_for_others();
    case kPutOut: put_out(); break;
    default: break;
    }
    return {};
  }

  void leave() override { pass_remaining_turns(lifter_); }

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

  // The hardware's barriers do not wait for a wave that has ended, but here it has outputs to write. So it
  // keeps the others company: each wave says which barrier it is about to pass, and one that has ended goes
  // on to the next while any does. With two words, no wave overwrites one that another has yet to read.
  void lift_barrier() override {
    if (facts_.waves_meet) {
      const Value number = count_barrier();
      b_.write_group_word(ir::kTrue, barrier_word(b_, number), number);
    }
    b_.group_barrier();
  }

 private:
  Value count_barrier() {
    const Value number = b_.add(lifter_.stage_variable(kBarriersPassed), 1);
    lifter_.set_stage_variable(kBarriersPassed, number);
    return number;
  }

  void gather(Variable variable, Value exported) {
    lifter_.set_stage_variable(variable,
                               b_.select(lifter_.exec(), exported, lifter_.stage_variable(variable)));
  }

  Value wait_for_others() {
    if (shader_.waves_in_group() > 1 || vertices_route_) b_.group_barrier();
    if (!facts_.waves_meet) return ir::kFalse;
    const Value number = count_barrier();
    return b_.equal(b_.read_group_word(barrier_word(b_, number)), number);
  }

  void publish() {
    const Value thread = b_.local_index();
    if (shader_.waves_in_group() > 1)
      b_.write_group_word(b_.equal(thread, 0), uint32_t{kAllocationWord},
                          lifter_.stage_variable(kAllocation));
    if (vertices_route_) {
      b_.write_group_word(b_.uless(thread, shape_.output_vertices), b_.add(thread, uint32_t{kFirstRouteWord}),
                          lifter_.stage_variable(4 * ir::kMisc + 2));
    }
  }

  void put_out() {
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
    // The host's first vertex provokes. A rotation keeps the winding.
    const uint32_t first = shader_.geometry->last_vertex_provokes ? corners - 1 : 0;
    std::array<Value, 3> slots{ir::kZero, ir::kZero, ir::kZero};
    Value drawn = b_.uless(word, ngg::kNullPrimitive);
    for (uint32_t corner = 0; corner < corners; ++corner) {
      slots[corner] = b_.bit_and(b_.shr(word, (first + corner) % corners * ngg::kSlotStride), ngg::kSlotMask);
      drawn = b_.logical_and(drawn, b_.uless(slots[corner], vertices));
    }
    for (Value& slot : slots) slot = b_.select(drawn, slot, 0);
    const Value route = vertices_route_ ? b_.read_group_word(b_.add(slots[0], uint32_t{kFirstRouteWord}))
                                        : lifter_.stage_variable(kPrimitiveRoute);
    b_.export_primitive(b_.uless(thread, primitives), drawn,
                        b_.vector({.type = ir::Type::Vector3}, slots[0], slots[1], slots[2]), route);
  }

  const GroupShape shape_;
  // Whether vertices carry a layer or a viewport, which their primitives need.
  const bool vertices_route_;
  std::optional<PrimitiveAssembly> assembly_;
};

}  // namespace

Scaffold mesh_scaffold() { return {kScaffold, kPublish}; }

std::unique_ptr<StageLifter> enter_mesh(const StageEntry& entry) {
  return std::make_unique<MeshLifter>(entry);
}

}  // namespace shaderd
