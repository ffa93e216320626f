#pragma once

#include <array>
#include <cstdint>

// The stages on both sides, and what passes between them. stage.proto says what each field means.
namespace shaderd {

// The guest's.
enum class Stage : uint8_t {
  Compute,
  Vertex,
  Pixel,
  Hull,
  Domain,
};

// Numbered as shaderd.v1.HostStage.
enum class HostStage : uint8_t {
  Compute,
  Vertex,
  TessellationControl,
  TessellationEvaluation,
  Geometry,
  Fragment,
  Mesh,
};

constexpr bool has_workgroups(HostStage stage) {
  return stage == HostStage::Compute || stage == HostStage::Mesh;
}

inline constexpr uint32_t kParameters = 32;

// Numbered as shaderd.v1.ParameterPart.
enum class ParameterPart : uint8_t { Whole, LowHalf, HighHalf, Route };

struct ParameterSlot {
  uint8_t parameter = 0;
  ParameterPart part = ParameterPart::Whole;
  bool flat = false;
  bool operator==(const ParameterSlot&) const = default;
};

struct Linkage {
  uint32_t locations = 0;  // bit n is set if slots[n] is in use
  std::array<ParameterSlot, kParameters> slots{};
  bool flat_matters = false;
  uint32_t clip_distances = 0;
  uint32_t cull_distances = 0;
  bool point_size = false;
  bool layer = false;
  bool viewport = false;

  constexpr bool has(uint32_t location) const { return (locations >> location & 1) != 0; }
  constexpr void add(uint32_t location, ParameterSlot slot) {
    locations |= 1U << location;
    slots[location] = slot;
  }
  bool operator==(const Linkage&) const = default;
};

// Whether a stage that writes the one can feed a pixel stage that reads the other.
constexpr bool links(const Linkage& writes, const Linkage& reads) {
  for (uint32_t location = 0; location < kParameters; ++location) {
    if (!reads.has(location)) continue;
    ParameterSlot written = writes.slots[location];
    if (!writes.flat_matters) written.flat = reads.slots[location].flat;
    if (!writes.has(location) || written != reads.slots[location]) return false;
  }
  return true;
}

}  // namespace shaderd
