#include "recompiler/isa/disassembler.h"

#include <fmt/ranges.h>

#include "recompiler/isa/symbols.h"

namespace shaderd {
namespace {

using namespace operand;
using Type = OperandType;

std::string register_range(std::string_view file, unsigned first, unsigned count) {
  return count == 1 ? fmt::format("{}{}", file, first)
                    : fmt::format("{}[{}:{}]", file, first, first + count - 1);
}

std::string register_name(unsigned code, unsigned count) {
  if (code >= kVgpr0) return register_range("v", code - kVgpr0, count);
  if (code < kSgprCount) return register_range("s", code, count);
  if (code >= kTtmp0 && code < kM0) return register_range("ttmp", code - kTtmp0, count);
  switch (code) {
  case kVccLo: return count == 1 ? "vcc_lo" : "vcc";
  case kVccHi: return "vcc_hi";
  case kM0: return "m0";
  case kNull: return "null";
  case kExecLo: return count == 1 ? "exec_lo" : "exec";
  case kExecHi: return "exec_hi";
  case kSharedBase: return "src_shared_base";
  case kSharedLimit: return "src_shared_limit";
  case kPrivateBase: return "src_private_base";
  case kPrivateLimit: return "src_private_limit";
  case kPopsExitingWaveId: return "src_pops_exiting_wave_id";
  case kVccz: return "src_vccz";
  case kExecz: return "src_execz";
  case kScc: return "src_scc";
  default: return "src_lds_direct";
  }
}

// "[1,0,1]" for the low `count` bits.
std::string bit_list(unsigned bits, unsigned count) {
  std::string text;
  for (unsigned i = 0; i < count; ++i) text += fmt::format("{}{}", i == 0 ? '[' : ',', bits >> i & 1);
  return text + ']';
}

std::string small_or_hex(unsigned value) {
  return value <= 64 ? std::to_string(value) : fmt::format("{:#x}", value);
}

class Printer {
 public:
  Printer(const Instruction& instruction, unsigned wave_size, Chip chip)
      : in_(instruction), op_(instruction.info()), wave_size_(wave_size), chip_(chip), text_(op_.name) {}

  std::string run() {
    switch (op_.encoding) {
    case Encoding::Sop1:
    case Encoding::Sop2:
    case Encoding::Sopc: add({in_.dst, in_.src[0], in_.src[1]}); break;
    case Encoding::Sopk: sopk(); break;
    case Encoding::Sopp: sopp(); break;
    case Encoding::Smem: smem(); break;
    case Encoding::Vop1:
    case Encoding::Vop2:
    case Encoding::Vopc:
    case Encoding::Vop3:
    case Encoding::Vop3p:
    case Encoding::Vintrp: vector_alu(); break;
    case Encoding::Ds: ds(); break;
    case Encoding::Mubuf:
    case Encoding::Mtbuf: buffer(); break;
    case Encoding::Mimg: mimg(); break;
    case Encoding::Flat:
    case Encoding::Global:
    case Encoding::Scratch: flat(); break;
    case Encoding::Exp: exp(); break;
    }
    return std::move(text_);
  }

 private:
  void add(std::string_view operand) {
    text_ += operand_count_++ == 0 ? " " : ", ";
    text_ += operand;
  }

  // Skips the absent ones.
  void add(std::initializer_list<Operand> operands) {
    for (const Operand& operand : operands) {
      if (operand.present()) add(with_modifiers(operand));
    }
  }

  void add_or_off(const Operand& operand) { add(operand.present() ? spell(operand) : "off"); }
  void add_hex(unsigned value) { add(fmt::format("{:#x}", value)); }

  void flag(std::string_view name, bool set = true) {
    if (!set) return;
    text_ += ' ';
    text_ += name;
  }

  template <typename T>
  void setting(std::string_view name, const T& value, bool shown = true) {
    if (shown) flag(fmt::format("{}:{}", name, value));
  }

