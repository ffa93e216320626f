#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/error.h"

namespace shaderd::v1 {
class EsslTarget;
class GlslRequest;
class GlslResponse;
}  // namespace shaderd::v1

namespace shaderd::wire {

// The first thing wrong with a request, naming the field. It does not look inside the sources.
std::optional<Error> validate(const v1::GlslRequest& request);

// Checks a reply from another process, so that a caller may follow its indices and offsets.
std::optional<Error> validate(const v1::GlslResponse& response);

v1::EsslTarget canonical(v1::EsslTarget target);

// A valid request in canonical form, less its call options: a serialised GlslRequest.
std::string glsl_key(v1::GlslRequest request);

}  // namespace shaderd::wire
