#include <catch2/catch.hpp>
#include <cmath>

#include "execution/images/model.h"
#include "interpreter/formats.h"

namespace shaderd::test {
namespace {

using Result = ImageKernel::Result;
constexpr uint32_t kKept = kUnwritten;

const std::string kLoad2d = "image_load v[20:23], v[0:1], $T dmask:15 dim:2D unorm";
const std::string kStore2d = "image_store v[20:23], v[0:1], $T dmask:15 dim:2D unorm";

Words counting(size_t count, uint32_t first = 100) {
  Words words(count);
  for (uint32_t& word : words) word = first++;
  return words;
}

Texture counting_texture(Texture texture) {
  texture.format = kR32Uint;
  texture.swizzle = "x001";
  texture.texels = counting(texel_count(texture));
  return texture;
}

// Coordinates in v0 to v3 and data in v12 to v15.
Words lane(Words address, const Words& data) {
  address.resize(12);
  address.insert(address.end(), data.begin(), data.end());
  return address;
}

// The words that stand for a colour in registers.
Words registers_of(uint32_t format, const Colour& colour) {
  Words words;
  for (const double value : colour)
    words.push_back(is_integer(format) ? static_cast<uint32_t>(static_cast<int64_t>(value)) : bits(value));
  return words;
}

void check_texel(uint32_t format, const Result& actual, const Colour& expected) {
  if (is_integer(format)) {
    CHECK(Words(actual.begin(), actual.begin() + 4) == registers_of(format, expected));
  } else {
    // Vulkan lets hosts approximate the sRGB curve. Otherwise this is under half a step of 16 bits.
    CHECK(differences(actual, expected, format >= 128 && format <= 130 ? 0.5 / 255 : 7e-6) == "");
  }
}

TEST_CASE("every format is loaded and stored") {
  // A coherent load, and a store to an image that is also loaded, convert in the shader whatever the format.
  const bool in_shader = GENERATE(false, true);
  constexpr uint32_t kWidth = 16;
  constexpr size_t kBatch = 12;
  std::vector<Words> lanes;
  for (uint32_t x = 0; x < kWidth; ++x) lanes.push_back({x, 0});
  const std::vector<uint32_t> formats = plain_formats();
  for (size_t first = 0; first < formats.size(); first += kBatch) {
    ImageKernel kernel(lanes);
    std::vector<std::pair<Texture, ImageWords>> copies;
    for (size_t i = first; i < std::min(first + kBatch, formats.size()); ++i) {
      const bool is_pair = interpreter::Format::of_image(formats[i]).channels() == 2;
      const Texture source =
          with_noise({.format = formats[i], .width = kWidth, .swizzle = is_pair ? "xy01" : "xyzw"});
      Texture blank = source;
      std::fill(blank.texels.begin(), blank.texels.end(), 0);
      copies.emplace_back(source, kernel.add(blank));
      kernel.step(kLoad2d + (in_shader ? " glc" : "") + "\n.irp n,0,1,2,3\nv_mov_b32 v4\\n, v2\\n\n.endr",
                  kernel.add(source));
      kernel.step((in_shader ? kLoad2d : "") + "\nimage_store v[40:43], v[0:1], $T dmask:15 dim:2D unorm",
                  copies.back().second);
    }
    kernel.run();
    for (size_t i = 0; i < copies.size(); ++i) {
      const Texture& source = copies[i].first;
      const Words stored = kernel.texels(copies[i].second);
      for (size_t x = 0; x < kWidth; ++x) {
        CAPTURE(in_shader, source.format, x);
        const Colour expected = decode_texel(source.format, source.texels, x);
        check_texel(source.format, kernel.result(2 * i, x), expected);
        const Colour copy = decode_texel(source.format, stored, x);
        CHECK(differences({bits(copy[0]), bits(copy[1]), bits(copy[2]), bits(copy[3])}, expected, 1e-7) ==
              "");
      }
    }
  }
}

TEST_CASE("stores in the shader saturate") {
  ImageKernel kernel({lane({0, 0}, floats({2, -3, NAN, 0.5}))});
  const ImageWords unorm = kernel.add({.format = 136, .texels = {0}});
  const ImageWords srgb = kernel.add({.format = kRgba8Srgb, .texels = {0}});
  const ImageWords shared = kernel.add({.format = 132, .texels = {0}});
  for (const ImageWords& image : {unorm, srgb, shared}) kernel.step(kStore2d, image);
  kernel.run();
  CHECK(kernel.texels(unorm) == Words{0x800f});
  CHECK(kernel.texels(srgb) == Words{0x800000ff});
  CHECK(kernel.texels(shared) == Words{17U << 27 | 256});
}

TEST_CASE("the module saturates the integers that it stores, since a host need not") {
  ImageKernel kernel({lane({0, 0}, {300, static_cast<uint32_t>(-200), 5, static_cast<uint32_t>(-5)})});
  const ImageWords unsigned_bytes = kernel.add({.format = kRgba8Uint, .texels = {0}});
  const ImageWords signed_bytes = kernel.add({.format = kRgba8Sint, .texels = {0}});
  for (const ImageWords& image : {unsigned_bytes, signed_bytes}) kernel.step(kStore2d, image);
  for (const Binding& binding : kernel.run().variant.bindings)
    CHECK((binding.kind != BindingKind::StorageImage || binding.image.view_format == ViewFormat::R32Uint));
  CHECK(kernel.texels(unsigned_bytes) == Words{0xff05ffff});
  CHECK(kernel.texels(signed_bytes) == Words{0xfb05807f});
}

TEST_CASE("block-compressed images") {
  // BC1 with pure red and pure blue, and texels that alternate between them.
  ImageKernel kernel({{0, 0}, {1, 3}});
  kernel.step(kLoad2d,
              kernel.add({.format = 169, .width = 4, .height = 4, .texels = {0x001ff800, 0x44444444}}));
  kernel.run();
  CHECK(differences(kernel.result(0, 0), {1, 0, 0, 1}, 0) == "");
  CHECK(differences(kernel.result(0, 1), {0, 0, 1, 1}, 0) == "");
}

TEST_CASE("loads from every shape, in and out of range") {
  const bool robust = GENERATE(true, false);
  CAPTURE(robust);
  ImageKernel kernel(
      {{1, 1, 1, 0}, {0, 0, 0, 1}, {4, 0, 0, 0}, {0, ~0U, 0, 0}, {0, 0, 2, 0}, {0, 0, 0, 2}, {2, 0, 0, 1}});
  const std::string load = "image_load_mip v20, v[0:3], $T dmask:1 dim:";
  kernel.step(load + "3D",
              kernel.add(counting_texture({.type = k3d, .width = 4, .height = 2, .depth = 2, .levels = 2})));
  kernel.step(load + "2D_ARRAY",
              kernel.add(counting_texture(
                  {.type = k2dArray, .width = 4, .height = 2, .depth = 3, .levels = 2, .first_layer = 1})));
  kernel.step(load + "CUBE",
              kernel.add(counting_texture({.type = kCube, .width = 2, .height = 2, .depth = 6})));
  // The T#'s type decides which coordinates count, but it has no slice other than zero.
  kernel.step(load + "3D",
              kernel.add(counting_texture({.type = k1d, .width = 8, .levels = 3, .first_level = 1})));
  kernel.step("image_load_mip v20, [v0, v1, v3], $T dmask:1 dim:2D",
              kernel.add(counting_texture({.type = k1dArray, .width = 4, .depth = 2})));
  kernel.step("image_load v20, v[0:1], $T dmask:1 dim:2D unorm",
              kernel.add(counting_texture({.type = kCube, .width = 2, .height = 2, .depth = 6})));
  kernel.run({.without = robust ? Features{} : features({Feature::RobustImageAccess2})});
  const std::vector<Words> expected{{113, 116, 0, 0, 0, 0, 0}, {121, 126, 0, 0, 0, 0, 0},
                                    {107, 0, 0, 0, 108, 0, 0}, {0, 112, 0, 108, 0, 0, 0},
                                    {105, 0, 0, 0, 100, 0, 0}, {103, 100, 0, 0, 100, 100, 0}};
  for (size_t step = 0; step < expected.size(); ++step) {
    Words actual;
    for (size_t i = 0; i < expected[step].size(); ++i) actual.push_back(kernel.result(step, i)[0]);
    CHECK(actual == expected[step]);
  }
}

TEST_CASE("DMASK, D16, A16, R128 and TFE") {
  ImageKernel kernel({lane({1, 0, 1}, {half(0.5) | half(-2) << 16, half(8)})});
  const ImageWords colours = kernel.add({.width = 2, .texels = floats({0, 0, 0, 0, 1.5, -2, 0.25, 64})});
  const ImageWords integers = kernel.add({.format = kRgba8Sint, .width = 2, .texels = {0, 0x04fd02ff}});
  const ImageWords target = kernel.add({.width = 2, .texels = Words(8, 1)});
  const ImageWords integer_target = kernel.add({.format = 76, .width = 2, .texels = Words(8, 1)});
  kernel.step("image_load v[20:21], v[0:1], $T dmask:10 dim:2D unorm", colours);
  kernel.step("image_load v[20:21], v[0:1], $T dmask:15 dim:2D unorm d16", colours);
  kernel.step("image_load v[20:21], v[0:1], $T dmask:7 dim:2D unorm d16", integers);
  kernel.step("image_load v[20:24], v2, $T dmask:15 dim:2D unorm a16 tfe", colours);
  kernel.step("s_mov_b32 s16, -1\nv_mov_b32 v21, 7\nimage_load v20, v[0:1], $T dmask:4 dim:2D unorm r128 lwe",
              colours);
  kernel.step("image_store v[20:21], v[0:1], $T dmask:13 dim:2D unorm d16", target);
  kernel.step("image_store v20, v[0:1], $T dmask:3 dim:2D unorm d16", integer_target);
  kernel.run();
  CHECK(kernel.result(0, 0) == Result{bits(-2), bits(64), kKept, kKept, kKept});
  CHECK(kernel.result(1, 0) ==
        Result{half(1.5) | half(-2) << 16, half(0.25) | half(64) << 16, kKept, kKept, kKept});
  CHECK(kernel.result(2, 0) == Result{0x0002ffff, 0x0000fffd, kKept, kKept, kKept});
  CHECK(kernel.result(3, 0) == Result{bits(1.5), bits(-2), bits(0.25), bits(64), kKept});
  CHECK(kernel.result(4, 0) == Result{bits(0.25), 7, kKept, kKept, kKept});
  CHECK(kernel.texels(target) == Words{1, 1, 1, 1, bits(0.5), 0, bits(-2), bits(8)});
  CHECK(kernel.texels(integer_target) == Words{1, 1, 1, 1, 0x3800, 0xffffc000, 0, 0});
}

TEST_CASE("a store follows its selectors, and obeys EXEC and the bounds") {
  const bool robust = GENERATE(true, false);
  ImageKernel kernel({lane({0, 0}, {1, 2, 3, 4}), lane({1, 0}, {5, 6, 7, 8}), lane({2, 0}, {9, 9, 9, 9}),
                      lane({0, 1}, {9, 9, 9, 9})});
  const ImageWords rotated =
      kernel.add({.format = kRgba8Uint, .width = 2, .swizzle = "yzwx", .texels = {~0U, ~0U}});
  const ImageWords alpha =
      kernel.add({.format = kR32Uint, .width = 2, .swizzle = "000x", .texels = {~0U, ~0U}});
  kernel.step(kStore2d, rotated);
  kernel.step("s_mov_b32 exec_lo, 14\n" + kStore2d + "\ns_mov_b32 exec_lo, 15", alpha);
  kernel.run({.without = robust ? Features{} : features({Feature::RobustImageAccess2})});
  CHECK(kernel.texels(rotated) == Words{0x03020104, 0x07060508});
  CHECK(kernel.texels(alpha) == Words{~0U, 8});
}

TEST_CASE("each lane stores to a level of its own, and loads what it stored") {
  ImageKernel kernel(
      {lane({1, 0, 0}, {1}), lane({1, 0, 1}, {2}), lane({0, 0, 2}, {3}), lane({0, 0, 3}, {4})});
  const ImageWords image = kernel.add(counting_texture({.width = 8, .levels = 4, .first_level = 1}));
  kernel.step(
      "image_store_mip v20, v[0:2], $T dmask:1 dim:2D unorm\nimage_load_mip v[21:22], v[0:2], $T dmask:9 "
      "dim:2D unorm",
      image);
  const Outcome& outcome = kernel.run();
  CHECK(kernel.texels(image) == Words{100, 101, 102, 103, 104, 105, 106, 107, 108, 1, 110, 111, 112, 2, 3});
  CHECK(kernel.result(0, 1) == Result{2, 2, 1, kKept, kKept});
  CHECK(kernel.result(0, 3) == Result{4, 0, 1, kKept, kKept});
  const auto has_three_views = [](const Binding& binding) {
    return binding.image.mip_views == 3 && binding.count == 3 && binding.written;
  };
  CHECK(std::count_if(outcome.variant.bindings.begin(), outcome.variant.bindings.end(), has_three_views) ==
        1);
}

TEST_CASE("a null or garbage T# reads zero and takes no store") {
  ImageKernel kernel({lane({0, 0}, {1, 2, 3, 4})});
  const ImageWords good = kernel.add(counting_texture({}));
  std::vector<ImageWords> bad(3, good);
  bad[0][0] = 0;
  bad[0][1] &= ~0xffU;
  bad[1][3] &= 0x1fffffff;
  bad[2][1] &= ~(0x1ffU << 20);
  for (const ImageWords& image : bad) {
    kernel.step(kStore2d + "\n" + kLoad2d, image);
    kernel.step("image_sample_lz v[20:23], v[0:1], $T, $S dmask:15 dim:2D", image);
  }
  kernel.step("image_get_resinfo v[20:23], v0, $T dmask:15 dim:2D", {});
  const Outcome& outcome = kernel.run();
  for (size_t step = 0; step < 7; ++step) CHECK(kernel.result(step, 0) == Result{0, 0, 0, 0, kKept});
  CHECK(kernel.texels(good) == Words{100});
  for (const Poison reason : {Poison::Null, Poison::BadType, Poison::BadFormat}) {
    CHECK(std::any_of(outcome.descriptors.begin(), outcome.descriptors.end(),
                      [&](const Descriptor& d) { return d.poison == reason; }));
  }
}

TEST_CASE("image_get_resinfo") {
  ImageKernel kernel({{0}, {2}, {4}});
  const std::array<std::pair<Texture, std::array<Words, 2>>, 5> cases{{
      {{.width = 1001, .height = 6, .levels = 5, .first_level = 1}, {{{500, 3, 1, 4}, {125, 1, 1, 4}}}},
      {{.type = k3d, .width = 8, .height = 4, .depth = 16, .levels = 4}, {{{8, 4, 16, 4}, {2, 1, 4, 4}}}},
      {{.type = kCube, .width = 8, .height = 8, .depth = 18, .levels = 3, .first_layer = 6},
       {{{8, 8, 12, 3}, {2, 2, 12, 3}}}},
      {{.type = k1dArray, .width = 32, .depth = 5, .levels = 3}, {{{32, 5, 1, 3}, {8, 5, 1, 3}}}},
      {{.type = k2dMsaa, .width = 8, .height = 4, .samples = 4}, {{{8, 4, 1, 1}, {0, 0, 0, 1}}}},
  }};
  for (const auto& entry : cases)
    kernel.step("image_get_resinfo v[20:23], v0, $T dmask:15 dim:2D_ARRAY", kernel.add(entry.first));
  kernel.run();
  for (size_t step = 0; step < cases.size(); ++step) {
    CAPTURE(step);
    for (size_t i = 0; i < 2; ++i) {
      const Words& size = cases[step].second[i];
      CHECK(kernel.result(step, i) == Result{size[0], size[1], size[2], size[3], kKept});
    }
    CHECK(kernel.result(step, 2) == Result{0, 0, 0, cases[step].second[0][3], kKept});
  }
}

template <typename T>
using Atomics = std::vector<std::pair<std::string, T (*)(T old, T data, T compared)>>;

template <typename T>
Atomics<T> integer_atomics() {
  using S = std::make_signed_t<T>;
  return {{"swap", [](T, T data, T) { return data; }},
          {"cmpswap", [](T old, T data, T compared) { return old == compared ? data : old; }},
          {"add", [](T old, T data, T) { return old + data; }},
          {"sub", [](T old, T data, T) { return old - data; }},
          {"smin", [](T old, T data, T) { return static_cast<T>(std::min<S>(old, data)); }},
          {"umin", [](T old, T data, T) { return std::min(old, data); }},
          {"smax", [](T old, T data, T) { return static_cast<T>(std::max<S>(old, data)); }},
          {"umax", [](T old, T data, T) { return std::max(old, data); }},
          {"and", [](T old, T data, T) { return old & data; }},
          {"or", [](T old, T data, T) { return old | data; }},
          {"xor", [](T old, T data, T) { return old ^ data; }},
          {"inc", [](T old, T data, T) { return old >= data ? 0 : old + 1; }},
          {"dec", [](T old, T data, T) { return old == 0 || old > data ? data : old - 1; }}};
}

// Each lane has a texel of its own, and a pair of `values`. The last lane is out of range.
template <typename T>
void check_atomics(const Atomics<T>& atomics, uint32_t format, const std::vector<T>& values,
                   const RunOptions& options = {}) {
  constexpr size_t kWords = sizeof(T) / 4;
  const auto append = [](Words& words, T value) {
    for (size_t i = 0; i < kWords; ++i) words.push_back(static_cast<uint32_t>(uint64_t{value} >> 32 * i));
  };
  const auto count = static_cast<uint32_t>(values.size() * values.size());
  const auto old_of = [&](size_t i) { return values[i % values.size()]; };
  const auto data_of = [&](size_t i) { return values[i / values.size() % values.size()]; };
  std::vector<Words> lanes;
  Words before;
  for (uint32_t i = 0; i <= count; ++i) {
    append(lanes.emplace_back(lane({i, 0}, {})), data_of(i));
    append(lanes.back(), values[1]);
    if (i < count) append(before, old_of(i));
  }
  ImageKernel kernel(lanes);
  std::vector<ImageWords> images;
  for (const auto& entry : atomics) {
    const size_t words = entry.first.ends_with("cmpswap") ? 2 * kWords : kWords;
    images.push_back(kernel.add({.format = format, .width = count, .texels = before}));
    kernel.step("image_atomic_" + entry.first + " v[20:" + std::to_string(19 + words) +
                    "], v[0:1], $T dmask:" + std::to_string((1 << words) - 1) + " dim:2D unorm glc",
                images.back());
  }
  kernel.run(options);
  for (size_t step = 0; step < atomics.size(); ++step) {
    CAPTURE(atomics[step].first);
    Words after;
    Words returned;
    for (size_t i = 0; i < count; ++i) {
      append(after, atomics[step].second(old_of(i), data_of(i), values[1]));
      std::copy_n(kernel.result(step, i).begin(), kWords, std::back_inserter(returned));
    }
    CHECK(kernel.texels(images[step]) == after);
    CHECK(returned == before);
    CHECK(kernel.result(step, count)[0] == 0);
  }
}

TEST_CASE("32-bit image atomics") {
  check_atomics<uint32_t>(integer_atomics<uint32_t>(), kR32Sint, {0, 5, 9, 0x80000001, ~0U});
  check_atomics<uint32_t>(
      {{"fmin",
        [](uint32_t old, uint32_t data, uint32_t) { return bits(std::min(number(old), number(data))); }},
       {"fmax",
        [](uint32_t old, uint32_t data, uint32_t) { return bits(std::max(number(old), number(data))); }},
       {"fcmpswap", [](uint32_t old, uint32_t data,
                       uint32_t compared) { return number(old) == number(compared) ? data : old; }}},
      kR32Float, floats({-3, 2, -0.5, INFINITY}));
}

TEST_CASE("64-bit image atomics") {
  const Features without = GENERATE(Features{}, features({Feature::ImageInt64Atomics}));
  check_atomics<uint64_t>(integer_atomics<uint64_t>(), kRg32Uint, {0, 0xffffffff, 0x500000000, ~uint64_t{1}},
                          {.without = without});
}

TEST_CASE("lanes that share a 64-bit texel all count, on a host that has no such atomics") {
  ImageKernel kernel(std::vector<Words>(32, lane({1, 0}, {0x80000000, 1})));
  const ImageWords image = kernel.add({.format = kRg32Uint, .width = 2, .texels = {0, 0, 0, 0}});
  kernel.step("image_atomic_add v[20:21], v[0:1], $T dmask:3 dim:2D unorm", image);
  kernel.snippet.groups = {4, 1, 1};
  kernel.run({.without = features({Feature::ImageInt64Atomics})});
  CHECK(kernel.texels(image) == Words{0, 0, 0, 4 * 32 * 3 / 2});
}

TEST_CASE("a wave's store through one T# shows in its load through another") {
  constexpr uint32_t kLanes = 32;
  std::vector<Words> lanes;
  for (uint32_t x = 0; x < kLanes; ++x) lanes.push_back(lane({x, 0, kLanes - 1 - x, 0}, {500 + x}));
  ImageKernel kernel(lanes);
  Texture texture{.format = kR32Uint, .width = kLanes, .levels = 2, .texels = Words(kLanes + kLanes / 2, 7)};
  const ImageWords stored = kernel.add(texture);
  texture.swizzle = "x001";
  const ImageWords loaded = texture.words(uint64_t{stored[0]} << 8);
  kernel.step("image_store v20, v[0:1], $T dmask:1 dim:2D unorm", stored);
  kernel.step("image_load v20, v[2:3], $T dmask:1 dim:2D unorm", loaded);
  kernel.run();
  for (uint32_t x = 0; x < kLanes; ++x) CHECK(kernel.result(1, x)[0] == 500 + kLanes - 1 - x);
}

TEST_CASE("a level that is made from another costs no ordering") {
  ImageKernel kernel({lane({0, 0}, {5}), lane({1, 0}, {6})});
  Texture texture = counting_texture({.width = 4, .levels = 2, .first_level = 1});
  const ImageWords smaller = kernel.add(texture);
  texture.levels = 1, texture.first_level = 0;
  kernel.step("image_store v20, v[0:1], $T dmask:1 dim:2D unorm", smaller);
  kernel.step("image_load v20, v[0:1], $T dmask:1 dim:2D unorm", texture.words(uint64_t{smaller[0]} << 8));
  const std::vector<Binding>& bindings = kernel.run().variant.bindings;
  CHECK(kernel.texels(smaller) == Words{100, 101, 102, 103, 5, 6});
  CHECK(kernel.result(1, 1)[0] == 101);
  CHECK(std::ranges::count(bindings, BindingKind::SampledImage, &Binding::kind) == 1);
}

TEST_CASE("lanes that share a texel all count") {
  ImageKernel kernel(std::vector<Words>(32, lane({0, 0}, {9})));
  const ImageWords image = kernel.add({.format = kR32Uint, .texels = {0}});
  kernel.step("image_atomic_inc v20, v[0:1], $T dmask:1 dim:2D unorm", image);
  kernel.run();
  CHECK(kernel.texels(image) == Words{32 % 10});
  CHECK(kernel.result(0, 0)[0] == 9);
}

TEST_CASE("multisampled images and FMASK") {
  if (skip_without(Feature::StorageImageMultisample)) return;
  std::vector<Words> lanes;
  for (uint32_t sample = 0; sample < 5; ++sample)
    lanes.push_back(lane({1, 0, 1, sample}, {10 + sample, 20 + sample}));
  ImageKernel kernel(lanes);
  const Texture texture{
      .type = k2dMsaaArray, .format = kRg32Uint, .width = 2, .depth = 2, .swizzle = "xy01", .samples = 4};
  const ImageWords image = kernel.add(texture);
  ImageWords swapped = image;
  swapped[3] ^= selectors("xy01") ^ selectors("yx01");
  kernel.step("image_store v[20:21], v[0:3], $T dmask:3 dim:2D_MSAA_ARRAY unorm\ns_barrier", image);
  kernel.step("image_load v[20:21], v[0:3], $T dmask:3 dim:2D_MSAA_ARRAY unorm", image);
  kernel.step("image_load v[20:21], v[0:3], $T dmask:3 dim:2D_MSAA_ARRAY unorm", swapped);
  kernel.step("image_msaa_load v[20:22], v[0:3], $T dmask:13 dim:2D_MSAA_ARRAY unorm", swapped);
  kernel.step("image_load v[20:22], v[0:1], $T dmask:7 dim:2D unorm",
              kernel.add({.format = 161, .width = 2, .swizzle = "x01x"}));
  kernel.step(
      "v_mov_b32 v4, 0x3f400000\nv_mov_b32 v5, 0.5\nv_mov_b32 v6, 1.0\nimage_sample_lz v[20:21], v[4:6], $T, "
      "$S dmask:3 dim:2D_ARRAY",
      swapped, Sampler{}.words());
  kernel.run();
  CHECK(kernel.result(1, 2) == Result{12, 22, kKept, kKept, kKept});
  CHECK(kernel.result(1, 4) == Result{0, 0, kKept, kKept, kKept});
  CHECK(kernel.result(2, 3) == Result{23, 13, kKept, kKept, kKept});
  CHECK(kernel.result(3, 0) == Result{20, 22, 23, kKept, kKept});
  CHECK(kernel.result(4, 0) == Result{0x76543210, 0, 1, kKept, kKept});
  CHECK(kernel.result(5, 2) == Result{20, 10, kKept, kKept, kKept});
}

TEST_CASE("packed loads and stores move a texel's bits") {
  ImageKernel kernel({lane({1, 0, 1}, {0x11223344, 0x55667788})});
  const ImageWords narrow =
      kernel.add({.format = kR16Unorm, .width = 4, .levels = 2, .texels = {0x80010000, 0, 0xfedc0000}});
  const ImageWords wide =
      kernel.add({.format = 71, .width = 2, .swizzle = "wzyx", .texels = {0, 0, 0x7e017c02, 0xfc000001}});
  const ImageWords target = kernel.add({.format = kRgba8Srgb, .width = 4, .levels = 2, .texels = Words(6)});
  kernel.step(
      "image_load_pck v20, v[0:1], $T dmask:1 dim:2D unorm\nimage_load_pck_sgn v21, v[0:1], $T dmask:1 "
      "dim:2D unorm\n"
      "image_load_mip_pck v22, v[0:2], $T dmask:1 dim:2D unorm\nimage_load_mip_pck_sgn v23, v[0:2], $T "
      "dmask:1 dim:2D unorm",
      narrow);
  kernel.step("image_load_pck v[20:21], v[0:1], $T dmask:3 dim:2D unorm", wide);
  kernel.step(
      "image_store_pck v20, v[0:1], $T dmask:1 dim:2D unorm\nimage_store_mip_pck v21, v[0:2], $T dmask:1 "
      "dim:2D unorm",
      target);
  kernel.run();
  CHECK(kernel.result(0, 0) == Result{0x8001, 0xffff8001, 0xfedc, 0xfffffedc, kKept});
  CHECK(kernel.result(1, 0) == Result{0x7e017c02, 0xfc000001, kKept, kKept, kKept});
  CHECK(kernel.texels(target) == Words{0, 0x11223344, 0, 0, 0, 0x55667788});
}

TEST_CASE("loads of two and four neighbouring texels") {
  ImageKernel kernel({{3, 0, 0}, {7, 0, 1}, {0, 0, 1}});
  const ImageWords bytes = kernel.add(
      {.format = kR8Uint, .width = 8, .levels = 2, .texels = {0x04030201, 0x08070605, 0x0c0b0a09}});
  const ImageWords pairs =
      kernel.add({.format = kRg8Uint, .width = 8, .texels = {0x04030201, 0x08070605, 0, 0}});
  struct Load {
    uint32_t opcode, dmask;
    bool mip;
    Words expected;
  };
  const std::vector<Load> loads{{0x42, 3, false, {3, 4}},   {0x43, 15, false, {1, 2, 3, 4}},
                                {0x70, 1, false, {0x0403}}, {0x71, 1, false, {0x04030201}},
                                {0x4a, 3, true, {9, 10}},   {0x4b, 15, true, {9, 10, 11, 12}},
                                {0x73, 1, true, {0x0a09}},  {0x74, 1, true, {0x0c0b0a09}}};
  for (const Load& load : loads)
    kernel.step(encode_mimg(load.opcode, load.dmask, k2d, load.mip ? Words{0, 1, 2} : Words{0, 1}), bytes);
  const size_t two_channels = kernel.step(encode_mimg(0x42, 15, k2d, {0, 1}), pairs);
  kernel.run();
  for (size_t step = 0; step < loads.size(); ++step) {
    CAPTURE(loads[step].opcode);
    Result expected{kKept, kKept, kKept, kKept, kKept};
    std::copy(loads[step].expected.begin(), loads[step].expected.end(), expected.begin());
    CHECK(kernel.result(step, loads[step].mip ? 2 : 0) == expected);
    CHECK(kernel.result(step, 1)[0] == 0);
  }
  CHECK(kernel.result(two_channels, 0) == Result{5, 6, 7, 8, kKept});
}

TEST_CASE("stores of two and four neighbouring texels") {
  ImageKernel kernel({lane({1, 0, 1}, {0x0d0c0b0a, 2, 3, 4}), lane({7, 0, 2}, {9, 9, 9, 9})});
  const std::vector<std::pair<uint32_t, uint32_t>> stores{
      {0x76, 0x0b0a}, {0x77, 0x0d0c0b0a}, {0x79, 0x0b0a}, {0x7a, 0x0d0c0b0a},
      {0x52, 0x0201}, {0x53, 0x04030201}, {0x5a, 0x0201}, {0x5b, 0x04030201}};
  std::vector<ImageWords> images;
  for (size_t i = 0; i < stores.size(); ++i) {
    images.push_back(kernel.add({.format = kR8Uint, .width = 8, .levels = 2, .texels = Words(3)}));
    const uint32_t dmask = i < 4 ? 1 : i % 2 == 0 ? 3 : 15;
    // A row of four fits only from x = 0 in the second level.
    const std::string prepare = std::string(i < 4 ? "" : "v_mov_b32 v20, 1\n") + "v_and_b32 v3, 6, v0\n";
    kernel.step(prepare + encode_mimg(stores[i].first, dmask, k2d, i % 4 < 2 ? Words{0, 1} : Words{3, 1, 2}),
                images.back());
  }
  kernel.run();
  for (size_t i = 0; i < stores.size(); ++i) {
    CAPTURE(stores[i].first);
    CHECK(kernel.texels(images[i]) ==
          (i % 4 < 2 ? Words{stores[i].second, 0, 0} : Words{0, 0, stores[i].second}));
  }
}

TEST_CASE("rays meet boxes and triangles") {
  constexpr uint32_t kMiss = ~0U;
  // Along z: children 10, 11 and 13 are entered at 5, 1 and 3 from the origin, and 12 lies to one side.
  const std::vector<double> boxes{-1, -1, 5, 1, 1, 6, -1, -1, 1, 1, 1, 2,
                                  2,  -1, 0, 4, 1, 9, -1, -1, 3, 1, 1, 4};
  Words nodes{10, 11, 12, 13};
  for (const double value : boxes) nodes.push_back(bits(value));
  nodes.resize(32);
  nodes.insert(nodes.end(), {10, 11, 12, 13});
  for (size_t i = 0; i < boxes.size(); i += 2) nodes.push_back(half(boxes[i]) | half(boxes[i + 1]) << 16);
  // A square of side 4 at z = 2, as two triangles. The second's weights are rotated.
  for (const double value : {-1, -2, 2, 3, -2, 2, -1, 2, 2, 3, 2, 2, 0, 0, 0}) nodes.push_back(bits(value));
  nodes.push_back(0x0209);
  constexpr uint32_t kBox32 = 5, kBox16 = 2 << 3 | 4, kFirst = 3 << 3, kSecond = 3 << 3 | 1, kInstance = 6,
                     kPastTheEnd = 4 << 3 | 5;

  // v0 and v1 are the node, then come the extent, origin, direction and its inverse, and the last two as
  // halves.
  const auto ray = [](uint32_t node, double extent, double x, double y, double z, double dz = 1) {
    Words words = floats({0, 0, extent, x, y, z, 0, 0, dz, INFINITY, INFINITY, 1 / dz});
    words[0] = node;
    words.insert(words.end(), {0, half(dz) | 0x7c00 << 16, 0x7c00 | half(1 / dz) << 16});
    return words;
  };
  ImageKernel kernel({ray(kBox32, 100, 0, 0, 0), ray(kBox16, 4, 0, 0, 0), ray(kBox32, 100, 0, 0, 3.5, -1),
                      ray(kBox16, 100, 3, 0, 0), ray(kInstance, 100, 0, 0, 0), ray(kPastTheEnd, 100, 0, 0, 0),
                      ray(kFirst, 100, 0, 0, 0), ray(kFirst, 100, 2, 1.5, 0), ray(kSecond, 100, 2, 1.5, 0),
                      ray(kFirst, 100, 0, 0, 3)});
  const uint64_t address = kernel.snippet.place(nodes);
  const ImageWords sorted{static_cast<uint32_t>(address >> 8), 1U << 31, 3, 0x81000000};
  const ImageWords plain{sorted[0], 0, 3, 0x80000000};
  const std::string intersect =
      "image_bvh_intersect_ray v[20:23], [v0, v2, v3, v4, v5, v6, v7, v8, v9, v10, v11], $T4";
  kernel.step(intersect, sorted);
  kernel.step("image_bvh_intersect_ray v[20:23], [v0, v2, v3, v4, v5, v12, v13, v14], $T4 a16", sorted);
  // Drivers use a base of zero and put the whole address in the pointer.
  kernel.step(
      "v_add_nc_u32 v40, " + std::to_string(address >> 3 & ~0U) + ", v0\nv_mov_b32 v41, " +
          std::to_string(address >> 35) +
          "\nimage_bvh64_intersect_ray v[20:23], [v40, v41, v2, v3, v4, v5, v6, v7, v8, v9, v10, v11], $T4",
      {0, 1U << 31, ~0U, 0x810003ff});
  const size_t unsorted = kernel.step(intersect, plain);
  kernel.run();

  // The distance and the two weights.
  const auto quotients = [&](size_t step, size_t i) {
    const Result r = kernel.result(step, i);
    return std::vector{number(r[0]) / number(r[1]), number(r[2]) / number(r[1]), number(r[3]) / number(r[1])};
  };
  for (size_t step = 0; step < unsorted; ++step) {
    CAPTURE(step);
    CHECK(kernel.result(step, 0) == Result{11, 13, 10, kMiss, kKept});
    CHECK(kernel.result(step, 1) == Result{11, 13, kMiss, kMiss, kKept});
    CHECK(kernel.result(step, 2) == Result{13, 11, kMiss, kMiss, kKept});
    CHECK(kernel.result(step, 3) == Result{12, kMiss, kMiss, kMiss, kKept});
    CHECK(kernel.result(step, 4) == Result{kMiss, kMiss, kMiss, kMiss, kKept});
    CHECK(quotients(step, 6) == std::vector{2.0, 0.25, 0.5});
    CHECK(quotients(step, 7)[0] == INFINITY);
    CHECK(quotients(step, 8) == std::vector{2.0, 0.25, 0.125});
    CHECK(quotients(step, 9)[0] == INFINITY);
  }
  CHECK(kernel.result(0, 5) == Result{kMiss, kMiss, kMiss, kMiss, kKept});
  CHECK(kernel.result(unsorted, 0) == Result{10, 11, kMiss, 13, kKept});
  CHECK(kernel.result(unsorted, 6)[2] == 0x0209);
  CHECK(kernel.result(unsorted, 6)[3] == 1);
  CHECK(kernel.result(unsorted, 7)[3] == 0);
}

}  // namespace
}  // namespace shaderd::test