  // A literal that equals an inline constant is spelled as that constant.
  std::string constant(Operand source) const {
    if (source.is_literal()) {
      const uint64_t bits = in_.constant_bits(source);
      for (Operand other{kZero, source.type}; other.code <= kInverseTwoPi; ++other.code) {
        if (other.is_constant() && in_.constant_bits(other) == bits) return constant(other);
      }
      return fmt::format("{:#x}", in_.alu.literal);
    }
    if (source.is_inline_integer()) return std::to_string(static_cast<int32_t>(in_.constant_bits(source)));
    constexpr std::array<std::string_view, 9> kFloats{"0.5",  "-0.5", "1.0",  "-1.0",      "2.0",
                                                      "-2.0", "4.0",  "-4.0", "0.15915494"};
    if (source.code == kInverseTwoPi && dword_count(source.type, wave_size_) == 2)
      return "0.15915494309189532";
    return std::string(kFloats[source.code - kHalf]);
  }

  std::string spell(const Operand& operand, unsigned extra_registers = 0) const {
    if (operand.is_constant()) return constant(operand);
    return register_name(operand.code, dword_count(operand.type, wave_size_) + extra_registers);
  }

  std::string with_modifiers(const Operand& operand) const {
    std::string text = spell(operand);
    if (op_.encoding == Encoding::Vop3p && !op_.has(OpFlag::Mixed)) return text;
    if (operand.sext) text = fmt::format("sext({})", text);
    if (operand.abs) text = fmt::format("|{}|", text);
    if (!operand.neg) return text;
    return operand.is_constant() && !operand.abs ? fmt::format("neg({})", text) : '-' + text;
  }

  void sopk() {
    const uint16_t immediate = in_.alu.simm16;
    if (in_.opcode == Opcode::s_version) return add(symbols::code_version(immediate));
    if (in_.opcode == Opcode::s_setreg_b32 || in_.opcode == Opcode::s_setreg_imm32_b32) {
      add(symbols::hardware_register(immediate, chip_));
      return in_.src[0].is_literal() ? add_hex(in_.alu.literal) : add({in_.src[0]});
    }
    add({in_.dst.present() ? in_.dst : in_.src[0]});
    if (in_.opcode == Opcode::s_getreg_b32) return add(symbols::hardware_register(immediate, chip_));
    if (op_.has(OpFlag::Branch)) return add(std::to_string(immediate));
    add_hex(immediate);
  }

  void sopp() {
    const uint16_t immediate = in_.alu.simm16;
    switch (in_.opcode) {
    case Opcode::s_wakeup:
    case Opcode::s_barrier:
    case Opcode::s_icache_inv:
    case Opcode::s_ttracedata:
    case Opcode::s_endpgm_saved:
    case Opcode::s_endpgm_ordered_ps_done:
    case Opcode::s_code_end:
    case Opcode::s_wait_idle: return;
    case Opcode::s_endpgm: return flag(std::to_string(immediate), immediate != 0);
    case Opcode::s_waitcnt: return add(symbols::wait_counts(immediate));
    case Opcode::s_waitcnt_depctr: return add(symbols::dependency_counts(immediate, chip_));
    case Opcode::s_sendmsg:
    case Opcode::s_sendmsghalt: return add(symbols::message(immediate));
    case Opcode::s_inst_prefetch:
    case Opcode::s_clause:
    case Opcode::s_round_mode:
    case Opcode::s_ttracedata_imm: return add_hex(immediate);
    default:
      return add(op_.name.find("branch") != std::string_view::npos ? std::to_string(immediate)
                                                                   : small_or_hex(immediate));
    }
  }

  void smem() {
    const MemoryFields& memory = in_.memory;
    if (in_.opcode == Opcode::s_atc_probe || in_.opcode == Opcode::s_atc_probe_buffer) {
      add(small_or_hex(memory.format));
    }
    add({in_.data().present() ? in_.data() : in_.dst, in_.resource()});
    if (!in_.resource().present()) return;
    const std::string offset = fmt::format("{:#x}", memory.offset);
    if (in_.soffset().code == kNull && memory.offset != 0) {
      add(offset);
    } else {
      add({in_.soffset()});
      setting("offset", offset, memory.offset != 0);
    }
    flag("glc", memory.glc);
    flag("dlc", memory.dlc);
  }

  std::string_view form_suffix() const {
    if (op_.dst == Type::None) return "";
    switch (in_.form) {
    case Form::Native: return promoted_number(op_) ? "_e32" : "";
    case Form::Promoted: return "_e64";
    case Form::Sdwa: return "_sdwa";
    default: return "_dpp";
    }
  }

