#include "worker/loop.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <xxhash.h>

#include <csignal>
#include <new>

#include "channel/channel.h"
#include "channel/unique_fd.h"
#include "common/plan.h"
#include "common/wire/protocol.h"
#include "shaderd/v1/worker.pb.h"
#include "worker/sandbox.h"

namespace shaderd::worker {
namespace {

char* map(int fd, size_t size, int protection, int flags) {
  void* address = mmap(nullptr, size, protection, flags, fd, 0);
  check_errno(address == MAP_FAILED ? -1 : 0, "map a file");
  return static_cast<char*>(address);
}

// A hash of the running executable, which no rebuild can forget to change.
std::string build_id() {
  const UniqueFd self(check_errno(open("/proc/self/exe", O_RDONLY), "open /proc/self/exe"));
  struct stat info {};
  check_errno(fstat(self.get(), &info), "measure /proc/self/exe");
  char* bytes = map(self.get(), info.st_size, PROT_READ, MAP_PRIVATE | MAP_POPULATE);
  const XXH128_hash_t hash = XXH3_128bits(bytes, info.st_size);
  munmap(bytes, info.st_size);
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

// Faulting pages in again would be a large part of a small job's time.
void keep_freed_memory() {
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TOP_PAD, 4 << 20);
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
  check_errno(prctl(PR_SET_PDEATHSIG, SIGKILL), "ask to die with the daemon");
  std::set_new_handler([] { _exit(channel::kOutOfMemoryExit); });
  keep_freed_memory();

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

}  // namespace

// Leaves through _exit because exit handlers need more than the sandbox allows.
void serve(const Handler& handler) {
  try {
    run(handler);
  } catch (const std::exception& failure) {
    fmt::print(stderr, "shaderd-worker: {}\n", failure.what());
    _exit(2);
  }
  _exit(0);
}

}  // namespace shaderd::worker
