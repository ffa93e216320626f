#include <catch2/catch.hpp>
#include <set>

#include "recompiler/ir/parser.h"
#include "recompiler/ir/printer.h"
#include "recompiler/pipeline.h"
#include "tests/quality/corpus.h"

namespace shaderd::test {
namespace {

// Compares without the printer, so that whatever it leaves out shows.
class Comparison {
 public:
  Comparison(const ir::Function& original, const ir::Function& parsed) : x_(original), y_(parsed) {}

  bool holds() const {
    if (x_.wave_size() != y_.wave_size() || x_.graph().size() != y_.graph().size()) return false;
    for (BlockId block = 0; block < x_.graph().size(); ++block) {
      if (x_.graph()[block].successors != y_.graph()[block].successors ||
          x_.block(block).reachable != y_.block(block).reachable ||
          !same_value(x_.block(block).condition, y_.block(block).condition) ||
          !same_list(x_.phis(block), y_.phis(block)) || !same_list(x_.body(block), y_.body(block)))
        return false;
    }
    return true;
  }

 private:
  bool same_value(ir::Value x, ir::Value y) const {
    if (!x_.is_constant(x) || !y_.is_constant(y)) return x == y;
    return x_[x].type == y_[y].type && x_[x].imm == y_[y].imm;
  }

  bool same_instruction(ir::Value x, ir::Value y) const {
    const ir::Inst& p = x_[x];
    const ir::Inst& q = y_[y];
    const bool same_imm = p.op == ir::Op::Call
                              ? std::string_view(x_.routine(p.imm).name) == y_.routine(q.imm).name
                              : p.op == ir::Op::Phi || p.imm == q.imm;
    return p.op == q.op && p.type == q.type && same_imm && (p.type == ir::Type::Void || x == y) &&
           std::ranges::equal(x_.operands(x), y_.operands(y),
                              [&](auto a, auto b) { return same_value(a, b); });
  }

  bool same_list(ir::Function::List x, ir::Function::List y) const {
    for (; *x && *y; ++x, ++y) {
      if (!same_instruction(*x, *y)) return false;
    }
    return !*x && !*y;
  }

  const ir::Function& x_;
  const ir::Function& y_;
};

struct RoundTrips final : Observer {
  bool wants_verification() const override { return true; }
  void end_pass(std::string_view name, const ir::Function& function) override {
    const std::string text = print(function);
    const ir::ParsedFunction parsed(text);
    if (!Comparison(function, parsed.function).holds())
      refuse(ErrorCode::Internal, "{} does not round-trip:\n{}", name, text);
    passes.insert(name);
  }

  std::set<std::string_view> passes;
};

TEST_CASE("The corpus is printed and parsed back after every pass") {
  RoundTrips observer;
  for (const uint32_t loop_limit : {0, 1000}) compile_corpus(observer, false, "nvidia", loop_limit);
  for (const auto& pass : pipeline().analysis)
    CHECK(observer.passes.contains(pass.name) == pass.leaves.has_value());
  for (const auto& pass : pipeline().module)
    CHECK(observer.passes.contains(pass.name) == pass.leaves.has_value());
}

}  // namespace
}  // namespace shaderd::test
