#include "recompiler/lower/image/sampled_image.h"

#include "recompiler/ir/stage.h"
#include "recompiler/lower/image/texels.h"

namespace shaderd::images {
namespace {

using ir::Value;

// A few units in the last place, so that an unnormalised coordinate on a texel's edge is still in that texel
// once the host has multiplied by the size again.
constexpr float kJustOverOne = 1 + 0x1p-21F;

bool wants_seamless_cube(const SampleRequest& request) {
  return ImageKind::from(request.image.kind).whole_cubes &&
         !SamplerKind::from(request.sampler.kind).no_cube_wrap;
}

ImageBinding describe_view(Lowering& lowering, const SampleRequest& request) {
  const ImageKind image = ImageKind::from(request.image.kind);
  const SamplerKind sampler = SamplerKind::from(request.sampler.kind);
  ImageBinding view{image.shape(), static_cast<NumberClass>(image.number_class)};
  if (wants_seamless_cube(request) && (reads_storage_view(request) || !lowering.use(Feature::ImageCubeArray)))
    lowering.approximate("cube_edges", "without a view of a whole cube, its faces are filtered one by one");
  if (view.shape == ImageShape::CubeArray && !is_sampled_as_cube(lowering, request))
    view.shape = ImageShape::D2Array;

  if (is_sampled_raw(request)) {
    view.number_class = NumberClass::Uint;
    view.view_format = raw_view_format(image_format(image.format));
  } else if (request.access.has(OpFlag::DepthCompare) && image.depth) {
    view.comparison = true;
  } else if (view.number_class == NumberClass::Float && (sampler.skip_srgb || sampler.force_srgb)) {
    view.view_format = sampler.skip_srgb ? ViewFormat::Linear : ViewFormat::Srgb;
  }
  return view;
}

}  // namespace

bool reads_storage_view(const SampleRequest& request) {
  return request.access.follows_store && ImageKind::from(request.image.kind).coherent;
}

bool is_sampled_raw(const SampleRequest& request) {
  const uint32_t format = ImageKind::from(request.image.kind).format;
  return reads_storage_view(request) || request.access.has(OpFlag::Unconverted) ||
         (format != 0 && image_format(format).vk_format == 0);
}

bool is_sampled_as_cube(const VariantContext& context, const SampleRequest& request) {
  return wants_seamless_cube(request) && !reads_storage_view(request) && context.has(Feature::ImageCubeArray);
}

bool addresses_in_module(const VariantContext& context, const SampleRequest& request) {
  const ImageShape shape = ImageKind::from(request.image.kind).shape();
  const SamplerKind sampler = SamplerKind::from(request.sampler.kind);
  return !is_sampled_as_cube(context, request) &&
         (is_sampled_raw(request) || is_multisampled(shape) || sampler.own_plane ||
          (sampler.own_depth && shape == ImageShape::D3));
}

SampledImage::SampledImage(Lowering& lowering, const SampleRequest& request, bool by_texel)
    : lowering_(lowering),
      b_(lowering.b),
      request_(request),
      view_(lowering, request.image, BindingKind::SampledImage, describe_view(lowering, request)),
      position_(request.address.coordinates),
      dx_(request.address.dx),
      dy_(request.address.dy) {
  view_.binding().read = true;
  const ImageBinding& image = view_.binding().image;
  const bool integer = image.number_class != NumberClass::Float;
  sampler_ = {.comparison = image.comparison,
              .nearest = by_texel || integer,
              .ignores_lod = by_texel,
              .integer_border = integer};

  if (request.access.implicit) take_gradients_from_quad();
  if (is_arrayed(view_.shape())) layer_ = position_[axes()];
  if (ImageKind::from(request.image.kind).shape() == ImageShape::CubeArray) {
    split_cube_coordinates();
    // These hosts break a tie between two faces as the guest does.
    if (request.address.direction() && view_.shape() == ImageShape::CubeArray &&
        lowering.use(Feature::NativeFloatEdges))
      take_direction(lowering.use(Feature::RadeonInstructions));
  } else if (request.access.unnormalised || SamplerKind::from(request.sampler.kind).unnormalised) {
    const Axes extent = size(ir::kZero);
    // A host may round a normalised position on a texel's edge either way, so a point sample takes the
    // centre.
    const Value linear =
        b_.bit_or(sampler_field(SamplerData::kMagLinear), sampler_field(SamplerData::kMinLinear));
    const Value by_point = request.access.has(OpFlag::Gather) ? ir::kFalse : b_.equal(linear, 0);
    for (unsigned axis = 0; axis < axes(); ++axis) {
      position_[axis] =
          b_.select(by_point, b_.fadd(b_.floor(on_grid(position_[axis])), 0.5F), position_[axis]);
      const Value scale = b_.fdiv(kJustOverOne, extent[axis]);
      for (Axes* values : {&position_, &dx_, &dy_}) (*values)[axis] = b_.fmul((*values)[axis], scale);
    }
  }
}

// Each level of bias doubles the gradients. The host cannot take them where it samples for some lanes only.
void SampledImage::take_gradients_from_quad() {
  const Value bias = dx_[0];
  if (request_.lanes == ir::kTrue) bias_ = bias;
  const auto gradient = [&](uint32_t slope, Value coordinate) {
    const Value plain = b_.derivative({ir::kCoarse | slope}, coordinate);
    return bias == ir::kZero ? plain : b_.fmul(plain, b_.exp2(bias));
  };
  for (unsigned axis = 0; axis < axes(); ++axis) {
    dx_[axis] = gradient(ir::kAcross, position_[axis]);
    dy_[axis] = gradient(ir::kDown, position_[axis]);
  }
}

// The guest's coordinates run from 1 to 2, and its third is the face plus eight times the cube. A position on
// or past an edge stays just inside, where a host is sure to pick the same face.
void SampledImage::split_cube_coordinates() {
  constexpr float kMargin = 0x1p-22F;
  const bool runs_past_edge = SamplerKind::from(request_.sampler.kind).no_cube_wrap;
  for (unsigned axis = 0; axis < 2; ++axis) {
    const Value position = b_.fsub(position_[axis], 1.0F);
    position_[axis] = runs_past_edge ? b_.fmax(position, 0.0F) : b_.fclamp(position, kMargin, 1 - kMargin);
  }
  const Value index = b_.float_to_u(b_.fclamp(layer_, 0.0F, 0x1p16F));
  face_ = b_.umin(b_.bit_and(index, 7), 5);
  Value layer = b_.shr(index, 3);
  if (view_.shape() != ImageShape::CubeArray) {
    const Value cubes = b_.umax(b_.udiv(view_.size(view_.element(), ir::kZero)[2], 6), 1);
    layer = b_.add(b_.mul(b_.umin(layer, b_.sub(cubes, 1)), 6), face_);
  }
  layer_ = b_.u_to_float(layer);
}

// A direction that is too short or too long to project gives the first texel of +Z.
void SampledImage::take_direction(bool projects_as_guest) {
  Texel words = split_vector(b_, request_.address.direction());
  if (!projects_as_guest) {
    constexpr std::array kCorner{-0.9999995F, 0.9999995F, 1.0F};
    const Value length = b_.fadd(b_.fadd(b_.fabs(words[0]), b_.fabs(words[1])), b_.fabs(words[2]));
    const Value is_ordinary = b_.uless(
        b_.sub(length, 0x1p-126F), std::bit_cast<uint32_t>(0x1p125F) - std::bit_cast<uint32_t>(0x1p-126F));
    for (size_t axis = 0; axis < kCorner.size(); ++axis)
      words[axis] = b_.select(is_ordinary, words[axis], kCorner[axis]);
  }
  words[3] = ir::kZero;
  direction_ = make_vector(b_, words);
}

// Inverts the table of cube faces in Vulkan's "Cube Map Face Selection".
Axes SampledImage::direction(Value s, Value t, Value major) const {
  const Value negative = b_.not_equal(b_.bit_and(face_, 1), 0);
  const Value on_x = b_.uless(face_, 2);
  const Value on_y = b_.equal(b_.shr(face_, 1), 1);
  const auto signed_by_face = [&](Value x) { return b_.select(negative, b_.fnegate(x), x); };
  const Value outward = signed_by_face(major);
  const Value x = b_.select(on_x, outward, b_.select(on_y, s, signed_by_face(s)));
  const Value y = b_.select(on_y, outward, b_.fnegate(t));
  const Value z = b_.select(on_x, b_.fnegate(signed_by_face(s)), b_.select(on_y, signed_by_face(t), outward));
  return {x, y, z};
}

Value SampledImage::host_coordinates(const Axes& position) const {
  Texel words{position[0], position[1], position[2]};
  unsigned count = axes();
  if (view_.shape() == ImageShape::CubeArray) {
    const Value s = b_.fsub(position[0], 0.5F);
    const Axes towards = direction(s, b_.fsub(position[1], 0.5F), b_.value_of(0.5F));
    std::copy(towards.begin(), towards.end(), words.begin());
    count = 3;
  }
  if (layer_) words[count++] = layer_;
  return make_vector(b_, {words.data(), count});
}

Value SampledImage::host_gradient(const Axes& gradient) const {
  if (view_.shape() == ImageShape::CubeArray)
    return make_vector(b_, direction(gradient[0], gradient[1], ir::kZero));
  return make_vector(b_, {gradient.data(), axes()});
}

Axes SampledImage::size(Value level) const {
  const Texel words = view_.size(view_.element(), level);
  Axes floats{};
  for (unsigned axis = 0; axis < axes(); ++axis) floats[axis] = b_.u_to_float(words[axis]);
  return floats;
}

Value SampledImage::sampler_field(DescriptorField field) const {
  return b_.ufield(request_.sampler_word(field.word), field.offset, field.width);
}

Value SampledImage::on_grid(Value texels) const {
  constexpr float kSteps = 256;
  const Value steps = b_.fmul(texels, kSteps);
  const Value truncates = b_.not_equal(sampler_field(SamplerData::kTruncates), 0);
  return b_.fmul(b_.select(truncates, b_.floor(steps), b_.round_even(steps)), 1 / kSteps);
}

Value SampledImage::texel_offset(unsigned axis) const {
  return b_.sfield(request_.address.offsets, 8 * axis, 6);
}

Value SampledImage::gradient_lod() const {
  const Axes extent = size(ir::kZero);
  const auto squared_length = [&](const Axes& gradient) {
    Value sum;
    for (unsigned axis = 0; axis < axes(); ++axis) {
      const Value texels = b_.fmul(gradient[axis], extent[axis]);
      sum = sum ? b_.fma(texels, texels, sum) : b_.fmul(texels, texels);
    }
    return sum;
  };
  // Vulkan leaves the logarithm of zero undefined.
  const Value across = squared_length(dx_);
  return b_.fmul(b_.log2(b_.fmax(b_.fmax(across, squared_length(dy_)), 0x1p-64F)), 0.5F);
}

Texel SampledImage::fetch(const Axes& texel, Value level) const {
  level = is_multisampled(view_.shape()) ? ir::kZero : b_.float_to_u(level);
  const Texel extent = view_.size(view_.element(), level);
  Texel place = kZeroTexel;
  std::copy_n(texel.begin(), axes(), place.begin());
  if (layer_) place[axes()] = b_.round_even(layer_);
  const unsigned count = axes() + (layer_ ? 1 : 0);
  for (unsigned axis = 0; axis < count; ++axis)
    place[axis] = b_.float_to_u(b_.fclamp(place[axis], 0.0F, b_.u_to_float(b_.sub(extent[axis], 1))));
  if (reads_storage_view(request_)) {
    const ImageAccess raw{.opcode = Opcode::image_load_mip_pck,
                          .dim = static_cast<ImageDim>(static_cast<int>(view_.shape()) - 1)};
    return load(
        lowering_,
        {raw, {.coordinates = {place[0], place[1], place[2]}, .lod = level}, request_.image, request_.lanes});
  }
  return split_vector(b_,
                      b_.view_read({view_.access().imm(), ir::Type::Vector4}, request_.lanes, view_.element(),
                                   make_vector(b_, {place.data(), count + 1}), ir::kZero));
}

Texel SampledImage::sample(const HostSample& sample) {
  ViewAccess access = view_.access();
  access.detail = sample.offsets;
  access.gradients = !sample.lod && !bias_;
  access.least_lod = static_cast<bool>(sample.least_lod);
  access.gather = sample.gathered_channel.has_value();
  access.channel = sample.gathered_channel.value_or(0);

  const bool is_as_given = direction_ && sample.position == position_ && !access.gradients;
  const Value coordinates = is_as_given ? direction_ : host_coordinates(sample.position);
  const Value across = access.gradients ? host_gradient(dx_) : sample.lod ? sample.lod : bias_;
  const Value down = access.gradients ? host_gradient(dy_) : ir::kZero;
  const Value reference = sampler_.comparison ? request_.address.reference : ir::kZero;
  const Value element = view_.element();
  const uint32_t sampler = view_.pair_with(request_.sampler, sampler_);
  const Value pair = b_.more_operands(element, sampler, request_.sampler.element, ir::kZero);
  const Value rest =
      b_.more_operands(across, down, reference, sample.least_lod ? sample.least_lod : ir::kZero);

  const bool scalar = sampler_.comparison && !access.gather;
  const ir::Op op = !sample.lod && bias_ ? ir::Op::ViewSampleImplicit : ir::Op::ViewSample;
  const Value result = b_.emit(op, {access.imm(), scalar ? ir::Type::Word : ir::Type::Vector4},
                               request_.lanes, coordinates, pair, rest);
  return scalar ? Texel{result, result, result, result} : split_vector(b_, result);
}

}  // namespace shaderd::images
