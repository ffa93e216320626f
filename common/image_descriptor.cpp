#include "common/image_descriptor.h"

namespace shaderd {

Poison image_poison(std::span<const uint32_t, 8> words) {
  const ImageDescriptor image{words};
  if (image.address() == 0) return Poison::Null;
  if (ImageDescriptor::kType.of(words) < ImageDescriptor::kFirstType) return Poison::BadType;
  return image_format(image.format()).bits == 0 ? Poison::BadFormat : Poison::None;
}

uint32_t image_kind(std::span<const uint32_t, 8> words, uint32_t uses) {
  if (image_poison(words) != Poison::None) return 0;
  const ImageDescriptor image{words};
  const uint32_t number = image.format();
  const ImageFormat& format = image_format(number);
  const ImageShape shape = image.shape();

  const bool stored = uses & kImageStored;
  const bool reloaded = (uses & kImageLoaded) && (uses & (kImageStored | kImageAtomic));
  const bool coherent = format.has_raw_view() && (reloaded || (uses & kImageLoadedCoherently));
  const bool converted = format.vk_format == 0 || coherent || (stored && !format.is_storable());
  const bool compared = uses & kImageCompared;
  const bool depth = compared && shape != ImageShape::D3 && !is_multisampled(shape) && is_comparable(number);
  // No sampler takes a multisampled view, so its border is the module's work.
  const bool makes_border = (uses & kImageSampled) && is_multisampled(shape);
  const bool narrows_singles = (uses & kImageNarrowed) && format.holds_singles();
  const bool may_force_srgb = (uses & kImageSampled) && number == kRgba8Uint;

  ImageKind kind{};
  kind.number_class = static_cast<uint32_t>(format.number_class());
  kind.type = static_cast<uint32_t>(shape) - 1;
  if (converted || (compared && !depth) || narrows_singles || may_force_srgb || makes_border ||
      (uses & (kImageAtomic | kImageLayoutSeen)))
    kind.format = number;
  if (converted || stored || makes_border) kind.selectors = ImageDescriptor::kSelectors.of(words);
  if (uses & kImageLevelByQuad) kind.last_level = image.levels() > 1 ? 1 : 0;
  if ((uses & kImageLevelNamed) && (stored || coherent)) kind.last_level = image.levels() - 1;
  const bool is_short = image.addressed_layers() < image.layers();
  kind.whole_cubes = shape == ImageShape::CubeArray && ((uses & kImageSampled) || is_short) &&
                     image.layers() % ImageDescriptor::kCubeFaces == 0 && image.width() == image.height();
  if (kind.whole_cubes) kind.type = is_short ? image.addressed_layers() : 0;
  kind.coherent = coherent;
  kind.depth = depth;
  return std::bit_cast<uint32_t>(kind);
}

uint32_t sampler_kind(std::span<const uint32_t, 4> words, uint32_t uses) {
  using S = SamplerDescriptor;
  const uint32_t depth_filter = S::kDepthFilter.of(words);
  const auto differs = [&](DescriptorField filter) { return (filter.of(words) & 1) != depth_filter >> 1; };
  const auto host_lacks_mode = [&](unsigned axis) {
    const uint32_t mode = S::address_mode(words, axis);
    return mode >= S::kHalfBorder && mode != S::kToBorder;
  };
  const uint32_t min_filter = S::kMinFilter.of(words);
  const bool is_anisotropic = min_filter > 1;
  return std::bit_cast<uint32_t>(SamplerKind{
      .unnormalised = S::kUnnormalised.of(words),
      .force_srgb = S::kForceSrgb.of(words),
      .skip_srgb = S::kSkipSrgb.of(words) > S::kForceSrgb.of(words),
      .no_cube_wrap = S::kNoCubeWrap.of(words),
      .own_plane = host_lacks_mode(0) || host_lacks_mode(1),
      .own_depth =
          host_lacks_mode(2) || (depth_filter % 3 != 0 && (differs(S::kMagFilter) || differs(S::kMinFilter))),
      .filters_by_level =
          (uses & kImageLevelByQuad) != 0 && (is_anisotropic || min_filter != S::kMagFilter.of(words)),
  });
}

std::array<uint32_t, 2> sampler_data(std::span<const uint32_t, 4> words) {
  using S = SamplerDescriptor;
  using D = SamplerData;
  std::array<uint32_t, 2> data{};
  const auto set = [&](DescriptorField field, uint32_t value) { data[field.word] |= value << field.offset; };
  set(D::kMinLod, S::kMinLod.of(words));
  set(D::kMaxLod, S::kMaxLod.of(words));
  set(D::kComparison, S::kComparison.of(words));
  set(D::kReduction, S::kReduction.of(words));
  set(D::kBorder, S::kBorder.of(words));
  set(D::kTruncates, S::kTruncates.of(words));
  set(D::kBias, S::kBias.of(words));
  for (unsigned axis = 0; axis < 3; ++axis) set(D::kAddressMode[axis], S::address_mode(words, axis));
  set(D::kMagLinear, S::kMagFilter.of(words) & 1);
  set(D::kMinLinear, S::kMinFilter.of(words) & 1);
  set(D::kDepthFilter, S::kDepthFilter.of(words));
  set(D::kMipFilter, S::kMipFilter.of(words));
  return data;
}

}  // namespace shaderd
