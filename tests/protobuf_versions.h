#pragma once

#include <google/protobuf/stubs/common.h>

#if GOOGLE_PROTOBUF_VERSION < 4'022'000
#include <google/protobuf/stubs/logging.h>

namespace shaderd {
// While one lives, Protobuf does not log the malformed messages that a test feeds it.
using QuietProtobuf = google::protobuf::LogSilencer;
}  // namespace shaderd
#else
namespace shaderd {
// A later Protobuf logs through Abseil, and has no such switch.
struct [[maybe_unused]] QuietProtobuf {};
}  // namespace shaderd
#endif
