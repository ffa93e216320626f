#include "binder/abilities.h"

#include <algorithm>
#include <cstring>
#include <string_view>
#include <utility>

#include "binder/failure.h"
#include "common/buffer_descriptor.h"
#include "common/quirks.h"

namespace shaderd::binder {
namespace {

// Above this width lavapipe reports wider subgroups than it runs.
constexpr uint32_t kWidestLavapipeSubgroup = 16;
constexpr uint32_t kMostPushBytes = 256;

// VK_KHR_shader_maximal_reconvergence is newer than Debian 12's headers.
struct MaximalReconvergenceFeatures {
  VkStructureType sType = static_cast<VkStructureType>(1000434000);
  void* pNext = nullptr;
  VkBool32 shaderMaximalReconvergence = VK_FALSE;
};

// So is VK_KHR_shader_fma.
struct FmaFeatures {
  VkStructureType sType = static_cast<VkStructureType>(1000579000);
  void* pNext = nullptr;
  VkBool32 shaderFmaFloat16 = VK_FALSE;
  VkBool32 shaderFmaFloat32 = VK_FALSE;
  VkBool32 shaderFmaFloat64 = VK_FALSE;
};

template <typename Function>
Function load(const shaderd_vk_abilities_options& options, const char* name) {
  const PFN_vkVoidFunction function = options.get_instance_proc_addr(options.instance, name);
  if (!function) fail(ErrorCode::UnsupportedTarget, "the instance lacks {}; create it for Vulkan 1.3", name);
  return reinterpret_cast<Function>(function);
}
#define SHADERD_INSTANCE_FUNCTION(options, name) load<PFN_##name>(options, #name)

std::vector<VkExtensionProperties> extensions_of(const shaderd_vk_abilities_options& options) {
  const auto enumerate = SHADERD_INSTANCE_FUNCTION(options, vkEnumerateDeviceExtensionProperties);
  uint32_t count = 0;
  check(enumerate(options.physical_device, nullptr, &count, nullptr), "vkEnumerateDeviceExtensionProperties");
  std::vector<VkExtensionProperties> extensions(count);
  check(enumerate(options.physical_device, nullptr, &count, extensions.data()),
        "vkEnumerateDeviceExtensionProperties");
  return extensions;
}

// What a device offers. Whatever stays true in its structures of features gets enabled.
struct Offer {
  explicit Offer(const shaderd_vk_abilities_options& options) {
    const std::vector<VkExtensionProperties> offered = extensions_of(options);
    const auto enable = [&](const char* name) {
      const auto matches = [&](const auto& other) { return std::string_view(other.extensionName) == name; };
      if (std::none_of(offered.begin(), offered.end(), matches)) return false;
      extensions.push_back(name);
      return true;
    };
    const auto chain = [](auto& head, auto& extra) { extra.pNext = std::exchange(head.pNext, &extra); };
    const auto use = [&](const char* name, auto& extra) {
      if (!enable(name)) return false;
      chain(features, extra);
      structures.push_back(bytes_of(extra));
      return true;
    };
    structures = {bytes_of(features), bytes_of(features11), bytes_of(features12), bytes_of(features13)};
    if (use(VK_EXT_ROBUSTNESS_2_EXTENSION_NAME, robustness)) chain(properties, robustness_properties);
    if (use(VK_EXT_MESH_SHADER_EXTENSION_NAME, mesh)) chain(properties, mesh_properties);
    use(VK_KHR_SHADER_CLOCK_EXTENSION_NAME, clock);
    use(VK_EXT_SHADER_IMAGE_ATOMIC_INT64_EXTENSION_NAME, image_atomics);
    use(VK_EXT_IMAGE_VIEW_MIN_LOD_EXTENSION_NAME, min_lod);
    use(VK_KHR_FRAGMENT_SHADER_BARYCENTRIC_EXTENSION_NAME, barycentric);
    use(VK_EXT_FRAGMENT_SHADER_INTERLOCK_EXTENSION_NAME, interlock);
    use(VK_EXT_PROVOKING_VERTEX_EXTENSION_NAME, provoking);
    use(VK_EXT_PRIMITIVE_TOPOLOGY_LIST_RESTART_EXTENSION_NAME, list_restart);
    use(VK_KHR_SHADER_SUBGROUP_UNIFORM_CONTROL_FLOW_EXTENSION_NAME, uniform_flow);
    use(VK_KHR_WORKGROUP_MEMORY_EXPLICIT_LAYOUT_EXTENSION_NAME, shared_layout);
    // An older validation layer objects to these extensions themselves.
    if (!Features{options.without}.has(Feature::MaximalReconvergence))
      use("VK_KHR_shader_maximal_reconvergence", reconvergence);
    if (!Features{options.without}.has(Feature::FmaInstruction)) use("VK_KHR_shader_fma", fma);
    if (enable(VK_AMD_SHADER_CORE_PROPERTIES_EXTENSION_NAME)) chain(properties, radeon);
    stencil_export = enable(VK_EXT_SHADER_STENCIL_EXPORT_EXTENSION_NAME);
    post_depth_coverage = enable(VK_EXT_POST_DEPTH_COVERAGE_EXTENSION_NAME);
    SHADERD_INSTANCE_FUNCTION(options, vkGetPhysicalDeviceFeatures2)(options.physical_device, &features);
    SHADERD_INSTANCE_FUNCTION(options, vkGetPhysicalDeviceProperties2)(options.physical_device, &properties);
    // These two would need further extensions.
    mesh.primitiveFragmentShadingRateMeshShader = VK_FALSE;
    provoking.transformFeedbackPreservesProvokingVertex = VK_FALSE;
    // No module needs these, and a driver may pay for them though they are never used.
    features11.protectedMemory = VK_FALSE;
    features12.bufferDeviceAddressCaptureReplay = VK_FALSE;
    features12.bufferDeviceAddressMultiDevice = VK_FALSE;
    shared_layout.workgroupMemoryExplicitLayoutScalarBlockLayout = VK_FALSE;
    mesh.taskShader = VK_FALSE;
    mesh.meshShaderQueries = VK_FALSE;
  }
  Offer(const Offer&) = delete;

