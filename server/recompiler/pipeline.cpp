#include "recompiler/pipeline.h"

#include "common/buffer_descriptor.h"
#include "common/evaluator.h"
#include "recompiler/analysis/convergence.h"
#include "recompiler/analysis/missing_lanes.h"
#include "recompiler/analysis/patch_branches.h"
#include "recompiler/cfg/listing.h"
#include "recompiler/lower/if_else.h"
#include "recompiler/lower/lanes/barrier_rounds.h"
#include "recompiler/lower/lanes/expand.h"
#include "recompiler/lower/lanes/quads.h"
#include "recompiler/lower/lanes/wave_model.h"
#include "recompiler/lower/loop_limit.h"
#include "recompiler/opt/code_tables.h"
#include "recompiler/opt/cube_directions.h"
#include "recompiler/opt/helper_lanes.h"
#include "recompiler/opt/interpolants.h"
#include "recompiler/opt/launched_folds.h"
#include "recompiler/opt/lds_gaps.h"
#include "recompiler/opt/local_branches.h"
#include "recompiler/opt/lockstep.h"
#include "recompiler/opt/loop_masks.h"
#include "recompiler/opt/masks.h"
#include "recompiler/opt/patch_constants.h"
#include "recompiler/opt/patch_memory.h"
#include "recompiler/opt/quads.h"
#include "recompiler/opt/reductions.h"
#include "recompiler/opt/rejoined_masks.h"
#include "recompiler/opt/simplify.h"
#include "recompiler/opt/trivial_phis.h"
#include "recompiler/opt/uniform_votes.h"
#include "recompiler/plan/overlap.h"
#include "recompiler/plan/scratch.h"
#include "recompiler/plan/tracking.h"
#include "recompiler/spirv/writer.h"
#include "recompiler/stages/vertex_relay.h"

