#include "recompiler/spirv/float_modes.h"

#include "recompiler/lower/float/lower.h"

namespace shaderd::spirv {
namespace {

struct Controls {
  fp::Width width;
  Feature specials;
  Feature flush;
  Feature preserve;
};

constexpr Controls kSingles{fp::Width::Single, Feature::PreserveSpecials32, Feature::DenormFlush32,
                            Feature::DenormPreserve32};
constexpr Controls kDoubles{fp::Width::Double, Feature::PreserveSpecials64, Feature::DenormFlush64,
                            Feature::DenormPreserve64};

void declare_controls(Module& module, const VariantContext& context, const Controls& controls) {
  const auto declare = [&](Feature feature, spv::Capability capability, spv::ExecutionMode mode) {
    if (!context.use(feature)) return;
    module.capability(capability);
    module.execution_mode(mode, {format_of(controls.width).bits()});
  };
  declare(controls.specials, spv::CapabilitySignedZeroInfNanPreserve,
          spv::ExecutionModeSignedZeroInfNanPreserve);
  const HostDenormals denormals = host_denormals(context, controls.width);
  if (denormals == HostDenormals::Flush)
    declare(controls.flush, spv::CapabilityDenormFlushToZero, spv::ExecutionModeDenormFlushToZero);
  if (denormals == HostDenormals::Preserve)
    declare(controls.preserve, spv::CapabilityDenormPreserve, spv::ExecutionModeDenormPreserve);
}

}  // namespace

void declare_float_modes(Module& module, const VariantContext& context, bool uses_double) {
  if (module.has_floats()) declare_controls(module, context, kSingles);
  if (uses_double) declare_controls(module, context, kDoubles);
}

}  // namespace shaderd::spirv
