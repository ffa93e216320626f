#include "recompiler/spirv/operations.h"

#include <algorithm>

#include "common/spirv_extensions.h"
#include "recompiler/ir/group.h"
#include "recompiler/spirv/quad_emitter.h"

namespace shaderd::spirv {
namespace {

using ir::Op;
using ir::Type;

enum class By : uint8_t { Core, Glsl, Plain, Memory, Image, Sync, Stage, Nothing };

struct Translation {
  By by;
  uint16_t instruction = 0;
};

constexpr Translation kTranslations[] = {
#define CORE(name) Core, spv::Op##name
#define GLSL(name) Glsl, GLSLstd450##name
#define OWN(emitter) emitter
#define GONE(form) Nothing
#define OP(name, method, signature, immediate, flags, translation) {By::translation},
#include "recompiler/ir/ops.def"
#undef OP
#undef GONE
#undef OWN
#undef GLSL
#undef CORE
};

constexpr Class class_for(char letter) { return letter == 'f' || letter == 's' ? Class::Float : Class::Uint; }

constexpr uint32_t kAllMemory = uint32_t{spv::MemorySemanticsAcquireReleaseMask} |
                                spv::MemorySemanticsWorkgroupMemoryMask |
                                spv::MemorySemanticsUniformMemoryMask | spv::MemorySemanticsImageMemoryMask;

// A driver is otherwise free to drop that rounding, by fusing a product or by merging two conversions.
constexpr bool rounds(Op op) {
  using enum Op;
  constexpr std::array kRounding{FAdd, FSub, FMul, Fma, UToFloat, SToFloat, ToSingle, ToHalf};
  return std::ranges::find(kRounding, op) != kRounding.end();
}

// The x of max(x, -x).
ir::Value magnitude_operand(const ir::Function& function, const ir::Inst& inst) {
  if (inst.op != Op::SMax) return {};
  for (size_t i = 0; i < 2; ++i) {
    const ir::Inst& other = function[inst.args[1 - i]];
    if (other.op == Op::Sub && other.args[1] == inst.args[i] && function.constant_of(other.args[0]) == 0U)
      return inst.args[i];
  }
  return {};
}

}  // namespace

void Operations::emit(ir::Value value) {
  const ir::Inst& inst = e_.function()[value];
  switch (kTranslations[static_cast<size_t>(inst.op)].by) {
  case By::Core:
  case By::Glsl: return emit_from_table(value, inst);
  case By::Plain: return emit_custom(value, inst);
  case By::Memory: return resources_.emit(value, inst);
  case By::Image: return images_.emit(value, inst);
  case By::Sync: return synchronisation_.emit(value, inst);
  case By::Stage: return stage_.emit(e_, interface_, value);
  case By::Nothing: refuse(ErrorCode::Internal, "{} reached the SPIR-V writer", info(inst.op).name);
  }
}

void Operations::emit_from_table(ir::Value value, const ir::Inst& inst) {
  const auto [by, instruction] = kTranslations[static_cast<size_t>(inst.op)];
  // Written out, NVIDIA 580 can get it wrong inside another maximum.
  if (const ir::Value x = magnitude_operand(e_.function(), inst))
    return e_.define(value, e_.glsl(GLSLstd450SAbs, e_.module().uint_type(), {e_.use(x)}));

  const std::string_view letters = info(inst.op).operands();
  std::array<Id, 4> ids{};
  for (size_t i = 0; i < letters.size(); ++i) ids[i] = e_.use(inst.args[i], class_for(letters[i]));

  if (inst.op == Op::Add && e_.function().graph()[inst.block].loop != kNoBlock &&
      e_.context().has(Quirk::FusedHighProduct)) {
    for (size_t i = 0; i < 2; ++i) ids[i] = kept_from_fusing(inst.args[i], ids[i]);
  }

  const std::span operands(ids.data(), letters.size());
  const Class result = class_for(info(inst.op).result());
  const Id type = e_.type_of(inst.type, result);
  if (inst.op == Op::Fma && !e_.context().host.fast_math && e_.context().use(Feature::FmaInstruction))
    return e_.define(value, fused_multiply_add(type, operands), result);
  const Id id = by == By::Core ? e_.op_from(static_cast<spv::Op>(instruction), type, operands)
                               : e_.glsl_from(static_cast<GLSLstd450>(instruction), type, operands);
  if (rounds(inst.op) && !e_.context().host.fast_math) e_.module().decorate(id, spv::DecorationNoContraction);
  const bool misrounds = inst.op == Op::RoundEven && e_.context().has(Quirk::TiesAwayFromZero);
  e_.define(value, misrounds && inst.type == Type::Word ? with_even_ties(ids[0], id) : id, result);
}

Id Operations::fused_multiply_add(Id type, std::span<const Id> operands) {
  e_.module().capability(static_cast<spv::Capability>(kCapabilityFma));
  e_.module().extension("SPV_KHR_fma");
  const Id id = e_.op_from(static_cast<spv::Op>(kOpFma), type, operands);
  e_.module().decorate(id, spv::DecorationNoContraction);
  return id;
}

// Half of a tie is no tie, and rounds to half of the even neighbour.
Id Operations::with_even_ties(Id x, Id rounded) {
  const Id type = e_.module().float_type();
  const Id half = e_.module().constant(type, std::bit_cast<uint32_t>(0.5F));
  const Id error = e_.glsl(GLSLstd450FAbs, type, {e_.op(spv::OpFSub, type, {rounded, x})});
  const Id tie = e_.op(spv::OpFOrdEqual, e_.module().bool_type(), {error, half});
  const Id halved = e_.glsl(GLSLstd450RoundEven, type, {e_.op(spv::OpFMul, type, {x, half})});
  return e_.op(spv::OpSelect, type, {tie, e_.op(spv::OpFAdd, type, {halved, halved}), rounded});
}

// A minimum with the largest high product keeps it apart from its sum, and changes nothing else.
Id Operations::kept_from_fusing(ir::Value addend, Id id) {
  const Op op = e_.function()[addend].op;
  if (op != Op::UMulHigh && op != Op::SMulHigh) return id;
  Module& module = e_.module();
  return op == Op::UMulHigh ? e_.glsl(GLSLstd450UMin, module.uint_type(), {id, module.uint(~1U)})
                            : e_.glsl(GLSLstd450SMin, module.uint_type(), {id, module.uint(1U << 30)});
}

void Operations::emit_custom(ir::Value value, const ir::Inst& inst) {
  Module& module = e_.module();
  const Id uint = module.uint_type();
  const ir::Value x = inst.args[0];
  const ir::Value y = inst.args[1];
  const auto component = [&](Id vector) {
    e_.define(value, e_.op(spv::OpCompositeExtract, uint, {vector, inst.imm}));
  };
  switch (inst.op) {
  case Op::Select: {
    const Class as = std::max(e_.class_of(y), e_.class_of(inst.args[2]));
    const Id type = e_.type_of(inst.type, as);
    return e_.define(value, e_.op(spv::OpSelect, type, {e_.use(x), e_.use(y, as), e_.use(inst.args[2], as)}),
                     as);
  }
  case Op::Vector: return emit_vector(value, inst);
  case Op::Extract: {
    const Class as = e_.class_of(x);
    return e_.define(
        value, e_.op(spv::OpCompositeExtract, e_.type_of(Type::Word, as), {e_.use(x, as), inst.imm}), as);
  }
  case Op::Call: return emit_call(value, inst);
  case Op::Parameter: return;
  case Op::UMulHigh: return e_.define(value, high_product(spv::OpUMulExtended, inst));
  case Op::SMulHigh: return e_.define(value, high_product(spv::OpSMulExtended, inst));
  case Op::PackHalves:
    return e_.define(value, e_.glsl(GLSLstd450PackHalf2x16, uint, {e_.use(x, Class::Float)}));
  case Op::UnpackHalves:
    return e_.define(value,
                     e_.glsl(GLSLstd450UnpackHalf2x16, e_.type_of(Type::Vector2, Class::Float), {e_.use(x)}),
                     Class::Float);
  case Op::PackDouble: {
    const Id low = e_.use(x);
    const Id high = e_.use(y);
    const Id words = e_.context().use(Feature::Int64)
                         ? e_.join_words(low, high)
                         : e_.op(spv::OpCompositeConstruct, e_.type_of(Type::Vector2), {low, high});
    return e_.define(value, e_.op(spv::OpBitcast, e_.type_of(Type::Double), {words}));
  }
  case Op::HalfOf:
    return e_.define(value, e_.op(spv::OpCompositeExtract, e_.type_of(Type::Half), {e_.use(x), inst.imm}));
  case Op::DoubleWord: return component(e_.op(spv::OpBitcast, e_.type_of(Type::Vector2), {e_.use(x)}));

  case Op::GroupId: return component(interface_.load(spv::BuiltInWorkgroupId));
  case Op::GroupCount: return component(interface_.load(spv::BuiltInNumWorkgroups));
  case Op::LoadLocal:
    return e_.define(value, e_.op(spv::OpLoad, e_.type_of(inst.type), {local(inst.imm, inst.type)}));
  case Op::StoreLocal: return e_.statement(spv::OpStore, {local(inst.imm, e_.function()[x].type), e_.use(x)});
  case Op::LocalId: return component(interface_.load(spv::BuiltInLocalInvocationId));
  case Op::LocalIndex:
    // A lane's number tells it its place in the quad.
    if (e_.context().stage == HostStage::Fragment && e_.context().use(Feature::FragmentSubgroupOperations))
      return e_.define(value, interface_.load(spv::BuiltInSubgroupLocalInvocationId));
    return e_.define(value, has_workgroups(e_.context().stage)
                                ? interface_.load(spv::BuiltInLocalInvocationIndex)
                                : module.uint(0));
  case Op::LoadInput:
  case Op::LoadOutput:
  case Op::StoreOutput: return interface_.emit(value, inst);
  case Op::Derivative: return e_.define(value, emit_derivative(e_, inst), Class::Float);
  case Op::QuadRead: return e_.define(value, emit_quad_read(e_, interface_, inst));
  case Op::EmitVertex: return e_.statement(spv::OpEmitVertex, {});
  case Op::SubgroupId: return e_.define(value, interface_.load(spv::BuiltInSubgroupId));
  case Op::SubgroupLane: return e_.define(value, interface_.load(spv::BuiltInSubgroupLocalInvocationId));
  case Op::Clock:
    module.capability(spv::CapabilityShaderClockKHR);
    module.extension("SPV_KHR_shader_clock");
    return e_.define(value,
                     e_.op(spv::OpReadClockKHR, e_.type_of(Type::Vector2),
                           {module.uint(inst.imm == ir::kRealTime ? spv::ScopeDevice : spv::ScopeSubgroup)}));

  case Op::SubgroupBallot:
    return e_.define(value, subgroup_op(spv::CapabilityGroupNonUniformBallot, spv::OpGroupNonUniformBallot,
                                        Type::Vector4, e_.use(x)));
  case Op::SubgroupAny:
    return e_.define(value, subgroup_op(spv::CapabilityGroupNonUniformVote, spv::OpGroupNonUniformAny,
                                        Type::Bool, e_.use(x)));
  case Op::SubgroupShuffle: {
    const Id lane = e_.use(y);
    return e_.define(value, subgroup_op(spv::CapabilityGroupNonUniformShuffle, spv::OpGroupNonUniformShuffle,
                                        Type::Word, e_.use(x), lane));
  }
  case Op::SubgroupButterfly:
    return e_.define(value,
                     subgroup_op(spv::CapabilityGroupNonUniformShuffle, spv::OpGroupNonUniformShuffleXor,
                                 Type::Word, e_.use(x), module.uint(inst.imm)));
  case Op::SubgroupFold: return e_.define(value, subgroup_fold(inst, e_.use(x)));
  case Op::Reconverge: return;
  case Op::GroupBarrier:
  case Op::WaveBarrier: return emit_barrier(value, inst);
  case Op::PatchBarrier:
    return e_.statement(spv::OpControlBarrier,
                        {module.uint(spv::ScopeWorkgroup), module.uint(spv::ScopeInvocation),
                         module.uint(spv::MemorySemanticsMaskNone)});
  case Op::MemoryFence:
    return e_.statement(spv::OpMemoryBarrier, {module.uint(spv::ScopeDevice), module.uint(kAllMemory)});
  default: refuse(ErrorCode::Internal, "the SPIR-V writer has no code for {}", info(inst.op).name);
  }
}

void Operations::emit_vector(ir::Value value, const ir::Inst& inst) {
  const uint32_t count = components_of(inst.type);
  Class as = Class::Uint;
  for (uint32_t i = 0; i < count; ++i) as = std::max(as, e_.class_of(inst.args[i]));
  std::array<Id, 4> ids{};
  for (uint32_t i = 0; i < count; ++i) ids[i] = e_.use(inst.args[i], as);
  e_.define(value, e_.op_from(spv::OpCompositeConstruct, e_.type_of(inst.type, as), {ids.data(), count}), as);
}

void Operations::emit_call(ir::Value value, const ir::Inst& inst) {
  const ir::Routine* routine = &e_.function().routine(inst.imm);
  std::array<Id, 5> ids{callees_.id_of(*routine, e_.module())};
  size_t count = 0;
  for (; count < inst.args.size() && inst.args[count]; ++count)
    ids[count + 1] = e_.use(inst.args[count], float_if(routine->float_parameters[count]));
  const Class as = float_if(routine->float_result);
  e_.define(value, e_.op_from(spv::OpFunctionCall, e_.type_of(inst.type, as), {ids.data(), count + 1}), as);
}

Id Operations::high_product(spv::Op op, const ir::Inst& inst) {
  const Id uint = e_.module().uint_type();
  const Id halves = e_.module().type(spv::OpTypeStruct, {uint, uint});
  return e_.op(spv::OpCompositeExtract, uint,
               {e_.op(op, halves, {e_.use(inst.args[0]), e_.use(inst.args[1])}), 1});
}

Id Operations::subgroup_op(spv::Capability capability, spv::Op op, Type type, Id x, Id y) {
  e_.module().capability(capability);
  const std::array operands{e_.module().uint(spv::ScopeSubgroup), x, y};
  return e_.op_from(op, e_.type_of(type), {operands.data(), y != 0 ? 3U : 2U});
}

Id Operations::subgroup_fold(const ir::Inst& inst, Id x) {
  // By Combiner, and by Reach.
  constexpr std::array kOps{spv::OpGroupNonUniformIAdd,      spv::OpGroupNonUniformBitwiseAnd,
                            spv::OpGroupNonUniformBitwiseOr, spv::OpGroupNonUniformBitwiseXor,
                            spv::OpGroupNonUniformUMin,      spv::OpGroupNonUniformUMax,
                            spv::OpGroupNonUniformSMin,      spv::OpGroupNonUniformSMax};
  constexpr std::array kReaches{spv::GroupOperationReduce, spv::GroupOperationInclusiveScan,
                                spv::GroupOperationExclusiveScan};
  Module& module = e_.module();
  const auto fold = ir::LaneFold::from(inst.imm);
  const spv::Op op = kOps[static_cast<size_t>(fold.combiner)];
  const Id scope = module.uint(spv::ScopeSubgroup);
  module.capability(spv::CapabilityGroupNonUniformArithmetic);
  if (fold.reach == ir::Reach::All && e_.context().has(Quirk::ReductionInBranch) &&
      !e_.function().graph().runs_once(inst.block)) {
    const Id sums = e_.op(op, module.uint_type(), {scope, spv::GroupOperationInclusiveScan, x});
    const Id active = subgroup_op(spv::CapabilityGroupNonUniformBallot, spv::OpGroupNonUniformBallot,
                                  Type::Vector4, e_.use(ir::kTrue));
    const Id last = subgroup_op(spv::CapabilityGroupNonUniformBallot, spv::OpGroupNonUniformBallotFindMSB,
                                Type::Word, active);
    return subgroup_op(spv::CapabilityGroupNonUniformShuffle, spv::OpGroupNonUniformShuffle, Type::Word, sums,
                       last);
  }
  return e_.op(op, module.uint_type(), {scope, kReaches[static_cast<size_t>(fold.reach)], x});
}

Id Operations::local(uint32_t number, Type type) {
  Id& variable = (locals_ ? *locals_ : locals_.emplace())[number];
  return variable != 0 ? variable : variable = e_.local_variable(e_.type_of(type));
}

// A wave's end releases its stores to the barrier that it lets pass.
void Operations::leave() {
  if (e_.context().has_early_exits)
    e_.statement(spv::OpMemoryBarrier, {e_.module().uint(spv::ScopeWorkgroup), e_.module().uint(kAllMemory)});
  synchronisation_.leave();
}

void Operations::emit_barrier(ir::Value value, const ir::Inst& inst) {
  Module& module = e_.module();
  const Id scope = module.uint(inst.op == Op::GroupBarrier ? spv::ScopeWorkgroup : spv::ScopeSubgroup);
  const Id semantics = module.uint(order_.semantics(value));
  if (inst.op != Op::GroupBarrier) module.capability(spv::CapabilityGroupNonUniform);
  if (inst.op == Op::WaveBarrier && e_.context().use(Feature::LockstepSubgroups))
    return e_.statement(spv::OpMemoryBarrier, {scope, semantics});
  // A control shader may not order memory for just its patch.
  const Id memory =
      e_.context().stage == HostStage::TessellationControl ? module.uint(spv::ScopeDevice) : scope;
  e_.statement(spv::OpControlBarrier, {scope, memory, semantics});
}

}  // namespace shaderd::spirv
