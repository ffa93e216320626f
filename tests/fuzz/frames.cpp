// Frames in both directions: from a client to the real daemon's dispatcher, and from a daemon to the real
// library.

#include <sys/socket.h>

#include <cstring>
#include <future>

#include "daemon/frame_session.h"
#include "shaderd/glsl.hpp"
#include "shaderd/v1/glsl_service.pb.h"
#include "tests/client/fixture.h"
#include "tests/fuzz/targets.h"
#include "tests/protobuf_versions.h"
#include "tests/service/process.h"

namespace shaderd::fuzz {
namespace {

using wire::FrameKind;
using wire::Method;

constexpr const char* kGlsl = "#version 330\nuniform vec4 place; void main() { gl_Position = place; }";

std::string frame_of(wire::FrameHeader header, const std::string& message) {
  header.size = static_cast<uint32_t>(message.size());
  return std::string(reinterpret_cast<const char*>(&header), sizeof header) + message;
}

// Feeds bytes to a socket, and hands over each frame that comes back, until the other end hangs up.
void converse(const os::Socket& socket, std::string_view bytes,
              const std::function<void(const wire::Frame&)>& receive) {
  wire::FrameReader in;
  do {
    if (!bytes.empty()) bytes.remove_prefix(os::send_some(socket, bytes, {}).value_or(bytes.size()));
    if (bytes.empty()) shutdown(socket.get(), SHUT_WR);
    while (const auto frame = in.next()) receive(*frame);
    os::wait({.socket = &socket, .room = !bytes.empty()});
  } while (in.fill(socket));
}

// It serves every input, so that state left behind by one shows up in the next.
daemon::Dispatcher& dispatcher() {
  static const test::ScratchDirectory scratch;
  static daemon::Dispatcher dispatcher({scratch / "cache", {SHADERD_BIN_DIR "/shaderd-worker"}}, [] {});
  return dispatcher;
}

// The calls that the library makes, through its C interface. Returns whether any succeeded.
bool use_library(const std::filesystem::path& socket) {
  auto options = client::make<shaderd_client_options>();
  options.flags = SHADERD_CLIENT_NO_START;
  options.socket_path = socket.c_str();
  options.timeout_us = 60'000'000;
  const client::Client client(options);
  const client::Shader shader = client::test::make_shader(client, client::test::adding_code(1));
  const client::test::Guest guest;
  client::Resolver resolver(client);
  resolver.resolve(shader, guest.draw);  // so that the next may take its answer from the cache
  const client::Result drawn = resolver.resolve(shader, guest.draw);
  require(drawn.status() != SHADERD_PENDING, "a draw that waits is not pending");
  if (drawn) {
    for (uint32_t index = 0; index < drawn.vertex_input_count(); ++index) drawn.vertex_input(index);
    require(drawn.variant().push_words <= drawn->data_words,
            "a variant's push constants are in its draw's data");
  }
  uint32_t preloaded = 0;
  shaderd_client_preload(client.get(), nullptr, 0, &preloaded, nullptr);

  shaderd_catalogue* catalogue = nullptr;
  if (shaderd_catalogue_load(client.get(), nullptr, 0, &catalogue, nullptr) == SHADERD_OK &&
      catalogue->variant_count != 0)
    client.note({sizeof(shaderd_pipeline), 1, catalogue->variants});
  shaderd_catalogue_free(catalogue);
  // The daemon's plan decides what is invented.
  const client::Shader prepared = client::test::make_shader(client, client::test::adding_code(2));
  prepared.prepare();
  require(client.next_compiled(std::chrono::minutes(1)) == prepared.get(), "a prepared shader is reported");

  const auto stage = client::GlslJob::compile(client, SHADERD_GLSL_VERTEX, kGlsl);
  const auto link = client::GlslJob::link(
      client, {&stage}, {.struct_size = sizeof(shaderd_glsl_program), .flags = SHADERD_GLSL_SEPARABLE});
  const bool has_linked = link.wait().status == SHADERD_OK;
  return drawn || preloaded != 0 || has_linked;
}

// Greets a client as a daemon would, and leaves its other calls to `answer`, which gives the bytes to send.
class StandIn {
 public:
  using Answer = std::function<std::string(const wire::Frame& request)>;

  explicit StandIn(Answer answer) : answer_(std::move(answer)) {
    std::error_code failure;
    listener_ = os::listen_on(socket, failure);
    acceptor_ = std::async(std::launch::async, [this] {
      std::vector<std::future<void>> lines;
      for (std::error_code none; !os::wait({.socket = &listener_, .event = &stop_}).event;) {
        if (os::Socket line = os::accept_from(listener_, none))
          lines.push_back(std::async(std::launch::async, &StandIn::serve, this, std::move(line)));
      }
    });
  }
  ~StandIn() { stop_.signal(); }

  const test::ScratchDirectory scratch;
  const std::filesystem::path socket = scratch / "socket";

