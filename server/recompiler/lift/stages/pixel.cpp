
#include "recompiler/ir/idioms.h"
#include "recompiler/lift/stages/interpolation.h"
#include "recompiler/lift/stages/ngg.h"
#include "recompiler/lift/stages/stage.h"

namespace shaderd {
namespace {

using ir::Channel;
using ir::Port;
using ir::Value;

constexpr uint32_t kKilledVariable = 0;

// The bits of SPI_PS_INPUT_ADDR.
enum SystemInput : uint32_t {
  kPerspectiveSample,
  kPullModel = 3,
  kLinearSample,
  kLineStipple = 7,
  kPositionX,
  kPositionY,
  kPositionZ,
  kPositionW,
  kFacing,
  kAncillary,
  kCoverage,
  kIntegerPosition,
  kSystemInputs,
};

uint32_t vgprs_of(uint32_t input) { return input == kPullModel ? 3 : input < kLineStipple ? 2 : 1; }

Value weight(ir::Builder& b, uint32_t input, uint32_t axis) {
  constexpr std::array kPlaces{Port::Sampling::Sample, Port::Sampling::Centre, Port::Sampling::Centroid};
  const Channel channel{
      .component = axis,
      .interpolation = input < kLinearSample ? Port::Interpolation::Perspective : Port::Interpolation::Linear,
      .sampling = kPlaces[input % kLinearSample]};
  return b.weight({channel.imm()});
}

Value system_input(ir::Builder& b, const PixelState& state, uint32_t input, uint32_t index) {
  switch (input) {
  case kPullModel: {
    const Value inverse_w = b.pixel_position({3});
    return index == 2 ? inverse_w : b.fmul(weight(b, kPerspectiveSample + 1, index), inverse_w);
  }
  case kLineStipple: return b.line_stipple();
  case kPositionX:
  case kPositionY:
  case kPositionZ: return b.pixel_position({input - kPositionX});
  case kPositionW: return b.fdiv(1.0F, b.pixel_position({3}));
  case kFacing:
    return state.front_face_all_bits ? b.select(b.front_facing(), 1, 0)
                                     : b.select(b.front_facing(), 1.0F, -1.0F);
  case kAncillary: return b.ancillary();
  case kCoverage: return b.load_input({Port::built_in(spv::BuiltInSampleMask).imm()}, 0);
  case kIntegerPosition: {
    const Value x = b.float_to_u(b.pixel_position({0}));
    return b.insert_field(x, b.float_to_u(b.pixel_position({1})), 16, 16);
  }
  default: return weight(b, input, index);
  }
}

uint32_t repeated_targets(std::span<const Instruction> code) {
  uint32_t seen = 0;
  uint32_t repeated = 0;
  for (const Instruction& inst : code) {
    if (inst.info().encoding != Encoding::Exp || inst.exp.target > ir::PixelExport::kDepthTarget ||
        inst.exp.enable == 0)
      continue;
    repeated |= seen & 1U << inst.exp.target;
    seen |= 1U << inst.exp.target;
  }
  return repeated;
}

// Four lanes in a row are one of the host's quads, and the lanes that EXEC leaves out at the start are its
// helper invocations.
class PixelLifter final : public StageLifter {
 public:
  // The primitive mask after the user data stays zero: it only steers the hardware's interpolation, and says
  // that the centroid may differ from the centre.
  explicit PixelLifter(const StageEntry& entry)
      : StageLifter(entry), state_(shader_.pixel), interpolation_(state_, entry.code) {
    facts_.parameters = interpolation_.parameters();
    facts_.repeated_targets = repeated_targets(entry.code);
    b_.begin_pixel();
    pass_user_data();

    uint32_t vgpr = 0;
    for (uint32_t input = 0; input < kSystemInputs; ++input) {
      for (uint32_t index = 0; (state_.input_addr >> input & 1) != 0 && index < vgprs_of(input);
           ++index, ++vgpr) {
        if ((state_.input_ena >> input & 1) != 0)
          lifter_.set_vector_where(ir::kTrue, vgpr, system_input(b_, state_, input, index));
      }
    }
    lifter_.write_mask(operand::kExecLo, b_.covered());
  }

  void lift_export(const Instruction& inst) override {
    const ExportFields& fields = inst.exp;
    if (fields.target > ngg::kNullTarget)
      refuse(ErrorCode::Unsupported, "a pixel shader cannot export to target {}", fields.target);
    if (fields.valid_mask) lifter_.set_stage_variable(kKilledVariable, b_.select(lifter_.exec(), 0, 1));
    if (fields.target == ngg::kNullTarget || fields.enable == 0) return;

    // Either of its bits enables a compressed pair.
    uint32_t channels = fields.enable;
    if (fields.compressed) channels = ((channels | channels >> 1) & 5) * 3;
    ir::Texel sources = ir::kZeroTexel;
    for (uint32_t i = 0; i < sources.size(); ++i) {
      if (inst.src[i].present()) sources[i] = lifter_.read(inst, inst.src[i]);
    }
    const ir::PixelExport about{
        .target = fields.target, .channels = channels, .compressed = fields.compressed};
    b_.export_pixel({about.imm()}, lifter_.exec(), make_vector(b_, sources));
  }

  void lift_interpolation(const Instruction& inst) override { interpolation_.lift(lifter_, inst); }
  void lift_barrier() override {}

  // The lanes that EXEC enabled at the last export with VM set survive.
  void leave() override {
    b_.end_pixel(state_.shader_control.kills() ? b_.equal(lifter_.stage_variable(kKilledVariable), 0)
                                               : ir::kTrue);
  }

 private:
  const PixelState& state_;
  const Interpolation interpolation_;
};

}  // namespace

std::unique_ptr<StageLifter> enter_pixel(const StageEntry& entry) {
  return std::make_unique<PixelLifter>(entry);
}

}  // namespace shaderd
