#pragma once

#include <bit>
#include <cstdint>

namespace shaderd::images {

// The immediate of the operations on a host's view. The texel of a multisampled view ends with its sample.
struct HostAccess {
  // The offsets that every host takes as constants.
  static constexpr int32_t kLeastOffset = -8;
  static constexpr int32_t kGreatestOffset = 7;
  static constexpr uint32_t kOffsetBits = 4;
  static constexpr uint32_t kBindingBits = 15;

  uint32_t binding : kBindingBits;  // in Variant::bindings
  // A sample's offsets, or an atomic's opcode.
  uint32_t detail : 12;
  uint32_t gradients : 1;
  uint32_t least_lod : 1;
  uint32_t gather : 1;
  uint32_t channel : 2;

  static HostAccess from(uint32_t imm) { return std::bit_cast<HostAccess>(imm); }
  uint32_t imm() const { return std::bit_cast<uint32_t>(*this); }
  int32_t offset(unsigned axis) const {
    return static_cast<int32_t>(uint32_t{detail} << (32 - kOffsetBits * (axis + 1))) >> (32 - kOffsetBits);
  }
};

}  // namespace shaderd::images
