#include "library/launcher.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <link.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <thread>

namespace shaderd::library {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr auto kPatience = 20s;
// A new daemon gives way to one that is still draining, so it gets several tries, ever further apart.
constexpr int kStarts = 6;
constexpr auto kFirstPause = 50ms;

// The program or shared library that this code is in.
fs::path own_file() {
  Dl_info info;
  link_map* map = nullptr;
  dladdr1(reinterpret_cast<void*>(&own_file), &info, reinterpret_cast<void**>(&map), RTLD_DL_LINKMAP);
  std::error_code ignored;
  return fs::canonical(map != nullptr && map->l_name[0] != '\0' ? map->l_name : "/proc/self/exe", ignored);
}

// Beside a program, in a build tree, in an installation, or else on the PATH.
fs::path installed_daemon() {
  if (const fs::path file = own_file(); !file.empty()) {
    for (const char* directory : {".", "../bin", SHADERD_BIN_FROM_LIB}) {
      const fs::path program = (file.parent_path() / directory / "shaderd").lexically_normal();
      std::error_code ignored;
      if (fs::is_regular_file(program, ignored)) return program;
    }
  }
  return "shaderd";
}

// Starts a program that outlives the caller and inherits nothing but its environment. Returns an errno.
int spawn_detached(std::vector<std::string> command, const std::string& log, pid_t& pid) {
  std::vector<char*> argv;
  for (std::string& argument : command) argv.push_back(argument.data());
  argv.push_back(nullptr);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, log.c_str(),
                                   O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_NOFOLLOW, 0600);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  const int failure = posix_spawnp(&pid, argv[0], &files, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  return failure;
}

std::string last_line_of(const std::string& path) {
  std::ifstream file(path);
  std::string last;
  for (std::string line; std::getline(file, line);) {
    if (!line.empty()) last = line;
  }
  return last;
}

}  // namespace

Launcher::Launcher(const DaemonCommand& command, fs::path socket)
    : command_(command),
      socket_(std::move(socket)),
      log_(socket_.string() + ".log"),
      deadline_(Clock::now() + kPatience) {}

Launcher::~Launcher() {
  if (lock_file_ < 0) return;
  // Closing would not be enough if the program had forked meanwhile.
  flock(lock_file_, LOCK_UN);
  close(lock_file_);
}

std::optional<Error> Launcher::advance() {
  if (Clock::now() > deadline_) return gave_up(fmt::format("it did not answer in {} s", kPatience.count()));
  if (lock_file_ < 0) {
    const std::string path = socket_.string() + ".start";
    lock_file_ = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (lock_file_ < 0) return gave_up(fmt::format("{}: {}", path, std::generic_category().message(errno)));
  }
  if (!locked_) {
    // The last holder may just have succeeded, so the caller tries the socket once more first.
    locked_ = flock(lock_file_, LOCK_EX | LOCK_NB) == 0;
    return std::nullopt;
  }
  if (running_ && *running_) return std::nullopt;
  if (starts_ == kStarts) return gave_up(fmt::format("it exits, and {} ends: {}", log_, last_line_of(log_)));
  return Clock::now() < next_start_ ? std::nullopt : spawn();
}

std::optional<Error> Launcher::spawn() {
  const fs::path program = command_.program.empty() ? installed_daemon() : command_.program;
  std::vector<std::string> command{program, "--socket", socket_};
  command.insert(command.end(), command_.arguments.begin(), command_.arguments.end());

  pid_t pid = 0;
  if (const int failure = spawn_detached(std::move(command), log_, pid)) {
    return gave_up(fmt::format("{}: {}", program.string(), std::generic_category().message(failure)));
  }
  next_start_ = Clock::now() + kFirstPause * (1 << starts_++);
  running_ = std::make_shared<std::atomic<bool>>(true);
  // The daemon may outlive the client, and must not then become a zombie.
  std::thread([pid, running = running_] {
    while (waitpid(pid, nullptr, 0) < 0 && errno == EINTR) {
    }
    *running = false;
  }).detach();
  return std::nullopt;
}

Error Launcher::gave_up(std::string_view cause) const {
  return {ErrorCode::Unavailable, fmt::format("cannot start a daemon on {}: {}", socket_.string(), cause)};
}

}  // namespace shaderd::library
