// Draws that do not wait.

#include <cstring>
#include <list>
#include <map>

#include "tests/client/game.h"

namespace shaderd::client::test {
namespace {

constexpr uint32_t kEndProgram = 0xbf810000;
constexpr uint64_t kCallee = 0x700000;

// Pages that come and go.
struct Pages {
  bool read(uint64_t address, void* out, size_t size) const {
    const auto page = mapped.find(address / 4096);
    if (page == mapped.end() || address % 4096 + size > 4096) return false;
    std::memcpy(out, reinterpret_cast<const char*>(page->second.data()) + address % 4096, size);
    return true;
  }
  uint32_t& at(uint64_t address) { return mapped[address / 4096][address % 4096 / 4]; }

  std::map<uint64_t, std::array<uint32_t, 1024>> mapped;
};

// Jumps to the address that lies behind `pointers` pointers, of which the first is the user data.
struct JumpingGame : Game {
  static std::vector<uint32_t> code(int pointers) {
    std::vector<uint32_t> words;
    for (int n = 0; n < pointers; ++n)
      words.insert(words.end(),
                   {0xf4040000, 0xfa000010, 0xbf8cc07f});  // s_load_dwordx2 s[0:1], s[0:1], 16; s_waitcnt
    words.push_back(0xbe802000);                           // s_setpc_b64 s[0:1]
    return words;
  }

  JumpingGame(const shaderd_client_options& options, int pointers) : Game(options, code(pointers)) {
    memory.at(kCallee) = kEndProgram;
    read_from(memory, guest.draw);
    guest.draw.flags = SHADERD_DRAW_NO_WAIT;
  }

  shaderd_status draw_with(uint32_t pointer) {
    guest.user_data[0] = pointer;
    return draw().status();
  }

  Pages memory;
};

TEST_CASE("a callee is found through a ring buffer that moves on each frame") {
  const Site site;
  const int pointers = GENERATE(1, 2);
  JumpingGame game(site.options(GENERATE(0, SHADERD_CLIENT_NO_CACHE)), pointers);
  uint32_t slot = 0x1000000;
  shaderd_status status = SHADERD_PENDING;
  eventually([&] {
    // A slot that the user data points to is gone by the next frame. One that memory points to stays.
    if (pointers == 1) game.memory.mapped.erase(slot / 4096);
    slot += 0x3040;
    slot -= slot % 4096 > 4000 ? 256 : 0;
    game.memory.at(slot + 16) = kCallee;
    game.memory.at(Guest::kPage + 16) = slot;
    return (status = game.draw_with(pointers == 1 ? slot : Guest::kPage)) != SHADERD_PENDING;
  });
  CHECK(status == SHADERD_OK);
}

TEST_CASE("a draw with an unmapped callee keeps its error to itself") {
  const Site site;
  const int pointers = GENERATE(0, 1);
  const bool differ_only_in_memory = pointers == 1 && GENERATE(false, true);
  JumpingGame game(site.options(), pointers);
  const auto draw_to = [&](uint32_t callee) {
    const uint32_t table = differ_only_in_memory ? Guest::kPage : Guest::kPage + callee / 16;
    game.memory.at(table + 16) = callee;
    return game.draw_with(pointers == 0 ? callee : table);
  };

  std::map<shaderd_status, int> bad;
  std::map<shaderd_status, int> good;
  const bool bad_first = GENERATE(true, false);
  eventually([&] {
    if (bad_first) ++bad[draw_to(0x900000)];
    ++good[draw_to(kCallee)];
    if (!bad_first) ++bad[draw_to(0x900000)];
    return good.contains(SHADERD_OK) && bad.contains(SHADERD_ERROR_UNMAPPED_MEMORY);
  });
  bad.erase(SHADERD_PENDING);
  good.erase(SHADERD_PENDING);
  CHECK((good.size() == 1 && good.contains(SHADERD_OK)));
  CHECK((bad.size() == 1 && bad.contains(SHADERD_ERROR_UNMAPPED_MEMORY)));
}

TEST_CASE("every draw of a frame gets its variant without a cache") {
  const Site site;
  Game game(site.options(SHADERD_CLIENT_NO_CACHE));
  struct Draw {
    uint32_t format;
    uint32_t user_data_high;
    uint64_t expected;
    int times_drawn;
  };
  std::array draws{Draw{kR32Uint, 0}, Draw{kR8Unorm, 0}, Draw{kR32Uint, 1U << 16}};
  const auto resolve = [&](const Draw& draw) {
    game.guest.set_format(draw.format);
    game.guest.user_data[1] = draw.user_data_high;  // above the 48 bits of an address
    return game.draw();
  };
  for (Draw& draw : draws) draw.expected = id_of(resolve(draw));

  game.guest.draw.flags = SHADERD_DRAW_NO_WAIT;
  CHECK(eventually([&] {
    for (Draw& draw : draws) {
      const Result result = resolve(draw);
      if (result.pending()) continue;
      CHECK(id_of(result) == draw.expected);
      ++draw.times_drawn;
    }
    return std::all_of(draws.begin(), draws.end(), [](const Draw& draw) { return draw.times_drawn >= 3; });
  }));
}

TEST_CASE("a stopped daemon leaves no draw pending and no call hanging") {
  const Site site;
  const Client client(site.options());
  client.connect();
  site.freeze_daemon();
  const Client late(site.options());  // never gets its greeting

  for (const Client* each : {&client, &late}) {
    Resolver resolver(*each);
    Guest guest;
    guest.draw.flags = SHADERD_DRAW_NO_WAIT;
    guest.draw.timeout_us = 200'000;
    // More than the socket takes.
    std::list<Shader> shaders;
    for (uint32_t n = 0; n < 100; ++n) {
      std::vector<uint32_t> code = adding_code(n);
      code.resize(2048, kEndProgram);
      CHECK(resolver.resolve(shaders.emplace_back(make_shader(*each, code)), guest.draw).pending());
    }
    for (const Shader& shader : shaders) {
      shaderd_status status = SHADERD_PENDING;
      eventually([&] { return (status = resolver.resolve(shader, guest.draw).status()) != SHADERD_PENDING; });
      CHECK(status == SHADERD_ERROR_DEADLINE_EXCEEDED);
    }
    guest.draw.timeout_us = 0;
    for (const Shader& shader : shaders) CHECK(resolver.resolve(shader, guest.draw).pending());
    CHECK(shaderd_client_preload(each->get(), nullptr, 50'000, nullptr, nullptr) ==
          SHADERD_ERROR_DEADLINE_EXCEEDED);
  }
}

TEST_CASE("a compile in the background outlives its daemon") {
  const Site site;
  Game game(site.options());
  game.client.connect();
  site.freeze_daemon();
  game.guest.draw.flags = SHADERD_DRAW_NO_WAIT;
  REQUIRE(game.draw().pending());
  site.kill_daemon();
  id_of(game.draw_until_settled());
}

}  // namespace
}  // namespace shaderd::client::test