namespace shaderd {
namespace {

using ir::Phase;
using enum HostStage;

// Each round finds the code behind one more indirect jump on some path.
constexpr int kMaxDiscoveryRounds = 256;
// A guess that spares the function most of its growing.
constexpr size_t kValuesPerInstruction = 4;

constexpr auto kAlways = [](const auto& /*job*/) { return true; };

template <HostStage... kStages>
bool in(const AnalysisJob& job) {
  return ((job.shader.stage.host_stage == kStages) || ...);
}

bool tessellates(const AnalysisJob& job) {
  return job.shader.info.stage == Stage::Hull || job.shader.info.stage == Stage::Domain;
}

bool has_scratch(const AnalysisJob& job) { return job.shader.info.scratch_bytes != 0; }

bool is_program(const ModuleJob& job) { return !job.lowering.is_companion; }

void decode(AnalysisJob& job) {
  job.program = Program(job.shader.info, job.targets, job.memory, scaffold_for(job.shader.stage));
}

void lift_program(AnalysisJob& job) {
  AnalysedShader& shader = job.shader;
  shader.graph = job.program.graph();
  job.function = ir::Function(shader.graph, shader.info.wave_size,
                              kValuesPerInstruction * job.program.instructions().size() + 128);
  job.lifted = lift(job.program, shader.info, shader.stage, job.tests_for_inert_buffers, job.function);
  if (shader.info.debug_info) shader.listing = list_code(job.program, shader.info.wave_size);
}

void follow_jumps(AnalysisJob& job) {
  const JumpInputs inputs{job.shader.info, job.draw, job.memory, job.program, job.lifted.jump_indices};
  job.start_over = !resolve_jumps(inputs, job.function, job.targets, job.guards);
  if (job.start_over && ++job.discovery_rounds == kMaxDiscoveryRounds)
    refuse(ErrorCode::LimitExceeded, "over {} indirect jumps follow one another", kMaxDiscoveryRounds);
}

void become_mesh_shader(AnalysisJob& job) {
  job.shader.stage = choose_mesh_shader(job.shader.info, job.shader.stage.group_reason);
  job.targets.clear();
  job.discovery_rounds = 0;
  job.start_over = true;
}

void find_vertex_inputs(AnalysisJob& job) {
  const VertexState& state = job.shader.info.vertex;
  job.shader.indices = DrawIndices(job.shader.info);
  if (state.fetch) job.shader.fetches = find_vertex_fetches(job.function, *state.fetch, job.shader.indices);
  job.shader.indices.replace(job.function);
}

void confirm_vertex_inputs(AnalysisJob& job) {
  AnalysedShader& shader = job.shader;
  confirm_vertex_fetches(job.function, shader.fetches, shader.plan, shader.resources);
  if (!shader.info.vertex.indirect) shader.resources.user_data_read |= shader.indices.user_data_read();
}

void place_patch_memory(AnalysisJob& job) {
  if (in<Compute, Mesh>(job)) return place_group_rings(job.function, job.shader.info);
  if (in<TessellationEvaluation>(job)) return place_domain_memory(job.function);
  AnalysedShader& shader = job.shader;
  const uint32_t lanes = shader.stage.patch_lanes;
  shader.patch_memory = place_hull_memory(job.function, shader.info, lanes);
  // GPUs run several patches together, and one hangs at a barrier that only some of them reach. A single
  // invocation needs none.
  shader.patch_invocations =
      branches_by_patch(job.function, lanes) ? 1 : std::min(lanes, HullState::kMaxControlPoints);
  shader.lane_observer = "the threads of a patch share memory";
}

bool may_lack_lanes(const AnalysisJob& job) {
  const ShaderInfo& info = job.shader.info;
  if (in<Compute>(job))
    return info.compute.partial_groups && info.waves_in_group() > 1 && !job.shader.stage.ends_empty_waves;
  return in<Fragment, Vertex, TessellationEvaluation>(job);
}

void find_missing_lanes(AnalysisJob& job) {
  StageFacts& stage = job.shader.stage;
  if (in<Compute>(job)) {
    job.start_over = stage.ends_empty_waves = empty_wave_may_write(job.function, job.lifted.starting_lanes);
  } else if (in<Fragment>(job)) {
    // Until scratch memory is told from buffers, a helper's stores are presumed to be its spills.
    stage.helpers_write = stage.writes_memory && (!has_scratch(job) || job.helpers_write_buffers) &&
                          helper_may_write(job.function);
    stage.whole_wave_mode =
        stage.helpers_write || needs_unlaunched_pixels(job.function, job.lifted.moving_lanes);
    if (stage.helpers_write) job.shader.lane_observer = "a helper lane may write memory";
  } else {
    stage.whole_wave_mode = needs_unlaunched_vertices(job.function, job.lifted.moving_lanes);
  }
}

void place_lds(AnalysisJob& job) {
  StageFacts& stage = job.shader.stage;
  job.shader.pixel_lds = place_pixel_lds(job.function, stage.whole_wave_mode ? job.shader.info.wave_size : 4);
  if (!job.shader.pixel_lds.is_replicated) return;
  stage.whole_wave_mode = true;
  job.shader.lane_observer = "pixels share LDS";
}

void find_loaded_scratch(AnalysisJob& job) {
  Evaluator evaluator;
  evaluator.run(job.shader.plan, job.draw, job.memory);
  use_scratch_for_resources(job.function, job.shader.plan, evaluator.mistaken_resources());
  for (const uint32_t index : evaluator.mistaken_resources())
    job.shader.resources.entries[index].use = job.shader.plan.resources[index].use;
  if (in<Fragment>(job) && !job.helpers_write_buffers)
    job.start_over = job.helpers_write_buffers = helper_may_write(job.function);
}

bool is_reloaded(const Resources::Entry& entry) {
  return entry.use.kind == ResourceKind::ScalarBuffer && entry.is_accessed_by_lanes;
}

// One run of the plan shows both whether this draw has an inert V#, and whether its descriptors overlap.
void suit_buffers(AnalysisJob& job) {
  Plan& plan = job.shader.plan;
  if (job.shader.resources.may_decode_inert_buffer) {
    job.start_over = !std::exchange(job.tests_for_inert_buffers, true);
    // The code then tests on every draw, which leaves nothing to guard.
    for (PlanResource& resource : plan.resources) {
      if (resource.use.kind == ResourceKind::Buffer) resource.use.flags &= ~kBufferTestedForInert;
    }
    if (job.start_over) return;
  }
  Overlaps& overlaps = job.shader.resources.overlaps = {};
  if (job.shader.stage.writes_memory && !in<TessellationControl>(job))
    overlaps = guard_against_overlap(job.function, plan, job.shader.info.stage);
  const auto is_guarded = [](const PlanResource& resource) {
    return (resource.use.flags &
            (kTakenAsApart | (is_buffer(resource.use.kind) ? kBufferTakenAsLive : 0U))) != 0;
  };
  if (std::ranges::none_of(plan.resources, is_guarded)) return;
  Evaluator evaluator;
  if (evaluator.run(plan, job.draw, job.memory) != Evaluation::GuardFailed) return;
  if (const Overlaps found = evaluator.overlaps(); found.buffers || found.images || found.constants) {
    allow_overlap(plan, found);
    // One V# may serve the scalar cache, and loads that pass it by.
    const bool reloads_constants =
        found.constants && std::ranges::any_of(job.shader.resources.entries, is_reloaded);
    overlaps.buffers |= found.buffers || reloads_constants;
    overlaps.images = found.images;
    overlaps.constants |= found.constants;
  } else {
    job.start_over = !std::exchange(job.tests_for_inert_buffers, true);
  }
}

bool samples_images(const AnalysisJob& job) {
  return std::ranges::any_of(job.shader.plan.resources, [](const PlanResource& resource) {
    return resource.use.kind == ResourceKind::Sampler;
  });
}

bool stores_to_images(const AnalysisJob& job) {
  return std::ranges::any_of(job.shader.plan.resources, [](const PlanResource& resource) {
    return resource.use.kind == ResourceKind::Image &&
           (resource.use.flags & (kImageStored | kImageAtomic)) != 0;
  });
}

bool may_aggregate_atomics(const AnalysisJob& job) {
  return in<Compute, Vertex, Fragment>(job) && job.shader.stage.writes_memory;
}

bool lanes_may_run_alone(AnalysisJob& job) {
  job.shader.lane_observer = find_lane_observer(job.function, job.shader.lone_lane);
  return job.shader.lane_observer.empty();
}

void spread_atomics(AnalysisJob& job) {
  job.shader.aggregated_atomics = spread_aggregated_atomics(job.function, job.shader.stage.host_stage, [&] {
    return find_lane_observer(job.function, job.shader.lone_lane).empty();
  });
}

bool has_no_guards(const AnalysisJob& job) { return job.guards.values.empty(); }

bool has_votes_to_settle(const AnalysisJob& job) {
  return in<Fragment>(job) && !job.shader.stage.whole_wave_mode;
}

void simplify_function(AnalysisJob& job) {
  simplify(job.function, job.guards, LaneDemand::helpers_in(job.shader.stage.host_stage));
}

bool has_masks_to_rejoin(const AnalysisJob& job) {
  if (!has_no_guards(job)) return false;
  ir::Function trial = job.function;
  return rejoin_masks(trial);
}

// A lane by itself sees through most masks. So only a shader that needs more starts over to tidy them.
void look_for_observer(AnalysisJob& job) {
  if ((lanes_may_run_alone(job) && !job.shader.barriers_diverge()) || job.is_second_try) return;
  if (!has_votes_to_settle(job) && !has_masks_to_rejoin(job)) return;
  job.start_over = job.is_second_try = true;
  job.shader.lane_observer.clear();
}

void put_barriers_back(AnalysisJob& job) {
  AnalysedShader& shader = job.shader;
  // Nothing but a look at another lane tells which vertices share a wave.
  const bool has_waves =
      !in<Vertex, TessellationEvaluation>(job) || !shader.lane_observer.empty() || !lanes_may_run_alone(job);
  if (!has_waves) return;
  const bool waits_freely = !shader.barriers_diverge() && !shader.stage.waves_take_turns;
  job.lockstep_barriers = restore_lockstep(
      job.function, shader.info,
      {shader.resources.overlaps, in<Compute, Mesh, TessellationControl>(job) && waits_freely},
      [&] { return lanes_may_run_alone(job); });
}

bool has_lds_for_larger_groups(const AnalysisJob& job) {
  return job.shader.stage.group && job.shader.info.compute.lds_bytes != 0;
}

bool folds_may_suffice(const AnalysisJob& job) {
  const AnalysedShader& shader = job.shader;
  return in<Fragment>(job) && !shader.lane_observer.empty() && shader.stage.whole_wave_mode &&
         !shader.stage.helpers_write && !shader.pixel_lds.is_replicated;
}

bool keeps_waves(const ModuleJob& job) {
  return is_program(job) && job.lowering.variant.wave_model != WaveModel::OneLane;
}

bool needs_barrier_rounds(const ModuleJob& job) {
  return is_program(job) && job.shader.barriers_diverge() && !job.lowering.has_early_exits;
}

void choose_waves(ModuleJob& job) {
  const AnalysedShader& shader = job.shader;
  choose_wave_model(shader.lane_observer, shader.stage, shader.resources, job.lowering);
  allow_early_exits(shader.barrier_flow, job.lowering);
}

bool adds_lanes(const ModuleJob& job) {
  return adds_lane_to_addresses(job.shader.resources, job.lowering.specialisation);
}

void drop_idle_arms(ModuleJob& job) {
  const AnalysedShader& shader = job.shader;
  std::optional<ir::Function> aggregated;
  if (!shader.aggregated_atomics.empty() && adds_lanes(job)) {
    aggregated = shader.function;
    restore(shader.aggregated_atomics, *aggregated);
  }
  job.function = simplify_for_wave(aggregated ? *aggregated : shader.function,
                                   LaneDemand::helpers_in(job.lowering.stage));
}

// The proof takes loads from one address to give one value, which a V# that adds the lane does not.
bool may_branch_locally(const ModuleJob& job) {
  return keeps_waves(job) && !job.shader.stage.whole_wave_mode && !needs_barrier_rounds(job) &&
         !job.lowering.host.force_full_wave && !adds_lanes(job);
}

void localise(ModuleJob& job) {
  localise_branches(job.function, job.lowering.stage == Fragment && job.lowering.has(Quirk::LoopInHelpers));
}

void specialise_program(ModuleJob& job) {
  const AnalysedShader& shader = job.shader;
  job.function = specialise(keeps_waves(job) ? job.function : shader.function, shader.resources,
                            shader.lone_lane, job.backend, job.lowering);
}

void generate_companion(ModuleJob& job) {
  job.function = ir::Function(job.backend.graph(), job.shader.info.wave_size);
  job.lowering.b.begin(job.function);
  job.backend.generate(job.lowering);
}

}  // namespace

// Every pass, in order. docs/internals.md explains the problem that each one solves.
const Pipeline& pipeline() {
  using A = AnalysisJob;
  using M = ModuleJob;
  // clang-format off
  static const Pipeline kPipeline{{
    {"decode", kAlways, {}, decode},
    {"lift", kAlways, Phase::Lifted, lift_program},
    // Before jumps, whose addresses come through phis.
    {"phis", [](const A& job) { return job.function.has_phis(); }, Phase::Lifted, [](A& job) { remove_trivial_phis(job.function); }},
    // These three may start over: with more code, in groups, and with the bases of an indirect draw.
    {"jumps", [](const A& job) { return !job.program.jumps().empty(); }, Phase::Lifted, follow_jumps},
    {"mesh", [](const A& job) { return !job.shader.stage.group_reason.empty() && !in<Compute, Mesh>(job); }, {},
     become_mesh_shader},
    {"draw_bases", [](const A& job) { return job.shader.info.vertex.indirect && in<Compute, Mesh>(job); }, {},
     [](A& job) { job.start_over = find_base_sgprs(job.function, job.lifted.draw_indices, job.shader.info); }},

    // These leave copies and dead integers behind, which simplify drops.
    {"masks", kAlways, Phase::Lifted,
     [](A& job) { recover_masks(job.function, job.lifted.scalar_tests, in<Compute, Mesh>(job)); }},
    {"loop_masks", [](const A& job) { return job.function.has_phis() && has_no_guards(job); }, Phase::Lifted,
     [](A& job) { restore_masks_after_loops(job.function); }},
    // It may start over too, with an exit for waves that hold no thread.
    {"missing_lanes", may_lack_lanes, {}, find_missing_lanes},
    {"patch_constants", in<TessellationControl>, Phase::Lifted, [](A& job) {
       job.shader.stage.patch_lanes = fold_patch_constants(job.function, job.shader.info.hull.threads_per_patch());
     }},
    {"simplify", kAlways, Phase::Simplified, simplify_function},
    {"rejoined_masks", [](const A& job) { return job.is_second_try && has_no_guards(job); }, Phase::Simplified,
     [](A& job) { if (rejoin_masks(job.function)) simplify_function(job); }},

    // These follow values back to user data, which resources turns into words of the draw's data.
    {"barriers", [](const A& job) { return job.shader.stage.waves_meet; }, {},
     [](A& job) { job.shader.barrier_flow = find_barrier_flow(job.function); }},
    {"vertex_inputs", in<Vertex, TessellationControl>, Phase::Simplified, find_vertex_inputs},
    {"pixel_lds", in<Fragment>, Phase::Simplified, place_lds},
    {"patch_memory", tessellates, Phase::Simplified, place_patch_memory},
    {"code_tables", has_no_guards, Phase::Simplified, [](A& job) { bind_code_tables(job.function, job.shader.info); }},
    {"built_scratch", has_scratch, Phase::Simplified, [](A& job) { use_scratch_for_built_buffers(job.function, job.shader.info); }},
    {"resources", kAlways, Phase::Planned, [](A& job) {
       job.shader.plan = track_resources(job.function, job.shader.info, job.guards, job.shader.resources);
     }},
    {"attributes", in<Vertex, TessellationControl>, Phase::Planned, confirm_vertex_inputs},
    {"loaded_scratch", has_scratch, Phase::Planned, find_loaded_scratch},
    // Inert V#s and overlaps are rare and costly to allow for, so only a draw that has them gets code that does.
    {"buffers", kAlways, {}, suit_buffers},
    {"reloads", stores_to_images, Phase::Planned, [](A& job) { reload_through_storage_views(job.function, job.shader.plan); }},

    {"cube_directions", samples_images, Phase::Planned, [](A& job) { recover_cube_directions(job.function); }},

    // Each of these removes a reason to need whole waves, or gives a lone lane what its wave gave it.
    {"interpolants", in<Fragment>, Phase::Planned, [](A& job) { recover_interpolants(job.function); }},
    {"uniform_votes", [](const A& job) { return job.is_second_try && has_votes_to_settle(job); }, Phase::Planned,
     [](A& job) { settle_uniform_votes(job.function); }},
    {"helper_lanes", in<Fragment>, Phase::Planned, [](A& job) { release_helper_lanes(job.function); }},
    {"quads", in<Fragment>, Phase::Planned, [](A& job) { keep_quads_together(job.function); }},
    {"atomics", may_aggregate_atomics, Phase::Planned, spread_atomics},
    {"lockstep", [](const A& job) { return job.shader.stage.writes_memory; }, Phase::Planned, put_barriers_back},
    {"lds_gaps", has_lds_for_larger_groups, Phase::Planned, [](A& job) { close_lds_gaps(job.function, job.shader.info); }},
    // After every change, since what it finds holds for the function as it stands.
    {"waves", [](const A& job) { return job.shader.lane_observer.empty(); }, {}, look_for_observer},
    {"wave_barriers", [](const A& job) { return in<Compute, Mesh>(job) && !job.shader.lane_observer.empty(); }, Phase::Planned,
     [](A& job) { narrow_to_waves(job.lockstep_barriers, job.function); }},
    {"reductions", [](const A& job) { return !job.shader.lane_observer.empty(); }, Phase::Planned,
     [](A& job) { recover_reductions(job.function); }},
    {"launched_folds", folds_may_suffice, Phase::Planned, [](A& job) {
       job.shader.stage.folds_launched_lanes = confine_folds_to_launched_lanes(job.function);
       job.shader.stage.whole_wave_mode = !job.shader.stage.folds_launched_lanes;
     }},
  }, {
    {"wave_model", is_program, {}, choose_waves},
    {"idle_arms", keeps_waves, Phase::Planned, drop_idle_arms},
    {"local_branches", may_branch_locally, Phase::Planned, localise},
    {"specialise", is_program, Phase::Specialised, specialise_program},
    // Before lanes, since it adds a LaneId.
    {"relay", [](const M& job) { return is_program(job) && job.lowering.stage == TessellationControl; },
     Phase::Specialised, [](M& job) { relay_vertex_inputs(job.function, job.lowering); }},
    {"lanes", keeps_waves, Phase::Host,
     [](M& job) { job.function = expand_lanes(job.function, job.lowering, job.shader.stage.helpers_write); }},
    {"derivatives", [](const M& job) { return job.lowering.stage == Fragment; }, Phase::Host,
     [](M& job) { quads::spell_out_repeated_derivatives(job.function, job.lowering); }},
    {"loop_limit", [](const M& job) { return is_program(job) && job.lowering.host.loop_limit != 0; }, Phase::Host,
     [](M& job) { limit_loops(job.function, job.lowering.host.loop_limit); }},
    {"if_else", [](const M& job) { return is_program(job) && !needs_barrier_rounds(job); }, Phase::Host,
     [](M& job) { recover_if_else(job.function, job.own_graph.emplace()); }},
    // Last, since its graph hides the program's loops.
    {"barrier_rounds", needs_barrier_rounds, Phase::Host,
     [](M& job) { job.function = meet_at_one_barrier(job.function, job.shader.stage.closing_block, job.own_graph.emplace()); }},
    {"generate", [](const M& job) { return !is_program(job); }, Phase::Host, generate_companion},
    {"structurise", kAlways, Phase::Host, [](M& job) { job.structure.build(job.function); }},
    {"spirv", kAlways, {}, [](M& job) {
       job.spirv = spirv::write_module(job.function, job.structure, job.backend, job.lowering, job.shader.listing);
     }},
  }};
  // clang-format on
  return kPipeline;
}

}  // namespace shaderd
