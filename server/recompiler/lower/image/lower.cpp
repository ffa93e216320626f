#include "recompiler/lower/image/lower.h"

#include "recompiler/ir/image.h"
#include "recompiler/lower/float/lower.h"
#include "recompiler/lower/image/conversion.h"
#include "recompiler/lower/image/sampling.h"
#include "recompiler/lower/image/texels.h"
#include "recompiler/lower/memory/lower.h"

namespace shaderd::images {
namespace {

using ir::Op;
using ir::Value;
using Alternative = ResourceLowering::Alternative;

// Sample n lies in fragment n.
constexpr std::array<uint32_t, 2> kIdentityFmask{0x76543210, 0xfedcba98};

Candidates candidates_of(const Alternative& alternative) {
  return {alternative.shape[0], alternative.first_descriptor, alternative.table,
          alternative.count,    alternative.element,          alternative.shape[1]};
}

bool is_fmask(ImageKind kind) { return image_format(kind.format).encoding == ImageFormat::Encoding::Fmask; }

// Whether a host's view can show what the access needs.
bool has_view_for(ImageAccess access, ImageKind kind) {
  const ImageFormat& format = image_format(kind.format);
  if (is_fmask(kind)) return !access.has(OpFlag::Store | OpFlag::Atomic);
  if (access.has(OpFlag::Store | OpFlag::Atomic | OpFlag::Unconverted) && !format.has_raw_view())
    return false;
  return !access.has(OpFlag::Atomic) || format.bits == (access.as_atomic().wide ? 64 : 32);
}

// Whether the hardware reads zero and writes nothing.
bool does_nothing(ImageAccess access, ImageKind kind) {
  const ImageFormat& format = image_format(kind.format);
  if (access.has(OpFlag::DepthCompare)) return !kind.depth && !is_comparable(kind.format);
  if (access.has(OpFlag::Sampler | OpFlag::Atomic) || access.texels() == 1) return false;
  // The row of texels has to fit in four registers.
  if (access.has(OpFlag::Unconverted)) return format.bits * access.texels() > kStreamBits;
  return format.channels() == 0 || format.channels() * access.texels() > 4;
}

class ImageLowering {
 public:
  ImageLowering(Lowering& lowering, ResourceLowering& resources, fp::RunTimeValues& run_time,
                const ir::Inst& inst)
      : lowering_(lowering),
        run_time_(run_time),
        b_(lowering.b),
        resources_(resources),
        inst_(inst),
        access_(ImageAccess::from(inst.imm)),
        address_(ImageAddress::unpack(b_, inst.args[inst.op == Op::ImageSample ? 3 : 2])) {}

  Value run() {
    if (access_.has(OpFlag::Undocumented)) {
      lowering_.approximate(
          "undocumented_image_instruction",
          "an image instruction of the PS5's own does what other emulators report or suggest");
    }
    if (access_.asks_residency)
      lowering_.approximate("image_residency", "TFE and LWE report every texel as resident");
    const Vector<Alternative> images = resources_.alternatives(inst_.args[1]);
    for (const Alternative& image : images) {
      const ImageKind kind = ImageKind::from(image.shape[0]);
      if (image.shape[0] == 0 || does_nothing(access_, kind)) continue;
      if (!has_view_for(access_, kind)) {
        lowering_.approximate("invalid_image_access",
                              "an access that does not suit its image reads zero and writes nothing");
      } else if (is_fmask(kind)) {
        const Texel fragments{b_.constant(kIdentityFmask[0]), b_.constant(kIdentityFmask[1]), ir::kZero,
                              ir::kZero};
        keep(image.chosen, deliver(kind, decode(b_, kind, fragments)));
      } else if (inst_.op == Op::ImageSample) {
        sample_each(image, images.size() == 1);
      } else {
        access_texels(image, kind);
      }
    }
    return inst_.op == Op::ImageStore ? Value{} : make_vector(b_, result_);
  }

