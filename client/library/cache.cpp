#include "library/cache.h"

#include <algorithm>
#include <cstring>

namespace shaderd::library {
namespace {

using Words = std::span<const uint32_t>;

// Any total order will do.
int compare(Words a, Words b) {
  if (a.size() != b.size()) return a.size() < b.size() ? -1 : 1;
  return a.empty() ? 0 : std::memcmp(a.data(), b.data(), a.size_bytes());
}

size_t bytes_of(const KnownPlan* plan) {
  if (plan == nullptr) return 0;
  // Parsed, all but its nodes take about as much again.
  return sizeof *plan + 2 * plan->bytes.size() + plan->plan.nodes.size() * sizeof(PlanNode);
}

size_t bytes_of(const Outcome* outcome) {
  if (outcome == nullptr) return 0;
  if (outcome->glsl) return sizeof *outcome + outcome->glsl_bytes;
  return sizeof *outcome + outcome->specialisation.size() * sizeof(uint32_t) +
         (outcome->variant ? outcome->variant->bytes() : outcome->error->bytes());
}

size_t bytes_of(const Contents& contents) {
  size_t bytes = bytes_of(contents.settled.get());
  for (const Contents::Row& row : contents.rows) {
    bytes += bytes_of(row.plan.get());
    for (const auto& outcome : row.outcomes) bytes += bytes_of(outcome.get());
  }
  return bytes;
}

size_t entries_in(const Contents& contents) {
  size_t entries = contents.settled ? 1 : 0;
  for (const Contents::Row& row : contents.rows) entries += 1 + row.outcomes.size();
  return entries;
}

}  // namespace

const Outcome* Contents::Row::find(Words specialisation) const {
  // Unlike std::lower_bound, this compares once where there is one variant, as there nearly always is.
  for (size_t low = 0, high = outcomes.size(); low < high;) {
    const size_t middle = (low + high) / 2;
    const int order = compare(specialisation, outcomes[middle]->specialisation);
    if (order == 0) return outcomes[middle].get();
    if (order < 0) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return nullptr;
}

Cache::Handle::Handle(Cache& cache, std::string key) : cache_(cache) {
  auto fresh = std::make_shared<Shelf>();
  const std::lock_guard lock(cache.mutex_);
  const auto place = cache.shelves_.try_emplace(std::move(key), std::move(fresh)).first;
  shelf_ = place->second.get();
  shelf_->key = &place->first;
  ++shelf_->handles;
}

Cache::Handle::~Handle() {
  const std::lock_guard lock(cache_.mutex_);
  --shelf_->handles;
  cache_.forget_if_unused(*shelf_);
}

Cache::Reader::Reader(Cache& cache) : cache_(cache) {
  const std::lock_guard lock(cache.mutex_);
  cache.readers_.push_back(this);
}

Cache::Reader::~Reader() {
  const std::lock_guard lock(cache_.mutex_);
  cache_.counters_.hits += hits_;
  cache_.counters_.misses += misses_;
  std::erase(cache_.readers_, this);
  cache_.free_retired();
}

void Cache::use_build(std::string_view build) {
  const std::lock_guard lock(mutex_);
  if (build == build_) return;
  // Running out of memory must not leave two builds' entries side by side.
  std::string next(build);
  retired_.reserve(retired_.size() + shelves_.size());
  if (!build_.empty()) ++counters_.turnovers;
  build_ = std::move(next);
  for (const auto& place : shelves_) publish(*place.second, {});
  std::erase_if(shelves_, [](const auto& place) { return place.second->handles == 0; });
  tickets_.clear();
  free_retired();
}

bool Cache::insert(const Handle& handle, std::string_view build, std::shared_ptr<const KnownPlan> plan,
                   std::shared_ptr<const Outcome> outcome) {
  const std::lock_guard lock(mutex_);
  if (capacity_ == 0 || build != build_) return false;
  const std::shared_ptr<Shelf> shelf = shelves_.at(*handle.shelf_->key);
  if (shelf->key->size() + bytes_of(plan.get()) + bytes_of(outcome.get()) > capacity_) {
    ++counters_.oversize;
    return false;
  }

  Contents contents = shelf->contents ? *shelf->contents : Contents{};
  std::vector<Ticket> admitted;
  const auto admit = [&](const auto& entry) { admitted.push_back({shelf, entry}); };
  if (plan) {
    auto row = std::find_if(contents.rows.begin(), contents.rows.end(),
                            [&](const Contents::Row& known) { return known.plan->bytes == plan->bytes; });
    if (row == contents.rows.end()) {
      if (contents.rows.size() == kPlansPerShader) {
        counters_.evictions += 1 + contents.rows.back().outcomes.size();
        contents.rows.pop_back();
      }
      admit(plan);
      row = contents.rows.insert(contents.rows.begin(), {std::move(plan), {}});
    } else {
      row->plan->touch();
    }
    if (outcome && row->find(outcome->specialisation) == nullptr) {
      admit(outcome);
      const auto place = std::partition_point(row->outcomes.begin(), row->outcomes.end(), [&](auto& known) {
        return compare(known->specialisation, outcome->specialisation) < 0;
      });
      row->outcomes.insert(place, std::move(outcome));
    }
  } else if (!contents.settled) {
    admit(outcome);
    contents.settled = std::move(outcome);
  }
  publish(*shelf, std::move(contents));
  // The new entries get their tickets afterwards, so that others make room for them.
  trim();
  tickets_.insert(tickets_.end(), admitted.begin(), admitted.end());
  counters_.inserts += admitted.size();
  free_retired();
  return true;
}

std::shared_ptr<const Outcome> Cache::find_settled(const Handle& handle) {
  const std::lock_guard lock(mutex_);
  const Contents* contents = handle.shelf_->contents.get();
  std::shared_ptr<const Outcome> found = contents != nullptr ? contents->settled : nullptr;
  if (found) found->touch();
  ++(found ? counters_.hits : counters_.misses);
  return found;
}

bool Cache::has_outcome(const Handle& handle) const {
  const std::lock_guard lock(mutex_);
  const Contents* contents = handle.shelf_->contents.get();
  return contents != nullptr && entries_in(*contents) > contents->rows.size();
}

CacheCounters Cache::counters() const {
  const std::lock_guard lock(mutex_);
  CacheCounters counters = counters_;
  for (const Reader* reader : readers_) {
    counters.hits += reader->hits_.load(std::memory_order_relaxed);
    counters.misses += reader->misses_.load(std::memory_order_relaxed);
  }
  return counters;
}

void Cache::publish(Shelf& shelf, Contents contents) {
  const bool empty = contents.rows.empty() && !contents.settled;
  const size_t bytes = empty ? 0 : shelf.key->size() + bytes_of(contents);
  auto next = empty ? nullptr : std::make_unique<const Contents>(std::move(contents));
  if (shelf.contents) retired_.push_back(std::move(shelf.contents));
  shelf.contents = std::move(next);
  shelf.published.store(shelf.contents.get());
  counters_.bytes += bytes - shelf.bytes;
  shelf.bytes = bytes;
}

// A plan takes its outcomes with it.
void Cache::evict(Shelf& shelf, const Entry& entry) {
  Contents contents = *shelf.contents;
  if (contents.settled.get() == &entry) contents.settled.reset();
  std::erase_if(contents.rows, [&](const Contents::Row& row) { return row.plan.get() == &entry; });
  for (Contents::Row& row : contents.rows) {
    std::erase_if(row.outcomes, [&](const auto& outcome) { return outcome.get() == &entry; });
  }
  counters_.evictions += entries_in(*shelf.contents) - entries_in(contents);
  publish(shelf, std::move(contents));
  forget_if_unused(shelf);
}

void Cache::trim() {
  // Draws keep marking entries meanwhile, so second chances last for one lap.
  size_t chances = tickets_.size();
  while (counters_.bytes > capacity_ && !tickets_.empty()) {
    Ticket ticket = std::move(tickets_.front());
    tickets_.pop_front();
    const std::shared_ptr<const Entry> entry = ticket.entry.lock();
    if (!entry || !ticket.shelf->contents) continue;
    if (chances != 0 && entry->take_mark()) {
      --chances;
      tickets_.push_back(std::move(ticket));
    } else {
      evict(*ticket.shelf, *entry);
    }
  }
  // Entries that left with their plan still have tickets.
  if (tickets_.size() > 2 * live_tickets_) {
    std::erase_if(tickets_, [](const Ticket& ticket) { return ticket.entry.expired(); });
    live_tickets_ = tickets_.size();
  }
}

void Cache::free_retired() {
  std::erase_if(retired_, [&](const auto& contents) {
    return std::none_of(readers_.begin(), readers_.end(),
                        [&](const Reader* reader) { return reader->hazard_.load() == contents.get(); });
  });
}

void Cache::forget_if_unused(const Shelf& shelf) {
  if (shelf.handles == 0 && !shelf.contents) shelves_.erase(shelves_.find(*shelf.key));
}

}  // namespace shaderd::library
