#pragma once

#include <cstdint>
#include <type_traits>

#include "recompiler/support/refusal.h"

namespace shaderd::ir {

// A struct that an instruction holds in its `imm`. T::each_field calls visit(name, member, bits) for each
// member from the lowest bits up, and so gives the packing and the text form alike.
template <typename T>
struct Immediate {
  static constexpr T from(uint32_t imm) {
    T value{};
    value.each_field([&](const char* /*name*/, auto& field, uint32_t bits) {
      field = static_cast<std::remove_reference_t<decltype(field)>>(imm & ((1U << bits) - 1));
      imm >>= bits;
    });
    return value;
  }

  constexpr uint32_t imm() const {
    uint32_t imm = 0;
    uint32_t offset = 0;
    T(static_cast<const T&>(*this)).each_field([&](const char* name, auto field, uint32_t bits) {
      if (static_cast<uint32_t>(field) >> bits != 0)
        refuse(ErrorCode::Internal, "an immediate's {} is too large", name);
      imm |= static_cast<uint32_t>(field) << offset;
      offset += bits;
    });
    return imm;
  }

  bool operator==(const Immediate&) const = default;
};

}  // namespace shaderd::ir
