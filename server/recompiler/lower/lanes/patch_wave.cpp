#include "recompiler/lower/lanes/patch_wave.h"

#include <algorithm>

#include "recompiler/ir/stage.h"

namespace shaderd {

using ir::Value;

PatchWave::PatchWave(ir::Builder& b, uint32_t invocations)
    : b_(b),
      invocations_(invocations),
      position_(invocations == 1 ? ir::kZero
                                 : b.load_input({ir::Port::built_in(spv::BuiltInInvocationId).imm()}, 0)) {}

template <typename Read>
Value PatchWave::exchange(Value word, Read read) const {
  b_.store_output({patch_port::kExchange.imm()}, ir::kTrue, position_, word);
  b_.patch_barrier();
  const Value result = read();
  b_.patch_barrier();
  return result;
}

Value PatchWave::shown_by(ir::Arg position) const {
  return b_.load_output({patch_port::kExchange.imm()}, position);
}

Value PatchWave::ballot(Value lanes) const {
  if (invocations_ == 1 || b_.constant_of(lanes)) return b_.select(lanes, ~0U >> (32 - invocations_), 0);
  return exchange(b_.select(lanes, b_.shl(1, position_), 0), [&] {
    Value mask = ir::kZero;
    for (uint32_t other = 0; other < invocations_; ++other) mask = b_.bit_or(mask, shown_by(other));
    return mask;
  });
}

// A flag costs one barrier more than a ballot, but no load for each invocation.
Value PatchWave::any(Value lanes) const {
  if (invocations_ <= 4 || b_.constant_of(lanes)) return b_.not_equal(ballot(lanes), 0);
  const uint32_t flag = patch_port::kVote.imm();
  b_.store_output({flag}, b_.equal(position_, 0), 0, 0);
  b_.patch_barrier();
  b_.store_output({flag}, lanes, 0, 1);
  b_.patch_barrier();
  const Value result = b_.not_equal(b_.load_output({flag}, 0), 0);
  b_.patch_barrier();
  return result;
}

// Outside loops a word never changes, so it is shown once for all its readers, and nothing has to wait for
// them.
Value PatchWave::read(Value x, Value position) const {
  if (invocations_ == 1 || b_.constant_of(x)) return x;
  const Graph& graph = b_.function().graph();
  const auto shown = std::ranges::find_if(lasting_, [&](const auto& word) {
    return word.first == x && graph.dominates(word.second, b_.block());
  });
  const uint32_t port = patch_port::lasting_word(static_cast<uint32_t>(shown - lasting_.begin())).imm();
  if (shown == lasting_.end()) {
    if (graph[b_.block()].loop != kNoBlock || lasting_.size() == patch_port::kLastingWords)
      return exchange(x, [&] { return shown_by(position); });
    lasting_.push_back({x, b_.block()});
    b_.store_output({port}, ir::kTrue, position_, x);
    b_.patch_barrier();
  }
  return b_.load_output({port}, position);
}

}  // namespace shaderd
