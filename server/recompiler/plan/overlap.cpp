#include "recompiler/plan/overlap.h"

#include "common/image_descriptor.h"
#include "recompiler/ir/liveness.h"
#include "recompiler/ir/memory.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

bool is_buffer_access(const ir::Inst& inst) { return inst.is(ir::kGlobal) && ir::is_access(inst.op); }
bool is_image_access(const ir::Inst& inst) { return inst.is(ir::kGlobal) && inst.is(ir::kImage); }

// Returns false if some access may overlap others in ways that the plan cannot see.
bool guard(const ir::Function& function, Plan& plan, std::span<const Value> accesses) {
  if (std::ranges::none_of(accesses, [&](Value value) { return function[value].is(ir::kEffect); }))
    return true;
  Vector<uint32_t> uses(plan.resources.size());
  Vector<Value> by_pointer;
  for (const Value value : accesses) {
    const ir::Inst& handle = function[function[value].args[1]];
    if (handle.op != Op::Resource) {
      if (handle.op != Op::PatchSpace) by_pointer.push_back(value);
    } else if (!function[value].is(ir::kImage) || !plan.resources[handle.imm].is_table()) {
      // A heap of T#s has every image in it, so that it would always seem to overlap.
      uses[handle.imm] |= kTakenAsApart | (function[value].is(ir::kEffect) ? kWritten : 0U);
    }
  }
  // Loads that the plan has taken over are dead.
  if (!by_pointer.empty()) {
    const ir::LiveValues live = find_live(function);
    if (std::ranges::any_of(by_pointer, [&](Value value) { return live[value] != 0; })) return false;
  }
  if (uses.size() - std::ranges::count(uses, 0) < 2) return true;
  for (size_t i = 0; i < uses.size(); ++i) plan.resources[i].use.flags |= uses[i];
  return true;
}

// A scalar load may miss what its wave stored before it, but never shows what that stores afterwards.
void guard_constants(const ir::Function& function, Plan& plan, std::span<const Value> accesses) {
  // A load that the plan has taken over is dead, and has no resource.
  const Vector<Value> loads = function.find_all([&](const ir::Inst& inst) {
    return inst.op == Op::ScalarBufferLoad && function[inst.args[0]].op == Op::Resource;
  });
  bool stores = false;
  for (const Value value : accesses) {
    const ir::Inst& handle = function[function[value].args[1]];
    if (loads.empty() || !function[value].is(ir::kEffect) || handle.op != Op::Resource) continue;
    plan.resources[handle.imm].use.flags |= kWritten;
    stores = true;
  }
  if (!stores) return;
  for (const Value load : loads)
    plan.resources[function[function[load].args[0]].imm].use.flags |= kTakenAsApart | kHoldsConstants;
}

// Only a storage view sees what the shader has stored.
void reload_through_storage_views(const ir::Function& function, Plan& plan) {
  const Graph& graph = function.graph();
  bool has_stored = false;
  BlockId loop_end = 0;
  Vector<uint32_t> loaded;  // since the start of the outermost loop
  for (BlockId block = 0; block < graph.size(); ++block) {
    if (block >= loop_end && !has_stored) loaded.clear();
    if (block >= loop_end && graph.is_loop_header(block)) loop_end = graph[block].loop_end;
    for (const Value value : function.body(block)) {
      const ir::Inst& inst = function[value];
      if (!is_image_access(inst)) continue;
      has_stored |= inst.is(ir::kEffect);
      if (inst.op == Op::ImageLoad && (has_stored || block < loop_end))
        loaded.push_back(function[inst.args[1]].imm);
    }
  }
  for (const uint32_t resource : loaded) {
    uint32_t& flags = plan.resources[resource].use.flags;
    if ((flags & kMayOverlap) != 0) flags |= kImageLoadedCoherently;
  }
}

}  // namespace

Overlaps guard_against_overlap(const ir::Function& function, Plan& plan, Stage stage) {
  guard(function, plan, function.find_all(is_image_access));
  const Vector<Value> accesses = function.find_all(is_buffer_access);
  // The waves of any other stage would race each other.
  if (stage == Stage::Compute) guard_constants(function, plan, accesses);
  return {.buffers = !guard(function, plan, accesses)};
}

void allow_overlap(const ir::Function& function, Plan& plan, Overlaps found) {
  for (PlanResource& resource : plan.resources) {
    ResourceUse& use = resource.use;
    const bool overlaps = (use.flags & kHoldsConstants) != 0 ? found.constants
                          : is_buffer(use.kind)              ? found.buffers
                                                             : found.images;
    if (overlaps && (use.flags & kTakenAsApart) != 0) use.flags ^= kTakenAsApart | kMayOverlap;
  }
  if (found.images) reload_through_storage_views(function, plan);
}

}  // namespace shaderd
