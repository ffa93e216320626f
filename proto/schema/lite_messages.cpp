#include <fmt/format.h>

#include <map>
#include <set>
#include <vector>

#include "proto/schema/schema.h"

namespace shaderd::schema {
namespace {

using Field = pb::FieldDescriptor;

// A nested type is Outer_Inner, as in Protobuf's own code.
std::string class_name(const auto& type) {
  return (type.containing_type() ? class_name(*type.containing_type()) + '_' : "").append(type.name());
}

std::string type_of(const Field& field) {
  switch (field.type()) {
  case Field::TYPE_MESSAGE: return class_name(*field.message_type());
  case Field::TYPE_ENUM: return class_name(*field.enum_type());
  case Field::TYPE_STRING:
  case Field::TYPE_BYTES: return "std::string";
  case Field::TYPE_BOOL:
  case Field::TYPE_FLOAT:
  case Field::TYPE_DOUBLE: return std::string(field.cpp_type_name());
  case Field::TYPE_INT32:
  case Field::TYPE_INT64:
  case Field::TYPE_UINT32:
  case Field::TYPE_UINT64:
  case Field::TYPE_FIXED32:
  case Field::TYPE_FIXED64: return fmt::format("{}_t", field.cpp_type_name());
  default:
    throw std::runtime_error(
        fmt::format("{} is a {}, which common/lite lacks", field.full_name(), field.type_name()));
  }
}

std::string camel_case(std::string_view name) {
  std::string result;
  for (size_t at = 0; at < name.size(); ++at) {
    if (name[at] != '_')
      result += at == 0 || name[at - 1] == '_' ? in_capitals(name.substr(at, 1))[0] : name[at];
  }
  return result;
}

// In these, $name is the field's, $type its values' and $member the type that holds them.
constexpr const char* kAnyField = "  void clear_$name() { $name_ = {}; }\n";
constexpr const char* kRepeatedField = R"(  const $member& $name() const { return $name_; }
  const auto& $name(int index) const { return $name_[index]; }
  int $name_size() const { return $name_.size(); }
  $member* mutable_$name() { return &$name_; }
  auto* add_$name() { return $name_.Add(); }
  void add_$name($type value) { $name_.Add(std::move(value)); }
)";
constexpr const char* kOptionalField = R"(  bool has_$name() const { return $name_.has_value(); }
  $result $name() const { return ::shaderd::lite::or_default($name_); }
  $type* mutable_$name() { $select return $name_ ? &*$name_ : &$name_.emplace(); }
)";
constexpr const char* kPlainField = R"(  $result $name() const { return $name_; }
  $type* mutable_$name() { return &$name_; }
)";
constexpr const char* kValueField =
    "  void set_$name($type value) { *mutable_$name() = std::move(value); }\n";
constexpr const char* kStringField =
    "  void set_$name(const void* bytes, size_t size) { mutable_$name()->assign(static_cast<const "
    "char*>(bytes), size); }\n";

std::string member_type_of(const Field& field) {
  if (field.is_repeated())
    return fmt::format("::shaderd::lite::Repeated<{}>",
                       field.type() == Field::TYPE_BOOL ? "uint8_t" : type_of(field));
  return field.has_presence() ? fmt::format("std::optional<{}>", type_of(field)) : type_of(field);
}

int oneof_of(const Field& field) {
  return field.real_containing_oneof() ? field.containing_oneof()->index() : -1;
}

std::string accessors_of(const Field& field) {
  const bool is_string = field.cpp_type() == Field::CPPTYPE_STRING;
  std::string code = kAnyField;
  code += field.is_repeated() ? kRepeatedField : field.has_presence() ? kOptionalField : kPlainField;
  if (!field.is_repeated() && !field.message_type()) code += kValueField;
  if (!field.is_repeated() && is_string) code += kStringField;

  const std::string type = type_of(field);
  const std::map<std::string, std::string> values{
      {"$name", std::string(field.name())},
      {"$type", type},
      {"$member", member_type_of(field)},
      {"$result", is_string || field.message_type() ? fmt::format("const {}&", type) : type},
      {"$select",
       oneof_of(field) < 0 ? "" : fmt::format("clear_oneof_but({}, {});", oneof_of(field), field.number())}};
  for (const auto& [variable, value] : values) {
    for (size_t at = 0; (at = code.find(variable, at)) != std::string::npos;)
      code.replace(at, variable.size(), value);
  }
  return code;
}

