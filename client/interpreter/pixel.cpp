#include "interpreter/pixel.h"

#include <cmath>

#include "interpreter/pixel_inputs.h"
#include "interpreter/scheduler.h"
#include "shaderd/v1/case.pb.h"

namespace shaderd::interpreter {
namespace {

constexpr unsigned kDepthTarget = 8;
constexpr uint32_t kPixelLdsBytes = 16 << 10;
// The bits of SPI_PS_INPUT_ENA that interpolate at the sample.
constexpr uint32_t kSampleInputs = 0x11;

const Export& export_of(const Wave& wave, unsigned target, unsigned lane) {
  static constexpr Export kNothing;
  const auto found = wave.exports.find(target);
  return found == wave.exports.end() ? kNothing : found->second[lane];
}

// What an export gives its attachment.
Output output_of(const Export& sent, ExportFormat kind, const ColorTarget& target, const Format& attachment) {
  using enum Format::Numbers;
  constexpr std::array kPairs{Float, Unorm, Snorm, Uint, Sint};
  Colour exported;
  unsigned channels = sent.channels;
  if (sent.compressed) {
    const size_t index = static_cast<size_t>(kind) - static_cast<size_t>(ExportFormat::Float16);
    const Format pairs{{16, 16, 16, 16}, kPairs[index < kPairs.size() ? index : 0]};
    exported = pairs.decode(sent.words[0] | Int{sent.words[1]} << 32);
  } else {
    for (unsigned i = 0; i < 4; ++i) exported[i] = attachment.from_register(sent.words[i], 32);
  }
  if (kind == ExportFormat::RA32 && bit(channels, 1)) {
    exported[3] = exported[1];
    channels |= 8;
  }
  channels &= kind == ExportFormat::R32    ? 1
              : kind == ExportFormat::RG32 ? 3
              : kind == ExportFormat::RA32 ? 9
                                           : 15;

  Output output;
  for (unsigned i = 0; i < 4; ++i) {
    const unsigned from = target.channels[i];
    output.colour[i] = bit(channels, from) ? exported[from] : from == 3;
    output.channels |= bit(channels, from) << i;
  }
  return output;
}

class PixelStage {
 public:
  PixelStage(Machine& machine, Program* program, const v1::Draw& draw, const Primitive& primitive,
             Framebuffer& framebuffer)
      : machine_(machine),
        program_(program),
        draw_(draw),
        primitive_(primitive),
        framebuffer_(framebuffer),
        raster_(machine, draw, primitive, framebuffer.size()),
        state_(program ? program->shader.pixel : PixelState{}) {}

  // A wave has quads of one primitive. How many is left to the hardware.
  void run() {
    for (const Quad& quad : raster_.quads()) add_fragments(quad);
    if (fragments_.empty() || !program_) return;
    attributes_ = std::make_shared<Attributes>(attributes_of(primitive_, state_));
    const Choices& choices = machine_.choices();
    const size_t quads = program_->shader.wave_size / 4;
    const size_t lanes =
        4 * (choices.order == Choices::Order::Shuffled ? 1 + choices.seed % (quads - 1) : quads);
    const auto fragments_of = [&](uint64_t number) {
      return std::span(fragments_)
          .subspan(number * lanes, std::min(lanes, fragments_.size() - number * lanes));
    };
    run_groups(
        machine_, (fragments_.size() + lanes - 1) / lanes,
        [&](uint64_t number) { return launch(fragments_of(number)); },
        [&](uint64_t number, const Group& group) {
          const std::span fragments = fragments_of(number);
          for (unsigned lane = 0; lane < fragments.size(); ++lane)
            merge(*group.waves[0], lane, fragments[lane]);
        });
  }

 private:
  bool tests_early() const {
    const ShaderControl control = state_.shader_control;
    const bool decides = control.kills() || control.exports_depth() || control.exports_stencil() ||
                         control.exports_sample_mask() || control.runs_when_hidden() ||
                         draw_.alpha_to_coverage();
    return !program_ || control.forces_early_tests() || (control.prefers_early_tests() && !decides);
  }

  // Returns the samples that pass.
  uint32_t test(const Fragment& fragment, std::optional<Real> depth, std::optional<uint32_t> stencil,
                const Author& author) {
    uint32_t passed = 0;
    for (uint32_t sample = 0; sample < framebuffer_.samples(); ++sample) {
      if (!bit(fragment.coverage, sample)) continue;
      const auto [x, y] = sample_locations(framebuffer_.samples())[sample];
      const Real own = depth ? *depth : raster_.at({fragment.pixel[0] + x, fragment.pixel[1] + y}).depth;
      passed |= framebuffer_.test({fragment.pixel, primitive_.layer, sample}, own, stencil, author) << sample;
    }
    return passed;
  }

  Thread thread_of(const Fragment& fragment) const {
    return {{}, fragment.pixel, primitive_.origin.vertex, primitive_.origin.instance};
  }

