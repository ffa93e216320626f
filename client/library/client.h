#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

#include "library/cache.h"
#include "library/completions.h"
#include "library/connection.h"
#include "library/recorder.h"

namespace shaderd::v1 {
class CallOptions;
class Pipeline;
}  // namespace shaderd::v1

namespace shaderd::library {

struct ClientOptions {
  Endpoint endpoint;
  bool no_cache = false;
  size_t cache_bytes = 256 << 20;
  uint64_t timeout_us = 30'000'000;
  std::string game;
  std::filesystem::path record_directory;
};

// A response that has been checked.
struct Answer {
  const Error* error() const { return outcome->error ? &outcome->error->error() : nullptr; }
  bool failed_with(ErrorCode code) const { return error() != nullptr && error()->code == code; }

  std::shared_ptr<const KnownPlan> plan;  // null if analysis failed
  std::shared_ptr<const Outcome> outcome;
  uint32_t source = SHADERD_SOURCE_COMPILED;
  bool plan_cached = false;
  bool outcome_cached = false;
};

Answer answer_of(Error error);

// What a process's shaders and resolvers share.
class Client {
 public:
  explicit Client(ClientOptions options);

  Cache& cache() { return cache_; }
  Connection& connection() { return connection_; }
  Recorder* recorder() { return recorder_.get(); }
  Completions& completions() { return completions_; }
  // How many calls in the background have yet to end, GLSL's aside.
  std::atomic<uint64_t>& in_background() { return in_background_; }
  const ClientOptions& options() const { return options_; }

  // Zero stands for the client's own time-out.
  Deadline deadline(uint64_t timeout_us) const;
  void fill(v1::CallOptions& call) const;

  // The cache's key for a valid request.
  static std::string key_of(const v1::RecompileRequest& request);

  // Checks a response, and caches as much of it as may be reused.
  Answer accept(const Cache::Handle& shader, const v1::RecompileResponse& response);

  // `like` is as in PreloadRequest. Returns how many variants were loaded.
  Result<uint32_t> preload(const v1::RecompileRequest& like, Deadline deadline);

  // Either may hear of one twice, since the next daemon sends again what one that died has sent.
  struct Preloaded {
    std::function<void(const Answer&, std::string_view reply)> variant;
    std::function<void(const v1::Pipeline&)> pipeline;  // if set, the call is for a catalogue
  };
  std::optional<Error> preload(const v1::RecompileRequest& like, Deadline deadline,
                               const Preloaded& preloaded);

 private:
  const ClientOptions options_;
  Cache cache_;
  const std::unique_ptr<Recorder> recorder_;
  Completions completions_;
  std::atomic<uint64_t> in_background_ = 0;
  Connection connection_;  // last, since its thread uses the rest
};

}  // namespace shaderd::library
