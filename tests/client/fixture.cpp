#include "tests/client/fixture.h"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <fstream>
#include <thread>

namespace shaderd::client::test {
namespace {

namespace fs = std::filesystem;

fs::path make_directory() {
  std::string name = "/tmp/shaderd-client-test.XXXXXX";  // short enough for a socket's path
  if (mkdtemp(name.data()) == nullptr) throw std::system_error(errno, std::generic_category());
  return name;
}

bool is_stopped(const fs::path& task) {
  std::string stat;
  std::getline(std::ifstream(task / "stat"), stat);
  return stat.find(") T ") != std::string::npos;
}

}  // namespace

Site::Site()
    : directory_(make_directory()),
      socket_(directory_ / "socket"),
      cache_(directory_ / "cache"),
      worker_(directory_ / "worker"),
      arguments_{"--cache-dir", cache_.c_str(), "--worker", worker_.c_str(), "--workers", "1", nullptr} {
  fs::copy_file(SHADERD_BIN_DIR "/shaderd-worker", worker_);
}

Site::~Site() {
  kill_daemon();
  std::error_code ignored;
  fs::remove_all(directory_, ignored);
}

shaderd_client_options Site::options(uint32_t flags) const {
  auto options = make<shaderd_client_options>();
  options.flags = flags;
  options.socket_path = socket_.c_str();
  options.daemon_path = SHADERD_BIN_DIR "/shaderd";
  options.daemon_arguments = arguments_.data();
  options.timeout_us = 120'000'000;
  return options;
}

pid_t Site::daemon() const {
  sockaddr_un address{.sun_family = AF_UNIX};
  socket_.copy(address.sun_path, sizeof address.sun_path - 1);
  const int fd = ::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  ucred peer{};
  socklen_t size = sizeof peer;
  if (connect(fd, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0) {
    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size);
  }
  close(fd);
  return peer.pid;
}

void Site::kill_daemon() const {
  const pid_t pid = daemon();
  if (pid == 0) return;
  kill(pid, SIGKILL);
  eventually([&] { return daemon() != pid; });
}

void Site::freeze_daemon() const {
  const pid_t pid = daemon();
  if (pid == 0) throw std::runtime_error("no daemon listens");
  kill(pid, SIGSTOP);
  for (const auto& task : fs::directory_iterator("/proc/" + std::to_string(pid) + "/task")) {
    eventually([&] { return is_stopped(task.path()) || !exists(task.path()); });
  }
}

void Site::rebuild_worker() const {
  const std::string next = worker_ + ".next";
  fs::copy_file(worker_, next);
  std::ofstream(next, std::ios::app) << "another build";
  fs::rename(next, worker_);
}

int Site::shaderctl(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), {SHADERD_BIN_DIR "/shaderctl", "--socket", socket_});
  std::vector<char*> argv;
  for (std::string& argument : arguments) argv.push_back(argument.data());
  argv.push_back(nullptr);
  pid_t pid = 0;
  int status = 0;
  if (posix_spawn(&pid, argv[0], nullptr, nullptr, argv.data(), environ) != 0) return -1;
  return waitpid(pid, &status, 0) == pid && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

Guest::Guest() : draw(make<shaderd_draw>()) {
  draw.user_data = user_data.data();
  draw.code_address = 0x400000;
  read_from(*this, draw);
}

bool Guest::read(uint64_t address, void* out, size_t size) const {
  if (address < kPage || address - kPage + size > mapped_bytes) return false;
  std::memcpy(out, reinterpret_cast<const char*>(words.data()) + (address - kPage), size);
  return true;
}

std::vector<uint32_t> adding_code(uint32_t amount) {
  return {
      0xf4080100, 0xfa000000,  // s_load_dwordx4 s[4:7], s[0:1], 0
      0x34000082,              // v_lshlrev_b32 v0, 2, v0
      0xe0001000, 0x80010100,  // buffer_load_format_x v1, v0, s[4:7], 0 offen
      0x4a0202ff, amount,      // v_add_nc_u32 v1, amount, v1
      0xe0701000, 0x80010100,  // buffer_store_dword v1, v0, s[4:7], 0 offen
      0xbf810000,              // s_endpgm
  };
}

Shader make_shader(const Client& client, const std::vector<uint32_t>& code, uint32_t options) {
  auto compute = make<shaderd_compute_state>();
  compute.group_size[0] = 64;
  compute.flags = SHADERD_COMPUTE_GROUP_ID_X;
  auto info = make<shaderd_shader_info>();
  info.code = code.data();
  info.code_words = code.size();
  info.wave_size = 64;
  info.user_data_count = 2;
  info.options = options;
  info.compute = &compute;
  return {client, info};
}

bool eventually(const std::function<bool()>& condition) {
  const auto limit = std::chrono::steady_clock::now() + std::chrono::seconds(60);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > limit) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
}

}  // namespace shaderd::client::test
