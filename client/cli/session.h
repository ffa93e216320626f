#pragma once

#include <memory>
#include <optional>

#include "cases/case_file.h"
#include "cli/commands.h"
#include "cli/report.h"
#include "common/wire/snapshot_memory.h"
#include "library/handles.h"

namespace shaderd::v1 {
class GlslResponse;
class RecompileResponse;
}  // namespace shaderd::v1

namespace shaderd::cli {

// A client that has reached its daemon.
class Session {
 public:
  // Throws Fatal if there is no daemon.
  explicit Session(const DaemonFlags& flags);

  const std::shared_ptr<library::Client>& client() const { return client_; }
  library::Connection& connection() const { return client_->connection(); }
  library::Deadline deadline() const { return client_->deadline(0); }

  // Asks the daemon, past the client's cache, so that the report shows the daemon's own.
  RequestReport recompile(v1::RecompileRequest request, v1::RecompileResponse& response,
                          bool with_resources) const;
  RequestReport compile(v1::GlslRequest request, v1::GlslResponse& response) const;
  // Adds each of the case's GLSL requests to its report.
  void compile_glsl(const v1::Case& test, const RequestFlags& flags, CaseReport& report) const;

 private:
  std::shared_ptr<library::Client> client_;
};

v1::RecompileRequest with_flags(v1::RecompileRequest request, const RequestFlags& flags);

inline v1::RecompileRequest request_of(const v1::Case& test, int index, const RequestFlags& flags) {
  return with_flags(cases::complete_request(test, index), flags);
}

// A request drawn as an emulator would draw it: registered, and then resolved through a read callback.
class CaseDraw {
 public:
  // The request must be valid.
  CaseDraw(const Session& session, v1::RecompileRequest request);

  const shaderd_result& resolve() { return resolve(resolver_); }
  const shaderd_result& resolve(shaderd_resolver& resolver) {
    return *shaderd_resolve(&resolver, &shader_, &draw_);
  }

  const v1::RecompileRequest& request() const { return request_; }
  GuestMemory& memory() { return memory_; }

 private:
  const v1::RecompileRequest request_;
  wire::SnapshotMemory memory_;
  shaderd_shader shader_;
  shaderd_resolver resolver_;
  shaderd_draw draw_;
};

Verdict verdict_of(const shaderd_result& result);

template <typename T>
T value_or_exit(Result<T> result) {
  if (!result) throw Fatal(Exit::BadInput, result.error().message);
  return std::move(*result);
}

inline void write_or_exit(const std::filesystem::path& path, std::string_view contents) {
  if (const auto error = cases::write_file(path, contents)) throw Fatal(Exit::BadInput, error->message);
}

}  // namespace shaderd::cli
