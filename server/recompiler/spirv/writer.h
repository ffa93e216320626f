#pragma once

#include "recompiler/ir/builder.h"
#include "recompiler/passes/liveness.h"
#include "recompiler/spirv/control_flow.h"

namespace shaderd::spirv {

// Writes a lowered function as a module of the context's stage.
class Writer {
 public:
  std::vector<uint32_t> write(const ir::Function& function, const Structure& structure, GuestStage& stage,
                              const VariantContext& context);

 private:
  void write_routine(Operations::Callee callee, Operations& operations, const VariantContext& context);
  void begin_body();
  void end_function();

  Module module_;
  Emitter emitter_;
  ControlFlow control_flow_;
  Liveness liveness_;
  ir::Function routine_;
  ir::Builder builder_;
};

}  // namespace shaderd::spirv
