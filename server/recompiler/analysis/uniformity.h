#pragma once

#include <optional>

#include "recompiler/analysis/lane_uses.h"

namespace shaderd {

// Finds the values that are the same in every lane.
//
// With LaneFacts it also finds those that agree among the lanes that would reach a block by themselves:
// uniform arithmetic that a compiler put in VGPRs, under EXEC. Such agreement holds within a region, which
// begins wherever those lanes may change.
class Uniformity {
 public:
  // With `within_quads`, for the lanes of one quad, where each takes its own turn of a waterfall loop at
  // once.
  explicit Uniformity(const ir::Function& function, const LaneFacts* facts = nullptr,
                      const LaneUses* uses = nullptr, bool within_quads = false);

  bool is_uniform(ir::Value value) const { return scopes_[value] == kWholeWave; }
  bool agrees(ir::Value value, BlockId block) const { return scope_at(value, block) != kDivergent; }

 private:
  // In between, one more than the block that begins a region. Narrower is greater.
  using Scope = uint32_t;
  static constexpr Scope kWholeWave = 0;
  static constexpr Scope kDivergent = ~0U;

  bool phis_hold(BlockId header) const;
  Scope scope_at(ir::Value value, BlockId block) const;
  Scope region_of(BlockId block) const;
  bool rejoins(BlockId join) const;
  Scope scope_of(ir::Value value) const;
  std::optional<Scope> scope_in_quad(const ir::Inst& inst) const;
  Scope scope_of_phi(ir::Value phi) const;
  Scope with_facts(ir::Value value, Scope plain) const;

  const ir::Function& function_;
  const LaneFacts* facts_;
  const LaneUses* uses_;
  bool within_quads_;
  ir::ValueMap<Scope> scopes_;
  Vector<Scope> regions_;
};

}  // namespace shaderd
