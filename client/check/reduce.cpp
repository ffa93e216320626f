#include "check/reduce.h"

#include <fmt/core.h>

#include <regex>
#include <set>

#include "check/trace.h"
#include "interpreter/wave.h"

namespace shaderd::check {
namespace {

constexpr size_t kMostExpectations = 64;

// An error less its offsets and addresses, which change as the case shrinks.
std::string kind_of(const Error& error) {
  if (error.code == ErrorCode::WorkerFailed || error.code == ErrorCode::Quarantined) return "kills a worker";
  static const std::regex kNumber(R"(\b([0-9]\w*|[0-9a-f]{8})\b)");
  return fmt::format("{}: {}", name_of(error.code), std::regex_replace(error.message, kNumber, "#"));
}

size_t count_instructions(const v1::Case& test) {
  size_t count = 0;
  for (const v1::RecompileRequest& request : test.requests()) {
    for (const Listing::Line& line : Listing(request.shader()).lines)
      count += line.instruction && line.instruction->opcode != Opcode::s_nop;
  }
  return count;
}

// What each instruction first gives, as moves of constants that could stand in for it.
class ConstantFinder final : public interpreter::Observer {
 public:
  ConstantFinder(const v1::Shader& shader, std::optional<interpreter::Author> witness)
      : shader_(shader), witness_(witness) {}

  void executed(const interpreter::Wave& wave, const Instruction& inst) override {
    const uint64_t offset = wave.pc - shader_.address();
    const bool moves_constant =
        (inst.opcode == Opcode::v_mov_b32 || inst.opcode == Opcode::s_mov_b32) && inst.src[0].is_constant();
    if (wave.dwords(inst.dst) != 1 || moves_constant || probes_of(inst, wave.size()).empty() ||
        wave.exec() == 0)
      return;
    // The lane that showed the difference has the values that are known to show it.
    const bool witnessed = witness_ && wave.index_in_group == witness_->wave && wave.active(witness_->lane) &&
                           wave.threads[witness_->lane] == witness_->thread;
    if (witnessed ? !witnessed_.insert(offset).second : moves.contains(offset)) return;
    const auto value =
        uint32_t(wave.read(inst, inst.dst, witnessed ? witness_->lane : std::countr_zero(wave.exec())));
    emit_move(moves[offset] = {}, inst.dst.code, Source::constant(value));
  }

  std::map<uint64_t, Words> moves;

 private:
  const v1::Shader& shader_;
  const std::optional<interpreter::Author> witness_;
  std::set<uint64_t> witnessed_;
};

class Reducer {
 public:
  Reducer(const v1::Case& test, Device& device, const JudgeOptions& options, const Progress& progress)
      : best_(test), device_(device), options_(options), progress_(progress) {
    best_.clear_expect();
  }

  Result<Reduction> run() {
    const size_t before = count_instructions(best_);
    if (const std::optional<Error> error = find_symptom()) return *error;
    if (judgement_) observe_at_fault();
    if (!only_compiles_) settled_ = settledness_of(best_);
    for (size_t size = ~size_t{0}; best_.ByteSizeLong() < size;) {
      size = best_.ByteSizeLong();
      shrink_work();
      for (int request = best_.requests_size(); request-- > 0;) {
        if (best_.requests(request).has_pixel() || !shows_in_pixels()) shrink_code(request);
      }
      shrink_memory();
    }
    return Reduction{presentable_best(), symptom_, before, count_instructions(best_), attempts_};
  }

 private:
  static constexpr const char* kDiffers = "differs from the interpreter";

