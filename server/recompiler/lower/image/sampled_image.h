#pragma once

#include <optional>

#include "recompiler/lower/image/sampling.h"

namespace shaderd::images {

// A view and a sampler, with one instruction's address in their terms. Positions are normalised, and on a
// cube they lie within one face.
class SampledImage {
 public:
  struct HostSample {
    Axes position;
    ir::Value lod;  // absent: the instruction's gradients
    ir::Value least_lod;
    uint32_t offsets = 0;  // as ViewAccess::detail
    std::optional<unsigned> gathered_channel;
  };

  // `by_texel` is for a module that filters for itself.
  SampledImage(Lowering& lowering, const SampleRequest& request, bool by_texel);

  const View& view() const { return view_; }
  unsigned axes() const { return axes_of(view_.shape()); }
  const Axes& position() const { return position_; }
  // As floats.
  Axes size(ir::Value level) const;
  // One of SamplerData's.
  ir::Value sampler_field(DescriptorField field) const;
  // A position in texels, with the eight bits of fraction that the hardware keeps.
  ir::Value on_grid(ir::Value texels) const;
  ir::Value texel_offset(unsigned axis) const;
  // What the gradients give, before any bias or clamp.
  ir::Value gradient_lod() const;

  Texel sample(const HostSample& sample);
  // From a storage view, or sample 0 of a multisampled one. Neither takes a sampler. The texel is held inside
  // it.
  Texel fetch(const Axes& texel, ir::Value level) const;

 private:
  void take_gradients_from_quad();
  void split_cube_coordinates();
  void take_direction(bool projects_as_guest);
  Axes direction(ir::Value s, ir::Value t, ir::Value major) const;
  ir::Value host_coordinates(const Axes& position) const;
  ir::Value host_gradient(const Axes& gradient) const;

  Lowering& lowering_;
  ir::Builder& b_;
  const SampleRequest& request_;
  View view_;
  SamplerBinding sampler_;
  Axes position_;
  Axes dx_;
  Axes dy_;
  // Present if the host may take the gradients itself.
  ir::Value bias_;
  // An array's layer or a cube array's cube, as a float, and that cube's face.
  ir::Value layer_;
  ir::Value direction_;  // with its cube, if the host can take the guest's own
  ir::Value face_;
};

// Whether the sample has to see the shader's own stores.
bool reads_storage_view(const SampleRequest& request);
// Whether texels reach the module as raw bits.
bool is_sampled_raw(const SampleRequest& request);
// Whether the host's view is a cube array.
bool is_sampled_as_cube(const VariantContext& context, const SampleRequest& request);
// Whether the module applies the address modes, since the host lacks one or cannot give the border.
bool addresses_in_module(const VariantContext& context, const SampleRequest& request);

}  // namespace shaderd::images
