#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <vector>

#include "common/wire/fields.h"

// Copies between a message and the plain struct whose members have its fields' names.
//
// A pair that differs in more than that has a read_special() and a write_special() in this namespace,
// declared before the first use. They handle the odd fields, and leave the others to read_fields() and
// write_fields().
namespace shaderd::wire {

// Lets argument-dependent lookup find the special cases.
struct Special {};

template <typename From, typename To>
void read_value(const From& from, To& to);
template <typename From, typename To>
void write_value(const From& from, To& to);

// A member keeps its default where its field is absent, or is zero and cannot be absent.
template <typename Field>
void read_field(Field name, const auto& message, auto& plain) {
  using Value = decltype(Field::get_from(message));
  if constexpr (requires { Field::is_in(message); }) {
    if (!Field::is_in(message)) return;
  } else if constexpr (Number<Value>) {
    if (Field::get_from(message) == Value()) return;
  }
  read_value(Field::get_from(message), member(name, plain));
}

template <typename... Except, typename Message>
void read_fields(const Message& message, auto& plain) {
  for_each_field<Message, Except...>([&](auto name) { read_field(name, message, plain); });
}

template <typename From, typename To>
void read_value(const From& from, To& to) {
  if constexpr (requires { read_special(Special(), from, to); }) {
    read_special(Special(), from, to);
  } else if constexpr (requires { to.has_value(); }) {
    read_value(from, to.emplace());
  } else if constexpr (Number<From>) {
    assign(to, from);
  } else if constexpr (!std::ranges::range<From>) {
    read_fields(from, to);
  } else if constexpr (std::is_same_v<To, std::span<const uint32_t>> ||
                       std::is_same_v<To, std::span<const uint64_t>>) {
    to = {from.data(), static_cast<size_t>(from.size())};
  } else if constexpr (requires { to.assign(from.begin(), from.end()); } && Number<typename To::value_type>) {
    to.assign(from.begin(), from.end());
  } else {
    // An array takes what fits, and keeps its defaults for the rest.
    if constexpr (requires { to.resize(0); }) to.resize(from.size());
    for (int index = 0; index < std::min<int>(from.size(), to.size()); ++index)
      read_value(from[index], to[index]);
  }
}

template <typename Field, typename Value>
void write_field(const Value& value, auto& message) {
  if constexpr (requires { value.has_value(); }) {
    if (value) write_field<Field>(*value, message);
  } else if constexpr (Number<decltype(Field::get_from(message))>) {
    Field::set_in(message, number_of(value));
  } else {
    write_value(value, Field::part_of(message));
  }
}

template <typename... Except, typename Message>
void write_fields(const auto& plain, Message& message) {
  for_each_field<Message, Except...>(
      [&]<typename Field>(Field name) { write_field<Field>(member(name, plain), message); });
}

// Replaces what `to` held.
template <typename From, typename To>
void write_value(const From& from, To& to) {
  if constexpr (std::is_same_v<From, To>) {
    to = from;
  } else if constexpr (requires { write_special(Special(), from, to); }) {
    to.Clear();
    write_special(Special(), from, to);
  } else if constexpr (!std::ranges::range<From>) {
    to.Clear();
    write_fields(from, to);
  } else if constexpr (Number<std::ranges::range_value_t<From>>) {
    to.Assign(from.begin(), from.end());
  } else {
    to.Clear();
    for (const auto& item : from) write_value(item, *to.Add());
  }
}

}  // namespace shaderd::wire
