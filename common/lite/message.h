#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

// What the messages that shaderd-schema generates are made of. They have as much of the interface of
// Protobuf's own as libshaderd uses, and no library, registry or other state behind them.
namespace shaderd::lite {

// What a member's type does not say.
struct Field {
  uint32_t number;
  const char* name;
  bool is_binary = false;  // bytes, not text
  int oneof = -1;
};

// Whether integers take their full width on the wire.
using Fixed = std::true_type;
using Varint = std::false_type;

// Unlike Protobuf's, it moves its items when it grows. It keeps a Boolean as a byte.
template <typename T>
class Repeated : public std::vector<T> {
 public:
  int size() const { return static_cast<int>(std::vector<T>::size()); }
  T* Add() { return &this->emplace_back(); }
  void Add(T item) { this->push_back(std::move(item)); }
  void Assign(auto first, auto last) { this->assign(first, last); }
  void Resize(int count, const T& value) { this->resize(count, value); }
  void Clear() { this->clear(); }
  void Swap(Repeated* other) { this->swap(*other); }
};

template <typename T>
const T& or_default(const std::optional<T>& value) {
  static const T unset{};
  return value ? *value : unset;
}

// `Derived` has a for_each_field(self, visit), which calls visit(Field, Fixed or Varint, member) in the order
// of the fields' numbers. codec.h defines the functions.
template <typename Derived>
class Message {
 public:
  void Clear() { self() = {}; }
  bool ParseFromString(std::string_view bytes);
  bool ParseFromArray(const void* bytes, int size) {
    return ParseFromString({static_cast<const char*>(bytes), static_cast<size_t>(size)});
  }
  std::string SerializeAsString() const;
  size_t SpaceUsedLong() const;

  // The number of the first field that parsing has skipped, or zero.
  uint32_t first_unknown_field = 0;

 protected:
  void clear_oneof_but(int oneof, uint32_t number) {
    Derived::for_each_field(self(), [&](const Field& field, auto, auto& member) {
      if (field.oneof == oneof && field.number != number) member = {};
    });
  }

 private:
  friend struct Codec;

  Derived& self() { return static_cast<Derived&>(*this); }
  const Derived& self() const { return static_cast<const Derived&>(*this); }
};

template <typename T>
concept IsMessage = std::is_base_of_v<Message<T>, T>;
template <typename T>
concept IsRepeated = std::is_same_v<T, Repeated<typename T::value_type>>;
template <typename T>
concept IsOptional = std::is_same_v<T, std::optional<typename T::value_type>>;
template <typename T>
concept IsNumber = std::is_arithmetic_v<T> || std::is_enum_v<T>;

// Whether Protobuf would write the member.
template <typename T>
bool is_present(const T& member) {
  if constexpr (IsOptional<T>) {
    return member.has_value();
  } else if constexpr (IsNumber<T>) {
    return member != T();
  } else {
    return !member.empty();
  }
}

}  // namespace shaderd::lite
