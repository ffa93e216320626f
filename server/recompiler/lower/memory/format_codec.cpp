#include "recompiler/lower/memory/format_codec.h"

#include <algorithm>

#include "recompiler/ir/idioms.h"
#include "recompiler/lower/float/emulation.h"
#include "recompiler/lower/float/halves.h"

namespace shaderd {
namespace {

using ir::Builder;
using ir::Type;
using ir::Value;
using Coding = ImageFormat::Encoding;

constexpr uint32_t kLastBufferFormat = 77;
constexpr uint32_t kSign = 1U << 31;
constexpr uint32_t kInfinity = 0x7f800000;
// From an exponent of five bits to one of eight.
constexpr uint32_t kRebias = (127 - 15) << 23;

Value is(Builder& b, Value encoding, Coding which) { return b.equal(encoding, static_cast<uint32_t>(which)); }

// Snorm, Sscaled and Sint are the odd ones.
Value is_signed(Builder& b, Value encoding) { return b.not_equal(b.bit_and(encoding, 1), 0); }

Value is_below(Builder& b, Value encoding, Coding which) {
  return b.uless(encoding, static_cast<uint32_t>(which));
}

// Floats of 10, 11 and 16 bits have five of exponent, and only the last has a sign.
Value fraction_bits(Builder& b, Value width) { return b.umin(b.sub(width, 5), 10); }

Value build_small_to_single(Builder& b, const Words& parameters) {
  const Value bits = parameters[0];
  const Value magnitude = b.shl(b.bit_and(bits, 0x7fff), b.sub(23, fraction_bits(b, parameters[1])));
  const Value exponent = b.shr(magnitude, 23);
  const Value large =
      b.select(b.equal(exponent, 31), b.bit_or(magnitude, kInfinity), b.add(magnitude, kRebias));
  const Value denormal = b.fmul(b.u_to_float(magnitude), 0x1p-37F);
  return b.bit_or(b.select(b.equal(exponent, 0), denormal, large), b.bit_and(b.shl(bits, 16), kSign));
}

// Rounds to the nearest, with ties to even.
Value build_single_to_small(Builder& b, const Words& parameters) {
  const Value single = parameters[0];
  const Value fraction = fraction_bits(b, parameters[1]);
  const Value magnitude = b.bit_and(single, ~kSign);
  const Value exponent = b.shr(magnitude, 23);
  const Value normal = b.uless(112, exponent);
  const Value exact = b.select(normal, b.sub(magnitude, kRebias), b.insert_field(1 << 23, magnitude, 0, 23));
  const Value dropped = b.umin(b.add(b.sub(23, fraction), b.sub(113, b.umin(exponent, 113))), 26);
  const Value almost_half = b.sub(b.shl(1, b.sub(dropped, 1)), 1);
  const Value rounded = b.shr(b.add(b.add(exact, almost_half), b.ufield(exact, dropped, 1)), dropped);
  const Value finite = b.umin(rounded, b.shl(31, fraction));

  const Value is_half = b.equal(parameters[1], 16);
  const Value sign = b.select(is_half, b.bit_and(b.shr(single, 16), 0x8000), 0);
  const Value number = b.select(b.logical_or(is_half, b.equal(single, magnitude)), finite, 0);
  return b.bit_or(b.select(b.uless(kInfinity, magnitude), b.shl(63, b.sub(fraction, 1)), number), sign);
}

constexpr ir::Routine kSmallToSingle{
    "small_to_single", Type::Word, {Type::Word, Type::Word}, build_small_to_single};
constexpr ir::Routine kSingleToSmall{
    "single_to_small", Type::Word, {Type::Word, Type::Word}, build_single_to_small};

// The narrower floats are halves without a sign or their lowest bits.
Value small_to_single(Builder& b, Value bits, Value width) {
  if (!b.host_has_halves()) return b.call(kSmallToSingle, bits, width);
  return b.to_single(fp::half_from_bits(b, b.shl(bits, b.sub(10, fraction_bits(b, width)))));
}

Value single_to_small(Builder& b, Value single, Value width) {
  if (b.constant_of(width) != 16U || !b.host_rounds_to_nearest_half())
    return b.call(kSingleToSmall, single, width);
  const Value nan =
      b.bit_or(b.bit_and(b.shr(single, 16), fp::kHalf.sign()), fp::kHalf.default_nan() & ~fp::kHalf.sign());
  return b.select(b.is_nan(single), nan, fp::bits_of_half(b, b.to_half(single)));
}

Value as_float(Builder& b, Value number) {
  const auto known = b.constant_of(number);
  return known ? b.value_of(static_cast<float>(*known)) : b.u_to_float(number);
}

// The largest value of a channel.
Value top_of(Builder& b, Value width, Value encoding) {
  return b.shr(b.ufield(~0U, 0, width), b.bit_and(encoding, 1));
}

// x / top, where top is 2^n - 1. Hosts divide only roughly, but x / 2^n + x / (2^n * top) rounds as the exact
// quotient does, for every channel of up to 16 bits.
Value divide_by_top(Builder& b, Value x, Value top) {
  const auto known = b.constant_of(top);
  const float known_step = 1 / (static_cast<float>(known.value_or(1)) + 1);
  const Value step = known ? b.value_of(known_step) : b.shl(b.sub(127, b.bit_count(top)), 23);
  const Value rest = known ? b.value_of(known_step / static_cast<float>(std::max(*known, 1U)))
                           : b.fdiv(step, b.u_to_float(top));
  return b.fma(x, step, b.fmul(x, rest));
}

// The parameters are the channel's bits or value, its width and its encoding.
Value build_decode(Builder& b, const Words& parameters) {
  const Value bits = parameters[0];
  const Value width = parameters[1];
  const Value encoding = parameters[2];
  const Value has_sign = is_signed(b, encoding);
  const Value integer = choose(
      b, has_sign, [&] { return b.sfield(bits, 0, width); }, [&] { return bits; });
  const auto scaled = [&] { return b.s_to_float(integer); };
  const auto normalised = [&] {
    const Value ratio = divide_by_top(b, scaled(), top_of(b, width, encoding));
    return choose(
        b, has_sign, [&] { return b.fmax(ratio, -1.0F); }, [&] { return ratio; });
  };
  const Value is_small_float = b.logical_and(is(b, encoding, Coding::Float), b.uless(width, 32));
  return choose(
      b, is_below(b, encoding, Coding::Uint),
      [&] { return choose(b, is_below(b, encoding, Coding::Uscaled), normalised, scaled); },
      [&] {
        return choose(
            b, is_small_float, [&] { return small_to_single(b, bits, width); }, [&] { return integer; });
      });
}

// What does not fit saturates, and a NaN gives zero. Bits past the width are left as they fall.
Value build_encode(Builder& b, const Words& parameters) {
  const Value value = parameters[0];
  const Value width = parameters[1];
  const Value encoding = parameters[2];
  const Value has_sign = is_signed(b, encoding);
  const Value top = top_of(b, width, encoding);
  const auto clamped = [&](Value low, Value high) {
    return b.fmin(b.fmax(b.select(b.is_nan(value), 0, value), b.select(has_sign, low, 0)), high);
  };
  const auto normalised = [&] {
    const Value x = clamped(b.value_of(-1.0F), b.value_of(1.0F));
    // Only a half is ever a tie, and only in two signed bits does its even neighbour lie toward zero.
    const auto away_from_zero = [&] { return b.fclamp(b.trunc(b.fmul(x, 2.0F)), -1.0F, 1.0F); };
    return choose(b, b.logical_and(has_sign, b.equal(width, 2)), away_from_zero,
                  [&] { return ir::quantise(b, x, as_float(b, top)); });
  };
  const auto scaled = [&] { return clamped(b.bit_xor(as_float(b, b.add(top, 1)), kSign), as_float(b, top)); };
  const auto from_float = [&] {
    return b.float_to_s(choose(b, is_below(b, encoding, Coding::Uscaled), normalised, scaled));
  };
  const auto from_integer = [&] {
    return choose(
        b, has_sign, [&] { return b.smax(b.smin(value, top), b.bit_not(top)); },
        [&] { return b.umin(value, top); });
  };
  const auto narrowed = [&] {
    return choose(
        b, is(b, encoding, Coding::Float), [&] { return single_to_small(b, value, width); },
        [&] { return choose(b, is_below(b, encoding, Coding::Uint), from_float, from_integer); });
  };
  return choose(b, b.uless(width, 32), narrowed, [&] { return value; });
}

constexpr ir::Routine kDecode{
    "decode_channel", Type::Word, {Type::Word, Type::Word, Type::Word}, build_decode};
constexpr ir::Routine kEncode{
    "encode_channel", Type::Word, {Type::Word, Type::Word, Type::Word}, build_encode};

// Inline for a known format, and otherwise by a call.
Value convert(Builder& b, const ir::Routine& routine, Value value, Value width, Value encoding) {
  const bool known = b.constant_of(width) && b.constant_of(encoding);
  return known ? routine.build(b, {value, width, encoding}) : b.call(routine, value, width, encoding);
}

// Four widths of six bits, and then the encoding.
uint32_t packed_layout(uint32_t number) {
  if (number > kLastBufferFormat) return 0;
  const ImageFormat& format = image_format(number);
  uint32_t packed = static_cast<uint32_t>(format.encoding) << 24;
  for (int channel = 0; channel < 4; ++channel) packed |= format.widths[channel] << 6 * channel;
  return packed;
}

// Formats of one layout have consecutive numbers and encodings.
Value build_packed_layout(Builder& b, const Words& parameters) {
  const Value number = parameters[0];
  const auto run_of = [](uint32_t format) { return packed_layout(format) - (format << 24); };
  Value run = ir::kZero;
  for (uint32_t format = 1; format <= kLastBufferFormat; ++format) {
    if (run_of(format) != run_of(format - 1)) run = b.select(b.uless(number, format), run, run_of(format));
  }
  return b.select(b.uless(kLastBufferFormat, number), 0, b.add(run, b.shl(number, 24)));
}

constexpr ir::Routine kPackedLayout{"format_layout", Type::Word, {Type::Word}, build_packed_layout};

Value one_of(Builder& b, const ElementLayout& layout) { return b.select(layout.is_integer(b), 1, 1.0F); }

}  // namespace

ElementLayout ElementLayout::of_buffer(Builder& b, Value format) {
  const auto known = b.constant_of(format);
  const Value packed = known ? b.constant(packed_layout(*known)) : b.call(kPackedLayout, format);
  ElementLayout layout{.encoding = b.shr(packed, 24)};
  for (int channel = 0; channel < 4; ++channel) layout.widths[channel] = b.ufield(packed, 6 * channel, 6);
  return layout;
}

ElementLayout ElementLayout::of(Builder& b, const ImageFormat& format) {
  ElementLayout layout{.encoding = b.constant(static_cast<uint32_t>(format.encoding))};
  for (int channel = 0; channel < 4; ++channel) layout.widths[channel] = b.constant(format.widths[channel]);
  return layout;
}

Value ElementLayout::bits(Builder& b) const {
  Value sum = ir::kZero;
  for (const Value width : widths) sum = b.add(sum, width);
  return sum;
}

Value ElementLayout::is_integer(Builder& b) const {
  return b.equal(b.shr(encoding, 1), static_cast<uint32_t>(Coding::Uint) / 2);
}

Words decode_element(Builder& b, const ElementLayout& layout, const Words& dwords) {
  Words channels;
  Value offset = ir::kZero;
  for (uint32_t channel = 0; channel < 4; ++channel) {
    const Value width = layout.widths[channel];
    const auto present = [&] {
      Value dword = dwords[0];
      for (uint32_t i = 1; i <= channel && dwords[i]; ++i)
        dword = b.select(b.uless(offset, 32 * i), dword, dwords[i]);
      return convert(b, kDecode, b.ufield(dword, b.bit_and(offset, 31), width), width, layout.encoding);
    };
    const auto absent = [&] {
      return channel == 3 ? b.select(b.equal(offset, 0), 0, one_of(b, layout)) : ir::kZero;
    };
    channels[channel] = choose(b, b.not_equal(width, 0), present, absent);
    offset = b.add(offset, width);
  }
  return channels;
}

Words encode_element(Builder& b, const ElementLayout& layout, const Words& channels) {
  Words dwords{ir::kZero, ir::kZero, ir::kZero, ir::kZero};
  Value offset = ir::kZero;
  for (uint32_t channel = 0; channel < 4 && layout.widths[channel] != ir::kZero; ++channel) {
    const Value width = layout.widths[channel];
    const Value bits = b.ufield(convert(b, kEncode, channels[channel], width, layout.encoding), 0, width);
    const Value placed = b.shl(bits, b.bit_and(offset, 31));
    for (uint32_t i = 0; i <= channel; ++i)
      dwords[i] = b.bit_or(dwords[i], b.select(b.equal(b.shr(offset, 5), i), placed, 0));
    offset = b.add(offset, width);
  }
  return dwords;
}

Value select_component(Builder& b, const ElementLayout& layout, const Words& channels, Value selectors,
                       uint32_t component) {
  const Value selector = b.ufield(selectors, 3 * component, 3);
  Value value = b.select(b.equal(selector, 1), one_of(b, layout), 0);
  for (uint32_t channel = 0; channel < 4; ++channel)
    value = b.select(b.equal(selector, 4 + channel), channels[channel], value);
  return value;
}

Words place_components(Builder& b, const Words& components, uint32_t count, Value selectors) {
  Words channels{ir::kZero, ir::kZero, ir::kZero, ir::kZero};
  for (uint32_t component = count; component-- > 0;) {
    const Value selector = b.ufield(selectors, 3 * component, 3);
    for (uint32_t channel = 0; channel < 4; ++channel)
      channels[channel] = b.select(b.equal(selector, 4 + channel), components[component], channels[channel]);
  }
  return channels;
}

Value narrow_component(Builder& b, const ElementLayout& layout, Value component) {
  const auto saturated = [&] {
    return b.select(is_signed(b, layout.encoding), b.smax(b.smin(component, INT16_MAX), INT16_MIN),
                    b.umin(component, UINT16_MAX));
  };
  const auto rounded = [&] {
    const Value rounding = b.select(is(b, layout.encoding, Coding::Float), fp::kHalf.rounding(), 0);
    return b.call(fp::emulation_of(ir::Op::GuestNarrow, fp::Width::Single), component,
                  b.bit_or(rounding, fp::kHalf.denormals()));
  };
  return choose(b, layout.is_integer(b), saturated, rounded);
}

Value widen_component(Builder& b, const ElementLayout& layout, Value half) {
  const auto integer = [&] { return b.select(is_signed(b, layout.encoding), b.sfield(half, 0, 16), half); };
  return choose(b, layout.is_integer(b), integer, [&] { return b.call(kSmallToSingle, half, 16); });
}

}  // namespace shaderd
