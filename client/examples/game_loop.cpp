// A game's frame loop in miniature. It keeps meeting new shaders, skips each until it has been compiled in
// the background, and waits for none of them. Kill a worker or the daemon while it runs: it draws on.
//
//   game_loop [FRAMES [SOCKET]]      FRAMES of 0 means until interrupted

#include <array>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <deque>
#include <shaderd/shaderd.hpp>
#include <string>
#include <thread>

namespace {

namespace sd = shaderd::client;

constexpr std::chrono::microseconds kFrameTime{16'667};
constexpr unsigned kFramesPerShader = 10;
constexpr size_t kShadersInScene = 32;

// The guest has mapped one page, which starts with a buffer's descriptor.
struct GuestMemory {
  static constexpr uint32_t kPage = 0x10000;
  static constexpr uint32_t kBuffer = 0x200000;

  bool read(uint64_t address, void* out, size_t size) const {
    if (address < kPage || address - kPage + size > sizeof words) return false;
    std::memcpy(out, reinterpret_cast<const char*>(words.data()) + (address - kPage), size);
    return true;
  }

  std::array<uint32_t, 1024> words{kBuffer, 0, 256, 0x31016fac};
};

// Adds `amount` to every word of a buffer.
sd::Shader register_shader(const sd::Client& client, uint32_t amount) {
  const uint32_t code[] = {
      0xf4080100, 0xfa000000,  // s_load_dwordx4 s[4:7], s[0:1], 0
      0xd7460000, 0x04010c02,  // v_lshl_add_u32 v0, s2, 6, v0
      0x34000082,              // v_lshlrev_b32 v0, 2, v0
      0xbf8cc07f,              // s_waitcnt lgkmcnt(0)
      0xe0301000, 0x80010100,  // buffer_load_dword v1, v0, s[4:7], 0 offen
      0xbf8c3f70,              // s_waitcnt vmcnt(0)
      0x4a0202ff, amount,      // v_add_nc_u32 v1, amount, v1
      0xe0701000, 0x80010100,  // buffer_store_dword v1, v0, s[4:7], 0 offen
      0xbf810000,              // s_endpgm
  };
  auto compute = sd::make<shaderd_compute_state>();
  compute.flags = SHADERD_COMPUTE_GROUP_ID_X;
  compute.group_size[0] = 64;

  auto info = sd::make<shaderd_shader_info>();
  info.code = code;
  info.code_words = std::size(code);
  info.wave_size = 64;
  info.user_data_count = 2;
  info.compute = &compute;
  return {client, info};
}

struct Object {
  sd::Shader shader;
  bool has_appeared = false;
};

struct Tally {
  unsigned long drawn = 0;
  unsigned long appeared = 0;
  unsigned long skipped = 0;  // draws whose shader was not ready yet
  unsigned long dropped = 0;  // draws lost after their object had appeared
};

void draw_object(sd::Resolver& resolver, Object& object, const GuestMemory& memory, Tally& tally) {
  const uint32_t user_data[] = {GuestMemory::kPage, 0};
  auto draw = sd::make<shaderd_draw>();
  // What is on screen misses only after a swap of the workers, and a short wait is better than a flicker.
  draw.flags = object.has_appeared ? 0 : SHADERD_DRAW_NO_WAIT;
  draw.user_data = user_data;
  sd::read_from(memory, draw);

  const sd::Result result = resolver.resolve(object.shader, draw);
  if (!result) {
    if (!result.pending()) std::fprintf(stderr, "%s\n", result->error->message);
    ++(object.has_appeared ? tally.dropped : tally.skipped);
    return;
  }
  // An emulator now finds its pipeline by result.variant().content_id, and binds result.descriptor(n).
  ++tally.drawn;
  if (!object.has_appeared) ++tally.appeared;
  object.has_appeared = true;
}

Tally play(unsigned long frames, const char* socket) {
  auto options = sd::make<shaderd_client_options>();
  options.socket_path = socket;
  options.game = "game_loop";
  const sd::Client client(options);
  std::printf("preloaded %u variants\n", client.preload());

  sd::Resolver resolver(client);
  GuestMemory memory;
  std::deque<Object> scene;
  Tally tally;
  for (unsigned long frame = 0; frames == 0 || frame < frames; ++frame) {
    const auto next_frame = std::chrono::steady_clock::now() + kFrameTime;
    if (frame % kFramesPerShader == 0) {
      scene.push_back({register_shader(client, frame)});
      if (scene.size() > kShadersInScene) scene.pop_front();
    }
    // A buffer that moves needs no new variant.
    memory.words[0] = GuestMemory::kBuffer + frame % 4 * 256;
    for (Object& object : scene) draw_object(resolver, object, memory, tally);

    if (frame % kFramesPerShader == kFramesPerShader - 1) {
      std::printf("frame %lu: %lu shaders, %lu drawn, %lu skipped, %lu dropped, daemon %s\n", frame + 1,
                  tally.appeared, tally.drawn, tally.skipped, tally.dropped,
                  client.statistics().connected != 0 ? "up" : "down");
      std::fflush(stdout);
    }
    std::this_thread::sleep_until(next_frame);
  }
  return tally;
}

}  // namespace

int main(int argc, char** argv) try {
  const Tally tally = play(argc > 1 ? std::stoul(argv[1]) : 600, argc > 2 ? argv[2] : nullptr);
  return tally.drawn != 0 && tally.dropped == 0 ? 0 : 1;
} catch (const sd::Error& error) {
  std::fprintf(stderr, "game_loop: %s\n", error.what());
  return 1;
} catch (const std::logic_error&) {
  std::fprintf(stderr, "usage: game_loop [FRAMES [SOCKET]]\n");
  return 2;
}
