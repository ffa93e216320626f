#pragma once

#include <array>
#include <cstdint>
#include <string>

// The values that every check finds in its registers.
namespace shaderd::test {

// Three operands of one kind, in consecutive VGPRs. The first half of the records pairs each of 32 edge
// values with each; the second half is seeded noise.
struct Pool {
  unsigned first;
  unsigned dwords;

  // Operand `index` as assembly, `count` registers long if that is not the pool's own width.
  std::string operator()(unsigned index, unsigned count = 0) const;
};

inline constexpr Pool kInt32{1, 1};
inline constexpr Pool kFloat32{4, 1};
inline constexpr Pool kHalves{7, 1};
inline constexpr Pool kShorts{10, 1};
inline constexpr Pool kFloat64{13, 2};
inline constexpr Pool kInt64{19, 2};
// Without denormals and with only one NaN, for memory, where the manuals say little about either.
inline constexpr Pool kQuiet32{25, 1};
inline constexpr Pool kQuiet64{28, 2};
// Exponents for v_ldexp, bit fields for s_bfe and byte selects for v_perm.
inline constexpr Pool kControls{34, 1};

inline constexpr unsigned kInputRegisters = 37;  // v0 is not an input
inline constexpr unsigned kRecordCount = 2048;
using Record = std::array<uint32_t, kInputRegisters>;

const Record& input_record(unsigned index);

// A register or a range in `file`, which is 's' or 'v'.
std::string registers(char file, unsigned first, unsigned count = 1);

// The reverse.
struct Registers {
  explicit Registers(const std::string& text);

  bool is_vector;
  unsigned first;
  unsigned count;
};

}  // namespace shaderd::test
