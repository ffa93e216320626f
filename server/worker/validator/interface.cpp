#include <set>
#include <tuple>

#include "worker/validator/passes.h"

namespace shaderd::validator {
namespace {

using namespace spv;

// What a built-in has one value for, in the stages that handle several of those.
enum class Rate : uint8_t { Invocation, Vertex, Patch, Primitive, Indices };

constexpr uint32_t kNoArray = 0, kAnyLength = ~0U;

struct BuiltInRule {
  BuiltIn built_in;
  Stages readers, writers;
  Shape shape;
  Capability capability = CapabilityShader;
  Rate rate = Rate::Invocation;
  uint32_t length = kNoArray;
};

constexpr Stages kAfterVertex = kTessellation | kGeometry, kBeforeRaster = kVertex | kAfterVertex | kMesh;
constexpr Shape kFloat2{Shape::Float, 32, 2}, kFloat3{Shape::Float, 32, 3}, kFloat4{Shape::Float, 32, 4};
constexpr Shape kUint2{Shape::Uint, 32, 2}, kUint3{Shape::Uint, 32, 3}, kUint4{Shape::Uint, 32, 4};

// The first row that has the built-in for a stage counts.
constexpr BuiltInRule kBuiltIns[] = {
    {BuiltInLocalInvocationId, kWorkgroups, 0, kUint3},
    {BuiltInLocalInvocationIndex, kWorkgroups, 0, kUint},
    {BuiltInWorkgroupId, kWorkgroups, 0, kUint3},
    {BuiltInNumWorkgroups, kWorkgroups, 0, kUint3},
    {BuiltInSubgroupId, kWorkgroups, 0, kUint, CapabilityGroupNonUniform},
    {BuiltInSubgroupSize, kAnyStage, 0, kUint, CapabilityGroupNonUniform},
    {BuiltInSubgroupLocalInvocationId, kAnyStage, 0, kUint, CapabilityGroupNonUniform},
    {BuiltInSubgroupLtMask, kAnyStage, 0, kUint4, CapabilityGroupNonUniformBallot},
    {BuiltInVertexIndex, kVertex, 0, kUint},
    {BuiltInInstanceIndex, kVertex, 0, kUint},
    {BuiltInBaseVertex, kVertex, 0, kUint, CapabilityDrawParameters},
    {BuiltInBaseInstance, kVertex, 0, kUint, CapabilityDrawParameters},
    {BuiltInDrawIndex, kVertex, 0, kUint, CapabilityDrawParameters},
    {BuiltInPosition, kAfterVertex, kBeforeRaster, kFloat4, CapabilityShader, Rate::Vertex},
    {BuiltInPointSize, kAfterVertex, kBeforeRaster, kFloat, CapabilityShader, Rate::Vertex},
    {BuiltInClipDistance, kAfterVertex | kFragment, kBeforeRaster, kFloat, CapabilityClipDistance,
     Rate::Vertex, kAnyLength},
    {BuiltInCullDistance, kAfterVertex | kFragment, kBeforeRaster, kFloat, CapabilityCullDistance,
     Rate::Vertex, kAnyLength},
    {BuiltInInvocationId, kControl | kGeometry, 0, kUint},
    {BuiltInTessCoord, kEvaluation, 0, kFloat3},
    {BuiltInTessLevelOuter, kEvaluation, kControl, kFloat, CapabilityShader, Rate::Patch, 4},
    {BuiltInTessLevelInner, kEvaluation, kControl, kFloat, CapabilityShader, Rate::Patch, 2},
    {BuiltInPrimitiveId, kAfterVertex, kGeometry | kMesh, kUint, CapabilityShader, Rate::Primitive},
    {BuiltInPrimitiveId, kFragment, 0, kUint, CapabilityGeometry},
    {BuiltInLayer, 0, kGeometry | kMesh, kUint, CapabilityShader, Rate::Primitive},
    {BuiltInLayer, kFragment, kVertex | kEvaluation, kUint, CapabilityShaderLayer},
    {BuiltInViewportIndex, 0, kMesh, kUint, CapabilityShader, Rate::Primitive},
    {BuiltInViewportIndex, 0, kGeometry, kUint, CapabilityMultiViewport},
    {BuiltInViewportIndex, kFragment, kVertex | kEvaluation, kUint, CapabilityShaderViewportIndex},
    {BuiltInCullPrimitiveEXT, 0, kMesh, kBool, CapabilityShader, Rate::Primitive},
    {BuiltInPrimitivePointIndicesEXT, 0, kMesh, kUint, CapabilityShader, Rate::Indices},
    {BuiltInPrimitiveLineIndicesEXT, 0, kMesh, kUint2, CapabilityShader, Rate::Indices},
    {BuiltInPrimitiveTriangleIndicesEXT, 0, kMesh, kUint3, CapabilityShader, Rate::Indices},
    {BuiltInFragCoord, kFragment, 0, kFloat4},
    {BuiltInPointCoord, kFragment, 0, kFloat2},
    {BuiltInFrontFacing, kFragment, 0, kBool},
    {BuiltInHelperInvocation, kFragment, 0, kBool},
    {BuiltInSampleId, kFragment, 0, kUint, CapabilitySampleRateShading},
    {BuiltInSamplePosition, kFragment, 0, kFloat2, CapabilitySampleRateShading},
    {BuiltInSampleMask, kFragment, kFragment, kUint, CapabilityShader, Rate::Invocation, 1},
    {BuiltInBaryCoordKHR, kFragment, 0, kFloat3, CapabilityFragmentBarycentricKHR},
    {BuiltInBaryCoordNoPerspKHR, kFragment, 0, kFloat3, CapabilityFragmentBarycentricKHR},
    {BuiltInFragDepth, 0, kFragment, kFloat},
    {BuiltInFragStencilRefEXT, 0, kFragment, kUint, CapabilityStencilExportEXT},
};

constexpr std::pair<BuiltIn, ExecutionMode> kModesOfBuiltIns[] = {
    {BuiltInFragDepth, ExecutionModeDepthReplacing},
    {BuiltInPrimitivePointIndicesEXT, ExecutionModeOutputPoints},
    {BuiltInPrimitiveLineIndicesEXT, ExecutionModeOutputLinesEXT},
    {BuiltInPrimitiveTriangleIndicesEXT, ExecutionModeOutputTrianglesEXT},
};

constexpr uint32_t kLocations = 256;

// An input or an output.
class Port {
 public:
  Port(Module& module, Id id, const Type& pointer)
      : module_(module),
        id_(id),
        decorations_(module[id].decorations),
        type_(pointer.element),
        is_input_(pointer.storage == StorageClassInput) {}

