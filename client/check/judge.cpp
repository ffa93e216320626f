// The interpreter is run again with other choices for what the hardware leaves open. A word that moves with
// those choices may differ on the device too.

#include "check/judge.h"

#include <cmath>
#include <map>
#include <set>

#include "shaderd/v1/case.pb.h"

namespace shaderd::check {
namespace {

using interpreter::Choices;
using interpreter::Memory;
using interpreter::Real;

// The first few runs of a kind show whether it matters at all.
constexpr uint64_t kFirstRuns = 4;
constexpr uint64_t kMostRuns = 12;
// How far outside the values seen an estimate may lie, in units of their spread.
constexpr Real kMargin = 2;

// Both have the same regions.
template <typename Visit>
void for_each_difference(const Memory& x, const Memory& y, Visit visit) {
  for (const Memory::Region& region : x.regions()) {
    const std::string_view mine = x.view(region.address, region.bytes.size()),
                           other = y.view(region.address, region.bytes.size());
    if (mine == other) continue;
    for (size_t at = 0; at < mine.size(); at += 4) {
      if (mine.substr(at, 4) != other.substr(at, 4)) visit(region, region.address + at);
    }
  }
}

bool lies_among(Real actual, const std::vector<Real>& seen) {
  Real least = interpreter::kInfinity, most = -interpreter::kInfinity;
  for (const Real value : seen) {
    if (std::isnan(value) && std::isnan(actual)) return true;
    least = std::fmin(least, value);
    most = std::fmax(most, value);
  }
  const Real margin = least < most ? kMargin * (most - least) : 0;
  return actual >= least - margin && actual <= most + margin;
}

// Nothing says what a word holds, so it is enough that it lies among the estimates in one way of reading it.
bool is_plausible(uint32_t actual, const std::vector<uint32_t>& estimates) {
  struct Reading {
    std::vector<unsigned> widths;
    bool floats;
  };
  static const Reading kReadings[] = {
      {{32}, true},          {{16, 16}, true},         {{32}, false},         {{16, 16}, false},
      {{8, 8, 8, 8}, false}, {{10, 10, 10, 2}, false}, {{11, 11, 10}, false}, {{5, 6, 5, 5, 6, 5}, false}};
  const auto is_nan = [](uint32_t word) { return std::isnan(std::bit_cast<float>(word)); };
  if (std::ranges::count(estimates, estimates[0]) == std::ssize(estimates)) return false;
  if (std::ranges::all_of(estimates, is_nan)) return is_nan(actual);
  return std::ranges::any_of(kReadings, [&](const Reading& reading) {
    for (unsigned low = 0; const unsigned width : reading.widths) {
      const auto value = [&](uint32_t word) {
        const auto bits = uint64_t(interpreter::field(word, low, width));
        return reading.floats ? interpreter::FloatFormat::of_width(width).decode(bits) : Real(bits);
      };
      std::vector<Real> seen(estimates.size());
      std::ranges::transform(estimates, seen.begin(), value);
      if (!lies_among(value(actual), seen)) return false;
      low += width;
    }
    return true;
  });
}

class Judge final : interpreter::Observer {
 public:
  Judge(const v1::Case& test, const interpreter::Run& reference, const Memory& actual)
      : test_(test), reference_(reference), step_limit_(4 * reference.steps_needed + 100'000) {
    for_each_difference(reference.memory, actual, [&](const Memory::Region& region, uint64_t address) {
      const uint32_t expected = word_at(reference.memory, address);
      suspects_[address] = {{address, expected, word_at(actual, address)}, region.address, {expected}};
    });
  }

  Judgement run(bool seeks_races) {
    using enum Judgement::Kind;
    if (seeks_races || !suspects_.empty()) vary_order();
    if (!suspects_.empty()) vary_estimates();
    if (!suspects_.empty()) vary_garbage();
    Judgement result{first_race_        ? Racy
                     : first_undefined_ ? Undefined
                                        : Agrees,
                     {},
                     first_race_.value_or(first_undefined_.value_or(0))};
    if (suspects_.empty()) return result;

    (void)interpreter::interpret(test_, {.step_limit = step_limit_, .observer = this});
    std::vector<const Suspect*> in_order;
    for (const auto& [address, suspect] : suspects_) in_order.push_back(&suspect);
    std::ranges::stable_sort(in_order, {}, &Suspect::time);
    for (const Suspect* suspect : in_order) {
      result.differences.push_back(suspect->difference);
      // A few orders do not show every word that a race can reach, so it excuses the whole of its region.
      if (racy_regions_.contains(suspect->region)) continue;
      // Nor does a little noise show every address that garbage can send a store to.
      if (!suspect->difference.author && garbage_regions_.contains(suspect->region)) {
        if (result.kind == Agrees) result = {Undefined, result.differences, suspect->difference.address};
        continue;
      }
      result.kind = Differs;
    }
    return result;
  }

