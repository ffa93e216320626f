#include "recompiler/lower/clock.h"

#include "common/workspace.h"
#include "recompiler/lower/memory/bindings.h"

namespace shaderd {
namespace {

using ir::Value;

constexpr uint32_t kRealTimeMhz = 100;

// (time * factor) >> 32
Value scaled(ir::Builder& b, Value time, uint32_t factor) {
  const Value high = b.extract({1}, time);
  const Value carried = b.umul_high(b.extract({0}, time), factor);
  const Value low = b.add(b.mul(high, factor), carried);
  return b.vector({.type = ir::Type::Vector2}, low,
                  b.add(b.umul_high(high, factor), b.select(b.uless(low, carried), 1, 0)));
}

}  // namespace

Value read_timer(Lowering& lowering, ir::Timer timer) {
  ir::Builder& b = lowering.b;
  const uint32_t mhz = lowering.host.target.device_clock_mhz;
  const bool on_device = timer == ir::kRealTime && lowering.use(Feature::DeviceClock);
  if (timer == ir::kRealTime && (!on_device || mhz < kRealTimeMhz))
    lowering.approximate("real_time_clock",
                         "the target has no device clock of a known rate, so time passes at another");
  if (!on_device && !lowering.use(Feature::ShaderClock)) {
    // A wave that waits for some time to pass must not wait for ever.
    use_workspace(lowering);
    const ir::HostAccess count{.space = ir::HostSpace::Workspace, .atomic = AtomicOp::Add};
    return b.vector({.type = ir::Type::Vector2},
                    b.update_words({count.imm()}, ir::kTrue, 0, workspace::kClock, 1), 0);
  }
  const Value time = b.clock({on_device ? ir::kRealTime : ir::kCycles, ir::Type::Vector2});
  return on_device && mhz > kRealTimeMhz ? scaled(b, time, (uint64_t{kRealTimeMhz} << 32) / mhz) : time;
}

}  // namespace shaderd
