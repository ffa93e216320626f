#include "recompiler/opt/pixel_lds.h"

#include <algorithm>

#include "common/limits.h"
#include "recompiler/analysis/uniformity.h"
#include "recompiler/ir/memory.h"
#include "recompiler/ir/range.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Type;
using ir::Value;

// base + stride * lane + offset
struct LaneAddress {
  Value base;
  uint32_t stride = 0;
  uint32_t offset = 0;
  bool fits = true;

  void add(const ir::Function& function, Value term, int depth) {
    const ir::Inst& inst = function[term];
    const auto scale =
        function[inst.args[0]].op == Op::LaneId ? function.constant_of(inst.args[1]) : std::nullopt;
    if (inst.op == Op::Constant) {
      offset += inst.imm;
    } else if (inst.op == Op::Add && depth > 0) {
      add(function, inst.args[0], depth - 1), add(function, inst.args[1], depth - 1);
    } else if (scale && (inst.op == Op::ShiftLeft || inst.op == Op::Mul)) {
      stride += inst.op == Op::Mul ? *scale : 1U << (*scale & 31);
    } else {
      fits &= !std::exchange(base, term) && function.graph()[inst.block].loop == kNoBlock;
    }
  }
};

uint32_t bytes_of(const ir::Inst& access) { return ir::Access::from(access.imm).bytes; }

// Where each access lies among its lane's own bytes, or nothing if lanes may meet.
Vector<uint32_t> find_own_slots(const ir::Function& function, std::span<const Value> accesses) {
  Vector<LaneAddress> addresses(accesses.size());
  for (size_t i = 0; i < accesses.size(); ++i)
    addresses[i].add(function, function[accesses[i]].args[2], budget::kAddressDepth);
  const LaneAddress first = std::ranges::min(addresses, {}, &LaneAddress::offset);
  if (first.stride == 0 || first.stride % 4 != 0 || first.stride > limits::kLdsBytes ||
      (first.base && !Uniformity(function).is_uniform(first.base)))
    return {};
  const uint32_t row = first.stride * function.wave_size();
  Vector<uint32_t> slots;
  for (size_t i = 0; i < accesses.size(); ++i) {
    const auto [base, stride, offset, fits] = addresses[i];
    const uint32_t distance = offset - first.offset / 4 * 4;
    if (!fits || base != first.base || stride != first.stride || offset >= limits::kLdsBytes ||
        distance % row + bytes_of(function[accesses[i]]) > stride)
      return {};
    slots.push_back(distance / row * stride + distance % row);
  }
  return slots;
}

class Replicator {
 public:
  explicit Replicator(ir::Function& function)
      : function_(function),
        lane_(function.insert(kEntryBlock, {}, Op::LaneId, Type::Word)),
        copy_(function.insert(kEntryBlock, {}, Op::LaneCopy, Type::Word)) {}

  void replicate(Value write, Value previous, uint32_t writers) {
    const ir::Inst inst = function_[write];
    block_ = inst.block, last_ = previous;
    const Value enabled = add(Op::Select, Type::Word, {inst.args[0], ir::kAllOnes, ir::kZero});
    // The lanes that an invocation carries share its copy.
    const Value once = add(Op::Equal, Type::Bool, {copy_, ir::kZero});
    Value own;
    for (uint32_t lane = 0; lane < writers; ++lane) {
      const Value writes = add(Op::NotEqual, Type::Bool, {read_lane(enabled, lane), ir::kZero});
      const Value old = add(inst.op, inst.type,
                            {add(Op::LogicalAnd, Type::Bool, {writes, once}), inst.args[1],
                             read_lane(inst.args[2], lane), read_lane(inst.args[3], lane)},
                            inst.imm);
      if (inst.type == Type::Void) continue;
      const Value is_writer = add(Op::Equal, Type::Bool, {lane_, function_.add_constant(Type::Word, lane)});
      own = own ? add(Op::Select, inst.type, {is_writer, read_lane(old, 0), own}) : read_lane(old, 0);
    }
    own ? function_.replace(write, own) : void(function_[write].args[0] = ir::kFalse);
  }

 private:
  Value add(Op op, Type type, std::array<Value, 4> args, uint32_t imm = 0) {
    return last_ = function_.insert(block_, last_, op, type, args, imm);
  }

  Value read_lane(Value value, uint32_t lane) {
    const Type type = function_[value].type;
    if (type == Type::Word) return add(Op::ReadLane, type, {value, function_.add_constant(type, lane)});
    std::array<Value, 4> words{};
    for (uint32_t i = 0; i < components_of(type); ++i)
      words[i] = read_lane(add(Op::Extract, Type::Word, {value}, i), lane);
    return add(Op::Vector, type, words);
  }

  ir::Function& function_;
  Value lane_;
  Value copy_;
  BlockId block_ = kEntryBlock;
  Value last_;
};

void replicate_writes(ir::Function& function, uint32_t writers) {
  Replicator replicator(function);
  for (BlockId block = 0; block < function.graph().size(); ++block) {
    Value previous;
    for (const Value value : function.body(block)) {
      if (is_in_lds(function, function[value]) && function[value].is(ir::kEffect))
        replicator.replicate(value, previous, writers);
      previous = value;
    }
  }
}

}  // namespace

PixelLds place_pixel_lds(ir::Function& function, uint32_t writers) {
  const Vector<Value> accesses =
      function.find_all([&](const ir::Inst& inst) { return is_in_lds(function, inst); });
  if (accesses.empty()) return {};
  const Vector<uint32_t> slots = find_own_slots(function, accesses);
  PixelLds lds{.is_replicated = slots.empty()};
  ir::Ranges ranges(function, {});
  for (size_t i = 0; i < accesses.size(); ++i) {
    ir::Inst inst = function[accesses[i]];
    const uint64_t last = lds.is_replicated ? ranges.of(inst.args[2]).upper_bound() : slots[i];
    lds.bytes = std::max<uint64_t>(lds.bytes, std::min<uint64_t>(last + bytes_of(inst), limits::kLdsBytes));
    if (lds.is_replicated) continue;
    inst.args[2] = function.add_constant(Type::Word, slots[i]);
    function.redefine(accesses[i], ir::access_op(Op::LoadPrivate, ir::direction_of(inst.op)), inst.args,
                      inst.imm);
  }
  if (lds.is_replicated) replicate_writes(function, writers);
  return lds;
}

}  // namespace shaderd
