#pragma once

#include "common/image_descriptor.h"
#include "interpreter/formats.h"
#include "interpreter/machine.h"

namespace shaderd::interpreter {

// Along the image's axes, with any layer after the last of them.
using Texel = std::array<int64_t, 3>;

// The part of a surface that a T# shows. Levels and layers count from the T#'s first.
class ImageView {
 public:
  ImageView(Machine& machine, const std::array<uint32_t, 8>& words);

  // Otherwise every read gives zero and every write vanishes.
  bool valid() const { return surface_ != nullptr; }
  ImageDescriptor descriptor() const { return {words_}; }
  ImageShape shape() const { return descriptor().shape(); }
  unsigned axes() const { return axes_of(shape()); }
  uint32_t selectors() const { return ImageDescriptor::kSelectors.of(words_); }
  uint32_t levels() const { return levels_; }
  uint32_t layers() const { return layers_; }
  // With the layers after the last axis.
  Texel size(uint32_t level) const;

  bool contains(uint32_t level, const Texel& at, uint32_t sample = 0) const;
  // Of a compressed image, the texel's block.
  Cell cell(uint32_t level, const Texel& at, uint32_t sample = 0) const;
  // Its channels, before the selectors.
  Colour read(uint32_t level, const Texel& at, uint32_t sample = 0) const;

  // A sampler sees six faces of a cube that has fewer layers.
  void complete_cube();

  Format format;

 private:
  // In texels or in blocks.
  std::array<uint64_t, 3> stored_size(uint32_t surface_level) const;

  Machine& machine_;
  std::array<uint32_t, 8> words_;
  Surface* surface_ = nullptr;
  uint32_t levels_ = 0;
  uint32_t layers_ = 0;
};

}  // namespace shaderd::interpreter
