#pragma once

#include <vector>

#include "common/plan.h"
#include "recompiler/resources/resource_lowering.h"
#include "recompiler/stages/draw_indices.h"

namespace shaderd {

// Turns loads of vertex data into Vulkan vertex attributes.
//
// A load qualifies by its data flow alone: it converts by a format, its V# comes from the buffer table, the
// vertex or the instance indexes it, and all else about it is known before the draw. So it does not matter
// how the scalars get there, or whether a separate fetch shader does the loading. Any other load stays one.
class EmbeddedFetch {
 public:
  // Before tracking: makes each load that may qualify a LoadAttribute.
  void find(ir::Function& function, const VertexFetch& tables, DrawIndices& indices);
  // After it: undoes that where the plan cannot supply the attribute.
  void confirm(ir::Function& function, Plan& plan, Resources& resources);

  // Adds the attribute to the variant, unless this draw's V# is one that Vulkan cannot fetch through.
  ir::Value lower(Lowering& lowering, ResourceLowering& resources, const ir::Inst& inst) const;

 private:
  struct Site {
    ir::Value load;
    // Less what only a variant knows.
    VertexAttribute attribute;
  };

  std::vector<Site> sites_;
};

}  // namespace shaderd
