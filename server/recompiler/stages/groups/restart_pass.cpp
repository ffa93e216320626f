// With primitive restart, which primitives a group has depends on every index before it. This pass reads each
// once, with a workgroup for each draw, and leaves every part of the draw a checkpoint.

#include "recompiler/lift/stages/primitive_assembly.h"
#include "recompiler/stages/groups/sweeping_pass.h"

namespace shaderd {
namespace {

using ir::Value;

class RestartPass final : public SweepingPass {
 public:
  using SweepingPass::SweepingPass;

  std::unique_ptr<Backend> companion(VariantContext& context) override {
    return make_record_drawer(inputs_, context);
  }

 private:
  static constexpr Total kRunStartTotal = kFirstTotal;
  static constexpr Total kPrimitiveTotal = kSecondTotal;

  static Value of_draws(ir::Builder& b, pass_memory::ListWord word) {
    return pass_memory::read(b, pass_memory::kDraws, word);
  }
  Value entry(ir::Builder& b, pass_memory::EntryWord word) const {
    return pass_memory::read(b, b.add(entry_, uint32_t{word}));
  }

  // A bit for each of `most` positions from `first` on.
  Value restarts_from(Lowering& lowering, Value first, uint32_t most, Value lanes) const {
    ir::Builder& b = lowering.b;
    const IndexFormat format(b, [&](LaunchWord which) { return inputs_.word(b, which); });
    const auto load = [&](Value where, Value offset) {
      return inputs_.load(lowering, ir::kIndices, where, offset);
    };
    const Value length = b.select(lanes, excess(b, entry(b, pass_memory::kCount), first), 0);
    const Value in_buffer = b.add(entry(b, pass_memory::kFirstIndex), first);
    Value mask = ir::kZero;
    for (uint32_t n = 0; n < most; ++n)
      mask = b.bit_or(
          mask, b.select(format.restarts_at(b.uless(n, length), b.add(in_buffer, n), load), 1U << n, 0));
    return mask;
  }

  Value begin(Lowering& lowering) override {
    ir::Builder& b = lowering.b;
    const Value draw = pass_memory::group_number(b);
    const Value is_listed = b.uless(draw, of_draws(b, pass_memory::kEntryCount));
    entry_ = b.add(of_draws(b, pass_memory::kEntries),
                   b.mul(b.select(is_listed, draw, 0), uint32_t{pass_memory::kEntryDwords}));
    // No primitive ends within the first window, so no part holds that.
    const Value restarts = restarts_from(lowering, ir::kZero, pattern_.window - 1, ir::kTrue);
    b.store_local({kRunStartTotal}, run_start_after(b, ir::kZero, restarts, ir::kZero));
    return b.select(is_listed, entry(b, pass_memory::kParts), 0);
  }

  void visit(Lowering& lowering, Value part, Value is_listed) override {
    ir::Builder& b = lowering.b;
    const uint32_t advance = inputs_.shape.advance();
    const Value first = b.add(b.mul(part, advance), pattern_.window - 1);
    const Value restarts = restarts_from(lowering, first, advance, is_listed);
    const Value run_start =
        accumulate(b, kRunStartTotal, Combine::Greatest, run_start_after(b, first, restarts, ir::kZero));

    Value ends = ir::kZero;
    Value in_run = b.sub(first, run_start);
    for (uint32_t n = 0; n < advance; ++n) {
      // The run's vertices so far, with this one.
      in_run = b.select(b.equal(b.bit_and(restarts, 1U << n), 0), b.add(in_run, 1), 0);
      const Value completes =
          b.logical_and(b.uless_equal(pattern_.window, in_run),
                        b.equal(b.umod(b.sub(in_run, pattern_.window), pattern_.step), 0));
      ends = b.bit_or(ends, b.select(completes, 1U << n, 0));
    }
    const Value length =
        b.select(is_listed, b.umin(excess(b, entry(b, pass_memory::kCount), first), advance), 0);
    ends = b.ufield(ends, 0, length);
    const Value earlier = accumulate(b, kPrimitiveTotal, Combine::Sum, b.bit_count(ends));

    const Value number = b.add(entry(b, pass_memory::kFirstCheckpoint), part);
    pass_memory::write_vector(b, is_listed,
                              b.add(of_draws(b, pass_memory::kCheckpoints),
                                    b.mul(number, uint32_t{pass_memory::kCheckpointDwords})),
                              b.vector({.type = ir::Type::Vector4}, run_start, earlier, restarts, ends));
  }

  const PrimitivePattern& pattern_ = inputs_.shape.pattern;
  Value entry_;
};

}  // namespace

std::unique_ptr<Backend> make_restart_pass(const PassInputs& inputs, VariantContext& context) {
  return std::make_unique<RestartPass>(inputs, context);
}

}  // namespace shaderd
