#include "recompiler/stages/mesh.h"

#include <bit>

#include "recompiler/ir/memory.h"
#include "recompiler/spirv/emitter.h"
#include "recompiler/stages/compute.h"
#include "recompiler/stages/ngg.h"
#include "recompiler/waves/divergent_barriers.h"

namespace shaderd {
namespace {

using ir::Port;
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
  kAllocation = VertexExports::kVariables,
  kPrimitive,
  kPrimitiveRoute,
  kBarriersPassed,
  kAssembly,
};
static_assert(kAssembly + PrimitiveAssembly::kVariables <= Lifter::kStageVariables);

// What the waves of a group tell each other. A route is a layer and a viewport, as the misc vector has them.
enum GroupWord : uint32_t { kAllocationWord, kEvenBarrierWord, kOddBarrierWord, kFirstRouteWord };

// The position, the point size, two vectors of distances, and the layer and viewport of a primitive.
constexpr uint32_t kBuiltInOutputs = 6;
// Enough for any vertex shader's compaction in one group, and within what every host has.
constexpr uint32_t kAssumedLdsBytes = 24 << 10;

// Vulkan needs a size for every point.
float point_size(const ShaderInfo& shader) {
  const bool points = shader.geometry && GroupShape(*shader.geometry, 1).output == MeshOutput::Points;
  return points && shader.vertex.point_size == 0 ? 1 : shader.vertex.point_size;
}

Value barrier_word(ir::Builder& b, Value number) {
  return b.add(b.bit_and(number, 1), uint32_t{kEvenBarrierWord});
}

Value count_barrier(Lifter& lifter) {
  const Value number = lifter.b.add(lifter.stage_variable(kBarriersPassed), 1);
  lifter.set_stage_variable(kBarriersPassed, number);
  return number;
}

void gather(Lifter& lifter, Variable variable, Value exported) {
  lifter.set_stage_variable(variable,
                            lifter.b.select(lifter.exec(), exported, lifter.stage_variable(variable)));
}

Port per_primitive(spv::BuiltIn built_in) { return Port::built_in(built_in).with(Port::Rate::PerPrimitive); }

void check_limit(uint64_t needed, std::string_view what, std::string_view name, uint32_t most) {
  if (needed > most)
    refuse(ErrorCode::UnsupportedTarget, "a group needs {} {}, and {} is {}", needed, what, name, most);
}

uint32_t round_up(uint32_t count, uint32_t unit) { return ((count - 1) / unit + 1) * unit; }

}  // namespace

std::string_view mesh_reason(const ShaderInfo& shader) {
  if (shader.stage != Stage::Vertex || !shader.geometry) return {};
  if (shader.geometry->launch == GeometryState::Launch::Geometry) return "it has a geometry half";
  if (shader.geometry->launch == GeometryState::Launch::Fast) return "it uses fast launch";
  return shader.geometry->force_mesh_shader ? "the request asks for it" : "";
}

MeshStage::MeshStage(ShaderInfo& shader, std::string_view reason)
    : shader_(shader),
      reason_(reason),
      state_is_assumed_(!shader.geometry),
      exports_(shader.vertex.output_control, point_size(shader)) {
  if (shader.vertex.rectangles || shader.vertex.indirect) {
    refuse(ErrorCode::Unsupported, "the program needs a mesh shader, since {}, and that cannot draw {}",
           reason, shader.vertex.indirect ? "indirectly" : "rectangle lists");
  }
  if (state_is_assumed_) shader.geometry = GeometryState{.lds_bytes = kAssumedLdsBytes};
  // A mesh shader has no vertex attributes.
  shader.vertex.fetch.reset();
}

Scaffold MeshStage::scaffold() const { return {kScaffold, kPublish}; }

void MeshStage::enter(Lifter& lifter, std::span<const Instruction> code) {
  exports_.enter(code);
  shape_.emplace(*shader_.geometry, exports_.parameter_count() + kBuiltInOutputs);
  shader_.compute = {.group_size = {round_up(shape_->lanes, shader_.wave_size), 1, 1},
                     .lds_bytes = shader_.geometry->lds_bytes};
  counts_barriers_ = primitives_route_ = false;
  for (const Instruction& inst : code) {
    counts_barriers_ |= inst.opcode == Opcode::s_barrier && waves_in_group(shader_) > 1;
    primitives_route_ |= inst.info().encoding == Encoding::Exp && inst.exp.target == ngg::kPrimitiveTarget &&
                         (inst.exp.enable & 2) != 0;
  }

  pass_user_data(lifter);
  lifter.write_mask(operand::kExecLo, ir::kTrue);
  lifter.set_stage_variable(kPrimitive, lifter.b.constant(ngg::kNullPrimitive));
  assembly_.emplace(lifter, *shape_, kAssembly);
}

