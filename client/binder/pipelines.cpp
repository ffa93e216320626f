#include "binder/pipelines.h"

#include <xxhash.h>

#include <algorithm>

namespace shaderd::binder {

size_t Pipelines::Hash::operator()(std::string_view bytes) const {
  return XXH3_64bits(bytes.data(), bytes.size());
}

Pipelines::~Pipelines() {
  {
    const Lock lock(mutex_);
    stopping_ = true;
  }
  queued_.notify_all();
  for (std::thread& thread : threads_) thread.join();
  attempt([&] { save(); });
}

Pipelines::Entry& Pipelines::add(const PipelineKey& key, Description description,
                                 std::shared_ptr<const void> owner) {
  const std::vector<uint32_t> capacities = description.capacities;
  const bool is_new = !owner;
  auto recipe =
      std::make_unique<const Recipe>(device_, key.variants(), std::move(description), std::move(owner));
  Entry entry{{Layout(device_, set_layouts_, key.variants(), capacities)}, std::move(recipe)};
  if (is_new) {
    for (const shaderd_variant* variant : key.variants()) entry.content_ids.push_back(variant->content_id);
    entry.description = key.description();
  }
  Entry& added = entries_.emplace(key.bytes(), std::move(entry)).first->second;
  ++counts_[kIdle];
  return added;
}

void Pipelines::move(Entry& entry, Progress to) {
  --counts_[entry.progress];
  ++counts_[entry.progress = to];
}

const Pipeline* Pipelines::find(const PipelineKey& key, bool waits) {
  Lock lock(mutex_);
  const auto known = entries_.find(key.bytes());
  Entry& entry = known != entries_.end()
                     ? known->second
                     : add(key, *Description::parse(key.variants(), key.description()), nullptr);
  if (waits) {
    built_.wait(lock, [&] { return entry.progress != kBuilding; });
    if (entry.progress < kBuilding) build(entry, lock);
  } else if (entry.progress < kQueued) {
    enqueue(entry, kQueued);
  }
  if (entry.progress != kFailed) return entry.progress == kReady ? &entry.pipeline : nullptr;
  // There may be memory enough by the next draw.
  if (entry.failure->code == ErrorCode::LimitExceeded) move(entry, kIdle);
  throw Error(*entry.failure);
}

uint32_t Pipelines::preload(uint64_t timeout_us) {
  if (!device_.options.client) fail(ErrorCode::InvalidRequest, "the binder has no client");
  const std::shared_ptr<shaderd_catalogue> catalogue(
      client::detail::create<shaderd_catalogue>(shaderd_catalogue_load, device_.options.client,
                                                &device_.target, timeout_us),
      shaderd_catalogue_free);
  uint32_t count = 0;
  PipelineKey key;
  for (const shaderd_pipeline* noted : std::span(catalogue->pipelines, catalogue->pipeline_count)) {
    key.assign({noted->variants, noted->variant_count},
               {static_cast<const char*>(noted->state), noted->state_bytes});
    std::optional<Description> description = Description::parse(key.variants(), key.description());
    const Lock lock(mutex_);
    if (!description || entries_.contains(key.bytes())) continue;
    // Another device may have noted it. If this one refuses it, only a draw that needs it has to hear why.
    attempt([&] {
      Entry& entry = add(key, std::move(*description), catalogue);
      ++preloaded_count_;
      enqueue(entry, kPreloading);
      ++count;
    });
  }
  return count;
}

void Pipelines::enqueue(Entry& entry, Progress queue) {
  const uint32_t wanted = device_.options.threads;
  if (threads_.size() < (wanted != 0 ? wanted : std::max(std::thread::hardware_concurrency() / 2, 1U)))
    threads_.emplace_back([this] { work(); });
  (queue == kQueued ? for_draws_ : preloaded_).push_back(&entry);
  move(entry, queue);
  queued_.notify_one();
}

void Pipelines::work() {
  Lock lock(mutex_);
  while (true) {
    queued_.wait(lock, [&] { return stopping_ || !for_draws_.empty() || !preloaded_.empty(); });
    if (stopping_) return;
    std::deque<Entry*>& queue = for_draws_.empty() ? preloaded_ : for_draws_;
    Entry& entry = *queue.front();
    queue.pop_front();
    if (entry.progress == kPreloading || entry.progress == kQueued) build(entry, lock);
  }
}

void Pipelines::build(Entry& entry, Lock& lock) {
  move(entry, kBuilding);
  lock.unlock();
  entry.failure = attempt(
      [&] { entry.pipeline.handles = entry.recipe->build(device_, *entry.pipeline.layout.handle, *cache_); });
  if (!entry.failure) {
    entry.recipe.reset();
    cache_.note_change();
    // Only now, so that a pipeline which kills the driver is not tried at every boot.
    attempt([&] { note(entry); });
  }
  lock.lock();
  move(entry, entry.failure ? kFailed : kReady);
  built_.notify_all();
}

// The catalogue knows a variant by its id alone.
void Pipelines::note(const Entry& entry) const {
  if (!device_.options.client || entry.content_ids.empty()) return;
  std::deque<shaderd_variant> variants;
  std::vector<const shaderd_variant*> pointers;
  for (const uint64_t id : entry.content_ids) pointers.push_back(&variants.emplace_back(shaderd_variant{id}));
  const shaderd_pipeline pipeline{sizeof pipeline, static_cast<uint32_t>(pointers.size()), pointers.data(),
                                  entry.description.data(), entry.description.size()};
  shaderd_client_note_pipeline(device_.options.client, &pipeline, nullptr);
}

uint32_t Pipelines::wait(std::chrono::microseconds most) {
  Lock lock(mutex_);
  built_.wait_for(lock, most, [&] { return unbuilt() == 0; });
  return unbuilt();
}

shaderd_vk_statistics Pipelines::statistics() {
  const Lock lock(mutex_);
  return {.ready = counts_[kReady],
          .building = unbuilt(),
          .failed = counts_[kFailed],
          .preloaded = preloaded_count_,
          .missed = static_cast<uint32_t>(entries_.size()) - preloaded_count_};
}

}  // namespace shaderd::binder
