#pragma once

#include <array>
#include <cstdint>
#include <numeric>

#include "execution/snippet.h"

namespace shaderd::test {

inline constexpr uint32_t kFormat32Uint = 20;
inline constexpr uint32_t kFormat32Float = 22;
inline constexpr uint32_t kXyzw = 0xfac;

// A V#, spelt out here and not with the product's own fields.
struct Vsharp {
  uint64_t address = 0;
  uint32_t records = 0;
  uint32_t stride = 0;
  uint32_t oob_select = 3;
  bool swizzle = false;
  uint32_t index_stride = 0;
  bool add_lane = false;
  uint32_t format = kFormat32Float;
  uint32_t selectors = kXyzw;
  uint32_t type = 0;

  std::array<uint32_t, 4> words() const {
    return {static_cast<uint32_t>(address),
            static_cast<uint32_t>(address >> 32) | stride << 16 | uint32_t{swizzle} << 31, records,
            selectors | format << 12 | index_stride << 21 | uint32_t{add_lane} << 23 | 1 << 24 |
                oob_select << 28 | type << 30};
  }
};

inline void append(Words& to, std::span<const uint32_t> words) {
  to.insert(to.end(), words.begin(), words.end());
}

inline Words counting(size_t count, uint32_t first) {
  Words words(count);
  std::iota(words.begin(), words.end(), first);
  return words;
}

inline Words pointer_words(uint64_t address) {
  return {static_cast<uint32_t>(address), static_cast<uint32_t>(address >> 32)};
}

inline const Binding* find_binding(const Variant& variant, BindingKind kind) {
  for (const Binding& binding : variant.bindings) {
    if (binding.kind == kind) return &binding;
  }
  return nullptr;
}

}  // namespace shaderd::test
