#pragma once

#include "recompiler/analysis/lane_facts.h"
#include "recompiler/analysis/lane_uses.h"

namespace shaderd {

// Proves that a branch on a mask only skips masked work.
//
// A lane whose bit is clear goes one way by itself, but other lanes may drag it the other. The proof runs
// that lane symbolically down both ways, the second with every later vote left open. It holds if neither
// way has an effect, and they meet with the same values. A value may also differ if this lane never goes on
// to use it, like the counter of a loop that it is about to leave: that value is tainted, and followed until
// it dies. By induction on such detours, the lane computes the same with its wave as without it.
class IdleLanes {
 public:
  // `quads_stay_together` says that a quad takes a detour as one if a quad read lies on it. See opt/quads.h.
  IdleLanes(const ir::Function& function, LaneFacts& facts, const LaneUses& uses, bool quads_stay_together);

  // Marks a vote or lane read that a lane can answer by itself, because the active lanes agree. No idle lane
  // may then take part in it.
  void trust(ir::Value value) { trusted_[value] = 1; }
  // A branch on which the active lanes agree needs a proof only if an idle lane turns out to vote in it.
  void add_branch(BlockId branch, bool unanimous);

  // The proofs fail too once their work exceeds a multiple of the function's size.
  BlockId find_harmful_branch();
  // Whether the last proof failed at a barrier.
  bool met_barrier() const { return met_barrier_; }
  // Values that differ on a detour, though LaneFacts put something simpler for them. That failed a proof,
  // which may hold once they are opaque.
  std::span<const ir::Value> oversimplified() const { return oversimplified_; }
  // Whether a lane for which `when` holds can do with anything at all in `value`.
  bool garbage_is_harmless(ir::Value value, Literal when);
  // Whether the lanes that a partly filled wave lacks stay idle throughout.
  bool absent_lanes_are_harmless();
  // If `read` takes the first active lane's key in a waterfall loop, what holds for the lanes whose turn that
  // makes it. The others come round unchanged, so each lane may as well go first.
  Literal find_turn(ir::Value read);
  // Whether a pixel whose bit is clear has no further effect, and is killed on both ways.
  bool is_fatal(BlockId branch);

 private:
  // A block that some path has reached.
  struct Arrival {
    uint32_t order;
    BlockId block;
    // On some path, values from blocks before this one have not been computed again since the branch.
    BlockId stale_before;
  };

  struct Known {
    Literal literal;
    bool tainted = false;
    bool unused = false;  // of a phi, on every edge so far
    bool operator==(const Known&) const = default;
  };

  // A Known, and the proof in which it was set.
  struct Slot {
    uint32_t proof : 30 = 0;
    uint32_t tainted : 1 = 0;
    uint32_t unused : 1 = 0;
    Literal literal;

    Known known() const { return {literal, tainted != 0, unused != 0}; }
  };

  // What has become of a pixel, on either way.
  struct PixelOutcome {
    bool killed = false;
    bool survived = false;
    bool exported = false;

    bool is_settled() const { return !survived || !(killed || exported); }
  };

  // Where a lane with a clear bit comes out of the region behind a branch, and with what in the phis there.
  struct Summary {
    bool exists = false;
    bool ends = false;
    PixelOutcome outcome;
    BlockId exit = kNoBlock;
    uint32_t first_literal = 0;
  };

  // Values are Literals over the lane's state at the branch.
  struct Way {
    bool dragged = false;
    bool ended = false;
    Vector<Arrival> frontier;
    ir::ValueMap<Slot> values;
    ir::ValueMap<Slot> arriving;  // at phis
    Vector<uint32_t> repeated;    // by loop: changes_ when its back edge was last taken
  };

  bool detour_is_harmless(BlockId branch);
  bool trip_changes_nothing(ir::Value comparison, Literal turn);
  void summarise(BlockId branch);
  bool be_dragged(const Arrival& from, uint32_t side);
  void arrive(Way& way, const Arrival& arrival);
  bool prove(BlockId branch, Literal assumed, bool to_the_end = false);
  Vector<Literal> enclosing_masks(ir::Value mask, int depth) const;
  void start(BlockId branch);
  bool run();
  bool taint_differences();
  bool taint_dies(BlockId loop = kNoBlock);
  bool carries_taint(BlockId header) const;
  bool step(Way& way);
  bool finish_block(Way& way, ir::Value first, const Arrival& at);
  bool is_harmless(const Way& way, ir::Value value, const Arrival& at);
  bool take(Way& way, const Arrival& from, uint32_t side);
  // One past the last block that may use `value`.
  BlockId end_of_uses(ir::Value value) const;

  Literal at_branch(ir::Value value, int depth = budget::kMaskDepth) const;
  Literal through_gate(ir::Value phi, int depth) const;
  Known read(const Way& way, ir::Value value, const Arrival& at) const;
  Known read_older(const Slot& slot, ir::Value value, const Arrival& at) const;
  Known evaluate(const Way& way, ir::Value value, const Arrival& at) const;
  bool is_unchanged(const Way& way, const ir::Inst& inst, const Arrival& at) const;
  bool merge(Slot& slot, Known known);
  void set(Way& way, ir::Value value, Known known);

  const ir::Function& function_;
  LaneFacts& facts_;
  const LaneUses& uses_;
  bool quads_stay_together_;
  ir::ValueMap<uint8_t> trusted_;
  Vector<uint8_t> unanimous_;
  Vector<BlockId> unproven_;
  Vector<ir::Value> oversimplified_;
  BlockId branch_ = kNoBlock;
  uint32_t proof_ = 0;
  Vector<BlockId> visited_;       // by either way, in this proof
  Vector<uint32_t> last_visits_;  // by block, a proof
  uint32_t changes_ = 0;          // to any Slot
  uint32_t first_change_ = 0;     // of this proof
  int64_t budget_ = 0;
  Vector<Summary> summaries_;
  Vector<Literal> summarised_;
  ir::Value summarising_;  // the mask
  bool rejoined_ = false;
  bool met_barrier_ = false;
  // Whether all that is assumed of the lane holds for the rest of its quad.
  bool whole_quad_ = false;
  PixelOutcome outcome_;
  BlockId taint_end_ = 0;
  Way alone_;
  Way dragged_{.dragged = true};
};

}  // namespace shaderd
