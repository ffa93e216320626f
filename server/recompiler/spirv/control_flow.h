#pragma once

#include "recompiler/spirv/emitter.h"
#include "recompiler/spirv/operations.h"
#include "recompiler/spirv/structure.h"

namespace shaderd::spirv {

// Writes the blocks of the entry point in the shape that Structure gave them.
class ControlFlow {
 public:
  // The emitter is at the function's first label.
  void write(Emitter& emitter, Operations& operations, const Structure& structure,
             const ir::LiveValues& live);

 private:
  using NodeId = Structure::NodeId;

  struct Phi {
    bool started = false;
    Class as = Class::Uint;
    // The variable that stands in for it, or where its operands' ids start in operands_.
    uint32_t home = 0;
  };

  // A pair in an OpPhi, which a back edge has yet to fill in.
  struct Patch {
    size_t position;
    uint32_t operand;
    NodeId from;
  };

  void assign_labels();
  void demote_stranded_values();
  const Phi& phi_state(ir::Value phi);
  void write_phis(const Structure::Node& node);
  void write_edges(BlockId block);
  void write_exit(const Structure::Node& node);
  Id selector();

  Emitter* e_ = nullptr;
  const Structure* structure_ = nullptr;
  const ir::LiveValues* live_ = nullptr;
  ir::ValueMap<Phi> phis_;
  Vector<Id> operands_;
  Vector<Patch> patches_;
  Vector<Id> labels_;       // zero for a node that simply carries on from the one before it
  Vector<Id> last_labels_;  // an operation may split its node
  Vector<uint32_t> blank_pairs_;
  Vector<std::pair<ir::Value, Id>> defined_;
  Id selector_ = 0;
};

}  // namespace shaderd::spirv
