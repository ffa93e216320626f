#include "vulkan/device.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "common/buffer_descriptor.h"

namespace shaderd::vulkan {
namespace {

// Above this width lavapipe reports wider subgroups than it runs.
constexpr uint32_t kWidestLavapipeSubgroup = 16;

// Vulkan's two-call idiom.
template <typename T, typename Function, typename... Arguments>
std::vector<T> enumerate(Function function, Arguments... arguments) {
  uint32_t count = 0;
  function(arguments..., &count, nullptr);
  std::vector<T> items(count);
  function(arguments..., &count, items.data());
  items.resize(count);
  return items;
}

// VK_KHR_shader_maximal_reconvergence is newer than Debian 12's headers and validation layer.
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
constexpr uint32_t kFirstLayerWithReconvergence = VK_MAKE_API_VERSION(0, 1, 3, 277);
constexpr uint32_t kFirstLayerWithFma = VK_MAKE_API_VERSION(0, 1, 4, 335);
constexpr const char* kValidationLayer = "VK_LAYER_KHRONOS_validation";

bool layer_is_as_new_as(uint32_t version) {
  return std::ranges::any_of(
      enumerate<VkLayerProperties>(vkEnumerateInstanceLayerProperties), [&](const auto& layer) {
        return std::string_view(layer.layerName) == kValidationLayer && layer.specVersion >= version;
      });
}

// What a device offers. The feature structures, chained, also serve to enable it.
struct Abilities {
  Abilities(VkPhysicalDevice device, Features without) {
    const auto offered =
        enumerate<VkExtensionProperties>(vkEnumerateDeviceExtensionProperties, device, nullptr);
    const auto enable = [&](const char* name) {
      const auto matches = [&](const auto& other) { return std::string_view(other.extensionName) == name; };
      if (std::none_of(offered.begin(), offered.end(), matches)) return false;
      extensions.push_back(name);
      return true;
    };
    const auto chain = [](auto& head, auto& extra) { extra.pNext = std::exchange(head.pNext, &extra); };
    const auto use = [&](const char* name, auto& extra) {
      return enable(name) && (chain(features, extra), true);
    };
    if (use(VK_EXT_ROBUSTNESS_2_EXTENSION_NAME, robustness)) chain(properties, robustness_properties);
    if (use(VK_EXT_MESH_SHADER_EXTENSION_NAME, mesh)) chain(properties, mesh_properties);
    use(VK_KHR_SHADER_CLOCK_EXTENSION_NAME, clock);
    use(VK_EXT_SHADER_IMAGE_ATOMIC_INT64_EXTENSION_NAME, image_atomics);
    use(VK_EXT_IMAGE_VIEW_MIN_LOD_EXTENSION_NAME, min_lod);
    use(VK_KHR_FRAGMENT_SHADER_BARYCENTRIC_EXTENSION_NAME, barycentric);
    use(VK_EXT_FRAGMENT_SHADER_INTERLOCK_EXTENSION_NAME, interlock);
    use(VK_EXT_PROVOKING_VERTEX_EXTENSION_NAME, provoking);
    use(VK_EXT_PRIMITIVE_TOPOLOGY_LIST_RESTART_EXTENSION_NAME, list_restart);
    use(VK_EXT_TRANSFORM_FEEDBACK_EXTENSION_NAME, feedback);
    use(VK_KHR_SHADER_SUBGROUP_UNIFORM_CONTROL_FLOW_EXTENSION_NAME, uniform_flow);
    if (!without.has(Feature::MaximalReconvergence))
      use("VK_KHR_shader_maximal_reconvergence", reconvergence);
    if (!without.has(Feature::FmaInstruction)) use("VK_KHR_shader_fma", fma);
    if (enable(VK_AMD_SHADER_CORE_PROPERTIES_EXTENSION_NAME)) chain(properties, radeon);
    stencil_export = enable(VK_EXT_SHADER_STENCIL_EXPORT_EXTENSION_NAME);
    post_depth_coverage = enable(VK_EXT_POST_DEPTH_COVERAGE_EXTENSION_NAME);
    vkGetPhysicalDeviceFeatures2(device, &features);
    vkGetPhysicalDeviceProperties2(device, &properties);
    // These two would need further extensions.
    mesh.primitiveFragmentShadingRateMeshShader = VK_FALSE;
    provoking.transformFeedbackPreservesProvokingVertex = VK_FALSE;
  }

