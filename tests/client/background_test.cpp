// Draws that do not wait.

#include <list>
#include <map>

#include "tests/client/game.h"

namespace shaderd::client::test {
namespace {

constexpr uint32_t kEndProgram = 0xbf810000;
constexpr uint32_t kJump = 0xbe802000;  // s_setpc_b64 s[0:1]
constexpr uint32_t kCallee = 0x700000;

// Jumps to the address that lies behind `pointers` pointers, of which the first is the user data.
struct JumpingGame : Game {
  static std::vector<uint32_t> code(int pointers) {
    std::vector<uint32_t> words;
    for (int n = 0; n < pointers; ++n)
      words.insert(words.end(),
                   {0xf4040000, 0xfa000010, 0xbf8cc07f});  // s_load_dwordx2 s[0:1], s[0:1], 16; s_waitcnt
    words.push_back(kJump);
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
  static constexpr uint32_t kRing = 0x1000000, kFixed = Guest::kPage, kFar = 0x20000;
  constexpr uint32_t kClearS1 = 0xbe810380;   // s_mov_b32 s1, 0
  constexpr uint32_t kLoadPair = 0xf4040000;  // s_load_dwordx2 s[0:1], s[0:1], and then its offset
  constexpr uint32_t kLoadS2 = 0xf4000080;    // s_load_dword s2, s[0:1], likewise
  constexpr uint32_t kAt = 0xfa000000, kAtS2 = 2 << 25;
  // Each lays a frame's slot out, and gives the user data.
  using UserData = std::array<uint32_t, 2>;
  struct Ring {
    const char* name;
    std::vector<uint32_t> code;
    UserData (*lay_out)(Pages&, uint32_t slot);
  };
  const Ring ring = GENERATE_COPY(values<Ring>({
      {"a pointer",
       {kLoadPair, kAt | 16},
       [](Pages& memory, uint32_t slot) { return memory.at(slot + 16) = kCallee, UserData{slot}; }},
      {"a pointer of one word, far before the slot",
       {kClearS1, kLoadPair, kAt | kFar},
       [](Pages& memory, uint32_t slot) {
         return memory.at(slot) = kCallee, UserData{slot - kFar, ~slot};
       }},
      {"an index",
       {0x8f028601, kClearS1, kLoadPair, kAtS2},  // s_lshl_b32 s2, s1, 6
       [](Pages& memory, uint32_t slot) {
         return memory.at(slot) = kCallee, UserData{kRing, (slot - kRing) / 64};
       }},
      {"a pointer in memory",
       {kLoadPair, kAt | 16, kLoadPair, kAt | 16},
       [](Pages& memory, uint32_t slot) {
         memory.at(kFixed + 16) = slot;
         return memory.at(slot + 16) = kCallee, UserData{kFixed};
       }},
      {"an offset in memory",
       {kLoadS2, kAt | 16, kLoadPair, kAtS2},
       [](Pages& memory, uint32_t slot) {
         memory.at(kFixed + 16) = slot - kFixed;
         return memory.at(slot) = kCallee, UserData{kFixed};
       }},
      {"one ring that leads far into another",
       {kLoadPair, kAt | kFar, kLoadPair, kAt | kFar},
       [](Pages& memory, uint32_t slot) {
         memory.at(slot) = 3 * slot - kFar;
         return memory.at(3 * slot) = kCallee, UserData{slot - kFar};
       }},
  }));
  CAPTURE(ring.name);
  const Site site;
  std::vector<uint32_t> code = ring.code;
  code.push_back(kJump);
  Game game(site.options(GENERATE(0, SHADERD_CLIENT_NO_CACHE)), code);
  Pages memory;
  read_from(memory, game.guest.draw);
  game.guest.draw.flags = SHADERD_DRAW_NO_WAIT;
  game.client.connect();

  uint32_t slot = kRing;
  shaderd_status status = SHADERD_PENDING;
  for (uint32_t frame = 0; frame < 24 && status == SHADERD_PENDING; ++frame) {
    // Nothing is left of the last frame, and no two take the same room.
    memory.mapped.clear();
    memory.at(kCallee) = kEndProgram;
    game.guest.user_data = ring.lay_out(memory, slot += 0x13040 + frame * frame % 7 * 0x1000);
    status = game.draw().status();
    REQUIRE(settles(game.client));
  }
  CHECK(status == SHADERD_OK);
}

TEST_CASE("a draw that the known plan does not fit gets another") {
  constexpr uint32_t kFar = 0x20000;  // from any pointer, so that nothing but a plan leads there
  const Site site;
  const bool jumps = GENERATE(false, true);
  std::vector<uint32_t> code = jumps ? std::vector<uint32_t>{0xf4040000, 0, kJump} : adding_code(1);
  code[1] = 0xfa000000 | kFar;
  Game game(site.options(), code);
  Pages memory;
  read_from(memory, game.guest.draw);
  memory.put(kCallee, {0xbf800000, kEndProgram});
  // A new slot of a ring each time, with a callee or a V#. One of type 2 is inert.
  const auto draw = [&](bool is_second) {
    memory.mapped.erase((game.guest.user_data[0] + kFar) / 4096);
    game.guest.user_data[0] += 0x3000;
    memory.put(game.guest.user_data[0] + kFar,
               {kCallee + (is_second ? 4 : 0), 0, 256, is_second ? 0xb1016fac : 0x31016facU});
    return game.draw();
  };
  id_of(draw(false));
  game.guest.draw.flags = SHADERD_DRAW_NO_WAIT;
  // A callee's code takes one more call.
  for (int frame = 0; frame < (jumps ? 2 : 1); ++frame) {
    REQUIRE(draw(true).pending());
    REQUIRE(settles(game.client));
  }
  id_of(draw(true));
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
