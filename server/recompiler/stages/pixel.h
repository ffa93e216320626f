#pragma once

#include "recompiler/stages/pixel_exports.h"
#include "recompiler/stages/pixel_inputs.h"
#include "recompiler/stages/stage.h"

namespace shaderd {

// A pixel shader as a Vulkan fragment shader. Four lanes in a row are one of the host's quads, and the lanes
// that EXEC leaves out at the start are its helper invocations.
class PixelStage final : public GuestStage {
 public:
  explicit PixelStage(const ShaderInfo& shader)
      : state_(shader.pixel), interpolation_(state_), inputs_(state_), exports_(state_) {}

  void enter(Lifter& lifter, std::span<const Instruction> code) override;
  void lift_export(Lifter& lifter, const Instruction& inst) override { exports_.lift(lifter, inst); }
  void lift_interpolation(Lifter& lifter, const Instruction& inst) override {
    interpolation_.lift(lifter, inst);
  }
  void lift_barrier(Lifter& /*lifter*/) override {}
  void leave(Lifter& lifter) override { lifter.b.end_pixel(exports_.survivors(lifter)); }

  void after_tracking(ir::Function& function, Plan& plan, Resources& resources) override;

  std::vector<HostStage> host_stages() const override { return {HostStage::Fragment}; }
  std::vector<HostStage> generated_stages(const VariantContext& context) const override;
  void begin_module(VariantContext& context) override;
  ir::Value lower(Lowering& lowering, ResourceLowering& resources, const ir::Inst& inst) override;
  void generate(Lowering& lowering) override { inputs_.generate_geometry(lowering); }
  void emit(spirv::Emitter& emitter, spirv::Interface& interface, ir::Value value) override;
  void declare(spirv::Module& module, const VariantContext& context) override;

 private:
  ir::Value position(ir::Builder& b, uint32_t axis) const;
  ir::Value ancillary(Lowering& lowering) const;
  void emit_begin(spirv::Emitter& emitter, spirv::Interface& interface);
  void emit_demote(spirv::Emitter& emitter, ir::Value lanes) const;
  void emit_end(spirv::Emitter& emitter, ir::Value survivors) const;
  void declare_tests(spirv::Module& module, const VariantContext& context) const;

  const PixelState& state_;
  Interpolation interpolation_;
  PixelInputs inputs_;
  PixelExports exports_;
  bool per_sample_ = false;
  bool demotes_ = false;
  // Of the module being written. Without Feature::Demote, a variable remembers a lane to be killed at the
  // end.
  bool interlocks_ = false;
  spirv::Id demoted_ = 0;
};

}  // namespace shaderd
