#include "recompiler/lower/image/texel_filter.h"

#include "recompiler/lower/image/conversion.h"

namespace shaderd::images {

namespace {

using ir::Type;
using ir::Value;
using S = SamplerDescriptor;
using D = SamplerData;

Value mirrors(ir::Builder& b, Value mode) { return b.not_equal(b.bit_and(mode, 1), 0); }

// A texel's index and the size, as floats, and the address mode. The border's indices stay outside the image.
Value build_wrap(ir::Builder& b, const Texel& parameters) {
  const auto [index, size, mode, unused] = parameters;
  const Value period = b.fadd(size, size);
  const Value phase = b.fsub(index, b.fmul(period, b.floor(b.fdiv(b.fadd(index, 0.5F), period))));
  const Value folded = b.select(mirrors(b, mode), b.fsub(b.fsub(period, 1.0F), phase), b.fsub(phase, size));
  const Value repeated = b.select(b.fless(phase, size), phase, folded);
  const Value once = b.select(mirrors(b, mode), b.fmax(index, b.fsub(-1.0F, index)), index);
  const Value inside =
      b.fclamp(b.select(b.uless(mode, +S::kClamp), repeated, once), 0.0F, b.fsub(size, 1.0F));
  return b.select(b.uless(mode, +S::kHalfBorder), inside, once);
}

// Two values, the weight of the second, and the reduction. A value of no weight is left out, in case it is
// infinite.
Value build_mix(ir::Builder& b, const Texel& parameters) {
  const auto [near, far, weight, reduction] = parameters;
  Value mixed = b.fma(b.fsub(far, near), weight, near);
  mixed = b.select(b.equal(reduction, +S::kMinimum), b.fmin(near, far), mixed);
  mixed = b.select(b.equal(reduction, +S::kMaximum), b.fmax(near, far), mixed);
  return b.select(b.fequal(weight, 0.0F), near, mixed);
}

constexpr ir::Routine kWrap{"wrap_texel", Type::Word, {Type::Word, Type::Word, Type::Word},
                            build_wrap,   true,       {true, true}};
constexpr ir::Routine kMix{"mix_texels", Type::Word, {Type::Word, Type::Word, Type::Word, Type::Word},
                           build_mix,    true,       {true, true, true}};

}  // namespace

TexelFilter::TexelFilter(Lowering& lowering, const SampleRequest& request)
    : b_(lowering.b),
      request_(request),
      image_(lowering, request, true),
      addresses_(addresses_in_module(lowering, request)),
      multisampled_(is_multisampled(image_.view().shape())) {
  choose_level();
}

void TexelFilter::choose_level() {
  const ImageAccess access = request_.access;
  const auto levels = [&](Value units) { return b_.fmul(b_.s_to_float(units), kLodUnit); };
  const Value given =
      access.has(OpFlag::Lod | OpFlag::LodZero) ? request_.address.lod : image_.gradient_lod();
  unclamped_lod_ = b_.fadd(given, levels(b_.sfield(image_.sampler_field(D::kBias), 0, D::kBias.width)));

  Value lod = access.has(OpFlag::LodClamp) ? b_.fmax(unclamped_lod_, request_.address.lod) : unclamped_lod_;
  lod = b_.fmax(lod, levels(image_.sampler_field(D::kMinLod)));
  lod = b_.fmin(lod, levels(image_.sampler_field(D::kMaxLod)));
  magnified_ = b_.fless_equal(lod, 0.0F);

  const Value mip_filter = image_.sampler_field(D::kMipFilter);
  const View& view = image_.view();
  last_level_ = multisampled_ ? ir::kZero : b_.u_to_float(b_.sub(view.levels(view.element()), 1));
  level_ = b_.fmin(lod, b_.select(b_.equal(mip_filter, 0), 0.0F, last_level_));
  level_ = b_.select(b_.equal(mip_filter, 2), level_, nearest_level());
}

Value TexelFilter::nearest_level() const { return b_.floor(b_.fadd(level_, 0.5F)); }

// The half-border modes hold a position to the image's edge, where a blend is half border.
Value TexelFilter::within_half_border(Value texels, unsigned axis, Value size, Value linear) const {
  const Value mode = image_.sampler_field(D::kAddressMode[axis]);
  const Value least = b_.select(mirrors(b_, mode), b_.fnegate(size), 0.0F);
  const Value held = b_.fclamp(texels, least, b_.fsub(size, b_.select(linear, 0.0F, 0.5F)));
  return b_.select(b_.equal(b_.bit_and(mode, ~1U), +S::kHalfBorder), held, texels);
}

TexelFilter::Footprint TexelFilter::footprint(Value level, const Linear& linear) const {
  const SamplerKind sampler = SamplerKind::from(request_.sampler.kind);
  Footprint result{level, image_.size(b_.float_to_u(level))};
  for (unsigned axis = 0; axis < image_.axes(); ++axis) {
    Value texels = image_.on_grid(b_.fmul(image_.position()[axis], result.size[axis]));
    texels = b_.fadd(texels, b_.s_to_float(image_.texel_offset(axis)));
    if (addresses_ && (axis < 2 ? sampler.own_plane : sampler.own_depth))
      texels = within_half_border(texels, axis, result.size[axis], linear[axis]);
    const Value centred = b_.fsub(texels, b_.select(linear[axis], 0.5F, 0.0F));
    result.first[axis] = b_.floor(centred);
    result.weight[axis] = b_.select(linear[axis], b_.fsub(centred, result.first[axis]), 0.0F);
  }
  return result;
}

TexelFilter::Place TexelFilter::locate(const Footprint& footprint, Step step) const {
  Place place{footprint.first};
  for (unsigned axis = 0; axis < image_.axes(); ++axis) {
    Value& index = place.texel[axis];
    if (step[axis] != 0) index = b_.fadd(index, static_cast<float>(step[axis]));
    if (!addresses_) continue;
    index = b_.call(kWrap, index, footprint.size[axis], image_.sampler_field(D::kAddressMode[axis]));
    const Value outside = b_.logical_or(b_.fless(index, 0.0F), b_.fless_equal(footprint.size[axis], index));
    place.on_border = b_.logical_or(place.on_border, outside);
  }
  return place;
}

Texel TexelFilter::read(const Footprint& footprint, const Place& place) {
  if (multisampled_ || reads_storage_view(request_)) return image_.fetch(place.texel, footprint.level);
  Axes centre{};
  for (unsigned axis = 0; axis < image_.axes(); ++axis)
    centre[axis] = b_.fdiv(b_.fadd(place.texel[axis], 0.5F), footprint.size[axis]);
  return image_.sample({.position = centre, .lod = footprint.level});
}

Texel TexelFilter::value_at(const Footprint& footprint, Step step) {
  const ImageKind kind = ImageKind::from(request_.image.kind);
  const Place place = locate(footprint, step);
  const bool raw = is_sampled_raw(request_);
  Texel values = read(footprint, place);
  if (raw) values = decode(b_, kind, values, SamplerKind::from(request_.sampler.kind).skip_srgb);
  if (raw || multisampled_) {
    const Texel border = border_colour(b_, kind, image_.sampler_field(D::kBorder));
    for (size_t i = 0; i < values.size(); ++i) values[i] = b_.select(place.on_border, border[i], values[i]);
  }
  const bool compares =
      request_.access.has(OpFlag::DepthCompare) && !image_.view().binding().image.comparison;
  return compares ? compare(values) : values;
}

// The comparison has a bit each for less, equal and greater. A NaN passes with both less and greater.
Texel TexelFilter::compare(const Texel& values) const {
  Value reference = request_.address.reference;
  if (image_format(ImageKind::from(request_.image.kind).format).encoding == ImageFormat::Encoding::Unorm) {
    reference = b_.fclamp(reference, 0.0F, 1.0F);
  }
  Value needed = b_.select(b_.fless(values[0], reference), 4, 5);
  needed = b_.select(b_.fequal(reference, values[0]), 2, needed);
  needed = b_.select(b_.fless(reference, values[0]), 1, needed);
  const Value holds = b_.equal(b_.bit_and(image_.sampler_field(D::kComparison), needed), needed);
  const Value passes = b_.select(holds, 1.0F, 0.0F);
  return {passes, passes, passes, passes};
}

Texel TexelFilter::mix(const Texel& near, const Texel& far, Value weight) const {
  const Value reduction = image_.sampler_field(D::kReduction);
  Texel mixed;
  for (size_t i = 0; i < mixed.size(); ++i) mixed[i] = b_.call(kMix, near[i], far[i], weight, reduction);
  return mixed;
}

Texel TexelFilter::blend(const Footprint& footprint, Step step, unsigned axes) {
  if (axes == 0) return value_at(footprint, step);
  const Texel near = blend(footprint, step, axes - 1);
  step[axes - 1] = 1;
  return mix(near, blend(footprint, step, axes - 1), footprint.weight[axes - 1]);
}

Texel TexelFilter::sample() {
  if (ImageKind::from(request_.image.kind).number_class != static_cast<uint32_t>(NumberClass::Float)) {
    return value_at(footprint(nearest_level(), {ir::kFalse, ir::kFalse, ir::kFalse}), {});
  }
  const Value magnifying = image_.sampler_field(D::kMagLinear);
  const Value in_plane =
      b_.not_equal(b_.select(magnified_, magnifying, image_.sampler_field(D::kMinLinear)), 0);
  const Value depth_filter = image_.sampler_field(D::kDepthFilter);
  const Value linear_depth =
      b_.select(b_.uless(b_.sub(depth_filter, 1), 2), b_.equal(depth_filter, 2), in_plane);
  const Linear linear{in_plane, in_plane, linear_depth};

  const Value upper = b_.floor(level_);
  const Texel near = blend(footprint(upper, linear), {}, image_.axes());
  if (multisampled_) return near;
  const Texel far = blend(footprint(b_.fmin(b_.fadd(upper, 1.0F), last_level_), linear), {}, image_.axes());
  return mix(near, far, b_.fsub(level_, upper));
}

Texel TexelFilter::gather() {
  constexpr std::array<Step, 4> kCorners{{{0, 1}, {1, 1}, {1, 0}, {0, 0}}};
  const Footprint around = footprint(nearest_level(), {ir::kTrue, ir::kTrue, ir::kFalse});
  Texel values;
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = value_at(around, kCorners[i])[request_.access.channel()];
  return values;
}

Texel TexelFilter::gather_row() {
  const int count = request_.access.opcode == Opcode::image_gather8h_pck ? 8 : 4;
  const Footprint around = footprint(ir::kZero, {ir::kTrue, ir::kFalse, ir::kFalse});
  const ImageFormat& format = image_format(ImageKind::from(request_.image.kind).format);
  Texel values = kZeroTexel;
  for (int i = 0; i < count; ++i) {
    const Step step{i + 1 - count / 2};
    if (!request_.access.has(OpFlag::Unconverted)) {
      values[i] = value_at(around, step)[request_.access.channel()];
    } else if (format.bits * count <= kStreamBits) {
      const Place place = locate(around, step);
      Texel texel = read(around, place);
      for (Value& word : texel) word = b_.select(place.on_border, 0, word);
      insert_in_stream(b_, values, format, i, texel);
    }
  }
  return values;
}

}  // namespace shaderd::images
