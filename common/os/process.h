#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <thread>
#include <vector>

#include "common/os/handle.h"

namespace shaderd::os {

int process_id();
int thread_id();

// The program or shared library that this code is in. Empty if that cannot be found.
std::filesystem::path own_file();

// The thread has every signal blocked, so that the program's own threads get them all.
std::thread start_thread(std::function<void()> body);

// A program that outlives its starter and is not its child. It inherits no descriptor, signal disposition or
// processor affinity, and of the environment only what says where the user's files are.
class DetachedProcess {
 public:
  // Its output goes to `log`. Throws std::system_error.
  DetachedProcess(std::vector<std::string> command, const std::filesystem::path& log);

  bool has_ended() const;

 private:
  Handle lifeline_;  // the process, or a socket whose other end is its standard input
};

}  // namespace shaderd::os
