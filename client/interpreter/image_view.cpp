#include "interpreter/image_view.h"

namespace shaderd::interpreter {
namespace {

uint32_t shrunk(uint32_t size, uint32_t level) { return std::max(size >> level, 1U); }

}  // namespace

ImageView::ImageView(Machine& machine, const std::array<uint32_t, 8>& words)
    : format(Format::of_image(ImageDescriptor::kFormat.of(words))), machine_(machine), words_(words) {
  const ImageDescriptor image = descriptor();
  const auto found = machine.surfaces.find(image.address());
  const bool typed = ImageDescriptor::kType.of(words) >= ImageDescriptor::kFirstType;
  if (found == machine.surfaces.end() || image.address() == 0 || !typed || format.bytes() == 0) return;
  Surface& surface = found->second;
  if (image.first_level() >= surface.levels || image.first_layer() >= surface.depth) return;
  surface_ = &surface;
  levels_ = std::min(image.levels(), surface.levels - image.first_level());
  layers_ = std::min(image.addressed_layers(), surface.depth - image.first_layer());
}

void ImageView::complete_cube() {
  if (valid()) layers_ = std::min(descriptor().layers(), surface_->depth - descriptor().first_layer());
}

Texel ImageView::size(uint32_t level) const {
  level += descriptor().first_level();
  Texel extent{shrunk(surface_->width, level), 1, 1};
  if (axes() > 1) extent[1] = shrunk(surface_->height, level);
  extent[std::min(axes(), 2U)] = axes() == 3 ? shrunk(surface_->depth, level) : layers_;
  return extent;
}

std::array<uint64_t, 3> ImageView::stored_size(uint32_t surface_level) const {
  const uint64_t block = format.block_compression != 0 ? 4 : 1;
  const auto blocks = [&](uint32_t size) { return (shrunk(size, surface_level) + block - 1) / block; };
  return {blocks(surface_->width), axes() > 1 ? blocks(surface_->height) : 1,
          shrunk(surface_->depth, axes() == 3 ? surface_level : 0)};
}

bool ImageView::contains(uint32_t level, const Texel& at, uint32_t sample) const {
  if (level >= levels_ || sample >= descriptor().samples()) return false;
  const Texel extent = size(level);
  return std::ranges::equal(at, extent, [](int64_t place, int64_t end) { return place >= 0 && place < end; });
}

Cell ImageView::cell(uint32_t level, const Texel& at, uint32_t sample) const {
  if (!contains(level, at, sample)) return {};
  const ImageDescriptor image = descriptor();
  level += image.first_level();
  uint64_t index = 0;
  for (uint32_t earlier = 0; earlier < level; ++earlier) {
    const auto [width, height, depth] = stored_size(earlier);
    index += width * height * depth;
  }
  const int64_t block = format.block_compression != 0 ? 4 : 1;
  const uint64_t row = axes() > 1 ? at[1] / block : 0;
  const uint64_t slice = at[std::min(axes(), 2U)] + image.first_layer();
  const std::array extent = stored_size(level);
  index += (slice * extent[1] + row) * extent[0] + at[0] / block;
  if (image.samples() > 1)
    return {std::span(surface_->samples[index * image.samples() + sample]).first(format.bytes())};
  return machine_.memory.cell(image.address() + index * format.bytes(), format.bytes());
}

Colour ImageView::read(uint32_t level, const Texel& at, uint32_t sample) const {
  return format.decode(cell(level, at, sample).load(), (at[0] & 3) + (axes() > 1 ? 4 * (at[1] & 3) : 0));
}

}  // namespace shaderd::interpreter
