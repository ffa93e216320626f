#include "recompiler/opt/patch_ordering.h"

#include <algorithm>
#include <map>
#include <utility>

#include "recompiler/ir/memory.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

// The accesses to one memory since the last barrier.
struct History {
  LaneAccesses all;
  LaneAccesses unplaced;  // whose addresses are not known
  std::map<uint32_t, LaneAccesses> by_dword;
};

class Ordering {
 public:
  Ordering(ir::Function& function, const PatchValues& values) : function_(function), values_(values) {}

  void run() {
    survey();
    for (BlockId block = 0; block < function_.graph().size(); ++block) {
      if (!function_.block(block).reachable) continue;
      enter(block);
      Value previous;
      for (const Value value : function_.body(block)) {
        const Value before = std::exchange(previous, value);
        const ir::Inst inst = function_[value];
        if (inst.op == Op::GroupBarrier)
          writes_other_memory_ ? forget() : function_.redefine(value, Op::None);
        if (!memory_of(inst)) continue;
        if (races(inst)) add_barrier(block, before);
        note(inst);
      }
    }
    end_line();
  }

 private:
  void survey() {
    for (Value value{1}; value.id < function_.size(); ++value.id) {
      const ir::Inst& inst = function_[value];
      if (const auto memory = memory_of(inst); !memory) {
        writes_other_memory_ |= inst.is(ir::kEffect) && inst.is(ir::kShared | ir::kGlobal);
      } else if (!inst.is(ir::kEffect)) {
        readers_[*memory] |= values_.possible_lanes(inst.args[0]);
      }
    }
  }

  // History is kept along straight lines of blocks.
  void enter(BlockId block) {
    const auto edges = function_.graph().predecessors(block);
    const bool only_way_in = std::all_of(edges.begin(), edges.end(), [&](Graph::Edge edge) {
      return edge.from == last_block_ || !function_.can_take(edge);
    });
    const Value condition = function_.block(last_block_).condition;
    if (!only_way_in || (condition && !function_.is_constant(condition))) end_line();
    last_block_ = block;
  }

  // Where paths part or meet, writes end in a barrier, and whichever lanes read at all may have read
  // anything.
  void end_line() {
    const bool written = std::any_of(histories_.begin(), histories_.end(),
                                     [](const History& h) { return h.all.writers != 0; });
    if (written && function_.graph()[last_block_].successors[0] != kNoBlock)
      add_barrier(last_block_, function_.block(last_block_).last);
    forget();
    for (size_t memory = 0; memory < kMemories; ++memory)
      histories_[memory].all.readers = histories_[memory].unplaced.readers = readers_[memory];
  }

  void add_barrier(BlockId block, Value after) {
    function_.insert(block, after, Op::GroupBarrier, ir::Type::Void);
    forget();
  }

  void forget() { histories_.fill({}); }

  std::optional<size_t> memory_of(const ir::Inst& inst) const {
    if (inst.op == Op::StoreFactors) return kFactors;
    if (!ir::is_access(inst.op) || function_[inst.args[1]].op != Op::PatchSpace) return std::nullopt;
    return inst.is(ir::kShared) ? kLds : kOffChip;
  }

  // Calls `visit` with each lane and each dword that it reaches, or no dword if that is not known.
  void for_each_use(const ir::Inst& inst, auto visit) const {
    const bool factors = inst.op == Op::StoreFactors;
    const uint32_t dwords =
        factors ? components_of(function_[inst.args[2]].type) : ir::Access::from(inst.imm).dwords();
    const bool converts = !factors && ir::Access::from(inst.imm).conversion != ir::Conversion::None;
    for (uint64_t lanes = values_.possible_lanes(inst.args[0]); lanes != 0; lanes &= lanes - 1) {
      const uint32_t lane = std::countr_zero(lanes);
      const LaneValues& address = values_.in_first_patch(inst.args[factors ? 1 : 2]);
      const bool placed = (address.known >> lane & 1) != 0 && !converts;
      for (uint32_t dword = 0; dword < dwords; ++dword)
        visit(lane, placed ? std::optional(address.words[lane] / 4 + dword) : std::nullopt);
    }
  }

  bool races(const ir::Inst& inst) {
    History& history = histories_[*memory_of(inst)];
    const bool writes = inst.is(ir::kEffect);
    bool found = false;
    for_each_use(inst, [&](uint32_t lane, std::optional<uint32_t> dword) {
      found |= history.unplaced.race_with(lane, writes) ||
               (dword ? history.by_dword[*dword] : history.all).race_with(lane, writes);
    });
    return found;
  }

  void note(const ir::Inst& inst) {
    History& history = histories_[*memory_of(inst)];
    for_each_use(inst, [&](uint32_t lane, std::optional<uint32_t> dword) {
      history.all.add(lane, inst.is(ir::kEffect));
      (dword ? history.by_dword[*dword] : history.unplaced).add(lane, inst.is(ir::kEffect));
    });
  }

  enum Memory : size_t { kLds, kOffChip, kFactors, kMemories };

  ir::Function& function_;
  const PatchValues& values_;
  bool writes_other_memory_ = false;
  BlockId last_block_ = kEntryBlock;
  std::array<History, kMemories> histories_;
  std::array<uint64_t, kMemories> readers_{};  // anywhere in the program
};

}  // namespace

void order_patch_accesses(ir::Function& function, const PatchValues& values) {
  Ordering(function, values).run();
}

}  // namespace shaderd
