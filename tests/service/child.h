#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

namespace shaderd::test {

// A program on Linux with an environment of its own, which is killed when this or the calling thread ends.
class Child {
 public:
  // Its output is appended to `log`.
  Child(std::vector<std::string> command, const std::filesystem::path& log,
        std::vector<std::string> environment = {});
  ~Child();
  Child(const Child&) = delete;

  pid_t pid() const { return pid_; }
  bool has_ended();
  // The exit status, or 128 plus the signal.
  int wait();
  int stop(int signal);

 private:
  void reap(int flags);

  pid_t pid_;
  int status_ = -1;
};

}  // namespace shaderd::test
