#pragma once

#include <sys/un.h>

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "common/unique_fd.h"
#include "common/wire/protocol.h"

// Unix stream sockets without gRPC, and the frames that go through them.
namespace shaderd::wire {

inline constexpr size_t kSocketPathBytes = sizeof(sockaddr_un::sun_path) - 1;

// On failure these give no descriptor, and set errno. Connecting never waits, and its socket does not block.
UniqueFd connect_to(const std::filesystem::path& path);
UniqueFd listen_on(const std::filesystem::path& path);

// Whether anybody listens there. A full backlog, or a socket that we may not use, is somebody's all the same.
bool is_live(const std::filesystem::path& path);

enum class Transfer : uint8_t { Done, Closed, TimedOut, Interrupted, TooLarge };

// A transfer gives up at the deadline, or once `interrupt_fd` is readable.
struct Patience {
  std::chrono::steady_clock::time_point deadline;
  int interrupt_fd = -1;
};

inline constexpr size_t kFrameBytes = kMessageBytes + 1024;

// A frame is a 32-bit length and that many bytes. Without `patience` these block.
Transfer send_frame(int socket, std::string_view bytes, const std::optional<Patience>& patience = {});
Transfer receive_frame(int socket, std::string& bytes, const std::optional<Patience>& patience = {},
                       size_t most_bytes = kFrameBytes);

}  // namespace shaderd::wire
