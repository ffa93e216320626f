#pragma once

#include <array>
#include <cstdint>

namespace shaderd {

// Numbered as shaderd.v1.Poison.
enum class Poison : uint32_t { None, Null, Unmapped, BadType, BadFormat };

// Scalar instructions see other bounds in a V# than vector ones do, so each view is a resource of its own.
enum class ResourceKind : uint32_t { Buffer, ScalarBuffer, Image, Sampler };

// shaderd.v1.Descriptor, laid out so that the C API can hand it out as it is.
struct Descriptor {
  std::array<uint32_t, 8> words{};
  uint64_t address = 0;
  uint64_t size = 0;
  uint32_t word_count = 0;
  Poison poison = Poison::None;
  ResourceKind kind = ResourceKind::Buffer;
};

struct DescriptorRange {
  uint32_t first = 0;
  uint32_t count = 0;
};

constexpr bool is_buffer(ResourceKind kind) { return kind <= ResourceKind::ScalarBuffer; }
constexpr uint32_t descriptor_words(ResourceKind kind) { return kind == ResourceKind::Image ? 8 : 4; }

// A table with this flag yields only the descriptors that it holds, and their number is not specialised.
inline constexpr uint32_t kVariableTable = 1U << 31;

// Its accesses would need ordering against those of another descriptor that overlapped it, if either is
// written. The code either takes all such V#s to be apart or orders them, and likewise all such T#s.
inline constexpr uint32_t kTakenAsApart = 1U << 30;
inline constexpr uint32_t kMayOverlap = 1U << 29;
inline constexpr uint32_t kWritten = 1U << 28;
// Scalar loads reach it. Whether such V#s overlap a written one is guarded separately from the rest.
inline constexpr uint32_t kHoldsConstants = 1U << 27;

// Whether one descriptor may show what a shader stores through another.
struct Overlaps {
  bool buffers = false;  // or the records of one
  bool images = false;
  // For scalar loads: through a bound V#, and through a pointer.
  bool constants = false;
  bool pointees = false;
};

// What a shader does with a descriptor, which decides the bits that matter.
struct ResourceUse {
  ResourceKind kind = ResourceKind::Buffer;
  uint32_t flags = 0;  // BufferUse or ImageUse, and those above
  // No access to a buffer ends past this offset in its record, or has a larger scalar offset. One that
  // converts by the V#'s format counts as one byte. Of a scalar buffer, the first is for the loads that may
  // take a vector, and the second is where those end whose offset varies within one.
  uint32_t offset_reach = 0;
  uint32_t scalar_reach = 0;
};

// The part of a descriptor that changes the generated code.
using Shape = std::array<uint32_t, 2>;

// What a module needs to know of a descriptor.
struct Resolution {
  Shape shape{};
  // Read at run time. For a buffer: its address's low word, and what its range check compares with.
  std::array<uint32_t, 2> data{};
};

// How many words of Resolution::data a kind has.
constexpr uint32_t data_words(ResourceKind kind) { return kind == ResourceKind::Image ? 0 : 2; }

// Whether accesses with different indices may meet, since they pass the end of a V#'s records.
bool records_overlap(const ResourceUse& use, const Descriptor& descriptor);

// Completes a descriptor from its words. A poison that it already has stays.
Resolution resolve(const ResourceUse& use, Descriptor& descriptor);

}  // namespace shaderd
