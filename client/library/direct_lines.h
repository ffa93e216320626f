#pragma once

#include <sys/socket.h>

#include <filesystem>
#include <mutex>
#include <vector>

#include "common/wire/socket.h"
#include "library/deadline.h"

namespace shaderd::v1 {
class RecompileRequest;
class RecompileResponse;
}  // namespace shaderd::v1

namespace shaderd::library {

// Connections to one daemon's direct socket, which wire/direct.h describes. Thread-safe.
class DirectLines {
 public:
  // Lines must lead to the same process as `grpc_socket`, which is connected to `path`.
  DirectLines(const std::filesystem::path& path, int grpc_socket);

  // An idle line or a new one. There is none if the daemon does not offer the socket.
  UniqueFd take();
  // For a line whose call is done.
  void put_back(UniqueFd line);

  // Any other result than Done leaves the line unfit for use.
  static wire::Transfer call(int line, const v1::RecompileRequest&, v1::RecompileResponse&, Deadline,
                             bool with_resources);

 private:
  // Each holds a thread of the daemon's.
  static constexpr size_t kMostIdle = 16;

  const std::filesystem::path path_;
  const ucred daemon_;
  std::mutex mutex_;
  std::vector<UniqueFd> idle_;
};

}  // namespace shaderd::library
