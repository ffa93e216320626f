#include "interpreter/block_compression.h"

#include <cmath>
#include <cstdlib>

namespace shaderd::interpreter {
namespace {

// Two 5 6 5 colours and two bits for each texel. Only BC1 has a second mode, with a transparent texel.
Colour decode_colours(Int block, unsigned texel, bool has_modes) {
  const auto index = unsigned(field(block, 32 + 2 * texel, 2));
  const bool three = has_modes && field(block, 0, 16) <= field(block, 16, 16);
  if (three && index == 3) return {};
  const Real weight = index < 2 ? index : three ? 0.5L : (index - 1) / 3.0L;
  const auto channel = [&](unsigned low, unsigned width) {
    return std::lerp(Real(field(block, low, width)), Real(field(block, 16 + low, width)), weight) /
           Real(ones(width));
  };
  return {channel(11, 5), channel(5, 6), channel(0, 5), 1};
}

// Two bytes and three bits for each texel.
Real decode_ramp(Int block, unsigned texel, bool is_signed) {
  const auto index = unsigned(field(block, 16 + 3 * texel, 3));
  const auto end = [&](unsigned low) {
    return Real(is_signed ? signed_field(block, low, 8) : field(block, low, 8));
  };
  const auto value = [&](unsigned low) { return std::max<Real>(end(low) / (is_signed ? 127 : 255), -1); };
  const bool eight = end(0) > end(8);
  if (!eight && index >= 6) return index == 7 ? 1 : -Real(is_signed);
  return std::lerp(value(0), value(8), index < 2 ? index : Real(index - 1) / (eight ? 7 : 5));
}

// The subset of each texel, in one bit or in two, and each further subset's anchor texel, as a hexadecimal
// digit.
constexpr uint16_t kTwoSubsets[64] = {
    0xcccc, 0x8888, 0xeeee, 0xecc8, 0xc880, 0xfeec, 0xfec8, 0xec80, 0xc800, 0xffec, 0xfe80, 0xe800, 0xffe8,
    0xff00, 0xfff0, 0xf000, 0xf710, 0x008e, 0x7100, 0x08ce, 0x008c, 0x7310, 0x3100, 0x8cce, 0x088c, 0x3110,
    0x6666, 0x366c, 0x17e8, 0x0ff0, 0x718e, 0x399c, 0xaaaa, 0xf0f0, 0x5a5a, 0x33cc, 0x3c3c, 0x55aa, 0x9696,
    0xa55a, 0x73ce, 0x13c8, 0x324c, 0x3bdc, 0x6996, 0xc33c, 0x9966, 0x0660, 0x0272, 0x04e4, 0x4e40, 0x2720,
    0xc936, 0x936c, 0x39c6, 0x639c, 0x9336, 0x9cc6, 0x817e, 0xe718, 0xccf0, 0x0fcc, 0x7744, 0xee22};
constexpr uint32_t kThreeSubsets[64] = {
    0xaa685050, 0x6a5a5040, 0x5a5a4200, 0x5450a0a8, 0xa5a50000, 0xa0a05050, 0x5555a0a0, 0x5a5a5050,
    0xaa550000, 0xaa555500, 0xaaaa5500, 0x90909090, 0x94949494, 0xa4a4a4a4, 0xa9a59450, 0x2a0a4250,
    0xa5945040, 0x0a425054, 0xa5a5a500, 0x55a0a0a0, 0xa8a85454, 0x6a6a4040, 0xa4a45000, 0x1a1a0500,
    0x0050a4a4, 0xaaa59090, 0x14696914, 0x69691400, 0xa08585a0, 0xaa821414, 0x50a4a450, 0x6a5a0200,
    0xa9a58000, 0x5090a0a8, 0xa8a09050, 0x24242424, 0x00aa5500, 0x24924924, 0x24499224, 0x50a50a50,
    0x500aa550, 0xaaaa4444, 0x66660000, 0xa5a0a5a0, 0x50a050a0, 0x69286928, 0x44aaaa44, 0x66666600,
    0xaa444444, 0x54a854a8, 0x95809580, 0x96969600, 0xa85454a8, 0x80959580, 0xaa141414, 0x96960000,
    0xaaaa1414, 0xa05050a0, 0xa0a5a5a0, 0x96000000, 0x40804080, 0xa9a8a9a8, 0xaaaaaa44, 0x2a4a5254};
constexpr std::string_view kAnchors[3] = {"fffffffffffffffff282288f28228822ff6828ff28222ff66268ff22fffff22f",
                                          "33ff83ff88666533338f336a588685ff8f356a8ff3f5ffff3f55585a5a8dfc33",
                                          "f883ff38fffffff8f8f3f8f83f6affa8f3faa89a6f8f3668f3ffffffffff3ff8"};

// A block of BC6H or BC7, read from its lowest bit up.
class PartitionedBlock {
 public:
  explicit PartitionedBlock(Int bits) : bits_(bits) {}

  int take(unsigned count) {
    at_ += count;
    return int(field(bits_, at_ - count, count));
  }

  void read_partition(unsigned subsets, unsigned width) {
    subsets_ = subsets;
    partition_ = take(width);
  }

