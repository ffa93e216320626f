#pragma once

#include <string>
#include <string_view>
#include <vector>

// The built-in functions that GLSL allows in a constant expression, and glslang does not evaluate.
namespace shaderd::glsl {

struct Constant {
  enum class Scalar { Float, Double, Int, Uint };

  Scalar scalar = Scalar::Float;
  int columns = 1;
  int rows = 1;
  std::vector<double> values;  // by columns
};

bool needs_folding(std::string_view function);
// `result` comes with its type, and `arguments` suit the function.
void fold(std::string_view function, const std::vector<Constant>& arguments, Constant& result);
// As an expression in GLSL.
std::string literal_of(const Constant& constant);

}  // namespace shaderd::glsl