  // Which of shaderd's features the device has. Those in `without` are switched off.
  Features settle(Features without);
  shaderd_target target(Features without);

  bool has_subgroup_operations(VkShaderStageFlags stage, VkSubgroupFeatureFlags more = 0) const {
    const VkSubgroupFeatureFlags needed = VK_SUBGROUP_FEATURE_BASIC_BIT | VK_SUBGROUP_FEATURE_VOTE_BIT |
                                          VK_SUBGROUP_FEATURE_BALLOT_BIT | VK_SUBGROUP_FEATURE_SHUFFLE_BIT |
                                          more;
    return (properties11.subgroupSupportedOperations & needed) == needed &&
           (properties11.subgroupSupportedStages & stage);
  }

  template <typename Structure>
  static std::span<const std::byte> bytes_of(const Structure& structure) {
    return std::as_bytes(std::span(&structure, 1));
  }

  std::vector<const char*> extensions;
  std::vector<std::span<const std::byte>> structures;
  bool stencil_export = false;
  bool post_depth_coverage = false;
  MaximalReconvergenceFeatures reconvergence;
  FmaFeatures fma;
  VkPhysicalDeviceShaderCorePropertiesAMD radeon{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_AMD};
  VkPhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR uniform_flow{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SUBGROUP_UNIFORM_CONTROL_FLOW_FEATURES_KHR};
  VkPhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR shared_layout{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_WORKGROUP_MEMORY_EXPLICIT_LAYOUT_FEATURES_KHR};
  VkPhysicalDeviceMeshShaderFeaturesEXT mesh{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MESH_SHADER_FEATURES_EXT};
  VkPhysicalDeviceImageViewMinLodFeaturesEXT min_lod{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_IMAGE_VIEW_MIN_LOD_FEATURES_EXT};
  VkPhysicalDeviceFragmentShaderBarycentricFeaturesKHR barycentric{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FRAGMENT_SHADER_BARYCENTRIC_FEATURES_KHR};
  VkPhysicalDeviceFragmentShaderInterlockFeaturesEXT interlock{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FRAGMENT_SHADER_INTERLOCK_FEATURES_EXT};
  VkPhysicalDeviceProvokingVertexFeaturesEXT provoking{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROVOKING_VERTEX_FEATURES_EXT};
  VkPhysicalDevicePrimitiveTopologyListRestartFeaturesEXT list_restart{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PRIMITIVE_TOPOLOGY_LIST_RESTART_FEATURES_EXT};
  VkPhysicalDeviceShaderImageAtomicInt64FeaturesEXT image_atomics{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_IMAGE_ATOMIC_INT64_FEATURES_EXT};
  VkPhysicalDeviceShaderClockFeaturesKHR clock{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CLOCK_FEATURES_KHR};
  VkPhysicalDeviceRobustness2FeaturesEXT robustness{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ROBUSTNESS_2_FEATURES_EXT};
  VkPhysicalDeviceVulkan13Features features13{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES};
  VkPhysicalDeviceVulkan12Features features12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
                                              &features13};
  VkPhysicalDeviceVulkan11Features features11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
                                              &features12};
  VkPhysicalDeviceFeatures2 features{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &features11};

