// What keeps compiles away from a frame: notices, warm-ups, guesses and the catalogue.

#include <future>
#include <optional>

#include "tests/client/game.h"

namespace shaderd::client::test {
namespace {

using Catch::Contains;
using namespace std::chrono_literals;

constexpr auto kPatience = 60s;
constexpr uint32_t kWarmUp = SHADERD_DRAW_NO_WAIT | SHADERD_DRAW_WARM_UP;

TEST_CASE("the end of a compile in the background is reported once, and the next draw is warm") {
  const Site site;
  Game game(site.options());
  CHECK(game.client.next_compiled() == nullptr);
  game.guest.set_format(kR8Unorm);
  game.guest.draw.flags = GENERATE(uint32_t{SHADERD_DRAW_NO_WAIT}, +kWarmUp);
  auto reported = std::async(std::launch::async, [&] { return game.client.next_compiled(kPatience); });
  REQUIRE(game.draw().pending());
  CHECK(reported.get() == game.shader.get());
  CHECK(game.client.statistics().in_background == 0);
  const Result result = game.draw();
  id_of(result);
  CHECK(result->source == SHADERD_SOURCE_CLIENT);
  CHECK(game.client.next_compiled(1ms) == nullptr);
}

TEST_CASE("a compile that fails is reported too, and a released shader is not") {
  const Site site;
  Game game(site.options());
  game.client.connect();
  site.freeze_daemon();
  game.guest.draw.flags = SHADERD_DRAW_NO_WAIT;
  game.guest.draw.timeout_us = 20'000;
  std::optional<Shader> released = make_shader(game.client, adding_code(2));
  REQUIRE(game.resolver.resolve(*released, game.guest.draw).pending());
  REQUIRE(game.draw().pending());
  REQUIRE(settles(game.client));
  released.reset();
  CHECK(game.client.next_compiled(kPatience) == game.shader.get());
  CHECK(game.draw().status() == SHADERD_ERROR_DEADLINE_EXCEEDED);

  make_shader(game.client, adding_code(3)).prepare();
  REQUIRE(settles(game.client));
  CHECK(game.client.next_compiled() == nullptr);
}

TEST_CASE("one warm-up finishes the job, wherever its descriptors lie") {
  constexpr uint32_t kFar = 0x40000;
  const Site site;
  // A table that is near a pointer is sent along, and one that is far from any is guessed.
  const uint32_t offset = GENERATE_COPY(16U, kFar);
  Game game(site.options(), {
                                0xf4040000, 0xfa000008,           // s_load_dwordx2 s[0:1], s[0:1], 8
                                0xf4080100, 0xfa000000 | offset,  // s_load_dwordx4 s[4:7], s[0:1], offset
                                0xe0702000, 0x80010000,  // buffer_store_dword v0, v0, s[4:7], 0 idxen
                                0xbf810000,              // s_endpgm
                            });
  Pages memory;
  memory.at(Guest::kPage + 8) = 0x500000;
  memory.put(0x500000 + offset, {0x200000, (offset == kFar ? 4U : 44U) << 16, 64, 0x1104dfac});
  read_from(memory, game.guest.draw);
  game.guest.draw.flags = kWarmUp;
  REQUIRE(game.draw().pending());
  REQUIRE(game.client.next_compiled(kPatience) == game.shader.get());

  game.guest.draw.flags = 0;
  const Result result = game.draw();
  CHECK(id_of(result) != 0);
  CHECK(result->source == SHADERD_SOURCE_CLIENT);
  CHECK(result.descriptor(0).address == 0x200000);
}

TEST_CASE("a draw that does not wait leaves the contents of its buffers unread") {
  const Site site;
  Game game(site.options());
  struct Watched : Pages {
    bool read(uint64_t address, void* out, size_t size) {
      has_read_buffer |= address == 0x200000;
      return Pages::read(address, out, size);
    }
    bool has_read_buffer = false;
  } memory;
  memory.put(Guest::kPage, {0x200000, 0, 256, 0x31016fac});
  read_from(memory, game.guest.draw);
  game.guest.draw.flags = SHADERD_DRAW_NO_WAIT;
  id_of(game.draw_until_settled());
  CHECK(!memory.has_read_buffer);
}

TEST_CASE("a shader that is prepared at its creation is warm for a likely draw, and right for any") {
  const Site site;
  const std::string corpus = (site.directory() / "corpus").string();
  auto options = site.options();
  options.record_directory = corpus.c_str();
  Game game(options);
  game.shader.prepare();
  REQUIRE(game.client.next_compiled(kPatience) == game.shader.get());
  CHECK(std::filesystem::is_empty(corpus));

  Game unprepared(site.options(SHADERD_CLIENT_NO_CACHE));
  constexpr uint32_t kFourFloats = 77;
  for (const uint32_t format : {kFourFloats, kR8Unorm}) {
    game.guest.set_format(format);
    unprepared.guest.set_format(format);
    const Result result = game.draw();
    CHECK(id_of(result) == id_of(unprepared.draw()));
    CHECK((result->source == SHADERD_SOURCE_CLIENT) == (format == kFourFloats));
    CHECK(result.descriptor(0).address == 0x200000);
  }

  game.shader.prepare();
  CHECK(game.client.next_compiled() == game.shader.get());
}

TEST_CASE("preparing a shader that needs a draw to be analysed spoils no draw") {
  const Site site;
  Game game(site.options(), {0xbe802000});  // s_setpc_b64 s[0:1]
  game.shader.prepare();
  REQUIRE(game.client.next_compiled(kPatience) == game.shader.get());
  game.guest.words[0] = 0xbf810000;  // s_endpgm
  id_of(game.draw());
}

TEST_CASE("a catalogue lists a game's variants and pipelines, on a later daemon and a later build") {
  const Site site;
  auto options = site.options();
  options.game = "title";
  const std::string state("blend\0state", 11);
  std::vector<uint64_t> ids;
  const auto play = [&](bool notes) {
    Game game(options);
    const Shader other = make_shader(game.client, adding_code(2), SHADERD_OPTION_FAST_MATH);
    Resolver second(game.client);
    const std::array results{game.draw(), second.resolve(other, game.guest.draw)};
    ids = {id_of(results[0]), id_of(results[1])};
    const std::array variants{&results[0].variant(), &results[1].variant()};
    for (int repeat = 0; notes && repeat < 2; ++repeat) {
      game.client.note({sizeof(shaderd_pipeline), 2, variants.data(), state.data(), state.size()});
      game.client.note({sizeof(shaderd_pipeline), 1, variants.data()});
    }
    REQUIRE(settles(game.client));
  };
  play(true);
  REQUIRE(site.shaderctl({"stop"}) == 0);

  const auto check_catalogue = [&] {
    std::optional<Game> game(options);
    const Catalogue catalogue(game->client);
    CHECK(game->draw()->source == SHADERD_SOURCE_CLIENT);
    game.reset();
    CHECK(catalogue->variant_count == 2);
    std::map<std::string, std::vector<uint64_t>> pipelines;
    for (uint32_t index = 0; index < catalogue->pipeline_count; ++index) {
      const shaderd_pipeline& pipeline = *catalogue->pipelines[index];
      const auto* bytes = static_cast<const char*>(pipeline.state);
      auto& found = pipelines[{bytes, bytes + pipeline.state_bytes}];
      for (uint32_t stage = 0; stage < pipeline.variant_count; ++stage) {
        found.push_back(pipeline.variants[stage]->content_id);
        CHECK(pipeline.variants[stage]->spirv[0] == 0x07230203);
      }
    }
    CHECK(pipelines == decltype(pipelines){{state, ids}, {"", {ids[0]}}});
  };
  check_catalogue();

  auto target = make<shaderd_target>();
  target.subgroup_size = 16;
  CHECK(Catalogue(Client(options), &target)->variant_count == 0);
  auto another = options;
  another.game = "another title";
  CHECK(Catalogue(Client(another))->pipeline_count == 0);

  site.rebuild_worker();
  REQUIRE(site.shaderctl({"workers", "restart"}) == 0);
  CHECK(Catalogue(Client(options))->pipeline_count == 0);
  play(false);
  check_catalogue();
}

TEST_CASE("a bad pipeline is refused with its cause") {
  const Site site;
  const Client client(site.options(SHADERD_CLIENT_NO_START));
  const shaderd_variant* none = nullptr;
  constexpr uint32_t kSize = sizeof(shaderd_pipeline);
  CHECK_THROWS_WITH(client.note({kSize}), Contains("0 variants"));
  CHECK_THROWS_WITH(client.note({kSize, 1}), Contains("pipeline.variants is NULL"));
  CHECK_THROWS_WITH(client.note({kSize, 1, &none}), Contains("one of pipeline.variants"));
  CHECK_THROWS_WITH(client.note({kSize, 1, &none, "", (64 << 10) + 1}), Contains("limit is 65536"));
}

}  // namespace
}  // namespace shaderd::client::test
