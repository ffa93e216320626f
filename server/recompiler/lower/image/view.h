#pragma once

#include "common/image_descriptor.h"
#include "recompiler/ir/image.h"
#include "recompiler/lower/context.h"

namespace shaderd::images {

using ir::Axes, ir::ImageAccess, ir::ImageAddress, ir::kZeroTexel, ir::Texel, ir::ViewAccess;

// The descriptors of one kind that a handle may stand for, and which of them it does.
struct Candidates {
  uint32_t kind;
  uint32_t first_descriptor;
  uint32_t table;
  uint32_t count;
  ir::Value element;
  uint32_t stored_channels;
};

// The unsigned view of a format's bits.
ViewFormat raw_view_format(const ImageFormat& format);

// A host's view of a T#. Making one adds a binding to the variant, unless an equal one is there.
class View {
 public:
  View(Lowering& lowering, const Candidates& image, BindingKind kind, const ImageBinding& description);

  Binding& binding() const { return lowering_.variant.bindings[index_]; }
  ImageShape shape() const { return binding().image.shape; }
  ViewAccess access() const { return {.binding = index_}; }
  // A storage image has a view of each level.
  ir::Value element(uint32_t level = 0) const;

  // The width, height and depth as far as the shape has them, then any layers.
  Texel size(ir::Value element, ir::Value level) const;
  // Or samples.
  ir::Value levels(ir::Value element) const { return lowering_.b.view_levels({access().imm()}, element); }

  // Returns the index of the sampler's binding.
  uint32_t pair_with(const Candidates& sampler, const SamplerBinding& description) const;

 private:
  Lowering& lowering_;
  ir::Value element_;
  uint32_t index_;
};

}  // namespace shaderd::images
