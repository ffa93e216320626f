#include <catch2/catch.hpp>
#include <cmath>
#include <functional>

#include "execution/images/model.h"
#include "recompiler/isa/opcode.h"

namespace shaderd::test {
namespace {

// Positions and LODs here give fractions that a GPU's eight bits hold exactly. What is left is its
// arithmetic.
constexpr double kFiltered = 1e-3;
constexpr double kExact = 0;

constexpr Sampler kTrilinear{.linear = true, .mip_filter = 2};

// Lanes whose inputs are a position in v0 to v2 and a LOD in v3.
struct Points {
  std::vector<Colour> rows;

  std::vector<Words> lanes() const {
    std::vector<Words> all;
    for (const Colour& row : rows) all.push_back(floats({row.begin(), row.end()}));
    return all;
  }

  void check(const ImageKernel& kernel, size_t step, const SamplingModel& model,
             const std::function<Colour(const SamplingModel&, Position, double)>& expected) const {
    for (size_t lane = 0; lane < rows.size(); ++lane) {
      CAPTURE(step, lane);
      const Colour& row = rows[lane];
      const auto at_row = [&](const SamplingModel& tried) {
        return expected(tried, {row[0], row[1], row[2]}, row[3]);
      };
      CHECK(filter_differences(kernel.result(step, lane), model, at_row, kFiltered) == "");
    }
  }

  void check(const ImageKernel& kernel, size_t step, const SamplingModel& model) const {
    check(kernel, step, model,
          [](const SamplingModel& tried, Position at, double lod) { return tried.sample(at, lod); });
  }
};

// Odd 32nds, so never on the edge or the centre of a texel of an image up to 8 wide.
const Points kScattered{{{3 / 32., 5 / 32., 7 / 32., 0},
                         {29 / 32., 17 / 32., 23 / 32., 0.25},
                         {-7 / 32., 37 / 32., 31 / 32., 1},
                         {13 / 32., -3 / 32., 39 / 32., 1.75},
                         {45 / 32., 31 / 32., -5 / 32., 5},
                         {19 / 32., 11 / 32., 13 / 32., -1}}};

const std::string kSample1d = "image_sample_l v[20:23], [v0, v3], $T, $S dmask:15 dim:1D";
const std::string kSample2d = "image_sample_l v[20:23], [v0, v1, v3], $T, $S dmask:15 dim:2D";
const std::string kSample3 = "image_sample_l v[20:23], v[0:3], $T, $S dmask:15 dim:";

// The operands of every variant of sample and gather, for one lane. A quad's lanes lie two texels apart.
struct VariantInputs {
  enum Vgpr : uint32_t {
    kOffsets,
    kBias,
    kReference,
    kDx,
    kDy = 5,
    kPosition = 7,
    kLod = 9,
    kHalfDx,
    kHalfDy
  };
  static constexpr double kImplicitLod = 1;

  explicit VariantInputs(int lane) {
    const int quad = lane / 4;
    offsets = {lane * 5 - 32, 31 - lane * 3};
    position = {(8 * (lane & 1) + 6 * quad + 1) / 32., (4 * (lane & 2) + 10 * quad - 5) / 32.};
    bias = quad - 1;
    reference = (lane * 167 % 1024 + 0.5) / 1024;
    gradient_lod = lane % 3;
    lod = (lane * 3 % 5) / 2. + 0.25;
  }

  Words words() const {
    const double gradient = std::exp2(gradient_lod) / 8;
    Words all = floats({0, bias, reference, gradient / 2, 0, 0, gradient, position[0], position[1], lod});
    all[kOffsets] = (offsets[0] & 63) | (offsets[1] & 63) << 8;
    all.insert(all.end(), {half(gradient / 2), half(gradient) << 16});
    return all;
  }

  Offsets offsets;
  Position position;
  double bias, reference, gradient_lod, lod;
};

// An opcode's operands and result, from its name alone.
struct Variant2d {
  std::string name;

  bool has(const std::string& part) const { return (name + "_").find("_" + part + "_") != std::string::npos; }

  std::string encode(uint32_t opcode) const {
    using V = VariantInputs;
    std::vector<uint32_t> vgprs;
    if (has("o")) vgprs.push_back(V::kOffsets);
    if (has("b")) vgprs.push_back(V::kBias);
    if (has("c")) vgprs.push_back(V::kReference);
    if (has("g16")) {
      vgprs.insert(vgprs.end(), {V::kHalfDx, V::kHalfDy});
    } else if (has("d") || has("cd")) {
      vgprs.insert(vgprs.end(), {V::kDx, V::kDx + 1, V::kDy, V::kDy + 1});
    }
    vgprs.insert(vgprs.end(), {V::kPosition, V::kPosition + 1});
    if (has("l") || has("cl")) vgprs.push_back(V::kLod);
    return encode_mimg(opcode, has("c") ? 1 : has("gather4") ? 4 : 15, k2d, vgprs);
  }

