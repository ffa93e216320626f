#include <bit>

#include "worker/validator/operands.h"

namespace shaderd::validator {
namespace {

using namespace spv;

constexpr uint32_t kAcquire = MemorySemanticsAcquireMask, kRelease = MemorySemanticsReleaseMask,
                   kAnyOrder = kAcquire | kRelease | MemorySemanticsAcquireReleaseMask;
constexpr uint32_t kAnyMemory = uint32_t{MemorySemanticsUniformMemoryMask} |
                                MemorySemanticsWorkgroupMemoryMask | MemorySemanticsImageMemoryMask;

void check_access_chain(Operands& operands) {
  constexpr size_t kMostIndices = 255;
  Module& module = operands.module;
  const Type& result = module.type(operands.result_type(), Type::Pointer);
  const Type& base = operands.typed(Type::Pointer);
  Id type = base.element;
  for (size_t indices = 1; operands.in.has_operand(); ++indices) {
    const Type& composite = module.type(type);
    require(composite.element != 0 && indices <= kMostIndices, "a composite");
    const Definition& index = operands.value();
    require(index.shape == kUint, "an unsigned index");
    require(composite.form != Type::Block || (index.role == Definition::Literal && index.detail == 0),
            "the block's member");
    type = composite.element;
  }
  require(result.element == type && result.storage == base.storage, "a pointer to the part");
}

void check_memory_operands(const Type& pointer, Operands& operands) {
  const uint32_t mask = operands.in.has_operand() ? operands.in.operand() : 0;
  const bool aligned = (mask & MemoryAccessAlignedMask) != 0;
  require((mask & ~(MemoryAccessVolatileMask | MemoryAccessAlignedMask)) == 0, "Volatile or Aligned");
  require(aligned == (pointer.storage == StorageClassPhysicalStorageBuffer), "an alignment for each address");
  if (!aligned) return;
  const uint32_t alignment = operands.in.operand();
  require(std::has_single_bit(alignment) &&
              alignment >= operands.module.type(pointer.element).innermost.bits / 8U,
          "a scalar's alignment");
}

void check_load(Operands& operands) {
  Module& module = operands.module;
  const Id result = operands.result_type();
  const Type& pointer = operands.typed(Type::Pointer);
  const Type::Form form = module.type(result).form;
  require(pointer.element == result, "the pointee's type");
  require(is_one_of(form, {Type::Simple, Type::Array, Type::Image, Type::Sampler}) ||
              (form == Type::Block && pointer.storage == StorageClassPushConstant),
          "a type that can be loaded");
  require(pointer.storage != StorageClassImage &&
              !(pointer.storage == StorageClassOutput && module.stage == kMesh),
          "readable memory");
  check_memory_operands(pointer, operands);
}

void check_store(Operands& operands) {
  const Type& pointer = operands.typed(Type::Pointer);
  require(is_one_of(pointer.storage,
                    {StorageClassStorageBuffer, StorageClassPhysicalStorageBuffer, StorageClassWorkgroup,
                     StorageClassPrivate, StorageClassFunction, StorageClassOutput}),
          "writable memory");
  const Definition& value = operands.value();
  require(value.type == pointer.element && value.shape.kind != Shape::None,
          "a simple value of the pointee's type");
  check_memory_operands(pointer, operands);
}

void check_array_length(Operands& operands) {
  Module& module = operands.module;
  require(operands.result() == kUint, "an unsigned result");
  const Type& pointer = operands.typed(Type::Pointer);
  const Type& array = module.type(module.type(pointer.element, Type::Block).element, Type::StridedArray);
  require(pointer.storage == StorageClassStorageBuffer && array.length == 0 && operands.in.operand() == 0,
          "a buffer's runtime array");
}

// Reads a memory scope and its semantics, and returns those.
uint32_t check_ordering(uint32_t orders, Operands& operands) {
  const uint32_t scope = operands.literal();
  const uint32_t semantics = operands.literal();
  if (scope == ScopeWorkgroup) operands.module.need_stage(kWorkgroups);
  if (scope == ScopeSubgroup) operands.module.need(CapabilityGroupNonUniform);
  require(is_one_of(scope, {ScopeDevice, ScopeWorkgroup, ScopeSubgroup}) ||
              (scope == ScopeInvocation && semantics == 0),
          "a memory scope");
  require(semantics == 0 || ((semantics & ~(orders | kAnyMemory)) == 0 &&
                             std::has_single_bit(semantics & orders) && (semantics & kAnyMemory) != 0),
          "one order for some memory, or neither");
  return semantics;
}

void check_atomic(uint32_t op, Operands& operands) {
  Module& module = operands.module;
  const Id result = op == OpAtomicStore ? 0 : operands.result_type();
  const Type& pointer = operands.typed(Type::Pointer);
  const Shape shape = module.shape(pointer.element);
  require(op == OpAtomicStore || result == pointer.element, "the pointee's type");
  require(shape.is_integer() && shape.count == 1 && shape.bits >= 32, "an integer of 32 or 64 bits");
  if (shape.bits == 64) module.need(CapabilityInt64Atomics);
  require(is_one_of(pointer.storage, {StorageClassStorageBuffer, StorageClassPhysicalStorageBuffer,
                                      StorageClassWorkgroup, StorageClassImage}),
          "shared memory");
  check_ordering(op == OpAtomicLoad ? kAcquire : op == OpAtomicStore ? kRelease : kAnyOrder, operands);
  if (op == OpAtomicCompareExchange) {
    require(operands.literal() == MemorySemanticsMaskNone, "no order for a failed comparison");
    operands.expect(shape);
  }
  if (op != OpAtomicLoad) operands.expect(shape);
}

void check_control_barrier(Operands& operands) {
  const uint32_t scope = operands.literal();
  require(scope == ScopeWorkgroup || scope == ScopeSubgroup, "an execution scope");
  if (scope == ScopeWorkgroup) operands.module.need_stage(kWorkgroups | kControl);
  check_ordering(kAnyOrder, operands);
}

void check_mesh_counts(Operands& operands) {
  operands.module.need_stage(kMesh);
  for (const ExecutionMode limit : {ExecutionModeOutputVertices, ExecutionModeOutputPrimitivesEXT}) {
    const Definition& count = operands.value();
    require(count.shape == kUint &&
                (count.role != Definition::Literal || count.detail <= operands.module.mode(limit)),
            "a count within the declared one");
  }
}

}  // namespace

bool check_memory(uint32_t op, Operands& operands) {
  Module& module = operands.module;
  switch (op) {
  case OpAccessChain: check_access_chain(operands); break;
  case OpLoad: check_load(operands); break;
  case OpStore: check_store(operands); break;
  case OpArrayLength: check_array_length(operands); break;
  case OpConvertUToPtr:
    require(module.type(operands.result_type()).storage == StorageClassPhysicalStorageBuffer,
            "a physical pointer");
    operands.expect({Shape::Uint, 64, 1});
    break;
  case OpAtomicLoad:
  case OpAtomicStore:
  case OpAtomicExchange:
  case OpAtomicCompareExchange:
  case OpAtomicIAdd:
  case OpAtomicISub:
  case OpAtomicSMin:
  case OpAtomicUMin:
  case OpAtomicSMax:
  case OpAtomicUMax:
  case OpAtomicAnd:
  case OpAtomicOr:
  case OpAtomicXor: check_atomic(op, operands); break;
  case OpControlBarrier: check_control_barrier(operands); break;
  case OpMemoryBarrier: require(check_ordering(kAnyOrder, operands) != 0, "an order"); break;
  case OpBeginInvocationInterlockEXT:
  case OpEndInvocationInterlockEXT:
    require(module.modes.contains(ExecutionModePixelInterlockOrderedEXT) ||
                module.modes.contains(ExecutionModeSampleInterlockOrderedEXT),
            "an interlock's execution mode");
    break;
  case OpSetMeshOutputsEXT: check_mesh_counts(operands); break;
  default: return false;
  }
  return true;
}

}  // namespace shaderd::validator
