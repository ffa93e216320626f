#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

#include "common/os/socket.h"
#include "common/wire/methods.h"

// The protocol's messages over the daemon's socket without gRPC. docs/protocol.md describes the exchange.
namespace shaderd::wire {

// The first byte of every frame. gRPC's HTTP/2 starts with a letter, and its server answers with a zero.
inline constexpr uint8_t kFrameFormat = 0xf1;

enum class FrameKind : uint8_t {
  // From the client.
  Request,
  Cancel,
  // From the daemon. All but the first end the call.
  Reply,
  LastReply,
  End,
  Failure,  // holds an Error
};

struct FrameHeader {
  uint8_t format = kFrameFormat;
  FrameKind kind = FrameKind::Request;
  Method method{};
  uint8_t without_resources = 0;  // a client that runs the plan itself has no use for them
  uint32_t call = 0;              // the client's choice, which no other call in progress has
  uint32_t timeout_ms = 0;        // zero is no limit
  uint32_t size = 0;              // of the message that follows
};

uint32_t timeout_ms_until(os::Deadline deadline);

struct Frame {
  FrameHeader header;
  std::string_view message;
};

struct MalformedFrame : std::runtime_error {
  using runtime_error::runtime_error;
};

// Cuts a stream into frames. Its memory follows the bytes that have come, not the size that a header claims.
class FrameReader {
 public:
  // Takes what the socket has now. Returns false once the connection has ended.
  bool fill(const os::Socket& socket);
  // The next whole frame, which is valid until this is next used. Throws MalformedFrame.
  std::optional<Frame> next();
  bool is_between_frames() const { return begin_ == end_; }

 private:
  static constexpr size_t kLeastBytes = 32 << 10;
  static constexpr size_t kKeptBytes = 256 << 10;

  std::unique_ptr<char[]> buffer_;
  size_t capacity_ = 0;
  size_t begin_ = 0;
  size_t end_ = 0;
};

// Frames that the socket has yet to take.
class FrameWriter {
 public:
  // Fills in the size.
  void push(FrameHeader header, std::shared_ptr<const std::string> message = nullptr);
  // Sends what the socket takes now. Returns false once the connection has ended.
  bool flush(const os::Socket& socket);
  size_t bytes() const { return bytes_; }

 private:
  struct Unsent {
    FrameHeader header;
    std::shared_ptr<const std::string> message;
  };

  std::deque<Unsent> frames_;
  size_t sent_ = 0;  // of the first
  size_t bytes_ = 0;
};

}  // namespace shaderd::wire
