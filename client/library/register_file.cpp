#include "library/register_file.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "common/error.h"
#include "common/pixel_state.h"

namespace shaderd::library {
namespace {

using namespace hardware;

constexpr uint32_t kNoOperation = 1U << 31;

// The register that a packet's offset word means.
uint32_t register_of(uint32_t space, uint32_t word) {
  constexpr uint32_t kFirstInterpolant = 0x1000'0000;
  constexpr uint32_t kSelector = 0x7000'0000;
  if (space == SHADERD_SPACE_CONTEXT && word - kFirstInterpolant < kPixelAttributes)
    return kSpiPsInputCntl.offset + (word - kFirstInterpolant);
  return word & ~kSelector;
}

struct Semantic {
  uint32_t word;

  uint32_t name() const { return word & 0xff; }
  uint32_t parameter() const { return word >> 8 & InputControl::kParameter; }
  uint32_t halves() const { return word >> 20 & 3; }
  bool is_flat() const { return (word >> 22 & 1) != 0; }
  bool is_custom() const { return (word >> 24 & 1) != 0; }
  uint32_t default_value() const { return word >> 28 & 3; }
  uint32_t upper_default_value() const { return word >> 30; }
};

// SPI_PS_INPUT_CNTL for an input, and the output of the same name if there is one.
uint32_t input_control(Semantic input, std::optional<Semantic> output) {
  uint32_t control = input.default_value() << 8;
  if (output)
    control |= output->parameter() | (input.is_flat() || input.is_custom() ? InputControl::kFlat : 0);
  if (input.halves() == 0) return control | (!output || input.is_custom() ? InputControl::kUseDefault : 0);
  const uint32_t missing = output ? ~(input.halves() & output->halves()) : 3;
  return control | 1 << 19 | input.halves() << 24 | input.upper_default_value() << 21 |
         (missing & 1 ? InputControl::kUseDefault : 0) | (missing & 2 ? 1 << 20 : 0);
}

}  // namespace

const Program& program_numbered(uint32_t program) {
  if (program < kPrograms.size()) return kPrograms[program];
  throw Error{ErrorCode::InvalidRequest, fmt::format("program {} is unknown", program)};
}

void RegisterFile::check(uint32_t space, uint64_t offset) {
  constexpr std::array kNames{"context", "shader", "user-config"};
  constexpr std::array kSizes{kKept, kKept, 0x4000U};
  if (space >= kNames.size())
    throw Error{ErrorCode::InvalidRequest, fmt::format("register space {} is unknown", space)};
  if (offset < kSizes[space]) return;
  throw Error{
      ErrorCode::InvalidRequest,
      fmt::format(
          "there is no {} register {:#x}: offsets count dwords from the start of the space, up to {:#x}",
          kNames[space], offset, kSizes[space] - 1)};
}

void RegisterFile::set(uint32_t space, uint32_t offset, uint32_t value) {
  if (offset < kKept) values_[space][offset] = value;
}

void RegisterFile::write(uint32_t space, uint32_t first_offset, std::span<const uint32_t> values) {
  if ((first_offset & kNoOperation) != 0) return check(space, 0);
  uint32_t offset = register_of(space, first_offset);
  check(space, offset + std::max<uint64_t>(values.size(), 1) - 1);
  for (const uint32_t value : values) set(space, offset++, value);
}

// A game's array may count slots that it never filled, and the hardware drops what names no register.
void RegisterFile::write(uint32_t space, std::span<const shaderd_register> pairs) {
  check(space, 0);
  for (const shaderd_register& pair : pairs) set(space, register_of(space, pair.offset), pair.value);
}

void RegisterFile::load(const shaderd_header& header) {
  RegisterFile loaded = *this;
  loaded.write(SHADERD_SPACE_CONTEXT, {header.context_registers, header.context_register_count});
  loaded.write(SHADERD_SPACE_SHADER, {header.shader_registers, header.shader_register_count});
  const auto put = [&](Field field, uint32_t value) { loaded.set(field.space, field.offset, value); };
  switch (header.type) {
  case SHADERD_HEADER_COMPUTE: put(kComputeDispatchInitiator, header.dispatch_initiator); break;
  case SHADERD_HEADER_PIXEL:
  case SHADERD_HEADER_FETCH: break;
  case SHADERD_HEADER_GEOMETRY:
  case SHADERD_HEADER_GEOMETRY_FRONT:
    if (header.shader_stages != 0) put(kVgtShaderStagesEn, header.shader_stages);
    break;
  default: put(kVgtShaderStagesEn, loaded[kVgtShaderStagesEn] | header.shader_stages);
  }
  *this = loaded;
}

void RegisterFile::link(const shaderd_header* geometry, const shaderd_header& pixel) {
  if (pixel.type != SHADERD_HEADER_PIXEL)
    throw Error{ErrorCode::InvalidRequest,
                fmt::format("a header of type {} is no pixel shader's", pixel.type)};
  if (pixel.input_semantic_count > kPixelAttributes) {
    throw Error{ErrorCode::LimitExceeded, fmt::format("the pixel shader has {} inputs; the limit is {}",
                                                      pixel.input_semantic_count, kPixelAttributes)};
  }
  const auto output_for = [&](Semantic input, uint32_t number) -> std::optional<Semantic> {
    if (!geometry) return Semantic{(input.word & ~0xff00U) | number << 8};
    for (const uint32_t word : std::span(geometry->output_semantics, geometry->output_semantic_count)) {
      if (Semantic{word}.name() == input.name()) return Semantic{word};
    }
    return std::nullopt;
  };
  for (uint32_t number = 0; number < pixel.input_semantic_count; ++number) {
    const Semantic input{pixel.input_semantics[number]};
    set(kSpiPsInputCntl.space, kSpiPsInputCntl.offset + number,
        input_control(input, output_for(input, number)));
  }
}

uint64_t RegisterFile::code_address(Field low) const {
  return uint64_t{(*this)[low]} << 8 | uint64_t{(*this)[(low + 1).bits(7, 0)]} << 40;
}

void RegisterFile::fill(uint32_t program, shaderd_draw& draw) const {
  const Program& place = program_numbered(program);
  draw.user_data = &whole(place.user_data);
  draw.code_address = code_address(place.code);
  draw.back_code_address = place.merged ? code_address(place.back_code) : 0;
  draw.user_data_address =
      place.merged ? whole(place.user_data_address) | uint64_t{whole(place.user_data_address + 1)} << 32 : 0;
  draw.range.restart_index = whole(kVgtMultiPrimIbResetIndx);
}

}  // namespace shaderd::library
