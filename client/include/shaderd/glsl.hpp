// An owning C++17 handle over glsl.h, which documents every call. Starting a job throws Error for arguments
// that make no request; GL's verdict is in the result.

#ifndef SHADERD_GLSL_HPP
#define SHADERD_GLSL_HPP

#include <vector>

#include "shaderd/glsl.h"
#include "shaderd/shaderd.hpp"

namespace shaderd::client {

class GlslJob {
 public:
  static GlslJob compile(const Client& client, const shaderd_glsl_source& source) {
    return GlslJob(detail::create<shaderd_glsl_job>(shaderd_glsl_compile, client.get(), &source));
  }

  static GlslJob compile(const Client& client, uint32_t stage, std::string_view text) {
    auto source = make<shaderd_glsl_source>();
    source.stage = stage;
    source.text = text.empty() ? "" : text.data();
    source.length = text.size();
    return compile(client, source);
  }

  // `stages` stands for the program's own list.
  static GlslJob link(const Client& client, const std::vector<const GlslJob*>& stages,
                      shaderd_glsl_program program = make<shaderd_glsl_program>()) {
    std::vector<shaderd_glsl_job*> handles;
    for (const GlslJob* stage : stages) handles.push_back(stage->get());
    program.stages = handles.data();
    program.stage_count = handles.size();
    return GlslJob(detail::create<shaderd_glsl_job>(shaderd_glsl_link, client.get(), &program));
  }

  // Of a link.
  GlslJob essl(const shaderd_essl_target& target = make<shaderd_essl_target>()) const {
    return GlslJob(detail::create<shaderd_glsl_job>(shaderd_glsl_essl, get(), &target));
  }

  // Both results last as long as the job.
  const shaderd_glsl_result& wait(uint32_t flags = 0, std::chrono::microseconds timeout = {}) const noexcept {
    return *shaderd_glsl_wait(get(), flags, static_cast<uint64_t>(timeout.count()));
  }
  const shaderd_glsl_result& poll(uint32_t flags = 0) const noexcept {
    return wait(flags | SHADERD_GLSL_NO_WAIT);
  }

  void cancel() const noexcept { shaderd_glsl_cancel(get()); }

  shaderd_glsl_job* get() const noexcept { return handle_.get(); }

 private:
  explicit GlslJob(shaderd_glsl_job* handle) : handle_(handle) {}

  detail::Handle<shaderd_glsl_job, shaderd_glsl_release> handle_;
};

}  // namespace shaderd::client

#endif
