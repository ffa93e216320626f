#pragma once

#include <glslang/Public/ShaderLang.h>

#include <string>
#include <string_view>

#include "glsl/limits.h"

namespace shaderd::glsl {

EShLanguage language_of(v1::GlslStage stage);
// Such as "vertex" or "tessellation control".
const char* name_of(v1::GlslStage stage);

// glslang's log as ASCII, since it quotes the source, and without its closing remarks.
std::string tidy_log(std::string_view log);
std::string_view first_error(std::string_view log);

// One source, parsed under GL's rules.
class Source {
 public:
  Source(v1::GlslStage stage, std::string_view text, const Limits& limits);

  const Verdict& verdict() const { return verdict_; }
  bool all_invariant() const { return all_invariant_; }
  glslang::TShader& shader() { return shader_; }

 private:
  glslang::TShader shader_;
  Verdict verdict_;
  bool all_invariant_ = false;
};

}  // namespace shaderd::glsl
