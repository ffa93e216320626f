#include "recompiler/spirv/memory_order.h"

#include <algorithm>
#include <spirv/unified1/spirv.hpp>

#include "recompiler/ir/image.h"
#include "recompiler/ir/liveness.h"
#include "recompiler/ir/memory.h"
#include "recompiler/support/flat_map.h"

namespace shaderd::spirv {
namespace {

using ir::HostSpace;
using ir::Op;

constexpr uint32_t kBuffers = spv::MemorySemanticsUniformMemoryMask;
constexpr uint32_t kImages = spv::MemorySemanticsImageMemoryMask;

bool is_view_access(const ir::Inst& inst) {
  return inst.op == Op::ViewRead || inst.op == Op::ViewWrite || inst.op == Op::ViewAtomic ||
         inst.op == Op::ViewSample || inst.op == Op::ViewSampleImplicit;
}

// Fault reports do not count, since no invocation reads them.
bool reaches_outside_group(const ir::Inst& inst) {
  if (inst.op != Op::ReadWord && inst.op != Op::ReadGuest && inst.op != Op::WriteWords &&
      inst.op != Op::UpdateWords)
    return is_view_access(inst);
  const HostSpace space = ir::HostAccess::from(inst.imm).space;
  return space != HostSpace::Shared && space != HostSpace::Private;
}

bool is_scalar_load(const ir::Inst& inst) {
  return inst.op == Op::ReadConstant && ir::HostAccess::from(inst.imm).space == HostSpace::Buffer;
}

bool watches_other_groups(const ir::Inst& inst) {
  if (inst.op == Op::ViewRead) return ir::ViewAccess::from(inst.imm).detail != 0;
  return (inst.op == Op::ReadWord || inst.op == Op::ReadGuest) && ir::HostAccess::from(inst.imm).coherent;
}

// An atomic that the host lacks starts with a load.
bool has_plain_load(const ir::Inst& inst) {
  if (inst.op != Op::UpdateWords) return inst.op == Op::ReadWord;
  const auto access = ir::HostAccess::from(inst.imm);
  return access.locked || !access.as_atomic(false).is_one_instruction();
}

// A place in the order of the blocks. What lies in a loop may come before or after anything else in it.
struct Place {
  BlockId block = 0;
  uint32_t step = 0;

  auto operator<=>(const Place&) const = default;  // NOLINT(modernize-use-nullptr)
};

// From the first of some accesses to the last.
struct Span {
  Place first{kNoBlock};
  Place last;

  void add(const Span& other) { first = std::min(first, other.first), last = std::max(last, other.last); }
};

struct Uses {
  Span all;
  Span stores;
  Span plain_loads;

  void add(const Uses& other) {
    all.add(other.all), stores.add(other.stores), plain_loads.add(other.plain_loads);
  }
};

struct Survey {
  Survey(const ir::Function& function, const VariantContext& context);

  Vector<Uses> by_binding;
  Uses elsewhere;  // behind pointers, and in the module's own buffers
  Vector<std::pair<Place, ir::Value>> barriers;
  bool watches_others = false;
  bool has_atomics = false;

