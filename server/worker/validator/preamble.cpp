#include <set>

#include "common/spirv_extensions.h"
#include "worker/validator/passes.h"

namespace shaderd::validator {
namespace {

using namespace spv;

struct CapabilityRule {
  uint32_t capability;
  std::string_view extension = {};
  uint32_t implies = CapabilityShader;
};

constexpr CapabilityRule kCapabilities[] = {
    {CapabilityShader},
    {CapabilityClipDistance},
    {CapabilityCullDistance},
    {CapabilityDemoteToHelperInvocation, "SPV_EXT_demote_to_helper_invocation"},
    {CapabilityDenormFlushToZero},
    {CapabilityDenormPreserve},
    {CapabilityDerivativeControl},
    {CapabilityDrawParameters},
    {CapabilityFloat16},
    {CapabilityFloat64},
    {kCapabilityFma, "SPV_KHR_fma"},
    {CapabilityFragmentBarycentricKHR, "SPV_KHR_fragment_shader_barycentric"},
    {CapabilityFragmentShaderPixelInterlockEXT, "SPV_EXT_fragment_shader_interlock"},
    {CapabilityFragmentShaderSampleInterlockEXT, "SPV_EXT_fragment_shader_interlock"},
    {CapabilityGeometry},
    {CapabilityGeometryPointSize},
    {CapabilityGroupNonUniform},
    {CapabilityGroupNonUniformArithmetic, {}, CapabilityGroupNonUniform},
    {CapabilityGroupNonUniformBallot, {}, CapabilityGroupNonUniform},
    {CapabilityGroupNonUniformQuad, {}, CapabilityGroupNonUniform},
    {CapabilityGroupNonUniformShuffle, {}, CapabilityGroupNonUniform},
    {CapabilityGroupNonUniformShuffleRelative, {}, CapabilityGroupNonUniform},
    {CapabilityGroupNonUniformVote, {}, CapabilityGroupNonUniform},
    {CapabilityImage1D},
    {CapabilityImageBuffer},
    {CapabilityImageMSArray},
    {CapabilityImageQuery},
    {CapabilityInt8},
    {CapabilityInt16},
    {CapabilityInt64},
    {CapabilityInt64Atomics},
    {CapabilityInt64ImageEXT, "SPV_EXT_shader_image_int64"},
    {CapabilityInterpolationFunction},
    {CapabilityMeshShadingEXT, "SPV_EXT_mesh_shader"},
    {CapabilityMinLod},
    {CapabilityMultiViewport, {}, CapabilityGeometry},
    {CapabilityPhysicalStorageBufferAddresses},
    {CapabilityRoundingModeRTE},
    {CapabilityRoundingModeRTZ},
    {CapabilityRuntimeDescriptorArray},
    {CapabilitySampleMaskPostDepthCoverage, "SPV_KHR_post_depth_coverage"},
    {CapabilitySampleRateShading},
    {CapabilitySampled1D},
    {CapabilitySampledBuffer},
    {CapabilitySampledCubeArray},
    {CapabilitySampledImageArrayNonUniformIndexing},
    {CapabilityShaderClockKHR, "SPV_KHR_shader_clock"},
    {CapabilityShaderLayer},
    {CapabilityShaderNonUniform},
    {CapabilityShaderViewportIndex},
    {CapabilitySignedZeroInfNanPreserve},
    {CapabilityStencilExportEXT, "SPV_EXT_shader_stencil_export"},
    {CapabilityStorageBuffer8BitAccess},
    {CapabilityStorageBuffer16BitAccess},
    {CapabilityStorageBufferArrayDynamicIndexing},
    {CapabilityStorageBufferArrayNonUniformIndexing},
    {CapabilityStorageImageArrayNonUniformIndexing},
    {CapabilityStorageImageExtendedFormats},
    {CapabilityStorageImageMultisample},
    {CapabilityStorageImageWriteWithoutFormat},
    {CapabilityTessellation},
    {CapabilityTessellationPointSize},
    {CapabilityWorkgroupMemoryExplicitLayout8BitAccessKHR, "SPV_KHR_workgroup_memory_explicit_layout"},
    {CapabilityWorkgroupMemoryExplicitLayout16BitAccessKHR, "SPV_KHR_workgroup_memory_explicit_layout"},
    {CapabilityWorkgroupMemoryExplicitLayoutKHR, "SPV_KHR_workgroup_memory_explicit_layout"},
};

struct ModelRule {
  ExecutionModel model;
  Stages stage;
  Capability capability = CapabilityShader;
};

constexpr ModelRule kModels[] = {
    {ExecutionModelVertex, kVertex},
    {ExecutionModelTessellationControl, kControl, CapabilityTessellation},
    {ExecutionModelTessellationEvaluation, kEvaluation, CapabilityTessellation},
    {ExecutionModelGeometry, kGeometry, CapabilityGeometry},
    {ExecutionModelFragment, kFragment},
    {ExecutionModelGLCompute, kCompute},
    {ExecutionModelMeshEXT, kMesh, CapabilityMeshShadingEXT},
};

// What a mode settles. Each is settled at most once, or once for each width of float.
enum class Setting : uint8_t {
  OwnName,
  Origin,
  GroupSize,
  InputPrimitive,
  OutputPrimitive,
  OutputVertices,
  OutputPrimitives,
  DepthDirection,
  Interlock,
  Spacing,
  Winding,
  Denormals,
  Rounding,
  Specials,
};

struct ModeRule {
  uint32_t mode;
  Stages stages;
  Setting setting = Setting::OwnName;
  uint32_t operands = 0;  // none may be zero
  Capability capability = CapabilityShader;
  std::string_view extension = {};
};

constexpr ModeRule kModes[] = {
    {ExecutionModeLocalSize, kWorkgroups, Setting::GroupSize, 3},
    {ExecutionModeOriginUpperLeft, kFragment, Setting::Origin},
    {ExecutionModeEarlyFragmentTests, kFragment},
    {ExecutionModeDepthReplacing, kFragment},
    {ExecutionModeDepthGreater, kFragment, Setting::DepthDirection},
    {ExecutionModeDepthLess, kFragment, Setting::DepthDirection},
    {ExecutionModePostDepthCoverage, kFragment, Setting::OwnName, 0, CapabilitySampleMaskPostDepthCoverage},
    {ExecutionModeStencilRefReplacingEXT, kFragment, Setting::OwnName, 0, CapabilityStencilExportEXT},
    {ExecutionModePixelInterlockOrderedEXT, kFragment, Setting::Interlock, 0,
     CapabilityFragmentShaderPixelInterlockEXT},
    {ExecutionModeSampleInterlockOrderedEXT, kFragment, Setting::Interlock, 0,
     CapabilityFragmentShaderSampleInterlockEXT},
    {ExecutionModeInvocations, kGeometry, Setting::OwnName, 1},
    {ExecutionModeInputLines, kGeometry, Setting::InputPrimitive},
    {ExecutionModeTriangles, kGeometry | kTessellation, Setting::InputPrimitive},
    {ExecutionModeQuads, kTessellation, Setting::InputPrimitive},
    {ExecutionModeIsolines, kTessellation, Setting::InputPrimitive},
    {ExecutionModePointMode, kTessellation},
    {ExecutionModeSpacingEqual, kTessellation, Setting::Spacing},
    {ExecutionModeSpacingFractionalEven, kTessellation, Setting::Spacing},
    {ExecutionModeSpacingFractionalOdd, kTessellation, Setting::Spacing},
    {ExecutionModeVertexOrderCw, kTessellation, Setting::Winding},
    {ExecutionModeVertexOrderCcw, kTessellation, Setting::Winding},
    {ExecutionModeOutputVertices, kGeometry | kTessellation | kMesh, Setting::OutputVertices, 1},
    {ExecutionModeOutputPrimitivesEXT, kMesh, Setting::OutputPrimitives, 1},
    {ExecutionModeOutputPoints, kGeometry | kMesh, Setting::OutputPrimitive},
    {ExecutionModeOutputLineStrip, kGeometry, Setting::OutputPrimitive},
    {ExecutionModeOutputTriangleStrip, kGeometry, Setting::OutputPrimitive},
    {ExecutionModeOutputLinesEXT, kMesh, Setting::OutputPrimitive},
    {ExecutionModeOutputTrianglesEXT, kMesh, Setting::OutputPrimitive},
    {ExecutionModeDenormPreserve, kAnyStage, Setting::Denormals, 1, CapabilityDenormPreserve},
    {ExecutionModeDenormFlushToZero, kAnyStage, Setting::Denormals, 1, CapabilityDenormFlushToZero},
    {ExecutionModeRoundingModeRTE, kAnyStage, Setting::Rounding, 1, CapabilityRoundingModeRTE},
    {ExecutionModeRoundingModeRTZ, kAnyStage, Setting::Rounding, 1, CapabilityRoundingModeRTZ},
    {ExecutionModeSignedZeroInfNanPreserve, kAnyStage, Setting::Specials, 1,
     CapabilitySignedZeroInfNanPreserve},
    {ExecutionModeSubgroupUniformControlFlowKHR, kAnyStage, Setting::OwnName, 0, CapabilityShader,
     "SPV_KHR_subgroup_uniform_control_flow"},
    {kMaximallyReconverges, kAnyStage, Setting::OwnName, 0, CapabilityShader,
     "SPV_KHR_maximal_reconvergence"},
};

constexpr std::pair<Setting, Stages> kRequiredSettings[] = {
    {Setting::Origin, kFragment},
    {Setting::GroupSize, kWorkgroups},
    {Setting::InputPrimitive, kGeometry},
    {Setting::OutputPrimitive, kGeometry | kMesh},
    {Setting::OutputVertices, kGeometry | kMesh},
    {Setting::OutputPrimitives, kMesh},
};

class Preamble {
 public:
  explicit Preamble(Module& module) : module_(module), in_(module.reader) {}

