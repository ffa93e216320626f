#include "binder/arena.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace shaderd::binder {
namespace {

constexpr VkDeviceSize kBlockBytes = 256 << 10;
constexpr VkDeviceSize kLeastAlignment = 16;

}  // namespace

Arena::Range Arena::take(VkDeviceSize size, size_t zeros) {
  const auto fits = [&](const Block& block) { return block.buffer.bytes().size() >= size; };
  if (current_ == blocks_.end() || offset_ + size > current_->buffer.bytes().size()) {
    const auto next = current_ == blocks_.end() ? blocks_.begin() : std::next(current_);
    auto block = std::find_if(next, blocks_.end(), fits);
    if (block == blocks_.end())
      block = blocks_.emplace(block, device_, std::max(std::bit_ceil(size), kBlockBytes), reader_);
    blocks_.splice(next, blocks_, block);
    (current_ = block)->used = true;
    offset_ = 0;
  }
  const Range range{{current_->buffer.whole().buffer, offset_, size}, &current_->buffer.bytes()[offset_]};
  std::memset(range.bytes, 0, zeros);
  const VkDeviceSize alignment = std::max({kLeastAlignment, device_.limits.minStorageBufferOffsetAlignment,
                                           device_.limits.minUniformBufferOffsetAlignment});
  offset_ += (size + alignment - 1) & ~(alignment - 1);
  return range;
}

void Arena::reset() { current_ = blocks_.end(); }

void Arena::trim() {
  blocks_.remove_if([](Block& block) { return !std::exchange(block.used, false); });
}

}  // namespace shaderd::binder
