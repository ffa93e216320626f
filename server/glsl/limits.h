#pragma once

#include <glslang/Include/ResourceLimits.h>

#include <optional>
#include <string_view>

#include "glsl/front_end.h"

namespace shaderd::glsl {

// glslang's limits, and those that GL has but GLSL has no constant for.
struct Limits : TBuiltInResource {
  // A current desktop GPU's, but for `changes`.
  explicit Limits(const Settings& changes);

  uint64_t named(std::string_view name) const;
  // Refuses the link if `used` is past the limit of that name.
  void check(std::string_view name, uint64_t used, std::string_view what) const;

  int maxUniformLocations;
  int maxUniformBlockSize;
  int maxCombinedUniformBlocks;
  int maxCombinedShaderStorageBlocks;
  int maxComputeWorkGroupInvocations;
  int maxComputeSharedMemorySize;
  int maxTransformFeedbackSeparateComponents;
};

// The stage's part in the name of a limit, as in gl_MaxTessControlUniformComponents.
const char* limit_infix(v1::GlslStage stage);

std::optional<int> find_setting(const Settings& settings, std::string_view name);

}  // namespace shaderd::glsl
