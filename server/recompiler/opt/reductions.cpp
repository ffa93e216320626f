#include "recompiler/opt/reductions.h"

#include <bit>

#include "recompiler/analysis/lane_networks.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

// The length, up to `limit`, of the aligned runs of lanes that butterflies have left with one word. Both
// lanes of a pair combine the same two.
uint32_t cluster_of(const ir::Function& function, Value word, uint32_t limit) {
  const ir::Inst& inst = function[word];
  const bool commutes = inst.is(ir::kCommutative) || inst.op == Op::GuestMin || inst.op == Op::GuestMax;
  for (int side = 0; commutes && side < 2; ++side) {
    const ir::Inst& move = function[inst.args[side]];
    const uint32_t half = std::bit_floor(move.imm);
    if (move.op == Op::Butterfly && move.args[0] == inst.args[1 - side] && half < limit &&
        cluster_of(function, move.args[0], half) == half)
      return 2 * half;
  }
  return 1;
}

}  // namespace

void recover_reductions(ir::Function& function) {
  const Vector<Value> shuffles = function.find_all(Op::Shuffle);
  if (shuffles.empty()) return;
  const LaneNetworks networks(function);
  for (const Value shuffle : shuffles) {
    const ir::Inst inst = function[shuffle];
    if (const auto bits =
            networks.flipped_bits(inst, cluster_of(function, inst.args[0], function.wave_size())))
      function.redefine(shuffle, Op::Butterfly, {inst.args[0]}, *bits);
  }
  for (Value word{1}; word.id < function.size(); ++word.id) {
    const LaneNetwork* network = networks.of(word);
    if (network == nullptr || !network->fold) continue;
    Value input = network->input;
    if (network->mode)
      input = function.insert_after(input, Op::GuestMin, ir::Type::Word, {input, input, network->mode});
    function.redefine(word, network->fold->reach == ir::Reach::All ? Op::Reduce : Op::Scan, {input},
                      network->fold->imm());
  }
}

}  // namespace shaderd
