#include "library/captured_memory.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "common/image_descriptor.h"
#include "common/wire/keys.h"

namespace shaderd::library {
namespace {

// How much is taken from where a word may point.
constexpr uint64_t kPointeeBytes = 64 << 10;

// As case.proto lays an image out. A multisampled one has no texels there.
uint64_t bytes_of(const v1::Image& image, const ImageDescriptor& descriptor) {
  const ImageFormat& format = image_format(descriptor.format());
  const uint64_t block = format.encoding == ImageFormat::Encoding::Blocks ? 4 : 1;
  uint64_t units = 0;
  for (uint32_t level = 0; descriptor.samples() == 1 && level < image.levels(); ++level) {
    const auto shrunk = [&](uint32_t size) { return std::max(size >> level, 1U); };
    const uint64_t slices = descriptor.shape() == ImageShape::D3 ? shrunk(image.depth()) : image.depth();
    units +=
        (shrunk(image.width()) + block - 1) / block * ((shrunk(image.height()) + block - 1) / block) * slices;
  }
  return units * format.bits / 8;
}

}  // namespace

bool CapturedMemory::add(AddressRange range, uint64_t most_bytes) {
  constexpr uint64_t kPage = Snapshot::kPageBytes;
  const uint64_t start = range.address & kAddressMask,
                 end = start + std::min(range.size, kAddressMask + 1 - start);
  for (uint64_t at = start; at < end; at = (at / kPage + 1) * kPage) {
    if (std::byte probe{}; guest_.read(at, {&probe, 1}) != ReadStatus::Ok) return true;
    const bool is_new = !taken_.contains(at / kPage);
    if (is_new && (left_ < kPage || at - start >= most_bytes)) return false;
    if (is_new) left_ -= kPage;
    taken_.insert(at / kPage);
    snapshot_.add(std::array{AddressRange{at, std::min(end - at, kPage - at % kPage)}});
  }
  return true;
}

void CapturedMemory::add_whole(uint64_t address, std::string bytes) {
  left_ -= std::min<uint64_t>(left_, bytes.size());
  v1::MemoryRegion& region = whole_.emplace_back();
  region.set_address(address);
  region.set_data(std::move(bytes));
}

void CapturedMemory::want(const shaderd_result& result, std::span<const uint32_t> user_data) {
  for (const shaderd_range& read : std::span(result.reads, result.read_count)) add({read.address, read.size});
  for (uint32_t index = 0; index < result.descriptor_count; ++index) {
    const shaderd_descriptor& descriptor = *shaderd_result_descriptor(&result, index);
    if (descriptor.poison != SHADERD_POISON_NONE) continue;
    if (descriptor.size != 0)
      buffers_[descriptor.address] = std::max(buffers_[descriptor.address], descriptor.size);
    if (descriptor.size == 0 && descriptor.address != 0) want_image(descriptor);
  }
  for (const shaderd_binding* binding : std::span(result.variant->bindings, result.variant->binding_count)) {
    if (binding->kind != SHADERD_BINDING_PAGE_TABLE) continue;
    uses_pointers_ = true;
    pointer_roots_.insert(pointer_roots_.end(), user_data.begin(), user_data.end());
  }
}

// Of several views of one image, the one that reaches furthest describes it.
void CapturedMemory::want_image(const shaderd_descriptor& descriptor) {
  constexpr uint32_t kCubeFaces = 6;
  const ImageDescriptor view{descriptor.words};
  Texture texture{descriptor};
  const uint32_t layers = std::max(view.layers(), view.shape() == ImageShape::CubeArray ? kCubeFaces : 1);
  texture.image.set_address(descriptor.address);
  texture.image.set_width(view.width());
  texture.image.set_height(view.height());
  texture.image.set_depth(std::max(view.depth(), view.first_layer() + layers));
  texture.image.set_levels(view.resource_levels());
  texture.bytes = bytes_of(texture.image, view);
  if (Texture& known = textures_[descriptor.address]; texture.bytes >= known.bytes)
    known = std::move(texture);
}

bool CapturedMemory::add_image(const Texture& texture, v1::Case& test) {
  if (texture.bytes > left_) return false;
  std::string texels(texture.bytes, '\0');
  const bool read =
      texels.empty() ||
      (info_.read_image != nullptr
           ? info_.read_image(info_.read_image_context, &texture.descriptor, texels.data(), texels.size())
           : guest_.read(texture.image.address(), std::as_writable_bytes(std::span(texels))) ==
                 ReadStatus::Ok);
  if (!read) return false;
  add_whole(texture.image.address(), std::move(texels));
  *test.add_images() = texture.image;
  return true;
}

// Only the GPU knows which words the shader takes for pointers, so any that could be one is.
void CapturedMemory::follow_pointers(std::string_view bytes) {
  for (size_t at = 0; at + sizeof(uint64_t) <= bytes.size() && left_ >= Snapshot::kPageBytes; at += 4) {
    uint64_t address = 0;
    std::memcpy(&address, &bytes[at], sizeof address);
    if (address != 0 && address <= kAddressMask) add({address, kPointeeBytes});
  }
}

void CapturedMemory::move_to(v1::Case& test) {
  for (const shaderd_range& range : std::span(info_.ranges, info_.range_count))
    buffers_[range.address] = std::max(buffers_[range.address], range.size);
  std::multimap<uint64_t, std::pair<uint64_t, const Texture*>> by_size;
  for (const auto& [address, size] : buffers_) by_size.insert({size, {address, nullptr}});
  for (const auto& [address, texture] : textures_) by_size.insert({texture.bytes, {address, &texture}});
  size_t cut = 0, left_out = 0;
  for (size_t waiting = by_size.size(); const auto& [size, wanted] : by_size) {
    const auto [address, texture] = wanted;
    if (texture != nullptr && !add_image(*texture, test)) ++left_out;
    if (texture == nullptr && !add({address, size}, left_ / waiting)) ++cut;
    --waiting;
  }
  if (cut != 0) note(fmt::format("Buffers that are cut short: {}.", cut));
  if (left_out != 0) note(fmt::format("Images that are left out, and read zero: {}.", left_out));

  follow_pointers(wire::bytes_of(pointer_roots_));
  // The regions grow meanwhile.
  for (int index = 0; uses_pointers_ && index < pages_.memory_size(); ++index)
    follow_pointers(std::string(pages_.memory(index).data()));

  *test.mutable_memory() = std::move(*pages_.mutable_memory());
  for (v1::MemoryRegion& region : whole_) *test.add_memory() = std::move(region);
  test.set_about(about_);
}

}  // namespace shaderd::library
