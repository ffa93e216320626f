#include <algorithm>
#include <unordered_map>

#include "interpreter/units.h"

namespace shaderd::interpreter {
namespace {

// The sources are extended as their types say.
struct Operands {
  Int a, b;
  Int old;  // the destination
  unsigned width;
  bool& scc;

  Int nonzero(Int result) const {
    scc = field(result, 0, width) != 0;
    return result;
  }
  Int carrying(Int result) const {
    scc = result != field(result, 0, 32);
    return result;
  }
  Int overflowing(Int result) const {
    scc = result != signed_field(result, 0, 32);
    return result;
  }
  Int choose(bool first) const { return (scc = first) ? a : b; }
  unsigned shift(Int count) const { return unsigned(count & (width - 1)); }
};

using Operation = Int (*)(const Operands&);
using S = const Operands&;

Int bit_field(S s, bool is_signed) {
  const unsigned low = s.shift(s.b);
  const unsigned count = std::min(unsigned(field(s.b, 16, 7)), s.width);
  return s.nonzero(is_signed ? signed_field(s.a, low, count) : field(s.a, low, count));
}

// Makes each `in`-bit group of the source into an `out`-bit group, all ones if it had any.
Int spread(S s, unsigned in, unsigned out) {
  Int result = 0;
  for (unsigned i = 0; i < s.width / in; ++i) {
    if (field(s.a, i * in, in) != 0) result |= ones(out) << i * out;
  }
  return result;
}

// By mnemonic without "s_", with or without its types. The forms with an immediate or with EXEC are not
// listed.
const std::unordered_map<std::string_view, Operation> kScalarOperations{
    {"mov", [](S s) { return s.a; }},
    {"cmov", [](S s) { return s.scc ? s.a : s.old; }},
    {"cselect", [](S s) { return s.scc ? s.a : s.b; }},
    {"not", [](S s) { return s.nonzero(~s.a); }},
    {"wqm", [](S s) { return s.nonzero(spread(s, 4, 4)); }},
    {"quadmask", [](S s) { return s.nonzero(spread(s, 4, 1)); }},
    {"bitreplicate", [](S s) { return spread(s, 1, 2); }},
    {"brev", [](S s) { return reversed(s.a, s.width); }},
    {"bcnt0", [](S s) { return s.nonzero(count_ones(~s.a, s.width)); }},
    {"bcnt1", [](S s) { return s.nonzero(count_ones(s.a, s.width)); }},
    {"ff0", [](S s) -> Int { return first_from_bottom(~s.a, s.width); }},
    {"ff1", [](S s) -> Int { return first_from_bottom(s.a, s.width); }},
    {"flbit", [](S s) -> Int { return first_from_top(s.a < 0 ? ~s.a : s.a, s.width); }},
    {"sext_i32_i8", [](S s) { return signed_field(s.a, 0, 8); }},
    {"sext_i32_i16", [](S s) { return signed_field(s.a, 0, 16); }},
    {"bitset0", [](S s) { return with_field(s.old, s.shift(s.a), 1, 0); }},
    {"bitset1", [](S s) { return with_field(s.old, s.shift(s.a), 1, 1); }},
    {"abs", [](S s) { return s.nonzero(s.a < 0 ? -s.a : s.a); }},
    {"absdiff", [](S s) { return s.nonzero(bit(s.a - s.b, 31) ? s.b - s.a : s.a - s.b); }},
    {"add_u32", [](S s) { return s.carrying(s.a + s.b); }},
    {"sub_u32", [](S s) { return s.carrying(s.a - s.b); }},
    {"addc", [](S s) { return s.carrying(s.a + s.b + s.scc); }},
    {"subb", [](S s) { return s.carrying(s.a - s.b - s.scc); }},
    {"add", [](S s) { return s.overflowing(s.a + s.b); }},
    {"sub", [](S s) { return s.overflowing(s.a - s.b); }},
    {"mul", [](S s) { return s.a * s.b; }},
    {"mul_hi", [](S s) { return s.a * s.b >> 32; }},
    {"min", [](S s) { return s.choose(s.a < s.b); }},
    {"max", [](S s) { return s.choose(s.a > s.b); }},
    {"and", [](S s) { return s.nonzero(s.a & s.b); }},
    {"or", [](S s) { return s.nonzero(s.a | s.b); }},
    {"xor", [](S s) { return s.nonzero(s.a ^ s.b); }},
    {"andn1", [](S s) { return s.nonzero(~s.a & s.b); }},
    {"andn2", [](S s) { return s.nonzero(s.a & ~s.b); }},
    {"orn1", [](S s) { return s.nonzero(~s.a | s.b); }},
    {"orn2", [](S s) { return s.nonzero(s.a | ~s.b); }},
    {"nand", [](S s) { return s.nonzero(~(s.a & s.b)); }},
    {"nor", [](S s) { return s.nonzero(~(s.a | s.b)); }},
    {"xnor", [](S s) { return s.nonzero(~(s.a ^ s.b)); }},
    {"lshl", [](S s) { return s.nonzero(s.a << s.shift(s.b)); }},
    {"lshr", [](S s) { return s.nonzero(s.a >> s.shift(s.b)); }},
    {"ashr", [](S s) { return s.nonzero(s.a >> s.shift(s.b)); }},
    {"bfm", [](S s) { return ones(s.shift(s.a)) << s.shift(s.b); }},
    {"bfe", [](S s) { return bit_field(s, false); }},
    {"bfe_i32", [](S s) { return bit_field(s, true); }},
    {"bfe_i64", [](S s) { return bit_field(s, true); }},
    {"lshl1_add", [](S s) { return s.carrying(s.a * 2 + s.b); }},
    {"lshl2_add", [](S s) { return s.carrying(s.a * 4 + s.b); }},
    {"lshl3_add", [](S s) { return s.carrying(s.a * 8 + s.b); }},
    {"lshl4_add", [](S s) { return s.carrying(s.a * 16 + s.b); }},
    {"pack_ll", [](S s) { return field(s.a, 0, 16) | field(s.b, 0, 16) << 16; }},
    {"pack_lh", [](S s) { return field(s.a, 0, 16) | field(s.b, 16, 16) << 16; }},
    {"pack_hh", [](S s) { return field(s.a, 16, 16) | field(s.b, 16, 16) << 16; }},
};

Operation scalar_operation(Opcode opcode) {
  static const auto kByOpcode = [] {
    std::array<Operation, kOpcodeCount> all{};
    for (size_t i = 0; i < all.size(); ++i) {
      const OpcodeInfo& op = kOpcodeTable[i];
      std::string_view name = op.name.substr(2);
      if (op.encoding == Encoding::Sopk) name = name.substr(0, name.find("k_"));
      if (name.find("exec_") != std::string_view::npos) name = name.substr(0, name.find('_'));
      while (!kScalarOperations.contains(name) && drop_type(name)) continue;
      if (kScalarOperations.contains(name)) all[i] = kScalarOperations.at(name);
    }
    return all;
  }();
  return kByOpcode[static_cast<size_t>(opcode)];
}

enum HardwareRegister : unsigned {
  kMode = 1,
  kStatus = 2,
  kMemoryBases = 15,
  kFlatScratchLow = 20,
  kFlatScratchHigh = 21,
  kShaderCycles = 29,
};

uint32_t read_hardware_register(Wave& wave, unsigned id) {
  // What no shader can count on, such as where the wave runs.
  uint32_t unknown = 0;
  wave.machine.leave_undefined(std::as_writable_bytes(std::span(&unknown, 1)));
  switch (id) {
  case kMode: return wave.mode.bits;
  case kStatus: return wave.scc | (wave.exec() == 0) << 9 | (wave.vcc() == 0) << 10 | 1 << 16;
  case kMemoryBases: return kSharedAperture | kPrivateAperture >> 16;
  case kFlatScratchLow:
  case kFlatScratchHigh: return wave.flat_scratch[id - kFlatScratchLow];
  case kShaderCycles: return (wave.machine.steps + unknown) & 0xfffff;
  default: return unknown;
  }
}

void access_hardware_register(Wave& wave, const Instruction& inst) {
  const auto id = unsigned(field(inst.alu.simm16, 0, 6));
  const auto low = unsigned(field(inst.alu.simm16, 6, 5));
  const auto count = unsigned(field(inst.alu.simm16, 11, 5)) + 1;
  if (inst.dst.present()) return wave.write(inst.dst, field(read_hardware_register(wave, id), low, count));
  if (id != kMode && id != kFlatScratchLow && id != kFlatScratchHigh) return;
  uint32_t& bits = id == kMode ? wave.mode.bits : wave.flat_scratch[id - kFlatScratchLow];
  bits = uint32_t(with_field(bits, low, count, wave.read(inst, inst.src[0])));
}

}  // namespace

void execute_scalar_alu(Wave& wave, const Instruction& inst) {
  const OpcodeInfo& op = inst.info();
  if (op.encoding == Encoding::Sopp) {
    const unsigned low = inst.opcode == Opcode::s_round_mode ? 0 : 4;
    wave.mode.bits = uint32_t(with_field(wave.mode.bits, low, 4, inst.alu.simm16));
    return;
  }
  if (mentions(inst, "etreg")) return access_hardware_register(wave, inst);

  const Int a = extend(wave.read(inst, inst.src[0]), inst.src[0].type);
  const Int b = extend(wave.read(inst, inst.src[1]), inst.src[1].type);
  const unsigned width = std::max(bit_width(op.dst), bit_width(op.src[0]));
  const auto apply = [&](Int second) {
    return scalar_operation(inst.opcode)({a, second, wave.read(inst, inst.dst), width, wave.scc});
  };

  if (mentions(inst, "bitcmp")) {
    wave.scc = bit(a, unsigned(b & (width - 1))) == mentions(inst, "bitcmp1");
  } else if (!inst.dst.present()) {
    wave.scc = holds(op.predicate(), a, b);
  } else if (mentions(inst, "exec_")) {
    const Operand exec{operand::kExecLo, op.dst};
    const Int before = wave.read(inst, exec);
    const Int after = apply(before);
    wave.write(inst.dst, mentions(inst, "saveexec") ? before : after);
    wave.write(exec, after);
  } else {
    wave.write(inst.dst, apply(b));
  }
}

}  // namespace shaderd::interpreter
