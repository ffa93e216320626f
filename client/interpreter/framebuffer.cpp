#include "interpreter/framebuffer.h"

#include <cmath>

#include "interpreter/units.h"
#include "shaderd/v1/case.pb.h"

namespace shaderd::interpreter {
namespace {

constexpr uint32_t kLargestSide = 16384;

// `factor` is a VkBlendFactor. The blend constants are zero.
Real blend_factor(uint32_t factor, unsigned channel, const Colour& source, const Colour& second,
                  const Colour& old) {
  constexpr uint32_t kAlphaSaturate = 14, kLast = 18;
  if (factor > kLast)
    fail(ErrorCode::InvalidRequest, "draw.blend has the factor {}; the limit is {}", factor, kLast);
  if (factor == kAlphaSaturate) return channel == 3 ? 1 : std::min(source[3], 1 - old[3]);
  if (factor > kAlphaSaturate) --factor;
  // Each is followed by one minus itself.
  const Real value = std::array<Real, 9>{0, source[channel], old[channel], source[3], old[3], 0,
                                         0, second[channel], second[3]}[factor / 2];
  return factor % 2 == 0 ? value : 1 - value;
}

template <typename Test>
bool passes(const Test& test, Real value, Real stored) {
  return !test.has_compare_op() || holds(static_cast<Predicate>(test.compare_op() & 7), value, stored);
}

}  // namespace

Framebuffer::Framebuffer(Machine& machine, const v1::Draw& draw)
    : machine_(machine), draw_(draw), samples_(std::max(draw.samples(), 1U)) {
  if (!std::has_single_bit(samples_) || samples_ > 8)
    fail(ErrorCode::Unsupported, "the interpreter cannot draw with {} samples", samples_);
  Colour clear{};
  std::copy_n(draw.clear_color().begin(), std::min(draw.clear_color_size(), 4), clear.begin());
  for (const v1::Image& image : draw.targets())
    colours_.push_back(image.format().empty() ? std::nullopt : std::optional(make_target(image, clear)));
  if (draw.has_depth())
    depth_ = make_target(draw.depth().target(), {std::clamp<Real>(draw.depth().clear(), 0, 1)});
  if (draw.has_stencil())
    stencil_ = make_target(draw.stencil().target(), {Real(draw.stencil().clear() & 0xff)});
  if (layers() != 0) return;
  if (draw.viewports().empty())
    fail(ErrorCode::InvalidRequest, "the draw has neither a target nor a viewport");
  const v1::Draw::Viewport& first = draw.viewports(0);
  const auto edge = [](float start, float length) {
    return uint32_t(std::clamp<long>(std::lround(std::max(start, start + length)), 1, kLargestSide));
  };
  size_ = {edge(first.x(), first.width()), edge(first.y(), first.height()), 1};
}

Framebuffer::Target Framebuffer::make_target(const v1::Image& image, const Colour& clear) {
  const std::optional<Format> format = Format::named(image.format());
  if (!format)
    fail(ErrorCode::InvalidRequest, "\"{}\", at {:#x}, is no format for a target", image.format(),
         image.address());
  const std::array own{std::max(image.width(), 1U), std::max(image.height(), 1U),
                       std::max(image.depth(), 1U)};
  if (layers() != 0 && own != size_)
    fail(ErrorCode::InvalidRequest, "the target at {:#x} differs in size from the others", image.address());
  size_ = own;
  const uint64_t bytes = uint64_t{own[0]} * own[1] * own[2] * format->bytes();
  if (std::ranges::max(own) > kLargestSide || machine_.memory.view(image.address(), bytes).size() != bytes)
    fail(ErrorCode::InvalidRequest, "the target at {:#x} is not all in the case's memory", image.address());

  Target target{image.address(), *format, std::vector<uint8_t>(bytes * samples_)};
  Colour rounded = clear;
  for (unsigned i = 0; i < 4; ++i)
    rounded[i] = machine_.estimate(clear[i], format->rounding_error(clear[i], i));
  const Int texel = format->encode(rounded);
  for (size_t at = 0; at < target.samples.size(); at += format->bytes())
    Cell::within(target.samples, at, format->bytes()).store(texel);
  return target;
}

const Format* Framebuffer::format(uint32_t location) const {
  return location < colours_.size() && colours_[location] ? &colours_[location]->format : nullptr;
}

uint64_t Framebuffer::pixel_index(const SamplePlace& place) const {
  return (uint64_t{place.layer} * size_[1] + place.pixel[1]) * size_[0] + place.pixel[0];
}

Cell Framebuffer::cell(Target& target, const SamplePlace& place) const {
  const unsigned bytes = target.format.bytes();
  return Cell::within(target.samples, (pixel_index(place) * samples_ + place.sample) * bytes, bytes);
}

void Framebuffer::store(Target& target, const SamplePlace& place, Colour colour, const Author& author) const {
  for (unsigned i = 0; i < 4; ++i)
    colour[i] = machine_.estimate(colour[i], target.format.rounding_error(colour[i], i));
  cell(target, place).store(target.format.encode(colour));
  const unsigned bytes = target.format.bytes();
  if (Observer* observer = machine_.options.observer)
    observer->stored(author, target.address + pixel_index(place) * bytes, bytes);
}

bool Framebuffer::test(const SamplePlace& place, Real depth, std::optional<uint32_t> stencil,
                       const Author& author) {
  const auto stored = [&](Target& target) { return target.format.decode(cell(target, place).load())[0]; };
  const Real reference = stencil.value_or(draw_.stencil().reference()) & 0xff;
  if (stencil_ && !passes(draw_.stencil(), reference, stored(*stencil_))) return false;
  if (depth_) {
    depth = depth_->format.decode(depth_->format.encode({std::clamp<Real>(depth, 0, 1)}))[0];
    if (!passes(draw_.depth(), depth, stored(*depth_))) return false;
    store(*depth_, place, {depth}, author);
  }
  if (stencil_) store(*stencil_, place, {reference}, author);
  return true;
}

void Framebuffer::write(uint32_t location, const SamplePlace& place, const Output& output,
                        const Colour& second, const Author& author) {
  Target& target = *colours_[location];
  const Format& format = target.format;
  const Colour old = format.decode(cell(target, place).load());
  Colour colour = output.colour;
  if (draw_.has_blend() && !format.is_integer()) {
    const v1::Draw::Blend& blend = draw_.blend();
    Colour source = colour;
    for (Real& value : source)
      value = format.is_normalised() ? std::clamp<Real>(value, -Real(format.is_signed()), 1) : value;
    for (unsigned i = 0; i < 4; ++i) {
      const auto factor = [&](uint32_t kind) { return blend_factor(kind, i, source, second, old); };
      const Real fresh = source[i] * factor(i < 3 ? blend.source_color() : blend.source_alpha());
      const Real kept = old[i] * factor(i < 3 ? blend.destination_color() : blend.destination_alpha());
      // A host may blend in the target's own precision.
      colour[i] = machine_.estimate(fresh + kept, 3 * format.rounding_error(fresh + kept, i));
    }
  }
  for (unsigned i = 0; i < 4; ++i) colour[i] = bit(output.channels, i) ? colour[i] : old[i];
  store(target, place, colour, author);
}

// Memory gets the mean of a pixel's samples, or of integers, depth and stencil the first.
void Framebuffer::resolve() const {
  const auto resolve_target = [&](const Target& target, bool averages) {
    const unsigned bytes = target.format.bytes();
    for (size_t pixel = 0; pixel * bytes * samples_ < target.samples.size(); ++pixel) {
      const auto sample = [&](uint32_t number) {
        Int bits = 0;
        std::copy_n(&target.samples[(pixel * samples_ + number) * bytes], bytes,
                    reinterpret_cast<uint8_t*>(&bits));
        return bits;
      };
      Colour mean{};
      for (uint32_t number = 0; averages && number < samples_; ++number) {
        const Colour colour = target.format.decode(sample(number));
        for (unsigned i = 0; i < 4; ++i) mean[i] += colour[i] / samples_;
      }
      for (unsigned i = 0; averages && i < 4; ++i)
        mean[i] = machine_.estimate(mean[i], target.format.rounding_error(mean[i], i));
      machine_.memory.cell(target.address + pixel * bytes, bytes)
          .store(averages ? target.format.encode(mean) : sample(0));
    }
  };
  for (const std::optional<Target>& target : colours_) {
    if (target) resolve_target(*target, samples_ > 1 && !target->format.is_integer());
  }
  if (depth_) resolve_target(*depth_, false);
  if (stencil_) resolve_target(*stencil_, false);
}

}  // namespace shaderd::interpreter
