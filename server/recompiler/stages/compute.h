#pragma once

#include "recompiler/stages/stage.h"

namespace shaderd {

class ComputeStage final : public GuestStage {
 public:
  void enter(Lifter& lifter, std::span<const Instruction> code) override;
  std::vector<HostStage> host_stages() const override { return {HostStage::Compute}; }
  void declare(spirv::Module& module, const VariantContext& context) override;
};

inline uint32_t waves_in_group(const ShaderInfo& shader) {
  return (shader.compute.threads() + shader.wave_size - 1) / shader.wave_size;
}

}  // namespace shaderd
