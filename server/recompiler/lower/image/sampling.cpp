#include "recompiler/lower/image/sampling.h"

#include "recompiler/lower/image/texel_filter.h"

namespace shaderd::images {
namespace {

using ir::Value;

// The instruction's offsets as ViewAccess::detail, if the host can take them as constants.
std::optional<uint32_t> constant_offsets(const Lowering& lowering, const SampleRequest& request) {
  const std::optional<uint32_t> packed = lowering.b.constant_of(request.address.offsets);
  if (!packed) return std::nullopt;
  uint32_t detail = 0;
  for (unsigned axis = 0; axis < axes_of(ImageKind::from(request.image.kind).shape()); ++axis) {
    const int32_t offset = static_cast<int32_t>(*packed << (26 - 8 * axis)) >> 26;
    if (offset < ViewAccess::kLeastOffset || offset > ViewAccess::kGreatestOffset) return std::nullopt;
    detail |= (offset & ((1U << ViewAccess::kOffsetBits) - 1)) << ViewAccess::kOffsetBits * axis;
  }
  const bool allowed = !is_sampled_as_cube(lowering, request) && !request.access.has(OpFlag::Gather);
  return detail == 0 || allowed ? std::optional(detail) : std::nullopt;
}

bool host_can_sample(const Lowering& lowering, const SampleRequest& request) {
  const ImageAccess access = request.access;
  const ImageKind image = ImageKind::from(request.image.kind);
  const unsigned axes = axes_of(image.shape());
  if (addresses_in_module(lowering, request) || is_sampled_raw(request) ||
      (access.has(OpFlag::DepthCompare) && !image.depth))
    return false;
  if (access.has(OpFlag::Gather))
    return (access.has(OpFlag::LodZero) || (!access.has(OpFlag::Lod) && image.last_level == 0)) && axes == 2;
  if (access.has(OpFlag::LodClamp) && !lowering.has(Feature::ResourceMinLod)) return false;
  // An offset is a shift of the position only where the level, and so the size of a texel, is known.
  return access.has(OpFlag::LodZero) || constant_offsets(lowering, request);
}

Texel sample_on_host(Lowering& lowering, const SampleRequest& request) {
  ir::Builder& b = lowering.b;
  const ImageAccess access = request.access;
  SampledImage image(lowering, request, false);
  SampledImage::HostSample sample{.position = image.position()};
  if (access.has(OpFlag::Lod | OpFlag::LodZero)) sample.lod = request.address.lod;
  // A lane by itself has gradients of zero, and a level costs less than those.
  constexpr float kBelowAnyBias = -64;
  if (lowering.variant.wave_model == WaveModel::OneLane && !access.implicit &&
      !access.has(OpFlag::Lod | OpFlag::LodZero | OpFlag::Derivatives | OpFlag::LodClamp | OpFlag::Gather))
    sample.lod = b.value_of(kBelowAnyBias);
  if (access.has(OpFlag::LodClamp) && lowering.use(Feature::ResourceMinLod))
    sample.least_lod = request.address.lod;
  if (access.has(OpFlag::Gather)) sample.gathered_channel = access.channel();

  if (const std::optional<uint32_t> offsets = constant_offsets(lowering, request)) {
    sample.offsets = *offsets;
  } else {
    const Axes size = image.size(ir::kZero);
    for (unsigned axis = 0; axis < image.axes(); ++axis) {
      sample.position[axis] =
          b.fadd(sample.position[axis], b.fdiv(b.s_to_float(image.texel_offset(axis)), size[axis]));
    }
  }
  return image.sample(sample);
}

}  // namespace

Texel sample(Lowering& lowering, const SampleRequest& request) {
  switch (request.access.opcode) {
  case Opcode::image_get_lod: return TexelFilter(lowering, request).lod();
  case Opcode::image_gather4h:
  case Opcode::image_gather4h_pck:
  case Opcode::image_gather8h_pck: return TexelFilter(lowering, request).gather_row();
  default: break;
  }
  if (host_can_sample(lowering, request)) return sample_on_host(lowering, request);
  if (request.access.has(OpFlag::Gather)) return TexelFilter(lowering, request).gather();
  if (!request.access.has(OpFlag::Lod | OpFlag::LodZero))
    lowering.approximate("texel_filter", "the module filters some samples itself, without anisotropy");
  return TexelFilter(lowering, request).sample();
}

}  // namespace shaderd::images
