#include "tests/isa/suite.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "execution/snippet.h"
#include "interpreter/interpreter.h"
#include "interpreter/wave.h"
#include "shaderd/v1/case.pb.h"

namespace shaderd::test {
namespace {

using interpreter::Int;
using interpreter::Wave;

// Odd, so that the 64-bit pools that start at an odd VGPR lie in aligned pairs.
constexpr unsigned kFirstScalarInput = 61;
// Coprime to the number of records, so that a few groups already differ in every operand.
constexpr unsigned kGroupRecordStride = 67;
// The VGPR whose value an observed one starts with.
constexpr unsigned kNoise = 12;

// Some checks in one shader, run on the device and then in the interpreter.
class Batch final : interpreter::Observer {
 public:
  Batch(const Suite& suite, std::span<const Check> checks)
      : suite_(suite),
        group_size_(suite.shader.wave_size * suite.waves_per_group),
        groups_(suite.threads / group_size_) {
    source_ = prologue();
    for (const Check& check : checks) append(check);
  }

  // Returns false, with one failure, if the shader did not run.
  bool run(std::vector<std::string>& failures) {
    Snippet snippet(source_);
    snippet.shader = suite_.shader;
    snippet.shader.compute.group_size = {group_size_, 1, 1};
    snippet.shader.compute.group_id_enabled = {true, false, false};
    snippet.groups = {groups_, 1, 1};
    Words records;
    for (unsigned i = 0; i < kRecordCount; ++i)
      records.insert(records.end(), input_record(i).begin(), input_record(i).end());
    snippet.input(records);
    const uint64_t output = snippet.output(output_words_ + 1);
    memory_.resize(memory_.size() + 16);
    const uint64_t address = snippet.input(memory_);
    snippet.push_pointer(address);

    v1::Case test;
    snippet.to_case(test);
    const Outcome outcome = run_for_memory(test, {.without = suite_.without});
    if (outcome.error) {
      failures.push_back(fmt::format("{}: {}", entries_[0].check->instruction, outcome.problem()));
      return false;
    }
    output_ = outcome.words(output);

    const Result<interpreter::Run> run = interpreter::interpret(test, {.observer = this});
    if (!run) throw std::runtime_error(run.error().message);
    compare_unwritten(run->memory.view(output, 4 * output_.size()));
    compare_memory(outcome.words(address), run->memory.view(address, 4 * memory_.size()));
    for (const Entry& entry : entries_) {
      if (entry.mismatches == 0) continue;
      failures.push_back(
          fmt::format("{}: {} differ{}", entry.check->instruction, entry.mismatches, entry.examples));
    }
    return true;
  }

 private:
  struct Observation {
    size_t entry;
    std::string text;
    bool is_last;  // of its entry
  };

  struct Entry {
    const Check* check;
    size_t memory_end = 0;  // in words
    unsigned mismatches = 0;
    std::string examples;
  };

  std::string prologue() const {
    std::string text = fmt::format(
        "v_lshlrev_b32 v38, 4, v0\n"
        "v_and_b32 v39, {0}, v0\n"
        "v_mad_u32_u24 v0, s14, {1}, v0\n"
        "v_lshlrev_b32 v37, 4, v0\n"
        "v_and_b32 v40, {2}, v0\n"
        "v_mul_u32_u24 v40, {3}, v40\n"
        "v_lshlrev_b32 v0, 2, v0\n"
        "s_mul_i32 s15, s14, {4}\n"
        "s_and_b32 s15, s15, {2}\n"
        "s_mul_i32 s15, s15, {3}\n"
        "s_lshl_b32 s58, s14, 2\n"
        "v_mov_b32 v63, s58\n",
        suite_.shader.wave_size - 1, group_size_, kRecordCount - 1, sizeof(Record), kGroupRecordStride);
    for (unsigned i = 1; i < kInputRegisters; ++i) {
      text += fmt::format("buffer_load_dword v{}, v40, s[0:3], 0 offen offset:{}\n", i, 4 * i);
      text += fmt::format("s_buffer_load_dword s{}, s[0:3], s15 offset:{}\n", kFirstScalarInput + i, 4 * i);
    }
    return text;
  }