 private:
  void access_texels(const Alternative& image, ImageKind kind) {
    // A read in a disabled lane does no harm, and costs less than the branch around it.
    const Value lanes =
        inst_.op == Op::ImageLoad ? image.chosen : b_.logical_and(inst_.args[0], image.chosen);
    const TexelRequest request{access_, address_, candidates_of(image), lanes};
    if (inst_.op == Op::ImageLoad) return keep(lanes, deliver(kind, load(lowering_, request)));
    const Texel data = split_vector(b_, inst_.args[3]);
    if (inst_.op == Op::ImageAtomic) return keep(image.chosen, atomic(lowering_, request, data));
    store(lowering_, request, from_registers(b_, access_, data, numbers_of(kind)));
  }

  NumberClass numbers_of(ImageKind kind) const {
    if (access_.opcode == Opcode::image_get_lod) return NumberClass::Float;
    return access_.has(OpFlag::Unconverted) ? NumberClass::Uint : static_cast<NumberClass>(kind.number_class);
  }

  // Under D16 integers saturate, singles round toward zero, and all else rounds to the nearest.
  Value narrow(ImageKind kind, Value value) {
    if (numbers_of(kind) == NumberClass::Uint) return b_.umin(value, UINT16_MAX);
    if (numbers_of(kind) == NumberClass::Sint) return b_.smax(b_.smin(value, INT16_MAX), INT16_MIN);
    const uint32_t rounding = image_format(kind.format).holds_singles() ? fp::kHalf.rounding() : 0;
    const Value mode = b_.constant(fp::kHalf.denormals() | rounding);
    return lower_float(lowering_, run_time_,
                       {.op = Op::GuestNarrow, .type = ir::Type::Word, .args = {value, mode}});
  }

  Texel deliver(ImageKind kind, Texel values) {
    for (size_t i = 0; access_.d16 && i < values.size(); ++i) values[i] = narrow(kind, values[i]);
    return to_registers(b_, access_, values);
  }

  void sample_each(const Alternative& image, bool only_kind) {
    const Value handle = inst_.args[2];
    const auto sampler_word = [&](uint32_t index) { return resources_.data_of(handle, index); };
    const Vector<Alternative> samplers = resources_.alternatives(handle);
    for (const Alternative& sampler : samplers) {
      const Value lanes = b_.logical_and(image.chosen, sampler.chosen);
      SampleRequest request{access_,      address_, candidates_of(image), candidates_of(sampler),
                            sampler_word, lanes};
      ImageKind kind = ImageKind::from(image.shape[0]);
      if (kind.format == kRgba8Uint && SamplerKind::from(sampler.shape[0]).force_srgb) {
        kind.format = kRgba8Unorm;
        kind.number_class = static_cast<uint32_t>(NumberClass::Float);
        request.image.kind = std::bit_cast<uint32_t>(kind);
      }
      // With one kind of each, only a bad key picks none. That lane samples too, which keeps its quad whole.
      if (access_.implicit && only_kind && samplers.size() == 1) {
        for (Candidates* among : {&request.image, &request.sampler})
          among->element = b_.select(lanes, among->element, 0);
        request.lanes = ir::kTrue;
      }
      keep(lanes, deliver(kind, sample(lowering_, request)));
    }
  }

  void keep(Value lanes, const Texel& dwords) {
    for (size_t i = 0; i < result_.size(); ++i) result_[i] = b_.select(lanes, dwords[i], result_[i]);
  }

  Lowering& lowering_;
  fp::RunTimeValues& run_time_;
  ir::Builder& b_;
  ResourceLowering& resources_;
  const ir::Inst& inst_;
  ImageAccess access_;
  ImageAddress address_;
  Texel result_ = kZeroTexel;
};

}  // namespace

Value lower(Lowering& lowering, ResourceLowering& resources, fp::RunTimeValues& run_time,
            const ir::Inst& inst) {
  return ImageLowering(lowering, resources, run_time, inst).run();
}

}  // namespace shaderd::images
