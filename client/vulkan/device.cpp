#include "vulkan/device.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "common/spirv_extensions.h"

namespace shaderd::vulkan {
namespace {

// VK_KHR_shader_maximal_reconvergence and VK_KHR_shader_fma are newer than Debian 12's validation layer.
constexpr uint32_t kFirstLayerWithReconvergence = VK_MAKE_API_VERSION(0, 1, 3, 277);
constexpr uint32_t kFirstLayerWithFma = VK_MAKE_API_VERSION(0, 1, 4, 335);
constexpr const char* kValidationLayer = "VK_LAYER_KHRONOS_validation";

bool layer_is_as_new_as(uint32_t version) {
  return std::ranges::any_of(
      enumerate(VkLayerProperties{}, vkEnumerateInstanceLayerProperties), [&](const auto& layer) {
        return std::string_view(layer.layerName) == kValidationLayer && layer.specVersion >= version;
      });
}

VkPhysicalDeviceDriverProperties driver_of(VkPhysicalDevice device) {
  VkPhysicalDeviceDriverProperties driver{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
  VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &driver};
  vkGetPhysicalDeviceProperties2(device, &properties);
  return driver;
}

// The environment keeps the pointer.
void set_variable(const std::string& assignment) { putenv(strdup(assignment.c_str())); }

// RADV has no other switches for these.
void ask_radv_for(const std::string& chip) {
  set_variable("RADV_FORCE_FAMILY=" + chip);
  // It would add culling code to a vertex shader, which the guest's does not have.
  const char* debug = std::getenv("RADV_DEBUG");
  set_variable(fmt::format("RADV_DEBUG={},nonggc", debug ? debug : ""));
  set_variable("NODEVICE_SELECT=1");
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
    if (!options.amd_chip.empty()) ask_radv_for(options.amd_chip);
    create_instance(options.validate);
    choose_physical_device(!options.amd_chip.empty());
    Features without = options.without;
    if (options.validate && !layer_is_as_new_as(kFirstLayerWithReconvergence))
      without.add(Feature::MaximalReconvergence);
    if (options.validate && !layer_is_as_new_as(kFirstLayerWithFma)) without.add(Feature::FmaInstruction);
    abilities_.emplace(options.loader, instance_, physical_, without.bits);
    create_device(options.executable_properties);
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
  if (std::getenv("LP_NATIVE_VECTOR_WIDTH")) set_variable("MESA_SHADER_CACHE_DISABLE=true");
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
  if (result == VK_ERROR_LAYER_NOT_PRESENT) fail("the Khronos validation layer is not installed");
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER) fail("no Vulkan driver is installed");
  check(result, "vkCreateInstance");
  if (!validate) return;