  std::optional<Error> find_symptom() {
    if (const std::optional<Error> refusal = device_.compile(best_)) {
      if (refusal->code == ErrorCode::Unavailable) return refusal;
      symptom_ = kind_of(*refusal);
      only_compiles_ = true;
      return std::nullopt;
    }
    const Error nothing_wrong{ErrorCode::InvalidRequest,
                              "the case neither differs nor fails, so there is nothing to reduce"};
    if (best_.work_case() == v1::Case::WORK_NOT_SET) return nothing_wrong;
    const Result<interpreter::Run> run = interpreter::interpret(best_, {.step_limit = options_.step_limit});
    if (!run) return run.error();
    // A candidate that runs much longer has lost its way out of a loop.
    options_.step_limit = 8 * run->steps_needed + 10'000;
    Result<Judgement> judged = judge(best_, device_, options_);
    if (judged && judged->kind != Judgement::Kind::Differs) return nothing_wrong;
    symptom_ = judged ? kDiffers : kind_of(judged.error());
    if (judged) judgement_ = std::move(*judged);
    return std::nullopt;
  }

  // Which of the things that the hardware leaves open have no say in a case's results.
  struct Settledness {
    bool order_and_garbage = false;
    bool estimates = false;

    bool keeps(Settledness other) const {
      return order_and_garbage >= other.order_and_garbage && estimates >= other.estimates;
    }
  };

  // Leaving out a value's writer or a barrier makes a case that differs for no fault of the recompiler's.
  // This is much quicker to find out than what the device makes of it.
  Settledness settledness_of(const v1::Case& test) const {
    using Order = interpreter::Choices::Order;
    using Estimates = interpreter::Choices::Estimates;
    const auto run = [&](interpreter::Choices choices) {
      return interpreter::interpret(test, {choices, options_.step_limit});
    };
    const Result<interpreter::Run> plain = run({});
    if (!plain) return {};
    const auto agrees = [&](interpreter::Choices choices) {
      const Result<interpreter::Run> other = run(choices);
      return other && other->memory == plain->memory;
    };
    return {agrees({.garbage = true}) && agrees({Order::Reverse}) && agrees({Order::Abreast}) &&
                agrees({Order::Shuffled, {}, true, 1}),
            agrees({.estimates = Estimates::Low}) && agrees({.estimates = Estimates::High})};
  }

  // Keeps the candidate if it still has the symptom.
  bool attempt(const v1::Case& candidate) {
    ++attempts_;
    if (only_compiles_) {
      const std::optional<Error> refusal = device_.compile(candidate);
      if (!refusal || kind_of(*refusal) != symptom_) return false;
    } else {
      const Settledness settled = settledness_of(candidate);
      if (!settled.keeps(settled_)) return false;
      Result<Judgement> judged = judge(candidate, device_, options_);
      if (judged ? !judgement_ || judged->kind != Judgement::Kind::Differs
                 : kind_of(judged.error()) != symptom_)
        return false;
      if (judged) judgement_ = std::move(*judged);
      settled_ = settled;
    }
    best_ = candidate;
    if (progress_) progress_(presentable_best());
    return true;
  }

  template <typename Change>
  bool attempt_change(Change change) {
    v1::Case candidate = best_;
    change(candidate);
    return candidate.SerializeAsString() != best_.SerializeAsString() && attempt(candidate);
  }

  // With the first wrong value stored at once, all that used to carry it to memory can go.
  void observe_at_fault() {
    const std::optional<Divergence> found = trace(best_, *judgement_, device_, options_);
    if (!found) return;
    if (const auto probed = add_probes(best_, found->request, {&found->probe, 1}, found->author.thread))
      attempt(probed->test);
  }

  // Then the triangles must stay, or their edges may come to cross pixel centres, where rasterisers differ.
  bool shows_in_pixels() const {
    const auto author = judgement_ ? judgement_->differences.front().author : std::nullopt;
    return author && author->stage == Stage::Pixel;
  }

