#pragma once

#include <google/protobuf/message.h>

#include <stdexcept>

#include "common/wire/frames.h"
#include "common/wire/runtime.h"

namespace shaderd::test {

// One connection to a daemon's socket, a frame at a time.
class FrameClient {
 public:
  struct Received {
    wire::FrameHeader header;
    std::string message;

    template <typename Message>
    Message as() const {
      Message parsed;
      if (!wire::parse(message, parsed)) throw std::runtime_error("a reply is malformed");
      return parsed;
    }
  };

  explicit FrameClient(const std::filesystem::path& path) {
    std::error_code ignored;
    socket = os::connect_to(path, ignored);
  }

  void send(wire::FrameHeader header, std::string message = {}) {
    wire::FrameWriter out;
    out.push(header, std::make_shared<const std::string>(std::move(message)));
    while (out.flush(socket) && out.bytes() != 0) os::wait({.socket = &socket, .input = false, .room = true});
  }

  // Nothing if the daemon hangs up.
  std::optional<Received> receive() {
    while (socket) {
      if (const auto frame = in_.next()) return Received{frame->header, std::string(frame->message)};
      os::wait({.socket = &socket});
      if (!in_.fill(socket)) break;
    }
    return std::nullopt;
  }

  os::Socket socket;

 private:
  wire::FrameReader in_;
};

// The method that takes such a request.
inline wire::Method method_for(const google::protobuf::Message& request) {
  const auto takes_it = [&](const char* method) {
    const auto* found = google::protobuf::DescriptorPool::generated_pool()->FindMethodByName(method);
    return found != nullptr && found->input_type() == request.GetDescriptor();
  };
#define METHOD(number, service, name) \
  if (takes_it("shaderd.v1." #service "." #name)) return wire::Method::name;
#include "common/wire/methods.def"
#undef METHOD
  throw std::logic_error("no method takes a " + std::string(request.GetTypeName()));
}

}  // namespace shaderd::test
