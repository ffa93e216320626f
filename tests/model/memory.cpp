#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "model/wave.h"

namespace shaderd::model {
namespace {

// Bytes out of range read as zero and are not written.
Int load(std::span<const uint8_t> bytes, uint64_t at, unsigned size) {
  Int value = 0;
  for (unsigned i = size; i-- > 0;) value = value << 8 | (at + i < bytes.size() ? bytes[at + i] : 0);
  return value;
}

void store(std::span<uint8_t> bytes, uint64_t at, unsigned size, Int value) {
  for (unsigned i = 0; i < size && at + i < bytes.size(); ++i) bytes[at + i] = uint8_t(value >> 8 * i);
}

// What an atomic leaves in memory. Only cmpst, mskor and wrap have a second datum.
Int combine(std::string_view operation, Type type, Int old_bits, Int data_bits, Int second_bits = 0) {
  const Int old = type.extend(old_bits), data = type.extend(data_bits), second = type.extend(second_bits);
  if (type.kind == 'f') {
    const FloatFormat format = FloatFormat::of_width(type.bits);
    const Real x = format.decode(uint64_t(old)), y = format.decode(uint64_t(data));
    if (operation == "add") return format.encode(fused(x, 1, y, Rounding::NearestEven));
    if (operation == "cmpst") return x == y ? second : old;
    if (std::isnan(x) || std::isnan(y)) return std::isnan(y) ? old : data;
    const bool less = y < x || (x == y && std::signbit(y));
    return less == (operation == "min") ? data : old;
  }
  if (operation == "swap" || operation == "write" || operation.starts_with("wrxchg")) return data;
  if (operation == "cmpst") return old == data ? second : old;
  if (operation == "add") return old + data;
  if (operation == "sub") return old - data;
  if (operation == "rsub") return data - old;
  if (operation == "csub") return std::max<Int>(old - data, 0);
  if (operation == "min") return std::min(old, data);
  if (operation == "max") return std::max(old, data);
  if (operation == "and") return old & data;
  if (operation == "or") return old | data;
  if (operation == "xor") return old ^ data;
  if (operation == "inc") return old >= data ? 0 : old + 1;
  if (operation == "dec") return old == 0 || old > data ? data : old - 1;
  if (operation == "mskor") return (old & ~data) | second;
  if (operation == "wrap") return old >= data ? old - data : old + second;
  if (operation != "condxchg32") throw std::invalid_argument("no such atomic");
  Int result = old;
  for (const unsigned at : {0, 32}) {
    if (bit(data, at + 31)) result = with_field(result, at, 32, field(data, at, 31));
  }
  return result;
}

// A scalar or buffer atomic on `bytes`, which are empty if the access is out of range.
void memory_atomic(Wave& wave, const Statement& statement, std::span<uint8_t> bytes, unsigned lane) {
  std::string name = *(std::find(statement.parts.begin(), statement.parts.end(), "atomic") + 1);
  Type type{'u', statement.mentions("x2") ? 64u : 32u};
  if (name[0] == 'f' || name.ends_with("min") || name.ends_with("max")) {
    type.kind = name[0] == 's' ? 'i' : name[0];
    name.erase(0, 1);
  }
  Argument registers = statement.arguments[0];
  const Int data = wave.read(registers, {}, lane);
  const Int old = load(bytes, 0, type.bits / 8);
  store(bytes, 0, type.bits / 8,
        name == "cmpswap" ? combine("cmpst", type, old, data >> type.bits, data)
                          : combine(name, type, old, data));
  registers.count = type.bits / 32;
  if (statement.has("glc")) wave.write(registers, old, lane);
}

// Puts a loaded value in a register, or in the half that a d16 load names.
void deliver(Wave& wave, const Statement& statement, Int value, unsigned lane) {
  const Argument& to = statement.arguments[0];
  if (statement.mentions("d16"))
    value = with_field(wave.read(to, {}, lane), statement.mentions("hi") ? 16 : 0, 16, value);
  wave.write(to, value, lane);
}

struct BufferDescriptor {
  explicit BufferDescriptor(Int words)
      : base(field(words, 0, 48)),
        stride(field(words, 48, 14)),
        swizzled(bit(words, 63)),
        records(field(words, 64, 32)),
        selects(field(words, 96, 12)),
        format(field(words, 108, 7)),
        index_stride(8 << field(words, 117, 2)),
        adds_lane(bit(words, 119)),
        range_check(field(words, 124, 2)) {}