  Colour expected(SamplingModel model, int lane) const {
    const VariantInputs in(lane);
    if (has("o")) model.offsets = in.offsets;
    if (has("c")) model.reference = in.reference;
    double lod = VariantInputs::kImplicitLod + (has("b") ? in.bias : 0);
    if (has("d") || has("cd")) lod = VariantInputs(has("cd") ? lane & ~3 : lane).gradient_lod;
    if (has("l") || has("lz")) lod = has("l") ? in.lod : 0;
    const double least = has("cl") ? in.lod : 0;
    return has("gather4") ? model.gather(in.position, has("c") ? 0 : 2, lod, least)
                          : model.sample(in.position, lod, least);
  }
};

void check_variants(const std::function<bool(const Variant2d&)>& wanted, uint32_t compared_format,
                    const RunOptions& options = {}) {
  std::vector<Words> lanes;
  for (int lane = 0; lane < 12; ++lane) lanes.push_back(VariantInputs(lane).words());
  const Texture colour = with_noise({.width = 8, .height = 8, .levels = 4});
  const Texture depth = with_noise({.format = compared_format, .width = 8, .height = 8, .levels = 4});
  Sampler sampler = kTrilinear;
  sampler.comparison = Sampler::kLess;

  std::vector<std::pair<Variant2d, uint32_t>> variants;
  for (const OpcodeInfo& op : kOpcodeTable) {
    const Variant2d variant{std::string(op.name)};
    if (op.encoding == Encoding::Mimg && (variant.has("sample") || variant.has("gather4")) && wanted(variant))
      variants.emplace_back(variant, op.number);
  }
  REQUIRE(!variants.empty());
  constexpr size_t kBatch = 8;
  for (size_t first = 0; first < variants.size(); first += kBatch) {
    const auto batch = std::span(variants).subspan(first, std::min(kBatch, variants.size() - first));
    ImageKernel kernel(lanes);
    const std::array images{kernel.add(colour), kernel.add(depth)};
    for (const auto& [variant, opcode] : batch)
      kernel.step(variant.encode(opcode), images[variant.has("c")], sampler.words());
    kernel.run(options);
    for (size_t step = 0; step < batch.size(); ++step) {
      const Variant2d& variant = batch[step].first;
      const SamplingModel model{variant.has("c") ? depth : colour, sampler};
      for (int lane = 0; lane < 12; ++lane) {
        CAPTURE(variant.name, lane);
        const auto expected = [&](const SamplingModel& tried) { return variant.expected(tried, lane); };
        const size_t count = variant.has("c") && !variant.has("gather4") ? 1 : 4;
        CHECK(filter_differences(kernel.result(step, lane), model, expected, kFiltered, count) == "");
      }
    }
  }
}

TEST_CASE("every variant of sample and gather") {
  check_variants([](const Variant2d&) { return true; }, kR32Float);
}

TEST_CASE("a comparison on a colour format gives zero") {
  check_variants([](const Variant2d& v) { return v.has("c") && (v.has("l") || v.has("lz")); }, kRg32Float);
}

TEST_CASE("a LOD clamp needs no shaderResourceMinLod") {
  check_variants(
      [](const Variant2d& v) { return v.name == "image_sample_d_cl" || v.name == "image_sample_c_d_cl"; },
      kR32Float, {.without = features({Feature::ResourceMinLod})});
}

TEST_CASE("a T#'s minimum LOD keeps samples from its finer levels") {
  // A lavapipe too old for this also lacks VK_EXT_image_view_min_lod.
  if (skip_without(Feature::DescriptorIndexing)) return;
  ImageKernel kernel({floats({0.5, 0.5, 0}), floats({0.5, 0.5, 2})});
  std::vector<double> texels(16, 10);
  texels.insert(texels.end(), {20, 20, 20, 20, 30});
  ImageWords image =
      kernel.add({.format = kR32Float, .width = 4, .height = 4, .levels = 3, .texels = floats(texels)});
  image[1] |= 0x100 << 8;
  kernel.step("image_sample_l v20, v[0:2], $T, $S dmask:1 dim:2D", image, Sampler{}.words());
  kernel.run();
  CHECK(number(kernel.result(0, 0)[0]) == 20);
  CHECK(number(kernel.result(0, 1)[0]) == 30);
}

TEST_CASE("each comparison function, on both depth formats") {
  const std::vector<double> references{0.25, 0.5, 0.75};
  std::vector<Words> lanes;
  for (const double reference : references) lanes.push_back(floats({reference, 0.5, 0.5}));
  ImageKernel kernel(lanes);
  const std::array textures{Texture{.format = kR32Float, .texels = floats({0.5})},
                            Texture{.format = kR16Unorm, .texels = {0x9000}}};
  std::vector<SamplingModel> models;
  for (const Texture& texture : textures) {
    const ImageWords image = kernel.add(texture);
    for (uint32_t comparison = 0; comparison < 8; ++comparison) {
      models.push_back({texture, {.comparison = static_cast<Sampler::Comparison>(comparison)}});
      kernel.step("image_sample_c_lz v20, v[0:2], $T, $S dmask:1 dim:2D", image,
                  models.back().sampler.words());
    }
  }
  kernel.run();
  for (size_t step = 0; step < models.size(); ++step) {
    for (size_t lane = 0; lane < lanes.size(); ++lane) {
      CAPTURE(step, lane);
      models[step].reference = references[lane];
      CHECK(differences(kernel.result(step, lane), models[step].sample({0.5, 0.5}, 0), kExact, 1) == "");
    }
  }
}

TEST_CASE("every shape, on the host and converted in the shader") {
  const uint32_t format = GENERATE(kRgba32Float, kRgba8Uscaled);
  CAPTURE(format);
  const std::array textures{
      with_noise({.type = k1d, .format = format, .width = 8, .levels = 3}),
      with_noise(
          {.format = format, .width = 8, .height = 4, .levels = 4, .swizzle = "wz1x", .first_level = 1}),
      with_noise({.type = k3d, .format = format, .width = 4, .height = 2, .depth = 8, .levels = 3}),
      with_noise({.type = k1dArray, .format = format, .width = 4, .depth = 2, .levels = 2}),
      with_noise({.type = k2dArray,
                  .format = format,
                  .width = 4,
                  .height = 8,
                  .depth = 3,
                  .levels = 2,
                  .first_layer = 1})};
  const std::array<std::string, 5> code{kSample1d, kSample2d, kSample3 + "3D",
                                        "image_sample_l v[20:23], [v0, v1, v3], $T, $S dmask:15 dim:1D_ARRAY",
                                        kSample3 + "2D_ARRAY"};
  ImageKernel kernel(kScattered.lanes());
  for (size_t i = 0; i < textures.size(); ++i)
    kernel.step(code[i], kernel.add(textures[i]), kTrilinear.words());
  kernel.run();
  for (size_t i = 0; i < textures.size(); ++i) kScattered.check(kernel, i, {textures[i], kTrilinear});
  CHECK(!kernel.approximates("texel_filter"));
}

TEST_CASE("a sample shows its wave's store, through that T# or through another") {
  auto [texture, sample] = GENERATE(table<Texture, std::string>({
      {with_noise({.type = k1d, .width = 2, .levels = 2}), kSample1d},
      {with_noise({.width = 2, .height = 4, .levels = 3}), kSample2d},
      {with_noise({.type = k3d, .width = 2, .height = 2, .depth = 2, .levels = 2}), kSample3 + "3D"},
      {with_noise({.type = k2dArray, .width = 2, .height = 2, .depth = 3, .levels = 2}),
       kSample3 + "2D_ARRAY"},
  }));
  const std::string store = R"(
      v_mov_b32 v16, 0
      .irp n, 20, 21, 22, 23
        v_mov_b32 v\n, 4.0
      .endr
      image_store v[20:23], v16, $T dmask:15 dim:1D unorm
      )";
  const bool is_one_descriptor = GENERATE(false, true);
  CAPTURE(sample, is_one_descriptor);
  ImageKernel kernel(kScattered.lanes());
  const ImageWords image = kernel.add(texture);
  const size_t before = kernel.step(sample, image, kTrilinear.words());
  if (!is_one_descriptor) kernel.step(store, image);
  const size_t after = kernel.step((is_one_descriptor ? store : "") + sample, image, kTrilinear.words());
  const std::vector<Binding>& bindings = kernel.run().variant.bindings;