  void check() {
    while (in_.next_if(OpCapability)) check_capability();
    module_.need(CapabilityShader);
    while (in_.next_if(OpExtension)) require(declared_.insert(in_.text()).second, "each extension once");
    if (in_.next_if(OpExtInstImport)) {
      module_.define(in_.operand(), Definition::Import);
      require(in_.text() == "GLSL.std.450", "GLSL's instructions");
    }
    check_memory_model();
    check_entry_point();
    while (in_.next_if(OpExecutionMode)) check_mode();
    for (const auto& [setting, stages] : kRequiredSettings)
      require((stages & module_.stage) == 0 || settled_.contains({setting, 0}), "another execution mode");
    needed_.erase("");
    require(declared_ == needed_, "the extensions that the capabilities and modes need");
  }

 private:
  void check_capability() {
    const CapabilityRule& rule = find_rule(kCapabilities, &CapabilityRule::capability, in_.operand());
    module_.capabilities.set(rule.capability);
    if (rule.implies != CapabilityShader) module_.capabilities.set(rule.implies);
    needed_.insert(rule.extension);
  }

  void check_memory_model() {
    const bool physical = module_.has(CapabilityPhysicalStorageBufferAddresses);
    require(
        in_.next() == OpMemoryModel &&
            in_.operand() == (physical ? AddressingModelPhysicalStorageBuffer64 : AddressingModelLogical) &&
            in_.operand() == MemoryModelGLSL450,
        "GLSL's memory model");
  }

