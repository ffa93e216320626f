#include "recompiler/stages/pixel_outputs.h"

#include "recompiler/ir/idioms.h"
#include "recompiler/ir/stage.h"
#include "recompiler/lower/float/halves.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::PixelExport;
using ir::Port;
using ir::Texel;
using ir::Type;
using ir::Value;

constexpr uint32_t kAlpha = 3;

// The half toward zero from a single, as a single.
Value truncate_to_half(ir::Builder& b, const std::array<Value, 4>& parameters) {
  const Value x = parameters[0];
  const Value steps = b.trunc(b.fmul(b.native_clamp(x, -65504.0F, 65504.0F), 0x1p24F));
  return b.select(b.fless(b.fabs(x), fp::kSingle.infinity()), b.fmul(b.bit_and(steps, ~0x1fffU), 0x1p-24F),
                  x);
}

constexpr ir::Routine kTruncateToHalf{"truncate_to_half", Type::Word, {Type::Word},
                                      truncate_to_half,   true,       {true}};

// v_cvt_pkrtz_f16_f32 packs nearly every colour, and unpacking its result is far more work than rounding.
Value widen(ir::Builder& b, Value pair, uint32_t half) {
  const ir::Inst packing = b[pair];
  if (packing.op == Op::InsertField && b.constant_of(packing.args[2]) == 16U &&
      b.constant_of(packing.args[3]) == 16U) {
    const ir::Inst narrowing = b[packing.args[half]];
    if (narrowing.op == Op::PackHalves && b[narrowing.args[0]].op == Op::Vector)
      return b.extract({0}, narrowing.args[0]);
    if (const Value exact = fp::half_behind_bits(b, packing.args[half])) return b.to_single(exact);
    if (const Value single = fp::single_behind_truncation(b, packing.args[half]))
      return b.call(kTruncateToHalf, single);
  }
  return widen_half(b, pair, half);
}

Value unpack(ir::Builder& b, ExportFormat format, Value pair, uint32_t half) {
  const auto as_unsigned = [&] { return b.ufield(pair, 16 * half, 16); };
  const auto as_signed = [&] { return b.sfield(pair, 16 * half, 16); };
  switch (format) {
  case ExportFormat::Unorm16: return b.fdiv(b.u_to_float(as_unsigned()), 65535.0F);
  case ExportFormat::Snorm16: return b.fmax(b.fdiv(b.s_to_float(as_signed()), 32767.0F), -1.0F);
  case ExportFormat::Uint16: return as_unsigned();
  case ExportFormat::Sint16: return as_signed();
  default: return widen(b, pair, half);
  }
}

NumberClass class_of(const ColorTarget& target, ExportFormat format) {
  if (target.number_class != NumberClass{}) return target.number_class;
  if (format == ExportFormat::Uint16) return NumberClass::Uint;
  return format == ExportFormat::Sint16 ? NumberClass::Sint : NumberClass::Float;
}

class ExportLowering {
 public:
  ExportLowering(Lowering& lowering, const ir::Inst& inst, Value lanes)
      : lowering_(lowering),
        b_(lowering.b),
        state_(lowering.shader.pixel),
        effects_(*lowering.variant.pixel),
        export_(PixelExport::from(inst.imm)),
        sources_(split_vector(b_, inst.args[1])),
        lanes_(lanes) {}

  void run() { export_.target == PixelExport::kDepthTarget ? lower_depth() : lower_color(); }

 private:
  void store(Port port, Value data) { b_.store_output({port.imm()}, lanes_, 0, data); }

  // Those that the format lacks are absent.
  Texel exported_channels(ExportFormat format) {
    Texel channels{};
    for (uint32_t i = 0; i < channels.size(); ++i) {
      if (export_.has(i))
        channels[i] = export_.compressed ? unpack(b_, format, sources_[i / 2], i % 2) : sources_[i];
    }
    switch (format) {
    case ExportFormat::R32: return {channels[0]};
    case ExportFormat::RG32: return {channels[0], channels[1]};
    case ExportFormat::RA32: return {channels[0], {}, {}, channels[1] ? channels[1] : channels[kAlpha]};
    default: return channels;
    }
  }

  void lower_color() {
    const bool second_source = state_.dual_source && export_.target == 1;
    const uint32_t index = second_source ? 0 : export_.target;
    ExportFormat format = state_.format_of(export_.target);
    if (format == ExportFormat::None) format = state_.format_of(index);
    if (format == ExportFormat::None || (state_.dual_source && index != 0)) return;

    const ColorTarget& target = state_.targets[index];
    const Port port{.number = state_.location_of(index),
                    .number_class = class_of(target, format),
                    .second_source = second_source};
    const Value one = port.number_class == NumberClass::Float ? b_.value_of(1.0F) : b_.constant(1);
    const Texel exported = exported_channels(format);
    Texel color;
    for (uint32_t i = 0; i < color.size(); ++i) {
      color[i] = exported[target.channels[i]];
      if (color[i] && !second_source) effects_.color_mask |= 1U << (4 * port.number + i);
      if (!color[i]) color[i] = target.channels[i] == kAlpha ? one : ir::kZero;
    }
    if (second_source) lowering_.require(Feature::DualSourceBlend, "dualSrcBlend", "a second blend source");
    effects_.dual_source |= second_source;
    store(port, make_vector(b_, color));
  }

  void lower_depth() {
    const ShaderControl control = state_.shader_control;
    const bool compressed = export_.compressed;
    if (!compressed && export_.has(0) && control.exports_depth()) {
      effects_.writes_depth = true;
      store(Port::built_in(spv::BuiltInFragDepth), sources_[0]);
    }
    if (export_.has(1) && (control.exports_stencil() || control.exports_stencil_operand()))
      lower_stencil(compressed ? b_.shr(sources_[0], 16) : sources_[1]);
    if (export_.has(2) && control.exports_sample_mask()) {
      effects_.writes_sample_mask = true;
      store(Port::built_in(spv::BuiltInSampleMask), b_.bit_and(sources_[compressed ? 1 : 2], 0xffff));
    }
    if (!compressed && export_.has(kAlpha))
      lowering_.approximate("coverage_alpha", "alpha to coverage takes the first colour's alpha, not MRTZ's");
  }

  void lower_stencil(Value values) {
    const ShaderControl control = state_.shader_control;
    if (!lowering_.use(Feature::StencilExport))
      return lowering_.approximate("stencil_export",
                                   "the target cannot export stencil, so the pipeline's reference counts");
    if (control.exports_stencil_operand())
      lowering_.approximate("stencil_operand",
                            "one exported value serves both the stencil test and its operation");
    effects_.writes_stencil = true;
    store(Port::built_in(spv::BuiltInFragStencilRefEXT),
          b_.ufield(values, control.exports_stencil() ? 0 : 8, 8));
  }

  Lowering& lowering_;
  ir::Builder& b_;
  const PixelState& state_;
  PixelEffects& effects_;
  const PixelExport export_;
  const Texel sources_;
  const Value lanes_;
};

}  // namespace

// What a disabled lane exports is undefined, unless another instruction exports for it.
void lower_pixel_export(Lowering& lowering, const ir::Inst& inst, uint32_t repeated_targets) {
  if (inst.args[0] == ir::kFalse) return;
  const bool repeated = (repeated_targets >> PixelExport::from(inst.imm).target & 1) != 0;
  ExportLowering(lowering, inst, repeated ? inst.args[0] : ir::kTrue).run();
}

}  // namespace shaderd
