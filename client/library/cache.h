#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "common/plan.h"
#include "library/views.h"

struct shaderd_glsl_result;

namespace shaderd::library {

// Something that the cache holds. It never changes once it is shared, apart from this mark.
class Entry {
 public:
  // Only eviction clears the mark, so after an entry's first draw none writes until the cache is full.
  void touch() const {
    if (!used_.load(std::memory_order_relaxed)) used_.store(true, std::memory_order_relaxed);
  }
  bool take_mark() const { return used_.exchange(false, std::memory_order_relaxed); }

 private:
  mutable std::atomic<bool> used_{false};
};

struct KnownPlan : Entry {
  std::string bytes;
  Plan plan;
};

// A variant, the reason why there is none, or a GLSL step's result.
struct Outcome : Entry {
  std::vector<uint32_t> specialisation;
  std::optional<VariantView> variant;
  std::optional<ErrorView> error;
  std::shared_ptr<const shaderd_glsl_result> glsl;
  size_t glsl_bytes = 0;
};

// All that is known about one shader at one moment.
struct Contents {
  struct Row {
    const Outcome* find(std::span<const uint32_t> specialisation) const;

    std::shared_ptr<const KnownPlan> plan;
    std::vector<std::shared_ptr<const Outcome>> outcomes;  // ordered by specialisation
  };

  std::vector<Row> rows;  // several only where guards tell the plans apart
  // What needs no plan: a refusal from analysis, which holds for every draw, or a GLSL step's result.
  std::shared_ptr<const Outcome> settled;
};

struct CacheCounters {
  uint64_t turnovers = 0;
  uint64_t hits = 0;
  uint64_t misses = 0;
  uint64_t inserts = 0;
  uint64_t evictions = 0;
  uint64_t oversize = 0;
  uint64_t bytes = 0;
};

// Plans, variants and refusals from one build of the recompiler, bounded by bytes.
//
// Writers take a lock and replace a shader's Contents whole. Readers take none: each announces the Contents
// that it is using in a hazard pointer (Michael, 2004) on a cache line of its own, and writers free only
// what no reader has announced. Eviction gives each entry a second chance, as CLOCK does.
class Cache {
  struct Shelf;

 public:
  // Keeps one shader's place, so that a draw need not look at its key. Equal keys share a place.
  class Handle {
   public:
    Handle(Cache& cache, std::string key);
    Handle(const Handle&) = delete;
    ~Handle();

   private:
    friend Cache;
    Cache& cache_;
    Shelf* shelf_;
  };

  // One thread's way in.
  class alignas(64) Reader {
   public:
    explicit Reader(Cache& cache);
    Reader(const Reader&) = delete;
    ~Reader();

    // Null if nothing is known. The result stays valid until the next call.
    const Contents* read(const Handle& handle) {
      const std::atomic<const Contents*>& published = handle.shelf_->published;
      const Contents* contents = published.load();
      while (contents != hazard_.load(std::memory_order_relaxed)) {
        hazard_.store(contents);
        contents = published.load();
      }
      return contents;
    }

    void count_hit() { increment(hits_); }
    void count_miss() { increment(misses_); }

   private:
    friend Cache;

    // There is one writer, so this needs no locked instruction.
    static void increment(std::atomic<uint64_t>& counter) {
      counter.store(counter.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    }

    Cache& cache_;
    std::atomic<const Contents*> hazard_{nullptr};
    std::atomic<uint64_t> hits_{0};
    std::atomic<uint64_t> misses_{0};
  };

  // Each guarded plan is tried in turn on a draw, so past this many the oldest goes.
  static constexpr size_t kPlansPerShader = 64;

  // It must outlive its handles and readers. A capacity of zero turns it off.
  explicit Cache(size_t capacity) : capacity_(capacity) {}

  // Drops everything if `build` is not the one that it came from.
  void use_build(std::string_view build);

  // Adds a plan, a plan with an outcome, or a settled outcome alone. Returns whether all of that is now held,
  // which it is not if it is too large or from another build.
  bool insert(const Handle& handle, std::string_view build, std::shared_ptr<const KnownPlan> plan,
              std::shared_ptr<const Outcome> outcome);

  // For a caller that is not drawing, and so can afford the lock. Null on a miss.
  std::shared_ptr<const Outcome> find_settled(const Handle& handle);

  // Whether the shader has a variant or a refusal.
  bool has_outcome(const Handle& handle) const;

  CacheCounters counters() const;

 private:
  struct Shelf {
    std::atomic<const Contents*> published{nullptr};
    std::unique_ptr<const Contents> contents;
    const std::string* key = nullptr;
    size_t bytes = 0;
    size_t handles = 0;
  };
  // An entry's turn to be evicted.
  struct Ticket {
    std::shared_ptr<Shelf> shelf;
    std::weak_ptr<const Entry> entry;
  };

  void publish(Shelf& shelf, Contents contents);
  void evict(Shelf& shelf, const Entry& entry);
  void trim();
  void free_retired();
  void forget_if_unused(const Shelf& shelf);

  const size_t capacity_;
  mutable std::mutex mutex_;
  std::string build_;
  std::unordered_map<std::string, std::shared_ptr<Shelf>> shelves_;
  std::deque<Ticket> tickets_;
  size_t live_tickets_ = 0;  // when last counted
  std::vector<const Reader*> readers_;
  std::vector<std::unique_ptr<const Contents>> retired_;
  CacheCounters counters_;
};

}  // namespace shaderd::library
