#include "recompiler/lower/lanes/patch_wave.h"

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

Value PatchWave::read(Value x, Value position) const {
  if (invocations_ == 1 || b_.constant_of(x)) return x;
  return exchange(x, [&] { return shown_by(position); });
}

}  // namespace shaderd
