#include "recompiler/analysis/lane_networks.h"

#include <bit>

#include "recompiler/ir/float_mode.h"

namespace shaderd {
namespace {

using ir::Combiner;
using ir::Op;
using ir::Reach;
using ir::Value;

constexpr uint64_t bit(uint32_t lane) { return uint64_t{1} << lane; }

std::optional<Combiner> combiner_of(const ir::Function& function, const ir::Inst& inst) {
  if (inst.op == Op::GuestMin || inst.op == Op::GuestMax) {
    const bool passes_over_nan = (function.constant_of(inst.args[2]).value_or(fp::kIeee) & fp::kIeee) == 0;
    if (!passes_over_nan || static_cast<fp::Width>(inst.imm) != fp::Width::Single) return std::nullopt;
    return inst.op == Op::GuestMin ? Combiner::FMin : Combiner::FMax;
  }
  for (uint8_t number = 0; number < static_cast<uint8_t>(Combiner::FMin); ++number) {
    if (op_of(Combiner{number}) == inst.op) return Combiner{number};
  }
  return std::nullopt;
}

bool agree(const LaneNetwork& x, const LaneNetwork& y) {
  return (!x.combiner || !y.combiner || (x.combiner == y.combiner && x.mode == y.mode)) &&
         (!x.filler || !y.filler || x.filler == y.filler);
}

void adopt(LaneNetwork& network, const LaneNetwork& other) {
  if (other.combiner) network.combiner = other.combiner, network.mode = other.mode;
  if (other.filler) network.filler = other.filler;
}

}  // namespace

LaneNetworks::LaneNetworks(const ir::Function& function)
    : function_(function), patterns_(function), lanes_(function.wave_size()), size_(function.size()) {
  places_.reset(size_);
  for (BlockId block = 0; block < function.graph().size(); ++block) {
    for (const Value value : function.body(block)) {
      std::optional<LaneNetwork> network = follow(function[value]);
      if (!network || network->spoilt == LaneValues::first_lanes(lanes_)) continue;
      network->fold = fold_of(*network);
      networks_.push_back(*network);
      places_[value] = static_cast<uint32_t>(networks_.size());
    }
  }
}

std::optional<LaneNetwork> LaneNetworks::follow(const ir::Inst& inst) const {
  if (inst.op == Op::Shuffle || inst.op == Op::QuadRead || inst.op == Op::ReadLane) return moved(inst);
  if (inst.op == Op::Select) return chosen(inst.args[0], inst.args[1], inst.args[2]);
  if (!unfinished(inst.args[0]) && !unfinished(inst.args[1])) return std::nullopt;
  for (int side = 0; inst.op == Op::And && side < 2; ++side) {
    if (const auto masked = chosen(inst.args[side], inst.args[1 - side], ir::kZero)) return masked;
  }
  const auto combiner = combiner_of(function_, inst);
  return combiner ? combined(inst, *combiner) : std::nullopt;
}

// What has folded the whole wave is an input to whatever follows.
const LaneNetwork* LaneNetworks::unfinished(Value word) const {
  const LaneNetwork* network = of(word);
  return network != nullptr && !network->fold ? network : nullptr;
}

LaneNetwork LaneNetworks::start_of(Value input) const {
  LaneNetwork network{input};
  for (uint32_t lane = 0; lane < lanes_; ++lane) network.sources[lane] = bit(lane);
  return network;
}

LaneNetwork LaneNetworks::as_part_of(const LaneNetwork& network, Value word) const {
  if (word == network.input) return start_of(word);
  if (const auto constant = function_.constant_of(word)) return {.input = network.input, .filler = constant};
  const LaneNetwork* own = of(word);
  if (own != nullptr && own->input == network.input && agree(*own, network)) return *own;
  return {.input = network.input, .spoilt = LaneValues::first_lanes(lanes_)};
}

std::optional<LaneNetwork> LaneNetworks::moved(const ir::Inst& inst) const {
  const LaneValues from = inst.op != Op::QuadRead ? patterns_.by_lane(inst.args[1])
                                                  : LaneValues::of(~uint64_t{0}, [&](uint32_t lane) {
                                                      return (lane & ~3U) | (inst.imm >> 2 * (lane & 3) & 3);
                                                    });
  if (from.known == 0) return std::nullopt;
  const LaneNetwork* earlier = inst.op == Op::ReadLane ? of(inst.args[0]) : unfinished(inst.args[0]);
  const LaneNetwork source = earlier != nullptr ? *earlier : start_of(inst.args[0]);
  LaneNetwork network = source;
  network.spoilt = 0;
  for (uint32_t lane = 0; lane < lanes_; ++lane) {
    const uint32_t other = from.words[lane];
    if ((from.known & bit(lane)) == 0 || other >= lanes_ || (source.spoilt & bit(other)) != 0) {
      network.spoilt |= bit(lane);
    } else {
      network.sources[lane] = source.sources[other];
    }
  }
  return network;
}

// The selector is a Bool, or a word whose bits are all alike.
std::optional<LaneNetwork> LaneNetworks::chosen(Value selector, Value if_set, Value if_clear) const {
  const LaneNetwork* known = unfinished(if_set);
  if (known == nullptr) known = unfinished(if_clear);
  if (known == nullptr) return std::nullopt;
  const LaneValues condition = patterns_.by_lane(selector);
  const uint64_t takes_first = condition.known_set();
  if (condition.known != LaneValues::first_lanes(lanes_) ||
      (function_[selector].type == ir::Type::Word && condition.common_to(takes_first) != ~0U))
    return std::nullopt;
  const LaneNetwork yes = as_part_of(*known, if_set);
  LaneNetwork network = as_part_of(*known, if_clear);
  if (!agree(yes, network)) return std::nullopt;
  adopt(network, yes);
  network.spoilt = (yes.spoilt & takes_first) | (network.spoilt & ~takes_first);
  for (uint32_t lane = 0; lane < lanes_; ++lane) {
    if ((takes_first & bit(lane)) != 0) network.sources[lane] = yes.sources[lane];
  }
  return network;
}

std::optional<LaneNetwork> LaneNetworks::combined(const ir::Inst& inst, Combiner combiner) const {
  const LaneNetwork& known = *unfinished(inst.args[unfinished(inst.args[0]) != nullptr ? 0 : 1]);
  LaneNetwork network{
      .input = known.input, .combiner = combiner, .mode = inst.args[2], .filler = identity_of(combiner)};
  for (const Value operand : {inst.args[0], inst.args[1]}) {
    const LaneNetwork part = as_part_of(known, operand);
    if (part.combiner && (part.combiner != combiner || part.mode != network.mode)) return std::nullopt;
    network.spoilt |= part.spoilt;
    for (uint32_t lane = 0; lane < lanes_; ++lane) {
      const bool repeats = !is_idempotent(combiner) && (network.sources[lane] & part.sources[lane]) != 0;
      if (repeats || (part.sources[lane] == 0 && part.filler != network.filler)) network.spoilt |= bit(lane);
      network.sources[lane] |= part.sources[lane];
    }
  }
  return network;
}

std::optional<ir::LaneFold> LaneNetworks::fold_of(const LaneNetwork& network) const {
  if (!network.combiner || network.spoilt != 0) return std::nullopt;
  const auto holds = [&](auto sources_of) {
    for (uint32_t lane = 0; lane < lanes_; ++lane) {
      if (network.sources[lane] != sources_of(lane)) return false;
    }
    return true;
  };
  ir::LaneFold fold{.combiner = *network.combiner};
  if (holds([&](uint32_t /*lane*/) { return LaneValues::first_lanes(lanes_); })) return fold;
  // A float that meets no other is not flushed.
  if (network.mode) return std::nullopt;
  fold.reach = network.sources[0] == 0 ? Reach::Exclusive : Reach::Inclusive;
  const bool is_scan = holds(
      [&](uint32_t lane) { return (bit(lane) - 1) | (fold.reach == Reach::Inclusive ? bit(lane) : 0); });
  return is_scan && network.filler == identity_of(fold.combiner) ? std::optional(fold) : std::nullopt;
}

std::optional<uint32_t> LaneNetworks::flipped_bits(const ir::Inst& shuffle, uint32_t cluster) const {
  const LaneValues from = patterns_.by_lane(shuffle.args[1]);
  const LaneValues flipped =
      LaneValues::of(from.known, [&](uint32_t lane) { return (lane ^ from.words[lane]) & -cluster; });
  const auto bits = flipped.common_to(LaneValues::first_lanes(lanes_));
  return bits < lanes_ ? bits : std::nullopt;
}

}  // namespace shaderd
