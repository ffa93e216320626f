#include "recompiler/ir/image.h"
#include "common/image_descriptor.h"
#include "recompiler/lift/families.h"
#include "recompiler/lift/image_queries.h"
#include "recompiler/lift/memory_access.h"
#include "recompiler/support/refusal.h"

namespace shaderd {
namespace {

using ir::ImageAccess;
using ir::ImageAddress;
using ir::Op;
using ir::Value;

bool takes_gradients_from_quad(const Instruction& inst) {
  const OpcodeInfo& op = inst.info();
  const bool reads_a_row = inst.opcode == Opcode::image_gather4h || op.has(OpFlag::Unconverted);
  return op.has(OpFlag::Sampler) && !op.has(OpFlag::Lod | OpFlag::LodZero | OpFlag::Derivatives) &&
         !reads_a_row;
}

// Whether those gradients only choose a level and a filter, of which the descriptors may offer just one.
bool shuffles_for_level(const Instruction& inst, Stage stage) {
  return takes_gradients_from_quad(inst) && inst.opcode != Opcode::image_get_lod && stage != Stage::Pixel &&
         stage != Stage::Hull;
}

// Reads address VGPRs in order.
class AddressReader {
 public:
  AddressReader(Lifter& lifter, const Instruction& inst) : lifter_(lifter), b_(lifter.b), inst_(inst) {}

  ImageAddress read(ImageShape shape) {
    const OpcodeInfo& op = inst_.info();
    const unsigned axes = axes_of(shape);
    const bool narrow = inst_.image.a16;
    const bool implicit = takes_gradients_from_quad(inst_) && lifter_.shader().stage != Stage::Pixel;

    ImageAddress address;
    Value bias;
    if (op.has(OpFlag::TexelOffset)) address.offsets = next();
    if (op.has(OpFlag::Bias)) read_group({&bias, 1}, narrow);
    if (op.has(OpFlag::DepthCompare)) address.reference = next();
    if (op.has(OpFlag::Derivatives)) {
      read_group({address.dx.data(), axes}, op.has(OpFlag::G16), op.has(OpFlag::Coarse));
      read_group({address.dy.data(), axes}, op.has(OpFlag::G16), op.has(OpFlag::Coarse));
    }

    const unsigned coordinates = axes + is_arrayed(shape);
    const bool has_lod = op.has(OpFlag::Lod | OpFlag::LodClamp);
    const unsigned first = position_;
    std::array<Value, 5> body;
    const size_t count = coordinates + is_multisampled(shape) + has_lod;
    read_group({body.data(), count}, narrow);
    std::copy_n(body.begin(), coordinates, address.coordinates.begin());
    if (is_multisampled(shape)) address.sample = body[coordinates];
    if (has_lod) address.lod = body[count - 1];
    if (bias && !implicit) address.bias() = bias;

    for (unsigned axis = 0; implicit && axis < axes; ++axis) {
      // Disabled lanes lend their coordinates too.
      const Value word = lifter_.vector_in_all_lanes(inst_.image_address(first + (narrow ? axis / 2 : axis)));
      const Value coordinate = narrow ? widen(word, axis % 2) : word;
      address.dx[axis] = quad_difference(coordinate, 1, bias);
      address.dy[axis] = quad_difference(coordinate, 2, bias);
    }
    return address;
  }

 private:
  Value next(bool of_first_in_quad = false) {
    const unsigned vgpr = inst_.image_address(position_++);
    return of_first_in_quad ? first_of_quad(lifter_, lifter_.vector_in_all_lanes(vgpr))
                            : lifter_.vector(vgpr);
  }

  Value widen(Value pair, unsigned half) const {
    return inst_.info().has(OpFlag::Sampler) ? widen_half(b_, pair, half) : b_.ufield(pair, 16 * half, 16);
  }

  // A group of 16-bit values starts on a new register.
  void read_group(std::span<Value> values, bool narrow, bool of_first_in_quad = false) {
    Value word;
    for (size_t i = 0; i < values.size(); ++i) {
      if (!narrow || i % 2 == 0) word = next(of_first_in_quad);
      values[i] = narrow ? widen(word, i % 2) : word;
    }
  }

  // Four lanes in a row are a 2x2 quad, in a compute shader too. Each level of bias doubles the gradient.
  Value quad_difference(Value coordinate, uint32_t neighbour, Value bias) const {
    const Value corner = b_.bit_and(b_.lane_id(), ~3U);
    const Op shuffle = shuffles_for_level(inst_, lifter_.shader().stage) ? Op::LevelShuffle : Op::Shuffle;
    const Value start = b_.emit(shuffle, {4}, coordinate, corner);
    const Value difference = b_.fsub(b_.emit(shuffle, {4}, coordinate, b_.bit_or(corner, neighbour)), start);
    return bias ? b_.fmul(difference, b_.exp2(bias)) : difference;
  }

