#include "common/host_sampler.h"

#include "common/image_descriptor.h"

namespace shaderd {
namespace {

enum AddressMode : uint32_t { kRepeat, kMirroredRepeat, kClampToEdge, kClampToBorder, kMirrorClampToEdge };

// Vulkan has no half borders, and mirrors once only to the edge. A module does those modes itself, and asks
// the host only for their border.
constexpr std::array<AddressMode, 8> kAddressModes{
    kRepeat,        kMirroredRepeat, kClampToEdge,   kMirrorClampToEdge,
    kClampToBorder, kClampToBorder,  kClampToBorder, kClampToBorder};

// The highest LOD that stays on the first level, yet still tells minification from magnification.
constexpr float kFirstLevelOnly = 0.25F;

}  // namespace

HostSampler host_sampler(std::span<const uint32_t, 4> words) {
  using S = SamplerDescriptor;
  const uint32_t mip_filter = S::kMipFilter.of(words);
  const bool anisotropic = ((S::kMagFilter.of(words) | S::kMinFilter.of(words)) & 2) != 0;
  const int32_t bias =
      static_cast<int32_t>(S::kBias.of(words) << (32 - S::kBias.width)) >> (32 - S::kBias.width);
  float max_lod = static_cast<float>(S::kMaxLod.of(words)) * kLodUnit;
  if (mip_filter == 0) max_lod = std::min(max_lod, kFirstLevelOnly);
  const auto address_mode = [&](int axis) -> uint32_t { return kAddressModes[S::address_mode(words, axis)]; };
  return {
      .mag_filter = S::kMagFilter.of(words) & 1,
      .min_filter = S::kMinFilter.of(words) & 1,
      .mipmap_mode = mip_filter == 2,
      .address_modes = {address_mode(0), address_mode(1), address_mode(2)},
      .mip_lod_bias = static_cast<float>(bias) * kLodUnit,
      .max_anisotropy = anisotropic ? static_cast<float>(1U << std::min(S::kAnisotropy.of(words), 4U)) : 1,
      .compare_op = S::kComparison.of(words),
      .min_lod = std::min(static_cast<float>(S::kMinLod.of(words)) * kLodUnit, max_lod),
      .max_lod = max_lod,
      .reduction_mode = S::kReduction.of(words) % 3,
      .border = S::kBorder.of(words),
      .border_index = S::kBorderIndex.of(words)};
}

}  // namespace shaderd
