#pragma once

#include <glslang/Public/ShaderLang.h>

#include <memory>
#include <string>
#include <string_view>

#include "glsl/limits.h"
#include "glsl/tokens.h"

namespace shaderd::glsl {

EShLanguage language_of(v1::GlslStage stage);
// Such as "vertex" or "tessellation control".
const char* name_of(v1::GlslStage stage);

// glslang's log as ASCII, since it quotes the source, and without its closing remarks or the warnings that
// only come of adapting the source.
std::string tidy_log(std::string_view log);
std::string_view first_error(std::string_view log);

// One source, parsed under GL's rules.
class Source {
 public:
  Source(v1::GlslStage stage, std::string_view text, const Limits& limits);

  const Verdict& verdict() const { return verdict_; }
  // The one that it declares, which may be earlier than its tree's.
  int version() const { return version_; }
  bool all_invariant() const { return all_invariant_; }
  // For with_stack_for().
  size_t depth() const { return depth_; }
  glslang::TShader& shader() { return *shader_; }

 private:
  bool parse_as_drivers_do(Unit unit, const Limits& limits);
  bool parse(const std::string& text, const Limits& limits, EShMessages messages);

  const v1::GlslStage stage_;
  std::unique_ptr<glslang::TShader> shader_;
  Verdict verdict_;
  int version_ = 0;
  bool all_invariant_ = false;
  size_t depth_ = 0;
};

}  // namespace shaderd::glsl
