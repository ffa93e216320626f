#include "recompiler/spirv/image_emitter.h"

#include <algorithm>

#include "recompiler/isa/opcode.h"
#include "recompiler/spirv/atomics.h"
#include "recompiler/spirv/bindings.h"

namespace shaderd::spirv {
namespace {

using ir::Op;
using ir::Type;
using ir::ViewAccess;

Class class_of(const Binding& image) {
  return image.image.number_class == NumberClass::Float ? Class::Float : Class::Uint;
}

bool is_storage(const Binding& image) { return image.kind == BindingKind::StorageImage; }

spv::Dim dim_of(ImageShape shape) {
  if (shape == ImageShape::CubeArray) return spv::DimCube;
  return std::array{spv::Dim1D, spv::Dim2D, spv::Dim3D}[axes_of(shape) - 1];
}

spv::ImageFormat storage_format(ViewFormat format) {
  switch (format) {
  case ViewFormat::R8Uint: return spv::ImageFormatR8ui;
  case ViewFormat::R16Uint: return spv::ImageFormatR16ui;
  case ViewFormat::R32Uint: return spv::ImageFormatR32ui;
  case ViewFormat::R32G32Uint: return spv::ImageFormatRg32ui;
  case ViewFormat::R32G32B32A32Uint: return spv::ImageFormatRgba32ui;
  case ViewFormat::R64Uint: return spv::ImageFormatR64ui;
  default: return spv::ImageFormatUnknown;
  }
}

}  // namespace

void ImageEmitter::emit(ir::Value value, const ir::Inst& inst) {
  if (inst.op == Op::MoreOperands) return;
  if (inst.op == Op::ViewSize || inst.op == Op::ViewLevels) return e_.define(value, query(inst));
  const Class as = class_of(binding(ViewAccess::from(inst.imm).binding));
  if (inst.op == Op::ViewWrite) return e_.when(inst.args[0], [&] { write(inst, e_.use(inst.args[3], as)); });

  const auto access = [&] {
    return inst.op == Op::ViewRead ? read(inst) : inst.op == Op::ViewAtomic ? atomic(inst) : sample(inst);
  };
  e_.define(value, e_.when(inst.args[0], e_.type_of(inst.type, as), access), as);
}

Id ImageEmitter::scalar_type(const Binding& image) {
  if (image.image.view_format == ViewFormat::R64Uint) return e_.module().type(spv::OpTypeInt, {64, 0});
  if (image.image.number_class == NumberClass::Sint) return e_.module().type(spv::OpTypeInt, {32, 1});
  return e_.type_of(Type::Word, class_of(image));
}

Id ImageEmitter::image_type(const Binding& image) {
  Module& module = e_.module();
  const ImageShape shape = image.image.shape;
  const spv::ImageFormat format =
      is_storage(image) ? storage_format(image.image.view_format) : spv::ImageFormatUnknown;
  if (axes_of(shape) == 1)
    module.capability(is_storage(image) ? spv::CapabilityImage1D : spv::CapabilitySampled1D);
  if (shape == ImageShape::CubeArray) module.capability(spv::CapabilitySampledCubeArray);
  if (is_storage(image) && is_multisampled(shape)) {
    e_.context().require(Feature::StorageImageMultisample, "shaderStorageImageMultisample",
                         "writing a multisampled image");
    module.capability(spv::CapabilityStorageImageMultisample);
    if (is_arrayed(shape)) module.capability(spv::CapabilityImageMSArray);
  }
  if (format == spv::ImageFormatR64ui) {
    e_.context().require(Feature::Int64, "shaderInt64", "64-bit image atomics");
    module.extension("SPV_EXT_shader_image_int64");
    for (const auto capability : {spv::CapabilityInt64, spv::CapabilityInt64ImageEXT})
      module.capability(capability);
  } else if (is_storage(image)) {
    module.capability(format == spv::ImageFormatUnknown ? spv::CapabilityStorageImageWriteWithoutFormat
                                                        : spv::CapabilityStorageImageExtendedFormats);
  }
  return module.type(spv::OpTypeImage,
                     {scalar_type(image), dim_of(shape), image.image.comparison, is_arrayed(shape),
                      is_multisampled(shape), is_storage(image) ? 2U : 1U, format});
}

const ImageEmitter::Declaration& ImageEmitter::declare(uint32_t index) {
  const std::vector<Binding>& bindings = e_.context().variant.bindings;
  declarations_.resize(bindings.size());
  Declaration& declaration = declarations_[index];
  if (declaration.variable != 0) return declaration;

  Module& module = e_.module();
  const Binding& b = bindings[index];
  declaration.type = b.kind == BindingKind::Sampler ? module.type(spv::OpTypeSampler) : image_type(b);
  declaration.variable = declare_binding(module, b, spv::StorageClassUniformConstant, declaration.type);
  if (!is_storage(b)) return declaration;

  if (!b.read) module.decorate(declaration.variable, spv::DecorationNonReadable);
  if (!b.written) module.decorate(declaration.variable, spv::DecorationNonWritable);
  // Two T#s may name one image.
  const auto some_image = [&](bool Binding::*use) {
    return std::ranges::any_of(bindings,
                               [&](const Binding& other) { return is_storage(other) && other.*use; });
  };
  if (!some_image(&Binding::read)) return declaration;
  // An atomic may be a read and a write under a lock.
  if (order_.needs_coherence() || some_image(&Binding::atomic))
    module.decorate(declaration.variable, spv::DecorationCoherent);
  module.decorate(declaration.variable, spv::DecorationAliased);
  return declaration;
}

// A wave's lanes agree on an element, but a host's subgroup may hold lanes of several waves.
Id ImageEmitter::mark_if_varying(Id id, ir::Value element) {
  if (!e_.function().is_constant(element)) e_.module().decorate(id, spv::DecorationNonUniform);
  return id;
}

Id ImageEmitter::pointer_to(uint32_t index, ir::Value element) {
  Module& module = e_.module();
  const Declaration& declaration = declare(index);
  if (binding(index).count == 1) return declaration.variable;
  if (!e_.function().is_constant(element)) {
    e_.context().require(Feature::DescriptorIndexing, "descriptor indexing", "a table of images or samplers");
    module.capability(spv::CapabilityShaderNonUniform);
    module.capability(is_storage(binding(index)) ? spv::CapabilityStorageImageArrayNonUniformIndexing
                                                 : spv::CapabilitySampledImageArrayNonUniformIndexing);
  }
  const Id pointer = module.pointer_type(spv::StorageClassUniformConstant, declaration.type);
  return mark_if_varying(e_.op(spv::OpAccessChain, pointer, {declaration.variable, e_.use(element)}),
                         element);
}

Id ImageEmitter::load(uint32_t index, ir::Value element) {
  const Id pointer = pointer_to(index, element);
  return mark_if_varying(e_.op(spv::OpLoad, declare(index).type, {pointer}), element);
}

ImageEmitter::Place ImageEmitter::place_of(const Binding& image, ir::Value texel) {
  const Id words = e_.use(texel);
  if (!is_multisampled(image.image.shape)) return {words, 0};
  const uint32_t count = 2 + is_arrayed(image.image.shape);
  const std::array operands{words, words, 0U, 1U, 2U};
  const Id coordinates =
      e_.op_from(spv::OpVectorShuffle, e_.type_of(ir::vector_of(count)), {operands.data(), 2 + count});
  return {coordinates, e_.op(spv::OpCompositeExtract, e_.module().uint_type(), {words, count})};
}

Id ImageEmitter::as_word(const Binding& image, Id id, Type type) {
  return image.image.number_class == NumberClass::Sint ? e_.op(spv::OpBitcast, e_.type_of(type), {id}) : id;
}

Id ImageEmitter::query(const ir::Inst& inst) {
  const uint32_t index = ViewAccess::from(inst.imm).binding;
  const bool multisampled = is_multisampled(binding(index).image.shape);
  e_.module().capability(spv::CapabilityImageQuery);
  const Id image = load(index, inst.args[0]);
  const Id type = e_.type_of(inst.type);
  if (inst.op == Op::ViewLevels)
    return e_.op(multisampled ? spv::OpImageQuerySamples : spv::OpImageQueryLevels, type, {image});
  if (multisampled || is_storage(binding(index))) return e_.op(spv::OpImageQuerySize, type, {image});
  return e_.op(spv::OpImageQuerySizeLod, type, {image, e_.use(inst.args[1])});
}

Id ImageEmitter::read(const ir::Inst& inst) {
  const uint32_t index = ViewAccess::from(inst.imm).binding;
  const Binding& image = binding(index);
  const Place place = place_of(image, inst.args[2]);
  std::array<Id, 4> operands{load(index, inst.args[1]), place.coordinates, spv::ImageOperandsSampleMask,
                             place.sample};
  if (place.sample == 0 && !is_storage(image)) {
    operands[2] = spv::ImageOperandsLodMask;
    operands[3] = e_.use(inst.args[3]);
  }
  const Id texel = e_.op_from(is_storage(image) ? spv::OpImageRead : spv::OpImageFetch,
                              e_.module().vector_type(scalar_type(image), 4),
                              {operands.data(), operands[3] != 0 ? 4U : 2U});
  return as_word(image, texel, inst.type);
}

void ImageEmitter::write(const ir::Inst& inst, Id texel) {
  const uint32_t index = ViewAccess::from(inst.imm).binding;
  const Binding& image = binding(index);
  const Place place = place_of(image, inst.args[2]);
  if (image.image.number_class == NumberClass::Sint)
    texel = e_.op(spv::OpBitcast, e_.module().vector_type(scalar_type(image), 4), {texel});
  const Id view = load(index, inst.args[1]);
  if (place.sample == 0) return e_.statement(spv::OpImageWrite, {view, place.coordinates, texel});
  e_.statement(spv::OpImageWrite,
               {view, place.coordinates, texel, spv::ImageOperandsSampleMask, place.sample});
}

Id ImageEmitter::atomic(const ir::Inst& inst) {
  Module& module = e_.module();
  const ViewAccess access = ViewAccess::from(inst.imm);
  const Binding& image = binding(access.binding);
  if (image.image.view_format == ViewFormat::R32G32Uint) return atomic_under_lock(inst);
  const Place place = place_of(image, inst.args[2]);
  const Id view = pointer_to(access.binding, inst.args[1]);
  const Id texel =
      e_.op(spv::OpImageTexelPointer, module.pointer_type(spv::StorageClassImage, scalar_type(image)),
            {view, place.coordinates, place.sample != 0 ? place.sample : module.uint(0)});
  mark_if_varying(texel, inst.args[1]);
  const auto atomic = ir::Atomic::from(access.detail);
  const Id old = Atomics(e_, atomic, inst.args[3]).run(texel, spv::ScopeDevice);
  return atomic.wide ? e_.op(spv::OpBitcast, e_.type_of(inst.type), {old}) : old;
}

// A texel has the same x in every view of it, so that picks the lock.
Id ImageEmitter::atomic_under_lock(const ir::Inst& inst) {
  const Id uint = e_.module().uint_type();
  const Id pair = e_.type_of(Type::Vector2);
  Atomics atomics(e_, ir::Atomic::from(ViewAccess::from(inst.imm).detail), inst.args[3]);
  const Id place = e_.use(inst.args[2]);
  const Id x = e_.function()[inst.args[2]].type == Type::Word
                   ? place
                   : e_.op(spv::OpCompositeExtract, uint, {place, 0});
  return resources_.under_lock(x, [&] {
    const Id texel = read(inst);
    const Id low = e_.op(spv::OpCompositeExtract, uint, {texel, 0});
    const Id before = e_.join_words(low, e_.op(spv::OpCompositeExtract, uint, {texel, 1}));
    const Id after = e_.op(spv::OpBitcast, pair, {atomics.combine(before)});
    write(inst, e_.op(spv::OpVectorShuffle, e_.type_of(Type::Vector4), {after, after, 0, 1, 0, 1}));
    return e_.op(spv::OpBitcast, pair, {before});
  });
}

Id ImageEmitter::sample(const ir::Inst& inst) {
  Module& module = e_.module();
  const ViewAccess access = ViewAccess::from(inst.imm);
  const Binding& image = binding(access.binding);
  const auto& [element, sampler, sampler_element, unused] = e_.function()[inst.args[2]].args;
  const auto& [across, down, reference, least_lod] = e_.function()[inst.args[3]].args;

  const Id view = load(access.binding, element);
  const Id pair_type = module.type(spv::OpTypeSampledImage, {declare(access.binding).type});
  const Id pair =
      e_.op(spv::OpSampledImage, pair_type, {view, load(e_.function()[sampler].imm, sampler_element)});
  mark_if_varying(pair, e_.function().is_constant(element) ? sampler_element : element);

  std::array<Id, 8> operands{pair};
  size_t count = 1;
  const auto add_float = [&](ir::Value operand) { operands[count++] = e_.use(operand, Class::Float); };
  add_float(inst.args[1]);
  const bool compares = image.image.comparison;
  const bool implicit = inst.op == Op::ViewSampleImplicit;
  if (compares) add_float(reference);
  if (access.gather && !compares) operands[count++] = module.uint(access.channel);
  if (!access.gather) {
    uint32_t& mask = operands[count++];
    if (!implicit || across != ir::kZero) {
      mask = implicit           ? spv::ImageOperandsBiasMask
             : access.gradients ? spv::ImageOperandsGradMask
                                : spv::ImageOperandsLodMask;
      add_float(across);
    }
    if (access.gradients) add_float(down);
    if (access.detail != 0) {
      mask |= spv::ImageOperandsConstOffsetMask;
      operands[count++] = offsets(access, axes_of(image.image.shape));
    }
    if (access.least_lod) {
      mask |= spv::ImageOperandsMinLodMask;
      module.capability(spv::CapabilityMinLod);
      add_float(least_lod);
    }
    if (mask == 0) --count;
  }
  const spv::Op plain = access.gather ? spv::OpImageGather
                        : implicit    ? spv::OpImageSampleImplicitLod
                                      : spv::OpImageSampleExplicitLod;
  const spv::Op compared = access.gather ? spv::OpImageDrefGather
                           : implicit    ? spv::OpImageSampleDrefImplicitLod
                                         : spv::OpImageSampleDrefExplicitLod;
  const Id type = module.vector_type(scalar_type(image), components_of(inst.type));
  return as_word(image, e_.op_from(compares ? compared : plain, type, {operands.data(), count}), inst.type);
}

Id ImageEmitter::offsets(ViewAccess access, unsigned axes) {
  Module& module = e_.module();
  const Id integer = module.type(spv::OpTypeInt, {32, 1});
  const auto along = [&](unsigned axis) { return module.constant(integer, access.offset(axis)); };
  if (axes == 1) return along(0);
  const Id vector = module.vector_type(integer, axes);
  return axes == 2 ? module.constant(spv::OpConstantComposite, vector, {along(0), along(1)})
                   : module.constant(spv::OpConstantComposite, vector, {along(0), along(1), along(2)});
}

}  // namespace shaderd::spirv
