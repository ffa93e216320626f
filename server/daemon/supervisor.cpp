#include "daemon/supervisor.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <thread>

#include "shaderd/v1/service.pb.h"

namespace shaderd::daemon {
namespace {

using namespace std::chrono_literals;

constexpr int kKillsToQuarantine = 2;
// Workers that are killed from outside do not count against a job, but it cannot be retried for ever.
// It gets this many, and at least as long as its time limit, since a busy machine makes each attempt longer.
constexpr int kLossesToGiveUp = 16;
constexpr int kFailedStartsToGiveUp = 3;
// A start that is killed from outside has not failed, but on Windows a plain exit looks the same.
constexpr int kSetbacksToExcuse = 8;
// A worker that lasts this long, or finishes a job, is not part of a crash loop.
constexpr auto kHealthyAge = 250ms;
constexpr auto kFirstBackOff = 10ms;
constexpr auto kLongestBackOff = 2000ms;

}  // namespace

class Supervisor::Slot {
 public:
  Slot(Supervisor& pool, uint32_t id) : pool_(pool), id_(id) {
    status.set_id(id);
    status.set_state(v1::WORKER_STATE_STARTING);
  }

  void launch() { thread_ = std::thread(&Slot::serve, this); }
  void join() { thread_.join(); }
  void wake() const { wake_event_.signal(); }

  // Guarded by the supervisor's mutex.
  v1::WorkerStatus status;
  std::string build_id;  // of the process, if there is one
  uint64_t restarts_asked = 0;
  uint64_t restarts_answered = 0;
  int failed_starts = 0;  // in a row

 private:
  enum class Duty { Stop, Start, Work };

  void serve() {
    for (Duty duty = next_duty(); duty != Duty::Stop; duty = next_duty()) {
      if (duty == Duty::Start) {
        pool_.scheduler_.withdraw(taker_);
        start();
      } else if (job_ || (job_ = pool_.scheduler_.take(taker_))) {
        work();
      } else if (sleep(&process_->socket(), Clock::time_point::max())) {
        lose(process_->reap_idle());
      }
    }
    pool_.scheduler_.withdraw(taker_);
    process_.reset();
    if (job_) pool_.scheduler_.fail(job_, shutting_down());
  }

  Duty next_duty() {
    const std::scoped_lock lock(pool_.mutex_);
    if (pool_.stopping_) return Duty::Stop;
    if (process_ && build_id != pool_.build_id_) forget_process();
    return !process_ || restarts_asked != restarts_answered ? Duty::Start : Duty::Work;
  }

  // A process that is being replaced stays until its successor is ready, so a broken build costs nothing.
  void start() {
    if (!process_ && setbacks_ > 1) back_off();
    std::unique_lock lock(pool_.mutex_);
    const uint64_t asked = restarts_asked;
    if (!process_) status.set_state(v1::WORKER_STATE_STARTING);
    lock.unlock();

    auto successor = std::make_unique<WorkerProcess>(pool_.options_, pool_.stop_event_);
    const std::optional<Failure> failure = successor->start();
    if (failure) {
      note(*failure);
      ++setbacks_;
      if (failure->innocent && setbacks_ <= kSetbacksToExcuse) return;
    } else {
      pool_.adopt(successor->build_id());
      process_ = std::move(successor);
      born_ = Clock::now();
      taker_.affinity = 0;
    }

    lock.lock();
    restarts_answered = asked;
    failed_starts = failure ? failed_starts + 1 : 0;
    if (!failure) {
      if (std::exchange(has_started_, true)) status.set_restarts(status.restarts() + 1);
      status.set_pid(process_->pid());
      status.set_state(v1::WORKER_STATE_IDLE);
      build_id = process_->build_id();
    }
    const std::optional<Error> hopeless = pool_.hopeless();
    lock.unlock();
    pool_.changed_.notify_all();

    if (failure && job_) pool_.scheduler_.put_back(std::exchange(job_, nullptr));
    if (hopeless) pool_.scheduler_.fail_waiting(*hopeless);
  }

  void back_off() {
    std::unique_lock lock(pool_.mutex_);
    if (restarts_asked != restarts_answered) return;
    status.set_state(v1::WORKER_STATE_BACKING_OFF);
    lock.unlock();
    sleep(nullptr,
          Clock::now() + std::min(kFirstBackOff * (1 << std::min(setbacks_ - 2, 16)), kLongestBackOff));
  }

