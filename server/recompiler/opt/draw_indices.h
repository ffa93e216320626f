#pragma once

#include <array>
#include <optional>

#include "common/request.h"
#include "common/variant.h"
#include "recompiler/ir/function.h"
#include "recompiler/ir/stage.h"

namespace shaderd {

// The vertex index and the instance index. The guest's leave out their bases, which the shader adds from
// user data. Vulkan's include them.
class DrawIndices {
 public:
  // If in `lanes` `index` is what the host indexes an attribute with, adds and returns a Word that is one
  // where that is the instance and zero where it is the vertex. The first such index settles the bases.
  ir::Value match(ir::Function& function, ir::Value lanes, ir::Value index);

  // Settles the bases that are still open, and puts the host's indices in place of the guest's.
  void replace(ir::Function& function, bool indirect);

  // Bit n is set if user_data[n] is a base.
  uint64_t user_data_read() const;
  void report(const ShaderInfo& shader, VertexInterface& vertex) const;

 private:
  struct Base {
    bool settled = false;
    std::optional<uint32_t> word;  // of the user data
  };
  using Bases = std::array<Base, ir::kDrawAxes>;

  friend class IndexMatcher;

  Bases bases_;
};

}  // namespace shaderd
