#pragma once

#include <vector>

#include "recompiler/ir/op.h"

// How types and immediates are written, for the printer and the parser alike.
namespace shaderd::ir {

std::string_view name_of(Type type);

// Some bits of an immediate. One that is the whole of it has no name.
struct Field {
  std::string_view name;
  uint32_t offset = 0;
  uint32_t bits = 32;
  // The value that is not written out.
  std::optional<uint32_t> usual;
  // Gives nothing for a value that is written as a number.
  std::string_view (*spell)(uint32_t value) = nullptr;

  uint32_t mask() const { return ~0U >> (32 - bits); }
};

// Later fields may depend on what earlier ones are in `imm`.
std::vector<Field> fields_of(Op op, uint32_t imm);

}  // namespace shaderd::ir
