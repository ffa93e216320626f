#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "interpreter/options.h"

namespace shaderd::interpreter {

// What a vertex shader has exported for one vertex.
struct Vertex {
  std::array<Real, 4> position{};
  std::vector<Real> clip_distances;
  std::vector<Real> cull_distances;
  Real point_size = 1;
  uint32_t layer = 0;
  uint32_t viewport = 0;
  bool killed = false;
  std::map<uint32_t, std::array<uint32_t, 4>> parameters;
};

// A point, a line, or three corners of a triangle or a rectangle.
struct Primitive {
  std::vector<std::shared_ptr<const Vertex>> corners;
  std::shared_ptr<const Vertex> provoking;
  bool is_rectangle = false;
  uint32_t layer = 0;
  uint32_t viewport = 0;
  Thread origin;
};

}  // namespace shaderd::interpreter
