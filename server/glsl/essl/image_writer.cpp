#include "glsl/essl/image_writer.h"

#include <algorithm>

#include "glsl/limits.h"
#include "glsl/refusal.h"

namespace shaderd::glsl::essl {

struct ImageWriter::Format {
  SPIRType::BaseType scalar() const {
    return name.ends_with("ui") ? SPIRType::UInt : name.ends_with('i') ? SPIRType::Int : SPIRType::Float;
  }

  std::string_view name;
  int gl_format;
  bool in_gles = false;  // without GL_NV_image_formats
};

ImageWriter::ImageWriter(const v1::GlslModule& module, const v1::EsslTarget& target)
    : BufferWriter(module, target) {
  for (const Resource& image : resources.storage_images) formats_[image.id] = &choose_format(image);
  // SPIRV-Cross widens a sampler's coordinates, but only some of an image's.
  ir.for_each_typed_id<SPIRType>([&](uint32_t, SPIRType& type) {
    if (type.basetype != SPIRType::Image || type.image.sampled != 2 || type.image.dim != spv::Dim1D) return;
    images_1d_.insert(type.self);
    type.image.dim = spv::Dim2D;
  });
}

const ImageWriter::Format& ImageWriter::choose_format(const Resource& image) {
  // In the order of SPIR-V's enumerators, from 1. The first of each scalar type is its widest.
  static constexpr Format kFormats[] = {{"rgba32f", 0x8814, true},
                                        {"rgba16f", 0x881a, true},
                                        {"r32f", 0x822e, true},
                                        {"rgba8", 0x8058, true},
                                        {"rgba8_snorm", 0x8f97, true},
                                        {"rg32f", 0x8230},
                                        {"rg16f", 0x822f},
                                        {"r11f_g11f_b10f", 0x8c3a},
                                        {"r16f", 0x822d},
                                        {"rgba16", 0x805b},
                                        {"rgb10_a2", 0x8059},
                                        {"rg16", 0x822c},
                                        {"rg8", 0x822b},
                                        {"r16", 0x822a},
                                        {"r8", 0x8229},
                                        {"rgba16_snorm", 0x8f9b},
                                        {"rg16_snorm", 0x8f99},
                                        {"rg8_snorm", 0x8f95},
                                        {"r16_snorm", 0x8f98},
                                        {"r8_snorm", 0x8f94},
                                        {"rgba32i", 0x8d82, true},
                                        {"rgba16i", 0x8d88, true},
                                        {"rgba8i", 0x8d8e, true},
                                        {"r32i", 0x8235, true},
                                        {"rg32i", 0x823b},
                                        {"rg16i", 0x8239},
                                        {"rg8i", 0x8237},
                                        {"r16i", 0x8233},
                                        {"r8i", 0x8231},
                                        {"rgba32ui", 0x8d70, true},
                                        {"rgba16ui", 0x8d76, true},
                                        {"rgba8ui", 0x8d7c, true},
                                        {"r32ui", 0x8236, true},
                                        {"rgb10_a2ui", 0x906f},
                                        {"rg32ui", 0x823c},
                                        {"rg16ui", 0x823a},
                                        {"rg8ui", 0x8238},
                                        {"r16ui", 0x8234},
                                        {"r8ui", 0x8232}};
  static_assert(std::size(kFormats) == spv::ImageFormatR8ui);

  const SPIRType::ImageType& type = get_type(image.base_type_id).image;
  const SPIRType::BaseType scalar = get_type(type.type).basetype;
  const std::optional<int> given = find_setting(target_.image_formats(), image.name);
  const Format* format = std::ranges::find_if(kFormats, [&](const Format& each) {
    const bool is_declared = type.format == spv::ImageFormatUnknown || &each - kFormats + 1 == type.format;
    return each.scalar() == scalar && (given ? each.gl_format == *given : is_declared);
  });
  if (format == std::end(kFormats))
    cannot(fmt::format(": the image '{}' cannot have the format {:#x}", image.name, given.value_or(0)));
  if (!format->in_gles) require_extension("GL_NV_image_formats");
  return *format;
}

void ImageWriter::emit_uniform(const SPIRVariable& variable) {
  const auto format = formats_.find(variable.self);
  if (format == formats_.end()) return BufferWriter::emit_uniform(variable);
  if (options.version < 310) cannot(": it has images");
  add_resource_name(variable.self);
  const auto declare_image = [&](std::string_view qualifiers, const std::string& name) {
    statement(fmt::format("layout(binding = {}, {}) uniform {}highp {};",
                          get_decoration(variable.self, spv::DecorationBinding), format->second->name,
                          qualifiers, variable_decl(get_variable_data_type(variable), name, variable.self)));
  };
  // SPIRV-Cross drops the last two as it meets each kind of use, and starts again.
  constexpr std::pair<spv::Decoration, const char*> kQualifiers[] = {
      {spv::DecorationCoherent, "coherent "},
      {spv::DecorationVolatile, "volatile "},
      {spv::DecorationNonWritable, "readonly "},
      {spv::DecorationNonReadable, "writeonly "}};
  std::string qualifiers;
  for (const auto& [decoration, word] : kQualifiers)
    qualifiers += has_decoration(variable.self, decoration) ? word : "";
  if (qualifiers.ends_with("only ") || format->second->name.starts_with("r32"))
    return declare_image(qualifiers, to_name(variable.self));
  twinned_.insert(variable.self);
  declare_image("coherent readonly ", to_name(variable.self));
  declare_image("coherent writeonly ", fmt::format("shaderd_stores{}", uint32_t{variable.self}));
}

bool ImageWriter::is_1d(uint32_t image) const {
  const SPIRType& type = expression_type(image);
  return type.image.dim == spv::Dim1D || images_1d_.contains(type.self);
}

std::string ImageWriter::to_function_args(const TextureFunctionArguments& arguments, bool* forward) {
  TextureFunctionArguments widened = arguments;
  bool may_forward = true;
  const auto widen = [&](uint32_t& id, const char* type) {
    if (id == 0 || arguments.base.imgtype->image.dim != spv::Dim1D) return;
    may_forward &= should_forward(id);
    id = stand_in(fmt::format("{}({}, 0)", type, to_expression(id)), id);
  };
  widen(widened.offset, "ivec2");
  widen(widened.grad_x, "vec2");
  widen(widened.grad_y, "vec2");
  std::string text = BufferWriter::to_function_args(widened, forward);
  *forward &= may_forward;
  return text;
}

void ImageWriter::emit_instruction(const Instruction& instruction) {
  switch (instruction.op) {
  case spv::OpImageWrite: return emit_texel_access(instruction, 0);
  case spv::OpImageRead:
  case spv::OpImageTexelPointer: return emit_texel_access(instruction, 2);
  case spv::OpImageQueryLod: return emit_lod_query(operands_of(instruction));
  case spv::OpImageQuerySize:
  case spv::OpImageQuerySizeLod:
    if (is_1d(operands_of(instruction)[2])) return emit_1d_size(operands_of(instruction));
    [[fallthrough]];
  default: return BufferWriter::emit_instruction(instruction);
  }
}

// The coordinates follow the image.
void ImageWriter::emit_texel_access(const Instruction& instruction, size_t image_operand) {
  spirv_cross::EmbeddedInstruction changed;
  changed.op = instruction.op;
  changed.length = instruction.length;
  for (const uint32_t operand : operands_of(instruction)) changed.ops.push_back(operand);
  uint32_t& image = changed.ops[image_operand];
  uint32_t& place = changed.ops[image_operand + 1];
  if (is_1d(image)) {
    const std::string given = to_enclosed_expression(place);
    place = stand_in(expression_type(image).image.arrayed ? fmt::format("ivec3({}, 0).xzy", given)
                                                          : fmt::format("ivec2({}, 0)", given),
                     place);
  }
  const SPIRVariable* variable = maybe_get_backing_variable(image);
  const bool to_twin =
      instruction.op == spv::OpImageWrite && variable != nullptr && twinned_.contains(variable->self);
  std::string subscript = to_expression(image, false);
  subscript.erase(0, subscript.find('['));
  if (subscript.find_first_not_of("[0123456789u]") != std::string::npos)
    cannot(": it chooses an image by a variable");
  if (to_twin)
    image = stand_in(fmt::format("shaderd_stores{}{}", uint32_t{variable->self}, subscript), image);
  BufferWriter::emit_instruction(changed);
  // A later load through the other name has to see it.
  if (to_twin) statement("memoryBarrierImage();");
}

void ImageWriter::emit_lod_query(std::span<const uint32_t> operands) {
  require_extension_internal("GL_EXT_texture_query_lod");
  const std::string place = to_expression(operands[3]);
  emit_op(operands[0], operands[1],
          fmt::format("textureQueryLOD({}, {})", to_expression(operands[2]),
                      is_1d(operands[2]) ? fmt::format("vec2({}, 0)", place) : place),
          false);
}

void ImageWriter::emit_1d_size(std::span<const uint32_t> operands) {
  const std::string image = to_expression(operands[2]);
  const std::string size = operands.size() > 3
                               ? fmt::format("textureSize({}, {})", image, to_expression(operands[3]))
                               : fmt::format("imageSize({})", image);
  emit_op(operands[0], operands[1], size + (expression_type(operands[2]).image.arrayed ? ".xz" : ".x"),
          false);
}

}  // namespace shaderd::glsl::essl
