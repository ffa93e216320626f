// What each vector instruction computes in one lane.

#include "interpreter/vector_operations.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>
#include <unordered_map>

#include "interpreter/units.h"

namespace shaderd::interpreter {
namespace {

using enum VectorOperation::Trait;
using L = Lane&;

template <typename Result>
struct Row {
  Result (*compute)(L);
  unsigned traits = 0;
};

// By mnemonic without "v_", with as many of its types as it takes to tell it from another.
template <typename Result>
using Table = std::unordered_map<std::string_view, Row<Result>>;

Int carrying(L l, Int sum) {
  l.carry = sum != field(sum, 0, 32);
  return sum;
}

Int wide_product(L l) {
  l.carry = bit(l.a * l.b + l.c, 64);
  return l.a * l.b + l.c;
}

Int product24(L l) {
  const auto factor = [&](Int value) {
    return l.is_signed ? signed_field(value, 0, 24) : field(value, 0, 24);
  };
  return factor(l.a) * factor(l.b);
}

Int dot(L l, unsigned width) {
  const auto element = l.is_signed ? signed_field : field;
  Int sum = l.c;
  for (unsigned at = 0; at < 32; at += width) sum += element(l.a, at, width) * element(l.b, at, width);
  return sum;
}

unsigned shift(L l, Int count) { return unsigned(count & (l.width - 1)); }

Int differences(Int a, Int b, unsigned width, bool masked = false) {
  Int sum = 0;
  for (unsigned at = 0; at < 32; at += width) {
    const Int p = field(a, at, width), q = field(b, at, width);
    if (!masked || q != 0) sum += p > q ? p - q : q - p;
  }
  return sum;
}

Int sliding_differences(L l, unsigned width, bool masked) {
  Int result = 0;
  for (unsigned i = 0; i < 4; ++i) {
    result = with_field(result, i * width, width,
                        differences(l.a >> 8 * i, l.b, 8, masked) + field(l.c, i * width, width));
  }
  return result;
}

Int permute_bytes(L l) {
  const Int bytes = l.a << 32 | l.b;
  Int result = 0;
  for (unsigned at = 0; at < 32; at += 8) {
    const auto pick = unsigned(field(l.c, at, 8));
    const Int byte = pick < 8    ? bytes >> 8 * pick
                     : pick < 12 ? -Int{bit(bytes, 16 * (pick - 8) + 15)}
                                 : -Int{pick != 12};
    result = with_field(result, at, 8, byte);
  }
  return result;
}

Int average_bytes(L l) {
  Int result = 0;
  for (unsigned at = 0; at < 32; at += 8)
    result |= (field(l.a, at, 8) + field(l.b, at, 8) + bit(l.c, at)) / 2 << at;
  return result;
}

Int saturate_to_bytes(L l) {
  return saturate(signed_field(l.a, 0, 16), 8, false) | saturate(signed_field(l.a, 16, 16), 8, false) << 8;
}

Int classify(L l) {
  const bool negative = std::signbit(l.x);
  const unsigned rank = l.x == 0 ? 0 : l.format.is_denormal(l.x) ? 1 : std::isinf(l.x) ? 3 : 2;
  if (std::isnan(l.x)) return bit(l.b, l.format.is_signalling(uint64_t(l.a)) ? 0 : 1);
  return bit(l.b, negative ? 5 - rank : 6 + rank);
}

Int compare(L l) {
  const OpcodeInfo& op = l.inst.info();
  return is_float(op.src[0]) ? holds(op.predicate(), l.x, l.y) : holds(op.predicate(), l.a, l.b);
}

// Truncates, with NaN as zero.
Int truncated(Real value, unsigned width, bool is_signed) {
  return std::isnan(value) ? 0 : saturate(Int(std::clamp<Real>(value, -0x1p40, 0x1p40)), width, is_signed);
}

// A NaN saturates by its sign.
Int floored(L l, Real value) {
  return truncated(std::isnan(l.x) ? std::copysign(kInfinity, l.x) : std::floor(value), 32, true);
}

Real to_integer(Real value, Rounding rounding) {
  const std::array results{std::rint(value), std::ceil(value), std::floor(value), std::trunc(value)};
  return results[static_cast<size_t>(rounding)];
}

Int unorm16(Real value) { return truncated(std::rint(value * 65535), 16, false); }
Int snorm16(Real value) { return std::max<Int>(truncated(std::rint(value * 32767), 16, true), -32767); }

Int insert_byte(L l) {
  return with_field(l.c, unsigned(8 * (l.b & 3)), 8, truncated(to_integer(l.x, l.rounding), 8, false));
}

Int half_toward_zero(L l, Real value) {
  const Real rounded = kF16.round(value, Rounding::TowardZero);
  return kF16.encode(l.mode.writes_denormals(16) ? rounded : kF16.flush(rounded));
}

// The half's own bits, unless the mode flushes it or makes it quiet.
Int moved_half(L l, Int bits, Real value) {
  return !std::isnan(value) ? Int{kF16.encode(value)} : l.mode.ieee() ? bits | 0x200 : bits;
}

Int frexp_exponent(L l) { return std::isfinite(l.x) && l.x != 0 ? std::ilogb(l.x) + 1 : 0; }

const Table<Int> kIntegerOperations{
    {"add", {[](L l) { return l.a + l.b; }, Saturates}},
    {"sub", {[](L l) { return l.a - l.b; }, Saturates}},
    {"subrev", {[](L l) { return l.b - l.a; }, Saturates | Reversed}},
    {"add_co", {[](L l) { return carrying(l, l.a + l.b); }, Saturates}},
    {"sub_co", {[](L l) { return carrying(l, l.a - l.b); }, Saturates}},
    {"subrev_co", {[](L l) { return carrying(l, l.b - l.a); }, Saturates}},
    {"add_co_ci", {[](L l) { return carrying(l, l.a + l.b + l.mask); }, Saturates}},
    {"sub_co_ci", {[](L l) { return carrying(l, l.a - l.b - l.mask); }, Saturates}},
    {"subrev_co_ci", {[](L l) { return carrying(l, l.b - l.a - l.mask); }, Saturates | Reversed}},
    {"add3", {[](L l) { return l.a + l.b + l.c; }}},
    {"mul_lo", {[](L l) { return l.a * l.b; }}},
    {"mul_hi", {[](L l) { return l.a * l.b >> 32; }}},
    {"mad", {[](L l) { return l.a * l.b + l.c; }, Saturates}},
    {"mul_i32_i24", {product24, Saturates}},
    {"mul_u32_u24", {product24, Saturates}},
    {"mul_hi_i32_i24", {[](L l) { return product24(l) >> 32; }}},
    {"mul_hi_u32_u24", {[](L l) { return product24(l) >> 32; }}},
    {"mad_i32_i24", {[](L l) { return product24(l) + l.c; }, Saturates}},
    {"mad_u32_u24", {[](L l) { return product24(l) + l.c; }, Saturates}},
    {"mad_i64", {wide_product, Saturates}},
    {"mad_u64", {wide_product, Saturates}},
    {"min", {[](L l) { return std::min(l.a, l.b); }}},
    {"max", {[](L l) { return std::max(l.a, l.b); }}},
    {"min3", {[](L l) {
       return std::min({l.a, l.b, l.c});
     }}},
    {"max3", {[](L l) {
       return std::max({l.a, l.b, l.c});
     }}},
    {"med3", {[](L l) { return std::max(std::min(l.a, l.b), std::min(std::max(l.a, l.b), l.c)); }}},
    {"dot2", {[](L l) { return dot(l, 16); }, Saturates}},
    {"dot4", {[](L l) { return dot(l, 8); }, Saturates}},
    {"dot4c", {[](L l) { return dot(l, 8); }}},
    {"dot8", {[](L l) { return dot(l, 4); }, Saturates}},

    {"mov", {[](L l) { return l.a; }}},
    {"cndmask", {[](L l) { return l.mask ? l.b : l.a; }}},
    {"not", {[](L l) { return ~l.a; }}},
    {"and", {[](L l) { return l.a & l.b; }}},
    {"or", {[](L l) { return l.a | l.b; }}},
    {"xor", {[](L l) { return l.a ^ l.b; }}},
    {"xnor", {[](L l) { return ~(l.a ^ l.b); }}},
    {"or3", {[](L l) { return l.a | l.b | l.c; }}},
    {"xor3", {[](L l) { return l.a ^ l.b ^ l.c; }}},
    {"and_or", {[](L l) { return (l.a & l.b) | l.c; }}},
    {"xad", {[](L l) { return (l.a ^ l.b) + l.c; }}},
    {"bfi", {[](L l) { return (l.a & l.b) | (~l.a & l.c); }}},
    {"lshl_or", {[](L l) { return l.a << shift(l, l.b) | l.c; }}},
    {"lshl_add", {[](L l) { return (l.a << shift(l, l.b)) + l.c; }}},
    {"add_lshl", {[](L l) { return (l.a + l.b) << shift(l, l.c); }}},
    {"lshlrev", {[](L l) { return l.b << shift(l, l.a); }, Reversed}},
    {"lshrrev", {[](L l) { return l.b >> shift(l, l.a); }, Reversed}},
    {"ashrrev", {[](L l) { return l.b >> shift(l, l.a); }, Reversed}},
    {"bfe_u32", {[](L l) { return field(l.a, shift(l, l.b), shift(l, l.c)); }}},
    {"bfe_i32", {[](L l) { return signed_field(l.a, shift(l, l.b), shift(l, l.c)); }}},
    {"bfm", {[](L l) { return ones(shift(l, l.a)) << shift(l, l.b); }}},
    {"alignbit", {[](L l) { return (l.a << 32 | l.b) >> shift(l, l.c); }}},
    {"alignbyte", {[](L l) { return (l.a << 32 | l.b) >> shift(l, 8 * l.c); }}},
    {"bfrev", {[](L l) { return reversed(l.a, 32); }}},
    {"ffbl", {[](L l) -> Int { return first_from_bottom(l.a, 32); }}},
    {"ffbh", {[](L l) -> Int { return first_from_top(l.a < 0 ? ~l.a : l.a, 32); }}},
    {"bcnt", {[](L l) { return count_ones(l.a, 32) + l.b; }}},
    {"mbcnt_lo", {[](L l) { return count_ones(l.a & ones(l.index), 32) + l.b; }}},
    {"mbcnt_hi", {[](L l) { return count_ones(l.a & ones(l.index) >> 32, 32) + l.b; }}},

    {"sad_u8", {[](L l) { return differences(l.a, l.b, 8) + l.c; }, Saturates}},
    {"sad_hi_u8", {[](L l) { return (differences(l.a, l.b, 8) << 16) + l.c; }, Saturates}},
    {"sad_u16", {[](L l) { return differences(l.a, l.b, 16) + l.c; }, Saturates}},
    {"sad_u32", {[](L l) { return differences(l.a, l.b, 32) + l.c; }, Saturates}},
    {"msad_u8", {[](L l) { return differences(l.a, l.b, 8, true) + l.c; }, Saturates}},
    {"qsad_pk_u16", {[](L l) { return sliding_differences(l, 16, false); }}},
    {"mqsad_pk_u16", {[](L l) { return sliding_differences(l, 16, true); }}},
    {"mqsad_u32", {[](L l) { return sliding_differences(l, 32, true); }}},
    {"perm", {permute_bytes}},
    {"lerp", {average_bytes}},
    {"sat_pk", {saturate_to_bytes}},

    {"cmp", {compare}},
    {"cmp_class", {classify, KeepsDenormalSources}},

    {"cvt", {[](L l) { return truncated(l.x, l.width, l.is_signed); }}},
    {"cvt_flr", {[](L l) { return floored(l, l.x); }}},
    {"cvt_rpi", {[](L l) { return floored(l, l.x + 0.5); }}},
    {"cvt_norm_i16", {[](L l) { return snorm16(l.x); }}},
    {"cvt_norm_u16", {[](L l) { return unorm16(l.x); }}},
    {"cvt_pknorm_i16", {[](L l) { return pair(snorm16(l.x), snorm16(l.y)); }}},
    {"cvt_pknorm_u16", {[](L l) { return pair(unorm16(l.x), unorm16(l.y)); }}},
    {"cvt_pk", {[](L l) { return pair(saturate(l.a, 16, l.is_signed), saturate(l.b, 16, l.is_signed)); }}},
    {"cvt_pk_u8", {insert_byte}},
    {"cvt_pkrtz", {[](L l) { return pair(half_toward_zero(l, l.x), half_toward_zero(l, l.y)); }}},
    {"pack", {[](L l) { return pair(moved_half(l, l.a, l.x), moved_half(l, l.b, l.y)); }}},
    {"frexp_exp", {frexp_exponent}},
    {"interp_mov", {[](L l) -> Int { return l.interpolant->words[l.inst.alu.simm16]; }}},
};

Real sum(L l, Real x, Real y) { return fused(x, 1, y, l.rounding); }
Real product(L l, Real x, Real y) { return fused(x, y, std::copysign(Real{0}, x * y), l.rounding); }
Real legacy_product(L l, Real x, Real y) { return x == 0 || y == 0 ? 0 : product(l, x, y); }
Real rounded_then_added(L l, Real exact_product) {
  return sum(l, kF32.round_flushing(exact_product, l.rounding), l.z);
}

Real fused_sum(L l) { return fused(l.x, l.y, l.z, l.rounding); }
Real legacy_fused_sum(L l) { return l.x == 0 || l.y == 0 ? sum(l, 0, l.z) : fused_sum(l); }
Real unfused_sum(L l) { return rounded_then_added(l, l.x * l.y); }
Real legacy_unfused_sum(L l) { return rounded_then_added(l, legacy_product(l, l.x, l.y)); }

Real lighting_product(L l) {
  return !(l.y > -kF32.largest()) || !(l.z > 0) ? -kF32.largest() : legacy_product(l, l.x, l.y);
}

// A float, and whether it is a NaN that IEEE mode propagates.
struct Choice {
  Real value;
  bool signals = false;
};

Choice choice(L l, Int bits, Real value) {
  return {value, l.mode.ieee() && l.format.is_signalling(uint64_t(bits))};
}

Choice extreme(Choice p, Choice q, bool maximum) {
  if (p.signals || q.signals) return {kNan};
  if (std::isnan(p.value)) return q;
  if (std::isnan(q.value)) return p;
  const bool less = p.value < q.value || (p.value == q.value && std::signbit(p.value));
  return less == maximum ? q : p;
}

Choice extreme2(L l, bool maximum) { return extreme(choice(l, l.a, l.x), choice(l, l.b, l.y), maximum); }
Real extreme3(L l, bool maximum) { return extreme(extreme2(l, maximum), choice(l, l.c, l.z), maximum).value; }

Real median(L l) {
  if (std::isnan(l.x) || std::isnan(l.y) || std::isnan(l.z)) return extreme3(l, false);
  // The pseudocode's equality tests cannot tell zeros apart.
  const auto is_zero = [&](bool negative) {
    const auto matches = [&](Real v) { return v == 0 && std::signbit(v) == negative; };
    return matches(l.x) || matches(l.y) || matches(l.z);
  };
  l.any_zero = is_zero(false) && is_zero(true);
  const Real top = extreme3(l, true);
  return extreme({top == l.x ? l.y : l.x}, {top == l.x || top == l.y ? l.z : l.y}, true).value;
}

struct CubeFace {
  Real id, s, t, major;
};

// The coordinates are copied, not computed, so they keep their denormals.
CubeFace cube_face(L l) {
  const Real x = kF32.decode(uint64_t(l.a)), y = kF32.decode(uint64_t(l.b)), z = kF32.decode(uint64_t(l.c));
  if (std::abs(l.z) >= std::abs(l.x) && std::abs(l.z) >= std::abs(l.y)) {
    return l.z < 0 ? CubeFace{5, -x, -y, l.z} : CubeFace{4, x, -y, l.z};
  }
  if (std::abs(l.y) >= std::abs(l.x)) return l.y < 0 ? CubeFace{3, x, -z, l.y} : CubeFace{2, x, z, l.y};
  return l.x < 0 ? CubeFace{1, z, -y, l.x} : CubeFace{0, -z, -y, l.x};
}

int division_scale(L l) { return l.format.width() == 32 ? 64 : 128; }

// x is the value to scale, y the denominator and z the numerator.
Real divide_scale(L l) {
  const FloatFormat format = l.format;
  const bool single = format.width() == 32;
  const Real up = std::ldexp(l.x, division_scale(l));
  const Real down = std::ldexp(l.x, -division_scale(l));
  if (l.y == 0 || l.z == 0) return kNan;
  if (format.exponent(l.z) - format.exponent(l.y) >= (single ? 96 : 768)) {
    l.carry = true;
    return l.x == l.y ? up : l.x;
  }
  if (format.is_denormal(l.y)) return up;
  const bool tiny_reciprocal = format.is_denormal(1 / l.y);
  l.carry = format.is_denormal(l.z / l.y);
  // The manuals scale up in the first case, which would overflow the denominator.
  if (tiny_reciprocal) return !l.carry || l.x == l.y ? down : l.x;
  if (l.carry) return l.x == l.z ? up : l.x;
  return format.exponent(l.z) <= (single ? 23 : 53) ? up : l.x;
}

// The manuals give one fixed factor, which cannot undo both of v_div_scale's cases.
Real divide_fmas(L l) {
  const int scale = l.format.exponent(l.z) > l.format.bias() ? division_scale(l) : -division_scale(l);
  return std::ldexp(fused(l.x, l.y, l.z, l.rounding), l.mask ? scale : 0);
}

// x is the quotient, y the denominator and z the numerator.
Real divide_fixup(L l) {
  const Real exact = l.z / l.y;
  l.truly_infinite = std::isinf(exact);
  if (!std::isfinite(exact) || exact == 0) return exact;
  const int least = -l.format.bias() - int(l.format.fraction_bits);
  if (l.format.exponent(l.z) - l.format.exponent(l.y) < least && l.format.width() != 16) return exact;
  // With finite operands, only an overflow makes the refinement end in a NaN.
  return std::copysign(std::isnan(l.x) ? kInfinity : l.format.decode(uint64_t(l.a)), exact);
}

// The two products are exact, but the manuals do not say where the sums round.
Real dot_of_halves(L l) {
  const auto part = [&](unsigned at) {
    return kF16.decode(uint64_t(field(l.a, at, 16))) * kF16.decode(uint64_t(field(l.b, at, 16)));
  };
  const Real result = part(0) + part(16) + l.z;
  if (std::isfinite(result)) l.error = kF32.ulp(std::abs(part(0)) + std::abs(part(16)) + std::abs(l.z));
  return result;
}

// The hardware's own results are approximate, so these allow what Vulkan allows for the same function.
// The f64 ones are only single-precision estimates.
Real within(L l, Real ulps, Real value) {
  if (l.format.width() == 16) ulps = 1;
  if (l.format.width() == 64) ulps = 1 << 29;
  if (std::isfinite(value) && value != 0) l.error = ulps * l.format.ulp(value);
  return value;
}

Real logarithm(L l) {
  const Real value = within(l, 3, std::log2(l.x));
  if (l.x >= 0.5 && l.x <= 2) l.error = std::max<Real>(l.error, 0x1p-21);
  return value;
}

Real exponential(L l) { return within(l, 3 + 2 * std::min<Real>(std::abs(l.x), 150), std::exp2(l.x)); }

Real of_turns(L l, Real (*function)(Real)) {
  if (std::isfinite(l.x)) l.error = 0x1p-11;
  // Whole turns leave +0, whatever their sign.
  const Real turns = l.x == 0 ? l.x : std::fmod(l.x, 1) + 0;
  return function(2 * std::numbers::pi_v<Real> * turns);
}

// 53 bits of 2 / pi, from the place that the segment and the first source's exponent select.
Real trig_segment(L l) {
  constexpr std::string_view kDigits =
      "a2f9836e4e441529fc2757d1f534ddc0db6295993c439041fe5163abdebbc561b7246e3a424dd2e006492eea09d1921cfe1deb"
      "1cb129a73ee88235f52ebb4484e99c7026b45f7e413991d639835339f49c845f8bbdf9283b1ff897ffde05980fef2f118b5a0a"
      "6d1f6d367ecf27cb09b74f463f669e5fea2d7527bac7ebe5f17b3d0739f78a5292ea6bfb5fb11f8d5d0856033046fc7b6";
  const int exponent = kF64.exponent(l.x);
  const int shift = int(l.b & 31) * 53 + std::max(exponent - 1077, 0);
  Real bits = 0;
  for (int at = shift; at < shift + 53; ++at) {
    const char digit = at < 1201 ? kDigits[at / 4] : '0';
    bits = 2 * bits + bit(digit >= 'a' ? digit - 'a' + 10 : digit - '0', 3 - at % 4);
  }
  return kF64.round(std::ldexp(bits, -53 - shift + (exponent >= 1968 ? 128 : 0)), Rounding::TowardZero);
}

// `which` is 0 for P10, 1 for P20 and 2 for P0.
Real parameter(L l, unsigned which) {
  const bool halves = l.inst.info().encoding != Encoding::Vintrp;
  return halves ? l.interpolant->halves[l.inst.alu.attribute_high][which]
                : kF32.decode(l.interpolant->words[which]);
}

Real interpolate(L l, unsigned edge, Real start) {
  const Real change = parameter(l, edge) * l.x;
  if (change != 0 && std::isfinite(change + start))
    l.error = 4 * kF32.ulp(std::abs(change) + std::abs(start));
  return change + start;
}

const Table<Real> kFloatOperations{
    {"add", {[](L l) { return sum(l, l.x, l.y); }}},
    {"sub", {[](L l) { return sum(l, l.x, -l.y); }}},
    {"subrev", {[](L l) { return sum(l, l.y, -l.x); }}},
    {"mul", {[](L l) { return product(l, l.x, l.y); }}},
    {"mul_legacy", {[](L l) { return legacy_product(l, l.x, l.y); }}},
    {"mullit", {lighting_product}},
    {"fma", {fused_sum}},
    {"fmac", {fused_sum}},
    {"fmamk", {fused_sum}},
    {"fmaak", {fused_sum}},
    {"fma_mix", {fused_sum}},
    {"fma_mixlo", {fused_sum}},
    {"fma_mixhi", {fused_sum}},
    {"fma_legacy", {legacy_fused_sum}},
    {"fmac_legacy", {legacy_fused_sum}},
    {"mad", {unfused_sum, FlushesAlways}},
    {"mac", {unfused_sum, FlushesAlways}},
    {"madmk", {unfused_sum, FlushesAlways}},
    {"madak", {unfused_sum, FlushesAlways}},
    {"mad_legacy", {legacy_unfused_sum, FlushesAlways}},
    {"mac_legacy", {legacy_unfused_sum, FlushesAlways}},
    {"dot2", {dot_of_halves, FlushesAlways}},
    {"dot2c", {dot_of_halves, FlushesAlways}},
    {"min", {[](L l) { return extreme2(l, false).value; }, KeepsDenormalResult}},
    {"max", {[](L l) { return extreme2(l, true).value; }, KeepsDenormalResult}},
    {"min3", {[](L l) { return extreme3(l, false); }, KeepsDenormalResult}},
    {"max3", {[](L l) { return extreme3(l, true); }, KeepsDenormalResult}},
    {"med3", {median, KeepsDenormalResult}},
    {"cubeid", {[](L l) { return cube_face(l).id; }, FlushesAlways | ScalesAlways}},
    {"cubesc", {[](L l) { return cube_face(l).s; }, FlushesAlways | ScalesAlways | KeepsDenormalResult}},
    {"cubetc", {[](L l) { return cube_face(l).t; }, FlushesAlways | ScalesAlways | KeepsDenormalResult}},
    {"cubema", {[](L l) { return sum(l, 2 * cube_face(l).major, 0); }, FlushesAlways | ScalesAlways}},
    {"div_scale", {divide_scale}},
    {"div_fmas", {divide_fmas, KeepsDenormalSources}},
    {"div_fixup", {divide_fixup, KeepsDenormalResult}},

    {"cvt", {[](L l) { return is_float(l.inst.src[0].type) ? l.x : Real(l.a); }}},
    {"cvt_f32_ubyte0", {[](L l) { return Real(field(l.a, 0, 8)); }}},
    {"cvt_f32_ubyte1", {[](L l) { return Real(field(l.a, 8, 8)); }}},
    {"cvt_f32_ubyte2", {[](L l) { return Real(field(l.a, 16, 8)); }}},
    {"cvt_f32_ubyte3", {[](L l) { return Real(field(l.a, 24, 8)); }}},
    {"cvt_off", {[](L l) { return Real(signed_field(l.a, 0, 4)) / 16; }}},
    {"trunc", {[](L l) { return std::trunc(l.x); }}},
    {"ceil", {[](L l) { return std::ceil(l.x); }}},
    {"floor", {[](L l) { return std::floor(l.x); }}},
    {"rndne", {[](L l) { return std::rint(l.x); }}},
    {"fract", {[](L l) { return std::min(sum(l, l.x, -std::floor(l.x)), 1 - l.format.ulp(0.5)); }}},
    {"frexp_mant", {[](L l) { return std::ldexp(l.x, -int(frexp_exponent(l))); }}},
    {"ldexp", {[](L l) { return std::ldexp(l.x, int(std::clamp<Int>(l.b, -4000, 4000))); }}},
    {"trig_preop", {trig_segment}},

    {"rcp", {[](L l) { return within(l, 2.5, 1 / l.x); }, FlushesAlways | ScalesAlways}},
    {"rcp_iflag", {[](L l) { return within(l, 2.5, 1 / l.x); }, FlushesAlways | ScalesAlways}},
    {"rsq", {[](L l) { return within(l, 2, 1 / std::sqrt(l.x)); }, FlushesAlways | ScalesAlways}},
    {"sqrt", {[](L l) { return within(l, 4.5, std::sqrt(l.x)); }, FlushesAlways | ScalesAlways}},
    {"log", {logarithm, FlushesAlways | ScalesAlways}},
    {"exp", {exponential, FlushesAlways | ScalesAlways}},
    {"sin", {[](L l) { return of_turns(l, [](Real x) { return std::sin(x); }); }}},
    {"cos", {[](L l) { return of_turns(l, [](Real x) { return std::cos(x); }); }, ScalesAlways}},

    {"interp_p1", {[](L l) { return interpolate(l, 0, parameter(l, 2)); }}},
    {"interp_p1ll", {[](L l) { return interpolate(l, 0, parameter(l, 2)); }}},
    {"interp_p1lv", {[](L l) { return interpolate(l, 0, l.y); }}},
    {"interp_p2", {[](L l) { return interpolate(l, 1, l.y); }}},
};

// Comparisons share a row, and so do a packed instruction, one that has no carry, and the plain one.
std::string row_name(const OpcodeInfo& op) {
  if (op.encoding == Encoding::Vopc) return op.predicate() == Predicate::Class ? "cmp_class" : "cmp";
  std::string name(op.name.substr(op.name.starts_with("v_pk_") ? 5 : 2));
  if (const size_t at = name.find("_nc_"); at != std::string::npos) name.erase(at, 3);
  return name;
}

template <typename Result>
const Row<Result>* find_row(const Table<Result>& table, std::string_view name) {
  while (!table.contains(name) && drop_type(name)) continue;
  return table.contains(name) ? &table.at(name) : nullptr;
}

VectorOperation find_operation(const OpcodeInfo& op) {
  const std::string name = row_name(op);
  const Row<Real>* real = find_row(kFloatOperations, name);
  if (real && is_float(op.dst)) return {nullptr, real->compute, real->traits};
  const Row<Int>* integer = find_row(kIntegerOperations, name);
  return integer ? VectorOperation{integer->compute, nullptr, integer->traits} : VectorOperation{};
}

}  // namespace

const VectorOperation& vector_operation(Opcode opcode) {
  static const auto kByOpcode = [] {
    std::array<VectorOperation, kOpcodeCount> all;
    std::ranges::transform(kOpcodeTable, all.begin(), find_operation);
    return all;
  }();
  return kByOpcode[static_cast<size_t>(opcode)];
}

}  // namespace shaderd::interpreter
