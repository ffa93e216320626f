#include "recompiler/lower/image/texels.h"

#include "recompiler/lower/image/conversion.h"
#include "recompiler/lower/memory/bindings.h"

namespace shaderd::images {
namespace {

using ir::Value;

// One instruction's view, and the texels that it reaches there.
class Texels {
 public:
  Texels(Lowering& lowering, const TexelRequest& request, BindingKind kind, ViewFormat format)
      : lowering_(lowering),
        b_(lowering.b),
        request_(request),
        view_(lowering, request.image, kind, describe(request, kind, format)) {}

  const View& view() const { return view_; }

  // Calls `visit(lanes, element, level, texel)` for each view that the texel may be in. `index` counts along
  // the row of a multi-texel access, or through the samples of image_msaa_load.
  template <typename Visit>
  void at(unsigned index, Visit visit) const {
    const Value level = request_.address.lod;
    const uint32_t views = view_.binding().image.mip_views;
    if (views == 0 && !is_multisampled(view_.shape()))
      return in_view(index, request_.lanes, view_.element(), level, visit);
    for (uint32_t candidate = 0; candidate < std::max(views, 1U); ++candidate) {
      const Value lanes = b_.logical_and(request_.lanes, b_.equal(level, candidate));
      if (lanes != ir::kFalse) in_view(index, lanes, view_.element(candidate), ir::kZero, visit);
    }
  }

  Texel read(unsigned index) const {
    view_.binding().read = true;
    ViewAccess access = view_.access();
    access.detail = request_.access.coherent;
    Texel result = kZeroTexel;
    at(index, [&](Value lanes, Value element, Value level, Value texel) {
      merge(result, b_.view_read({access.imm(), ir::Type::Vector4}, lanes, element, texel, level));
    });
    return result;
  }

  // At most one view gives a result other than zero.
  void merge(Texel& result, Value vector) const {
    const Texel words = split_vector(b_, vector);
    for (size_t i = 0; i < result.size(); ++i) result[i] = b_.bit_or(result[i], words[i]);
  }

 private:
  static ImageBinding describe(const TexelRequest& request, BindingKind kind, ViewFormat format) {
    const ImageKind image = ImageKind::from(request.image.kind);
    return {.shape = image.shape() == ImageShape::CubeArray ? ImageShape::D2Array : image.shape(),
            .number_class = format == ViewFormat::Native ? static_cast<NumberClass>(image.number_class)
                                                         : NumberClass::Uint,
            .view_format = format,
            .mip_views = kind == BindingKind::StorageImage ? image.last_level + 1U : 0};
  }

  template <typename Visit>
  void in_view(unsigned index, Value lanes, Value element, Value level, Visit visit) const {
    const ImageAddress& address = request_.address;
    const bool by_sample = request_.access.opcode == Opcode::image_msaa_load;
    const unsigned row = request_.access.has(OpFlag::Atomic) ? 1 : request_.access.texels();
    Texel texel{address.coordinates[0], address.coordinates[1], address.coordinates[2]};
    unsigned count = axes_of(view_.shape()) + is_arrayed(view_.shape());
    const auto require = [&](Value holds) { lanes = b_.logical_and(lanes, holds); };

    // An image that lacks the instruction's layer or slice has only number zero.
    const ImageShape dim = request_.access.shape();
    const unsigned last = axes_of(dim) + is_arrayed(dim) - 1;
    if (last >= count && (is_arrayed(dim) || dim == ImageShape::D3))
      texel[0] = b_.select(b_.equal(address.coordinates[last], 0), texel[0], INT32_MAX);

    if (const uint32_t layers = ImageKind::from(request_.image.kind).short_cube_layers(); layers != 0)
      texel[0] = b_.select(b_.uless(texel[2], layers), texel[0], INT32_MAX);
    const bool checked = !lowering_.use(Feature::RobustImageAccess2);
    const Binding& binding = view_.binding();
    if (checked && binding.kind == BindingKind::SampledImage &&
        binding.image.view_format == ViewFormat::Native)
      lowering_.approximate(
          "image_bounds",
          "without robustImageAccess2, a load out of range gives zero even where a selector says one");
    Value known_level = level;
    if ((checked || row > 1) && level != ir::kZero) {
      const Value levels = view_.levels(element);
      require(b_.uless(level, levels));
      known_level = b_.umin(level, b_.sub(levels, 1));
    }
    if (checked || row > 1) {
      // A row has to fit before its start is aligned.
      const Texel size = view_.size(element, known_level);
      for (unsigned axis = 0; axis < count; ++axis) require(b_.uless(texel[axis], size[axis]));
      if (row > 1) require(b_.uless(b_.add(texel[0], row - 1), size[0]));
    }
    if (row > 1) texel[0] = b_.add(b_.bit_and(texel[0], ~(row - 1)), index);
    if (is_multisampled(view_.shape())) {
      const Value sample = by_sample ? b_.add(b_.bit_and(address.sample, ~3U), index) : address.sample;
      require(b_.uless(sample, view_.levels(element)));
      texel[count++] = sample;
    }
    visit(lanes, element, level, make_vector(b_, {texel.data(), count}));
  }

