#pragma once

#include <span>
#include <string_view>
#include <vector>

// What each version and extension of GLSL gives, and where glslang has the same.
namespace shaderd::glsl {

struct Extension {
  std::string_view name;
  // In desktop GLSL, the version from which glslang has its syntax. In GLSL ES, the first that offers it.
  int version = 0;
  std::string_view glslang_name;  // if that differs
};
std::span<const Extension> offered_extensions(bool es);

// Keywords and built-ins of desktop GLSL. The lists are of words between spaces.
struct Feature {
  int since;          // the version that has them with no extension
  int glslang_since;  // the version from which glslang knows them
  std::string_view extensions;
  std::string_view names;
};
constexpr int kNoVersion = 1000;
// Stands among a feature's extensions for the compatibility profile.
constexpr std::string_view kCompatibility = "GL_ARB_compatibility";

// The words of a Feature's list.
std::vector<std::string_view> words_of(std::string_view list);
// Null for a name that every version has, or none.
const Feature* feature_of(std::string_view name);
// What glslang calls a name that only an extension has, or else the same name.
std::string_view core_name(std::string_view name);

}  // namespace shaderd::glsl
