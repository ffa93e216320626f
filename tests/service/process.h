#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

// Processes as a test sees them, on any system.
namespace shaderd::test {

#ifdef _WIN32
inline constexpr bool kOnWindows = true;
#else
inline constexpr bool kOnWindows = false;
#endif

// Short enough to leave room for a socket's path.
std::filesystem::path place_for_scratch();

class ScratchDirectory {
 public:
  ScratchDirectory();
  ~ScratchDirectory();
  ScratchDirectory(const ScratchDirectory&) = delete;

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

// Polls for longer than even a loaded machine needs.
bool eventually(const std::function<bool()>& condition);

std::string read_text(const std::filesystem::path& path);

// Puts a copy of an executable at `path`. Copies with different suffixes are different builds.
void install_build(const std::filesystem::path& executable, const std::filesystem::path& path,
                   std::string_view suffix);

// Returns its exit code, or -1.
int run_program(std::vector<std::string> command);

int own_pid();
// The process that listens there, or zero.
int listener_of(const std::filesystem::path& socket);

// Returns once every thread of the process has stopped.
void suspend(int pid);
void resume(int pid);
void kill_process(int pid);
// A zombie counts as gone.
bool is_running(int pid);

struct Footprint {
  size_t resident_bytes = 0;
  size_t handles = 0;
};
Footprint footprint_of(int pid);

// After this, a daemon that this process starts counts as its child, and no descendant is lost sight of.
void adopt_descendants();
bool has_descendants();
// `name` has no extension.
std::vector<int> live_children(int parent, std::string_view name);

}  // namespace shaderd::test
