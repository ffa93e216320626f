#include "daemon/memory_cache.h"

namespace shaderd::daemon {
namespace {

// The list and map nodes, and a game's name.
constexpr size_t kEntryOverhead = 256;

}  // namespace

MemoryCache::MemoryCache(size_t capacity_bytes) {
  status_.set_enabled(true);
  status_.set_capacity_bytes(capacity_bytes);
}

MemoryCache::Hit MemoryCache::find(const CacheKey& key, std::string_view game) {
  const std::scoped_lock lock(mutex_);
  const auto found = by_hash_.find(key.hash);
  if (found == by_hash_.end() || found->second->key.bytes != key.bytes) {
    status_.set_misses(status_.misses() + 1);
    return {};
  }
  status_.set_hits(status_.hits() + 1);
  entries_.splice(entries_.begin(), entries_, found->second);
  Entry& entry = entries_.front();
  const bool new_game = !game.empty() && entry.game != game;
  if (new_game) entry.game = game;
  return {entry.artifact, new_game};
}

void MemoryCache::insert(const CacheKey& key, std::shared_ptr<const Artifact> artifact,
                         std::string_view game) {
  const size_t bytes = key.bytes.size() + artifact->memory_bytes() + kEntryOverhead;
  const std::scoped_lock lock(mutex_);
  // One entry may not flush most of the others.
  if (bytes > status_.capacity_bytes() / 4) return status_.set_oversize(status_.oversize() + 1);

  if (const auto old = by_hash_.find(key.hash); old != by_hash_.end()) erase(old->second);
  while (status_.bytes() + bytes > status_.capacity_bytes()) {
    erase(std::prev(entries_.end()));
    status_.set_evictions(status_.evictions() + 1);
  }
  entries_.push_front({key, std::move(artifact), std::string(game), bytes});
  by_hash_[key.hash] = entries_.begin();
  status_.set_bytes(status_.bytes() + bytes);
  status_.set_inserts(status_.inserts() + 1);
}

void MemoryCache::erase(Entries::iterator entry) {
  status_.set_bytes(status_.bytes() - entry->bytes);
  by_hash_.erase(entry->key.hash);
  entries_.erase(entry);
}

void MemoryCache::clear() {
  const std::scoped_lock lock(mutex_);
  entries_.clear();
  by_hash_.clear();
  status_.set_bytes(0);
}

v1::CacheStatus MemoryCache::status() const {
  const std::scoped_lock lock(mutex_);
  v1::CacheStatus status = status_;
  status.set_entries(entries_.size());
  return status;
}

}  // namespace shaderd::daemon