  const VkDebugUtilsMessengerCreateInfoEXT messenger{
      .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
      .messageSeverity =
          VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT | VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
      .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
      .pfnUserCallback = [](auto, auto, const VkDebugUtilsMessengerCallbackDataEXT* data,
                            void* self) -> VkBool32 {
        if (is_mistaken_complaint(data->pMessage)) return VK_FALSE;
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

void Device::choose_physical_device(bool radv) {
  for (VkPhysicalDevice candidate : enumerate(VkPhysicalDevice{}, vkEnumeratePhysicalDevices, instance_)) {
    VkPhysicalDeviceProperties properties;
    vkGetPhysicalDeviceProperties(candidate, &properties);
    const auto families =
        enumerate(VkQueueFamilyProperties{}, vkGetPhysicalDeviceQueueFamilyProperties, candidate);
    // Only a graphics queue can copy into depth images.
    constexpr VkQueueFlags kNeeded = VK_QUEUE_COMPUTE_BIT | VK_QUEUE_GRAPHICS_BIT;
    const auto family = std::find_if(
        families.begin(), families.end(),
        [](const VkQueueFamilyProperties& queues) { return (queues.queueFlags & kNeeded) == kNeeded; });
    if (properties.apiVersion < VK_API_VERSION_1_3 || family == families.end()) continue;
    if (radv && driver_of(candidate).driverID != VK_DRIVER_ID_MESA_RADV) continue;
    if (physical_ && rank(properties) <= rank(properties_)) continue;
    physical_ = candidate;
    properties_ = properties;
    queue_family_ = static_cast<uint32_t>(family - families.begin());
  }
  if (!physical_) fail(radv ? "RADV is not among the Vulkan drivers" : "no device supports Vulkan 1.3");
  const VkPhysicalDeviceDriverProperties driver = driver_of(physical_);
  identity_ = fmt::format("{}, {} {}", name(), driver.driverName, driver.driverInfo);
}

void Device::create_device(bool executable_properties) {
  const auto offered =
      enumerate(VkExtensionProperties{}, vkEnumerateDeviceExtensionProperties, physical_, nullptr);
  std::vector<const char*> extensions;
  VkPhysicalDeviceFeatures2 features{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  const auto use = [&](std::string_view name, auto& extra) {
    if (std::ranges::none_of(offered, [&](const auto& other) { return other.extensionName == name; }))
      return false;
    extensions.push_back(name.data());
    extra.pNext = std::exchange(features.pNext, &extra);
    return true;
  };
  VkPhysicalDeviceTransformFeedbackFeaturesEXT feedback{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_TRANSFORM_FEEDBACK_FEATURES_EXT};
  VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR executables{
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR};
  use(VK_EXT_TRANSFORM_FEEDBACK_EXTENSION_NAME, feedback);  // for GLSL programs
  if (executable_properties && !use(VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME, executables))
    fail(fmt::format("{} gives no statistics, since it lacks VK_KHR_pipeline_executable_properties", name()));
  vkGetPhysicalDeviceFeatures2(physical_, &features);
  features.features = {};

  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = queue_family_,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                          .pNext = &features,
                          .queueCreateInfoCount = 1,
                          .pQueueCreateInfos = &queue,
                          .enabledExtensionCount = static_cast<uint32_t>(extensions.size()),
                          .ppEnabledExtensionNames = extensions.data()};
  abilities_->enable(info);
  check(vkCreateDevice(physical_, &info, nullptr, &device_), "vkCreateDevice");
}

client::Binder Device::binder(VkPipelineCreateFlags flags) const {
  return client::Binder({.struct_size = sizeof(shaderd_vk_binder_options),
                         .abilities = abilities_->get(),
                         .device = device_,
                         .pipeline_flags = flags});
}

Device::Memory Device::allocate(const VkMemoryRequirements& needs, VkMemoryPropertyFlags flags) const {
  VkPhysicalDeviceMemoryProperties memory;
  vkGetPhysicalDeviceMemoryProperties(physical_, &memory);
  const VkMemoryAllocateFlagsInfo addressable{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                              .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  for (uint32_t type = 0; type < memory.memoryTypeCount; ++type) {
    if (!(needs.memoryTypeBits >> type & 1) || (memory.memoryTypes[type].propertyFlags & flags) != flags)
      continue;
    const VkMemoryAllocateInfo info{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                    .pNext = has(Feature::BufferDeviceAddress) ? &addressable : nullptr,
                                    .allocationSize = needs.size,
                                    .memoryTypeIndex = type};
    return {device_, vkAllocateMemory, info, "vkAllocateMemory"};
  }
  fail("the device has no suitable memory type");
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
  if (!messages_.empty()) fail("the validation layer objects:" + std::exchange(messages_, {}));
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
  const bool addressable = device.has(Feature::BufferDeviceAddress);
  usage |= VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
           VK_BUFFER_USAGE_VERTEX_BUFFER_BIT | VK_BUFFER_USAGE_INDEX_BUFFER_BIT |
           VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
           VK_BUFFER_USAGE_TRANSFER_DST_BIT;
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
    fail(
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
