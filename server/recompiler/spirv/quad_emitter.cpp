#include "recompiler/spirv/quad_emitter.h"

#include "recompiler/lower/lanes/quads.h"

namespace shaderd::spirv {

Id emit_derivative(Emitter& emitter, const ir::Inst& inst) {
  constexpr std::array kOps{spv::OpDPdxFine, spv::OpDPdyFine, spv::OpDPdxCoarse, spv::OpDPdyCoarse};
  emitter.module().capability(spv::CapabilityDerivativeControl);
  return emitter.op(kOps[inst.imm], emitter.module().float_type(), {emitter.use(inst.args[0], Class::Float)});
}

Id emit_quad_read(Emitter& emitter, Interface& interface, const ir::Inst& inst) {
  Module& module = emitter.module();
  emitter.context().require(Feature::FragmentSubgroupOperations, "subgroup operations in fragment shaders",
                            "reading another lane of a quad");
  module.capability(spv::CapabilityGroupNonUniformQuad);
  const Id uint = module.uint_type();
  const Id x = emitter.use(inst.args[0]);
  const auto read = [&](spv::Op op, uint32_t operand) {
    return emitter.op(op, uint, {module.uint(spv::ScopeSubgroup), x, module.uint(operand)});
  };
  constexpr uint32_t kIdentity = quads::pattern(0, 1, 2, 3);
  const uint32_t first_source = inst.imm & 3;
  if (inst.imm == kIdentity) return x;
  if (inst.imm == (kIdentity ^ quads::broadcast(first_source)))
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

}  // namespace shaderd::spirv
