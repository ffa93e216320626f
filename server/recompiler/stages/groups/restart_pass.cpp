// With primitive restart, which primitives a group has depends on every index before it. This pass reads each
// once, with a workgroup for each draw, and leaves every part of the draw a checkpoint.

#include "recompiler/lift/stages/primitive_assembly.h"
#include "recompiler/stages/groups/sweeping_pass.h"

namespace shaderd {
namespace {

using ir::Value;

class RestartPass final : public SweepingPass {
 public:
  RestartPass(const PassInputs& inputs, VariantContext& context)
      : SweepingPass(inputs, context, UINT32_MAX, 2) {}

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

  // Bit n alone, if the draw restarts so far past `first`, and within `length`.
  Value restart_bit(Lowering& lowering, Value first, Value length, Value n) const {
    ir::Builder& b = lowering.b;
    const IndexFormat format(b, [&](LaunchWord which) { return inputs_.word(b, which); });
    const auto load = [&](Value where, Value offset) {
      return inputs_.load(lowering, ir::kIndices, where, offset);
    };
    const Value position = b.add(b.add(entry(b, pass_memory::kFirstIndex), first), n);
    return b.select(format.restarts_at(b.uless(n, length), position, load), b.shl(1, n), 0);
  }

  Value begin(Lowering& lowering) override {
    ir::Builder& b = lowering.b;
    const Value draw = pass_memory::group_number(b);
    const Value is_listed = b.uless(draw, of_draws(b, pass_memory::kEntryCount));
    entry_ = b.add(of_draws(b, pass_memory::kEntries),
                   b.mul(b.select(is_listed, draw, 0), uint32_t{pass_memory::kEntryDwords}));
    // No primitive ends within the first window, so no part holds that.
    Value restarts = ir::kZero;
    for (uint32_t n = 0; n + 1 < pattern_.window; ++n)
      restarts =
          b.bit_or(restarts, restart_bit(lowering, ir::kZero, entry(b, pass_memory::kCount), b.constant(n)));
    b.store_local({kRunStartTotal}, run_start_after(b, ir::kZero, restarts, ir::kZero));
    return b.select(is_listed, entry(b, pass_memory::kParts), 0);
  }

  // A bit for each position of a part that completes a primitive.
  Value primitive_ends(ir::Builder& b, Value length, Value restarts, Value vertices_before) const {
    const auto step = [&](Value n, Words<2> so_far) {
      // The run's vertices so far, with this one.
      const Value in_run = b.select(b.equal(b.ufield(restarts, n, 1), 0), b.add(so_far[1], 1), 0);
      const Value completes =
          b.logical_and(b.uless_equal(pattern_.window, in_run),
                        b.equal(b.umod(b.sub(in_run, pattern_.window), pattern_.step), 0));
      return Words<2>{b.bit_or(so_far[0], b.select(completes, b.shl(1, n), 0)), in_run};
    };
    return b.ufield(fold_over<2>(b, length, {ir::kZero, vertices_before}, step)[0], 0, length);
  }

  void visit(Lowering& lowering, Value part, Value is_listed) override {
    ir::Builder& b = lowering.b;
    const uint32_t advance = inputs_.shape.advance();
    const Value first = b.add(b.mul(part, advance), pattern_.window - 1);
    const Value length =
        b.select(is_listed, b.umin(excess(b, entry(b, pass_memory::kCount), first), advance), 0);
    const Value restarts = fold_over<1>(b, length, {ir::kZero}, [&](Value n, Words<1> so_far) {
      return Words<1>{b.bit_or(so_far[0], restart_bit(lowering, first, length, n))};
    })[0];
    const Value run_start =
        accumulate(b, kRunStartTotal, Combine::Greatest, run_start_after(b, first, restarts, ir::kZero));

    const Value ends = primitive_ends(b, length, restarts, b.sub(first, run_start));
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
