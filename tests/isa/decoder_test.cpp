#include "recompiler/isa/decoder.h"

#include <catch2/catch.hpp>
#include <fstream>
#include <random>
#include <sstream>

#include "recompiler/isa/disassembler.h"

namespace shaderd {
namespace {

using Row = std::vector<std::string>;
using Words = std::vector<uint32_t>;

std::vector<Row> read_table(const std::string& path) {
  std::ifstream file(SHADERD_TESTS_DIR "/" + path);
  std::vector<Row> rows;
  std::string line;
  std::getline(file, line);  // the headings
  while (std::getline(file, line)) {
    std::istringstream cells(line);
    Row& row = rows.emplace_back();
    for (std::string cell; std::getline(cells, cell, '\t');) row.push_back(cell);
  }
  return rows;
}

Words parse_words(const std::string& text) {
  std::istringstream stream(text);
  Words words;
  for (uint32_t word = 0; stream >> std::hex >> word;) words.push_back(word);
  return words;
}

Instruction decoded(const Words& words, unsigned wave_size = 64, Chip chip = Chip::Gfx1013) {
  Instruction instruction;
  if (const auto error = decode(words, 0, chip, wave_size, instruction)) FAIL(error->message);
  REQUIRE(instruction.size == words.size());
  return instruction;
}

Error refusal(const Words& words, size_t index = 0) {
  Instruction instruction;
  const auto error = decode(words, index, Chip::Gfx1013, 64, instruction);
  REQUIRE(error.has_value());
  return *error;
}

TEST_CASE("the table holds exactly LLVM's opcodes, and each example disassembles as in LLVM") {
  const std::vector<Row> rows = read_table("corpus/opcodes.tsv");
  const auto documented = [](const OpcodeInfo& op) { return !op.has(OpFlag::Undocumented); };
  CHECK(static_cast<size_t>(std::count_if(kOpcodeTable.begin(), kOpcodeTable.end(), documented)) ==
        rows.size());
  for (const Row& row : rows) {
    for (const auto& [chip, name] :
         {std::pair{Chip::Gfx1013, "gfx1013"}, std::pair{Chip::Gfx1030, "gfx1030"}}) {
      INFO(row[0] << " on " << name);
      const Words words = parse_words(row[5]);
      Instruction in;
      if (row[3] != "both" && row[3] != name) {
        CHECK((decode(words, 0, chip, 64, in) || in.info().name != row[0]));
        continue;
      }
      in = decoded(words, 64, chip);
      CHECK(in.info().name == row[0]);
      CHECK(name_of(in.info().encoding) == row[1]);
      CHECK(in.info().number == std::stoi(row[2]));
      CHECK(disassemble(in, 64, chip) == row[4]);
    }
  }
}

TEST_CASE("sampled encodings disassemble as in LLVM") {
  const std::vector<Row> rows = read_table("isa/encodings.tsv");
  REQUIRE(rows.size() > 15000);
  for (const Row& row : rows) {
    INFO(row[0] << " wave" << row[1] << ": " << row[2]);
    const Chip chip = row[0] == "gfx1013" ? Chip::Gfx1013 : Chip::Gfx1030;
    const unsigned wave_size = std::stoi(row[1]);
    CHECK(disassemble(decoded(parse_words(row[2]), wave_size, chip), wave_size, chip) == row[3]);
  }
}

TEST_CASE("the PS5's own image opcodes decode on gfx1013 alone") {
  const Words sample_a{0xf0800f09, 0x00820000};
  CHECK(disassemble(decoded(sample_a), 64) ==
        "image_sample_a v[0:3], v[0:1], s[8:15], s[16:19] dmask:0xf dim:SQ_RSRC_IMG_2D");
  Instruction in;
  CHECK(decode(sample_a, 0, Chip::Gfx1030, 64, in).has_value());
}

TEST_CASE("implicit operands are spelled out") {
  const Instruction carry = decoded({0x50200300});  // v_add_co_ci_u32 v16, vcc, v0, v1, vcc
  CHECK(carry.carry.code == operand::kVccLo);
  CHECK(carry.src[2].code == operand::kVccLo);
  CHECK(decoded({0x3e200300}).src[2].vgpr() == 16);           // v_mac_f32 v16, v0, v1
  CHECK(decoded({0x7c220300}).dst.code == operand::kExecLo);  // v_cmpx_lt_f32 v0, v1
  const Instruction add = decoded({0xb798fffe});              // s_addk_i32 s24, -2
  CHECK(add.src[0].code == 24);
  CHECK(add.constant_bits(add.src[1]) == 0xfffffffe);
}

TEST_CASE("a failure names its cause, its offset and its words") {
  const Error unknown = refusal({0xbf800000, 0xbe98ff14}, 1);
  CHECK(unknown.code == ErrorCode::UnknownOpcode);
  CHECK(unknown.offset == 4u);
  CHECK(unknown.words == Words{0xbe98ff14});
  CHECK(unknown.message == "gfx1013 has no SOP1 opcode 0xff (offset 0x4: be98ff14)");

  CHECK(refusal({0xfc000000}).code == ErrorCode::UnknownOpcode);
  CHECK(refusal({0xbf800000}, 1).code == ErrorCode::TruncatedCode);
  CHECK(refusal({0xbe9803ff}).code == ErrorCode::TruncatedCode);               // no literal
  CHECK(refusal({0xd54b0010}).code == ErrorCode::TruncatedCode);               // half of a VOP3
  CHECK(refusal({0xf0800f0a, 0x00820000}).code == ErrorCode::TruncatedCode);   // no address list
  CHECK(refusal({0xbe9803d1}).code == ErrorCode::InvalidOperand);              // a reserved source
  CHECK(refusal({0xbe990414}).code == ErrorCode::InvalidOperand);              // s[25:26]
  CHECK(refusal({0x7ffe0900}).code == ErrorCode::InvalidOperand);              // v[255:256]
  CHECK(refusal({0xf40c1a02, 0xfa000000}).code == ErrorCode::InvalidOperand);  // s[104:111]
}

TEST_CASE("a V# may occupy s104, s105 and VCC") {
  CHECK(decoded({0xe0301000, 0x801a1000}).resource().code == 104);
}

TEST_CASE("whatever decodes stays inside the register files") {
  std::mt19937 random(1);
  unsigned accepted = 0;
  for (unsigned i = 0; i < 200'000; ++i) {
    Words words(1 + i % 5);
    for (uint32_t& word : words) word = random();
    Instruction in;
    if (decode(words, 0, static_cast<Chip>(i & 1), 64, in)) continue;
    ++accepted;
    bool inside = in.size <= words.size();
    for (const Operand& o : {in.dst, in.carry, in.src[0], in.src[1], in.src[2], in.src[3]}) {
      const unsigned end = o.code + dword_count(o.type);
      if (o.is_vgpr()) inside &= end <= 512;
      if (o.code <= operand::kVccHi) inside &= end <= operand::kTtmp0;
      if (o.is_scalar_register() && o.code != operand::kNull) inside &= end <= operand::kZero;
    }
    const std::string text = disassemble(in, 64);
    if (!inside) FAIL(text);
  }
  CHECK(accepted > 50'000);
}

}  // namespace
}  // namespace shaderd
