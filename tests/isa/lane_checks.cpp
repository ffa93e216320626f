// Instructions that reach other lanes, or other registers than they name.

#include <fmt/format.h>

#include "tests/isa/suite.h"
#include "tests/isa/vector_form.h"

namespace shaderd::test {
namespace {

using fmt::format;

Suite lane_suite(const std::string& name, const std::string& aspect, unsigned wave_size) {
  return {format("{} in wave{}", name, wave_size), aspect, {.wave_size = wave_size}, kRecordCount, 1, 32};
}

// With every lane on, and with some off.
void add_twice(Suite& suite, const Check& check) {
  suite.checks.push_back(check);
  suite.checks.push_back({check.before + "\n" + suite.thin_exec(), check.instruction,
                          suite.fill_exec() + check.after, check.observed});
}

Suite lane_access(unsigned wave_size) {
  Suite suite = lane_suite("lane access", "values", wave_size);
  const std::string select = scalar_input(kControls, 0);
  const std::string selects = format("{}, {}", scalar_input(kShorts, 2), select);
  add_twice(suite, {"", "v_readfirstlane_b32 s40, v34", "", {"s40"}});
  suite.checks.push_back({format("s_mov_{} {}, 0", suite.bits(), suite.exec()),
                          "v_readfirstlane_b32 s40, v34",
                          suite.fill_exec(),
                          {"s40"}});
  for (const std::string& lane : {select, std::string("37")}) {
    add_twice(suite, {"", "v_readlane_b32 s40, v34, " + lane, "", {"s40"}});
    add_twice(suite, {"", "v_writelane_b32 v40, s14, " + lane, "", {"v40"}});
  }
  for (const char* half : {"lo", "hi"}) {
    for (const std::string& mask :
         {std::string("-1"), format("exec_{}", wave_size == 64 ? half : "lo"), std::string("v34")}) {
      add_twice(suite, {"", format("v_mbcnt_{}_u32_b32 v40, {}, v2", half, mask), "", {"v40"}});
    }
  }
  for (const char* name : {"v_permlane16_b32", "v_permlanex16_b32"}) {
    add_twice(suite, {"", format("{} v40, v34, {}", name, selects), "", {"v40"}});
    for (const char* options : {"[1,0]", "[0,1]"}) {
      suite.checks.push_back({suite.thin_exec(),
                              format("{} v40, v34, 0x89abcdef, 5 op_sel:{}", name, options),
                              suite.fill_exec(),
                              {"v40"}});
    }
  }
  // Quad, bit-mask, rotating and FFT patterns.
  for (const char* pattern : {"0x801b", "0x041f", "0x2c5a", "0xc060", "0xc4a1", "0xe000", "0xe010"}) {
    add_twice(suite, {"", format("ds_swizzle_b32 v40, v34 offset:{}", pattern), "", {"v40"}});
  }
  add_twice(suite, {"", "ds_bpermute_b32 v40, v35, v34 offset:8", "", {"v40"}});
  add_twice(suite, {"", "ds_permute_b32 v40, v35, v34", "", {"v40"}});
  add_twice(suite, {"v_mul_u32_u24 v41, 20, v39", "ds_permute_b32 v40, v41, v34 offset:4", "", {"v40"}});
  for (const char* instruction : {"v_cmp_lt_f32 {}, v4, v5", "v_add_co_u32 v41, {}, v1, v2"}) {
    add_twice(suite, {"", format(fmt::runtime(instruction), suite.mask(40)), "", {suite.mask(40)}});
  }
  // A mask as each lane's integer: the test for zero is that lane's own, not the wave's.
  suite.checks.push_back(
      {format(
           "v_cmp_lt_f32 {}, v4, v5\nv_and_b32 v41, s40, v1\nv_and_b32 v42, s{}, v2\nv_or_b32 v41, v41, v42",
           suite.mask(40), 39 + wave_size / 32),
       format("v_cmp_ne_u32 {}, 0, v41", suite.vcc()),
       format("v_cndmask_b32_e64 v40, 0, 1, {}", suite.vcc()),
       {"v40"}});
  return suite;
}

Suite relative_moves() {
  Suite suite = lane_suite("vector relative moves", "values", 64);
  const std::string fill = "v_mov_b32 v41, v1\nv_mov_b32 v42, v2\nv_mov_b32 v43, v3\n";
  const std::string others = "v_mov_b32 v44, v4\nv_mov_b32 v45, v5\n";
  add_twice(suite, {fill, "v_swap_b32 v40, v41", "", {"v[40:41]"}});
  for (const char* m0 : {"s_and_b32 m0, s14, 3", "s_mov_b32 m0, 2"}) {
    for (const char* name : {"v_movreld_b32", "v_movrels_b32", "v_movrelsd_b32"}) {
      add_twice(suite, {fill + m0, format("{} v40, v7", name), "", {"v[40:43]"}});
    }
  }
  const std::string split = fill + others + "s_mul_i32 m0, s14, 0x8001\ns_and_b32 m0, m0, 0x30001";
  add_twice(suite, {split, "v_movrelsd_2_b32 v40, v44", "", {"v[40:43]"}});
  add_twice(suite, {split, "v_swaprel_b32 v40, v44", "", {"v[40:43]", "v[44:45]"}});
  return suite;
}

const std::array kControlsOfDpp16{"quad_perm:[3,0,0,2]", "row_shl:1",   "row_shl:13", "row_shr:1",
                                  "row_shr:8",           "row_ror:5",   "row_mirror", "row_half_mirror",
                                  "row_share:11",        "row_xmask:6", "row_ror:15"};

Suite dpp_controls(unsigned wave_size) {
  Suite suite = lane_suite("DPP controls", "DPP", wave_size);
  unsigned turn = 0;
  for (const char* control : kControlsOfDpp16) {
    for (const char* options : {"row_mask:0xf bank_mask:0xf", "row_mask:0xf bank_mask:0xf bound_ctrl:1",
                                "row_mask:0x6 bank_mask:0xd fi:1"}) {
      const bool thin = ++turn % 4 != 0;
      suite.checks.push_back({thin ? suite.thin_exec() : "",
                              format("v_mov_b32_dpp v40, v34 {} {}", control, options),
                              suite.fill_exec(),
                              {"v40"}});
    }
  }
  for (const char* options : {"", " fi:1"}) {
    add_twice(suite, {"", format("v_mov_b32_dpp v40, v34 dpp8:[7,0,0,2,5,1,3,6]{}", options), "", {"v40"}});
  }
  return suite;
}

Suite dpp_opcodes(Chip chip) {
  Suite suite = lane_suite(chip == Chip::Gfx1013 ? "DPP opcodes" : "DPP opcodes on gfx1030", "DPP", 32);
  suite.shader.chip = chip;
  unsigned turn = 0;
  for (const OpcodeInfo& op : kOpcodeTable) {
    if (!is_lanewise(op) || op.encoding == Encoding::Vopc ||
        op.exists_on(Chip::Gfx1013) != (chip == Chip::Gfx1013))
      continue;
    VectorForm form(op, suite);
    if (!form.can_extend() || form.mentions("mac_legacy")) continue;
    form.suffix = "_dpp";
    if (++turn % 3 == 0 || op.has(OpFlag::WritesCarry)) {
      form.modifiers = " dpp8:[1,7,4,4,0,2,6,3]";
    } else {
      form.modifiers = format(" {} row_mask:0xf bank_mask:0xf{}", kControlsOfDpp16[turn % 11],
                              turn % 2 == 0 ? " bound_ctrl:1" : "");
      if (is_float(op.src[0]) && !is_packed(op.src[0])) form.sources[0] = format("-|{}|", form.sources[0]);
    }
    suite.checks.push_back(form.check());
  }
  return suite;
}

}  // namespace

std::vector<Suite> lane_suites() {
  return {lane_access(32),           lane_access(64),  relative_moves(),
          dpp_controls(32),          dpp_controls(64), dpp_opcodes(Chip::Gfx1013),
          dpp_opcodes(Chip::Gfx1030)};
}

}  // namespace shaderd::test
