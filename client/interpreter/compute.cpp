#include "interpreter/compute.h"

#include "interpreter/scheduler.h"

namespace shaderd::interpreter {
namespace {

using Triple = std::array<uint32_t, 3>;

Triple split(uint64_t index, const Triple& size) {
  return {uint32_t(index % size[0]), uint32_t(index / size[0] % size[1]),
          uint32_t(index / size[0] / size[1])};
}

// In a dispatch that counts threads, the last groups lack some.
bool has_thread(const Program& program, const Triple& group, uint32_t index) {
  const ComputeState& state = program.shader.compute;
  const Triple local = split(index, state.group_size);
  for (unsigned axis = 0; state.partial_groups && axis < 3; ++axis) {
    if (uint64_t{group[axis]} * state.group_size[axis] + local[axis] >= program.inputs.dispatch_threads[axis])
      return false;
  }
  return index < state.threads();
}

void pass_system_sgprs(Wave& wave, const Triple& id) {
  const ShaderInfo& shader = wave.program.shader;
  unsigned next = shader.user_data_base + shader.user_data_count;
  for (unsigned axis = 0; axis < 3; ++axis) {
    if (shader.compute.group_id_enabled[axis]) wave.set_sgpr(next++, id[axis]);
  }
  const uint32_t index = wave.index_in_group;
  if (shader.compute.group_size_enabled)
    wave.set_sgpr(next++,
                  uint32_t(wave.group.waves.size()) | index << 6 | index << 20 | uint32_t{index == 0} << 31);
  if (shader.scratch_bytes != 0) wave.set_sgpr(next, 0);
}

// A wave that would hold no thread is not launched.
std::unique_ptr<Group> launch_compute_group(Machine& machine, Program& program, const Triple& id) {
  const ShaderInfo& shader = program.shader;
  auto group = std::make_unique<Group>(machine, shader.compute.lds_bytes);
  for (uint32_t first = 0; first < shader.compute.threads(); first += shader.wave_size) {
    uint64_t lanes = 0;
    for (unsigned lane = 0; lane < shader.wave_size; ++lane)
      lanes |= uint64_t{has_thread(program, id, first + lane)} << lane;
    if (lanes == 0) continue;
    Wave& wave = Wave::launch(machine, program, *group);
    wave.set_exec(lanes);
    wave.threads.fill({.group = id});
    // No measurement says what the lanes of a partial group that have no thread get.
    for (unsigned lane = 0; lane < std::min(shader.wave_size, shader.compute.threads() - first); ++lane) {
      if (!bit(lanes, lane) && machine.choices().garbage) continue;
      const Triple local = split(first + lane, shader.compute.group_size);
      for (unsigned axis = 0; axis < 3; ++axis) wave.vgpr(axis, lane) = local[axis];
    }
  }
  for (const std::unique_ptr<Wave>& wave : group->waves) pass_system_sgprs(*wave, id);
  return group;
}

}  // namespace

void dispatch(Machine& machine, Program& program, const Triple& groups) {
  const auto count = uint64_t(saturate(Int{groups[0]} * groups[1] * groups[2], 64, false));
  run_groups(machine, count,
             [&](uint64_t number) { return launch_compute_group(machine, program, split(number, groups)); });
}

}  // namespace shaderd::interpreter
