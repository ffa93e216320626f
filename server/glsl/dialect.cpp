#include "glsl/dialect.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "glsl/features.h"

namespace shaderd::glsl {
namespace {

constexpr std::string_view kDisguise = "_0sd";

const Extension* find_extension(const Unit& unit, std::string_view name) {
  const std::span<const Extension> offered = offered_extensions(unit.is_es());
  const auto found = std::ranges::find(offered, name, &Extension::name);
  return found != offered.end() && (!unit.is_es() || unit.version >= found->version) ? &*found : nullptr;
}

// Drivers allow a semicolon wherever a global declaration may start.
void drop_stray_semicolons(Tokens& tokens) {
  Tokens kept;
  int depth = 0;
  bool in_function = false;
  bool at_start = true;
  for (const Token& token : tokens) {
    if (at_start && token == ";") continue;
    if (depth == 0 && token == "{") in_function = !kept.empty() && kept.back() == ")";
    depth += token.opens() ? 1 : token.closes() ? -1 : 0;
    at_start = depth == 0 && (token == ";" || (token == "}" && in_function));
    kept.push_back(token);
  }
  tokens = std::move(kept);
}

// GLSL 1.10 allows constructors in a constant, but no function.
void reject_calls_in_constants(const Tokens& tokens) {
  std::set<std::string_view> types{"bool",  "int",  "float", "bvec2", "bvec3", "bvec4", "ivec2", "ivec3",
                                   "ivec4", "vec2", "vec3",  "vec4",  "mat2",  "mat3",  "mat4"};
  bool in_constant = false;
  for (size_t n = 1; n + 1 < tokens.size(); ++n) {
    const Token& before = tokens[n - 1];
    const bool is_parameter = n > 1 && (tokens[n - 2] == "(" || tokens[n - 2] == ",");
    if (before == "struct") types.insert(tokens[n].text);
    in_constant = (in_constant || (before == "const" && !is_parameter)) && before != ";" && before != "{";
    if (in_constant && before != "const" && tokens[n].kind == Token::Kind::Name && tokens[n + 1] == "(" &&
        !types.contains(tokens[n].text)) {
      reject(tokens[n], "a constant cannot call a function before GLSL 1.20");
    }
  }
}

// A texture function as EXT_gpu_shader4 names them, with the sampler's shape: texture2DArrayLod.
struct ShapedLookup {
  std::string generic_name;  // empty for any other name
  bool is_array = false;
  bool is_shadow = false;
};

ShapedLookup parse_lookup(std::string_view name) {
  const auto take = [&](std::initializer_list<std::string_view> choices) {
    for (const std::string_view choice : choices) {
      if (!name.starts_with(choice)) continue;
      name.remove_prefix(choice.size());
      return choice;
    }
    return std::string_view();
  };
  const std::string_view verb = take({"textureSize", "texture", "texelFetch", "shadow"});
  const std::string_view shape = take({"1DArray", "2DArray", "2DRect", "1D", "2D", "3D", "Cube", "Buffer"});
  if (verb.empty() || shape.empty()) return {};
  std::string generic(verb == "shadow" ? "texture" : verb);
  generic += take({"Proj"});
  generic += take({"Lod", "Grad"});
  generic += take({"Offset"});
  take({"ARB"});
  return name.empty() ? ShapedLookup{generic, shape.ends_with("Array"), verb == "shadow"} : ShapedLookup{};
}

class DesktopAdapter {
 public:
  DesktopAdapter(Unit& unit, v1::GlslStage stage) : unit_(unit), stage_(stage), version_(unit.version) {
    for (const ExtensionLine& line : unit.extensions) {
      if (line.name == "all") {
        for (const Extension& each : offered_extensions(false))
          enabled_[each.name] = line.behaviour == "warn";
      }
      enabled_[line.name] = line.behaviour != "disable";
    }
    enabled_[kCompatibility] |= unit.version < 150 || unit.profile == "compatibility";
    shaped_lookups_ = enabled_["GL_EXT_gpu_shader4"] || enabled_["GL_EXT_texture_array"];
  }

  void run() {
    choose_version();
    if (version_ >= 150 && needs_compatibility()) unit_.profile = "compatibility";
    imply_extensions();
    rewrite_tokens();
    unit_.version = version_;
  }

 private:
  bool has(const Feature& feature) {
    const auto is_enabled = [&](const auto& name) { return enabled_[{name.begin(), name.end()}]; };
    return unit_.version >= feature.since || std::ranges::any_of(words_of(feature.extensions), is_enabled);
  }

  void choose_version() {
    for (const auto& [name, enabled] : enabled_) {
      const Extension* extension = enabled ? find_extension(unit_, name) : nullptr;
      if (extension != nullptr) version_ = std::max(version_, extension->version);
    }
    for (const Token& token : unit_.tokens) {
      const Feature* feature = token.kind == Token::Kind::Name ? feature_of(token.text) : nullptr;
      if (feature != nullptr && has(*feature)) version_ = std::max(version_, feature->glslang_since);
      // glslang's texture() takes no rectangle until then.
      if (version_ == 130 && token.text.starts_with("sampler2DRect")) version_ = 140;
      // Nor has its geometry shader the fixed-function outputs.
      if (stage_ == v1::GLSL_STAGE_GEOMETRY && version_ >= 150 && feature != nullptr &&
          feature->extensions == kCompatibility && has(*feature)) {
        version_ = std::max(version_, 400);
      }
    }
  }

  // The core profile has texture2D() and its kin until 4.20, but glslang's only declares them.
  bool needs_compatibility() {
    const auto is_old_lookup = [](const Token& token) {
      return !parse_lookup(token.text).generic_name.empty();
    };
    return version_ > unit_.version || enabled_[kCompatibility] ||
           (version_ < 420 && std::ranges::any_of(unit_.tokens, is_old_lookup));
  }