  VkPhysicalDeviceMeshShaderPropertiesEXT mesh_properties{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MESH_SHADER_PROPERTIES_EXT};
  VkPhysicalDeviceRobustness2PropertiesEXT robustness_properties{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ROBUSTNESS_2_PROPERTIES_EXT};
  VkPhysicalDeviceVulkan13Properties properties13{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_PROPERTIES};
  VkPhysicalDeviceVulkan12Properties properties12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES,
                                                  &properties13};
  VkPhysicalDeviceVulkan11Properties properties11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES,
                                                  &properties12};
  VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &properties11};
};

// Vulkan has no property for this, and on lavapipe it depends on the version and the processor. RADV fuses
// from RDNA 2 on, whose SIMDs hold 16 waves where RDNA 1's hold 20 and GCN's at most 10.
bool fuses_multiply_add(VkDriverId driver, uint32_t waves_per_simd) {
  return driver == VK_DRIVER_ID_NVIDIA_PROPRIETARY || driver == VK_DRIVER_ID_AMD_PROPRIETARY ||
         driver == VK_DRIVER_ID_AMD_OPEN_SOURCE || (driver == VK_DRIVER_ID_MESA_RADV && waves_per_simd == 16);
}

// Nor for this.
uint32_t device_clock_mhz(VkDriverId driver) {
  switch (driver) {
  case VK_DRIVER_ID_NVIDIA_PROPRIETARY:
  case VK_DRIVER_ID_MESA_LLVMPIPE: return 1000;
  case VK_DRIVER_ID_AMD_PROPRIETARY:
  case VK_DRIVER_ID_AMD_OPEN_SOURCE:
  case VK_DRIVER_ID_MESA_RADV: return 100;
  default: return 0;
  }
}

