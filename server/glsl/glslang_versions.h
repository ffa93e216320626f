#pragma once

#include <glslang/Include/intermediate.h>
#include <glslang/build_info.h>

#include <string_view>

// What differs between glslang's releases.
namespace shaderd::glsl::ast {

#if GLSLANG_VERSION_MAJOR * 100 + GLSLANG_VERSION_MINOR >= 1501
inline constexpr auto kUintToInt = glslang::EOpConvNumeric, kIntToFloat = glslang::EOpConvNumeric;

// Only glslang's own linker reads the stage, and it has run by now.
inline glslang::TIntermSymbol* symbol(long long id, std::string_view name, const glslang::TType& type) {
  return new glslang::TIntermSymbol(id, {name.data(), name.size()}, EShLangCount, type);
}
#else
inline constexpr auto kUintToInt = glslang::EOpConvUintToInt, kIntToFloat = glslang::EOpConvIntToFloat;

inline glslang::TIntermSymbol* symbol(long long id, std::string_view name, const glslang::TType& type) {
  return new glslang::TIntermSymbol(id, {name.data(), name.size()}, type);
}
#endif

}  // namespace shaderd::glsl::ast
