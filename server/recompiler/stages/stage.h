#pragma once

#include <memory>
#include <span>
#include <vector>

#include "common/plan.h"
#include "recompiler/cfg/scaffold.h"
#include "recompiler/lift/lifter.h"
#include "recompiler/passes/lowering.h"

namespace shaderd {

class ResourceLowering;
struct Resources;

namespace spirv {
class Emitter;
class Interface;
class Module;
}  // namespace spirv

// All that one kind of guest program does differently from the others, in the order in which the passes ask
// for it. One instance serves one analysis and all of its variants.
class GuestStage {
 public:
  virtual ~GuestStage() = default;

  // Lifting, which starts again whenever more code turns up.

  virtual Scaffold scaffold() const { return {}; }
  // Gives the registers the values that a wave starts with. `code` is the whole program.
  virtual void enter(Lifter& lifter, std::span<const Instruction> code) = 0;
  // Fills one of the scaffold's blocks, and returns its condition if it branches.
  virtual ir::Value lift_scaffold(Lifter& /*lifter*/, BlockId /*block*/) { return {}; }
  // These two refuse by default.
  virtual void lift_export(Lifter& lifter, const Instruction& inst);
  virtual void lift_interpolation(Lifter& lifter, const Instruction& inst);
  // Messages go to the geometry engine or interrupt the CPU, so most have no listener.
  virtual void lift_message(Lifter& /*lifter*/, const Instruction& /*inst*/) {}
  virtual void lift_barrier(Lifter& lifter) { lifter.b.group_barrier(); }
  // At each s_endpgm.
  virtual void leave(Lifter& /*lifter*/) {}

  // The stage that takes over and lifts the program again, if it has proved too much for this one.
  virtual std::unique_ptr<GuestStage> replacement(ShaderInfo& /*shader*/) const { return nullptr; }

  // Analysis. Each may edit the function.

  virtual void before_simplifying(ir::Function& /*function*/) {}
  virtual void before_tracking(ir::Function& /*function*/) {}
  virtual void after_tracking(ir::Function& /*function*/, Plan& /*plan*/, Resources& /*resources*/) {}

  // Whether lanes may count on lockstep to order their accesses. By default, those of a workgroup may.
  virtual bool shares_memory() const { return has_workgroups(host_stages().front()); }
  // Why no program of this stage can run each lane by itself, or nothing.
  virtual std::string_view lane_observer() const { return {}; }

  // Specialisation. The steps from begin_module() on run for each module, with VariantContext::stage set.

  // The modules that the program becomes. The first is Variant::spirv.
  virtual std::vector<HostStage> host_stages() const = 0;
  // Those that generate() makes from nothing. Asked for when the others are done.
  virtual std::vector<HostStage> generated_stages(const VariantContext& /*context*/) const { return {}; }

  virtual void begin_module(VariantContext& /*context*/) {}
  // Where the one-lane model will not do. By default a workgroup takes the full-wave model, and any other
  // stage the partial one, for which see `relays`.
  virtual void choose_wave_model(VariantContext& context, bool relays) const;
  // Replaces an operation that is flagged kStage. By default it stays, for emit().
  virtual ir::Value lower(Lowering& lowering, ResourceLowering& /*resources*/, const ir::Inst& inst) {
    return lowering.b.emit(inst);
  }
  // May edit what the lowerings have made. The one-lane model does not call it.
  virtual void after_lowering(ir::Function& /*function*/, const VariantContext& /*context*/) {}
  // Fills the one block of a generated module with operations that need no lowering.
  virtual void generate(Lowering& /*lowering*/) {}
  // Writes an operation that is flagged kStage.
  virtual void emit(spirv::Emitter& emitter, spirv::Interface& interface, ir::Value value);
  // Adds execution modes, once the module's functions have been written.
  virtual void declare(spirv::Module& /*module*/, const VariantContext& /*context*/) {}
};

// `shader` outlives the result, which may fill in what the request leaves to it.
std::unique_ptr<GuestStage> make_stage(ShaderInfo& shader);

// Puts the user data in its SGPRs, and returns the number of the next one.
uint32_t pass_user_data(Lifter& lifter);

}  // namespace shaderd
