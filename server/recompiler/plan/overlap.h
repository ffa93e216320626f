#pragma once

#include "common/plan.h"
#include "common/request.h"
#include "recompiler/ir/function.h"

// Whether one descriptor may show what the shader stores through another.
namespace shaderd {

// Makes the plan take its descriptors to be apart, and fail its guard on a draw where they are not. Returns
// what it cannot check, since only the GPU knows where a pointer leads.
Overlaps guard_against_overlap(const ir::Function& function, Plan& plan, Stage stage);
// Turns that guard round, for code that keeps those accesses in order.
void allow_overlap(Plan& plan, Overlaps found);
// Sends each load and sample that may follow a store to its image through a storage view, since no other
// shows that.
void reload_through_storage_views(ir::Function& function, Plan& plan);

}  // namespace shaderd
