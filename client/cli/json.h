#pragma once

#include <string>

#include "cli/report.h"

namespace google::protobuf {
class Message;
class EnumValueDescriptor;
}  // namespace google::protobuf

namespace shaderd::v1 {
class GlslResponse;
class RecompileResponse;
}  // namespace shaderd::v1

// shaderctl's JSON. Fields are only ever added. Counts are numbers; addresses, hashes and masks of 64 bits
// are decimal strings and bytes are base64, as in a case file; enumerators are words such as "backing_off".
namespace shaderd::cli {

std::string json_line(const CaseReport& report);
std::string json_line(const google::protobuf::Message& message);
// What `compile` writes beside a module.
std::string metadata_json(const std::string& name, const RequestReport& report, const v1::RecompileResponse&);
// What `program` writes beside its modules. It is the same in every run.
std::string reflection_json(const v1::GlslResponse& linked);

// WORKER_STATE_BACKING_OFF is "backing_off".
std::string word_for(const google::protobuf::EnumValueDescriptor& value);

}  // namespace shaderd::cli