Features Offer::settle(Features without) {
  Features found;
  const auto offer = [&](Feature feature, bool possible, auto&... switches) {
    if (without.has(feature)) {
      ((switches = VK_FALSE), ...);
    } else if (possible && (... && switches)) {
      found.add(feature);
    }
  };
  VkPhysicalDeviceFeatures& core = features.features;
  const VkShaderFloatControlsIndependence independence = properties12.denormBehaviorIndependence;
  const bool own32 = independence != VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE;
  const bool is_nvidia = properties12.driverID == VK_DRIVER_ID_NVIDIA_PROPRIETARY;
  const bool is_radv = properties12.driverID == VK_DRIVER_ID_MESA_RADV;

  offer(Feature::Float16, true, features12.shaderFloat16);
  offer(Feature::Float64, true, core.shaderFloat64);
  offer(Feature::Int64, true, core.shaderInt64);
  offer(Feature::BufferInt64Atomics, core.shaderInt64, features12.shaderBufferInt64Atomics);
  offer(Feature::SharedInt64Atomics, core.shaderInt64, features12.shaderSharedInt64Atomics);
  offer(Feature::RobustBufferAccess2, robustness_properties.robustStorageBufferAccessSizeAlignment <= 4,
        robustness.robustBufferAccess2, core.robustBufferAccess);
  offer(Feature::NullDescriptor, found.has(Feature::RobustBufferAccess2), robustness.nullDescriptor);
  offer(Feature::SubgroupOperations, has_subgroup_operations(VK_SHADER_STAGE_COMPUTE_BIT));
  offer(Feature::SubgroupSizeControl, properties13.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT,
        features13.subgroupSizeControl, features13.computeFullSubgroups);
  offer(Feature::BufferDeviceAddress, true, features12.bufferDeviceAddress);
  offer(Feature::DescriptorIndexing,
        core.shaderStorageBufferArrayDynamicIndexing && core.shaderSampledImageArrayDynamicIndexing &&
            core.shaderStorageImageArrayDynamicIndexing,
        features12.runtimeDescriptorArray, features12.shaderStorageBufferArrayNonUniformIndexing,
        features12.shaderSampledImageArrayNonUniformIndexing,
        features12.shaderStorageImageArrayNonUniformIndexing);
  offer(Feature::PreserveSpecials32, properties12.shaderSignedZeroInfNanPreserveFloat32);
  offer(Feature::PreserveSpecials64, properties12.shaderSignedZeroInfNanPreserveFloat64);
  offer(Feature::DenormFlush32, own32 && properties12.shaderDenormFlushToZeroFloat32);
  offer(Feature::DenormPreserve32, own32 && properties12.shaderDenormPreserveFloat32);
  offer(Feature::DenormFlush64, own32 && properties12.shaderDenormFlushToZeroFloat64);
  offer(Feature::DenormPreserve64, own32 && properties12.shaderDenormPreserveFloat64);
  offer(Feature::ExactFloat16,
        own32 && properties12.roundingModeIndependence != VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE &&
            properties12.shaderDenormPreserveFloat16 && properties12.shaderSignedZeroInfNanPreserveFloat16 &&
            properties12.shaderRoundingModeRTEFloat16 && properties12.shaderRoundingModeRTEFloat64);
  offer(Feature::FmaInstruction,
        (fma.shaderFmaFloat16 || !features12.shaderFloat16) && (fma.shaderFmaFloat64 || !core.shaderFloat64),
        fma.shaderFmaFloat32);
  offer(Feature::FusedMultiplyAdd, fuses_multiply_add(properties12.driverID, radeon.wavefrontsPerSimd));
  offer(Feature::ImplicitFlush32, is_nvidia);
  offer(Feature::ImplicitPreserve64, is_nvidia);
  offer(Feature::NativeFloatEdges, is_nvidia || is_radv);
  offer(Feature::RadeonInstructions, is_radv);
  offer(Feature::NanPositionCulls, is_nvidia || is_radv);
  offer(Feature::BarrierAfterExit, is_nvidia || is_radv);
  offer(Feature::SmallStorage, true, features12.storageBuffer8BitAccess, features11.storageBuffer16BitAccess);
  offer(Feature::SharedMemoryLayout, true, shared_layout.workgroupMemoryExplicitLayout,
        shared_layout.workgroupMemoryExplicitLayout8BitAccess,
        shared_layout.workgroupMemoryExplicitLayout16BitAccess);
  offer(Feature::SubgroupArithmetic,
        has_subgroup_operations(VK_SHADER_STAGE_COMPUTE_BIT, VK_SUBGROUP_FEATURE_ARITHMETIC_BIT));
  offer(Feature::LockstepSubgroups, properties12.driverID == VK_DRIVER_ID_MESA_LLVMPIPE);
  offer(Feature::StorageImageWithoutFormat, true, core.shaderStorageImageWriteWithoutFormat);
  offer(Feature::ImageGatherExtended, true, core.shaderImageGatherExtended);
  offer(Feature::ShaderClock, true, clock.shaderSubgroupClock);
  offer(Feature::DeviceClock, true, clock.shaderDeviceClock);
  offer(Feature::MaximalReconvergence, true, reconvergence.shaderMaximalReconvergence);
  offer(Feature::SubgroupUniformControlFlow, true, uniform_flow.shaderSubgroupUniformControlFlow);
  offer(Feature::RobustImageAccess2, true, robustness.robustImageAccess2, features13.robustImageAccess);
  offer(Feature::ImageCubeArray, true, core.imageCubeArray);
  offer(Feature::StorageImageMultisample, true, core.shaderStorageImageMultisample);
  offer(Feature::ImageInt64Atomics, core.shaderInt64, image_atomics.shaderImageInt64Atomics);
  offer(Feature::ResourceMinLod, true, core.shaderResourceMinLod);
  if (without.has(Feature::ImageInt64Atomics)) image_atomics.sparseImageInt64Atomics = VK_FALSE;

  offer(Feature::ClipDistance, true, core.shaderClipDistance);
  offer(Feature::CullDistance, true, core.shaderCullDistance);
  offer(Feature::OutputLayer, true, features12.shaderOutputLayer);
  offer(Feature::OutputViewport, core.multiViewport, features12.shaderOutputViewportIndex);
  offer(Feature::DrawParameters, true, features11.shaderDrawParameters);
  offer(Feature::VertexStores, true, core.vertexPipelineStoresAndAtomics);
  offer(Feature::VertexSubgroupOperations, has_subgroup_operations(VK_SHADER_STAGE_VERTEX_BIT));
  offer(Feature::TessellationShader, true, core.tessellationShader);
  offer(Feature::TessellationPointSize, true, core.shaderTessellationAndGeometryPointSize);
  offer(Feature::GeometryShader, true, core.geometryShader);
  offer(Feature::MeshShader, true, mesh.meshShader);
  offer(Feature::MeshSubgroupOperations, has_subgroup_operations(VK_SHADER_STAGE_MESH_BIT_EXT));
  offer(Feature::MeshSubgroupSizeControl,
        properties13.requiredSubgroupSizeStages & VK_SHADER_STAGE_MESH_BIT_EXT);

  offer(Feature::Demote, true, features13.shaderDemoteToHelperInvocation);
  offer(Feature::FragmentBarycentric, true, barycentric.fragmentShaderBarycentric);
  offer(Feature::SampleRateShading, true, core.sampleRateShading);
  offer(Feature::StencilExport, stencil_export);
  offer(Feature::DualSourceBlend, true, core.dualSrcBlend);
  offer(Feature::FragmentStores, true, core.fragmentStoresAndAtomics);
  offer(Feature::FragmentSubgroupOperations,
        has_subgroup_operations(VK_SHADER_STAGE_FRAGMENT_BIT, VK_SUBGROUP_FEATURE_QUAD_BIT));
  offer(Feature::FragmentInterlock, true, interlock.fragmentShaderPixelInterlock,
        interlock.fragmentShaderSampleInterlock);
  offer(Feature::PostDepthCoverage, post_depth_coverage);
  return found;
}

