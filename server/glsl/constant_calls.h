#pragma once

#include <glslang/Public/ShaderLang.h>

#include "glsl/tokens.h"

namespace shaderd::glsl {

// The calls in a unit's declarations that may have to be constant, but that glslang does not fold. glslang
// drops such a declaration, so each call is copied in front of it as a statement, a probe. The tree then has
// the call's type and its arguments' values.
class ConstantCalls {
 public:
  explicit ConstantCalls(Unit& unit);

  bool empty() const { return calls_.empty(); }
  Tokens with_probes() const;
  // Takes the parse of with_probes(), and puts a literal in place of each call whose arguments were constant.
  // Returns whether there was one.
  bool fold(const glslang::TShader& probed) const;

 private:
  // In tokens.
  struct Call {
    size_t statement;
    size_t declarator;  // `statement` for a statement's first
    size_t begin;
    size_t end;
    bool is_global;
  };

  void scan_statement(size_t begin, size_t end, bool is_global);

  Unit& unit_;
  std::vector<Call> calls_;  // in order, and none within another
};

}  // namespace shaderd::glsl
