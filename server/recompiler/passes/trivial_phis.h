#pragma once

#include "recompiler/ir/function.h"

namespace shaderd {

// Removes the phis that can only ever yield one value, cycles of them included, in place.
class TrivialPhis {
 public:
  void remove(ir::Function& function);

 private:
  ir::Value common_meaning(const ir::Function& function, ir::Value phi, size_t count) const;
  bool sweep(const ir::Function& function, BlockId first, BlockId end, bool optimistic);
  void substitute(ir::Function& function, BlockId block) const;

  ir::ValueMap<ir::Value> meanings_;  // each value, or the one that a trivial phi stands for
  ir::ValueMap<uint8_t> varying_;
  std::vector<ir::Value> assumed_;
};

}  // namespace shaderd
