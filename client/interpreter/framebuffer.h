#pragma once

#include <optional>
#include <vector>

#include "common/pixel_state.h"
#include "interpreter/formats.h"
#include "interpreter/machine.h"

namespace shaderd::v1 {
class Draw;
class Image;
}  // namespace shaderd::v1

namespace shaderd::interpreter {

struct SamplePlace {
  std::array<uint32_t, 2> pixel;
  uint32_t layer;
  uint32_t sample;
};

// Red, green, blue and alpha, with a bit for each that the shader has exported. The others are not written.
struct Output {
  Colour colour{};
  unsigned channels = 0;
};

// A draw's targets, with the tests and the blending that guard them.
class Framebuffer {
 public:
  // Clears the targets.
  Framebuffer(Machine& machine, const v1::Draw& draw);

  std::array<uint32_t, 2> size() const { return {size_[0], size_[1]}; }
  uint32_t layers() const { return size_[2]; }
  uint32_t samples() const { return samples_; }
  // Null if the location has no target.
  const Format* format(uint32_t location) const;

  // The stencil and depth tests. A sample that passes them writes both.
  bool test(const SamplePlace& place, Real depth, std::optional<uint32_t> stencil, const Author& author);
  // `second` is the second source of a blend.
  void write(uint32_t location, const SamplePlace& place, const Output& output, const Colour& second,
             const Author& author);
  // Puts the targets in guest memory.
  void resolve() const;

 private:
  struct Target {
    uint64_t address;
    Format format;
    std::vector<uint8_t> samples;
  };

  Target make_target(const v1::Image& image, const Colour& clear);
  uint64_t pixel_index(const SamplePlace& place) const;
  Cell cell(Target& target, const SamplePlace& place) const;
  void store(Target& target, const SamplePlace& place, Colour colour, const Author& author) const;

  Machine& machine_;
  const v1::Draw& draw_;
  std::array<uint32_t, 3> size_{};
  uint32_t samples_;
  std::vector<std::optional<Target>> colours_;
  std::optional<Target> depth_, stencil_;
};

}  // namespace shaderd::interpreter
