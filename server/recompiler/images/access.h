#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <span>

#include "recompiler/ir/builder.h"
#include "recompiler/isa/instruction.h"

// What the lifter of image instructions hands to their lowering.
namespace shaderd::images {

using Texel = std::array<ir::Value, 4>;
using Axes = std::array<ir::Value, 3>;

inline constexpr Texel kZeroTexel{ir::kZero, ir::kZero, ir::kZero, ir::kZero};

struct ImageAccess {
  uint32_t opcode_number : 16;
  uint32_t dmask : 4;
  uint32_t cube : 1;  // DIM says so
  uint32_t unnormalised : 1;
  uint32_t d16 : 1;
  uint32_t asks_residency : 1;
  // The host's quad gives the gradients, and the address has the bias in their place.
  uint32_t implicit : 1;
  uint32_t unused : 7;

  static ImageAccess from(uint32_t imm) { return std::bit_cast<ImageAccess>(imm); }
  Opcode opcode() const { return static_cast<Opcode>(opcode_number); }
  bool has(uint64_t flags) const { return info(opcode()).has(flags); }
  // The texels that a load or a store covers.
  unsigned texels() const { return std::max(info(opcode()).count(), 1U); }
  // The values that it moves between registers and the image.
  unsigned values() const {
    return has(OpFlag::Gather) && !has(OpFlag::Unconverted) ? 4 : std::max(std::popcount(dmask), 1);
  }
  // The channel that a gather reads.
  unsigned channel() const { return std::countr_zero(dmask) % 4; }
};

// An instruction's address operands, 32 bits each. Those that it lacks are zero, which is also what a T# of
// more dimensions than the instruction's sees.
struct ImageAddress {
  Axes coordinates{ir::kZero, ir::kZero, ir::kZero};
  ir::Value sample = ir::kZero;
  // Outside a pixel shader, implicit gradients and the bias are folded into these.
  Axes dx{ir::kZero, ir::kZero, ir::kZero};
  Axes dy{ir::kZero, ir::kZero, ir::kZero};
  ir::Value lod = ir::kZero;  // or its lower bound
  ir::Value offsets = ir::kZero;
  ir::Value reference = ir::kZero;

  ir::Value& bias() { return dx[0]; }

  ir::Value pack(ir::Builder& b) const {
    const ir::Value position = b.tuple(coordinates[0], coordinates[1], coordinates[2], sample);
    const ir::Value across = b.tuple(dx[0], dx[1], dx[2], lod);
    const ir::Value down = b.tuple(dy[0], dy[1], dy[2], offsets);
    return b.tuple(position, across, down, reference);
  }

  static ImageAddress unpack(const ir::Builder& b, ir::Value packed) {
    const Texel parts = b[packed].args;
    const Texel position = b[parts[0]].args;
    const Texel across = b[parts[1]].args;
    const Texel down = b[parts[2]].args;
    return {.coordinates = {position[0], position[1], position[2]},
            .sample = position[3],
            .dx = {across[0], across[1], across[2]},
            .dy = {down[0], down[1], down[2]},
            .lod = across[3],
            .offsets = down[3],
            .reference = parts[3]};
  }
};

inline ir::Value widen_half(ir::Builder& b, ir::Value pair, unsigned half) {
  return b.extract({half}, b.unpack_halves({.type = ir::Type::Vector2}, pair));
}

// One word is its own vector.
inline ir::Value make_vector(ir::Builder& b, std::span<const ir::Value> words) {
  if (words.size() == 1) return words[0];
  Texel args{};
  std::copy(words.begin(), words.end(), args.begin());
  return b.emit(ir::Op::Vector, {.type = ir::vector_of(static_cast<uint32_t>(words.size()))}, args);
}

// The vector's words, then zeros.
inline Texel split_vector(ir::Builder& b, ir::Value vector) {
  const uint32_t count = components_of(b[vector].type);
  Texel words = kZeroTexel;
  for (uint32_t i = 0; i < count; ++i) words[i] = count == 1 ? vector : b.extract({i}, vector);
  return words;
}

}  // namespace shaderd::images
