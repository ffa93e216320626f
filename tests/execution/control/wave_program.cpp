#include "execution/control/wave_program.h"

#include <fmt/core.h>

#include <array>

namespace shaderd::test {
namespace {

constexpr int kFirstScalar = 8;
constexpr int kFirstMask = 32;
constexpr uint32_t kSpread = 0x9e3779b1;

std::string scalar_name(int s) { return fmt::format("s{}", kFirstScalar + s); }

}  // namespace

std::string WaveProgram::mask_name(int mask) const {
  if (mask <= kVcc) return std::string(mask == kExec ? "exec" : "vcc") + (wave_size_ == 32 ? "_lo" : "");
  const int low = kFirstMask + 2 * mask;
  return wave_size_ == 32 ? fmt::format("s{}", low) : fmt::format("s[{}:{}]", low, low + 1);
}

void WaveProgram::place(int label) { add(fmt::format("label{}:", label)); }

void WaveProgram::branch(When when, int label) {
  constexpr std::array kNames{"branch",        "cbranch_scc0",  "cbranch_scc1",  "cbranch_vccz",
                              "cbranch_vccnz", "cbranch_execz", "cbranch_execnz"};
  const auto index = static_cast<size_t>(when);
  add(fmt::format("s_{} label{}", kNames[index], label));
}

void WaveProgram::finish() { add("s_endpgm"); }

void WaveProgram::set_scalar(int s, uint32_t value) {
  add(fmt::format("s_mov_b32 {}, {}", scalar_name(s), value));
}

void WaveProgram::mix_scalar(int s, int t, uint32_t addend) {
  add(fmt::format("s_mul_i32 {0}, {1}, 5\ns_add_u32 {0}, {0}, {2}", scalar_name(s), scalar_name(t), addend));
}

void WaveProgram::test_bit(int s, uint32_t bit) {
  add(fmt::format("s_bitcmp1_b32 {}, {}", scalar_name(s), bit));
}

void WaveProgram::count_down(int s) { add(fmt::format("s_sub_u32 {0}, {0}, 1", scalar_name(s))); }

void WaveProgram::mix_vector(int v, int other) {
  add(fmt::format("v_mul_lo_u32 v5, v{0}, 3\nv_add_nc_u32 v{0}, v5, v{1}", v, other));
}

void WaveProgram::add_scalar(int v, int s) {
  add(fmt::format("v_add_nc_u32 v{0}, {1}, v{0}", v, scalar_name(s)));
}

void WaveProgram::broadcast(int v, int s) { add(fmt::format("v_mov_b32 v{}, {}", v, scalar_name(s))); }

void WaveProgram::compare_bit(int v, uint32_t bit) {
  add(fmt::format("v_bfe_u32 v5, v{}, {}, 1\nv_cmp_ne_u32 {}, 0, v5", v, bit, mask_name(kVcc)));
}

void WaveProgram::select(int v, int other, int mask) {
  add(fmt::format("v_cndmask_b32 v{0}, v{0}, v{1}, {2}", v, other, mask_name(mask)));
}

void WaveProgram::read_first_lane(int s, int v) {
  add(fmt::format("v_readfirstlane_b32 {}, v{}", scalar_name(s), v));
}

void WaveProgram::count_lanes(int s, int mask) {
  add(fmt::format("s_bcnt1_i32_b{} {}, {}", wave_size_, scalar_name(s), mask_name(mask)));
}

void WaveProgram::store() { add("buffer_store_dwordx4 v[1:4], v0, s[0:3], 0 offen"); }

void WaveProgram::logic(Logic logic, int mask, int x, int y) {
  constexpr std::array kNames{"mov", "and", "or", "andn2", "xor"};
  const auto index = static_cast<size_t>(logic);
  const std::string second = logic == Logic::Move ? "" : ", " + mask_name(y);
  add(fmt::format("s_{}_b{} {}, {}{}", kNames[index], wave_size_, mask_name(mask), mask_name(x), second));
}

void WaveProgram::clear_mask(int mask) { add(fmt::format("s_mov_b{} {}, 0", wave_size_, mask_name(mask))); }

uint64_t WaveProgram::fill(Snippet& snippet) const {
  std::string start = "v_lshl_add_u32 v0, s4, 6, v0\n";
  for (int v = 1; v <= 4; ++v)
    start += fmt::format("v_add_nc_u32 v{0}, {0}, v0\nv_mul_lo_u32 v{0}, {1}, v{0}\n", v, kSpread);
  for (int s = 0; s < 4; ++s)
    start += fmt::format("s_add_u32 {0}, s4, {1}\ns_mul_i32 {0}, {0}, {2}\n", scalar_name(s), s + 1, kSpread);
  snippet.source = start + "v_lshlrev_b32 v0, 4, v0\n" + text_;
  snippet.shader.wave_size = wave_size_;
  snippet.shader.compute.group_size = {threads_, 1, 1};
  snippet.shader.compute.group_id_enabled = {true, false, false};
  snippet.groups = {kGroups, 1, 1};
  return snippet.output(size_t{kGroups} * 256);
}

}  // namespace shaderd::test
