// Memory that the GPU has yet to write.

#include "tests/client/game.h"

namespace shaderd::client::test {
namespace {

using Catch::Contains;

constexpr uint32_t kDescriptor = Guest::kPage;
constexpr uint32_t kConstant = Guest::kPage + 32;

struct WrittenByGpu : Pages {
  WrittenByGpu() {
    put(kDescriptor, {0x200000, 0, 256, 0x31016fac});
    at(kConstant) = 0xc0ffee;
  }

  shaderd_read_status read(uint64_t address, void* out, size_t size) const {
    if (!Pages::read(address, out, size)) return SHADERD_READ_UNMAPPED;
    const bool overlaps = address < stale.address + stale.size && stale.address < address + size;
    return overlaps ? SHADERD_READ_NOT_CURRENT : SHADERD_READ_OK;
  }

  shaderd_range stale{};
};

const std::vector<uint32_t> kStoresAConstant{
    0xf4080100, 0xfa000000,  // s_load_dwordx4 s[4:7], s[0:1], 0
    0xf4000200, 0xfa000020,  // s_load_dword s8, s[0:1], 32
    0x7e020208,              // v_mov_b32 v1, s8
    0xe0700000, 0x80010100,  // buffer_store_dword v1, off, s[4:7], 0
    0xbf810000,              // s_endpgm
};

bool asks_to_flush(const Result& result, const shaderd_range& range) {
  INFO(shaderd_status_name(result.status()) << " " << result.message());
  REQUIRE(result.not_current());
  return result->stale_count == 1 && result->stale[0].address == range.address &&
         result->stale[0].size == range.size;
}

bool has_constant(const Result& result) {
  return std::count(result->data, result->data + result->data_words, 0xc0ffeeU) != 0;
}

TEST_CASE("a stale descriptor gives the range to flush, and a stale constant is loaded on the GPU") {
  const Site site;
  Game game(site.options(GENERATE(0, SHADERD_CLIENT_NO_CACHE)), kStoresAConstant);
  game.guest.draw.flags = GENERATE(0, SHADERD_DRAW_NO_WAIT);
  WrittenByGpu memory;
  read_from(memory, game.guest.draw);
  // Cold, and then with what that has cached.
  for (int round = 0; round < 2; ++round) {
    memory.stale = {kDescriptor, 16};
    CHECK(asks_to_flush(game.draw_until_settled(), memory.stale));

    memory.stale = {kConstant, 4};
    const Result on_gpu = game.draw_until_settled();
    const uint64_t loading = id_of(on_gpu);
    const shaderd_variant& variant = on_gpu.variant();
    CHECK(std::any_of(
        variant.bindings, variant.bindings + variant.binding_count,
        [](const shaderd_binding* binding) { return binding->kind == SHADERD_BINDING_PAGE_TABLE; }));
    CHECK(!has_constant(on_gpu));
    CHECK(on_gpu.descriptor(0).address == 0x200000);

    // The words between the two are read along with them, but not used.
    memory.stale = {kDescriptor + 16, 16};
    const Result on_cpu = game.draw_until_settled();
    CHECK(id_of(on_cpu) != loading);
    CHECK(has_constant(on_cpu));
  }
}

TEST_CASE("a draw with a stale constant is warm, and its compile is reported as the shader's") {
  const Site site;
  Game game(site.options(), kStoresAConstant);
  WrittenByGpu memory;
  read_from(memory, game.guest.draw);
  id_of(game.draw());
  memory.stale = {kConstant, 4};
  game.guest.draw.flags = SHADERD_DRAW_NO_WAIT;
  REQUIRE(game.draw().pending());
  CHECK(game.client.next_compiled(std::chrono::minutes(1)) == game.shader.get());
  const uint64_t id = id_of(game.draw());
  const size_t before = allocations();
  const Result warm = game.draw();
  const size_t allocated = allocations() - before;
  CHECK(allocated == 0);
  CHECK(id_of(warm) == id);

  const Shader keeping = make_shader(game.client, kStoresAConstant, SHADERD_OPTION_KEEP_CONSTANT_LOADS);
  CHECK(id_of(game.resolver.resolve(keeping, game.guest.draw)) == id);

  const shaderd_capture_stage stage{game.shader.get(), &game.guest.draw};
  const shaderd_capture_info info{.struct_size = sizeof info, .stage_count = 1, .stages = &stage};
  CHECK_THROWS_WITH(game.resolver.capture(info, (site.directory() / "a.binpb").string().c_str()),
                    Contains("not current"));
}

TEST_CASE("a target without pointers has its stale constants flushed") {
  const Site site;
  const Client client(site.options());
  const shaderd_compute_state compute{.struct_size = sizeof compute};
  const shaderd_target target{.struct_size = sizeof target, .subgroup_size = 32};
  const Shader shader(client, {.struct_size = sizeof(shaderd_shader_info),
                               .code = kStoresAConstant.data(),
                               .code_words = kStoresAConstant.size(),
                               .wave_size = 32,
                               .user_data_count = 2,
                               .target = &target,
                               .compute = &compute});
  Guest guest;
  WrittenByGpu memory;
  read_from(memory, guest.draw);
  Resolver resolver(client);
  memory.stale = {kConstant, 4};
  CHECK(asks_to_flush(resolver.resolve(shader, guest.draw), memory.stale));
  memory.stale = {};
  const Result flushed = resolver.resolve(shader, guest.draw);
  id_of(flushed);
  CHECK(has_constant(flushed));
}

TEST_CASE("a callee's address that is stale gives the range to flush") {
  const Site site;
  Game game(site.options(), {
                                0xf4040000, 0xfa000040,  // s_load_dwordx2 s[0:1], s[0:1], 64
                                0xbe802000,              // s_setpc_b64 s[0:1]
                            });
  game.guest.draw.flags = GENERATE(0, SHADERD_DRAW_NO_WAIT);
  WrittenByGpu memory;
  memory.at(Guest::kPage + 64) = 0x700000;
  memory.at(0x700000) = 0xbf810000;  // s_endpgm
  read_from(memory, game.guest.draw);
  for (int round = 0; round < 2; ++round) {
    memory.stale = {Guest::kPage + 64, 8};
    CHECK(asks_to_flush(game.draw_until_settled(), memory.stale));
    memory.stale = {};
    id_of(game.draw_until_settled());
  }
}

}  // namespace
}  // namespace shaderd::client::test
