#include "glsl/constant_calls.h"

#include <fmt/core.h>

#include <map>

#include "glsl/ast.h"
#include "glsl/dialect.h"
#include "glsl/folding.h"

namespace shaderd::glsl {
namespace {

// A probe is known by its string number.
constexpr int kFirstProbe = kOfferedString + 1;

std::optional<Constant> shape_of(const ast::Type& type) {
  using enum Constant::Scalar;
  const std::map<glslang::TBasicType, Constant::Scalar> scalars{{glslang::EbtFloat, Float},
                                                                {glslang::EbtDouble, Double},
                                                                {glslang::EbtInt, Int},
                                                                {glslang::EbtUint, Uint}};
  if (!scalars.contains(type.getBasicType())) return std::nullopt;
  return Constant{scalars.at(type.getBasicType()), type.isMatrix() ? type.getMatrixCols() : 1,
                  type.isMatrix() ? type.getMatrixRows() : type.getVectorSize()};
}

std::optional<Constant> constant_of(const ast::Node& node) {
  const glslang::TIntermConstantUnion* known = node.getAsConstantUnion();
  std::optional<Constant> constant = known != nullptr ? shape_of(known->getType()) : std::nullopt;
  for (int n = 0; constant && n < constant->columns * constant->rows; ++n) {
    const glslang::TConstUnion& value = known->getConstArray()[n];
    constant->values.push_back(constant->scalar == Constant::Scalar::Int    ? value.getIConst()
                               : constant->scalar == Constant::Scalar::Uint ? double(value.getUConst())
                               : constant->scalar == Constant::Scalar::Float
                                   ? static_cast<float>(value.getDConst())
                                   : value.getDConst());
  }
  return constant;
}

class ProbeFinder final : public glslang::TIntermTraverser {
 public:
  struct Probe {
    Constant result;
    std::vector<Constant> arguments;  // none, if glslang has found the result
  };

  // A later glslang folds some of these calls itself. A scalar may only stand in for a call that is in error.
  void visitConstantUnion(glslang::TIntermConstantUnion* node) override {
    const std::optional<Constant> result = constant_of(*node);
    if (node->getLoc().string >= kFirstProbe && result && !node->isScalar())
      probes[node->getLoc().string - kFirstProbe] = {*result};
  }
  bool visitUnary(glslang::TVisit, glslang::TIntermUnary* node) override {
    return visit(*node, {node->getOperand()});
  }
  bool visitBinary(glslang::TVisit, glslang::TIntermBinary*) override { return false; }
  bool visitAggregate(glslang::TVisit, ast::Aggregate* node) override {
    const glslang::TOperator op = node->getOp();
    if (op == glslang::EOpNull || op == glslang::EOpSequence || op == glslang::EOpFunction) return true;
    return op != glslang::EOpFunctionCall &&
           visit(*node, {node->getSequence().begin(), node->getSequence().end()});
  }

  std::map<size_t, Probe> probes;

