#include "glsl/ast.h"

#include "glsl/dialect.h"

namespace shaderd::glsl::ast {
namespace {

template <typename Set>
Expression* make_constant(glslang::TBasicType basic, Set set) {
  glslang::TConstUnionArray values(1);
  set(values[0]);
  return new glslang::TIntermConstantUnion(values, Type(basic, glslang::EvqConst));
}

struct TreeFields : glslang::TIntermediate {
  using TIntermediate::pixelCenterInteger;
  using TIntermediate::xfbBuffers;
};

}  // namespace

std::string text(const glslang::TString& name) { return undisguised({name.data(), name.size()}); }

Type& copy(const Type& type) {
  Type& result = *new Type;
  result.shallowCopy(type);
  return result;
}

Type& vector_type(glslang::TBasicType basic, int size) {
  return *new Type(basic, glslang::EvqTemporary, size);
}

Type& element_type(const Type& array) { return *new Type(array, 0); }

Type& array_of(const Type& element, int size) {
  auto* sizes = new glslang::TArraySizes;
  sizes->addInnerSize(size);
  sizes->setImplicitlySized(false);
  if (element.isArray()) sizes->addInnerSizes(*element.getArraySizes());
  Type& result = copy(element);
  result.transferArraySizes(sizes);
  return result;
}

Type& value_type(const Type& type) {
  Type& result = copy(type);
  result.getQualifier().makeTemporary();
  return result;
}

glslang::TTypeList& new_members() { return *new glslang::TTypeList; }

void add_member(glslang::TTypeList& members, std::string_view name, const Type& type) {
  Type& field = copy(type);
  field.setFieldName({name.data(), name.size()});
  members.push_back({&field, {}});
}

bool holds_data(const Type& type) {
  return type.contains([](const Type* part) { return !part->isStruct() && !part->isOpaque(); });
}

uint64_t count_components(const Type& type) {
  constexpr uint64_t kCeiling = uint64_t{1} << 31;
  uint64_t count = type.isMatrix() ? type.getMatrixCols() * type.getMatrixRows() : type.getVectorSize();
  if (type.isStruct()) {
    count = 0;
    for (const glslang::TTypeLoc& field : *type.getStruct()) count += count_components(*field.type);
  }
  for (int d = 0; type.isArray() && d < type.getArraySizes()->getNumDims(); ++d) {
    count = std::min(count, kCeiling) * std::max(type.getArraySizes()->getDimSize(d), 1);
  }
  return std::min(count, kCeiling);
}

void set_feedback_stride(glslang::TIntermediate& tree, uint32_t buffer, uint32_t bytes) {
  (tree.*&TreeFields::xfbBuffers).at(buffer).stride = bytes;
}

void clear_pixel_center_integer(glslang::TIntermediate& tree) {
  tree.*& TreeFields::pixelCenterInteger = false;
}

Symbol* Variables::make(std::string_view name, const Type& type) { return symbol(next_id(), name, type); }

Expression* constant(int value) {
  return make_constant(glslang::EbtInt, [&](glslang::TConstUnion& slot) { slot.setIConst(value); });
}

Expression* constant(unsigned value) {
  return make_constant(glslang::EbtUint, [&](glslang::TConstUnion& slot) { slot.setUConst(value); });
}

Expression* constant(double value) {
  return make_constant(glslang::EbtFloat, [&](glslang::TConstUnion& slot) { slot.setDConst(value); });
}

std::optional<int> value_of(const Expression* integer) {
  const glslang::TIntermConstantUnion* known = integer->getAsConstantUnion();
  return known != nullptr ? std::optional(known->getConstArray()[0].getIConst()) : std::nullopt;
}

Expression* element(Expression* base, Expression* index) {
  return binary(value_of(index) ? glslang::EOpIndexDirect : glslang::EOpIndexIndirect,
                element_type(base->getType()), base, index);
}

Expression* member(Expression* base, int index) {
  return binary(glslang::EOpIndexDirectStruct, Type(base->getType(), index), base, constant(index));
}

Expression* unary(glslang::TOperator op, const Type& type, Expression* operand) {
  auto* node = new glslang::TIntermUnary(op);
  node->setType(type);
  node->setOperand(operand);
  return node;
}

glslang::TIntermBinary* binary(glslang::TOperator op, const Type& type, Expression* left, Expression* right) {
  auto* node = new glslang::TIntermBinary(op);
  node->setType(type);
  node->setLeft(left);
  node->setRight(right);
  return node;
}

Expression* binary(glslang::TOperator op, Expression* left, Expression* right) {
  return binary(op, value_type(left->getType()), left, right);
}

Aggregate* aggregate(glslang::TOperator op, const Type& type, std::initializer_list<Node*> operands) {
  auto* node = new Aggregate(op);
  node->setType(type);
  node->getSequence().assign(operands.begin(), operands.end());
  return node;
}

Aggregate* sequence(std::initializer_list<Node*> statements) {
  return aggregate(glslang::EOpSequence, Type(glslang::EbtVoid), statements);
}

}  // namespace shaderd::glsl::ast
