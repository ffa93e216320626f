#pragma once

#include <atomic>
#include <filesystem>
#include <mutex>

#include "binder/device.h"

namespace shaderd::binder {

// The driver's cache, and the file that keeps it. Thread-safe.
class PipelineCache {
 public:
  // With no path there is no cache, since the binder never builds a pipeline twice.
  PipelineCache(const Device& device, const char* path);

  VkPipelineCache operator*() const { return *cache_; }
  void note_change() { changed_ = true; }
  void save();

 private:
  std::string contents() const;

  const Device& device_;
  std::filesystem::path path_;
  Owned<VkPipelineCache> cache_;
  std::atomic<bool> changed_ = false;
  std::mutex saving_;
};

}  // namespace shaderd::binder
