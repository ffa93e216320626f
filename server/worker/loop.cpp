#include "worker/loop.h"

#include <fmt/core.h>
#include <mimalloc.h>
#include <xxhash.h>

#include <cerrno>
#include <cstdlib>

#include "channel/channel.h"
#include "common/os/child.h"
#include "common/os/stack.h"
#include "common/plan.h"
#include "common/wire/protocol.h"
#include "shaderd/v1/worker.pb.h"
#include "worker/sandbox.h"

namespace shaderd::worker {
namespace {

// A hash of the running executable, which no rebuild can forget to change.
std::string build_id(uint64_t seed) {
  XXH128_hash_t hash{};
  os::read_own_program(
      [&](std::string_view bytes) { hash = XXH3_128bits_withSeed(bytes.data(), bytes.size(), seed); });
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

void configure_allocator() {
  // Faulting pages in again would be a large part of a small job's time.
  constexpr long kKeepFreedMilliseconds = 10'000;
  mi_option_set(mi_option_purge_delay, kKeepFreedMilliseconds);
  // Its operator new aborts, without a call to the new handler.
  const auto on_error = [](int error, void*) {
    error == ENOMEM ? os::exit_at_once(channel::kOutOfMemoryExit) : std::abort();
  };
  mi_register_error(on_error, nullptr);
}

void send_or_exit(const google::protobuf::Message& message) {
  if (channel::send_frame(os::parent().socket, message.SerializeAsString()) != channel::Transfer::Done)
    os::exit_at_once(1);
}

class DaemonLink final : public Progress {
 public:
  void begin_pass(std::string_view name) override {
    breadcrumb_[name.copy(breadcrumb_.data(), breadcrumb_.size() - 1)] = '\0';
  }
  void send(const v1::Report& report) override { send_or_exit(report); }

 private:
  const std::span<char> breadcrumb_ = os::parent().note;
};

void run(const Handler& handler, const Loader& load) {
  DaemonLink daemon;
  configure_allocator();
  v1::WorkerHello hello;
  hello.set_channel_version(channel::kVersion);
  hello.set_plan_format(kPlanFormat);
  hello.set_build_id(build_id(load()));
  enter_sandbox();
  send_or_exit(hello);

  std::string frame;
  while (channel::receive_frame(os::parent().socket, frame) == channel::Transfer::Done) {
    daemon.begin_pass("receive");
    v1::Task task;
    if (!task.ParseFromString(frame)) throw std::runtime_error("the daemon sent a malformed task");
    handler(task, daemon);
    daemon.begin_pass("");
  }
}

// Leaves at once, because exit handlers need more than the sandbox allows.
[[noreturn]] void exit_after(const std::function<void()>& work) {
  try {
    work();
  } catch (const std::exception& failure) {
    fmt::print(stderr, "shaderd-worker: {}\n", failure.what());
    os::exit_at_once(channel::kFailureExit);
  }
  os::exit_at_once(0);
}

}  // namespace

// The main thread's stack is as small as whoever started the daemon has made it, so the work gets another.
void serve(const Handler& handler, const Loader& load) {
  constexpr size_t kStackBytes = 16 << 20;
  exit_after([&] { os::continue_on_stack(kStackBytes, [&] { exit_after([&] { run(handler, load); }); }); });
}

}  // namespace shaderd::worker
