#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace shaderd::v1 {
class Report;
class Task;
}  // namespace shaderd::v1

namespace shaderd::worker {

// How a running task is heard from.
class Progress {
 public:
  virtual ~Progress() = default;
  // The name outlives a crash.
  virtual void begin_pass(std::string_view name) = 0;
  virtual void send(const v1::Report& report) = 0;
};

// Does one task, and ends by sending a report marked `last`. It may take the task's contents.
using Handler = std::function<void(v1::Task&, Progress&)>;

// Reads the files that results depend on, before the sandbox closes. Returns a hash of them for the build id.
using Loader = std::function<uint64_t()>;

// A worker's main(): enters the sandbox, greets the daemon, and serves it until it goes away.
[[noreturn]] void serve(
    const Handler& handler, const Loader& load = [] { return 0; });

}  // namespace shaderd::worker
