#pragma once

#include "recompiler/lift/lifter.h"
#include "recompiler/lift/stages/group_shape.h"

namespace shaderd {

// The geometry engine's work for one group: it finds the group's primitives in the draw, and gives each wave
// the registers that describe them. Every wave does all of that for itself, so none waits for another.
//
// A position counts the draw's vertices or indices. A run is the positions from one restart to the next.
class PrimitiveAssembly {
 public:
  // The stage variables that it takes, from `first_variable`.
  static constexpr uint32_t kVariables = 3;

  // In the entry block.
  PrimitiveAssembly(Lifter& lifter, const GroupShape& shape, uint32_t first_variable);

  // The body of a loop that looks for restarts before the group. Returns whether to go round again.
  ir::Value scan();
  // Sets s2, s3 and v0 to v8. Returns whether the group has any primitive.
  ir::Value launch();
  // The group's own counts, as M0 has them for GS_ALLOC_REQ.
  ir::Value counts() const { return counts_; }

 private:
  enum Variable : uint32_t { kScanPosition, kRunStart, kEarlierPrimitives };

  // Up to kScanWidth positions. Bit n of a mask stands for `first` plus n.
  struct Stretch {
    ir::Value first;
    ir::Value run_start;  // of the run that `first` lies in
    ir::Value restarts;
    ir::Value ends;  // of primitives
  };

  struct Primitive {
    ir::Value window;
    ir::Value run_start;
  };

  ir::Value word(LaunchWord which) { return b_.launch_word({static_cast<uint32_t>(which)}); }
  ir::Value get(Variable name) { return lifter_.stage_variable(first_variable_ + name); }
  void set(Variable name, ir::Value value) { lifter_.set_stage_variable(first_variable_ + name, value); }

  void describe_indices();
  ir::Value index_at(ir::Value position, ir::Value lanes);
  ir::Value restarts_at(ir::Value position, ir::Value lanes);
  Stretch read_stretch(ir::Value first, ir::Value length, ir::Value run_start);
  ir::Value run_start_after(const Stretch& stretch, ir::Value restarts);
  ir::Value run_start_at(const Stretch& stretch, ir::Value bit);

  Primitive primitive(ir::Value number);
  ir::Value position_of(const Primitive& primitive, ir::Value corner);
  ir::Value ends_run(const Primitive& primitive);
  ir::Value slot_of(ir::Value number, uint32_t corner);

  void pass_counts(ir::Value vertices, ir::Value primitives);
  void pass_primitive(ir::Value thread);
  void pass_vertex(ir::Value thread, ir::Value vertices);

  Lifter& lifter_;
  ir::Builder& b_;
  const GeometryState& state_;
  const GroupShape& shape_;
  uint32_t first_variable_;

  ir::Value group_;   // in the whole draw
  ir::Value repeat_;  // below GroupShape::repeats
  ir::Value part_;    // which of its instance's groups it is, repeats aside
  ir::Value instance_;
  // The positions at which a primitive of this group may end.
  ir::Value first_end_;
  ir::Value ends_;
  Stretch own_;
  ir::Value counts_;

  ir::Value indices_;
  ir::Value index_mask_;
};

}  // namespace shaderd
