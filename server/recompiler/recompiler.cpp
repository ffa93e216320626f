#include "recompiler/recompiler.h"

#include "common/plan_machine.h"
#include "recompiler/cfg/listing.h"
#include "recompiler/ir/printer.h"
#include "recompiler/ir/verifier.h"
#include "recompiler/lift/lift.h"
#include "recompiler/passes/demand.h"
#include "recompiler/passes/jumps.h"
#include "recompiler/passes/liveness.h"
#include "recompiler/passes/masks.h"
#include "recompiler/passes/specialise.h"
#include "recompiler/passes/trivial_phis.h"
#include "recompiler/resources/resource_lowering.h"
#include "recompiler/resources/tracking.h"
#include "recompiler/spirv/writer.h"
#include "recompiler/stages/compute.h"
#include "recompiler/waves/full_wave.h"
#include "recompiler/waves/lockstep.h"
#include "recompiler/waves/pooled_atomics.h"
#include "recompiler/waves/wave_model.h"

namespace shaderd {
namespace {

// Each round finds the code behind one more indirect jump on some path.
constexpr int kMaxDiscoveryRounds = 256;
constexpr size_t kInstructionsOfLargeShader = 8192;

// Names the running pass for the observer and for errors, and checks and dumps what it leaves.
class Passes {
 public:
  Passes(Observer& observer, int first_number) : observer_(observer), number_(first_number) {}

  void begin(std::string_view name) {
    name_ = name;
    observer_.begin_pass(name);
  }

  void end(const ir::Function& function) {
    if (observer_.wants_dumps())
      observer_.dump(fmt::format("{:02}-{}.ir", number_++, name_), print(function));
    if (observer_.wants_verification()) verify(function);
  }

  void end(const Structure& structure, const ir::Function& function) {
    if (observer_.wants_verification()) verify(structure, function);
  }

  template <typename Body>
  auto run(Body body) -> Result<decltype(body())> {
    try {
      return body();
    } catch (Refusal& refusal) {
      refusal.error.pass = name_;
      return std::move(refusal.error);
    }
  }

 private:
  Observer& observer_;
  std::string_view name_;
  int number_;
};

}  // namespace

struct Recompiler::State {
  Plan analyse(const DrawInputs& draw, GuestMemory& memory, Observer& observer, Passes& passes);
  Plan analyse_for_draw(const DrawInputs& draw, GuestMemory& memory, Observer& observer, Passes& passes);
  void lift_all_code(const DrawInputs& draw, GuestMemory& memory, Observer& observer, Passes& passes);
  void simplify(Passes& passes);
  void restore_lockstep();
  const LaneDemand& find_demand(const ir::Function& function, std::span<const ir::Value> roots = {});
  Variant specialise(std::span<const uint32_t> specialisation, const HostInfo& host, Passes& passes);
  const ir::Function& lower_program(Lowering& lowering, Passes& passes);
  const ir::Function& generate(Lowering& lowering, Passes& passes);

  // A pass keeps its memory for the next job, unless that is enough to be worth leaving to the next pass.
  bool is_large() const { return program.instructions().size() >= kInstructionsOfLargeShader; }

  // What analysis leaves for specialisation.
  bool analysed = false;
  ShaderInfo shader;
  std::unique_ptr<GuestStage> stage;
  Program program;
  ir::Function wave;
  Resources resources;
  PooledAtomics pooled_atomics;
  WaveAnalysis wave_analysis;
  std::string lane_observer;

