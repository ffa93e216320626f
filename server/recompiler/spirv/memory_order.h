#pragma once

#include <vector>

#include "recompiler/ir/function.h"
#include "recompiler/lower/context.h"

namespace shaderd::spirv {

// Finds how little a module can ask of the host's memory. s_barrier does not say what it orders, but most
// order only LDS, and a barrier or a coherent buffer that reaches further costs a GPU its caches.
class MemoryOrder {
 public:
  MemoryOrder(const ir::Function& function, const VariantContext& context);

  // What a barrier has to order: LDS, and the buffers or images that a store before it may have reached.
  uint32_t semantics(ir::Value barrier) const;
  // Whether anything lets one invocation see such a store of another's.
  bool needs_coherence() const { return needs_coherence_; }
  // Whether the scalar cache alone serves a binding, so that the guest would not see its own stores there
  // either.
  bool holds_constants(uint32_t binding) const { return binding < constants_.size() && constants_[binding]; }

 private:
  void find_constants(const ir::Function& function, const std::vector<Binding>& bindings);
  void find_early_barriers(const ir::Function& function);

  uint32_t written_ = 0;             // as memory semantics
  Vector<uint32_t> early_barriers_;  // sorted ids
  Vector<bool> constants_;
  bool needs_coherence_ = false;
};

}  // namespace shaderd::spirv
