#include "recompiler/stages/pixel.h"

#include "recompiler/stages/pixel_quads.h"
#include "recompiler/waves/helper_lanes.h"
#include "recompiler/waves/quads.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Port;
using ir::Value;
using spirv::Id;

// The bits of SPI_PS_INPUT_ADDR.
enum SystemInput : uint32_t {
  kPerspectiveSample,
  kPullModel = 3,
  kLinearSample,
  kLineStipple = 7,
  kPositionX,
  kPositionY,
  kPositionZ,
  kPositionW,
  kFacing,
  kAncillary,
  kCoverage,
  kIntegerPosition,
  kSystemInputs,
};

uint32_t vgprs_of(uint32_t input) { return input == kPullModel ? 3 : input < kLineStipple ? 2 : 1; }

Value built_in(ir::Builder& b, spv::BuiltIn which, uint32_t component = 0, ir::Type type = ir::Type::Word) {
  return b.load_input({Port::built_in(which).at(component).imm(), type}, 0);
}

Value weight(ir::Builder& b, uint32_t input, uint32_t axis) {
  constexpr std::array kPlaces{Port::Sampling::Sample, Port::Sampling::Centre, Port::Sampling::Centroid};
  const Channel channel{
      .component = axis,
      .interpolation = input < kLinearSample ? Port::Interpolation::Perspective : Port::Interpolation::Linear,
      .sampling = kPlaces[input % kLinearSample]};
  return b.weight({channel.imm()});
}

Value system_input(ir::Builder& b, const PixelState& state, uint32_t input, uint32_t index) {
  switch (input) {
  case kPullModel: {
    const Value inverse_w = b.pixel_position({3});
    return index == 2 ? inverse_w : b.fmul(weight(b, kPerspectiveSample + 1, index), inverse_w);
  }
  case kLineStipple: return b.line_stipple();
  case kPositionX:
  case kPositionY:
  case kPositionZ: return b.pixel_position({input - kPositionX});
  case kPositionW: return b.fdiv(1.0F, b.pixel_position({3}));
  case kFacing:
    return state.front_face_all_bits ? b.select(b.front_facing(), 1, 0)
                                     : b.select(b.front_facing(), 1.0F, -1.0F);
  case kAncillary: return b.ancillary();
  case kCoverage: return built_in(b, spv::BuiltInSampleMask);
  case kIntegerPosition: {
    const Value x = b.float_to_u(b.pixel_position({0}));
    return b.insert_field(x, b.float_to_u(b.pixel_position({1})), 16, 16);
  }
  default: return weight(b, input, index);
  }
}

bool uses_lds(const Instruction& inst) {
  return inst.info().encoding == Encoding::Ds && !inst.memory.gds && inst.opcode != Opcode::ds_swizzle_b32 &&
         inst.opcode != Opcode::ds_permute_b32 && inst.opcode != Opcode::ds_bpermute_b32 &&
         inst.opcode != Opcode::ds_nop;
}

bool interpolates_at_sample(const ir::Function& function) {
  for (Value value{1}; value.id < function.size(); ++value.id) {
    const ir::Inst& inst = function[value];
    if ((inst.op == Op::Attribute || inst.op == Op::Weight) &&
        Channel::from(inst.imm).sampling == Port::Sampling::Sample)
      return true;
  }
  return false;
}

void kill_unless(spirv::Emitter& emitter, Id survives) {
  const Id killed = emitter.module().new_id();
  const Id merge = emitter.module().new_id();
  emitter.statement(spv::OpSelectionMerge, {merge, spv::SelectionControlMaskNone});
  emitter.statement(spv::OpBranchConditional, {survives, merge, killed});
  emitter.label(killed);
  emitter.statement(spv::OpKill, {});
  emitter.label(merge);
}

}  // namespace

// The primitive mask after the user data stays zero: it only steers the hardware's interpolation, and says
// that the centroid may differ from the centre.
void PixelStage::enter(Lifter& lifter, std::span<const Instruction> code) {
  ir::Builder& b = lifter.b;
  if (std::any_of(code.begin(), code.end(), uses_lds))
    refuse(ErrorCode::Unsupported, "a pixel shader uses LDS, which a fragment shader lacks");
  interpolation_.enter(code);
  exports_.enter(code);
  b.begin_pixel();
  pass_user_data(lifter);
  uint32_t vgpr = 0;
  for (uint32_t input = 0; input < kSystemInputs; ++input) {
    for (uint32_t index = 0; (state_.input_addr >> input & 1) != 0 && index < vgprs_of(input);
         ++index, ++vgpr) {
      if ((state_.input_ena >> input & 1) != 0)
        lifter.set_vector_where(ir::kTrue, vgpr, system_input(b, state_, input, index));
    }
  }
  lifter.write_mask(operand::kExecLo, b.covered());
}

