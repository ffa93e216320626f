#include "recompiler/isa/opcode.h"

namespace shaderd {
namespace {

// The words that opcodes.def uses.
namespace columns {

using enum Encoding;
using enum OperandType;
using enum Predicate;
using enum AtomicOp;
using enum OpFlag::Bit;

constexpr uint8_t Gfx1013 = 1 << static_cast<unsigned>(Chip::Gfx1013);
constexpr uint8_t Gfx1030 = 1 << static_cast<unsigned>(Chip::Gfx1030);
constexpr uint8_t Both = Gfx1013 | Gfx1030;
constexpr uint8_t Plain = 0;

constexpr std::array<OpcodeInfo, kOpcodeCount> kRows{{
#define OP(mnemonic, encoding, number, chips, dst, src0, src1, src2, detail, flags) \
  {#mnemonic, flags, number, encoding, chips, dst, {src0, src1, src2}, static_cast<uint8_t>(detail)},
#include "recompiler/isa/opcodes.def"
#undef OP
}};

}  // namespace columns

constexpr size_t kEncodingCount = static_cast<size_t>(Encoding::Exp) + 1;

// Opcode numbers have eight bits at most, but for VOP3's ten, which go after the rest.
constexpr size_t slot_of(Encoding encoding, unsigned number) {
  return 256 * (encoding == Encoding::Vop3 ? kEncodingCount : static_cast<size_t>(encoding)) + number;
}

// Each slot holds an opcode plus one, or zero.
using Index = std::array<uint16_t, slot_of(Encoding::Vop3, 1024)>;

constexpr Index make_index(Chip chip) {
  Index index{};
  uint16_t entry = 0;
  for (const OpcodeInfo& op : columns::kRows) {
    ++entry;
    if (!op.exists_on(chip)) continue;
    index[slot_of(op.encoding, op.number)] = entry;
    if (const auto number = promoted_number(op)) index[slot_of(Encoding::Vop3, *number)] = entry;
  }
  return index;
}

constexpr std::array<Index, 2> kIndices{make_index(Chip::Gfx1013), make_index(Chip::Gfx1030)};

}  // namespace

constinit const std::array<OpcodeInfo, kOpcodeCount> kOpcodeTable = columns::kRows;

std::string_view name_of(Encoding encoding) {
  constexpr std::array<std::string_view, kEncodingCount> kNames{
      "SOP1",  "SOP2",   "SOPK", "SOPC",  "SOPP",  "SMEM", "VOP1", "VOP2",   "VOPC",    "VOP3",
      "VOP3P", "VINTRP", "DS",   "MUBUF", "MTBUF", "MIMG", "FLAT", "GLOBAL", "SCRATCH", "EXP"};
  return kNames[static_cast<size_t>(encoding)];
}

std::optional<Opcode> find_opcode(Chip chip, Encoding encoding, unsigned number) {
  if (number >= (encoding == Encoding::Vop3 ? 1024u : 256u)) return std::nullopt;
  const uint16_t entry = kIndices[static_cast<size_t>(chip)][slot_of(encoding, number)];
  if (entry == 0) return std::nullopt;
  return static_cast<Opcode>(entry - 1);
}

}  // namespace shaderd
