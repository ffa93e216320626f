#include <catch2/catch.hpp>
#include <random>

#include "execution/control/wave_program.h"
#include "interpreter/interpreter.h"
#include "shaderd/v1/case.pb.h"

namespace shaderd::test {
namespace {

using When = WaveProgram::When;
using Logic = WaveProgram::Logic;
constexpr int kExec = WaveProgram::kExec;
constexpr int kVcc = WaveProgram::kVcc;

class Generator {
 public:
  explicit Generator(uint32_t seed)
      : random_(seed),
        program(seed % 8 == 0 ? 64 : 32, seed % 8 == 0   ? 64
                                         : seed % 3 == 0 ? 3
                                                         : 32) {}

  // Any block may branch to any other. A count of the jumps backwards ends the run.
  void tangle(bool with_masks) {
    constexpr int kFuel = 4;
    constexpr int kAllLanes = 2;
    const int blocks = 3 + pick(pick(4) == 0 ? 14 : 5);
    for (int label = 0; label <= 2 * blocks; ++label) program.new_label();
    program.set_scalar(kFuel, 12);
    program.logic(Logic::Move, kAllLanes, kExec, kExec);
    for (int block = 0; block < blocks; ++block) {
      program.place(block);
      program.mix_scalar(pick(4), pick(4), random_());
      program.add_scalar(vector(), pick(4));
      if (pick(2) == 0) program.mix_vector(vector(), vector());
      const std::array targets{pick(blocks + 1), pick(3) == 0 ? pick(blocks + 1) : block + 1};
      if (std::min(targets[0], targets[1]) <= block) {
        program.count_down(kFuel);
        program.branch(When::Scc1, blocks + pick(2) * (1 + block));
      }
      if (with_masks && pick(2) == 0) {
        program.compare_bit(vector(), 8 + pick(20));
        program.logic(Logic::And, kExec, pick(2) == 0 ? kExec : kAllLanes, pick(3) == 0 ? kAllLanes : kVcc);
        program.branch(std::array{When::ExecZero, When::ExecSet, When::VccZero, When::VccSet}[pick(4)],
                       targets[0]);
      } else {
        program.test_bit(pick(4), 8 + pick(20));
        program.branch(When::Scc1, targets[0]);
      }
      if (pick(12) == 0) {
        program.store();
        program.finish();
      }
      program.branch(When::Always, targets[1]);
    }
    // Ways out that a single block leads to.
    for (int block = 0; block < blocks; ++block) {
      program.place(blocks + 1 + block);
      program.mix_vector(vector(), vector());
      program.branch(When::Always, blocks);
    }
    program.place(blocks);
    program.logic(Logic::Move, kExec, kAllLanes, kAllLanes);
    program.store();
  }

  // What a compiler makes of structured code, now and then with something that lets a lane see its wave.
  void structured(int depth = 0) {
    for (int count = 1 + pick(3); count > 0; --count) {
      const int kind = pick(depth < 3 ? 10 : 5);
      if (kind < 5) statement(depth);
      if (kind == 5 || kind == 6) masked_if(depth, kind == 6);
      if (kind == 7 || kind == 8) masked_loop(depth);
      if (kind == 9) uniform_if(depth);
    }
    if (depth == 0) program.store();
  }

 private:
  int pick(int count) { return static_cast<int>(random_() % count); }
  int vector() { return 1 + pick(4); }

  void statement(int depth) {
    constexpr int kTemporary = 20;
    constexpr int kFlag = 20;
    switch (pick(30)) {
    case 0: return program.mix_scalar(pick(4), pick(4), random_());
    case 1: return program.add_scalar(vector(), 4 + pick(depth + 1));
    case 2: return program.count_lanes(pick(4), kExec);
    case 3: return program.select(vector(), vector(), 2 + pick(8));
    case 4:
    case 5:
    case 6:
      program.broadcast(4, pick(4));
      program.read_first_lane(kTemporary, pick(4) == 0 ? 3 : 4);
      return program.add_scalar(vector(), kTemporary);
    case 7:
    case 8:
      program.compare_bit(vector(), 8 + pick(20));
      program.logic(Logic::AndNot, kFlag, kFlag, kExec);
      return program.logic(Logic::Or, kFlag, kFlag, kVcc);
    case 9:
    case 10: return program.select(vector(), vector(), kFlag);
    case 11: return program.store();
    case 12: return program.read_first_lane(pick(4), 4);
    case 13:
    case 14:
    case 15:
      program.mix_scalar(kTemporary, pick(4), random_());
      return program.add_scalar(vector(), kTemporary);
    default: return program.mix_vector(vector(), vector());
    }
  }

  void masked_region(int depth) {
    const int end = program.new_label();
    if (pick(4) != 0) program.branch(When::ExecZero, end);
    structured(depth + 1);
    program.place(end);
  }

  void masked_if(int depth, bool with_else) {
    const int saved = 2 + 2 * depth;
    program.compare_bit(vector(), 8 + pick(20));
    program.logic(Logic::Move, saved, kExec, kExec);
    program.logic(Logic::And, kExec, kExec, kVcc);
    masked_region(depth);
    if (with_else) {
      program.logic(Logic::AndNot, kExec, saved, kExec);
      masked_region(depth);
    }
    program.logic(pick(2) == 0 ? Logic::Move : Logic::Or, kExec, saved, kExec);
  }

