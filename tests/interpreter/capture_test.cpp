// A game captures its work through libshaderd. The file must hold all that the work reads.

#include "shaderd/capture.h"

#include <catch2/catch.hpp>
#include <cstring>
#include <numeric>
#include <utility>

#include "cases/case_file.h"
#include "interpreter/interpreter.h"
#include "shaderd/graphics.h"
#include "tests/client/fixture.h"

namespace shaderd::client::test {
namespace {

// 128 MiB from the page that the user data points to. Unless written, each word holds its own address.
struct World {
  static constexpr uint64_t kStart = Guest::kPage, kEnd = kStart + (128 << 20);

  bool read(uint64_t address, void* out, size_t size) const {
    if (address < kStart || address + size > kEnd) return false;
    for (uint64_t at = address & ~uint64_t{3}; at < address + size; at += 4) {
      const auto found = written.find(at);
      const uint32_t word = found == written.end() ? static_cast<uint32_t>(at) : found->second;
      const uint64_t from = std::max(at, address), to = std::min(at + 4, address + size);
      std::memcpy(static_cast<char*>(out) + (from - address),
                  reinterpret_cast<const char*>(&word) + (from - at), to - from);
    }
    return true;
  }

  void write(uint64_t address, std::initializer_list<uint32_t> words) {
    for (const uint32_t word : words) written[std::exchange(address, address + 4)] = word;
  }

  std::map<uint64_t, uint32_t> written;
};

struct Player {
  Player() { read_from(world, guest.draw); }

  // Of one shader, or of a vertex and a pixel shader.
  v1::Case capture(const Shader& first, const Shader* pixel = nullptr) {
    shaderd_draw pixel_draw = guest.draw;
    pixel_draw.code_address += 0x1000;
    const shaderd_capture_stage stages[] = {{first.get(), &guest.draw},
                                            {pixel ? pixel->get() : nullptr, &pixel_draw}};
    info.stages = stages;
    info.stage_count = pixel ? 2 : 1;
    resolver.capture(info, path.c_str());
    return *cases::load_case(path);
  }

