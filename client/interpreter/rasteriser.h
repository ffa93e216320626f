#pragma once

#include <array>
#include <span>
#include <vector>

#include "interpreter/machine.h"
#include "interpreter/primitive.h"

namespace shaderd::v1 {
class Draw;
}

namespace shaderd::interpreter {

using ScreenPoint = std::array<Real, 2>;
// Of a primitive's three corners. Over a point, the second and the third are the sprite's coordinates.
using Weights = std::array<Real, 3>;

// Vulkan's standard locations within a pixel, for 1, 2, 4 or 8 samples.
std::span<const ScreenPoint> sample_locations(unsigned samples);

// What varies over a primitive, at one point of the screen.
struct Varyings {
  Real depth = 0;
  Real inverse_w = 1;
  Weights perspective{};
  Weights linear{};
};

// Two by two pixels, in rows.
struct Quad {
  std::array<uint32_t, 2> pixel(unsigned place) const { return {x + place % 2, y + place / 2}; }

  uint32_t x = 0, y = 0;
  std::array<uint32_t, 4> coverage{};  // a bit for each sample
};

// A primitive on the screen.
class Raster {
 public:
  Raster(const Machine& machine, const v1::Draw& draw, const Primitive& primitive,
         std::array<uint32_t, 2> target_size);

  // Those of which it covers any sample. There are none if it is culled.
  std::vector<Quad> quads() const;
  // Also outside the primitive, as helper lanes need.
  Varyings at(const ScreenPoint& point) const;
  bool is_front() const { return is_front_; }

 private:
  struct Corner {
    ScreenPoint point;
    Real depth;
    Real inverse_w;
    Weights weights;
  };

  Corner project(const Weights& weights) const;
  void outline_point();
  void outline_line();
  void outline_polygon();
  bool covers(const ScreenPoint& point) const;

  const Machine& machine_;
  const v1::Draw& draw_;
  const Primitive& primitive_;
  ScreenPoint origin_{}, extent_{};  // of the viewport
  std::array<Real, 4> bounds_{};     // the least x and y that it may cover, and the greatest
  std::vector<Corner> outline_;      // convex, and clockwise on the screen
  std::array<Corner, 3> plane_{};    // three of those that span it well
  bool is_front_ = true;
};

}  // namespace shaderd::interpreter
