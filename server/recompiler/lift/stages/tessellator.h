#pragma once

#include <array>

#include "common/request.h"
#include "recompiler/ir/pass_memory.h"

namespace shaderd {

// The layout of a hull group's record in pass memory, in dwords.
struct HullRecord {
  explicit HullRecord(const ShaderInfo& shader)
      : ring(pass_memory::kFirstFactor +
             (shader.hull.patches_per_group * shader.tessellator.factors() + 3) / 4 * 4),
        dwords(ring + (shader.hull.off_chip_bytes + 15) / 16 * 4) {}

  uint32_t ring;
  uint32_t dwords;
};

// False for a factor that culls its patch, if it is an outer one.
ir::Value is_positive_factor(ir::Builder& b, ir::Value factor);
// What the guest's registers make of a positive factor, for a tessellator that stops at `most` by itself.
ir::Value limit_factor(ir::Builder& b, const Tessellator& state, ir::Value factor, float most);

// What the tessellator of Direct3D 11 makes of one patch, in its order. Each primitive follows from its
// number alone, so that any lane can work out any vertex.
//
// Triangles and quads are rings, of which ring 0 is the patch's edge. Their sides run clockwise from the one
// where u is zero. Numbers with a fraction are fixed-point, with 16 bits of it.
class TessellatedPatch {
 public:
  // `factors` is where they lie in pass memory.
  TessellatedPatch(ir::Builder& b, const Tessellator& state, ir::Value factors);

  ir::Value primitives() const;
  // As floats.
  std::array<ir::Value, 2> coordinates(ir::Value primitive, ir::Value corner) const;

 private:
  // How one edge or axis is divided.
  struct Level {
    ir::Value half;  // of the factor, and a half more if it is odd
    ir::Value odd;   // zero or one
  };
  struct Point {
    ir::Value ring;
    ir::Value side;
    ir::Value step;
  };
  // A triangle between two rows of points: how far along each it starts, and its corners from there.
  struct Stitch {
    ir::Value outer;
    ir::Value inner;
    ir::Value corners;
  };
  using Coordinates = std::array<ir::Value, 2>;

  ir::Value fixed_factor(ir::Value factor, Tessellator::Partitioning partitioning) const;
  Level level_of(ir::Value fixed, Tessellator::Partitioning partitioning) const;
  Level either(ir::Value condition, Level yes, Level no) const;
  ir::Value segments(Level level) const;
  ir::Value place(Level level, ir::Value point) const;

  Level outer_level(ir::Value side) const;
  Level inner_level(ir::Value side) const;
  ir::Value length(ir::Value ring, ir::Value side) const;
  ir::Value points_before(ir::Value ring) const;
  ir::Value triangles_before(ir::Value ring) const;
  ir::Value longest_inner_side() const;
  Point along_sides(ir::Value ring, ir::Value number, auto count_on) const;

  Point numbered_point(ir::Value number) const;
  Point triangle_corner(ir::Value triangle, ir::Value corner) const;
  Point centre_corner(ir::Value triangle, ir::Value corner) const;
  Stitch edge_stitch(ir::Value side, ir::Value triangle) const;
  Stitch ring_stitch(ir::Value inner_length, ir::Value triangle) const;
  Coordinates on_triangle(Point point) const;
  Coordinates on_quad(Point point) const;
  Coordinates on_isolines(ir::Value primitive, ir::Value corner) const;

  ir::Builder& b_;
  const Tessellator& state_;
  const uint32_t sides_;
  ir::Value is_drawn_ = ir::kTrue;
  ir::Value is_undivided_ = ir::kTrue;
  std::array<Level, 4> outer_;
  std::array<Level, 2> inner_;  // along u, and along v
  ir::Value last_ring_;
  ir::Value has_centre_;  // the last ring encloses an area; otherwise it is a row or one point
};

}  // namespace shaderd
