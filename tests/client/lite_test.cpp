// libshaderd's own messages against Protobuf's, in one program.

#include <google/protobuf/text_format.h>
#include <google/protobuf/util/json_util.h>

#include <catch2/catch.hpp>
#include <random>
#include <utility>

#include "shaderd/v1/case.pb.h"
#include "shaderd/v1/glsl_service.pb.h"
#include "tests/client/lite_messages.h"
#include "tests/protobuf_versions.h"

namespace shaderd::client::test {
namespace {

namespace pb = google::protobuf;

void fill_at_random(pb::Message& message, std::mt19937& random) {
  using Field = pb::FieldDescriptor;
  const pb::Reflection& access = *message.GetReflection();
  const auto one_of = [&](std::initializer_list<const char*> values) {
    return values.begin()[random() % values.size()];
  };
  for (int index = 0; index < message.GetDescriptor()->field_count(); ++index) {
    const Field* field = message.GetDescriptor()->field(index);
    for (uint32_t left = random() % 3; left != 0; --left) {
      const char* value = nullptr;
      switch (field->cpp_type()) {
      case Field::CPPTYPE_MESSAGE:
        fill_at_random(field->is_repeated() ? *access.AddMessage(&message, field)
                                            : *access.MutableMessage(&message, field),
                       random);
        continue;
      case Field::CPPTYPE_BOOL: value = one_of({"false", "true"}); break;
      case Field::CPPTYPE_ENUM: value = one_of({"0", "1", "3", "500", "-1"}); break;
      case Field::CPPTYPE_INT32:
      case Field::CPPTYPE_INT64: value = one_of({"0", "127", "-1", "-2147483648"}); break;
      case Field::CPPTYPE_UINT32: value = one_of({"0", "128", "4294967295"}); break;
      case Field::CPPTYPE_UINT64: value = one_of({"0", "9007199254740993", "18446744073709551615"}); break;
      case Field::CPPTYPE_FLOAT:
      case Field::CPPTYPE_DOUBLE: value = one_of({"0", "0.1", "-1e30", "inf"}); break;
      case Field::CPPTYPE_STRING:
        value = field->type() == Field::TYPE_BYTES
                    ? one_of({"''", R"('\377')", R"('\0\373')", R"('\376\377\1\2')"})
                    : one_of({"''", R"('"\\\n\0')", "'é'"});
      }
      REQUIRE(pb::TextFormat::ParseFieldValueFromString(value, field, &message));
    }
  }
}

TEMPLATE_TEST_CASE("the lite messages read and write what Protobuf's do", "", v1::Case, v1::KnownVariant,
                   v1::GlslResponse) {
  const QuietProtobuf quiet;
  const std::string type(TestType::descriptor()->name());
  std::mt19937 random(1);
  std::string previous;
  for (int round = 0; round < 200; ++round) {
    CAPTURE(round);
    TestType message;
    fill_at_random(message, random);
    const std::string bytes = message.SerializeAsString();
    const Rewritten rewritten = through_lite_messages(type, bytes).value();
    REQUIRE(rewritten.bytes == bytes);
    TestType from_json;
    REQUIRE(pb::util::JsonStringToMessage(rewritten.json, &from_json).ok());
    REQUIRE(from_json.SerializeAsString() == bytes);

    // Two messages in a row merge, and one that is cut short is malformed or shorter.
    for (const std::string& other :
         {std::exchange(previous, bytes) + bytes, bytes.substr(0, random() % (bytes.size() + 1))}) {
      const std::optional<Rewritten> parsed = through_lite_messages(type, other);
      REQUIRE(parsed.has_value() == message.ParseFromString(other));
      if (parsed) REQUIRE(parsed->bytes == message.SerializeAsString());
    }
  }
}

}  // namespace
}  // namespace shaderd::client::test
