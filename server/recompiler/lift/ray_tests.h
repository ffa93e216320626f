#pragma once

#include <limits>

#include "recompiler/ir/image.h"

// The arithmetic of image_bvh_intersect_ray. A module holds each test once, as a function.
namespace shaderd {

inline constexpr uint32_t kNoNode = ~0U;
inline constexpr float kMissDistance = std::numeric_limits<float>::infinity();

struct Ray {
  ir::Axes origin;
  ir::Axes direction;
  ir::Axes inverse_direction;
  ir::Value extent;
};

// Where the ray enters the box, or a negative number if it misses. `growth` stretches the far end.
ir::Value distance_to_box(ir::Builder& b, const Ray& ray, const ir::Axes& least, const ir::Axes& greatest,
                          ir::Value growth);

// Nearest first, with kNoNode last.
ir::Texel sort_children(ir::Builder& b, const ir::Texel& children, const ir::Texel& distances);

// The distance's numerator, a denominator, and the numerators of the second and third vertices' weights. A
// miss has kMissDistance, with the denominator's sign. The ray's extent plays no part.
ir::Texel hit_triangle(ir::Builder& b, const Ray& ray, const std::array<ir::Axes, 3>& vertices);

}  // namespace shaderd
