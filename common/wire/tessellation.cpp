#include "common/wire/tessellation.h"

#include "shaderd/v1/request.pb.h"

namespace shaderd::wire {
namespace {

template <typename T>
void set_unless_zero(T& field, T value) {
  if (value != 0) field = value;
}

}  // namespace

Tessellator from_proto(const v1::Tessellator& message) {
  Tessellator tessellator{static_cast<Tessellator::Domain>(message.domain()),
                          static_cast<Tessellator::Partitioning>(message.partitioning()),
                          static_cast<Tessellator::Topology>(message.topology())};
  set_unless_zero(tessellator.min_level, message.min_level());
  set_unless_zero(tessellator.max_level, message.max_level());
  return tessellator;
}

void to_proto(const Tessellator& tessellator, v1::Tessellator& out) {
  out.set_domain(static_cast<v1::Tessellator::Domain>(tessellator.domain));
  out.set_partitioning(static_cast<v1::Tessellator::Partitioning>(tessellator.partitioning));
  out.set_topology(static_cast<v1::Tessellator::Topology>(tessellator.topology));
  out.set_min_level(tessellator.min_level);
  out.set_max_level(tessellator.max_level);
}

HullState from_proto(const v1::HullState& message) {
  HullState state{.input_control_points = message.input_control_points(),
                  .output_control_points = message.output_control_points(),
                  .lds_bytes = message.lds_bytes()};
  set_unless_zero(state.patches_per_group, message.patches_per_group());
  set_unless_zero(state.off_chip_bytes, message.off_chip_bytes());
  return state;
}

void to_proto(const HullState& state, v1::HullState& out) {
  out.set_input_control_points(state.input_control_points);
  out.set_output_control_points(state.output_control_points);
  out.set_patches_per_group(state.patches_per_group);
  out.set_lds_bytes(state.lds_bytes);
  out.set_off_chip_bytes(state.off_chip_bytes);
}

TessellationLimits from_proto(const v1::TessellationLimits& message) {
  TessellationLimits limits;
  set_unless_zero(limits.max_level, message.max_level());
  set_unless_zero(limits.max_patch_size, message.max_patch_size());
  set_unless_zero(limits.max_output_components, message.max_output_components());
  return limits;
}

void to_proto(const TessellationLimits& limits, v1::TessellationLimits& out) {
  out.set_max_level(limits.max_level);
  out.set_max_patch_size(limits.max_patch_size);
  out.set_max_output_components(limits.max_output_components);
}

PatchMemory from_proto(const v1::PatchMemory& message) {
  return {message.patches_per_slot(), message.slot_bytes()};
}

void to_proto(const PatchMemory& memory, v1::PatchMemory& out) {
  out.set_patches_per_slot(memory.patches_per_slot);
  out.set_slot_bytes(memory.slot_bytes);
}

}  // namespace shaderd::wire
