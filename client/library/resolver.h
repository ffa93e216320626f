#pragma once

#include <memory>

#include "common/evaluator.h"
#include "library/shader.h"

namespace shaderd::library {

// One thread's draws. A result stays valid until the next.
class Resolver {
 public:
  explicit Resolver(std::shared_ptr<Client> client) : client_(std::move(client)), reader_(client_->cache()) {}

  const shaderd_result& resolve(Shader& shader, const shaderd_draw& draw);
  const shaderd_result& fail(Error error);

 private:
  enum class StaleRanges : bool { Omitted, Listed };

  const shaderd_result& look_up(Shader& shader, const shaderd_draw& draw, StaleRanges ranges);
  const shaderd_result& work_round_stale_memory(Shader& shader, const shaderd_draw& draw);
  const shaderd_result& hit(const Outcome& outcome);
  const shaderd_result& miss(Shader& shader, const Miss& miss);
  const shaderd_result& give(const Outcome& outcome, uint32_t source);

  const std::shared_ptr<Client> client_;
  Cache::Reader reader_;
  Evaluator evaluator_;
  std::shared_ptr<const Outcome> fetched_;
  shaderd_result result_{};
};

}  // namespace shaderd::library
