#include "recompiler/opt/patch_constants.h"

#include <algorithm>
#include <utility>

#include "recompiler/analysis/patch_values.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

bool reads_further_lanes(const ir::Function& function, const PatchValues& values, uint32_t threads) {
  const auto reads_further = [&](const ir::Inst& inst) {
    if ((inst.op != Op::ReadLane && inst.op != Op::Shuffle) || !values.is_reachable(inst.block)) return false;
    const LaneValues& sources = values.in_every_patch(inst.args[1]);
    return sources.known != values.all_lanes() ||
           std::ranges::max(std::span(sources.words).first(threads)) >= threads;
  };
  return !function.find_all(reads_further).empty();
}

void fold(ir::Function& function, const PatchValues& values) {
  const auto word = [&](uint32_t bits) { return function.add_constant(ir::Type::Word, bits); };
  const uint64_t all_lanes = values.all_lanes();
  const Value lane_id = function.insert(kEntryBlock, {}, Op::LaneId, ir::Type::Word);
  const auto is_lane_id = [&](LaneValues known) {
    known.meet(LaneValues::of(all_lanes, [](uint32_t lane) { return lane; }));
    return known.known == all_lanes;
  };
  for (BlockId block = 0; block < function.graph().size(); ++block) {
    if (!values.is_reachable(block)) continue;
    Value previous;
    for (const Value value : function.body(block)) {
      const Value before = std::exchange(previous, value);
      const ir::Inst inst = function[value];
      if (value == lane_id) continue;
      if (const auto bits = values.constant(value)) {
        function.replace(value, inst.type != ir::Type::Bool ? word(*bits)
                                : *bits != 0                ? ir::kTrue
                                                            : ir::kFalse);
      } else if (inst.type == ir::Type::Word && is_lane_id(values.in_every_patch(value))) {
        function.replace(value, lane_id);
      } else if (inst.op == Op::Ballot) {
        // Its operand may turn out to be uniform, which says nothing of the lanes that the patch lacks.
        const Value ballot = function.insert(block, before, Op::Ballot, inst.type, inst.args, inst.imm);
        function.redefine(value, Op::And, {ballot, word(static_cast<uint32_t>(all_lanes >> 32 * inst.imm))});
      }
    }
  }
}

}  // namespace

uint32_t fold_patch_constants(ir::Function& function, uint32_t threads) {
  const PatchValues values(function, threads);
  const bool further = reads_further_lanes(function, values, threads);
  further ? fold(function, PatchValues(function, function.wave_size())) : fold(function, values);
  return further ? function.wave_size() : threads;
}

}  // namespace shaderd
