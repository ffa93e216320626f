#include "common/attribute_format.h"

namespace shaderd {
namespace {

using Encoding = ImageFormat::Encoding;
using Conversion = AttributeFormat::Conversion;

constexpr uint32_t kLastBufferFormat = 77;
// 32_UINT, 32_32_UINT and so on. SINT and FLOAT follow each.
constexpr std::array<uint32_t, 4> kDwordFormats{20, 62, 72, 75};
// UINT and SINT lie this far after USCALED and SSCALED.
constexpr uint32_t kScaledToInteger = 2;

}  // namespace

AttributeFormat attribute_format(uint32_t format) {
  if (format == 0 || format > kLastBufferFormat) return {};
  const ImageFormat& about = image_format(format);
  const uint32_t channel_bits = about.widths[0];
  if (channel_bits % 8 != 0)
    return {image_format(kDwordFormats[0]).vk_format, NumberClass::Uint, 1, 4, Conversion::Packed};
  const bool scaled = about.encoding == Encoding::Uscaled || about.encoding == Encoding::Sscaled;
  const ImageFormat& fetched = scaled ? image_format(format + kScaledToInteger) : about;
  return {fetched.vk_format, fetched.number_class(), about.channels(), channel_bits / 8,
          scaled ? Conversion::Scaled : Conversion::Host};
}

uint32_t representative_format(uint32_t format) {
  const AttributeFormat fetched = attribute_format(format);
  if (fetched.vk_format == 0 || fetched.conversion != Conversion::Host) return format;
  const uint32_t as_uint = kDwordFormats[fetched.components - 1];
  if (fetched.number_class == NumberClass::Uint) return as_uint;
  return as_uint + (fetched.number_class == NumberClass::Sint ? 1 : 2);
}

}  // namespace shaderd
