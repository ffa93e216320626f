#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <vector>

#include "library/client.h"
#include "shaderd/glsl.h"
#include "shaderd/v1/glsl.pb.h"

namespace shaderd::library {

// One GLSL step in the background. Its handle keeps the client alive. The job itself must not, since the
// connection's thread may be the last to let go of it.
class GlslJob final : public Listener, public std::enable_shared_from_this<GlslJob> {
 public:
  using Jobs = std::vector<std::shared_ptr<GlslJob>>;

  // The request is valid, and stands alone. It depends on `parents` only in being cancelled with them.
  GlslJob(Client& client, v1::GlslRequest request, Jobs parents);

  void start();
  const shaderd_glsl_result& wait(uint32_t flags, uint64_t timeout_us);
  // With the jobs that depend on it.
  void cancel();
  // Alone.
  void abandon();

  const v1::GlslRequest& request() const { return *request_; }

 private:
  // Returns false if this job has been cancelled.
  bool adopt(const std::shared_ptr<GlslJob>& dependent);
  void receive(std::string_view reply, bool last) override;
  void fail(Error error) noexcept override;
  void end(std::shared_ptr<const shaderd_glsl_result> outcome, uint32_t source);

  Client& client_;
  const std::shared_ptr<const v1::GlslRequest> request_;
  const Jobs parents_;
  const Cache::Handle place_;
  CallGroup call_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<std::weak_ptr<GlslJob>> dependents_;
  // Each is set once.
  std::shared_ptr<const shaderd_glsl_result> preview_;
  std::shared_ptr<const shaderd_glsl_result> outcome_;
  shaderd_glsl_result result_{};  // the outcome, with this job's source
};

}  // namespace shaderd::library