  void vector_alu() {
    text_ += form_suffix();
    if (!op_.has(OpFlag::Cmpx)) add({in_.dst, in_.carry});
    if (op_.has(OpFlag::Interpolates)) return interpolation();
    unsigned count = 0;
    while (count < 3 && in_.src[count].present()) ++count;
    if (op_.has(OpFlag::Accumulates)) --count;
    for (unsigned i = 0; i < count; ++i) {
      if (in_.src[i].is_literal() && op_.has(i == 1 ? OpFlag::LiteralFactor : OpFlag::LiteralAddend) &&
          i != 0) {
        add_hex(in_.alu.literal);
      } else {
        add({in_.src[i]});
      }
    }

    if (op_.encoding == Encoding::Vop3p) {
      packed_modifiers(count);
    } else if (in_.alu.op_sel != 0) {
      const bool permutes = in_.opcode == Opcode::v_permlane16_b32 || in_.opcode == Opcode::v_permlanex16_b32;
      const unsigned sources = in_.alu.op_sel & ((1u << count) - 1);
      setting("op_sel", bit_list(sources | in_.alu.op_sel >> 3 << count, permutes ? 2 : count + 1));
    }
    output_modifiers();
    if (in_.form == Form::Sdwa) sdwa(count);
    if (in_.form == Form::Dpp16 || in_.form == Form::Dpp8) dpp();
  }

  void interpolation() {
    constexpr std::array<std::string_view, 3> kParameters{"p10", "p20", "p0"};
    if (in_.opcode == Opcode::v_interp_mov_f32) add(kParameters[in_.alu.simm16]);
    add({in_.src[0]});
    add(fmt::format("attr{}.{}", unsigned{in_.alu.attribute}, "xyzw"[in_.alu.channel]));
    if (!op_.has(OpFlag::Accumulates)) add({in_.src[1]});
    flag("high", in_.alu.attribute_high);
    output_modifiers();
  }

  void packed_modifiers(unsigned count) {
    const unsigned all = (1u << count) - 1;
    const auto list = [&](std::string_view name, unsigned bits, unsigned usual) {
      setting(name, bit_list(bits, count), (bits & all) != usual);
    };
    list("op_sel", in_.alu.op_sel, 0);
    list("op_sel_hi", in_.alu.op_sel_hi, op_.has(OpFlag::Mixed) ? 0 : all);
    if (op_.has(OpFlag::Mixed)) return;
    list("neg_lo", in_.src[0].neg | in_.src[1].neg << 1 | in_.src[2].neg << 2, 0);
    list("neg_hi", in_.src[0].neg_hi | in_.src[1].neg_hi << 1 | in_.src[2].neg_hi << 2, 0);
  }

  void output_modifiers() {
    constexpr std::array<std::string_view, 4> kScales{"", "mul:2", "mul:4", "div:2"};
    flag("clamp", in_.alu.clamp);
    flag(kScales[static_cast<size_t>(in_.alu.omod)], in_.alu.omod != OutputModifier::None);
  }

  void sdwa(unsigned count) {
    constexpr std::array<std::string_view, 7> kSelects{"DWORD",  "BYTE_0", "BYTE_1", "BYTE_2",
                                                       "BYTE_3", "WORD_0", "WORD_1"};
    constexpr std::array<std::string_view, 3> kUnused{"UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE"};
    if (op_.dst != Type::Mask) {
      setting("dst_sel", kSelects[static_cast<size_t>(in_.dst.select)]);
      setting("dst_unused", kUnused[static_cast<size_t>(in_.alu.dst_unused)]);
    }
    setting("src0_sel", kSelects[static_cast<size_t>(in_.src[0].select)]);
    setting("src1_sel", kSelects[static_cast<size_t>(in_.src[1].select)], count > 1);
  }

  void dpp() {
    const AluFields& alu = in_.alu;
    if (in_.form == Form::Dpp8) {
      std::array<unsigned, 8> lanes;
      for (unsigned i = 0; i < 8; ++i) lanes[i] = alu.dpp_control >> 3 * i & 7;
      flag(fmt::format("dpp8:[{}]", fmt::join(lanes, ",")));
    } else {
      flag(fmt::format("{} row_mask:{:#x} bank_mask:{:#x}", symbols::dpp_control(alu.dpp_control),
                       unsigned{alu.row_mask}, unsigned{alu.bank_mask}));
      flag("bound_ctrl:1", alu.bound_control);
    }
    flag("fi:1", alu.fetch_inactive);
  }

