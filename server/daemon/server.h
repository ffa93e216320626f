#pragma once

#include <memory>

#include "daemon/settings.h"

namespace shaderd::daemon {

// The engine behind gRPC.
class Server {
 public:
  // Returns once it is listening, or throws.
  explicit Server(const Settings& settings);
  // Stops listening, and gives the calls in progress the drain timeout to finish.
  ~Server();

  // Zero while a call is in progress, a Watch included. Asking for the status does not count.
  Clock::duration idle_time() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace shaderd::daemon
