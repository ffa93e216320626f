#include "binder/descriptor_sets.h"

#include <algorithm>

namespace shaderd::binder {
namespace {

// In descriptors, unless one set has more.
constexpr uint32_t kFirstBatch = 32;
constexpr uint32_t kLargestBatch = 4096;

}  // namespace

VkDescriptorSet DescriptorSets::take(const SetLayout& layout) {
  if (layout.index >= stocks_.size()) stocks_.resize(layout.index + 1);
  Stock& stock = stocks_[layout.index];
  if (std::exchange(stock.recording, recording_) != recording_) stock.taken = 0;
  if (stock.taken == stock.sets.size()) grow(stock, layout);
  return stock.sets[stock.taken++];
}

void DescriptorSets::grow(Stock& stock, const SetLayout& layout) const {
  const size_t descriptors =
      std::clamp<size_t>(stock.sets.size() * layout.element_count, kFirstBatch, kLargestBatch);
  const uint32_t count = std::max(static_cast<uint32_t>(descriptors) / layout.element_count, 1U);
  std::vector<VkDescriptorPoolSize> sizes = layout.sizes;
  for (VkDescriptorPoolSize& size : sizes) size.descriptorCount *= count;
  const VkDescriptorPoolCreateInfo info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                        .maxSets = count,
                                        .poolSizeCount = static_cast<uint32_t>(sizes.size()),
                                        .pPoolSizes = sizes.data()};
  Owned<VkDescriptorPool> pool = SHADERD_CREATE(device_, DescriptorPool, info);

  const std::vector<VkDescriptorSetLayout> layouts(count, *layout.handle);
  const VkDescriptorSetAllocateInfo allocation{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                               .descriptorPool = *pool,
                                               .descriptorSetCount = count,
                                               .pSetLayouts = layouts.data()};
  std::vector<VkDescriptorSet> sets(count);
  check(device_.vkAllocateDescriptorSets(device_.handle, &allocation, sets.data()),
        "vkAllocateDescriptorSets");
  stock.pools.push_back(std::move(pool));
  stock.sets.insert(stock.sets.end(), sets.begin(), sets.end());
}

void DescriptorSets::trim() {
  for (Stock& stock : stocks_) {
    if (stock.recording < trimmed_before_) stock = {};
  }
  trimmed_before_ = recording_;
}

}  // namespace shaderd::binder
