#pragma once

#include <vector>

#include "binder/layout.h"

namespace shaderd::binder {

// A recorder's descriptor sets. They are allocated in batches, and after a reset are written again, not
// freed.
class DescriptorSets {
 public:
  explicit DescriptorSets(const Device& device) : device_(device) {}

  VkDescriptorSet take(const SetLayout& layout);
  void reset() { ++recording_; }
  // After a reset, frees the sets of each layout that has not been used since the last call.
  void trim();

 private:
  struct Stock {
    std::vector<Owned<VkDescriptorPool>> pools;
    std::vector<VkDescriptorSet> sets;
    uint64_t recording = 0;  // the last that took any
    size_t taken = 0;        // by that one
  };

  void grow(Stock& stock, const SetLayout& layout) const;

  const Device& device_;
  std::vector<Stock> stocks_;  // by the layout's index
  uint64_t recording_ = 0;
  uint64_t trimmed_before_ = 0;
};

}  // namespace shaderd::binder
