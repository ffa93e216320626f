#include "recompiler/lower/image/conversion.h"

#include "recompiler/lower/memory/format_codec.h"

namespace shaderd::images {
namespace {

using ir::Builder;
using ir::Value;
using Encoding = ImageFormat::Encoding;

constexpr unsigned kColours = 3;
// A shared exponent has this bias, and scales integers of nine bits.
constexpr int kSharedBias = 15;
constexpr int kSharedBits = 9;
constexpr float kLargestShared = 65408;

// A finite float has six bits of fraction, and a bias of 7.
constexpr uint32_t kFiniteRebias = (127 - 7) << 23;
constexpr uint32_t kFiniteDroppedBits = 23 - 6;
constexpr float kFiniteDenormalStep = 0x1p-12F;
constexpr float kLargestFinite = 508;

// The fields as a buffer would convert them. The image-only encodings are a step on top of that.
ElementLayout fields_of(Builder& b, ImageFormat format) {
  if (format.encoding == Encoding::Srgb) format.encoding = Encoding::Unorm;
  if (format.encoding == Encoding::SharedExponent || format.encoding == Encoding::FiniteFloat)
    format.encoding = Encoding::Uscaled;
  if (format.encoding == Encoding::Fmask) format.encoding = Encoding::Uint;
  return ElementLayout::of(b, format);
}

Value power(Builder& b, Value base, float exponent) { return b.exp2(b.fmul(b.log2(base), exponent)); }

Value power_of_two(Builder& b, Value exponent) { return b.shl(b.add(exponent, 127), 23); }

Value build_srgb_to_linear(Builder& b, const ir::Texel& parameters) {
  const Value x = parameters[0];
  const Value curve = power(b, b.fdiv(b.fadd(x, 0.055F), 1.055F), 2.4F);
  return b.select(b.fless_equal(x, 0.04045F), b.fdiv(x, 12.92F), curve);
}

Value build_linear_to_srgb(Builder& b, const ir::Texel& parameters) {
  const Value x = b.fclamp(parameters[0], 0.0F, 1.0F);
  const Value curve = b.fsub(b.fmul(power(b, x, 1 / 2.4F), 1.055F), 0.055F);
  return b.select(b.fless(0.0031308F, x), curve, b.fmul(x, 12.92F));
}

constexpr ir::Routine kSrgbToLinear{"srgb_to_linear", ir::Type::Word, {ir::Type::Word}, build_srgb_to_linear};
constexpr ir::Routine kLinearToSrgb{"linear_to_srgb", ir::Type::Word, {ir::Type::Word}, build_linear_to_srgb};

// As in Vulkan's "RGB to Shared Exponent Conversion". The fields come out as floats.
ir::Texel share_exponent(Builder& b, ir::Texel colour) {
  Value largest = ir::kZero;
  for (unsigned i = 0; i < kColours; ++i) {
    colour[i] = b.fclamp(colour[i], 0.0F, kLargestShared);
    largest = b.fmax(largest, colour[i]);
  }
  const auto scaled = [&](Value value, Value exponent) {
    return b.floor(b.fadd(b.fmul(value, power_of_two(b, b.sub(kSharedBias + kSharedBits, exponent))), 0.5F));
  };
  Value exponent = b.smax(b.sub(b.ufield(largest, 23, 8), 127 - kSharedBias - 1), 0);
  const Value overflows = b.fequal(scaled(largest, exponent), float{1 << kSharedBits});
  exponent = b.add(exponent, b.select(overflows, 1, 0));
  return {scaled(colour[0], exponent), scaled(colour[1], exponent), scaled(colour[2], exponent),
          b.u_to_float(exponent)};
}

// The field is a float here too, as fields_of() has it.
Value from_finite_float(Builder& b, Value field) {
  const Value normal = b.add(b.shl(b.float_to_u(field), kFiniteDroppedBits), kFiniteRebias);
  const Value denormal = b.fmul(field, kFiniteDenormalStep);
  return b.select(b.fless(field, 64.0F), denormal, normal);
}

Value to_finite_float(Builder& b, Value value) {
  const Value x = b.fclamp(value, 0.0F, kLargestFinite);
  const Value almost_half = b.add(b.ufield(x, kFiniteDroppedBits, 1), (1 << (kFiniteDroppedBits - 1)) - 1);
  const Value normal = b.u_to_float(b.shr(b.add(b.sub(x, kFiniteRebias), almost_half), kFiniteDroppedBits));
  const Value denormal = b.fmul(x, 1 / kFiniteDenormalStep);
  return b.select(b.fless(denormal, 64.0F), b.round_even(denormal), normal);
}

// To seven bits of fraction, with ties to even.
Value to_eight_digits(Builder& b, Value x) {
  return b.bit_and(b.add(b.add(x, b.ufield(x, 16, 1)), 0x7fff), 0xffff0000);
}

ir::Texel select_components(Builder& b, ImageKind kind, const ElementLayout& fields,
                            const ir::Texel& channels) {
  ir::Texel components;
  for (uint32_t i = 0; i < components.size(); ++i)
    components[i] = select_component(b, fields, channels, b.constant(kind.selectors), i);
  return components;
}

}  // namespace

ir::Texel decode(Builder& b, ImageKind kind, const ir::Texel& raw, bool skip_srgb) {
  const ImageFormat& format = image_format(kind.format);
  const ElementLayout fields = fields_of(b, format);
  ir::Texel channels = decode_element(b, fields, raw);
  if (format.encoding == Encoding::Srgb && !skip_srgb) {
    for (unsigned i = 0; i < std::min(kColours, format.channels()); ++i) {
      channels[i] = b.call(kSrgbToLinear, channels[i]);
      if (format.channels() < kColours) channels[i] = to_eight_digits(b, channels[i]);
    }
  } else if (format.encoding == Encoding::SharedExponent) {
    const Value scale =
        power_of_two(b, b.sub(b.shr(raw[0], kColours * kSharedBits), kSharedBias + kSharedBits));
    for (unsigned i = 0; i < kColours; ++i) channels[i] = b.fmul(channels[i], scale);
    channels[3] = b.value_of(1.0F);
  } else if (format.encoding == Encoding::FiniteFloat) {
    for (unsigned i = 0; i < kColours; ++i) channels[i] = from_finite_float(b, channels[i]);
    channels[3] = b.fmul(channels[3], 1 / 3.0F);
  }
  return select_components(b, kind, fields, channels);
}

ir::Texel border_colour(Builder& b, ImageKind kind, Value border) {
  const ImageFormat& format = image_format(kind.format);
  const Value one = format.number_class() == NumberClass::Float ? b.value_of(1.0F) : b.constant(1);
  const Value white = b.equal(border, +SamplerDescriptor::kOpaqueWhite);
  const Value opaque = b.logical_or(white, b.equal(border, +SamplerDescriptor::kOpaqueBlack));
  ir::Texel channels{ir::kZero, ir::kZero, ir::kZero, one};
  for (unsigned i = 0; i < format.channels(); ++i)
    channels[i] = b.select(i < kColours ? white : opaque, one, 0);
  return select_components(b, kind, fields_of(b, format), channels);
}

ir::Texel encode(Builder& b, const ImageFormat& format, ir::Texel channels) {
  if (format.encoding == Encoding::Srgb) {
    for (unsigned i = 0; i < std::min(kColours, format.channels()); ++i)
      channels[i] = b.call(kLinearToSrgb, channels[i]);
  } else if (format.encoding == Encoding::SharedExponent) {
    channels = share_exponent(b, channels);
  } else if (format.encoding == Encoding::FiniteFloat) {
    for (unsigned i = 0; i < kColours; ++i) channels[i] = to_finite_float(b, channels[i]);
    channels[3] = ir::quantise(b, b.fclamp(channels[3], 0.0F, 1.0F), 3.0F);
  }
  return encode_element(b, fields_of(b, format), channels);
}

void insert_in_stream(Builder& b, ir::Texel& stream, const ImageFormat& format, unsigned index,
                      const ir::Texel& raw) {
  for (unsigned done = 0; done < format.bits; done += 32) {
    const unsigned at = index * format.bits + done;
    stream[at / 32] = b.bit_or(stream[at / 32], b.shl(raw[done / 32], at % 32));
  }
}

ir::Texel extract_from_stream(Builder& b, const ir::Texel& stream, const ImageFormat& format,
                              unsigned index) {
  ir::Texel raw = ir::kZeroTexel;
  for (unsigned done = 0; done < format.bits; done += 32) {
    const unsigned at = index * format.bits + done;
    raw[done / 32] = b.ufield(stream[at / 32], at % 32, std::min<unsigned>(format.bits, 32));
  }
  return raw;
}

}  // namespace shaderd::images
