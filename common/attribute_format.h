#pragma once

#include <cstdint>

#include "common/image_format.h"

namespace shaderd {

// How the host fetches an element of some unified format. Only formats that Vulkan requires for vertex
// buffers are used.
struct AttributeFormat {
  enum class Conversion : uint8_t {
    Host,
    Scaled,  // the host gives integers, which the module turns into floats
    Packed,  // the host gives the element's one dword, which the module decodes
  };

  uint32_t vk_format = 0;  // zero if no buffer has this format
  NumberClass number_class = NumberClass::Float;
  uint32_t components = 0;
  uint32_t alignment = 1;
  Conversion conversion = Conversion::Host;
};

AttributeFormat attribute_format(uint32_t format);

// The one format that stands for all those that a module fetches with the same code.
uint32_t representative_format(uint32_t format);

}  // namespace shaderd