  kScattered.check(kernel, before, {texture, kTrilinear});
  std::fill_n(texture.texels.begin(), 4, bits(4));
  kScattered.check(kernel, after, {texture, kTrilinear});
  CHECK(std::ranges::any_of(bindings, [](const Binding& binding) {
    return binding.kind == BindingKind::StorageImage && binding.read;
  }));
}

TEST_CASE("sampler state, on the host and converted in the shader") {
  const uint32_t format = GENERATE(kRgba32Float, kRgba8Uscaled);
  CAPTURE(format);
  const Texture texture = with_noise({.format = format, .width = 8, .height = 8, .levels = 4});
  const std::array samplers{Sampler{.wrap = Sampler::kMirror},
                            Sampler{.linear = true, .mip_filter = 0, .wrap = Sampler::kClamp},
                            Sampler{.linear = true, .wrap = Sampler::kBorder, .border = 1},
                            Sampler{.wrap = Sampler::kBorder, .border = 2},
                            Sampler{.linear = true, .wrap = Sampler::kMirrorOnce},
                            Sampler{.mip_filter = 2, .bias = -0.75, .min_lod = 0.5, .max_lod = 2.25}};
  ImageKernel kernel(kScattered.lanes());
  const ImageWords image = kernel.add(texture);
  for (const Sampler& sampler : samplers) kernel.step(kSample2d, image, sampler.words());
  kernel.run();
  for (size_t i = 0; i < samplers.size(); ++i) kScattered.check(kernel, i, {texture, samplers[i]});
}

// Samples a row of four texels at positions in texels. The recompiler and the interpreter both have to give
// `expected`.
void check_row(const Texture& row, const Sampler& sampler, const std::vector<double>& positions,
               const std::vector<double>& expected) {
  const double scale = (sampler.flags & Sampler::kUnnormalised) != 0 ? 1 : 0.25;
  Points points;
  for (const double position : positions) points.rows.push_back({position * scale});
  ImageKernel kernel(points.lanes());
  kernel.step(kSample1d, kernel.add(row), sampler.words());
  kernel.run();
  for (size_t lane = 0; lane < positions.size(); ++lane) {
    CAPTURE(row.format, sampler.wrap, positions[lane]);
    CHECK(differences(kernel.result(0, lane), {expected[lane]}, kFiltered, 1) == "");
    CHECK(SamplingModel{row, sampler}.sample({positions[lane] * scale}, 0)[0] == expected[lane]);
  }
}

const Texture kRow{.type = k1d, .format = kR32Float, .width = 4, .texels = floats({11, 21, 31, 41})};
const Texture kConvertedRow{.type = k1d, .format = kR8Uscaled, .width = 4, .texels = {0x291f150b}};

TEST_CASE("the address modes that Vulkan lacks") {
  const std::vector<double> positions{-9, -1.5, 0, 2.5, 9};
  for (const Texture& row : {kRow, kConvertedRow}) {
    check_row(row, {.linear = true, .wrap = Sampler::kHalfBorder, .border = 2}, positions, {6, 6, 6, 31, 21});
    check_row(row, {.wrap = Sampler::kHalfBorder, .border = 2}, positions, {11, 11, 11, 31, 41});
    check_row(row, {.linear = true, .wrap = Sampler::kMirrorOnceHalfBorder, .border = 2}, positions,
              {21, 21, 11, 31, 21});
    check_row(row, {.linear = true, .wrap = Sampler::kMirrorOnceBorder, .border = 2}, positions,
              {1, 21, 11, 31, 1});
  }
}

TEST_CASE("an S# with unnormalised coordinates does not repeat") {
  const std::vector<double> positions{-6.5, -2, 1.5, 5.5};
  for (const Texture& row : {kRow, kConvertedRow}) {
    check_row(row, {.wrap = Sampler::kRepeat, .flags = Sampler::kUnnormalised}, positions, {11, 11, 21, 41});
    check_row(row, {.wrap = Sampler::kMirror, .flags = Sampler::kUnnormalised}, positions, {41, 21, 21, 41});
  }
}

TEST_CASE("a position has eight bits of fraction, rounded or truncated") {
  const std::vector<double> positions{2 - 3 / 1024., 2 - 1 / 1024.};
  check_row(kConvertedRow, {}, positions, {21, 31});
  check_row(kConvertedRow, {.flags = Sampler::kTruncate}, positions, {21, 21});
  check_row(kRow, {.flags = Sampler::kUnnormalised}, positions, {21, 31});
  check_row(kRow, {.flags = Sampler::kUnnormalised | Sampler::kTruncate}, positions, {21, 21});
  // A reduction leaves out a texel whose weight rounds to nothing.
  const std::vector<double> off_centre{1.5 + 1 / 1024., 1.5 + 3 / 1024., 1.25};
  check_row(kConvertedRow, {.linear = true, .flags = Sampler::kMaximum}, off_centre, {21, 31, 21});
  check_row(kConvertedRow, {.linear = true, .flags = Sampler::kMinimum}, off_centre, {21, 21, 11});
}

// The quad's lanes lie two texels apart in an image that is 8 wide.
const Points kMinifiedQuad{
    {{3 / 32., 5 / 32.}, {11 / 32., 5 / 32.}, {3 / 32., 13 / 32.}, {11 / 32., 13 / 32.}}};

TEST_CASE("a sample needs its quad only to choose a level or a filter") {
  const uint32_t levels = GENERATE(1, 2);
  const bool magnifies_linearly = GENERATE(false, true);
  CAPTURE(levels, magnifies_linearly);
  const Texture texture = with_noise({.width = 8, .height = 8, .levels = levels});
  const Sampler linear{.linear = true};
  SamplerWords sampler = linear.words();
  if (!magnifies_linearly) sampler[2] &= ~(3U << 20);
  ImageKernel kernel(kMinifiedQuad.lanes());
  kernel.step("image_sample v[20:23], v[0:1], $T, $S dmask:15 dim:2D", kernel.add(texture), sampler);
  CHECK((kernel.run().variant.wave_model == WaveModel::OneLane) == (levels == 1 && magnifies_linearly));
  kMinifiedQuad.check(kernel, 0, {texture, linear},
                      [](const SamplingModel& model, Position at, double) { return model.sample(at, 1); });
}

TEST_CASE("a gather from an image of one level is the host's own") {
  const uint32_t levels = GENERATE(1, 2);
  const Texture texture = with_noise({.width = 8, .height = 8, .levels = levels});
  ImageKernel kernel(kMinifiedQuad.lanes());
  kernel.step("image_gather4 v[20:23], v[0:1], $T, $S dmask:2 dim:2D", kernel.add(texture),
              Sampler{}.words());
  const Variant& variant = kernel.run().variant;
  CHECK((variant.wave_model == WaveModel::OneLane) == (levels == 1));
  const std::vector<Binding>& bindings = variant.bindings;
  CHECK(std::ranges::any_of(bindings, [](const Binding& b) { return b.sampler.ignores_lod; }) ==
        (levels > 1));
  kMinifiedQuad.check(kernel, 0, {texture},
                      [](const SamplingModel& model, Position at, double) { return model.gather(at, 1, 1); });
}

TEST_CASE("a sampler sees the first sample of a multisampled image") {
  if (skip_without(Feature::StorageImageMultisample)) return;
  // A case's multisampled image starts as zeros, so each lane stores two samples of one texel.
  const Texture first_samples = with_noise({.format = kR32Float, .width = 2, .height = 2, .swizzle = "x001"});
  std::vector<Words> lanes = kScattered.lanes();
  for (uint32_t i = 0; i < lanes.size(); ++i)
    lanes[i].insert(lanes[i].end(), {i % 2, i / 2 % 2, 0, 1, first_samples.texels[i % 4], bits(0.5)});
  ImageKernel kernel(lanes);
  const ImageWords stored =
      kernel.add({.type = k2dMsaa, .format = kR32Float, .width = 2, .height = 2, .samples = 4});
  ImageWords image = stored;
  image[3] ^= selectors("xyzw") ^ selectors("x001");
  kernel.step(R"(image_store v8, v[4:6], $T dmask:1 dim:2D_MSAA unorm
                 image_store v9, [v4, v5, v7], $T dmask:1 dim:2D_MSAA unorm
                 s_barrier)",
              stored);
  const std::array samplers{Sampler{.wrap = Sampler::kMirror}, Sampler{.linear = true},
                            Sampler{.linear = true, .wrap = Sampler::kBorder, .border = 2}};
  for (const Sampler& sampler : samplers) kernel.step(kSample2d, image, sampler.words());
  const size_t gathered =
      kernel.step("image_gather4_lz v[20:23], v[0:1], $T, $S dmask:1 dim:2D", image, Sampler{}.words());
  const Sampler less{.linear = true, .comparison = Sampler::kLess};
  const size_t compared =
      kernel.step("image_sample_c_lz v20, [v9, v0, v1], $T, $S dmask:1 dim:2D", image, less.words());
  CHECK(kernel.run().variant.approximations.empty());

