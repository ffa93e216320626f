#pragma once

#include <optional>
#include <vector>

#include "common/stage.h"
#include "recompiler/ir/function.h"
#include "recompiler/ir/port.h"

namespace shaderd {

// An output of the stage before the rasteriser, on its way through a companion.
struct Varying {
  ir::Port port;
  ir::Type type;
  bool flat = false;
  // Where the last companion stores it.
  ir::Port output = port;
};

// The position, and then all else but the built-in layer and viewport.
inline std::vector<Varying> varyings_of(const Linkage& writes) {
  using ir::Port;
  using ir::Type;
  std::vector<Varying> varyings{{Port::built_in(spv::BuiltInPosition), Type::Vector4}};
  for (uint32_t location = 0; location < kParameters; ++location) {
    const ParameterSlot slot = writes.slots[location];
    if (writes.has(location))
      varyings.push_back(
          {Port::location(location), Type::Vector4, slot.flat || slot.part == ParameterPart::Route});
  }
  if (writes.point_size) varyings.push_back({Port::built_in(spv::BuiltInPointSize), Type::Word});
  for (uint32_t i = 0; i < writes.clip_distances; ++i)
    varyings.push_back({Port::built_in(spv::BuiltInClipDistance, writes.clip_distances).at(i), Type::Word});
  for (uint32_t i = 0; i < writes.cull_distances; ++i)
    varyings.push_back({Port::built_in(spv::BuiltInCullDistance, writes.cull_distances).at(i), Type::Word});
  return varyings;
}

// Where the layer and the viewport go if a geometry module follows.
inline std::optional<uint32_t> route_location(const Linkage& linkage) {
  for (uint32_t location = 0; location < kParameters; ++location) {
    if (linkage.has(location) && linkage.slots[location].part == ParameterPart::Route) return location;
  }
  return std::nullopt;
}

}  // namespace shaderd
