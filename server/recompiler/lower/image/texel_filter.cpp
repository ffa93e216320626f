#include "recompiler/lower/image/texel_filter.h"

#include "recompiler/lower/image/conversion.h"

namespace shaderd::images {

using ir::Value;
using S = SamplerDescriptor;

TexelFilter::TexelFilter(Lowering& lowering, const SampleRequest& request)
    : b_(lowering.b),
      request_(request),
      image_(lowering, request, true),
      sampler_data_{request.sampler_word(0), request.sampler_word(1)} {
  choose_level();
}

Value TexelFilter::sampler_field(DescriptorField field) const {
  return b_.ufield(sampler_data_[field.word - 1], field.offset, field.width);
}

void TexelFilter::choose_level() {
  const ImageAccess access = request_.access;
  const auto levels = [&](Value units) { return b_.fmul(b_.s_to_float(units), kLodUnit); };
  const Value given =
      access.has(OpFlag::Lod | OpFlag::LodZero) ? request_.address.lod : image_.gradient_lod();
  unclamped_lod_ = b_.fadd(given, levels(b_.sfield(sampler_data_[1], S::kBias.offset, S::kBias.width)));

  Value lod = access.has(OpFlag::LodClamp) ? b_.fmax(unclamped_lod_, request_.address.lod) : unclamped_lod_;
  lod = b_.fmax(lod, levels(sampler_field(S::kMinLod)));
  lod = b_.fmin(lod, levels(sampler_field(S::kMaxLod)));
  magnified_ = b_.fless_equal(lod, 0.0F);

  const Value mip_filter = sampler_field(S::kMipFilter);
  const View& view = image_.view();
  last_level_ = b_.u_to_float(b_.sub(view.levels(view.element()), 1));
  level_ = b_.fmin(lod, b_.select(b_.equal(mip_filter, 0), 0.0F, last_level_));
  level_ = b_.select(b_.equal(mip_filter, 2), level_, nearest_level());
}

Value TexelFilter::nearest_level() const { return b_.floor(b_.fadd(level_, 0.5F)); }

TexelFilter::Footprint TexelFilter::footprint(Value level, const Linear& linear) const {
  Footprint result{level, image_.size(b_.float_to_u(level))};
  for (unsigned axis = 0; axis < image_.axes(); ++axis) {
    const Value texels = b_.fmul(image_.position()[axis], result.size[axis]);
    const Value centred = b_.fsub(texels, b_.select(linear[axis], 0.5F, 0.0F));
    const Value first = b_.floor(centred);
    result.weight[axis] = b_.select(linear[axis], b_.fsub(centred, first), 0.0F);
    result.first[axis] = b_.fadd(first, b_.s_to_float(image_.texel_offset(axis)));
  }
  return result;
}

Texel TexelFilter::read(const Footprint& footprint, Step step) {
  Axes centre{};
  for (unsigned axis = 0; axis < image_.axes(); ++axis) {
    centre[axis] =
        b_.fdiv(b_.fadd(footprint.first[axis], static_cast<float>(step[axis]) + 0.5F), footprint.size[axis]);
  }
  return image_.sample({.position = centre, .lod = footprint.level});
}

Texel TexelFilter::convert(const Texel& texel) const {
  const bool skip_srgb = SamplerKind::from(request_.sampler.kind).skip_srgb;
  const Texel values =
      is_sampled_raw(request_) ? decode(b_, ImageKind::from(request_.image.kind), texel, skip_srgb) : texel;
  if (!request_.access.has(OpFlag::DepthCompare) || image_.view().binding().image.comparison) return values;

  // The comparison has a bit each for less, equal and greater.
  Value reference = request_.address.reference;
  if (image_format(ImageKind::from(request_.image.kind).format).encoding == ImageFormat::Encoding::Unorm) {
    reference = b_.fclamp(reference, 0.0F, 1.0F);
  }
  const Value less = b_.fless(reference, values[0]);
  const Value relation = b_.select(less, 0, b_.select(b_.fequal(reference, values[0]), 1, 2));
  const Value passes =
      b_.u_to_float(b_.ufield(sampler_data_[0], b_.add(relation, kSamplerDataComparison), 1));
  return {passes, passes, passes, passes};
}

// A texel of no weight is left out, in case it is infinite.
Texel TexelFilter::mix(const Texel& near, const Texel& far, Value weight) const {
  const Value only_near = b_.fequal(weight, 0.0F);
  Texel mixed;
  for (size_t i = 0; i < mixed.size(); ++i)
    mixed[i] = b_.select(only_near, near[i], b_.fma(b_.fsub(far[i], near[i]), weight, near[i]));
  return mixed;
}

Texel TexelFilter::blend(const Footprint& footprint, Step step, unsigned axes) {
  if (axes == 0) return convert(read(footprint, step));
  const Texel near = blend(footprint, step, axes - 1);
  step[axes - 1] = 1;
  return mix(near, blend(footprint, step, axes - 1), footprint.weight[axes - 1]);
}

Texel TexelFilter::sample() {
  if (ImageKind::from(request_.image.kind).number_class != static_cast<uint32_t>(NumberClass::Float)) {
    return convert(read(footprint(nearest_level(), {ir::kFalse, ir::kFalse, ir::kFalse}), {}));
  }
  const Value magnifying = sampler_field(S::kMagFilter);
  const Value filter = b_.select(magnified_, magnifying, sampler_field(S::kMinFilter));
  const Value in_plane = b_.not_equal(b_.bit_and(filter, 1), 0);
  const Value depth_filter = sampler_field(S::kDepthFilter);
  const Value linear_depth =
      b_.select(b_.uless(b_.sub(depth_filter, 1), 2), b_.equal(depth_filter, 2), in_plane);
  const Linear linear{in_plane, in_plane, linear_depth};

  const Value upper = b_.floor(level_);
  const Texel near = blend(footprint(upper, linear), {}, image_.axes());
  const Texel far = blend(footprint(b_.fmin(b_.fadd(upper, 1.0F), last_level_), linear), {}, image_.axes());
  return mix(near, far, b_.fsub(level_, upper));
}

Texel TexelFilter::gather() {
  constexpr std::array<Step, 4> kCorners{{{0, 1}, {1, 1}, {1, 0}, {0, 0}}};
  const Footprint around = footprint(nearest_level(), {ir::kTrue, ir::kTrue, ir::kFalse});
  Texel values;
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = convert(read(around, kCorners[i]))[request_.access.channel()];
  return values;
}

Texel TexelFilter::gather_row() {
  const int count = request_.access.opcode == Opcode::image_gather8h_pck ? 8 : 4;
  const Footprint around = footprint(ir::kZero, {ir::kTrue, ir::kFalse, ir::kFalse});
  const ImageFormat& format = image_format(ImageKind::from(request_.image.kind).format);
  Texel values = kZeroTexel;
  for (int i = 0; i < count; ++i) {
    const Texel texel = read(around, {i + 1 - count / 2});
    if (!request_.access.has(OpFlag::Unconverted)) {
      values[i] = convert(texel)[request_.access.channel()];
    } else if (format.bits * count <= kStreamBits) {
      insert_in_stream(b_, values, format, i, texel);
    }
  }
  return values;
}

}  // namespace shaderd::images
