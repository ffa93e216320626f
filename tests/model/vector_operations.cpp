#include "model/vector_operations.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <sstream>
#include <unordered_map>

namespace shaderd::model {
namespace {

using enum VectorOperation::Trait;
using L = Lane&;

class Table {
 public:
  Table();
  std::unordered_map<std::string, VectorOperation> operations;

 private:
  // `signature` is the result's type and then the sources'. In it and in `name`, T stands for each of
  // `types`.
  template <typename Function>
  void define(const std::string& name, const std::string& signature, const char* types, Function function,
              unsigned traits = 0) {
    VectorOperation operation{.traits = traits};
    if constexpr (std::is_floating_point_v<std::invoke_result_t<Function, L>>) {
      operation.real = +function;
    } else {
      operation.integer = +function;
    }
    insert(name, signature, types, operation);
  }
  void insert(const std::string& name, const std::string& signature, const char* types,
              VectorOperation operation);

  void integer_arithmetic();
  void bit_operations();
  void byte_operations();
  void comparisons();
  void conversions();
  void float_arithmetic();
  void float_functions();
};

void Table::insert(const std::string& name, const std::string& signature, const char* types,
                   VectorOperation operation) {
  std::istringstream each(types);
  for (std::string type; each >> type;) {
    std::istringstream words(signature);
    std::vector<Type> all;
    for (std::string word; words >> word;) all.push_back(Type::parse(word == "T" ? type : word));
    operation.result = all[0];
    operation.sources.assign(all.begin() + 1, all.end());
    std::string mnemonic = "v_" + name;
    if (const size_t at = mnemonic.find('T'); at != std::string::npos) mnemonic.replace(at, 1, type);
    operations[mnemonic] = operation;
  }
}

constexpr const char* kOnce = "-";
constexpr const char* kIntegers = "i16 u16 i32 u32";
constexpr const char* kFloats = "f16 f32 f64";

Int carrying(L l, Int sum) {
  l.carry = sum != field(sum, 0, 32);
  return sum;
}

Int dot(L l, unsigned width, char kind) {
  const Type element{kind, width};
  Int sum = l.c;
  for (unsigned at = 0; at < 32; at += width) sum += element.extend(l.a >> at) * element.extend(l.b >> at);
  return sum;
}

void Table::integer_arithmetic() {
  define("add_nc_T", "T T T", kIntegers, [](L l) { return l.a + l.b; });
  define("sub_nc_T", "T T T", kIntegers, [](L l) { return l.a - l.b; });
  define("subrev_nc_T", "T T T", "u32", [](L l) { return l.b - l.a; });
  for (const std::string in : {"", "_ci"}) {
    const unsigned traits = in.empty() ? WritesCarry : WritesCarry | ReadsMask;
    define(
        "add_co" + in + "_T", "T T T", "u32", [](L l) { return carrying(l, l.a + l.b + l.mask); }, traits);
    define(
        "sub_co" + in + "_T", "T T T", "u32", [](L l) { return carrying(l, l.a - l.b - l.mask); }, traits);
    define(
        "subrev_co" + in + "_T", "T T T", "u32", [](L l) { return carrying(l, l.b - l.a - l.mask); }, traits);
  }
  define("add3_T", "T T T T", "u32", [](L l) { return l.a + l.b + l.c; });
  const auto product = [](L l) { return l.a * l.b + l.c; };
  const auto high_product = [](L l) { return l.a * l.b >> 32; };
  define("mul_lo_T", "T T T", "u16 i32 u32", product);
  define("mul_hi_T", "T T T", "i32 u32", high_product);
  define("mad_T", "T T T T", "i16 u16", product);
  for (const std::string kind : {"i", "u"}) {
    const std::string wide = kind + "32";
    define("mul_" + wide + "_T", wide + " T T", (kind + "24").c_str(), product);
    define("mul_hi_" + wide + "_T", wide + " T T", (kind + "24").c_str(), high_product);
    define("mad_" + wide + "_T", wide + " T T " + wide, (kind + "24 " + kind + "16").c_str(), product);
  }
  const auto wide_product = [](L l) {
    l.carry = bit(l.a * l.b + l.c, 64);
    return l.a * l.b + l.c;
  };
  define("mad_u64_u32", "u64 u32 u32 u64", kOnce, wide_product, WritesCarry);
  define("mad_i64_i32", "i64 i32 i32 i64", kOnce, wide_product, WritesCarry);
  define("min_T", "T T T", kIntegers, [](L l) { return std::min(l.a, l.b); });
  define("max_T", "T T T", kIntegers, [](L l) { return std::max(l.a, l.b); });
  define("min3_T", "T T T T", kIntegers, [](L l) { return std::min({l.a, l.b, l.c}); });
  define("max3_T", "T T T T", kIntegers, [](L l) { return std::max({l.a, l.b, l.c}); });
  define("med3_T", "T T T T", kIntegers, [](L l) {
    return l.a + l.b + l.c - std::min({l.a, l.b, l.c}) - std::max({l.a, l.b, l.c});
  });
  define("dot2_i32_i16", "i32 b32 b32 i32", kOnce, [](L l) { return dot(l, 16, 'i'); });
  define("dot2_u32_u16", "u32 b32 b32 u32", kOnce, [](L l) { return dot(l, 16, 'u'); });
  define("dot4_i32_i8", "i32 b32 b32 i32", kOnce, [](L l) { return dot(l, 8, 'i'); });
  define(
      "dot4c_i32_i8", "i32 b32 b32 i32", kOnce, [](L l) { return dot(l, 8, 'i'); }, Accumulates);
  define("dot4_u32_u8", "u32 b32 b32 u32", kOnce, [](L l) { return dot(l, 8, 'u'); });
  define("dot8_i32_i4", "i32 b32 b32 i32", kOnce, [](L l) { return dot(l, 4, 'i'); });
  define("dot8_u32_u4", "u32 b32 b32 u32", kOnce, [](L l) { return dot(l, 4, 'u'); });
}

void Table::bit_operations() {
  define("mov_T", "T T", "b32", [](L l) { return l.a; });
  define(
      "cndmask_T", "T T T", "b32", [](L l) { return l.mask ? l.b : l.a; }, ReadsMask);
  define("not_T", "T T", "b32", [](L l) { return ~l.a; });
  define("and_T", "T T T", "b32", [](L l) { return l.a & l.b; });
  define("or_T", "T T T", "b32", [](L l) { return l.a | l.b; });
  define("xor_T", "T T T", "b32", [](L l) { return l.a ^ l.b; });
  define("xnor_T", "T T T", "b32", [](L l) { return ~(l.a ^ l.b); });
  define("or3_T", "T T T T", "b32", [](L l) { return l.a | l.b | l.c; });
  define("xor3_T", "T T T T", "b32", [](L l) { return l.a ^ l.b ^ l.c; });
  define("and_or_T", "T T T T", "b32", [](L l) { return (l.a & l.b) | l.c; });
  define("xad_T", "T T T T", "u32", [](L l) { return (l.a ^ l.b) + l.c; });
  define("bfi_T", "T T T T", "b32", [](L l) { return (l.a & l.b) | (~l.a & l.c); });
  define("lshl_or_T", "T T u5 T", "b32", [](L l) { return l.a << l.b | l.c; });
  define("lshl_add_T", "T T u5 T", "u32", [](L l) { return (l.a << l.b) + l.c; });
  define("add_lshl_T", "T T T u5", "u32", [](L l) { return (l.a + l.b) << l.c; });
  for (const unsigned count_bits : {4, 5, 6}) {
    const std::string signature = "T u" + std::to_string(count_bits) + " T";
    const std::string width = std::to_string(1 << count_bits);
    define("lshlrev_T", signature, ("b" + width).c_str(), [](L l) { return l.b << l.a; });
    define("lshrrev_T", signature, ("b" + width).c_str(), [](L l) { return l.b >> l.a; });
    define("ashrrev_T", signature, ("i" + width).c_str(), [](L l) { return l.b >> l.a; });
  }
  define("bfe_T", "T T u5 u5", "u32", [](L l) { return field(l.a, l.b, l.c); });
  define("bfe_T", "T T u5 u5", "i32", [](L l) { return signed_field(l.a, l.b, l.c); });
  define("bfm_T", "T u5 u5", "b32", [](L l) { return ones(l.a) << l.b; });
  define("alignbit_T", "T T T u5", "b32", [](L l) { return (l.a << 32 | l.b) >> l.c; });
  define("alignbyte_T", "T T T u2", "b32", [](L l) { return (l.a << 32 | l.b) >> 8 * l.c; });
  define("bfrev_T", "T T", "b32", [](L l) { return reversed(l.a, 32); });
  define("ffbl_T", "T T", "b32", [](L l) -> Int { return first_from_bottom(l.a, 32); });
  define("ffbh_T", "T T", "u32 i32", [](L l) -> Int { return first_from_top(l.a < 0 ? ~l.a : l.a, 32); });
  define("bcnt_u32_T", "u32 T u32", "b32", [](L l) { return count_ones(l.a, 32) + l.b; });
  define("mbcnt_lo_u32_T", "u32 T u32", "b32", [](L l) { return count_ones(l.a & ones(l.index), 32) + l.b; });
  define("mbcnt_hi_u32_T", "u32 T u32", "b32",
         [](L l) { return count_ones(l.a & ones(l.index) >> 32, 32) + l.b; });
}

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

Int pair(Int low, Int high) { return with_field(field(low, 0, 16), 16, 16, high); }

void Table::byte_operations() {
  define("sad_u8", "u32 b32 b32 u32", kOnce, [](L l) { return differences(l.a, l.b, 8) + l.c; });
  define("sad_hi_u8", "u32 b32 b32 u32", kOnce, [](L l) { return (differences(l.a, l.b, 8) << 16) + l.c; });
  define("sad_u16", "u32 b32 b32 u32", kOnce, [](L l) { return differences(l.a, l.b, 16) + l.c; });
  define("sad_u32", "u32 b32 b32 u32", kOnce, [](L l) { return differences(l.a, l.b, 32) + l.c; });
  define("msad_u8", "u32 b32 b32 u32", kOnce, [](L l) { return differences(l.a, l.b, 8, true) + l.c; });
  define("qsad_pk_u16_u8", "b64 b64 b32 b64", kOnce, [](L l) { return sliding_differences(l, 16, false); });
  define("mqsad_pk_u16_u8", "b64 b64 b32 b64", kOnce, [](L l) { return sliding_differences(l, 16, true); });
  define("mqsad_u32_u8", "b128 b64 b32 b128", kOnce, [](L l) { return sliding_differences(l, 32, true); });
  define("perm_T", "T T T T", "b32", [](L l) { return permute_bytes(l); });
  define("lerp_u8", "b32 b32 b32 b32", kOnce, [](L l) {
    Int result = 0;
    for (unsigned at = 0; at < 32; at += 8)
      result |= (field(l.a, at, 8) + field(l.b, at, 8) + bit(l.c, at)) / 2 << at;
    return result;
  });
  define("sat_pk_u8_i16", "b32 b32", kOnce, [](L l) {
    return std::clamp<Int>(signed_field(l.a, 0, 16), 0, 255) |
           std::clamp<Int>(signed_field(l.a, 16, 16), 0, 255) << 8;
  });
}

Int classify(L l) {
  const bool negative = std::signbit(l.x);
  const unsigned rank = l.x == 0 ? 0 : l.format.is_denormal(l.x) ? 1 : std::isinf(l.x) ? 3 : 2;
  if (std::isnan(l.x)) return bit(l.b, l.format.is_signalling(uint64_t(l.a)) ? 0 : 1);
  return bit(l.b, negative ? 5 - rank : 6 + rank);
}

void Table::comparisons() {
  using Predicate = bool (*)(Real, Real);
  const std::pair<std::string, Predicate> kOrdered[] = {
      {"f", [](Real, Real) { return false; }},       {"lt", [](Real x, Real y) { return x < y; }},
      {"eq", [](Real x, Real y) { return x == y; }}, {"le", [](Real x, Real y) { return x <= y; }},
      {"gt", [](Real x, Real y) { return x > y; }},  {"lg", [](Real x, Real y) { return x < y || x > y; }},
      {"ge", [](Real x, Real y) { return x >= y; }}, {"o", [](Real x, Real y) { return x <= y || x > y; }}};
  for (const std::string prefix : {"cmp_", "cmpx_"}) {
    for (const auto& entry : kOrdered) {
      const std::string& name = entry.first;
      const Predicate holds = entry.second;
      const std::string negation = name == "f" ? "tru" : name == "o" ? "u" : "n" + name;
      const std::string of_integers = name == "lg" ? "ne" : name == "o" ? "t" : name;
      insert(prefix + name + "_T", "b1 T T", kFloats,
             {.integer = [=](L l) -> Int { return holds(l.x, l.y); }});
      insert(prefix + negation + "_T", "b1 T T", kFloats,
             {.integer = [=](L l) -> Int { return !holds(l.x, l.y); }});
      insert(prefix + of_integers + "_T", "b1 T T", "i16 u16 i32 u32 i64 u64",
             {.integer = [=](L l) -> Int { return holds(Real(l.a), Real(l.b)); }});
    }
    define(
        prefix + "class_T", "b1 T u10", kFloats, [](L l) { return classify(l); }, KeepsDenormalSources);
  }
}

// Truncates, with NaN as zero.
Int saturated(Real value, Type type) {
  const Int high = ones(type.kind == 'i' ? type.bits - 1 : type.bits);
  return std::isnan(value) ? 0 : Int(std::clamp<Real>(value, type.kind == 'i' ? Real(~high) : 0, Real(high)));
}

Real to_integer(Real value, Rounding rounding) {
  const std::array results{std::rint(value), std::ceil(value), std::floor(value), std::trunc(value)};
  return results[static_cast<size_t>(rounding)];
}

Int unorm16(Real value) { return saturated(std::rint(value * 65535), {'u', 16}); }
Int snorm16(Real value) { return std::max<Int>(saturated(std::rint(value * 32767), {'i', 16}), -32767); }

Int half_toward_zero(L l, Real value) {
  const Real rounded = kF16.round(value, Rounding::TowardZero);
  return kF16.encode(l.mode.writes_denormals(16) ? rounded : kF16.flush(rounded));
}

void Table::conversions() {
  const auto same = [](L l) { return l.x; };
  const auto of_integer = [](L l) { return Real(l.a); };
  define("cvt_f32_T", "f32 T", "f16 f64", same);
  define("cvt_T_f32", "T f32", "f16 f64", same);
  define("cvt_f16_T", "f16 T", "i16 u16", of_integer);
  define("cvt_f32_T", "f32 T", "i32 u32", of_integer);
  define("cvt_f64_T", "f64 T", "i32 u32", of_integer);
  define("cvt_f32_ubyte0", "f32 u32", kOnce, [](L l) { return Real(field(l.a, 0, 8)); });
  define("cvt_f32_ubyte1", "f32 u32", kOnce, [](L l) { return Real(field(l.a, 8, 8)); });
  define("cvt_f32_ubyte2", "f32 u32", kOnce, [](L l) { return Real(field(l.a, 16, 8)); });
  define("cvt_f32_ubyte3", "f32 u32", kOnce, [](L l) { return Real(field(l.a, 24, 8)); });
  define("cvt_off_f32_i4", "f32 i4", kOnce, [](L l) { return Real(l.a) / 16; });
  define("cvt_i32_T", "i32 T", "f32 f64", [](L l) { return saturated(l.x, {'i', 32}); });
  define("cvt_u32_T", "u32 T", "f32 f64", [](L l) { return saturated(l.x, {'u', 32}); });
  define("cvt_i16_T", "i16 T", "f16", [](L l) { return saturated(l.x, {'i', 16}); });
  define("cvt_u16_T", "u16 T", "f16", [](L l) { return saturated(l.x, {'u', 16}); });
  define("cvt_flr_i32_T", "i32 T", "f32", [](L l) { return saturated(std::floor(l.x), {'i', 32}); });
  define("cvt_rpi_i32_T", "i32 T", "f32", [](L l) { return saturated(std::floor(l.x + 0.5), {'i', 32}); });
  define("cvt_norm_i16_T", "i16 T", "f16", [](L l) { return snorm16(l.x); });
  define("cvt_norm_u16_T", "u16 T", "f16", [](L l) { return unorm16(l.x); });
  define("cvt_pknorm_i16_T", "b32 T T", "f16 f32", [](L l) { return pair(snorm16(l.x), snorm16(l.y)); });
  define("cvt_pknorm_u16_T", "b32 T T", "f16 f32", [](L l) { return pair(unorm16(l.x), unorm16(l.y)); });
  define("cvt_pk_u16_T", "b32 T T", "u32",
         [](L l) { return pair(std::min<Int>(l.a, 65535), std::min<Int>(l.b, 65535)); });
  define("cvt_pk_i16_T", "b32 T T", "i32",
         [](L l) { return pair(std::clamp<Int>(l.a, -32768, 32767), std::clamp<Int>(l.b, -32768, 32767)); });
  define("cvt_pk_u8_T", "b32 T u2 b32", "f32", [](L l) {
    return with_field(l.c, unsigned(8 * l.b), 8, saturated(to_integer(l.x, l.rounding), {'u', 8}));
  });
  // These two give a pair of f16.
  define("cvt_pkrtz_f16_T", "h32 T T", "f32",
         [](L l) { return pair(half_toward_zero(l, l.x), half_toward_zero(l, l.y)); });
  define("pack_b32_T", "h32 T T", "f16", [](L l) { return pair(kF16.encode(l.x), kF16.encode(l.y)); });
}

Real sum(L l, Real x, Real y) { return fused(x, 1, y, l.rounding); }
Real product(L l, Real x, Real y) { return fused(x, y, std::copysign(Real{0}, x * y), l.rounding); }
Real legacy_product(L l, Real x, Real y) { return x == 0 || y == 0 ? 0 : product(l, x, y); }
Real rounded_then_added(L l, Real exact_product) {
  return sum(l, kF32.round_flushing(exact_product, l.rounding), l.z);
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

void Table::float_arithmetic() {
  define("add_T", "T T T", kFloats, [](L l) { return sum(l, l.x, l.y); });
  define("sub_T", "T T T", "f16 f32", [](L l) { return sum(l, l.x, -l.y); });
  define("subrev_T", "T T T", "f16 f32", [](L l) { return sum(l, l.y, -l.x); });
  define("mul_T", "T T T", kFloats, [](L l) { return product(l, l.x, l.y); });
  define("mul_legacy_T", "T T T", "f32", [](L l) { return legacy_product(l, l.x, l.y); });
  define("mullit_T", "T T T T", "f32", [](L l) {
    return !(l.y > -kF32.largest()) || !(l.z > 0) ? -kF32.largest() : legacy_product(l, l.x, l.y);
  });
  const auto fma = [](L l) { return fused(l.x, l.y, l.z, l.rounding); };
  const auto legacy_fma = [](L l) {
    return l.x == 0 || l.y == 0 ? sum(l, 0, l.z) : fused(l.x, l.y, l.z, l.rounding);
  };
  const auto mad = [](L l) { return rounded_then_added(l, l.x * l.y); };
  const auto legacy_mad = [](L l) { return rounded_then_added(l, legacy_product(l, l.x, l.y)); };
  for (const char* name : {"fma_T", "fmamk_T", "fmaak_T"}) define(name, "T T T T", kFloats, fma);
  for (const char* name : {"mad_T", "madmk_T", "madak_T"}) define(name, "T T T T", "f32", mad, FlushesAlways);
  define("fmac_T", "T T T T", "f16 f32", fma, Accumulates);
  define("mac_T", "T T T T", "f32", mad, FlushesAlways | Accumulates);
  define("fma_legacy_T", "T T T T", "f32", legacy_fma);
  define("fmac_legacy_T", "T T T T", "f32", legacy_fma, Accumulates);
  define("mad_legacy_T", "T T T T", "f32", legacy_mad, FlushesAlways);
  define("mac_legacy_T", "T T T T", "f32", legacy_mad, FlushesAlways | Accumulates);
  define(
      "dot2_f32_f16", "f32 h32 h32 f32", kOnce, [](L l) { return dot_of_halves(l); }, FlushesAlways);
  define(
      "dot2c_f32_f16", "f32 h32 h32 f32", kOnce, [](L l) { return dot_of_halves(l); },
      FlushesAlways | Accumulates);
  define(
      "min_T", "T T T", kFloats, [](L l) { return extreme2(l, false).value; }, KeepsDenormalResult);
  define(
      "max_T", "T T T", kFloats, [](L l) { return extreme2(l, true).value; }, KeepsDenormalResult);
  define(
      "min3_T", "T T T T", "f16 f32", [](L l) { return extreme3(l, false); }, KeepsDenormalResult);
  define(
      "max3_T", "T T T T", "f16 f32", [](L l) { return extreme3(l, true); }, KeepsDenormalResult);
  define(
      "med3_T", "T T T T", "f16 f32", [](L l) { return median(l); }, KeepsDenormalResult);
  define("cubeid_T", "T T T T", "f32", [](L l) { return cube_face(l).id; });
  define(
      "cubesc_T", "T T T T", "f32", [](L l) { return cube_face(l).s; }, KeepsDenormalResult);
  define(
      "cubetc_T", "T T T T", "f32", [](L l) { return cube_face(l).t; }, KeepsDenormalResult);
  define("cubema_T", "T T T T", "f32", [](L l) { return 2 * cube_face(l).major; });
  define(
      "div_scale_T", "T T T T", "f32 f64", [](L l) { return divide_scale(l); }, WritesCarry);
  define(
      "div_fmas_T", "T T T T", "f32 f64", [](L l) { return divide_fmas(l); },
      ReadsVcc | KeepsDenormalSources);
  define(
      "div_fixup_T", "T T T T", kFloats, [](L l) { return divide_fixup(l); }, KeepsDenormalResult);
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

Real of_turns(L l, Real (*function)(Real)) {
  if (std::isfinite(l.x)) l.error = 0x1p-11;
  return function(2 * std::numbers::pi_v<Real> * std::fmod(l.x, 1));
}

// 53 bits of 2 / pi, from the place that the segment and the first source's exponent select.
Real trig_segment(L l) {
  constexpr std::string_view kDigits =
      "a2f9836e4e441529fc2757d1f534ddc0db6295993c439041fe5163abdebbc561b7246e3a424dd2e006492eea09d1921cfe1deb"
      "1c"
      "b129a73ee88235f52ebb4484e99c7026b45f7e413991d639835339f49c845f8bbdf9283b1ff897ffde05980fef2f118b5a0a6d"
      "1f"
      "6d367ecf27cb09b74f463f669e5fea2d7527bac7ebe5f17b3d0739f78a5292ea6bfb5fb11f8d5d0856033046fc7b6";
  const int exponent = kF64.exponent(l.x);
  const int shift = int(l.b) * 53 + std::max(exponent - 1077, 0);
  Real bits = 0;
  for (int at = shift; at < shift + 53; ++at) {
    const char digit = at < 1201 ? kDigits[at / 4] : '0';
    bits = 2 * bits + bit(digit >= 'a' ? digit - 'a' + 10 : digit - '0', 3 - at % 4);
  }
  return kF64.round(std::ldexp(bits, -53 - shift + (exponent >= 1968 ? 128 : 0)), Rounding::TowardZero);
}

Int frexp_exponent(L l) { return std::isfinite(l.x) && l.x != 0 ? std::ilogb(l.x) + 1 : 0; }

void Table::float_functions() {
  define("trunc_T", "T T", kFloats, [](L l) { return std::trunc(l.x); });
  define("ceil_T", "T T", kFloats, [](L l) { return std::ceil(l.x); });
  define("floor_T", "T T", kFloats, [](L l) { return std::floor(l.x); });
  define("rndne_T", "T T", kFloats, [](L l) { return std::rint(l.x); });
  define("fract_T", "T T", kFloats,
         [](L l) { return std::min(sum(l, l.x, -std::floor(l.x)), 1 - l.format.ulp(0.5)); });
  define("frexp_mant_T", "T T", kFloats, [](L l) { return std::ldexp(l.x, -int(frexp_exponent(l))); });
  define("frexp_exp_i32_T", "i32 T", "f32 f64", [](L l) { return frexp_exponent(l); });
  define("frexp_exp_i16_T", "i16 T", "f16", [](L l) { return frexp_exponent(l); });
  const auto ldexp = [](L l) { return std::ldexp(l.x, int(std::clamp<Int>(l.b, -4000, 4000))); };
  define("ldexp_T", "T T i16", "f16", ldexp);
  define("ldexp_T", "T T i32", "f32 f64", ldexp);
  define("trig_preop_T", "T T u5", "f64", [](L l) { return trig_segment(l); });
  for (const char* name : {"rcp_T", "rcp_iflag_T"}) {
    define(
        name, "T T", kFloats, [](L l) { return within(l, 2.5, 1 / l.x); }, FlushesAlways);
  }
  define(
      "rsq_T", "T T", kFloats, [](L l) { return within(l, 2, 1 / std::sqrt(l.x)); }, FlushesAlways);
  define(
      "sqrt_T", "T T", kFloats, [](L l) { return within(l, 4.5, std::sqrt(l.x)); }, FlushesAlways);
  define(
      "log_T", "T T", "f16 f32", [](L l) { return logarithm(l); }, FlushesAlways);
  define(
      "exp_T", "T T", "f16 f32",
      [](L l) { return within(l, 3 + 2 * std::min<Real>(std::abs(l.x), 150), std::exp2(l.x)); },
      FlushesAlways);
  define("sin_T", "T T", "f16 f32", [](L l) { return of_turns(l, [](Real x) { return std::sin(x); }); });
  define("cos_T", "T T", "f16 f32", [](L l) { return of_turns(l, [](Real x) { return std::cos(x); }); });
}

Table::Table() {
  integer_arithmetic();
  bit_operations();
  byte_operations();
  comparisons();
  conversions();
  float_arithmetic();
  float_functions();
}

}  // namespace

const VectorOperation* find_vector_operation(const std::string& mnemonic) {
  static const Table kTable;
  const auto found = kTable.operations.find(mnemonic);
  return found == kTable.operations.end() ? nullptr : &found->second;
}

}  // namespace shaderd::model
