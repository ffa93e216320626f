// DS instructions that reach LDS or GDS, and the lds_direct operand.

#include "recompiler/lift/families.h"
#include "recompiler/lift/memory_access.h"
#include "recompiler/lift/turns.h"

namespace shaderd {
namespace {

using ir::Direction;
using ir::Value;

class DataShare {
 public:
  DataShare(Lifter& lifter, const Instruction& inst)
      : lifter_(lifter), b_(lifter.b), inst_(inst), op_(inst.info()) {}

  void lift() {
    switch (inst_.opcode) {
    case Opcode::ds_append: return count_lanes(AtomicOp::Add);
    case Opcode::ds_consume: return count_lanes(AtomicOp::Sub);
    case Opcode::ds_ordered_count: return ordered_count();
    case Opcode::ds_condxchg32_rtn_b64: return exchange_where_negative();
    default: break;
    }
    if (op_.has(OpFlag::TwoAddresses)) return two_addresses();
    if (op_.has(OpFlag::DataInMemory)) return data_in_memory();
    const Value base =
        op_.has(OpFlag::AddsLane) ? b_.add(m0_low(), b_.shl(b_.lane_id(), 2)) : read(inst_.address());
    const ir::Access access = plain_access(inst_);
    const MemoryOperand at = operand(b_.add(base, inst_.memory.offset), access);
    inst_.data1().present() ? two_operands(at, access) : transfer(lifter_, inst_, at, access);
  }

 private:
  Value read(const Operand& source, unsigned index = 0) { return lifter_.read(inst_, source, index); }
  Value m0_low() { return b_.bit_and(lifter_.scalar(operand::kM0), 0xffff); }
  Value m0_high() { return b_.shr(lifter_.scalar(operand::kM0), 16); }

  MemoryOperand unchecked(Value lanes, Value address, bool gds) {
    return {ir::Op::LoadShared, lanes, space_of(b_, gds ? ir::MemorySpace::Gds : ir::MemorySpace::Lds),
            address};
  }

  // M0 holds the base and the size of the shader's part of GDS.
  MemoryOperand operand(Value address, ir::Access access) {
    if (!inst_.memory.gds) return unchecked(lifter_.exec(), address, false);
    const Value last = b_.add(b_.umin(address, 0x10000), 4 * (access.dwords() - 1));
    const Value inside = b_.uless(last, m0_low());
    return unchecked(lifter_.exec(), b_.select(inside, b_.add(address, m0_high()), 0x10000), true);
  }

  void write(Value result, unsigned dwords, unsigned first = 0) {
    for (unsigned i = 0; inst_.dst.present() && i < dwords; ++i)
      lifter_.write(inst_.dst, b_.extract({i}, result), first + i);
  }

  void two_operands(const MemoryOperand& at, ir::Access access) {
    const bool swapped = access.atomic == AtomicOp::CompareSwap;
    const unsigned dwords = access.dwords();
    std::array<Value, 4> words{};
    for (unsigned i = 0; i < dwords; ++i) {
      words[i] = read(swapped ? inst_.data1() : inst_.data(), i);
      words[dwords + i] = read(swapped ? inst_.data() : inst_.data1(), i);
    }
    const Value data = b_.emit(ir::Op::Vector, {.type = ir::vector_of(2 * dwords)}, words);
    write(emit_atomic(lifter_, at, access, data), dwords);
  }

  void two_addresses() {
    ir::Access access = plain_access(inst_);
    if (op_.has(OpFlag::Load)) access.bytes = access.bytes / 2;
    const Direction direction = op_.has(OpFlag::Load)    ? Direction::Load
                                : op_.has(OpFlag::Store) ? Direction::Store
                                                         : Direction::Atomic;
    const uint32_t scale = access.bytes * (op_.has(OpFlag::Stride64) ? 64 : 1);
    const std::array<uint32_t, 2> offsets{static_cast<uint32_t>(inst_.memory.offset), inst_.memory.offset1};
    std::array<Value, 2> results;
    // With equal offsets, only the first data is stored.
    for (unsigned i = 0; i < (direction == Direction::Store && offsets[0] == offsets[1] ? 1 : 2); ++i) {
      const Operand& source = i == 0 ? inst_.data() : inst_.data1();
      const Value data = source.present() ? read_dwords(lifter_, inst_, source, access.dwords()) : Value{};
      const MemoryOperand at = operand(b_.add(read(inst_.address()), offsets[i] * scale), access);
      results[i] = emit_access(b_, at, direction, access, data);
    }
    for (unsigned i = 0; i < 2; ++i) write(results[i], access.dwords(), i * access.dwords());
  }

