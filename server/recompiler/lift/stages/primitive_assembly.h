#pragma once

#include "recompiler/lift/stages/draw_part.h"

namespace shaderd {

// The primitives in a group's part of a draw, and the slots of their vertices. A run is the positions from
// one restart to the next.
class PrimitiveAssembly {
 public:
  // Once the part has been entered.
  PrimitiveAssembly(ir::Builder& b, const GroupShape& shape, DrawPart& part);

  ir::Value primitives() const { return primitives_; }
  ir::Value vertices() const { return vertices_; }
  ir::Value first_primitive_id();
  ir::Value slot_of(ir::Value number, uint32_t corner);
  // A prologue that cannot make an empty EXEC runs spare lanes too, so they get the last vertex.
  ir::Value position_in(ir::Value slot);

 private:
  struct Primitive {
    ir::Value window;
    ir::Value run_start;
  };

  Primitive primitive(ir::Value number);
  ir::Value position_of(const Primitive& primitive, ir::Value corner);
  ir::Value ends_run(const Primitive& primitive);

  ir::Builder& b_;
  const GroupShape& shape_;
  const PrimitivePattern& pattern_;
  DrawPart& part_;
  ir::Value primitives_;
  ir::Value vertices_;
};

// Where the run that follows some restarts begins. Bit n of `restarts` stands for the position `first` plus
// n.
ir::Value run_start_after(ir::Builder& b, ir::Value first, ir::Value restarts, ir::Value if_none);

}  // namespace shaderd