  Lifter& lifter_;
  ir::Builder& b_;
  const Instruction& inst_;
  unsigned position_ = 0;
};

uint32_t uses_of(const Instruction& inst, ImageAccess access, Stage stage) {
  const OpcodeInfo& op = inst.info();
  if (op.has(OpFlag::Atomic)) return kImageAtomic;
  uint32_t uses = op.has(OpFlag::Unconverted) || op.count() > 1 ? uint32_t{kImageLayoutSeen} : 0;
  if (access.d16 && !op.has(OpFlag::Store)) uses |= kImageNarrowed;
  if (op.has(OpFlag::Gather) ? takes_gradients_from_quad(inst) : shuffles_for_level(inst, stage))
    uses |= kImageLevelByQuad;
  if (op.has(OpFlag::Sampler))
    return uses | kImageSampled | (op.has(OpFlag::DepthCompare) ? uint32_t{kImageCompared} : 0);
  if (op.has(OpFlag::Lod)) uses |= kImageLevelNamed;
  if (op.has(OpFlag::Store)) return uses | kImageStored;
  return uses | kImageLoaded | (inst.image.glc ? uint32_t{kImageLoadedCoherently} : 0);
}

// The adjusting opcodes follow code that ORs run-time values into these bits of an S#'s last word.
constexpr uint32_t kAdjustedBits = 0x3ffff000;

bool is_adjustment(const ir::Builder& b, Value value) {
  const ir::Inst& inst = b[value];
  if (inst.op == Op::ReadFirstLane || inst.op == Op::ReadLane) return true;
  if (inst.op != Op::And && inst.op != Op::ShiftLeft) return false;
  const std::optional<uint32_t> constant = b.constant_of(inst.args[1]);
  return constant && (inst.op == Op::And ? (*constant & 0xfff) == 0 : *constant >= 12);
}

Value without_adjustments(ir::Builder& b, Value word, int depth = 4) {
  const ir::Inst inst = b[word];
  if (is_adjustment(b, word)) return ir::kZero;
  if (inst.op != Op::Or || depth == 0) return word;
  const Value left = without_adjustments(b, inst.args[0], depth - 1);
  return b.bit_or(left, without_adjustments(b, inst.args[1], depth - 1));
}

Value read_sampler(Lifter& lifter, const Instruction& inst) {
  ir::Builder& b = lifter.b;
  ir::Texel words = split_vector(b, read_dwords(lifter, inst, inst.sampler(), 4));
  if (inst.info().has(OpFlag::Adjust)) words[3] = b.bit_and(without_adjustments(b, words[3]), ~kAdjustedBits);
  const bool by_quad = shuffles_for_level(inst, lifter.shader().stage) && !inst.info().has(OpFlag::Gather);
  const ir::DescriptorUse use{.kind = ResourceKind::Sampler,
                              .uses = by_quad ? uint32_t{kImageLevelByQuad} : 0};
  return b.descriptor({use.imm()}, make_vector(b, words));
}

// Every texel is resident, so TFE and LWE leave their status register alone.
void write_results(Lifter& lifter, const Instruction& inst, const ir::Texel& dwords, unsigned values) {
  const bool halves = inst.image.d16;
  const unsigned count = halves ? (values + 1) / 2 : values;
  for (unsigned i = 0; i < count; ++i) lifter.write(inst.dst, dwords[i], i);
}

}  // namespace

void lift_image(Lifter& lifter, const Instruction& inst) {
  ir::Builder& b = lifter.b;
  const OpcodeInfo& op = inst.info();
  const ImageFields& fields = inst.image;
  const ImageAccess access{
      .opcode = inst.opcode,
      .dmask = fields.dmask,
      .dim = fields.dim,
      .unnormalised = fields.unorm,
      .d16 = fields.d16,
      .asks_residency = fields.tfe || fields.lwe,
      .implicit = takes_gradients_from_quad(inst) && lifter.shader().stage == Stage::Pixel,
      .returns = op.has(OpFlag::Atomic) && inst.dst.present(),
      .coherent = fields.glc && !op.has(OpFlag::Store | OpFlag::Atomic)};
  if (inst.opcode == Opcode::image_bvh_intersect_ray || inst.opcode == Opcode::image_bvh64_intersect_ray) {
    return write_results(lifter, inst, intersect_ray(lifter, inst), 4);
  }
  if (inst.opcode == Opcode::image_get_resinfo) {
    return write_results(lifter, inst, to_registers(b, access, resource_info(lifter, inst, access.shape())),
                         access.values());
  }

  const ir::With with{access.imm(), ir::Type::Vector4};
  const Value image = read_descriptor(lifter, inst, inst.resource(), ResourceKind::Image,
                                      uses_of(inst, access, lifter.shader().stage));
  const Value address = AddressReader(lifter, inst).read(access.shape()).pack(b);
  const Value data =
      inst.data().present() ? read_dwords(lifter, inst, inst.data(), dword_count(inst.data().type)) : Value{};
  if (op.has(OpFlag::Store)) {
    b.image_store(with, lifter.exec(), image, address, data);
  } else if (op.has(OpFlag::Atomic)) {
    if (fields.d16) refuse(ErrorCode::InvalidOperand, "an image atomic has no 16-bit form");
    const Value old =
        in_each_denormal_mode(lifter, access.as_atomic(), lifter.exec(), [&](Value lanes, uint32_t flushes) {
          ImageAccess in_mode = access;
          in_mode.flushes = flushes;
          return b.image_atomic({in_mode.imm(), with.type}, lanes, image, address, data);
        });
    if (inst.dst.present()) write_results(lifter, inst, split_vector(b, old), dword_count(inst.dst.type));
  } else {
    const Value result = op.has(OpFlag::Sampler)
                             ? b.image_sample(with, lifter.exec(), image, read_sampler(lifter, inst), address)
                             : b.image_load(with, lifter.exec(), image, address);
    write_results(lifter, inst, split_vector(b, result), access.values());
  }
}

}  // namespace shaderd
