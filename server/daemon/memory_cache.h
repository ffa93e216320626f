#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "daemon/cache_key.h"
#include "shaderd/v1/service.pb.h"

namespace shaderd::daemon {

// A step's result, checked and decoded. The step in its key says which subclass it is.
class Artifact {
 public:
  virtual ~Artifact() = default;
  virtual size_t memory_bytes() const = 0;
  virtual std::string encode() const = 0;
};

// Bounded by bytes, dropping the least recently used. Thread-safe.
class MemoryCache {
 public:
  struct Hit {
    std::shared_ptr<const Artifact> artifact;  // null on a miss
    bool new_game = false;                     // the entry's last user was another game
  };

  explicit MemoryCache(size_t capacity_bytes);

  Hit find(const CacheKey& key, std::string_view game);
  void insert(const CacheKey& key, std::shared_ptr<const Artifact> artifact, std::string_view game);
  void clear();
  v1::CacheStatus status() const;

 private:
  struct Entry {
    CacheKey key;
    std::shared_ptr<const Artifact> artifact;
    std::string game;
    size_t bytes;
  };
  using Entries = std::list<Entry>;

  void erase(Entries::iterator entry);

  mutable std::mutex mutex_;
  Entries entries_;  // most recently used first
  std::unordered_map<uint64_t, Entries::iterator> by_hash_;
  v1::CacheStatus status_;
};

}  // namespace shaderd::daemon