  for (size_t i = 0; i < samplers.size(); ++i) kScattered.check(kernel, i + 1, {first_samples, samplers[i]});
  kScattered.check(kernel, gathered, {first_samples},
                   [](const SamplingModel& model, Position at, double) { return model.gather(at, 0, 0); });
  for (size_t lane = 0; lane < lanes.size(); ++lane) {
    const Colour& at = kScattered.rows[lane];
    const Colour expected = SamplingModel{first_samples, less, {}, 0.5}.sample({at[0], at[1]}, 0);
    CHECK(differences(kernel.result(compared, lane), expected, kFiltered, 1) == "");
  }
}

TEST_CASE("a 3D image may have a depth filter of its own") {
  const Texture texture = with_noise({.type = k3d, .width = 4, .height = 4, .depth = 4});
  const std::array samplers{Sampler{.linear = true, .depth_filter = 1}, Sampler{.depth_filter = 2}};
  ImageKernel kernel(kScattered.lanes());
  const ImageWords image = kernel.add(texture);
  for (const Sampler& sampler : samplers) kernel.step(kSample3 + "3D", image, sampler.words());
  kernel.run();
  for (size_t i = 0; i < samplers.size(); ++i) kScattered.check(kernel, i, {texture, samplers[i]});
}

TEST_CASE("the T#'s type governs a sample") {
  const Texture line = with_noise({.type = k1d, .width = 8});
  const Texture plane = with_noise({.width = 4, .height = 4});
  ImageKernel kernel(kScattered.lanes());
  kernel.step(kSample2d, kernel.add(line), kTrilinear.words());
  kernel.step(kSample3 + "2D_ARRAY", kernel.add(plane), kTrilinear.words());
  kernel.run();
  kScattered.check(kernel, 0, {line, kTrilinear});
  kScattered.check(kernel, 1, {plane, kTrilinear});
}

