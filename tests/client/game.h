#pragma once

#include <catch2/catch.hpp>
#include <cstring>
#include <map>

#include "tests/client/fixture.h"

namespace shaderd::client::test {

inline constexpr uint32_t kR32Uint = 20;
inline constexpr uint32_t kR8Unorm = 1;

// Pages that come and go.
struct Pages {
  bool read(uint64_t address, void* out, size_t size) const {
    for (char* next = static_cast<char*>(out); size != 0;) {
      const auto page = mapped.find(address / 4096);
      if (page == mapped.end()) return false;
      const size_t part = std::min<size_t>(size, 4096 - address % 4096);
      std::memcpy(next, reinterpret_cast<const char*>(page->second.data()) + address % 4096, part);
      next += part, address += part, size -= part;
    }
    return true;
  }
  uint32_t& at(uint64_t address) { return mapped[address / 4096][address % 4096 / 4]; }
  void put(uint64_t address, const std::vector<uint32_t>& words) {
    for (size_t index = 0; index < words.size(); ++index) at(address + 4 * index) = words[index];
  }

  std::map<uint64_t, std::array<uint32_t, 1024>> mapped;
};

// A client with one shader, and a guest that draws it.
struct Game {
  explicit Game(const shaderd_client_options& options, const std::vector<uint32_t>& code = adding_code(1))
      : client(options), shader(make_shader(client, code)), resolver(client) {}

  Result draw() { return resolver.resolve(shader, guest.draw); }

  Result draw_until_settled() {
    Result result = draw();
    eventually([&] { return !result.pending() || !(result = draw()).pending(); });
    return result;
  }

  Client client;
  Shader shader;
  Resolver resolver;
  Guest guest;
};

inline uint64_t id_of(const Result& result) {
  INFO(result.message());
  REQUIRE(result.status() == SHADERD_OK);
  return result.variant().content_id;
}

}  // namespace shaderd::client::test