  void check_entry_point() {
    require(in_.next() == OpEntryPoint, "an entry point");
    const ModelRule& rule = find_rule(kModels, &ModelRule::model, in_.operand());
    module_.need(rule.capability);
    module_.stage = rule.stage;
    module_.entry_point = in_.operand();
    require(in_.text() == "main", "the name main");
    module_.interface = in_.rest();
  }

  void check_mode() {
    require(in_.operand() == module_.entry_point, "the entry point");
    const ModeRule& rule = find_rule(kModes, &ModeRule::mode, in_.operand());
    module_.need_stage(rule.stages);
    module_.need(rule.capability);
    needed_.insert(rule.extension);
    const auto operands = in_.rest();
    require(operands.size() == rule.operands && std::ranges::count(operands, 0U) == 0, "the mode's operands");
    module_.modes[rule.mode] = operands.empty() ? 0 : operands[0];

    const bool per_width = rule.setting >= Setting::Denormals;
    require(!per_width || is_one_of(operands[0], {16U, 32U, 64U}), "the width of a float");
    const uint32_t which = per_width ? operands[0] : rule.setting == Setting::OwnName ? rule.mode : 0;
    require(settled_.emplace(rule.setting, which).second, "modes that do not clash");
  }

  Module& module_;
  Reader& in_;
  std::set<std::string_view> declared_, needed_;
  std::set<std::pair<Setting, uint32_t>> settled_;
};

}  // namespace

void check_preamble(Module& module) { Preamble(module).check(); }

}  // namespace shaderd::validator
