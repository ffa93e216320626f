#pragma once

#include <span>

#include "common/stage.h"
#include "recompiler/analysis/mask_tree.h"

namespace shaderd {

// Liveness by lane: for each value, a mask outside which nothing depends on it.
//
// A VGPR write keeps the old value in the lanes that EXEC leaves out, so by plain liveness a register's
// whole history is live, with a phi at every join. Most of it is demanded in no lane at all.
class LaneDemand {
 public:
  // What a pixel shader's helper lanes count for.
  enum class Helpers : uint8_t {
    None,
    Read,     // a quad read or an implicit sample takes its operands in lanes that it does not run in
    Ignored,  // every lane is taken to be covered, and to read only its own operands
  };

  static Helpers helpers_in(HostStage stage) {
    return stage == HostStage::Fragment ? Helpers::Read : Helpers::None;
  }

  LaneDemand(const ir::Function& function, std::span<const ir::Value> roots, Helpers helpers);

  // A live value may have a Word or Bool operand that is not live, for which anything will do.
  const ir::LiveValues& live() const { return live_; }
  // Whether `mask` holds in every lane in which `value` is demanded.
  bool is_only_demanded_in(ir::Value value, ir::Value mask) const {
    return tree_.lies_within(lanes_[value], tree_.node_of(mask));
  }

  // The lanes in which a live value reads each of its operands, as nodes of masks().
  using OperandLanes = std::array<ir::Value, 4>;
  OperandLanes lanes_of_operands(ir::Value value) const;
  ir::Value lanes_of_incoming(ir::Value phi, size_t slot) const;
  const MaskTree& masks() const { return tree_; }

 private:
  void sweep(BlockId block);
  void demand(ir::Value value, ir::Value lanes);
  void demand_operands(ir::Value value);
  void demand_incoming(ir::Value phi);
  OperandLanes lanes_of_terms(const ir::Inst& inst, ir::Value lanes) const;
  ir::Value empty_mask_on(Graph::Edge edge) const;

  const ir::Function& function_;
  bool quads_;
  MaskTree tree_;
  Vector<ir::Value> body_;
  ir::ValueMap<ir::Value> lanes_;
  // Counts how often the demand has widened behind the sweep.
  ir::ValueMap<uint8_t> live_;
  // Values of blocks from here on have passed their demand on, and must do so again if it widens.
  BlockId swept_ = 0;
  Vector<ir::Value> widened_;
};

}  // namespace shaderd
