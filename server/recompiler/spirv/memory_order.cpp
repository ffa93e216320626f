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

bool is_barrier(const ir::Inst& inst) { return inst.op == Op::GroupBarrier || inst.op == Op::WaveBarrier; }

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

  auto operator<=>(const Place&) const = default;
};

// When some memory is in use.
struct Span {
  Place first_store{kNoBlock};
  Place last_load;
  Place last_access;

  void add(const Span& other) {
    first_store = std::min(first_store, other.first_store);
    last_load = std::max(last_load, other.last_load);
    last_access = std::max(last_access, other.last_access);
  }
};

struct Survey {
  Survey(const ir::Function& function, size_t bindings);

  Vector<Span> by_binding;
  Span elsewhere;  // behind pointers, and in the module's own buffers
  Vector<std::pair<Place, ir::Value>> barriers;
  bool watches_others = false;

 private:
  Span& span_of(const ir::Inst& inst) {
    if (is_view_access(inst)) return by_binding[ir::ViewAccess::from(inst.imm).binding];
    const auto access = ir::HostAccess::from(inst.imm);
    return access.space == HostSpace::Buffer ? by_binding[access.binding] : elsewhere;
  }
};

Survey::Survey(const ir::Function& function, size_t bindings) : by_binding(bindings) {
  const Graph& graph = function.graph();
  for (BlockId block = 0, loop = 0, loop_end = 0; block < graph.size(); ++block) {
    if (block >= loop_end && graph.is_loop_header(block)) loop = block, loop_end = graph[block].loop_end;
    Place place{block};
    for (const ir::Value value : function.body(block)) {
      const ir::Inst& inst = function[value];
      ++place.step;
      if (is_barrier(inst)) barriers.emplace_back(place, value);
      watches_others |= inst.op == Op::MemoryFence || watches_other_groups(inst);
      if (!reaches_outside_group(inst)) continue;

      Span span{.last_access = block < loop_end ? Place{loop_end} : place};
      if (inst.is(ir::kEffect)) span.first_store = block < loop_end ? Place{loop} : place;
      if (has_plain_load(inst)) span.last_load = span.last_access;
      span_of(inst).add(span);
    }
  }
}

// Memory in which no store from outside it shows.
struct Area {
  Span span;
  uint32_t kinds = 0;  // as memory semantics
};

Vector<Area> areas_of(const Survey& survey, const VariantContext& context) {
  const Overlaps overlaps = context.overlaps;
  const bool buffers_overlap = overlaps.buffers || overlaps.constants || overlaps.pointees;
  Vector<Area> areas{{survey.elsewhere, kBuffers}};
  const auto new_area = [&](uint32_t kind) {
    areas.push_back({{}, kind});
    return static_cast<uint32_t>(areas.size() - 1);
  };
  FlatMap images;  // by descriptor, since one may have several views
  for (size_t i = 0; i < survey.by_binding.size(); ++i) {
    const Binding& binding = context.variant.bindings[i];
    uint32_t area = 0;
    if (binding.kind == BindingKind::StorageImage || binding.kind == BindingKind::SampledImage) {
      uint32_t& known = images[overlaps.images ? 0 : binding.first_descriptor];
      area = known != 0 ? known : known = new_area(kImages);
    } else if (binding.kind == BindingKind::Buffer && !buffers_overlap) {
      area = new_area(kBuffers);
    }
    areas[area].span.add(survey.by_binding[i]);
  }
  return areas;
}

// A barrier may then hand stores over to another group, or take some over from one.
bool may_signal(const ir::Function& function, const Survey& survey) {
  return survey.watches_others || std::ranges::any_of(effects_in_use(function), [&](ir::Value atomic) {
           return reaches_outside_group(function[atomic]);
         });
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

  const Survey survey(function, context.variant.bindings.size());
  reloads_a_buffer_ = std::ranges::any_of(survey.by_binding,
                                          [](const Span& span) { return span.first_store < span.last_load; });
  needs_coherence_ |= survey.watches_others;
  if (survey.barriers.empty()) return;

  const Span always{.first_store = {}, .last_access = {kNoBlock}};
  Vector<Area> areas =
      has_workgroups(context.stage) ? areas_of(survey, context) : Vector<Area>{{always, written}};
  if (may_signal(function, survey)) {
    for (Area& area : areas) area.span.last_access = always.last_access, area.kinds = written;
  }
  std::ranges::sort(areas, {}, [](const Area& area) { return area.span.first_store; });

  ordered_.resize(function.size());
  Place buffers_end, images_end;
  auto next = areas.begin();
  for (const auto& [place, barrier] : survey.barriers) {
    for (; next != areas.end() && next->span.first_store < place; ++next) {
      if ((next->kinds & kBuffers) != 0) buffers_end = std::max(buffers_end, next->span.last_access);
      if ((next->kinds & kImages) != 0) images_end = std::max(images_end, next->span.last_access);
    }
    ordered_[barrier.id] = (place < buffers_end ? kBuffers : 0) | (place < images_end ? kImages : 0);
    needs_coherence_ |= ordered_[barrier.id] != 0;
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