TEST_CASE("a 2D sample of a cube is a cube sample of its first face") {
  const Texture cube = with_noise({.type = kCube, .width = 4, .height = 4, .depth = 6});
  ImageKernel kernel(kScattered.lanes());
  kernel.step(kSample2d, kernel.add(cube), kTrilinear.words());
  kernel.run();
  kScattered.check(kernel, 0, {cube, kTrilinear}, [](const SamplingModel& model, Position at, double) {
    return model.sample({at[0], at[1], 0}, 0);
  });
}

TEST_CASE("constant offsets, near and far") {
  const Texture texture = with_noise({.width = 8, .height = 8, .levels = 4});
  const Sampler sampler{.linear = true, .mip_filter = 2, .wrap = Sampler::kMirror};
  ImageKernel kernel(kScattered.lanes());
  const ImageWords image = kernel.add(texture);
  const std::string sample = "\nimage_sample_l_o v[20:23], [v4, v0, v1, v3], $T, $S dmask:15 dim:2D";
  kernel.step("v_mov_b32 v4, 0x0738" + sample, image, sampler.words());
  kernel.step("v_mov_b32 v4, 0x2b0b" + sample, image, sampler.words());
  kernel.run();
  kScattered.check(kernel, 0, {texture, sampler, {-8, 7}});
  kScattered.check(kernel, 1, {texture, sampler, {11, -21}});
}

TEST_CASE("cubes filter across their edges") {
  const Texture cubes = with_noise({.type = kCube, .width = 4, .height = 4, .depth = 12, .levels = 2});
  Texture layers = cubes;
  layers.type = k2dArray;
  const SamplingModel faces{layers, {.linear = true, .mip_filter = 2, .wrap = Sampler::kClamp}};
  Points points;
  for (int face = 0; face < 12; ++face)
    points.rows.push_back({1 + 11 / 32., 1 + 19 / 32., face % 6 + (face >= 6 ? 8. : 0.), face % 2 * 0.5});
  // The right edge of +X meets the left edge of -Z.
  points.rows.push_back({2 - 1 / 16., 1 + 3 / 8., 0, 0});
  const auto on_face = [](const SamplingModel& model, Position at, double lod) {
    return model.sample({at[0] - 1, at[1] - 1, at[2] - (at[2] >= 8 ? 2 : 0)}, lod);
  };
  const auto seamless = [&](const SamplingModel& model, Position at, double lod) {
    Colour colour = on_face(model, at, lod);
    for (size_t i = 0; i < 4 && at[0] > 1.9; ++i)
      colour[i] = 0.75 * colour[i] + 0.25 * model.texel({0, 1, 5})[i];
    return colour;
  };
  Sampler unwrapped = faces.sampler;
  unwrapped.flags = Sampler::kNoCubeWrap;

  ImageKernel kernel(points.lanes());
  const ImageWords image = kernel.add(cubes);
  kernel.step(kSample3 + "CUBE", image, faces.sampler.words());
  kernel.step(kSample3 + "CUBE", image, unwrapped.words());
  kernel.step(R"(v_mov_b32 v4, 0
                 v_mov_b32 v5, 0.5
                 image_sample_d v[20:23], [v5, v4, v4, v5, v0, v1, v2], $T, $S dmask:15 dim:CUBE)",
              image, faces.sampler.words());
  kernel.step("image_gather4_l v[20:23], v[0:3], $T, $S dmask:2 dim:CUBE", image,
              Sampler{.mip_filter = 0}.words());
  kernel.run();
  points.check(kernel, 0, faces, seamless);
  points.check(kernel, 1, faces, on_face);
  for (size_t lane = 0; lane < 12; ++lane) {
    CAPTURE(lane);
    const Position at{points.rows[lane][0], points.rows[lane][1], points.rows[lane][2]};
    CHECK(differences(kernel.result(2, lane), on_face(faces, at, 1), kFiltered) == "");
    CHECK(differences(kernel.result(3, lane),
                      faces.gather({at[0] - 1, at[1] - 1, static_cast<double>(lane)}, 1, 0), kExact) == "");
  }
  CHECK(number(kernel.result(3, 12)[2]) == faces.texel({0, 1, 5})[1]);

  kernel.run({.without = features({Feature::ImageCubeArray})});
  points.check(kernel, 0, faces, on_face);
  CHECK(kernel.approximates("cube_edges"));
}

