#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "common/image_descriptor.h"

// The fields of a V#, and which of them change a module.
namespace shaderd {

// OOB_SELECT: what puts an access out of range.
enum class RangeCheck : uint8_t { IndexAndOffset, Index, Empty, Bytes };

struct BufferDescriptor {
  static constexpr DescriptorField kAddressHigh{1, 0, 16};
  static constexpr DescriptorField kStride{1, 16, 14};
  static constexpr DescriptorField kSwizzled{1, 31, 1};
  static constexpr DescriptorField kSelectors{3, 0, 12};
  static constexpr DescriptorField kFormat{3, 12, 7};
  static constexpr DescriptorField kIndexStride{3, 21, 2};  // 8 << this many records interleave
  static constexpr DescriptorField kAddsLane{3, 23, 1};
  static constexpr DescriptorField kRangeCheck{3, 28, 2};
  static constexpr DescriptorField kType{3, 30, 2};
  // Word 3 of a plain range of bytes.
  static constexpr uint32_t kRawWord3 = 0x31016fac;

  // Those of a typed access: the format's channels, and then zeros.
  static constexpr uint32_t selectors_in_order(uint32_t channels) {
    return (4 | 5 << 3 | 6 << 6 | 7 << 9) & ((1U << 3 * channels) - 1);
  }

  std::span<const uint32_t, 4> words;

  uint64_t address() const { return uint64_t{kAddressHigh.of(words)} << 32 | words[0]; }
  uint32_t stride() const { return kStride.of(words); }
  uint32_t records() const { return words[2]; }
  uint32_t format() const { return kFormat.of(words); }
  uint32_t selector(unsigned component) const { return kSelectors.of(words) >> 3 * component & 7; }
  bool swizzled() const { return kSwizzled.of(words) != 0; }
  uint32_t index_stride() const { return 8U << kIndexStride.of(words); }
  bool adds_lane() const { return kAddsLane.of(words) != 0; }
  RangeCheck range_check() const { return static_cast<RangeCheck>(kRangeCheck.of(words)); }
};

// No buffer reaches further, which leaves a module some offsets that are sure to be out of range.
inline constexpr uint32_t kMaxBufferBytes = 0xffff0000;

// How a shader's instructions use a V#.
enum BufferUse : uint32_t {
  kBufferIndexed = 1 << 0,
  // Some access converts by the V#'s own format and selectors.
  kBufferConverted = 1 << 1,
  // The shader has scratch memory, so a swizzled V# that adds the lane stands for it.
  kBufferMayBeScratch = 1 << 2,
  // Every access could be a vertex attribute.
  kBufferFetched = 1 << 3,
  // Some access writes registers. The code either takes the V# not to be inert, or tests that.
  kBufferTakenAsLive = 1 << 4,
  kBufferTestedForInert = 1 << 5,
  // Some access is of two dwords or more and aligned to two, or of four and aligned to four. A load of three
  // counts as four, and so does a scalar load from a known place in a vector.
  kBufferPaired = 1 << 6,
  kBufferQuadrupled = 1 << 7,
  // The code takes the V# for scratch memory. Without this, it takes it for a buffer unless it is in a table.
  kBufferTakenAsScratch = 1 << 8,
};

// A V# of type 2 or 3 is inert: a load through it leaves its registers alone.
inline constexpr uint32_t kInertBit = 31;

// The bits of a V#'s words 1 and 3 that a module depends on stay where they are in the two words of its
// shape. This one, in the first, marks scratch memory.
inline constexpr uint32_t kShapeIsScratch = 1;
// This one marks a V# that the host fetches attributes through. Its stride is then no part of the shape.
inline constexpr uint32_t kShapeIsFetched = 2;
// Its address is a multiple of kVectorBytes, and no aligned vector straddles its end. All of a draw's plain
// V#s of one class have this or none does, so that a shader has few variants.
inline constexpr uint32_t kShapeIsAligned = 4;
// Its size ends with its last record, so an index is out of range just where its record is past that.
inline constexpr uint32_t kShapeEndsWithRecords = 8;
// A uniform buffer can hold all that the shader reads of it.
inline constexpr uint32_t kShapeIsSmall = 16;
// The V#s of a table differ, so each record has its own shape.
inline constexpr uint32_t kShapeIsMixed = 32;

inline constexpr uint32_t kShapeFacts = kShapeIsAligned | kShapeEndsWithRecords | kShapeIsSmall;

constexpr bool has_vectors(const ResourceUse& use) {
  return (use.flags & (kBufferPaired | kBufferQuadrupled)) != 0;
}

// Counters and lists of dwords lie anywhere and have any length, which should not cost other buffers their
// vectors.
enum class BufferClass : uint8_t { Vectors, Dwords, Constants, ScalarDwords };

constexpr BufferClass class_of(const ResourceUse& use) {
  using enum BufferClass;
  if (use.kind == ResourceKind::ScalarBuffer) return has_vectors(use) ? Constants : ScalarDwords;
  return has_vectors(use) ? Vectors : Dwords;
}

inline constexpr uint32_t kVectorBytes = 16;
inline constexpr uint32_t kUniformBufferBytes = 64 << 10;
inline constexpr uint32_t kMaxUniformAlignment = 256;

// The bytes that a scalar access can reach, in whole dwords.
constexpr uint32_t scalar_buffer_size(uint32_t word1, uint32_t records) {
  const uint64_t size = uint64_t{records} * std::max(word1 >> 16 & 0x3fff, 1U);
  return static_cast<uint32_t>(std::min<uint64_t>(size, kMaxBufferBytes)) & ~3U;
}

}  // namespace shaderd
