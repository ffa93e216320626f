#pragma once

#include <filesystem>
#include <optional>

#include "common/error.h"

namespace shaderd::wire {

// $XDG_RUNTIME_DIR/shaderd/shaderd.sock, or /tmp/shaderd-UID/shaderd.sock without that variable.
std::filesystem::path default_socket_path();

// Creates the directory with mode 0700, or checks that it is this user's and closed to all others.
// Under /tmp another user could have made it first, so both ends call this for the default socket's.
std::optional<Error> ensure_private_directory(const std::filesystem::path& directory);

}  // namespace shaderd::wire