  // The distance to the data is a signed count of dwords: in the offset, or with its top bit set in the
  // address's bits from 17 up.
  void data_in_memory() {
    const ir::Access access = plain_access(inst_);
    const Value given = read(inst_.address());
    const bool in_address = (inst_.memory.offset & 0x8000) != 0;
    const Value target = in_address ? b_.bit_and(given, 0x1ffff) : given;
    const Value distance = in_address ? b_.sar(given, 17) : b_.sfield(inst_.memory.offset, 0, 15);
    const MemoryOperand source = operand(b_.add(target, b_.shl(distance, 2)), access);
    const Value data = emit_access(b_, source, Direction::Load, {.bytes = 4 * access.dwords()});
    emit_atomic(lifter_, operand(target, access), access, data);
  }

  // Each of two dwords is stored, without its sign bit, if that bit is set.
  void exchange_where_negative() {
    const Value address = b_.bit_and(b_.add(read(inst_.address()), inst_.memory.offset), 0xfff8);
    const ir::Access access{.atomic = AtomicOp::MaskOr, .returns = true};
    std::array<Value, 2> old;
    for (unsigned i = 0; i < 2; ++i) {
      const Value word = read(inst_.data(), i);
      const Value mask = b_.sar(word, 31);
      const Value data =
          b_.vector({.type = ir::Type::Vector2}, mask, b_.bit_and(b_.bit_and(word, 0x7fffffff), mask));
      old[i] = emit_access(b_, operand(b_.add(address, 4 * i), access), Direction::Atomic, access, data);
    }
    for (unsigned i = 0; i < 2; ++i) write(old[i], 1, i);
  }

  // A lane that EXEC leaves out may be one that the host does not run.
  void once_for_the_wave(Value address, bool gds, ir::Access access, Value data) {
    const Value active = lifter_.exec();
    const Value first = b_.read_first_lane(b_.lane_id(), active, Value{});
    const Value lanes = b_.logical_and(active, b_.equal(b_.lane_id(), first));
    write(
        b_.read_lane(emit_access(b_, unchecked(lanes, address, gds), Direction::Atomic, access, data), first),
        1);
  }

  void count_lanes(AtomicOp op) {
    Value count = b_.bit_count(lifter_.scalar(operand::kExecLo));
    if (lifter_.shader().wave_size == 64)
      count = b_.add(count, b_.bit_count(lifter_.scalar(operand::kExecHi)));
    const bool gds = inst_.memory.gds;
    once_for_the_wave(b_.add(gds ? m0_high() : m0_low(), inst_.memory.offset), gds,
                      ir::Access{.atomic = op, .returns = true}, count);
  }

  void ordered_count() {
    const bool swaps = (inst_.memory.offset & 0x1000) != 0;
    const Value data = b_.read_first_lane(read(inst_.address()), lifter_.exec(), Value{});
    const bool releases = (inst_.memory.offset & 0x100) != 0;
    const ir::Access access{
        .atomic = swaps ? AtomicOp::Swap : AtomicOp::Add, .ordered = !lifter_.wave_number, .returns = true};
    await_turn(lifter_, counter_of(inst_));
    once_for_the_wave(b_.add(m0_high(), 4 * counter_of(inst_)), true, access, data);
    if (releases) pass_turn(lifter_, counter_of(inst_));
  }

  Lifter& lifter_;
  ir::Builder& b_;
  const Instruction& inst_;
  const OpcodeInfo& op_;
};

}  // namespace

void lift_data_share(Lifter& lifter, const Instruction& inst) { DataShare(lifter, inst).lift(); }

// M0 holds the address, and above it the type: 0 and 4 are bytes, 1 and 5 shorts, and 4 and 5 are signed.
Value read_lds_direct(Lifter& lifter) {
  ir::Builder& b = lifter.b;
  const Value m0 = lifter.scalar(operand::kM0);
  const MemoryOperand at{ir::Op::LoadShared, lifter.exec(), space_of(b, ir::MemorySpace::Lds),
                         b.bit_and(m0, 0xffff)};
  const Value word = emit_access(b, at, Direction::Load, {});
  const Value width = b.shl(8, b.umin(b.ufield(m0, 16, 2), 2));
  const Value offset = b.bit_and(b.shl(m0, 3), b.sub(32, width));
  return b.select(b.equal(b.ufield(m0, 18, 1), 0), b.ufield(word, offset, width),
                  b.sfield(word, offset, width));
}

}  // namespace shaderd