TEST_CASE("unnormalised coordinates, by the S# and by the instruction") {
  const Texture texture = with_noise({.width = 7, .height = 49});
  Points points;
  for (int y = 0; y < 28; ++y) points.rows.push_back({static_cast<double>(y % 7), y + 21., 0, 0});
  const Sampler nearest{.wrap = Sampler::kClamp, .flags = Sampler::kUnnormalised};
  const Sampler linear{.linear = true, .wrap = Sampler::kClamp};
  ImageKernel kernel(points.lanes());
  const ImageWords image = kernel.add(texture);
  kernel.step(kSample2d, image, nearest.words());
  kernel.step(kSample2d + " unorm", image, linear.words());
  kernel.run();
  points.check(kernel, 0, {texture}, [](const SamplingModel& model, Position at, double) {
    return model.texel({static_cast<int>(at[0]), static_cast<int>(at[1])});
  });
  points.check(kernel, 1, {texture, linear}, [](const SamplingModel& model, Position at, double) {
    return model.sample({at[0] / 7, at[1] / 49}, 0);
  });
}

TEST_CASE("a sampler forces or skips sRGB decoding before it filters") {
  const Texture linear{.format = kRgba8Unorm, .width = 2, .texels = {0x40ff0080, 0xc000ff20}};
  Texture srgb = linear;
  srgb.format = kRgba8Srgb;
  ImageKernel kernel({floats({0.5, 0.5, 0, 0})});
  kernel.step(kSample2d, kernel.add(linear), Sampler{.linear = true, .flags = Sampler::kForceSrgb}.words());
  kernel.step(kSample2d, kernel.add(srgb), Sampler{.linear = true, .flags = Sampler::kSkipSrgb}.words());
  kernel.run();
  // Hosts filter such formats in little more than their own eight bits.
  constexpr double kEightBits = 1. / 255;
  CHECK(differences(kernel.result(0, 0), SamplingModel{srgb, {.linear = true}}.sample({0.5, 0.5}, 0),
                    kEightBits) == "");
  CHECK(differences(kernel.result(1, 0), SamplingModel{linear, {.linear = true}}.sample({0.5, 0.5}, 0),
                    kEightBits) == "");
}

TEST_CASE("integer images are sampled and gathered unfiltered") {
  ImageKernel kernel({floats({0.625, 0.375, 0, 0})});
  const ImageWords image =
      kernel.add({.format = kR32Sint, .width = 2, .height = 2, .swizzle = "x01x", .texels = {1, ~1U, 3, 4}});
  kernel.step(kSample2d, image, kTrilinear.words());
  kernel.step("image_gather4_lz v[20:23], v[0:1], $T, $S dmask:8 dim:2D", image, kTrilinear.words());
  kernel.run();
  CHECK(kernel.result(0, 0) == ImageKernel::Result{~1U, 0, 1, ~1U, kUnwritten});
  CHECK(kernel.result(1, 0) == ImageKernel::Result{3, 4, ~1U, 1, kUnwritten});
}

TEST_CASE("a maximum sampler takes the greatest texel") {
  ImageKernel kernel({floats({0.5, 0.5, 0, 0})});
  kernel.step(kSample2d,
              kernel.add({.format = kR32Float, .width = 2, .height = 2, .texels = floats({1, 7, 3, 4})}),
              Sampler{.linear = true, .flags = Sampler::kMaximum}.words());
  kernel.run();
  CHECK(number(kernel.result(0, 0)[0]) == 7);
}

TEST_CASE("16-bit addresses") {
  const Texture texture = with_noise({.width = 8, .height = 8, .levels = 4});
  std::vector<Words> lanes;
  for (const Colour& row : kScattered.rows)
    lanes.push_back({half(row[0]) | half(row[1]) << 16, half(row[3]), half(0.25), half(0.125) << 16});
  ImageKernel kernel(lanes);
  const ImageWords image = kernel.add(texture);
  kernel.step("image_sample_l v[20:23], v[0:1], $T, $S dmask:15 dim:2D a16", image, kTrilinear.words());
  kernel.step("image_sample_d_g16 v[20:23], [v2, v3, v0], $T, $S dmask:15 dim:2D a16", image,
              kTrilinear.words());
  kernel.run();
  kScattered.check(kernel, 0, {texture, kTrilinear});
  kScattered.check(kernel, 1, {texture, kTrilinear},
                   [](const SamplingModel& model, Position at, double) { return model.sample(at, 1); });
}

