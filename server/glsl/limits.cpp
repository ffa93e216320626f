#include "glsl/limits.h"

#include <glslang/Public/ResourceLimits.h>

#include <algorithm>
#include <array>

#include "glsl/refusal.h"

namespace shaderd::glsl {
namespace {

struct LimitRow {
  std::string_view name;
  int Limits::*member;
  int usual;
  int least;
};

constexpr LimitRow kLimitRows[] = {
#define LIMIT(name, member, usual, least) {"gl_" #name, &Limits::member, usual, least},
#include "glsl/limits.def"
#undef LIMIT
};

const LimitRow& limit_named(std::string_view name) {
  const LimitRow* row = std::find_if(std::begin(kLimitRows), std::end(kLimitRows),
                                     [&](const LimitRow& each) { return each.name == name; });
  if (row == std::end(kLimitRows))
    refuse(ErrorCode::InvalidRequest, "limits has the unknown name '{}'", name);
  return *row;
}

}  // namespace

Limits::Limits(const Settings& changes) : TBuiltInResource(*GetDefaultResources()) {
  for (const LimitRow& row : kLimitRows) this->*row.member = row.usual;
  for (const v1::GlslSetting& change : changes) {
    const LimitRow& row = limit_named(change.name());
    if (change.value() < row.least) {
      refuse(ErrorCode::InvalidRequest, "{} is {}, and cannot be below {}", row.name, change.value(),
             row.least);
    }
    this->*row.member = change.value();
  }
}

uint64_t Limits::named(std::string_view name) const { return this->*limit_named(name).member; }

void Limits::check(std::string_view name, uint64_t used, std::string_view what) const {
  require(used <= named(name), "{} needs {}, but {} is {}", what, used, name, named(name));
}

const char* limit_infix(v1::GlslStage stage) {
  constexpr std::array kInfixes{"Vertex", "TessControl", "TessEvaluation", "Geometry", "Fragment", "Compute"};
  return kInfixes.at(stage - v1::GLSL_STAGE_VERTEX);
}

std::optional<int> find_setting(const Settings& settings, std::string_view name) {
  const auto found = std::find_if(settings.begin(), settings.end(),
                                  [&](const v1::GlslSetting& setting) { return setting.name() == name; });
  return found != settings.end() ? std::optional(found->value()) : std::nullopt;
}

}  // namespace shaderd::glsl
