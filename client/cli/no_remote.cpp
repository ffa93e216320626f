// For a build without gRPC.

#include "cli/commands.h"
#include "cli/remote.h"

namespace shaderd::cli {

std::shared_ptr<library::Transport> transport_to(const Remote& /*remote*/) {
  throw Fatal(Exit::BadInput, "--address needs gRPC, which this build lacks");
}

}  // namespace shaderd::cli
