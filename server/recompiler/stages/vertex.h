#pragma once

#include "recompiler/stages/embedded_fetch.h"
#include "recompiler/stages/stage.h"
#include "recompiler/stages/vertex_exports.h"

namespace shaderd {

// An NGG program that only transforms vertices, as a Vulkan vertex shader. The host assembles primitives,
// so the program's own message, barrier and primitive export are dropped.
class VertexStage : public GuestStage {
 public:
  explicit VertexStage(const ShaderInfo& shader);

  void enter(Lifter& lifter, std::span<const Instruction> code) override;
  void lift_export(Lifter& lifter, const Instruction& inst) override;
  void lift_message(Lifter& lifter, const Instruction& inst) override;
  void lift_barrier(Lifter& /*lifter*/) override {}
  void leave(Lifter& lifter) override { exports_.leave(lifter); }
  std::unique_ptr<GuestStage> replacement(ShaderInfo& shader) const override;

  void before_tracking(ir::Function& function) override;
  void after_tracking(ir::Function& function, Plan& plan, Resources& resources) override;

  std::vector<HostStage> host_stages() const override { return {HostStage::Vertex}; }
  std::vector<HostStage> generated_stages(const VariantContext& context) const override;
  void begin_module(VariantContext& context) override;
  ir::Value lower(Lowering& lowering, ResourceLowering& resources, const ir::Inst& inst) override;
  void generate(Lowering& lowering) override;
  void declare(spirv::Module& module, const VariantContext& context) override;

 protected:
  // The VGPRs that say which vertex a lane has.
  virtual void identify_vertex(Lifter& lifter);
  // Why the program that was lifted needs its whole group, which only a mesh shader has. Or nothing.
  std::string_view group_reason() const { return group_reason_; }

 private:
  const ShaderInfo& shader_;
  const VertexState& state_;
  VertexExports exports_;
  DrawIndices indices_;
  EmbeddedFetch fetch_;
  std::string_view group_reason_;
};

}  // namespace shaderd
