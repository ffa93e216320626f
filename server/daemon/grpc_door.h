#pragma once

#include <memory>

#include "common/os/socket.h"
#include "daemon/dispatcher.h"
#include "daemon/settings.h"

namespace shaderd::daemon {

// The dispatcher behind gRPC, with the health and reflection services.
class GrpcDoor {
 public:
  // Listens on TCP if the settings say so. Throws if it cannot.
  GrpcDoor(Dispatcher& dispatcher, const Settings& settings);
  // Gives the calls in progress the drain timeout to finish.
  ~GrpcDoor();

  void adopt(os::Socket connection);
  void report_not_serving();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace shaderd::daemon
