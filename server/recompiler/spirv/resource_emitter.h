#pragma once

#include "recompiler/spirv/emitter.h"

namespace shaderd::spirv {

// Declares the variant's bindings and writes the operations on memory. One instance serves one module.
class ResourceEmitter {
 public:
  explicit ResourceEmitter(Emitter& emitter) : e_(emitter) {}

  void emit(ir::Value /*value*/, const ir::Inst& inst) {
    refuse(ErrorCode::Internal, "the SPIR-V writer has no code for {}", info(inst.op).name);
  }

 private:
  Emitter& e_;
};

}  // namespace shaderd::spirv
