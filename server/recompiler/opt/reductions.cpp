#include "recompiler/opt/reductions.h"

#include "recompiler/analysis/lane_networks.h"

namespace shaderd {

using ir::Op;
using ir::Value;

void recover_reductions(ir::Function& function) {
  const Vector<Value> shuffles = function.find_all(Op::Shuffle);
  if (shuffles.empty()) return;
  const LaneNetworks networks(function);
  for (const Value shuffle : shuffles) {
    const ir::Inst inst = function[shuffle];
    if (const auto bits = networks.flipped_bits(inst))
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
