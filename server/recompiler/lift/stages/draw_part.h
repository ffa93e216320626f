#pragma once

#include <optional>

#include "recompiler/ir/pass_memory.h"
#include "recompiler/lift/lifter.h"
#include "recompiler/lift/stages/group_shape.h"
#include "recompiler/lift/stages/index_format.h"

namespace shaderd {

inline pass_memory::List list_for(const ShaderInfo& shader) {
  return shader.stage == Stage::Domain ? pass_memory::kPatches : pass_memory::kDraws;
}

// The part of a draw, or of a tessellated patch, that one group takes. Every wave finds it for itself, so
// none waits for another. A position counts the draw's vertices or indices.
class DrawPart {
 public:
  // The stage variables that it takes, from `first_variable`.
  static constexpr uint32_t kVariables = 2;

  // In the entry block.
  DrawPart(Lifter& lifter, const GroupShape& shape, uint32_t first_variable);
  // The body of a loop that looks for the group's entry. Returns whether to go round again.
  ir::Value search();
  // After that loop. Sets the members below, and the SGPRs that an indirect draw writes.
  void enter();

  ir::Value entry(pass_memory::EntryWord word) const;
  ir::Value checkpoint(pass_memory::CheckpointWord word) const;
  ir::Value restarts_at(ir::Value lanes, ir::Value position);
  // What the guest's register holds for the vertex there.
  ir::Value vertex_at(ir::Value position, bool reads_indices = true);

  const ir::Value group;  // among those of all entries
  ir::Value count;        // of the entry's positions
  ir::Value repeat;       // below GroupShape::repeats
  ir::Value part;         // which of its instance's groups it is, repeats aside
  ir::Value instance;     // as the guest's register has it
  // The positions at which a primitive of this group may end.
  ir::Value first_end;
  ir::Value ends;

 private:
  enum Variable : uint32_t { kFirstCandidate, kCandidates };

  ir::Value word(LaunchWord which) const { return b_.launch_word({static_cast<uint32_t>(which)}); }
  ir::Value get(Variable name) const { return lifter_.stage_variable(first_variable_ + name); }
  void set(Variable name, ir::Value value) { lifter_.set_stage_variable(first_variable_ + name, value); }
  bool has_many_entries() const { return shader_.vertex.indirect || shader_.stage == Stage::Domain; }

  ir::Value place_of_entry(ir::Value number) const;
  ir::Value raw_buffer(ir::Value low, ir::Value high, ir::Value size) const;
  ir::Value load_indices(ir::Value lanes, ir::Value offset) const;
  ir::Value in_index_buffer(ir::Value position) const;
  void share_with_passes() const;
  // Sets `instance` and `part` from a count of the entry's parts.
  void split_instances(ir::Value number);
  void write_indirect_sgprs(ir::Value number);

  Lifter& lifter_;
  ir::Builder& b_;
  const ShaderInfo& shader_;
  const GroupShape& shape_;
  const pass_memory::List list_;
  const uint32_t first_variable_;
  std::optional<IndexFormat> format_;
  ir::Value indices_;
  ir::Value entry_;
};

// How far x is above `over`, or zero.
inline ir::Value excess(ir::Builder& b, ir::Arg x, ir::Arg over) { return b.sub(b.umax(x, over), over); }

}  // namespace shaderd
