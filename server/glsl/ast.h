#pragma once

#include <glslang/MachineIndependent/localintermediate.h>

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "glsl/glslang_versions.h"

// Makes glslang's types and nodes. All of them live in its current pool, and are never freed singly.
namespace shaderd::glsl::ast {

using Node = TIntermNode;
using Aggregate = glslang::TIntermAggregate;
using Expression = glslang::TIntermTyped;
using Symbol = glslang::TIntermSymbol;
using Type = glslang::TType;

// As the source has it.
std::string text(const glslang::TString& name);

// A shallow copy: it shares its members and its array sizes.
Type& copy(const Type& type);
Type& vector_type(glslang::TBasicType basic, int size = 1);
Type& element_type(const Type& array);
Type& array_of(const Type& element, int size);
// With no storage or layout of its own, as the type of a value.
Type& value_type(const Type& type);
glslang::TTypeList& new_members();
void add_member(glslang::TTypeList& members, std::string_view name, const Type& type);
// Whether some part is not a sampler, an image or an atomic counter.
bool holds_data(const Type& type);
// In scalars. It saturates, since sizes in a source can be anything.
uint64_t count_components(const Type& type);

// glslang has no way to change these once it has linked a stage.
void set_feedback_stride(glslang::TIntermediate& tree, uint32_t buffer, uint32_t bytes);
void clear_pixel_center_integer(glslang::TIntermediate& tree);

// Gives out ids that glslang has not used.
class Variables {
 public:
  Symbol* make(std::string_view name, const Type& type);
  long long next_id() { return ++last_id_; }

 private:
  long long last_id_ = 1LL << 48;
};

Expression* constant(int value);
Expression* constant(unsigned value);
Expression* constant(double value);
std::optional<int> value_of(const Expression* integer);

// Of an array, a matrix or a vector.
Expression* element(Expression* base, Expression* index);
Expression* member(Expression* base, int index);
Expression* unary(glslang::TOperator op, const Type& type, Expression* operand);
glslang::TIntermBinary* binary(glslang::TOperator op, const Type& type, Expression* left, Expression* right);
// The result has the left operand's type.
Expression* binary(glslang::TOperator op, Expression* left, Expression* right);
Aggregate* aggregate(glslang::TOperator op, const Type& type, std::initializer_list<Node*> operands);
Aggregate* sequence(std::initializer_list<Node*> statements = {});

}  // namespace shaderd::glsl::ast
