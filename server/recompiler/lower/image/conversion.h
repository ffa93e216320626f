#pragma once

#include "common/image_descriptor.h"
#include "recompiler/ir/image.h"

// Between a texel's bits, as a raw view shows them, and the values that a shader sees.
namespace shaderd::images {

// Applies the format, then the selectors.
ir::Texel decode(ir::Builder& b, ImageKind kind, const ir::Texel& raw, bool skip_srgb = false);

// What a sample finds off the image, after the selectors. `border` is the S#'s field.
ir::Texel border_colour(ir::Builder& b, ImageKind kind, ir::Value border);
// Applies the format alone.
ir::Texel encode(ir::Builder& b, const ImageFormat& format, ir::Texel channels);

// The packed instructions move up to four dwords of texels, end to end from the lowest bit.
inline constexpr int kStreamBits = 128;
void insert_in_stream(ir::Builder& b, ir::Texel& stream, const ImageFormat& format, unsigned index,
                      const ir::Texel& raw);
ir::Texel extract_from_stream(ir::Builder& b, const ir::Texel& stream, const ImageFormat& format,
                              unsigned index);

}  // namespace shaderd::images