  uint64_t base, stride;
  bool swizzled;
  uint64_t records;
  unsigned selects, format, index_stride;
  bool adds_lane;
  unsigned range_check;
};

// A unified buffer format.
struct TexelFormat {
  enum Class { Unorm, Snorm, Uscaled, Sscaled, Uint, Sint, Float };

  explicit TexelFormat(unsigned number) {
    static const std::vector<std::pair<unsigned, std::vector<unsigned>>> kLayouts{{1, {8}},
                                                                                  {7, {16}},
                                                                                  {14, {8, 8}},
                                                                                  {20, {32}},
                                                                                  {23, {16, 16}},
                                                                                  {30, {11, 11, 10}},
                                                                                  {37, {10, 11, 11}},
                                                                                  {44, {2, 10, 10, 10}},
                                                                                  {50, {10, 10, 10, 2}},
                                                                                  {56, {8, 8, 8, 8}},
                                                                                  {62, {32, 32}},
                                                                                  {65, {16, 16, 16, 16}},
                                                                                  {72, {32, 32, 32}},
                                                                                  {75, {32, 32, 32, 32}}};
    for (const auto& [first, layout] : kLayouts) {
      if (first > number) break;
      widths = layout;
      kind = static_cast<Class>(number - first + (layout[0] == 32 ? Uint : Unorm));
    }
  }

  bool is_integer() const { return kind == Uint || kind == Sint; }
  bool is_signed() const { return kind == Snorm || kind == Sscaled || kind == Sint; }
  Real highest(unsigned width) const { return Real(ones(width - is_signed())); }
  // The 10 and 11-bit floats have no sign.
  static FloatFormat float_format(unsigned width) {
    return width < 16 ? FloatFormat{5, width - 5} : FloatFormat::of_width(width);
  }

  Real decode(Int bits, unsigned width) const {
    if (kind == Float) return float_format(width).decode(uint64_t(field(bits, 0, width)));
    const auto value = Real(is_signed() ? signed_field(bits, 0, width) : field(bits, 0, width));
    return kind == Unorm || kind == Snorm ? std::max<Real>(value / highest(width), -1) : value;
  }

  Int encode(Real value, unsigned width) const {
    if (kind == Float) return float_format(width).encode(width < 16 && value <= 0 ? 0 : value);
    if (std::isnan(value)) return 0;
    const Real top = highest(width);
    if (kind == Unorm || kind == Snorm)
      return Int(std::rint(std::clamp<Real>(value, is_signed() ? -1 : 0, 1) * top));
    return Int(std::clamp<Real>(value, is_signed() ? -top - 1 : 0, top));
  }

  std::vector<unsigned> widths;  // from the lowest bits up
  Class kind = Uint;
};

// One lane's MUBUF or MTBUF access.
class BufferAccess {
 public:
  BufferAccess(Wave& wave, const Statement& statement, unsigned lane)
      : wave_(wave), statement_(statement), lane_(lane), buffer_(wave.read(statement.arguments[2])) {
    const bool indexed = statement.has("idxen"), offset = statement.has("offen");
    const Int address = indexed || offset ? wave.read(statement.arguments[1], {}, lane) : 0;
    index_ = (indexed ? uint32_t(address) : 0) + (buffer_.adds_lane ? lane : 0);
    offset_ = (offset ? uint32_t(address >> (indexed ? 32 : 0)) : 0) + statement.number("offset");
  }

