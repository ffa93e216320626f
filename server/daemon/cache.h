#pragma once

#include <filesystem>
#include <optional>

#include "daemon/disk_cache.h"
#include "daemon/memory_cache.h"

namespace shaderd::daemon {

// A level with no bytes is off.
struct CacheOptions {
  size_t memory_bytes = size_t{256} << 20;
  size_t disk_bytes = size_t{1} << 30;
};

// The daemon's two levels as one.
class Cache {
 public:
  template <typename T>
  struct Found {
    std::shared_ptr<const T> artifact;  // null on a miss
    v1::CacheLevel level = v1::CACHE_LEVEL_MISS;
  };

  Cache(const std::filesystem::path& directory, CacheOptions options);

  // T is the Artifact of the key's step. T::decode() checks bytes from disk, and gives null for bad ones.
  template <typename T>
  Found<T> find(const CacheKey& key, std::string_view game = {}) {
    const auto found = find(key, game, [](std::string_view bytes) -> Shared { return T::decode(bytes); });
    return {std::static_pointer_cast<const T>(found.artifact), found.level};
  }

  void insert(const CacheKey& key, const std::shared_ptr<const Artifact>& artifact, Labels labels);
  // For a game that got the entry by sharing another's job.
  void label(const CacheKey& key, std::string_view game);

  // Entries on disk are left to age, since another daemon may still run their build.
  void turn_over();

  DiskCache* disk() { return disk_ ? &*disk_ : nullptr; }
  void report(v1::StatusResponse& out);

 private:
  using Shared = std::shared_ptr<const Artifact>;

  Found<Artifact> find(const CacheKey& key, std::string_view game, Shared (*decode)(std::string_view));

  std::optional<MemoryCache> memory_;
  std::optional<DiskCache> disk_;
};

}  // namespace shaderd::daemon
