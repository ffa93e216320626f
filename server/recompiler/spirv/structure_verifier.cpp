#include "recompiler/ir/verifier.h"
#include "recompiler/spirv/structure.h"

namespace shaderd {

// The nodes of a SPIR-V loop construct lie between its header and its merge.
void verify(const Structure& structure, const ir::Function& function) {
  struct Construct {
    BlockId loop = kNoBlock;
    Structure::NodeId merge = Structure::kNoNode;
    ir::Value convergent;
    bool absorbs_loop = false;
  };
  Vector<Construct> open(1);
  for (const Structure::NodeId id : structure.order()) {
    if (id == open.back().merge) {
      const Construct closed = open.back();
      open.pop_back();
      expect(!closed.convergent || !closed.absorbs_loop, ir::Rule::KeepsInnerLoops, function, closed.loop,
             closed.convergent);
      if (closed.convergent) open.back().convergent = closed.convergent;
    }
    const Structure::Node& node = structure.node(id);
    if (node.loop != kNoBlock) open.push_back({node.loop, node.merge});
    if (node.body == kNoBlock) continue;

    Construct& around = open.back();
    const bool belongs = function.graph().loop_contains(around.loop, node.body);
    around.absorbs_loop |= belongs && function.graph()[node.body].loop != around.loop;
    for (const ir::Value value : function.body(node.body)) {
      if (!function[value].is(ir::kConvergent)) continue;
      expect(belongs, ir::Rule::ReconvergesFirst, function, node.body, value);
      around.convergent = value;
    }
  }
}

}  // namespace shaderd
