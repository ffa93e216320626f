#include "recompiler/stages/factors.h"

#include "recompiler/ir/port.h"
#include "recompiler/lift/stages/tessellator.h"

namespace shaderd {
namespace {

using ir::Port;
using ir::Value;

constexpr Port kOuter = Port::built_in(spv::BuiltInTessLevelOuter).with(Port::Rate::PerPatch);
constexpr Port kInner = Port::built_in(spv::BuiltInTessLevelInner).with(Port::Rate::PerPatch);

// In the ring's order. Isolines have the segments of each line first, and then the count of lines.
constexpr std::array kIsolineLevels{kOuter.at(1), kOuter.at(0)};
constexpr std::array kTriangleLevels{kOuter.at(0), kOuter.at(1), kOuter.at(2), kInner.at(0)};
constexpr std::array kQuadLevels{kOuter.at(0), kOuter.at(1), kOuter.at(2),
                                 kOuter.at(3), kInner.at(0), kInner.at(1)};

std::span<const Port> levels_of(Tessellator::Domain domain) {
  if (domain == Tessellator::Domain::Isolines) return kIsolineLevels;
  if (domain == Tessellator::Domain::Triangles) return kTriangleLevels;
  return kQuadLevels;
}

// An outer factor that is not positive culls its patch, so it is not clamped.
Value level_of(Lowering& lowering, Value factor, Port level) {
  ir::Builder& b = lowering.b;
  const Value clamped = limit_factor(b, lowering.shader.tessellator, factor,
                                     static_cast<float>(lowering.host.target.tessellation.max_level));
  if (clamped == factor) return factor;

  const bool is_inner = level.is(spv::BuiltInTessLevelInner);
  const Value least = is_inner ? level_of(lowering, b.value_of(1.0F), kOuter) : ir::kZero;
  return b.select(is_positive_factor(b, factor), clamped, least);
}

}  // namespace

void lower_factors(Lowering& lowering, const ir::Inst& inst) {
  ir::Builder& b = lowering.b;
  const auto [lanes, offset, factors, unused] = inst.args;
  const std::span<const Port> levels = levels_of(lowering.shader.tessellator.domain);
  for (uint32_t level = 0; level < levels.size(); ++level) {
    Value written = ir::kFalse;
    Value factor = b.extract({0}, factors);
    for (uint32_t word = 0; word < components_of(b[factors].type) && word <= level; ++word) {
      const Value here = b.equal(b.shr(offset, 2), level - word);
      written = b.logical_or(written, here);
      factor = b.select(here, b.extract({word}, factors), factor);
    }
    written = b.logical_and(lanes, written);
    if (written != ir::kFalse)
      b.store_output({levels[level].imm()}, written, 0, level_of(lowering, factor, levels[level]));
  }
}

}  // namespace shaderd
