#include "daemon/glsl.h"

#include "common/wire/convert.h"
#include "common/wire/glsl.h"
#include "daemon/call.h"
#include "shaderd/v1/case.pb.h"

namespace shaderd::daemon {
namespace {

v1::GlslResponse glsl_failure(const Error& error) {
  v1::GlslResponse response;
  response.set_last(true);
  wire::to_proto(error, *response.mutable_error());
  return response;
}

std::optional<std::string> check_glsl_outcome(const v1::GlslResponse& response) {
  if (const auto invalid = wire::validate(response)) return invalid->message;
  if (response.has_error() && !comes_from_worker(response.error().code()))
    return "its error is not a worker's";
  return std::nullopt;
}

// What one step yields. A link's preview is one of these too.
struct GlslOutcome final : Artifact {
  explicit GlslOutcome(v1::GlslResponse outcome) : response(std::move(outcome)) {}

  static std::shared_ptr<const GlslOutcome> decode(std::string_view bytes) {
    v1::GlslResponse stored;
    if (!stored.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) || check_glsl_outcome(stored))
      return nullptr;
    return std::make_shared<const GlslOutcome>(std::move(stored));
  }
  std::string encode() const override { return response.SerializeAsString(); }
  size_t memory_bytes() const override { return response.SpaceUsedLong(); }

  const v1::GlslResponse response;
};

// A step's key is the message that its worker gets, so nothing that it depends on can be left out.
struct GlslStep {
  Step step;
  std::string key;
};

class GlslJob final : public Job {
 public:
  GlslJob(Engine& engine, std::shared_ptr<const v1::GlslRequest> request, GlslStep step)
      : engine_(engine), request_(std::move(request)), step_(std::move(step)) {
    if (!request_->call().no_cache()) key = CacheKey::prefix({}, step_.step) + step_.key;
  }

  std::string begin(const std::string& build_id) override {
    response_.Clear();
    response_.set_build_id(build_id);
    has_previewed_ = false;
    v1::Task task;
    step_.step == Step::Essl ? task.mutable_essl()->ParseFromString(step_.key)
                             : task.mutable_glsl()->ParseFromString(step_.key);
    return task.SerializeAsString();
  }

  std::optional<std::string> receive(v1::Report& report) override {
    if (!report.has_glsl()) return "it is of another kind";
    v1::GlslResponse& response = *report.mutable_glsl();
    if (auto lie = check_glsl_outcome(response)) return lie;
    response.DiscardUnknownFields();
    response.set_last(report.last());
    response.set_build_id(response_.build_id());
    response.clear_cache();
    if (!report.last()) {
      if (step_.step != Step::Link || response.has_error() || std::exchange(has_previewed_, true))
        return "it is out of order";
      engine_.scheduler().preview(*this, std::make_shared<const GlslOutcome>(std::move(response)));
      return std::nullopt;
    }
    if (!response.has_error() && ((step_.step == Step::Link && response.modules().empty()) ||
                                  (step_.step == Step::Essl && response.essl().empty()))) {
      return "it has neither a result nor an error";
    }
    response_ = response;
    if (response.reusable() && !request_->call().no_cache()) {
      response.clear_compile_us();
      response.clear_tools_us();
      engine_.cache().insert(cache_key(), std::make_shared<const GlslOutcome>(std::move(response)), {});
    }
    return std::nullopt;
  }

  void condemn(const Failure& failure) override {
    v1::Case replay;
    v1::GlslRequest& request = *replay.add_glsl() = *request_;
    request.clear_call();
    if (step_.step != Step::Essl) request.clear_essl();
    const char* name = step_.step == Step::Compile ? "compile" : step_.step == Step::Link ? "link" : "essl";
    wire::to_proto(engine_.quarantine().add(cache_key(), name, failure, replay), *response_.mutable_error());
  }

  const v1::GlslResponse& response() const { return response_; }

 private:
  CacheKey cache_key() const { return {response_.build_id(), step_.step, step_.key}; }