  // Which of shaderd's features the device has. Those in `without` are switched off.
  Features settle(Features without);
  Target target(Features without);

  bool has_subgroup_operations(VkShaderStageFlags stage, VkSubgroupFeatureFlags more = 0) const {
    const VkSubgroupFeatureFlags needed = VK_SUBGROUP_FEATURE_BASIC_BIT | VK_SUBGROUP_FEATURE_VOTE_BIT |
                                          VK_SUBGROUP_FEATURE_BALLOT_BIT | VK_SUBGROUP_FEATURE_SHUFFLE_BIT |
                                          more;
    return (properties11.subgroupSupportedOperations & needed) == needed &&
           (properties11.subgroupSupportedStages & stage);
  }

  std::vector<const char*> extensions;
  bool stencil_export = false;
  bool post_depth_coverage = false;
  MaximalReconvergenceFeatures reconvergence;
  FmaFeatures fma;
  VkPhysicalDeviceShaderCorePropertiesAMD radeon{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_AMD};
  VkPhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR uniform_flow{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SUBGROUP_UNIFORM_CONTROL_FLOW_FEATURES_KHR};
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
  VkPhysicalDeviceTransformFeedbackFeaturesEXT feedback{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TRANSFORM_FEEDBACK_FEATURES_EXT};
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

Features Abilities::settle(Features without) {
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
  offer(Feature::SmallStorage, true, features12.storageBuffer8BitAccess, features11.storageBuffer16BitAccess);
  offer(Feature::SubgroupArithmetic,
        has_subgroup_operations(VK_SHADER_STAGE_COMPUTE_BIT,
                                VK_SUBGROUP_FEATURE_ARITHMETIC_BIT | VK_SUBGROUP_FEATURE_CLUSTERED_BIT));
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

Target Abilities::target(Features without) {
  const VkPhysicalDeviceLimits& limits = properties.properties.limits;
  const bool suits_constants = limits.maxUniformBufferRange >= kUniformBufferBytes &&
                               robustness_properties.robustUniformBufferAccessSizeAlignment <= kVectorBytes;
  Target target{
      .features = settle(without),
      .subgroup_size = properties11.subgroupSize,
      .min_subgroup_size = properties13.minSubgroupSize,
      .max_subgroup_size = properties13.maxSubgroupSize,
      .storage_buffer_alignment = static_cast<uint32_t>(limits.minStorageBufferOffsetAlignment),
      .max_shared_bytes = limits.maxComputeSharedMemorySize,
      .max_group_invocations = limits.maxComputeWorkGroupInvocations,
      .max_group_size_x = limits.maxComputeWorkGroupSize[0],
      .max_group_size_y = limits.maxComputeWorkGroupSize[1],
      .max_group_size_z = limits.maxComputeWorkGroupSize[2],
      .max_stage_storage_buffers = limits.maxPerStageDescriptorStorageBuffers,
      .max_stage_sampled_images = limits.maxPerStageDescriptorSampledImages,
      .max_stage_storage_images = limits.maxPerStageDescriptorStorageImages,
      .max_stage_samplers = limits.maxPerStageDescriptorSamplers,
      .device_clock_mhz = device_clock_mhz(properties12.driverID),
      .max_stage_uniform_buffers = suits_constants ? std::min(limits.maxPerStageDescriptorUniformBuffers,
                                                              limits.maxDescriptorSetUniformBuffers / 4)
                                                   : 0,
      .uniform_buffer_alignment = static_cast<uint32_t>(limits.minUniformBufferOffsetAlignment),
      .max_vertex_attributes = std::min(limits.maxVertexInputAttributes, limits.maxVertexInputBindings)};
  const VkDriverId driver = properties12.driverID;
  target.absent_quirks = Quirks::absent_from(driver == VK_DRIVER_ID_NVIDIA_PROPRIETARY ? Driver::Nvidia
                                             : driver == VK_DRIVER_ID_MESA_LLVMPIPE    ? Driver::Lavapipe
                                                                                       : Driver::Other);
  if (target.features.has(Feature::TessellationShader)) {
    target.tessellation = {limits.maxTessellationGenerationLevel, limits.maxTessellationPatchSize,
                           std::min(limits.maxTessellationEvaluationOutputComponents,
                                    limits.maxTessellationControlPerVertexInputComponents)};
  }
  if (target.features.has(Feature::MeshShader)) {
    const VkPhysicalDeviceMeshShaderPropertiesEXT& most = mesh_properties;
    target.mesh = {
        .max_invocations = std::min(most.maxMeshWorkGroupInvocations, most.maxMeshWorkGroupSize[0]),
        .max_shared_bytes = most.maxMeshSharedMemorySize,
        .max_output_vertices = most.maxMeshOutputVertices,
        .max_output_primitives = most.maxMeshOutputPrimitives,
        .max_output_components = most.maxMeshOutputComponents,
        .max_output_bytes = most.maxMeshOutputMemorySize,
        .vertex_granularity = most.meshOutputPerVertexGranularity,
        .primitive_granularity = most.meshOutputPerPrimitiveGranularity};
  }
  return target;
}

// Higher is better: real hardware first, then the newer of two software drivers.
std::pair<int, uint32_t> rank(const VkPhysicalDeviceProperties& device) {
  switch (device.deviceType) {
  case VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU: return {2, device.apiVersion};
  case VK_PHYSICAL_DEVICE_TYPE_CPU: return {0, device.apiVersion};
  default: return {1, device.apiVersion};
  }
}

}  // namespace

Device::Device(const DeviceOptions& options) {
  if (options.device_local_buffers) buffer_memory_ |= VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
  try {
    create_instance(options.validate);
    choose_physical_device();
    Features without = options.without;
    if (options.validate && !layer_is_as_new_as(kFirstLayerWithReconvergence))
      without.add(Feature::MaximalReconvergence);
    if (options.validate && !layer_is_as_new_as(kFirstLayerWithFma)) without.add(Feature::FmaInstruction);
    create_device(without);
  } catch (...) {
    destroy();
    throw;
  }
}

Device::~Device() { destroy(); }

void Device::destroy() {
  if (device_) vkDestroyDevice(device_, nullptr);
  if (messenger_) {
    reinterpret_cast<PFN_vkDestroyDebugUtilsMessengerEXT>(
        vkGetInstanceProcAddr(instance_, "vkDestroyDebugUtilsMessengerEXT"))(instance_, messenger_, nullptr);
  }
  if (instance_) vkDestroyInstance(instance_, nullptr);
}

void Device::create_instance(bool validate) {
  // lavapipe's disk cache ignores the vector width, so it would mix up the code of different widths.
  if (std::getenv("LP_NATIVE_VECTOR_WIDTH")) setenv("MESA_SHADER_CACHE_DISABLE", "true", 1);
  const char* layer = kValidationLayer;
  const char* extension = VK_EXT_DEBUG_UTILS_EXTENSION_NAME;
  const VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO,
                                      .pApplicationName = "shaderd",
                                      .apiVersion = VK_API_VERSION_1_3};
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                  .pApplicationInfo = &application,
                                  .enabledLayerCount = validate,
                                  .ppEnabledLayerNames = &layer,
                                  .enabledExtensionCount = validate,
                                  .ppEnabledExtensionNames = &extension};
  const VkResult result = vkCreateInstance(&info, nullptr, &instance_);
  if (result == VK_ERROR_LAYER_NOT_PRESENT) throw Failure("the Khronos validation layer is not installed");
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER) throw Failure("no Vulkan driver is installed");
  check(result, "vkCreateInstance");
  if (!validate) return;

