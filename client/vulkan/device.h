#pragma once

#include <cstddef>
#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/features.h"
#include "shaderd/vulkan.hpp"
#include "vulkan/handle.h"

namespace shaderd::vulkan {

struct DeviceOptions {
  // Runs under the Khronos validation layer, whose warnings and errors then fail submit().
  bool validate = false;
  // Features to leave off, so that the device stands in for a poorer one.
  Features without;
  // What the binder learns of the device through, so that it can stand in for one with lower limits.
  PFN_vkGetInstanceProcAddr loader = vkGetInstanceProcAddr;
  // Puts buffers in the part of the device's own memory that the host can map, as timings need.
  bool device_local_buffers = false;
  // Lets executables_of() ask the driver about its pipelines.
  bool executable_properties = false;
  // Such as "navi21". The device is then RADV's stand-in for that chip, which compiles but cannot run.
  std::string amd_chip;
};

// A Vulkan 1.3 device with one queue and every feature that a module can ask for. It prefers a GPU
// to a software driver. One thread may use it at a time.
class Device {
 public:
  explicit Device(const DeviceOptions& options = {});
  ~Device();

  VkDevice operator*() const { return device_; }
  VkPhysicalDevice physical() const { return physical_; }
  const char* name() const { return properties_.deviceName; }
  // Its name, and its driver's name and version.
  const std::string& identity() const { return identity_; }
  const shaderd_target& target() const { return *(*abilities_)->target; }
  bool has(Feature feature) const { return Features{target().features}.has(feature); }
  // A new one, which has built nothing.
  client::Binder binder(VkPipelineCreateFlags flags = 0) const;
  VkMemoryPropertyFlags buffer_memory() const { return buffer_memory_; }
  const VkPhysicalDeviceLimits& limits() const { return properties_.limits; }

  using Memory = Handle<VkDeviceMemory, vkFreeMemory>;
  Memory allocate(const VkMemoryRequirements& needs, VkMemoryPropertyFlags flags) const;

  // Runs the commands that `record` gives and waits. The host then sees all that they wrote. It runs
  // them again for as long as `again` says so.
  void submit(
      const std::function<void(VkCommandBuffer)>& record,
      const std::function<bool()>& again = [] { return false; });

  // Throws what the validation layer has said since the last call, if anything.
  void check_validation();

 private:
  void create_instance(bool validate);
  void choose_physical_device(bool radv);
  void create_device(bool executable_properties);
  void destroy();

  VkInstance instance_ = VK_NULL_HANDLE;
  VkDebugUtilsMessengerEXT messenger_ = VK_NULL_HANDLE;
  VkPhysicalDevice physical_ = VK_NULL_HANDLE;
  VkDevice device_ = VK_NULL_HANDLE;
  uint32_t queue_family_ = 0;
  VkPhysicalDeviceProperties properties_{};
  std::string identity_;
  std::optional<client::Abilities> abilities_;
  VkMemoryPropertyFlags buffer_memory_ =
      VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
  std::mutex messages_mutex_;
  std::string messages_;
};

// Makes every earlier write visible to every later command.
void full_barrier(VkCommandBuffer commands);

// A buffer that the host can read and write. It starts as zeros.
class HostBuffer {
 public:
  // `usage` is what it needs beyond the uses of core Vulkan.
  HostBuffer(const Device& device, size_t size, VkBufferUsageFlags usage = 0);

  VkBuffer operator*() const { return *buffer_; }
  std::span<std::byte> bytes() const { return bytes_; }
  VkDescriptorBufferInfo whole() const { return {*buffer_, 0, bytes_.size()}; }
  // Zero without Feature::BufferDeviceAddress.
  VkDeviceAddress device_address() const { return device_address_; }

 private:
  Device::Memory memory_;
  Handle<VkBuffer, vkDestroyBuffer> buffer_;
  std::span<std::byte> bytes_;
  VkDeviceAddress device_address_ = 0;
};

// An image in VK_IMAGE_LAYOUT_GENERAL, once `commands` have run. `address` only names it in errors.
class DeviceImage {
 public:
  DeviceImage(const Device& device, VkCommandBuffer commands, uint64_t address, const VkImageCreateInfo& info,
              VkImageAspectFlags aspects);

  VkImage operator*() const { return *image_; }

 private:
  Device::Memory memory_;
  Handle<VkImage, vkDestroyImage> image_;
};

using ImageView = Handle<VkImageView, vkDestroyImageView>;

inline VkImageSubresourceRange everything(VkImageAspectFlags aspects) {
  return {aspects, 0, VK_REMAINING_MIP_LEVELS, 0, VK_REMAINING_ARRAY_LAYERS};
}

}  // namespace shaderd::vulkan
