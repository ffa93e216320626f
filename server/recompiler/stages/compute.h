#pragma once

#include "recompiler/stages/stage.h"

namespace shaderd {

class ComputeStage final : public GuestStage {
 public:
  void enter(Lifter& lifter, std::span<const Instruction> code) override;
  void lift_barrier(Lifter& lifter) override;
  void before_tracking(ir::Function& function) override;
  std::vector<HostStage> host_stages() const override { return {HostStage::Compute}; }
  void begin_module(VariantContext& context) override;
  void declare(spirv::Module& module, const VariantContext& context) override;

 private:
  bool waves_meet_ = false;
  bool barriers_diverge_ = false;
};

inline uint32_t waves_in_group(const ShaderInfo& shader) {
  return (shader.compute.threads() + shader.wave_size - 1) / shader.wave_size;
}

}  // namespace shaderd