 private:
  void serve(const os::Socket& line) const {
    v1::HelloResponse hello;
    hello.set_build_id(dispatcher().engine().build_id());
    for (wire::FrameReader in; os::wait({.socket = &line}), in.fill(line);) {
      while (const auto request = in.next()) {
        const wire::FrameHeader& header = request->header;
        if (header.kind != FrameKind::Request || header.method == Method::Watch) continue;
        const std::string bytes =
            header.method == Method::Hello
                ? frame_of({.kind = FrameKind::LastReply, .call = header.call}, hello.SerializeAsString())
                : answer_(*request);
        for (std::string_view left = bytes; !left.empty();
             os::wait({.socket = &line, .input = false, .room = true}))
          left.remove_prefix(os::send_some(line, left, {}).value_or(left.size()));
      }
    }
  }

  const Answer answer_;
  os::Socket listener_;
  const os::Event stop_;
  std::future<void> acceptor_;
};

// The real dispatcher's replies to one request, and that request, as frames.
struct Exchange {
  std::string request;
  std::vector<std::string> replies;
};

Exchange real_exchange(const wire::Frame& request) {
  struct Gathered final : daemon::IncomingCall {
    void reply(std::string message, bool last) override {
      replies.push_back(
          frame_of({.kind = last ? FrameKind::LastReply : FrameKind::Reply, .method = method, .call = number},
                   message));
      if (last) done.set_value();
    }
    void end(const std::optional<Error>&) override {
      replies.push_back(frame_of({.kind = FrameKind::End, .method = method, .call = number}, ""));
      done.set_value();
    }
    bool await_room() override { return true; }

    uint32_t number = 0;
    std::vector<std::string> replies;
    std::promise<void> done;
  };
  const auto call = std::make_shared<Gathered>();
  call->method = request.header.method;
  call->number = request.header.call;
  std::future<void> done = call->done.get_future();
  dispatcher().start(call, request.message);
  done.wait();
  return {frame_of(request.header, std::string(request.message)), call->replies};
}

std::vector<Exchange> real_exchanges() {
  std::vector<Exchange> exchanges;
  std::mutex mutex;
  const StandIn relay([&](const wire::Frame& request) {
    const std::scoped_lock lock(mutex);
    std::string bytes;
    for (const std::string& reply : exchanges.emplace_back(real_exchange(request)).replies) bytes += reply;
    return bytes;
  });
  require(use_library(relay.socket), "the library works through a relay");
  const std::scoped_lock lock(mutex);
  return exchanges;
}

}  // namespace

Verdict run_client_frames(std::string_view bytes) {
  const QuietProtobuf quiet;
  int ends[2];
  os::check_errno(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends),
                  "make a socket pair");
  const os::Socket ours(ends[0]);
  const auto session =
      std::make_shared<daemon::FrameSession>(dispatcher(), os::Socket(ends[1]), std::chrono::minutes(1));
  const std::future<void> served = std::async(std::launch::async, [&] { session->serve(); });
  bool has_replied = false;
  converse(ours, bytes, [&](const wire::Frame& frame) {
    require(frame.header.kind >= FrameKind::Reply && frame.header.kind <= FrameKind::Failure,
            "the daemon sends only its own kinds of frame");
    has_replied |= frame.header.kind != FrameKind::Failure;
  });
  return has_replied ? Verdict::Accepted : Verdict::Refused;
}

// Each call gets the frame under its own number, and then a failure in case that has not ended it.
Verdict run_daemon_frames(std::string_view bytes) {
  wire::FrameHeader given;
  if (bytes.size() < sizeof given) return Verdict::Refused;
  std::memcpy(&given, bytes.data(), sizeof given);
  const StandIn liar([&](const wire::Frame& request) {
    wire::FrameHeader header = given;
    header.call = request.header.call;
    const bool is_for_it = given.method == request.header.method;
    return (is_for_it ? frame_of(header, std::string(bytes.substr(sizeof given))) : "") +
           (is_for_it && given.kind != FrameKind::Reply
                ? ""
                : frame_of({.kind = given.method == Method::Preload ? FrameKind::End : FrameKind::Failure,
                            .call = header.call},
                           ""));
  });
  return use_library(liar.socket) ? Verdict::Accepted : Verdict::Refused;
}

std::vector<std::string> client_frame_seeds() {
  std::vector<std::string> seeds;
  for (const Exchange& exchange : real_exchanges()) {
    seeds.push_back(exchange.request);
    seeds.push_back(exchange.request + frame_of({.kind = FrameKind::Cancel, .call = 16}, "") +
                    exchange.request);
  }
  for (const Method method : {Method::Hello, Method::Watch, Method::Status, Method::ListQuarantine,
                              Method::ClearQuarantine, Method::Echo})
    seeds.push_back(frame_of({.method = method}, ""));
  return seeds;
}

std::vector<std::string> daemon_frame_seeds() {
  std::vector<std::string> seeds;
  for (const Exchange& exchange : real_exchanges()) {
    // A preload lists whatever earlier runs have left in the cache, which would crowd the other replies out.
    const auto& replies = exchange.replies;
    seeds.insert(seeds.end(), replies.end() - std::min<ptrdiff_t>(std::ssize(replies), 2), replies.end());
  }
  return seeds;
}

}  // namespace shaderd::fuzz
