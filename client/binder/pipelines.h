#pragma once

#include <array>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <unordered_map>

#include "binder/pipeline_cache.h"
#include "binder/recipe.h"

namespace shaderd::binder {

struct Pipeline {
  Layout layout;
  std::vector<Owned<VkPipeline>> handles;  // of its passes, and then its own
};

// Every pipeline that has been asked for, by content, and the threads that build them. Thread-safe.
class Pipelines {
 public:
  Pipelines(const Device& device, const char* cache_path) : device_(device), cache_(device, cache_path) {}
  ~Pipelines();

  // Null if it is not built yet and `waits` is false. It lasts as long as this object.
  const Pipeline* find(const PipelineKey& key, bool waits);
  // Returns how many of the catalogue's were new.
  uint32_t preload(uint64_t timeout_us);
  // Returns how many are left to build.
  uint32_t wait(std::chrono::microseconds most);
  void save() { cache_.save(); }
  shaderd_vk_statistics statistics();

 private:
  enum Progress : uint8_t { kIdle, kPreloading, kQueued, kBuilding, kReady, kFailed };

  struct Entry {
    Pipeline pipeline;
    std::unique_ptr<const Recipe> recipe;  // until it is ready
    // What the catalogue has yet to hear of.
    std::vector<uint64_t> content_ids;
    std::string description;
    Progress progress = kIdle;
    std::optional<Error> failure;
  };

  struct Hash {
    using is_transparent = void;
    size_t operator()(std::string_view bytes) const;
  };
  using Lock = std::unique_lock<std::mutex>;

  Entry& add(const PipelineKey& key, Description description, std::shared_ptr<const void> owner);
  void move(Entry& entry, Progress to);
  uint32_t unbuilt() const { return counts_[kPreloading] + counts_[kQueued] + counts_[kBuilding]; }
  void enqueue(Entry& entry, Progress queue);
  void work();
  // Unlocks meanwhile.
  void build(Entry& entry, Lock& lock);
  void note(const Entry& entry) const;

  const Device& device_;
  PipelineCache cache_;
  std::mutex mutex_;
  std::condition_variable queued_;
  std::condition_variable built_;
  SetLayouts set_layouts_;
  std::unordered_map<std::string, Entry, Hash, std::equal_to<>> entries_;
  // A draw's pipeline goes before a preloaded one. An entry may be in both, or be taken by a draw that waits.
  std::deque<Entry*> for_draws_;
  std::deque<Entry*> preloaded_;
  std::array<uint32_t, kFailed + 1> counts_{};
  uint32_t preloaded_count_ = 0;
  bool stopping_ = false;
  std::vector<std::thread> threads_;
};

}  // namespace shaderd::binder
