#include "execution/images/model.h"

#include <fmt/core.h>

#include <cmath>

#include "interpreter/sampler.h"

namespace shaderd::test {
namespace {

constexpr uint64_t kAddress = 0x10000;

Colour narrowed(const interpreter::Colour& colour) {
  return {double(colour[0]), double(colour[1]), double(colour[2]), double(colour[3])};
}

// `read` gets the interpreter's sampler, and the address of one sample.
template <typename Read>
Colour with_sampler(const SamplingModel& model, const Position& position, double lod, double least,
                    Read read) {
  const Texture& t = model.texture;
  interpreter::Machine machine({.choices = {.rounds_weights = model.rounds_weights}});
  machine.memory.map(kAddress, {reinterpret_cast<const char*>(t.texels.data()), 4 * t.texels.size()});
  machine.surfaces[kAddress] = {t.width, t.height, t.depth, t.levels};
  const interpreter::SampleAddress address{.position = {position[0], position[1], position[2]},
                                           .offsets = {model.offsets[0], model.offsets[1], model.offsets[2]},
                                           .reference = model.reference,
                                           .lod = lod,
                                           .least_lod = least};
  return narrowed(read(
      interpreter::Sampler(machine, {machine, t.words(kAddress)}, model.sampler.words(), false), address));
}

}  // namespace

uint32_t texel_bits(uint32_t format) { return 8 * interpreter::Format::of_image(format).bytes(); }

bool is_integer(uint32_t format) { return interpreter::Format::of_image(format).is_integer(); }

std::vector<uint32_t> plain_formats() {
  std::vector<uint32_t> numbers;
  for (const auto& [first, last] : {std::pair{1U, 71U}, {75, 77}, {128, 136}, {141, 144}}) {
    for (uint32_t number = first; number <= last; ++number) numbers.push_back(number);
  }
  return numbers;
}

Colour decode_texel(uint32_t format, const Words& texels, size_t index) {
  const interpreter::Format layout = interpreter::Format::of_image(format);
  interpreter::Int bits = 0;
  std::ranges::copy(std::as_bytes(std::span(texels)).subspan(index * layout.bytes(), layout.bytes()),
                    reinterpret_cast<std::byte*>(&bits));
  return narrowed(layout.decode(bits));
}

size_t texel_count(const Texture& t) {
  size_t count = 0;
  for (uint32_t level = 0; level < t.levels; ++level) {
    const auto shrunk = [&](uint32_t size) { return std::max(size >> level, 1U); };
    count += size_t{shrunk(t.width)} * shrunk(t.height) * (t.type == k3d ? shrunk(t.depth) : t.depth);
  }
  return count;
}

Texture with_noise(Texture texture) {
  texture.texels = random_words((texel_count(texture) * texel_bits(texture.format) + 31) / 32,
                                texture.format + texture.type);
  if (const auto format = interpreter::Format::of_image(texture.format);
      !format.is_integer() && format.widths[0] == 32) {
    for (uint32_t& word : texture.texels) word = bits((word % 1024) / 1024.0);
  }
  return texture;
}

Colour SamplingModel::texel(Offsets at) const {
  const SamplingModel by_point{texture, {.flags = Sampler::kUnnormalised}};
  return by_point.sample({at[0] + 0.5, at[1] + 0.5, double(at[2])}, 0);
}

Colour SamplingModel::sample(const Position& position, double lod, double least) const {
  return with_sampler(*this, position, lod, least,
                      [](const auto& unit, const auto& address) { return unit.sample(address); });
}

Colour SamplingModel::gather(const Position& position, unsigned channel, double lod, double least) const {
  return with_sampler(*this, position, lod, least,
                      [&](const auto& unit, const auto& address) { return unit.gather(address, channel); });
}

std::string differences(const ImageKernel::Result& actual, const Colour& expected, double tolerance,
                        size_t count) {
  std::string text;
  for (size_t i = 0; i < count; ++i) {
    const double got = number(actual[i]);
    const bool both_nan = std::isnan(got) && std::isnan(expected[i]);
    if (got == expected[i] || both_nan ||
        std::abs(got - expected[i]) <= tolerance * std::max(1.0, std::abs(expected[i])))
      continue;
    text += fmt::format("value {} is {}, not {}. ", i, got, expected[i]);
  }
  return text;
}

std::string filter_differences(const ImageKernel::Result& actual, SamplingModel model,
                               const std::function<Colour(const SamplingModel&)>& expected, double tolerance,
                               size_t count) {
  const std::string from_exact = differences(actual, expected(model), tolerance, count);
  if (from_exact.empty()) return "";
  model.rounds_weights = true;
  const std::string from_rounded = differences(actual, expected(model), tolerance, count);
  return from_rounded.empty() ? "" : from_exact + "With rounded weights, " + from_rounded;
}

}  // namespace shaderd::test
