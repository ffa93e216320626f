#pragma once

#include <cstdint>
#include <filesystem>

// Beside its gRPC socket a daemon has a direct one, which serves Recompile at a fraction of the cost.
//
// A connection to it, or line, carries one call at a time. The client sends a frame that holds a
// DirectHeader and a RecompileRequest, and the daemon one that holds the RecompileResponse. Either may hang
// up instead. For the client that cancels the call; for the daemon it means "ask through gRPC".
namespace shaderd::wire {

// Another format would take another name.
inline std::filesystem::path direct_socket_path(std::filesystem::path socket) { return socket += ".direct"; }

struct DirectHeader {
  uint32_t timeout_ms = 0;         // zero is no limit
  uint32_t without_resources = 0;  // a client that runs the plan itself has no use for them
};

// The largest frame that a client may send.
inline constexpr size_t kDirectRequestBytes = 16 << 20;

}  // namespace shaderd::wire
