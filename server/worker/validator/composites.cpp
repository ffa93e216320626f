#include "worker/validator/operands.h"

namespace shaderd::validator {
namespace {

using namespace spv;

void check_construct(Operands& operands) {
  const Shape result = operands.result();
  require(result.count > 1, "a vector");
  uint32_t count = 0;
  while (operands.in.has_operand()) {
    const Shape part = operands.simple();
    require(part.count < result.count && part.times(result.count) == result, "parts of the vector");
    count += part.count;
  }
  require(count == result.count, "all of the vector's components");
}

void check_extract(Operands& operands) {
  const Id result = operands.result_type();
  Id type = operands.value().type;
  do {
    const Type& composite = operands.module.type(type);
    require(operands.in.operand() < composite.length, "an index within the composite");
    type = composite.element;
  } while (operands.in.has_operand());
  require(type == result && operands.module.shape(result).is_computable(), "the part's type");
}

void check_shuffle(Operands& operands) {
  const Shape result = operands.result();
  const Shape first = operands.simple();
  const Shape second = operands.simple();
  for (const Shape vector : {result, first, second})
    require(vector.count > 1 && vector.times(result.count) == result, "vectors of one scalar type");
  for (uint32_t n = 0; n < result.count; ++n)
    require(operands.in.operand() < uint32_t{first.count} + second.count, "a component of either vector");
}

void check_bitcast(Operands& operands) {
  const Id type = operands.result_type();
  const Shape result = operands.module.shape(type);
  const Shape source = operands.simple();
  if (operands.module.type(type).storage == StorageClassPhysicalStorageBuffer)
    return require(source == kUint.times(2), "an address");
  require(
      result.is_number() && result.is_computable() && source.is_number() && source.bytes() == result.bytes(),
      "numbers of one size");
}

// These are all that may read or make a value that is only for storage.
void check_width_change(uint32_t op, Operands& operands) {
  const Shape result = operands.module.shape(operands.result_type());
  const Shape source = operands.value().shape;
  const bool kinds_suit =
      op == OpFConvert
          ? result.kind == Shape::Float && source.kind == Shape::Float
          : source.is_integer() && (op == OpSConvert ? result.is_integer() : result.kind == Shape::Uint);
  require(kinds_suit && result.count == source.count && result.bits != source.bits,
          "a change of width alone");
}

}  // namespace

bool check_composite(uint32_t op, Operands& operands) {
  switch (op) {
  case OpCompositeConstruct: check_construct(operands); break;
  case OpCompositeExtract: check_extract(operands); break;
  case OpVectorShuffle: check_shuffle(operands); break;
  case OpVectorExtractDynamic: {
    const Shape result = operands.result();
    const Shape vector = operands.simple();
    require(vector.count > 1 && vector.times(1) == result, "a vector of the result's type");
    operands.expect_integers();
    break;
  }
  case OpIAddCarry:
  case OpISubBorrow:
  case OpUMulExtended:
  case OpSMulExtended:
    operands.module.type(operands.result_type(), Type::Pair);
    operands.expect(kUint);
    operands.expect(kUint);
    break;
  case OpBitcast: check_bitcast(operands); break;
  case OpUConvert:
  case OpSConvert:
  case OpFConvert: check_width_change(op, operands); break;
  default: return false;
  }
  return true;
}

}  // namespace shaderd::validator
