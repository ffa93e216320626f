// Times a warm draw of the miniature emulator, from its register writes to its draw command, without the
// driver: the binder is given functions that do nothing for all that it calls on each draw.
//
//   draw_bench STREAM       which has to end with a register write and a draw

#include <algorithm>
#include <cstdio>
#include <string_view>

#include "emulator.hpp"

namespace {

void VKAPI_CALL do_nothing() {}

PFN_vkVoidFunction VKAPI_CALL device_function(VkDevice device, const char* name) {
  const std::string_view text = name;
  const bool is_for_each_draw = text.starts_with("vkCmd") || text == "vkUpdateDescriptorSetWithTemplate";
  return is_for_each_draw ? do_nothing : vkGetDeviceProcAddr(device, name);
}

PFN_vkVoidFunction VKAPI_CALL instance_function(VkInstance instance, const char* name) {
  return name == std::string_view("vkGetDeviceProcAddr")
             ? reinterpret_cast<PFN_vkVoidFunction>(device_function)
             : vkGetInstanceProcAddr(instance, name);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::runtime_error("usage: draw_bench STREAM");
  const std::vector<mini::Packet> stream = mini::read_stream(argv[1]);
  if (stream.size() < 2) throw std::runtime_error("the stream has no draw");
  const mini::sd::Client client;
  mini::Emulator emulator(client, nullptr, instance_function);

  constexpr int kDraws = 2000;
  std::vector<double> times;
  for (int frame = 0; frame < 101; ++frame) {
    emulator.begin_frame();
    for (const mini::Packet& packet : stream) emulator.execute(packet);
    const auto start = std::chrono::steady_clock::now();
    for (int draw = 0; draw < kDraws; ++draw) {
      emulator.execute(stream.end()[-2]);
      emulator.execute(stream.back());
    }
    times.push_back(
        std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / kDraws);
    emulator.finish_frame();
  }
  std::ranges::sort(times);
  std::printf("a draw takes %.2f us in the median frame, and %.2f in the fastest\n", times[times.size() / 2],
              times[0]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "draw_bench: %s\n", error.what());
  return 1;
}
