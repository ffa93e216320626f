#pragma once

#include <memory>

#include "recompiler/cfg/scaffold.h"
#include "recompiler/ir/stage.h"
#include "recompiler/lift/lifter.h"
#include "recompiler/lift/stages/group_shape.h"

namespace shaderd {

// What is known of a program's dealings with the fixed-function hardware.
struct StageFacts {
  HostStage host_stage = HostStage::Compute;
  // Bit n is set if some instruction exports or interpolates parameter n.
  uint32_t parameters = 0;
  // The targets that several instructions of a pixel shader export to.
  uint32_t repeated_targets = 0;
  bool writes_memory = true;  // or may, LDS included
  // Whether some wave of a group may have to wait for another.
  bool waves_meet = false;
  bool waves_take_turns = false;  // see lift/turns.h
  // Whether a compute shader would do something in a wave that holds no thread, which then has to end at
  // once.
  bool ends_empty_waves = false;
  // Whether it depends on lanes that the host does not launch, as a reduction with all of EXEC set does.
  bool whole_wave_mode = false;
  bool folds_launched_lanes = false;  // it has reductions or scans, which need no others
  bool helpers_write = false;         // to memory, which the host's helper invocations cannot
  // Why a graphics program needs its whole group, which only a mesh shader or a pass has. Or nothing.
  std::string_view group_reason;

  uint32_t patch_lanes = 0;  // those that run for each patch of a hull program

  // Of a program that runs in groups.
  std::optional<GroupShape> group;
  BlockId closing_block = kNoBlock;  // where the waves meet once all have ended
  uint32_t group_words = 0;          // see ir::GroupWord
  bool geometry_is_assumed = false;
  bool primitives_route = false;  // their export has a second word, with a layer and a viewport
};

// The stage that the request alone calls for. It may fill in what the request leaves to it.
StageFacts choose_host_stage(ShaderInfo& shader);
// For a program that has proved to need its whole group.
StageFacts choose_mesh_shader(ShaderInfo& shader, std::string_view reason);

Scaffold scaffold_for(const StageFacts& stage);
Scaffold mesh_scaffold();
Scaffold hull_pass_scaffold();
Scaffold empty_wave_scaffold();

// The start of a program. `code` is all of it.
struct StageEntry {
  Lifter& lifter;
  ShaderInfo& shader;
  std::span<const Instruction> code;
  StageFacts& facts;
};

// Lifts the instructions whose meaning depends on the stage. Making one gives the registers the values that a
// wave starts with.
class StageLifter {
 public:
  explicit StageLifter(const StageEntry& entry)
      : lifter_(entry.lifter), b_(entry.lifter.b), shader_(entry.shader), facts_(entry.facts) {}
  virtual ~StageLifter() = default;

  // These two refuse by default.
  virtual void lift_export(const Instruction& inst);
  virtual void lift_interpolation(const Instruction& inst);
  // Messages go to the geometry engine or interrupt the CPU, so most have no listener.
  virtual void lift_message(const Instruction& /*inst*/) {}
  virtual void lift_barrier() { b_.group_barrier(); }
  // At each s_endpgm.
  virtual void leave() {}
  // Fills one of the scaffold's blocks, and returns its condition if it branches.
  virtual ir::Value lift_scaffold(BlockId /*block*/) { return {}; }

  // Of a compute shader, EXEC at entry.
  virtual ir::Value starting_lanes() const { return {}; }
  // Of a program that runs in groups, its vertex and its instance index.
  virtual std::array<ir::Value, 2> draw_indices() const { return {}; }

 protected:
  // Puts the user data in its SGPRs, and returns the number of the next one.
  uint32_t pass_user_data();
  Lifter& lifter_;
  ir::Builder& b_;
  const ShaderInfo& shader_;
  StageFacts& facts_;
};

std::unique_ptr<StageLifter> enter_stage(const StageEntry& entry);
std::unique_ptr<StageLifter> enter_compute(const StageEntry& entry);
std::unique_ptr<StageLifter> enter_vertex(const StageEntry& entry);  // or domain
std::unique_ptr<StageLifter> enter_hull(const StageEntry& entry);
std::unique_ptr<StageLifter> enter_hull_pass(const StageEntry& entry);
std::unique_ptr<StageLifter> enter_mesh(const StageEntry& entry);
std::unique_ptr<StageLifter> enter_pixel(const StageEntry& entry);

}  // namespace shaderd
