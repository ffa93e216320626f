#pragma once

#include <vector>

#include "recompiler/ir/function.h"

namespace shaderd {

// Finds the values that an effect or a branch depends on. Dead code is removed by not copying the rest.
class Liveness {
 public:
  // `roots` are live too.
  const ir::ValueMap<uint8_t>& find(const ir::Function& function, std::span<const ir::Value> roots = {});

 private:
  void follow(const ir::Function& function, ir::Value sweep);
  ir::ValueMap<uint8_t> live_;
  std::vector<ir::Value> behind_;
};

}  // namespace shaderd
