// A range that leaves out a value would cost a bounds check, so ranges and folding are tried against plain
// C++.

#include "recompiler/ir/range.h"

#include <fmt/core.h>

#include <catch2/catch.hpp>
#include <random>

#include "recompiler/analysis/bounds.h"
#include "recompiler/ir/builder.h"
#include "recompiler/ir/parser.h"

namespace shaderd::ir {
namespace {

constexpr uint32_t kThreads = 8;
constexpr std::array kOperations{Op::Add,         Op::Sub,        Op::Mul,         Op::And,    Op::Or,
                                 Op::Xor,         Op::UMin,       Op::UMax,        Op::SMin,   Op::SMax,
                                 Op::ShiftLeft,   Op::ShiftRight, Op::ShiftSigned, Op::UField, Op::SField,
                                 Op::InsertField, Op::Select,     Op::UMulHigh,    Op::UDiv,   Op::UMod};
constexpr std::array kComparisons{Op::Equal,      Op::NotEqual, Op::ULess,
                                  Op::ULessEqual, Op::SLess,    Op::SLessEqual};
constexpr std::array kConstants{0U,          1U,          3U,          12U,         0xffffU,
                                0xffff0000U, 0x7fffffffU, 0x80000000U, 0xfffffffdU, ~0U};

struct Expression {
  Value value;
  std::array<uint32_t, kThreads> words;
};

// Written apart from the folder's own evaluator. Counts and fields are in range.
uint32_t expected_of(Op op, const std::array<uint32_t, 4>& operands) {
  const auto [x, y, z, w] = operands;
  const auto as_signed = [](uint32_t word) { return int64_t{static_cast<int32_t>(word)}; };
  switch (op) {
  case Op::Add: return x + y;
  case Op::Sub: return x - y;
  case Op::Mul: return x * y;
  case Op::UMulHigh: return uint64_t{x} * y >> 32;
  case Op::UDiv: return x / y;
  case Op::UMod: return x % y;
  case Op::Not: return ~x;
  case Op::And: return x & y;
  case Op::Or: return x | y;
  case Op::Xor: return x ^ y;
  case Op::UMin: return x < y ? x : y;
  case Op::UMax: return x < y ? y : x;
  case Op::SMin: return as_signed(x) < as_signed(y) ? x : y;
  case Op::SMax: return as_signed(x) < as_signed(y) ? y : x;
  case Op::ShiftLeft: return x << y;
  case Op::ShiftRight: return x >> y;
  case Op::ShiftSigned: return as_signed(x) >> y;
  case Op::UField: return x << (32 - y - z) >> (32 - z);
  case Op::SField: return as_signed(x << (32 - y - z)) >> (32 - z);
  case Op::InsertField: return x ^ ((x >> z ^ y) << (32 - w) >> (32 - w) << z);
  case Op::Select: return x != 0 ? y : z;
  case Op::Equal: return x == y;
  case Op::NotEqual: return x != y;
  case Op::ULess: return x < y;
  case Op::ULessEqual: return x <= y;
  case Op::SLess: return as_signed(x) < as_signed(y);
  case Op::SLessEqual: return as_signed(x) <= as_signed(y);
  default: throw std::logic_error(std::string("folding made a ") + info(op).name);
  }
}

uint32_t word_of(const Function& function, Value value, uint32_t thread) {
  const Inst& inst = function[value];
  if (inst.op == Op::Constant) return inst.imm;
  if (inst.op == Op::LocalId) return thread;
  std::array<uint32_t, 4> operands{};
  for (size_t i = 0; i < 4 && inst.args[i]; ++i) operands[i] = word_of(function, inst.args[i], thread);
  return expected_of(inst.op, operands);
}

bool holds(Range range, uint32_t word) { return range.reaching(word).low <= word; }

TEST_CASE("Folded arithmetic keeps its value, which lies in its range and within what tests say") {
  std::mt19937 random(1);
  size_t wrong = 0;
  size_t bounded = 0;
  size_t narrowed = 0;
  for (int round = 0; round < 20000; ++round) {
    Function function(Graph::one_block(), 32);
    Builder b;
    b.begin(function);
    Ranges ranges(function, {.id = {kThreads - 1, 0, 0}});
    const auto constant = [&](uint32_t bits) {
      Expression made{b.constant(bits)};
      made.words.fill(bits);
      return made;
    };
    std::vector<Expression> made{{b.local_id({0}), {0, 1, 2, 3, 4, 5, 6, 7}}};
    const auto any = [&] {
      return random() % 3 == 0 ? constant(kConstants[random() % kConstants.size()])
                               : made[random() % made.size()];
    };
    while (made.size() < 8) {
      const Op op = kOperations[random() % kOperations.size()];
      const Expression offset = constant(random() % 3 * 8);
      const Expression width = constant(8 << random() % 2);
      std::vector operands{made.back(), any()};
      if (op >= Op::ShiftLeft && op <= Op::ShiftSigned)
        operands[1] =
            random() % 4 == 0 ? made[0] : constant(random() % 4 * 8 + random() % 2 * (random() % 8));
      if (op == Op::UDiv || op == Op::UMod) operands[1] = constant(1 + random() % 20);
      if (op == Op::UField || op == Op::SField) operands = {operands[0], offset, width};
      if (op == Op::InsertField) operands = {any(), operands[0], offset, width};
      if (op == Op::Select) operands = {{b.uless(made[0].value, 3), {1, 1, 1}}, operands[0], operands[1]};

      std::array<Value, 4> values{};
      for (size_t i = 0; i < operands.size(); ++i) values[i] = operands[i].value;
      Expression result{b.emit(op, {}, values)};
      const Range range = ranges.of(result.value).as_unsigned();
      bounded += range.high - range.low < 0x10000;
      for (uint32_t thread = 0; thread < kThreads; ++thread) {
        std::array<uint32_t, 4> words{};
        for (size_t i = 0; i < operands.size(); ++i) words[i] = operands[i].words[thread];
        const uint32_t word = result.words[thread] = expected_of(op, words);
        wrong += word != word_of(function, result.value, thread) || word < range.low || word > range.high ||
                 word > upper_bound(function, result.value);
      }
      made.push_back(result);
    }

    const uint32_t thread = random() % kThreads;
    Bounds bounds(function, ranges);
    for (int tests = 0; tests < 3; ++tests) {
      const Op op = kComparisons[random() % kComparisons.size()];
      const Expression x = any();
      const Expression y = random() % 2 == 0 ? any() : constant(x.words[random() % kThreads]);
      const bool is_true = expected_of(op, {x.words[thread], y.words[thread]}) != 0;
      bounds.assume(Literal(b.emit(op, {}, x.value, y.value)).flipped_if(!is_true));
    }
    for (const auto& [value, words] : made) {
      wrong += !holds(bounds.of(value), words[thread]);
      narrowed += bounds.of(value).upper_bound() < ranges.of(value).upper_bound();
    }
  }
  CHECK(wrong == 0);
  CHECK(bounded > 10'000);
  CHECK(narrowed > 5'000);
}

TEST_CASE("A loop's counter stays in its range") {
  constexpr std::array kChanges{Op::Add, Op::Add, Op::ShiftLeft, Op::ShiftRight};
  std::mt19937 random(1);
  const auto word = [&] {
    return kConstants[random() % kConstants.size()] + static_cast<uint32_t>(random() % 41) - 20;
  };
  size_t bounded = 0;
  for (int round = 0; round < 20000; ++round) {
    const Op change = kChanges[random() % kChanges.size()];
    const Op test = kComparisons[random() % kComparisons.size()];
    const uint32_t start = word();
    const uint32_t by = change == Op::Add ? word() : random() % 4;
    const uint32_t limit = random() % 2 == 0 ? word() : start + by * (random() % 8);
    const bool tests_next = random() % 2 == 0;
    const bool is_swapped = random() % 2 == 0;
    const bool goes_on_if = random() % 2 == 0;
    std::array<std::string, 2> operands{tests_next ? "%next" : "%counter", std::to_string(limit)};
    const std::string text = fmt::format(R"(wave32
b0:
  jump b1
b1:
  %counter: word = phi [b0: {}] [b1: %next]
  %next: word = {} %counter, {}
  %test: bool = {} {}, {}
  branch %test, {}
b2:
  return
)",
                                         start, info(change).name, by, info(test).name, operands[is_swapped],
                                         operands[!is_swapped], goes_on_if ? "b1, b2" : "b2, b1");
    const ParsedFunction parsed(text);
    Ranges ranges(parsed.function, {});
    const Range range = range_of_counter(parsed.function, ranges, parsed.names.at("%counter"));
    bounded += range.high - range.low < 0x10000;

    uint32_t counter = start;
    for (int trip = 0; trip < 200 && holds(range, counter); ++trip) {
      const uint32_t next = expected_of(change, {counter, by});
      const std::array words{tests_next ? next : counter, limit};
      if ((expected_of(test, {words[is_swapped], words[!is_swapped]}) != 0) != goes_on_if) break;
      counter = next;
    }
    if (!holds(range, counter)) FAIL(text << "reaches " << counter);
  }
  CHECK(bounded > 5'000);
}

}  // namespace
}  // namespace shaderd::ir
