#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>

#include <csignal>

#include "daemon/server.h"
#include "daemon/socket_claim.h"

namespace shaderd::daemon {
namespace {

constexpr size_t kLogFileBytes = 8 << 20;

void start_logging(const Settings& settings) {
  if (!settings.log_file.empty()) {
    spdlog::set_default_logger(spdlog::rotating_logger_mt("file", settings.log_file, kLogFileBytes, 1));
  }
  spdlog::set_pattern("%Y-%m-%d %H:%M:%S.%e shaderd[%P] %^%l%$: %v");
  spdlog::set_level(spdlog::level::from_str(settings.log_level));
  spdlog::flush_on(spdlog::level::trace);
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

void await_stop(const sigset_t& stop, const Server& server, std::chrono::seconds idle_exit) {
  const timespec second{.tv_sec = 1};
  const bool may_idle_out = idle_exit.count() != 0;
  while (sigtimedwait(&stop, nullptr, may_idle_out ? &second : nullptr) < 0) {
    if (may_idle_out && server.idle_time() >= idle_exit) return;
  }
}

void serve(const Settings& settings) {
  umask(077);  // the socket, and caches that hold a game's code, are the user's alone
  start_logging(settings);
  const SocketClaim claim(settings.socket);
  const sigset_t stop = take_over_signals();
  const Server server(settings);
  await_stop(stop, server, settings.idle_exit);
  spdlog::info("draining");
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
