#include <utility>

#include "worker/validator/operands.h"

namespace shaderd::validator {
namespace {

using namespace spv;

ImageType image_operand(Operands& operands) { return ImageType(operands.typed(Type::Image)); }

ImageType sampled_image_operand(Operands& operands) {
  const Definition& pair = operands.value();
  require(pair.block == operands.block, "a sampled image from the same block");
  return ImageType(operands.module.type(operands.module.type(pair.type, Type::SampledImage).element));
}

void check_sample_operands(const ImageType& image, bool implicit, Operands& operands) {
  uint32_t mask = operands.in.has_operand() ? operands.in.operand() : 0;
  const auto take = [&](ImageOperandsMask bit) {
    return (std::exchange(mask, mask & ~uint32_t{bit}) & bit) != 0;
  };
  bool has_lod = false;
  if (implicit) {
    operands.module.need_stage(kFragment);
    if (take(ImageOperandsBiasMask)) operands.expect(kFloat);
  } else if (take(ImageOperandsLodMask)) {
    has_lod = true;
    operands.expect(kFloat);
  } else {
    require(take(ImageOperandsGradMask), "a level or gradients");
    for (int side = 0; side < 2; ++side) operands.expect(kFloat.times(image.axes()));
  }
  if (image.dim != DimCube && take(ImageOperandsConstOffsetMask)) {
    const Definition& offset = operands.value();
    require(offset.is_constant() && offset.shape.is_integer32(image.axes()), "a constant offset");
  }
  if (!has_lod && take(ImageOperandsMinLodMask)) {
    operands.module.need(CapabilityMinLod);
    operands.expect(kFloat);
  }
  require(mask == 0, "image operands that suit the instruction");
}

void check_sample(uint32_t op, Operands& operands) {
  const bool gathers = op == OpImageGather || op == OpImageDrefGather;
  const bool compares =
      is_one_of(op, {OpImageSampleDrefImplicitLod, OpImageSampleDrefExplicitLod, OpImageDrefGather});
  const Shape result = operands.result();
  const ImageType image = sampled_image_operand(operands);
  require(result == image.texel.times(compares && !gathers ? 1 : 4), "the image's texels");
  operands.expect(kFloat.times(image.coordinates()));
  if (compares) {
    require(image.dim != Dim3D, "an image that can hold depths");
    operands.expect(kFloat);
  }
  if (!gathers)
    return check_sample_operands(image, op == OpImageSampleImplicitLod || op == OpImageSampleDrefImplicitLod,
                                 operands);
  require(image.dim == Dim2D || image.dim == DimCube, "an image that can be gathered from");
  require(compares || operands.literal() < 4, "a channel");
}

// The sample or the level of a texel.
void check_texel_operands(const ImageType& image, Operands& operands) {
  if (!image.multisampled && !image.has_levels()) return;
  require(operands.in.operand() == (image.multisampled ? ImageOperandsSampleMask : ImageOperandsLodMask),
          "a sample or a level");
  operands.expect_integers();
}

void check_read(uint32_t op, Operands& operands) {
  const Shape result = operands.result();
  const ImageType image = image_operand(operands);
  require(op == OpImageRead ? image.format != ImageFormatUnknown : !image.storage && image.dim != DimCube,
          "an image that can be read");
  require(result == image.texel.times(4), "the image's texels");
  operands.expect_integers(image.coordinates());
  check_texel_operands(image, operands);
}

void check_write(Operands& operands) {
  const ImageType image = image_operand(operands);
  require(image.storage, "a storage image");
  if (image.format == ImageFormatUnknown) operands.module.need(CapabilityStorageImageWriteWithoutFormat);
  operands.expect_integers(image.coordinates());
  operands.expect(image.texel.times(4));
  check_texel_operands(image, operands);
}

void check_texel_pointer(Operands& operands) {
  Module& module = operands.module;
  const Type& result = module.type(operands.result_type(), Type::Pointer);
  const ImageType image(module.type(operands.typed(Type::Pointer).element, Type::Image));
  require(image.format == ImageFormatR32ui || image.format == ImageFormatR64ui, "a format for atomics");
  require(result.storage == StorageClassImage && module.shape(result.element) == image.texel,
          "a pointer to a texel");
  operands.expect_integers(image.coordinates());
  if (image.multisampled) return operands.expect_integers();
  require(operands.literal() == 0, "the only sample");
}

void check_query(uint32_t op, Operands& operands) {
  operands.module.need(CapabilityImageQuery);
  const Shape result = operands.result();
  const ImageType image = image_operand(operands);
  const bool gives_size = op == OpImageQuerySize || op == OpImageQuerySizeLod;
  const bool needs_levels = op == OpImageQuerySizeLod || op == OpImageQueryLevels;
  require(result.is_integer32(gives_size ? image.coordinates() - (image.dim == DimCube ? 1 : 0) : 1),
          "an integer for each extent");
  require(op == OpImageQuerySamples ? image.multisampled : image.has_levels() == needs_levels,
          "an image that suits the query");
  if (op == OpImageQuerySizeLod) operands.expect_integers();
}

}  // namespace

bool check_image(uint32_t op, Operands& operands) {
  switch (op) {
  case OpSampledImage: {
    const Type& pair = operands.module.type(operands.result_type(), Type::SampledImage);
    require(operands.value().type == pair.element, "the pair's image");
    operands.typed(Type::Sampler);
    break;
  }
  case OpImageSampleImplicitLod:
  case OpImageSampleExplicitLod:
  case OpImageSampleDrefImplicitLod:
  case OpImageSampleDrefExplicitLod:
  case OpImageGather:
  case OpImageDrefGather: check_sample(op, operands); break;
  case OpImageFetch:
  case OpImageRead: check_read(op, operands); break;
  case OpImageWrite: check_write(operands); break;
  case OpImageTexelPointer: check_texel_pointer(operands); break;
  case OpImageQuerySize:
  case OpImageQuerySizeLod:
  case OpImageQueryLevels:
  case OpImageQuerySamples: check_query(op, operands); break;
  default: return false;
  }
  return true;
}

}  // namespace shaderd::validator
