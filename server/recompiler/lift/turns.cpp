#include "recompiler/lift/turns.h"

namespace shaderd {
namespace {

using ir::Value;

Value has_yet_to_release(Lifter& lifter, uint32_t counter) {
  return lifter.b.equal(lifter.b.bit_and(lifter.released_counters(counter / 32), 1U << counter % 32), 0);
}

}  // namespace

std::array<Value, 3> number_waves(Lifter& lifter, Value group_number) {
  ir::Builder& b = lifter.b;
  const uint32_t waves = lifter.shader().waves_in_group();
  lifter.wave_number = b.add(b.mul(group_number, waves), waves == 1 ? ir::kZero : b.wave_index());
  lifter.wave_count = b.constant(waves);
  std::array<Value, 3> id;
  for (uint32_t axis = 0; axis < id.size(); ++axis) {
    const Value count = b.group_count({axis});
    lifter.wave_count = b.mul(lifter.wave_count, count);
    id[axis] = b.umod(group_number, count);
    group_number = b.udiv(group_number, count);
  }
  return id;
}

void await_turn(Lifter& lifter, uint32_t counter) {
  if (lifter.wave_number)
    lifter.b.await_turn({counter}, has_yet_to_release(lifter, counter), lifter.wave_number);
}

// The last wave leaves the turn with the first of the next dispatch.
void pass_turn(Lifter& lifter, uint32_t counter) {
  if (!lifter.wave_number) return;
  ir::Builder& b = lifter.b;
  const Value next = b.add(lifter.wave_number, 1);
  b.pass_turn({counter}, has_yet_to_release(lifter, counter),
              b.select(b.equal(next, lifter.wave_count), 0, next));
  lifter.set_released_counters(counter / 32,
                               b.bit_or(lifter.released_counters(counter / 32), 1U << counter % 32));
}

void pass_remaining_turns(Lifter& lifter) {
  for (uint64_t rest = lifter.ordered_counters(); rest != 0; rest &= rest - 1) {
    await_turn(lifter, std::countr_zero(rest));
    pass_turn(lifter, std::countr_zero(rest));
  }
}

}  // namespace shaderd
