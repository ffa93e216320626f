#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>

#include "common/descriptor.h"
#include "common/image_format.h"

// The fields of a T# and an S#, and which of them change a module.
namespace shaderd {

// The step of every LOD in a descriptor.
inline constexpr float kLodUnit = 1.0F / 256;

struct DescriptorField {
  uint8_t word;
  uint8_t offset;
  uint8_t width;

  constexpr uint32_t of(std::span<const uint32_t> words) const {
    return words[word] >> offset & ((1U << width) - 1);
  }
};

// An R128 instruction's T# has zeros in words 4 to 7.
struct ImageDescriptor {
  static constexpr DescriptorField kAddressHigh{1, 0, 8};
  static constexpr DescriptorField kMinLod{1, 8, 12};
  static constexpr DescriptorField kFormat{1, 20, 9};
  static constexpr DescriptorField kWidthLow{1, 30, 2};
  static constexpr DescriptorField kWidthHigh{2, 0, 12};
  static constexpr DescriptorField kHeight{2, 14, 14};
  static constexpr DescriptorField kSelectors{3, 0, 12};
  static constexpr DescriptorField kFirstLevel{3, 12, 4};
  static constexpr DescriptorField kLastLevel{3, 16, 4};  // or the logarithm of the sample count
  static constexpr DescriptorField kTiling{3, 20, 5};
  static constexpr DescriptorField kType{3, 28, 4};
  static constexpr DescriptorField kDepth{4, 0, 13};  // or the last layer
  static constexpr DescriptorField kFirstLayer{4, 16, 13};
  static constexpr DescriptorField kResourceLastLevel{5, 4, 4};
  static constexpr DescriptorField kCompressed{6, 21, 1};
  static constexpr uint32_t kFirstType = 8;
  static constexpr uint32_t kCubeFaces = 6;

  std::span<const uint32_t, 8> words;

  uint64_t address() const { return (uint64_t{kAddressHigh.of(words)} << 32 | words[0]) << 8; }
  // Meaningful unless the T# is poisoned.
  ImageShape shape() const { return static_cast<ImageShape>(kType.of(words) % kFirstType + 1); }
  uint32_t format() const { return kFormat.of(words); }
  // Of the resource's level 0.
  uint32_t width() const { return (kWidthHigh.of(words) << 2 | kWidthLow.of(words)) + 1; }
  uint32_t height() const { return axes_of(shape()) > 1 ? kHeight.of(words) + 1 : 1; }
  uint32_t depth() const { return shape() == ImageShape::D3 ? kDepth.of(words) + 1 : 1; }
  uint32_t samples() const { return is_multisampled(shape()) ? 1U << kLastLevel.of(words) : 1; }
  uint32_t resource_levels() const {
    return is_multisampled(shape()) ? 1
                                    : std::max(kResourceLastLevel.of(words) + 1, first_level() + levels());
  }
  float min_lod() const { return static_cast<float>(kMinLod.of(words)) * kLodUnit; }
  // Of the view. A range that ends before it starts has its first item alone.
  uint32_t first_level() const { return is_multisampled(shape()) ? 0 : kFirstLevel.of(words); }
  uint32_t levels() const {
    return is_multisampled(shape()) ? 1 : count(first_level(), kLastLevel.of(words));
  }
  uint32_t first_layer() const { return shape() == ImageShape::D3 ? 0 : kFirstLayer.of(words); }
  // A sampler sees six faces of a cube that names fewer.
  uint32_t layers() const {
    return std::max(addressed_layers(), shape() == ImageShape::CubeArray ? kCubeFaces : 1);
  }
  // What every other access reaches. A cube that names one layer has all six for these too.
  uint32_t addressed_layers() const {
    const uint32_t named = is_arrayed(shape()) ? count(first_layer(), kDepth.of(words)) : 1;
    return named == 1 && shape() == ImageShape::CubeArray ? kCubeFaces : named;
  }
  // 0 is zero, 1 is one, and 4 to 7 are the channels in memory.
  uint32_t selector(unsigned component) const { return kSelectors.of(words) >> 3 * component & 7; }

 private:
  static uint32_t count(uint32_t first, uint32_t last) { return std::max(first, last) - first + 1; }
};

struct SamplerDescriptor {
  // From the third on, an odd mode mirrors once about zero and then does as the one before it.
  enum AddressMode : uint32_t {
    kRepeat,
    kMirror,
    kClamp,
    kMirrorOnce,
    kHalfBorder,
    kMirrorOnceHalfBorder,
    kToBorder,
    kMirrorOnceToBorder
  };
  enum Reduction : uint32_t { kBlend, kMinimum, kMaximum };
  enum Border : uint32_t { kTransparentBlack, kOpaqueBlack, kOpaqueWhite };

