#pragma once

#include <bit>
#include <cstring>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "common/lite/message.h"

// Protobuf's wire format. No message of the protocol contains itself, so the depth of recursion is bounded.
namespace shaderd::lite {

static_assert(std::endian::native == std::endian::little);

struct Codec {
  using WireType = protozero::pbf_wire_type;

  template <typename T, bool fixed>
  static constexpr WireType kWireType = !IsNumber<T>                             ? WireType::length_delimited
                                        : !fixed && !std::is_floating_point_v<T> ? WireType::varint
                                        : sizeof(T) == 4                         ? WireType::fixed32
                                                                                 : WireType::fixed64;

  // A negative number takes all 64 bits.
  static uint64_t varint_of(IsNumber auto number) {
    return static_cast<uint64_t>(static_cast<int64_t>(number));
  }

  static std::string encode(const IsMessage auto& message) {
    std::string bytes;
    protozero::pbf_writer out(bytes);
    message.for_each_field(
        message, [&]<bool fixed>(const Field& field, std::bool_constant<fixed>, const auto& member) {
          if (is_present(member)) write<fixed>(out, field.number, member);
        });
    return bytes;
  }

  template <bool fixed, typename T>
  static void write(protozero::pbf_writer& out, uint32_t number, const T& value) {
    if constexpr (IsOptional<T>) {
      write<fixed>(out, number, *value);
    } else if constexpr (IsRepeated<T>) {
      write_repeated<fixed>(out, number, value);
    } else if constexpr (IsMessage<T>) {
      out.add_message(number, encode(value));
    } else if constexpr (!IsNumber<T>) {
      out.add_bytes(number, value);
    } else if constexpr (kWireType<T, fixed> == WireType::varint) {
      out.add_uint64(number, varint_of(value));
    } else if constexpr (sizeof value == 4) {
      out.add_fixed32(number, std::bit_cast<uint32_t>(value));
    } else {
      out.add_fixed64(number, std::bit_cast<uint64_t>(value));
    }
  }

  template <bool fixed, typename T>
  static void write_repeated(protozero::pbf_writer& out, uint32_t number, const Repeated<T>& items) {
    if constexpr (!IsNumber<T>) {
      for (const T& item : items) write<fixed>(out, number, item);
    } else if constexpr (kWireType<T, fixed> == WireType::varint) {
      std::string packed;
      for (const T item : items) protozero::add_varint_to_buffer(&packed, varint_of(item));
      out.add_bytes(number, packed);
    } else {
      out.add_bytes(number, reinterpret_cast<const char*>(items.data()), items.size() * sizeof(T));
    }
  }

  // Merges, and throws protozero::exception for malformed bytes.
  static void decode(protozero::data_view bytes, IsMessage auto& message) {
    for (protozero::pbf_reader in(bytes); in.next();) {
      const uint32_t number = in.tag();
      bool known = false;
      message.for_each_field(message,
                             [&]<bool fixed>(const Field& field, std::bool_constant<fixed>, auto& member) {
                               if (field.number != number) return;
                               known = read<fixed>(in, member);
                               if (known && field.oneof >= 0) message.clear_oneof_but(field.oneof, number);
                             });
      if (known) continue;
      if (message.first_unknown_field == 0) message.first_unknown_field = number;
      in.skip();
    }
  }

  // Reads nothing and returns false if the field has another wire type.
  template <bool fixed, typename T>
  static bool read(protozero::pbf_reader& in, T& member) {
    if constexpr (IsOptional<T> || IsRepeated<T>) {
      using Item = typename T::value_type;
      if (in.wire_type() == kWireType<Item, fixed>) return read<fixed>(in, place_in(member));
      if constexpr (IsRepeated<T> && IsNumber<Item>) {
        if (in.wire_type() == WireType::length_delimited)
          return read_packed<fixed>(in.get_view(), member), true;
      }
      return false;
    } else {
      if (in.wire_type() != kWireType<T, fixed>) return false;
      if constexpr (IsMessage<T>) {
        decode(in.get_view(), member);
      } else if constexpr (!IsNumber<T>) {
        member = in.get_bytes();
      } else if constexpr (kWireType<T, fixed> == WireType::varint) {
        member = from_varint<T>(in.get_uint64());
      } else if constexpr (sizeof member == 4) {
        member = std::bit_cast<T>(in.get_fixed32());
      } else {
        member = std::bit_cast<T>(in.get_fixed64());
      }
      return true;
    }
  }

  template <typename T>
  static T& place_in(std::optional<T>& member) {
    return member ? *member : member.emplace();
  }
  template <typename T>
  static T& place_in(Repeated<T>& member) {
    return member.emplace_back();
  }

  // A byte is a repeated Boolean.
  template <typename T>
  static T from_varint(uint64_t number) {
    return static_cast<T>(sizeof(T) == 1 ? number != 0 : number);
  }

  template <bool fixed, typename T>
  static void read_packed(protozero::data_view bytes, Repeated<T>& items) {
    if constexpr (kWireType<T, fixed> == WireType::varint) {
      const char* const end = bytes.data() + bytes.size();
      for (const char* next = bytes.data(); next != end;)
        items.Add(from_varint<T>(protozero::decode_varint(&next, end)));
    } else if (!bytes.empty()) {
      if (bytes.size() % sizeof(T) != 0) throw protozero::invalid_length_exception();
      const size_t earlier = items.size();
      items.resize(earlier + bytes.size() / sizeof(T));
      std::memcpy(&items[earlier], bytes.data(), bytes.size());
    }
  }

  // What a value holds on the heap.
  template <typename T>
  static size_t heap_bytes(const T& value) {
    size_t bytes = 0;
    if constexpr (IsMessage<T>) {
      T::for_each_field(value, [&](const Field&, auto, const auto& member) { bytes += heap_bytes(member); });
    } else if constexpr (IsOptional<T>) {
      if (value) bytes = heap_bytes(*value);
    } else if constexpr (!IsNumber<T>) {
      bytes = value.capacity() * sizeof value[0];
      for (const auto& item : value) bytes += heap_bytes(item);
    }
    return bytes;
  }
};

template <typename Derived>
bool Message<Derived>::ParseFromString(std::string_view bytes) try {
  Clear();
  Codec::decode({bytes.data(), bytes.size()}, self());
  return true;
} catch (const protozero::exception&) {
  return false;
}

template <typename Derived>
std::string Message<Derived>::SerializeAsString() const {
  return Codec::encode(self());
}

template <typename Derived>
size_t Message<Derived>::SpaceUsedLong() const {
  return sizeof(Derived) + Codec::heap_bytes(self());
}

}  // namespace shaderd::lite
