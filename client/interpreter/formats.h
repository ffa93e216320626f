#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "interpreter/bits.h"
#include "interpreter/real.h"

namespace shaderd::interpreter {

// A texel's channels, or an instruction's components. Integers are exact, and a NaN keeps its payload.
using Colour = std::array<Real, 4>;

// How a buffer element, a texel or a pixel lies in memory.
struct Format {
  // The first seven are in the order of the unified formats.
  enum class Numbers : uint8_t {
    Unorm,
    Snorm,
    Uscaled,
    Sscaled,
    Uint,
    Sint,
    Float,
    Srgb,
    SharedExponent,
    FiniteFloat,  // four bits of exponent and no infinity, but two bits are unorm
  };

  // By unified format. An invalid one has no bytes.
  static Format of_image(uint32_t number);
  static Format of_buffer(uint32_t number);
  // By VkFormat's name, as a case gives a target's.
  static std::optional<Format> named(std::string_view name);

  unsigned channels() const {
    return unsigned(std::ranges::count_if(widths, [](uint8_t w) { return w != 0; }));
  }
  // Of a texel, or of a compressed block.
  unsigned bytes() const;
  bool is_integer() const { return numbers == Numbers::Uint || numbers == Numbers::Sint; }
  bool is_signed() const {
    return numbers == Numbers::Snorm || numbers == Numbers::Sscaled || numbers == Numbers::Sint;
  }
  bool is_normalised() const { return numbers <= Numbers::Snorm || numbers == Numbers::Srgb; }

  // A channel that the format lacks is zero, or one if it is the fourth. `texel` picks one of a block's 16.
  Colour decode(Int bits, unsigned texel = 0) const;
  Int encode(const Colour& colour) const;

  // `width` is 16 for D16 and otherwise 32.
  uint32_t to_register(Real value, unsigned width) const;
  Real from_register(Int bits, unsigned width) const;

  // How far off a value may come out of a load, and how far a host may move one before it rounds it for a
  // store.
  Real conversion_error(Real value, unsigned width) const;
  Real rounding_error(Real value, unsigned channel) const;

  std::array<uint8_t, 4> widths{};  // from the lowest bits up
  Numbers numbers = Numbers::Uint;
  uint8_t block_compression = 0;  // the n of BCn
  bool blue_first = false;
};

// `selectors` is a descriptor's four fields of three bits.
Colour select_for_load(const Colour& channels, uint32_t selectors);
Colour select_for_store(const Colour& components, uint32_t selectors, unsigned channels);

}  // namespace shaderd::interpreter
