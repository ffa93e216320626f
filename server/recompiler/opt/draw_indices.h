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
  DrawIndices() = default;
  // Settles the bases that the request names.
  explicit DrawIndices(const ShaderInfo& shader);

  // If in `lanes` `index` is what the host indexes an attribute with, adds and returns a Word that is one
  // where that is the instance and zero where it is the vertex. The first such index settles the bases.
  ir::Value match(ir::Function& function, ir::Value lanes, ir::Value index);

  // Settles the bases that are still open, and puts the host's indices in place of the guest's.
  void replace(ir::Function& function);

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
  bool indirect_ = false;
};

// For an indirect draw of a program that runs in groups: fills in the bases' SGPRs that the request leaves
// open, from what is added to `indices`. Returns whether it found any.
bool find_base_sgprs(const ir::Function& function, const std::array<ir::Value, 2>& indices,
                     ShaderInfo& shader);

}  // namespace shaderd
