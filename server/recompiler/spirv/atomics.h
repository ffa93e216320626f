#pragma once

#include "recompiler/ir/memory.h"
#include "recompiler/spirv/emitter.h"

namespace shaderd::spirv {

// The guest's atomics on any pointer to an unsigned integer. Those that SPIR-V lacks are compare-and-swap
// loops, with floats compared as integers so that the host's handling of NaN and zero does not matter.
class Atomics {
 public:
  // `data` is as ir::Atomic describes it.
  Atomics(Emitter& emitter, ir::Atomic atomic, ir::Value data);
  Atomics(Emitter& emitter, ir::Atomic atomic, Id first, Id second = 0);

  // Both return the old value. The second works on one dword of a 64-bit word.
  Id run(Id pointer, spv::Scope scope);
  Id run_on_half(Id pointer, spv::Scope scope, Id shift);
  // What replaces `old`.
  Id combine(Id old);

  static Id wide_type(Module& module);

 private:
  template <typename Change>
  Id swap_until_stable(Id pointer, Id type, spv::Scope scope, Change change);
  spv::Op native_op() const;
  Id combine_floats(Id old);
  Id sum(Id x, Id y);
  Id sum_with_denormals(Id x, Id y);
  Id constant(uint64_t bits) const;
  Id op(spv::Op op, Id x, Id y) { return e_.op(op, type_, {x, y}); }
  Id test(spv::Op op, Id x, Id y) { return e_.op(op, e_.module().bool_type(), {x, y}); }
  Id select(Id condition, Id yes, Id no) { return e_.op(spv::OpSelect, type_, {condition, yes, no}); }

  Emitter& e_;
  ir::Atomic atomic_;
  Id type_;
  Id first_ = 0;
  Id second_ = 0;
};

}  // namespace shaderd::spirv
