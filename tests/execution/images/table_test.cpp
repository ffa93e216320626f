// T#s and S#s that only the GPU can pick.

#include <fmt/core.h>

#include <catch2/catch.hpp>

#include "execution/images/kernel.h"
#include "execution/resource_support.h"

namespace shaderd::test {
namespace {

constexpr uint32_t kLanes = 12;
constexpr uint32_t kImages = 6;

// Lane n has n % 3 in v2 and n / 3 in v3. Image i of the heap has two layers of one texel: 100 + i and 200 +
// i.
class Heap {
 public:
  Heap() : kernel(lanes()) {
    for (uint32_t i = 0; i < kImages; ++i) {
      append(words,
             kernel.add({.type = k2dArray, .format = kR32Uint, .depth = 2, .texels = {100 + i, 200 + i}}));
    }
    address = kernel.snippet.place(words);
  }

  // `before` runs once, and `turn` in each trip of a waterfall loop over these VGPRs, which it finds from s40
  // on. It leaves a T# in s[32:39]. s[12:19] hold `operands`.
  Words load(std::string_view before, const Words& keys, std::string_view turn, const Words& operands) {
    std::string compare = "s_mov_b32 s27, -1\n";
    for (size_t i = 0; i < keys.size(); ++i) {
      compare += fmt::format(
          "v_readfirstlane_b32 s{0}, v{1}\nv_cmp_eq_u32 vcc_lo, s{0}, v{1}\ns_and_b32 s27, s27, vcc_lo\n",
          40 + i, keys[i]);
    }
    ImageWords registers{};
    std::copy(operands.begin(), operands.end(), registers.begin());
    kernel.step(fmt::format(R"({}
        s_mov_b32 s26, exec_lo
      next:
        {}
        s_and_saveexec_b32 s27, s27
        {}
        image_load v20, [v0, v0, v0], s[32:39] dmask:1 dim:2D_ARRAY
        s_xor_b32 exec_lo, exec_lo, s27
        s_cbranch_execnz next
        s_mov_b32 exec_lo, s26)",
                            before, compare, turn),
                registers);
    const auto results = [&](bool full_wave) {
      CHECK((kernel.run({.force_full_wave = full_wave}).variant.wave_model == WaveModel::FullWave) ==
            full_wave);
      Words all;
      for (uint32_t lane = 0; lane < kLanes; ++lane) all.push_back(kernel.result(0, lane)[0]);
      return all;
    };
    Words alone = results(false);
    CHECK(results(true) == alone);
    return alone;
  }

  ImageKernel kernel;
  Words words;
  uint64_t address;

 private:
  static std::vector<Words> lanes() {
    std::vector<Words> all;
    for (uint32_t lane = 0; lane < kLanes; ++lane) all.push_back({0, 0, lane % 3, lane / 3});
    return all;
  }
};

TEST_CASE("two keys pick a T#") {
  if (skip_without(Feature::DescriptorIndexing)) return;
  Heap heap;
  SECTION("a pointer from one table, some of them bad, and a record behind it") {
    Words pointers = pointer_words(heap.address + 3 * 32);
    for (const uint64_t pointer : {uint64_t{0}, heap.address + 4 * 32, heap.address})
      append(pointers, pointer_words(pointer));
    const char* bound = GENERATE("s_and_b32 s41, s41, 3", "");
    CHECK(heap.load("", {2, 3},
                    fmt::format(R"({}
        s_lshl_b32 s41, s41, 3
        s_load_dwordx2 s[24:25], s[12:13], s41
        s_lshl_b32 s40, s40, 5
        s_load_dwordx8 s[32:39], s[24:25], s40)",
                                bound),
                    pointer_words(heap.kernel.snippet.place(pointers))) ==
          Words{103, 104, 105, 0, 0, 0, 104, 105, 0, 100, 101, 102});
    CHECK(find_binding(heap.kernel.run().variant, BindingKind::FaultBuffer) != nullptr);
  }
  SECTION("one is added to the pointer and the other is the offset") {
    CHECK(heap.load("", {2, 3}, R"(
        s_and_b32 s41, s41, 3
        s_lshl_b32 s41, s41, 6
        s_add_u32 s24, s12, s41
        s_addc_u32 s25, s13, 0
        s_min_u32 s40, s40, 1
        s_lshl_b32 s40, s40, 5
        s_load_dwordx8 s[32:39], s[24:25], s40)",
                    pointer_words(heap.address)) ==
          Words{100, 101, 101, 102, 103, 103, 104, 105, 105, 0, 0, 0});
    CHECK(find_binding(heap.kernel.run().variant, BindingKind::FaultBuffer) == nullptr);
  }
  SECTION("one picks the record and the other patches its first layer") {
    CHECK(heap.load("", {2, 3}, R"(
        s_lshl_b32 s40, s40, 5
        s_load_dwordx8 s[32:39], s[12:13], s40
        s_and_b32 s41, s41, 1
        s_lshl_b32 s41, s41, 16
        s_or_b32 s36, s36, s41)",
                    pointer_words(heap.address)) ==
          Words{100, 101, 102, 200, 201, 202, 100, 101, 102, 200, 201, 202});
  }
}

