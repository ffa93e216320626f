#include "library/clues.h"

#include <algorithm>

namespace shaderd::library {

Clues::Words Clues::follow(std::span<const uint32_t> user_data, GuestMemory& memory,
                           std::vector<AddressRange>& out) const {
  Words words;
  for (size_t index = 0; index < user_data.size(); ++index) words[index] = user_data[index];
  for (const auto& [rule, first_word] : clues_) {
    if (rule.scale != 0 && !words.contains(rule.word)) continue;
    const uint64_t address = rule.base + (rule.scale != 0 ? rule.scale * words[rule.word] : 0);
    uint64_t count = 0;
    for (uint32_t word = 0; count < kWordsOfClue; words[first_word + count++] = word) {
      if (memory.read(address + 4 * count, std::as_writable_bytes(std::span(&word, 1))) != ReadStatus::Ok)
        break;
    }
    if (count != 0) out.push_back({address, rule.size});
  }
  return words;
}

void Clues::learn(const AddressRange& asked, const Words& words) {
  std::vector<Rule> rules;
  for (const Sighting& earlier : sightings_) {
    const auto moved = static_cast<int64_t>(asked.address - earlier.address);
    for (const auto& [number, word] : words) {
      const auto then = earlier.words.find(number);
      const int64_t step = then != earlier.words.end() ? int64_t{word} - then->second : 0;
      if (step == 0 || moved % step != 0 || moved / step < 1 || moved / step > kLargestScale) continue;
      const auto scale = static_cast<uint64_t>(moved / step);
      rules.push_back({number, scale, asked.address - scale * word, asked.size});
    }
  }
  // A word that counts in small steps fits by chance more often than a pointer does.
  std::sort(rules.begin(), rules.end(), [](const Rule& a, const Rule& b) { return a.scale < b.scale; });
  rules.resize(std::min(rules.size(), kRulesForOneRange));
  add({.base = asked.address, .size = asked.size});
  for (const Rule& rule : rules) add(rule);
  if (sightings_.size() == kMostSightings) sightings_.erase(sightings_.begin());
  sightings_.push_back({asked.address, words});
}

void Clues::add(const Rule& rule) {
  const auto is_same = [&](const Clue& clue) {
    return clue.rule.word == rule.word && clue.rule.scale == rule.scale && clue.rule.base == rule.base;
  };
  if (std::any_of(clues_.begin(), clues_.end(), is_same)) return;
  if (clues_.size() == kMostClues) clues_.erase(clues_.begin());
  clues_.push_back({rule, next_word_});
  next_word_ += kWordsOfClue;
}

}  // namespace shaderd::library
