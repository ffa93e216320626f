// What common/os builds on Windows out of pipes, jobs and fibres.

#include "common/os/windows/system.h"

#include <aclapi.h>

#include <catch2/catch.hpp>
#include <fstream>
#include <thread>

#include "common/os/child.h"
#include "common/os/files.h"
#include "common/os/socket.h"
#include "common/os/stack.h"
#include "tests/service/process.h"

namespace shaderd::test {
namespace {

struct Server {
  os::Socket connect() {
    os::Socket socket = os::connect_to(path, failure);
    REQUIRE(!failure);
    return socket;
  }
  os::Socket accept() {
    while (!os::wait({.socket = &listener}).input) continue;
    return os::accept_from(listener, failure);
  }

  ScratchDirectory scratch;
  std::filesystem::path path = scratch.path() / os::path_of("розетка 插座");
  std::error_code failure;
  os::Socket listener = os::listen_on(path, failure);
};

void send_all(const os::Socket& socket, std::string_view bytes) {
  while (!bytes.empty()) {
    os::wait({.socket = &socket, .input = false, .room = true});
    bytes.remove_prefix(os::send_some(socket, bytes, {}).value());
  }
}

std::string receive_all(const os::Socket& socket) {
  std::string bytes;
  for (std::array<char, 5000> part;; os::wait({.socket = &socket})) {
    const std::optional<size_t> size = os::receive_some(socket, part);
    if (!size) return bytes;
    bytes.append(part.data(), *size);
  }
}

TEST_CASE_METHOD(Server, "all that has been sent arrives, though the sender hangs up at once") {
  std::string bytes(GENERATE(1, 3 << 20), '\0');
  for (size_t n = 0; n < bytes.size(); ++n) bytes[n] = static_cast<char>(n % 251);
  const std::jthread sender([&, socket = connect()] { send_all(socket, bytes), os::hang_up(socket); });
  CHECK((receive_all(accept()) == bytes));
}

TEST_CASE_METHOD(Server, "a socket outlives the thread that last waited on it") {
  const os::Socket client = connect();
  std::thread([&] { os::wait({.socket = &client}, os::Clock::now()); }).join();
  send_all(accept(), "late");
  CHECK(receive_all(client) == "late");
}

TEST_CASE_METHOD(Server, "clients wait their turn at a busy listener, and not at one that has gone") {
  std::vector<os::Socket> clients(20);
  for (os::Socket& client : clients) client = connect();
  for (const os::Socket& client : std::span(clients).first(10)) {
    const std::jthread sender([&] { send_all(client, "x"), os::hang_up(client); });
    while (receive_all(accept()) != "x") continue;
  }
  listener = {};
  CHECK(receive_all(clients.back()).empty());
  CHECK(!os::is_live(path));
}

TEST_CASE_METHOD(Server, "only its user may open the pipe") {
  const os::Handle pipe(
      CreateFileA(read_text(path).c_str(), READ_CONTROL, 0, nullptr, OPEN_EXISTING, 0, nullptr));
  REQUIRE(os::is_own(pipe));
  PSID owner = nullptr;
  PACL rules = nullptr;
  PSECURITY_DESCRIPTOR descriptor = nullptr;
  REQUIRE(GetSecurityInfo(pipe.get(), SE_KERNEL_OBJECT,
                          OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION, &owner, nullptr, &rules,
                          nullptr, &descriptor) == ERROR_SUCCESS);
  const os::LocalBlock held(descriptor);
  void* rule = nullptr;
  REQUIRE((rules != nullptr && rules->AceCount == 1 && GetAce(rules, 0, &rule)));
  CHECK(EqualSid(&static_cast<ACCESS_ALLOWED_ACE*>(rule)->SidStart, owner));
}

TEST_CASE_METHOD(Server, "a client refuses a pipe that is not its user's, and a name that is no daemon's") {
  SID everyone{SID_REVISION, 1, {SECURITY_WORLD_SID_AUTHORITY}, {SECURITY_WORLD_RID}};
  SECURITY_DESCRIPTOR descriptor;
  InitializeSecurityDescriptor(&descriptor, SECURITY_DESCRIPTOR_REVISION);
  SetSecurityDescriptorOwner(&descriptor, &everyone, FALSE);
  SECURITY_ATTRIBUTES attributes{sizeof attributes, &descriptor};
  const std::string name = read_text(path) + "0";
  const os::Handle other(CreateNamedPipeA(name.c_str(), PIPE_ACCESS_DUPLEX, 0, 1, 0, 0, 0, &attributes));
  // Windows itself lets only a privileged user give an object away.
  if (other) {
    REQUIRE(os::replace_file(path, name));
    CHECK(!os::connect_to(path, failure));
    CHECK(failure.value() == ERROR_ACCESS_DENIED);
  }

  REQUIRE(os::replace_file(path, "a user's notes"));
  CHECK(!os::is_live(path));
  CHECK(os::is_other_than_socket(path));
}

TEST_CASE("a sandboxed child is in a job and has no privileges, and its program can be replaced") {
  const ScratchDirectory scratch;
  install_build(SHADERD_SANDBOXED, scratch / "child.exe", "");
  os::Child child(scratch / "child.exe", 1 << 30);
  CHECK(std::ofstream(scratch / "child.exe", std::ios::trunc));
  receive_all(child.socket());
  CHECK(child.kill_and_wait().status == 0U);
  CHECK(child.note().c_str() == std::string("0 privileges, in a job"));
}

TEST_CASE("stacks nest, and pass exceptions on") {
  const auto deep = [] {
    volatile char frame[24 << 20];
    for (size_t at = sizeof frame; at != 0; at -= 4096) frame[at - 1] = 0;
    throw std::runtime_error("deep");
  };
  CHECK_THROWS_WITH(os::call_on_stack(1 << 20, [&] { os::call_on_stack(32 << 20, deep); }), "deep");
}

}  // namespace
}  // namespace shaderd::test
