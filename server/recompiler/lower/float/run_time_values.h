#pragma once

#include "recompiler/ir/function.h"

namespace shaderd::fp {

// Tells which values a driver cannot work out while it compiles, even by unrolling a loop or by following one
// side of a choice. Its constant folder need not treat floats as its instructions do. The function may grow
// between questions.
class RunTimeValues {
 public:
  explicit RunTimeValues(const ir::Function& function) : function_(function) {}

  bool contains(ir::Value value, int depth = 16);

 private:
  enum class State : uint8_t { Unasked, Foldable, RunTime };

  bool depends_on_the_draw(ir::Value value, int depth);

  const ir::Function& function_;
  Vector<State> states_;
};

}  // namespace shaderd::fp
