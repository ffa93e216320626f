#pragma once

#include <cstdint>
#include <spirv/unified1/spirv.hpp>

#include "common/image_shape.h"
#include "recompiler/ir/immediate.h"

namespace shaderd::ir {

// An input or output of a module, and one component of it. Ports that differ only in `component` are the
// same variable. The stage has to require the features that a port needs; the writer declares the rest.
struct Port : Immediate<Port> {
  enum class Interpolation : uint8_t { Perspective, Linear, Flat };
  enum class Sampling : uint8_t { Centre, Centroid, Sample };
  // The last two are arrays, whose sizes are in VariantContext. In a fragment shader, PerVertex gives the
  // values at the primitive's vertices.
  enum class Rate : uint8_t { Single, PerPatch, PerVertex, PerPrimitive };

  uint32_t number = 0;  // the location, or a spv::BuiltIn
  bool is_built_in = false;
  uint32_t component = 0;
  // The components of a location, or the elements of ClipDistance and CullDistance.
  uint32_t length = 4;
  NumberClass number_class = NumberClass::Float;  // of a location
  bool second_source = false;                     // of dual-source blending
  Interpolation interpolation = Interpolation::Perspective;
  Sampling sampling = Sampling::Centre;
  Rate rate = Rate::Single;

  constexpr void each_field(auto visit) {
    visit("built_in", is_built_in, 1), visit("number", number, 13), visit("component", component, 3);
    visit("length", length, 4), visit("class", number_class, 2), visit("second_source", second_source, 1);
    visit("interpolation", interpolation, 2), visit("sampling", sampling, 2), visit("rate", rate, 2);
  }

  static constexpr Port location(uint32_t location, NumberClass number_class = NumberClass::Float) {
    return Port{.number = location, .number_class = number_class};
  }
  static constexpr Port built_in(spv::BuiltIn built_in, uint32_t length = 4) {
    return Port{.number = built_in, .is_built_in = true, .length = length};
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
};

}  // namespace shaderd::ir
