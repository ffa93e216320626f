#include "recompiler/plan/overlap.h"

#include "common/image_descriptor.h"
#include "recompiler/ir/image.h"
#include "recompiler/ir/liveness.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

bool is_buffer_access(const ir::Inst& inst) { return inst.is(ir::kGlobal) && ir::is_access(inst.op); }
bool is_image_access(const ir::Inst& inst) { return inst.is(ir::kGlobal) && inst.is(ir::kImage); }

// A table that is sampled tends to have every image in it, so that it would always seem to overlap.
bool is_from_heap(const ir::Function& function, const Plan& plan, const ir::Inst& access) {
  return access.op == Op::ImageSample && plan.resources[function[access.args[1]].imm].is_table();
}

// What the shader does at addresses that only the GPU knows.
struct PointerUses {
  bool scalar_loads = false;
  bool accesses = false;
  bool stores = false;
};

PointerUses find_pointer_uses(const ir::Function& function, std::span<const Value> accesses) {
  // The loads of descriptors, which the plan has taken over, are dead.
  const ir::LiveValues live = find_live(function);
  PointerUses uses;
  for (const Value value : accesses) {
    const Op handle = function[function[value].args[1]].op;
    if (live[value] == 0 || handle == Op::Resource || handle == Op::PatchSpace) continue;
    uses.accesses = true;
    uses.stores |= function[value].is(ir::kEffect);
  }
  uses.scalar_loads = std::ranges::any_of(
      function.find_all([&](const ir::Inst& inst) { return is_scalar_load_by_pointer(function, inst); }),
      [&](Value load) { return live[load] != 0; });
  return uses;
}

void guard(const ir::Function& function, Plan& plan, std::span<const Value> accesses) {
  Vector<uint32_t> uses(plan.resources.size());
  bool has_written_records = false;
  for (const Value value : accesses) {
    const ir::Inst& access = function[value];
    const ir::Inst& handle = function[access.args[1]];
    if (handle.op != Op::Resource || is_from_heap(function, plan, access)) continue;
    uses[handle.imm] |= kTakenAsApart | (access.is(ir::kEffect) ? kWritten : 0U);
    has_written_records |=
        access.is(ir::kEffect) && is_buffer_access(access) && ir::Access::from(access.imm).indexed;
  }
  if (uses.size() - std::ranges::count(uses, 0) < 2 && !has_written_records) return;
  for (size_t i = 0; i < uses.size(); ++i) plan.resources[i].use.flags |= uses[i];
}

// A scalar load may miss what its wave stored before it, but never shows what that stores afterwards.
void guard_constants(const ir::Function& function, Plan& plan, std::span<const Value> accesses) {
  // A load that the plan has taken over is dead, and has no resource.
  const Vector<Value> loads = function.find_all([&](const ir::Inst& inst) {
    return inst.op == Op::ScalarBufferLoad && function[inst.args[0]].op == Op::Resource;
  });
  if (loads.empty()) return;
  for (const Value value : accesses) {
    const ir::Inst& handle = function[function[value].args[1]];
    if (function[value].is(ir::kEffect) && handle.op == Op::Resource)
      plan.resources[handle.imm].use.flags |= kWritten;
  }
  for (const Value load : loads)
    plan.resources[function[function[load].args[0]].imm].use.flags |= kTakenAsApart | kHoldsConstants;
}

}  // namespace

Overlaps guard_against_overlap(const ir::Function& function, Plan& plan, Stage stage) {
  const auto has_store = [&](std::span<const Value> accesses) {
    return std::ranges::any_of(accesses, [&](Value value) { return function[value].is(ir::kEffect); });
  };
  if (const Vector<Value> accesses = function.find_all(is_image_access); has_store(accesses))
    guard(function, plan, accesses);
  const Vector<Value> accesses = function.find_all(is_buffer_access);
  if (!has_store(accesses)) return {};
  const PointerUses pointers = plan.has_other_memory ? find_pointer_uses(function, accesses) : PointerUses{};
  if (!pointers.accesses) guard(function, plan, accesses);
  // The waves of any other stage would race each other.
  if (stage != Stage::Compute) return {.buffers = pointers.accesses};
  if (!pointers.stores) guard_constants(function, plan, accesses);
  return {.buffers = pointers.accesses, .constants = pointers.stores, .pointees = pointers.scalar_loads};
}

void allow_overlap(Plan& plan, Overlaps found) {
  for (PlanResource& resource : plan.resources) {
    ResourceUse& use = resource.use;
    const bool overlaps = (use.flags & kHoldsConstants) != 0 ? found.constants
                          : is_buffer(use.kind)              ? found.buffers
                                                             : found.images;
    if (overlaps && (use.flags & kTakenAsApart) != 0) use.flags ^= kTakenAsApart | kMayOverlap;
  }
}

void reload_through_storage_views(ir::Function& function, Plan& plan) {
  const Graph& graph = function.graph();
  // By resource, and last for all those that may overlap.
  Vector<bool> is_stored(plan.resources.size() + 1);
  const auto flags_of = [&](Value access) -> uint32_t& {
    return plan.resources[function[function[access].args[1]].imm].use.flags;
  };
  const auto place_of = [&](Value access) -> size_t {
    return (flags_of(access) & kMayOverlap) != 0 ? plan.resources.size()
                                                 : function[function[access].args[1]].imm;
  };
  const auto is_bound = [&](Value value) {
    return is_image_access(function[value]) && function[function[value].args[1]].op == Op::Resource;
  };
  for (BlockId block = 0, loop_end = 0; block < graph.size(); ++block) {
    // A loop's stores come before all of its next trip.
    if (block >= loop_end && graph.is_loop_header(block)) {
      for (loop_end = block; loop_end < graph[block].loop_end; ++loop_end) {
        for (const Value value : function.body(loop_end)) {
          if (is_bound(value) && function[value].is(ir::kEffect)) is_stored[place_of(value)] = true;
        }
      }
    }
    for (const Value value : function.body(block)) {
      ir::Inst& access = function[value];
      if (!is_bound(value)) continue;
      if (access.is(ir::kEffect)) is_stored[place_of(value)] = true;
      if (access.is(ir::kEffect) || !is_stored[place_of(value)] || is_from_heap(function, plan, access))
        continue;
      flags_of(value) |=
          kImageLoadedCoherently | (access.op == Op::ImageSample ? uint32_t{kImageLevelNamed} : 0);
      auto detail = ir::ImageAccess::from(access.imm);
      detail.follows_store = true;
      access.imm = detail.imm();
    }
  }
}

}  // namespace shaderd
