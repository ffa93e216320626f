#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "common/error.h"
#include "library/deadline.h"
#include "library/launcher.h"

namespace shaderd::v1 {
class ClearQuarantineRequest;
class ClearQuarantineResponse;
class EchoRequest;
class EchoResponse;
class GlslRequest;
class GlslResponse;
class KnownVariant;
class ListQuarantineRequest;
class ListQuarantineResponse;
class PreloadRequest;
class RecompileRequest;
class RecompileResponse;
class RestartWorkersRequest;
class RestartWorkersResponse;
class StatusRequest;
class StatusResponse;
}  // namespace shaderd::v1

namespace shaderd::library {

// A daemon's TCP listener, and the PEM text for mutual TLS.
struct Remote {
  std::string address;
  std::string authority_certificate;
  std::string certificate;
  std::string key;
};

struct Endpoint {
  std::filesystem::path socket;  // empty: the user's daemon
  std::optional<Remote> remote;
  std::optional<DaemonCommand> start;  // what to run where nothing answers on the socket
};

// Calls that are cancelled together.
class CallGroup {
 private:
  friend class Connection;
  std::atomic<uint64_t> cancellations_{0};
};

// The way to the daemon, and the one place that uses gRPC. A thread of its own connects, checks versions and
// watches the build id. It reconnects whenever it can, but starts a daemon only when a call needs one.
// No call outlasts its deadline, and one whose daemon goes away is repeated on the next.
class Connection {
 public:
  using BuildListener = std::function<void(std::string_view build_id)>;
  // A failure of the call itself becomes the response's error.
  using Completion = std::function<void(v1::RecompileResponse&)>;
  using GlslListener = std::function<void(v1::GlslResponse&)>;

  explicit Connection(Endpoint endpoint, BuildListener on_build = {});
  ~Connection();

  bool connected() const;
  // False in a child of the process that made it, where every call fails.
  bool usable() const;
  std::optional<Error> connect(Deadline deadline);

  struct RecompileOptions {
    const CallGroup* group = nullptr;
    bool with_resources = false;  // otherwise the response may lack them
  };
  void recompile(const v1::RecompileRequest&, v1::RecompileResponse&, Deadline, RecompileOptions);
  // Never waits. While there is no daemon it sends nothing, and gives false or the reason.
  Result<bool> start_recompile(const v1::RecompileRequest&, Deadline, const CallGroup&, Completion);

  // Gives the last response.
  void compile_glsl(const v1::GlslRequest&, v1::GlslResponse&, Deadline);
  // Never waits, and has no deadline: the request is held until a daemon can take it. The listener hears each
  // response on some thread, up to one marked `last`.
  void start_glsl(std::shared_ptr<const v1::GlslRequest>, const CallGroup&, GlslListener);

  void cancel(CallGroup& group);

  std::optional<Error> preload(const v1::PreloadRequest&, Deadline,
                               const std::function<void(const v1::KnownVariant&)>& receive);

  std::optional<Error> call(const v1::StatusRequest&, v1::StatusResponse&, Deadline);
  std::optional<Error> call(const v1::RestartWorkersRequest&, v1::RestartWorkersResponse&, Deadline);
  std::optional<Error> call(const v1::ListQuarantineRequest&, v1::ListQuarantineResponse&, Deadline);
  std::optional<Error> call(const v1::ClearQuarantineRequest&, v1::ClearQuarantineResponse&, Deadline);
  std::optional<Error> call(const v1::EchoRequest&, v1::EchoResponse&, Deadline);

 private:
  class Link;
  std::unique_ptr<Link> link_;
};

}  // namespace shaderd::library
