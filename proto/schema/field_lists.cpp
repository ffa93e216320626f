#include <fmt/ranges.h>

#include <set>
#include <vector>

#include "proto/schema/schema.h"

namespace shaderd::schema {
namespace {

// The C interface has a bit for each of these.
bool is_flag(const pb::FieldDescriptor& field) {
  return field.type() == pb::FieldDescriptor::TYPE_BOOL && !field.is_repeated() && !field.has_presence();
}

std::string lists_of(const pb::Descriptor& message) {
  std::vector<std::string> fields;
  std::vector<std::string> flags;
  for (int index = 0; index < message.field_count(); ++index) {
    const pb::FieldDescriptor& field = *message.field(index);
    fields.push_back(fmt::format("field::{}", field.name()));
    if (is_flag(field))
      flags.push_back(fmt::format("SHADERD_FLAG({}, PREFIX##{})", field.name(), in_capitals(field.name())));
  }
  return fmt::format("SHADERD_MESSAGE({0}, {1})\n#define SHADERD_FLAGS_OF_{0}(PREFIX) {2}\n", message.name(),
                     fmt::join(fields, ", "), fmt::join(flags, ", "));
}

}  // namespace

std::string field_lists(std::span<const pb::FileDescriptor* const> files) {
  std::set<std::string> names;
  std::string lists;
  for (const pb::FileDescriptor* file : files) {
    for (int index = 0; index < file->message_type_count(); ++index) {
      const pb::Descriptor& message = *file->message_type(index);
      for (int field = 0; field < message.field_count(); ++field) names.emplace(message.field(field)->name());
      lists += lists_of(message);
    }
  }
  return fmt::format("SHADERD_FIELD({})\n\n{}", fmt::join(names, ")\nSHADERD_FIELD("), lists);
}

}  // namespace shaderd::schema
