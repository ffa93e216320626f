#pragma once

#include <limits>

#include "recompiler/images/access.h"

// The arithmetic of image_bvh_intersect_ray. A module holds each test once, as a function.
namespace shaderd::images {

inline constexpr uint32_t kNoNode = ~0U;
inline constexpr float kMissDistance = std::numeric_limits<float>::infinity();

struct Ray {
  Axes origin;
  Axes direction;
  Axes inverse_direction;
  ir::Value extent;
};

// Where the ray enters the box, or a negative number if it misses. `growth` stretches the far end.
ir::Value distance_to_box(ir::Builder& b, const Ray& ray, const Axes& least, const Axes& greatest,
                          ir::Value growth);

// Nearest first, with kNoNode last.
Texel sort_children(ir::Builder& b, const Texel& children, const Texel& distances);

// The distance's numerator, a denominator, and the numerators of the second and third vertices' weights. A
// miss has kMissDistance over one. The ray's extent plays no part.
Texel hit_triangle(ir::Builder& b, const Ray& ray, const std::array<Axes, 3>& vertices);

}  // namespace shaderd::images
