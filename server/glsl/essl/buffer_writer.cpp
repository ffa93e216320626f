#include "glsl/essl/buffer_writer.h"

#include <fmt/core.h>

namespace shaderd::glsl::essl {
namespace {

constexpr uint32_t kWordBytes = 4;
constexpr uint32_t kMostCopiedElements = 1 << 12;

constexpr const char* kDoubleConversions = R"(float shaderd_from_double(uvec2 bits)
{
    uint negative = bits.y & 0x80000000u;
    int exponent = int(bits.y >> 20 & 0x7ffu) - 896;
    uint fraction = (bits.y & 0xfffffu) << 3 | bits.x >> 29;
    bool nan = exponent == 1151 && (fraction | bits.x) != 0u;
    uint rounded = (uint(exponent) << 23 | fraction) + (bits.x >> 28 & 1u);
    return uintBitsToFloat(negative | (exponent <= 0 ? 0u : nan ? 0x7fc00000u : exponent >= 255 ? 0x7f800000u : rounded));
}

uvec2 shaderd_to_double(float value)
{
    uint bits = floatBitsToUint(value);
    uint exponent = bits >> 23 & 0xffu;
    if (exponent == 0u) return uvec2(0u, bits & 0x80000000u);
    exponent = exponent == 255u ? 2047u : exponent + 896u;
    return uvec2(bits << 29, bits & 0x80000000u | exponent << 20 | (bits & 0x7fffffu) >> 3);
})";

}  // namespace

BufferWriter::BufferWriter(const v1::GlslModule& module, const v1::EsslTarget& target)
    : Writer(module, target) {
  const auto is_double = [](const SPIRType& type) { return type.basetype == SPIRType::Double; };
  for (const Resources* kind : {&resources.uniform_buffers, &resources.storage_buffers}) {
    for (const Resource& block : *kind) {
      const SPIRType& type = get_type(block.base_type_id);
      const bool is_standard = buffer_is_packing_standard(type, spirv_cross::BufferPackingStd140) ||
                               (kind == &resources.storage_buffers &&
                                buffer_is_packing_standard(type, spirv_cross::BufferPackingStd430));
      if (is_standard && !any_part(type, is_double)) continue;
      pointees_[block.id] = {.variable = block.id, .type = get_pointee_type_id(block.type_id)};
      block_bytes_[block.id] = get_declared_struct_size(type);
    }
  }
  demote_doubles();
}

void BufferWriter::demote_doubles() {
  ir.for_each_typed_id<SPIRType>([&](uint32_t, SPIRType& type) {
    if (type.basetype != SPIRType::Double) return;
    doubles_.insert(type.self);
    type.basetype = SPIRType::Float;
    type.width = 32;
  });
  ir.for_each_typed_id<spirv_cross::SPIRConstant>([&](uint32_t, spirv_cross::SPIRConstant& constant) {
    if (!was_double(get_type(constant.constant_type))) return;
    for (auto& column : constant.m.c) {
      for (auto& scalar : column.r) scalar.f32 = static_cast<float>(scalar.f64);
    }
  });
  if (!doubles_.empty()) declare(kDoubleConversions);
}

void BufferWriter::emit_buffer_block(const SPIRVariable& variable) {
  if (!pointees_.contains(variable.self)) return Writer::emit_buffer_block(variable);
  const SPIRType& type = get_type(variable.basetype);
  std::string name = to_name(type.self, false);
  add_variable(block_names, resource_names, name);
  declared_block_names[variable.self] = name;
  add_resource_name(variable.self);
  std::string instance = to_name(variable.self);
  for (auto dimension = static_cast<uint32_t>(type.array.size()); dimension-- > 0;)
    instance += '[' + to_array_size(type, dimension) + ']';
  if (variable.storage == spv::StorageClassUniform) {
    const size_t bytes = block_bytes_.at(variable.self);
    statement(fmt::format("layout(std140) uniform {} {{ uvec4 words[{}]; }} {};", name, (bytes + 15) / 16,
                          instance));
  } else {
    const spirv_cross::Bitset flags = ir.get_buffer_block_flags(variable);
    statement(fmt::format("layout(binding = {}, std430) {}{}buffer {} {{ uint words[]; }} {};",
                          get_decoration(variable.self, spv::DecorationBinding),
                          flags.get(spv::DecorationCoherent) ? "coherent " : "",
                          flags.get(spv::DecorationNonWritable) ? "readonly " : "", name, instance));
  }
}

