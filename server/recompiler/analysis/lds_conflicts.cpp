#include "recompiler/analysis/lds_conflicts.h"

#include <algorithm>
#include <bit>
#include <deque>

#include "recompiler/analysis/lane_values.h"
#include "recompiler/cfg/sweep.h"
#include "recompiler/ir/memory.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

constexpr uint32_t kSimulatedBytes = 0x10000;

// Blocks run in order, and a branch on something unknown takes both ways. A loop runs trip by trip for as
// long as it is sure to go on. After that, two trips with its phis unknown stand for all the rest.
class LdsSimulation {
 public:
  LdsSimulation(const ir::Function& function, const ir::LiveValues& live, const ShaderInfo& shader,
                const Vector<bool>& watched)
      : function_(function),
        graph_(function.graph()),
        live_(live),
        state_(shader.compute),
        watched_(watched),
        all_lanes_(LaneValues::first_lanes(function.wave_size())),
        taken_(graph_.size()),
        loops_(graph_.size()) {
    places_.reset(function.size());
  }

  bool passes(uint32_t wave) {
    wave_ = wave;
    sweep_until_loops_hold(
        graph_, [&](BlockId block, bool /*optimistic*/) { visit(block); },
        [&](BlockId header) { return failed_ || !goes_round_again(header); });
    return !failed_;
  }

 private:
  struct Loop {
    uint32_t trips = 0;
    uint32_t vague_trips = 0;
    bool repeating = false;
  };

  struct Touches : LaneAccesses {
    uint32_t pass = 0;
  };

  void visit(BlockId block) {
    failed_ |= graph_[block].irreducible || --steps_ < 0;
    if (failed_) return;
    if (!watched_[block]) ++pass_;
    const bool reached = enter(block);
    taken_[block] = {};
    if (!reached) return;

    for (const Value value : function_.body(block)) {
      const ir::Inst& inst = function_[value];
      if (live_[value] == 0) continue;
      --steps_;
      if (!inst.is(ir::kShared)) {
        compute(value);
      } else if (watched_[block]) {
        failed_ |= !touch(inst);
      }
    }
    if (graph_[block].branches()) {
      const LaneValues& condition = get(function_.block(block).condition);
      taken_[block] = {condition.known_clear() != all_lanes_, condition.known_set() != all_lanes_};
    } else {
      taken_[block] = {graph_[block].successors[0] != kNoBlock, false};
    }
  }

  // Sets the phis, and returns whether control can come here.
  bool enter(BlockId block) {
    Loop& loop = loops_[block];
    const bool repeating = std::exchange(loop.repeating, false);
    if (!repeating) loop = {};
    const auto edges = graph_.predecessors(block);
    bool reached = block == kEntryBlock;
    for (size_t slot = 0; slot < edges.size(); ++slot) {
      if ((edges[slot].from >= block) != repeating || !is_taken(edges[slot])) continue;
      if (!reached) arriving_.clear();
      size_t index = 0;
      for (const Value phi : function_.phis(block)) {
        const LaneValues& operand = get(loop.vague_trips == 0 ? function_.incoming(phi)[slot] : Value{});
        reached ? arriving_[index++].meet(operand) : arriving_.push_back(operand);
        --steps_;
      }
      reached = true;
    }
    if (!reached) return false;
    size_t index = 0;
    for (const Value phi : function_.phis(block)) place(phi) = arriving_[index++];
    return true;
  }

  bool is_taken(Graph::Edge edge) const { return taken_[edge.from][edge.side]; }

  bool goes_round_again(BlockId header) {
    bool returns = false;
    bool leaves = false;
    for (BlockId block = header; block < graph_[header].loop_end; ++block) {
      for (uint32_t side = 0; side < 2; ++side) {
        if (!is_taken({block, side})) continue;
        returns |= graph_[block].successors[side] == header;
        leaves |= !graph_.loop_contains(header, graph_[block].successors[side]);
      }
      --steps_;
    }
    Loop& loop = loops_[header];
    if (leaves || loop.vague_trips != 0 || ++loop.trips > budget::kLdsTrips) ++loop.vague_trips;
    loop.repeating = returns && loop.vague_trips <= 2;
    return loop.repeating;
  }

