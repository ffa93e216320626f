#include "glsl/source.h"

#include <glslang/MachineIndependent/localintermediate.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "glsl/refusal.h"

namespace shaderd::glsl {
namespace {

// What GL assumes of a source with no #version.
constexpr int kDefaultVersion = 110;
constexpr size_t kLogBytes = 1 << 20;
// glslang expands these, but does not count them as defined.
constexpr const char* kPreamble = "#define __VERSION__\n#define __LINE__\n#define __FILE__\n";
// Vertex shaders have always had texture2DLod and its kin, but glslang asks for the extension there too.
constexpr const char* kVertexPreamble =
    "#ifndef GL_ES\n#extension GL_ARB_shader_texture_lod : enable\n#endif\n";

size_t skip_comments(std::string_view text) {
  size_t at = 0;
  while ((at = text.find_first_not_of(" \t\r\n", at)) != std::string_view::npos) {
    const std::string_view opening = text.substr(at, 2);
    if (opening != "//" && opening != "/*") break;
    const std::string_view closing = opening == "//" ? "\n" : "*/";
    if ((at = text.find(closing, at + 2)) == std::string_view::npos) break;
    at += closing.size();
  }
  return std::min(at, text.size());
}

// GLSL ES wants #version on the first line. Drivers accept comments above it and programs rely on that, so
// it moves up, and every other line keeps its number.
std::string hoist_version(std::string_view text) {
  const size_t start = skip_comments(text);
  std::string rest(text.substr(start));
  int length = 0;
  std::sscanf(rest.c_str(), "# version %*3[0-9]%*[ \t]es%n", &length);
  if (length == 0) return std::string(text);
  return rest.insert(length, std::count(text.begin(), text.begin() + start, '\n'), '\n');
}

// `use` is parse() or preprocess().
template <typename Use>
bool feed(glslang::TShader& shader, const std::string& text, Use use) {
  const char* const string = text.data();
  const int length = static_cast<int>(text.size());
  shader.setStringsWithLengths(&string, &length, 1);
  const std::string preamble =
      std::string(kPreamble) + (shader.getStage() == EShLangVertex ? kVertexPreamble : "");
  shader.setPreamble(preamble.c_str());
  return use();
}

// glslang ignores this pragma under GL's rules.
bool has_invariant_pragma(EShLanguage language, const std::string& text, const Limits& limits) {
  if (text.find("STDGL") == std::string::npos) return false;
  glslang::TShader shader(language);
  glslang::TShader::ForbidIncluder includer;
  std::string plain;
  feed(shader, text, [&] {
    return shader.preprocess(&limits, kDefaultVersion, ENoProfile, false, false, EShMsgDefault, &plain,
                             includer);
  });
  return plain.find("#pragma STDGLinvariant(all)") != std::string::npos;
}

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
  std::string text;
  for (size_t end = 0; !log.empty() && text.size() < kLogBytes; log.remove_prefix(end)) {
    end = std::min(log.find('\n'), log.size() - 1) + 1;
    std::string_view line = log.substr(0, std::min(end, kLogBytes));
    line = line.substr(0, line.find_last_not_of(" \n") + 1);
    if (line.empty() || line.ends_with("compilation terminated") || line.ends_with("No code generated."))
      continue;
    for (const char c : line) text += c >= ' ' && c <= '~' ? c : '?';
    text += '\n';
  }
  return text;
}

std::string_view first_error(std::string_view log) {
  constexpr std::string_view kPrefix = "ERROR: ";
  if (const size_t at = log.find(kPrefix); at != std::string_view::npos)
    log.remove_prefix(at + kPrefix.size());
  return log.substr(0, log.find('\n'));
}

Source::Source(v1::GlslStage stage, std::string_view text, const Limits& limits)
    : shader_(initialised(language_of(stage))) {
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    refuse(ErrorCode::InvalidRequest, "the {} shader is UTF-16; save it as UTF-8", name_of(stage));
  }
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  const std::string hoisted = hoist_version(text);
  all_invariant_ = has_invariant_pragma(language_of(stage), hoisted, limits);
  bool parsed =
      feed(shader_, hoisted, [&] { return shader_.parse(&limits, kDefaultVersion, false, EShMsgDefault); });
  verdict_.log = tidy_log(shader_.getInfoLog());
  const glslang::TIntermediate& tree = *shader_.getIntermediate();
  if (all_invariant_ && stage == v1::GLSL_STAGE_FRAGMENT && tree.getProfile() == EEsProfile &&
      tree.getVersion() >= 300) {
    verdict_.log += "ERROR: '#pragma STDGL invariant(all)' : not allowed in a fragment shader\n";
    parsed = false;
  }
  if (parsed) return;
  verdict_.error = {ErrorCode::CompileFailed, fmt::format("the {} shader does not compile: {}",
                                                          name_of(stage), first_error(verdict_.log))};
}

Verdict compile(const v1::GlslSource& source, const Settings& limits) try {
  return Source(source.stage(), source.text(), Limits(limits)).verdict();
} catch (const Error& error) {
  return {error};
}

}  // namespace shaderd::glsl
