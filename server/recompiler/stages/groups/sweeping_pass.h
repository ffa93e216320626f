#pragma once

#include "recompiler/stages/groups/group_backend.h"

namespace shaderd {

// A pass whose workgroup goes through a list, an item for each invocation at a time, and keeps running
// totals.
class SweepingPass : public Backend {
 public:
  SweepingPass(const PassInputs& inputs, VariantContext& context, uint32_t most_items = UINT32_MAX);

  const Graph& graph() const override;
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

  const PassInputs inputs_;

 private:
  const uint32_t threads_;
  const bool has_one_item_;
};

}  // namespace shaderd