Value MeshStage::lift_scaffold(Lifter& lifter, BlockId block) {
  switch (block) {
  case kScan: return assembly_->scan();
  case kLaunch: {
    const Value has_primitives = assembly_->launch();
    // A passthrough program may leave the message out.
    lifter.set_stage_variable(kAllocation, assembly_->counts());
    return has_primitives;
  }
  case kPublish: publish(lifter); break;
  case kWait: return wait_for_others(lifter);
  case kPutOut: put_out(lifter); break;
  default: break;
  }
  return {};
}

void MeshStage::lift_export(Lifter& lifter, const Instruction& inst) {
  if (exports_.gather(lifter, inst) || inst.exp.target == ngg::kNullTarget) return;
  if (inst.exp.target != ngg::kPrimitiveTarget)
    refuse(ErrorCode::Unsupported, "only a pixel shader can export to target {}", inst.exp.target);
  ir::Builder& b = lifter.b;
  if ((inst.exp.enable & 1) != 0) gather(lifter, kPrimitive, lifter.read(inst, inst.src[0]));
  if ((inst.exp.enable & 2) == 0) return;
  const Value second = lifter.read(inst, inst.src[1]);
  gather(lifter, kPrimitiveRoute, b.bit_or(b.ufield(second, 17, 3), b.shl(b.ufield(second, 20, 4), 16)));
}

void MeshStage::lift_message(Lifter& lifter, const Instruction& inst) {
  if (ngg::is_allocation(inst)) lifter.set_stage_variable(kAllocation, lifter.scalar(operand::kM0));
}

// The hardware's barriers do not wait for a wave that has ended, but here it has outputs to write. So it
// keeps the others company: each wave says which barrier it is about to pass, and one that has ended goes
// on to the next while any does. With two words, no wave overwrites one that another has yet to read.
void MeshStage::lift_barrier(Lifter& lifter) {
  ir::Builder& b = lifter.b;
  if (counts_barriers_) {
    const Value number = count_barrier(lifter);
    b.write_group_word(ir::kTrue, barrier_word(b, number), number);
  }
  b.group_barrier();
}

Value MeshStage::wait_for_others(Lifter& lifter) const {
  ir::Builder& b = lifter.b;
  if (waves_in_group(shader_) > 1 || vertices_route()) b.group_barrier();
  if (!counts_barriers_) return ir::kFalse;
  const Value number = count_barrier(lifter);
  return b.equal(b.read_group_word(barrier_word(b, number)), number);
}

void MeshStage::publish(Lifter& lifter) {
  ir::Builder& b = lifter.b;
  const Value thread = b.local_index();
  if (waves_in_group(shader_) > 1)
    b.write_group_word(b.equal(thread, 0), uint32_t{kAllocationWord}, lifter.stage_variable(kAllocation));
  if (vertices_route()) {
    b.write_group_word(b.uless(thread, shape_->output_vertices), b.add(thread, uint32_t{kFirstRouteWord}),
                       lifter.stage_variable(4 * VertexExports::kMisc + 2));
  }
}

void MeshStage::put_out(Lifter& lifter) {
  ir::Builder& b = lifter.b;
  const Value allocation = waves_in_group(shader_) > 1 ? b.read_group_word(uint32_t{kAllocationWord})
                                                       : lifter.stage_variable(kAllocation);
  const Value vertices = b.umin(b.ufield(allocation, 0, ngg::kAllocatedBits), shape_->output_vertices);
  const Value asked = b.ufield(allocation, ngg::kAllocatedPrimitivesBit, ngg::kAllocatedBits);
  const Value primitives = b.select(b.equal(vertices, 0), 0, b.umin(asked, shape_->output_primitives));
  b.set_mesh_outputs(vertices, primitives);
  const Value thread = b.local_index();
  exports_.leave(lifter, b.uless(thread, vertices));

  const Value word = lifter.stage_variable(kPrimitive);
  // The host's first vertex provokes. A rotation keeps the winding.
  const uint32_t first = shader_.geometry->last_vertex_provokes ? corners() - 1 : 0;
  std::array<Value, 3> slots{ir::kZero, ir::kZero, ir::kZero};
  Value drawn = b.uless(word, ngg::kNullPrimitive);
  for (uint32_t corner = 0; corner < corners(); ++corner) {
    slots[corner] = b.bit_and(b.shr(word, (first + corner) % corners() * ngg::kSlotStride), ngg::kSlotMask);
    drawn = b.logical_and(drawn, b.uless(slots[corner], vertices));
  }
  for (Value& slot : slots) slot = b.select(drawn, slot, 0);
  const Value route = vertices_route() ? b.read_group_word(b.add(slots[0], uint32_t{kFirstRouteWord}))
                                       : lifter.stage_variable(kPrimitiveRoute);
  b.export_primitive(b.uless(thread, primitives), drawn,
                     b.vector({.type = ir::Type::Vector3}, slots[0], slots[1], slots[2]), route);
}

