#include "interpreter/rasteriser.h"

#include <cmath>

#include "shaderd/v1/case.pb.h"

namespace shaderd::interpreter {
namespace {

using ClipPosition = std::array<Real, 4>;

constexpr Real kSubpixels = 256;
// In viewports. Nothing is clipped in x or y before it gets this far.
constexpr Real kGuardBand = 1024;

// Twice the area of a triangle, which is positive if it runs clockwise on the screen.
Real area(const ScreenPoint& a, const ScreenPoint& b, const ScreenPoint& c) {
  return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]);
}

ClipPosition position_at(const Primitive& primitive, const Weights& weights) {
  ClipPosition sum{};
  for (size_t corner = 0; corner < primitive.corners.size(); ++corner) {
    for (unsigned i = 0; i < 4; ++i) sum[i] += weights[corner] * primitive.corners[corner]->position[i];
  }
  return sum;
}

// A Radeon also drops a primitive that has an all-zero position.
bool is_culled(const Primitive& primitive) {
  for (const auto& corner : primitive.corners) {
    const bool finite =
        std::ranges::all_of(corner->position, [](Real value) { return std::isfinite(value); });
    if (corner->killed || !finite || corner->position == ClipPosition{}) return true;
  }
  for (size_t i = 0; i < primitive.provoking->cull_distances.size(); ++i) {
    if (std::ranges::all_of(primitive.corners,
                            [&](const auto& corner) { return corner->cull_distances[i] < 0; }))
      return true;
  }
  return false;
}

// Sutherland and Hodgman's algorithm. Each point stays a blend of the primitive's corners.
std::vector<Weights> clip(const Primitive& primitive, std::vector<Weights> points) {
  const size_t own_planes = primitive.provoking->clip_distances.size();
  for (size_t plane = 0; plane < 7 + own_planes; ++plane) {
    const auto distance = [&](const Weights& weights) {
      const auto [x, y, z, w] = position_at(primitive, weights);
      const Real edge = kGuardBand * w;
      if (plane < 7) return std::array{w - 0x1p-60L, z, w - z, edge - x, edge + x, edge - y, edge + y}[plane];
      Real sum = 0;
      for (size_t i = 0; i < primitive.corners.size(); ++i)
        sum += weights[i] * primitive.corners[i]->clip_distances[plane - 7];
      return sum;
    };
    std::vector<Weights> kept;
    const bool closed = primitive.corners.size() > 2;
    for (size_t i = 0; i < points.size(); ++i) {
      const Weights &from = points[i], &to = points[(i + 1) % points.size()];
      const Real start = distance(from), end = distance(to);
      if (start >= 0) kept.push_back(from);
      if ((start >= 0) == (end >= 0) || std::isnan(start + end) || (!closed && i + 1 == points.size()))
        continue;
      Weights& crossing = kept.emplace_back();
      for (unsigned n = 0; n < 3; ++n) crossing[n] = std::lerp(from[n], to[n], start / (start - end));
    }
    points = std::move(kept);
  }
  return points;
}

}  // namespace

std::span<const ScreenPoint> sample_locations(unsigned samples) {
  static constexpr ScreenPoint kLocations[] = {
      {0.5, 0.5},       {0.75, 0.75},     {0.25, 0.25},     {0.375, 0.125},   {0.875, 0.375},
      {0.125, 0.625},   {0.625, 0.875},   {0.5625, 0.3125}, {0.4375, 0.6875}, {0.8125, 0.5625},
      {0.3125, 0.1875}, {0.1875, 0.8125}, {0.0625, 0.4375}, {0.6875, 0.9375}, {0.9375, 0.0625}};
  return std::span(kLocations).subspan(samples - 1, samples);
}

Raster::Raster(const Machine& machine, const v1::Draw& draw, const Primitive& primitive,
               std::array<uint32_t, 2> target_size)
    : machine_(machine),
      draw_(draw),
      primitive_(primitive),
      extent_{Real(target_size[0]), Real(target_size[1])} {
  if (is_culled(primitive)) return;
  if (!draw.viewports().empty()) {
    const v1::Draw::Viewport& viewport =
        draw.viewports(int(primitive.viewport) < draw.viewports_size() ? int(primitive.viewport) : 0);
    origin_ = {viewport.x(), viewport.y()};
    extent_ = {viewport.width(), viewport.height()};
    if (!std::isfinite(origin_[0] + origin_[1] + extent_[0] + extent_[1])) return;
  }
  switch (primitive.corners.size()) {
  case 1: outline_point(); break;
  case 2: outline_line(); break;
  default: outline_polygon();
  }

  Real widest = 0;
  for (size_t i = 2; i < outline_.size(); ++i) {
    const Real size = area(outline_[0].point, outline_[i - 1].point, outline_[i].point);
    if (size > widest) plane_ = {outline_[0], outline_[i - 1], outline_[i]};
    widest = std::max(widest, size);
  }
  if (widest == 0) return;
  for (unsigned axis = 0; axis < 2; ++axis) {
    const auto [least, most] =
        std::ranges::minmax(outline_, {}, [&](const Corner& corner) { return corner.point[axis]; });
    const Real start = origin_[axis], end = origin_[axis] + extent_[axis], size = target_size[axis];
    bounds_[axis] = std::clamp<Real>(std::max(least.point[axis], std::min(start, end)), 0, size);
    bounds_[axis + 2] = std::clamp<Real>(std::min(most.point[axis], std::max(start, end)), 0, size);
  }
}

Raster::Corner Raster::project(const Weights& weights) const {
  const ClipPosition position = position_at(primitive_, weights);
  const Real w = position[3];
  Corner corner{{}, position[2] / w, 1 / w, weights};
  for (unsigned axis = 0; axis < 2; ++axis) {
    const Real exact = origin_[axis] + (position[axis] / w + 1) / 2 * extent_[axis];
    corner.point[axis] = std::rint(machine_.estimate(exact, 1 / kSubpixels) * kSubpixels) / kSubpixels;
  }
  return corner;
}

