#pragma once

#include <cstdint>
#include <string>

#include "execution/snippet.h"

namespace shaderd::test {

// Writes a small program in assembly. Masks and scalars are numbered apart, and v1 to v4 are its output.
class WaveProgram {
 public:
  enum class When { Always, Scc0, Scc1, VccZero, VccSet, ExecZero, ExecSet };
  enum class Logic { Move, And, Or, AndNot, Xor };

  static constexpr int kExec = 0;
  static constexpr int kVcc = 1;
  static constexpr uint32_t kGroups = 4;

  // Lanes past `threads` are absent.
  WaveProgram(uint32_t wave_size, uint32_t threads) : wave_size_(wave_size), threads_(threads) {}

  int new_label() { return labels_++; }
  void place(int label);
  void branch(When when, int label);
  void finish();

  void set_scalar(int s, uint32_t value);
  // s = t * 5 + addend
  void mix_scalar(int s, int t, uint32_t addend);
  void test_bit(int s, uint32_t bit);
  // Sets SCC if `s` was already zero.
  void count_down(int s);

  // v = v * 3 + other
  void mix_vector(int v, int other);
  void add_scalar(int v, int s);
  void broadcast(int v, int s);
  // Bit `bit` of v, into VCC.
  void compare_bit(int v, uint32_t bit);
  void select(int v, int other, int mask);
  void read_first_lane(int s, int v);
  void count_lanes(int s, int mask);
  void store();

  // Sets SCC if the result is not zero, unless it is a move.
  void logic(Logic logic, int mask, int x, int y);
  void clear_mask(int mask);

  // The snippet's first buffer is the output, at the returned address.
  uint64_t fill(Snippet& snippet) const;

 private:
  void add(const std::string& text) { text_ += text + '\n'; }
  std::string mask_name(int mask) const;

  uint32_t wave_size_;
  uint32_t threads_;
  int labels_ = 0;
  std::string text_;
};

}  // namespace shaderd::test
