#include "execution/images/kernel.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <stdexcept>

namespace shaderd::test {
namespace {

constexpr size_t kInputWords = 16;
constexpr size_t kResultWords = std::tuple_size_v<ImageKernel::Result>;

uint32_t lod_units(double lod) { return static_cast<uint32_t>(std::lround(lod * 256)); }

// The byte offset of `words` in the table, where equal descriptors share a place.
size_t intern(Words& table, std::span<const uint32_t> words) {
  for (size_t at = 0; at < table.size(); at += 8) {
    if (std::equal(words.begin(), words.end(), table.begin() + at)) return 4 * at;
  }
  table.resize(table.size() + 8);
  std::copy(words.begin(), words.end(), table.end() - 8);
  return 4 * (table.size() - 8);
}

}  // namespace

uint32_t half(double value) {
  const uint32_t single = bits(value);
  const uint32_t magnitude = value == 0 ? 0 : ((single & 0x7fffffff) >> 13) - (112 << 10);
  return (single >> 16 & 0x8000) | magnitude;
}

Words floats(const std::vector<double>& values) {
  Words words(values.size());
  std::transform(values.begin(), values.end(), words.begin(), bits);
  return words;
}

Words random_words(size_t count, uint32_t seed) {
  Words words(count);
  std::generate(words.begin(), words.end(), std::mt19937(seed));
  return words;
}

uint32_t selectors(std::string_view text) {
  uint32_t packed = 0;
  for (size_t i = 0; i < 4; ++i) packed |= std::string_view("01..xyzw").find(text[i]) << 3 * i;
  return packed;
}

SamplerWords Sampler::words() const {
  const uint32_t filter = linear;
  return {wrap * 0111 | comparison << 12 | flags, lod_units(min_lod) | lod_units(max_lod) << 12,
          (lod_units(bias) & 0x3fff) | filter << 20 | filter << 22 | depth_filter << 24 | mip_filter << 26,
          border << 30};
}

std::string encode_mimg(uint32_t opcode, uint32_t dmask, TextureType dim,
                        const std::vector<uint32_t>& address_vgprs) {
  const size_t extra = (address_vgprs.size() + 2) / 4;
  Words words(2 + extra);
  words[0] = 0xf0000000 | (opcode & 0x7f) << 18 | dmask << 8 | (dim - k1d) << 3 | extra << 1 | opcode >> 7;
  words[1] = address_vgprs[0] | 20 << 8 | 12 / 4 << 16 | 20 / 4 << 21;
  for (size_t i = 1; i < address_vgprs.size(); ++i)
    words[2 + (i - 1) / 4] |= address_vgprs[i] << 8 * ((i - 1) % 4);
  std::string text;
  for (const uint32_t word : words) text += fmt::format(".long {:#x}\n", word);
  return text;
}

ImageWords Texture::words(uint64_t address) const {
  const uint32_t last_level = samples > 1 ? std::countr_zero(samples) : levels - 1;
  return {static_cast<uint32_t>(address >> 8),
          static_cast<uint32_t>(address >> 40) | format << 20 | (width - 1) << 30,
          (width - 1) >> 2 | (height - 1) << 14 | 1U << 31,
          selectors(swizzle) | first_level << 12 | last_level << 16 | type << 28,
          (depth - 1) | first_layer << 16,
          last_level << 4};
}

ImageKernel::ImageKernel(const std::vector<Words>& lanes) : lanes_(lanes.size()) {
  Words inputs(lanes_ * kInputWords, kUnwritten);
  for (size_t lane = 0; lane < lanes_; ++lane)
    std::copy(lanes[lane].begin(), lanes[lane].end(), &inputs[lane * kInputWords]);
  snippet.shader.compute.group_size = {static_cast<uint32_t>(lanes_), 1, 1};
  snippet.input(inputs);
  snippet.source = fmt::format("v_mul_u32_u24 v30, {}, v0\nv_mul_u32_u24 v31, {}, v0\n", 4 * kInputWords,
                               4 * kResultWords);
  for (size_t first = 0; first < kInputWords; first += 4) {
    snippet.source += fmt::format("buffer_load_dwordx4 v[{}:{}], v30, s[0:3], 0 offen offset:{}\n", first,
                                  first + 3, 4 * first);
  }
}

ImageWords ImageKernel::add(const Texture& t) {
  const uint64_t address = snippet.place(t.texels);
  snippet.images.push_back(
      {.address = address, .width = t.width, .height = t.height, .depth = t.depth, .levels = t.levels});
  return t.words(address);
}

size_t ImageKernel::step(std::string code, const ImageWords& image, const SamplerWords& sampler) {
  for (const auto& [name, registers] :
       {std::pair{"$T4", "s[12:15]"}, {"$T", "s[12:19]"}, {"$S", "s[20:23]"}}) {
    for (size_t at = 0; (at = code.find(name)) != std::string::npos;)
      code.replace(at, std::string_view(name).size(), registers);
  }
  const size_t image_offset = intern(descriptors_, image);
  snippet.source += fmt::format(R"(
      s_load_dwordx8 s[12:19], s[8:9], {}
      s_load_dwordx4 s[20:23], s[8:9], {}
      v_mov_b32 v20, v12
      v_mov_b32 v21, v13
      v_mov_b32 v22, v14
      v_mov_b32 v23, v15
      v_mov_b32 v24, {}
      {}
      v_add_nc_u32 v32, {}, v31
      buffer_store_dwordx4 v[20:23], v32, s[4:7], 0 offen
      buffer_store_dword v24, v32, s[4:7], 0 offen offset:16)",
                                image_offset, intern(descriptors_, sampler), kUnwritten, code,
                                steps_ * lanes_ * kResultWords * 4);
  return steps_++;
}

const Outcome& ImageKernel::run(const RunOptions& options) {
  if (output_ == 0) {
    output_ = snippet.output(steps_ * lanes_ * kResultWords);
    snippet.push_pointer(snippet.place(descriptors_));
  }
  outcome_ = snippet.run(options);
  results_ = outcome_.words(output_);
  return outcome_;
}

ImageKernel::Result ImageKernel::result(size_t step, size_t lane) const {
  Result words;
  std::copy_n(&results_.at((step * lanes_ + lane) * kResultWords), kResultWords, words.begin());
  return words;
}

Words ImageKernel::texels(const ImageWords& image) const { return outcome_.words(uint64_t{image[0]} << 8); }

bool ImageKernel::approximates(std::string_view name) const {
  const auto& listed = outcome_.variant.approximations;
  return std::any_of(listed.begin(), listed.end(),
                     [&](const Approximation& entry) { return entry.name == name; });
}

}  // namespace shaderd::test
