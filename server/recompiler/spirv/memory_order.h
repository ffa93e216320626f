#pragma once

#include <vector>

#include "recompiler/ir/function.h"
#include "recompiler/passes/lowering.h"

namespace shaderd::spirv {

// Finds how little a module can ask of the host's memory. s_barrier does not say what it orders, but most
// order only LDS, and a barrier or a coherent buffer that reaches further costs a GPU its caches.
class MemoryOrder {
 public:
  MemoryOrder(const ir::Function& function, const VariantContext& context);

  // Whether a store to a buffer or an image may come before the barrier.
  bool publishes(ir::Value barrier) const;
  // Whether anything lets one invocation see such a store of another's.
  bool needs_coherence() const { return needs_coherence_; }
  // Whether the scalar cache serves a binding, so that the guest would not see its own stores there either.
  bool holds_constants(uint32_t binding) const { return binding < constants_.size() && constants_[binding]; }

 private:
  std::vector<uint32_t> early_barriers_;  // sorted ids
  std::vector<bool> constants_;
  bool needs_coherence_ = false;
};

}  // namespace shaderd::spirv
