#pragma once

#include "common/wire/runtime.h"
#include "library/local_link.h"

namespace shaderd::v1 {
class GlslRequest;
class GlslResponse;
class RecompileRequest;
class RecompileResponse;
}  // namespace shaderd::v1

namespace shaderd::library {

struct Endpoint {
  LocalEndpoint local;
  // If it is set, it takes the local daemon's place, and no call can run in the background.
  std::shared_ptr<Transport> remote;
};

// The daemon's calls. None outlasts its deadline, and one whose daemon goes away is repeated on the next.
class Connection {
 public:
  Connection(Endpoint endpoint, LocalLink::BuildListener on_build);
  ~Connection();

  // Null for a remote daemon.
  LocalLink* local() { return local_.get(); }
  std::optional<Error> connect(Deadline deadline);
  void cancel(CallGroup& group) noexcept;

  // `receive` may hear some replies again, from the next daemon.
  std::optional<Error> call(const Call& call, const Transport::Receive& receive);

  // Keeps the last reply.
  std::optional<Error> call(const Call& call, auto& response) requires requires { response.Clear(); }
  {
    bool parsed = false;
    const std::optional<Error> failure =
        this->call(call, [&](std::string_view reply) { parsed = wire::parse(reply, response); });
    return failure || parsed ? failure : bad_response("it is malformed");
  }

  std::optional<Error> call(wire::Method method, const auto& request, auto& response, Deadline deadline) {
    return call({method, serialised(request), deadline}, response);
  }

  struct RecompileOptions {
    const CallGroup* group = nullptr;
    bool with_resources = false;  // otherwise the response may lack them
  };
  // In these, a failure of the call itself becomes the response's error.
  void recompile(const v1::RecompileRequest&, v1::RecompileResponse&, Deadline, RecompileOptions);
  void compile_glsl(const v1::GlslRequest&, v1::GlslResponse&, Deadline);

  // Never waits: the request is held until a daemon can take it. The listener must keep the group alive.
  void start(const v1::RecompileRequest&, Deadline, const Ticket&, std::shared_ptr<Listener>);
  void start(const v1::GlslRequest&, const CallGroup&, std::shared_ptr<Listener>);

  static std::shared_ptr<const std::string> serialised(const auto& request) {
    return std::make_shared<const std::string>(request.SerializeAsString());
  }

 private:
  const LocalLink::BuildListener on_build_;
  const std::shared_ptr<Transport> remote_;
  std::unique_ptr<LocalLink> local_;
};

}  // namespace shaderd::library
