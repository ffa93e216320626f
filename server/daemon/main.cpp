#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include "common/os/service.h"
#include "daemon/grpc_door.h"
#include "daemon/socket_door.h"

namespace shaderd::daemon {
namespace {

constexpr size_t kLogFileBytes = 8 << 20;

void start_logging(const Settings& settings) {
  if (!settings.log_file.empty()) {
    spdlog::set_default_logger(
        spdlog::rotating_logger_mt("file", settings.log_file.string(), kLogFileBytes, 1));
  }
  spdlog::set_pattern("%Y-%m-%d %H:%M:%S.%e shaderd[%P] %^%l%$: %v");
  spdlog::set_level(spdlog::level::from_str(settings.log_level));
  spdlog::flush_on(spdlog::level::trace);
}

// The workers and gRPC write to the same open file, so it is copied and emptied rather than renamed.
void rotate_standard_error(const std::filesystem::path& socket) {
  if (const std::error_code failure = os::rotate_standard_error(kLogFileBytes, socket.string() + ".log.1"))
    spdlog::warn("cannot empty the log: {}", failure.message());
}

void await_stop(Dispatcher& dispatcher, const Settings& settings) {
  do {
    if (settings.on_demand) rotate_standard_error(settings.socket);
    if (settings.idle_exit.count() != 0 && dispatcher.idle_time() >= settings.idle_exit) return;
  } while (!os::await_stop_request(std::chrono::seconds(1)));
}

void serve(const Settings& settings) {
  os::prepare_to_serve();
  // It serves every game of the user's, so it keeps nothing of the one that happened to start it.
  if (settings.on_demand) os::shed_inherited_state();
  start_logging(settings);
  SocketClaim claim(settings.socket);
  os::take_over_stop_requests();

  Dispatcher dispatcher(settings.engine, os::request_stop);
  std::optional<GrpcDoor> grpc(std::in_place, dispatcher, settings);
  SocketDoor socket(dispatcher, claim,
                    {[&](os::Socket connection) { grpc->adopt(std::move(connection)); }, os::request_stop});
  spdlog::info("listening on {} with {} workers", settings.socket.string(), settings.engine.workers.count);
  await_stop(dispatcher, settings);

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
