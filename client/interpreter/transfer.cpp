#include "interpreter/transfer.h"

#include <cmath>

namespace shaderd::interpreter {
namespace {

Int combine_floats(Mode mode, AtomicOp op, FloatFormat format, Int old, Int data, Int second) {
  const unsigned width = format.width();
  const auto operand = [&](Int bits) {
    const Real value = format.decode(uint64_t(bits));
    return mode.reads_denormals(width) ? value : format.flush(value);
  };
  const Real x = operand(old), y = operand(data);
  if (op == AtomicOp::CompareSwap) return x == y ? second : old;
  if (op == AtomicOp::Add) {
    const Real exact = fused(x, 1, y, Rounding::NearestEven);
    return format.encode(mode.writes_denormals(width) ? exact
                                                      : format.round_flushing(exact, Rounding::NearestEven));
  }
  for (const Int bits : {data, old}) {
    if (format.is_signalling(uint64_t(bits))) return bits | Int{1} << (format.fraction_bits - 1);
  }
  if (std::isnan(x) && std::isnan(y)) return old;
  const bool less = y < x || (x == y && std::signbit(y));
  return format.encode(std::isnan(x) || (!std::isnan(y) && less == (op == AtomicOp::Min)) ? y : x);
}

Int combine_integers(AtomicOp op, Int old, Int data, Int second) {
  using enum AtomicOp;
  switch (op) {
  case Swap: return data;
  case CompareSwap: return old == data ? second : old;
  case Add: return old + data;
  case Sub: return old - data;
  case ReverseSub: return data - old;
  case ClampedSub: return std::max<Int>(old - data, 0);
  case Min: return std::min(old, data);
  case Max: return std::max(old, data);
  case And: return old & data;
  case Or: return old | data;
  case Xor: return old ^ data;
  case Increment: return old >= data ? 0 : old + 1;
  case Decrement: return old == 0 || old > data ? data : old - 1;
  case MaskOr: return (old & ~data) | second;
  case Wrap: return old >= data ? old - data : old + second;
  case ConditionalSwap: break;
  }
  for (const unsigned at : {0, 32}) {
    if (bit(data, at + 31)) old = with_field(old, at, 32, field(data, at, 31));
  }
  return old;
}

// The type in memory.
OperandType element_type(const OpcodeInfo& op) { return op.dst != OperandType::None ? op.dst : op.src[1]; }

}  // namespace

unsigned access_bytes(const Instruction& inst) { return bit_width(element_type(inst.info())) / 8; }

uint64_t aligned(uint64_t address, const Instruction& inst, unsigned size) {
  return address & -uint64_t{inst.info().has(OpFlag::Atomic) ? size : std::min(size, 4U)};
}

Int apply_atomic(const Wave& wave, unsigned lane, AtomicOp op, OperandType type, const Cell& cell, Int data,
                 Int second) {
  const Int old = cell.load();
  const Int result = is_float(type) ? combine_floats(wave.mode, op, FloatFormat::of_width(bit_width(type)),
                                                     old, extend(data, type), second)
                                    : combine_integers(op, extend(old, type), extend(data, type), second);
  wave.store(cell, result, lane);
  return old;
}

Int apply_memory_atomic(const Wave& wave, unsigned lane, AtomicOp op, OperandType type, const Cell& cell,
                        Int data) {
  return apply_atomic(wave, lane, op, type, cell,
                      op == AtomicOp::CompareSwap ? data >> bit_width(type) : data, data);
}

void deliver(Wave& wave, const Instruction& inst, unsigned lane, Int value) {
  if (inst.memory.lds) {
    const uint32_t address = (wave.m0() & 0xffff) + inst.memory.offset + 4 * lane;
    return wave.lds(address & ~3U, 4).store(value);
  }
  const OpcodeInfo& op = inst.info();
  if (op.has(OpFlag::D16)) {
    const unsigned width = op.has(OpFlag::Formatted) ? 16 * op.count() : 16;
    value = with_field(wave.read(inst, inst.dst, lane), op.has(OpFlag::High) ? 16 : 0, width, value);
  }
  wave.write(inst.dst, value, lane);
}

void transfer(Wave& wave, const Instruction& inst, unsigned lane, const Locate& locate) {
  const OpcodeInfo& op = inst.info();
  const unsigned size = access_bytes(inst);
  const Int data = wave.read(inst, inst.data(), lane) >> (op.has(OpFlag::High) ? 16 : 0);
  if (op.has(OpFlag::Atomic)) {
    const Cell cell = locate(0, size);
    const OperandType type = element_type(op);
    const Int old =
        op.encoding == Encoding::Ds
            ? apply_atomic(wave, lane, op.atomic(), type, cell, data, wave.read(inst, inst.data1(), lane))
            : apply_memory_atomic(wave, lane, op.atomic(), type, cell, data);
    return wave.write(inst.dst, old, lane);
  }
  Int value = 0;
  for (unsigned at = 0; at < size; at += 4) {
    const Cell cell = locate(at, std::min(size, 4U));
    if (op.has(OpFlag::Store)) {
      wave.store(cell, data >> 8 * at, lane);
    } else {
      value |= cell.load() << 8 * at;
    }
  }
  if (op.has(OpFlag::Load)) deliver(wave, inst, lane, extend(value, op.dst));
}

}  // namespace shaderd::interpreter