TEST_CASE("image_get_lod differences a quad's coordinates") {
  std::vector<Words> lanes;
  for (const double step : {1 / 32., 1 / 4., 4.}) {
    for (int lane = 0; lane < 4; ++lane) lanes.push_back(floats({(lane & 1) * step, (lane & 2) * step / 8}));
  }
  ImageKernel kernel(lanes);
  kernel.step("image_get_lod v[20:21], v[0:1], $T, $S dmask:3 dim:2D",
              kernel.add(with_noise({.width = 8, .height = 8, .levels = 4})),
              Sampler{.mip_filter = 2, .bias = 0.5}.words());
  kernel.run();
  CHECK(differences(kernel.result(0, 1), {0, -1.5}, kFiltered, 2) == "");
  CHECK(differences(kernel.result(0, 6), {1.5, 1.5}, kFiltered, 2) == "");
  CHECK(differences(kernel.result(0, 11), {3, 5.5}, kFiltered, 2) == "");
}

TEST_CASE("horizontal gathers") {
  ImageKernel kernel({floats({3.75 / 8, 0.75}), floats({0.75 / 8, 0.25})});
  const ImageWords image = kernel.add({.format = kR8Uint,
                                       .width = 8,
                                       .height = 2,
                                       .texels = {0x03020100, 0x07060504, 0x13121110, 0x17161514}});
  const SamplerWords clamp = Sampler{.wrap = Sampler::kClamp}.words();
  kernel.step("image_gather4h v[20:23], v[0:1], $T, $S dmask:1 dim:2D", image, clamp);
  kernel.step(encode_mimg(0x62, 1, k2d, {0, 1}), image, clamp);
  kernel.step(encode_mimg(0x63, 3, k2d, {0, 1}), image, clamp);
  kernel.run();
  using R = ImageKernel::Result;
  CHECK(kernel.result(0, 0) == R{0x12, 0x13, 0x14, 0x15, kUnwritten});
  CHECK(kernel.result(0, 1) == R{0, 0, 1, 2, kUnwritten});
  CHECK(kernel.result(1, 0) == R{0x15141312, kUnwritten, kUnwritten, kUnwritten, kUnwritten});
  CHECK(kernel.result(2, 0) == R{0x13121110, 0x17161514, kUnwritten, kUnwritten, kUnwritten});
}

TEST_CASE("an adjusted sampler ignores the bits that the shader puts in it") {
  const Texture texture = with_noise({.width = 8, .height = 8});
  ImageKernel kernel(kScattered.lanes());
  kernel.step("v_readfirstlane_b32 s24, v0\ns_and_b32 s24, s24, 0x3ffff000\ns_or_b32 s23, s23, s24\n" +
                  encode_mimg(0xa0, 15, k2d, {0, 1}),
              kernel.add(texture), kTrilinear.words());
  kernel.run();
  kScattered.check(kernel, 0, {texture, kTrilinear});
}

TEST_CASE("a table may mix kinds of image, and hold bad records") {
  if (skip_without(Feature::DescriptorIndexing)) return;
  const std::array textures{with_noise({.width = 4, .height = 4}), with_noise({.type = k1d, .width = 8}),
                            with_noise({.format = kRgba8Uscaled, .width = 2, .height = 2}),
                            with_noise({.width = 8, .height = 2})};
  const std::array samplers{kTrilinear, Sampler{.wrap = Sampler::kClamp}};
  std::vector<Words> lanes;
  for (uint32_t key = 0; key < 16; ++key) lanes.push_back({bits(11 / 32.), bits(37 / 32.), key, 0});
  ImageKernel kernel(lanes);
  Words table = random_words(8 * 8 + 2 * 4, 1);
  for (size_t i = 0; i < 8; ++i) {
    table[8 * i + 3] &= 0x7fffffff;
    if (i < textures.size()) std::copy_n(kernel.add(textures[i]).begin(), 8, &table[8 * i]);
    if (i < samplers.size()) std::copy_n(samplers[i].words().begin(), 4, &table[64 + 4 * i]);
  }
  const uint64_t address = kernel.snippet.place(table);
  kernel.step(R"(
      s_mov_b32 s26, exec_lo
  next:
      v_readfirstlane_b32 s24, v2
      v_cmp_eq_u32 vcc_lo, s24, v2
      s_and_saveexec_b32 s27, vcc_lo
      s_and_b32 s25, s24, 7
      s_lshl_b32 s25, s25, 5
      s_load_dwordx8 s[32:39], s[12:13], s25
      s_bfe_u32 s25, s24, 0x10003
      s_lshl_b32 s25, s25, 4
      s_load_dwordx4 s[40:43], s[12:13], s25 offset:256
      image_sample_lz v[20:23], v[0:1], s[32:39], s[40:43] dmask:15 dim:2D
      s_xor_b32 exec_lo, exec_lo, s27
      s_cbranch_execnz next
      s_mov_b32 exec_lo, s26)",
              {static_cast<uint32_t>(address), static_cast<uint32_t>(address >> 32)});
  for (const bool full_wave : {false, true}) {
    kernel.run({.force_full_wave = full_wave});
    for (size_t key = 0; key < lanes.size(); ++key) {
      CAPTURE(full_wave, key);
      const Colour expected =
          key % 8 < textures.size()
              ? SamplingModel{textures[key % 8], samplers[key / 8]}.sample({11 / 32., 37 / 32.}, 0)
              : Colour{};
      CHECK(differences(kernel.result(0, key), expected, kFiltered) == "");
    }
  }
}

