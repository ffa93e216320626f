#pragma once

#include <condition_variable>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/evaluator.h"
#include "library/client.h"

namespace shaderd::library {

// A draw that the cache could not serve.
struct Miss {
  const shaderd_draw& draw;
  const DrawInputs& inputs;
  GuestMemory& memory;
  Evaluator& evaluator;
  // The cached plan that fits, if there is one. The evaluator has just run it.
  const KnownPlan* plan;
};

// A registered shader, and the way from a miss to an answer.
//
// That takes several calls. The first brings the plan, which shows what memory the second must carry, and
// each level of callee code takes one more. With a variant, the evaluator is left holding the draw's
// resources.
class Shader {
 public:
  static constexpr size_t kJobs = 256;

  // The request must be valid. What it says about one draw is ignored.
  Shader(std::shared_ptr<Client> client, v1::RecompileRequest request);
  ~Shader();

  const Client& client() const { return *client_; }
  const Cache::Handle& cached() const { return cached_; }
  std::span<const uint32_t> code() const { return code_; }
  std::span<const uint32_t> back_code() const { return back_code_; }
  uint32_t user_data_count() const { return user_data_count_; }

  Answer fetch(const Miss& miss);
  // Takes the next step without waiting. Guest memory can be read only during a draw, so each call to the
  // daemon starts from one.
  std::optional<Answer> poll(const Miss& miss);

  Result<uint32_t> preload(uint64_t timeout_us);
  void cancel();

 private:
  struct Job {
    std::vector<AddressRange> wanted;  // what its request carries
    int round = 0;
    bool warm_up = false;
    std::optional<Answer> answer;
  };

  v1::RecompileRequest request_for(const Miss& miss) const;
  Answer accept(const v1::RecompileRequest& request, const v1::RecompileResponse& response);
  std::optional<Answer> start(const std::string& key, Job job, const Miss& miss);
  void finish(const std::string& key, const v1::RecompileRequest&, const v1::RecompileResponse&) noexcept;

  const std::shared_ptr<Client> client_;
  const Cache::Handle cached_;
  const std::unique_ptr<v1::RecompileRequest> request_;
  const std::span<const uint32_t> code_;
  const std::span<const uint32_t> back_code_;
  const uint32_t user_data_count_;

  // Away from what warm draws read.
  alignas(64) std::mutex mutex_;
  std::condition_variable idle_;
  CallGroup calls_;
  size_t calls_in_flight_ = 0;
  std::map<std::string, Job> jobs_;  // by plan and specialisation; the empty key is for the plan itself
};

}  // namespace shaderd::library
