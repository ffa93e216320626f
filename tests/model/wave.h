#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "model/bits.h"
#include "model/real.h"
#include "model/statement.h"

// A plain interpreter of RDNA assembly, written from the ISA manuals, for tests to compare the recompiler
// with.
namespace shaderd::model {

// An operand's type as mnemonics spell it: 'b', 'i', 'u' or 'f', and a width.
struct Type {
  char kind = 'b';
  unsigned bits = 32;

  static Type parse(std::string_view text);
  Int extend(Int value) const { return kind == 'i' ? signed_field(value, 0, bits) : field(value, 0, bits); }
};

// The MODE register.
struct Mode {
  uint32_t bits = 0;

  Rounding rounding(unsigned width) const { return static_cast<Rounding>(bits >> (width == 32 ? 0 : 2) & 3); }
  bool reads_denormals(unsigned width) const { return bit(bits, width == 32 ? 4 : 6); }
  bool writes_denormals(unsigned width) const { return bit(bits, width == 32 ? 5 : 7); }
  bool dx10_clamp() const { return bit(bits, 8); }
  bool ieee() const { return bit(bits, 9); }
  bool fp16_overflow() const { return bit(bits, 23); }
};

// Other values that a field of a result may have. A NaN's sign and payload are always left open.
struct Leeway {
  unsigned vgpr;
  unsigned lane;
  unsigned shift;
  Type type;
  Real low, high;  // inclusive
  bool nan;
};

// What the waves of a dispatch share.
struct Memory {
  uint64_t base = 0;  // the guest address of `bytes`
  std::vector<uint8_t> bytes;
  std::vector<uint8_t> gds = std::vector<uint8_t>(1 << 16);
};

struct Wave {
  unsigned size = 64;
  unsigned index_in_group = 0;
  Mode mode;
  bool scc = false;
  bool ended = false;
  uint64_t clock = 0;
  std::array<uint32_t, 128> sgprs{};
  std::array<std::array<uint32_t, 64>, 64> vgprs{};  // by register, then lane
  std::vector<uint8_t> lds;
  Memory* memory = nullptr;
  std::vector<Leeway> leeway;

  // Branches stay within `block`. Program counters are right if all its instructions take one word.
  void run(std::span<const Statement> block);

  // The bits of a register or constant as an operand of `type`: at least 32, and without modifiers.
  Int read(const Argument& source, Type type = {}, unsigned lane = 0) const;
  // Fills all of the argument's registers.
  void write(const Argument& destination, Int value, unsigned lane = 0);

  uint64_t exec() const { return mask(kExec); }
  uint64_t mask(unsigned sgpr) const {
    return sgprs[sgpr] | (size == 64 ? uint64_t{sgprs[sgpr + 1]} << 32 : 0);
  }
  void set_mask(unsigned sgpr, uint64_t lanes);
  bool active(unsigned lane) const { return bit(exec(), lane); }
};

// Each throws std::out_of_range or std::invalid_argument for an instruction that it does not know.
void execute_scalar(Wave& wave, const Statement& statement);
void execute_vector(Wave& wave, const Statement& statement);
void execute_scalar_memory(Wave& wave, const Statement& statement);
void execute_data_share(Wave& wave, const Statement& statement);
void execute_buffer(Wave& wave, const Statement& statement);

}  // namespace shaderd::model