  void append(const Check& check) {
    Entry entry{&check};
    std::string code, stores;
    if (check.memory) {
      code = fmt::format("s_mov_b32 s30, {:#x}\n", 4 * memory_.size());
      for (unsigned thread = 0; thread < suite_.threads; ++thread) {
        const uint32_t* values = &input_record(thread)[check.memory->first];
        for (unsigned i = 0; i < 4; ++i) memory_.push_back(values[i % (3 * check.memory->dwords)]);
      }
    }
    for (const std::string& text : check.observed) {
      const Registers observed(text);
      observations_[output_words_] = {entries_.size(), text, &text == &check.observed.back()};
      for (unsigned i = observed.first; i < observed.first + observed.count; ++i) {
        stores += fmt::format("s_mov_b32 s15, {}\n", 4 * output_words_);
        if (observed.is_vector) {
          code += fmt::format("v_mov_b32 v{}, v{}\n", i, kNoise);
          stores += fmt::format("buffer_store_dword v{}, v0, s[4:7], s15 offen\n", i);
          output_words_ += suite_.threads;
        } else {
          stores += fmt::format("v_mov_b32 v62, s{}\nbuffer_store_dword v62, v63, s[4:7], s15 offen\n", i);
          output_words_ += groups_;
        }
      }
    }
    code += fmt::format("{}\n{}\n{}\n", check.before, check.instruction, check.after);
    source_ += code + stores;
    entry.memory_end = memory_.size();
    entries_.push_back(std::move(entry));
  }

  void estimated(const interpreter::Leeway& leeway) override { leeway_.push_back(leeway); }

  // Registers are compared as the shader stores them, while what the last check leaves open is still known.
  void executed(const Wave& wave, const Instruction& inst) override {
    if (inst.opcode != Opcode::buffer_store_dword || inst.resource().code != 4) return;
    const auto found = observations_.find(wave.sgprs[15] / 4);
    if (found == observations_.end()) return;
    compare(found->second, found->first, wave);
    if (found->second.is_last) leeway_.clear();
  }

  void compare(const Observation& observation, size_t first_word, const Wave& wave) {
    const Registers observed(observation.text);
    const unsigned group = wave.threads[0].group[0];
    Entry& entry = entries_[observation.entry];
    for (unsigned lane = 0; lane < (observed.is_vector ? wave.size() : 1); ++lane) {
      const unsigned thread = group * group_size_ + wave.index_in_group * wave.size() + lane;
      Int actual = 0;
      for (unsigned i = observed.count; i-- > 0;)
        actual =
            actual << 32 |
            output_[first_word + (observed.is_vector ? i * suite_.threads + thread : i * groups_ + group)];
      const Int expected = value_of(observed, wave, lane);
      if (actual == expected ||
          (observed.is_vector && actual == nearest_allowed(observed, lane, expected, actual)))
        continue;
      note(entry, [&] {
        return fmt::format("thread {}: {} is {:#x}, not {:#x};{}", thread, observation.text,
                           __uint128_t(actual), __uint128_t(expected), inputs_of(*entry.check, wave, lane));
      });
    }
  }

  static Int value_of(const Registers& registers, const Wave& wave, unsigned lane) {
    Int value = 0;
    for (unsigned i = registers.first + registers.count; i-- > registers.first;)
      value = value << 32 | (registers.is_vector ? wave.vgpr(i, lane) : wave.sgprs[i]);
    return value;
  }

  // `expected`, with each field of `actual` that the interpreter allows as well.
  Int nearest_allowed(const Registers& observed, unsigned lane, Int expected, Int actual) const {
    for (const interpreter::Leeway& leeway : leeway_) {
      if (leeway.lane != lane || leeway.vgpr - observed.first >= observed.count) continue;
      const unsigned low = 32 * (leeway.vgpr - observed.first) + leeway.shift;
      const Int bits = interpreter::field(actual, low, leeway.width);
      const interpreter::Real value = interpreter::FloatFormat::of_width(leeway.width).decode(uint64_t(bits));
      if (std::isnan(value) ? leeway.nan : value >= leeway.low && value <= leeway.high)
        expected = interpreter::with_field(expected, low, leeway.width, bits);
    }
    return expected;
  }

