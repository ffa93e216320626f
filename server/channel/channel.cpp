#include "channel/channel.h"

#include <algorithm>

#include "common/wire/protocol.h"

namespace shaderd::channel {
namespace {

constexpr size_t kFrameBytes = wire::kMessageBytes + 1024;

// Repeats `move(offset)` until `size` bytes have gone through.
template <typename Move>
Transfer transfer(const os::Awaited& awaited, size_t size, os::Deadline deadline, Move move) {
  for (size_t done = 0; done < size;) {
    const std::optional<size_t> moved = move(done);
    if (!moved) return Transfer::Closed;
    done += *moved;
    if (*moved != 0) continue;
    if (os::Clock::now() >= deadline) return Transfer::TimedOut;
    if (os::wait(awaited, deadline).event) return Transfer::Interrupted;
  }
  return Transfer::Done;
}

Transfer receive(const os::Socket& socket, std::span<char> out, const Patience& patience) {
  return transfer({.socket = &socket, .event = patience.interrupt}, out.size(), patience.deadline,
                  [&](size_t done) { return os::receive_some(socket, out.subspan(done)); });
}

}  // namespace

Transfer send_frame(const os::Socket& socket, std::string_view bytes, const Patience& patience) {
  if (bytes.size() > kFrameBytes) return Transfer::TooLarge;
  const auto size = static_cast<uint32_t>(bytes.size());
  const std::string_view header(reinterpret_cast<const char*>(&size), sizeof size);
  const os::Awaited room{.socket = &socket, .input = false, .room = true, .event = patience.interrupt};
  return transfer(room, header.size() + size, patience.deadline, [&](size_t done) {
    const size_t of_header = std::min(done, header.size());
    return os::send_some(socket, header.substr(of_header), bytes.substr(done - of_header));
  });
}

Transfer receive_frame(const os::Socket& socket, std::string& bytes, const Patience& patience) {
  uint32_t size = 0;
  const Transfer header = receive(socket, {reinterpret_cast<char*>(&size), sizeof size}, patience);
  if (header != Transfer::Done) return header;
  if (size > kFrameBytes) return Transfer::TooLarge;
  bytes.resize(size);
  return receive(socket, bytes, patience);
}

}  // namespace shaderd::channel
