#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <span>

#include "library/background.h"
#include "library/miss.h"

namespace shaderd::library {

// A registered shader, and the way from a miss to an answer.
//
// That takes several calls. The first brings the plan, which shows what memory the second must carry, and
// each level of callee code takes one more. With a variant, the evaluator is left holding the draw's
// resources.
class Shader {
 public:
  // The request must be valid. What it says about one draw is ignored.
  Shader(std::shared_ptr<Client> client, v1::RecompileRequest request, const Shader* twin_of = nullptr);
  ~Shader();

  const Client& client() const { return *client_; }
  const Cache::Handle& cached() const { return registered_->place; }
  const v1::RecompileRequest& request() const { return *registered_->request; }
  std::span<const uint32_t> code() const { return code_; }
  std::span<const uint32_t> back_code() const { return back_code_; }
  uint32_t user_data_count() const { return user_data_count_; }

  Answer fetch(const Miss& miss);
  // Takes the next step without waiting.
  std::optional<Answer> poll(const Miss& miss) { return background_.poll(miss); }

  // The same shader with its constants loaded on the GPU, for draws in which the CPU's copy is stale. Null if
  // this one loads them there already.
  Shader* twin();

  void prepare();
  Result<uint32_t> preload(uint64_t timeout_us);
  void cancel() noexcept { client_->connection().cancel(registered_->calls->group); }

 private:
  const std::shared_ptr<Client> client_;
  const std::shared_ptr<Registration> registered_;
  const std::span<const uint32_t> code_;
  const std::span<const uint32_t> back_code_;
  const uint32_t user_data_count_;

  // Away from what warm draws read.
  alignas(64) Background background_;
  std::atomic<bool> was_prepared_ = false;
  std::mutex twin_mutex_;
  std::unique_ptr<Shader> owned_twin_;
  std::atomic<Shader*> twin_ = nullptr;
};

}  // namespace shaderd::library
