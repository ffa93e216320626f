// The daemon's socket, spoken to in frames.

#include <catch2/catch.hpp>

#include "daemon/socket_door.h"
#include "tests/service/behaviour.h"
#include "tests/service/frame_client.h"
#include "tests/service/process.h"

namespace shaderd::test {
namespace {

using namespace std::chrono_literals;
using wire::FrameKind;
using wire::Method;

struct Door {
  explicit Door(daemon::Clock::duration patience = 5min) {
    door.emplace(dispatcher, claim,
                 daemon::SocketDoor::Options{[](os::Socket) {}, [this] { displaced = true; }, patience});
  }

  static void send(FrameClient& client, uint32_t shader, wire::FrameHeader header = {}) {
    header.method = Method::Recompile;
    header.call = shader;
    client.send(header, request_that(Behaviour::Compile, shader).SerializeAsString());
  }
  // Checks that the reply is to the call that it names.
  static v1::RecompileResponse answer(FrameClient& client) {
    const FrameClient::Received reply = client.receive().value();
    REQUIRE(reply.header.kind == FrameKind::LastReply);
    const auto response = reply.as<v1::RecompileResponse>();
    if (response.has_variant()) CHECK(*response.variant().spirv().rbegin() == reply.header.call);
    return response;
  }

  v1::StatusResponse status() {
    v1::StatusResponse status;
    dispatcher.engine().report(status);
    return status;
  }
  // Leaves the only worker stopped, in the middle of a job.
  int get_stuck(FrameClient& client, uint32_t shader) {
    int worker = 0;
    REQUIRE(eventually([&] { return (worker = static_cast<int>(status().workers(0).pid())) != 0; }));
    suspend(worker);
    send(client, shader);
    REQUIRE(eventually([&] { return status().queue().running() == 1; }));
    return worker;
  }

  ScratchDirectory scratch;
  const std::filesystem::path socket = scratch / "socket";
  daemon::SocketClaim claim{socket};
  daemon::Dispatcher dispatcher{
      {scratch / "cache", {.executable = SHADERD_MISBEHAVING_WORKER, .stall_timeout = 5min}}, [] {}};
  std::atomic<bool> displaced = false;
  std::optional<daemon::SocketDoor> door;
};

TEST_CASE_METHOD(Door, "one connection carries many calls at once") {
  FrameClient client(socket);
  for (uint32_t shader = 1; shader <= 50; ++shader) send(client, shader);
  for (uint32_t shader = 1; shader <= 50; ++shader) CHECK(answer(client).has_resources());
  send(client, 7, {.without_resources = 1});
  const v1::RecompileResponse hit = answer(client);
  CHECK((hit.cache() == v1::CACHE_LEVEL_MEMORY && !hit.has_resources()));

  v1::EchoRequest large;
  large.mutable_payload()->resize(20 << 20);
  large.set_reply_bytes(20 << 20);
  client.send({.method = Method::Echo}, large.SerializeAsString());
  CHECK(client.receive().value().as<v1::EchoResponse>().payload().size() == 20 << 20);
}

TEST_CASE_METHOD(Door, "a bad request fails its call, and a bad frame its connection") {
  FrameClient client(socket);
  client.send({.method = Method::Recompile}, "\xff\xff");
  CHECK(client.receive().value().header.kind == FrameKind::Failure);
  client.send({.method = Method{200}});
  CHECK(client.receive().value().as<v1::Error>().code() == v1::ERROR_CODE_VERSION_MISMATCH);
  client.send({.kind = FrameKind::Cancel, .call = 99});
  send(client, 1);
  CHECK(answer(client).has_variant());

  const wire::FrameHeader bad =
      GENERATE(wire::FrameHeader{.format = 0}, wire::FrameHeader{.kind = FrameKind::Reply},
               wire::FrameHeader{.size = ~0U});
  os::send_some(client.socket, {reinterpret_cast<const char*>(&bad), sizeof bad}, {});
  CHECK(!client.receive());
}

TEST_CASE_METHOD(Door,
                 "a call leaves the queue when it is cancelled, its client hangs up or its time is over") {
  FrameClient client(socket);
  const int worker = get_stuck(client, 1);

  send(client, 2);
  client.send({.kind = FrameKind::Cancel, .call = 2});
  CHECK(answer(client).error().code() == v1::ERROR_CODE_CANCELLED);

  std::optional<FrameClient> leaving(socket);
  send(*leaving, 3);
  REQUIRE(eventually([&] { return status().queue().waiting() == 1; }));
  leaving.reset();
  CHECK(eventually([&] { return status().queue().cancelled() == 2; }));

  FrameClient hurried(socket);
  send(hurried, 4, {.timeout_ms = 1});
  REQUIRE(eventually([&] { return status().queue().waiting() + status().queue().expired() != 0; }));
  std::this_thread::sleep_for(2ms);
  resume(worker);
  CHECK(answer(hurried).error().code() == v1::ERROR_CODE_DEADLINE_EXCEEDED);
  CHECK(answer(client).has_variant());
}

TEST_CASE_METHOD(Door, "a drain lets calls finish until its deadline") {
  FrameClient idle(socket);
  send(idle, 1);
  answer(idle);
  FrameClient busy(socket);
  const int worker = get_stuck(busy, 2);

  const bool in_time = GENERATE(true, false);
  door->close(daemon::Clock::now() + (in_time ? 5min : 0min));
  CHECK(!exists(socket));
  CHECK(!idle.receive());
  if (in_time) resume(worker);
  door.reset();
  CHECK(busy.receive().has_value() == in_time);
}

size_t resident_kibibytes() { return footprint_of(own_pid()).resident_bytes >> 10; }

TEST_CASE("a frame that never ends pins no more than has come of it, and not for long") {
  Door door(500ms);
  const auto served = [&] {
    FrameClient client(door.socket);
    while (client.send({.method = Method::Echo}), !client.receive()) client = FrameClient(door.socket);
    return client;
  };
  // Any connection has a thread, which takes most of a megabyte on some systems.
  const size_t empty = resident_kibibytes();
  std::list<FrameClient> idle;
  while (idle.size() < 32) idle.push_back(served());
  const size_t before = 2 * resident_kibibytes() - empty;
  const wire::FrameHeader huge{.size = 64 << 20};
  std::list<FrameClient> clients;
  for (size_t bytes = 0; bytes < 32; ++bytes) {
    const std::string_view start(reinterpret_cast<const char*>(&huge), std::min(bytes, sizeof huge));
    os::send_some(clients.emplace_back(door.socket).socket, start, {});
  }
  FrameClient honest = served();
  if (!SHADERD_SANITIZED) CHECK(resident_kibibytes() < before + (16 << 10));
  for (FrameClient& client : clients) CHECK(!client.receive());

  Door::send(honest, 1);
  CHECK(Door::answer(honest).has_variant());
}

TEST_CASE_METHOD(Door, "a deleted socket is made again, but a successor's is left alone") {
  remove(socket);
  if (GENERATE(false, true)) std::filesystem::remove(socket.string() + ".lock");
  REQUIRE(eventually([&] { return os::is_live(socket); }));
  FrameClient client(socket);
  send(client, 1);
  CHECK(answer(client).has_variant());

  std::error_code failure;
  const os::Socket successor = os::listen_on(scratch / "next", failure);
  REQUIRE(!failure);
  rename(scratch / "next", socket);
  REQUIRE(eventually([&] { return displaced.load(); }));
  door.reset();
  CHECK(os::is_live(socket));
}

}  // namespace
}  // namespace shaderd::test