TEST_CASE("a T# is loaded by vector, and made uniform by a waterfall loop") {
  if (skip_without(Feature::DescriptorIndexing)) return;
  Heap heap;
  const auto load = [&](std::string_view loads, std::span<const uint32_t> operands) {
    return heap.load(fmt::format("v_lshl_add_u32 v2, v3, 1, v2\nv_lshlrev_b32 v3, 5, v2\n{}", loads),
                     counting(8, 4),
                     "s_mov_b64 s[32:33], s[40:41]\ns_mov_b64 s[34:35], s[42:43]\n"
                     "s_mov_b64 s[36:37], s[44:45]\ns_mov_b64 s[38:39], s[46:47]",
                     {operands.begin(), operands.end()});
  };
  const Words five{100, 101, 102, 102, 103, 104, 104, 0, 0, 0, 0, 0};
  SECTION("from a raw buffer") {
    CHECK(load("buffer_load_dwordx4 v[4:7], v3, s[12:15], 0 offen\n"
               "buffer_load_dwordx4 v[8:11], v3, s[12:15], 0 offen offset:16",
               raw_buffer(heap.address, 5 * 32)) == five);
  }
  SECTION("from a structured buffer") {
    CHECK(load("buffer_load_dwordx4 v[4:7], v2, s[12:15], 0 idxen\n"
               "buffer_load_dwordx4 v[8:11], v2, s[12:15], 16 idxen",
               Vsharp{.address = heap.address, .records = 5, .stride = 32, .oob_select = 0}.words()) == five);
  }
  SECTION("by the thread's number") {
    CHECK(load("buffer_load_dwordx4 v[4:7], v30, s[12:15], 0 offen\n"
               "buffer_load_dwordx4 v[8:11], v30, s[12:15], 16 offen",
               raw_buffer(heap.address, 5 * 32)) == Words{100, 102, 104, 0, 0, 0, 0, 0, 0, 0, 0, 0});
  }
  SECTION("by a pointer") {
    heap.kernel.snippet.memory[heap.address].resize(1024);
    CHECK(
        load("global_load_dwordx4 v[4:7], v3, s[12:13]\nglobal_load_dwordx4 v[8:11], v3, s[12:13] offset:16",
             pointer_words(heap.address)) == Words{100, 101, 102, 102, 103, 104, 104, 105, 0, 0, 0, 0});
  }
  SECTION("from one place for all lanes") {
    CHECK(
        load("buffer_load_dwordx4 v[4:7], off, s[12:15], 32\nbuffer_load_dwordx4 v[8:11], off, s[12:15], 48",
             raw_buffer(heap.address, 5 * 32)) == Words(kLanes, 101));
  }
}

