#include "recompiler/opt/aggregated_atomics.h"

#include "recompiler/analysis/lane_networks.h"
#include "recompiler/analysis/mask_algebra.h"
#include "recompiler/analysis/missing_lanes.h"
#include "recompiler/analysis/uniformity.h"
#include "recompiler/ir/liveness.h"
#include "recompiler/ir/memory.h"

namespace shaderd {
namespace {

using ir::Combiner;
using ir::Op;
using ir::Value;

// How the operands of two such atomics make the operand of one.
std::optional<Combiner> combiner_of(ir::Access access) {
  if (access.bytes != 4 || access.number == ir::Number::Float) return std::nullopt;
  const bool is_signed = access.number == ir::Number::Signed;
  switch (access.atomic) {
  case AtomicOp::Add:
  case AtomicOp::Sub: return Combiner::Add;
  case AtomicOp::Min: return is_signed ? Combiner::SMin : Combiner::UMin;
  case AtomicOp::Max: return is_signed ? Combiner::SMax : Combiner::UMax;
  case AtomicOp::And: return Combiner::And;
  case AtomicOp::Or: return Combiner::Or;
  case AtomicOp::Xor: return Combiner::Xor;
  default: return std::nullopt;
  }
}

// Whether each lane that may be elected has the words of the whole wave.
bool has_total(const LaneNetwork& network, const LaneValues& elected, uint32_t wave_size) {
  const uint64_t all = LaneValues::first_lanes(wave_size);
  const uint64_t readers = elected.known == all ? elected.known_set() : all;
  for (uint32_t lane = 0; lane < wave_size; ++lane) {
    if ((readers >> lane & 1) != 0 && network.sources[lane] != all) return false;
  }
  return (network.spoilt & readers) == 0;
}

// Not a pointer, whose faults are counted by lane, nor a V# that is known only on the GPU.
bool is_plain_memory(const ir::Inst& handle) {
  if (handle.op == Op::Resource) return handle.args[0] == ir::kZero;
  return handle.op == Op::Space && handle.imm == static_cast<uint32_t>(ir::MemorySpace::Lds);
}

struct Election {
  Value elected;
  Value voters;  // none if this is no election
};

// Before a write, a pixel shader narrows any mask to its live pixels, which the voters may all be.
Election election_in(const ir::Function& function, Value lanes) {
  const LanePatterns patterns(function);
  if (const Value voters = patterns.elected_from(lanes)) return {lanes, voters};
  const ir::Inst& both = function[lanes];
  for (size_t side = 0; both.op == Op::LogicalAnd && side < 2; ++side) {
    if (function[both.args[side]].op != Op::LogicalAnd) continue;
    const Value voters = patterns.elected_from(both.args[side]);
    if (voters && implies(function, Literal(voters), Literal(both.args[1 - side])))
      return {both.args[side], voters};
  }
  return {};
}

// How each lane would do an aggregated atomic by itself.
struct Spread {
  Value atomic;
  Election election;
  Value lanes;
  Value operand;
};

std::optional<Spread> spread_of(ir::Function& function, Value atomic, std::optional<LaneNetworks>& networks) {
  const auto [mask, memory, address, data] = function[atomic].args;
  const auto combiner = combiner_of(ir::Access::from(function[atomic].imm));
  if (!combiner || mask == ir::kTrue || !is_plain_memory(function[memory])) return {};

  const Election election = election_in(function, mask);
  const auto [elected, voters] = election;
  if (!voters) return {};
  const LanePatterns patterns(function);
  const Value total = seen_by(function, mask, data);
  if (combiner == Combiner::Add && patterns.counts_lanes_of(total, voters))
    return Spread{atomic, election, voters, function.add_constant(ir::Type::Word, 1)};

  const LaneNetwork* network = (networks ? *networks : networks.emplace(function)).of(total);
  if (network == nullptr || network->combiner != combiner ||
      !has_total(*network, patterns.by_lane(elected), function.wave_size()))
    return {};
  const Value operand = network->input;
  // Idle lanes are given a word that changes nothing.
  const ir::Inst& masked = function[operand];
  const bool has_idle =
      masked.op == Op::Select && function.constant_of(masked.args[2]) == identity_of(*combiner);
  const Value lanes = has_idle ? masked.args[0] : ir::kTrue;
  if (voters != ir::kTrue && voters != lanes) return {};
  return Spread{atomic, election, lanes, has_idle ? masked.args[1] : operand};
}

void drop_those_in_use(const ir::Function& function, Vector<Spread>& spreads) {
  const ir::LiveValues live = find_live(function);
  for (Value user{1}; user.id < function.size(); ++user.id) {
    for (const Value operand : function.operands(user)) {
      if (live[user] != 0 && function[operand].is(ir::kEffect))
        std::erase_if(spreads, [&](const Spread& spread) { return spread.atomic == operand; });
    }
  }
}

// Such a lane could not apply its own share.
void drop_those_with(MissingLane::Kind kind, const ir::Function& function, Vector<Spread>& spreads) {
  const MissingLane missing(function, kind);
  std::erase_if(spreads, [&](const Spread& spread) { return !missing.is_outside(spread.election.voters); });
}

}  // namespace

Vector<FormerOperands> spread_aggregated_atomics(ir::Function& function, HostStage stage) {
  const auto is_atomic = [&](const ir::Inst& inst) {
    return inst.op == Op::AtomicGlobal || (inst.op == Op::AtomicShared && stage == HostStage::Compute);
  };
  Vector<Spread> spreads;
  std::optional<LaneNetworks> networks;
  for (const Value atomic : function.find_all(is_atomic)) {
    if (const auto spread = spreads.size() < budget::kAggregatedAtomics
                                ? spread_of(function, atomic, networks)
                                : std::nullopt)
      spreads.push_back(*spread);
  }
  if (spreads.empty()) return {};
  drop_those_in_use(function, spreads);
  if (stage != HostStage::Compute) drop_those_with(MissingLane::Kind::Unlaunched, function, spreads);
  if (stage == HostStage::Fragment) drop_those_with(MissingLane::Kind::Helper, function, spreads);
  const Uniformity uniformity(function);

  Vector<FormerOperands> changes;
  const auto change = [&](Value value, std::array<Value, 4> args) {
    changes.push_back({value, std::exchange(function[value].args, args)});
  };
  const Vector<Value> votes = function.find_all(Op::Any);
  for (const Spread& spread : spreads) {
    const auto [mask, memory, address, total] = function[spread.atomic].args;
    if (!uniformity.is_uniform(address)) continue;
    change(spread.atomic, {spread.lanes, memory, address, spread.operand});
    // The branch that skips the atomic has to let the other lanes in.
    for (const Value vote : votes) {
      const Value voting = function[vote].args[0];
      if (voting == mask || voting == spread.election.elected) change(vote, {spread.election.voters});
    }
  }
  return changes;
}

}  // namespace shaderd
