#pragma once

#include "common/plan.h"
#include "recompiler/opt/draw_indices.h"
#include "recompiler/plan/resources.h"

namespace shaderd {

// Turns loads of vertex data into Vulkan vertex attributes.
//
// A load qualifies by its data flow alone: it converts by a format, its V# comes from the buffer table, the
// vertex or the instance indexes it, and all else about it is known before the draw. So it does not matter
// how the scalars get there, or whether a separate fetch shader does the loading. Any other load stays one.
struct VertexFetchSite {
  ir::Value load;
  // Less what only a variant knows.
  VertexAttribute attribute;
};

// Makes each load that may qualify a LoadAttribute, whose last operand has the words that a plan must supply.
Vector<VertexFetchSite> find_vertex_fetches(ir::Function& function, const VertexFetch& tables,
                                            DrawIndices& indices);
// Undoes that where tracking has found that it cannot. The last operand of the rest becomes their site's
// number.
void confirm_vertex_fetches(ir::Function& function, std::span<VertexFetchSite> sites, Plan& plan,
                            Resources& resources);

}  // namespace shaderd
