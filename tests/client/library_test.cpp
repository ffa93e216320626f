// libshaderd through its public interface, against a real daemon.

#include <algorithm>
#include <span>

#include <future>
#include <thread>
#include <utility>

#include "tests/client/game.h"

namespace shaderd::client::test {
namespace {

using Catch::Contains;

TEST_CASE("only the descriptor bits that change the code make a new variant") {
  const Site site;
  Game game(site.options());
  game.guest.set_format(kR32Uint);
  const Result cold = game.draw();
  const uint64_t first = id_of(cold);
  CHECK(cold->source == SHADERD_SOURCE_COMPILED);
  CHECK(cold.descriptor(0).address == 0x200000);

  game.guest.words[0] = 0x300000;
  game.guest.words[2] = 512;
  game.guest.draw.code_address += 0x1000;
  const Result moved = game.draw();
  CHECK(id_of(moved) == first);
  CHECK(moved->source == SHADERD_SOURCE_CLIENT);
  CHECK(moved.descriptor(0).address == 0x300000);
  CHECK(moved.descriptor(0).size == 512);
  REQUIRE(moved->read_count == 1);
  CHECK(moved->reads[0].address == Guest::kPage);

  game.guest.set_format(kR8Unorm);
  CHECK(id_of(game.draw()) != first);
  game.guest.set_format(kR32Uint);
  CHECK(id_of(game.draw()) == first);
  CHECK(game.client.statistics().hits == 2);
  CHECK(game.client.statistics().misses == 2);
}

TEST_CASE("an inert V# gets code of its own, and gives way to the first again") {
  const Site site;
  Game game(site.options());
  const uint64_t live = id_of(game.draw());
  game.guest.words[3] ^= 1U << 31;
  const uint64_t inert = id_of(game.draw());
  CHECK(inert != live);
  for (const uint64_t expected : {live, inert}) {
    game.guest.words[3] ^= 1U << 31;
    const Result result = game.draw();
    CHECK(id_of(result) == expected);
    CHECK(result->source == SHADERD_SOURCE_CLIENT);
  }
}

TEST_CASE("a constant fill says where its words and limits are") {
  const Site site;
  Game game(site.options(), {
                                0xf4080100, 0xfa000000,  // s_load_dwordx4 s[4:7], s[0:1], 0
                                0xf4040200, 0xfa000010,  // s_load_dwordx2 s[8:9], s[0:1], 16
                                0xd7460000, 0x04010c02,  // v_lshl_add_u32 v0, s2, 6, v0
                                0x7da80008,              // v_cmpx_gt_u32 s8, v0
                                0x34000083,              // v_lshlrev_b32 v0, 3, v0
                                0x7e020209,              // v_mov_b32 v1, s9
                                0x7e040287,              // v_mov_b32 v2, 7
                                0xe0741000, 0x80010100,  // buffer_store_dwordx2 v[1:2], v0, s[4:7], 0 offen
                                0xbf810000,              // s_endpgm
                            });
  game.guest.words[4] = 20;
  game.guest.words[5] = 0xc0ffee;
  const Result result = game.draw();
  id_of(result);
  const shaderd_constant_fill* fill = result.variant().constant_fill;
  REQUIRE(fill != nullptr);
  CHECK(result.descriptor(fill->descriptor).address == 0x200000);
  CHECK((fill->element_bytes == 8 && !fill->formatted));
  REQUIRE((fill->word_count == 2 && fill->limit_count == 1));
  CHECK((fill->words[0].source == SHADERD_VALUE_DATA && result->data[fill->words[0].value] == 0xc0ffee));
  CHECK((fill->words[1].source == SHADERD_VALUE_LITERAL && fill->words[1].value == 7));
  CHECK((fill->limits[0].source == SHADERD_VALUE_DATA && result->data[fill->limits[0].value] == 20));

  Game adding(site.options());
  CHECK(adding.draw().variant().constant_fill == nullptr);
}

TEST_CASE("a variable table grows without a call to the daemon") {
  const Site site;
  const Client client(site.options());
  const Shader shader = make_shader(client,
                                    {
                                        0x8f028402,              // s_lshl_b32 s2, s2, 4
                                        0xf4080100, 0x04000000,  // s_load_dwordx4 s[4:7], s[0:1], s2
                                        0xe0700000, 0x80010000,  // buffer_store_dword v0, off, s[4:7], 0
                                        0xbf810000,              // s_endpgm
                                    });
  Resolver resolver(client);
  Guest guest;
  for (const uint32_t records : {2, 256}) {
    for (uint32_t n = 0; n < records; ++n)
      std::copy_n(std::array{0x200000 + n, 0U, 4U, 0x31016facU}.begin(), 4, &guest.words[4 * n]);
    guest.mapped_bytes = 16 * records;
    const Result result = resolver.resolve(shader, guest.draw);
    id_of(result);
    const std::span bindings(result.variant().bindings, result.variant().binding_count);
    REQUIRE(std::ranges::count(bindings, 1, &shaderd_binding::table) == 1);
    REQUIRE(result->table_count == 1);
    CHECK(result->tables[0].count == records);
    CHECK(result.descriptor(result->tables[0].first + records - 1).address == 0x200000 + records - 1);
  }
  CHECK(client.statistics().misses == 1);
}

TEST_CASE("a linked program keeps its variant wherever its halves and their user data lie") {
  const Site site;
  const Client client(site.options());
  Resolver resolver(client);
  const std::array<uint32_t, 1> front{0xbe802006};  // s_setpc_b64 s[6:7]
  const auto linked_to = [&](const std::vector<uint32_t>& back) {
    const auto vertex = make<shaderd_vertex_state>();
    auto info = make<shaderd_shader_info>();
    info.code = front.data();
    info.code_words = front.size();
    info.back_code = back.data();
    info.back_code_words = back.size();
    info.wave_size = 64;
    info.vertex = &vertex;
    return Shader(client, info);
  };
  const Shader shader = linked_to(adding_code(1));
  Guest guest;
  guest.draw.back_code_address = 0x500000;
  guest.draw.user_data_address = Guest::kPage;
  const uint64_t first = id_of(resolver.resolve(shader, guest.draw));

  const std::array<uint32_t, 4> buffer{0x300000, 0, 256, guest.words[3]};
  guest.draw.code_address += 0x1000;
  guest.draw.back_code_address -= 0x1000;
  guest.draw.user_data_address = 0x600000;
  guest.draw.back_user_data = buffer.data();
  guest.draw.back_user_data_count = buffer.size();
  const Result moved = resolver.resolve(shader, guest.draw);
  CHECK(id_of(moved) == first);
  CHECK(moved->source == SHADERD_SOURCE_CLIENT);
  CHECK(moved.descriptor(0).address == 0x300000);

  const Shader other = linked_to(adding_code(2));
  CHECK(id_of(resolver.resolve(other, guest.draw)) != first);
}

TEST_CASE("the interface works from C") {
  const Site site;
  const Guest guest;
  const auto options = site.options();
  const auto code = adding_code(1);
  CHECK(buffer_address_from_c(&options, code.data(), code.size(), &guest.draw) == 0x200000);
}

TEST_CASE("a draw needs only the words that it reads to be mapped") {
  const Site site;
  Game game(site.options());
  game.guest.mapped_bytes = 16;
  id_of(game.draw());

  game.guest.user_data[0] = 0x50000;
  const Shader unseen = make_shader(game.client, adding_code(2));
  for (const Shader* shader : {&std::as_const(game.shader), &unseen}) {
    const Result result = game.resolver.resolve(*shader, game.guest.draw);
    REQUIRE(result.status() == SHADERD_ERROR_UNMAPPED_MEMORY);
    CHECK(result->error->address == 0x50000);
  }
}

TEST_CASE("a refusal is typed, and cached") {
  const Site site;
  Game game(site.options(), {0xbf800000, 0xbf820100, 0xbf810000});  // s_nop; s_branch 256; s_endpgm
  for (const uint32_t source : {SHADERD_SOURCE_COMPILED, SHADERD_SOURCE_CLIENT}) {
    const Result result = game.draw();
    REQUIRE(result.status() == SHADERD_ERROR_BRANCH_OUT_OF_RANGE);
    CHECK(result->source == source);
    CHECK(result->error->offset == 4);
    CHECK(result->error->words[0] == 0xbf820100);
  }
}

TEST_CASE("misuse is an error that names the cause") {
  const Site site;
  Game game(site.options(SHADERD_CLIENT_NO_START));
  CHECK_THROWS_WITH(make_shader(game.client, {}), Contains("empty"));
  CHECK_THROWS_WITH(make_shader(game.client, std::vector<uint32_t>((1 << 20) + 1)), Contains("limit"));
  CHECK_THROWS_WITH(Shader(game.client, shaderd_shader_info{}), Contains("struct_size"));
  CHECK(shaderd_resolve(nullptr, game.shader.get(), &game.guest.draw)->status ==
        SHADERD_ERROR_INVALID_REQUEST);
  CHECK(shaderd_resolve(game.resolver.get(), nullptr, &game.guest.draw)->status ==
        SHADERD_ERROR_INVALID_REQUEST);
  CHECK(shaderd_resolve(game.resolver.get(), game.shader.get(), nullptr)->status ==
        SHADERD_ERROR_INVALID_REQUEST);

  const Game other(site.options(SHADERD_CLIENT_NO_START));
  CHECK_THAT(std::string(game.resolver.resolve(other.shader, game.guest.draw).message()),
             Contains("different clients"));
  const Result result = game.draw();
  CHECK(result.status() == SHADERD_ERROR_UNAVAILABLE);
  CHECK_THAT(std::string(result.message()), Contains(site.socket()));
}

TEST_CASE("structs of older and newer releases are understood") {
  const Site site;
  Game game(site.options());
  struct {
    shaderd_draw draw;
    uint64_t later_field;
  } newer{game.guest.draw, 0};
  newer.draw.struct_size = sizeof newer;
  id_of(game.resolver.resolve(game.shader, newer.draw));
  newer.later_field = 1;
  CHECK(game.resolver.resolve(game.shader, newer.draw).status() == SHADERD_ERROR_VERSION_MISMATCH);

  game.guest.draw.struct_size = offsetof(shaderd_draw, try_read);
  game.guest.draw.try_read = [](void*, uint64_t, void*, size_t) { return SHADERD_READ_UNMAPPED; };
  id_of(game.draw());
  game.guest.draw.struct_size = offsetof(shaderd_draw, timeout_us);
  game.guest.draw.reserved = 0xdeadbeef;
  id_of(game.draw());

  shaderd_statistics older{.struct_size = offsetof(shaderd_statistics, misses), .misses = 99};
  REQUIRE(shaderd_client_statistics(game.client.get(), &older) == SHADERD_OK);
  CHECK(older.hits == 2);
  CHECK(older.misses == 99);
}

TEST_CASE("a callback that throws fails its draw alone") {
  const Site site;
  Game game(site.options());
  shaderd_draw throwing = game.guest.draw;
  throwing.read = [](void*, uint64_t, void*, size_t) -> bool { throw 1; };
  CHECK(game.resolver.resolve(game.shader, throwing).status() == SHADERD_ERROR_INTERNAL);
  id_of(game.draw());
}

TEST_CASE("a draw that does not wait gets its variant later, whatever the cache can hold") {
  const Site site;
  const uint64_t expected = id_of(Game(site.options()).draw());
  auto tiny = site.options();
  tiny.cache_bytes = 1;
  for (const auto& options : {site.options(), site.options(SHADERD_CLIENT_NO_CACHE), tiny}) {
    Game game(options);
    game.guest.draw.flags = SHADERD_DRAW_NO_WAIT;
    CHECK(game.draw().pending());
    const Result result = game.draw_until_settled();
    CHECK(id_of(result) == expected);
    CHECK(result.descriptor(0).address == 0x200000);
  }
}

TEST_CASE("one switch turns every cache off") {
  const Site site;
  Game game(site.options(SHADERD_CLIENT_NO_CACHE));
  for (int i = 0; i < 2; ++i) {
    const Result result = game.draw();
    id_of(result);
    CHECK(result->source == SHADERD_SOURCE_COMPILED);
  }
  CHECK(game.client.statistics().bytes == 0);
}

TEST_CASE("a daemon that has stopped answering holds no call past its deadline") {
  const Site site;
  Game game(site.options());
  game.client.connect();
  site.freeze_daemon();

  SECTION("a draw that waits") {
    game.guest.draw.timeout_us = 50'000;
    CHECK(game.draw().status() == SHADERD_ERROR_DEADLINE_EXCEEDED);
  }
  SECTION("a new client") {
    auto options = site.options();
    options.timeout_us = 50'000;
    CHECK(Game(options).draw().status() == SHADERD_ERROR_DEADLINE_EXCEEDED);
  }
  SECTION("a cancelled draw") {
    auto status = std::async(std::launch::async, [&] { return game.draw().status(); });
    while (status.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) game.shader.cancel();
    CHECK(status.get() == SHADERD_ERROR_CANCELLED);
    resume(site.daemon());
    id_of(game.draw());
  }
  SECTION("a shader released with a compile in progress") {
    game.guest.draw.flags = SHADERD_DRAW_NO_WAIT | SHADERD_DRAW_WARM_UP;
    CHECK(game.draw().pending());
    game.guest.draw.flags = SHADERD_DRAW_NO_WAIT;
    CHECK(game.draw().pending());
  }
}

TEST_CASE("cached shaders are served while the daemon is gone, and a miss brings it back") {
  const Site site;
  Game game(site.options());
  const uint64_t id = id_of(game.draw());
  site.kill_daemon();
  REQUIRE(eventually([&] { return game.client.statistics().connected == 0; }));
  CHECK(id_of(game.draw()) == id);
  CHECK(site.daemon() == 0);
  CHECK(std::filesystem::exists(site.socket()));

  CHECK(id_of(game.resolver.resolve(make_shader(game.client, adding_code(2)), game.guest.draw)) != id);
  CHECK(game.draw()->source == SHADERD_SOURCE_CLIENT);
}

TEST_CASE("racing clients end up with one daemon") {
  const Site site;
  std::vector<std::future<std::pair<shaderd_status, int>>> racers;
  for (int i = 0; i < 8; ++i) {
    racers.push_back(std::async(std::launch::async, [&] {
      const shaderd_status status = Game(site.options()).draw().status();
      return std::pair(status, site.daemon());
    }));
  }
  for (auto& racer : racers) {
    const auto [status, daemon] = racer.get();
    CHECK(status == SHADERD_OK);
    CHECK(daemon == site.daemon());
  }
}

TEST_CASE("a daemon that cannot start is reported with its reason") {
  const Site site;
  auto options = site.options();
  const char* const arguments[] = {"--no-such-flag", nullptr};
  options.daemon_arguments = arguments;
  CHECK_THROWS_WITH(Client(options).connect(), Contains("socket.log"));
  options.daemon_path = "/no/such/shaderd";
  CHECK_THROWS_WITH(Client(options).connect(), Contains("shaderd: No such file"));
}

TEST_CASE("a rebuilt worker reaches a running game") {
  const Site site;
  Game game(site.options());
  id_of(game.draw());
  REQUIRE(site.shaderctl({"workers", "restart"}) == 0);
  CHECK(game.draw()->source == SHADERD_SOURCE_CLIENT);

  site.rebuild_worker();
  REQUIRE(site.shaderctl({"workers", "restart"}) == 0);
  REQUIRE(eventually([&] { return game.client.statistics().turnovers == 1; }));
  CHECK(game.draw()->source == SHADERD_SOURCE_COMPILED);
  CHECK(game.draw()->source == SHADERD_SOURCE_CLIENT);
}

TEST_CASE("a restarted game loads its shaders without guest memory") {
  const Site site;
  auto options = site.options();
  options.game = "title";
  {
    Game game(options);
    for (const uint32_t format : {kR32Uint, kR8Unorm}) {
      game.guest.set_format(format);
      id_of(game.draw());
    }
  }
  REQUIRE(site.shaderctl({"stop"}) == 0);

  const Client client(options);
  CHECK(client.preload() == 2);
  Guest guest;
  guest.set_format(kR8Unorm);
  CHECK(Resolver(client).resolve(make_shader(client, adding_code(1)), guest.draw)->source ==
        SHADERD_SOURCE_CLIENT);

  options.game = "another title";
  const Game other(options);
  CHECK(other.client.preload() == 0);
  CHECK(other.shader.preload() == 2);
}

TEST_CASE("recorded draws replay as a corpus") {
  const Site site;
  const std::string corpus = (site.directory() / "corpus").string();
  auto options = site.options();
  options.record_directory = corpus.c_str();
  for (int run = 0; run < 2; ++run) {
    Game game(options);
    for (const uint32_t format : {kR32Uint, kR8Unorm}) {
      game.guest.set_format(format);
      id_of(game.draw());
    }
    CHECK(game.client.statistics().recorded_cases == (run == 0 ? 2 : 0));
  }
  CHECK(std::distance(std::filesystem::directory_iterator(corpus), {}) == 2);
  if (!kOnWindows) {
    using std::filesystem::perms;
    CHECK(std::filesystem::status(corpus).permissions() == perms::owner_all);
    for (const auto& file : std::filesystem::directory_iterator(corpus))
      CHECK(file.status().permissions() == (perms::owner_read | perms::owner_write));
  }
  CHECK(site.shaderctl({"replay", "--no-cache", corpus}) == 0);
}

}  // namespace
}  // namespace shaderd::client::test
