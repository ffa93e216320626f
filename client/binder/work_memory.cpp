#include "binder/work_memory.h"

#include <algorithm>
#include <bit>

#include "common/tessellation_state.h"

namespace shaderd::binder {
namespace {

// So that garbage in a draw's arguments cannot take all of the device's memory.
constexpr VkDeviceSize kLargestAllowance = 1 << 30;
constexpr VkDeviceSize kLeastBuffer = 1 << 20;

VkDeviceSize checked(uint64_t bytes, VkDeviceSize limit) {
  if (bytes > limit)
    fail(ErrorCode::LimitExceeded, "the draw needs {} bytes between its stages; the device's limit is {}",
         bytes, limit);
  return bytes;
}

}  // namespace

// The indices that passes leave count dwords of their memory.
WorkMemory::WorkMemory(const Device& device)
    : device_(device),
      patch_limit_(device.limits.maxStorageBufferRange & ~15U),
      pass_limit_(std::min(patch_limit_, VkDeviceSize{4} * (device.limits.maxDrawIndexedIndexValue & ~3U))) {}

VkDeviceSize WorkMemory::patch_bytes(const shaderd_vk_work& work) const {
  const shaderd_variant* hull = work.results[0]->variant;
  if (!hull->patch_memory) fail(ErrorCode::InvalidRequest, "a domain shader has to follow a hull program");
  if (work.memory_bytes != 0)
    return checked(std::max<uint64_t>(work.memory_bytes, PatchMemory::kHeaderBytes), patch_limit_);
  return work.indirect.address != 0
             ? patch_allowance_
             : checked(shaderd_patch_memory_bytes(hull, work.count, work.instance_count), patch_limit_);
}

VkDescriptorBufferInfo WorkMemory::for_passes(const shaderd_vk_work& work) {
  const shaderd_variant& first = *work.results[0]->variant;
  const bool is_indirect = work.indirect.address != 0;
  const uint64_t groups = is_indirect ? 0 : shaderd_group_count(first.mesh, work.count, work.instance_count);
  uint64_t bytes = shaderd_pass_memory_bytes(first.mesh, std::min<uint64_t>(groups, UINT32_MAX),
                                             is_indirect ? work.indirect.count : 1);
  const bool tessellates = !first.writes;
  if (work.memory_bytes != 0) {
    bytes = std::max(work.memory_bytes, shaderd_pass_memory_bytes(first.mesh, 0, 0));
  } else if (tessellates || (is_indirect && first.mesh->group_bytes != 0)) {
    bytes = std::min<uint64_t>(bytes + pass_allowance_, pass_limit_);
  }
  checked(bytes, pass_limit_);
  if (buffers_.empty() || buffers_.back().whole().range < bytes)
    buffers_.emplace_back(device_, std::max(std::bit_ceil(bytes), kLeastBuffer), Reader::DeviceAlone);
  return {buffers_.back().whole().buffer, 0, bytes};
}

void WorkMemory::note_shortage(bool of_patches, uint64_t needed) {
  VkDeviceSize& allowance = of_patches ? patch_allowance_ : pass_allowance_;
  allowance = std::min<VkDeviceSize>({std::max(allowance, std::bit_ceil(needed)), kLargestAllowance,
                                      of_patches ? patch_limit_ : pass_limit_});
}

void WorkMemory::reset() {
  while (buffers_.size() > 1) buffers_.pop_front();
}

}  // namespace shaderd::binder
