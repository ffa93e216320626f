#include "interpreter/pixel_inputs.h"

namespace shaderd::interpreter {
namespace {

// One channel's value at three corners, if it does not come from the vertices.
std::optional<std::array<Real, 3>> substitute(const Primitive& primitive, InputControl control,
                                              unsigned channel, bool upper) {
  // The four are 0000, 0001, 1110 and 1111.
  const auto constant = [&](uint32_t choice) {
    const Real value = bit(choice, channel == 3 ? 0 : 1);
    return std::array{value, value, value};
  };
  const bool is_sprite = upper ? control.upper_half_is_point_coordinate() : control.is_point_coordinate();
  if (is_sprite && primitive.corners.size() == 1)
    return channel < 2 ? std::array<Real, 3>{0, Real(channel == 0), Real(channel == 1)} : constant(1);
  if (!control.takes_default() && !(upper && control.upper_half_takes_default())) return std::nullopt;
  return constant(upper ? control.upper_default_value() : control.default_value());
}

Interpolant interpolant_of(const Primitive& primitive, InputControl control, unsigned channel) {
  std::array<uint32_t, 3> words{};
  for (size_t corner = 0; corner < 3; ++corner) {
    const Vertex& vertex =
        control.is_flat() ? *primitive.provoking : *primitive.corners[corner % primitive.corners.size()];
    if (const auto found = vertex.parameters.find(control.parameter()); found != vertex.parameters.end())
      words[corner] = found->second[channel];
  }
  // Custom interpolation takes no differences.
  const auto plane = [&](FloatFormat format, unsigned shift) {
    const auto given = [&](size_t corner) {
      return format.decode(uint64_t(field(words[corner], shift, format.width())));
    };
    const auto [first, second, third] = substitute(primitive, control, channel, shift != 0)
                                            .value_or(std::array{given(0), given(1), given(2)});
    if (control.is_flat()) return std::array<Real, 3>{0, 0, first};
    return control.is_custom() ? std::array{second, third, first}
                               : std::array{second - first, third - first, first};
  };

  Interpolant interpolant{.halves = {plane(kF16, 0), plane(kF16, 16)}};
  const std::array whole = plane(kF32, 0);
  for (size_t i = 0; i < 3; ++i) {
    interpolant.words[i] = uint32_t(control.has_halves() ? pair(kF16.encode(interpolant.halves[0][i]),
                                                                kF16.encode(interpolant.halves[1][i]))
                                                         : kF32.encode(whole[i]));
  }
  // A vertex's own word may be an integer, which has to keep all its bits.
  if (substitute(primitive, control, channel, false) ||
      (control.has_halves() && substitute(primitive, control, channel, true)))
    return interpolant;
  interpolant.words[2] = words[0];
  if (control.is_custom()) interpolant.words = {words[1], words[2], words[0]};
  return interpolant;
}

}  // namespace

Attributes attributes_of(const Primitive& primitive, const PixelState& state) {
  Attributes attributes;
  for (uint32_t number = 0; number < kPixelAttributes; ++number) {
    if (number >= state.input_count && !primitive.provoking->parameters.contains(number)) continue;
    for (unsigned channel = 0; channel < 4; ++channel)
      attributes[number][channel] = interpolant_of(primitive, state.input(number), channel);
  }
  return attributes;
}

void pass_pixel_vgprs(Wave& wave, unsigned lane, const Fragment& fragment, const Primitive& primitive,
                      const Raster& raster, unsigned samples) {
  const PixelState& state = wave.program.shader.pixel;
  const auto within = [&](ScreenPoint location) {
    return ScreenPoint{fragment.pixel[0] + location[0], fragment.pixel[1] + location[1]};
  };
  const ScreenPoint centre = within({0.5, 0.5}), sample = within(sample_locations(samples)[fragment.sample]);
  const bool partly_covered = fragment.coverage != 0 && fragment.coverage != ones(samples);
  const ScreenPoint centroid =
      partly_covered ? within(sample_locations(samples)[std::countr_zero(fragment.coverage)]) : centre;
  const ScreenPoint position = state.position_at_sample ? sample : centre;

  unsigned input = 0, next = 0;
  const auto pass_words = [&](std::initializer_list<uint32_t> words) {
    for (const uint32_t word : words) {
      if (bit(state.input_addr & state.input_ena, input)) wave.vgpr(next, lane) = word;
      next += bit(state.input_addr, input);
    }
    ++input;
  };
  const auto pass = [&](auto... values) { pass_words({uint32_t(kF32.encode(values))...}); };
  const std::array at{raster.at(sample), raster.at(centre), raster.at(centroid)};
  for (const Varyings& here : at) pass(here.perspective[1], here.perspective[2]);
  pass(at[1].perspective[1] * at[1].inverse_w, at[1].perspective[2] * at[1].inverse_w, at[1].inverse_w);
  for (const Varyings& here : at) pass(here.linear[1], here.linear[2]);
  pass(0);  // line stipple
  const Varyings& here = at[state.position_at_sample ? 0 : 1];
  for (const Real value : {position[0], position[1], here.depth, 1 / here.inverse_w}) pass(value);
  state.front_face_all_bits ? pass_words({raster.is_front()}) : pass(raster.is_front() ? 1 : -1);
  pass_words({uint32_t(primitive.corners.size() - 1) | fragment.sample << 8 | primitive.layer << 16});
  pass_words({fragment.coverage});
  pass_words({fragment.pixel[0] | fragment.pixel[1] << 16});
}

}  // namespace shaderd::interpreter
