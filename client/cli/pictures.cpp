#include "cli/pictures.h"

#include <fmt/core.h>
#include <png.h>

#include <algorithm>
#include <cmath>

#include "shaderd/v1/case.pb.h"
#include "vulkan/texel_format.h"

namespace shaderd::cli {
namespace {

using Colour = std::array<double, 4>;
using Pixel = std::array<uint8_t, 3>;

constexpr Pixel kDiffers{255, 0, 0};
constexpr double kDimmed = 0.25;

struct Texel {
  Colour expected{};
  Colour actual{};
  bool differs = false;
};

// The first level, with layers or slices one below the other, as far as some expectation reaches.
std::vector<Texel> compare(const v1::Case& test, std::span<const cases::MemoryContents> actual,
                           const v1::Image& image, const vulkan::TexelFormat& format) {
  const uint64_t size = format.bytes();
  const uint64_t count =
      uint64_t{std::max(image.width(), 1U)} * std::max(image.height(), 1U) * std::max(image.depth(), 1U);
  std::vector<Texel> texels;
  for (int index = 0; index < test.expect_size(); ++index) {
    const v1::Expectation& expectation = test.expect(index);
    const std::string_view wanted = expectation.data();
    const std::string_view got = actual[index].bytes;
    const uint64_t skipped = std::max(expectation.address(), image.address()) - image.address();
    for (uint64_t texel = (skipped + size - 1) / size; texel < count; ++texel) {
      const uint64_t at = image.address() + texel * size - expectation.address();
      if (at + size > wanted.size()) break;
      if (texel >= texels.size()) texels.resize(texel + 1);
      texels[texel] = {format.decode(wanted.substr(at, size)), format.decode(got.substr(at, size)),
                       !cases::meets(wanted.substr(at, size), got.substr(at, size), expectation.tolerance())};
    }
  }
  return texels;
}

// Black is zero and white is one, unless the expected values go beyond them.
class Palette {
 public:
  Palette(std::span<const Texel> texels, bool grey) : grey_(grey) {
    for (const Texel& texel : texels) {
      for (const double value : std::span(texel.expected).first<3>()) {
        if (!std::isfinite(value)) continue;
        black_ = std::min(black_, value);
        white_ = std::max(white_, value);
      }
    }
  }

  Pixel operator()(const Colour& colour, double brightness = 1) const {
    Pixel pixel{};
    for (size_t channel = 0; channel < pixel.size(); ++channel) {
      const double level = (colour[grey_ ? 0 : channel] - black_) / (white_ - black_);
      if (level > 0)
        pixel[channel] = static_cast<uint8_t>(std::lround(std::min(level, 1.0) * brightness * 255));
    }
    return pixel;
  }

 private:
  bool grey_;
  double black_ = 0;
  double white_ = 1;
};

void write_png(const std::string& path, uint32_t width, std::vector<Pixel> pixels) {
  const auto height = static_cast<uint32_t>((pixels.size() + width - 1) / width);
  pixels.resize(size_t{width} * height);
  png_image png{.version = PNG_IMAGE_VERSION, .width = width, .height = height, .format = PNG_FORMAT_RGB};
  if (png_image_write_to_file(&png, path.c_str(), 0, pixels.data(), 0, nullptr) == 0)
    throw Fatal(Exit::BadInput, fmt::format("{}: {}", path, png.message));
}

}  // namespace

std::vector<std::string> write_pictures(const v1::Case& test, std::span<const cases::MemoryContents> actual,
                                        const std::filesystem::path& base) {
  std::vector<std::string> paths;
  const auto picture = [&](const v1::Image& image, const std::string& role) {
    const vulkan::TexelFormat* format = vulkan::find_format(image.format());
    if (!format) return;
    const std::vector<Texel> texels = compare(test, actual, image, *format);
    if (std::none_of(texels.begin(), texels.end(), [](const Texel& texel) { return texel.differs; })) return;
    const Palette palette(texels, image_format(format->unified).channels() == 1);
    const auto write = [&](const char* kind, auto paint) {
      std::vector<Pixel> pixels(texels.size());
      std::transform(texels.begin(), texels.end(), pixels.begin(), paint);
      paths.push_back(fmt::format("{}.{}.{}.png", base.string(), role, kind));
      write_png(paths.back(), std::max(image.width(), 1U), std::move(pixels));
    };
    write("expected", [&](const Texel& texel) { return palette(texel.expected); });
    write("actual", [&](const Texel& texel) { return palette(texel.actual); });
    write("difference",
          [&](const Texel& texel) { return texel.differs ? kDiffers : palette(texel.expected, kDimmed); });
  };
  const v1::Draw& draw = test.draw();
  for (int index = 0; index < draw.targets_size(); ++index)
    picture(draw.targets(index), fmt::format("target{}", index));
  picture(draw.depth().target(), "depth");
  picture(draw.stencil().target(), "stencil");
  for (int index = 0; index < test.images_size(); ++index)
    picture(test.images(index), fmt::format("image{}", index));
  return paths;
}

}  // namespace shaderd::cli