  void run() {
    if (statement_.mentions("atomic")) return memory_atomic(wave_, statement_, locate(0), lane_);
    if (statement_.mentions("format")) return formatted();
    const std::string& unit = statement_.parts[2];
    const Argument& data = statement_.arguments[0];
    const unsigned size = unit.ends_with("byte") ? 1 : unit.ends_with("short") ? 2 : 4 * data.count;
    if (statement_.mentions("store"))
      return write(size, wave_.read(data, {}, lane_) >> (statement_.mentions("hi") ? 16 : 0));
    const bool is_signed = unit == "sbyte" || unit == "sshort";
    deliver(wave_, statement_, is_signed ? signed_field(read(size), 0, 8 * size) : read(size), lane_);
  }

 private:
  // The memory from `byte` of the access on, or none if that is out of range.
  std::span<uint8_t> locate(unsigned byte) const {
    const uint64_t offset = offset_ + byte;
    const uint64_t n = buffer_.index_stride;
    const uint64_t position =
        buffer_.swizzled ? index_ / n * n * buffer_.stride + 4 * (offset / 4 * n + index_ % n) + offset % 4
                         : index_ * buffer_.stride + offset;
    const std::array<bool, 4> outside{index_ >= buffer_.records || offset >= buffer_.stride,
                                      index_ >= buffer_.records, buffer_.records == 0,
                                      position >= buffer_.records};
    if (outside[buffer_.range_check]) return {};
    const uint64_t address = buffer_.base + position + uint64_t(wave_.read(statement_.arguments[3]));
    return std::span(wave_.memory->bytes).subspan(address - wave_.memory->base);
  }

  Int read(unsigned size) const {
    Int value = 0;
    for (unsigned i = 0; i < size; ++i) value |= load(locate(i), 0, 1) << 8 * i;
    return value;
  }

  void write(unsigned size, Int value) const {
    for (unsigned i = 0; i < size; ++i) store(locate(i), 0, 1, value >> 8 * i);
  }

  void formatted() {
    const bool typed = statement_.parts[0] == "tbuffer";
    const TexelFormat format(typed ? unsigned(statement_.number("format")) : buffer_.format);
    const unsigned count = statement_.parts.back().size();
    const unsigned width = statement_.mentions("d16") ? 16 : 32;
    const unsigned first = statement_.mentions("hi") ? 16 : 0;
    const Type type{!format.is_integer() ? 'f' : format.is_signed() ? 'i' : 'u', width};
    const FloatFormat floats = FloatFormat::of_width(width);
    const Argument& data = statement_.arguments[0];
    Int registers = wave_.read(data, {}, lane_);
    std::vector<unsigned> starts{0};
    for (const unsigned bits : format.widths) starts.push_back(starts.back() + bits);

    if (statement_.mentions("store")) {
      Int texel = 0;
      for (unsigned i = 0; i < format.widths.size(); ++i) {
        const Int bits = type.extend(registers >> (first + i * width));
        const Real value = type.kind == 'f' ? floats.decode(uint64_t(bits)) : Real(bits);
        texel = with_field(texel, starts[i], format.widths[i], format.encode(value, format.widths[i]));
      }
      return write(starts.back() / 8, texel);
    }

    const Int texel = read(starts.back() / 8);
    for (unsigned i = 0; i < count; ++i) {
      const unsigned select = typed ? 4 + i : buffer_.selects >> 3 * i & 7;
      const unsigned channel = select - 4;
      const Real value = select < 4 ? Real(select)
                         : channel < format.widths.size()
                             ? format.decode(texel >> starts[channel], format.widths[channel])
                             : Real(channel == 3);
      const unsigned at = first + i * width;
      registers = with_field(registers, at, width, type.kind == 'f' ? floats.encode(value) : Int(value));
      // Normalised values come from a division that need not be correctly rounded, except at the ends.
      const bool inexact = type.kind == 'f' && floats.round(value, Rounding::TowardZero) != value;
      if (!inexact) continue;
      wave_.leeway.push_back({data.index + at / 32, lane_, at % 32, type, floats.round(value, Rounding::Down),
                              floats.round(value, Rounding::Up), std::isnan(value)});
    }
    wave_.write(data, registers, lane_);
  }

