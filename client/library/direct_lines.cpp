#include "library/direct_lines.h"

#include <cstring>

#include "common/wire/direct.h"
#include "shaderd/v1/service.pb.h"

namespace shaderd::library {
namespace {

ucred peer_of(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer;
}

uint32_t timeout_ms(Deadline deadline) {
  const int64_t left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
  return left > UINT32_MAX ? 0 : static_cast<uint32_t>(std::max<int64_t>(left, 1));
}

}  // namespace

DirectLines::DirectLines(const std::filesystem::path& path, int grpc_socket)
    : path_(wire::direct_socket_path(path)), daemon_(peer_of(grpc_socket)) {}

UniqueFd DirectLines::take() {
  if (const std::lock_guard lock(mutex_); !idle_.empty()) {
    UniqueFd line = std::move(idle_.back());
    idle_.pop_back();
    return line;
  }
  UniqueFd line = wire::connect_to(path_);
  if (!line) return line;
  const ucred peer = peer_of(line.get());
  return peer.pid == daemon_.pid && peer.uid == daemon_.uid ? std::move(line) : UniqueFd();
}

void DirectLines::put_back(UniqueFd line) {
  const std::lock_guard lock(mutex_);
  if (idle_.size() < kMostIdle) idle_.push_back(std::move(line));
}

wire::Transfer DirectLines::call(int line, const v1::RecompileRequest& request,
                                 v1::RecompileResponse& response, Deadline deadline, bool with_resources) {
  using wire::Transfer;
  const wire::DirectHeader header{.timeout_ms = timeout_ms(deadline),
                                  .without_resources = with_resources ? 0U : 1U};
  const size_t bytes = sizeof header + request.ByteSizeLong();
  if (bytes > wire::kDirectRequestBytes) return Transfer::TooLarge;
  std::string frame(bytes, '\0');
  std::memcpy(frame.data(), &header, sizeof header);
  request.SerializeWithCachedSizesToArray(reinterpret_cast<uint8_t*>(&frame[sizeof header]));

  Transfer transfer = wire::send_frame(line, frame, {{deadline}});
  if (transfer == Transfer::Done) transfer = wire::receive_frame(line, frame, {{deadline}});
  if (transfer == Transfer::Done && !response.ParseFromString(frame)) transfer = Transfer::Closed;
  // Closing would not reach the daemon while a forked child has the descriptor too.
  if (transfer != Transfer::Done) shutdown(line, SHUT_RDWR);
  return transfer;
}

}  // namespace shaderd::library
