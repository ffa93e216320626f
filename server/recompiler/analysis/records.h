#pragma once

#include "common/request.h"
#include "recompiler/analysis/literal.h"
#include "recompiler/analysis/uniformity.h"

namespace shaderd {

// The place that each lane picks in a buffer or an image. Two accesses with the same one are taken to leave
// each lane to itself.
struct Record {
  ir::Value view;        // absent for no access
  uint64_t address = 0;  // a hash of how it is computed
  bool is_own = false;   // it is proved that no two lanes of a wave meet
  bool operator==(const Record&) const = default;
};
// One that lanes may have in common.
inline constexpr Record kSharedRecord{ir::kTrue};

class Records {
 public:
  Records(const ir::Function& function, const ShaderInfo& shader) : function_(function), shader_(shader) {}

  // Of a load or a store.
  Record of(const ir::Inst& access);
  // A lane that is alone in its wave's access has every place to itself, and the record then names that lane.
  // It is kSharedRecord if there may be several.
  Record of_lone_lane(const ir::Inst& access);

 private:
  // What the equalities in a mask say of its lanes.
  struct Pinned {
    uint32_t axes = 0;  // on which their threads have one id
    uint64_t name = 0;
  };

  void pin_by_mask(Literal mask, Pinned& pinned, int depth) const;
  void pin_by_equality(ir::Value x, ir::Value y, Pinned& pinned, int depth) const;
  std::pair<ir::Value, uint32_t> split_own_offset(ir::Value coordinate, uint64_t spread) const;
  uint64_t name_of(ir::Value value, int depth = budget::kAddressDepth) const;
  uint32_t spread_of(ir::Value value, int depth = budget::kAddressDepth);
  std::optional<uint32_t> step_of(ir::Value value, BlockId loop, int depth = budget::kAddressDepth) const;
  std::optional<uint32_t> constant_step_of(ir::Value phi) const;
  bool moves_onto_other_lanes(ir::Value coordinate, uint32_t spread, BlockId block) const;

  const ir::Function& function_;
  const ShaderInfo& shader_;
  ir::Value lanes_;  // of the access
  bool met_divergence_ = false;
  std::optional<Uniformity> uniformity_;  // which few shaders need
};

}  // namespace shaderd
