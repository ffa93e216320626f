#include "daemon/engine.h"

#include <spdlog/spdlog.h>

namespace shaderd::daemon {

Engine::Engine(const EngineOptions& options, Supervisor::BuildListener on_build)
    : on_build_(std::move(on_build)),
      cache_(options.cache_directory, options.cache),
      quarantine_(options.cache_directory / "quarantine",
                  {static_cast<uint64_t>(options.workers.job_timeout.count()), options.workers.memory_bytes}),
      scheduler_(options.queue),
      supervisor_(options.workers, scheduler_, [this](const std::string& build_id) { turn_over(build_id); }) {
}

std::string Engine::build_id() const {
  const std::scoped_lock lock(mutex_);
  return build_id_;
}

// Every key holds its build id, so a call that straddles this cannot mix two builds.
void Engine::turn_over(const std::string& build_id) {
  spdlog::info("the workers' build is {}", build_id);
  cache_.turn_over();
  quarantine_.turn_over(build_id);
  {
    const std::scoped_lock lock(mutex_);
    build_id_ = build_id;
  }
  if (on_build_) on_build_(build_id);
}

void Engine::report(v1::StatusResponse& out) {
  scheduler_.report(*out.mutable_queue());
  supervisor_.report(out);
  cache_.report(out);
  out.set_quarantined(quarantine_.list().size());
  out.set_build_id(build_id());
}

}  // namespace shaderd::daemon
