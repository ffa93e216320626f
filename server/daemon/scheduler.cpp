#include "daemon/scheduler.h"

#include <fmt/core.h>

#include <algorithm>

#include "shaderd/v1/service.pb.h"

namespace shaderd::daemon {

void Scheduler::submit(std::shared_ptr<Waiter> waiter, std::shared_ptr<Job> job) {
  std::unique_lock lock(mutex_);
  if (const auto refusal = admit(*waiter)) {
    lock.unlock();
    return waiter->refused(*refusal);
  }
  const Caller& caller = waiter->caller;
  Client& client = clients_.try_emplace(caller.client, Client{.last_turn = turn_}).first->second;
  Lane& lane = client.lanes[static_cast<size_t>(caller.priority)];
  ++lane.calls;
  lane.bytes += caller.bytes;
  bytes_ += caller.bytes;

  // A job stands in the queue of each of its waiters, so the most urgent of them decides when it starts.
  Entry& entry = entry_for(std::move(job));
  Ticket& ticket = tickets_[waiter.get()] = {&entry, &lane};
  if (!entry.running) ticket.place = lane.queue.insert(lane.queue.end(), waiter.get());
  entry.waiters.push_back(waiter);
  const std::shared_ptr<const Artifact> part = entry.preview;
  lock.unlock();
  if (part) waiter->previewed(*part);
}

// A lane may hold only as much as is still free. One flood thus stops at half of the queue, and there
// is room for another client, or for the same client's draws.
std::optional<Error> Scheduler::admit(const Waiter& waiter) {
  const Caller& caller = waiter.caller;
  if (closed_) return shutting_down();
  if (waiter.cancelled_ || caller.deadline <= Clock::now()) return count_departure(waiter);

  const Lane none;
  const auto client = clients_.find(caller.client);
  const Lane& lane =
      client == clients_.end() ? none : client->second.lanes[static_cast<size_t>(caller.priority)];
  if (lane.calls + tickets_.size() < limits_.calls && lane.bytes + bytes_ + caller.bytes <= limits_.bytes) {
    return std::nullopt;
  }
  ++counts_.refused;
  return Error{ErrorCode::QueueFull,
               fmt::format("the queue is full for this client: it holds {} of {} calls and {} of {} bytes, "
                           "{} calls of them this client's at this priority",
                           tickets_.size(), limits_.calls, bytes_, limits_.bytes, lane.calls)};
}

Scheduler::Entry& Scheduler::entry_for(std::shared_ptr<Job> job) {
  if (const auto twin = by_key_.find(job->key); twin != by_key_.end()) {
    ++counts_.shared;
    return *twin->second;
  }
  Entry& entry = entries_[job.get()];
  entry.job = std::move(job);
  if (!entry.job->key.empty()) by_key_[entry.job->key] = &entry;
  wake_one(entry.job->affinity);
  return entry;
}

void Scheduler::cancel(Waiter& waiter) {
  std::unique_lock lock(mutex_);
  waiter.cancelled_ = true;
  if (!tickets_.contains(&waiter)) return;
  const Error error = count_departure(waiter);
  const auto held = release(waiter);
  lock.unlock();
  held->refused(error);
}

Error Scheduler::count_departure(const Waiter& waiter) {
  // The caller's own timer, which cancels the call, can be a little ahead of ours.
  if (waiter.caller.deadline <= Clock::now() + std::chrono::milliseconds(waiter.cancelled_ ? 20 : 0)) {
    ++counts_.expired;
    return {ErrorCode::DeadlineExceeded, "the deadline passed before the job was done"};
  }
  ++counts_.cancelled;
  return {ErrorCode::Cancelled, "the call was cancelled"};
}

std::shared_ptr<Job> Scheduler::take(Taker& taker) {
  std::unique_lock lock(mutex_);
  std::erase(idle_, &taker);
  while (Waiter* waiter = next_waiter()) {
    if (waiter->caller.deadline <= Clock::now()) {
      const Error error = count_departure(*waiter);
      auto held = release(*waiter);
      lock.unlock();
      std::exchange(held, nullptr)->refused(error);
      lock.lock();
      continue;
    }
    Entry& entry = *tickets_.at(waiter).entry;
    for (const auto& sharer : entry.waiters) {
      const Ticket& ticket = tickets_.at(sharer.get());
      ticket.lane->queue.erase(ticket.place);
    }
    entry.running = true;
    ++running_;
    clients_.at(waiter->caller.client).last_turn = ++turn_;
    taker.affinity = entry.job->affinity;
    return entry.job;
  }
  idle_.push_back(&taker);
  return nullptr;
}

// The most urgent priority wins, and within it the client whose last turn is longest ago.
Waiter* Scheduler::next_waiter() {
  Waiter* next = nullptr;
  std::pair<Priority, uint64_t> best;
  for (const auto& [name, client] : clients_) {
    const auto lane = std::find_if(client.lanes.begin(), client.lanes.end(),
                                   [](const Lane& candidate) { return !candidate.queue.empty(); });
    if (lane == client.lanes.end()) continue;
    Waiter* first = lane->queue.front();
    const bool overdue = turn_ - client.last_turn >= kPatience;
    const std::pair rank(overdue ? Priority::Draw : first->caller.priority, client.last_turn);
    if (next == nullptr || rank < best) {
      next = first;
      best = rank;
    }
  }
  return next;
}

void Scheduler::withdraw(Taker& taker) {
  const std::scoped_lock lock(mutex_);
  std::erase(idle_, &taker);
  // It may have been woken for a job that it will not take now.
  if (entries_.size() > running_) wake_one(0);
}

// Failing a match, the taker that worked last has the warmest caches.
void Scheduler::wake_one(uint64_t affinity) {
  if (idle_.empty()) return;
  auto chosen =
      std::find_if(idle_.begin(), idle_.end(), [&](Taker* taker) { return taker->affinity == affinity; });
  if (chosen == idle_.end()) --chosen;
  (*chosen)->wake();
  idle_.erase(chosen);
}

void Scheduler::preview(const Job& job, const std::shared_ptr<const Artifact>& part) {
  std::unique_lock lock(mutex_);
  Entry& entry = entries_.at(&job);
  entry.preview = part;
  const Waiters waiters = entry.waiters;
  lock.unlock();
  for (const auto& waiter : waiters) waiter->previewed(*part);
}

void Scheduler::finish(const std::shared_ptr<Job>& job) {
  std::unique_lock lock(mutex_);
  ++counts_.completed;
  const Waiters waiters = release_all(entries_.at(job.get()));
  lock.unlock();
  for (const auto& waiter : waiters) {
    try {
      waiter->finished(*job);
    } catch (const std::bad_alloc&) {
      waiter->ran_out_of_memory();
    }
  }
}

void Scheduler::fail(const std::shared_ptr<Job>& job, const Error& error) {
  std::unique_lock lock(mutex_);
  const Waiters waiters = release_all(entries_.at(job.get()));
  lock.unlock();
  for (const auto& waiter : waiters) waiter->refused(error);
}

void Scheduler::put_back(const std::shared_ptr<Job>& job) {
  const std::scoped_lock lock(mutex_);
  Entry& entry = entries_.at(job.get());
  if (entry.waiters.empty()) return erase(entry);
  entry.running = false;
  --running_;
  for (const auto& waiter : entry.waiters) {
    Ticket& ticket = tickets_.at(waiter.get());
    ticket.place = ticket.lane->queue.insert(ticket.lane->queue.begin(), waiter.get());
  }
  wake_one(job->affinity);
}

bool Scheduler::drop_if_abandoned(const std::shared_ptr<Job>& job) {
  const std::scoped_lock lock(mutex_);
  Entry& entry = entries_.at(job.get());
  const bool is_abandoned = entry.waiters.empty();
  if (is_abandoned) erase(entry);
  return is_abandoned;
}

void Scheduler::fail_waiting(const Error& error) {
  Waiters waiters;
  std::unique_lock lock(mutex_);
  while (Waiter* waiter = next_waiter()) waiters.push_back(release(*waiter));
  lock.unlock();
  for (const auto& waiter : waiters) waiter->refused(error);
}

void Scheduler::close() {
  const std::scoped_lock lock(mutex_);
  closed_ = true;
}

// Forgets a waiter, and its job too if that has not started and nobody else wants it.
std::shared_ptr<Waiter> Scheduler::release(Waiter& waiter) {
  const auto [entry, lane, place] = tickets_.extract(&waiter).mapped();
  if (!entry->running) lane->queue.erase(place);
  --lane->calls;
  lane->bytes -= waiter.caller.bytes;
  bytes_ -= waiter.caller.bytes;
  const auto client = clients_.find(waiter.caller.client);
  const auto& lanes = client->second.lanes;
  if (std::all_of(lanes.begin(), lanes.end(), [](const Lane& each) { return each.calls == 0; })) {
    clients_.erase(client);
  }

  const auto position = std::find_if(entry->waiters.begin(), entry->waiters.end(),
                                     [&](const auto& each) { return each.get() == &waiter; });
  std::shared_ptr<Waiter> held = std::move(*position);
  entry->waiters.erase(position);
  if (entry->waiters.empty() && !entry->running) erase(*entry);
  return held;
}

Scheduler::Waiters Scheduler::release_all(Entry& running) {
  Waiters waiters = running.waiters;
  for (const auto& waiter : waiters) release(*waiter);
  erase(running);
  return waiters;
}

void Scheduler::erase(Entry& entry) {
  if (entry.running) --running_;
  by_key_.erase(entry.job->key);
  entries_.erase(entry.job.get());
}

void Scheduler::report(v1::QueueStatus& out) const {
  const std::scoped_lock lock(mutex_);
  out.set_waiting(entries_.size() - running_);
  out.set_running(running_);
  out.set_capacity(limits_.calls);
  out.set_completed(counts_.completed);
  out.set_shared(counts_.shared);
  out.set_refused(counts_.refused);
  out.set_cancelled(counts_.cancelled);
  out.set_expired(counts_.expired);
}

}  // namespace shaderd::daemon
