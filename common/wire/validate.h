#pragma once

#include <cstddef>
#include <optional>

#include "common/error.h"

namespace shaderd::v1 {
class RecompileRequest;
class Variant;
}  // namespace shaderd::v1

namespace shaderd::wire {

// The first thing wrong with a request, naming the field. It does not look inside the code. The
// conversions, keys and SnapshotMemory all expect a request that has passed.
std::optional<Error> validate(const v1::RecompileRequest& request);

// Checks a variant from another process on its own: its enums, its module's header and its content id.
std::optional<Error> validate(const v1::Variant& variant);

// Checks that a variant refers only to descriptors and data words that its plan yields.
std::optional<Error> validate_against_plan(const v1::Variant& variant, size_t descriptors, size_t data_words);

}  // namespace shaderd::wire
