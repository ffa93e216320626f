#include "worker/loop.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <mimalloc.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <xxhash.h>

#include <csignal>
#include <cstdlib>
#include <thread>

#include "channel/channel.h"
#include "common/os/process.h"
#include "common/plan.h"
#include "common/wire/protocol.h"
#include "shaderd/v1/worker.pb.h"
#include "worker/sandbox.h"

namespace shaderd::worker {
namespace {

char* map(int fd, size_t size, int protection, int flags) {
  void* address = mmap(nullptr, size, protection, flags, fd, 0);
  os::check_errno(address == MAP_FAILED ? -1 : 0, "map a file");
  return static_cast<char*>(address);
}

// A hash of the running executable, which no rebuild can forget to change.
std::string build_id() {
  const os::Handle self(os::check_errno(open("/proc/self/exe", O_RDONLY), "open /proc/self/exe"));
  struct stat info {};
  os::check_errno(fstat(self.get(), &info), "measure /proc/self/exe");
  char* bytes = map(self.get(), info.st_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE);
  const XXH128_hash_t hash = XXH3_128bits(bytes, info.st_size);
  munmap(bytes, info.st_size);
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

void configure_allocator() {
  // Faulting pages in again would be a large part of a small job's time.
  constexpr long kKeepFreedMilliseconds = 10'000;
  mi_option_set(mi_option_decommit_delay, kKeepFreedMilliseconds);
  // Its operator new aborts, without a call to the new handler.
  const auto on_error = [](int error, void*) {
    error == ENOMEM ? _exit(channel::kOutOfMemoryExit) : std::abort();
  };
  mi_register_error(on_error, nullptr);
}

void send_or_exit(const google::protobuf::Message& message) {
  if (channel::send_frame(channel::kSocketFd, message.SerializeAsString()) != channel::Transfer::Done)
    _exit(1);
}

class DaemonLink final : public Progress {
 public:
  void begin_pass(std::string_view name) override {
    breadcrumb_[name.copy(breadcrumb_, channel::kBreadcrumbBytes - 1)] = '\0';
  }
  void send(const v1::Report& report) override { send_or_exit(report); }

 private:
  char* breadcrumb_ =
      map(channel::kBreadcrumbFd, channel::kBreadcrumbBytes, PROT_READ | PROT_WRITE, MAP_SHARED);
};

void run(const Handler& handler) {
  struct stat inherited {};
  if (fstat(channel::kSocketFd, &inherited) != 0 || !S_ISSOCK(inherited.st_mode)) {
    throw std::runtime_error("only shaderd starts this program");
  }
  // Should the daemon have died already, its end of the socket is closed and the loop ends at once.
  os::check_errno(prctl(PR_SET_PDEATHSIG, SIGKILL), "ask to die with the daemon");
  configure_allocator();

  DaemonLink daemon;
  v1::WorkerHello hello;
  hello.set_channel_version(channel::kVersion);
  hello.set_plan_format(kPlanFormat);
  hello.set_build_id(build_id());
  enter_sandbox();
  send_or_exit(hello);

  std::string frame;
  while (channel::receive_frame(channel::kSocketFd, frame) == channel::Transfer::Done) {
    daemon.begin_pass("receive");
    v1::Task task;
    if (!task.ParseFromString(frame)) throw std::runtime_error("the daemon sent a malformed task");
    handler(task, daemon);
    daemon.begin_pass("");
  }
}

// Leaves through _exit because exit handlers need more than the sandbox allows.
[[noreturn]] void exit_after(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& failure) {
    fmt::print(stderr, "shaderd-worker: {}\n", failure.what());
    _exit(2);
  }
  _exit(0);
}

}  // namespace

// The main thread's stack is as small as whoever started the daemon has made it, so the work gets another.
void serve(const Handler& handler) {
  constexpr size_t kStackBytes = 16 << 20;
  os::set_thread_stack_size(kStackBytes);
  exit_after([&] { std::thread(exit_after, [&] { run(handler); }).join(); });
}

}  // namespace shaderd::worker
