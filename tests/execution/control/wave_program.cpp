#include "execution/control/wave_program.h"

#include <fmt/core.h>

#include <bit>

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

void WaveProgram::add(const std::string& text, std::function<void(Wave&)> step) {
  text_ += text + '\n';
  steps_.push_back(std::move(step));
}

void WaveProgram::add_lanes(const std::string& text, const std::function<void(Wave&, uint32_t)>& step) {
  add(text, [step](Wave& w) {
    for (uint64_t lanes = w.masks[kExec]; lanes != 0; lanes &= lanes - 1) step(w, std::countr_zero(lanes));
  });
}

void WaveProgram::place(int label) {
  text_ += fmt::format("label{}:\n", label);
  places_[label] = steps_.size();
}

void WaveProgram::branch(When when, int label) {
  constexpr std::array kNames{"branch",        "cbranch_scc0",  "cbranch_scc1",  "cbranch_vccz",
                              "cbranch_vccnz", "cbranch_execz", "cbranch_execnz"};
  const auto index = static_cast<size_t>(when);
  add(fmt::format("s_{} label{}", kNames[index], label), [this, index, label](Wave& w) {
    const std::array taken{true,
                           !w.scc,
                           w.scc,
                           w.masks[kVcc] == 0,
                           w.masks[kVcc] != 0,
                           w.masks[kExec] == 0,
                           w.masks[kExec] != 0};
    if (taken[index]) w.next = places_.at(label);
  });
}

void WaveProgram::finish() {
  add("s_endpgm", [](Wave& w) { w.next = SIZE_MAX; });
}

void WaveProgram::set_scalar(int s, uint32_t value) {
  add(fmt::format("s_mov_b32 {}, {}", scalar_name(s), value), [=](Wave& w) { w.s[s] = value; });
}

void WaveProgram::mix_scalar(int s, int t, uint32_t addend) {
  add(fmt::format("s_mul_i32 {0}, {1}, 5\ns_add_u32 {0}, {0}, {2}", scalar_name(s), scalar_name(t), addend),
      [=](Wave& w) {
        w.s[s] = w.s[t] * 5 + addend;
        w.scc = w.s[s] < addend;
      });
}

void WaveProgram::test_bit(int s, uint32_t bit) {
  add(fmt::format("s_bitcmp1_b32 {}, {}", scalar_name(s), bit),
      [=](Wave& w) { w.scc = (w.s[s] >> bit & 1) != 0; });
}

void WaveProgram::count_down(int s) {
  add(fmt::format("s_sub_u32 {0}, {0}, 1", scalar_name(s)), [=](Wave& w) { w.scc = w.s[s]-- == 0; });
}

void WaveProgram::mix_vector(int v, int other) {
  add_lanes(fmt::format("v_mul_lo_u32 v5, v{0}, 3\nv_add_nc_u32 v{0}, v5, v{1}", v, other),
            [=](Wave& w, uint32_t lane) { w.v[v][lane] = w.v[v][lane] * 3 + w.v[other][lane]; });
}

void WaveProgram::add_scalar(int v, int s) {
  add_lanes(fmt::format("v_add_nc_u32 v{0}, {1}, v{0}", v, scalar_name(s)),
            [=](Wave& w, uint32_t lane) { w.v[v][lane] += w.s[s]; });
}

void WaveProgram::broadcast(int v, int s) {
  add_lanes(fmt::format("v_mov_b32 v{}, {}", v, scalar_name(s)),
            [=](Wave& w, uint32_t lane) { w.v[v][lane] = w.s[s]; });
}

void WaveProgram::compare_bit(int v, uint32_t bit) {
  add("", [](Wave& w) { w.masks[kVcc] = 0; });
  add_lanes(fmt::format("v_bfe_u32 v5, v{}, {}, 1\nv_cmp_ne_u32 {}, 0, v5", v, bit, mask_name(kVcc)),
            [=](Wave& w, uint32_t lane) { w.masks[kVcc] |= uint64_t{w.v[v][lane] >> bit & 1} << lane; });
}

void WaveProgram::select(int v, int other, int mask) {
  add_lanes(fmt::format("v_cndmask_b32 v{0}, v{0}, v{1}, {2}", v, other, mask_name(mask)),
            [=](Wave& w, uint32_t lane) {
              if ((w.masks[mask] >> lane & 1) != 0) w.v[v][lane] = w.v[other][lane];
            });
}

void WaveProgram::read_first_lane(int s, int v) {
  add(fmt::format("v_readfirstlane_b32 {}, v{}", scalar_name(s), v),
      [=](Wave& w) { w.s[s] = w.v[v][w.masks[kExec] == 0 ? 0 : std::countr_zero(w.masks[kExec])]; });
}

void WaveProgram::count_lanes(int s, int mask) {
  add(fmt::format("s_bcnt1_i32_b{} {}, {}", wave_size_, scalar_name(s), mask_name(mask)), [=](Wave& w) {
    w.s[s] = std::popcount(w.masks[mask]);
    w.scc = w.s[s] != 0;
  });
}

void WaveProgram::store() {
  add_lanes("buffer_store_dwordx4 v[1:4], v0, s[0:3], 0 offen", [](Wave& w, uint32_t lane) {
    for (uint32_t v = 1; v <= 4; ++v) w.output[4 * lane + v - 1] = w.v[v][lane];
  });
}

void WaveProgram::logic(Logic logic, int mask, int x, int y) {
  constexpr std::array kNames{"mov", "and", "or", "andn2", "xor"};
  const auto index = static_cast<size_t>(logic);
  const std::string second = logic == Logic::Move ? "" : ", " + mask_name(y);
  add(fmt::format("s_{}_b{} {}, {}{}", kNames[index], wave_size_, mask_name(mask), mask_name(x), second),
      [=](Wave& w) {
        const uint64_t p = w.masks[x];
        const uint64_t q = w.masks[y];
        w.masks[mask] = std::array{p, p & q, p | q, p & ~q, p ^ q}[index];
        if (logic != Logic::Move) w.scc = w.masks[mask] != 0;
      });
}

void WaveProgram::clear_mask(int mask) {
  add(fmt::format("s_mov_b{} {}, 0", wave_size_, mask_name(mask)), [=](Wave& w) { w.masks[mask] = 0; });
}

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

Words WaveProgram::expected() const {
  Words output(size_t{kGroups} * 256, kUnwritten);
  for (uint32_t group = 0; group < kGroups; ++group) {
    Wave wave{.output = &output[size_t{group} * 256]};
    wave.masks[kExec] = ~uint64_t{0} >> (64 - threads_);
    for (uint32_t n = 1; n <= 4; ++n) {
      wave.s[n - 1] = (group + n) * kSpread;
      for (uint32_t lane = 0; lane < threads_; ++lane) wave.v[n][lane] = (64 * group + lane + n) * kSpread;
    }
    while (wave.next < steps_.size()) steps_[wave.next++](wave);
  }
  return output;
}

}  // namespace shaderd::test
