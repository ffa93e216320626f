#pragma once

#include "interpreter/rasteriser.h"
#include "interpreter/wave.h"

namespace shaderd::interpreter {

// One lane of a pixel shader. A helper covers no sample.
struct Fragment {
  std::array<uint32_t, 2> pixel;
  uint32_t coverage;
  uint32_t sample;  // where the shader runs for each
};

// What the hardware leaves in LDS for v_interp to read.
Attributes attributes_of(const Primitive& primitive, const PixelState& state);

// Fills the VGPRs that SPI_PS_INPUT_ADDR lays out.
void pass_pixel_vgprs(Wave& wave, unsigned lane, const Fragment& fragment, const Primitive& primitive,
                      const Raster& raster, unsigned samples);

}  // namespace shaderd::interpreter
