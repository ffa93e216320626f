#include "common/image_format.h"

namespace shaderd {
namespace {

using enum ImageFormat::Encoding;
using Widths = std::array<uint8_t, 4>;

class FormatTable {
 public:
  constexpr void add(uint32_t number, Widths widths, ImageFormat::Encoding encoding, uint32_t vk_format = 0) {
    const auto bits = static_cast<uint8_t>(widths[0] + widths[1] + widths[2] + widths[3]);
    const auto vk = static_cast<uint8_t>(vk_format);
    formats[number] = {widths, encoding, bits, vk, vk, vk};
  }

  // A run of encodings, which Vulkan numbers in the same order. Few hosts sample the scaled ones.
  constexpr void add_run(uint32_t number, Widths widths, ImageFormat::Encoding first,
                         ImageFormat::Encoding last, uint32_t first_vk_format = 0) {
    for (uint32_t i = 0; i <= static_cast<uint32_t>(last) - static_cast<uint32_t>(first); ++i) {
      const auto encoding = static_cast<ImageFormat::Encoding>(static_cast<uint32_t>(first) + i);
      const bool native = first_vk_format != 0 && encoding != Uscaled && encoding != Sscaled;
      add(number + i, widths, encoding, native ? first_vk_format + i : 0);
    }
  }

  constexpr void pair(uint32_t linear, uint32_t srgb) {
    formats[linear].vk_srgb_format = formats[srgb].vk_format;
    formats[srgb].vk_linear_format = formats[linear].vk_format;
  }

  std::array<ImageFormat, kImageFormatCount> formats{};
};

constexpr std::array<ImageFormat, kImageFormatCount> make_formats() {
  FormatTable table;
  table.add_run(1, {8}, Unorm, Sint, 9);
  table.add_run(7, {16}, Unorm, Float, 70);
  table.add_run(14, {8, 8}, Unorm, Sint, 16);
  table.add_run(20, {32}, Uint, Float, 98);
  table.add_run(23, {16, 16}, Unorm, Float, 77);
  table.add_run(30, {11, 11, 10}, Unorm, Sint);
  table.add(36, {11, 11, 10}, Float, 122);
  table.add_run(37, {10, 11, 11}, Unorm, Float);
  table.add_run(44, {2, 10, 10, 10}, Unorm, Sint);
  table.add_run(50, {10, 10, 10, 2}, Unorm, Sint);
  table.add(50, {10, 10, 10, 2}, Unorm, 64);
  table.add(54, {10, 10, 10, 2}, Uint, 68);
  table.add_run(56, {8, 8, 8, 8}, Unorm, Sint, 37);
  table.add_run(62, {32, 32}, Uint, Float, 101);
  table.add_run(65, {16, 16, 16, 16}, Unorm, Float, 91);
  table.add_run(72, {32, 32, 32}, Uint, Float, 104);
  table.add_run(75, {32, 32, 32, 32}, Uint, Float, 107);

  table.add(128, {8}, Srgb);
  table.add(129, {8, 8}, Srgb);
  table.add(130, {8, 8, 8, 8}, Srgb, 43);
  table.add(131, {10, 10, 10, 2}, FiniteFloat);
  table.add(132, {9, 9, 9, 5}, SharedExponent, 123);
  table.add(133, {5, 6, 5}, Unorm);
  table.add(134, {5, 5, 5, 1}, Unorm);
  table.add(135, {1, 5, 5, 5}, Unorm);
  table.add(136, {4, 4, 4, 4}, Unorm);
  table.add(137, {4, 4}, Unorm);
  table.add(140, {32}, Float, 100);
  // Depth with stencil.
  table.add(141, {24, 8}, Unorm);
  table.add(142, {24, 8}, Uint);
  table.add(143, {8, 24}, Unorm);
  table.add(144, {8, 24}, Uint);
  table.add(145, {32, 8, 24}, Uint);
  table.add(146, {32, 32}, Float);

  for (uint32_t number = 156; number <= 168; ++number) table.add(number, {32, 32}, Fmask);
  for (uint32_t number = 169; number <= 182; ++number) {
    table.add(number, {}, Blocks, number - 36);
    const bool small = number <= 170 || number == 175 || number == 176;
    table.formats[number].bits = small ? 64 : 128;
  }

  // Hosts may lack these two, so only an S# that forces sRGB calls for them.
  table.formats[1].vk_srgb_format = 15;
  table.formats[14].vk_srgb_format = 22;
  table.pair(56, 130);
  table.formats[60].vk_srgb_format = table.formats[130].vk_format;
  for (const uint32_t linear : {169, 171, 173, 181}) table.pair(linear, linear + 1);
  return table.formats;
}

}  // namespace

constinit const std::array<ImageFormat, kImageFormatCount> kImageFormats = make_formats();

}  // namespace shaderd
