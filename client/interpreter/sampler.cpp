#include "interpreter/sampler.h"

#include <cmath>

#include "interpreter/units.h"

namespace shaderd::interpreter {
namespace {

using Field = SamplerDescriptor;
using enum SamplerDescriptor::AddressMode;

// The hardware has eight bits below a texel and below a level. Vulkan lets a host take the length of a
// gradient for anything from its largest component to their sum.
constexpr Real kFractionError = 1 / 256.0;
constexpr Real kGradientLodError = 0.5;

// For each face of a cube, the directions of its normal and of growing s and t.
constexpr std::array<std::array<Position, 3>, 6> kFaces{{{{{1, 0, 0}, {0, 0, -1}, {0, -1, 0}}},
                                                         {{{-1, 0, 0}, {0, 0, 1}, {0, -1, 0}}},
                                                         {{{0, 1, 0}, {1, 0, 0}, {0, 0, 1}}},
                                                         {{{0, -1, 0}, {1, 0, 0}, {0, 0, -1}}},
                                                         {{{0, 0, 1}, {1, 0, 0}, {0, -1, 0}}},
                                                         {{{0, 0, -1}, {-1, 0, 0}, {0, -1, 0}}}}};

Real along(const Position& x, const Position& y) { return x[0] * y[0] + x[1] * y[1] + x[2] * y[2]; }

// s and t run from -1 to 1.
Position direction(int64_t face, Real s, Real t) {
  const auto& [normal, across, down] = kFaces[face];
  Position sum;
  for (unsigned i = 0; i < 3; ++i) sum[i] = normal[i] + s * across[i] + t * down[i];
  return sum;
}

// Held where it can become an integer. A NaN is zero.
Real bounded(Real value) { return std::isnan(value) ? 0 : std::clamp<Real>(value, -0x1p40, 0x1p40); }

}  // namespace

Sampler::Sampler(const Machine& machine, ImageView view, const std::array<uint32_t, 4>& words,
                 bool unnormalised)
    : machine_(machine),
      view_(view),
      words_(words),
      unnormalised_(unnormalised || Field::kUnnormalised.of(words) != 0) {
  using enum Format::Numbers;
  view_.complete_cube();
  Format& format = view_.format;
  const bool colour_blocks = format.block_compression <= 3 || format.block_compression == 7;
  const bool has_srgb_form = format.widths[0] == 8 && format.widths[1] != 24 && colour_blocks &&
                             (format.numbers == Unorm || (format.numbers == Uint && format.channels() == 4));
  if ((*this)[Field::kForceSrgb] != 0) {
    if (has_srgb_form) format.numbers = Srgb;
  } else if ((*this)[Field::kSkipSrgb] != 0 && format.numbers == Srgb) {
    format.numbers = Unorm;
  }
}

Sampler::Detail Sampler::detail(const SampleAddress& address) const {
  const auto levels = [](Int units) { return Real(units) * kLodUnit; };
  Detail detail{address.lod + levels(signed_field((*this)[Field::kBias], 0, Field::kBias.width))};
  if (address.gradients) {
    const Texel size = view_.size(0);
    std::array<Real, 2> lengths{};
    for (unsigned i = 0; i < 2; ++i) {
      Position texels{};
      for (unsigned axis = 0; axis < view_.axes(); ++axis)
        texels[axis] = (*address.gradients)[i][axis] * (unnormalised_ ? 1 : size[axis]);
      lengths[i] = std::sqrt(along(texels, texels));
    }
    const unsigned longer = lengths[1] > lengths[0];
    if (bit((*this)[Field::kMinFilter], 1) && lengths[longer] > 1) {
      const Real most = 1U << std::min((*this)[Field::kAnisotropy], 4U);
      detail.taps = unsigned(std::ceil(std::fmin(most, lengths[longer] / std::fmax(lengths[1 - longer], 1))));
      detail.spread = (*address.gradients)[longer];
    }
    detail.unclamped += machine_.estimate(std::log2(lengths[longer] / detail.taps), kGradientLodError);
  } else if (detail.unclamped != std::rint(detail.unclamped)) {
    detail.unclamped = machine_.estimate(detail.unclamped, kFractionError);
  }

  const ImageDescriptor image = view_.descriptor();
  const Real least = std::fmax(address.least_lod, levels((*this)[Field::kMinLod]));
  const Real lod = std::fmax(std::fmin(std::fmax(detail.unclamped, least), levels((*this)[Field::kMaxLod])),
                             image.min_lod() - image.first_level());
  const uint32_t mip_filter = (*this)[Field::kMipFilter];
  detail.magnifies = lod <= 0;
  detail.level = std::min<Real>(lod, mip_filter == 0 ? 0 : view_.levels() - 1);
  if (mip_filter != 2 || format().is_integer()) detail.level = std::floor(detail.level + 0.5);
  return detail;
}

int64_t Sampler::layer(const Position& position) const {
  if (!is_arrayed(view_.shape())) return 0;
  const Real given = std::max<Real>(bounded(position[view_.axes()]), 0);
  const int64_t last = view_.layers() - 1;
  if (!is_cube()) return std::min(int64_t(std::rint(given)), last);
  const auto index = int64_t(given);
  return 6 * std::min<int64_t>(index / 8, std::max<int64_t>(last - 5, 0) / 6) +
         std::min<int64_t>(index % 8, 5);
}

Real Sampler::in_texels(const SampleAddress& address, uint32_t level, unsigned axis) const {
  const Real size = view_.size(level)[axis];
  Real position = bounded(address.position[axis]);
  if (is_cube()) position = std::clamp<Real>(position - 1, 0, is_seamless() ? 1 : position);
  if (unnormalised_ && !is_cube()) position /= view_.size(0)[axis];
  const Real steps =
      machine_.estimate(position * size, kFractionError + kF32.ulp(position * size)) / kFractionError;
  const Real texels =
      ((*this)[Field::kTruncates] != 0 ? std::floor(steps) : std::rint(steps)) * kFractionError +
      address.offsets[axis];
  const uint32_t mode = Field::address_mode(words_, axis);
  if (is_seamless() || (mode != kHalfBorder && mode != kMirrorOnceHalfBorder)) return texels;
  return std::clamp<Real>(texels, mode == kHalfBorder ? 0 : -size, std::nextafter(size, 0));
}

// Nothing stands for the border.
std::optional<Texel> Sampler::wrap(uint32_t level, Texel at) const {
  const Texel extent = view_.size(level);
  for (unsigned axis = 0; axis < view_.axes(); ++axis) {
    const uint32_t mode = is_seamless() ? kClamp : Field::address_mode(words_, axis);
    const int64_t size = extent[axis];
    int64_t& place = at[axis];
    const int64_t in_two = (place % (2 * size) + 2 * size) % (2 * size);
    if (mode == kRepeat) place = in_two % size;
    if (mode == kMirror) place = std::min(in_two, 2 * size - 1 - in_two);
    if (mode % 2 != 0 && place < 0) place = -1 - place;
    if (mode == kClamp || mode == kMirrorOnce) place = std::clamp<int64_t>(place, 0, size - 1);
    if (place < 0 || place >= size) return std::nullopt;
  }
  return at;
}

// A texel just off a cube's face is the nearest on the next face, and one off a corner is the mean of three.
Colour Sampler::across_edge(const SampleAddress& address, uint32_t level, const Texel& at,
                            Real weight) const {
  const Texel inside = *wrap(level, at);
  if (inside == at) return texel(address, level, at);
  if (inside[0] != at[0] && inside[1] != at[1]) {
    const Real third = part_of(weight, 1 / 3.0L, true, true) / weight;
    Colour mean{};
    for (const Texel& near : {inside, Texel{at[0], inside[1], at[2]}, Texel{inside[0], at[1], at[2]}}) {
      const Colour colour = across_edge(address, level, near, weight);
      for (unsigned i = 0; i < 4; ++i) mean[i] += colour[i] * (near == inside ? 1 - 2 * third : third);
    }
    return mean;
  }
  const Texel size = view_.size(level);
  const auto centre = [&](unsigned axis) {
    return std::clamp<Real>((2 * at[axis] + 1.0L) / size[axis] - 1, -1.0001, 1.0001);
  };
  const Position towards = direction(at[2] % 6, centre(0), centre(1));
  const auto face =
      std::ranges::max_element(kFaces, {}, [&](const auto& axes) { return along(axes[0], towards); });
  const auto place = [&](unsigned axis) {
    return int64_t((along((*face)[axis + 1], towards) / along((*face)[0], towards) + 1) / 2 * size[axis]);
  };
  return texel(address, level, {place(0), place(1), at[2] / 6 * 6 + (face - kFaces.begin())});
}

Colour Sampler::texel(const SampleAddress& address, uint32_t level, const Texel& at) const {
  const std::optional<Texel> place = wrap(level, at);
  // Transparent black, opaque black or white. The table that the fourth kind uses is not part of a case.
  const uint32_t border = (*this)[Field::kBorder];
  const Real shade = border == 2;
  Colour channels =
      place ? view_.read(level, *place) : Colour{shade, shade, shade, Real(border == 1 || border == 2)};
  for (unsigned i = format().channels(); i < 4; ++i) channels[i] = i == 3;
  Colour colour = select_for_load(channels, view_.selectors());
  if (!address.reference) return colour;

  const bool normalised = format().numbers == Format::Numbers::Unorm && format().widths[0] == 16;
  const bool floats = format().numbers == Format::Numbers::Float && format().widths[0] == 32;
  const Real reference = normalised ? machine_.estimate(std::clamp<Real>(*address.reference, 0, 1), 0x1p-16)
                                    : *address.reference;
  const uint32_t comparison = (*this)[Field::kComparison];
  // Of the comparisons with a NaN, only "not equal" and "always" hold.
  const auto predicate = static_cast<Predicate>(comparison | ((comparison & 5) == 5) << 3);
  colour.fill((normalised || floats) && format().channels() == 1 && holds(predicate, reference, colour[0]));
  return colour;
}

// A texel of no weight is left out, in case it is infinite. One of full weight keeps its bits.
void Sampler::accumulate(std::optional<Colour>& sum, const Colour& colour, Real weight) const {
  using enum SamplerDescriptor::Reduction;
  if (weight == 0) return;
  const uint32_t reduction = (*this)[Field::kReduction];
  Colour total = sum.value_or(colour);
  for (unsigned i = 0; i < 4 && weight != 1; ++i) {
    total[i] = reduction == kMinimum   ? std::fmin(total[i], colour[i])
               : reduction == kMaximum ? std::fmax(total[i], colour[i])
                                       : (sum ? total[i] : 0) + weight * colour[i];
  }
  sum = total;
}

// The near and the far part always add up to the whole, so only one of them is rounded.
Real Sampler::part_of(Real weight, Real fraction, bool is_far, bool rounds_far) const {
  Real part = weight * (rounds_far ? fraction : 1 - fraction);
  if (machine_.choices().rounds_weights) part = std::floor(part / kFractionError + 0.5) * kFractionError;
  return is_far == rounds_far ? part : weight - part;
}

Colour Sampler::filter(const SampleAddress& address, uint32_t level, bool magnifies, Real share) const {
  const bool blends = bit((*this)[magnifies ? Field::kMagFilter : Field::kMinFilter], 0);
  const uint32_t depth_filter = (*this)[Field::kDepthFilter];
  Texel first{};
  Position fraction{};
  if (view_.axes() < 3) first[view_.axes()] = layer(address.position);
  for (unsigned axis = 0; axis < view_.axes(); ++axis) {
    const bool own_filter = axis == 2 && (depth_filter == 1 || depth_filter == 2);
    const bool linear = (own_filter ? depth_filter == 2 : blends) && !format().is_integer();
    const Real texels = in_texels(address, level, axis) - (linear ? 0.5 : 0);
    first[axis] = int64_t(std::floor(texels));
    if (linear) fraction[axis] = texels - std::floor(texels);
  }

  std::optional<Colour> sum;
  for (unsigned corner = 0; corner < 1U << view_.axes(); ++corner) {
    Texel at = first;
    Real weight = share;
    for (const unsigned axis : {2, 0, 1}) {
      at[axis] += bit(corner, axis);
      weight = part_of(weight, fraction[axis], bit(corner, axis), axis != 1 || bit(corner, 0));
    }
    if (weight == 0) continue;
    accumulate(sum,
               is_seamless() && blends ? across_edge(address, level, at, weight) : texel(address, level, at),
               weight / share);
  }
  // A host may blend eight-bit texels in eight bits.
  if (fraction != Position{}) {
    for (Real& value : *sum)
      value = machine_.estimate(value, format().widths[0] <= 8 ? 2 / 255.0 : 4 * kF32.ulp(value));
  }
  return *sum;
}

Colour Sampler::sample(const SampleAddress& address) const {
  const Detail chosen = detail(address);
  const auto level = uint32_t(chosen.level);
  const Real coarser = chosen.level - level;
  const unsigned taps = format().is_integer() ? 1 : chosen.taps;
  std::optional<Colour> sum;
  for (unsigned tap = 1; tap <= taps; ++tap) {
    SampleAddress moved = address;
    for (unsigned axis = 0; taps > 1 && axis < view_.axes(); ++axis)
      moved.position[axis] += chosen.spread[axis] * (Real(tap) / (taps + 1) - 0.5);
    accumulate(sum, filter(moved, level, chosen.magnifies, 1 - coarser), (1 - coarser) / taps);
    if (coarser != 0) accumulate(sum, filter(moved, level + 1, chosen.magnifies, coarser), coarser / taps);
  }
  return *sum;
}

Colour Sampler::gather(const SampleAddress& address, unsigned component) const {
  const auto level = uint32_t(std::floor(detail(address).level + 0.5));
  Texel first{};
  if (view_.axes() < 3) first[view_.axes()] = layer(address.position);
  for (unsigned axis = 0; axis < view_.axes(); ++axis)
    first[axis] = int64_t(std::floor(in_texels(address, level, axis) - (axis < 2 ? 0.5 : 0)));
  const auto at = [&](int x, int y) {
    const Texel place{first[0] + x, first[1] + (view_.axes() > 1 ? y : 0), first[2]};
    return (is_seamless() ? across_edge(address, level, place, 1) : texel(address, level, place))[component];
  };
  return {at(0, 1), at(1, 1), at(1, 0), at(0, 0)};
}

std::optional<Texel> Sampler::in_row(const SampleAddress& address, int index, int count) const {
  Texel at{};
  if (view_.axes() < 3) at[view_.axes()] = layer(address.position);
  for (unsigned axis = 0; axis < view_.axes(); ++axis)
    at[axis] = int64_t(std::floor(in_texels(address, 0, axis) - (axis == 0 ? 0.5 : 0)));
  at[0] += index + 1 - count / 2;
  return wrap(0, at);
}

Colour Sampler::lod(const SampleAddress& address) const {
  const Detail chosen = detail(address);
  return {chosen.level, chosen.unclamped};
}

Position Sampler::difference(const Position& from, const Position& to) const {
  const int64_t face = layer(from) % 6;
  if (!is_cube() || layer(to) % 6 == face) return {to[0] - from[0], to[1] - from[1], to[2] - from[2]};
  const Position towards = direction(layer(to) % 6, 2 * to[0] - 3, 2 * to[1] - 3);
  const auto change = [&](unsigned axis) {
    return (along(kFaces[face][axis + 1], towards) / along(kFaces[face][0], towards) + 3) / 2 - from[axis];
  };
  return {change(0), change(1)};
}

}  // namespace shaderd::interpreter