void PixelStage::after_tracking(ir::Function& function, Plan& /*plan*/, Resources& /*resources*/) {
  Interpolation::pair_steps(function);
  Interpolation::drop_stale_weights(function);
  per_sample_ = state_.per_sample || interpolates_at_sample(function);
  demotes_ = excuse_helper_lanes(function);
  keep_quads_together(function);
}

std::vector<HostStage> PixelStage::generated_stages(const VariantContext& /*context*/) const {
  if (!inputs_.needs_geometry()) return {};
  return {HostStage::Geometry};
}

void PixelStage::begin_module(VariantContext& context) {
  if (context.stage == HostStage::Geometry) return inputs_.begin_geometry(context);
  context.variant.pixel = {.per_sample = per_sample_};
  inputs_.begin_fragment(context, interpolation_.parameters());
  if (per_sample_)
    context.require(Feature::SampleRateShading, "sampleRateShading", "running for each sample");
  interlocks_ = state_.shader_control.is_ordered() && context.use(Feature::FragmentInterlock);
  if (state_.shader_control.is_ordered() && !interlocks_)
    context.approximate("pixel_order", "the target has no interlock, so overlapping pixels run in any order");
}

Value PixelStage::lower(Lowering& lowering, ResourceLowering& /*resources*/, const ir::Inst& inst) {
  ir::Builder& b = lowering.b;
  switch (inst.op) {
  case Op::QuadAny: return quads::any(b, inst.args[0]);
  case Op::InterpolateI:
  case Op::InterpolateJ: return Interpolation::lower(b, inst);
  case Op::PixelPosition: return position(b, inst.imm);
  case Op::FrontFacing: return built_in(b, spv::BuiltInFrontFacing, 0, ir::Type::Bool);
  case Op::Ancillary: return ancillary(lowering);
  case Op::ExportPixel: exports_.lower(lowering, inst); return {};
  // Lanes have to stay in a wave that may look across them, and EndPixel kills these in any case.
  case Op::Demote: return lowering.variant.wave_model == WaveModel::Partial ? Value{} : b.emit(inst);
  default: return b.emit(inst);
  }
}

// Vulkan gives the sample's position whenever the shader runs for each.
Value PixelStage::position(ir::Builder& b, uint32_t axis) const {
  const Value host = built_in(b, spv::BuiltInFragCoord, axis);
  return axis < 2 && per_sample_ && !state_.position_at_sample ? b.fadd(b.floor(host), 0.5F) : host;
}

// No stage can choose a layer on a target without the feature.
Value PixelStage::ancillary(Lowering& lowering) const {
  ir::Builder& b = lowering.b;
  Value word = b.constant(2 - static_cast<uint32_t>(state_.primitive));
  if (per_sample_) word = b.bit_or(word, b.shl(built_in(b, spv::BuiltInSampleId), 8));
  if (lowering.use(Feature::OutputLayer)) word = b.bit_or(word, b.shl(built_in(b, spv::BuiltInLayer), 16));
  return word;
}

void PixelStage::emit(spirv::Emitter& emitter, spirv::Interface& interface, Value value) {
  const ir::Inst& inst = emitter.function()[value];
  spirv::Module& module = emitter.module();
  switch (inst.op) {
  case Op::Covered:
    return emitter.define(value, emitter.op(spv::OpLogicalNot, module.bool_type(),
                                            {interface.load(spv::BuiltInHelperInvocation)}));
  case Op::LineStipple:
    emitter.context().approximate("line_stipple", "the line stipple coordinate reads as zero");
    return emitter.define(value, module.uint(0));
  case Op::Derivative:
    return emitter.define(value, quads::emit_derivative(emitter, inst), spirv::Class::Float);
  case Op::QuadRead: return emitter.define(value, quads::emit_read(emitter, interface, inst));
  case Op::BeginPixel: return emit_begin(emitter, interface);
  case Op::Demote: return emit_demote(emitter, inst.args[0]);
  case Op::EndPixel: return emit_end(emitter, inst.args[0]);
  case Op::EmitVertex: return emitter.statement(spv::OpEmitVertex, {});
  default: return emitter.define(value, inputs_.emit(emitter, interface, inst), spirv::Class::Float);
  }
}

