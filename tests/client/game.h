#pragma once

#include <catch2/catch.hpp>

#include "tests/client/fixture.h"

namespace shaderd::client::test {

inline constexpr uint32_t kR32Uint = 20;
inline constexpr uint32_t kR8Unorm = 1;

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
