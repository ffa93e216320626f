#pragma once

#include <memory>

#include "library/client.h"

namespace shaderd::library {

// A handle's calls, which are cancelled together and are reported as its own.
struct HandleCalls {
  HandleCalls(Client& client, Shader& shader) : notice(client.completions(), shader) {}

  CallGroup group;
  Completions::Notice notice;
};

// What a shader's handle shares with its calls in the background, which may outlive it. It must not keep the
// client alive, since the client's own thread may be the last to let go of it.
struct Registration {
  Registration(Client& owner, v1::RecompileRequest valid, std::shared_ptr<HandleCalls> of_handle);
  ~Registration();

  // Checks a response, records it, and caches as much of it as may be reused.
  Answer accept(const v1::RecompileRequest& asked, const v1::RecompileResponse& response) const;

  // Unless this throws, the listener has to end the call in one of the two ways below.
  void start_call(const v1::RecompileRequest& asked, Deadline deadline, const Ticket& ticket,
                  std::shared_ptr<Listener> listener) const;
  // The compile is over, and the program hears of it.
  void finish_call() const noexcept;
  // Another call has taken the compile over.
  void hand_call_on() const noexcept { --client.in_background(); }

  Client& client;
  const Cache::Handle place;
  // With no memory, and this client's call options.
  const std::unique_ptr<const v1::RecompileRequest> request;
  const std::shared_ptr<HandleCalls> calls;
};

}  // namespace shaderd::library