  Lowering& lowering_;
  ir::Builder& b_;
  const TexelRequest& request_;
  View view_;
};

// The channels that a store writes. These rules are fitted to measurements of RDNA2, and they invert the
// selectors that drivers make.
Texel select_for_store(ir::Builder& b, const Candidates& image, const Texel& components) {
  constexpr uint32_t kOne = 1, kX = 4, kY = 5;
  const ImageKind kind = ImageKind::from(image.kind);
  const auto selector = [&](unsigned index) -> uint32_t { return kind.selectors >> 3 * index & 7; };
  const auto [x, y, z, w] = components;
  if (image.stored_channels == 1) return {selector(0) == kX ? x : w, ir::kZero, ir::kZero, ir::kZero};
  if (image.stored_channels == 2) {
    const Value other = selector(1) >= kX && selector(2) < kX ? y : w;
    const bool in_order = selector(0) == kX || selector(1) < kX;
    return {in_order ? x : other, in_order ? other : x, ir::kZero, ir::kZero};
  }
  const bool floats = kind.number_class == static_cast<uint32_t>(NumberClass::Float);
  const unsigned mirror = selector(1) == kY ? 0 : 3;
  Texel channels = kZeroTexel;
  for (unsigned i = 0; i < channels.size(); ++i) {
    if (selector(i) == kOne) channels[i ^ mirror] = floats ? b.value_of(1.0F) : b.constant(1);
    if (selector(i) >= kX) channels[i ^ mirror] = components[(selector(i) - kX) ^ mirror];
  }
  return channels;
}

Texels texels_to_load(Lowering& lowering, const TexelRequest& request) {
  const ImageKind kind = ImageKind::from(request.image.kind);
  const ImageFormat& format = image_format(kind.format);
  const bool raw =
      request.access.has(OpFlag::Unconverted) || kind.coherent || (kind.format != 0 && format.vk_format == 0);
  return {lowering, request, kind.coherent ? BindingKind::StorageImage : BindingKind::SampledImage,
          raw ? raw_view_format(format) : ViewFormat::Native};
}

}  // namespace

Texel load(Lowering& lowering, const TexelRequest& request) {
  ir::Builder& b = lowering.b;
  const ImageAccess access = request.access;
  const ImageKind kind = ImageKind::from(request.image.kind);
  const ImageFormat& format = image_format(kind.format);
  const bool packed = access.has(OpFlag::Unconverted);
  const Texels texels = texels_to_load(lowering, request);
  const bool raw = texels.view().binding().image.view_format != ViewFormat::Native;
  const auto converted = [&](unsigned index) {
    return raw ? decode(b, kind, texels.read(index)) : texels.read(index);
  };

  Texel values = kZeroTexel;
  if (access.opcode == Opcode::image_msaa_load) {
    for (unsigned i = 0; i < values.size(); ++i) values[i] = converted(i)[0];
  } else if (packed) {
    for (unsigned i = 0; i < access.texels(); ++i) insert_in_stream(b, values, format, i, texels.read(i));
    const bool extends =
        access.opcode == Opcode::image_load_pck_sgn || access.opcode == Opcode::image_load_mip_pck_sgn;
    if (extends && format.bits < 32) values[0] = b.sfield(values[0], 0, format.bits);
  } else {
    const unsigned channels = access.texels() == 1 ? 4 : format.channels();
    for (unsigned i = 0; i < access.texels(); ++i)
      std::copy_n(converted(i).begin(), channels, &values[i * channels]);
  }
  return values;
}

void store(Lowering& lowering, const TexelRequest& request, const Texel& values) {
  ir::Builder& b = lowering.b;
  const ImageAccess access = request.access;
  const ImageKind kind = ImageKind::from(request.image.kind);
  const ImageFormat& format = image_format(kind.format);
  const bool raw = kind.format != 0;
  if (!raw)
    lowering.require(Feature::StorageImageWithoutFormat, "shaderStorageImageWriteWithoutFormat",
                     "image stores");
  const Texels texels(lowering, request, BindingKind::StorageImage,
                      raw ? raw_view_format(format) : ViewFormat::Native);
  texels.view().binding().written = true;

  for (unsigned i = 0; i < access.texels(); ++i) {
    Texel data = kZeroTexel;
    if (access.has(OpFlag::Unconverted)) {
      data = extract_from_stream(b, values, format, i);
    } else {
      const unsigned channels = access.texels() == 1 ? 4 : format.channels();
      std::copy_n(&values[i * channels], channels, data.begin());
      data = select_for_store(b, request.image, data);
      if (raw) data = encode(b, format, data);
    }
    const Value vector = make_vector(b, data);
    texels.at(i, [&](Value lanes, Value element, Value /*level*/, Value texel) {
      b.view_write({texels.view().access().imm()}, lanes, element, texel, vector);
    });
  }
}

Texel atomic(Lowering& lowering, const TexelRequest& request, const Texel& data) {
  ir::Builder& b = lowering.b;
  const ir::Atomic operation = request.access.as_atomic();
  const bool wide = operation.wide;
  const bool takes_lock = wide && !lowering.use(Feature::ImageInt64Atomics);
  if (takes_lock) {
    lowering.require(Feature::Int64, "shaderInt64", "64-bit image atomics");
    use_workspace(lowering);
  }
  // A helper invocation would never get the lock.
  const Value may_run = takes_lock && lowering.stage == HostStage::Fragment ? b.covered() : ir::kTrue;
  const Texels texels(lowering, request, BindingKind::StorageImage,
                      takes_lock ? ViewFormat::R32G32Uint
                      : wide     ? ViewFormat::R64Uint
                                 : ViewFormat::R32Uint);
  Binding& binding = texels.view().binding();
  binding.read = binding.written = binding.atomic = true;

  ViewAccess access = texels.view().access();
  access.detail = operation.imm();
  const size_t words = (wide ? 2 : 1) * (operation.has_two_operands() ? 2 : 1);
  const Value operands = make_vector(b, {data.data(), words});
  Texel result = kZeroTexel;
  texels.at(0, [&](Value lanes, Value element, Value /*level*/, Value texel) {
    texels.merge(result, b.view_atomic({access.imm(), wide ? ir::Type::Vector2 : ir::Type::Word},
                                       b.logical_and(lanes, may_run), element, texel, operands));
  });
  return result;
}

}  // namespace shaderd::images
