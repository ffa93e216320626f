#include "recompiler/spirv/float_modes.h"

#include "recompiler/lower/float/operation.h"

namespace shaderd::spirv {
namespace {

using fp::HostDenormals;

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

// A host may want one rounding mode for halves and doubles.
void declare_half_controls(Module& module, const VariantContext& context, bool uses_double) {
  const auto declare = [&](spv::Capability capability, spv::ExecutionMode mode, const fp::Format& format) {
    module.capability(capability);
    module.execution_mode(mode, {format.bits()});
  };
  context.use(Feature::ExactFloat16);
  declare(spv::CapabilitySignedZeroInfNanPreserve, spv::ExecutionModeSignedZeroInfNanPreserve, fp::kHalf);
  // Such a driver keeps the denormals of halves anyway. Asked to, it would keep those of singles too.
  if (host_denormals(context, fp::Width::Single) != HostDenormals::FlushUnasked)
    declare(spv::CapabilityDenormPreserve, spv::ExecutionModeDenormPreserve, fp::kHalf);
  if (context.half_rounding == fp::kTowardZero) {
    context.use(Feature::RadeonInstructions);
    return declare(spv::CapabilityRoundingModeRTZ, spv::ExecutionModeRoundingModeRTZ, fp::kHalf);
  }
  declare(spv::CapabilityRoundingModeRTE, spv::ExecutionModeRoundingModeRTE, fp::kHalf);
  if (uses_double) declare(spv::CapabilityRoundingModeRTE, spv::ExecutionModeRoundingModeRTE, fp::kDouble);
}

}  // namespace

void declare_float_modes(Module& module, const VariantContext& context) {
  const bool uses_double = module.has(spv::CapabilityFloat64);
  if (module.has_floats()) declare_controls(module, context, kSingles);
  if (uses_double) declare_controls(module, context, kDoubles);
  if (module.has(spv::CapabilityFloat16)) declare_half_controls(module, context, uses_double);
}

}  // namespace shaderd::spirv
