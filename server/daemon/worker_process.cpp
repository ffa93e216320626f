#include "daemon/worker_process.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/plan.h"
#include "common/wire/protocol.h"
#include "shaderd/v1/worker.pb.h"

namespace shaderd::daemon {
namespace {

using channel::Transfer;

constexpr auto kStartTimeout = std::chrono::seconds(10);
constexpr size_t kBuildIdBytes = 64;

bool is_printable(char c) { return c >= ' ' && c <= '~'; }

}  // namespace

std::optional<Failure> WorkerProcess::start() {
  try {
    child_.emplace(options_.executable, options_.memory_bytes, options_.arguments);
  } catch (const std::system_error& error) {
    return Failure{fmt::format("could not be started: {}", error.what())};
  }
  std::string frame;
  const Transfer greeted =
      channel::receive_frame(socket(), frame, {Clock::now() + kStartTimeout, &interrupt_});
  if (greeted == Transfer::TimedOut) return kill_for("did not greet the daemon");
  if (greeted != Transfer::Done) return reap(greeted);

  v1::WorkerHello hello;
  const bool parsed = hello.ParseFromString(frame);
  build_id_ = hello.build_id();
  if (!parsed || build_id_.empty() || build_id_.size() > kBuildIdBytes ||
      !std::all_of(build_id_.begin(), build_id_.end(), is_printable)) {
    return kill_for("sent a malformed greeting");
  }
  if (hello.channel_version() != channel::kVersion || hello.plan_format() != kPlanFormat) {
    return kill_for(fmt::format("has channel version {} and plan format {}, but the daemon has {} and {}",
                                hello.channel_version(), hello.plan_format(), channel::kVersion,
                                kPlanFormat));
  }
  return std::nullopt;
}

std::optional<Failure> WorkerProcess::run(Job& job) {
  std::string frame = job.begin(build_id_);
  const std::chrono::nanoseconds cpu_time_at_start = child_->cpu_time();
  Transfer transfer = channel::send_frame(socket(), frame, patience());
  while (transfer == Transfer::Done) {
    if (auto failure = await_report(cpu_time_at_start)) return failure;
    transfer = channel::receive_frame(socket(), frame, patience());
    if (transfer != Transfer::Done) break;
    v1::Report report;
    if (!report.ParseFromString(frame)) return kill_for("sent a malformed reply");
    if (const auto lie = job.receive(report)) return kill_for("sent a bad reply: " + *lie);
    if (report.last()) return std::nullopt;
  }
  Failure failure = reap(transfer);
  failure.innocent |= failure.pass.empty();
  return failure;
}

channel::Patience WorkerProcess::patience() const {
  return {Clock::now() + options_.stall_timeout, &interrupt_};
}

// A worker has one busy thread, so it cannot use up its time sooner than the wall clock would.
std::optional<Failure> WorkerProcess::await_report(std::chrono::nanoseconds cpu_time_at_start) {
  std::chrono::nanoseconds used = child_->cpu_time() - cpu_time_at_start;
  for (Clock::time_point last_progress = Clock::now(); used < options_.job_timeout;) {
    const Clock::time_point stalled = last_progress + options_.stall_timeout;
    const os::Ready ready = os::wait({.socket = &socket(), .event = &interrupt_},
                                     std::min(stalled, Clock::now() + options_.job_timeout - used));
    if (ready.input) return std::nullopt;
    if (ready.event) return reap(Transfer::Interrupted);
    if (const auto now_used = child_->cpu_time() - cpu_time_at_start;
        std::exchange(used, now_used) != now_used) {
      last_progress = Clock::now();
    } else if (Clock::now() >= stalled) {
      return reap(Transfer::TimedOut);
    }
  }
  Failure failure = kill_for(fmt::format("ran past the time limit of {} ms", options_.job_timeout.count()));
  failure.exceeded.time_ms = options_.job_timeout.count();
  return failure;
}

Failure WorkerProcess::reap_idle() {
  char byte = 0;
  return os::receive_some(socket(), {&byte, 1}) == 1 ? kill_for("spoke out of turn") : reap(Transfer::Closed);
}

Failure WorkerProcess::reap(Transfer transfer) {
  if (transfer == Transfer::TooLarge) return kill_for("sent an oversized reply");
  if (transfer == Transfer::TimedOut) {
    Failure stalled = kill_for(fmt::format("stood still for {} ms", options_.stall_timeout.count()));
    stalled.innocent = true;
    return stalled;
  }
  const os::Ending ending = child_->kill_and_wait();
  Failure failure{ending.cause, ending.fault, breadcrumb()};
  if (ending.status == channel::kOutOfMemoryExit) {
    failure.cause = "ran out of memory";
    failure.innocent = !child_->has_its_memory();
    failure.exceeded.memory_bytes = options_.memory_bytes;
  } else {
    failure.innocent = ending.may_be_from_outside && ending.status != channel::kFailureExit;
  }
  return failure;
}

Failure WorkerProcess::kill_for(std::string cause) {
  const os::Ending ending = child_->kill_and_wait();
  return {std::move(cause), ending.fault, breadcrumb()};
}

std::string WorkerProcess::breadcrumb() const {
  const std::string note = child_->note();
  return {note.begin(), std::find_if_not(note.begin(), note.end(), is_printable)};
}

}  // namespace shaderd::daemon
