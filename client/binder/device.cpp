#include "binder/device.h"

#include "common/caller_struct.h"

namespace shaderd::binder {
namespace {

Owned<VkBuffer> create_buffer(const Device& device, VkDeviceSize size) {
  VkBufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                          .size = size,
                          .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT |
                                   VK_BUFFER_USAGE_VERTEX_BUFFER_BIT | VK_BUFFER_USAGE_INDEX_BUFFER_BIT |
                                   VK_BUFFER_USAGE_INDIRECT_BUFFER_BIT | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                   VK_BUFFER_USAGE_TRANSFER_DST_BIT};
  if (device.has(Feature::BufferDeviceAddress)) info.usage |= VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
  return SHADERD_CREATE(device, Buffer, info);
}

VkMemoryRequirements needs_of(const Device& device, VkBuffer buffer) {
  VkMemoryRequirements needs;
  device.vkGetBufferMemoryRequirements(device.handle, buffer, &needs);
  return needs;
}

}  // namespace

Device::Device(const shaderd_vk_binder_options& given)
    : Traits(static_cast<const Abilities&>(required(given.abilities, "options.abilities")).traits()),
      options(given),
      handle(given.device) {
  if (!handle) fail(ErrorCode::InvalidRequest, "options.device is NULL");
  if (!options.allocate != !options.release)
    fail(ErrorCode::InvalidRequest, "options has only one of allocate and release");
#define SHADERD_LOAD(name)                                                  \
  name = reinterpret_cast<PFN_##name>(get_device_proc_addr(handle, #name)); \
  if (!name)                                                                \
    fail(ErrorCode::UnsupportedTarget,                                      \
         "the device lacks {}; create it for Vulkan 1.3, with its abilities enabled", #name);
  SHADERD_DEVICE_FUNCTIONS(SHADERD_LOAD)
  if (has(Feature::MeshShader)) {
    SHADERD_LOAD(vkCmdDrawMeshTasksEXT)
    SHADERD_LOAD(vkCmdDrawMeshTasksIndirectEXT)
  }
#undef SHADERD_LOAD
}

Memory::Memory(const Device& device, const VkMemoryRequirements& needs, VkMemoryPropertyFlags required,
               VkMemoryPropertyFlags preferred)
    : device_(device) {
  const bool mapped = required & VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT;
  if (device.options.allocate) {
    check(device.options.allocate(device.options.context, &needs, required, preferred, &memory_),
          "options.allocate");
    if (!mapped || memory_.mapped) return;
    device.options.release(device.options.context, &memory_);
    fail(ErrorCode::InvalidRequest, "options.allocate did not map memory that the host has to reach");
  }
  if (allocate(needs, required | preferred) != VK_SUCCESS)
    check(allocate(needs, required), "vkAllocateMemory");
  if (!mapped) return;
  const VkResult result =
      device.vkMapMemory(device.handle, memory_.memory, 0, VK_WHOLE_SIZE, 0, &memory_.mapped);
  if (result != VK_SUCCESS) device.vkFreeMemory(device.handle, memory_.memory, device.options.host_allocator);
  check(result, "vkMapMemory");
}

Memory::~Memory() {
  if (device_.options.release) {
    device_.options.release(device_.options.context, &memory_);
  } else {
    device_.vkFreeMemory(device_.handle, memory_.memory, device_.options.host_allocator);
  }
}

VkResult Memory::allocate(const VkMemoryRequirements& needs, VkMemoryPropertyFlags flags) {
  const VkMemoryAllocateFlagsInfo addressable{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                              .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  for (uint32_t type = 0; type < device_.memory.memoryTypeCount; ++type) {
    if (!(needs.memoryTypeBits >> type & 1) ||
        (device_.memory.memoryTypes[type].propertyFlags & flags) != flags)
      continue;
    const VkMemoryAllocateInfo info{
        .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
        .pNext = device_.has(Feature::BufferDeviceAddress) ? &addressable : nullptr,
        .allocationSize = needs.size,
        .memoryTypeIndex = type};
    return device_.vkAllocateMemory(device_.handle, &info, device_.options.host_allocator, &memory_.memory);
  }
  return VK_ERROR_OUT_OF_DEVICE_MEMORY;
}

Buffer::Buffer(const Device& device, VkDeviceSize size, Reader reader)
    : buffer_(create_buffer(device, size)),
      memory_(
          device, needs_of(device, *buffer_),
          reader == Reader::DeviceAlone
              ? 0
              : VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
          reader == Reader::Host ? VK_MEMORY_PROPERTY_HOST_CACHED_BIT : VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT),
      size_(size) {
  check(device.vkBindBufferMemory(device.handle, *buffer_, memory_->memory, memory_->offset),
        "vkBindBufferMemory");
}

}  // namespace shaderd::binder