  void ds() {
    const MemoryFields& memory = in_.memory;
    add({in_.dst, in_.address(), in_.data(), in_.data1()});
    if (in_.opcode == Opcode::ds_swizzle_b32) {
      setting("offset", symbols::swizzle(memory.offset), memory.offset != 0);
    } else {
      setting(op_.has(OpFlag::TwoAddresses) ? "offset0" : "offset", memory.offset, memory.offset != 0);
      setting("offset1", memory.offset1, memory.offset1 != 0);
    }
    flag("gds", memory.gds);
  }

  void buffer() {
    const MemoryFields& memory = in_.memory;
    if (!in_.resource().present()) return;
    if (in_.data().present()) {
      add({in_.data()});
    } else if (in_.dst.present()) {
      add(spell(in_.dst, memory.tfe));
    }
    add_or_off(in_.address());
    add({in_.resource(), in_.soffset()});
    setting("format", symbols::buffer_format(memory.format),
            op_.encoding == Encoding::Mtbuf && memory.format != 1);
    flag("idxen", memory.idxen);
    flag("offen", memory.offen);
    offset_and_policy();
    flag("tfe", memory.tfe);
  }

  void flat() {
    add({in_.dst});
    if (!op_.has(OpFlag::AddsLane)) add_or_off(in_.address());
    add({in_.data()});
    if (op_.encoding != Encoding::Flat) add_or_off(in_.resource());
    offset_and_policy();
  }

  void offset_and_policy() {
    const MemoryFields& memory = in_.memory;
    setting("offset", memory.offset, memory.offset != 0);
    flag("glc", memory.glc);
    flag("slc", memory.slc);
    flag("dlc", memory.dlc);
    flag("lds", memory.lds);
  }

  std::string image_addresses() const {
    const unsigned count = in_.image.address_count;
    if (in_.size == 2) return register_name(in_.address().code, count > 12 ? 16 : count);
    std::string text;
    for (unsigned i = 0; i < count; ++i)
      text += fmt::format("{}v{}", i == 0 ? "[" : ", ", in_.image_address(i));
    return text + ']';
  }

  void mimg() {
    constexpr std::array<std::string_view, 8> kDims{"1D",       "2D",       "3D",      "CUBE",
                                                    "1D_ARRAY", "2D_ARRAY", "2D_MSAA", "2D_MSAA_ARRAY"};
    const ImageFields& image = in_.image;
    add(spell(in_.data().present() ? in_.data() : in_.dst, image.tfe));
    add(image_addresses());
    if (op_.dst == Type::B128) {
      add({in_.resource()});
      return flag("a16", image.a16);
    }
    add(register_name(in_.resource().code, 8));
    add({in_.sampler()});
    setting("dmask", fmt::format("{:#x}", unsigned{image.dmask}), image.dmask != 0);
    flag(fmt::format("dim:SQ_RSRC_IMG_{}", kDims[static_cast<size_t>(image.dim)]));
    flag("unorm", image.unorm);
    flag("glc", image.glc);
    flag("slc", image.slc);
    flag("dlc", image.dlc);
    flag("r128", image.r128);
    flag("a16", image.a16);
    flag("tfe", image.tfe);
    flag("lwe", image.lwe);
    flag("d16", image.d16);
  }

  void exp() {
    const ExportFields& fields = in_.exp;
    flag(symbols::export_target(fields.target));
    for (unsigned channel = 0; channel < 4; ++channel) {
      const bool enabled = (fields.enable >> channel & 1) != 0;
      add(enabled ? spell(in_.src[fields.compressed ? channel / 2 : channel]) : "off");
    }
    flag("done", fields.done);
    flag("compr", fields.compressed);
    flag("vm", fields.valid_mask);
  }

  const Instruction& in_;
  const OpcodeInfo& op_;
  const unsigned wave_size_;
  const Chip chip_;
  std::string text_;
  unsigned operand_count_ = 0;
};

}  // namespace

std::string disassemble(const Instruction& instruction, unsigned wave_size, Chip chip) {
  return Printer(instruction, wave_size, chip).run();
}

}  // namespace shaderd