void Raster::outline_point() {
  const Real radius = primitive_.provoking->point_size / 2;
  if (clip(primitive_, {{1, 0, 0}}).empty() || !(radius > 0 && radius < kGuardBand)) return;
  for (const auto& [s, t] : {ScreenPoint{0, 0}, {1, 0}, {1, 1}, {0, 1}}) {
    Corner& corner = outline_.emplace_back(project({1, 0, 0}));
    corner.point = {corner.point[0] + (2 * s - 1) * radius, corner.point[1] + (2 * t - 1) * radius};
    corner.weights = {1 - s - t, s, t};
  }
}

// A rectangle one pixel wide.
void Raster::outline_line() {
  const std::vector<Weights> ends = clip(primitive_, {{1, 0, 0}, {0, 1, 0}});
  if (ends.size() != 2) return;
  const std::array corners{project(ends[0]), project(ends[1])};
  const Real dx = corners[1].point[0] - corners[0].point[0], dy = corners[1].point[1] - corners[0].point[1];
  const Real length = std::hypot(dx, dy);
  if (length == 0) return;
  for (const auto& [end, side] : {std::pair{0, -0.5L}, {1, -0.5L}, {1, 0.5L}, {0, 0.5L}}) {
    Corner& corner = outline_.emplace_back(corners[end]);
    corner.point = {corner.point[0] - side * dy / length, corner.point[1] + side * dx / length};
  }
}

void Raster::outline_polygon() {
  std::vector<Weights> points{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
  if (primitive_.is_rectangle) {
    // The fourth corner lies opposite the one that is nearest to a right angle.
    const auto skew = [&](size_t i) {
      const ScreenPoint at = project(points[i]).point, next = project(points[(i + 1) % 3]).point,
                        last = project(points[(i + 2) % 3]).point;
      return std::abs((next[0] - at[0]) * (last[0] - at[0]) + (next[1] - at[1]) * (last[1] - at[1]));
    };
    const size_t square = std::ranges::min(std::array{0, 1, 2}, {}, skew);
    Weights fourth{1, 1, 1};
    fourth[square] = -1;
    points.insert(points.begin() + ptrdiff_t((square + 2) % 3), fourth);
  }
  for (const Weights& weights : clip(primitive_, points)) outline_.push_back(project(weights));

  Real size = 0;
  for (size_t i = 2; i < outline_.size(); ++i)
    size += area(outline_[0].point, outline_[i - 1].point, outline_[i].point);
  is_front_ = (size > 0) == draw_.clockwise_is_front();
  if (size < 0) std::ranges::reverse(outline_);
  if (bit(draw_.cull_mode(), is_front_ ? 0 : 1)) outline_.clear();
}

// A sample on an edge belongs to the primitive below it or to its right.
bool Raster::covers(const ScreenPoint& point) const {
  if (point[0] < bounds_[0] || point[1] < bounds_[1] || point[0] >= bounds_[2] || point[1] >= bounds_[3])
    return false;
  for (size_t i = 0; i < outline_.size(); ++i) {
    const ScreenPoint &from = outline_[i].point, &to = outline_[(i + 1) % outline_.size()].point;
    const Real side = area(from, to, point);
    const bool top_or_left = to[1] < from[1] || (to[1] == from[1] && to[0] >= from[0]);
    if (side < 0 || (side == 0 && !top_or_left)) return false;
  }
  return true;
}

std::vector<Quad> Raster::quads() const {
  std::vector<Quad> found;
  const std::span locations = sample_locations(std::max(draw_.samples(), 1U));
  for (uint32_t y = uint32_t(bounds_[1]) & ~1U; y < bounds_[3]; y += 2) {
    for (uint32_t x = uint32_t(bounds_[0]) & ~1U; x < bounds_[2]; x += 2) {
      Quad quad{x, y};
      for (unsigned place = 0; place < 4; ++place) {
        const std::array pixel = quad.pixel(place);
        for (size_t sample = 0; sample < locations.size(); ++sample)
          quad.coverage[place] |= covers({pixel[0] + locations[sample][0], pixel[1] + locations[sample][1]})
                                  << sample;
      }
      if (quad.coverage != std::array<uint32_t, 4>{}) found.push_back(quad);
    }
  }
  return found;
}

Varyings Raster::at(const ScreenPoint& point) const {
  const Real whole = area(plane_[0].point, plane_[1].point, plane_[2].point);
  Varyings sum{plane_[0].depth, 0};
  for (unsigned i = 0; i < 3; ++i) {
    const Corner& corner = plane_[i];
    const Real share = area(plane_[(i + 1) % 3].point, plane_[(i + 2) % 3].point, point) / whole;
    sum.depth += share * (corner.depth - plane_[0].depth);
    sum.inverse_w += share * corner.inverse_w;
    for (unsigned n = 0; n < 3; ++n) sum.perspective[n] += share * corner.inverse_w * corner.weights[n];
  }
  for (unsigned n = 0; n < 3; ++n) {
    sum.linear[n] = sum.perspective[n] * primitive_.corners[n % primitive_.corners.size()]->position[3];
    sum.perspective[n] /= sum.inverse_w;
  }
  // Hosts evaluate their planes in single precision.
  for (Real* value :
       {&sum.depth, &sum.inverse_w, &sum.linear[1], &sum.linear[2], &sum.perspective[1], &sum.perspective[2]})
    *value = machine_.estimate(*value, 8 * kF32.ulp(*value));
  return sum;
}

}  // namespace shaderd::interpreter
