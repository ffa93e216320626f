#pragma once

#include "recompiler/ir/lane_fold.h"
#include "recompiler/spirv/emitter.h"
#include "recompiler/spirv/image_emitter.h"
#include "recompiler/spirv/interface.h"
#include "recompiler/spirv/resource_emitter.h"
#include "recompiler/spirv/synchronisation.h"

namespace shaderd::spirv {

// What is particular to the module's stage.
class StageEmitter {
 public:
  virtual ~StageEmitter() = default;
  // Writes an operation that ops.def leaves to it.
  virtual void emit(Emitter& emitter, Interface& /*interface*/, ir::Value value) {
    refuse(ErrorCode::Internal, "{} reached the SPIR-V writer", info(emitter.function()[value].op).name);
  }
  // Adds execution modes, once the module's functions have been written.
  virtual void declare(Module& /*module*/, const VariantContext& /*context*/) {}
};

// Writes every instruction but phis. One instance serves one module.
class Operations {
 public:
  Operations(Emitter& emitter, StageEmitter& stage)
      : e_(emitter),
        stage_(stage),
        interface_(emitter),
        order_(emitter.function(), emitter.context()),
        resources_(emitter, interface_, order_, callees_),
        images_(emitter, resources_, order_),
        synchronisation_(emitter, interface_, resources_) {}

  void emit(ir::Value value);
  void enter() { resources_.enter(); }
  // Before each return.
  void leave();

  const Vector<Callee>& callees() const { return callees_.all(); }

 private:
  void emit_from_table(ir::Value value, const ir::Inst& inst);
  Id kept_from_fusing(ir::Value addend, Id id);
  Id fused_multiply_add(Id type, std::span<const Id> operands);
  Id with_even_ties(Id x, Id rounded);
  void emit_custom(ir::Value value, const ir::Inst& inst);
  void emit_vector(ir::Value value, const ir::Inst& inst);
  void emit_call(ir::Value value, const ir::Inst& inst);
  Id high_product(spv::Op op, const ir::Inst& inst);
  Id subgroup_op(spv::Capability capability, spv::Op op, ir::Type type, Id x, Id y = 0);
  Id subgroup_fold(const ir::Inst& inst, Id x);
  Id local(uint32_t number, ir::Type type);
  void emit_barrier(ir::Value value, const ir::Inst& inst);

  Emitter& e_;
  StageEmitter& stage_;
  Interface interface_;
  MemoryOrder order_;
  Callees callees_;
  ResourceEmitter resources_;
  ImageEmitter images_;
  Synchronisation synchronisation_;
  std::optional<FlatMap> locals_;
};

}  // namespace shaderd::spirv
