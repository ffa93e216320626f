#pragma once

#include <functional>

#include "recompiler/lower/image/view.h"

namespace shaderd::images {

struct SampleRequest {
  ImageAccess access;
  ImageAddress address;
  Candidates image;
  Candidates sampler;
  // Reads a word of sampler_data() at run time.
  std::function<ir::Value(uint32_t)> sampler_word;
  // The lanes that picked this image and sampler.
  ir::Value lanes;
};

// A sample's or a gather's four values, a packed gather's dwords, or the clamped and the plain LOD.
Texel sample(Lowering& lowering, const SampleRequest& request);

}  // namespace shaderd::images
