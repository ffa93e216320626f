#pragma once

#include "glsl/tokens.h"
#include "shaderd/v1/glsl.pb.h"

namespace shaderd::glsl {

// The string number of the #extension lines that glslang need not understand, and whose warnings are idle.
constexpr int kOfferedString = (1 << 30) + 1;

// Rewrites a unit in the GLSL that glslang knows. glslang has most extensions only as part of the version
// that took them in, so a unit that needs one moves up to that version. The names that the later version adds
// are then disguised, so that they remain the source's to declare, and undeclared until it does.
void adapt_to_glslang(Unit& unit, v1::GlslStage stage);

// A name or a log in the source's own words again.
std::string undisguised(std::string_view text);

}  // namespace shaderd::glsl
