#pragma once

#include "recompiler/lower/image/sampled_image.h"

namespace shaderd::images {

// Samples where the host cannot. It works out levels and weights from the S# at run time, and reads each
// texel through a nearest sampler, which leaves cube edges to the host, and most address modes and borders.
class TexelFilter {
 public:
  TexelFilter(Lowering& lowering, const SampleRequest& request);

  Texel sample();
  Texel gather();
  // The texels of one row, as image_gather4h and its packed forms read them.
  Texel gather_row();
  // The level that a sample would read, and the LOD before clamps.
  Texel lod() const { return {level_, unclamped_lod_, ir::kZero, ir::kZero}; }

 private:
  // The texels around the position at one level: the first of them, and the weight of its neighbour.
  struct Footprint {
    ir::Value level;
    Axes size;
    Axes first;
    Axes weight;
  };
  using Step = std::array<int, 3>;
  using Linear = std::array<ir::Value, 3>;

  // A texel after any address mode that the module applies.
  struct Place {
    Axes texel;
    ir::Value on_border = ir::kFalse;
  };

  void choose_level();
  ir::Value within_half_border(ir::Value texels, unsigned axis, ir::Value size, ir::Value linear) const;
  Footprint footprint(ir::Value level, const Linear& linear) const;
  Place locate(const Footprint& footprint, Step step) const;
  Texel read(const Footprint& footprint, const Place& place);
  Texel value_at(const Footprint& footprint, Step step);
  Texel compare(const Texel& values) const;
  Texel blend(const Footprint& footprint, Step step, unsigned axes);
  Texel mix(const Texel& near, const Texel& far, ir::Value weight) const;
  ir::Value nearest_level() const;

  ir::Builder& b_;
  const SampleRequest& request_;
  SampledImage image_;
  const bool addresses_;
  const bool multisampled_;
  ir::Value unclamped_lod_;
  ir::Value level_;
  ir::Value last_level_;
  ir::Value magnified_;
};

}  // namespace shaderd::images
