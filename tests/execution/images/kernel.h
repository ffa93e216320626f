#pragma once

#include <bit>
#include <optional>

#include "execution/snippet.h"

namespace shaderd::test {

inline uint32_t bits(double value) { return std::bit_cast<uint32_t>(static_cast<float>(value)); }
inline double number(uint32_t word) { return std::bit_cast<float>(word); }
// For values that a half holds exactly, as a normal number or zero.
uint32_t half(double value);
Words floats(const std::vector<double>& values);
Words random_words(size_t count, uint32_t seed);

enum TextureType : uint32_t { k1d = 8, k2d, k3d, kCube, k1dArray, k2dArray, k2dMsaa, k2dMsaaArray };
enum Format : uint32_t {
  kR8Unorm = 1,
  kR8Uscaled = 3,
  kR8Uint = 5,
  kR16Unorm = 7,
  kR16Uint = 11,
  kRg8Uint = 18,
  kR32Uint = 20,
  kR32Sint = 21,
  kR32Float = 22,
  kRgba8Unorm = 56,
  kRgba8Uscaled = 58,
  kRgba8Uint = 60,
  kRgba8Sint = 61,
  kRg32Uint = 62,
  kRg32Float = 64,
  kRgba32Uint = 75,
  kRgba32Float = 77,
  kRgba8Srgb = 130,
};

// Such as "zyx1".
uint32_t selectors(std::string_view text);

using ImageWords = std::array<uint32_t, 8>;
using SamplerWords = std::array<uint32_t, 4>;

struct Texture {
  TextureType type = k2d;
  uint32_t format = kRgba32Float;
  uint32_t width = 1;
  uint32_t height = 1;
  uint32_t depth = 1;  // or layers
  uint32_t levels = 1;
  std::string_view swizzle = "xyzw";
  uint32_t first_level = 0;
  uint32_t first_layer = 0;
  uint32_t samples = 1;
  Words texels;

  ImageWords words(uint64_t address) const;
};

struct Sampler {
  enum Wrap : uint32_t {
    kRepeat,
    kMirror,
    kClamp,
    kMirrorOnce,
    kHalfBorder,
    kMirrorOnceHalfBorder,
    kBorder,
    kMirrorOnceBorder
  };
  enum Comparison : uint32_t {
    kNever,
    kLess,
    kEqual,
    kLessEqual,
    kGreater,
    kNotEqual,
    kGreaterEqual,
    kAlways
  };
  static constexpr uint32_t kUnnormalised = 1 << 15;
  static constexpr uint32_t kForceSrgb = 1 << 20;
  static constexpr uint32_t kTruncate = 1 << 27;
  static constexpr uint32_t kNoCubeWrap = 1 << 28;
  static constexpr uint32_t kMinimum = 1 << 29;
  static constexpr uint32_t kMaximum = 2 << 29;
  static constexpr uint32_t kSkipSrgb = 1U << 31;

  bool linear = false;
  uint32_t mip_filter = 1;
  uint32_t depth_filter = 0;
  Wrap wrap = kRepeat;
  Comparison comparison = kNever;
  double bias = 0;
  double min_lod = 0;
  double max_lod = 15;
  uint32_t border = 0;
  uint32_t flags = 0;

  SamplerWords words() const;
};

// A MIMG instruction as a .long directive, for opcodes that LLVM does not know. Its operands are those of a
// step.
std::string encode_mimg(uint32_t opcode, uint32_t dmask, TextureType dim,
                        const std::vector<uint32_t>& address_vgprs);

// A shader that runs image instructions one after another, and keeps what each leaves in v20 to v24.
//
// A lane's inputs are in v0 to v15. Each step starts with v20 to v23 copied from v12 to v15, and names its
// operands as $T, $T4 (the first half) and $S. Inputs that a test leaves out, and v24, are kUnwritten.
class ImageKernel {
 public:
  using Result = std::array<uint32_t, 5>;

  explicit ImageKernel(const std::vector<Words>& lanes);

  ImageWords add(const Texture& texture);
  size_t step(std::string code, const ImageWords& image = {}, const SamplerWords& sampler = {});

  // Throws if the shader does not run.
  const Outcome& run(const RunOptions& options = {});
  Result result(size_t step, size_t lane) const;
  Words texels(const ImageWords& image) const;
  bool approximates(std::string_view name) const;

  Snippet snippet{{}, 32};

 private:
  size_t lanes_;
  size_t steps_ = 0;
  Words descriptors_;
  uint64_t output_ = 0;
  Outcome outcome_;
  Words results_;
};

}  // namespace shaderd::test