  void add_fragments(const Quad& quad) {
    const bool per_sample = state_.per_sample || (state_.input_ena & kSampleInputs) != 0;
    for (uint32_t sample = 0; sample < (per_sample ? framebuffer_.samples() : 1); ++sample) {
      std::array<Fragment, 4> four;
      for (unsigned place = 0; place < 4; ++place) {
        Fragment& fragment = four[place] = {quad.pixel(place),
                                            quad.coverage[place] & (per_sample ? 1U << sample : ~0U), sample};
        if (tests_early())
          fragment.coverage = test(fragment, {}, {}, {.stage = Stage::Pixel, .thread = thread_of(fragment)});
      }
      if (std::ranges::any_of(four, &Fragment::coverage))
        fragments_.insert(fragments_.end(), four.begin(), four.end());
    }
  }

  // User data is followed by the primitive mask. EXEC starts with the covered pixels only.
  std::unique_ptr<Group> launch(std::span<const Fragment> fragments) const {
    auto group = std::make_unique<Group>(machine_, kPixelLdsBytes);
    Wave& wave = Wave::launch(machine_, *program_, *group);
    const unsigned next = program_->shader.user_data_base + program_->shader.user_data_count;
    wave.set_sgpr(next, 0);
    if (program_->shader.scratch_bytes != 0) wave.set_sgpr(next + 1, 0);
    wave.attributes = attributes_;
    uint64_t covered = 0;
    for (unsigned lane = 0; lane < fragments.size(); ++lane) {
      covered |= uint64_t{fragments[lane].coverage != 0} << lane;
      wave.threads[lane] = thread_of(fragments[lane]);
      pass_pixel_vgprs(wave, lane, fragments[lane], primitive_, raster_, framebuffer_.samples());
    }
    wave.set_exec(covered);
    return group;
  }

  Output output(const Wave& wave, unsigned lane, uint32_t number, const Format& attachment) const {
    const uint32_t described = state_.dual_source ? 0 : number;
    const ExportFormat own = state_.format_of(number);
    return output_of(export_of(wave, number, lane),
                     own != ExportFormat::None ? own : state_.format_of(described), state_.targets[described],
                     attachment);
  }

  // MRTZ has the depth, the stencil, the sample mask and an alpha, or compressed only the middle two.
  uint32_t test_late(const Wave& wave, unsigned lane, Fragment fragment) {
    const ShaderControl control = state_.shader_control;
    const Export& sent = export_of(wave, kDepthTarget, lane);
    if (control.exports_sample_mask() && bit(sent.channels, 2))
      fragment.coverage &= sent.words[sent.compressed ? 1 : 2];
    if (draw_.alpha_to_coverage()) {
      const Real alpha = !sent.compressed && bit(sent.channels, 3)
                             ? kF32.decode(sent.words[3])
                             : output(wave, lane, 0, {{32}, Format::Numbers::Float}).colour[3];
      const Real share = alpha > 0 && alpha < 1 ? machine_.estimate(alpha * framebuffer_.samples(), 0.5)
                                                : (alpha >= 1) * framebuffer_.samples();
      fragment.coverage &= uint32_t(ones(unsigned(std::round(share))));
    }
    if (tests_early()) return fragment.coverage;
    std::optional<Real> depth;
    std::optional<uint32_t> stencil;
    if (control.exports_depth() && !sent.compressed && bit(sent.channels, 0))
      depth = kF32.decode(sent.words[0]);
    if (control.exports_stencil() && bit(sent.channels, 1))
      stencil = sent.compressed ? sent.words[0] >> 16 : sent.words[1];
    return test(fragment, depth, stencil, {Stage::Pixel, sent.pc, 0, lane, wave.threads[lane]});
  }

  void merge(const Wave& wave, unsigned lane, const Fragment& fragment) {
    if (fragment.coverage == 0 || (state_.shader_control.kills() && !bit(wave.valid_pixels, lane))) return;
    const uint32_t coverage = test_late(wave, lane, fragment);
    for (uint32_t number = 0; number < (state_.dual_source ? 1 : kColorTargets); ++number) {
      const Export& sent = export_of(wave, number, lane);
      const Format* attachment = framebuffer_.format(state_.location_of(number));
      if (sent.channels == 0 || !attachment || state_.format_of(number) == ExportFormat::None) continue;
      const Output first = output(wave, lane, number, *attachment);
      const Colour second = state_.dual_source ? output(wave, lane, 1, *attachment).colour : Colour{};
      for (uint32_t sample = 0; sample < framebuffer_.samples(); ++sample) {
        if (bit(coverage, sample))
          framebuffer_.write(state_.location_of(number), {fragment.pixel, primitive_.layer, sample}, first,
                             second, {Stage::Pixel, sent.pc, 0, lane, wave.threads[lane]});
      }
    }
  }

  Machine& machine_;
  Program* program_;
  const v1::Draw& draw_;
  const Primitive& primitive_;
  Framebuffer& framebuffer_;
  const Raster raster_;
  const PixelState state_;
  std::vector<Fragment> fragments_;  // quad after quad
  std::shared_ptr<const Attributes> attributes_;
};

}  // namespace

void draw_primitive(Machine& machine, Program* program, const v1::Draw& draw, const Primitive& primitive,
                    Framebuffer& framebuffer) {
  if (primitive.layer < framebuffer.layers())
    PixelStage(machine, program, draw, primitive, framebuffer).run();
}

}  // namespace shaderd::interpreter
