#pragma once

#include <filesystem>
#include <mutex>

#include "daemon/cache.h"
#include "daemon/quarantine.h"
#include "daemon/scheduler.h"
#include "daemon/supervisor.h"

namespace shaderd::daemon {

struct EngineOptions {
  std::filesystem::path cache_directory;
  WorkerOptions workers;
  QueueLimits queue;
  CacheOptions cache;
};

// What every kind of job shares.
class Engine {
 public:
  // `on_build` hears of each build after the caches and the quarantine have turned over to it.
  explicit Engine(const EngineOptions& options, Supervisor::BuildListener on_build = {});

  // Empty until the supervisor is ready.
  std::string build_id() const;
  void report(v1::StatusResponse& out);

  Cache& cache() { return cache_; }
  Quarantine& quarantine() { return quarantine_; }
  Scheduler& scheduler() { return scheduler_; }
  Supervisor& supervisor() { return supervisor_; }

 private:
  void turn_over(const std::string& build_id);

  const Supervisor::BuildListener on_build_;
  mutable std::mutex mutex_;
  std::string build_id_;
  Cache cache_;
  Quarantine quarantine_;
  Scheduler scheduler_;
  Supervisor supervisor_;  // last, since its threads use the rest
};

}  // namespace shaderd::daemon
