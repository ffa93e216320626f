// For a build without gRPC, whose daemon speaks only frames.

#include <stdexcept>

#include "daemon/grpc_door.h"

namespace shaderd::daemon {

class GrpcDoor::State {};

GrpcDoor::GrpcDoor(Dispatcher& /*dispatcher*/, const Settings& settings) {
  if (!settings.listen.empty()) throw std::runtime_error("--listen needs gRPC, which this build lacks");
}

GrpcDoor::~GrpcDoor() = default;

void GrpcDoor::adopt(os::Socket connection) { os::hang_up(connection); }
void GrpcDoor::report_not_serving() {}

}  // namespace shaderd::daemon
