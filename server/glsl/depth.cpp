#include "glsl/depth.h"

#include <algorithm>
#include <utility>

#include "common/os/stack.h"
#include "glsl/refusal.h"

namespace shaderd::glsl {
namespace {

constexpr size_t kLongestChain = 1 << 16;
constexpr size_t kMostBrackets = 1000;
constexpr size_t kMostFunctions = 1 << 13;
constexpr size_t kMostBranches = 1 << 13;
constexpr size_t kLoopWeight = 8;
// A branch is up to four blocks, each of which is a level.
constexpr size_t kLevelsPerBranch = 4;
constexpr size_t kBytesPerLevel = 4 << 10;
constexpr size_t kOrdinaryStackBytes = 4 << 20;

bool is_branch(const Token& token) {
  constexpr std::string_view kBranches[] = {"if", "for", "while", "switch", "case", "?", "&&", "||"};
  return std::ranges::count(kBranches, token.text) != 0;
}

// The expression so far between a pair of brackets. Its tree is at most as deep as it has terms, and then as
// the deepest of those.
struct Bracketed {
  size_t depth() const { return terms + std::max(deepest_term, factors + inner); }
  void end_term() {
    deepest_term = std::max(deepest_term, std::exchange(factors, 0) + std::exchange(inner, 0));
    ++terms;
  }
  void end_expression() {
    deepest = std::max(deepest, depth());
    terms = factors = inner = deepest_term = 0;
  }

  bool is_list = false;       // of arguments or initialisers, so its commas are not operators
  size_t outer_branches = 0;  // that these brackets lie within
  size_t branches = 0;        // that the current statement has entered
  size_t terms = 0;
  size_t factors = 0;
  size_t inner = 0;
  size_t deepest_term = 0;
  size_t deepest = 0;
};

bool opens_list(const Token& bracket, const Token& before, bool in_list) {
  if (bracket == "{") return before == "=" || (in_list && (before == "{" || before == ","));
  return bracket == "(" &&
         (before == "]" || (before.kind == Token::Kind::Name && !is_branch(before) && before != "return"));
}

class Gauge {
 public:
  // `before` and `after` are empty at the ends.
  void add(const Token& before, const Token& token, const Token& after) {
    line_ = token.place.line;
    if (is_branch(token)) add_branch(token);
    if (token.opens()) {
      enter(before, token);
    } else if (token.closes() && open_.size() > 1) {
      leave(token);
    } else if (token == ";" || (token == "," && open_.back().is_list)) {
      open_.back().end_expression();
    } else if (token == "*" || token == "/" || token == "%" || token == ".") {
      ++open_.back().factors;
    } else if (token.kind == Token::Kind::Symbol) {
      open_.back().end_term();
    }
    if ((token == ";" || token == "}" || token == ",") && after != "else") open_.back().branches = 0;
    longest_chain_ = std::max(longest_chain_, open_.back().depth());
    check(longest_chain_, kLongestChain, "operators in a chain");
  }

  size_t depth() const { return longest_chain_ + kLevelsPerBranch * most_branches_ + functions_; }

 private:
  void check(size_t count, size_t limit, const char* what) const {
    if (count > limit)
      refuse(ErrorCode::LimitExceeded, "line {} is past the limit of {} {}", line_, limit, what);
  }

  // The validator's time on a function goes as its branches times the sum of how deeply each is nested.
  void add_branch(const Token& token) {
    Bracketed& here = open_.back();
    const size_t nesting = here.outer_branches + here.branches + 1;
    if (token != "case" && token != "&&" && token != "||") ++here.branches;
    nestings_ += nesting * (token == "for" || token == "while" ? kLoopWeight : 1);
    most_branches_ = std::max(most_branches_, ++branches_);
    if (earlier_work_ + branches_ * nestings_ > kMostBranches * kMostBranches) {
      refuse(ErrorCode::LimitExceeded,
             "line {} is past the limit of {} branches in a row, or fewer that loop or nest", line_,
             kMostBranches);
    }
  }

  void enter(const Token& before, const Token& bracket) {
    check(open_.size(), kMostBrackets, "nested brackets");
    if (open_.size() == 1 && bracket == "{" && before == ")")
      check(++functions_, kMostFunctions, "functions");
    Bracketed& outer = open_.back();
    if (bracket == "[") ++outer.factors;
    open_.push_back({.is_list = opens_list(bracket, before, outer.is_list),
                     .outer_branches =
                         outer.outer_branches + outer.branches + (before == "&&" || before == "||" ? 1 : 0)});
  }

  void leave(const Token& bracket) {
    open_.back().end_expression();
    const size_t depth = open_.back().deepest + 1;
    open_.pop_back();
    open_.back().inner = std::max(open_.back().inner, depth);
    if (bracket == "}" && open_.size() == 1)
      earlier_work_ += std::exchange(branches_, 0) * std::exchange(nestings_, 0);
  }

  std::vector<Bracketed> open_{{.is_list = true}};
  int line_ = 0;
  size_t longest_chain_ = 0;
  size_t functions_ = 0;
  size_t most_branches_ = 0;
  size_t earlier_work_ = 0;
  // Of the current function.
  size_t branches_ = 0;
  size_t nestings_ = 0;
};

}  // namespace

size_t measure_depth(const Tokens& tokens) {
  Gauge gauge;
  for (size_t n = 0; n < tokens.size(); ++n)
    gauge.add(n > 0 ? tokens[n - 1] : Token(), tokens[n], n + 1 < tokens.size() ? tokens[n + 1] : Token());
  return gauge.depth();
}

void with_stack_for(size_t depth, const std::function<void()>& work) {
  if (depth * kBytesPerLevel <= kOrdinaryStackBytes) return work();
  os::call_on_stack(kOrdinaryStackBytes + depth * kBytesPerLevel, work);
}

}  // namespace shaderd::glsl
