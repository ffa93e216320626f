#include "recompiler/stages/rectangles.h"

#include <bit>

#include "recompiler/stages/varyings.h"
#include "recompiler/stages/vertex_outputs.h"

namespace shaderd::rectangles {
namespace {

using ir::Port;
using ir::Type;
using ir::Value;

constexpr uint32_t kCorners = 4;

// The layer and the viewport travel in the first location that no parameter has.
Port routing_port(const Linkage& writes) {
  Port port = Port::location(std::countr_one(writes.locations), NumberClass::Uint);
  port.length = 2;
  return port;
}

std::vector<Varying> patch_varyings(const Linkage& writes) {
  std::vector<Varying> varyings = varyings_of(writes);
  for (const auto& [written, built_in] :
       {std::pair(writes.layer, spv::BuiltInLayer), std::pair(writes.viewport, spv::BuiltInViewportIndex)}) {
    if (written)
      varyings.push_back(
          {vertex_port(writes, Port::built_in(built_in)), Type::Word, true, Port::built_in(built_in)});
  }
  return varyings;
}

Value load_corner(ir::Builder& b, const Varying& varying, ir::Arg corner) {
  return b.load_input({varying.port.with(Port::Rate::PerVertex).imm(), varying.type}, corner);
}

// The given corner whose edges are nearest to a right angle. The missing one lies opposite.
Value find_right_angle(ir::Builder& b, const Corners& positions) {
  std::array<Value, kGivenCorners> skew;
  for (uint32_t corner = 0; corner < kGivenCorners; ++corner) {
    const auto edge = [&](uint32_t step, uint32_t axis) {
      return b.fsub(b.extract({axis}, positions[(corner + step) % kGivenCorners]),
                    b.extract({axis}, positions[corner]));
    };
    const Value along_x = b.fmul(edge(1, 0), edge(2, 0));
    skew[corner] = b.fabs(b.fadd(along_x, b.fmul(edge(1, 1), edge(2, 1))));
  }
  const Value of_first_two = b.select(b.fless(skew[1], skew[0]), 1, 0);
  return b.select(b.fless(skew[2], b.fmin(skew[0], skew[1])), 2, of_first_two);
}

void generate_control(ir::Builder& b, const std::vector<Varying>& varyings) {
  Corners positions;
  for (uint32_t corner = 0; corner < kGivenCorners; ++corner)
    positions[corner] = load_corner(b, varyings[0], corner);
  const Value level = b.select(is_dropped(b, positions), 0.0F, 1.0F);
  for (const auto& [built_in, count] :
       {std::pair(spv::BuiltInTessLevelOuter, 4U), std::pair(spv::BuiltInTessLevelInner, 2U)}) {
    for (uint32_t i = 0; i < count; ++i)
      b.store_output({Port::built_in(built_in).with(Port::Rate::PerPatch).at(i).imm()}, ir::kTrue, 0, level);
  }

  const Value own = b.load_input({Port::built_in(spv::BuiltInInvocationId).imm()}, 0);
  const Corners sources = sources_of(b, positions, own);
  for (const Varying& varying : varyings) {
    const auto load = [&](Value corner) { return load_corner(b, varying, corner); };
    const Value value =
        varying.flat ? load(ir::kZero) : complete(b, {load(sources[0]), load(sources[1]), load(sources[2])});
    b.store_output({varying.port.with(Port::Rate::PerVertex).imm()}, ir::kTrue, own, value);
  }
}

void generate_evaluation(ir::Builder& b, const std::vector<Varying>& varyings) {
  const Value coordinates = b.load_input({Port::built_in(spv::BuiltInTessCoord).imm(), Type::Vector3}, 0);
  const Value column = b.float_to_u(b.extract({0}, coordinates));
  const Value corner = b.add(column, b.shl(b.float_to_u(b.extract({1}, coordinates)), 1));
  for (const Varying& varying : varyings)
    b.store_output({varying.output.imm()}, ir::kTrue, 0, load_corner(b, varying, corner));
}

class EvaluationBackend final : public Backend {
 public:
  explicit EvaluationBackend(VariantContext& context) {
    context.begin_companion(HostStage::TessellationEvaluation);
    context.input_vertices = kCorners;
  }
  void generate(Lowering& lowering) override {
    generate_evaluation(lowering.b, patch_varyings(*lowering.variant.writes));
  }
  // With the domain's origin at the upper left, corners 0, 1 and 2 run clockwise.
  void declare(spirv::Module& module, const VariantContext& /*context*/) override {
    for (const auto mode :
         {spv::ExecutionModeQuads, spv::ExecutionModeSpacingEqual, spv::ExecutionModeVertexOrderCw})
      module.execution_mode(mode);
  }
};

class ControlBackend final : public Backend {
 public:
  explicit ControlBackend(VariantContext& context) {
    context.begin_companion(HostStage::TessellationControl);
    context.input_vertices = kGivenCorners;
    context.output_vertices = kCorners;
  }
  void generate(Lowering& lowering) override {
    generate_control(lowering.b, patch_varyings(*lowering.variant.writes));
  }
  void declare(spirv::Module& module, const VariantContext& /*context*/) override {
    module.execution_mode(spv::ExecutionModeOutputVertices, {kCorners});
  }
  std::unique_ptr<Backend> companion(VariantContext& context) override {
    return std::make_unique<EvaluationBackend>(context);
  }
};

}  // namespace

Value is_dropped(ir::Builder& b, const Corners& positions) {
  Value dropped = ir::kFalse;
  for (const Value position : positions) dropped = b.logical_or(dropped, is_all_zero(b, position));
  return dropped;
}

Corners sources_of(ir::Builder& b, const Corners& positions, Value corner) {
  const Value right_angle = find_right_angle(b, positions);
  Corners sources;
  for (uint32_t step = 0; step < kGivenCorners; ++step)
    sources[step] =
        b.umod(b.add(right_angle, b.select(b.equal(corner, kGivenCorners), step, corner)), kGivenCorners);
  return sources;
}

// x + y - origin, and exactly one of them where the other has the origin's bits.
Value complete(ir::Builder& b, const Corners& given) {
  const auto [origin, x, y] = given;
  std::array<Value, 4> components{};
  const Type type = b[origin].type;
  for (uint32_t i = 0; i < components_of(type); ++i) {
    const Value from = b.extract({i}, origin);
    const Value first = b.extract({i}, x);
    const Value second = b.extract({i}, y);
    const Value sum = b.fadd(b.fsub(first, from), second);
    const Value inexact = b.select(b.equal(second, from), first, sum);
    components[i] = b.select(b.equal(first, from), second, inexact);
  }
  return b.emit(ir::Op::Vector, {.type = type}, components);
}

void prepare(const VariantContext& context) {
  context.require(Feature::TessellationShader, "tessellationShader", "rectangle lists");
  context.variant.vertex->patch_control_points = kGivenCorners;
  Linkage& writes = *context.variant.writes;
  writes.flat_matters = true;
  writes.point_size = false;
  if ((writes.layer || writes.viewport) && writes.locations == ~0U)
    refuse(ErrorCode::Unsupported, "a rectangle with a layer or a viewport can have at most 31 parameters");
}

Port vertex_port(const Linkage& writes, Port output) {
  if (output.is(spv::BuiltInLayer)) return routing_port(writes).at(0);
  return output.is(spv::BuiltInViewportIndex) ? routing_port(writes).at(1) : output;
}

std::unique_ptr<Backend> make_backend(VariantContext& context) {
  return std::make_unique<ControlBackend>(context);
}

}  // namespace shaderd::rectangles
