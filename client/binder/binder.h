#pragma once

#include <algorithm>
#include <mutex>

#include "binder/page_table.h"
#include "binder/pipelines.h"
#include "binder/samplers.h"
#include "binder/views.h"

namespace shaderd::binder {

// A buffer that starts as zeros, and is made only if some work needs it. Thread-safe.
class LazyBuffer {
 public:
  LazyBuffer(const Device& device, VkDeviceSize size) : device_(device), size_(size) {}

  VkDescriptorBufferInfo get() {
    const std::lock_guard lock(mutex_);
    if (!buffer_) std::ranges::fill(buffer_.emplace(device_, size_, Reader::Device).bytes(), std::byte{});
    return buffer_->whole();
  }

 private:
  const Device& device_;
  const VkDeviceSize size_;
  std::mutex mutex_;
  std::optional<Buffer> buffer_;
};

// All that a device's recorders share.
struct Binder {
  static constexpr VkDeviceSize kGdsBytes = 64 << 10;

  explicit Binder(const shaderd_vk_binder_options& options)
      : device(options), pipelines(device, options.cache_path) {}

  const Device device;
  Pipelines pipelines;
  Views views{device};
  SharedSamplers samplers{device};
  PageTable page_table{device};
  LazyBuffer gds{device, kGdsBytes};
  LazyBuffer workspace{device, SHADERD_WORKSPACE_BYTES};
};

}  // namespace shaderd::binder
