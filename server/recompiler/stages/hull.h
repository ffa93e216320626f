#pragma once

#include "recompiler/stages/embedded_fetch.h"
#include "recompiler/stages/stage.h"
#include "recompiler/tessellation/vertex_relay.h"

namespace shaderd {

// A merged local and hull program as a tessellation control shader, with a lane for each thread of whichever
// half has more.
class HullStage final : public GuestStage {
 public:
  explicit HullStage(const ShaderInfo& shader) : shader_(shader), state_(shader.hull) {}

  void enter(Lifter& lifter, std::span<const Instruction> code) override;
  void leave(Lifter& lifter) override;

  void before_simplifying(ir::Function& function) override;
  void before_tracking(ir::Function& function) override;
  void after_tracking(ir::Function& function, Plan& plan, Resources& resources) override;

  bool shares_memory() const override { return true; }
  std::string_view lane_observer() const override { return "the threads of a patch share memory"; }

  std::vector<HostStage> host_stages() const override { return {HostStage::TessellationControl}; }
  std::vector<HostStage> generated_stages(const VariantContext& /*context*/) const override {
    return {HostStage::Vertex};
  }
  void begin_module(VariantContext& context) override;
  void choose_wave_model(VariantContext& context, bool relays) const override;
  ir::Value lower(Lowering& lowering, ResourceLowering& resources, const ir::Inst& inst) override;
  void after_lowering(ir::Function& function, const VariantContext& context) override;
  void generate(Lowering& lowering) override { relay_.generate(lowering.b); }
  void declare(spirv::Module& module, const VariantContext& context) override;

 private:
  const ShaderInfo& shader_;
  const HullState& state_;
  // Those that run: the patch's threads, or the whole wave if the program reads past them.
  uint32_t lanes_ = 0;
  uint32_t invocations_ = 0;
  ir::Value slot_;  // while lifting
  PatchMemory memory_;
  DrawIndices indices_;
  EmbeddedFetch fetch_;
  VertexRelay relay_;
};

}  // namespace shaderd