shaderd_target Offer::target(Features without) {
  const VkPhysicalDeviceLimits& limits = properties.properties.limits;
  const VkDriverId driver = properties12.driverID;
  const Features found = settle(without);
  const bool suits_constants = limits.maxUniformBufferRange >= kUniformBufferBytes &&
                               robustness_properties.robustUniformBufferAccessSizeAlignment <= kVectorBytes;
  shaderd_target target{
      .struct_size = sizeof target,
      .subgroup_size = properties11.subgroupSize,
      .features = found.bits,
      .min_subgroup_size = properties13.minSubgroupSize,
      .max_subgroup_size = properties13.maxSubgroupSize,
      .storage_buffer_alignment = static_cast<uint32_t>(limits.minStorageBufferOffsetAlignment),
      .max_shared_bytes = limits.maxComputeSharedMemorySize,
      .max_group_invocations = limits.maxComputeWorkGroupInvocations,
      .max_vertex_attributes = std::min(limits.maxVertexInputAttributes, limits.maxVertexInputBindings),
      .max_group_size_x = limits.maxComputeWorkGroupSize[0],
      .max_group_size_y = limits.maxComputeWorkGroupSize[1],
      .max_group_size_z = limits.maxComputeWorkGroupSize[2],
      .max_stage_storage_buffers = limits.maxPerStageDescriptorStorageBuffers,
      .max_stage_sampled_images = limits.maxPerStageDescriptorSampledImages,
      .max_stage_storage_images = limits.maxPerStageDescriptorStorageImages,
      .max_stage_samplers = limits.maxPerStageDescriptorSamplers,
      .device_clock_mhz = device_clock_mhz(driver),
      .max_stage_uniform_buffers = suits_constants ? std::min(limits.maxPerStageDescriptorUniformBuffers,
                                                              limits.maxDescriptorSetUniformBuffers / 4)
                                                   : 0,
      .uniform_buffer_alignment = static_cast<uint32_t>(limits.minUniformBufferOffsetAlignment)};
  target.absent_quirks = Quirks::absent_from(driver == VK_DRIVER_ID_NVIDIA_PROPRIETARY ? Driver::Nvidia
                                             : driver == VK_DRIVER_ID_MESA_LLVMPIPE    ? Driver::Lavapipe
                                                                                       : Driver::Mesa)
                             .bits;
  if (found.has(Feature::TessellationShader)) {
    target.max_tessellation_level = limits.maxTessellationGenerationLevel;
    target.max_tessellation_patch_size = limits.maxTessellationPatchSize;
    target.max_tessellation_output_components =
        std::min(limits.maxTessellationEvaluationOutputComponents,
                 limits.maxTessellationControlPerVertexInputComponents);
  }
  if (found.has(Feature::MeshShader)) {
    const VkPhysicalDeviceMeshShaderPropertiesEXT& most = mesh_properties;
    target.max_mesh_invocations = std::min(most.maxMeshWorkGroupInvocations, most.maxMeshWorkGroupSize[0]);
    target.max_mesh_shared_bytes = most.maxMeshSharedMemorySize;
    target.max_mesh_output_vertices = most.maxMeshOutputVertices;
    target.max_mesh_output_primitives = most.maxMeshOutputPrimitives;
    target.max_mesh_output_components = most.maxMeshOutputComponents;
    target.max_mesh_output_bytes = most.maxMeshOutputMemorySize;
    target.mesh_vertex_granularity = most.meshOutputPerVertexGranularity;
    target.mesh_primitive_granularity = most.meshOutputPerPrimitiveGranularity;
  }
  if (driver == VK_DRIVER_ID_MESA_LLVMPIPE && target.subgroup_size > kWidestLavapipeSubgroup) {
    fail(ErrorCode::UnsupportedTarget,
         "lavapipe reports subgroups of {} but runs 16; set LP_NATIVE_VECTOR_WIDTH to 512 or less",
         target.subgroup_size);
  }
  return target;
}

