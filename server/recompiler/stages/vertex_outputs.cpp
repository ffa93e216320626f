#include "recompiler/stages/vertex_outputs.h"

#include <bit>
#include <cfloat>

#include "recompiler/ir/idioms.h"
#include "recompiler/stages/varyings.h"

namespace shaderd {
namespace {

using ir::Port;
using ir::Value;

constexpr uint32_t kMagnitude = 0x7fffffff;
// Vulkan's least maxCombinedClipAndCullDistances, and what desktop GPUs have.
constexpr uint32_t kMostDistances = 8;

bool has_bit(uint32_t bits, uint32_t number) { return (bits >> number & 1) != 0; }
uint32_t bits_below(uint32_t bits, uint32_t number) { return std::popcount(bits & ((1U << number) - 1)); }

// A distance that clips also culls, so it is not needed twice.
uint32_t cull_only(OutputControl control) { return control.cull_enables() & ~control.clip_enables(); }

bool position_may_be_zero(const ir::Function& function) {
  const auto is_never_zero = [&](Value word) {
    return (function.constant_of(word).value_or(0) & kMagnitude) != 0;
  };
  const auto may_be_zero = [&](const ir::Inst& inst) {
    if (inst.op != ir::Op::ExportVertex || inst.imm != ir::kPosition) return false;
    const ir::Inst& position = function[inst.args[1]];
    return position.op != ir::Op::Vector || std::ranges::none_of(position.args, is_never_zero);
  };
  return !function.find_all(may_be_zero).empty();
}

Value widen_halves(ir::Builder& b, Value channels, uint32_t half) {
  std::array<Value, 4> widened;
  for (uint32_t i = 0; i < widened.size(); ++i)
    widened[i] = b.extract({half}, b.unpack_halves({.type = ir::Type::Vector2}, b.extract({i}, channels)));
  return b.emit(ir::Op::Vector, {.type = ir::Type::Vector4}, widened);
}

}  // namespace

Value is_all_zero(ir::Builder& b, Value position) {
  Value bits = ir::kZero;
  for (uint32_t i = 0; i < 4; ++i) bits = b.bit_or(bits, b.extract({i}, position));
  return b.equal(b.bit_and(bits, kMagnitude), 0);
}

void require_route(const VariantContext& context) {
  const Linkage& writes = *context.variant.writes;
  if (writes.layer) context.require(Feature::OutputLayer, "shaderOutputLayer", "the layer export");
  if (writes.viewport || context.shader.vertex.output_control.has_viewport())
    context.require(Feature::OutputViewport, "shaderOutputViewportIndex", "the viewport export");
}

std::vector<VertexOutputs::Output> route_outputs(ir::Builder& b, const Linkage& writes, Value route) {
  const Value layer = b.bit_and(route, 0x7ff);
  const Value viewport = b.ufield(route, 16, 4);
  std::vector<VertexOutputs::Output> outputs;
  if (writes.layer) outputs.push_back({Port::built_in(spv::BuiltInLayer), layer});
  if (writes.viewport) outputs.push_back({Port::built_in(spv::BuiltInViewportIndex), viewport});
  if (const auto location = route_location(writes)) {
    outputs.push_back({Port::location(*location), b.vector({.type = ir::Type::Vector4}, b.u_to_float(layer),
                                                           b.u_to_float(viewport), 0, 0)});
  }
  return outputs;
}

VertexOutputs::VertexOutputs(const AnalysedShader& shader, VariantContext& context, float point_size,
                             Guard guard)
    : control_(shader.info.vertex.output_control),
      point_size_(point_size),
      parameters_(shader.stage.parameters) {
  Linkage& writes = context.variant.writes.emplace();
  link(context, writes);
  writes.clip_distances = std::popcount(control_.clip_enables());
  writes.cull_distances = std::popcount(cull_only(control_));
  writes.point_size = control_.has_point_size() || point_size_ != 0;
  if (!route_location(writes)) {
    writes.layer = control_.has_layer() || shader.stage.primitives_route;
    writes.viewport = control_.has_viewport() || shader.stage.primitives_route;
  }

  if (writes.clip_distances != 0)
    context.require(Feature::ClipDistance, "shaderClipDistance", "clip distances");
  if (writes.cull_distances != 0)
    context.require(Feature::CullDistance, "shaderCullDistance", "cull distances");
  // Only points have a size, and a target without the feature draws those at one pixel.
  if (writes.point_size && context.stage == HostStage::TessellationEvaluation &&
      !context.use(Feature::TessellationPointSize)) {
    writes.point_size = false;
    context.approximate(
        "point_size",
        "the target lacks shaderTessellationAndGeometryPointSize, so points have a size of one");
  }

  if (guard == Guard::ZeroPosition && position_may_be_zero(shader.function)) place_guard(context, writes);
}

void VertexOutputs::link(const VariantContext& context, Linkage& writes) const {
  if (const auto& reads = context.host.next_stage_reads) {
    writes.locations = reads->locations;
    writes.slots = reads->slots;
    return;
  }
  for (uint8_t parameter = 0; parameter < kParameters; ++parameter) {
    if (has_bit(parameters_, parameter)) writes.add(parameter, {parameter});
  }
}

// Radeons drop a primitive that has an all-zero position, and other GPUs draw it. A NaN there is the cheapest
// way to drop it. Failing that, a distance that is negative at that vertex and zero at the others clips all
// of it.
void VertexOutputs::place_guard(const VariantContext& context, Linkage& writes) {
  if (context.use(Feature::NanPositionCulls)) {
    guards_by_nan_ = true;
  } else if (writes.clip_distances + writes.cull_distances < kMostDistances &&
             context.use(Feature::ClipDistance)) {
    guard_distance_ = writes.clip_distances++;
  } else if (writes.clip_distances != 0) {
    // Any other vertex's distance is as nothing beside the largest float.
    guard_distance_ = 0;
  } else {
    context.approximate(
        "zero_position",
        "the target has no clip distance to spare, so a primitive with an all-zero position may be drawn");
  }
}

std::span<const VertexOutputs::Output> VertexOutputs::lower(Lowering& lowering, const ir::Inst& inst) {
  outputs_.clear();
  const Value data = inst.args[1];
  switch (inst.imm) {
  case ir::kPosition: lower_position(lowering, data); break;
  case ir::kMisc: lower_misc(lowering, data); break;
  case ir::kLowDistances: lower_distances(lowering, 0, data); break;
  case ir::kHighDistances: lower_distances(lowering, 4, data); break;
  default: lower_parameter(lowering, inst.imm, data);
  }
  return outputs_;
}

// What the shader does not export goes with its position.
void VertexOutputs::lower_position(Lowering& lowering, Value position) {
  ir::Builder& b = lowering.b;
  const Linkage& writes = *lowering.variant.writes;
  if (guard_distance_ || guards_by_nan_) dropped_ = is_all_zero(b, position);
  if (guards_by_nan_) {
    ir::Texel words = split_vector(b, position);
    words[0] = b.select(dropped_, fp::kSingle.default_nan(), words[0]);
    position = make_vector(b, words);
  }
  outputs_.push_back({Port::built_in(spv::BuiltInPosition), position});
  if (guard_distance_ == static_cast<uint32_t>(std::popcount(control_.clip_enables()))) {
    outputs_.push_back({Port::built_in(spv::BuiltInClipDistance, writes.clip_distances).at(*guard_distance_),
                        b.select(dropped_, -1.0F, 0.0F)});
  }
  if (writes.point_size && !control_.has_point_size())
    outputs_.push_back({Port::built_in(spv::BuiltInPointSize), b.value_of(point_size_)});
  for (uint32_t location = 0; location < kParameters; ++location) {
    const ParameterSlot slot = writes.slots[location];
    const bool is_exported =
        slot.part == ParameterPart::Route ? control_.has_misc_vector() : has_bit(parameters_, slot.parameter);
    if (writes.has(location) && !is_exported)
      outputs_.push_back({Port::location(location), b.vector({.type = ir::Type::Vector4}, 0, 0, 0, 0)});
  }
}

void VertexOutputs::lower_misc(Lowering& lowering, Value misc) {
  ir::Builder& b = lowering.b;
  const Linkage& writes = *lowering.variant.writes;
  if (writes.point_size && control_.has_point_size())
    outputs_.push_back({Port::built_in(spv::BuiltInPointSize), b.extract({0}, misc)});
  for (const Output& output :
       route_outputs(b, writes, b.bit_and(b.extract({2}, misc), control_.route_bits())))
    outputs_.push_back(output);
}

// Vulkan's arrays have no gaps.
void VertexOutputs::lower_distances(Lowering& lowering, uint32_t first, Value distances) {
  ir::Builder& b = lowering.b;
  const Linkage& writes = *lowering.variant.writes;
  for (uint32_t number = first; number < first + 4; ++number) {
    Value distance = b.extract({number - first}, distances);
    if (has_bit(control_.clip_enables(), number)) {
      const uint32_t index = bits_below(control_.clip_enables(), number);
      if (guard_distance_ == index) distance = b.select(dropped_, -FLT_MAX, distance);
      outputs_.push_back(
          {Port::built_in(spv::BuiltInClipDistance, writes.clip_distances).at(index), distance});
    } else if (has_bit(cull_only(control_), number)) {
      const uint32_t index = bits_below(cull_only(control_), number);
      outputs_.push_back(
          {Port::built_in(spv::BuiltInCullDistance, writes.cull_distances).at(index), distance});
    }
  }
}

void VertexOutputs::lower_parameter(Lowering& lowering, uint32_t parameter, Value channels) {
  const Linkage& writes = *lowering.variant.writes;
  for (uint32_t location = 0; location < kParameters; ++location) {
    const ParameterSlot slot = writes.slots[location];
    if (!writes.has(location) || slot.parameter != parameter || slot.part == ParameterPart::Route) continue;
    const Value data = slot.part == ParameterPart::Whole
                           ? channels
                           : widen_halves(lowering.b, channels, slot.part == ParameterPart::LowHalf ? 0 : 1);
    outputs_.push_back({Port::location(location), data});
  }
}

}  // namespace shaderd
