// Plays a command stream as each frame, reports what each cost, and saves the last. Run it twice: the second
// time, its boot step leaves the frames nothing to compile.
//
//   mini_emulator STREAM PICTURE.png [FRAMES]

#include <png.h>

#include <cstdio>
#include <thread>

#include "emulator.hpp"

using namespace std::chrono;
using mini::Emulator;

int main(int argc, char** argv) try {
  if (argc < 3) throw std::runtime_error("usage: mini_emulator STREAM PICTURE.png [FRAMES]");
  const std::vector<mini::Packet> stream = mini::read_stream(argv[1]);
  auto options = mini::sd::make<shaderd_client_options>();
  options.game = "mini_emulator";
  const mini::sd::Client client(options);
  Emulator emulator(client, (argv[2] + std::string(".pipelines")).c_str());

  const uint32_t known = emulator.binder().preload();
  while (const uint32_t left = emulator.binder().wait(100ms))
    std::printf("boot: %u of %u pipelines\n", known - left, known);

  for (unsigned long frame = 1, frames = argc > 3 ? std::stoul(argv[3]) : 10; frame <= frames; ++frame) {
    const auto start = steady_clock::now();
    const uint64_t shaders = client.statistics().misses;
    const uint32_t pipelines = emulator.binder().statistics().missed;
    emulator.begin_frame();
    for (const mini::Packet& packet : stream) emulator.execute(packet);
    emulator.finish_frame();
    std::printf("frame %lu: %.2f ms, %u shaders, %u pipelines\n", frame,
                duration<double, std::milli>(steady_clock::now() - start).count(),
                static_cast<unsigned>(client.statistics().misses - shaders),
                emulator.binder().statistics().missed - pipelines);
    std::fflush(stdout);
  }

  png_image image{nullptr, PNG_IMAGE_VERSION, Emulator::kScreen.width, Emulator::kScreen.height,
                  PNG_FORMAT_RGBA};
  if (!png_image_write_to_file(&image, argv[2], 0, emulator.picture(), 0, nullptr))
    throw std::runtime_error(image.message);
  // The next run's catalogue hears of the pipelines in the background.
  for (int wait = 0; wait < 100 && client.statistics().in_background != 0; ++wait)
    std::this_thread::sleep_for(10ms);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "mini_emulator: %s\n", error.what());
  return 1;
}
