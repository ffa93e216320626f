#include <catch2/catch.hpp>
#include <fstream>
#include <sstream>

#include "execution/snippet.h"
#include "recompiler/isa/opcode.h"

namespace shaderd::test {
namespace {

// The examples read v0 to v15 and s0 to s23, and write from v16 and s24 on. None of their sources is a
// constant here, and their results are stored, so that nothing folds away.
constexpr std::string_view kBefore = R"(
    .set n, 0
    .rept 24
    s_mov_b32 s[n], s[n + 8]
    .set n, n + 1
    .endr
    v_or_b32 v0, v0, v5
    buffer_load_dwordx4 v[12:15], v0, s[0:3], 0 offen
    buffer_load_dwordx4 v[8:11], v0, s[0:3], 0 offen offset:16
    buffer_load_dwordx4 v[4:7], v0, s[0:3], 0 offen offset:32
    buffer_load_dwordx4 v[0:3], v0, s[0:3], 0 offen offset:48
    s_mov_b32 m0, s22
    v_cmp_lt_u32 vcc, v14, v15
    s_cmp_lt_u32 s22, s23
)";
constexpr std::string_view kAfter = R"(
    buffer_store_dwordx4 v[16:19], v15, s[0:3], 0 offen
    v_mov_b32 v20, s24
    v_mov_b32 v21, s25
    s_cselect_b32 s24, 1, 0
    v_cndmask_b32 v22, s24, v2, vcc
    buffer_store_dwordx3 v[20:22], v14, s[0:3], 0 offen
    s_endpgm
)";

struct Example {
  std::string name;
  Chip chip;
  Words words;
};

std::vector<Example> read_examples() {
  std::ifstream file(SHADERD_TESTS_DIR "/corpus/opcodes.tsv");
  std::vector<Example> examples;
  std::string line;
  for (std::getline(file, line); std::getline(file, line);) {
    const Chip chip = line.find("\tgfx1030\t") != std::string::npos ? Chip::Gfx1030 : Chip::Gfx1013;
    Example& example = examples.emplace_back(Example{line.substr(0, line.find('\t')), chip});
    std::istringstream words(line.substr(line.rfind('\t')));
    for (uint32_t word = 0; words >> std::hex >> word;) example.words.push_back(word);
  }
  return examples;
}

const OpcodeInfo& info_of(const Example& example) {
  return *std::find_if(kOpcodeTable.begin(), kOpcodeTable.end(),
                       [&](const OpcodeInfo& op) { return op.name == example.name; });
}

// Interpolation, colour exports, and sampling that may take its level from derivatives.
bool suits_pixels(const OpcodeInfo& op) {
  const std::string_view name = op.name;
  return op.has(OpFlag::Interpolates) || op.encoding == Encoding::Exp || name.starts_with("image_sample") ||
         name.starts_with("image_gather") || name == "image_get_lod";
}

// A 16 by 16 image that the instruction can work on.
Words image_for(std::string_view name) {
  const uint32_t format = name.starts_with("image_atomic") ? 20 : 56;
  const uint32_t type = name == "image_msaa_load" ? 14 : 9;
  return {0x1000, format << 20 | 3U << 30, 3 | 15 << 14, 07654 | 2 << 16 | type << 28, 0, 2 << 4, 0, 0};
}

Outcome compile(const Example& example, Stage stage) {
  static const Words before = assemble(kBefore);
  static const Words after = assemble(kAfter);
  Snippet snippet;
  ShaderInfo& shader = snippet.shader;
  shader.stage = stage;
  shader.chip = example.chip;
  shader.user_data_base = 8;
  shader.scratch_bytes = 64;
  shader.compute.lds_bytes = 1024;
  shader.pixel = {
      .input_addr = 2, .input_ena = 2, .color_format = static_cast<uint32_t>(ExportFormat::RGBA32)};
  for (const Words* part : {&before, &example.words, &after})
    snippet.code.insert(snippet.code.end(), part->begin(), part->end());
  snippet.output(64);
  snippet.input(Words(64));
  snippet.push(image_for(example.name));
  snippet.push(Words{0, 0xfff000, 0x05500000, 0});
  // Where an indirect jump goes.
  snippet.push_pointer(snippet.code_address + 4 * (before.size() + example.words.size()));
  snippet.push(Words{1, 2});
  return snippet.run({.target = Target{}});
}

TEST_CASE("every instruction that a game can use compiles to valid SPIR-V") {
  const std::vector<Example> examples = read_examples();
  size_t compiled = 0;
  for (const Example& example : examples) {
    INFO(example.name);
    const OpcodeInfo& op = info_of(example);
    const Outcome outcome = compile(example, suits_pixels(op) ? Stage::Pixel : Stage::Compute);
    if (op.has(OpFlag::Privileged)) {
      const ErrorCode expected =
          example.name == "s_code_end" ? ErrorCode::TruncatedCode : ErrorCode::Unsupported;
      CHECK((outcome.error && outcome.error->code == expected));
      continue;
    }
    CHECK(outcome.problem() == "");
    // An access through a poisoned descriptor would have been dropped.
    for (const Descriptor& descriptor : outcome.descriptors) CHECK(descriptor.poison == Poison::None);
    compiled += outcome.error ? 0 : 1;
  }
  CHECK(examples.size() == 1245);
  CHECK(compiled == 1234);
}

// What the stage has no use for, or no memory for.
bool may_refuse(const OpcodeInfo& op, Stage stage) {
  if (op.has(OpFlag::Privileged)) return true;
  if (stage == Stage::Vertex) return op.has(OpFlag::Interpolates) || op.encoding == Encoding::Exp;
  return op.encoding == Encoding::Ds && op.name.find("permute") == std::string_view::npos &&
         op.name != "ds_swizzle_b32";
}

TEST_CASE("a vertex or pixel shader takes every instruction that has a meaning there") {
  const Stage stage = GENERATE(Stage::Vertex, Stage::Pixel);
  for (const Example& example : read_examples()) {
    const Outcome outcome = compile(example, stage);
    CAPTURE(stage, example.name, outcome.problem());
    const OpcodeInfo& op = info_of(example);
    CHECK((!outcome.error || (may_refuse(op, stage) && outcome.error->code < ErrorCode::InvalidSpirv)));
  }
}

}  // namespace
}  // namespace shaderd::test