  void compute(Value value) {
    const ir::Inst& inst = function_[value];
    if (const auto id = thread_id_in_wave(inst, state_, function_.wave_size(), wave_)) {
      place(value) = *id;
      return;
    }
    const std::array operands{&get(inst.args[0]), &get(inst.args[1]), &get(inst.args[2]), &get(inst.args[3])};
    if (inst.args[0] && (operands[0]->known | operands[1]->known | places_[value]) == 0) return;
    place(value) = evaluate_lanes(inst, operands, all_lanes_);
  }

  // Returns false unless the access keeps clear of other lanes' earlier ones.
  bool touch(const ir::Inst& inst) {
    const uint64_t active = all_lanes_ & ~get(inst.args[0]).known_clear();
    const LaneValues& address = get(inst.args[2]);
    if ((active & ~address.known) != 0) return false;
    const ir::Access access = ir::Access::from(inst.imm);
    const bool writes = inst.is(ir::kEffect);
    const uint32_t alignment =
        inst.op == Op::AtomicShared ? access.bytes : std::min<uint32_t>(access.bytes, 4);
    steps_ -= static_cast<int>(4 * access.dwords());

    const auto holds_for_each_dword = [&](auto holds) {
      for (uint64_t lanes = active; lanes != 0; lanes &= lanes - 1) {
        const uint32_t byte = address.words[std::countr_zero(lanes)];
        if (byte >= kSimulatedBytes || (byte & (alignment - 1)) != 0) return false;
        const size_t end = byte / 4 + access.dwords();
        if (end > dwords_.size()) dwords_.resize(2 * end);
        for (size_t dword = byte / 4; dword < end; ++dword) {
          if (dwords_[dword].pass != pass_) dwords_[dword] = {{}, pass_};
          if (!holds(dwords_[dword], static_cast<uint32_t>(std::countr_zero(lanes)))) return false;
        }
      }
      return true;
    };
    const auto is_own = [&](const Touches& earlier, uint32_t lane) {
      return !earlier.race_with(lane, writes);
    };
    const auto record = [&](Touches& touches, uint32_t lane) { return touches.add(lane, writes), true; };
    return holds_for_each_dword(is_own) && holds_for_each_dword(record);
  }

  const LaneValues& get(Value value) {
    if (places_[value] == 0 && function_.is_constant(value))
      place(value) = LaneValues::of(all_lanes_, function_[value].imm);
    return values_[places_[value]];
  }

  LaneValues& place(Value value) {
    if (places_[value] == 0) {
      places_[value] = static_cast<uint32_t>(values_.size());
      values_.emplace_back();
    }
    return values_[places_[value]];
  }

  const ir::Function& function_;
  const Graph& graph_;
  const ir::LiveValues& live_;
  const ComputeState& state_;
  const Vector<bool>& watched_;
  const uint64_t all_lanes_;

  uint32_t wave_ = 0;
  int steps_ = budget::kLdsSteps;
  bool failed_ = false;
  // The first value is unknown, and stands for all that have no place of their own.
  std::deque<LaneValues> values_{1};
  ir::ValueMap<uint32_t> places_;
  Vector<LaneValues> arriving_;
  Vector<std::array<bool, 2>> taken_;
  Vector<Loop> loops_;  // by header
  uint32_t pass_ = 0;
  Vector<Touches> dwords_;
};

}  // namespace

bool lanes_keep_to_own_dwords(const ir::Function& function, const ir::LiveValues& live,
                              const ShaderInfo& shader, const Vector<bool>& watched) {
  LdsSimulation simulation(function, live, shader, watched);
  for (uint32_t wave = 0; wave < shader.waves_in_group(); ++wave) {
    if (!simulation.passes(wave)) return false;
  }
  return true;
}

}  // namespace shaderd
