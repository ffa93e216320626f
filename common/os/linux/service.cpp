#include "common/os/service.h"

#include <fcntl.h>
#include <pthread.h>
#include <pwd.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

#include "common/os/linux/threads.h"

namespace shaderd::os {
namespace {

namespace fs = std::filesystem;

constexpr size_t kThreadStackBytes = 2 << 20;

void raise_to_hard_limits(std::initializer_list<int> resources) {
  for (const int resource : resources) {
    rlimit limit{};
    getrlimit(resource, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(resource, &limit);
  }
}

sigset_t stop_signals() {
  sigset_t stop;
  sigemptyset(&stop);
  for (const int signal : {SIGTERM, SIGINT}) sigaddset(&stop, signal);
  return stop;
}

}  // namespace

fs::path default_cache_directory() {
  const auto usable = [](const char* path) { return path != nullptr && path[0] == '/'; };
  if (const char* cache = std::getenv("XDG_CACHE_HOME"); usable(cache)) return fs::path(cache) / "shaderd";
  if (const char* home = std::getenv("HOME"); usable(home)) return fs::path(home) / ".cache/shaderd";
  if (const passwd* user = getpwuid(geteuid()); user != nullptr && usable(user->pw_dir)) {
    return fs::path(user->pw_dir) / ".cache/shaderd";
  }
  return {};
}

size_t processor_count() {
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof cores, &cores);
  return CPU_COUNT(&cores);
}

bool is_terminal(std::FILE* stream) { return isatty(fileno(stream)) != 0; }

std::optional<FileId> id_of(const fs::path& path) {
  struct stat info {};
  return lstat(path.c_str(), &info) == 0 ? std::optional(FileId(info.st_dev, info.st_ino)) : std::nullopt;
}

Handle lock_directory(const fs::path& directory) {
  Handle opened(check_errno(open(directory.c_str(), O_RDONLY | O_CLOEXEC), "open " + directory.string()));
  flock(opened.get(), LOCK_EX);
  return opened;
}

void prepare_to_serve() {
  umask(077);
  raise_to_hard_limits({RLIMIT_NOFILE});
  set_thread_stack_size(kThreadStackBytes);
}

void shed_inherited_state() {
  raise_to_hard_limits({RLIMIT_AS, RLIMIT_CPU, RLIMIT_DATA, RLIMIT_FSIZE, RLIMIT_NPROC});
  const sched_param ordinary{};
  sched_setscheduler(0, SCHED_OTHER, &ordinary);
  setpriority(PRIO_PROCESS, 0, 0);
  std::filesystem::current_path("/");
}

std::error_code rotate_standard_error(uint64_t bytes, const fs::path& copy) {
  struct stat log {};
  if (fstat(STDERR_FILENO, &log) != 0 || !S_ISREG(log.st_mode) || std::cmp_less(log.st_size, bytes))
    return {};
  std::error_code ignored;
  copy_file("/proc/self/fd/2", copy, fs::copy_options::overwrite_existing, ignored);
  return ftruncate(STDERR_FILENO, 0) == 0 ? std::error_code() : last_error();
}

void take_over_stop_requests() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);  // a file size limit is a full disk
  std::signal(SIGCHLD, SIG_DFL);  // if our parent ignored it, workers would vanish without a status
  const sigset_t stop = stop_signals();
  pthread_sigmask(SIG_BLOCK, &stop, nullptr);
}

void request_stop() { kill(getpid(), SIGTERM); }

bool await_stop_request(std::chrono::seconds patience) {
  const sigset_t stop = stop_signals();
  const timespec timeout{.tv_sec = patience.count()};
  return sigtimedwait(&stop, nullptr, &timeout) >= 0;
}

}  // namespace shaderd::os
