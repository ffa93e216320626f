#pragma once

#include <optional>
#include <vector>

#include "recompiler/ir/function.h"

namespace shaderd {

// What a hull program computes from its lane numbers alone. A patch has few lanes, so this simply runs the
// arithmetic for each, which sees through any compiler's way of writing it.
class PatchValues {
 public:
  // A value in one lane of a group's first patch.
  struct Lane {
    uint32_t bits = 0;
    // Those that may differ in another patch.
    uint32_t varying = 0;
    bool known = false;

    bool is_fixed() const { return known && varying == 0; }
  };

  explicit PatchValues(uint32_t lanes) : lanes_(lanes) {}

  void find(const ir::Function& function);

  uint32_t lanes() const { return lanes_; }
  Lane at(ir::Value value, uint32_t lane) const;
  // The lanes in which a Bool is not known to be false.
  uint64_t possible_lanes(ir::Value condition) const;
  // What `value` is in the first patch, if all of `lanes` are known to agree.
  std::optional<uint32_t> common_bits(ir::Value value, uint64_t lanes) const;
  // What it is in all lanes of all patches.
  std::optional<uint32_t> constant(ir::Value value) const;
  // Whether the patch's place in its group goes into a value, known or not.
  bool depends_on_patch(ir::Value value) const { return facts_[value].depends_on_patch; }
  bool is_reachable(BlockId block) const { return reachable_[block]; }

 private:
  struct Facts {
    uint32_t table = 0;  // where `tables_` has its lanes; the first table is all unknown
    bool depends_on_patch = false;
  };

  bool can_take(Graph::Edge edge) const;
  Facts join(ir::Value phi);
  bool may_be_known(const ir::Inst& inst) const;
  Facts compute(const ir::Inst& inst);
  Lane compute(const ir::Inst& inst, uint32_t lane) const;
  Lane vote(const ir::Inst& inst) const;

  uint32_t lanes_;
  const ir::Function* function_ = nullptr;
  ir::ValueMap<Facts> facts_;
  std::vector<Lane> tables_;
  std::vector<bool> reachable_;
};

// Whether the program may read a lane that `values` does not cover, as a reduction does.
bool reads_further_lanes(const ir::Function& function, const PatchValues& values);

// Replaces what is the same in every patch. That settles most of a hull program's masks, votes and branches.
void fold_patch_values(ir::Function& function, const PatchValues& values);

}  // namespace shaderd