// Few draws have a hull program, so it gets the last set and the least room.
std::array<shaderd_binding_layout, 4> layouts_within(uint32_t push_bytes) {
  constexpr uint32_t kSize = sizeof(shaderd_binding_layout);
  const uint32_t share = push_bytes / 32 * 12;
  std::array<shaderd_binding_layout, 4> layouts{};
  layouts[SHADERD_PROGRAM_COMPUTE] = {kSize, 0, 0, 0, push_bytes};
  layouts[SHADERD_PROGRAM_GEOMETRY] = {kSize, 0, 0, 0, share};
  layouts[SHADERD_PROGRAM_PIXEL] = {kSize, 1, 0, share, share};
  layouts[SHADERD_PROGRAM_HULL] = {kSize, 2, 0, 2 * share, push_bytes - 2 * share};
  return layouts;
}

VkBaseOutStructure& header_of(std::vector<uint64_t>& structure) {
  return *reinterpret_cast<VkBaseOutStructure*>(structure.data());
}

void add_switches(void* to, const void* from, size_t bytes) {
  for (size_t at = 0; at < bytes; ++at)
    static_cast<std::byte*>(to)[at] |= static_cast<const std::byte*>(from)[at];
}

}  // namespace

Abilities::Abilities(const shaderd_vk_abilities_options& options) : shaderd_vk_abilities{} {
  if (!options.get_instance_proc_addr || !options.instance || !options.physical_device)
    fail(ErrorCode::InvalidRequest, "options needs get_instance_proc_addr, instance and physical_device");
  VkPhysicalDeviceProperties device;
  SHADERD_INSTANCE_FUNCTION(options, vkGetPhysicalDeviceProperties)(options.physical_device, &device);
  if (device.apiVersion < VK_API_VERSION_1_3)
    fail(ErrorCode::UnsupportedTarget, "{} does not support Vulkan 1.3", device.deviceName);

  Offer offer(options);
  traits_ = {.get_device_proc_addr = SHADERD_INSTANCE_FUNCTION(options, vkGetDeviceProcAddr),
             .target = offer.target({options.without}),
             .limits = device.limits,
             .view_min_lod = offer.min_lod.minLod != VK_FALSE,
             .last_vertex_provokes = offer.provoking.provokingVertexLast != VK_FALSE};
  SHADERD_INSTANCE_FUNCTION(options, vkGetPhysicalDeviceMemoryProperties)
  (options.physical_device, &traits_.memory);

  layouts_ = layouts_within(std::min(device.limits.maxPushConstantsSize, kMostPushBytes));
  extensions_ = offer.extensions;
  for (const std::span<const std::byte> bytes : offer.structures)
    std::memcpy(structures_.emplace_back(bytes.size() / sizeof(uint64_t)).data(), bytes.data(), bytes.size());
  for (size_t n = 0; n < structures_.size(); ++n)
    header_of(structures_[n]).pNext = n + 1 < structures_.size() ? &header_of(structures_[n + 1]) : nullptr;

  target = &traits_.target;
  for (size_t program = 0; program < layouts_.size(); ++program) layouts[program] = &layouts_[program];
  features = reinterpret_cast<const VkPhysicalDeviceFeatures2*>(structures_[0].data());
  extensions = extensions_.data();
  extension_count = static_cast<uint32_t>(extensions_.size());
}

