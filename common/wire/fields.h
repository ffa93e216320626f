#pragma once

#include <cstdint>
#include <type_traits>

// The protocol's fields as types, so that a message, a plain struct and a C struct are matched up by name at
// compile time. A field that a struct lacks is an error there, unless it is listed as an exception.
namespace shaderd::wire {

template <typename... Fields>
struct FieldList {};

template <typename Message>
struct FieldsOf;

// A Boolean field and its bit in a C struct's flags. SHADERD_FLAGS_OF_Message(PREFIX) lists those of a
// message, each with the constant that is the prefix and the field's name in capitals.
template <typename Field>
struct Flag {
  uint32_t bit;
};

}  // namespace shaderd::wire

// clang-format off
#define SHADERD_FIELD(NAME)                                                                                  \
  namespace shaderd::wire::field {                                                                           \
  struct NAME {                                                                                              \
    static auto member_of(auto& plain) -> decltype((plain.NAME)) { return plain.NAME; }                      \
    static auto get_from(const auto& message) -> decltype(message.NAME()) { return message.NAME(); }         \
    static auto is_in(const auto& message) -> decltype(message.has_##NAME()) { return message.has_##NAME(); }\
    static auto& part_of(auto& message) { return *message.mutable_##NAME(); }                                \
    static void set_in(auto& message, auto number) {                                                         \
      message.set_##NAME(static_cast<decltype(message.NAME())>(number));                                     \
    }                                                                                                        \
  };                                                                                                         \
  }
#define SHADERD_MESSAGE(NAME, ...)                                                                           \
  namespace shaderd::v1 { class NAME; }                                                                      \
  template <> struct shaderd::wire::FieldsOf<shaderd::v1::NAME> { using List = FieldList<__VA_ARGS__>; };
#define SHADERD_FLAG(NAME, BIT) ::shaderd::wire::Flag<::shaderd::wire::field::NAME>{BIT}
#include "shaderd/v1/fields.inc"
#undef SHADERD_MESSAGE
#undef SHADERD_FIELD
// clang-format on

namespace shaderd::wire::field {

// A struct's member for a field. All but two have the field's name.
template <typename Field>
auto member(Field, auto& plain) -> decltype(Field::member_of(plain)) {
  return Field::member_of(plain);
}
auto member(descriptor_index, auto& plain) -> decltype((plain.descriptor)) { return plain.descriptor; }
auto member(numbers, auto& plain) -> decltype((plain.number_class)) { return plain.number_class; }

}  // namespace shaderd::wire::field

namespace shaderd::wire {

template <typename Message, typename... Except>
void for_each_field(const auto& visit) {
  const auto unless_excepted = [&]<typename Field>(Field name) {
    if constexpr (!(std::is_same_v<Field, Except> || ...)) visit(name);
  };
  [&]<typename... Fields>(FieldList<Fields...>) {
    (unless_excepted(Fields()), ...);
  }(typename FieldsOf<Message>::List());
}

template <typename T>
concept Number = std::is_arithmetic_v<T> || std::is_enum_v<T>;

// A register or a set, which travels as its bits.
template <typename T>
concept BitField = Number<decltype(T::bits)>;

auto number_of(Number auto value) { return value; }
auto number_of(BitField auto value) { return value.bits; }

template <Number To>
void assign(To& to, const auto& from) {
  to = static_cast<To>(number_of(from));
}
void assign(BitField auto& to, Number auto from) { to.bits = from; }

}  // namespace shaderd::wire