  static std::string inputs_of(const Check& check, const Wave& wave, unsigned lane) {
    std::string text;
    std::istringstream words(check.instruction.substr(check.instruction.find(' ') + 1));
    for (std::string word; words >> word;) {
      word.erase(0, word.find_first_of("sv"));
      if (word.size() < 2 || (word[1] != '[' && !std::isdigit(word[1]))) continue;
      const Registers named(word);
      if (named.is_vector ? named.first < 40 : named.first >= kFirstScalarInput)
        text += fmt::format(" {}={:#x}", registers(word[0], named.first, named.count),
                            __uint128_t(value_of(named, wave, lane)));
    }
    return text;
  }

  static uint32_t word_of(std::string_view bytes, size_t index) {
    uint32_t word = 0;
    bytes.copy(reinterpret_cast<char*>(&word), sizeof word, 4 * index);
    return word;
  }

  // A wave that has ended stores nothing.
  void compare_unwritten(std::string_view expected) {
    for (size_t i = 0; i < output_.size(); ++i) {
      if (word_of(expected, i) != kUnwritten || output_[i] == kUnwritten) continue;
      note(entries_.back(), [&] { return fmt::format("word {} of the output is written", i); });
    }
  }

  void compare_memory(const Words& actual, std::string_view memory) {
    auto entry = entries_.begin();
    for (size_t i = 0; i < actual.size(); ++i) {
      while (i >= entry->memory_end && entry + 1 != entries_.end()) ++entry;
      const uint32_t expected = word_of(memory, i);
      if (actual[i] == expected) continue;
      note(*entry, [&] {
        const size_t word = i % (4 * suite_.threads);
        return fmt::format("word {} of thread {}'s memory is {:#x}, not {:#x}; it was {:#x}", word % 4,
                           word / 4, actual[i], expected, memory_[i]);
      });
    }
  }

  template <typename Describe>
  static void note(Entry& entry, Describe describe) {
    ++entry.mismatches;
    if (entry.mismatches == 1 || entry.mismatches == 5 || entry.mismatches == 50)
      entry.examples += "\n    " + describe();
  }

  const Suite& suite_;
  const unsigned group_size_;
  const unsigned groups_;
  std::string source_;
  std::vector<Entry> entries_;
  // By their first word in the output, which has one for each thread or, of an SGPR, for each group.
  std::map<size_t, Observation> observations_;
  std::vector<interpreter::Leeway> leeway_;
  Words memory_;
  size_t output_words_ = 0;
  Words output_;
};

// If the shader is refused, halves it until the check at fault stands alone.
void run_checks(const Suite& suite, std::span<const Check> checks, std::vector<std::string>& failures) {
  if (Batch(suite, checks).run(failures) || checks.size() == 1) return;
  const std::string together = failures.back();
  failures.pop_back();
  const size_t before = failures.size();
  run_checks(suite, checks.first(checks.size() / 2), failures);
  run_checks(suite, checks.subspan(checks.size() / 2), failures);
  if (failures.size() == before) failures.push_back("the shader that starts with " + together);
}

}  // namespace

std::string Check::mnemonic() const {
  std::string name = instruction.substr(0, instruction.find(' '));
  for (const std::string_view form : {"_e32", "_e64", "_sdwa", "_dpp"}) {
    if (name.ends_with(form)) name.resize(name.size() - form.size());
  }
  return name;
}

std::string scalar_input(Pool pool, unsigned index) {
  return registers('s', kFirstScalarInput + pool.first + index * pool.dwords, pool.dwords);
}

std::vector<std::string> run_suite(const Suite& suite) {
  std::vector<std::string> failures;
  for (std::span<const Check> rest = suite.checks; !rest.empty();) {
    const size_t count = std::min<size_t>(suite.checks_per_shader, rest.size());
    run_checks(suite, rest.first(count), failures);
    rest = rest.subspan(count);
  }
  return failures;
}

}  // namespace shaderd::test
