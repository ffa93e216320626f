#pragma once

#include <memory>
#include <vector>

#include "common/plan.h"
#include "daemon/engine.h"
#include "daemon/job.h"

namespace shaderd::daemon {

struct VerifiedPlan {
  static Result<std::shared_ptr<const VerifiedPlan>> parse(std::string bytes);

  std::string bytes;
  Plan plan;
};

// Under Step::Analyse: plans that guard different code, newest first, or else a refusal.
struct Analysed final : Artifact {
  static constexpr size_t kMaxPlans = 32;

  static std::shared_ptr<const Analysed> decode(std::string_view bytes);
  std::string encode() const override;
  size_t memory_bytes() const override;

  std::vector<std::shared_ptr<const VerifiedPlan>> plans;
  v1::Error refusal;
};

// Under Step::Specialise: a response that holds only its outcome.
struct Specialised final : Artifact {
  static std::shared_ptr<const Specialised> decode(std::string_view bytes);
  std::string encode() const override { return outcome.SerializeAsString(); }
  size_t memory_bytes() const override { return outcome.SpaceUsedLong(); }

  v1::RecompileResponse outcome;
};

// A valid request with its keys.
struct KeyedRequest {
  explicit KeyedRequest(v1::RecompileRequest&& valid);

  bool uses_cache() const;
  std::string variant_key(const VerifiedPlan& plan, std::string_view specialisation) const;

  v1::RecompileRequest message;
  std::string plan_key;
  std::string host_key;
};

// One request's trip to a worker. It checks what comes back, and caches what may be reused.
class RecompileJob final : public Job {
 public:
  // What the cache held under the plan key, which a new plan is added to.
  struct Known {
    std::string build_id;
    std::shared_ptr<const Analysed> plans;
  };

  // As far as the last attempt got.
  struct Findings {
    std::string build_id;
    std::shared_ptr<const VerifiedPlan> plan;
    std::string variant_key;  // if the plan ran through for this job's request
    size_t descriptors = 0;
    size_t data_words = 0;
    v1::RecompileResponse response;  // lacks plan and resources
    bool condemned = false;
  };

  // Without a variant key the job stands for all of the shader's requests, until its plan tells them apart.
  RecompileJob(Engine& engine, std::shared_ptr<const KeyedRequest> request, Known known,
               std::string_view variant_key);

  std::string begin(const std::string& build_id) override;
  std::optional<std::string> receive(v1::Report& report) override;
  void condemn(const Failure& failure) override;

  const Findings& findings() const { return findings_; }
  bool was_made_for(const KeyedRequest& request) const { return request_.get() == &request; }

 private:
  std::optional<std::string> receive_plan(std::string bytes);
  std::optional<std::string> check(const v1::RecompileResponse& response) const;
  void store() const;
  void store_plan(const CacheKey& plan_key, Labels labels) const;

  Engine& engine_;
  const std::shared_ptr<const KeyedRequest> request_;
  const Known known_;
  Findings findings_;
};

}  // namespace shaderd::daemon