  const VkDebugUtilsMessengerCreateInfoEXT messenger{
      .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
      .messageSeverity =
          VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
      .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
      .pfnUserCallback = [](auto, auto, const VkDebugUtilsMessengerCallbackDataEXT* data,
                            void* self) -> VkBool32 {
        Device& device = *static_cast<Device*>(self);
        const std::lock_guard lock(device.messages_mutex_);
        device.messages_.append("\n").append(data->pMessage);
        return VK_FALSE;
      },
      .pUserData = this};
  const auto create = reinterpret_cast<PFN_vkCreateDebugUtilsMessengerEXT>(
      vkGetInstanceProcAddr(instance_, "vkCreateDebugUtilsMessengerEXT"));
  check(create(instance_, &messenger, nullptr, &messenger_), "vkCreateDebugUtilsMessengerEXT");
}

void Device::choose_physical_device() {
  for (VkPhysicalDevice candidate : enumerate<VkPhysicalDevice>(vkEnumeratePhysicalDevices, instance_)) {
    VkPhysicalDeviceProperties properties;
    vkGetPhysicalDeviceProperties(candidate, &properties);
    const auto families =
        enumerate<VkQueueFamilyProperties>(vkGetPhysicalDeviceQueueFamilyProperties, candidate);
    // Only a graphics queue can copy into depth images.
    constexpr VkQueueFlags kNeeded = VK_QUEUE_COMPUTE_BIT | VK_QUEUE_GRAPHICS_BIT;
    const auto family = std::find_if(
        families.begin(), families.end(),
        [](const VkQueueFamilyProperties& queues) { return (queues.queueFlags & kNeeded) == kNeeded; });
    if (properties.apiVersion < VK_API_VERSION_1_3 || family == families.end()) continue;
    if (physical_ && rank(properties) <= rank(properties_)) continue;
    physical_ = candidate;
    properties_ = properties;
    queue_family_ = static_cast<uint32_t>(family - families.begin());
  }
  if (!physical_) throw Failure("no device supports Vulkan 1.3");
}

