#include "tests/quality/mutator.h"

#include <algorithm>
#include <array>

namespace shaderd::test {
namespace {

constexpr size_t kHeaderWords = 5, kBound = 3;
constexpr uint32_t kOpLabel = 248;

uint32_t opcode_of(uint32_t first_word) { return first_word & 0xffff; }

}  // namespace

Mutator::Mutator(std::span<const Words> donors, uint32_t seed) : random_(seed) {
  for (const Words& donor : donors) index(donor, donated_);
}

void Mutator::index(const Words& module, ByOpcode& by_opcode) {
  for (size_t at = kHeaderWords; at < module.size(); at += module[at] >> 16)
    by_opcode[opcode_of(module[at])].emplace_back(module.data() + at, module[at] >> 16);
}

void Mutator::set_module(Words module) {
  module_ = std::move(module);
  own_.clear();
  index(module_, own_);
}

Mutator::Instruction Mutator::any_of(const ByOpcode& by_opcode) {
  const auto& instructions = std::next(by_opcode.begin(), below(by_opcode.size()))->second;
  return instructions[below(instructions.size())];
}

Mutator::Instruction Mutator::like(Instruction instruction, const ByOpcode& by_opcode) {
  const auto found = by_opcode.find(opcode_of(instruction[0]));
  return found == by_opcode.end() ? instruction : found->second[below(found->second.size())];
}

uint32_t Mutator::other_word(Instruction instruction, size_t at) {
  const auto word_of = [&](Instruction other) { return other[std::min(at, other.size() - 1)]; };
  switch (below(9)) {
  case 0: return below(module_[kBound] + 1);
  case 1: return below(64);
  case 2: return instruction[at] + below(9) - 4;
  case 3: return instruction[at] ^ 1U << below(below(2) == 0 ? 12 : 32);
  case 4: return word_of(like(instruction, donated_));
  case 5: return like({&kOpLabel, 1}, own_).back();
  case 6: {
    const Instruction other = any_of(own_);
    return other[below(other.size())];
  }
  default: return word_of(like(instruction, own_));
  }
}

Words Mutator::edited(Instruction instruction) {
  Words words(instruction.begin(), instruction.end());
  const size_t at = words.size() == 1 ? 0 : 1 + below(words.size() - 1);
  switch (at == 0 ? below(3) : below(12)) {
  case 0: words[0] = any_of(donated_)[0]; break;
  case 1: words[0] += below(17) - 8; break;
  case 2: words.push_back(other_word(instruction, words.size() - 1)); break;
  case 3: words.resize(at); break;
  case 4: std::swap(words[at], words[1 + below(words.size() - 1)]); break;
  case 5: {
    const Instruction donor = like(instruction, donated_);
    words.resize(std::min(at, donor.size()));
    words.insert(words.end(), donor.begin() + static_cast<ptrdiff_t>(words.size()), donor.end());
    break;
  }
  default: words[at] = other_word(instruction, at);
  }
  words[0] = static_cast<uint32_t>(words.size()) << 16 | opcode_of(words[0]);
  return words;
}

size_t Mutator::start_after(size_t start, uint32_t steps) const {
  for (; steps > 0 && start < module_.size(); --steps) start += module_[start] >> 16;
  return start;
}

Words Mutator::mutant() {
  Words words = module_;
  const Instruction chosen = any_of(own_);
  const size_t start = start_of(chosen);
  const auto at = [&](size_t place) { return words.begin() + static_cast<ptrdiff_t>(place); };
  const auto insert = [&](Instruction added) { words.insert(at(start), added.begin(), added.end()); };
  const auto remove = [&](size_t end) { words.erase(at(start), at(end)); };
  switch (below(16)) {
  case 0: remove(start_after(start, 1)); break;
  case 1: remove(start_after(start, 1 + below(4))); break;
  case 2: insert(like(chosen, donated_)); break;
  case 3: insert(below(2) == 0 ? edited(chosen) : edited(any_of(own_))); break;
  case 4: {
    const size_t middle = start_after(start, 1 + below(6));
    std::rotate(at(start), at(middle), at(start_after(middle, 1 + below(12))));
    break;
  }
  case 5: {
    // Two runs that start with one opcode change places. For labels, those are blocks.
    std::array places{start, start_of(like(chosen, own_)), start_of(like(chosen, own_))};
    std::sort(places.begin(), places.end());
    std::rotate(at(places[0]), at(places[1]), at(places[2]));
    break;
  }
  case 6: {
    // A copy with an id of its own, which later changes can put to use.
    Words copy = edited(chosen);
    copy[std::min<size_t>(1 + below(2), copy.size() - 1)] = words[kBound]++;
    if (copy.size() > 1) insert(copy);
    break;
  }
  case 7:
    if (below(8) == 0) words[below(kHeaderWords)] ^= 1U << below(32);
    [[fallthrough]];
  default: remove(start + chosen.size()); insert(edited(chosen));
  }
  return words;
}

}  // namespace shaderd::test
