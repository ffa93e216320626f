#pragma once

#include "recompiler/stages/groups/group_backend.h"

namespace shaderd {

// A pass whose workgroup goes through a list, an item for each invocation at a time, and keeps running
// totals.
class SweepingPass : public Backend {
 public:
  // `inner_loops` is how often visit() calls fold_over().
  SweepingPass(const PassInputs& inputs, VariantContext& context, uint32_t most_items, uint32_t inner_loops);

  const Graph& graph() const override { return graph_; }
  void generate(Lowering& lowering) final;
  void declare(spirv::Module& module, const VariantContext& context) override;

 protected:
  enum Total : uint32_t { kFirstTotal, kSecondTotal, kTotals };
  // A Count stops just above pass_memory::kMostGroups.
  enum class Combine : uint8_t { Count, Sum, Greatest };

  // Returns the number of items. Totals start as zero.
  virtual ir::Value begin(Lowering& lowering) = 0;
  // `is_listed` is false past the last item.
  virtual void visit(Lowering& lowering, ir::Value item, ir::Value is_listed) = 0;
  virtual void end(Lowering& /*lowering*/) {}

  // Takes each item's `x` into a total, and returns what that was before this item.
  ir::Value accumulate(ir::Builder& b, Total total, Combine combine, ir::Value x) const;

  // Starts with `words`, and replaces them by step(n, words) for each n below `count`, and at least for zero.
  template <size_t kWords>
  using Words = std::array<ir::Value, kWords>;
  template <size_t kWords>
  static Words<kWords> fold_over(ir::Builder& b, ir::Value count, Words<kWords> words, auto step) {
    const auto keep = [&](ir::Value n) {
      b.store_local({kTrip}, n);
      for (uint32_t i = 0; i < kWords; ++i) b.store_local({kFirstFolded + i}, words[i]);
    };
    keep(ir::kZero);
    b.set_block(b.block() + 1);
    const ir::Value n = b.load_local({kTrip});
    for (uint32_t i = 0; i < kWords; ++i) words[i] = b.load_local({kFirstFolded + i});
    words = step(n, words);
    keep(b.add(n, 1));
    const ir::Value goes_on = b.uless(b.add(n, 1), count);
    b.function().block(b.block()).condition = goes_on;
    b.set_block(b.block() + 1);
    return words;
  }

  const PassInputs inputs_;

 private:
  enum Local : uint32_t { kNextItem = kTotals, kTrip, kFirstFolded };

  const Graph graph_;
  const uint32_t threads_;
  const bool has_one_item_;
};

}  // namespace shaderd
