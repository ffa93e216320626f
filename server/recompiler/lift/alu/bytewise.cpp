// Vector operations on the bytes, nibbles or halves of a word: permutes, differences and dot products.

#include "recompiler/lift/alu/operation.h"
#include "recompiler/support/refusal.h"

namespace shaderd::alu {
namespace {

using Parameters = std::array<Value, 4>;
constexpr ir::Type kWord = ir::Type::Word;

Value byte_of(ir::Builder& b, Value low, Value high, Value index) {
  return b.ufield(b.select(b.uless(index, 4), low, high), b.shl(b.bit_and(index, 3), 3), 8);
}

// Selectors 0 to 7 pick a byte, 8 to 11 spread the sign of an odd byte, 12 gives zero and the rest ones.
Value permute(ir::Builder& b, const Parameters& parameters) {
  const auto [high, low, selectors, unused] = parameters;
  Value result = ir::kZero;
  for (unsigned at = 0; at < 32; at += 8) {
    const Value selector = b.ufield(selectors, at, 8);
    const Value picks = b.uless(selector, 8);
    const Value odd = b.bit_or(b.shl(b.bit_and(selector, 3), 1), 1);
    const Value byte = byte_of(b, low, high, b.select(picks, selector, odd));
    const Value ones = b.select(b.uless(selector, 12), b.uless(127, byte), b.not_equal(selector, 12));
    result = b.bit_or(result, b.shl(b.select(picks, byte, b.select(ones, 255, 0)), at));
  }
  return result;
}
constexpr ir::Routine kPermute{"permute_bytes", kWord, {kWord, kWord, kWord}, permute};

Value distance(ir::Builder& b, Value x, Value y) {
  // Vertex shaders add their base vertex this way.
  if (x == ir::kZero || y == ir::kZero) return b.bit_or(x, y);
  const Value larger = b.umax(x, y);
  return b.sub(larger, b.umin(x, y));
}

// With `Masked`, places where the reference is zero do not count.
template <unsigned Width, bool Masked>
Value sum_of_distances(ir::Builder& b, const Parameters& parameters) {
  Value sum = ir::kZero;
  for (unsigned at = 0; at < 32; at += Width) {
    const Value reference = b.ufield(parameters[1], at, Width);
    const Value term = distance(b, b.ufield(parameters[0], at, Width), reference);
    sum = b.add(sum, Masked ? b.select(b.equal(reference, 0), 0, term) : term);
  }
  return sum;
}
constexpr ir::Routine kByteDistance{"byte_distance", kWord, {kWord, kWord}, sum_of_distances<8, false>};
constexpr ir::Routine kMaskedDistance{"masked_distance", kWord, {kWord, kWord}, sum_of_distances<8, true>};

Value accumulate(const Operation& op, Value sum, Value term) {
  return op.b.add(sum, op.clamp ? op.b.umin(term, op.b.bit_not(sum)) : term);
}

// Compares the reference with the four bytes from byte `index` on.
Value window_distance(const Operation& op, const ir::Routine& routine, unsigned index) {
  return op.b.call(routine, (Wide(op.b, op.x) >> 8 * index)[0], op.y);
}

Value packed_window_distances(const Operation& op, const ir::Routine& routine) {
  ir::Builder& b = op.b;
  Wide sums(b, op.z);
  for (unsigned i = 0; i < 4; ++i) {
    const Value sum = b.add(window_distance(op, routine, i), b.ufield(sums[i / 2], i % 2 * 16, 16));
    sums[i / 2] = b.insert_field(sums[i / 2], op.clamp ? b.umin(sum, 0xffff) : sum, i % 2 * 16, 16);
  }
  return sums.value();
}

Value window_distances(const Operation& op) {
  Wide sums(op.b, op.z);
  for (unsigned i = 0; i < 4; ++i) sums[i] = accumulate(op, sums[i], window_distance(op, kMaskedDistance, i));
  return sums.value();
}

// Each byte's mean, rounded up where the third source's byte is odd.
Value average(const Operation& op) {
  ir::Builder& b = op.b;
  const Value different = b.bit_xor(op.x, op.y);
  const Value halved = b.bit_and(b.shr(different, 1), 0x7f7f7f7f);
  const Value rounded_down = b.add(b.bit_and(op.x, op.y), halved);
  return b.add(rounded_down, b.bit_and(b.bit_and(different, op.z), 0x01010101));
}

Value dot_product(const Operation& op, unsigned width) {
  ir::Builder& b = op.b;
  const bool is_signed = shaderd::is_signed(op.info().dst);
  const auto element = [&](Value source, unsigned index) {
    if (width == 16) return b.extract({index}, source);
    return b.emit(is_signed ? ir::Op::SField : ir::Op::UField, {}, source, index * width, width);
  };
  // Only saturation reads the upper word.
  const auto extend = [&](Value word) { return Wide(b, word, is_signed ? b.sar(word, 31) : ir::kZero); };
  Wide sum = extend(op.z);
  for (unsigned i = 0; i < 32 / width; ++i) {
    const Value factor = element(op.x, i);
    sum = sum + extend(b.mul(factor, element(op.y, i)));
  }
  if (!op.clamp) return sum[0];
  const Value limit = is_signed ? b.bit_xor(b.sar(sum[1], 31), 0x7fffffff) : ir::kAllOnes;
  return b.select(b.equal(sum[1], extend(sum[0])[1]), sum[0], limit);
}

}  // namespace

Value bytewise_result(Operation& op) {
  using enum Opcode;
  ir::Builder& b = op.b;
  const Parameters sources{op.x, op.y, op.z};
  switch (op.opcode) {
  case v_perm_b32: return b.constant_of(op.z) ? permute(b, sources) : b.call(kPermute, op.x, op.y, op.z);
  case v_lerp_u8: return average(op);

  case v_sad_u8: return accumulate(op, op.z, b.call(kByteDistance, op.x, op.y));
  case v_sad_hi_u8: return accumulate(op, op.z, b.shl(b.call(kByteDistance, op.x, op.y), 16));
  case v_msad_u8: return accumulate(op, op.z, b.call(kMaskedDistance, op.x, op.y));
  case v_sad_u16: return accumulate(op, op.z, sum_of_distances<16, false>(b, sources));
  case v_sad_u32: return accumulate(op, op.z, distance(b, op.x, op.y));
  case v_qsad_pk_u16_u8: return packed_window_distances(op, kByteDistance);
  case v_mqsad_pk_u16_u8: return packed_window_distances(op, kMaskedDistance);
  case v_mqsad_u32_u8: return window_distances(op);

  case v_dot2_i32_i16:
  case v_dot2_u32_u16: return dot_product(op, 16);
  case v_dot4_i32_i8:
  case v_dot4c_i32_i8:
  case v_dot4_u32_u8: return dot_product(op, 8);
  case v_dot8_i32_i4:
  case v_dot8_u32_u4: return dot_product(op, 4);
  default: refuse(ErrorCode::Internal, "{} is not vector arithmetic", op.info().name);
  }
}

}  // namespace shaderd::alu
