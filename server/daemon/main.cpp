#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

#include "common/os/process.h"
#include "daemon/grpc_door.h"
#include "daemon/socket_door.h"

namespace shaderd::daemon {
namespace {

constexpr size_t kLogFileBytes = 8 << 20;
constexpr size_t kThreadStackBytes = 2 << 20;

void start_logging(const Settings& settings) {
  if (!settings.log_file.empty()) {
    spdlog::set_default_logger(spdlog::rotating_logger_mt("file", settings.log_file, kLogFileBytes, 1));
  }
  spdlog::set_pattern("%Y-%m-%d %H:%M:%S.%e shaderd[%P] %^%l%$: %v");
  spdlog::set_level(spdlog::level::from_str(settings.log_level));
  spdlog::flush_on(spdlog::level::trace);
}

// The workers and gRPC write to the same open file, so it is copied and emptied rather than renamed.
void rotate_standard_error(const std::filesystem::path& socket) {
  struct stat log {};
  if (fstat(STDERR_FILENO, &log) != 0 || !S_ISREG(log.st_mode) || log.st_size < off_t{kLogFileBytes}) return;
  std::error_code ignored;
  copy_file("/proc/self/fd/2", socket.string() + ".log.1", std::filesystem::copy_options::overwrite_existing,
            ignored);
  if (ftruncate(STDERR_FILENO, 0) != 0) spdlog::warn("cannot empty the log: {}", os::last_error().message());
}

void raise_to_hard_limits(std::initializer_list<int> resources) {
  for (const int resource : resources) {
    rlimit limit{};
    getrlimit(resource, &limit);
    limit.rlim_cur = limit.rlim_max;
    setrlimit(resource, &limit);
  }
}

// The daemon serves every game of the user's, so it keeps nothing of the one that happened to start it.
void shed_inherited_state() {
  raise_to_hard_limits({RLIMIT_AS, RLIMIT_CPU, RLIMIT_DATA, RLIMIT_FSIZE, RLIMIT_NPROC});
  const sched_param ordinary{};
  sched_setscheduler(0, SCHED_OTHER, &ordinary);
  setpriority(PRIO_PROCESS, 0, 0);
  std::filesystem::current_path("/");
}

// Call this before any thread starts, so that all of them inherit the mask.
sigset_t take_over_signals() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);  // a file size limit is a full disk
  std::signal(SIGCHLD, SIG_DFL);  // if our parent ignored it, workers would vanish without a status
  sigset_t stop;
  sigemptyset(&stop);
  for (const int signal : {SIGTERM, SIGINT}) sigaddset(&stop, signal);
  pthread_sigmask(SIG_BLOCK, &stop, nullptr);
  return stop;
}

void await_stop(const sigset_t& stop, Dispatcher& dispatcher, const Settings& settings) {
  const timespec second{.tv_sec = 1};
  do {
    if (settings.on_demand) rotate_standard_error(settings.socket);
    if (settings.idle_exit.count() != 0 && dispatcher.idle_time() >= settings.idle_exit) return;
  } while (sigtimedwait(&stop, nullptr, &second) < 0);
}

void serve(const Settings& settings) {
  umask(077);  // the socket, and caches that hold a game's code, are the user's alone
  if (settings.on_demand) shed_inherited_state();
  raise_to_hard_limits({RLIMIT_NOFILE});
  os::set_thread_stack_size(kThreadStackBytes);
  start_logging(settings);
  SocketClaim claim(settings.socket);
  const sigset_t stop = take_over_signals();
  const auto ask_to_stop = [] { kill(getpid(), SIGTERM); };

  Dispatcher dispatcher(settings.engine, ask_to_stop);
  std::optional<GrpcDoor> grpc(std::in_place, dispatcher, settings);
  SocketDoor socket(dispatcher, claim,
                    {[&](os::Handle connection) { grpc->adopt(std::move(connection)); }, ask_to_stop});
  spdlog::info("listening on {} with {} workers", settings.socket.string(), settings.engine.workers.count);
  await_stop(stop, dispatcher, settings);

  spdlog::info("draining");
  grpc->report_not_serving();
  socket.close(Clock::now() + settings.drain_timeout);
  dispatcher.end_watches();
  grpc.reset();
}

}  // namespace
}  // namespace shaderd::daemon

int main(int argc, char** argv) {
  spdlog::set_default_logger(spdlog::stderr_color_mt("stderr"));
  try {
    shaderd::daemon::serve(shaderd::daemon::parse_command_line(argc, argv));
  } catch (const std::exception& failure) {
    spdlog::critical("{}", failure.what());
    return 1;
  }
  spdlog::info("stopped");
  return 0;
}
