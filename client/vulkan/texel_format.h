#pragma once

#include <array>
#include <string_view>

#include "common/image_format.h"
#include "vulkan/handle.h"

namespace shaderd::vulkan {

// A VkFormat that a case can name as a target's.
struct TexelFormat {
  std::string_view name;
  VkFormat format;
  // The unified format with the same bits.
  uint32_t unified;
  // Blue is in the lowest bits.
  bool reversed = false;

  uint32_t bytes() const { return image_format(unified).bits / 8; }
  bool is_integer() const { return image_format(unified).number_class() != NumberClass::Float; }
  // Red, green, blue and alpha, with no sRGB decoding. A channel that the format lacks is zero.
  std::array<double, 4> decode(std::string_view texel) const;
};

// Null if there is none. Letter case does not matter.
const TexelFormat* find_format(const std::string& name);

}  // namespace shaderd::vulkan
