#pragma once

#include "common/request.h"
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

 private:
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