void MeshStage::before_tracking(ir::Function& function) {
  exports_.inspect(function);
  barriers_diverge_ = counts_barriers_ && has_divergent_barrier(function);
}

bool MeshStage::vertices_route() const {
  const OutputControl control = shader_.vertex.output_control;
  return control.has_layer() || control.has_viewport();
}

uint32_t MeshStage::group_words() const {
  if (vertices_route()) return kFirstRouteWord + shape_->output_vertices;
  return waves_in_group(shader_) > 1 ? uint32_t{kFirstRouteWord} : 0;
}

void MeshStage::begin_module(VariantContext& context) {
  context.require(Feature::MeshShader, "meshShader", fmt::format("this program, since {}", reason_));
  context.variant.mesh = {shape_->pattern.window, shape_->advance(), shape_->repeats, shape_->output,
                          reason_};
  context.output_vertices = shape_->output_vertices;
  context.output_primitives = shape_->output_primitives;
  group_memory_ = 0;

  exports_.begin_module(context, HostStage::Mesh);
  if (primitives_route_ && !vertices_route()) {
    context.variant.writes->layer = true;
    context.variant.writes->viewport = context.use(Feature::OutputViewport);
    if (!context.variant.writes->viewport)
      context.approximate("primitive_viewport", "the target has one viewport, which every primitive takes");
  }
  if (state_is_assumed_) {
    context.approximate(
        "assumed_geometry_state",
        "the request has no geometry state, so this draws a triangle list whose first vertices "
        "provoke, with an item size of 1 and 24 KiB of LDS");
  }
  if (shape_->output == MeshOutput::Lines && shader_.geometry->last_vertex_provokes) {
    context.approximate("line_direction",
                        "lines are drawn from their last vertex, which may change the pixels at their ends");
  }
  if (barriers_diverge_) list_divergent_barrier(context);
  check_limits(context);
}

// Vulkan counts each output as a whole vec4, and a primitive's indices as none.
void MeshStage::check_limits(const VariantContext& context) const {
  const MeshLimits& limits = context.host.target.mesh;
  const Linkage& writes = *context.variant.writes;
  check_limit(shape_->output_vertices, "output vertices", "maxMeshOutputVertices",
              limits.max_output_vertices);
  check_limit(shape_->output_primitives, "output primitives", "maxMeshOutputPrimitives",
              limits.max_output_primitives);
  check_limit(4 * (ir::array_dwords(shader_.compute.lds_bytes) + group_words()), "bytes of shared memory",
              "maxMeshSharedMemorySize", limits.max_shared_bytes);

  const auto count = [](std::initializer_list<bool> outputs) {
    return static_cast<uint32_t>(std::count(outputs.begin(), outputs.end(), true));
  };
  const uint32_t built_ins =
      count({true, writes.point_size}) + (writes.clip_distances + 3) / 4 + (writes.cull_distances + 3) / 4;
  const uint32_t for_vertex = built_ins + std::popcount(writes.locations);
  const uint32_t for_primitive =
      count({writes.layer, writes.viewport, shape_->output != MeshOutput::Triangles});
  check_limit(4 * std::max<uint32_t>(for_vertex + for_primitive, std::bit_width(writes.locations)),
              "output components", "maxMeshOutputComponents", limits.max_output_components);
  const uint64_t vectors =
      uint64_t{for_vertex} * round_up(shape_->output_vertices, limits.vertex_granularity) +
      uint64_t{for_primitive} * round_up(shape_->output_primitives, limits.primitive_granularity);
  check_limit(16 * vectors, "bytes of outputs", "maxMeshOutputMemorySize", limits.max_output_bytes);
}

