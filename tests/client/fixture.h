#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "shaderd/shaderd.hpp"
#include "tests/service/process.h"

namespace shaderd::client::test {

using namespace shaderd::test;

// A scratch directory, and the daemon that a client starts in it.
class Site {
 public:
  Site();
  Site(const Site&) = delete;
  ~Site();

  const std::filesystem::path& directory() const { return directory_.path(); }
  const std::string& socket() const { return socket_; }
  shaderd_client_options options(uint32_t flags = 0) const;

  // Zero if none listens.
  int daemon() const;
  void kill_daemon() const;
  // Returns once the daemon has stopped.
  void freeze_daemon() const;
  // The daemon's worker is a copy, which this turns into another build.
  void rebuild_worker() const;
  // Returns the exit code.
  int shaderctl(std::vector<std::string> arguments) const;

 private:
  ScratchDirectory directory_;
  std::string socket_;
  std::string cache_;
  std::string worker_;
  std::vector<const char*> arguments_;
};

// One mapped page, which starts with a buffer's descriptor, and a draw whose user data points to it.
struct Guest {
  static constexpr uint32_t kPage = 0x10000;

  Guest();
  Guest(const Guest&) = delete;
  bool read(uint64_t address, void* out, size_t size) const;
  // A formatted load makes the format part of the specialisation.
  void set_format(uint32_t format) { words[3] = (words[3] & ~(0x7fU << 12)) | format << 12; }

  std::array<uint32_t, 1024> words{0x200000, 0, 256, 0x31016fac};
  size_t mapped_bytes = sizeof words;
  std::array<uint32_t, 2> user_data{kPage, 0};
  shaderd_draw draw;
};

// Loads from the guest's buffer by its format, adds `amount`, and stores.
std::vector<uint32_t> adding_code(uint32_t amount);
Shader make_shader(const Client& client, const std::vector<uint32_t>& code, uint32_t options = 0);

// Waits until the client has nothing in the background.
inline bool settles(const Client& client) {
  return eventually([&] { return client.statistics().in_background == 0; });
}

// Calls of malloc and its kin on this thread.
size_t allocations();

}  // namespace shaderd::client::test

// From C: resolves a draw of the adding shader, and returns the address of its buffer.
extern "C" uint64_t buffer_address_from_c(const shaderd_client_options* options, const uint32_t* code,
                                          size_t code_words, const shaderd_draw* draw);
