#pragma once

#include <optional>
#include <string>

#include "recompiler/stages/primitive_assembly.h"
#include "recompiler/stages/stage.h"
#include "recompiler/stages/vertex_exports.h"

namespace shaderd {

// An NGG program as a Vulkan mesh shader, with one workgroup for each group.
//
// Vulkan wants the output counts set once, by the whole group, before any output is written. So the message
// and the exports only fill variables, and the waves meet after their s_endpgm to put everything out.
class MeshStage final : public GuestStage {
 public:
  // Describes the workgroup in `shader.compute`, where the other passes look for it.
  MeshStage(ShaderInfo& shader, std::string_view reason);

  Scaffold scaffold() const override;
  void enter(Lifter& lifter, std::span<const Instruction> code) override;
  ir::Value lift_scaffold(Lifter& lifter, BlockId block) override;
  void lift_export(Lifter& lifter, const Instruction& inst) override;
  void lift_message(Lifter& lifter, const Instruction& inst) override;
  void lift_barrier(Lifter& lifter) override;

  void before_tracking(ir::Function& function) override;

  std::vector<HostStage> host_stages() const override { return {HostStage::Mesh}; }
  void begin_module(VariantContext& context) override;
  ir::Value lower(Lowering& lowering, ResourceLowering& resources, const ir::Inst& inst) override;
  void emit(spirv::Emitter& emitter, spirv::Interface& interface, ir::Value value) override;
  void declare(spirv::Module& module, const VariantContext& context) override;

 private:
  void publish(Lifter& lifter);
  ir::Value wait_for_others(Lifter& lifter) const;
  void put_out(Lifter& lifter);
  void lower_primitive(Lowering& lowering, const ir::Inst& inst) const;
  void check_limits(const VariantContext& context) const;

  uint32_t corners() const { return static_cast<uint32_t>(shape_->output); }
  // Whether vertices carry a layer or a viewport, which their primitives need.
  bool vertices_route() const;
  uint32_t group_words() const;

  ShaderInfo& shader_;
  std::string reason_;
  bool state_is_assumed_;
  VertexExports exports_;

  std::optional<GroupShape> shape_;
  std::optional<PrimitiveAssembly> assembly_;
  bool counts_barriers_ = false;
  bool barriers_diverge_ = false;
  // The primitive export has a second word, with a layer and a viewport.
  bool primitives_route_ = false;

  uint32_t group_memory_ = 0;  // a spirv::Id
};

// Why the request rules out a vertex shader, or nothing.
std::string_view mesh_reason(const ShaderInfo& shader);

}  // namespace shaderd
