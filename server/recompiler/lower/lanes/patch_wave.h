#pragma once

#include "recompiler/ir/builder.h"

namespace shaderd {

// Votes and lane reads among the control invocations of one patch. A host subgroup may hold several patches
// or part of one, so they see each other through an output instead.
class PatchWave {
 public:
  // Emits into the entry block.
  PatchWave(ir::Builder& b, uint32_t invocations);

  ir::Value position() const { return position_; }
  ir::Value ballot(ir::Value lanes) const;
  ir::Value any(ir::Value lanes) const;
  ir::Value read(ir::Value x, ir::Value position) const;

 private:
  template <typename Read>
  ir::Value exchange(ir::Value word, Read read) const;
  ir::Value shown_by(ir::Arg position) const;

  ir::Builder& b_;
  uint32_t invocations_;
  ir::Value position_;
  // The words that lie in an output of their own, and the blocks that put them there.
  mutable Vector<std::pair<ir::Value, BlockId>> lasting_;
};

}  // namespace shaderd
