#pragma once

#include "common/request.h"
#include "recompiler/ir/builder.h"

namespace shaderd {

// A thread's id along one axis of its group, from its index.
inline ir::Value local_id_of(ir::Builder& b, const ComputeState& group, ir::Value index, uint32_t axis) {
  const auto& size = group.group_size;
  const uint32_t below = axis == 0 ? 1 : axis == 1 ? size[0] : size[0] * size[1];
  const ir::Value row = b.udiv(index, below);
  return below * size[axis] == group.threads() ? row : b.umod(row, size[axis]);
}

}  // namespace shaderd
