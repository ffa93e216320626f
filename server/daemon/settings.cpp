#include "daemon/settings.h"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "common/os/files.h"
#include "common/os/process.h"
#include "common/os/service.h"

namespace shaderd::daemon {
namespace {

namespace fs = std::filesystem;

constexpr int kBadUsage = 2;
constexpr int64_t kOnDemandIdleSeconds = 600;
// Sanitizers reserve terabytes of address space.
constexpr size_t kWorkerMemory = SHADERD_SANITIZED ? 0 : size_t{4} << 30;

// Half of the cores are left to the game.
size_t default_worker_count() { return std::clamp<size_t>(os::processor_count() / 2, 2, 16); }

}  // namespace

Settings parse_command_line(int argc, char** argv) {
  Settings settings;
  EngineOptions& engine = settings.engine;
  settings.socket = os::default_socket_path();
  engine.cache_directory = os::default_cache_directory();
  engine.workers.executable = os::own_file().replace_filename("shaderd-worker") += os::kProgramSuffix;
  engine.workers.count = default_worker_count();
  engine.workers.memory_bytes = kWorkerMemory;
  double job_seconds = std::chrono::duration<double>(engine.workers.job_timeout).count();
  int64_t drain_seconds = settings.drain_timeout.count();
  int64_t idle_seconds = 0;
  bool no_cache = false;
  fs::path replacements;

  CLI::App app("Recompiles RDNA shaders to SPIR-V for its clients. Serves in the foreground.", "shaderd");
  app.set_version_flag("--version", SHADERD_VERSION);
  app.option_defaults()->always_capture_default();
  const CLI::AsSizeValue size(/*kb_is_1000=*/false);
  app.add_option("--socket", settings.socket, "The socket to listen on");
  app.add_option("--cache-dir", engine.cache_directory, "Holds the disk cache and quarantined cases")
      ->required(engine.cache_directory.empty());
  app.add_option("--workers", engine.workers.count, "How many workers to run")->check(CLI::Range(1, 256));
  app.add_option("--worker", engine.workers.executable, "The worker's executable");
  app.add_option("--worker-memory", engine.workers.memory_bytes, "A worker's memory; 0 for no limit")
      ->transform(size);
  app.add_option("--replacements", replacements,
                 "Holds modules to serve in place of others, as CONTENT_ID.spv")
      ->check(CLI::ExistingDirectory);
  app.add_option("--job-timeout", job_seconds, "Seconds of CPU time that a worker may spend on a job")
      ->check(CLI::Range(0.01, 86400.0));
  app.add_option("--queue-calls", engine.queue.calls, "How many calls may wait")
      ->check(CLI::Range(2, 1 << 20));
  app.add_option("--queue-size", engine.queue.bytes, "How many bytes waiting calls may hold")
      ->transform(size);
  app.add_option("--memory-cache", engine.cache.memory_bytes, "The memory cache's size; 0 for none")
      ->transform(size);
  app.add_option("--disk-cache", engine.cache.disk_bytes, "The disk cache's size; 0 for none")
      ->transform(size);
  app.add_flag("--no-cache", no_cache, "Turns both caches off");
  app.add_option("--drain-timeout", drain_seconds, "Seconds that calls get to finish after SIGTERM")
      ->check(CLI::Range(0, 50));
  app.add_flag("--on-demand", settings.on_demand,
               "As libshaderd starts it: sheds inherited limits, bounds its log, and exits when idle");
  const CLI::Option* idle_exit = app.add_option("--idle-exit", idle_seconds,
                                                "Exits after this many seconds without a client; 0 for never")
                                     ->check(CLI::Range(0, 1 << 30));
  app.add_option("--log-level", settings.log_level, "How much to log")
      ->check(CLI::IsMember({"debug", "info", "warning", "error", "off"}));
  app.add_option("--log-file", settings.log_file, "Logs to this file, rotated at 8 MiB, instead of stderr");

  CLI::Option* listen =
      app.add_option("--listen", settings.listen, "Also listens on HOST:PORT, with mutual TLS");
  for (CLI::Option* file :
       {app.add_option("--tls-cert", settings.tls_certificate, "The daemon's certificate chain, in PEM"),
        app.add_option("--tls-key", settings.tls_key, "Its private key"),
        app.add_option("--tls-client-ca", settings.tls_client_authority,
                       "Who must have signed a client's certificate")}) {
    file->check(CLI::ExistingFile)->needs(listen);
    listen->needs(file);
  }

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    std::exit(app.exit(error) == 0 ? 0 : kBadUsage);
  }
  if (no_cache) engine.cache = {0, 0};
  if (!replacements.empty()) engine.workers.arguments = {os::text_of(fs::absolute(replacements))};
  if (settings.on_demand) {
    if (idle_exit->empty()) idle_seconds = kOnDemandIdleSeconds;
    // It leaves the game's directory.
    for (fs::path* path : {&settings.socket, &settings.log_file, &settings.tls_certificate, &settings.tls_key,
                           &settings.tls_client_authority, &engine.workers.executable}) {
      if (!path->empty()) *path = fs::absolute(*path);
    }
  }
  engine.cache_directory = fs::absolute(engine.cache_directory);
  engine.workers.job_timeout = std::chrono::milliseconds(std::llround(job_seconds * 1000));
  settings.drain_timeout = std::chrono::seconds(drain_seconds);
  settings.idle_exit = std::chrono::seconds(idle_seconds);
  return settings;
}

}  // namespace shaderd::daemon
