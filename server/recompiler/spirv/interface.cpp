#include "recompiler/spirv/interface.h"

namespace shaderd::spirv {
namespace {

using ir::Port;

struct Layout {
  enum class Kind : uint8_t { Uint, Float, Bool };

  Kind kind = Kind::Uint;
  uint32_t components = 1;
  bool is_array = false;
};

Layout layout_of(Port port) {
  using enum Layout::Kind;
  if (!port.is_built_in) return {port.number_class == NumberClass::Float ? Float : Uint, port.length};
  switch (static_cast<spv::BuiltIn>(port.number)) {
  case spv::BuiltInPosition:
  case spv::BuiltInFragCoord: return {Float, 4};
  case spv::BuiltInTessCoord:
  case spv::BuiltInBaryCoordKHR:
  case spv::BuiltInBaryCoordNoPerspKHR: return {Float, 3};
  case spv::BuiltInPointCoord:
  case spv::BuiltInSamplePosition: return {Float, 2};
  case spv::BuiltInPointSize:
  case spv::BuiltInFragDepth: return {Float};
  case spv::BuiltInClipDistance:
  case spv::BuiltInCullDistance: return {Float, port.length, true};
  case spv::BuiltInTessLevelOuter: return {Float, 4, true};
  case spv::BuiltInTessLevelInner: return {Float, 2, true};
  case spv::BuiltInFrontFacing:
  case spv::BuiltInHelperInvocation:
  case spv::BuiltInCullPrimitiveEXT: return {Bool};
  case spv::BuiltInSampleMask: return {Uint, 1, true};
  case spv::BuiltInPrimitiveLineIndicesEXT: return {Uint, 2};
  case spv::BuiltInPrimitiveTriangleIndicesEXT:
  case spv::BuiltInNumWorkgroups:
  case spv::BuiltInWorkgroupId:
  case spv::BuiltInLocalInvocationId: return {Uint, 3};
  default: return {};
  }
}

bool is_primitive_indices(Port port) {
  return port.is(spv::BuiltInPrimitivePointIndicesEXT) || port.is(spv::BuiltInPrimitiveLineIndicesEXT) ||
         port.is(spv::BuiltInPrimitiveTriangleIndicesEXT);
}

}  // namespace

void Interface::emit(ir::Value value, const ir::Inst& inst) {
  const Port port = Port::from(inst.imm);
  const bool stores = inst.op == ir::Op::StoreOutput;
  const ir::Type type = stores ? e_.function()[inst.args[2]].type : inst.type;
  const Layout layout = layout_of(port);
  const Class as = float_if(layout.kind == Layout::Kind::Float);
  const spv::StorageClass storage =
      inst.op == ir::Op::LoadInput ? spv::StorageClassInput : spv::StorageClassOutput;
  const bool is_signed = !port.is_built_in && port.number_class == NumberClass::Sint;
  const Id held = is_signed ? e_.module().vector_type(scalar_type(NumberClass::Sint), components_of(type))
                            : e_.type_of(type, as);
  const auto place = [&] {
    return pointer(storage, port, port.is_arrayed() ? e_.use(inst.args[stores ? 1 : 0]) : 0,
                   components_of(type) > 1);
  };
  if (!stores) {
    const bool in_vector = storage == spv::StorageClassInput && !port.is_arrayed() &&
                           type == ir::Type::Word && layout.components > 1 && !layout.is_array;
    const Id loaded = in_vector ? e_.op(spv::OpCompositeExtract, held, {load(port), port.component})
                                : e_.op(spv::OpLoad, held, {place()});
    return e_.define(value, is_signed ? e_.op(spv::OpBitcast, e_.type_of(type), {loaded}) : loaded, as);
  }
  e_.when(inst.args[0], [&] {
    const Id data = e_.use(inst.args[2], as);
    e_.statement(spv::OpStore, {place(), is_signed ? e_.op(spv::OpBitcast, held, {data}) : data});
  });
}

Id Interface::load(Port input) {
  Variable& found = variable(spv::StorageClassInput, input);
  // Of the scalars, HelperInvocation can change.
  if (found.whole == found.scalar) return e_.op(spv::OpLoad, found.whole, {found.id});
  if (found.loaded == 0) found.loaded = e_.load_at_entry(found.whole, found.id);
  return found.loaded;
}

Id Interface::pointer(spv::StorageClass storage, Port port, Id element, bool whole) {
  const Variable& found = variable(storage, port);
  std::array<Id, 3> chain{found.id};
  size_t length = 1;
  if (array_size(storage, port) != 0) chain[length++] = element;
  if (!whole && found.whole != found.scalar) chain[length++] = e_.module().uint(port.component);
  if (length == 1) return found.id;
  const Id type = e_.module().pointer_type(storage, whole ? found.whole : found.scalar);
  return e_.op_from(spv::OpAccessChain, type, {chain.data(), length});
}

Interface::Variable& Interface::variable(spv::StorageClass storage, Port port) {
  const uint32_t key = port.at(0).imm();
  for (Variable& known : variables_) {
    if (known.port == key && known.storage == storage) return known;
  }
  return variables_.emplace_back(declare(storage, port.at(0)));
}

Id Interface::scalar_type(NumberClass number_class) {
  Module& module = e_.module();
  if (number_class == NumberClass::Sint) return module.type(spv::OpTypeInt, {32, 1});
  return number_class == NumberClass::Float ? module.float_type() : module.uint_type();
}

// A fragment has only its own primitive's values.
uint32_t Interface::array_size(spv::StorageClass storage, Port port) const {
  const VariantContext& context = e_.context();
  if (port.rate == Port::Rate::PerVertex)
    return storage == spv::StorageClassInput ? context.input_vertices : context.output_vertices;
  return port.rate == Port::Rate::PerPrimitive && storage == spv::StorageClassOutput
             ? context.output_primitives
             : 0;
}

Interface::Variable Interface::declare(spv::StorageClass storage, Port port) {
  Module& module = e_.module();
  const auto array_of = [&](Id type, uint32_t size) {
    return module.type(spv::OpTypeArray, {type, module.uint(size)});
  };
  const Layout layout = layout_of(port);
  Id scalar = scalar_type(port.number_class);
  if (layout.kind == Layout::Kind::Bool) scalar = module.bool_type();
  if (layout.kind == Layout::Kind::Uint && port.is_built_in) scalar = module.uint_type();
  const Id whole =
      layout.is_array ? array_of(scalar, layout.components) : module.vector_type(scalar, layout.components);
  const uint32_t size = array_size(storage, port);
  const Variable made{storage, port.imm(),
                      module.variable(storage, size != 0 ? array_of(whole, size) : whole), scalar, whole};
  decorate(made, port);
  return made;
}

void Interface::decorate(const Variable& variable, Port port) {
  Module& module = e_.module();
  const auto add = [&](spv::Decoration decoration) { module.decorate(variable.id, decoration); };
  const bool input = variable.storage == spv::StorageClassInput;
  module.decorate(variable.id, port.is_built_in ? spv::DecorationBuiltIn : spv::DecorationLocation,
                  {port.number});
  if (!port.is_built_in && module.source_file() != 0)
    module.name(variable.id, fmt::format("{}_{}", input ? "input" : "output", port.number));
  if (port.is_built_in) enable(static_cast<spv::BuiltIn>(port.number));
  if (port.second_source) module.decorate(variable.id, spv::DecorationIndex, {1});
  // Passes that draw the same geometry with different shaders have to agree on its depth.
  if (port.is(spv::BuiltInPosition) && !input) add(spv::DecorationInvariant);
  if (port.rate == Port::Rate::PerPatch) add(spv::DecorationPatch);
  if (port.rate == Port::Rate::PerPrimitive && !is_primitive_indices(port)) {
    module.capability(spv::CapabilityMeshShadingEXT);
    module.extension("SPV_EXT_mesh_shader");
    add(spv::DecorationPerPrimitiveEXT);
  }
  if (!input || e_.context().stage != HostStage::Fragment) return;

  if (port.rate == Port::Rate::PerVertex) {
    enable(spv::BuiltInBaryCoordKHR);
    return add(spv::DecorationPerVertexKHR);
  }
  if (port.interpolation == Port::Interpolation::Flat || layout_of(port).kind == Layout::Kind::Uint)
    add(spv::DecorationFlat);
  if (port.interpolation == Port::Interpolation::Linear) add(spv::DecorationNoPerspective);
  if (port.sampling == Port::Sampling::Centroid) add(spv::DecorationCentroid);
  if (port.sampling == Port::Sampling::Sample) {
    module.capability(spv::CapabilitySampleRateShading);
    add(spv::DecorationSample);
  }
}

void Interface::enable(spv::BuiltIn built_in) {
  Module& module = e_.module();
  const HostStage stage = e_.context().stage;
  const bool tessellates =
      stage == HostStage::TessellationControl || stage == HostStage::TessellationEvaluation;
  switch (built_in) {
  case spv::BuiltInClipDistance: return module.capability(spv::CapabilityClipDistance);
  case spv::BuiltInCullDistance: return module.capability(spv::CapabilityCullDistance);
  case spv::BuiltInDrawIndex:
  case spv::BuiltInBaseVertex:
  case spv::BuiltInBaseInstance: return module.capability(spv::CapabilityDrawParameters);
  case spv::BuiltInSampleId:
  case spv::BuiltInSamplePosition: return module.capability(spv::CapabilitySampleRateShading);
  case spv::BuiltInSubgroupId:
  case spv::BuiltInSubgroupSize:
  case spv::BuiltInSubgroupLocalInvocationId: return module.capability(spv::CapabilityGroupNonUniform);
  case spv::BuiltInPointSize:
    if (tessellates) module.capability(spv::CapabilityTessellationPointSize);
    if (stage == HostStage::Geometry) module.capability(spv::CapabilityGeometryPointSize);
    return;
  case spv::BuiltInPrimitiveId:
    if (stage == HostStage::Fragment) module.capability(spv::CapabilityGeometry);
    return;
  case spv::BuiltInLayer:
    if (stage != HostStage::Mesh && stage != HostStage::Geometry)
      module.capability(spv::CapabilityShaderLayer);
    return;
  case spv::BuiltInViewportIndex:
    if (stage == HostStage::Mesh) return;
    return module.capability(stage == HostStage::Geometry ? spv::CapabilityMultiViewport
                                                          : spv::CapabilityShaderViewportIndex);
  case spv::BuiltInBaryCoordKHR:
  case spv::BuiltInBaryCoordNoPerspKHR:
    module.capability(spv::CapabilityFragmentBarycentricKHR);
    return module.extension("SPV_KHR_fragment_shader_barycentric");
  case spv::BuiltInFragStencilRefEXT:
    module.capability(spv::CapabilityStencilExportEXT);
    return module.extension("SPV_EXT_shader_stencil_export");
  default: return;
  }
}

}  // namespace shaderd::spirv
