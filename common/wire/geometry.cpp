#include "common/wire/geometry.h"

#include "common/guest_memory.h"
#include "shaderd/v1/geometry.pb.h"

namespace shaderd::wire {
namespace {

void read_unless_zero(uint32_t value, uint32_t& out) {
  if (value != 0) out = value;
}

}  // namespace

GeometryState from_proto(const v1::GeometryState& message) {
  GeometryState state;
  state.launch = static_cast<GeometryState::Launch>(message.launch());
  if (message.topology() != v1::GeometryState::TOPOLOGY_UNSPECIFIED)
    state.topology = static_cast<GeometryState::Topology>(message.topology());
  state.output = static_cast<MeshOutput>(message.output());
  state.primitive_restart = message.primitive_restart();
  state.last_vertex_provokes = message.last_vertex_provokes();
  read_unless_zero(message.vertices_per_group(), state.vertices_per_group);
  read_unless_zero(message.primitives_per_group(), state.primitives_per_group);
  read_unless_zero(message.invocations(), state.invocations);
  read_unless_zero(message.amplification(), state.amplification);
  state.max_output_vertices = message.max_output_vertices();
  state.max_output_primitives = message.max_output_primitives();
  read_unless_zero(message.item_size(), state.item_size);
  state.lds_bytes = message.lds_bytes();
  state.ignores_primitive_id = message.ignores_primitive_id();
  state.force_mesh_shader = message.force_mesh_shader();
  return state;
}

void to_proto(const GeometryState& state, v1::GeometryState& out) {
  out.set_launch(static_cast<v1::GeometryState::Launch>(state.launch));
  out.set_topology(static_cast<v1::GeometryState::Topology>(state.topology));
  out.set_output(static_cast<v1::GeometryState::Output>(state.output));
  out.set_primitive_restart(state.primitive_restart);
  out.set_last_vertex_provokes(state.last_vertex_provokes);
  out.set_vertices_per_group(state.vertices_per_group);
  out.set_primitives_per_group(state.primitives_per_group);
  out.set_invocations(state.invocations);
  out.set_amplification(state.amplification);
  out.set_max_output_vertices(state.max_output_vertices);
  out.set_max_output_primitives(state.max_output_primitives);
  out.set_item_size(state.item_size);
  out.set_lds_bytes(state.lds_bytes);
  out.set_ignores_primitive_id(state.ignores_primitive_id);
  out.set_force_mesh_shader(state.force_mesh_shader);
}

DrawRange from_proto(const v1::DrawRange& message) {
  return {
      .count = message.count(),
      .instance_count = message.instance_count(),
      .index_address = message.index_address() & kAddressMask,
      .index_bytes = message.index_bytes(),
      .restart_index = message.restart_index(),
      .base_vertex = message.base_vertex(),
      .base_instance = message.base_instance(),
  };
}

void to_proto(const DrawRange& range, v1::DrawRange& out) {
  out.set_count(range.count);
  out.set_instance_count(range.instance_count);
  out.set_index_address(range.index_address);
  out.set_index_bytes(range.index_bytes);
  out.set_restart_index(range.restart_index);
  out.set_base_vertex(range.base_vertex);
  out.set_base_instance(range.base_instance);
}

MeshLimits from_proto(const v1::MeshLimits& message) {
  MeshLimits limits;
  read_unless_zero(message.max_invocations(), limits.max_invocations);
  read_unless_zero(message.max_shared_bytes(), limits.max_shared_bytes);
  read_unless_zero(message.max_output_vertices(), limits.max_output_vertices);
  read_unless_zero(message.max_output_primitives(), limits.max_output_primitives);
  read_unless_zero(message.max_output_components(), limits.max_output_components);
  read_unless_zero(message.max_output_bytes(), limits.max_output_bytes);
  read_unless_zero(message.vertex_granularity(), limits.vertex_granularity);
  read_unless_zero(message.primitive_granularity(), limits.primitive_granularity);
  return limits;
}

void to_proto(const MeshLimits& limits, v1::MeshLimits& out) {
  out.set_max_invocations(limits.max_invocations);
  out.set_max_shared_bytes(limits.max_shared_bytes);
  out.set_max_output_vertices(limits.max_output_vertices);
  out.set_max_output_primitives(limits.max_output_primitives);
  out.set_max_output_components(limits.max_output_components);
  out.set_max_output_bytes(limits.max_output_bytes);
  out.set_vertex_granularity(limits.vertex_granularity);
  out.set_primitive_granularity(limits.primitive_granularity);
}

MeshLaunch from_proto(const v1::MeshLaunch& message) {
  return {message.first_vertices(), message.further_vertices(), message.repeats(),
          static_cast<MeshOutput>(message.output()), message.reason()};
}

void to_proto(const MeshLaunch& launch, v1::MeshLaunch& out) {
  out.set_first_vertices(launch.first_vertices);
  out.set_further_vertices(launch.further_vertices);
  out.set_repeats(launch.repeats);
  out.set_output(static_cast<v1::GeometryState::Output>(launch.output));
  out.set_reason(launch.reason);
}

}  // namespace shaderd::wire
