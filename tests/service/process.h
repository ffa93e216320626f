#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace shaderd::test {

class ScratchDirectory {
 public:
  ScratchDirectory();
  ~ScratchDirectory();
  ScratchDirectory(const ScratchDirectory&) = delete;

  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

// A program with an environment of its own, which is killed when this or the calling thread ends.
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

// Polls for longer than even a loaded machine needs.
bool eventually(const std::function<bool()>& condition);

// Returns once every thread of the process has stopped.
void suspend(pid_t pid);

// A zombie counts as gone.
bool is_running(pid_t pid);
std::string read_text(const std::filesystem::path& path);

// Puts a copy of an executable at `path`. Copies with different suffixes are different builds.
void install_build(const std::filesystem::path& executable, const std::filesystem::path& path,
                   std::string_view suffix);

}  // namespace shaderd::test
