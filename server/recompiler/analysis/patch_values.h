#pragma once

#include "recompiler/analysis/lane_values.h"

namespace shaderd {

// What a hull program computes from its lane numbers alone. A patch has few lanes, so this simply runs the
// arithmetic for each, which sees through any compiler's way of writing it.
class PatchValues {
 public:
  PatchValues(const ir::Function& function, uint32_t lanes);

  uint64_t all_lanes() const { return all_lanes_; }
  // What a value is in a group's first patch, and where it is the same in every patch.
  const LaneValues& in_first_patch(ir::Value value) const { return tables_[facts_[value].first]; }
  const LaneValues& in_every_patch(ir::Value value) const { return tables_[facts_[value].every]; }
  // The lanes in which a Bool is not known to be false.
  uint64_t possible_lanes(ir::Value condition) const {
    return all_lanes_ & ~in_every_patch(condition).known_clear();
  }
  std::optional<uint32_t> constant(ir::Value value) const {
    return in_every_patch(value).common_to(all_lanes_);
  }
  // Whether the patch's place in its group goes into a value, known or not.
  bool depends_on_patch(ir::Value value) const { return facts_[value].depends_on_patch; }
  bool is_reachable(BlockId block) const { return reachable_[block]; }

 private:
  struct Facts {
    // Places in `tables_`, whose first is all unknown.
    uint32_t first = 0;
    uint32_t every = 0;
    // The bits that may differ in another patch.
    uint32_t varying = ~0U;
    bool depends_on_patch = false;
  };

  bool can_take(Graph::Edge edge) const;
  Facts join(ir::Value phi) const;
  Facts compute(const ir::Inst& inst);
  uint32_t varying_bits(const ir::Inst& inst) const;
  uint32_t add_table(const LaneValues& values);

  const ir::Function& function_;
  uint64_t all_lanes_;
  ir::ValueMap<Facts> facts_;
  Vector<LaneValues> tables_{1};
  Vector<bool> reachable_;
};

}  // namespace shaderd
