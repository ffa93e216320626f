#pragma once

#include <cstddef>
#include <span>
#include <utility>

#include "binder/abilities.h"
#include "binder/failure.h"

namespace shaderd::binder {

// clang-format off
#define SHADERD_DEVICE_FUNCTIONS(F) \
  F(vkAllocateDescriptorSets) F(vkAllocateMemory) F(vkBindBufferMemory) F(vkBindImageMemory) \
  F(vkCmdBindDescriptorSets) F(vkCmdBindIndexBuffer) F(vkCmdBindPipeline) F(vkCmdBindVertexBuffers2) \
  F(vkCmdClearColorImage) F(vkCmdClearDepthStencilImage) F(vkCmdCopyBuffer) F(vkCmdDispatch) \
  F(vkCmdDispatchIndirect) F(vkCmdDraw) F(vkCmdDrawIndexed) F(vkCmdDrawIndexedIndirect) \
  F(vkCmdDrawIndexedIndirectCount) F(vkCmdDrawIndirect) F(vkCmdDrawIndirectCount) \
  F(vkCmdPipelineBarrier) F(vkCmdPushConstants) F(vkCreateBuffer) F(vkCreateComputePipelines) \
  F(vkCreateDescriptorPool) F(vkCreateDescriptorSetLayout) F(vkCreateDescriptorUpdateTemplate) \
  F(vkCreateGraphicsPipelines) F(vkCreateImage) F(vkCreateImageView) F(vkCreatePipelineCache) \
  F(vkCreatePipelineLayout) F(vkCreateSampler) F(vkCreateShaderModule) F(vkDestroyBuffer) \
  F(vkDestroyDescriptorPool) F(vkDestroyDescriptorSetLayout) F(vkDestroyDescriptorUpdateTemplate) \
  F(vkDestroyImage) F(vkDestroyImageView) F(vkDestroyPipeline) F(vkDestroyPipelineCache) \
  F(vkDestroyPipelineLayout) F(vkDestroySampler) F(vkDestroyShaderModule) F(vkFreeMemory) \
  F(vkGetBufferDeviceAddress) F(vkGetBufferMemoryRequirements) F(vkGetImageMemoryRequirements) \
  F(vkGetPipelineCacheData) F(vkMapMemory) F(vkUpdateDescriptorSetWithTemplate)
// clang-format on

// The emulator's device, with its functions and its allocators.
struct Device : Traits {
  explicit Device(const shaderd_vk_binder_options& given);

  const shaderd_vk_binder_options options;  // its path and abilities may be gone
  const VkDevice handle;
#define SHADERD_DECLARE(name) PFN_##name name = nullptr;
  SHADERD_DEVICE_FUNCTIONS(SHADERD_DECLARE)
  SHADERD_DECLARE(vkCmdDrawMeshTasksEXT)
  SHADERD_DECLARE(vkCmdDrawMeshTasksIndirectEXT)
#undef SHADERD_DECLARE
};

// Owns one object of a device.
template <typename T>
class Owned {
 public:
  using Destroy = void(VKAPI_PTR*)(VkDevice, T, const VkAllocationCallbacks*);

  Owned() = default;
  Owned(const Device& device, T object, Destroy destroy)
      : device_(&device), object_(object), destroy_(destroy) {}
  template <typename Create, typename Info>
  Owned(const Device& device, Create create, const Info& info, Destroy destroy, const char* call)
      : device_(&device), destroy_(destroy) {
    check(create(device.handle, &info, device.options.host_allocator, &object_), call);
  }
  Owned(Owned&& other) noexcept { *this = std::move(other); }
  Owned& operator=(Owned&& other) noexcept {
    std::swap(device_, other.device_);
    std::swap(object_, other.object_);
    std::swap(destroy_, other.destroy_);
    return *this;
  }
  ~Owned() {
    if (object_) destroy_(device_->handle, object_, device_->options.host_allocator);
  }

  T operator*() const { return object_; }

 private:
  const Device* device_ = nullptr;
  T object_{};
  Destroy destroy_ = nullptr;
};

#define SHADERD_CREATE(device, Type, info) \
  Owned<Vk##Type>(device, (device).vkCreate##Type, info, (device).vkDestroy##Type, "vkCreate" #Type)

class Memory {
 public:
  Memory(const Device& device, const VkMemoryRequirements& needs, VkMemoryPropertyFlags required,
         VkMemoryPropertyFlags preferred);
  Memory(const Memory&) = delete;
  ~Memory();

  const shaderd_vk_memory* operator->() const { return &memory_; }

 private:
  VkResult allocate(const VkMemoryRequirements& needs, VkMemoryPropertyFlags flags);

  const Device& device_;
  shaderd_vk_memory memory_{};
};

// Who reads a buffer most.
enum class Reader : uint8_t { Device, Host, DeviceAlone };

// The host can reach it, unless it is for the device alone. Its contents start undefined.
class Buffer {
 public:
  Buffer(const Device& device, VkDeviceSize size, Reader reader);

  std::span<std::byte> bytes() const { return {static_cast<std::byte*>(memory_->mapped), size_}; }
  VkDescriptorBufferInfo whole() const { return {*buffer_, 0, size_}; }

 private:
  Owned<VkBuffer> buffer_;
  Memory memory_;
  size_t size_;
};

}  // namespace shaderd::binder
