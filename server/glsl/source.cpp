#include "glsl/source.h"

#include <algorithm>
#include <array>

#include "glsl/constant_calls.h"
#include "glsl/depth.h"
#include "glsl/dialect.h"
#include "glsl/preprocessor.h"
#include "glsl/refusal.h"

namespace shaderd::glsl {
namespace {

constexpr size_t kLogBytes = 1 << 20;
// A constant that needs folding may be made from others that do.
constexpr int kMostFoldingRounds = 16;

EShLanguage initialised(EShLanguage language) {
  // Not at start-up, so that a worker that meets no GLSL pays nothing.
  [[maybe_unused]] static const bool once = glslang::InitializeProcess();
  return language;
}

}  // namespace

EShLanguage language_of(v1::GlslStage stage) {
  static_assert(EShLangCompute - EShLangVertex == v1::GLSL_STAGE_COMPUTE - v1::GLSL_STAGE_VERTEX);
  return static_cast<EShLanguage>(EShLangVertex + (stage - v1::GLSL_STAGE_VERTEX));
}

const char* name_of(v1::GlslStage stage) {
  constexpr std::array kNames{
      "vertex", "tessellation control", "tessellation evaluation", "geometry", "fragment", "compute"};
  return kNames.at(language_of(stage));
}

std::string tidy_log(std::string_view log) {
  const std::string idle_warning = fmt::format("WARNING: {}:", kOfferedString);
  std::string text;
  for (size_t end = 0; !log.empty() && text.size() < kLogBytes; log.remove_prefix(end)) {
    end = std::min(log.find('\n'), log.size() - 1) + 1;
    std::string_view line = log.substr(0, std::min(end, kLogBytes));
    line = line.substr(0, line.find_last_not_of(" \n") + 1);
    if (line.empty() || line.ends_with("compilation terminated") || line.ends_with("No code generated.") ||
        line.starts_with(idle_warning) || line.ends_with("may be removed in future release"))
      continue;
    for (const char c : line) text += c >= ' ' && c <= '~' ? c : '?';
    text += '\n';
  }
  return undisguised(text);
}

std::string_view first_error(std::string_view log) {
  constexpr std::string_view kPrefix = "ERROR: ";
  if (const size_t at = log.find(kPrefix); at != std::string_view::npos)
    log.remove_prefix(at + kPrefix.size());
  return log.substr(0, log.find('\n'));
}

Source::Source(v1::GlslStage stage, std::string_view text, const Limits& limits) : stage_(stage) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    refuse(ErrorCode::InvalidRequest, "the {} shader is UTF-16; save it as UTF-8", name_of(stage));
  }
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  try {
    if (parse_as_drivers_do(preprocess(text), limits)) return;
  } catch (const Error& error) {
    if (error.code != ErrorCode::CompileFailed)
      refuse(error.code, "in the {} shader, {}", name_of(stage), error.message);
    verdict_.log = tidy_log("ERROR: " + error.message);
  }
  verdict_.error = {ErrorCode::CompileFailed, fmt::format("the {} shader does not compile: {}",
                                                          name_of(stage), first_error(verdict_.log))};
}

bool Source::parse_as_drivers_do(Unit unit, const Limits& limits) {
  version_ = unit.version;
  all_invariant_ = unit.all_invariant;
  if (all_invariant_ && stage_ == v1::GLSL_STAGE_FRAGMENT && unit.profile == "es")
    reject({"#pragma STDGL invariant(all)"}, "not allowed in a fragment shader");
  depth_ = measure_depth(unit.tokens);
  adapt_to_glslang(unit, stage_);

  const auto attempt = [&] {
    const bool parsed = parse(spell(unit, unit.tokens), limits, EShMsgDefault);
    verdict_.log = tidy_log(shader_->getInfoLog());
    return parsed;
  };
  if (attempt()) return true;
  if (verdict_.log.find("memory exhausted") != std::string::npos)
    refuse(ErrorCode::LimitExceeded, "statements or operators nest past the limit of glslang's parser");
  if (verdict_.log.find("constant") == std::string::npos) return false;

  int round = 0;
  for (;; ++round) {
    const ConstantCalls calls(unit);
    if (calls.empty()) break;
    parse(spell(unit, calls.with_probes()), limits, EShMsgCascadingErrors);
    bool folded = false;
    with_stack_for(depth_, [&] { folded = calls.fold(*shader_); });
    if (!folded) break;
    if (round == kMostFoldingRounds) {
      refuse(ErrorCode::LimitExceeded, "a constant is made by more than {} built-in functions in turn",
             kMostFoldingRounds);
    }
  }
  return round > 0 && attempt();
}

bool Source::parse(const std::string& text, const Limits& limits, EShMessages messages) {
  const char* const string = text.c_str();
  shader_ = std::make_unique<glslang::TShader>(initialised(language_of(stage_)));
  shader_->setStrings(&string, 1);
  bool parsed = false;
  with_stack_for(depth_, [&] { parsed = shader_->parse(&limits, version_, false, messages); });
  return parsed;
}

Verdict compile(const v1::GlslSource& source, const Settings& limits) try {
  return Source(source.stage(), source.text(), Limits(limits)).verdict();
} catch (const Error& error) {
  return {error};
}

}  // namespace shaderd::glsl
