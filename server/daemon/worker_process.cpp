#include "daemon/worker_process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "common/plan.h"
#include "common/wire/protocol.h"
#include "shaderd/v1/worker.pb.h"

namespace shaderd::daemon {
namespace {

using channel::Transfer;

constexpr auto kStartTimeout = std::chrono::seconds(10);
constexpr size_t kBuildIdBytes = 64;

bool is_printable(char c) { return c >= ' ' && c <= '~'; }

// The signals that a process brings on itself by what it executes.
bool is_own_fault(int signal) {
  return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE || signal == SIGABRT ||
         signal == SIGTRAP || signal == SIGSYS;
}

// Moves a descriptor above those that the child gets, so that handing over one cannot overwrite another.
os::Handle out_of_the_way(const os::Handle& fd) {
  return os::Handle(
      os::check_errno(fcntl(fd.get(), F_DUPFD_CLOEXEC, channel::kBreadcrumbFd + 1), "copy a descriptor"));
}

pid_t spawn_with(const std::filesystem::path& executable, int socket, int breadcrumb) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, socket, channel::kSocketFd);
  posix_spawn_file_actions_adddup2(&files, breadcrumb, channel::kBreadcrumbFd);
  posix_spawn_file_actions_addclosefrom_np(&files, channel::kBreadcrumbFd + 1);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);

  // In a process group of its own, a worker does not get the Ctrl-C that starts a drain.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);

  pid_t pid = 0;
  char* const arguments[] = {const_cast<char*>(executable.c_str()), nullptr};
  const int error = posix_spawn(&pid, executable.c_str(), &files, &attributes, arguments, environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) throw std::system_error(error, std::generic_category(), executable.string());
  return pid;
}

}  // namespace

WorkerProcess::~WorkerProcess() {
  if (pid_ != 0) kill_and_wait();
}

void WorkerProcess::spawn() {
  int ends[2];
  os::check_errno(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), "make a socket pair");
  socket_ = os::Handle(ends[0]);
  const os::Handle far_end(ends[1]);
  breadcrumb_ = os::Handle(os::check_errno(memfd_create("shaderd-pass", MFD_CLOEXEC), "make a breadcrumb"));
  os::check_errno(ftruncate(breadcrumb_.get(), channel::kBreadcrumbBytes), "size a breadcrumb");
  pid_ = spawn_with(options_.executable, out_of_the_way(far_end).get(), out_of_the_way(breadcrumb_).get());

  // In place before the first task, and the sandbox has no call that could raise them. Where the hard
  // limit is lower already, the call fails and that one holds.
  const rlimit no_core{0, 0};
  prlimit(pid_, RLIMIT_CORE, &no_core, nullptr);
  const rlimit memory{options_.memory_bytes, options_.memory_bytes};
  if (options_.memory_bytes != 0) prlimit(pid_, RLIMIT_AS, &memory, nullptr);
  has_its_memory_ = options_.memory_bytes != 0;
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit limit{};
    prlimit(pid_, resource, nullptr, &limit);
    has_its_memory_ &= limit.rlim_cur >= options_.memory_bytes;
  }
  clock_getcpuclockid(pid_, &cpu_clock_);
}

std::optional<Failure> WorkerProcess::start() {
  try {
    spawn();
  } catch (const std::system_error& error) {
    return Failure{fmt::format("could not be started: {}", error.what())};
  }
  std::string frame;
  const Transfer greeted = channel::receive_frame(
      socket_.get(), frame, {{Clock::now() + kStartTimeout, interrupt_.handle().get()}});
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
  const std::chrono::nanoseconds cpu_time_at_start = cpu_time();
  Transfer transfer = channel::send_frame(socket_.get(), frame, patience());
  while (transfer == Transfer::Done) {
    if (auto failure = await_report(cpu_time_at_start)) return failure;
    transfer = channel::receive_frame(socket_.get(), frame, patience());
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
  return {Clock::now() + options_.stall_timeout, interrupt_.handle().get()};
}

std::chrono::nanoseconds WorkerProcess::cpu_time() const {
  timespec used{};
  clock_gettime(cpu_clock_, &used);
  return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
}

// A worker has one busy thread, so it cannot use up its time sooner than the wall clock would.
std::optional<Failure> WorkerProcess::await_report(std::chrono::nanoseconds cpu_time_at_start) {
  std::chrono::nanoseconds used = cpu_time() - cpu_time_at_start;
  for (Clock::time_point last_progress = Clock::now(); used < options_.job_timeout;) {
    const Clock::time_point stalled = last_progress + options_.stall_timeout;
    const os::Ready ready = os::wait({.socket = &socket_, .event = &interrupt_},
                                     std::min(stalled, Clock::now() + options_.job_timeout - used));
    if (ready.input) return std::nullopt;
    if (ready.event) return reap(Transfer::Interrupted);
    if (const auto now_used = cpu_time() - cpu_time_at_start; std::exchange(used, now_used) != now_used) {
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
  return recv(socket_.get(), &byte, 1, MSG_DONTWAIT) > 0 ? kill_for("spoke out of turn")
                                                         : reap(Transfer::Closed);
}

Failure WorkerProcess::reap(Transfer transfer) {
  if (transfer == Transfer::TooLarge) return kill_for("sent an oversized reply");
  if (transfer == Transfer::TimedOut) {
    Failure stalled = kill_for(fmt::format("stood still for {} ms", options_.stall_timeout.count()));
    stalled.innocent = true;
    return stalled;
  }
  // A process's fate is sealed before its socket closes, so this SIGKILL does not hide the cause.
  const int status = kill_and_wait();
  Failure failure{.pass = breadcrumb()};
  if (WIFSIGNALED(status)) {
    failure.signal = WTERMSIG(status);
    const char* name = sigabbrev_np(failure.signal);
    failure.cause = fmt::format("died of signal {} (SIG{})", failure.signal, name != nullptr ? name : "RT");
    failure.innocent = !is_own_fault(failure.signal);
  } else if (WEXITSTATUS(status) == channel::kOutOfMemoryExit) {
    failure.cause = "ran out of memory";
    failure.innocent = !has_its_memory_;
    failure.exceeded.memory_bytes = options_.memory_bytes;
  } else {
    failure.cause = fmt::format("exited with status {}", WEXITSTATUS(status));
  }
  return failure;
}

Failure WorkerProcess::kill_for(std::string cause) {
  kill_and_wait();
  return {std::move(cause), SIGKILL, breadcrumb()};
}

int WorkerProcess::kill_and_wait() {
  int status = 0;
  kill(pid_, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0));
  pid_ = 0;
  return status;
}

std::string WorkerProcess::breadcrumb() const {
  std::array<char, channel::kBreadcrumbBytes> name{};
  if (pread(breadcrumb_.get(), name.data(), name.size(), 0) < 0) return "";
  return {name.begin(), std::find_if_not(name.begin(), name.end(), is_printable)};
}

}  // namespace shaderd::daemon
