// Vector instructions that work on each lane alone, in every operand form and float mode.

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "tests/isa/suite.h"
#include "tests/isa/vector_form.h"

namespace shaderd::test {
namespace {

using fmt::format;
using Type = OperandType;

// A suite with what `vary` makes of each opcode. It may turn one down by returning false.
Suite each_opcode(Suite suite, const std::function<bool(VectorForm&, unsigned turn)>& vary,
                  unsigned turns = 1) {
  unsigned turn = 0;
  for (const OpcodeInfo& op : kOpcodeTable) {
    if (!is_lanewise(op) || !op.exists_on(suite.shader.chip)) continue;
    if (suite.shader.chip == Chip::Gfx1030 && op.exists_on(Chip::Gfx1013)) continue;
    for (unsigned i = 0; i < turns; ++i) {
      VectorForm form(op, suite);
      if (vary(form, turn)) {
        suite.checks.push_back(form.check());
        ++turn;
      }
    }
  }
  return suite;
}

bool takes_modifiers(const VectorForm& form) { return !form.op.has(OpFlag::NoVop3); }
bool is_comparison(const VectorForm& form) { return form.op.encoding == Encoding::Vopc; }
bool has_floats(const VectorForm& form) { return is_float(form.op.src[0]) || is_float(form.op.dst); }

// Comparisons differ only in their predicate, so a few stand for the rest in the other forms.
bool is_representative(const VectorForm& form) {
  if (!is_comparison(form)) return true;
  const Predicate predicate = form.op.predicate();
  return predicate == Predicate::Class ||
         predicate == (form.op.has(OpFlag::Cmpx) ? Predicate::Ge : Predicate::Lt);
}

bool constant_source(VectorForm& form, unsigned turn) {
  if (!is_representative(form)) return false;
  const unsigned index = takes_modifiers(form) ? turn / 2 % form.sources.size() : 0;
  const Type type = form.op.src[index];
  const bool narrow = bit_width(type) == 16;
  if (dword_count(type) > 2) return false;
  std::vector<std::string> values{"-1", "64", "0", "-16", "5"};
  if (is_float(type) || (!narrow && !is_packed(type)))
    values = {"0.5", "-4.0", "3", "1.0", "-2.0", "-1", "0"};
  if (is_float(type) && dword_count(type) == 1) values.emplace_back("0.15915494");
  const bool literal = turn % 2 == 0 && !form.op.has(OpFlag::LiteralFactor | OpFlag::LiteralAddend);
  const bool scalar = turn % 6 == 3 && !form.op.has(OpFlag::ReadsMask);
  form.promoted = takes_modifiers(form);
  form.sources[index] = literal  ? (narrow || form.op.has(OpFlag::Mixed) ? "0xc248" : "0xc0490fdb")
                        : scalar ? scalar_input(pool_of(form.op, index), index)
                                 : values[turn / 2 % values.size()];
  return true;
}

// With every source constant the recompiler computes the result itself, with other code than runs it.
bool constant_record(VectorForm& form, unsigned turn) {
  const Record& record = input_record(turn * 811);
  for (unsigned i = 0; i < form.sources.size(); ++i) {
    const Registers source(form.sources[i]);
    const unsigned first = 46 + 2 * i;
    for (unsigned k = 0; k < source.count; ++k) {
      form.before += format("v_mov_b32 v{}, {:#x}\n", first + k, record[source.first + k]);
    }
    form.sources[i] = registers('v', first, source.count);
  }
  return is_representative(form) && !form.op.has(OpFlag::Cmpx);
}

bool sign_modifiers(VectorForm& form, unsigned turn) {
  const bool selects = form.op.name == "v_cndmask_b32";
  if (!takes_modifiers(form) || !is_representative(form) || !(is_float(form.op.src[0]) || selects))
    return false;
  if (form.op.encoding == Encoding::Vop3p && !form.op.has(OpFlag::Mixed)) {
    form.modifiers = form.bit_list("neg_lo", turn * 3 + 1) + form.bit_list("neg_hi", turn + 2);
    return true;
  }
  form.promoted = true;
  for (unsigned i = 0; i < form.sources.size(); ++i) {
    if (!is_float(form.op.src[i]) && !selects) continue;
    const unsigned kind = form.op.has(OpFlag::WritesCarry) ? 0 : (turn + i) % 3;
    form.sources[i] = format(fmt::runtime(std::array{"-{}", "|{}|", "-|{}|"}[kind]), form.sources[i]);
  }
  return true;
}

bool saturates(const VectorForm& form) {
  for (const char* stem : {"add_nc", "sub_nc", "subrev_nc", "_co_", "mad_u", "mad_i", "pk_add", "pk_sub",
                           "v_mul_i32", "v_mul_u32", "v_sad", "v_msad", "v_dot"}) {
    if (form.mentions(stem)) return true;
  }
  return false;
}

bool rounds_a_float(const VectorForm& form) {
  return is_float(form.op.dst) && !form.mentions("pkrtz") && !form.mentions("pack");
}

bool clamp(VectorForm& form, unsigned) {
  form.promoted = true;
  form.modifiers = " clamp";
  return takes_modifiers(form) && (rounds_a_float(form) || saturates(form));
}

bool output_modifier(VectorForm& form, unsigned turn) {
  form.promoted = true;
  form.modifiers = std::array{" mul:2", " mul:4", " div:2", " clamp mul:2"}[turn % 4];
  return takes_modifiers(form) && rounds_a_float(form) && form.op.encoding != Encoding::Vop3p;
}

bool half_selects(VectorForm& form, unsigned turn) {
  if (form.op.encoding == Encoding::Vop3p) {
    if (form.mentions("dot")) return false;
    const unsigned high = turn * 3 + 2;
    form.modifiers = form.bit_list("op_sel", turn * 5 + 1) + form.bit_list("op_sel_hi", high);
    for (unsigned i = 0; i < 3 && form.op.has(OpFlag::Mixed); ++i) {
      if ((high >> i & 1) != 0) form.sources[i] = kHalves(i);
    }
    return true;
  }
  // LLVM 19 assembles op_sel for these only.
  const bool assembles =
      form.sources.size() == 3 || form.mentions("_nc_") || form.mentions("pack") || form.mentions("pknorm");
  if (form.op.encoding != Encoding::Vop3 || bit_width(form.op.src[0]) != 16 || !assembles) return false;
  unsigned bits = turn % 2 == 0 ? 0b0101 : 0b1010;
  if (form.sources.size() == 2) bits = turn % 2 == 0 ? 0b101 : 0b010;
  if (bit_width(form.op.dst) != 16) bits &= 3;
  form.modifiers = form.bit_list("op_sel", bits, form.sources.size() + 1);
  return true;
}

bool sdwa(VectorForm& form, unsigned turn) {
  if (!form.can_extend() || form.op.has(OpFlag::Accumulates) || form.mentions("pkrtz") ||
      !is_representative(form))
    return false;
  const auto select = [](Type type, unsigned n) {
    constexpr std::array kSelects{"WORD_1", "WORD_0", "DWORD", "BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3"};
    return type == Type::F32 ? "DWORD" : kSelects[n % (type == Type::F16 ? 3 : 7)];
  };
  form.suffix = "_sdwa";
  if (!is_comparison(form)) {
    const bool real = is_float(form.op.dst);
    if (real && turn % 4 == 0) form.modifiers = " clamp";
    form.modifiers += format(" dst_sel:{} dst_unused:UNUSED_{}", select(form.op.dst, turn * 3 + turn / 3),
                             std::array{"PAD", "PRESERVE", "SEXT"}[turn % (real ? 2 : 3)]);
  }
  for (unsigned i = 0; i < form.sources.size(); ++i) {
    const Type type = form.op.src[i];
    if (turn % 5 == i && !form.op.has(OpFlag::ReadsMask))
      form.sources[i] = scalar_input(pool_of(form.op, i), i);
    if ((turn / 2 + i) % 2 == 0 && !form.mentions("cndmask"))
      form.sources[i] = format(fmt::runtime(is_float(type) ? "-|{}|" : "sext({})"), form.sources[i]);
    form.modifiers += format(" src{}_sel:{}", i, select(type, turn + 4 * i));
  }
  return true;
}

bool partial_exec(VectorForm& form, unsigned turn) {
  form.thins_exec = true;
  form.promoted = turn % 2 == 0 && takes_modifiers(form);
  return is_representative(form) &&
         (form.op.dst == Type::Mask ||
          form.op.has(OpFlag::WritesCarry | OpFlag::ReadsMask | OpFlag::Accumulates) ||
          form.mentions("add") || form.mentions("mix"));
}

// Enough of the float opcodes to show each rule that a mode changes.
bool mode_sensitive(VectorForm& form, unsigned) {
  return has_floats(form) && is_representative(form) && !form.op.has(OpFlag::Cmpx);
}

bool rounding_sensitive(VectorForm& form, unsigned) {
  for (const char* stem : {"v_add_f", "v_mul_f", "v_fma_f", "v_mad_f", "v_pk_add_f", "v_cvt_f", "v_ldexp",
                           "v_fma_mixlo", "v_cvt_pkrtz"}) {
    if (form.op.name.starts_with(stem)) return !form.mentions("ubyte") && !form.mentions("flr");
  }
  return false;
}

// Doubles are emulated, but for their three estimates, which are refused.
Suite without_wide_types() {
  Suite suite{"no 64-bit types", "emulated"};
  suite.without.add(Feature::Float64);
  suite.without.add(Feature::Int64);
  return each_opcode(suite, [](VectorForm& form, unsigned) {
    const bool estimates = form.mentions("rcp") || form.mentions("rsq") || form.mentions("sqrt");
    return is_representative(form) && !estimates && (form.mentions("64") || form.mentions("fma"));
  });
}

// The sequence that compilers emit for a correctly rounded quotient.
Suite division() {
  Suite suite{"division", "values", {.wave_size = 32}};
  suite.checks.push_back(
      {"v_div_scale_f32 v42, vcc_lo, v26, v26, v25\nv_div_scale_f32 v43, vcc_lo, v25, v26, v25\n"
       "v_rcp_f32 v44, v42\ns_denorm_mode 15\n"
       "v_fma_f32 v45, -v42, v44, 1.0\nv_fma_f32 v44, v45, v44, v44\nv_mul_f32 v46, v43, v44\n"
       "v_fma_f32 v45, -v42, v46, v43\nv_fma_f32 v46, v45, v44, v46\nv_fma_f32 v45, -v42, v46, v43\n"
       "s_denorm_mode 12\nv_div_fmas_f32 v45, v45, v44, v46",
       "v_div_fixup_f32 v40, v45, v26, v25",
       "",
       {"v40"}});
  return suite;
}

}  // namespace

std::vector<Suite> vector_suites() {
  const auto as_is = [](VectorForm&, unsigned) { return true; };
  const auto chooses = [](VectorForm& form, unsigned) {
    return is_float(form.op.dst) && (form.mentions("min") || form.mentions("max") || form.mentions("med"));
  };
  const auto clamps_floats = [](VectorForm& form, unsigned turn) {
    return clamp(form, turn) && (form.mentions("add_f") || form.mentions("max_f") || form.mentions("mix"));
  };
  const auto scales_sums = [](VectorForm& form, unsigned turn) {
    return output_modifier(form, turn) && form.mentions("add_f");
  };
  const auto gives_halves = [](VectorForm& form, unsigned turn) {
    return rounding_sensitive(form, turn) && form.mentions("f16");
  };
  const ShaderInfo wave32{.wave_size = 32};
  const ShaderInfo gfx1030{.chip = Chip::Gfx1030};
  const ShaderInfo flushing{.wave_size = 32, .float_mode = 0x00};
  return {
      each_opcode({"vector", "values"}, as_is),
      each_opcode({"vector on gfx1030", "values", gfx1030}, as_is),
      each_opcode({"partial EXEC", "EXEC", wave32}, partial_exec),
      each_opcode({"vector constants", "constants", wave32}, constant_source, 2),
      each_opcode({"vector constants on gfx1030", "constants", gfx1030}, constant_source, 2),
      each_opcode({"folded", "constants", wave32, 32, 1, 256}, constant_record, 4),
      each_opcode({"abs and neg", "abs, neg"}, sign_modifiers),
      each_opcode({"abs and neg on gfx1030", "abs, neg", gfx1030}, sign_modifiers),
      each_opcode({"clamp", "clamp"}, clamp),
      each_opcode({"clamp on gfx1030", "clamp", gfx1030}, clamp),
      each_opcode({"omod", "omod", flushing}, output_modifier),
      each_opcode({"omod with denormals", "omod", {.float_mode = 0xf0}}, scales_sums),
      each_opcode({"omod in IEEE mode", "omod", {.float_mode = 0x00, .ieee_mode = true}}, scales_sums),
      each_opcode({"op_sel", "op_sel"}, half_selects, 2),
      each_opcode({"SDWA", "SDWA"}, sdwa, 2),
      each_opcode({"denormals flushed", "modes", flushing}, mode_sensitive),
      each_opcode({"denormals kept", "modes", {.float_mode = 0xf0}}, mode_sensitive),
      each_opcode({"denormal results flushed", "modes", {.float_mode = 0x50}}, rounding_sensitive),
      each_opcode({"denormal sources flushed", "modes", {.float_mode = 0xa0}}, rounding_sensitive),
      each_opcode({"rounding up", "modes", {.float_mode = 0xc5}}, rounding_sensitive),
      each_opcode({"rounding down", "modes", {.float_mode = 0xca}}, rounding_sensitive),
      each_opcode({"rounding toward zero", "modes", {.float_mode = 0xcf}}, rounding_sensitive),
      each_opcode({"IEEE mode", "modes", {.ieee_mode = true}}, chooses),
      each_opcode({"no DX10_CLAMP", "modes", {.dx10_clamp = false}}, clamps_floats),
      each_opcode({"FP16_OVFL", "modes", {.fp16_overflow = true}}, gives_halves),
      without_wide_types(),
      division(),
  };
}

}  // namespace shaderd::test
