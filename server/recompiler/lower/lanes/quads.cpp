#include "recompiler/lower/lanes/quads.h"

#include "recompiler/ir/float_mode.h"
#include "recompiler/ir/stage.h"

namespace shaderd::quads {
namespace {

using ir::Op;
using ir::Value;

struct Difference {
  uint32_t to;
  uint32_t from;
  uint32_t slope;
};

constexpr std::array<Difference, 4> kDerivatives{{
    {pattern(1, 1, 3, 3), pattern(0, 0, 2, 2), ir::kAcross},
    {pattern(2, 3, 2, 3), pattern(0, 1, 0, 1), ir::kDown},
    {broadcast(1), broadcast(0), ir::kCoarse | ir::kAcross},
    {broadcast(2), broadcast(0), ir::kCoarse | ir::kDown},
}};

// Vulkan's coarse derivative may come from either row, though a Radeon's is the guest's. Elsewhere the
// guest's own reads of the quad are cheapest, if the quad is sure to be together for them. Otherwise the
// first row's fine derivative reaches the second as its difference from zero.
Value derivative(Lowering& lowering, uint32_t slope, Value x) {
  ir::Builder& b = lowering.b;
  if ((slope & ir::kCoarse) == 0 || lowering.host.fast_math || lowering.use(Feature::RadeonInstructions))
    return b.derivative({slope}, x);
  if (lowering.has(Feature::FragmentSubgroupOperations) && lowering.has(Feature::MaximalReconvergence))
    return {};
  const uint32_t along = slope & ir::kDown;
  const uint32_t other = along ^ ir::kDown;
  const Value position = b.load_input({ir::Port::built_in(spv::BuiltInFragCoord).at(other).imm()}, 0);
  const Value first = b.equal(b.bit_and(b.float_to_u(position), 1), 0);
  return b.derivative({other}, b.select(first, b.fnegate(b.derivative({along}, x)), 0.0F));
}

}  // namespace

Value as_derivative(Lowering& lowering, const ir::Inst& difference) {
  ir::Builder& b = lowering.b;
  const ir::Inst to = b[difference.args[0]];
  const ir::Inst from = b[difference.args[1]];
  if (to.op != Op::QuadRead || from.op != Op::QuadRead || to.args != from.args ||
      static_cast<fp::Width>(difference.imm) != fp::Width::Single ||
      (b.constant_of(difference.args[2]).value_or(~0U) & fp::kSingle.rounding()) != 0)
    return {};
  for (const Difference& known : kDerivatives) {
    if (known.to == to.imm && known.from == from.imm) return derivative(lowering, known.slope, to.args[0]);
    if (known.to != from.imm || known.from != to.imm) continue;
    const Value opposite = derivative(lowering, known.slope, to.args[0]);
    return opposite ? b.fsub(0.0F, opposite) : opposite;
  }
  return {};
}

// A neighbour differs where the derivative is not zero. Unlike a subgroup operation, that needs no feature.
Value any(ir::Builder& b, Value lanes) {
  for (const uint32_t slope : {ir::kAcross, ir::kDown})
    lanes = b.logical_or(lanes,
                         b.logical_not(b.fequal(b.derivative({slope}, b.select(lanes, 1.0F, 0.0F)), 0.0F)));
  return lanes;
}

void spell_out_repeated_derivatives(ir::Function& function, const VariantContext& context) {
  if (!context.has(Quirk::RepeatedDerivative) || !context.has(Feature::FragmentSubgroupOperations)) return;
  const uint8_t lanes_branch_apart = context.variant.wave_model == WaveModel::OneLane ? 1 : 0;
  ir::ValueMap<uint8_t> depends_on_path;
  depends_on_path.reset(function.size());
  std::array<bool, kDerivatives.size()> is_taken{};
  for (BlockId block = 0; block < function.graph().size(); ++block) {
    for (const Value phi : function.phis(block)) depends_on_path[phi] = lanes_branch_apart;
    Value previous;
    for (const Value value : function.body(block)) {
      const ir::Inst inst = function[value];
      // The writer puts a branch round what is predicated.
      depends_on_path[value] = inst.is(ir::kPredicated) && inst.args[0] != ir::kTrue ? 1 : 0;
      for (const Value operand : inst.args) depends_on_path[value] |= depends_on_path[operand];
      if (inst.op == Op::Derivative && std::exchange(is_taken[inst.imm], true) &&
          depends_on_path[value] != 0) {
        const Difference& known = *std::ranges::find(kDerivatives, inst.imm, &Difference::slope);
        const auto read = [&](uint32_t lanes) {
          return previous = function.insert(block, previous, Op::QuadRead, ir::Type::Word, inst.args, lanes);
        };
        function.redefine(value, Op::FSub, {read(known.to), read(known.from)});
      }
      previous = value;
    }
  }
}

}  // namespace shaderd::quads