  // The rest only keeps its memory.
  ir::Function scratch;
  ir::Function expanded;
  RewriteMemory rewriting;
  Lifter lifter{rewriting.builder};
  std::vector<ir::Value> jump_indices;
  JumpGuards guards;
  std::vector<ir::Value> guarded;
  PlanMachine machine;
  PlanMachine::Log machine_log;
  TrivialPhis trivial_phis;
  MaskRecovery masks;
  LaneDemand demand;
  Liveness liveness;
  Lockstep lockstep;
  Uniformity uniformity;
  Structure structure;
  spirv::Writer writer;
};

Plan Recompiler::State::analyse(const DrawInputs& draw, GuestMemory& memory, Observer& observer,
                                Passes& passes) {
  for (auto next = make_stage(shader); next; next = stage->replacement(shader)) {
    stage = std::move(next);
    lift_all_code(draw, memory, observer, passes);
  }

  passes.begin("masks");
  masks.run(scratch, lifter.scalar_tests());
  if (is_large()) masks = {};
  passes.end(scratch);

  simplify(passes);

  passes.begin("resources");
  stage->before_tracking(wave);
  Plan plan =
      track_resources(wave, shader, liveness.find(wave, guarded), guards.values, guards.code, resources);
  stage->after_tracking(wave, plan, resources);
  passes.end(wave);

  passes.begin("waves");
  if (shader.stage == Stage::Compute) pooled_atomics.spread(wave, liveness, uniformity);
  lane_observer = stage->lane_observer();
  if (stage->shares_memory()) restore_lockstep();
  if (lane_observer.empty()) lane_observer = wave_analysis.find_observer(wave);
  if (is_large()) {
    lockstep = {};
    wave_analysis.forget_proofs();
  }
  passes.end(wave);
  return plan;
}

void Recompiler::State::restore_lockstep() {
  lockstep.plan(wave, liveness, shader);
  if (shader.stage == Stage::Compute && lockstep.needs_whole_waves()) {
    // If they are needed anyway, their own barriers are the cheaper.
    lane_observer = wave_analysis.find_observer(wave);
    if (lane_observer.empty()) lockstep.plan_for_lone_lanes();
  }
  lockstep.add_barriers(wave);
}

// Inert V#s are rare and costly to allow for, so only a draw that has one gets code that does.
Plan Recompiler::State::analyse_for_draw(const DrawInputs& draw, GuestMemory& memory, Observer& observer,
                                         Passes& passes) {
  lifter.tests_for_inert_buffers = false;
  Plan plan = analyse(draw, memory, observer, passes);
  machine_log.clear();
  if (!machine.start(plan, draw, memory, machine_log) || machine.suits_inert_buffers(plan)) return plan;
  lifter.tests_for_inert_buffers = true;
  return analyse(draw, memory, observer, passes);
}

void Recompiler::State::lift_all_code(const DrawInputs& draw, GuestMemory& memory, Observer& observer,
                                      Passes& passes) {
  JumpTargets targets;
  for (int round = 0;; ++round) {
    passes.begin("decode");
    if (round == kMaxDiscoveryRounds)
      refuse(ErrorCode::LimitExceeded, "over {} indirect jumps follow one another", round);
    program.discover(shader, targets, memory, stage->scaffold());

    passes.begin("lift");
    scratch.reset(program.graph(), shader.wave_size);
    rewriting.builder.begin(scratch);
    lift(shader, program, *stage, lifter, jump_indices);
    if (is_large()) lifter.variables() = {};
    trivial_phis.remove(scratch);
    if (is_large()) trivial_phis = {};

    if (resolve_jumps({shader, draw, memory, program, jump_indices}, scratch, targets, guards)) break;
  }
  if (observer.wants_dumps()) {
    observer.dump("code.s", list_code(program, shader.wave_size));
    observer.dump("cfg.dot", draw_graph(program, shader.wave_size));
  }
  passes.end(scratch);
}

void Recompiler::State::simplify(Passes& passes) {
  passes.begin("simplify");
  stage->before_simplifying(scratch);
  guarded.clear();
  for (const Guard& guard : guards.values) guarded.push_back(guard.value);
  Simplifier simplifier(scratch, find_demand(scratch, guarded).live(), wave, rewriting);
  simplifier.run();

  // A jump that has turned out unreachable needs no guard.
  for (Guard& guard : guards.values) guard.value = simplifier.operand(guard.value);
  std::erase_if(guards.values, [](const Guard& guard) { return !guard.value; });
  for (ir::Value& value : guarded) value = simplifier.operand(value);
  if (is_large()) demand = {};
  passes.end(wave);
}

const LaneDemand& Recompiler::State::find_demand(const ir::Function& function,
                                                 std::span<const ir::Value> roots) {
  demand.find(function, roots, stage->host_stages().front() == HostStage::Fragment);
  return demand;
}

Variant Recompiler::State::specialise(std::span<const uint32_t> specialisation, const HostInfo& host,
                                      Passes& passes) {
  passes.begin("specialise");
  if (!analysed) refuse(ErrorCode::Internal, "there is no analysed shader to specialise");
  if (shader.stage == Stage::Compute)
    pooled_atomics.keep_pooled(wave, adds_lane_to_addresses(resources, specialisation));
  Variant variant;
  const auto add_module = [&](HostStage host_stage, auto make_function) {
    Lowering lowering{{.shader = shader, .host = host, .variant = variant, .stage = host_stage},
                      rewriting.builder,
                      specialisation};
    stage->begin_module(lowering);
    const ir::Function& function = (this->*make_function)(lowering, passes);

    passes.begin("structurise");
    structure.build(function);
    passes.end(structure, function);

    passes.begin("spirv");
    std::vector<uint32_t> module = writer.write(function, structure, *stage, lowering);
    if (!variant.spirv.empty()) return variant.further_modules.push_back({host_stage, std::move(module)});
    variant.host_stage = host_stage;
    variant.spirv = std::move(module);
  };
  for (const HostStage host_stage : stage->host_stages()) add_module(host_stage, &State::lower_program);
  for (const HostStage host_stage : stage->generated_stages({shader, host, variant}))
    add_module(host_stage, &State::generate);
  return variant;
}

const ir::Function& Recompiler::State::lower_program(Lowering& lowering, Passes& passes) {
  if (!lowering.variant.spirv.empty()) passes.begin("specialise");
  const SpecialiseInputs inputs{wave, resources, *stage, lowering};
  const ir::Function* result = &scratch;

  const std::string_view reason = reason_for_whole_waves(lane_observer, resources, lowering);
  if (reason.empty()) {
    specialise_lane(inputs, wave_analysis, scratch, rewriting);
  } else {
    lowering.variant.wave_model_reason = reason;
    stage->choose_wave_model(lowering, lifter.relays);
    specialise_wave(inputs, find_demand(wave), scratch, rewriting);
    stage->after_lowering(scratch, lowering);
    passes.end(scratch);

    passes.begin("lanes");
    uniformity.find(scratch);
    expand_lanes(scratch, liveness.find(scratch), uniformity, lowering, expanded, rewriting);
    result = &expanded;
  }
  passes.end(*result);
  return *result;
}

const ir::Function& Recompiler::State::generate(Lowering& lowering, Passes& passes) {
  passes.begin("generate");
  scratch.reset(Graph::one_block(), shader.wave_size);
  lowering.b.begin(scratch);
  stage->generate(lowering);
  passes.end(scratch);
  return scratch;
}

Recompiler::Recompiler() : state_(std::make_unique<State>()) {}
Recompiler::~Recompiler() = default;

Result<Plan> Recompiler::analyse(const ShaderInfo& shader, const DrawInputs& draw, GuestMemory& memory,
                                 Observer& observer) {
  state_->analysed = false;
  state_->shader = shader;
  Passes passes(observer, 1);
  Result<Plan> plan = passes.run([&] { return state_->analyse_for_draw(draw, memory, observer, passes); });
  state_->analysed = static_cast<bool>(plan);
  return plan;
}

Result<Variant> Recompiler::specialise(std::span<const uint32_t> specialisation, const HostInfo& host,
                                       Observer& observer) {
  Passes passes(observer, 11);
  return passes.run([&] { return state_->specialise(specialisation, host, passes); });
}

}  // namespace shaderd
