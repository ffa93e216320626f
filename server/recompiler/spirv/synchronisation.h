#pragma once

#include "recompiler/spirv/interface.h"
#include "recompiler/spirv/resource_emitter.h"

namespace shaderd::spirv {

// Writes the operations by which waves and groups tell each other things, and wait for each other.
class Synchronisation {
 public:
  Synchronisation(Emitter& emitter, Interface& interface, ResourceEmitter& resources)
      : e_(emitter), interface_(interface), resources_(resources) {}

  void emit(ir::Value value, const ir::Inst& inst);
  // Before each return.
  void leave();

 private:
  // Has the group's first invocation run `body`, and gives its result to all.
  Id once_for_the_group(uint32_t word, auto body);
  Id take_launch_ticket();
  Id claim_spill_slot();
  void await_turn(uint32_t counter, Id wave);

  Id uint_op(spv::Op op, Id x, Id y) { return e_.op(op, e_.module().uint_type(), {x, y}); }
  Id equals(Id x, Id y) { return e_.op(spv::OpIEqual, e_.module().bool_type(), {x, y}); }
  Id ordered(uint32_t order) { return e_.module().uint(order | spv::MemorySemanticsUniformMemoryMask); }

  Emitter& e_;
  Interface& interface_;
  ResourceEmitter& resources_;
  Id spill_slot_ = 0;
};

}  // namespace shaderd::spirv
