#pragma once

#include <optional>

#include "recompiler/lift/stages/primitive_assembly.h"
#include "recompiler/lift/stages/stage.h"

namespace shaderd {

// A graphics program with one workgroup for each of the guest's groups, which does the geometry engine's work
// for itself. Its scaffold starts with these blocks.
class GroupLifter : public StageLifter {
 public:
  enum LaunchBlock : BlockId { kSearch, kLaunch, kEmptyGroup, kLaunchBlocks };

  ir::Value lift_scaffold(BlockId block) override;
  void leave() override;
  std::array<ir::Value, 2> draw_indices() const override { return draw_indices_; }

 protected:
  // Describes the workgroup in ShaderInfo::compute, where the other passes look for it. `first_variable` is
  // for the DrawPart.
  GroupLifter(const StageEntry& entry, const GroupShape& shape, uint32_t lds_bytes, uint32_t first_variable);

  // Gives a group that has primitives the registers that describe them.
  virtual void launch(PrimitiveAssembly& assembly) = 0;
  virtual void leave_empty_group() = 0;

  // s3, for so many threads of the group's first and second half.
  void pass_wave_info(ir::Value first_half, ir::Value second_half);
  void pass_indices(uint32_t vertex_vgpr, ir::Value vertex, uint32_t instance_vgpr);

  const GroupShape& shape_;
  std::optional<DrawPart> part_;

 private:
  std::array<ir::Value, 2> draw_indices_;
};

}  // namespace shaderd
