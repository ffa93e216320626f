#include "library/header.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <string_view>

#include "common/error.h"

namespace shaderd::library {
namespace {

constexpr uint32_t kMagic = 0x34333231;  // "1234"
constexpr uint32_t kVersion = 0x18;

// Byte offsets in the header.
enum : uint64_t {
  kVersionField = 0x04,
  kUserDataPointer = 0x08,
  kCodePointer = 0x10,
  kContextRegistersPointer = 0x18,
  kShaderRegistersPointer = 0x20,
  kSpecialsPointer = 0x28,
  kInputsPointer = 0x30,
  kOutputsPointer = 0x38,
  kCodeBytes = 0x44,
  kInputCount = 0x50,
  kScratchDwords = 0x54,
  kOutputCount = 0x56,
  kSpecialsBytes = 0x58,
  kType = 0x5a,
  kContextRegisterCount = 0x5b,
  kShaderRegisterCount = 0x5c,
  kFixedBytes = 0x5d,
};

// In the user-data block, which starts with the pointer to the direct slots.
constexpr uint64_t kSlotCount = 0x2c;

struct Specials {
  shaderd_register group_control;
  shaderd_register shader_stages;
  uint32_t dispatch_initiator;
  uint32_t user_data_range;
  uint32_t draw_modifier[2];
  shaderd_register output_primitive;
};

template <typename... Arguments>
[[noreturn]] void refuse(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw Error{ErrorCode::InvalidRequest, fmt::format(format, std::forward<Arguments>(arguments)...)};
}

}  // namespace

// Offsets count from the header's start, and wrap round to what lies before it.
class Header::Reader {
 public:
  Reader(std::span<const std::byte> bytes, uint64_t address) : bytes_(bytes), address_(address) {
    if (bytes.size() < kFixedBytes)
      refuse("a shader header has at least {} bytes, not {}", +kFixedBytes, bytes.size());
  }
  Reader(const CallbackMemory& memory, uint64_t address) : memory_(&memory), address_(address) {
    if (std::array<std::byte, kFixedBytes> fixed; address == 0 || !copy(0, fixed))
      throw Error{.code = ErrorCode::UnmappedMemory,
                  .message = fmt::format("the shader header at {:#x} is not mapped", address),
                  .address = address};
  }

  bool has_absolute_pointers() const { return address_ != 0; }

  // The caller has checked that it can be read.
  template <typename T>
  T at(uint64_t offset) const {
    T value{};
    copy(offset, std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }

  // The offset that a pointer leads to.
  uint64_t follow(uint64_t field) const {
    return has_absolute_pointers() ? at<uint64_t>(field) - address_ : field + at<uint64_t>(field);
  }

  template <typename T>
  std::vector<T> table(uint64_t field, uint64_t count, std::string_view name) const {
    constexpr uint64_t kLongest = 0xffff;
    if (count == 0) return {};
    if (count > kLongest) refuse("the header counts {} {}; the limit is {}", count, name, kLongest);
    const auto pointer = at<uint64_t>(field);
    if (pointer == 0) refuse("the header counts {}, but has no pointer to them", name);
    std::vector<T> items(count);
    if (copy(follow(field), std::as_writable_bytes(std::span(items)))) return items;
    if (memory_ != nullptr) refuse("the header's {} at {:#x} are not mapped", name, pointer);
    refuse("the header's {} ({} bytes, pointer {:#x}) lie outside its {} bytes. {}", name, count * sizeof(T),
           pointer, bytes_.size(),
           has_absolute_pointers() ? fmt::format("Its pointers were taken as absolute, from {:#x}. A fused "
                                                 "shader's header needs shaderd_header_read",
                                                 address_)
                                   : "If its pointers are absolute, give its address");
  }

 private:
  bool copy(uint64_t offset, std::span<std::byte> out) const {
    if (memory_ != nullptr) return memory_->read(address_ + offset, out);
    if (offset > bytes_.size() || out.size() > bytes_.size() - offset) return false;
    std::memcpy(out.data(), &bytes_[offset], out.size());
    return true;
  }

  std::span<const std::byte> bytes_;
  const CallbackMemory* memory_ = nullptr;  // in place of the bytes
  uint64_t address_;
};

Header::Header(std::span<const std::byte> bytes, uint64_t address) : Header(Reader(bytes, address)) {}
Header::Header(const CallbackMemory& memory, uint64_t address) : Header(Reader(memory, address)) {}

Header::Header(const Reader& in) : shaderd_header{} {
  if (in.at<uint32_t>(0) != kMagic) refuse("this is no shader header: it does not start with \"1234\"");
  if (const auto version = in.at<uint32_t>(kVersionField); version != kVersion)
    throw Error{ErrorCode::Unsupported,
                fmt::format("the header's version is {:#x}, not {:#x}", version, kVersion)};
  type = in.at<uint8_t>(kType);
  if (type > SHADERD_HEADER_FETCH) refuse("the header's shader type {} is unknown", type);
  code_bytes = in.at<uint32_t>(kCodeBytes);
  if (in.has_absolute_pointers()) code_address = in.at<uint64_t>(kCodePointer);
  scratch_bytes = 4U * in.at<uint16_t>(kScratchDwords);

  context_registers_ = in.table<shaderd_register>(kContextRegistersPointer,
                                                  in.at<uint8_t>(kContextRegisterCount), "context registers");
  shader_registers_ = in.table<shaderd_register>(kShaderRegistersPointer,
                                                 in.at<uint8_t>(kShaderRegisterCount), "shader registers");
  input_semantics_ = in.table<uint32_t>(kInputsPointer, in.at<uint32_t>(kInputCount), "input semantics");
  output_semantics_ = in.table<uint32_t>(kOutputsPointer, in.at<uint16_t>(kOutputCount), "output semantics");
  if (in.at<uint64_t>(kUserDataPointer) != 0) {
    const std::vector block = in.table<uint16_t>(kUserDataPointer, kSlotCount / 2 + 1, "user-data fields");
    direct_slots_ = in.table<uint16_t>(in.follow(kUserDataPointer), block.back(), "direct slots");
  }

  const std::vector given =
      in.table<std::byte>(kSpecialsPointer, in.at<uint16_t>(kSpecialsBytes), "specials");
  Specials specials{};
  std::copy_n(given.begin(), std::min(given.size(), sizeof specials),
              reinterpret_cast<std::byte*>(&specials));
  dispatch_initiator = specials.dispatch_initiator;
  shader_stages = specials.shader_stages.value;
  if (specials.output_primitive.offset != 0) context_registers_.push_back(specials.output_primitive);

  const auto show = [](const auto& items, auto& pointer, uint32_t& count) {
    pointer = items.data();
    count = static_cast<uint32_t>(items.size());
  };
  show(context_registers_, context_registers, context_register_count);
  show(shader_registers_, shader_registers, shader_register_count);
  show(direct_slots_, direct_slots, direct_slot_count);
  show(input_semantics_, input_semantics, input_semantic_count);
  show(output_semantics_, output_semantics, output_semantic_count);
}

}  // namespace shaderd::library