void BufferWriter::emit_glsl_op(uint32_t type, uint32_t id, uint32_t op, const uint32_t* arguments,
                                uint32_t count) {
  if (op == GLSLstd450PackDouble2x32)
    return emit_unary_func_op(type, id, arguments[0], "shaderd_from_double");
  if (op == GLSLstd450UnpackDouble2x32)
    return emit_unary_func_op(type, id, arguments[0], "shaderd_to_double");
  Writer::emit_glsl_op(type, id, op, arguments, count);
}

void BufferWriter::emit_instruction(const Instruction& instruction) {
  const auto op = static_cast<spv::Op>(instruction.op);
  const std::span<const uint32_t> operands = operands_of(instruction);
  const bool is_chain = op == spv::OpAccessChain || op == spv::OpInBoundsAccessChain;
  const bool takes_pointer = is_chain || op == spv::OpLoad || op == spv::OpStore || op == spv::OpArrayLength;
  const auto found = takes_pointer ? pointees_.find(operands[op == spv::OpStore ? 0 : 2]) : pointees_.end();
  if (found == pointees_.end()) return Writer::emit_instruction(instruction);

  const Pointee& pointee = found->second;
  if (is_chain) return follow_chain(operands[1], operands[0], pointee, operands.subspan(3));
  const Base base = base_of(pointee);
  if (op == spv::OpLoad) {
    emit_op(operands[0], operands[1], load(base, pointee), false);
  } else if (op == spv::OpStore) {
    store(base, pointee, to_enclosed_expression(operands[1]));
    flush_all_aliased_variables();
  } else {
    const Pointee array = part_of(pointee, operands[3]);
    emit_op(operands[0], operands[1],
            fmt::format("uint(max({}.length() - {}, 0) / {})", base.words, array.offset, stride_of(array)),
            false);
  }
}

void BufferWriter::follow_chain(uint32_t id, uint32_t pointer_type, Pointee pointee,
                                std::span<const uint32_t> indices) {
  for (const uint32_t index : indices) {
    const SPIRType& type = get_type(pointee.type);
    if (!type.array.empty() && has_decoration(type.self, spv::DecorationBlock)) {
      pointee.instance = index;
      pointee.type = type.parent_type;
    } else if (const auto* known = maybe_get<spirv_cross::SPIRConstant>(index)) {
      pointee = part_of(pointee, known->scalar());
    } else {
      pointee.steps.push_back({index, stride_of(pointee)});
      pointee = part_of(pointee, 0);
    }
  }
  // An atomic operation can take the word itself.
  if (get_type(pointee.type).basetype == SPIRType::UInt && count_parts(pointee) == 0) {
    set<spirv_cross::SPIRExpression>(id, word_at(base_of(pointee), pointee.offset), pointer_type, true)
        .loaded_from = pointee.variable;
  }
  pointees_[id] = std::move(pointee);
}

// Zero for a scalar.
uint32_t BufferWriter::count_parts(const Pointee& whole) const {
  const SPIRType& type = get_type(whole.type);
  if (!type.array.empty()) return to_array_size_literal(type);
  if (type.basetype == SPIRType::Struct) return type.member_types.size();
  return type.columns > 1 ? type.columns : type.vecsize > 1 ? type.vecsize : 0;
}

