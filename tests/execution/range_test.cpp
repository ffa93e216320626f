// A range that leaves out a value would cost a bounds check, so ranges and folding are tried against plain
// C++.

#include "recompiler/ir/range.h"

#include <catch2/catch.hpp>
#include <random>

#include "recompiler/ir/builder.h"

namespace shaderd::ir {
namespace {

constexpr uint32_t kThreads = 8;
constexpr std::array kOperations{Op::Add,         Op::Sub,        Op::Mul,         Op::And,    Op::Or,
                                 Op::Xor,         Op::UMin,       Op::UMax,        Op::SMin,   Op::SMax,
                                 Op::ShiftLeft,   Op::ShiftRight, Op::ShiftSigned, Op::UField, Op::SField,
                                 Op::InsertField, Op::Select,     Op::UMulHigh,    Op::UDiv,   Op::UMod};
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
  case Op::ULess: return x < y;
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

TEST_CASE("Folded arithmetic keeps its value, which lies in its range") {
  std::mt19937 random(1);
  size_t wrong = 0;
  size_t bounded = 0;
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
  }
  CHECK(wrong == 0);
  CHECK(bounded > 10'000);
}

}  // namespace
}  // namespace shaderd::ir
