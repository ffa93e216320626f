#pragma once

#include <algorithm>
#include <array>
#include <bit>

#include "common/image_shape.h"
#include "recompiler/ir/idioms.h"
#include "recompiler/ir/memory.h"
#include "recompiler/isa/instruction.h"

// The operands and immediates of the operations in ops_image.def.
namespace shaderd::ir {

using Axes = std::array<Value, 3>;

enum CubePart : uint32_t { kCubeS, kCubeT, kCubeFace, kCubeMajor };

struct ImageAccess : Immediate<ImageAccess> {
  Opcode opcode{};
  uint32_t dmask = 0;
  ImageDim dim{};
  bool unnormalised = false;
  bool d16 = false;
  bool asks_residency = false;
  bool implicit = false;  // the host's quad gives the gradients, and the address has the bias in their place
  bool returns = false;   // as in Access
  uint32_t flushes = 0;
  bool follows_store = false;  // on some path, to its own image
  bool coherent = false;       // as in Access

  constexpr void each_field(auto visit) {
    visit("opcode", opcode, 12), visit("dmask", dmask, 4), visit("dim", dim, 3), visit("d16", d16, 1);
    visit("unnormalised", unnormalised, 1), visit("residency", asks_residency, 1),
        visit("implicit", implicit, 1);
    visit("returns", returns, 1), visit("flushes", flushes, 2), visit("follows_store", follows_store, 1);
    visit("coherent", coherent, 1);
  }
  // Of the address, whatever the T# is.
  ImageShape shape() const { return static_cast<ImageShape>(static_cast<int>(dim) + 1); }
  Atomic as_atomic() const {
    Atomic atomic{.op = info(opcode).atomic(), .number = number_of(info(opcode).dst), .flushes = flushes};
    atomic.wide = std::popcount(dmask) > (atomic.has_two_operands() ? 2 : 1);
    return atomic;
  }
  bool has(uint64_t flags) const { return info(opcode).has(flags); }
  // The texels that a load or a store covers.
  unsigned texels() const { return std::max(info(opcode).count(), 1U); }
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
  Axes coordinates{kZero, kZero, kZero};
  Value sample = kZero;
  // Outside a pixel shader, implicit gradients and the bias are folded into these.
  Axes dx{kZero, kZero, kZero};
  Axes dy{kZero, kZero, kZero};
  Value lod = kZero;  // or its lower bound
  Value offsets = kZero;
  Value reference = kZero;

  Value& bias() { return dx[0]; }
  // A sampler has no use for `sample`. There it may find the Vector3 that a cube's coordinates were made
  // from.
  Value direction() const { return sample != kZero ? sample : Value{}; }

  Value pack(Builder& b) const {
    const Value position = b.tuple(coordinates[0], coordinates[1], coordinates[2], sample);
    const Value across = b.tuple(dx[0], dx[1], dx[2], lod);
    const Value down = b.tuple(dy[0], dy[1], dy[2], offsets);
    return b.tuple(position, across, down, reference);
  }

  static ImageAddress unpack(const Builder& b, Value packed) {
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

// Between four values and the dwords of an instruction's data, by DMASK and D16. Under D16 the
// values already have 16 bits.
Texel to_registers(Builder& b, ImageAccess access, const Texel& values);
// The values that DMASK leaves out are zero.
Texel from_registers(Builder& b, ImageAccess access, const Texel& dwords, NumberClass number_class);

// An operation on a host's view. The texel of a multisampled view ends with its sample.
struct ViewAccess : Immediate<ViewAccess> {
  // The offsets that every host takes as constants.
  static constexpr int32_t kLeastOffset = -8;
  static constexpr int32_t kGreatestOffset = 7;
  static constexpr uint32_t kOffsetBits = 4;
  static constexpr uint32_t kBindingBits = 15;

  uint32_t binding = 0;  // in Variant::bindings
  uint32_t detail = 0;   // a sample's offsets, an Atomic, or whether a read is coherent
  bool gradients = false;
  bool least_lod = false;
  bool gather = false;
  uint32_t channel = 0;

  constexpr void each_field(auto visit) {
    visit("binding", binding, kBindingBits), visit("detail", detail, 12), visit("gradients", gradients, 1);
    visit("least_lod", least_lod, 1), visit("gather", gather, 1), visit("channel", channel, 2);
  }
  int32_t offset(unsigned axis) const {
    return static_cast<int32_t>(detail << (32 - kOffsetBits * (axis + 1))) >> (32 - kOffsetBits);
  }
};

inline bool has_implicit_gradients(const Inst& inst) {
  return inst.op == Op::ImageSample && ImageAccess::from(inst.imm).implicit;
}

inline bool reads_its_quad(const Inst& inst) { return inst.is(kQuad) || has_implicit_gradients(inst); }

}  // namespace shaderd::ir
