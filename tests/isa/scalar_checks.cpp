#include <fmt/format.h>

#include "recompiler/isa/opcode.h"
#include "tests/isa/suite.h"

namespace shaderd::test {
namespace {

using fmt::format;

bool mentions(const OpcodeInfo& op, std::string_view part) {
  return op.name.find(part) != std::string_view::npos;
}

std::string input(OperandType type, unsigned index) {
  return scalar_input(dword_count(type) == 2 ? kInt64 : kInt32, index);
}

// Starts with noise in SCC and in the destination, and shows both afterwards.
Check alu_check(const OpcodeInfo& op, const std::string& arguments) {
  Check check{format("s_mov_b64 s[40:41], {}\ns_bitcmp1_b32 {}, 1", scalar_input(kInt64, 2),
                     scalar_input(kControls, 2)),
              format("{} {}", op.name, arguments),
              "s_cselect_b32 s42, 1, 0",
              {"s42"}};
  if (op.dst != OperandType::None) {
    check.observed.push_back(registers('s', 40, dword_count(op.dst)));
    check.instruction = format("{} {}, {}", op.name, check.observed.back(), arguments);
  }
  return check;
}

bool is_plain_alu(const OpcodeInfo& op) {
  const bool alu =
      op.encoding == Encoding::Sop1 || op.encoding == Encoding::Sop2 || op.encoding == Encoding::Sopc;
  return alu && !op.has(OpFlag::Privileged) && !mentions(op, "pc_b64") && !mentions(op, "exec") &&
         !mentions(op, "movrel");
}

std::string second_input(const OpcodeInfo& op) {
  if (op.src[1] == OperandType::None) return "";
  return ", " + (mentions(op, "bfe") ? scalar_input(kControls, 1) : input(op.src[1], 1));
}

// Each group has one set of operands, so it takes many groups to meet them all.
Suite scalar_suite(const std::string& name, const std::string& aspect, unsigned wave_size, unsigned groups) {
  return {name, aspect, {.wave_size = wave_size}, groups * wave_size};
}

Suite arithmetic() {
  Suite suite = scalar_suite("scalar", "values", 32, kRecordCount);
  for (const OpcodeInfo& op : kOpcodeTable) {
    if (is_plain_alu(op)) suite.checks.push_back(alu_check(op, input(op.src[0], 0) + second_input(op)));
    if (op.encoding != Encoding::Sopk || op.number > info(Opcode::s_mulk_i32).number || op.has(OpFlag::Hint))
      continue;
    for (const char* immediate : {"0x20", "0x8000", "0xffff"}) {
      Check check = alu_check(
          op, op.dst == OperandType::None ? format("{}, {}", input(op.src[0], 0), immediate) : immediate);
      check.before += "\ns_mov_b32 s40, " + input(OperandType::B32, 0);
      suite.checks.push_back(check);
    }
  }
  return suite;
}

// With two constants the recompiler folds the operation, which is other code than runs it.
Suite constants() {
  Suite suite = scalar_suite("scalar constants", "constants", 32, 64);
  const std::array<const char*, 8> values{"-1", "0x80000021", "64", "-4.0", "0", "-16", "0x00050003", "1"};
  unsigned turn = 0;
  for (const OpcodeInfo& op : kOpcodeTable) {
    if (!is_plain_alu(op)) continue;
    const bool binary = op.src[1] != OperandType::None;
    suite.checks.push_back(alu_check(op, values[++turn % 8] + second_input(op)));
    if (binary)
      suite.checks.push_back(alu_check(op, format("{}, {}", input(op.src[0], 0), values[(turn + 3) % 8])));
    suite.checks.push_back(alu_check(
        op, binary ? format("0xf00d8421, {}", std::array{"33", "-1", "0"}[turn % 3]) : "0xf00d8420"));
  }
  for (const char* source :
       {"0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "null", "src_scc", "src_vccz", "src_execz"}) {
    for (const Opcode opcode : {Opcode::s_mov_b32, Opcode::s_mov_b64}) {
      Check check = alu_check(info(opcode), source);
      check.before += "\ns_mov_b32 vcc_lo, " + input(OperandType::B32, 0);
      suite.checks.push_back(check);
    }
  }
  suite.checks.push_back(alu_check(info(Opcode::s_mov_b32), "0.15915494"));
  suite.checks.push_back(alu_check(info(Opcode::s_mov_b64), "0.15915494309189532"));
  return suite;
}

Suite exec_masks(unsigned wave_size) {
  Suite suite = scalar_suite(format("EXEC in wave{}", wave_size), "values", wave_size, 128);
  for (const OpcodeInfo& op : kOpcodeTable) {
    if (op.encoding != Encoding::Sop1 || !mentions(op, "exec_" + suite.bits())) continue;
    Check check = alu_check(op, input(op.src[0], 0));
    check.before += format("\ns_mov_{} {}, {}", suite.bits(), suite.exec(), input(op.src[0], 1));
    check.after += "\nv_mov_b32 v40, 1\n" + suite.fill_exec();
    check.observed.emplace_back("v40");
    suite.checks.push_back(check);
  }
  return suite;
}

Suite relative_moves() {
  Suite suite = scalar_suite("scalar relative moves", "values", 32, 16);
  std::string fill;
  for (unsigned i = 0; i < 6; ++i) fill += format("s_mov_b32 s{}, s{}\n", 40 + i, 66 + i);
  const auto add = [&](const char* m0, const char* instruction) {
    suite.checks.push_back({fill + m0, instruction, "", {"s[40:43]", "s[44:45]"}});
  };
  for (const char* m0 : {"s_and_b32 m0, s14, 2", "s_mov_b32 m0, 4"}) {
    add(m0, "s_movrels_b64 s[40:41], s[74:75]");
    add(m0, "s_movreld_b64 s[40:41], s[74:75]");
  }
  for (const char* m0 : {"s_and_b32 m0, s14, 3", "s_mov_b32 m0, 3"}) {
    add(m0, "s_movrels_b32 s40, s73");
    add(m0, "s_movreld_b32 s41, s73");
  }
  add("s_mul_i32 m0, s14, 0x8001\ns_and_b32 m0, m0, 0x30003", "s_movrelsd_2_b32 s40, s73");
  return suite;
}

Suite control_flow() {
  Suite suite = scalar_suite("control flow", "values", 64, 64);
  const std::string a = scalar_input(kInt64, 0);
  const std::string skipped = "s_mov_b32 s40, 2\n1: s_mov_b64 exec, -1";
  for (const OpcodeInfo& op : kOpcodeTable) {
    if (op.encoding != Encoding::Sopp || !mentions(op, "branch")) continue;
    suite.checks.push_back(
        {format("s_mov_b32 s40, 1\ns_mov_b64 vcc, {0}\ns_mov_b64 exec, {0}\ns_bitcmp1_b32 s14, 1", a),
         format("{} 1f", op.name),
         skipped,
         {"s40"}});
  }
  const std::string callee =
      "s_add_u32 s40, s40, 3\ns_branch 2f\n1: s_lshl_b32 s40, s14, 1\ns_setpc_b64 s[42:43]\n2: s_nop 0";
  const auto address_of = [](unsigned words) {
    return format("s_getpc_b64 s[44:45]\ns_add_u32 s44, s44, {}\ns_addc_u32 s45, s45, 0", 4 * words);
  };
  suite.checks.push_back({"", "s_call_b64 s[42:43], 1f", callee, {"s40"}});
  suite.checks.push_back({address_of(5), "s_swappc_b64 s[42:43], s[44:45]", callee, {"s40"}});
  suite.checks.push_back({"s_mov_b32 s40, 1\n" + address_of(4), "s_setpc_b64 s[44:45]", skipped, {"s40"}});
  suite.checks.push_back(
      {"s_getpc_b64 s[42:43]\ns_nop 0", "s_getpc_b64 s[44:45]", "s_sub_u32 s40, s44, s42", {"s40"}});

  // The body runs once for each half of the wave that has a live lane.
  const std::string enter = format("s_mov_b32 s40, 0\ns_mov_b64 exec, {}\n", a);
  const std::string begin = "s_subvector_loop_begin s42, 2f";
  const std::string body = "\n1: s_add_u32 s40, s40, 1\nv_mov_b32 v40, s40\n";
  const std::string end = "s_subvector_loop_end s42, 1b";
  const std::string leave = "\n2: s_mov_b64 s[44:45], exec\ns_mov_b64 exec, -1";
  suite.checks.push_back({enter, begin, body + end + leave, {"s40", "v40", "s[44:45]"}});
  suite.checks.push_back({enter + begin + body, end, leave, {"s40", "v40", "s[44:45]"}});
  return suite;
}

Suite endings() {
  Suite suite = scalar_suite("endings", "values", 32, 4);
  suite.checks_per_shader = 1;
  for (const char* ending : {"s_endpgm", "s_endpgm_ordered_ps_done", "s_setkill 1"}) {
    suite.checks.push_back(
        {"s_bitcmp1_b32 s14, 0\ns_cbranch_scc1 1f", ending, "1: v_mov_b32 v40, v1", {"v40"}});
  }
  return suite;
}

Suite without_effect() {
  Suite suite = scalar_suite("no effect", "no effect", 32, 4);
  for (const char* instruction : {"s_nop 3",
                                  "s_version 4",
                                  "s_waitcnt vmcnt(0)",
                                  "s_waitcnt_vscnt null, 0",
                                  "s_waitcnt_vmcnt null, 0",
                                  "s_waitcnt_expcnt null, 0",
                                  "s_waitcnt_lgkmcnt null, 0",
                                  "s_waitcnt_depctr 0xffe3",
                                  "s_wait_idle",
                                  "s_wakeup",
                                  "s_trap 2",
                                  "s_sethalt 0",
                                  "s_setkill 0",
                                  "s_barrier",
                                  "s_sleep 1",
                                  "s_setprio 2",
                                  "s_sendmsg sendmsg(MSG_INTERRUPT)",
                                  "s_icache_inv",
                                  "s_incperflevel 1",
                                  "s_decperflevel 1",
                                  "s_ttracedata",
                                  "s_ttracedata_imm 1",
                                  "s_inst_prefetch 1",
                                  "s_clause 1",
                                  "s_gl1_inv",
                                  "s_dcache_inv",
                                  "s_dcache_wb",
                                  "s_dcache_discard s[12:13], 0",
                                  "s_dcache_discard_x2 s[12:13], 0",
                                  "s_atc_probe 7, s[12:13], 0",
                                  "s_atc_probe_buffer 7, s[8:11], 0",
                                  "v_nop",
                                  "v_pipeflush",
                                  "v_clrexcp",
                                  "ds_nop",
                                  "buffer_gl0_inv",
                                  "buffer_gl1_inv"}) {
    suite.checks.push_back({"s_bitcmp1_b32 s14, 0", instruction, "v_add_nc_u32 v40, src_scc, v1", {"v40"}});
  }
  return suite;
}

Suite hardware_state() {
  Suite suite = scalar_suite("hardware state", "values", 32, 6);
  suite.waves_per_group = 3;
  suite.checks.push_back({"", "s_get_waveid_in_workgroup s40", "v_mov_b32 v40, s40", {"v40"}});
  for (const char* clock : {"s_memtime", "s_memrealtime"}) {
    suite.checks.push_back({format("{} s[42:43]", clock),
                            format("{} s[44:45]", clock),
                            "s_sub_u32 s40, s44, s42\ns_subb_u32 s40, s45, s43\ns_cselect_b32 s40, 1, 0",
                            {"s40"}});
  }
  suite.checks.push_back({"", "s_getreg_b32 s40, hwreg(1,0,10)", "", {"s40"}});
  suite.checks.push_back({"", "s_getreg_b32 s40, hwreg(1,5,3)", "", {"s40"}});

  // Each change shows in MODE, and in what f16 arithmetic and the clamp then do.
  const std::string probe =
      "s_getreg_b32 s40, hwreg(1,0,10)\nv_mul_f16 v40, v7, v8\nv_add_f32_e64 v41, v25, v26 clamp\n"
      "s_setreg_imm32_b32 hwreg(1,0,10), 0x1c0";
  for (const char* change : {"s_denorm_mode 0", "s_round_mode 12", "s_setreg_imm32_b32 hwreg(1,8,1), 0x0",
                             "s_setreg_b32 hwreg(1,6,3), s42"}) {
    suite.checks.push_back({"s_mov_b32 s42, 0xf8", change, probe, {"s40", "v40", "v41"}});
  }
  suite.threads = 96 * 22;
  return suite;
}

}  // namespace

std::vector<Suite> scalar_suites() {
  return {arithmetic(),   constants(), exec_masks(32),   exec_masks(64),  relative_moves(),
          control_flow(), endings(),   without_effect(), hardware_state()};
}

}  // namespace shaderd::test