 private:
  Uses& uses_of(const ir::Inst& inst) {
    if (is_view_access(inst)) return by_binding[ir::ViewAccess::from(inst.imm).binding];
    const auto access = ir::HostAccess::from(inst.imm);
    return access.space == HostSpace::Buffer ? by_binding[access.binding] : elsewhere;
  }
};

Survey::Survey(const ir::Function& function, const VariantContext& context)
    : by_binding(context.variant.bindings.size()) {
  const Graph& graph = function.graph();
  for (BlockId block = 0, loop = 0, loop_end = 0; block < graph.size(); ++block) {
    if (block >= loop_end && graph.is_loop_header(block)) loop = block, loop_end = graph[block].loop_end;
    Place place{block};
    for (const ir::Value value : function.body(block)) {
      const ir::Inst& inst = function[value];
      ++place.step;
      if (ir::is_barrier(inst.op)) barriers.emplace_back(place, value);
      watches_others |= inst.op == Op::MemoryFence || watches_other_groups(inst);
      if (!reaches_outside_group(inst) && !(context.overlaps.constants && is_scalar_load(inst))) continue;

      const Span span = block < loop_end ? Span{{loop}, {loop_end}} : Span{place, place};
      Uses& uses = uses_of(inst);
      uses.all.add(span);
      if (inst.is(ir::kEffect)) uses.stores.add(span);
      if (has_plain_load(inst)) uses.plain_loads.add(span);
      has_atomics |= inst.is(ir::kEffect) && inst.is(ir::kReads);
    }
  }
}

// Memory in which no store from outside it shows.
struct Area {
  uint32_t kind = 0;  // as memory semantics
  Uses uses;
};

Vector<Area> areas_of(const Survey& survey, const VariantContext& context) {
  const Overlaps overlaps = context.overlaps;
  const bool buffers_overlap = overlaps.buffers || overlaps.constants || overlaps.pointees;
  Area shared{kBuffers, survey.elsewhere};
  Area tables{kImages};
  Vector<Area> areas;
  FlatMap images;  // an area plus one, by descriptor, since that may have several views
  for (size_t i = 0; i < survey.by_binding.size(); ++i) {
    const Binding& binding = context.variant.bindings[i];
    const Uses& uses = survey.by_binding[i];
    if (binding.kind == BindingKind::Buffer && !buffers_overlap) {
      areas.push_back({kBuffers, uses});
    } else if (binding.kind != BindingKind::StorageImage && binding.kind != BindingKind::SampledImage) {
      shared.uses.add(uses);
    } else if (binding.table == 0 && binding.count <= std::max(binding.image.mip_views, 1U)) {
      uint32_t& area = images[overlaps.images ? 0 : binding.first_descriptor];
      if (area == 0) areas.push_back({kImages}), area = static_cast<uint32_t>(areas.size());
      areas[area - 1].uses.add(uses);
    } else if (binding.kind == BindingKind::StorageImage) {
      tables.uses.add(uses);
    } else {
      // As for lockstep, a sample through a table holds up no store, or every bindless filter would.
      tables.uses.all.add({.last = uses.all.last});
    }
  }
  for (Area& area : areas) {
    if (area.kind == kImages) area.uses.add(tables.uses);
  }
  areas.push_back(shared), areas.push_back(tables);
  return areas;
}

// A barrier may then hand stores over to another group, or take some over from one.
bool may_signal(const ir::Function& function, const Survey& survey) {
  const auto is_outside = [&](ir::Value atomic) { return reaches_outside_group(function[atomic]); };
  return survey.watches_others ||
         (survey.has_atomics && std::ranges::any_of(effects_in_use(function), is_outside));
}

// Each barrier within the span has to order these kinds of memory.
struct Hazard {
  Span span;
  uint32_t kinds = 0;
  bool follows_store = true;
};

Vector<Hazard> hazards_in(const ir::Function& function, const Survey& survey, const VariantContext& context,
                          uint32_t written) {
  constexpr Place kEnd{kNoBlock};
  if (!has_workgroups(context.stage) || context.stores_after_exit) return {{{{}, kEnd}, written}};
  const bool signals = may_signal(function, survey);
  Vector<Hazard> hazards;
  for (const auto& [kind, uses] : areas_of(survey, context)) {
    hazards.push_back({{uses.stores.first, signals ? kEnd : uses.all.last}, signals ? written : kind});
    hazards.push_back({{uses.all.first, uses.stores.last}, kind, false});
  }
  return hazards;
}

}  // namespace

MemoryOrder::MemoryOrder(const ir::Function& function, const VariantContext& context)
    : needs_coherence_(context.stage != HostStage::Compute) {
  uint32_t written = 0;
  for (const Binding& binding : context.variant.bindings) {
    if (binding.written) written |= binding.kind == BindingKind::StorageImage ? kImages : kBuffers;
  }
  // No companion reads a word that it writes.
  if (written == 0 || context.is_companion) return;
  find_constants(function, context.variant.bindings);

  const Survey survey(function, context);
  reloads_a_buffer_ = std::ranges::any_of(
      survey.by_binding, [](const Uses& uses) { return uses.stores.first < uses.plain_loads.last; });
  needs_coherence_ |= survey.watches_others;
  if (survey.barriers.empty()) return;

  Vector<Hazard> hazards = hazards_in(function, survey, context, written);
  std::ranges::sort(hazards, {}, [](const Hazard& hazard) { return hazard.span.first; });
  ordered_.resize(function.size());
  Place buffers_end, images_end;
  auto next = hazards.begin();
  for (const auto& [place, barrier] : survey.barriers) {
    for (; next != hazards.end() && next->span.first < place; ++next) {
      if ((next->kinds & kBuffers) != 0) buffers_end = std::max(buffers_end, next->span.last);
      if ((next->kinds & kImages) != 0) images_end = std::max(images_end, next->span.last);
      needs_coherence_ |= next->follows_store && place < next->span.last;
    }
    ordered_[barrier.id] = (place < buffers_end ? kBuffers : 0) | (place < images_end ? kImages : 0);
  }
}

void MemoryOrder::find_constants(const ir::Function& function, const std::vector<Binding>& bindings) {
  constants_.resize(bindings.size());
  for (const ir::Value read : function.find_all(Op::ReadConstant)) {
    const auto access = ir::HostAccess::from(function[read].imm);
    if (access.space == HostSpace::Buffer) constants_[access.binding] = !bindings[access.binding].written;
  }
  for (const ir::Value read : function.find_all(Op::ReadWord)) {
    const auto access = ir::HostAccess::from(function[read].imm);
    if (access.space == HostSpace::Buffer) constants_[access.binding] = false;
  }
}

uint32_t MemoryOrder::semantics(ir::Value barrier) const {
  return uint32_t{spv::MemorySemanticsAcquireReleaseMask} | spv::MemorySemanticsWorkgroupMemoryMask |
         (ordered_.empty() ? 0 : ordered_[barrier.id]);
}

}  // namespace shaderd::spirv
