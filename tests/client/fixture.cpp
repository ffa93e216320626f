#include "tests/client/fixture.h"

#include <cstring>

namespace shaderd::client::test {
namespace {

constexpr const char* kDaemon = kOnWindows ? SHADERD_BIN_DIR "/shaderd.exe" : SHADERD_BIN_DIR "/shaderd";

std::string program(const std::string& name) {
  return SHADERD_BIN_DIR "/" + name + (kOnWindows ? ".exe" : "");
}

}  // namespace

Site::Site()
    : socket_((directory_ / "socket").string()),
      cache_((directory_ / "cache").string()),
      worker_((directory_ / "worker").string()),
      arguments_{"--cache-dir", cache_.c_str(), "--worker", worker_.c_str(), "--workers", "1", nullptr} {
  std::filesystem::copy_file(program("shaderd-worker"), worker_);
}

Site::~Site() { kill_daemon(); }

shaderd_client_options Site::options(uint32_t flags) const {
  auto options = make<shaderd_client_options>();
  options.flags = flags;
  options.socket_path = socket_.c_str();
  options.daemon_path = kDaemon;
  options.daemon_arguments = arguments_.data();
  options.timeout_us = 120'000'000;
  return options;
}

int Site::daemon() const { return listener_of(socket_); }

void Site::kill_daemon() const {
  const int pid = daemon();
  if (pid == 0) return;
  kill_process(pid);
  eventually([&] { return daemon() != pid; });
}

void Site::freeze_daemon() const {
  const int pid = daemon();
  if (pid == 0) throw std::runtime_error("no daemon listens");
  suspend(pid);
}

void Site::rebuild_worker() const { install_build(worker_, worker_, "another build"); }

int Site::shaderctl(std::vector<std::string> arguments) const {
  arguments.insert(arguments.begin(), {program("shaderctl"), "--socket", socket_});
  return run_program(std::move(arguments));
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

#ifdef _WIN32
// A DLL's allocations cannot be counted from outside, so the checks that use this hold only on Linux.
size_t allocations() { return 0; }
#endif

}  // namespace shaderd::client::test