  // glslang asks for these where drivers do not.
  void imply_extensions() {
    std::set<std::string_view> implied{"GL_ARB_texture_rectangle"};
    if (stage_ == v1::GLSL_STAGE_VERTEX || unit_.version >= 130) implied.insert("GL_ARB_shader_texture_lod");
    const bool has_locations = unit_.version >= 410 || enabled_["GL_ARB_separate_shader_objects"];
    const Tokens& tokens = unit_.tokens;
    for (size_t n = 2; n < tokens.size(); ++n) {
      if (tokens[n] != "{" || (tokens[n - 2] != "in" && tokens[n - 2] != "out")) continue;
      if (tokens[n - 1] == "gl_PerVertex") {
        implied.insert("GL_ARB_separate_shader_objects");
      } else if (has_locations) {
        implied.insert("GL_ARB_enhanced_layouts");
      }
    }
    for (const std::string_view name : implied)
      unit_.extensions.insert(unit_.extensions.begin(), {name, "enable"});
  }

  void rewrite_tokens() {
    const Tokens& tokens = unit_.tokens;
    Tokens out;
    // For each open parenthesis: whether it holds layout qualifiers, and whether one was added around it.
    struct Parenthesis {
      bool is_layout;
      bool is_wrapped;
    };
    std::vector<Parenthesis> open;
    bool wraps = false;
    for (size_t n = 0; n < tokens.size(); ++n) {
      Token token = tokens[n];
      const auto add = [&](std::string_view text) { out.push_back({text, token.place}); };
      const std::string_view before = n > 0 ? tokens[n - 1].text : "";
      const std::string_view after = n + 1 < tokens.size() ? tokens[n + 1].text : "";
      if (token == "(") {
        open.push_back({before == "layout", std::exchange(wraps, false)});
      } else if (token == ")" && !open.empty()) {
        if (open.back().is_wrapped) add(")), 1");
        open.pop_back();
      } else if (token.kind == Token::Kind::Number) {
        token.text = without_early_suffix(token.text);
      } else if (token.kind != Token::Kind::Name ||
                 (!open.empty() && open.back().is_layout && (before == "(" || before == ","))) {
        // No name of the source's.
      } else if (enabled_["GL_EXT_gpu_shader4"] && token == "varying" && after == "out") {
        continue;
      } else if (enabled_["GL_EXT_gpu_shader4"] && token == "unsigned" && after == "int") {
        token.text = "uint";
        ++n;
      } else if (const ShapedLookup lookup = after == "(" ? offered_lookup(token.text) : ShapedLookup();
                 !lookup.generic_name.empty()) {
        token.text = unit_.keep(lookup.generic_name);
        if (lookup.is_shadow) {  // These give a luminance, and texture() a scalar.
          add("vec4(vec3(");
          wraps = true;
        }
      } else {
        token.text = glslang_name(token.text, after == "(");
      }
      out.push_back(token);
    }
    unit_.tokens = std::move(out);
  }

  std::string_view without_early_suffix(std::string_view number) const {
    const bool is_float = number.find_first_of(".eE") != std::string_view::npos &&
                          number.find_first_of("xX") == std::string_view::npos;
    if (version_ < 120 && is_float && (number.back() | ' ') == 'f') number.remove_suffix(1);
    return number;
  }

  ShapedLookup offered_lookup(std::string_view name) {
    ShapedLookup lookup = shaped_lookups_ ? parse_lookup(name) : ShapedLookup();
    return lookup.is_array || enabled_["GL_EXT_gpu_shader4"] ? lookup : ShapedLookup();
  }

  std::string_view glslang_name(std::string_view name, bool is_called) {
    const Feature* feature = feature_of(name);
    const bool lacks = feature != nullptr && !has(*feature);
    // Many sources call a sampler "texture", which would hide the function that a shaped lookup becomes.
    const bool hides_lookup = shaped_lookups_ && !is_called && name == "texture";
    if ((lacks && version_ >= feature->glslang_since) || hides_lookup || name.ends_with(kDisguise))
      return unit_.keep(std::string(name) += kDisguise);
    return feature != nullptr && !lacks ? core_name(name) : name;
  }

  Unit& unit_;
  const v1::GlslStage stage_;
  int version_;  // for glslang
  std::map<std::string_view, bool> enabled_;
  bool shaped_lookups_ = false;
};

}  // namespace

void adapt_to_glslang(Unit& unit, v1::GlslStage stage) {
  drop_stray_semicolons(unit.tokens);
  if (unit.version == 110) reject_calls_in_constants(unit.tokens);
  if (!unit.is_es()) DesktopAdapter(unit, stage).run();
  // glslang decides on the extensions that are not offered here.
  for (ExtensionLine& line : unit.extensions) {
    const Extension* extension = find_extension(unit, line.name);
    if (extension == nullptr) continue;
    if (!extension->glslang_name.empty()) line.name = extension->glslang_name;
    if (line.behaviour == "require") line.behaviour = "enable";
    line.place = {kOfferedString};
  }
}

std::string undisguised(std::string_view text) {
  std::string plain;
  for (size_t at = 0; (at = text.find(kDisguise)) != std::string_view::npos;) {
    const std::string_view rest = text.substr(at + kDisguise.size());
    const bool ends_name = rest.empty() || first_token(text.substr(at)) == kDisguise;
    plain += text.substr(0, ends_name ? at : at + kDisguise.size());
    text = rest;
  }
  return plain += text;
}

}  // namespace shaderd::glsl
