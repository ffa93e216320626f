#include "common/descriptor.h"

#include <algorithm>

#include "common/attribute_format.h"
#include "common/buffer_descriptor.h"
#include "common/image_descriptor.h"

namespace shaderd {
namespace {

using V = BufferDescriptor;

constexpr uint32_t mask_of(DescriptorField field) { return ((1U << field.width) - 1) << field.offset; }

uint32_t capped(uint64_t bytes) { return static_cast<uint32_t>(std::min<uint64_t>(bytes, kMaxBufferBytes)); }

void poison(Descriptor& descriptor, Poison reason) {
  if (descriptor.poison == Poison::None) descriptor.poison = reason;
}

// Of a record.
uint64_t bytes_accessed(const V& v, const ResourceUse& use) {
  const uint32_t element = (use.flags & kBufferConverted) != 0 ? image_format(v.format()).bits / 8 : 0;
  return uint64_t{use.offset_reach} + std::max(element, 1U) - 1;
}

// The bytes past its address that the shader can reach through a V#.
uint64_t reach_of(const V& v, const ResourceUse& use, bool indexed) {
  if (v.records() == 0) return 0;
  const RangeCheck check = v.range_check();
  if (check == RangeCheck::Bytes) return uint64_t{v.records()} + (v.swizzled() ? use.scalar_reach : 0);
  if (check == RangeCheck::Empty && indexed && v.stride() != 0) return kMaxBufferBytes;
  if (check == RangeCheck::IndexAndOffset && v.stride() == 0) return 0;

  const uint64_t last_record = check == RangeCheck::IndexAndOffset
                                   ? v.stride()
                                   : std::max<uint64_t>(v.stride(), bytes_accessed(v, use));
  const uint64_t group = v.swizzled() ? v.index_stride() : 1;
  const uint64_t earlier_records = indexed ? (v.records() - 1) / group * group : 0;
  return earlier_records * v.stride() + group * (v.swizzled() ? (last_record + 3) & ~3ULL : last_record) +
         use.scalar_reach;
}

// Whether Vulkan's vertex input, and a test of the index, do all that the V# does.
bool can_be_fetched(const V& v, const ResourceUse& use) {
  constexpr uint32_t kMaxVertexStride = 2048;  // the least maxVertexInputBindingStride
  const bool converts = (use.flags & kBufferConverted) != 0;
  const uint32_t accessed = use.offset_reach + (converts ? image_format(v.format()).bits / 8 - 1 : 0);
  if (v.swizzled() || v.adds_lane() || v.stride() > kMaxVertexStride) return false;
  if (converts && attribute_format(v.format()).vk_format == 0) return false;
  const RangeCheck check = v.range_check();
  return check != RangeCheck::Bytes && (check != RangeCheck::IndexAndOffset || accessed <= v.stride());
}

Resolution resolve_fetched(const V& v, const ResourceUse& use, Descriptor& descriptor, uint32_t size) {
  Resolution result{.shape = {kShapeIsFetched, 0}};
  if ((use.flags & kBufferConverted) != 0)
    result.shape[1] = representative_format(v.format()) << V::kFormat.offset | V::kSelectors.of(v.words);
  descriptor.address = v.address();
  if (descriptor.poison != Poison::None) return result;
  descriptor.size = size;
  result.data = {v.words[0], v.range_check() == RangeCheck::Empty ? ~0U : v.records()};
  return result;
}

// In bytes, of those that a host may drop as a whole.
uint32_t widest_vector(const ResourceUse& use) {
  return (use.flags & kBufferQuadrupled) != 0 ? 16 : (use.flags & kBufferPaired) != 0 ? 8 : 1;
}

Resolution resolve_buffer(const ResourceUse& use, Descriptor& descriptor) {
  const V v{std::span(descriptor.words).first<4>()};
  if ((use.flags & kBufferMayBeScratch) != 0 && v.swizzled() && v.adds_lane()) {
    poison(descriptor, Poison::Null);
    return {.shape = {kShapeIsScratch, 0}};
  }
  const bool indexed = (use.flags & kBufferIndexed) != 0 || v.adds_lane();
  const uint32_t size = capped(reach_of(v, use, indexed));
  if (V::kType.of(v.words) != 0) poison(descriptor, Poison::BadType);
  if (v.address() == 0 || size == 0) poison(descriptor, Poison::Null);
  if (v.format() == 0) poison(descriptor, Poison::BadFormat);
  if ((use.flags & kBufferFetched) != 0 && can_be_fetched(v, use))
    return resolve_fetched(v, use, descriptor, size);

  // Most rules come down to a check of the byte offset, and then they share a variant.
  const RangeCheck check = v.range_check();
  const bool checks_stride = check == RangeCheck::IndexAndOffset && v.stride() != 0;
  const bool by_bytes = !v.swizzled() && (check >= RangeCheck::Empty || (!indexed && !checks_stride));
  Resolution result;
  auto& [word1, word3] = result.shape;
  if (indexed || !by_bytes) word1 = v.words[1] & (mask_of(V::kStride) | mask_of(V::kSwizzled));
  word3 = v.words[3] & (mask_of(V::kAddsLane) | mask_of(V::kRangeCheck));
  if (by_bytes) word3 |= mask_of(V::kRangeCheck);
  if (v.swizzled()) word3 |= v.words[3] & mask_of(V::kIndexStride);
  if ((use.flags & kBufferConverted) != 0)
    word3 |= v.words[3] & (mask_of(V::kFormat) | mask_of(V::kSelectors));

  descriptor.address = v.address();
  if (!by_bytes && indexed && v.stride() % 4 == 0 && use.scalar_reach == 0 &&
      (checks_stride || bytes_accessed(v, use) <= v.stride()))
    word1 |= kShapeEndsWithRecords;
  const bool is_aligned =
      v.words[0] % kVectorBytes == 0 && (!by_bytes || (size & (widest_vector(use) - 1)) == 0);
  if (is_aligned || descriptor.poison != Poison::None) word1 |= kShapeIsAligned;
  if (descriptor.poison != Poison::None) return result;
  descriptor.size = size;
  uint32_t limit = by_bytes ? size : v.records();
  // An index past this would wrap the byte offset.
  if (!by_bytes && check < RangeCheck::Empty && size == kMaxBufferBytes && v.stride() != 0)
    limit = std::min(limit, kMaxBufferBytes / v.stride());
  result.data = {v.words[0], std::min(limit, kMaxBufferBytes)};
  return result;
}

Resolution resolve_scalar_buffer(const ResourceUse& use, Descriptor& descriptor) {
  const V v{std::span(descriptor.words).first<4>()};
  const uint32_t size = scalar_buffer_size(v.words[1], v.records());
  descriptor.address = v.address() & ~uint64_t{3};
  if (descriptor.address == 0 || size == 0) poison(descriptor, Poison::Null);
  const uint32_t small = class_of(use) == BufferClass::Constants ? kShapeIsSmall : 0;
  if (descriptor.poison != Poison::None) return {.shape = {kShapeIsAligned | small, 0}};
  descriptor.size = size;
  const auto takes_whole_vectors = [&](uint32_t reach) {
    return size % kVectorBytes == 0 || reach <= size / kVectorBytes * kVectorBytes;
  };
  const uint32_t reach = std::max(use.offset_reach, use.scalar_reach);
  const bool is_aligned = descriptor.address % kVectorBytes == 0 && takes_whole_vectors(use.offset_reach);
  const bool is_small = std::min(size, reach) <= kUniformBufferBytes - kMaxUniformAlignment &&
                        takes_whole_vectors(use.scalar_reach);
  return {.shape = {(is_aligned ? kShapeIsAligned : 0) | (is_small ? small : 0), 0},
          .data = {v.words[0] & ~3U, size}};
}

Resolution resolve_image(const ResourceUse& use, Descriptor& descriptor) {
  poison(descriptor, image_poison(descriptor.words));
  if (descriptor.poison != Poison::None) return {};
  const ImageDescriptor image{descriptor.words};
  descriptor.address = image.address();
  const uint32_t channels = (use.flags & kImageStored) != 0 ? image_format(image.format()).channels() : 0;
  return {.shape = {image_kind(descriptor.words, use.flags), std::min(channels, 3U)}};
}

Resolution resolve_sampler(const ResourceUse& use, const Descriptor& descriptor) {
  const auto words = std::span(descriptor.words).first<4>();
  return {.shape = {sampler_kind(words, use.flags), 0}, .data = sampler_data(words)};
}

}  // namespace

bool records_overlap(const ResourceUse& use, const Descriptor& descriptor) {
  const V v{std::span(descriptor.words).first<4>()};
  return (use.flags & kBufferIndexed) != 0 && v.range_check() != RangeCheck::IndexAndOffset &&
         bytes_accessed(v, use) > v.stride();
}

Resolution resolve(const ResourceUse& use, Descriptor& descriptor) {
  descriptor.kind = use.kind;
  descriptor.word_count = descriptor_words(use.kind);
  switch (use.kind) {
  case ResourceKind::Buffer: return resolve_buffer(use, descriptor);
  case ResourceKind::ScalarBuffer: return resolve_scalar_buffer(use, descriptor);
  case ResourceKind::Image: return resolve_image(use, descriptor);
  case ResourceKind::Sampler: return resolve_sampler(use, descriptor);
  }
  return {};
}

}  // namespace shaderd