std::string cases_of(const pb::OneofDescriptor& oneof) {
  std::string cases;
  std::string tests;
  for (int index = 0; index < oneof.field_count(); ++index) {
    const Field& field = *oneof.field(index);
    cases += fmt::format("k{} = {}, ", camel_case(field.name()), field.number());
    tests += fmt::format("{}_ ? k{} : ", field.name(), camel_case(field.name()));
  }
  return fmt::format(
      "  enum {0}Case {{ {1}{2}_NOT_SET = 0 }};\n  {0}Case {3}_case() const {{ return {4}{2}_NOT_SET; }}\n",
      camel_case(oneof.name()), cases, in_capitals(oneof.name()), oneof.name(), tests);
}

class Header {
 public:
  explicit Header(const pb::FileDescriptor& file) : file_(file) {
    code_ = "#pragma once\n\n#include \"common/lite/codec.h\"\n";
    for (int index = 0; index < file.dependency_count(); ++index)
      code_ += fmt::format("#include \"{}\"\n", header_name(*file.dependency(index)));
    code_ += "\nnamespace shaderd::v1 {\n";
    for (int index = 0; index < file.enum_type_count(); ++index) define(*file.enum_type(index));
    for (int index = 0; index < file.message_type_count(); ++index) define(*file.message_type(index));
    code_ += "\n}\n";
  }

  const std::string& code() const { return code_; }

 private:
  // Returns what lets the message that an enumeration is nested in name it as its own.
  std::string define(const pb::EnumDescriptor& type) {
    const std::string name = class_name(type);
    const std::string prefix = type.containing_type() ? name + '_' : "";
    std::string values;
    std::string names;
    std::string aliases;
    int largest = 0;
    for (int index = 0; index < type.value_count(); ++index) {
      const pb::EnumValueDescriptor& value = *type.value(index);
      values += fmt::format("  {}{} = {},\n", prefix, value.name(), value.number());
      names += fmt::format("  case {}: return \"{}\";\n", value.number(), value.name());
      aliases += fmt::format("  static constexpr {0} {1} = {0}_{1};\n", name, value.name());
      largest = std::max(largest, value.number());
    }
    code_ += fmt::format(R"(
enum {0} : int {{
{1}}};
inline constexpr int {0}_MAX = {3};
constexpr std::string_view enumerator_name({0} value) {{
  switch (int{{value}}) {{
{2}  default: return "";
  }}
}}
constexpr bool {0}_IsValid(int value) {{ return !enumerator_name({0}{{value}}).empty(); }}
)",
                         name, values, names, largest);
    return fmt::format(R"(  using {0} = {1};
{2}  static bool {0}_IsValid(int value) {{ return {1}_IsValid(value); }}
  static std::string_view {0}_Name({1} value) {{ return enumerator_name(value); }}
)",
                       type.name(), name, aliases);
  }

  // After the messages that it holds.
  void define(const pb::Descriptor& message) {
    if (message.file() != &file_ || !defined_.insert(&message).second) return;
    std::string interface;
    for (int index = 0; index < message.enum_type_count(); ++index)
      interface += define(*message.enum_type(index));
    for (int index = 0; index < message.real_oneof_decl_count(); ++index)
      interface += cases_of(*message.oneof_decl(index));

    std::map<int, const Field*> by_number;
    for (int index = 0; index < message.field_count(); ++index)
      by_number[message.field(index)->number()] = message.field(index);
    std::string visits;
    std::string members;
    for (const auto& [number, field] : by_number) {
      if (field->message_type()) define(*field->message_type());
      const bool fixed = field->type() == Field::TYPE_FIXED32 || field->type() == Field::TYPE_FIXED64;
      interface += accessors_of(*field);
      visits += fmt::format(
          "    visit(::shaderd::lite::Field{{{}, \"{}\", {}, {}}}, ::shaderd::lite::{}(), self.{}_);\n",
          number, field->name(), field->type() == Field::TYPE_BYTES, oneof_of(*field),
          fixed ? "Fixed" : "Varint", field->name());
      members += fmt::format("  {} {}_{{}};\n", member_type_of(*field), field->name());
    }
    code_ += fmt::format(R"(
class {0} final : public ::shaderd::lite::Message<{0}> {{
 public:
{1}  static void for_each_field(auto& self, const auto& visit) {{
{2}  }}

 private:
{3}}};
)",
                         class_name(message), interface, visits, members);
  }

  const pb::FileDescriptor& file_;
  std::set<const pb::Descriptor*> defined_;
  std::string code_;
};

}  // namespace

std::string lite_messages(const pb::FileDescriptor& file) { return Header(file).code(); }

}  // namespace shaderd::schema
