#include "recompiler/plan/scratch.h"

#include "common/buffer_descriptor.h"
#include "recompiler/ir/memory.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

// `is_scratch` takes an access's handle.
void redirect_accesses(ir::Function& function, auto is_scratch) {
  const Vector<Value> accesses = function.find_all([&](const ir::Inst& inst) {
    return ir::is_access(inst.op) && ir::Access::from(inst.imm).conversion == ir::Conversion::None &&
           is_scratch(function[inst.args[1]]);
  });
  if (accesses.empty()) return;
  const Value scratch = function.insert_after(ir::kZero, Op::Space, ir::Type::Handle, {},
                                              static_cast<uint32_t>(ir::MemorySpace::Scratch));
  for (const Value value : accesses) {
    ir::Inst inst = function[value];
    inst.args[1] = scratch;
    function.redefine(value, ir::access_op(Op::LoadPrivate, ir::direction_of(inst.op)), inst.args, inst.imm);
  }
}

}  // namespace

void use_scratch_for_built_buffers(ir::Function& function, const ShaderInfo& shader) {
  redirect_accesses(function, [&](const ir::Inst& handle) {
    const auto use = ir::DescriptorUse::from(handle.imm);
    if (handle.op != Op::Descriptor ||
        (use.uses & (kBufferMayBeScratch | kBufferIndexed)) != kBufferMayBeScratch)
      return false;
    const auto known = [&](int word) { return function.constant_of(function[handle.args[0]].args[word]); };
    const std::array words{0U, known(1).value_or(~0U), 0U, known(3).value_or(0)};
    const BufferDescriptor v{words};
    return use.kind == ResourceKind::Buffer && v.swizzled() && v.adds_lane() &&
           v.index_stride() == shader.wave_size;
  });
}

void use_scratch_for_resources(ir::Function& function, Plan& plan, std::span<const uint32_t> resources) {
  for (const uint32_t index : resources) plan.resources[index].use.flags |= kBufferTakenAsScratch;
  redirect_accesses(function, [&](const ir::Inst& handle) {
    return handle.op == Op::Resource && std::ranges::count(resources, handle.imm) != 0;
  });
}

}  // namespace shaderd
