#include <spirv/unified1/GLSL.std.450.h>

#include "common/spirv_extensions.h"
#include "worker/validator/operands.h"

namespace shaderd::validator {
namespace {

using namespace spv;

// A signature has a letter for the result and then one for each operand. These stand for a type with as many
// components as the result:
//   a any      b Boolean      i integer      u unsigned      w 32-bit integer
//   f float    h float of 16 or 32 bits      s 32-bit float
// These for one type:
//   B Boolean    U 32-bit unsigned    2 two of those    4 four of those    P two 32-bit floats    - no result
// And these for an operand:
//   c one Boolean, or one for each component
//   = of the result's type          ^ of the previous operand's type
//   S the constant Subgroup         C Subgroup or Device          D a constant direction in a quad
//   G a group operation, which is followed by the value
//   I a pointer to an input of the result's type
struct Rule {
  uint32_t op;
  std::string_view signature;
  uint32_t capability = CapabilityShader;
  Stages stages = kAnyStage;
};

constexpr Capability kArithmetic = CapabilityGroupNonUniformArithmetic;

constexpr Rule kCore[] = {
    {OpCopyObject, "a="},
    {OpSelect, "ac=="},
    {OpIAdd, "i=="},
    {OpISub, "i=="},
    {OpIMul, "i=="},
    {OpUDiv, "u=="},
    {OpUMod, "u=="},
    {OpNot, "i="},
    {OpBitwiseAnd, "i=="},
    {OpBitwiseOr, "i=="},
    {OpBitwiseXor, "i=="},
    {OpShiftLeftLogical, "i=i"},
    {OpShiftRightLogical, "i=i"},
    {OpShiftRightArithmetic, "i=i"},
    {OpBitCount, "w="},
    {OpBitReverse, "w="},
    {OpBitFieldInsert, "w==UU"},
    {OpBitFieldSExtract, "w=UU"},
    {OpBitFieldUExtract, "w=UU"},
    {OpIEqual, "bi^"},
    {OpINotEqual, "bi^"},
    {OpULessThan, "bi^"},
    {OpULessThanEqual, "bi^"},
    {OpSLessThan, "bi^"},
    {OpSLessThanEqual, "bi^"},
    {OpUGreaterThan, "bi^"},
    {OpSGreaterThan, "bi^"},
    {OpLogicalNot, "b="},
    {OpLogicalAnd, "b=="},
    {OpLogicalOr, "b=="},
    {OpLogicalEqual, "b=="},
    {OpLogicalNotEqual, "b=="},
    {OpFNegate, "f="},
    {OpFAdd, "f=="},
    {OpFSub, "f=="},
    {OpFMul, "f=="},
    {OpFDiv, "f=="},
    {kOpFma, "f===", kCapabilityFma},
    {OpIsNan, "bf"},
    {OpFOrdEqual, "bf^"},
    {OpFOrdLessThan, "bf^"},
    {OpFOrdLessThanEqual, "bf^"},
    {OpConvertFToS, "if"},
    {OpConvertFToU, "uf"},
    {OpConvertSToF, "fi"},
    {OpConvertUToF, "fi"},
    {OpDPdxFine, "s=", CapabilityDerivativeControl, kFragment},
    {OpDPdyFine, "s=", CapabilityDerivativeControl, kFragment},
    {OpDPdxCoarse, "s=", CapabilityDerivativeControl, kFragment},
    {OpDPdyCoarse, "s=", CapabilityDerivativeControl, kFragment},
    {OpDemoteToHelperInvocation, "-", CapabilityDemoteToHelperInvocation, kFragment},
    {OpEmitVertex, "-", CapabilityGeometry, kGeometry},
    {OpReadClockKHR, "2C", CapabilityShaderClockKHR},
    {OpGroupNonUniformAny, "BSB", CapabilityGroupNonUniformVote},
    {OpGroupNonUniformAll, "BSB", CapabilityGroupNonUniformVote},
    {OpGroupNonUniformBallot, "4SB", CapabilityGroupNonUniformBallot},
    {OpGroupNonUniformInverseBallot, "BS4", CapabilityGroupNonUniformBallot},
    {OpGroupNonUniformBallotFindMSB, "US4", CapabilityGroupNonUniformBallot},
    {OpGroupNonUniformBroadcast, "aS=U", CapabilityGroupNonUniformBallot},
    {OpGroupNonUniformBroadcastFirst, "aS=", CapabilityGroupNonUniformBallot},
    {OpGroupNonUniformShuffle, "aS=U", CapabilityGroupNonUniformShuffle},
    {OpGroupNonUniformShuffleXor, "aS=U", CapabilityGroupNonUniformShuffle},
    {OpGroupNonUniformShuffleUp, "aS=U", CapabilityGroupNonUniformShuffleRelative},
    {OpGroupNonUniformShuffleDown, "aS=U", CapabilityGroupNonUniformShuffleRelative},
    {OpGroupNonUniformQuadBroadcast, "aS=U", CapabilityGroupNonUniformQuad},
    {OpGroupNonUniformQuadSwap, "aS=D", CapabilityGroupNonUniformQuad},
    {OpGroupNonUniformIAdd, "iSG", kArithmetic},
    {OpGroupNonUniformIMul, "iSG", kArithmetic},
    {OpGroupNonUniformUMin, "uSG", kArithmetic},
    {OpGroupNonUniformUMax, "uSG", kArithmetic},
    {OpGroupNonUniformSMin, "iSG", kArithmetic},
    {OpGroupNonUniformSMax, "iSG", kArithmetic},
    {OpGroupNonUniformBitwiseAnd, "iSG", kArithmetic},
    {OpGroupNonUniformBitwiseOr, "iSG", kArithmetic},
    {OpGroupNonUniformBitwiseXor, "iSG", kArithmetic},
    {OpGroupNonUniformFAdd, "fSG", kArithmetic},
    {OpGroupNonUniformFMin, "fSG", kArithmetic},
    {OpGroupNonUniformFMax, "fSG", kArithmetic},
};

constexpr Rule kGlsl[] = {
    {GLSLstd450UMin, "i=="},
    {GLSLstd450UMax, "i=="},
    {GLSLstd450SMin, "i=="},
    {GLSLstd450SMax, "i=="},
    {GLSLstd450SAbs, "i="},
    {GLSLstd450FindILsb, "w="},
    {GLSLstd450FindUMsb, "w="},
    {GLSLstd450FindSMsb, "w="},
    {GLSLstd450FAbs, "f="},
    {GLSLstd450Floor, "f="},
    {GLSLstd450Ceil, "f="},
    {GLSLstd450Trunc, "f="},
    {GLSLstd450RoundEven, "f="},
    {GLSLstd450Fract, "f="},
    {GLSLstd450Sqrt, "f="},
    {GLSLstd450InverseSqrt, "f="},
    {GLSLstd450Sin, "h="},
    {GLSLstd450Cos, "h="},
    {GLSLstd450Exp2, "h="},
    {GLSLstd450Log2, "h="},
    {GLSLstd450FMin, "f=="},
    {GLSLstd450FMax, "f=="},
    {GLSLstd450NMin, "f=="},
    {GLSLstd450NMax, "f=="},
    {GLSLstd450FClamp, "f==="},
    {GLSLstd450NClamp, "f==="},
    {GLSLstd450Fma, "f==="},
    {GLSLstd450Ldexp, "f=w"},
    {GLSLstd450PackHalf2x16, "UP"},
    {GLSLstd450UnpackHalf2x16, "PU"},
    {GLSLstd450InterpolateAtCentroid, "sI", CapabilityInterpolationFunction, kFragment},
    {GLSLstd450InterpolateAtSample, "sIU", CapabilityInterpolationFunction, kFragment},
};

// For each opcode, its rule's place plus one.
template <size_t kOpcodes>
constexpr auto index_of(std::span<const Rule> rules) {
  std::array<uint8_t, kOpcodes> places{};
  for (size_t place = 0; place < rules.size(); ++place)
    places.at(rules[place].op) = static_cast<uint8_t>(place + 1);
  return places;
}

constexpr auto kCorePlaces = index_of<OpDemoteToHelperInvocation + 1>(kCore);
constexpr auto kGlslPlaces = index_of<GLSLstd450Count>(kGlsl);

const Rule* find(std::span<const Rule> rules, std::span<const uint8_t> places, uint32_t op) {
  return op < places.size() && places[op] != 0 ? &rules[places[op] - 1] : nullptr;
}

bool fits(char letter, Shape shape, uint32_t count) {
  switch (letter) {
  case 'B': return shape == kBool;
  case 'U': return shape == kUint;
  case '2': return shape == kUint.times(2);
  case '4': return shape == kUint.times(4);
  case 'P': return shape == kFloat.times(2);
  case 'a': return shape.count == count;
  case 'b': return shape == kBool.times(count);
  case 'c': return shape == kBool || shape == kBool.times(count);
  case 'i': return shape.count == count && shape.is_integer();
  case 'u': return shape.count == count && shape.kind == Shape::Uint;
  case 'w': return shape.is_integer32(count);
  case 'f': return shape.count == count && shape.kind == Shape::Float;
  case 'h': return shape.count == count && shape.kind == Shape::Float && shape.bits <= 32;
  case 's': return shape == kFloat.times(count);
  default: return false;
  }
}

void check_group_operation(Shape result, Operands& operands) {
  require(operands.in.operand() <= GroupOperationExclusiveScan, "a reduction or a scan");
  operands.expect(result);
}

void check_operands(const Rule& rule, Shape result, Operands& operands) {
  Module& module = operands.module;
  module.need(rule.capability);
  module.need_stage(rule.stages);
  require(rule.signature[0] == '-' || fits(rule.signature[0], result, result.count),
          "a result of another type");
  Shape previous;
  for (const char letter : rule.signature.substr(1)) {
    switch (letter) {
    case '=': operands.expect(result); break;
    case '^': operands.expect(previous); break;
    case 'S': require(operands.literal() == ScopeSubgroup, "the subgroup's scope"); break;
    case 'C': require(is_one_of(operands.literal(), {ScopeSubgroup, ScopeDevice}), "a clock's scope"); break;
    case 'D': require(operands.literal() <= 2, "a direction"); break;
    case 'G': check_group_operation(result, operands); break;
    case 'I': {
      const Type& pointer = operands.typed(Type::Pointer);
      require(pointer.storage == StorageClassInput && module.shape(pointer.element) == result, "an input");
      break;
    }
    default:
      previous = operands.simple();
      require(fits(letter, previous, result.count), "an operand of another type");
    }
  }
}

}  // namespace

bool check_by_signature(uint32_t op, Operands& operands) {
  if (op == OpExtInst) {
    const Shape result = operands.result();
    require(operands.module[operands.in.operand()].role == Definition::Import, "GLSL's instructions");
    const Rule* rule = find(kGlsl, kGlslPlaces, operands.in.operand());
    require(rule != nullptr, "an instruction of the subset");
    check_operands(*rule, result, operands);
    return true;
  }
  const Rule* rule = find(kCore, kCorePlaces, op);
  if (rule != nullptr)
    check_operands(*rule, rule->signature[0] == '-' ? Shape{} : operands.result(), operands);
  return rule != nullptr;
}

}  // namespace shaderd::validator