  static constexpr std::array<DescriptorField, 3> kAddressMode{{{0, 0, 3}, {0, 3, 3}, {0, 6, 3}}};
  static constexpr DescriptorField kAnisotropy{0, 9, 3};   // a logarithm
  static constexpr DescriptorField kComparison{0, 12, 3};  // a VkCompareOp
  static constexpr DescriptorField kUnnormalised{0, 15, 1};
  static constexpr DescriptorField kForceSrgb{0, 20, 1};
  static constexpr DescriptorField kTruncates{0, 27, 1};  // a position, where it would round
  static constexpr DescriptorField kNoCubeWrap{0, 28, 1};
  static constexpr DescriptorField kReduction{0, 29, 2};
  static constexpr DescriptorField kSkipSrgb{0, 31, 1};
  static constexpr DescriptorField kMinLod{1, 0, 12};
  static constexpr DescriptorField kMaxLod{1, 12, 12};
  static constexpr DescriptorField kBias{2, 0, 14};  // signed
  // Bit 0 is linear, and bit 1 anisotropic.
  static constexpr DescriptorField kMagFilter{2, 20, 2};
  static constexpr DescriptorField kMinFilter{2, 22, 2};
  // 0 is none, 1 nearest and 2 linear. A depth filter of 0 or 3 follows the XY filter.
  static constexpr DescriptorField kDepthFilter{2, 24, 2};
  static constexpr DescriptorField kMipFilter{2, 26, 2};
  static constexpr DescriptorField kBorderIndex{3, 0, 12};
  static constexpr DescriptorField kBorder{3, 30, 2};

  // Unnormalised coordinates do not repeat: they clamp, or mirror once.
  static constexpr uint32_t address_mode(std::span<const uint32_t, 4> words, unsigned axis) {
    const uint32_t mode = kAddressMode[axis].of(words);
    return kUnnormalised.of(words) != 0 && mode <= kMirror ? mode + kClamp : mode;
  }
};

// How a shader's instructions use a T#.
enum ImageUse : uint32_t {
  kImageLoaded = 1 << 0,
  kImageLoadedCoherently = 1 << 1,
  kImageStored = 1 << 2,
  kImageAtomic = 1 << 3,
  kImageCompared = 1 << 4,
  // Some access depends on how a texel's bits are laid out.
  kImageLayoutSeen = 1 << 5,
  // Some load or store names a level.
  kImageLevelNamed = 1 << 6,
  kImageSampled = 1 << 7,
  // Some gather, or a sample outside a pixel shader, is at its quad's level. The host need not know that if
  // there is just one. The S# of such a sample has this use too.
  kImageLevelByQuad = 1 << 8,
  // Some result has 16 bits, to which singles round by a rule of their own.
  kImageNarrowed = 1 << 9,
};

// All that a module depends on in a T#. It is the first word of a shape, and zero for a poisoned T#. The
// second is the number of channels, up to three, if the shader stores.
struct ImageKind {
  uint32_t number_class : 2;
  uint32_t type : 3;  // or under `whole_cubes`, short_cube_layers()
  // These two are zero where the host's view takes care of them.
  uint32_t format : 8;
  uint32_t selectors : 12;
  // Zero unless each level needs a storage view of its own. For kImageLevelByQuad, not zero if there are
  // several.
  uint32_t last_level : 4;
  // A cube view is possible.
  uint32_t whole_cubes : 1;
  // Loads have to see stores, so they go through a storage view.
  uint32_t coherent : 1;
  // The format can be a host's depth format, for a comparison.
  uint32_t depth : 1;

  static ImageKind from(uint32_t word) { return std::bit_cast<ImageKind>(word); }
  ImageShape shape() const { return whole_cubes ? ImageShape::CubeArray : static_cast<ImageShape>(type + 1); }
  // ImageDescriptor::addressed_layers() if the view has more, and otherwise zero.
  uint32_t short_cube_layers() const { return whole_cubes ? type : 0; }
};

// Likewise for an S#.
struct SamplerKind {
  uint32_t unnormalised : 1;
  uint32_t force_srgb : 1;
  uint32_t skip_srgb : 1;
  uint32_t no_cube_wrap : 1;
  // No host sampler can do the address mode of x or y.
  uint32_t own_plane : 1;
  // Or that of z, or a depth filter that is not the XY filter.
  uint32_t own_depth : 1;
  // For kImageLevelByQuad: the gradients choose a filter, even in an image of one level.
  uint32_t filters_by_level : 1;
  uint32_t unused : 25;

  static SamplerKind from(uint32_t word) { return std::bit_cast<SamplerKind>(word); }
};

// Formats that some rule singles out.
inline constexpr uint32_t kRgba8Unorm = 56;
inline constexpr uint32_t kRgba8Uint = 60;
// A comparison on any other gives zero: 16_UNORM, 32_FLOAT and its clamped form.
constexpr bool is_comparable(uint32_t format) { return format == 7 || format == 22 || format == 140; }

Poison image_poison(std::span<const uint32_t, 8> words);
uint32_t image_kind(std::span<const uint32_t, 8> words, uint32_t uses);
uint32_t sampler_kind(std::span<const uint32_t, 4> words, uint32_t uses);

// What a module that filters for itself reads of an S# at run time.
struct SamplerData {
  static constexpr DescriptorField kMinLod{0, 0, 12};
  static constexpr DescriptorField kMaxLod{0, 12, 12};
  static constexpr DescriptorField kComparison{0, 24, 3};
  static constexpr DescriptorField kReduction{0, 27, 2};
  static constexpr DescriptorField kBorder{0, 29, 2};
  static constexpr DescriptorField kTruncates{0, 31, 1};
  static constexpr DescriptorField kBias{1, 0, 14};
  static constexpr std::array<DescriptorField, 3> kAddressMode{{{1, 14, 3}, {1, 17, 3}, {1, 20, 3}}};
  static constexpr DescriptorField kMagLinear{1, 23, 1};
  static constexpr DescriptorField kMinLinear{1, 24, 1};
  static constexpr DescriptorField kDepthFilter{1, 25, 2};
  static constexpr DescriptorField kMipFilter{1, 27, 2};
};

std::array<uint32_t, 2> sampler_data(std::span<const uint32_t, 4> words);

}  // namespace shaderd