 private:
  struct Suspect {
    Difference difference;
    uint64_t region;
    std::vector<uint32_t> estimates;
    uint64_t time = ~uint64_t{0};
  };

  void stored(const interpreter::Author& author, uint64_t address, unsigned size) override {
    ++time_;
    for (auto found = suspects_.upper_bound(address - std::min<uint64_t>(address, 4));
         found != suspects_.end() && found->first < address + size; ++found) {
      found->second.difference.author = author;
      found->second.time = time_;
    }
  }

  // `consider` sees each run, and says whether it moved anything.
  template <typename Choose, typename Consider>
  void vary(Choose choose, Consider consider) {
    bool matters = false;
    for (uint64_t number = 0; number < (matters && !suspects_.empty() ? kMostRuns : kFirstRuns); ++number) {
      Choices choices = choose(number);
      choices.seed = number;
      matters |= consider(interpreter::interpret(test_, {choices, step_limit_}));
    }
  }

  // Acquits the words that a run changes, and gives the first.
  std::optional<uint64_t> acquit_changed(const Memory& memory, std::set<uint64_t>& regions) {
    std::optional<uint64_t> first;
    for_each_difference(reference_.memory, memory, [&](const Memory::Region& region, uint64_t address) {
      first = first.value_or(address);
      regions.insert(region.address);
      suspects_.erase(address);
    });
    return first;
  }

  // An order in which the shader never ends is one that the hardware would not choose.
  void vary_order() {
    vary(
        [](uint64_t number) {
          using enum Choices::Order;
          return Choices{number == 0 ? Reverse : number == 1 ? Abreast : Shuffled};
        },
        [&](const Result<interpreter::Run>& run) {
          const std::optional<uint64_t> changed =
              run ? acquit_changed(run->memory, racy_regions_) : std::nullopt;
          if (!first_race_) first_race_ = changed;
          return changed.has_value();
        });
  }

  void vary_estimates() {
    using enum Choices::Estimates;
    vary(
        [](uint64_t number) {
          return Choices{.estimates = number == 0 ? Low : number == 1 ? High : Scattered};
        },
        [&](const Result<interpreter::Run>& run) {
          if (!run) return true;
          for (auto& [address, suspect] : suspects_) {
            suspect.estimates.push_back(word_at(run->memory, address));
            suspect.difference.estimated |= suspect.estimates.back() != suspect.difference.expected;
          }
          std::erase_if(suspects_, [](const auto& entry) {
            return is_plausible(entry.second.difference.actual, entry.second.estimates);
          });
          bool moved = false;
          for_each_difference(reference_.memory, run->memory,
                              [&](const Memory::Region&, uint64_t) { moved = true; });
          return moved;
        });
  }

  // A shader that garbage keeps from ending has no result at all.
  void vary_garbage() {
    vary([](uint64_t) { return Choices{.garbage = true}; },
         [&](const Result<interpreter::Run>& run) {
           const std::map<uint64_t, Suspect> before = suspects_;
           run ? void(acquit_changed(run->memory, garbage_regions_)) : suspects_.clear();
           const auto acquitted = std::ranges::find_if(
               before, [&](const auto& entry) { return !suspects_.contains(entry.first); });
           if (acquitted != before.end() && !first_undefined_) first_undefined_ = acquitted->first;
           return !garbage_regions_.empty();
         });
  }

  const v1::Case& test_;
  const interpreter::Run& reference_;
  const uint64_t step_limit_;
  std::map<uint64_t, Suspect> suspects_;
  std::set<uint64_t> racy_regions_, garbage_regions_;
  std::optional<uint64_t> first_race_, first_undefined_;
  uint64_t time_ = 0;
};

}  // namespace

uint32_t word_at(const Memory& memory, uint64_t address) {
  uint32_t word = 0;
  memory.view(address, sizeof word).copy(reinterpret_cast<char*>(&word), sizeof word);
  return word;
}

Result<Judgement> judge(const v1::Case& test, Device& device, const JudgeOptions& options) {
  Result<interpreter::Run> reference = interpreter::interpret(test, {.step_limit = options.step_limit});
  if (!reference) return reference.error();
  v1::Case expecting = test;
  expecting.clear_expect();
  for (const Memory::Region& region : reference->memory.regions()) {
    v1::Expectation& expectation = *expecting.add_expect();
    expectation.set_address(region.address);
    expectation.set_data(region.bytes.data(), region.bytes.size());
  }
  Result<Memory> actual = device.run(expecting);
  if (!actual) return actual.error();
  Judgement result = Judge(test, *reference, *actual).run(options.seeks_races);
  result.expected = std::move(reference->memory);
  result.actual = std::move(*actual);
  return result;
}

}  // namespace shaderd::check
