#pragma once

#include <functional>
#include <vector>

#include "recompiler/ir/function.h"

namespace shaderd {

// Finds the values that an effect or a branch depends on. Dead code is removed by not copying the rest.
class Liveness {
 public:
  // Gives a phi its operands once it has proved live, and may add values to the function for that.
  using CompletePhi = std::function<void(ir::Value)>;

  // `roots` are live too.
  const ir::ValueMap<uint8_t>& find(const ir::Function& function, std::span<const ir::Value> roots = {},
                                    const CompletePhi& complete = {});

 private:
  void follow(const ir::Function& function, ir::Value sweep, const CompletePhi& complete);
  ir::ValueMap<uint8_t> live_;
  std::vector<ir::Value> behind_;
};

}  // namespace shaderd