  Wave& wave_;
  const Statement& statement_;
  const unsigned lane_;
  const BufferDescriptor buffer_;
  uint64_t index_, offset_;
};

unsigned swizzle_source(unsigned pattern, unsigned lane) {
  const unsigned row = lane & ~31u, i = lane & 31, mask = pattern & 31;
  if (pattern >= 0xe000) return row | unsigned(reversed(i, 5)) >> count_ones(mask, 5) | (i & mask);
  if (pattern >= 0xc000) {
    const unsigned step = pattern >> 5 & 31;
    return row | (i & mask) | ((bit(pattern, 10) ? i - step : i + step) & ~mask & 31);
  }
  if (pattern >= 0x8000) return (lane & ~3u) | (pattern >> 2 * (lane % 4) & 3);
  return row | (((i & mask) | (pattern >> 5 & 31)) ^ (pattern >> 10 & 31));
}

// These work within each half of a wave64, and touch no memory.
void exchange_lanes(Wave& wave, const Statement& statement) {
  const std::vector<Argument>& arguments = statement.arguments;
  const std::string& name = statement.parts[1];
  const auto offset = unsigned(statement.number("offset"));
  std::array<Int, 64> results{};
  for (unsigned lane = 0; lane < wave.size; ++lane) {
    if (!wave.active(lane)) continue;
    const unsigned other =
        name == "swizzle" ? swizzle_source(offset, lane)
                          : (lane & 32) | unsigned(field(wave.read(arguments[1], {}, lane) + offset, 2, 5));
    if (name == "permute") {
      results[other] = wave.read(arguments.back(), {}, lane);
    } else if (wave.active(other)) {
      results[lane] = wave.read(arguments.back(), {}, other);
    }
  }
  for (unsigned lane = 0; lane < wave.size; ++lane) {
    if (wave.active(lane)) wave.write(arguments[0], results[lane], lane);
  }
}

// One access for the whole wave, whose lanes all get the old value.
void update_counter(Wave& wave, const Statement& statement, std::span<uint8_t> bytes) {
  const auto offset = uint64_t(statement.number("offset"));
  const bool ordered = statement.parts[1] == "ordered";
  const uint64_t at =
      ordered ? offset & 0xfc : offset + (statement.has("gds") ? 0 : wave.sgprs[kM0] & 0xffff);
  const Int old = load(bytes, at, 4);
  Int next = old + count_ones(wave.exec(), 64) * (statement.parts[1] == "append" ? 1 : -1);
  if (ordered) {
    const Int value = wave.read(statement.arguments[1], {}, first_from_bottom(wave.exec(), 64));
    next = bit(offset, 12) ? value : old + value;
  }
  store(bytes, at, 4, next);
  for (unsigned lane = 0; lane < wave.size; ++lane) {
    if (wave.active(lane)) wave.write(statement.arguments[0], old, lane);
  }
}

void access_data_share(Wave& wave, const Statement& statement, std::span<uint8_t> bytes, unsigned lane) {
  const std::string& name = statement.parts[1];
  const Type type = Type::parse(statement.parts[statement.mentions("d16") ? 2 : statement.parts.size() - 1]);
  const unsigned size = type.bits / 8;
  const bool returns = name.starts_with("read") || statement.mentions("rtn");
  const auto offset = uint32_t(statement.number("offset"));
  size_t next = returns ? 1 : 0;
  const auto take = [&] {
    return next < statement.arguments.size() ? wave.read(statement.arguments[next++], {}, lane) : 0;
  };
  const uint32_t address =
      statement.mentions("addtid") ? (wave.sgprs[kM0] & 0xffff) + 4 * lane : uint32_t(take());

  if (statement.mentions("src2")) {
    const uint32_t at = address & 0x1ffff;
    const Int dwords = bit(offset, 15) ? signed_field(address, 17, 15) : signed_field(offset, 0, 15);
    return store(bytes, at, size,
                 combine(name, type, load(bytes, at, size), load(bytes, uint32_t(at + 4 * dwords), size)));
  }

  std::vector<uint32_t> places{address + offset};
  if (name.ends_with("st64") || name == "read2" || name == "write2" || name == "wrxchg2") {
    const unsigned step = name.ends_with("st64") ? 64 * size : size;
    places = {uint32_t(address + step * statement.number("offset0")),
              uint32_t(address + step * statement.number("offset1"))};
  }
  Int result = 0;
  for (size_t i = 0; i < places.size(); ++i) {
    const Int old = load(bytes, places[i], size);
    result |= (type.bits < 32 ? type.extend(old) : old) << i * type.bits;
    if (name.starts_with("read")) continue;
    const Int data = take() >> (statement.mentions("hi") ? 16 : 0);
    store(bytes, places[i], size,
          name.starts_with("write") ? data : combine(name, type, old, data, places.size() == 1 ? take() : 0));
  }
  if (returns) deliver(wave, statement, result, lane);
}

}  // namespace

void execute_scalar_memory(Wave& wave, const Statement& statement) {
  const std::vector<Argument>& arguments = statement.arguments;
  const Int base = wave.read(arguments[1]);
  const Int scalar_offset =
      arguments[2].kind == Argument::Integer ? arguments[2].integer : wave.read(arguments[2]);
  const bool scaled = statement.mentions("scratch") && arguments[2].kind == Argument::Sgpr;
  const auto offset = int64_t(scalar_offset * (scaled ? 64 : 1) + statement.number("offset")) & ~3;
  const auto start = int64_t((field(base, 0, 48) & ~3) - wave.memory->base);
  std::span<uint8_t> bytes = wave.memory->bytes;
  if (statement.mentions("buffer")) {
    const BufferDescriptor buffer(base);
    bytes = bytes.first(start + (buffer.records * std::max<uint64_t>(buffer.stride, 1) & ~3));
  }
  bytes = bytes.subspan(std::min<size_t>(start + offset, bytes.size()));
  if (statement.mentions("atomic")) return memory_atomic(wave, statement, bytes, 0);
  for (unsigned i = 0; i < arguments[0].count; ++i) {
    uint32_t& sgpr = wave.sgprs[arguments[0].index + i];
    if (statement.mentions("store")) {
      store(bytes, 4 * i, 4, sgpr);
    } else {
      sgpr = uint32_t(load(bytes, 4 * i, 4));
    }
  }
}

void execute_data_share(Wave& wave, const Statement& statement) {
  const std::string& name = statement.parts[1];
  if (name == "swizzle" || name.ends_with("permute")) return exchange_lanes(wave, statement);
  // M0 holds the base of a GDS access in its upper half.
  const auto bytes =
      statement.has("gds") ? std::span(wave.memory->gds).subspan(wave.sgprs[kM0] >> 16) : std::span(wave.lds);
  if (name == "append" || name == "consume" || name == "ordered")
    return update_counter(wave, statement, bytes);
  for (unsigned lane = 0; lane < wave.size; ++lane) {
    if (wave.active(lane)) access_data_share(wave, statement, bytes, lane);
  }
}

void execute_buffer(Wave& wave, const Statement& statement) {
  for (unsigned lane = 0; lane < wave.size; ++lane) {
    if (wave.active(lane)) BufferAccess(wave, statement, lane).run();
  }
}

}  // namespace shaderd::model