void Device::create_device(Features without) {
  Abilities abilities(physical_, without);
  target_ = abilities.target(without);
  last_vertex_provokes_ = abilities.provoking.provokingVertexLast;
  view_min_lod_ = abilities.min_lod.minLod;
  null_descriptors_ =
      abilities.robustness.nullDescriptor && target_.features.has(Feature::RobustBufferAccess2);
  if (abilities.properties12.driverID == VK_DRIVER_ID_MESA_LLVMPIPE &&
      target_.subgroup_size > kWidestLavapipeSubgroup) {
    throw Failure("lavapipe reports subgroups of " + std::to_string(target_.subgroup_size) +
                  " but runs 16; set LP_NATIVE_VECTOR_WIDTH to 512 or less");
  }

  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = queue_family_,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = &abilities.features,
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue,
                                .enabledExtensionCount = static_cast<uint32_t>(abilities.extensions.size()),
                                .ppEnabledExtensionNames = abilities.extensions.data()};
  check(vkCreateDevice(physical_, &info, nullptr, &device_), "vkCreateDevice");
}

Device::Memory Device::allocate(const VkMemoryRequirements& needs, VkMemoryPropertyFlags flags) const {
  VkPhysicalDeviceMemoryProperties memory;
  vkGetPhysicalDeviceMemoryProperties(physical_, &memory);
  const VkMemoryAllocateFlagsInfo addressable{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                              .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  for (uint32_t type = 0; type < memory.memoryTypeCount; ++type) {
    if (!(needs.memoryTypeBits >> type & 1) || (memory.memoryTypes[type].propertyFlags & flags) != flags)
      continue;
    const VkMemoryAllocateInfo info{
        .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
        .pNext = target_.features.has(Feature::BufferDeviceAddress) ? &addressable : nullptr,
        .allocationSize = needs.size,
        .memoryTypeIndex = type};
    return {device_, vkAllocateMemory, info, "vkAllocateMemory"};
  }
  throw Failure("the device has no suitable memory type");
}

void Device::submit(const std::function<void(VkCommandBuffer)>& record, const std::function<bool()>& again) {
  const Handle<VkCommandPool, vkDestroyCommandPool> pool(
      device_, vkCreateCommandPool,
      {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, .queueFamilyIndex = queue_family_},
      "vkCreateCommandPool");
  const VkCommandBufferAllocateInfo allocation{
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = *pool, .commandBufferCount = 1};
  VkCommandBuffer commands = VK_NULL_HANDLE;
  check(vkAllocateCommandBuffers(device_, &allocation, &commands), "vkAllocateCommandBuffers");
  const VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
  check(vkBeginCommandBuffer(commands, &begin), "vkBeginCommandBuffer");
  record(commands);
  full_barrier(commands);
  check(vkEndCommandBuffer(commands), "vkEndCommandBuffer");
  // Invalid commands may crash the driver, so they stop here.
  check_validation();

  VkQueue queue = VK_NULL_HANDLE;
  vkGetDeviceQueue(device_, queue_family_, 0, &queue);
  const VkSubmitInfo work{
      .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
  do {
    check(vkQueueSubmit(queue, 1, &work, VK_NULL_HANDLE), "vkQueueSubmit");
    check(vkQueueWaitIdle(queue), "vkQueueWaitIdle");
  } while (again());
  check_validation();
}

void Device::check_validation() {
  const std::lock_guard lock(messages_mutex_);
  if (!messages_.empty()) throw Failure("the validation layer objects:" + std::exchange(messages_, {}));
}

void full_barrier(VkCommandBuffer commands) {
  const VkMemoryBarrier barrier{
      .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
      .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
      .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT | VK_ACCESS_HOST_READ_BIT};
  vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                       VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &barrier, 0,
                       nullptr, 0, nullptr);
}

HostBuffer::HostBuffer(const Device& device, size_t size, VkBufferUsageFlags usage) {
  const bool addressable = device.target().features.has(Feature::BufferDeviceAddress);
  usage |= VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
           VK_BUFFER_USAGE_VERTEX_BUFFER_BIT | VK_BUFFER_USAGE_INDEX_BUFFER_BIT |
           VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  if (addressable) usage |= VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
  buffer_ = {*device, vkCreateBuffer,
             VkBufferCreateInfo{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = size, .usage = usage},
             "vkCreateBuffer"};
  VkMemoryRequirements needs;
  vkGetBufferMemoryRequirements(*device, *buffer_, &needs);
  memory_ = device.allocate(needs, device.buffer_memory());
  check(vkBindBufferMemory(*device, *buffer_, *memory_, 0), "vkBindBufferMemory");
  void* mapped = nullptr;
  check(vkMapMemory(*device, *memory_, 0, VK_WHOLE_SIZE, 0, &mapped), "vkMapMemory");
  std::memset(mapped, 0, size);
  bytes_ = {static_cast<std::byte*>(mapped), size};
  if (addressable) {
    const VkBufferDeviceAddressInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                         .buffer = *buffer_};
    device_address_ = vkGetBufferDeviceAddress(*device, &info);
  }
}