  Engine& engine_;
  const std::shared_ptr<const v1::GlslRequest> request_;
  const GlslStep step_;
  v1::GlslResponse response_;
  bool has_previewed_ = false;
};

// Takes a request through its one or two steps. It is one waiter throughout, so a call that is cancelled
// during its link never starts on its ESSL.
class GlslCall final : public Waiter, public std::enable_shared_from_this<GlslCall> {
 public:
  GlslCall(Engine& engine, std::shared_ptr<const v1::GlslRequest> request, Caller who, GlslReply reply)
      : Waiter(std::move(who)), engine_(engine), request_(std::move(request)), reply_(std::move(reply)) {}

  void start() {
    build_id_ = engine_.build_id();
    link_.reset();
    v1::GlslRequest first = *request_;
    first.clear_essl();
    look_up({first.has_link() ? Step::Link : Step::Compile, wire::glsl_key(std::move(first))});
  }

  void previewed(const Artifact& preview) override {
    send(static_cast<const GlslOutcome&>(preview).response);
  }

  void finished(const Job& job) override {
    const v1::GlslResponse& response = static_cast<const GlslJob&>(job).response();
    if (response.build_id() != engine_.build_id() || (link_ && response.build_id() != build_id_))
      return start();
    build_id_ = response.build_id();
    proceed(response);
  }

  void refused(const Error& error) override { finish(glsl_failure(error)); }

 private:
  void look_up(GlslStep step) {
    const CacheKey key(build_id_, step.step, step.key);
    const auto found =
        request_->call().no_cache() ? Cache::Found<GlslOutcome>() : engine_.cache().find<GlslOutcome>(key);
    if (found.artifact) {
      v1::GlslResponse response = found.artifact->response;
      response.set_cache(found.level);
      return proceed(std::move(response));
    }
    if (const auto barred = engine_.quarantine().check(key)) return refused(*barred);
    if (link_) send(*link_);
    engine_.scheduler().submit(shared_from_this(),
                               std::make_shared<GlslJob>(engine_, request_, std::move(step)));
  }

  // The ESSL's key is the modules, so programs that link to the same ones share it.
  void proceed(v1::GlslResponse response) {
    if (link_ || response.has_error() || !request_->has_essl()) return finish(std::move(response));
    v1::EsslTask task;
    task.mutable_modules()->Swap(response.mutable_modules());
    *task.mutable_target() = wire::canonical(request_->essl());
    link_ = std::move(response);
    link_->set_last(false);
    look_up({Step::Essl, task.SerializeAsString()});
  }

  void finish(v1::GlslResponse response) {
    if (link_) {
      response.set_log(link_->log());
      *response.mutable_reflection() = link_->reflection();
      response.mutable_warnings()->MergeFrom(link_->warnings());
      response.set_compile_us(response.compile_us() + link_->compile_us());
      response.set_tools_us(response.tools_us() + link_->tools_us());
      response.set_reusable(response.reusable() && link_->reusable());
    }
    response.set_last(true);
    response.set_build_id(build_id_);
    send(std::move(response));
  }

  // A preview can come from another thread, or from a second attempt.
  void send(v1::GlslResponse response) {
    const std::scoped_lock lock(mutex_);
    if (response.last()) return std::exchange(reply_, nullptr)(std::move(response));
    if (reply_ && !std::exchange(has_previewed_, true)) reply_(std::move(response));
  }

  Engine& engine_;
  const std::shared_ptr<const v1::GlslRequest> request_;
  std::string build_id_;
  std::optional<v1::GlslResponse> link_;  // while the ESSL is awaited

  std::mutex mutex_;
  GlslReply reply_;
  bool has_previewed_ = false;
};

}  // namespace

std::shared_ptr<Waiter> compile_glsl(Engine& engine, v1::GlslRequest&& request, std::string_view connection,
                                     Clock::time_point deadline, GlslReply reply) {
  if (const auto invalid = wire::validate(request)) {
    reply(glsl_failure(*invalid));
    return nullptr;
  }
  // The sources are held again in the step's key and the job's.
  Caller caller = caller_of(request.call(), connection, deadline, 3 * request.ByteSizeLong());
  auto call = std::make_shared<GlslCall>(engine, std::make_shared<const v1::GlslRequest>(std::move(request)),
                                         std::move(caller), std::move(reply));
  call->start();
  return call;
}

}  // namespace shaderd::daemon