  unsigned subset(unsigned texel) const {
    if (subsets_ == 3) return kThreeSubsets[partition_] >> 2 * texel & 3;
    return subsets_ == 2 && bit(kTwoSubsets[partition_], texel);
  }

  // Reads all 16 indices, and gives one's weight in 64ths. An anchor's index is a bit shorter.
  int take_weight(unsigned texel, unsigned width) {
    int index = 0;
    for (unsigned i = 0; i < 16; ++i) {
      const int taken = take(width - is_anchor(i));
      if (i == texel) index = taken;
    }
    const int steps = (1 << width) - 1;
    return (64 * index + steps / 2) / steps;
  }

 private:
  bool is_anchor(unsigned texel) const {
    const auto listed = [&](unsigned row) { return kAnchors[row][partition_] == "0123456789abcdef"[texel]; };
    return texel == 0 || (subsets_ == 2 && listed(0)) || (subsets_ == 3 && (listed(1) || listed(2)));
  }

  Int bits_;
  unsigned at_ = 0;
  unsigned subsets_ = 1;
  unsigned partition_ = 0;
};

int blend_endpoints(int first, int second, int weight) {
  return (first * (64 - weight) + second * weight + 32) >> 6;
}

Colour decode_bc7(Int bits, unsigned texel) {
  // Apart from the subsets, each is a number of bits.
  struct Layout {
    unsigned subsets, partition, rotation, selection, colour, alpha, own_parity, shared_parity, index,
        second_index;
  };
  constexpr Layout kLayouts[] = {{3, 4, 0, 0, 4, 0, 1, 0, 3, 0}, {2, 6, 0, 0, 6, 0, 0, 1, 3, 0},
                                 {3, 6, 0, 0, 5, 0, 0, 0, 2, 0}, {2, 6, 0, 0, 7, 0, 1, 0, 2, 0},
                                 {1, 0, 2, 1, 5, 6, 0, 0, 2, 3}, {1, 0, 2, 0, 7, 8, 0, 0, 2, 2},
                                 {1, 0, 0, 0, 7, 7, 1, 0, 4, 0}, {2, 6, 0, 0, 5, 5, 1, 0, 2, 0}};
  const int mode = first_from_bottom(bits, 8);
  if (mode < 0) return {};
  const Layout& layout = kLayouts[mode];
  PartitionedBlock block(bits);
  block.take(mode + 1);
  block.read_partition(layout.subsets, layout.partition);
  const int rotation = block.take(layout.rotation);
  const bool swaps_indices = block.take(layout.selection) != 0;

  std::array<std::array<int, 6>, 4> ends{};
  std::array<int, 6> parity{};
  for (unsigned channel = 0; channel < 4; ++channel) {
    for (unsigned i = 0; i < 2 * layout.subsets; ++i)
      ends[channel][i] = block.take(channel < 3 ? layout.colour : layout.alpha);
  }
  const unsigned has_parity = layout.own_parity | layout.shared_parity;
  for (unsigned i = 0; i < 2 * layout.subsets; ++i)
    parity[i] = layout.shared_parity != 0 && i % 2 != 0 ? parity[i - 1] : block.take(has_parity);
  int colour_weight = block.take_weight(texel, layout.index);
  int alpha_weight = layout.second_index != 0 ? block.take_weight(texel, layout.second_index) : colour_weight;
  if (swaps_indices) std::swap(colour_weight, alpha_weight);

  Colour colour{0, 0, 0, 1};
  for (unsigned channel = 0; channel < (layout.alpha != 0 ? 4 : 3); ++channel) {
    const unsigned width = (channel < 3 ? layout.colour : layout.alpha) + has_parity;
    const auto end = [&](unsigned which) {
      const unsigned i = 2 * block.subset(texel) + which;
      const int high = (ends[channel][i] << has_parity | parity[i]) << (8 - width);
      return high | high >> width;
    };
    colour[channel] = blend_endpoints(end(0), end(1), channel < 3 ? colour_weight : alpha_weight) / 255.0L;
  }
  if (rotation != 0) std::swap(colour[3], colour[rotation - 1]);
  return colour;
}

// `fields` says where the bits after the mode go. Each field is a channel, an endpoint, and the bits that it
// fills in turn, from the first hexadecimal digit to the second.
struct HalfLayout {
  int mode;
  unsigned precision;
  std::array<unsigned, 3> delta;  // zero where endpoints are not differences
  std::string_view fields;
};

constexpr HalfLayout kHalfLayouts[] = {
    {0,
     10,
     {5, 5, 5},
     "g244 b244 b344 r009 g009 b009 r104 g344 g203 g104 b300 g303 b104 b311 b203 r204 b322 r304 b333"},
    {1,
     7,
     {6, 6, 6},
     "g255 g345 r006 b301 b244 g006 b255 b322 g244 b006 b333 b354 r105 g203 g105 g303 b105 b203 r205 r305"},
    {2,
     11,
     {5, 4, 4},
     "r009 g009 b009 r104 r0aa g203 g103 g0aa b300 g303 b103 b0aa b311 b203 r204 b322 r304 b333"},
    {6,
     11,
     {4, 5, 4},
     "r009 g009 b009 r103 r0aa g344 g203 g104 g0aa g303 b103 b0aa b311 b203 r203 b300 b322 r303 g244 b333"},
    {10,
     11,
     {4, 4, 5},
     "r009 g009 b009 r103 r0aa b244 g203 g103 g0aa b300 g303 b104 b0aa b203 r203 b312 r303 b343"},
    {14,
     9,
     {5, 5, 5},
     "r008 b244 g008 g244 b008 b344 r104 g344 g203 g104 b300 g303 b104 b311 b203 r204 b322 r304 b333"},
    {18,
     8,
     {6, 5, 5},
     "r007 g344 b244 g007 b322 g244 b007 b334 r105 g203 g104 b300 g303 b104 b311 b203 r205 r305"},
    {22,
     8,
     {5, 6, 5},
     "r007 b300 b244 g007 g254 b007 g355 b344 r104 g344 g203 g105 g303 b104 b311 b203 r204 b322 r304 b333"},
    {26,
     8,
     {5, 5, 6},
     "r007 b311 b244 g007 b255 g244 b007 b354 r104 g344 g203 g104 b300 g303 b105 b203 r204 b322 r304 b333"},
    {30,
     6,
     {},
     "r005 g344 b301 b244 g005 g255 b255 b322 g244 b005 g355 b333 b354 r105 g203 g105 g303 b105 b203 r205 "
     "r305"},
    {3, 10, {}, "r009 g009 b009 r109 g109 b109"},
    {7, 11, {9, 9, 9}, "r009 g009 b009 r108 r0aa g108 g0aa b108 b0aa"},
    {11, 12, {8, 8, 8}, "r009 g009 b009 r107 r0ba g107 g0ba b107 b0ba"},
    {15, 16, {4, 4, 4}, "r009 g009 b009 r103 r0fa g103 g0fa b103 b0fa"},
};

// To 16 bits, of which a signed value's sign is one.
int widen_endpoint(int value, unsigned precision, bool is_signed) {
  if (is_signed) value = int(signed_field(value, 0, precision));
  if (precision == 16 || value == 0) return value;
  const unsigned width = precision - is_signed;
  const int whole = is_signed ? 0x8000 : 0x10000;
  const int magnitude =
      std::abs(value) >= ones(width) ? whole - 1 : (std::abs(value) * whole + whole / 2) >> width;
  return value < 0 ? -magnitude : magnitude;
}

Colour decode_bc6(Int bits, unsigned texel, bool is_signed) {
  PartitionedBlock block(bits);
  const int mode = block.take(bit(bits, 1) ? 5 : 2);
  const HalfLayout* layout = std::ranges::find(kHalfLayouts, mode, &HalfLayout::mode);
  Colour colour{0, 0, 0, 1};
  if (layout == std::end(kHalfLayouts)) return colour;

  std::array<std::array<int, 4>, 3> ends{};
  for (size_t at = 0; at < layout->fields.size(); at += 5) {
    const auto digit = [&](size_t i) {
      return int(std::string_view("0123456789abcdef").find(layout->fields[at + i]));
    };
    int& end = ends[std::string_view("rgb").find(layout->fields[at])][digit(1)];
    const int direction = digit(3) < digit(2) ? -1 : 1;
    for (int place = digit(2); place != digit(3) + direction; place += direction)
      end |= block.take(1) << place;
  }
  const bool two_subsets = mode % 4 != 3;
  if (two_subsets) block.read_partition(2, 5);
  const int weight = block.take_weight(texel, two_subsets ? 3 : 4);
  for (unsigned channel = 0; channel < 3; ++channel) {
    const auto end = [&](unsigned which) {
      const unsigned i = 2 * block.subset(texel) + which;
      Int value = ends[channel][i];
      if (i != 0 && layout->delta[channel] != 0)
        value = ends[channel][0] + signed_field(value, 0, layout->delta[channel]);
      return widen_endpoint(int(field(value, 0, layout->precision)), layout->precision, is_signed);
    };
    const int mixed = blend_endpoints(end(0), end(1), weight);
    colour[channel] = kF16.decode((mixed < 0) << 15 | std::abs(mixed) * 31 >> (is_signed ? 5 : 6));
  }
  return colour;
}

}  // namespace

Colour decode_block(unsigned n, bool is_signed, Int block, unsigned texel) {
  switch (n) {
  case 1: return decode_colours(block, texel, true);
  case 4: return {decode_ramp(block, texel, is_signed), 0, 0, 1};
  case 5: return {decode_ramp(block, texel, is_signed), decode_ramp(block >> 64, texel, is_signed), 0, 1};
  case 6: return decode_bc6(block, texel, is_signed);
  case 7: return decode_bc7(block, texel);
  default: break;
  }
  Colour colour = decode_colours(block >> 64, texel, false);
  colour[3] = n == 2 ? Real(field(block, 4 * texel, 4)) / 15 : decode_ramp(block, texel, false);
  return colour;
}

}  // namespace shaderd::interpreter