DeviceImage::DeviceImage(const Device& device, VkCommandBuffer commands, uint64_t address,
                         const VkImageCreateInfo& info, VkImageAspectFlags aspects) {
  VkImageFormatProperties most{};
  vkGetPhysicalDeviceImageFormatProperties(device.physical(), info.format, info.imageType, info.tiling,
                                           info.usage, info.flags, &most);
  if (info.extent.width > most.maxExtent.width || info.extent.height > most.maxExtent.height ||
      info.extent.depth > most.maxExtent.depth || info.arrayLayers > most.maxArrayLayers ||
      !(info.samples & most.sampleCounts)) {
    throw Failure(
        fmt::format("the device cannot hold the image at {:#x}: {}x{}x{}, {} layers, {} samples, VkFormat {}",
                    address, info.extent.width, info.extent.height, info.extent.depth, info.arrayLayers,
                    static_cast<int>(info.samples), static_cast<int>(info.format)));
  }
  image_ = {*device, vkCreateImage, info, "vkCreateImage"};
  VkMemoryRequirements needs;
  vkGetImageMemoryRequirements(*device, *image_, &needs);
  memory_ = device.allocate(needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT);
  check(vkBindImageMemory(*device, *image_, *memory_, 0), "vkBindImageMemory");

  const VkImageMemoryBarrier transition{
      .sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
      .dstAccessMask = VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT,
      .newLayout = VK_IMAGE_LAYOUT_GENERAL,
      .image = *image_,
      .subresourceRange = everything(aspects)};
  vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TOP_OF_PIPE_BIT, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0,
                       nullptr, 0, nullptr, 1, &transition);
}

}  // namespace shaderd::vulkan