  // No two may have the same.
  using Place = std::tuple<bool, Decorations, uint32_t>;

  Place check() {
    if (is_input_ && module_.stage == kFragment) check_interpolation();
    if (!is_input_) allowed_ |= kInvariant;
    const Place place = has(kBuiltIn) ? check_built_in() : check_varying();
    require((decorations_ & ~allowed_) == 0, "decorations that suit the input or output");
    return place;
  }

 private:
  bool has(Decorations any) const { return (decorations_ & any) != 0; }
  bool is_in(Stages as_input, Stages as_output) const {
    return (module_.stage & (is_input_ ? as_input : as_output)) != 0;
  }

  void check_interpolation() {
    allowed_ |= kFlat | kNoPerspective | kCentroid | kSample;
    require(has(kFlat | kPerVertex) || !module_.type(type_).innermost.is_integer(), "a flat integer");
    require(!(has(kFlat) && has(kNoPerspective)) && !(has(kCentroid) && has(kSample)),
            "one way to interpolate");
  }

  void enter_array(uint32_t length) {
    const Type& array = module_.type(type_, Type::Array);
    require(length == kAnyLength || array.length == length, "an array of another length");
    type_ = array.element;
  }

  void enter_rate(Rate rate) {
    const auto mark = [&](Decorations decoration) {
      require(has(decoration), "a decoration for the rate");
      allowed_ |= decoration;
    };
    if (rate == Rate::Patch) mark(kPatch);
    if (rate == Rate::Vertex && is_in(kAfterVertex, 0)) enter_array(kAnyLength);
    if (rate == Rate::Vertex && is_in(0, kControl | kMesh))
      enter_array(module_.mode(ExecutionModeOutputVertices));
    if (rate == Rate::Primitive && is_in(0, kMesh)) mark(kPerPrimitive);
    if (rate >= Rate::Primitive && is_in(0, kMesh))
      enter_array(module_.mode(ExecutionModeOutputPrimitivesEXT));
  }

  Place check_built_in() {
    const uint32_t built_in = module_.decoration(id_, kBuiltIn);
    const auto* rule = std::ranges::find_if(kBuiltIns, [&](const BuiltInRule& row) {
      return row.built_in == built_in && is_in(row.readers, row.writers);
    });
    require(rule != std::end(kBuiltIns), "a built-in of this stage");
    module_.need(rule->capability);
    for (const auto& [which, mode] : kModesOfBuiltIns)
      require(which != built_in || module_.modes.contains(mode), "the built-in's execution mode");
    enter_rate(rule->rate);
    if (rule->length != kNoArray) enter_array(rule->length);
    require(module_.shape(type_) == rule->shape, "the built-in's type");
    allowed_ |= kBuiltIn;
    return {is_input_, kBuiltIn, built_in};
  }

  Place check_varying() {
    require(!is_in(kWorkgroups, kCompute), "a stage that has varyings");
    if (has(kPatch)) {
      require(is_in(kEvaluation, kControl), "a stage that has patch constants");
      enter_rate(Rate::Patch);
    } else if (has(kPerVertex) && is_in(kFragment, 0)) {
      require(module_.type(type_).length <= 3, "a primitive's vertices");
      enter_array(kAnyLength);
      allowed_ = kPerVertex;
    } else {
      enter_rate(has(kPerPrimitive) && is_in(0, kMesh) ? Rate::Primitive : Rate::Vertex);
    }
    if (is_in(kFragment, 0)) allowed_ |= kPerPrimitive;
    if (is_in(0, kFragment) && has(kIndex) && module_.decoration(id_, kIndex) == 1) allowed_ |= kIndex;
    allowed_ |= kLocation;
    const uint32_t location = module_.decoration(id_, kLocation);
    require(module_.shape(type_).bits == 32 && location < kLocations, "a vector that fills one location");
    return {is_input_, decorations_ & kIndex, location};
  }

  Module& module_;
  Id id_;
  Decorations decorations_;
  Decorations allowed_ = 0;
  Id type_;  // within the arrays that have been entered
  bool is_input_;
};

}  // namespace

void check_interface(Module& module) {
  std::vector<Id> listed(module.interface.begin(), module.interface.end());
  std::ranges::sort(listed);
  std::ranges::sort(module.globals);
  require(listed == module.globals, "each global variable in the interface, once");

  std::set<Port::Place> places;
  for (const Id id : module.globals) {
    const Type& pointer = module.type(module[id].type);
    if (pointer.storage == spv::StorageClassInput || pointer.storage == spv::StorageClassOutput)
      require(places.insert(Port(module, id, pointer).check()).second,
              "one variable for a location or built-in");
  }
}

}  // namespace shaderd::validator
