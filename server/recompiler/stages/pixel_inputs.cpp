#include "recompiler/stages/pixel_inputs.h"

#include <algorithm>

#include "recompiler/stages/varyings.h"

namespace shaderd {
namespace {

using ir::Channel;
using ir::Op;
using ir::Port;
using ir::Value;
using spirv::Id;

ParameterSlot slot_of(Channel channel) {
  return {static_cast<uint8_t>(channel.parameter), channel.part,
          channel.interpolation == Port::Interpolation::Flat};
}

void require_sample_rate(const VariantContext& context, std::string_view purpose) {
  context.require(Feature::SampleRateShading, "sampleRateShading", purpose);
}

}  // namespace

Id PixelInputs::emit(spirv::Emitter& emitter, spirv::Interface& interface, const ir::Inst& inst) {
  const VariantContext& context = emitter.context();
  spirv::Module& module = emitter.module();
  Channel channel = Channel::from(inst.imm);
  // A point has one vertex, and a line's third is its first.
  const bool is_point = state_.primitive == PixelState::Primitive::Points;
  const uint32_t vertex = is_point ? 0 : channel.vertex % vertices();
  Source source = Source::Parameter;
  channel.vertex = 0;

  if (inst.op == Op::Weight) {
    if (is_point) return module.constant(module.float_type(), 0);
    if (context.use(Feature::FragmentBarycentric)) return emit_host_weight(emitter, interface, channel);
    source = Source::Weights;
  } else if (inst.op == Op::VertexValue && !is_point && context.use(Feature::FragmentBarycentric)) {
    source = Source::AllVertices;
  } else if (inst.op != Op::Attribute) {
    channel.interpolation = Port::Interpolation::Flat;
    channel.vertex = vertex;
    if (inst.op == Op::VertexValue && !is_point) source = Source::OneVertex;
  }
  if (channel.sampling == Port::Sampling::Sample) require_sample_rate(context, "interpolating at the sample");
  const Id element = source == Source::AllVertices ? module.uint(vertex) : 0;
  return emitter.op(
      spv::OpLoad, module.float_type(),
      {interface.pointer(spv::StorageClassInput, port_of(context, source, channel), element, false)});
}

// A module has one variable for each built-in, so the other places are reached by function.
Id PixelInputs::emit_host_weight(spirv::Emitter& emitter, spirv::Interface& interface,
                                 Channel channel) const {
  spirv::Module& module = emitter.module();
  const bool linear = channel.interpolation == Port::Interpolation::Linear;
  const Port port = Port::built_in(linear ? spv::BuiltInBaryCoordNoPerspKHR : spv::BuiltInBaryCoordKHR);
  const Id variable = interface.pointer(spv::StorageClassInput, port, 0, true);
  const Id type = emitter.type_of(ir::Type::Vector3, spirv::Class::Float);
  Id weights = 0;
  if (channel.sampling == Port::Sampling::Centre) {
    weights = emitter.op(spv::OpLoad, type, {variable});
  } else {
    require_sample_rate(emitter.context(), "I and J at the centroid or the sample");
    module.capability(spv::CapabilityInterpolationFunction);
    weights = channel.sampling == Port::Sampling::Centroid
                  ? emitter.glsl(GLSLstd450InterpolateAtCentroid, type, {variable})
                  : emitter.glsl(GLSLstd450InterpolateAtSample, type,
                                 {variable, interface.load(spv::BuiltInSampleId)});
  }
  return emitter.op(spv::OpCompositeExtract, module.float_type(), {weights, channel.component + 1U});
}

Port PixelInputs::port_of(const VariantContext& context, Source source, Channel channel) {
  const uint32_t component = channel.component;
  channel.component = 0;
  auto known = std::find_if(inputs_.begin(), inputs_.end(), [&](const Input& input) {
    return input.source == source && input.channel == channel;
  });
  if (known == inputs_.end()) {
    const bool linked = source == Source::Parameter || source == Source::AllVertices;
    const uint32_t location =
        free_location(taken_, linked ? std::optional(uint32_t{channel.parameter}) : std::nullopt);
    taken_ |= 1U << location;
    if (linked) context.variant.reads->add(location, slot_of(channel));
    known = inputs_.insert(known, {source, channel, location});
  }
  return Port{.number = known->location,
              .component = component,
              .number_class = NumberClass::Float,
              .interpolation = channel.interpolation,
              .sampling = channel.sampling,
              .rate = source == Source::AllVertices ? Port::Rate::PerVertex : Port::Rate::Single};
}

uint32_t PixelInputs::free_location(uint32_t taken, std::optional<uint32_t> preferred) const {
  if (preferred && (taken >> *preferred & 1) == 0) return *preferred;
  if (taken == ~0U)
    refuse(ErrorCode::UnsupportedTarget, "the pixel shader's inputs need over {} locations", kParameters);
  return std::countr_one((taken | parameters_) != ~0U ? taken | parameters_ : taken);
}

bool PixelInputs::needs_geometry() const {
  return std::any_of(inputs_.begin(), inputs_.end(),
                     [](const Input& input) { return input.source >= Source::OneVertex; });
}

void PixelInputs::begin_geometry(VariantContext& context) const {
  context.require(Feature::GeometryShader, "fragmentShaderBarycentric and geometryShader",
                  "I and J as numbers, or the values at a primitive's vertices");
  if (state_.vertex_clip_distances != 0)
    context.require(Feature::ClipDistance, "shaderClipDistance", "clip distances");
  if (state_.vertex_cull_distances != 0)
    context.require(Feature::CullDistance, "shaderCullDistance", "cull distances");
  context.begin_companion(HostStage::Geometry);
  context.input_vertices = vertices();
}

void PixelInputs::generate_geometry(Lowering& lowering) const {
  ir::Builder& b = lowering.b;
  for (uint32_t vertex = 0; vertex < vertices(); ++vertex) {
    const auto pass_on = [&](Port port, ir::Type type) {
      b.store_output({port.imm()}, ir::kTrue, 0,
                     b.load_input({port.with(Port::Rate::PerVertex).imm(), type}, vertex));
    };
    const auto pass_distances = [&](spv::BuiltIn array, uint32_t length) {
      for (uint32_t index = 0; index < length; ++index)
        pass_on(Port::built_in(array, length).at(index), ir::Type::Word);
    };
    pass_on(Port::built_in(spv::BuiltInPosition), ir::Type::Vector4);
    pass_distances(spv::BuiltInClipDistance, state_.vertex_clip_distances);
    pass_distances(spv::BuiltInCullDistance, state_.vertex_cull_distances);
    for (const Input& input : inputs_)
      b.store_output({Port::location(input.location).imm()}, ir::kTrue, 0, supply(lowering, input, vertex));
    pass_on_route(lowering, vertex);
    b.emit_vertex();
  }
}

// Only the last stage before the rasteriser can set these.
void PixelInputs::pass_on_route(Lowering& lowering, uint32_t vertex) const {
  ir::Builder& b = lowering.b;
  Linkage& reads = *lowering.variant.reads;
  if (!route_location(reads)) reads.add(free_location(reads.locations, {}), {.part = ParameterPart::Route});
  const Port port = Port::location(*route_location(reads)).with(Port::Rate::PerVertex);
  const auto pass_on = [&](spv::BuiltIn built_in, uint32_t component) {
    b.store_output({Port::built_in(built_in).imm()}, ir::kTrue, 0,
                   b.float_to_u(b.load_input({port.at(component).imm()}, vertex)));
  };
  pass_on(spv::BuiltInLayer, 0);
  if (lowering.use(Feature::OutputViewport)) pass_on(spv::BuiltInViewportIndex, 1);
}

Value PixelInputs::supply(Lowering& lowering, const Input& input, uint32_t vertex) const {
  ir::Builder& b = lowering.b;
  if (input.source == Source::Weights)
    return b.vector({.type = ir::Type::Vector4}, vertex == 1 ? 1.0F : 0.0F, vertex == 2 ? 1.0F : 0.0F, 0, 0);
  uint32_t location = input.location;
  if (input.source == Source::OneVertex) {
    vertex = input.channel.vertex;
    Linkage& reads = *lowering.variant.reads;
    const ParameterSlot slot{static_cast<uint8_t>(input.channel.parameter), input.channel.part};
    location = 0;
    while (location < kParameters && !(reads.has(location) && reads.slots[location] == slot)) ++location;
    if (location == kParameters) reads.add(location = free_location(reads.locations, slot.parameter), slot);
  }
  return b.load_input({Port::location(location).with(Port::Rate::PerVertex).imm(), ir::Type::Vector4},
                      vertex);
}

void PixelInputs::declare_geometry(spirv::Module& module) const {
  const bool lines = vertices() == 2;
  module.execution_mode(lines ? spv::ExecutionModeInputLines : spv::ExecutionModeTriangles);
  module.execution_mode(lines ? spv::ExecutionModeOutputLineStrip : spv::ExecutionModeOutputTriangleStrip);
  module.execution_mode(spv::ExecutionModeOutputVertices, {vertices()});
  module.execution_mode(spv::ExecutionModeInvocations, {1});
}

}  // namespace shaderd