TEST_CASE("the metadata describes each view and its samplers") {
  ImageKernel kernel({floats({0.5, 0.5, 0.5, 0})});
  const ImageWords depth =
      kernel.add(with_noise({.type = k2dArray, .format = kR32Float, .width = 2, .height = 2, .depth = 2}));
  kernel.step("image_sample_c_lz v20, v[0:3], $T, $S dmask:1 dim:2D_ARRAY", depth, kTrilinear.words());
  const Outcome& outcome = kernel.run();
  const std::vector<Binding>& bindings = outcome.variant.bindings;
  const auto image = std::find_if(bindings.begin(), bindings.end(),
                                  [](const Binding& b) { return b.kind == BindingKind::SampledImage; });
  REQUIRE(image != bindings.end());
  CHECK(image->image == ImageBinding{ImageShape::D2Array, NumberClass::Float, ViewFormat::Native, true, 0});
  CHECK((image->read && !image->written));
  CHECK(outcome.descriptors.at(image->first_descriptor).words == depth);
  REQUIRE(image->samplers.size() == 1);
  CHECK(bindings.at(image->samplers[0]).sampler == SamplerBinding{.comparison = true});
}

TEST_CASE("what the host's views and samplers handle makes no new variant") {
  const auto specialisation = [](const Texture& texture, const Sampler& sampler) {
    ImageKernel kernel({floats({0.5, 0.5, 0, 0})});
    kernel.step(kSample2d, kernel.add(with_noise(texture)), sampler.words());
    return kernel.run().specialisation;
  };
  const Words plain = specialisation({}, {});
  CHECK(plain ==
        specialisation(
            {.format = kRgba8Srgb, .width = 8, .height = 2, .levels = 3, .swizzle = "zyx1", .first_level = 1},
            {.linear = true, .mip_filter = 2, .wrap = Sampler::kBorder, .bias = 1, .border = 1}));
  CHECK(plain != specialisation({.format = kR32Uint}, {}));
}

TEST_CASE(
    "a projected direction gives the texel that its coordinates do, at edges and for no direction too") {
  std::vector<Words> lanes;
  for (const double x : {-1, 0, 1}) {
    for (const double y : {-1, 0, 1}) {
      for (const double z : {-1, 0, 1}) lanes.push_back(floats({x, y, z}));
    }
  }
  for (const double length : {1e-20, 3e20}) lanes.push_back(floats({0.3 * length, -length, 0.7 * length}));
  ImageKernel kernel(lanes);
  const ImageWords cube = kernel.add(with_noise({.type = kCube, .width = 3, .height = 3, .depth = 6}));
  // v14 equals v15, so this only hides the projection.
  for (const std::string disguise : {"", "v_xor_b32 v4, v4, v15\nv_xor_b32 v4, v4, v14\n"}) {
    kernel.step(R"(
        v_cubema_f32 v3, v0, v1, v2
        v_cubesc_f32 v4, v0, v1, v2
        v_cubetc_f32 v5, v0, v1, v2
        v_cubeid_f32 v6, v0, v1, v2
        v_rcp_f32 v3, |v3|
        v_madak_f32 v4, v4, v3, 1.5
        v_fmaak_f32 v5, v3, v5, 1.5
        )" + disguise +
                    "image_sample_lz v[20:23], v[4:6], $T, $S dmask:15 dim:CUBE",
                cube, Sampler{}.words());
  }
  kernel.run();
  for (size_t lane = 0; lane < lanes.size(); ++lane) {
    CAPTURE(lane);
    CHECK(kernel.result(0, lane) == kernel.result(1, lane));
  }
  kernel.run({.with = features({Feature::NativeFloatEdges})});
  for (size_t lane = lanes.size() - 2; lane < lanes.size(); ++lane)
    CHECK(kernel.result(0, lane) == kernel.result(1, lane));
}

TEST_CASE("a filter's weights are exact, or each is rounded to eight bits") {
  const bool is_solid = GENERATE(true, false);
  Points points;
  for (const double x : {1 / 16., 13 / 32., 0.5, 77 / 256.}) {
    for (const double y : {1 / 8., 21 / 32.}) {
      for (const double z : {5 / 256., 1 / 4., 7 / 16., 201 / 256.})
        points.rows.push_back({(0.5 + x) / 2, (0.5 + y) / 2, (0.5 + z) / 2, is_solid ? 0 : z});
    }
  }
  // Each channel is one in a single texel, and so shows that texel's weight.
  std::vector<double> impulses(is_solid ? 32 : 20);
  for (size_t texel = 0; texel < 4; ++texel) impulses[5 * texel] = 1;
  const Texture texture{.type = is_solid ? k3d : k2d,
                        .width = 2,
                        .height = 2,
                        .depth = is_solid ? 2U : 1U,
                        .levels = is_solid ? 1U : 2U,
                        .texels = floats(impulses)};
  ImageKernel kernel(points.lanes());
  kernel.step(is_solid ? kSample3 + "3D" : kSample2d, kernel.add(texture), kTrilinear.words());
  kernel.run();
  points.check(kernel, 0, SamplingModel{texture, kTrilinear});
}

}  // namespace
}  // namespace shaderd::test
