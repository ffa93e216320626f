#include "recompiler/lift/stages/interpolation.h"
#include "recompiler/lower/lanes/quads.h"
#include "recompiler/stages/backend.h"
#include "recompiler/stages/pixel_inputs.h"
#include "recompiler/stages/pixel_outputs.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Port;
using ir::Value;
using spirv::Id;

Value built_in(ir::Builder& b, spv::BuiltIn which, uint32_t component = 0, ir::Type type = ir::Type::Word) {
  return b.load_input({Port::built_in(which).at(component).imm(), type}, 0);
}

bool interpolates_at_sample(const ir::Inst& inst) {
  return (inst.op == Op::Attribute || inst.op == Op::Weight) &&
         ir::Channel::from(inst.imm).sampling == Port::Sampling::Sample;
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

// Supplies barycentrics on a target that lacks them.
class GeometryBackend final : public Backend {
 public:
  GeometryBackend(const PixelInputs& inputs, VariantContext& context) : inputs_(inputs) {
    inputs_.begin_geometry(context);
  }
  void generate(Lowering& lowering) override { inputs_.generate_geometry(lowering); }
  void declare(spirv::Module& module, const VariantContext& /*context*/) override {
    inputs_.declare_geometry(module);
  }

 private:
  const PixelInputs inputs_;
};

class PixelBackend final : public Backend {
 public:
  PixelBackend(const AnalysedShader& shader, VariantContext& context)
      : state_(shader.info.pixel),
        repeated_targets_(shader.stage.repeated_targets),
        inputs_(state_, shader.stage.parameters),
        per_sample_(state_.per_sample || !shader.function.find_all(interpolates_at_sample).empty()),
        demotes_(!shader.function.find_all(Op::Demote).empty()) {
    context.variant.pixel = {.per_sample = per_sample_};
    context.variant.reads.emplace();
    if (per_sample_)
      context.require(Feature::SampleRateShading, "sampleRateShading", "running for each sample");
    interlocks_ = state_.shader_control.is_ordered() && context.use(Feature::FragmentInterlock);
    if (state_.shader_control.is_ordered() && !interlocks_)
      context.approximate("pixel_order",
                          "the target has no interlock, so overlapping pixels run in any order");
  }

  Value lower(Lowering& lowering, ResourceLowering& /*resources*/, const ir::Inst& inst) override {
    ir::Builder& b = lowering.b;
    switch (inst.op) {
    case Op::QuadAny: return quads::any(b, inst.args[0]);
    case Op::InterpolateI:
    case Op::InterpolateJ: return expand_interpolation(b, inst);
    case Op::PixelPosition: return position(b, inst.imm);
    case Op::FrontFacing: return built_in(b, spv::BuiltInFrontFacing, 0, ir::Type::Bool);
    case Op::Ancillary: return ancillary(lowering);
    case Op::ExportPixel: lower_pixel_export(lowering, inst, repeated_targets_); return {};
    // Lanes have to stay in a wave that may look across them, and EndPixel kills these in any case.
    case Op::Demote: return lowering.variant.wave_model == WaveModel::Partial ? Value{} : b.emit(inst);
    default: return b.emit(inst);
    }
  }

  void emit(spirv::Emitter& emitter, spirv::Interface& interface, Value value) override {
    const ir::Inst& inst = emitter.function()[value];
    spirv::Module& module = emitter.module();
    switch (inst.op) {
    case Op::Covered:
      return emitter.define(value, emitter.op(spv::OpLogicalNot, module.bool_type(),
                                              {interface.load(spv::BuiltInHelperInvocation)}));
    case Op::LineStipple:
      emitter.context().approximate("line_stipple", "the line stipple coordinate reads as zero");
      return emitter.define(value, module.uint(0));
    case Op::BeginPixel: return emit_begin(emitter, interface);
    case Op::Demote: return emit_demote(emitter, inst.args[0]);
    case Op::EndPixel: return emit_end(emitter, inst.args[0]);
    default: return emitter.define(value, inputs_.emit(emitter, interface, inst), spirv::Class::Float);
    }
  }

  void declare(spirv::Module& module, const VariantContext& context) override {
    declare_tests(module, context);
    if (!interlocks_) return;
    module.extension("SPV_EXT_fragment_shader_interlock");
    module.capability(per_sample_ ? spv::CapabilityFragmentShaderSampleInterlockEXT
                                  : spv::CapabilityFragmentShaderPixelInterlockEXT);
    module.execution_mode(per_sample_ ? spv::ExecutionModeSampleInterlockOrderedEXT
                                      : spv::ExecutionModePixelInterlockOrderedEXT);
  }

  std::unique_ptr<Backend> companion(VariantContext& context) override {
    return inputs_.needs_geometry() ? std::make_unique<GeometryBackend>(inputs_, context) : nullptr;
  }

 private:
  // Vulkan gives the sample's position whenever the shader runs for each.
  Value position(ir::Builder& b, uint32_t axis) const {
    const Value host = built_in(b, spv::BuiltInFragCoord, axis);
    return axis < 2 && per_sample_ && !state_.position_at_sample ? b.fadd(b.floor(host), 0.5F) : host;
  }

  // No stage can choose a layer on a target without the feature.
  Value ancillary(Lowering& lowering) const {
    ir::Builder& b = lowering.b;
    Value word = b.constant(2 - static_cast<uint32_t>(state_.primitive));
    if (per_sample_) word = b.bit_or(word, b.shl(built_in(b, spv::BuiltInSampleId), 8));
    if (lowering.use(Feature::OutputLayer)) word = b.bit_or(word, b.shl(built_in(b, spv::BuiltInLayer), 16));
    return word;
  }

  void emit_begin(spirv::Emitter& emitter, spirv::Interface& interface) {
    const VariantContext& context = emitter.context();
    // Reading this is what makes a module run for each sample.
    if (per_sample_) interface.load(spv::BuiltInSampleId);
    if (demotes_ && context.variant.wave_model == WaveModel::OneLane && !context.use(Feature::Demote)) {
      demoted_ = emitter.local_variable(emitter.module().bool_type());
      emitter.statement(spv::OpStore, {demoted_, emitter.use(ir::kFalse)});
    }
    if (interlocks_) emitter.statement(spv::OpBeginInvocationInterlockEXT, {});
  }

  void emit_demote(spirv::Emitter& emitter, Value lanes) const {
    emitter.context().variant.pixel->kills = true;
    emitter.when(lanes, [&] {
      if (demoted_ != 0) return emitter.statement(spv::OpStore, {demoted_, emitter.use(ir::kTrue)});
      emitter.module().capability(spv::CapabilityDemoteToHelperInvocation);
      emitter.module().extension("SPV_EXT_demote_to_helper_invocation");
      emitter.statement(spv::OpDemoteToHelperInvocation, {});
    });
  }

  void emit_end(spirv::Emitter& emitter, Value survivors) const {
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

  // Early tests show only in which pixels write memory. Elsewhere the driver tests early by itself, and knows
  // when alpha to coverage forbids it.
  void declare_tests(spirv::Module& module, const VariantContext& context) const {
    const ShaderControl control = state_.shader_control;
    PixelEffects& effects = *context.variant.pixel;
    const bool stores = context.writes_memory();
    if (stores) context.require(Feature::FragmentStores, "fragmentStoresAndAtomics", "writing memory");

    const bool decides_tests =
        effects.kills || effects.writes_depth || effects.writes_stencil || effects.writes_sample_mask;
    effects.early_tests = control.forces_early_tests() || (control.prefers_early_tests() && stores &&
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

  const PixelState& state_;
  const uint32_t repeated_targets_;
  PixelInputs inputs_;
  const bool per_sample_;
  const bool demotes_;
  bool interlocks_ = false;
  // Without Feature::Demote, this variable remembers a lane to be killed at the end.
  Id demoted_ = 0;
};

}  // namespace

std::unique_ptr<Backend> make_pixel_backend(const AnalysedShader& shader, VariantContext& context) {
  return std::make_unique<PixelBackend>(shader, context);
}

}  // namespace shaderd
