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

// What the lanes put into a total.
struct Shares {
  Value lanes;
  Value operand;
  // Otherwise the total only stands for the shares if all lanes have the same operand.
  bool from_network = false;
  bool host_can_reduce = false;
};

// The mask whose lanes a word counts, or none.
Value counted_by(const ir::Function& function, Value word, Value voters) {
  const LanePatterns patterns(function);
  if (patterns.counts_lanes_of(word, voters)) return voters;
  const ir::Inst& count = function[function[word].op == Op::Add ? function[word].args[0] : word];
  const ir::Inst& bits = function[count.args[0]];
  return bits.op == Op::Ballot && patterns.counts_lanes_of(word, bits.args[0]) ? bits.args[0] : Value{};
}

// A word that all lanes have is summed by a multiplication, or for an exclusive or by the count's parity.
std::optional<Shares> equal_shares(ir::Function& function, Combiner combiner, Value total, Value voters) {
  if (is_idempotent(combiner))
    return voters != ir::kTrue ? std::optional(Shares{voters, total}) : std::nullopt;
  const auto lanes_in = [&](Value count) {
    if (combiner == Combiner::Add) return counted_by(function, count, voters);
    const bool is_parity =
        function[count].op == Op::And && function.constant_of(function[count].args[1]) == 1U;
    return is_parity ? counted_by(function, function[count].args[0], voters) : Value{};
  };
  const ir::Inst product = function[total];
  const auto constant = [&](uint32_t word) { return function.add_constant(ir::Type::Word, word); };
  if (const Value lanes = lanes_in(total)) return Shares{lanes, constant(1)};
  if (product.op == Op::ShiftLeft && function.is_constant(product.args[1])) {
    if (const Value lanes = lanes_in(product.args[0]))
      return Shares{lanes, constant(1U << function[product.args[1]].imm % 32)};
  }
  for (size_t side = 0; product.op == Op::Mul && side < 2; ++side) {
    if (const Value lanes = lanes_in(product.args[side])) return Shares{lanes, product.args[1 - side]};
  }
  return {};
}

std::optional<Shares> shares_in(const ir::Function& function, const LaneNetwork* network, Combiner combiner,
                                Value elected) {
  if (network == nullptr || network->combiner != combiner ||
      !has_total(*network, LanePatterns(function).by_lane(elected), function.wave_size()))
    return {};
  // Idle lanes are given a word that changes nothing.
  const ir::Inst& masked = function[network->input];
  const bool has_idle =
      masked.op == Op::Select && function.constant_of(masked.args[2]) == identity_of(combiner);
  return Shares{has_idle ? masked.args[0] : ir::kTrue, has_idle ? masked.args[1] : network->input, true,
                network->fold.has_value()};
}

// How each lane would do an aggregated atomic by itself.
struct Spread {
  Value atomic;
  Election election;
  Shares shares;
};

std::optional<Spread> spread_of(ir::Function& function, Value atomic, std::optional<LaneNetworks>& networks) {
  const auto [mask, memory, address, data] = function[atomic].args;
  const auto combiner = combiner_of(ir::Access::from(function[atomic].imm));
  if (!combiner || mask == ir::kTrue || !is_plain_memory(function[memory])) return {};

  const Election election = election_in(function, mask);
  if (!election.voters) return {};
  const Value total = seen_by(function, mask, data);
  if (!networks) networks.emplace(function);
  auto shares = shares_in(function, networks->of(total), *combiner, election.elected);
  if (!shares) shares = equal_shares(function, *combiner, total, election.voters);

  const auto is_at_hand = [&](Value value) {
    return function.graph().dominates(function[value].block, function[atomic].block);
  };
  if (!shares || !is_at_hand(shares->lanes) || !is_at_hand(shares->operand) ||
      !implies(function, Literal(shares->lanes), Literal(election.voters)))
    return {};
  return Spread{atomic, election, *shares};
}

// Such a lane could not apply its own share.
void drop_those_with(MissingLane::Kind kind, const ir::Function& function, Vector<Spread>& spreads) {
  const MissingLane missing(function, kind);
  std::erase_if(spreads, [&](const Spread& spread) { return !missing.is_outside(spread.election.voters); });
}

Vector<FormerOperands> spread_out(const Vector<Spread>& spreads, ir::Function& function) {
  Vector<FormerOperands> changes;
  const auto change = [&](Value value, std::array<Value, 4> args) {
    changes.push_back({value, std::exchange(function[value].args, args)});
  };
  const Vector<Value> votes = function.find_all(Op::Any);
  for (const auto& [atomic, election, shares] : spreads) {
    const auto [mask, memory, address, total] = function[atomic].args;
    change(atomic, {shares.lanes, memory, address, shares.operand});
    // The branch that skips the atomic has to let the other lanes in.
    for (const Value vote : votes) {
      const Value voting = function[vote].args[0];
      if (voting == mask || voting == election.elected) change(vote, {election.voters});
    }
  }
  return changes;
}

}  // namespace

Vector<FormerOperands> spread_aggregated_atomics(ir::Function& function, HostStage stage,
                                                 const std::function<bool()>& lanes_may_run_alone) {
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
  for (const Value used : effects_in_use(function))
    std::erase_if(spreads, [&](const Spread& spread) { return spread.atomic == used; });
  if (stage != HostStage::Compute) drop_those_with(MissingLane::Kind::Unlaunched, function, spreads);
  if (stage == HostStage::Fragment) drop_those_with(MissingLane::Kind::Helper, function, spreads);
  const Uniformity uniformity(function);

  std::erase_if(spreads, [&](const Spread& spread) {
    return !uniformity.is_uniform(function[spread.atomic].args[2]) ||
           (!spread.shares.from_network && !uniformity.is_uniform(spread.shares.operand));
  });

  Vector<FormerOperands> changes = spread_out(spreads, function);
  // If the wave is emulated all the same, a reduction costs less than atomics that queue for one word.
  const auto is_reduction = [](const Spread& spread) { return spread.shares.host_can_reduce; };
  if (stage == HostStage::Vertex || std::ranges::none_of(spreads, is_reduction) || lanes_may_run_alone())
    return changes;
  restore(changes, function);
  std::erase_if(spreads, is_reduction);
  return spread_out(spreads, function);
}

void restore(std::span<const FormerOperands> changes, ir::Function& function) {
  std::for_each(changes.rbegin(), changes.rend(),
                [&](const FormerOperands& former) { function[former.value].args = former.args; });
}

}  // namespace shaderd