  // A job whose worker is lost stays in this slot, so its next attempt is on a fresh process.
  void work() {
    update([&] {
      status.set_state(v1::WORKER_STATE_BUSY);
      if (job_->workers_lost != 0) ++pool_.retried_;
    });
    std::optional<Failure> failure;
    try {
      failure = process_->run(*job_);
    } catch (const std::bad_alloc&) {
      // The worker is in the middle of the task.
      update([&] { forget_process(); });
      return pool_.scheduler_.fail(std::exchange(job_, nullptr), short_of_memory());
    }
    if (!failure) {
      setbacks_ = 0;
      update([&] {
        status.set_state(v1::WORKER_STATE_IDLE);
        status.set_jobs(status.jobs() + 1);
      });
      return pool_.scheduler_.finish(std::exchange(job_, nullptr));
    }

    lose(*failure);
    if (++job_->workers_lost == 1) job_->first_loss = Clock::now();
    if (!failure->innocent && ++job_->workers_killed == kKillsToQuarantine) {
      job_->condemn(*failure);
      pool_.scheduler_.finish(std::exchange(job_, nullptr));
    } else if (job_->workers_lost >= kLossesToGiveUp &&
               Clock::now() - job_->first_loss >= pool_.options_.job_timeout) {
      const std::string message = fmt::format("{} workers were lost while they had this job; the last {}",
                                              job_->workers_lost, failure->cause);
      pool_.scheduler_.fail(std::exchange(job_, nullptr), {ErrorCode::WorkerFailed, message, failure->pass});
    } else if (pool_.scheduler_.drop_if_abandoned(job_)) {
      job_.reset();
    }
  }

  void lose(const Failure& failure) {
    note(failure);
    setbacks_ = Clock::now() - born_ >= kHealthyAge ? 1 : setbacks_ + 1;
    update([&] { forget_process(); });
  }

  void note(const Failure& failure) {
    const std::string what = failure.cause + (failure.pass.empty() ? "" : " in " + failure.pass);
    const std::scoped_lock lock(pool_.mutex_);
    if (pool_.stopping_) return;
    spdlog::warn("worker {} {}", id_, what);
    status.set_last_failure(what);
  }

  void forget_process() {
    process_.reset();
    build_id.clear();
    status.set_pid(0);
    status.set_state(v1::WORKER_STATE_STARTING);
  }

  // Until woken. Returns whether the socket became readable.
  bool sleep(const os::Socket* socket, Clock::time_point until) const {
    const os::Ready ready = os::wait({.socket = socket, .event = &wake_event_}, until);
    if (ready.event) wake_event_.clear();
    return ready.input;
  }

  template <typename Change>
  void update(Change change) {
    const std::scoped_lock lock(pool_.mutex_);
    change();
  }

  Supervisor& pool_;
  const uint32_t id_;
  const os::Event wake_event_;
  Scheduler::Taker taker_{[this] { wake(); }};
  std::unique_ptr<WorkerProcess> process_;
  std::shared_ptr<Job> job_;
  Clock::time_point born_;
  int setbacks_ = 0;  // failed starts and early deaths in a row
  bool has_started_ = false;
  std::thread thread_;
};

Supervisor::Supervisor(WorkerOptions options, Scheduler& scheduler, BuildListener on_build)
    : options_(std::move(options)), scheduler_(scheduler), on_build_(std::move(on_build)) {
  for (uint32_t id = 0; id < options_.count; ++id) slots_.push_back(std::make_unique<Slot>(*this, id));
  for (const auto& slot : slots_) slot->launch();
}

Supervisor::~Supervisor() {
  scheduler_.close();
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  stop_event_.signal();
  for (const auto& slot : slots_) slot->wake();
  for (const auto& slot : slots_) slot->join();
  scheduler_.fail_waiting(shutting_down());
}

// The newest worker decides the build, whether it was asked for or replaces one that crashed.
void Supervisor::adopt(const std::string& build_id) {
  const std::scoped_lock one_at_a_time(adoption_mutex_);
  std::unique_lock lock(mutex_);
  if (build_id == build_id_) return;
  lock.unlock();
  on_build_(build_id);
  lock.lock();
  build_id_ = build_id;
  for (const auto& slot : slots_) slot->wake();
}

std::optional<Error> Supervisor::hopeless() const {
  const auto given_up = [](const auto& slot) {
    return slot->build_id.empty() && slot->failed_starts >= kFailedStartsToGiveUp;
  };
  if (!std::all_of(slots_.begin(), slots_.end(), given_up)) return std::nullopt;
  return Error{ErrorCode::WorkerFailed, "no worker starts: the last " + slots_[0]->status.last_failure()};
}

std::optional<Error> Supervisor::await_ready() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !build_id_.empty() || hopeless(); });
  return hopeless();
}

Result<uint32_t> Supervisor::restart(std::optional<uint32_t> id) {
  if (id && *id >= slots_.size()) {
    return Error{ErrorCode::InvalidRequest,
                 fmt::format("there is no worker {}; ids run from 0 to {}", *id, slots_.size() - 1)};
  }
  std::unique_lock lock(mutex_);
  std::vector<std::pair<Slot*, uint64_t>> asked;
  for (const auto& slot : slots_) {
    if (id && *id != slot->status.id()) continue;
    asked.emplace_back(slot.get(), ++slot->restarts_asked);
    slot->wake();
  }
  for (const auto& request : asked) {
    const Slot& slot = *request.first;
    changed_.wait(lock, [&] { return slot.restarts_answered >= request.second; });
    if (slot.failed_starts != 0) {
      return Error{ErrorCode::WorkerFailed, "the new worker " + slot.status.last_failure()};
    }
  }
  return static_cast<uint32_t>(asked.size());
}

void Supervisor::report(v1::StatusResponse& out) const {
  const std::scoped_lock lock(mutex_);
  for (const auto& slot : slots_) *out.add_workers() = slot->status;
  out.mutable_queue()->set_retried(retried_);
}

}  // namespace shaderd::daemon