  void masked_loop(int depth) {
    const int saved = 2 + 2 * depth;
    const int counter = 4 + depth;
    const int head = program.new_label();
    const int end = program.new_label();
    program.logic(Logic::Move, saved, kExec, kExec);
    program.set_scalar(counter, 3);
    program.place(head);
    structured(depth + 1);
    program.compare_bit(vector(), 8 + pick(20));
    program.logic(Logic::AndNot, kExec, kExec, kVcc);
    program.branch(pick(2) == 0 ? When::ExecZero : When::Scc0, end);
    if (pick(2) == 0) statement(depth);
    program.count_down(counter);
    program.branch(When::Scc0, head);
    program.place(end);
    program.logic(Logic::Move, kExec, saved, saved);
  }

  void uniform_if(int depth) {
    const int end = program.new_label();
    if (pick(3) == 0) {
      program.compare_bit(4, 8 + pick(20));
      program.branch(When::VccZero, end);
    } else {
      program.test_bit(pick(4), 8 + pick(20));
      program.branch(When::Scc0, end);
    }
    structured(depth + 1);
    program.place(end);
  }

  std::mt19937 random_;

 public:
  WaveProgram program;
};

WaveModel check(const WaveProgram& program) {
  Snippet snippet;
  const uint64_t output = program.fill(snippet);
  v1::Case test;
  snippet.to_case(test);
  const Outcome outcome = run_for_memory(test, {});
  INFO(snippet.source);
  REQUIRE(outcome.problem() == "");
  const std::string& actual = outcome.memory.at(output);
  const bool right = actual == interpreter::interpret(test)->memory.view(output, actual.size());
  REQUIRE(right);
  return outcome.variant.wave_model;
}

enum class Shape { Sequence, Nest, MaskedSequence, MaskedNest, LoopNest, CommonExit };

void add_branches(WaveProgram& program, Shape shape, int count) {
  const bool masked = shape == Shape::MaskedSequence || shape == Shape::MaskedNest;
  const bool nested = shape == Shape::Nest || shape == Shape::MaskedNest || shape == Shape::LoopNest;
  program.logic(Logic::Move, 2, kExec, kExec);
  program.set_scalar(4, 2);
  for (int n = 0; n <= count; ++n) program.new_label();
  for (int n = 0; n < count; ++n) {
    if (shape == Shape::LoopNest) {
      program.place(n);
    } else if (masked) {
      program.compare_bit(1, 8 + n % 20);
      program.logic(nested && n % 16 != 0 ? Logic::Move : Logic::AndNot, kExec, kExec, kVcc);
      program.branch(When::ExecZero, n);
    } else {
      program.test_bit(nested && n % 16 != 0 ? 4 : n % 4, 8 + n % 20);
      program.branch(When::Scc1, shape == Shape::CommonExit ? count : n);
    }
    program.add_scalar(1, n % 4);
    if (nested) continue;
    program.place(n);
    if (masked) program.logic(Logic::Move, kExec, 2, 2);
  }
  for (int n = count - 1; nested && n >= 0; --n) {
    if (shape == Shape::LoopNest) {
      program.count_down(4);
      program.test_bit(4, 31);
      program.branch(When::Scc0, n);
    } else {
      program.place(n);
      program.add_scalar(2, n % 4);
    }
  }
  program.place(count);
  program.logic(Logic::Move, kExec, 2, 2);
  program.store();
}

}  // namespace

TEST_CASE("random graphs, irreducible ones among them, run as the interpreter does", "[tangled]") {
  for (uint32_t seed = 0; seed < 1000; ++seed) {
    CAPTURE(seed);
    Generator generator(seed);
    const bool with_masks = seed % 5 == 0;
    generator.tangle(with_masks);
    const WaveModel model = check(generator.program);
    CHECK((with_masks || model == WaveModel::OneLane));
  }
}

TEST_CASE("the wave model that is chosen for masked code is exact", "[structured]") {
  int one_lane = 0;
  constexpr int kSeeds = 300;
  for (uint32_t seed = 0; seed < kSeeds; ++seed) {
    CAPTURE(seed);
    Generator generator(seed);
    generator.structured();
    one_lane += check(generator.program) == WaveModel::OneLane ? 1 : 0;
  }
  CHECK(one_lane > kSeeds / 4);
  CHECK(one_lane < kSeeds);
}

TEST_CASE("a long chain of early exits may leave or repeat the loop around it too", "[deep]") {
  constexpr int kLinks = 100;
  constexpr int kFuel = 4;
  WaveProgram program(32, 32);
  const int head = program.new_label();
  const int join = program.new_label();
  const int end = program.new_label();
  program.set_scalar(kFuel, 200);
  program.place(head);
  program.count_down(kFuel);
  program.branch(When::Scc1, end);
  for (int link = 0; link < kLinks; ++link) {
    program.mix_scalar(0, 1, link);
    program.add_scalar(1, 0);
    program.test_bit(0, 8 + link % 20);
    program.branch(When::Scc1, link == 6 ? end : link % 8 == 1 ? head : join);
  }
  program.place(join);
  program.mix_vector(2, 1);
  program.branch(When::Always, head);
  program.place(end);
  program.store();
  check(program);
}

TEST_CASE("branches up to and past the nesting limit run right, and thousands of them validate", "[deep]") {
  const Shape shape = GENERATE(Shape::Sequence, Shape::Nest, Shape::MaskedSequence, Shape::MaskedNest,
                               Shape::LoopNest, Shape::CommonExit);
  CAPTURE(shape);
  for (const int count : {70, 80}) {
    WaveProgram small(32, 32);
    add_branches(small, shape, count);
    check(small);
  }

  WaveProgram large(32, 32);
  add_branches(large, shape, 4000);
  Snippet snippet;
  large.fill(snippet);
  CHECK(snippet.run({.compile_only = true}).problem() == "");
}

}  // namespace shaderd::test
