#include "recompiler/waves/wave_model.h"

#include "recompiler/resources/resource_lowering.h"

namespace shaderd {

std::string_view reason_for_whole_waves(std::string_view observer, const Resources& resources,
                                        const Lowering& lowering) {
  if (!observer.empty()) return observer;
  // Lanes then load different values from equal addresses, which the analysis took to be uniform.
  if (adds_lane_to_addresses(resources, lowering.specialisation)) return "a V# adds the lane to its index";
  if (lowering.host.force_full_wave) return "the request asks for it";
  if (lowering.stage == HostStage::Mesh &&
      lowering.shader.compute.threads() > lowering.host.target.mesh.max_invocations)
    return "the group has more lanes than the target has invocations";
  return {};
}

}  // namespace shaderd
