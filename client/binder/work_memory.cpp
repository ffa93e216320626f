#include "binder/work_memory.h"

#include <algorithm>
#include <bit>

#include "common/tessellation_state.h"

namespace shaderd::binder {
namespace {

// So that garbage in a draw's arguments cannot take all of the device's memory.
constexpr VkDeviceSize kLargestAllowance = 1 << 30;
constexpr VkDeviceSize kLeastBuffer = 1 << 20;

}  // namespace

// The indices that passes leave count dwords of their memory.
VkDeviceSize WorkMemory::most_bytes() const {
  const VkPhysicalDeviceLimits& limits = device_.limits;
  return std::min<VkDeviceSize>(limits.maxStorageBufferRange,
                                VkDeviceSize{4} * limits.maxDrawIndexedIndexValue) &
         ~VkDeviceSize{15};
}

VkDeviceSize WorkMemory::checked(uint64_t bytes) const {
  if (bytes > most_bytes())
    fail(ErrorCode::LimitExceeded, "the draw needs {} bytes between its stages, more than a buffer holds",
         bytes);
  return bytes;
}

VkDeviceSize WorkMemory::patch_bytes(const shaderd_vk_work& work) const {
  const shaderd_variant* hull = work.results[0]->variant;
  if (!hull->patch_memory) fail(ErrorCode::InvalidRequest, "a domain shader has to follow a hull program");
  if (work.memory_bytes != 0)
    return checked(std::max<uint64_t>(work.memory_bytes, PatchMemory::kHeaderBytes));
  return work.indirect.address != 0
             ? patch_allowance_
             : checked(shaderd_patch_memory_bytes(hull, work.count, work.instance_count));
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
    bytes = std::min<uint64_t>(bytes + pass_allowance_, most_bytes());
  }
  if (buffers_.empty() || buffers_.back().whole().range < bytes)
    buffers_.emplace_back(device_, std::max(std::bit_ceil(checked(bytes)), kLeastBuffer),
                          Reader::DeviceAlone);
  return {buffers_.back().whole().buffer, 0, checked(bytes)};
}

void WorkMemory::note_shortage(bool of_patches, uint64_t needed) {
  VkDeviceSize& allowance = of_patches ? patch_allowance_ : pass_allowance_;
  allowance =
      std::min<VkDeviceSize>({std::max(allowance, std::bit_ceil(needed)), kLargestAllowance, most_bytes()});
}

void WorkMemory::reset() {
  while (buffers_.size() > 1) buffers_.pop_front();
}

}  // namespace shaderd::binder