TEST_CASE("an S# is loaded by vector") {
  if (skip_without(Feature::DescriptorIndexing)) return;
  ImageKernel kernel({{bits(1.25), bits(0.5), 16}, {bits(1.25), bits(0.5), 0}});
  Words samplers;
  for (const Sampler::Wrap wrap : {Sampler::kRepeat, Sampler::kClamp})
    append(samplers, Sampler{.wrap = wrap}.words());
  kernel.step(R"(
      buffer_load_dwordx4 v[4:7], v2, s[20:23], 0 offen
      s_mov_b32 s26, exec_lo
    next:
      v_readfirstlane_b32 s32, v4
      v_readfirstlane_b32 s33, v5
      v_readfirstlane_b32 s34, v6
      v_readfirstlane_b32 s35, v7
      v_cmp_eq_u64 s27, s[32:33], v[4:5]
      v_cmp_eq_u64 vcc_lo, s[34:35], v[6:7]
      s_and_b32 s27, s27, vcc_lo
      s_and_saveexec_b32 s27, s27
      image_sample_lz v20, v[0:1], $T, s[32:35] dmask:1 dim:2D
      s_xor_b32 exec_lo, exec_lo, s27
      s_cbranch_execnz next
      s_mov_b32 exec_lo, s26)",
              kernel.add({.format = kR32Float, .width = 2, .texels = floats({3, 5})}),
              raw_buffer(kernel.snippet.place(samplers), 32));
  CHECK(kernel.run().variant.wave_model == WaveModel::OneLane);
  CHECK(number(kernel.result(0, 0)[0]) == 5);
  CHECK(number(kernel.result(0, 1)[0]) == 3);
}

TEST_CASE("a T# that comes through LDS is found once its miss has been passed back") {
  if (skip_without(Feature::DescriptorIndexing)) return;
  Heap heap;
  heap.kernel.snippet.shader.compute.lds_bytes = 1024;
  CHECK(heap.load(R"(
      v_lshlrev_b32 v2, 5, v2
      buffer_load_dwordx4 v[4:7], v2, s[12:15], 0 offen
      buffer_load_dwordx4 v[8:11], v2, s[12:15], 0 offen offset:16
      v_mbcnt_lo_u32_b32 v3, -1, 0
      v_lshlrev_b32 v3, 5, v3
      ds_write_b128 v3, v[4:7]
      ds_write_b128 v3, v[8:11] offset:16
      s_barrier
      ds_read_b128 v[4:7], v3
      ds_read_b128 v[8:11], v3 offset:16)",
                  counting(8, 4),
                  "s_mov_b64 s[32:33], s[40:41]\ns_mov_b64 s[34:35], s[42:43]\n"
                  "s_mov_b64 s[36:37], s[44:45]\ns_mov_b64 s[38:39], s[46:47]",
                  [&] {
                    const auto v = raw_buffer(heap.address, 3 * 32);
                    return Words(v.begin(), v.end());
                  }()) == Words{100, 101, 102, 100, 101, 102, 100, 101, 102, 100, 101, 102});
}

TEST_CASE("a load through a table shows its wave's store through a plain T#") {
  Heap heap;
  const Words table = pointer_words(heap.address);
  // Only the last three lanes store, to image 1.
  CHECK(heap.load(R"(
            s_load_dwordx8 s[32:39], s[12:13], 32
            v_cmp_eq_u32 vcc_lo, 3, v3
            s_and_saveexec_b32 s26, vcc_lo
            v_mov_b32 v21, 55
            image_store v21, [v0, v0, v0], s[32:39] dmask:1 dim:2D_ARRAY unorm
            s_mov_b32 exec_lo, s26)",
                  {2},
                  "s_and_b32 s40, s40, 3\ns_lshl_b32 s40, s40, 5\ns_load_dwordx8 s[32:39], s[12:13], s40",
                  table) == Words{100, 55, 102, 100, 55, 102, 100, 55, 102, 100, 55, 102});
  CHECK(std::ranges::count(heap.kernel.run().variant.bindings, BindingKind::SampledImage, &Binding::kind) ==
        0);
}

TEST_CASE("a variable table has a run of descriptors for each kind of image") {
  if (skip_without(Feature::DescriptorIndexing)) return;
  Heap heap;
  Words table(heap.words.begin(), heap.words.begin() + 2 * 8);
  append(table, heap.kernel.add({.type = k1d, .format = kR32Uint, .texels = {7}}));
  CHECK(heap.load("v_add_nc_u32 v2, v2, v3", {2},
                  "s_lshl_b32 s40, s40, 5\ns_load_dwordx8 s[32:39], s[12:13], s40",
                  pointer_words(heap.kernel.snippet.place(table))) ==
        Words{100, 101, 7, 101, 7, 0, 7, 0, 0, 0, 0, 0});
  CHECK(heap.kernel.run().descriptors.size() < 8);
}

}  // namespace
}  // namespace shaderd::test
