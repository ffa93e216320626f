#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "interpreter/machine.h"
#include "interpreter/program.h"

namespace shaderd::interpreter {

inline constexpr unsigned kMostLanes = 64;
// The high words of flat addresses in LDS and in scratch.
inline constexpr uint32_t kSharedAperture = 0x8000'0000;
inline constexpr uint32_t kPrivateAperture = 0x7000'0000;

template <typename T>
using PerLane = std::array<T, kMostLanes>;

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

// One channel of a pixel attribute. Each array is in the order P10, P20, P0.
struct Interpolant {
  std::array<uint32_t, 3> words{};
  std::array<std::array<Real, 3>, 2> halves{};
};
using Attributes = std::array<std::array<Interpolant, 4>, kPixelAttributes>;

// What one lane has sent to an export target.
struct Export {
  std::array<uint32_t, 4> words{};
  uint8_t channels = 0;
  bool compressed = false;  // two channels to a word
  uint64_t pc = 0;
};

struct Wave;

// Waves that share LDS and meet at barriers.
struct Group {
  Group(Machine& machine, uint32_t lds_bytes);

  std::vector<std::unique_ptr<Wave>> waves;
  std::vector<uint8_t> lds;
  bool uses_lds = false;
  std::optional<uint32_t> allocation;  // M0 of GS_ALLOC_REQ
};

struct Wave {
  enum class State : uint8_t { Running, AtBarrier, Ended };

  // Adds a wave to the group, with its user data in place and no lane enabled.
  static Wave& launch(Machine& machine, Program& program, Group& group);

  unsigned size() const { return program.shader.wave_size; }
  unsigned dwords(const Operand& operand) const { return dword_count(operand.type, size()); }

  uint32_t& vgpr(unsigned index, unsigned lane) { return vgprs[index][is_shared(index) ? lane % 32 : lane]; }
  uint32_t vgpr(unsigned index, unsigned lane) const {
    return vgprs[index][is_shared(index) ? lane % 32 : lane];
  }
  // Trap registers and null read zero and ignore writes.
  void set_sgpr(unsigned code, uint32_t value);
  uint32_t m0() const { return sgprs[operand::kM0]; }

  // All the dwords of a register or a constant of up to 128 bits, before its select and modifiers.
  Int read(const Instruction& inst, const Operand& source, unsigned lane = 0) const;
  void write(const Operand& destination, Int value, unsigned lane = 0);

  uint64_t mask(unsigned code) const {
    return sgprs[code] | (size() == 64 ? uint64_t{sgprs[code + 1]} << 32 : 0);
  }
  uint64_t exec() const { return mask(operand::kExecLo); }
  uint64_t vcc() const { return mask(operand::kVccLo); }
  void set_exec(uint64_t lanes) { write(Operand{operand::kExecLo, OperandType::Mask}, lanes); }
  bool active(unsigned lane) const { return bit(exec(), lane); }
  // In the order in which a memory instruction serves them.
  std::vector<unsigned> active_lanes() const;

  void store(const Cell& cell, Int value, unsigned lane) const;
  Cell lds(uint64_t address, unsigned bytes) const;
  Cell scratch(uint64_t address, unsigned bytes, unsigned lane);
  // Memory behind a pointer. An unmapped address is noted, and then is out of range.
  Cell global(uint64_t address, unsigned bytes) const;

  Author author(unsigned lane) const {
    return {program.shader.stage, pc, index_in_group, lane, threads[lane]};
  }
  void allow(const Leeway& leeway) const;

  Machine& machine;
  Program& program;
  Group& group;
  unsigned index_in_group = 0;
  PerLane<Thread> threads{};

  State state = State::Running;
  uint64_t pc = 0;
  uint64_t released_counters = 0;  // of ds_ordered_count, as bits
  Mode mode;
  bool scc = false;
  std::array<uint32_t, 128> sgprs{};  // by operand code, so with VCC, M0 and EXEC
  std::array<PerLane<uint32_t>, operand::kVgprCount> vgprs{};
  std::array<uint32_t, 2> flat_scratch{};
  std::vector<uint8_t> private_memory;  // lane after lane

  std::shared_ptr<const Attributes> attributes;  // of a pixel shader's one primitive
  std::map<unsigned, PerLane<Export>> exports;   // by target
  uint64_t valid_pixels = ~uint64_t{0};

 private:
  bool is_shared(unsigned index) const {
    return program.shader.first_shared_vgpr != 0 && index >= program.shader.first_shared_vgpr;
  }
};

}  // namespace shaderd::interpreter
