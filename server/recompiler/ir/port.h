#pragma once

#include <bit>
#include <cstdint>
#include <spirv/unified1/spirv.hpp>

#include "common/image_shape.h"

namespace shaderd::ir {

// An input or output of a module, and one component of it. Ports that differ only in `component` are the
// same variable. The stage has to require the features that a port needs; the writer declares the rest.
struct Port {
  enum class Interpolation : uint8_t { Perspective, Linear, Flat };
  enum class Sampling : uint8_t { Centre, Centroid, Sample };
  // The last two are arrays, whose sizes are in VariantContext. In a fragment shader, PerVertex gives the
  // values at the primitive's vertices.
  enum class Rate : uint8_t { Single, PerPatch, PerVertex, PerPrimitive };

  uint32_t number : 13 = 0;  // the location, or a spv::BuiltIn
  bool is_built_in : 1 = false;
  uint32_t component : 3 = 0;
  // The components of a location, or the elements of ClipDistance and CullDistance.
  uint32_t length : 4 = 4;
  NumberClass number_class : 2;  // of a location
  uint32_t blend_index : 1 = 0;
  Interpolation interpolation : 2;
  Sampling sampling : 2;
  Rate rate : 2;
  uint32_t unused : 2 = 0;

  static constexpr Port location(uint32_t location, NumberClass number_class = NumberClass::Float) {
    return Port{.number = location, .number_class = number_class};
  }
  static constexpr Port built_in(spv::BuiltIn built_in, uint32_t length = 4) {
    return Port{
        .number = built_in, .is_built_in = true, .length = length, .number_class = NumberClass::Float};
  }
  constexpr Port at(uint32_t index) const {
    Port port = *this;
    port.component = index;
    return port;
  }
  constexpr Port with(Rate other) const {
    Port port = *this;
    port.rate = other;
    return port;
  }
  constexpr bool is(spv::BuiltIn built_in) const { return is_built_in && number == built_in; }
  constexpr bool is_arrayed() const { return rate >= Rate::PerVertex; }

  static Port from(uint32_t imm) { return std::bit_cast<Port>(imm); }
  uint32_t imm() const { return std::bit_cast<uint32_t>(*this); }
};

}  // namespace shaderd::ir
