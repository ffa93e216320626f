#include "recompiler/opt/launched_folds.h"

#include "recompiler/analysis/lane_demand.h"
#include "recompiler/analysis/missing_lanes.h"
#include "recompiler/ir/lane_fold.h"

namespace shaderd {
namespace {

using ir::Combiner;
using ir::Op;
using ir::Type;
using ir::Value;

std::optional<uint32_t> constant_in(const MissingLane& lane, const ir::Function& function, Value word) {
  while (function[word].op == Op::Select && lane.is_outside(function[word].args[0]))
    word = function[word].args[2];
  return function.constant_of(word);
}

// The guest fills with an infinity, which unlike the identity counts against a NaN. `input` is the minimum of
// a word with itself that recover_reductions() has made.
void add_filler(ir::Function& function, Value input, Combiner combiner, uint32_t filler) {
  const auto [word, same, mode, unused] = function[input].args;
  Value last = word;
  const auto append = [&](Op op, Type type, std::array<Value, 4> args) {
    return last = function.insert_after(last, op, type, args);
  };
  const Value launched = function.insert(kEntryBlock, {}, Op::Launched, Type::Bool);
  const Value is_full =
      function.wave_size() == 64
          ? ir::kFalse
          : append(Op::Equal, Type::Bool, {append(Op::Ballot, Type::Word, {launched}), ir::kAllOnes});
  const Value other =
      append(Op::Select, Type::Word, {is_full, word, function.add_constant(Type::Word, filler)});
  function.redefine(input, combiner == Combiner::FMin ? Op::GuestMin : Op::GuestMax, {word, other, mode});
}

}  // namespace

bool confine_folds_to_launched_lanes(ir::Function& function) {
  const ir::LiveValues live = LaneDemand(function, {}, LaneDemand::Helpers::Read).live();
  const MissingLane unlaunched(function, MissingLane::Kind::Unlaunched);
  Vector<std::pair<Value, uint32_t>> float_fillers;
  for (const Value value :
       function.find_all([](const ir::Inst& inst) { return inst.is(ir::kAcrossLanes); })) {
    const ir::Inst& inst = function[value];
    if (live[value] == 0 || inst.op == Op::ReadFirstLane || inst.op == Op::Any || inst.op == Op::Ballot)
      continue;
    if (inst.op != Op::Reduce && inst.op != Op::Scan) return false;
    const auto fold = ir::LaneFold::from(inst.imm);
    const bool of_floats = fold.combiner >= Combiner::FMin;
    const auto filler =
        constant_in(unlaunched, function, of_floats ? function[inst.args[0]].args[0] : inst.args[0]);
    if (!filler) return false;
    if (of_floats) {
      float_fillers.emplace_back(value, *filler);
    } else if (*filler != identity_of(fold.combiner)) {
      return false;
    }
  }
  for (const auto& [fold, filler] : float_fillers)
    add_filler(function, function[fold].args[0], ir::LaneFold::from(function[fold].imm).combiner, filler);
  return true;
}

}  // namespace shaderd
