#pragma once

#include "recompiler/lower/image/view.h"

// Accesses by integer coordinates. Out of range, they read zero and write nothing.
namespace shaderd::images {

struct TexelRequest {
  ImageAccess access;
  ImageAddress address;
  Candidates image;
  // The lanes that picked this image, and for a write are enabled too.
  ir::Value lanes;
};

// `load` gives, and `store` takes, the four values that DMASK picks from.
Texel load(Lowering& lowering, const TexelRequest& request);
void store(Lowering& lowering, const TexelRequest& request, const Texel& values);
Texel atomic(Lowering& lowering, const TexelRequest& request, const Texel& data);

}  // namespace shaderd::images
