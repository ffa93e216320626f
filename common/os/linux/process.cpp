#include "common/os/process.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sched.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "common/os/socket.h"

namespace shaderd::os {
namespace {

class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_;
};

std::vector<char*> clean_environment() {
  constexpr std::string_view kKept[] = {"HOME=", "PATH=", "TMPDIR=", "TZ=", "XDG_"};
  std::vector<char*> variables;
  for (char** variable = environ; variable != nullptr && *variable != nullptr; ++variable) {
    const auto names_it = [&](std::string_view start) {
      return std::string_view(*variable).starts_with(start);
    };
    if (std::any_of(std::begin(kKept), std::end(kKept), names_it)) variables.push_back(*variable);
  }
  variables.push_back(nullptr);
  return variables;
}

struct SpawnOptions {
  SpawnOptions() {
    posix_spawn_file_actions_init(&files);
    posix_spawnattr_init(&attributes);
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  }
  SpawnOptions(const SpawnOptions&) = delete;
  ~SpawnOptions() {
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
  }

  // Returns whether there was the memory for it.
  bool redirect(const Handle& input, const std::filesystem::path& output) {
    return posix_spawn_file_actions_adddup2(&files, input.get(), STDIN_FILENO) == 0 &&
           posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, output.c_str(),
                                            O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_NOFOLLOW,
                                            0600) == 0 &&
           posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO) == 0 &&
           posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1) == 0;
  }

  posix_spawn_file_actions_t files;
  posix_spawnattr_t attributes;
};

// Spawns through a child that exits at once, so that no zombie is left for the caller. vfork copies none of a
// large program's memory, and runs none of its fork handlers. Returns an errno.
[[gnu::noinline]] int spawn_orphan(char* const* arguments, char* const* environment,
                                   const SpawnOptions& options) {
  cpu_set_t every_processor;
  std::memset(&every_processor, 0xff, sizeof every_processor);
  const SignalsBlocked no_handlers;
  const pid_t child = vfork();
  if (child < 0) return errno;
  if (child == 0) {
    sched_setaffinity(0, sizeof every_processor, &every_processor);
    pid_t orphan = 0;
    _exit(posix_spawnp(&orphan, arguments[0], &options.files, &options.attributes, arguments, environment));
  }
  // If the program has reaped the child itself, a failure shows as an early end.
  int status = 0;
  waitpid(child, &status, 0);
  return WEXITSTATUS(status);
}

}  // namespace

int process_id() { return getpid(); }
int thread_id() { return gettid(); }

std::filesystem::path own_file() {
  Dl_info info;
  link_map* map = nullptr;
  dladdr1(reinterpret_cast<void*>(&own_file), &info, reinterpret_cast<void**>(&map), RTLD_DL_LINKMAP);
  std::error_code ignored;
  return std::filesystem::canonical(map != nullptr && map->l_name[0] != '\0' ? map->l_name : "/proc/self/exe",
                                    ignored);
}

std::thread start_thread(std::function<void()> body) {
  const SignalsBlocked inherited;
  return std::thread(std::move(body));
}

DetachedProcess::DetachedProcess(std::vector<std::string> command, const std::filesystem::path& log) {
  std::vector<char*> arguments;
  for (std::string& argument : command) arguments.push_back(argument.data());
  arguments.push_back(nullptr);

  int ends[2];
  check_errno(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends), "make a socket pair");
  lifeline_ = Handle(ends[0]);
  const Handle far_end(ends[1]);
  SpawnOptions options;
  const int failure = options.redirect(far_end, log)
                          ? spawn_orphan(arguments.data(), clean_environment().data(), options)
                          : ENOMEM;
  if (failure != 0) throw std::system_error(failure, std::generic_category(), command[0]);
}

bool DetachedProcess::has_ended() const {
  char unused = 0;
  return !receive_some(lifeline_, {&unused, 1});
}

}  // namespace shaderd::os
