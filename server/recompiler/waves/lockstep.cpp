#include "recompiler/waves/lockstep.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

constexpr uint64_t kManyRecords = ~uint64_t{0};

// A number that divides `value`, or zero if `value` is zero.
uint32_t factor_of(const ir::Function& function, Value value, int depth = 4) {
  const ir::Inst& inst = function[value];
  if (inst.op == Op::Constant) return inst.imm;
  if (depth == 0) return 1;
  const auto factor = [&](int operand) { return factor_of(function, inst.args[operand], depth - 1); };
  if (inst.op == Op::Add) return std::gcd(factor(0), factor(1));
  if (!function.is_constant(inst.args[1])) return 1;
  if (inst.op == Op::ShiftLeft) return 1U << (factor(1) & 31);
  return inst.op == Op::Mul ? factor(1) : 1;
}

}  // namespace

void Lockstep::add_barriers(ir::Function& function, const ir::ValueMap<uint8_t>& live, bool one_wave) {
  function_ = &function;
  live_ = &live;
  const Graph& graph = function.graph();
  at_start_.assign(graph.size(), {});
  for (bool again = true; again;) {
    again = false;
    BlockId furthest = kEntryBlock;  // that an earlier block can skip to
    for (BlockId block = 0; block < graph.size(); ++block) {
      if (!function.block(block).reachable) continue;
      const bool unavoidable = furthest <= block && graph[block].loop == kNoBlock;
      const Pending at_end = visit(block, at_start_[block], one_wave || unavoidable);
      if (graph[block].successors[0] == kNoBlock) furthest = kNoBlock;
      for (uint32_t side = 0; side < 2 && graph[block].successors[side] != kNoBlock; ++side) {
        if (!function.can_take({block, side})) continue;
        const BlockId target = graph[block].successors[side];
        const Pending merged = merge(at_start_[target], at_end);
        again |= target <= block && merged != at_start_[target];
        at_start_[target] = merged;
        furthest = std::max(furthest, target);
      }
    }
  }
}

Lockstep::Pending Lockstep::visit(BlockId block, Pending pending, bool whole_group) {
  ir::Function& function = *function_;
  Value previous;
  for (const Value value : function.body(block)) {
    const Value before = std::exchange(previous, value);
    const ir::Inst& inst = function[value];
    if (inst.op == Op::GroupBarrier || inst.op == Op::WaveBarrier) pending = {};
    if (!inst.is(ir::kShared | ir::kGlobal) || !inst.is(ir::kPredicated) || (*live_)[value] == 0) continue;
    if (function[inst.args[1]].op == Op::PatchSpace) continue;  // see order_patch_accesses()

    Pending access = access_of(value);
    bool crosses = false;
    if (inst.is(ir::kGlobal)) {
      // A lane may read a record and then write it, but it has to wait before it writes another.
      const ir::Inst& key = function[inst.args[1]];
      const uint32_t resource = key.op == Op::Resource ? key.imm : inst.args[1].id;
      const uint64_t record = record_of(inst.args[2]);
      if (inst.is(ir::kEffect)) {
        const uint64_t read = pending.records_read[resource % pending.records_read.size()];
        crosses = read != 0 && (read != record || record == kManyRecords);
        access.written_resources = 1U << resource % 32;
      } else {
        crosses = (pending.written_resources >> resource % 32 & 1) != 0;
        access.records_read[resource % access.records_read.size()] = record;
      }
    }
    const bool commutes = access.only_atomic != 0 && access.only_atomic == pending.only_atomic;
    if (crosses || overlap(pending.written, access.loaded) || overlap(pending.loaded, access.written) ||
        (!commutes && overlap(pending.written, access.written))) {
      function.insert(block, before, whole_group ? Op::GroupBarrier : Op::WaveBarrier, ir::Type::Void);
      pending = {};
    }
    pending = merge(pending, access);
  }
  return pending;
}

Lockstep::Pending Lockstep::access_of(Value value) const {
  const ir::Inst& inst = (*function_)[value];
  Pending access;
  if (!inst.is(ir::kShared)) return access;
  (inst.is(ir::kEffect) ? access.written : access.loaded) = footprint_of(inst);
  if (inst.is(ir::kEffect) && inst.is(ir::kReads)) access.only_atomic = uint64_t{inst.imm} + 1;
  return access;
}

// A name for a buffer address, less the offset of a field within its record.
uint64_t Lockstep::record_of(Value address) const {
  const ir::Function& function = *function_;
  const ir::Inst& parts = function[address];
  if (parts.op != Op::Vector || parts.type != ir::Type::Vector3) return address.id;
  Value offset = parts.args[1];
  if (parts.args[0] != ir::kZero) return parts.args[0].id;
  const ir::Inst& sum = function[offset];
  const bool has_field = (sum.op == Op::Add || sum.op == Op::Or) && function.is_constant(sum.args[1]);
  if (has_field && function[sum.args[1]].imm < factor_of(function, sum.args[0])) offset = sum.args[0];
  return function.is_constant(offset) ? kManyRecords : uint64_t{parts.args[2].id} << 32 | offset.id;
}

Lockstep::Footprint Lockstep::footprint_of(const ir::Inst& inst) const {
  constexpr Footprint kAnywhere{4, 1};
  const ir::Function& function = *function_;
  Value base = inst.args[2];
  uint32_t offset = 0;
  if (function[base].op == Op::Add && function.is_constant(function[base].args[1])) {
    offset = function[function[base].args[1]].imm;
    base = function[base].args[0];
  }
  const uint32_t stride = function.is_constant(base) ? 256 : factor_of(function, base);
  if (function.is_constant(base)) offset += function[base].imm;
  if (function[base].type != ir::Type::Word || stride == 0 || stride % 4 != 0 || stride > 256 ||
      offset % 4 != 0 || offset >> 16 != 0)
    return kAnywhere;

  Footprint footprint{stride, 0};
  const uint32_t dwords = components_of(inst.args[3] ? function[inst.args[3]].type : inst.type);
  for (uint32_t dword = 0; dword < dwords; ++dword)
    footprint.dwords |= uint64_t{1} << (offset / 4 + dword) % (stride / 4);
  return footprint;
}

bool Lockstep::overlap(Footprint x, Footprint y) {
  return x.stride != 0 && y.stride != 0 && (x.stride != y.stride || (x.dwords & y.dwords) != 0);
}

Lockstep::Footprint Lockstep::merge(Footprint x, Footprint y) {
  if (x.stride == 0 || y.stride == 0) return x.stride == 0 ? y : x;
  return x.stride == y.stride ? Footprint{x.stride, x.dwords | y.dwords} : Footprint{4, 1};
}

Lockstep::Pending Lockstep::merge(const Pending& x, const Pending& y) {
  uint64_t only_atomic = x.only_atomic == y.only_atomic ? x.only_atomic : 0;
  if (x.written.stride == 0 || y.written.stride == 0) only_atomic = x.only_atomic | y.only_atomic;
  Pending both{merge(x.loaded, y.loaded), merge(x.written, y.written), only_atomic,
               x.written_resources | y.written_resources};
  std::transform(x.records_read.begin(), x.records_read.end(), y.records_read.begin(),
                 both.records_read.begin(),
                 [](uint64_t p, uint64_t q) { return p == 0 || q == 0 || p == q ? p | q : kManyRecords; });
  return both;
}

}  // namespace shaderd
