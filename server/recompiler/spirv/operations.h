#pragma once

#include <vector>

#include "recompiler/spirv/emitter.h"
#include "recompiler/spirv/image_emitter.h"
#include "recompiler/spirv/interface.h"
#include "recompiler/spirv/resource_emitter.h"

namespace shaderd {
class GuestStage;
}

namespace shaderd::spirv {

// Writes every instruction but phis. One instance serves one module.
class Operations {
 public:
  struct Callee {
    const ir::Routine* routine;
    Id id;
  };

  Operations(Emitter& emitter, GuestStage& stage)
      : e_(emitter),
        stage_(stage),
        interface_(emitter),
        order_(emitter.function(), emitter.context()),
        resources_(emitter, order_),
        images_(emitter) {}

  void emit(ir::Value value);

  // The routines that have been called, which the module has yet to define.
  const std::vector<Callee>& callees() const { return callees_; }

 private:
  void emit_from_table(ir::Value value, const ir::Inst& inst);
  Id kept_from_fusing(ir::Value addend, Id id);
  void emit_custom(ir::Value value, const ir::Inst& inst);
  void emit_vector(ir::Value value, const ir::Inst& inst);
  void emit_call(ir::Value value, const ir::Inst& inst);
  Id high_product(spv::Op op, const ir::Inst& inst);
  Id subgroup_op(spv::Capability capability, spv::Op op, ir::Type type, Id x, Id y = 0);
  void emit_barrier(ir::Value value, const ir::Inst& inst);

  Emitter& e_;
  GuestStage& stage_;
  Interface interface_;
  MemoryOrder order_;
  ResourceEmitter resources_;
  ImageEmitter images_;
  std::vector<Callee> callees_;
};

}  // namespace shaderd::spirv
