#include "common/wire/pixel.h"

#include <algorithm>

#include "shaderd/v1/result.pb.h"

namespace shaderd::wire {
namespace {

InputControl read_input(const v1::PixelInput& input) {
  if (input.has_control()) return {input.control()};
  return {input.parameter() | (input.flat() ? InputControl::kFlat : 0)};
}

ColorTarget read_target(const v1::ColorTarget& message) {
  ColorTarget target{.number_class = static_cast<NumberClass>(message.numbers()),
                     .skipped_locations = static_cast<uint8_t>(message.skipped_locations())};
  std::copy_n(message.channels().begin(), std::min(message.channels_size(), 4), target.channels.begin());
  return target;
}

}  // namespace

PixelState from_proto(const v1::PixelState& message) {
  PixelState state{
      .input_addr = message.input_addr(),
      .input_ena = message.input_ena(),
      .input_count = std::min<uint32_t>(message.inputs_size(), kPixelAttributes),
      .color_format = message.color_format(),
      .front_face_all_bits = message.front_face_all_bits(),
      .dual_source = message.dual_source(),
      .primitive = static_cast<PixelState::Primitive>(message.primitive()),
      .per_sample = message.per_sample(),
      .position_at_sample = message.position_at_sample(),
      .vertex_clip_distances = message.vertex_clip_distances(),
      .vertex_cull_distances = message.vertex_cull_distances(),
  };
  if (message.has_shader_control()) state.shader_control = {message.shader_control()};
  std::transform(message.inputs().begin(), message.inputs().begin() + state.input_count, state.inputs.begin(),
                 read_input);
  const int targets = std::min<int>(message.targets_size(), kColorTargets);
  std::transform(message.targets().begin(), message.targets().begin() + targets, state.targets.begin(),
                 read_target);
  return state;
}

void to_proto(const PixelState& state, v1::PixelState& out) {
  out.Clear();
  out.set_input_addr(state.input_addr);
  out.set_input_ena(state.input_ena);
  for (uint32_t attribute = 0; attribute < std::min(state.input_count, kPixelAttributes); ++attribute)
    out.add_inputs()->set_control(state.inputs[attribute].bits);
  out.set_color_format(state.color_format);
  out.set_front_face_all_bits(state.front_face_all_bits);
  out.set_shader_control(state.shader_control.bits);
  // A target that gets no export changes nothing, and so makes no new key.
  for (uint32_t index = 0; index < kColorTargets && state.color_format >> 4 * index != 0; ++index) {
    const ColorTarget& target = state.targets[index];
    v1::ColorTarget& added = *out.add_targets();
    added.set_numbers(static_cast<v1::ColorTarget::Numbers>(target.number_class));
    added.mutable_channels()->Assign(target.channels.begin(), target.channels.end());
    added.set_skipped_locations(target.skipped_locations);
  }
  out.set_dual_source(state.dual_source);
  out.set_primitive(static_cast<v1::PixelState::Primitive>(state.primitive));
  out.set_per_sample(state.per_sample);
  out.set_position_at_sample(state.position_at_sample);
  out.set_vertex_clip_distances(state.vertex_clip_distances);
  out.set_vertex_cull_distances(state.vertex_cull_distances);
}

PixelEffects from_proto(const v1::PixelEffects& message) {
  return {
      .color_mask = message.color_mask(),
      .dual_source = message.dual_source(),
      .kills = message.kills(),
      .writes_depth = message.writes_depth(),
      .writes_stencil = message.writes_stencil(),
      .writes_sample_mask = message.writes_sample_mask(),
      .early_tests = message.early_tests(),
      .per_sample = message.per_sample(),
  };
}

void to_proto(const PixelEffects& effects, v1::PixelEffects& out) {
  out.set_color_mask(effects.color_mask);
  out.set_dual_source(effects.dual_source);
  out.set_kills(effects.kills);
  out.set_writes_depth(effects.writes_depth);
  out.set_writes_stencil(effects.writes_stencil);
  out.set_writes_sample_mask(effects.writes_sample_mask);
  out.set_early_tests(effects.early_tests);
  out.set_per_sample(effects.per_sample);
}

}  // namespace shaderd::wire
