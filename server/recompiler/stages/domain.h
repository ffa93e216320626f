#pragma once

#include "recompiler/stages/vertex.h"

namespace shaderd {

// An NGG program that starts with a domain shader, as a tessellation evaluation shader.
class DomainStage final : public VertexStage {
 public:
  using VertexStage::VertexStage;

  void leave(Lifter& lifter) override;
  std::unique_ptr<GuestStage> replacement(ShaderInfo& shader) const override;

  void before_tracking(ir::Function& function) override;

  std::vector<HostStage> host_stages() const override { return {HostStage::TessellationEvaluation}; }
  void begin_module(VariantContext& context) override;
  ir::Value lower(Lowering& lowering, ResourceLowering& resources, const ir::Inst& inst) override;
  void declare(spirv::Module& module, const VariantContext& context) override;

 private:
  void identify_vertex(Lifter& lifter) override;
};

}  // namespace shaderd
