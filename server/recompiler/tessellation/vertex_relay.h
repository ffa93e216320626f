#pragma once

#include <vector>

#include "recompiler/ir/port.h"
#include "recompiler/passes/lowering.h"

namespace shaderd {

// Compilers interleave a local shader with its hull shader and keep values in registers between them, so both
// run in the control stage. The vertex module only passes on the inputs that no other stage has.
class VertexRelay {
 public:
  void reset() { inputs_.clear(); }

  // Makes a lowered function read its vertex inputs from the control stage's.
  void redirect(ir::Function& function, const VariantContext& context);
  void generate(ir::Builder& b) const;

 private:
  std::vector<ir::Port> inputs_;
};

}  // namespace shaderd
