#pragma once

#include <memory>

#include "library/client.h"

namespace shaderd::library {

// What a shader's handle shares with its calls in the background, which may outlive it. It must not keep the
// client alive, since the client's own thread may be the last to let go of it.
struct Registration {
  Registration(Client& owner, v1::RecompileRequest valid);
  ~Registration();

  // Checks a response, records it, and caches as much of it as may be reused.
  Answer accept(const v1::RecompileRequest& asked, const v1::RecompileResponse& response) const;

  Client& client;
  const Cache::Handle place;
  const std::unique_ptr<const v1::RecompileRequest>
      request;  // with no memory, and this client's call options
  CallGroup calls;
};

}  // namespace shaderd::library