void PixelStage::emit_begin(spirv::Emitter& emitter, spirv::Interface& interface) {
  const VariantContext& context = emitter.context();
  // Reading this is what makes a module run for each sample.
  if (per_sample_) interface.load(spv::BuiltInSampleId);
  demoted_ = 0;
  if (demotes_ && context.variant.wave_model == WaveModel::OneLane && !context.use(Feature::Demote)) {
    demoted_ = emitter.local_variable(emitter.module().bool_type());
    emitter.statement(spv::OpStore, {demoted_, emitter.use(ir::kFalse)});
  }
  if (interlocks_) emitter.statement(spv::OpBeginInvocationInterlockEXT, {});
}

void PixelStage::emit_demote(spirv::Emitter& emitter, Value lanes) const {
  emitter.context().variant.pixel->kills = true;
  emitter.when(lanes, [&] {
    if (demoted_ != 0) return emitter.statement(spv::OpStore, {demoted_, emitter.use(ir::kTrue)});
    emitter.module().capability(spv::CapabilityDemoteToHelperInvocation);
    emitter.module().extension("SPV_EXT_demote_to_helper_invocation");
    emitter.statement(spv::OpDemoteToHelperInvocation, {});
  });
}

void PixelStage::emit_end(spirv::Emitter& emitter, Value survivors) const {
  if (interlocks_) emitter.statement(spv::OpEndInvocationInterlockEXT, {});
  if (survivors == ir::kTrue && demoted_ == 0) return;
  emitter.context().variant.pixel->kills = true;
  Id survives = emitter.use(survivors);
  if (demoted_ != 0) {
    const Id type = emitter.module().bool_type();
    const Id spared = emitter.op(spv::OpLogicalNot, type, {emitter.op(spv::OpLoad, type, {demoted_})});
    survives = emitter.op(spv::OpLogicalAnd, type, {survives, spared});
  }
  kill_unless(emitter, survives);
}

void PixelStage::declare(spirv::Module& module, const VariantContext& context) {
  if (context.stage == HostStage::Geometry) return inputs_.declare_geometry(module);
  declare_tests(module, context);
  if (!interlocks_) return;
  module.extension("SPV_EXT_fragment_shader_interlock");
  module.capability(per_sample_ ? spv::CapabilityFragmentShaderSampleInterlockEXT
                                : spv::CapabilityFragmentShaderPixelInterlockEXT);
  module.execution_mode(per_sample_ ? spv::ExecutionModeSampleInterlockOrderedEXT
                                    : spv::ExecutionModePixelInterlockOrderedEXT);
}

// Early tests show only in which pixels write memory. Elsewhere the driver tests early by itself, and knows
// when alpha to coverage forbids it.
void PixelStage::declare_tests(spirv::Module& module, const VariantContext& context) const {
  const ShaderControl control = state_.shader_control;
  PixelEffects& effects = *context.variant.pixel;
  const auto& bindings = context.variant.bindings;
  const bool writes_memory =
      std::any_of(bindings.begin(), bindings.end(), [](const Binding& b) { return b.written; });
  if (writes_memory) context.require(Feature::FragmentStores, "fragmentStoresAndAtomics", "writing memory");

  const bool decides_tests =
      effects.kills || effects.writes_depth || effects.writes_stencil || effects.writes_sample_mask;
  effects.early_tests = control.forces_early_tests() || (control.prefers_early_tests() && writes_memory &&
                                                         !decides_tests && !control.runs_when_hidden());
  if (effects.early_tests) module.execution_mode(spv::ExecutionModeEarlyFragmentTests);
  if (effects.early_tests && control.covers_after_tests()) {
    context.require(Feature::PostDepthCoverage, "VK_EXT_post_depth_coverage",
                    "the coverage after the depth test");
    module.extension("SPV_KHR_post_depth_coverage");
    module.capability(spv::CapabilitySampleMaskPostDepthCoverage);
    module.execution_mode(spv::ExecutionModePostDepthCoverage);
  }
  if (effects.writes_stencil) module.execution_mode(spv::ExecutionModeStencilRefReplacingEXT);
  if (!effects.writes_depth) return;
  module.execution_mode(spv::ExecutionModeDepthReplacing);
  if (control.depth_bound() == ShaderControl::DepthBound::Less)
    module.execution_mode(spv::ExecutionModeDepthLess);
  if (control.depth_bound() == ShaderControl::DepthBound::Greater)
    module.execution_mode(spv::ExecutionModeDepthGreater);
}

}  // namespace shaderd