 private:
  bool visit(const ast::Expression& call, const std::vector<ast::Node*>& operands) {
    const std::optional<Constant> result = shape_of(call.getType());
    if (call.getLoc().string < kFirstProbe || !result) return false;
    Probe probe{*result};
    for (const ast::Node* operand : operands) {
      const std::optional<Constant> argument = constant_of(*operand);
      if (!argument) return false;
      probe.arguments.push_back(*argument);
    }
    probes[call.getLoc().string - kFirstProbe] = std::move(probe);
    return false;
  }
};

// Where a declaration's qualifiers and type end.
size_t first_declarator(const Tokens& tokens, size_t statement) {
  size_t name = statement;
  for (size_t at = statement, depth = 0; depth != 0 || (tokens[at] != "=" && tokens[at] != ","); ++at) {
    if (depth == 0 && tokens[at].kind == Token::Kind::Name) name = at;
    depth += tokens[at].opens() ? 1 : tokens[at].closes() ? -1 : 0;
  }
  return name;
}

}  // namespace

ConstantCalls::ConstantCalls(Unit& unit) : unit_(unit) {
  const Tokens& tokens = unit.tokens;
  int blocks = 0;
  int depth = 0;  // within the statement
  for (size_t at = 0, statement = 0; at < tokens.size(); ++at) {
    const Token& token = tokens[at];
    const bool opens_block = depth == 0 && token == "{" &&
                             (at == statement || tokens[at - 1] == ")" || tokens[at - 1] == "else" ||
                              tokens[at - 1] == "do" || tokens[at - 1] == ":");
    if (opens_block || (depth == 0 && (token == "}" || token == ";"))) {
      scan_statement(statement, at, blocks == 0);
      blocks += opens_block ? 1 : token == "}" ? -1 : 0;
      statement = at + 1;
    } else {
      depth = std::max(depth + (token.opens() ? 1 : token.closes() ? -1 : 0), 0);
    }
  }
}

void ConstantCalls::scan_statement(size_t begin, size_t end, bool is_global) {
  const Tokens& tokens = unit_.tokens;
  constexpr std::string_view kControl[] = {"if",     "else", "for",     "while", "do",
                                           "switch", "case", "default", "return"};
  const bool declares =
      end - begin > 2 && std::ranges::count(kControl, tokens[begin].text) == 0 &&
      (is_global || tokens[begin + 1].kind == Token::Kind::Name || tokens[begin + 1] == "[");
  if (!declares) return;
  size_t declarator = begin;
  std::vector<size_t> open;
  for (size_t at = begin; at < end; ++at) {
    if (tokens[at] == "," && open.empty()) declarator = at + 1;
    if (tokens[at].opens()) open.push_back(at);
    if (!tokens[at].closes() || open.empty()) continue;
    const size_t name = std::max(open.back(), begin + 1) - 1;
    open.pop_back();
    const bool is_innermost = calls_.empty() || calls_.back().begin < name;
    const bool is_prototype = name > begin && tokens[name - 1].kind == Token::Kind::Name;
    if (tokens[at] == ")" && is_innermost && !is_prototype && needs_folding(tokens[name].text))
      calls_.push_back({begin, declarator, name, at + 1, is_global});
  }
}

Tokens ConstantCalls::with_probes() const {
  const Tokens& tokens = unit_.tokens;
  Tokens out;
  const auto copy = [&](size_t begin, size_t end) {
    out.insert(out.end(), tokens.begin() + static_cast<ptrdiff_t>(begin),
               tokens.begin() + static_cast<ptrdiff_t>(end));
  };
  size_t done = 0;
  for (size_t n = 0; n < calls_.size(); ++n) {
    const Call& call = calls_[n];
    // A later declarator may use the earlier ones, so it becomes a declaration of its own.
    const bool splits = call.declarator != call.statement;
    copy(std::exchange(done, call.declarator), call.declarator);
    if (splits && out.back() == ",") out.back().text = ";";
    const size_t probe = out.size();
    out.push_back({call.is_global ? unit_.keep(fmt::format("void probe_0sd{}() {{", n)) : "{"});
    copy(call.begin, call.end);
    out.push_back({"; }"});
    for (size_t at = probe; at < out.size(); ++at) out[at].place = {kFirstProbe + static_cast<int>(n)};
    if (splits && (n + 1 == calls_.size() || calls_[n + 1].declarator != call.declarator))
      copy(call.statement, first_declarator(tokens, call.statement));
  }
  copy(done, tokens.size());
  return out;
}

bool ConstantCalls::fold(const glslang::TShader& probed) const {
  ProbeFinder finder;
  if (ast::Node* root = probed.getIntermediate()->getTreeRoot()) root->traverse(&finder);
  Tokens folded;
  auto done = unit_.tokens.begin();
  for (auto& [n, probe] : finder.probes) {
    const auto name = unit_.tokens.begin() + static_cast<ptrdiff_t>(calls_.at(n).begin);
    if (!probe.arguments.empty()) glsl::fold(name->text, probe.arguments, probe.result);
    folded.insert(folded.end(), done, name);
    folded.push_back({unit_.keep(literal_of(probe.result)), name->place, Token::Kind::Number});
    done = unit_.tokens.begin() + static_cast<ptrdiff_t>(calls_[n].end);
  }
  folded.insert(folded.end(), done, unit_.tokens.end());
  unit_.tokens = std::move(folded);
  return !finder.probes.empty();
}

}  // namespace shaderd::glsl
