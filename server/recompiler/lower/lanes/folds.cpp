#include "recompiler/lower/lanes/folds.h"

#include <algorithm>

#include "recompiler/ir/float_mode.h"

namespace shaderd {
namespace {

using ir::Combiner;
using ir::Value;

// Between a float and a signed integer in the same order, either way.
Value reordered(ir::Builder& b, Value word) { return b.bit_xor(word, b.shr(b.sar(word, 31), 1)); }

Value combine(ir::Builder& b, Combiner combiner, Value x, Value y) {
  if (b.constant_of(x) == identity_of(combiner)) return y;
  return b.constant_of(y) == identity_of(combiner) ? x : b.emit(op_of(combiner), {}, x, y);
}

void reduce(ir::Builder& b, const HostWave& host, ir::LaneFold fold, std::span<Value> words) {
  Value own = b.constant(identity_of(fold.combiner));
  for (const Value word : words) own = combine(b, fold.combiner, own, word);
  std::ranges::fill(words, host.reduce(own, fold.combiner));
}

void scan(ir::Builder& b, const HostWave& host, ir::LaneFold fold, std::span<Value> words) {
  Value earlier = b.constant(identity_of(fold.combiner));
  for (Value& word : words) {
    const Value own =
        std::exchange(word, combine(b, fold.combiner, earlier, host.scan(word, fold.combiner, fold.reach)));
    const Value inclusive = fold.reach == ir::Reach::Inclusive ? word : combine(b, fold.combiner, word, own);
    earlier = host.read(inclusive, b.constant(host.width() - 1));
  }
}

}  // namespace

void fold_lanes(ir::Builder& b, const HostWave& host, ir::LaneFold fold, std::span<Value> words) {
  if (fold.reach != ir::Reach::All) return scan(b, host, fold, words);
  if (fold.combiner < Combiner::FMin) return reduce(b, host, fold, words);
  // The integers' identities turn back into NaNs.
  fold.combiner = fold.combiner == Combiner::FMin ? Combiner::SMin : Combiner::SMax;
  for (Value& word : words) {
    const Value is_nan = b.uless(fp::kSingle.infinity(), b.bit_and(word, ~fp::kSingle.sign()));
    word = b.select(is_nan, identity_of(fold.combiner), reordered(b, word));
  }
  reduce(b, host, fold, words);
  for (Value& word : words) word = reordered(b, word);
}

}  // namespace shaderd