void Abilities::enable(VkDeviceCreateInfo& info) {
  std::vector<const char*> names(info.ppEnabledExtensionNames,
                                 info.ppEnabledExtensionNames + info.enabledExtensionCount);
  for (const char* name : extensions_) {
    if (std::find(names.begin(), names.end(), std::string_view(name)) == names.end()) names.push_back(name);
  }
  lent_extensions_ = std::move(names);
  info.ppEnabledExtensionNames = lent_extensions_.data();
  info.enabledExtensionCount = static_cast<uint32_t>(lent_extensions_.size());

  // They never move, so that `info` may be one that has been here before.
  lent_structures_.resize(structures_.size());
  for (size_t n = 0; n < structures_.size(); ++n) {
    const VkBaseOutStructure& own = header_of(structures_[n]);
    auto* theirs = static_cast<VkBaseOutStructure*>(const_cast<void*>(info.pNext));
    while (theirs && theirs->sType != own.sType) theirs = theirs->pNext;
    if (theirs) {
      add_switches(theirs + 1, &own + 1, sizeof(uint64_t) * structures_[n].size() - sizeof own);
    } else {
      theirs = &header_of(lent_structures_[n] = structures_[n]);
      theirs->pNext = static_cast<VkBaseOutStructure*>(const_cast<void*>(std::exchange(info.pNext, theirs)));
    }
    // Vulkan forbids the two together.
    if (own.sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2 && info.pEnabledFeatures)
      add_switches(theirs + 1, std::exchange(info.pEnabledFeatures, nullptr),
                   sizeof(VkPhysicalDeviceFeatures));
  }
}

}  // namespace shaderd::binder
