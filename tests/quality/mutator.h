#pragma once

#include <cstdint>
#include <map>
#include <random>
#include <span>
#include <vector>

namespace shaderd::test {

using Words = std::vector<uint32_t>;

// Makes small changes to SPIR-V modules, mostly with words that stand in the same place elsewhere, so that
// the result is seldom plainly malformed.
class Mutator {
 public:
  // The donors supply opcodes, enumerants and whole instructions. They have to outlive it.
  Mutator(std::span<const Words> donors, uint32_t seed);

  // The module's word counts have to be right, and they stay so.
  void set_module(Words module);
  Words mutant();

 private:
  using Instruction = std::span<const uint32_t>;
  using ByOpcode = std::map<uint32_t, std::vector<Instruction>>;

  static void index(const Words& module, ByOpcode& by_opcode);
  uint32_t below(size_t limit) { return static_cast<uint32_t>(random_() % limit); }
  // Each opcode is as likely, so that rare instructions get their share.
  Instruction any_of(const ByOpcode& by_opcode);
  Instruction like(Instruction instruction, const ByOpcode& by_opcode);
  uint32_t other_word(Instruction instruction, size_t at);
  Words edited(Instruction instruction);
  size_t start_of(Instruction instruction) const { return instruction.data() - module_.data(); }
  size_t start_after(size_t start, uint32_t steps) const;

  std::mt19937 random_;
  ByOpcode donated_, own_;
  Words module_;
};

}  // namespace shaderd::test