Value MeshStage::lower(Lowering& lowering, ResourceLowering& /*resources*/, const ir::Inst& inst) {
  ir::Builder& b = lowering.b;
  if (inst.op == ir::Op::ExportPrimitive) {
    lower_primitive(lowering, inst);
    return {};
  }
  if (inst.op != ir::Op::ExportVertex) return b.emit(inst);
  for (const auto& [port, data] : exports_.lower(lowering, inst)) {
    if (port.is(spv::BuiltInLayer) || port.is(spv::BuiltInViewportIndex)) continue;
    b.store_output({port.with(Port::Rate::PerVertex).imm()}, inst.args[0], b.local_index(), data);
  }
  return {};
}

void MeshStage::lower_primitive(Lowering& lowering, const ir::Inst& inst) const {
  ir::Builder& b = lowering.b;
  const Value drawn = inst.args[1];
  const Value slots = inst.args[2];
  const Value route = inst.args[3];
  const auto store = [&](spv::BuiltIn built_in, Value data) {
    b.store_output({per_primitive(built_in).imm()}, inst.args[0], b.local_index(), data);
  };
  if (shape_->output == MeshOutput::Triangles) {
    // One that is not drawn has no area.
    store(spv::BuiltInPrimitiveTriangleIndicesEXT, slots);
  } else {
    const Value first = b.extract({0}, slots);
    shape_->output == MeshOutput::Points
        ? store(spv::BuiltInPrimitivePointIndicesEXT, first)
        : store(spv::BuiltInPrimitiveLineIndicesEXT,
                b.vector({.type = ir::Type::Vector2}, first, b.extract({1}, slots)));
    // lavapipe crashes on a Bool output that is not a constant.
    store(spv::BuiltInCullPrimitiveEXT, ir::kFalse);
    b.store_output({per_primitive(spv::BuiltInCullPrimitiveEXT).imm()},
                   b.logical_and(inst.args[0], b.logical_not(drawn)), b.local_index(), ir::kTrue);
  }
  const Linkage& writes = *lowering.variant.writes;
  if (writes.layer) store(spv::BuiltInLayer, layer_in(b, route));
  if (writes.viewport) store(spv::BuiltInViewportIndex, viewport_in(b, route));
}

void MeshStage::emit(spirv::Emitter& emitter, spirv::Interface& /*interface*/, Value value) {
  spirv::Module& module = emitter.module();
  const ir::Inst& inst = emitter.function()[value];
  const auto word_at = [&](Value index) {
    if (group_memory_ == 0) {
      const spirv::Id array = module.type(spv::OpTypeArray, {module.uint_type(), module.uint(group_words())});
      group_memory_ = module.variable(spv::StorageClassWorkgroup, array);
    }
    return emitter.op(spv::OpAccessChain, module.pointer_type(spv::StorageClassWorkgroup, module.uint_type()),
                      {group_memory_, emitter.use(index)});
  };
  if (inst.op == ir::Op::SetMeshOutputs) {
    emitter.statement(spv::OpSetMeshOutputsEXT, {emitter.use(inst.args[0]), emitter.use(inst.args[1])});
  } else if (inst.op == ir::Op::ReadGroupWord) {
    emitter.define(value, emitter.op(spv::OpLoad, module.uint_type(), {word_at(inst.args[0])}));
  } else {
    emitter.when(inst.args[0], [&] {
      emitter.statement(spv::OpStore, {word_at(inst.args[1]), emitter.use(inst.args[2])});
    });
  }
}

void MeshStage::declare(spirv::Module& module, const VariantContext& context) {
  uint32_t invocations = shader_.compute.threads();
  if (context.variant.wave_model == WaveModel::FullWave) {
    invocations = waves_in_group(shader_) * context.variant.subgroup_size;
    module.capability(spv::CapabilityGroupNonUniform);
  }
  check_limit(invocations, "invocations", "maxMeshWorkGroupInvocations",
              context.host.target.mesh.max_invocations);
  module.execution_mode(spv::ExecutionModeLocalSize, {invocations, 1, 1});
  module.execution_mode(spv::ExecutionModeOutputVertices, {shape_->output_vertices});
  module.execution_mode(spv::ExecutionModeOutputPrimitivesEXT, {shape_->output_primitives});
  constexpr std::array kModes{spv::ExecutionModeOutputPoints, spv::ExecutionModeOutputLinesEXT,
                              spv::ExecutionModeOutputTrianglesEXT};
  module.execution_mode(kModes[corners() - 1]);
}

}  // namespace shaderd