// Of an array, a matrix or a vector.
uint32_t BufferWriter::stride_of(const Pointee& whole) const {
  const SPIRType& type = get_type(whole.type);
  if (!type.array.empty()) return get_decoration(whole.type, spv::DecorationArrayStride) / kWordBytes;
  return (type.columns > 1) != whole.row_major ? whole.matrix_stride : was_double(type) ? 2 : 1;
}

BufferWriter::Pointee BufferWriter::part_of(Pointee whole, uint32_t index) const {
  const SPIRType& type = get_type(whole.type);
  if (type.array.empty() && type.basetype == SPIRType::Struct) {
    whole.type = type.member_types[index];
    whole.offset += type_struct_member_offset(type, index) / kWordBytes;
    if (has_member_decoration(type.self, index, spv::DecorationMatrixStride))
      whole.matrix_stride = type_struct_member_matrix_stride(type, index) / kWordBytes;
    whole.row_major = has_member_decoration(type.self, index, spv::DecorationRowMajor);
  } else {
    whole.offset += index * stride_of(whole);
    whole.type = type.parent_type;
  }
  return whole;
}

BufferWriter::Base BufferWriter::base_of(const Pointee& pointee) {
  Base base{.words = to_name(pointee.variable),
            .in_vectors = get_storage_class(pointee.variable) == spv::StorageClassUniform};
  if (pointee.instance) base.words += fmt::format("[{}]", to_expression(*pointee.instance));
  base.words += ".words";
  for (const Step& step : pointee.steps)
    base.steps += fmt::format("int({}) * {} + ", to_expression(step.index), step.words);
  return base;
}

std::string BufferWriter::word_at(const Base& base, uint32_t offset) {
  if (!base.in_vectors) return fmt::format("{}[{}{}]", base.words, base.steps, offset);
  if (base.steps.empty()) return fmt::format("{}[{}].{}", base.words, offset / 4, "xyzw"[offset % 4]);
  return fmt::format("{0}[({1}{2}) >> 2][({1}{2}) & 3]", base.words, base.steps, offset);
}

std::string BufferWriter::load(const Base& base, const Pointee& pointee) {
  const SPIRType& type = get_type(pointee.type);
  const uint32_t parts = count_parts(pointee);
  if (parts == 0) {
    const std::string word = word_at(base, pointee.offset);
    if (was_double(type))
      return fmt::format("shaderd_from_double(uvec2({}, {}))", word, word_at(base, pointee.offset + 1));
    if (type.width != 32) cannot(": it has 64-bit integers");
    return fmt::format("{}({})", type.basetype == SPIRType::Float ? "uintBitsToFloat" : type_to_glsl(type),
                       word);
  }
  if (parts > kMostCopiedElements) cannot(": it copies too large an array out of a block");
  std::string text = type_to_glsl_constructor(type);
  for (uint32_t n = 0; n < parts; ++n) text += (n == 0 ? "(" : ", ") + load(base, part_of(pointee, n));
  return text + ')';
}

void BufferWriter::store(const Base& base, const Pointee& pointee, const std::string& value) {
  const SPIRType& type = get_type(pointee.type);
  const uint32_t parts = count_parts(pointee);
  if (parts > kMostCopiedElements) cannot(": it copies too large an array into a block");
  const bool is_struct = type.array.empty() && type.basetype == SPIRType::Struct;
  for (uint32_t n = 0; n < parts; ++n)
    store(base, part_of(pointee, n),
          value + (is_struct ? '.' + to_member_name(type, n) : fmt::format("[{}]", n)));
  if (parts != 0) return;
  if (was_double(type)) {
    statement(word_at(base, pointee.offset), " = shaderd_to_double(", value, ").x;");
    statement(word_at(base, pointee.offset + 1), " = shaderd_to_double(", value, ").y;");
  } else {
    statement(word_at(base, pointee.offset),
              type.basetype == SPIRType::Float ? " = floatBitsToUint(" : " = uint(", value, ");");
  }
}

}  // namespace shaderd::glsl::essl
