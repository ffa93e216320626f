#include "glsl/layout.h"

#include <glslang/MachineIndependent/gl_types.h>

#include "glsl/refusal.h"
#include "glsl/stage.h"

namespace shaderd::glsl {
namespace {

constexpr size_t kMostLeaves = 1 << 16;
// Keeps glslang's arithmetic on sizes, which is in ints, from overflowing.
constexpr uint64_t kMostComponents = 1 << 26;
constexpr uint32_t kSamplerExternalOes = 0x8d66;

// The shapes in the order of GL's enumerators for images.
int shape_of(const glslang::TSampler& sampler) {
  switch (sampler.dim) {
  case glslang::Esd1D: return sampler.arrayed ? 6 : 0;
  case glslang::Esd3D: return 2;
  case glslang::EsdRect: return 3;
  case glslang::EsdCube: return sampler.arrayed ? 8 : 4;
  case glslang::EsdBuffer: return 5;
  default: return sampler.ms ? (sampler.arrayed ? 10 : 9) : sampler.arrayed ? 7 : 1;
  }
}

uint32_t gl_type_of(const glslang::TSampler& sampler) {
  constexpr int kShapes = 11;
  // clang-format off
#define SHAPES(T) {T##1D, T##2D, T##3D, T##2D_RECT, T##CUBE, T##BUFFER, T##1D_ARRAY, T##2D_ARRAY, \
                   T##CUBE_MAP_ARRAY, T##2D_MULTISAMPLE, T##2D_MULTISAMPLE_ARRAY}
  constexpr uint32_t kSamplers[][kShapes] = {
      SHAPES(GL_SAMPLER_), SHAPES(GL_INT_SAMPLER_), SHAPES(GL_UNSIGNED_INT_SAMPLER_)};
#undef SHAPES
  constexpr uint32_t kShadows[kShapes] = {
      GL_SAMPLER_1D_SHADOW, GL_SAMPLER_2D_SHADOW, 0, GL_SAMPLER_2D_RECT_SHADOW, GL_SAMPLER_CUBE_SHADOW, 0,
      GL_SAMPLER_1D_ARRAY_SHADOW, GL_SAMPLER_2D_ARRAY_SHADOW, GL_SAMPLER_CUBE_MAP_ARRAY_SHADOW};
  // clang-format on
  const int number_class = sampler.type == glslang::EbtInt ? 1 : sampler.type == glslang::EbtUint ? 2 : 0;
  if (sampler.external) return kSamplerExternalOes;
  if (sampler.image) return GL_IMAGE_1D + kShapes * number_class + shape_of(sampler);
  return sampler.shadow ? kShadows[shape_of(sampler)] : kSamplers[number_class][shape_of(sampler)];
}

uint32_t gl_type_of(const ast::Type& type) {
  const auto vector = [&](uint32_t scalar, uint32_t pair) {
    return type.isVector() ? pair + type.getVectorSize() - 2 : scalar;
  };
  // The square matrices come first, and the others by columns and then rows.
  const auto matrix = [&](uint32_t mat2, uint32_t mat2x3) -> uint32_t {
    const int columns = type.getMatrixCols() - 2;
    const int rows = type.getMatrixRows() - 2;
    return columns == rows ? mat2 + columns : mat2x3 + 2 * columns + rows - (rows > columns ? 1 : 0);
  };
  switch (type.getBasicType()) {
  case glslang::EbtFloat:
    return type.isMatrix() ? matrix(GL_FLOAT_MAT2, GL_FLOAT_MAT2x3) : vector(GL_FLOAT, GL_FLOAT_VEC2);
  case glslang::EbtDouble:
    return type.isMatrix() ? matrix(GL_DOUBLE_MAT2, GL_DOUBLE_MAT2x3) : vector(GL_DOUBLE, GL_DOUBLE_VEC2);
  case glslang::EbtInt: return vector(GL_INT, GL_INT_VEC2);
  case glslang::EbtUint: return vector(GL_UNSIGNED_INT, GL_UNSIGNED_INT_VEC2);
  case glslang::EbtBool: return vector(GL_BOOL, GL_BOOL_VEC2);
  case glslang::EbtInt64: return vector(GL_INT64_ARB, GL_INT64_VEC2_ARB);
  case glslang::EbtUint64: return vector(GL_UNSIGNED_INT64_ARB, GL_UNSIGNED_INT64_VEC2_ARB);
  case glslang::EbtSampler: return gl_type_of(type.getSampler());
  case glslang::EbtAtomicUint: return GL_UNSIGNED_INT_ATOMIC_COUNTER;
  default:
    refuse(ErrorCode::Unsupported, "a program's interface cannot have the type {}", type.getBasicString());
  }
}

}  // namespace

v1::GlslVariable describe(const std::string& name, const ast::Type& type) {
  v1::GlslVariable variable;
  variable.set_name(name);
  variable.set_gl_type(gl_type_of(type));
  if (!type.isOpaque()) {
    variable.set_columns(type.isMatrix() ? type.getMatrixCols() : 1);
    variable.set_rows(type.isMatrix() ? type.getMatrixRows() : type.getVectorSize());
  }
  if (type.isArray()) variable.set_array_size(type.getOuterArraySize());
  variable.set_location(-1);
  variable.set_binding(-1);
  return variable;
}

uint32_t scalar_bytes(const ast::Type& type) {
  int size = 0;
  glslang::TIntermediate::getBaseAlignmentScalar(type, size);
  return size;
}

// The name differs too, since SPIRV-Cross would otherwise rename one of the two, and not the same one in
// every stage.
const ast::Type& Layout::data_type(const ast::Type& type) {
  if (type.getBasicType() != glslang::EbtStruct) return type;
  const ast::Type*& known = data_structs_[type.getStruct()];
  if (known == nullptr) {
    glslang::TTypeList& members = ast::new_members();
    for (const glslang::TTypeLoc& field : *type.getStruct()) {
      if (ast::holds_data(*field.type))
        ast::add_member(members, ast::text(field.type->getFieldName()), data_type(*field.type));
    }
    const std::string name =
        fmt::format("{}_data{}", unreserved(ast::text(type.getTypeName())), data_structs_.size());
    known = new ast::Type(&members, name.c_str());
  }
  ast::Type& result = ast::copy(*known);
  result.getQualifier() = type.getQualifier();
  if (type.isArray()) result.copyArraySizes(*type.getArraySizes());
  return result;
}

Layout::Extent Layout::measure(const ast::Type& type, bool row_major) {
  if (!ast::holds_data(type)) return {.alignment = 1};
  if (ast::count_components(type) > kMostComponents) {
    refuse(ErrorCode::LimitExceeded, "a variable has more than {} components", kMostComponents);
  }
  Extent extent;
  extent.alignment = glslang::TIntermediate::getMemberAlignment(
      type.containsOpaque() ? data_type(type) : type, extent.size, extent.stride, packing_, row_major);
  return extent;
}

uint32_t Layout::walk(const Leaf& whole, const std::function<void(const Leaf&)>& visit) {
  const ast::Type& type = *whole.type;
  if (type.isArrayOfArrays() || (type.isArray() && type.isStruct())) {
    const int stride = measure(type, whole.row_major).stride;
    const bool first_only = whole.top_level_array_stride != 0 && whole.name.find('[') == std::string::npos;
    Leaf part = whole;
    part.type = &ast::element_type(type);
    for (int n = 0; n < (first_only ? 1 : type.getOuterArraySize()); ++n) {
      part.name = fmt::format("{}[{}]", whole.name, n);
      part.offset = whole.offset + n * stride;
      part.ordinal = whole.ordinal * type.getOuterArraySize() + n;
      walk(part, visit);
    }
  } else if (type.isStruct()) {
    return walk_members(whole, visit);
  } else if (++leaves_ <= kMostLeaves) {
    visit(whole);
  } else {
    refuse(ErrorCode::LimitExceeded, "the program's interface has more than {} names", kMostLeaves);
  }
  return 0;
}

uint32_t Layout::walk_members(const Leaf& whole, const std::function<void(const Leaf&)>& visit) {
  int end = 0;
  for (const glslang::TTypeLoc& field : *whole.type->getStruct()) {
    const ast::Type& type = *field.type;
    const glslang::TQualifier& qualifier = type.getQualifier();
    const std::string name = ast::text(type.getFieldName());
    Leaf part = whole;
    part.type = &type;
    part.name = whole.name.empty() ? name : whole.name + '.' + name;
    part.path += '.' + name;
    if (qualifier.hasMatrix()) part.row_major = qualifier.layoutMatrix == glslang::ElmRowMajor;
    const Extent extent = measure(type, part.row_major);
    if (qualifier.hasOffset()) end = qualifier.layoutOffset;
    glslang::RoundToPow2(end, extent.alignment);
    part.offset += end;
    end += extent.size;
    if (whole.type->getBasicType() == glslang::EbtBlock && type.isArray() &&
        whole.type->getQualifier().storage == glslang::EvqBuffer) {
      part.top_level_array_size = type.getOuterArraySize();
      part.top_level_array_stride = extent.stride;
    }
    walk(part, visit);
  }
  return end;
}

v1::GlslVariable Layout::describe_in_buffer(const Leaf& leaf) {
  const ast::Type& type = *leaf.type;
  v1::GlslVariable variable = describe(leaf.name, type);
  variable.set_offset(leaf.offset);
  if (type.isArray()) variable.set_array_stride(measure(type, leaf.row_major).stride);
  if (type.isMatrix()) {
    variable.set_matrix_stride(
        measure(type.isArray() ? ast::element_type(type) : type, leaf.row_major).stride);
    variable.set_row_major(leaf.row_major);
  }
  variable.set_top_level_array_size(leaf.top_level_array_size);
  variable.set_top_level_array_stride(leaf.top_level_array_stride);
  return variable;
}

}  // namespace shaderd::glsl
