#pragma once

#include <optional>

#include "interpreter/image_view.h"

namespace shaderd::interpreter {

using Position = std::array<Real, 3>;

// One lane's operands. A cube's position is s and t from 1 to 2, and then the face plus eight times the cube.
struct SampleAddress {
  Position position{};
  Texel offsets{};
  std::optional<Real> reference;
  // The level is `lod` plus what the gradients call for, if there are any.
  Real lod = 0;
  std::optional<std::array<Position, 2>> gradients;
  Real least_lod = 0;
};

// An S# at work on a valid view. Results have been through the T#'s selectors.
class Sampler {
 public:
  Sampler(const Machine& machine, ImageView view, const std::array<uint32_t, 4>& words, bool unnormalised);

  // Which sRGB decoding may have changed.
  const Format& format() const { return view_.format; }

  Colour sample(const SampleAddress& address) const;
  Colour gather(const SampleAddress& address, unsigned component) const;
  // Texel `index` of the `count` in the nearest row around the position, at the first level, if it is no
  // border.
  std::optional<Texel> in_row(const SampleAddress& address, int index, int count) const;
  // The level that a sample takes, and the LOD before any clamp.
  Colour lod(const SampleAddress& address) const;

  // From one lane's position to its neighbour's, which may lie on another face of a cube.
  Position difference(const Position& from, const Position& to) const;

 private:
  struct Detail {
    Real unclamped;
    Real level;
    bool magnifies;
    // Anisotropic filtering takes several samples along this.
    unsigned taps = 1;
    Position spread{};
  };

  uint32_t operator[](DescriptorField field) const { return field.of(words_); }
  bool is_cube() const { return view_.shape() == ImageShape::CubeArray; }
  bool is_seamless() const { return is_cube() && (*this)[SamplerDescriptor::kNoCubeWrap] == 0; }

  Detail detail(const SampleAddress& address) const;
  int64_t layer(const Position& position) const;
  Real in_texels(const SampleAddress& address, uint32_t level, unsigned axis) const;
  std::optional<Texel> wrap(uint32_t level, Texel at) const;
  Colour across_edge(const SampleAddress& address, uint32_t level, const Texel& at, Real weight) const;
  Colour texel(const SampleAddress& address, uint32_t level, const Texel& at) const;
  void accumulate(std::optional<Colour>& sum, const Colour& colour, Real weight) const;
  Real part_of(Real weight, Real fraction, bool is_far, bool rounds_far) const;
  // `share` is what the result will count for.
  Colour filter(const SampleAddress& address, uint32_t level, bool magnifies, Real share) const;

  const Machine& machine_;
  ImageView view_;
  std::array<uint32_t, 4> words_;
  bool unnormalised_;
};

}  // namespace shaderd::interpreter
