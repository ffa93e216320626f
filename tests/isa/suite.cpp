#include "tests/isa/suite.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <iterator>
#include <memory>

#include "execution/snippet.h"

namespace shaderd::test {
namespace {

using model::Argument;
using model::Int;

// Odd, so that the 64-bit pools that start at an odd VGPR lie in aligned pairs.
constexpr unsigned kFirstScalarInput = 61;
// Coprime to the number of records, so that a few groups already differ in every operand.
constexpr unsigned kGroupRecordStride = 67;
// The VGPR whose value an observed one starts with.
constexpr unsigned kNoise = 12;

uint32_t mode_register(const ShaderInfo& shader) {
  return shader.float_mode | shader.dx10_clamp << 8 | shader.ieee_mode << 9 | shader.fp16_overflow << 23;
}

// Some checks in one shader, run on the device and then in the model.
class Batch {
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

    const Outcome outcome = snippet.run({.without = suite_.without});
    if (outcome.error) {
      failures.push_back(fmt::format("{}: {}", entries_[0].check->instruction, outcome.problem()));
      return false;
    }
    output_ = outcome.words(output);

    model::Memory memory{.base = address, .bytes = std::vector<uint8_t>(4 * memory_.size())};
    std::memcpy(memory.bytes.data(), memory_.data(), memory.bytes.size());
    for (unsigned first = 0; first < suite_.threads; first += suite_.shader.wave_size) {
      interpret(first, snippet.user_data, memory);
    }
    compare_memory(outcome.words(address), memory);
    for (const Entry& entry : entries_) {
      if (entry.mismatches == 0) continue;
      failures.push_back(
          fmt::format("{}: {} differ{}", entry.check->instruction, entry.mismatches, entry.examples));
    }
    return true;
  }

 private:
  struct Observation {
    Argument registers;
    size_t first_word;  // in the output, which has a word for each thread or, of an SGPR, for each group
  };

  struct Entry {
    const Check* check;
    std::vector<model::Statement> statements;
    std::vector<Observation> observations;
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

  // The same state as prologue() leaves.
  std::unique_ptr<model::Wave> start_wave(unsigned first_thread, const Words& user_data) const {
    auto wave = std::make_unique<model::Wave>();
    const unsigned group = first_thread / group_size_;
    wave->size = suite_.shader.wave_size;
    wave->index_in_group = first_thread % group_size_ / wave->size;
    wave->mode = {mode_register(suite_.shader)};
    wave->lds.resize(suite_.shader.compute.lds_bytes);
    wave->set_mask(model::kExec, ~uint64_t{0});
    std::copy(user_data.begin(), user_data.end(), wave->sgprs.begin());
    wave->sgprs[14] = group;
    std::copy_n(input_record(group * kGroupRecordStride).begin(), kInputRegisters,
                &wave->sgprs[kFirstScalarInput]);
    for (unsigned lane = 0; lane < wave->size; ++lane) {
      const unsigned thread = first_thread + lane;
      const Record& record = input_record(thread);
      for (unsigned i = 1; i < kInputRegisters; ++i) wave->vgprs[i][lane] = record[i];
      wave->vgprs[37][lane] = 16 * thread;
      wave->vgprs[38][lane] = 16 * (thread % group_size_);
      wave->vgprs[39][lane] = lane;
    }
    return wave;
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
      const Argument observed = model::parse_argument(text);
      entry.observations.push_back({observed, output_words_});
      for (unsigned i = observed.index; i < observed.index + observed.count; ++i) {
        stores += fmt::format("s_mov_b32 s15, {}\n", 4 * output_words_);
        if (observed.kind == Argument::Vgpr) {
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
    entry.statements = model::parse(code);
    entry.memory_end = memory_.size();
    entries_.push_back(std::move(entry));
  }

  void interpret(unsigned first_thread, const Words& user_data, model::Memory& memory) {
    const std::unique_ptr<model::Wave> wave = start_wave(first_thread, user_data);
    wave->memory = &memory;
    for (Entry& entry : entries_) {
      wave->leeway.clear();
      wave->run(entry.statements);
      for (const Observation& observation : entry.observations)
        compare(entry, observation, *wave, first_thread);
    }
  }

  void compare(Entry& entry, const Observation& observation, const model::Wave& wave, unsigned first_thread) {
    const Argument& observed = observation.registers;
    const bool vector = observed.kind == Argument::Vgpr;
    for (unsigned lane = 0; lane < (vector ? wave.size : 1); ++lane) {
      Int actual = 0, unwritten = 0;
      for (unsigned i = observed.count; i-- > 0;) {
        const size_t place =
            vector ? i * suite_.threads + first_thread + lane : i * groups_ + first_thread / group_size_;
        actual = actual << 32 | output_[observation.first_word + place];
        unwritten = unwritten << 32 | kUnwritten;
      }
      const Int expected = wave.ended ? unwritten : wave.read(observed, {}, lane);
      if (actual == expected || (vector && actual == nearest_allowed(wave, observed, lane, expected, actual)))
        continue;
      note(entry, [&] {
        return fmt::format("thread {}: {} is {:#x}, not {:#x};{}", first_thread + lane, observed.text,
                           __uint128_t(actual), __uint128_t(expected), inputs_of(*entry.check, wave, lane));
      });
    }
  }

  // `expected`, with each field of `actual` that the model allows as well.
  static Int nearest_allowed(const model::Wave& wave, const Argument& observed, unsigned lane, Int expected,
                             Int actual) {
    for (const model::Leeway& leeway : wave.leeway) {
      if (leeway.lane != lane || leeway.vgpr - observed.index >= observed.count) continue;
      const unsigned low = 32 * (leeway.vgpr - observed.index) + leeway.shift;
      const Int bits = model::field(actual, low, leeway.type.bits);
      const model::Real value = leeway.type.kind == 'f'
                                    ? model::FloatFormat::of_width(leeway.type.bits).decode(uint64_t(bits))
                                    : model::Real(leeway.type.extend(bits));
      if (std::isnan(value) ? leeway.nan : value >= leeway.low && value <= leeway.high) {
        expected = model::with_field(expected, low, leeway.type.bits, bits);
      }
    }
    return expected;
  }

  static std::string inputs_of(const Check& check, const model::Wave& wave, unsigned lane) {
    std::string text;
    const std::vector<model::Statement> statements = model::parse(check.instruction);
    for (const Argument& argument : statements[0].arguments) {
      const bool input = argument.kind == Argument::Vgpr
                             ? argument.index < 40
                             : argument.kind == Argument::Sgpr && argument.index >= kFirstScalarInput;
      if (input) text += fmt::format(" {}={:#x}", argument.text, __uint128_t(wave.read(argument, {}, lane)));
    }
    return text;
  }

  void compare_memory(const Words& actual, const model::Memory& memory) {
    auto entry = entries_.begin();
    for (size_t i = 0; i < actual.size(); ++i) {
      while (i >= entry->memory_end && entry + 1 != entries_.end()) ++entry;
      uint32_t expected = 0;
      std::memcpy(&expected, &memory.bytes[4 * i], 4);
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
