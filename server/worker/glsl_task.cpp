#include "worker/glsl_task.h"

#include <fmt/core.h>

#include "common/wire/convert.h"
#include "glsl/front_end.h"
#include "shaderd/v1/worker.pb.h"
#include "worker/spirv_tools.h"
#include "worker/timing.h"

namespace shaderd::worker {
namespace {

// One step's way through the worker, and the report that it gathers.
class GlslRun {
 public:
  explicit GlslRun(Progress& progress) : progress_(progress) { response_.set_reusable(true); }

  void compile(const v1::GlslRequest& request) {
    record(pass("glsl-compile", [&] { return glsl::compile(request.compile(), request.limits()); }));
  }

  void link(const v1::GlslRequest& request) {
    glsl::Program program;
    record(pass("glsl-link", [&] {
      return program.link(request.link(), request.limits(), *response_.mutable_reflection());
    }));
    if (response_.has_error()) return response_.clear_reflection();
    progress_.send(report_);

    Result<std::vector<v1::GlslModule>> modules = pass("glsl-lower", [&] { return program.lower(); });
    if (!modules) return fail(modules.error());
    if (const auto error =
            timed(tools_us_, [&] { return finish_modules(*modules, request.link().optimise()); }))
      return fail(*error);
    for (v1::GlslModule& module : *modules) *response_.add_modules() = std::move(module);
  }

  void translate(const v1::EsslTask& task) {
    auto sources = pass("essl", [&] { return glsl::to_essl(task.modules(), task.target()); });
    if (!sources) return fail(sources.error());
    for (v1::EsslSource& source : *sources) *response_.add_essl() = std::move(source);
  }

  void send_last() {
    if (const size_t bytes = response_.ByteSizeLong(); bytes > kModuleBytes) {
      response_.Clear();
      fail({ErrorCode::LimitExceeded,
            fmt::format("the result has {} bytes; the limit is {}", bytes, kModuleBytes)});
    }
    response_.set_compile_us(compile_us_);
    response_.set_tools_us(tools_us_);
    report_.set_last(true);
    progress_.send(report_);
  }

 private:
  template <typename Work>
  std::invoke_result_t<Work> pass(const char* name, Work work) {
    progress_.begin_pass(name);
    return timed(compile_us_, work);
  }

  void record(const glsl::Verdict& verdict) {
    response_.set_log(verdict.log);
    if (verdict.error) fail(*verdict.error);
  }

  void fail(const Error& error) { wire::to_proto(error, *response_.mutable_error()); }

  std::optional<Error> finish_modules(std::vector<v1::GlslModule>& modules, bool optimise) {
    SpirvTools tools;
    for (v1::GlslModule& module : modules) {
      std::vector<uint32_t> words(module.spirv().begin(), module.spirv().end());
      const SpirvTools::Outcome outcome = tools.finish(words, optimise, progress_);
      if (outcome.error) return outcome.error;
      if (outcome.warning) response_.add_warnings(*outcome.warning);
      if (!outcome.reusable) response_.set_reusable(false);
      module.mutable_spirv()->Assign(words.begin(), words.end());
    }
    return std::nullopt;
  }

  Progress& progress_;
  v1::Report report_;
  v1::GlslResponse& response_ = *report_.mutable_glsl();
  double compile_us_ = 0;
  double tools_us_ = 0;
};

}  // namespace

void run_glsl(const v1::GlslRequest& request, Progress& progress) {
  GlslRun run(progress);
  request.has_link() ? run.link(request) : run.compile(request);
  run.send_last();
}

void run_essl(const v1::EsslTask& task, Progress& progress) {
  GlslRun run(progress);
  run.translate(task);
  run.send_last();
}

}  // namespace shaderd::worker
