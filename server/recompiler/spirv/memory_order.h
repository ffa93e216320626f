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

  // What a barrier has to order: LDS, and the buffers or images that are reached on both sides of it, and
  // stored to on one.
  uint32_t semantics(ir::Value barrier) const;
  // Whether anything lets one invocation see a store of another's.
  bool needs_coherence() const { return needs_coherence_; }
  // Whether a load from a buffer can follow a store to it.
  bool reloads_a_buffer() const { return reloads_a_buffer_; }
  // Whether the scalar cache alone serves a binding, so that the guest would not see its own stores there
  // either.
  bool holds_constants(uint32_t binding) const { return binding < constants_.size() && constants_[binding]; }

 private:
  void find_constants(const ir::Function& function, const std::vector<Binding>& bindings);

  Vector<uint16_t> ordered_;  // by a barrier's id, as memory semantics
  Vector<bool> constants_;
  bool needs_coherence_ = false;
  bool reloads_a_buffer_ = false;
};

}  // namespace shaderd::spirv
