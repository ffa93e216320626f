#pragma once

#include <functional>
#include <map>
#include <string>

#include "glsl/ast.h"
#include "glsl/front_end.h"

// Types as GL's introspection sees them, and their places in a buffer.
namespace shaderd::glsl {

// Fills in the name, the type and the array size. `type` is basic, or one array of such.
v1::GlslVariable describe(const std::string& name, const ast::Type& type);
uint32_t scalar_bytes(const ast::Type& type);

// A part of a variable that has a name of its own: a basic type, or one array of such.
struct Leaf {
  const ast::Type* type;
  std::string name;
  // In a buffer.
  uint32_t offset = 0;
  bool row_major = false;
  // The members that lead to it, and its place among the parts that they lead to.
  std::string path;
  uint32_t ordinal = 0;
  uint32_t top_level_array_size = 0;
  uint32_t top_level_array_stride = 0;
};

class Layout {
 public:
  struct Extent {
    int alignment = 0;
    int size = 0;
    int stride = 0;  // of an array's elements, or else a matrix's columns or rows
  };

  // Opaque members take no room.
  explicit Layout(glslang::TLayoutPacking packing = glslang::ElpStd140) : packing_(packing) {}

  // The type without its opaque members, and with structs of its own. It must hold data.
  const ast::Type& data_type(const ast::Type& type);
  Extent measure(const ast::Type& type, bool row_major);
  // Visits the leaves of `whole` in order. For a struct or a block, returns where its last member ends.
  uint32_t walk(const Leaf& whole, const std::function<void(const Leaf&)>& visit);
  // As describe(), with the offset and the strides.
  v1::GlslVariable describe_in_buffer(const Leaf& leaf);

 private:
  uint32_t walk_members(const Leaf& whole, const std::function<void(const Leaf&)>& visit);

  const glslang::TLayoutPacking packing_;
  std::map<const glslang::TTypeList*, const ast::Type*> data_structs_;
  size_t leaves_ = 0;
};

}  // namespace shaderd::glsl
