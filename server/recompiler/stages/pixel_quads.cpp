#include "recompiler/stages/pixel_quads.h"

#include "recompiler/float/mode.h"
#include "recompiler/ir/slope.h"

namespace shaderd::quads {
namespace {

using ir::Op;
using ir::Value;
using spirv::Id;

// Lanes 0 and 1 are a quad's top row.
constexpr uint32_t pattern(uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
  return a | b << 2 | c << 4 | d << 6;
}
constexpr uint32_t broadcast(uint32_t lane) { return pattern(lane, lane, lane, lane); }
constexpr uint32_t kIdentity = pattern(0, 1, 2, 3);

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

// Vulkan's coarse derivative may come from either row. The first row's fine one reaches the second as its
// difference from zero.
Value derivative(Lowering& lowering, uint32_t slope, Value x) {
  ir::Builder& b = lowering.b;
  if ((slope & ir::kCoarse) == 0 || lowering.host.fast_math) return b.derivative({slope}, x);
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
    if (known.to == from.imm && known.from == to.imm)
      return b.fsub(0.0F, derivative(lowering, known.slope, to.args[0]));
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

Id emit_derivative(spirv::Emitter& emitter, const ir::Inst& inst) {
  constexpr std::array kOps{spv::OpDPdxFine, spv::OpDPdyFine, spv::OpDPdxCoarse, spv::OpDPdyCoarse};
  emitter.module().capability(spv::CapabilityDerivativeControl);
  return emitter.op(kOps[inst.imm], emitter.module().float_type(),
                    {emitter.use(inst.args[0], spirv::Class::Float)});
}

Id emit_read(spirv::Emitter& emitter, spirv::Interface& interface, const ir::Inst& inst) {
  spirv::Module& module = emitter.module();
  emitter.context().require(Feature::FragmentSubgroupOperations, "subgroup operations in fragment shaders",
                            "reading another lane of a quad");
  module.capability(spv::CapabilityGroupNonUniformQuad);
  const Id uint = module.uint_type();
  const Id x = emitter.use(inst.args[0]);
  const auto read = [&](spv::Op op, uint32_t operand) {
    return emitter.op(op, uint, {module.uint(spv::ScopeSubgroup), x, module.uint(operand)});
  };
  const uint32_t first_source = inst.imm & 3;
  if (inst.imm == kIdentity) return x;
  if (inst.imm == (kIdentity ^ broadcast(first_source)))
    return read(spv::OpGroupNonUniformQuadSwap, first_source - 1);

  Id result = read(spv::OpGroupNonUniformQuadBroadcast, first_source);
  for (uint32_t source = 0; source < 4; ++source) {
    uint32_t readers = 0;
    for (uint32_t lane = 0; lane < 4; ++lane)
      readers |= (inst.imm >> 2 * lane & 3) == source ? 1U << lane : 0;
    if (readers == 0 || source == first_source) continue;
    const Id lane = emitter.op(spv::OpBitwiseAnd, uint,
                               {interface.load(spv::BuiltInSubgroupLocalInvocationId), module.uint(3)});
    const Id bit = emitter.op(spv::OpBitFieldUExtract, uint, {module.uint(readers), lane, module.uint(1)});
    const Id reads = emitter.op(spv::OpINotEqual, module.bool_type(), {bit, module.uint(0)});
    result =
        emitter.op(spv::OpSelect, uint, {reads, read(spv::OpGroupNonUniformQuadBroadcast, source), result});
  }
  return result;
}

}  // namespace shaderd::quads
