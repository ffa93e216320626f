#include "recompiler/lower/image/view.h"

#include <algorithm>

#include "recompiler/lower/memory/addressing.h"

namespace shaderd::images {
namespace {

constexpr size_t kMostBindings = size_t{1} << ViewAccess::kBindingBits;

uint32_t find_or_add(Lowering& lowering, Binding wanted) {
  const std::vector<Binding>& bindings = lowering.variant.bindings;
  const auto known = std::find_if(bindings.rbegin(), bindings.rend(), [&](const Binding& other) {
    return other.first_descriptor == wanted.first_descriptor && other.table == wanted.table &&
           other.kind == wanted.kind && other.count == wanted.count && other.image == wanted.image &&
           other.sampler == wanted.sampler;
  });
  if (known != bindings.rend()) return static_cast<uint32_t>(bindings.rend() - known - 1);
  if (bindings.size() >= kMostBindings)
    refuse(ErrorCode::LimitExceeded, "the shader needs more than {} bindings", kMostBindings);
  return add_binding(lowering, std::move(wanted));
}

}  // namespace

ViewFormat raw_view_format(const ImageFormat& format) {
  switch (format.bits) {
  case 8: return ViewFormat::R8Uint;
  case 16: return ViewFormat::R16Uint;
  case 32: return ViewFormat::R32Uint;
  case 64: return ViewFormat::R32G32Uint;
  default: return ViewFormat::R32G32B32A32Uint;
  }
}

View::View(Lowering& lowering, const Candidates& image, BindingKind kind, const ImageBinding& description)
    : lowering_(lowering),
      element_(image.element),
      index_(find_or_add(lowering, {.kind = kind,
                                    .count = image.count * std::max(description.mip_views, 1U),
                                    .first_descriptor = image.first_descriptor,
                                    .table = image.table,
                                    .image = description})) {}

ir::Value View::element(uint32_t level) const {
  ir::Builder& b = lowering_.b;
  return b.add(b.mul(element_, std::max(binding().image.mip_views, 1U)), level);
}

Texel View::size(ir::Value element, ir::Value level) const {
  const ir::Type type = ir::vector_of(axes_of(shape()) + is_arrayed(shape()));
  ir::Builder& b = lowering_.b;
  // One query serves every level.
  Texel extent = split_vector(b, b.view_size({access().imm(), type}, element, 0));
  for (unsigned axis = 0; level != ir::kZero && axis < axes_of(shape()); ++axis) {
    extent[axis] = b.umax(b.shr(extent[axis], level), 1);
  }
  return extent;
}

uint32_t View::pair_with(const Candidates& sampler, const SamplerBinding& description) const {
  const uint32_t index = find_or_add(lowering_, {.kind = BindingKind::Sampler,
                                                 .count = sampler.count,
                                                 .first_descriptor = sampler.first_descriptor,
                                                 .table = sampler.table,
                                                 .sampler = description});
  std::vector<uint32_t>& paired = binding().samplers;
  if (std::find(paired.begin(), paired.end(), index) == paired.end()) paired.push_back(index);
  return index;
}

}  // namespace shaderd::images