  void shrink_work() {
    const auto halve = [&](auto get, auto set) {
      while (get() > 1 && attempt_change([&](v1::Case& test) { set(test, get() / 2); })) continue;
    };
    for (int axis = 0; axis < best_.dispatch().groups_size(); ++axis)
      halve([&] { return best_.dispatch().groups(axis); },
            [&](v1::Case& test, uint32_t n) { test.mutable_dispatch()->set_groups(axis, n); });
    halve([&] { return best_.draw().instance_count(); },
          [](v1::Case& test, uint32_t n) { test.mutable_draw()->set_instance_count(n); });
    halve([&] { return best_.draw().vertex_count(); },
          [](v1::Case& test, uint32_t n) { test.mutable_draw()->set_vertex_count(n); });
  }

  // From the last line to the first, so that a value's readers have gone before its writer is tried. The
  // stretch that is left out doubles while that works. A line that has to stay may still become a constant.
  void shrink_code(int request) {
    const v1::Shader original = best_.requests(request).shader();
    Listing listing(original);
    ConstantFinder constants(original, judgement_ ? judgement_->differences.front().author : std::nullopt);
    (void)interpreter::interpret(best_, {.step_limit = options_.step_limit, .observer = &constants});
    const auto attempt_edit = [&](size_t first, size_t end, const Words& words) {
      Listing edited = listing;
      for (size_t i = first; i < end; ++i) edited.lines[i].words = words;
      v1::Case candidate = best_;
      v1::Shader& shader = *candidate.mutable_requests(request)->mutable_shader();
      if (!set_code(shader, edited) || shader.code().empty()) return false;
      const bool same = std::ranges::equal(shader.code(), best_.requests(request).shader().code());
      if (!same && !attempt(candidate)) return false;
      listing = std::move(edited);
      return true;
    };
    for (size_t end = listing.lines.size(), stretch = 1; end > 0;) {
      stretch = std::min(stretch, end);
      if (attempt_edit(end - stretch, end, {})) {
        end -= stretch;
        stretch *= 2;
      } else if (stretch > 1) {
        stretch /= 2;
      } else if (const auto move = constants.moves.find(listing.lines[--end].offset);
                 move != constants.moves.end()) {
        attempt_edit(end, end + 1, move->second);
      }
    }
  }

  void shrink_memory() {
    for (int i = best_.images_size(); i-- > 0;)
      attempt_change([&](v1::Case& test) { test.mutable_images()->DeleteSubrange(i, 1); });
    for (int i = best_.memory_size(); i-- > 0;) {
      if (attempt_change([&](v1::Case& test) { test.mutable_memory()->DeleteSubrange(i, 1); })) continue;
      // Whole pages stay, since a host maps nothing smaller.
      const auto cut = [&](v1::Case& test) {
        std::string& data = *test.mutable_memory(i)->mutable_data();
        data.resize(std::min(data.size(), (data.size() / 4 / 4096 + 1) * 4096));
      };
      while (attempt_change(cut)) continue;
    }
  }

  // With where it came from, and the right results.
  v1::Case presentable_best() const {
    v1::Case test = best_;
    test.set_about(
        fmt::format("Reduced from {}, which {}", test.name(), judgement_ ? symptom_ : "gave " + symptom_));
    if (!judgement_) return test;
    for (const Difference& difference : judgement_->differences) {
      if (difference.estimated || test.expect_size() == kMostExpectations) continue;
      v1::Expectation& expectation = *test.add_expect();
      expectation.set_address(difference.address);
      expectation.set_data(std::string(judgement_->expected.view(difference.address, 4)));
    }
    return test;
  }

  v1::Case best_;
  Device& device_;
  JudgeOptions options_;
  const Progress& progress_;
  std::string symptom_;
  bool only_compiles_ = false;
  Settledness settled_;
  std::optional<Judgement> judgement_;  // of the best so far, if it differs
  size_t attempts_ = 0;
};

}  // namespace

Result<Reduction> reduce(const v1::Case& test, Device& device, const JudgeOptions& options,
                         const Progress& progress) {
  return Reducer(test, device, options, progress).run();
}

}  // namespace shaderd::check
