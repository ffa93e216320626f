#include "tests/isa/inputs.h"

#include <fmt/format.h>

#include <cmath>
#include <random>
#include <vector>

#include "interpreter/bits.h"
#include "interpreter/real.h"

namespace shaderd::test {
namespace {

using interpreter::FloatFormat;
using interpreter::Real;
using Edges = std::array<uint64_t, 32>;

Edges integer_edges(unsigned width) {
  const uint64_t sign = uint64_t{1} << (width - 1);
  const uint64_t middle = uint64_t{1} << width / 2;
  const uint64_t all = sign | (sign - 1);
  // clang-format off
  return {0, 1, 2, 3, 7, 8, 15, 16, 17, 31, 32, 33, 63, 64, 0x7f, 0x80,
          middle - 1, middle, middle / 2, all & ~(middle - 1), all >> 8, all >> 9, (all >> 9) + 1,
          sign - 1, sign, sign + 1, all, all - 1, all - 31, all / 3, all / 3 * 2, all & 0x0123456789abcdef};
  // clang-format on
}

Edges float_edges(FloatFormat format, bool quiet) {
  const Real tiny = format.smallest_normal();
  const Real step = format.ulp(1);
  const bool half = format.width() == 16;
  // clang-format off
  const std::array<Real, 32> values{
      0, -Real{0}, 1, -1, 0.5, -0.5, 2, 1.5, -2.5, 0.25, 0.5 - step / 4, 1 + step, -1 + step / 2, 255.5,
      Real{1} / 3, 1 / step + 1, half ? 32768 : 0x1p31, half ? -32768 : -0x1p31, half ? 127 : 0x1p32,
      half ? -24 : 65520.0, format.largest(), -format.largest(), interpreter::kInfinity, -interpreter::kInfinity,
      interpreter::kNan, 0x1p-14 * 0.75, tiny, -tiny * 1.5, tiny * step, -tiny * (1 - step), -interpreter::kNan,
      interpreter::kInfinity};
  // clang-format on
  Edges edges{};
  for (size_t i = 0; i < 32; ++i) edges[i] = format.encode(quiet && i >= 26 ? Real(i) - 29.25 : values[i]);
  if (!quiet) edges[31] |= 1;  // a signalling NaN
  return edges;
}

class Generator {
 public:
  std::vector<Record> run() {
    std::vector<Record> records(kRecordCount);
    const Edges int16 = integer_edges(16), int32 = integer_edges(32), int64 = integer_edges(64);
    const Edges f16 = float_edges(interpreter::kF16, false);
    const Edges f32 = float_edges(interpreter::kF32, false), quiet32 = float_edges(interpreter::kF32, true);
    const Edges f64 = float_edges(interpreter::kF64, false), quiet64 = float_edges(interpreter::kF64, true);
    for (unsigned index = 0; index < kRecordCount; ++index) {
      Record& record = records[index];
      for (unsigned i = 0; i < 3; ++i) {
        const auto pick = [&](const Edges& edges, uint64_t noise) {
          return index >= 1024 ? noise : edges[i == 0 ? index % 32 : i == 1 ? index / 32 : below(32)];
        };
        const auto put = [&](Pool pool, uint64_t value) {
          for (unsigned k = 0; k < pool.dwords; ++k)
            record[pool.first + i * pool.dwords + k] = value >> 32 * k;
        };
        const auto put_pair = [&](Pool pool, const Edges& edges, uint64_t low, uint64_t high) {
          const uint64_t upper = below(2) == 0 ? edges[below(32)] : high;
          put(pool, pick(edges, low) | upper << 16);
        };
        put(kInt32, pick(int32, integer(32)));
        put(kInt64, pick(int64, integer(64)));
        put(kFloat32, pick(f32, real(interpreter::kF32, true)));
        put(kFloat64, pick(f64, real(interpreter::kF64, true)));
        put(kQuiet32, pick(quiet32, real(interpreter::kF32, false)));
        put(kQuiet64, pick(quiet64, real(interpreter::kF64, false)));
        const std::array<uint64_t, 4> noise{integer(16), integer(16), real(interpreter::kF16, true),
                                            real(interpreter::kF16, true)};
        put_pair(kShorts, int16, noise[0], noise[1]);
        put_pair(kHalves, f16, noise[2], noise[3]);
      }
      const uint32_t reach = std::array<uint32_t, 4>{40, 300, 2200, 1u << 31}[below(4)];
      record[kControls.first] = below(2ull * reach) - reach;
      record[kControls.first + 1] = random_() & (below(2) == 0 ? 0x001f001f : 0xffffffff);
      record[kControls.first + 2] = random_() & (below(4) == 0 ? 0xffffffff : 0x0f0f0f0f);
    }
    return records;
  }

 private:
  uint64_t below(uint64_t limit) { return random_() % limit; }

  uint64_t integer(unsigned width) {
    const uint64_t bits = random_() >> (64 - width);
    return below(2) == 0 ? bits : bits >> below(width);
  }

  // Mostly of moderate size, so that sums and products round.
  uint64_t real(FloatFormat format, bool any_size) {
    const uint64_t bits = random_() >> (64 - format.width());
    if (any_size && below(4) == 0) return bits;
    const uint64_t exponent = format.bias() - 6 + below(below(4) == 0 ? 20 : 9);
    return uint64_t(interpreter::with_field(bits, format.fraction_bits, format.exponent_bits, exponent));
  }

  std::mt19937_64 random_{1};
};

}  // namespace

std::string registers(char file, unsigned first, unsigned count) {
  return count == 1 ? fmt::format("{}{}", file, first)
                    : fmt::format("{}[{}:{}]", file, first, first + count - 1);
}

std::string Pool::operator()(unsigned index, unsigned count) const {
  return registers('v', first + index * dwords, count == 0 ? dwords : count);
}

const Record& input_record(unsigned index) {
  static const std::vector<Record> kRecords = Generator().run();
  return kRecords[index % kRecordCount];
}

Registers::Registers(const std::string& text)
    : is_vector(text[0] == 'v'),
      first(std::stoi(text.substr(text[1] == '[' ? 2 : 1))),
      count(text[1] == '[' ? std::stoi(text.substr(text.find(':') + 1)) - first + 1 : 1) {}

}  // namespace shaderd::test
