#pragma once

#include <array>

#include "common/image_format.h"
#include "recompiler/ir/builder.h"

// Converts between the bits of a unified format and the values in registers. A format that is constant
// folds to just its own code.
namespace shaderd {

using Words = std::array<ir::Value, 4>;

struct ElementLayout {
  Words widths;        // from the lowest bits up; zero past the last channel
  ir::Value encoding;  // an ImageFormat::Encoding, up to Float

  // A format that a buffer cannot have has no channels.
  static ElementLayout of_buffer(ir::Builder& b, ir::Value format);
  static ElementLayout of(ir::Builder& b, const ImageFormat& format);

  ir::Value bits(ir::Builder& b) const;
  ir::Value is_integer(ir::Builder& b) const;
};

// An absent channel reads zero, or one if it is the fourth.
Words decode_element(ir::Builder& b, const ElementLayout& layout, const Words& dwords);
Words encode_element(ir::Builder& b, const ElementLayout& layout, const Words& channels);

// `selectors` are the twelve bits of a descriptor. A buffer store gives each channel the first component that
// would load it, or zero.
ir::Value select_component(ir::Builder& b, const ElementLayout& layout, const Words& channels,
                           ir::Value selectors, uint32_t component);
Words place_components(ir::Builder& b, const Words& components, uint32_t count, ir::Value selectors);

// Between a component's 32 bits and its 16 in a D16 instruction. Integers saturate, floats round toward zero,
// and all else rounds to the nearest.
ir::Value narrow_component(ir::Builder& b, const ElementLayout& layout, ir::Value component);
ir::Value widen_component(ir::Builder& b, const ElementLayout& layout, ir::Value half);

}  // namespace shaderd
