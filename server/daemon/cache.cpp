#include "daemon/cache.h"

#include <xxhash.h>

namespace shaderd::daemon {

uint64_t hash_of(std::string_view bytes) { return XXH3_64bits(bytes.data(), bytes.size()); }

std::string CacheKey::prefix(std::string_view build_id, Step step) {
  return std::string(build_id) + '\0' + static_cast<char>(step);
}

CacheKey::CacheKey(std::string_view build_id, Step step, std::string_view key)
    : bytes(prefix(build_id, step) += key), hash(hash_of(bytes)) {}

Cache::Cache(const std::filesystem::path& directory, CacheOptions options) {
  if (options.memory_bytes != 0) memory_.emplace(options.memory_bytes);
  if (options.disk_bytes != 0) disk_.emplace(directory, options.disk_bytes);
}

Cache::Found<Artifact> Cache::find(const CacheKey& key, std::string_view game,
                                   Shared (*decode)(std::string_view)) {
  if (auto hit = memory_ ? memory_->find(key, game) : MemoryCache::Hit(); hit.artifact) {
    if (hit.new_game) label(key, game);
    return {std::move(hit.artifact), v1::CACHE_LEVEL_MEMORY};
  }
  Shared artifact;
  if (!disk_ ||
      !disk_->find(key, [&](std::string_view bytes) { return (artifact = decode(bytes)) != nullptr; })) {
    return {};
  }
  disk_->touch(key, game);
  if (memory_) memory_->insert(key, artifact, game);
  return {std::move(artifact), v1::CACHE_LEVEL_DISK};
}

void Cache::insert(const CacheKey& key, const Shared& artifact, Labels labels) {
  if (memory_) memory_->insert(key, artifact, labels.game);
  if (disk_) disk_->insert(key, artifact->encode(), labels);
}

void Cache::label(const CacheKey& key, std::string_view game) {
  if (disk_ && !game.empty()) disk_->touch(key, game);
}

void Cache::turn_over() {
  if (memory_) memory_->clear();
}

void Cache::report(v1::StatusResponse& out) {
  *out.mutable_memory_cache() = memory_ ? memory_->status() : v1::CacheStatus();
  *out.mutable_disk_cache() = disk_ ? disk_->status() : v1::CacheStatus();
}

}  // namespace shaderd::daemon