  Site site;
  Client client{site.options()};
  Resolver resolver{client};
  World world;
  Guest guest;
  shaderd_capture_info info = make<shaderd_capture_info>();
  std::filesystem::path path = site.directory() / "capture.binpb";
};

uint32_t word_after(const v1::Case& test, uint64_t address) {
  const auto run = interpreter::interpret(test);
  REQUIRE(run);
  const auto bytes = run->memory.view(address, 4);
  REQUIRE(bytes.size() == 4);
  uint32_t word = 0;
  std::memcpy(&word, bytes.data(), sizeof word);
  return word;
}

constexpr uint32_t kBuffer = 0x200000, kR32Buffer = 0x31014fac;

TEST_CASE_METHOD(Player, "a captured dispatch is private, and check takes it") {
  world.write(World::kStart, {kBuffer, 0, 256, kR32Buffer});
  info.label = "frame 7, shadows";
  info.groups[0] = 1;
  const v1::Case test = capture(make_shader(client, adding_code(5)));
  CHECK(test.name() == info.label);
  CHECK(test.dispatch().groups(0) == 1);
  CHECK(word_after(test, kBuffer + 252) == kBuffer + 252 + 5);
  using std::filesystem::perms;
  CHECK(std::filesystem::status(path).permissions() == (perms::owner_read | perms::owner_write));
  CHECK(site.shaderctl({"check", path}) == 0);
}

TEST_CASE_METHOD(Player, "a capture cuts a huge buffer short, and says so") {
  world.write(World::kStart, {kBuffer, 0, ~0U, kR32Buffer});
  const v1::Case test = capture(make_shader(client, adding_code(5)));
  CHECK(std::filesystem::file_size(path) < 64 << 20);
  CHECK_THAT(test.about(), Catch::Contains("cut short: 1"));
  CHECK(word_after(test, kBuffer) == kBuffer + 5);
}

TEST_CASE_METHOD(Player, "a capture follows pointers") {
  const std::vector<uint32_t> code{
      0xf4040100, 0xfa000010,  // s_load_dwordx2 s[4:5], s[0:1], 0x10
      0x34000083,              // v_lshlrev_b32 v0, 3, v0
      0xdc348000, 0x02040000,  // global_load_dwordx2 v[2:3], v0, s[4:5]
      0xdc708000, 0x007d0002,  // global_store_dword v[2:3], v0, off
      0xbf810000,              // s_endpgm
  };
  constexpr uint32_t kList = 0x1000000, kNodes = 0x2000000, kNodeBytes = 0x20000;
  world.write(World::kStart + 16, {kList, 0});
  for (uint32_t lane = 0; lane < 64; ++lane) world.write(kList + 8 * lane, {kNodes + kNodeBytes * lane, 0});
  CHECK(word_after(capture(make_shader(client, code)), kNodes + kNodeBytes * 63) == 8 * 63);
  CHECK(site.shaderctl({"check", path}) == 0);
}

TEST_CASE_METHOD(Player, "a captured draw has its untiled images and a target") {
  const std::vector<uint32_t> full_screen{
      0x9380ff02, 0x0009000c,  // s_bfe_u32 s0, s2, 0x9000c
      0x9381ff02, 0x00090016,  // s_bfe_u32 s1, s2, 0x90016
      0x8f018c01,              // s_lshl_b32 s1, s1, 12
      0x887c0100,              // s_or_b32 m0, s0, s1
      0xbf900009,              // s_sendmsg sendmsg(MSG_GS_ALLOC_REQ)
      0x9380ff03, 0x00080008,  // s_bfe_u32 s0, s3, 0x80008
      0x808000c0,              // s_sub_u32 s0, 64, s0
      0x90fe00c1,              // s_lshr_b64 exec, -1, s0
      0xf8000941, 0x00000000,  // exp prim v0, off, off, off done
      0x8700ff03, 0x000000ff,  // s_and_b32 s0, s3, 0xff
      0x808000c0,              // s_sub_u32 s0, 64, s0
      0x90fe00c1,              // s_lshr_b64 exec, -1, s0
      0x36020a81,              // v_and_b32 v1, 1, v5
      0x2c040a81,              // v_lshrrev_b32 v2, 1, v5
      0x7e020d01,              // v_cvt_f32_u32 v1, v1
      0x7e040d02,              // v_cvt_f32_u32 v2, v2
      0xd54b0001, 0x03cded01,  // v_fma_f32 v1, v1, 4.0, -1.0
      0xd54b0002, 0x03cded02,  // v_fma_f32 v2, v2, 4.0, -1.0
      0x7e060280,              // v_mov_b32 v3, 0
      0x7e0802f2,              // v_mov_b32 v4, 1.0
      0xf80008cf, 0x04030201,  // exp pos0 v1, v2, v3, v4 done
      0xbf810000,              // s_endpgm
  };
  const std::vector<uint32_t> repeat_texture{
      0xf40c0100, 0xfa000000,  // s_load_dwordx8 s[4:11], s[0:1], 0
      0x36000483,              // v_and_b32 v0, 3, v2
      0xd5480001, 0x02092102,  // v_bfe_u32 v1, v2, 16, 2
      0xf0000108, 0x00010000,  // image_load v0, v[0:1], s[4:11] dmask:0x1 dim:SQ_RSRC_IMG_2D
      0xf8001801, 0x00000000,  // exp mrt0 v0, off, off, off done vm
      0xbf810000,              // s_endpgm
  };
  const auto registered = [&](const std::vector<uint32_t>& code, shaderd_shader_info shader) {
    shader.struct_size = sizeof shader;
    shader.code = code.data();
    shader.code_words = code.size();
    shader.wave_size = 64;
    return Shader(client, shader);
  };
  const auto vertex_state = make<shaderd_vertex_state>();
  auto pixel_state = make<shaderd_pixel_state>();
  pixel_state.input_addr = pixel_state.input_ena =
      1 << 1 | 1 << 15;          // barycentrics, and the fixed-point position
  pixel_state.color_format = 1;  // 32_R
  const Shader vertex = registered(full_screen, {.user_data_base = 8, .vertex = &vertex_state});
  const Shader pixel = registered(repeat_texture, {.user_data_count = 2, .pixel = &pixel_state});

  // R32_FLOAT, 4 by 4.
  world.write(World::kStart, {kBuffer >> 8, 22 << 20 | 3U << 30, 3 << 14, 0xfac | 9U << 28, 0, 0, 0, 0});
  info.read_image = [](void*, const shaderd_descriptor* descriptor, void* texels, size_t size) {
    std::iota(static_cast<float*>(texels), static_cast<float*>(texels) + size / 4, 100.0F);
    return descriptor->address == kBuffer && size == 64;
  };
  guest.draw.range = {.count = 3, .instance_count = 1};
  info.width = info.height = 8;
  const v1::Case test = capture(vertex, &pixel);
  REQUIRE(test.draw().targets_size() == 1);
  const uint64_t pixel_7_6 = test.draw().targets(0).address() + 16 * (6 * 8 + 7);
  CHECK(std::bit_cast<float>(word_after(test, pixel_7_6)) == 100 + 2 * 4 + 3);
  CHECK(site.shaderctl({"check", path}) == 0);

  info.width = info.height = 4096;
  CHECK(capture(vertex, &pixel).draw().targets(0).width() == 1024);
  info.width = 0;
  CHECK_THROWS_WITH(capture(vertex, &pixel), Catch::Contains("width and height"));
}

TEST_CASE_METHOD(Player, "a capture that fails names the cause and leaves no file") {
  world.write(World::kStart, {kBuffer, 0, 256, kR32Buffer});
  const Shader shader = make_shader(client, adding_code(5));
  CHECK_THROWS_AS(capture(make_shader(client, {0xffffffff})), Error);
  info.label = "\xff";
  CHECK_THROWS_WITH(capture(shader), Catch::Contains("UTF-8"));
  CHECK(!exists(path));
  info.label = nullptr;
  path = site.directory() / "absent/capture.binpb";
  CHECK_THROWS_WITH(capture(shader), Catch::Contains("No such file"));
  path = site.directory() / "capture.json";
  CHECK_THROWS_WITH(capture(shader), Catch::Contains(".binpb"));
}

}  // namespace
}  // namespace shaderd::client::test
