#pragma once

#include <array>
#include <optional>

#include "recompiler/analysis/lane_patterns.h"
#include "recompiler/ir/lane_fold.h"

namespace shaderd {

// A word that is made from one input by moving it between lanes and combining it.
struct LaneNetwork {
  ir::Value input;
  std::optional<ir::Combiner> combiner;
  ir::Value mode;  // of floats
  // Whose inputs have reached each lane. One with none holds `filler`.
  std::array<uint64_t, 64> sources{};
  std::optional<uint32_t> filler;
  // These may hold anything, which does no harm as long as no result comes from them.
  uint64_t spoilt = 0;
  // If it is just a reduction or a scan of the whole wave.
  std::optional<ir::LaneFold> fold;
};

// Finds the reductions and scans that compilers build from lane moves, whichever moves they chose.
class LaneNetworks {
 public:
  explicit LaneNetworks(const ir::Function& function);

  const LaneNetwork* of(ir::Value word) const {
    return word.id < size_ && places_[word] != 0 ? &networks_[places_[word] - 1] : nullptr;
  }
  // The bits in which each lane's source differs from it, if a Shuffle has such. Any lane of an aligned run
  // of `cluster` will do for another.
  std::optional<uint32_t> flipped_bits(const ir::Inst& shuffle, uint32_t cluster) const;

 private:
  std::optional<LaneNetwork> follow(const ir::Inst& inst) const;
  std::optional<LaneNetwork> moved(const ir::Inst& inst) const;
  std::optional<LaneNetwork> chosen(ir::Value selector, ir::Value if_set, ir::Value if_clear) const;
  std::optional<LaneNetwork> combined(const ir::Inst& inst, ir::Combiner combiner) const;
  const LaneNetwork* unfinished(ir::Value word) const;
  LaneNetwork start_of(ir::Value input) const;
  LaneNetwork as_part_of(const LaneNetwork& network, ir::Value word) const;
  std::optional<ir::LaneFold> fold_of(const LaneNetwork& network) const;

  const ir::Function& function_;
  LanePatterns patterns_;
  uint32_t lanes_;
  uint32_t size_;
  ir::ValueMap<uint32_t> places_;  // in networks_, plus one
  Vector<LaneNetwork> networks_;
};

}  // namespace shaderd
