#pragma once

#include <span>
#include <unordered_map>

#include "glsl/tokens.h"

namespace shaderd::glsl {

// The macros that are defined at some point in a source.
class Macros {
 public:
  explicit Macros(Unit& unit);

  void predefine(std::string_view name, std::string_view value = "1");
  // `line` is what follows "#define".
  void define(std::span<const Token> line);
  void undefine(const Token& name);
  bool has(std::string_view name) const { return macros_.contains(name); }

  // Appends to `out`. In a condition, the operand of `defined` stays as it is.
  void expand(std::span<const Token> tokens, Tokens& out, bool in_condition = false);

 private:
  struct Macro {
    bool takes_arguments = false;
    std::unordered_map<std::string_view, size_t> parameters;
    Tokens body;
    bool expanding = false;
  };

  bool settle(Tokens& pending);
  std::vector<Tokens> take_arguments(const Token& name, const Macro& macro, Tokens& pending);
  Tokens substitute(const Token& name, const Macro& macro, const std::vector<Tokens>& arguments);
  Token paste(const Token& left, const Token& right);
  void charge(std::span<const Token> tokens);

  Unit& unit_;
  std::unordered_map<std::string_view, Macro> macros_;
  size_t expanded_bytes_ = 0;
  int depth_ = 0;
};

}  // namespace shaderd::glsl
