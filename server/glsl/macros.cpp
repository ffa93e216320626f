#include "glsl/macros.h"

#include <algorithm>
#include <optional>

#include "glsl/refusal.h"

namespace shaderd::glsl {
namespace {

constexpr size_t kMostExpandedBytes = 8 << 20;
constexpr int kMostNestedMacroCalls = 256;

void check_macro_name(const Token& name) {
  if (name.kind != Token::Kind::Name) reject(name, "a macro needs a name");
  if (name.text.starts_with("GL_") || name == "defined") reject(name, "this macro name is reserved");
}

bool same_spelling(const Tokens& a, const Tokens& b) {
  return std::ranges::equal(
      a, b, [](const Token& x, const Token& y) { return x.text == y.text && x.spaced == y.spaced; });
}

bool is_operand_of_defined(const Tokens& before) {
  const size_t back = !before.empty() && before.back() == "(" ? 2 : 1;
  return before.size() >= back && before[before.size() - back] == "defined";
}

}  // namespace

Macros::Macros(Unit& unit) : unit_(unit) {
  predefine("__LINE__");
  predefine("__FILE__");
}

void Macros::predefine(std::string_view name, std::string_view value) {
  macros_[name].body = {first_token(value)};
}

void Macros::define(std::span<const Token> line) {
  const Token& name = line.front();
  check_macro_name(name);
  Macro macro;
  size_t at = 1;
  macro.takes_arguments = line.size() > 1 && line[1] == "(" && !line[1].spaced;
  if (macro.takes_arguments) {
    const auto next = [&]() -> const Token& {
      if (++at == line.size()) reject(name, "the macro's parameters have no end");
      return line[at];
    };
    for (const Token* token = &next(); *token != ")"; token = &next()) {
      if (!macro.parameters.empty()) token = *token == "," ? &next() : nullptr;
      if (token == nullptr || token->kind != Token::Kind::Name ||
          !macro.parameters.emplace(token->text, macro.parameters.size()).second) {
        reject(name, "a macro's parameters must be distinct names");
      }
    }
    ++at;
  }
  macro.body.assign(line.begin() + static_cast<ptrdiff_t>(at), line.end());
  if (!macro.body.empty()) macro.body.front().spaced = false;
  for (const Token& token : macro.body) {
    if (token == "#") reject(token, "GLSL has no strings");
    if (token == "##" && unit_.is_es()) reject(token, "GLSL ES has no token pasting");
  }
  const Macro& known = macros_.try_emplace(name.text, macro).first->second;
  if (known.takes_arguments != macro.takes_arguments || known.parameters != macro.parameters ||
      !same_spelling(known.body, macro.body)) {
    reject(name, "the macro is already defined otherwise");
  }
}

void Macros::undefine(const Token& name) {
  check_macro_name(name);
  if (unit_.is_es() && (name == "__LINE__" || name == "__FILE__" || name == "__VERSION__"))
    reject(name, "a predefined macro cannot be undefined");
  macros_.erase(name.text);
}

// A replacement goes back in front of the input, followed by a mark that lets its macro expand again.
void Macros::expand(std::span<const Token> tokens, Tokens& out, bool in_condition) {
  Tokens pending(tokens.rbegin(), tokens.rend());
  while (settle(pending)) {
    Token token = pending.back();
    pending.pop_back();
    const bool may_expand =
        token.kind == Token::Kind::Name && !token.painted && !(in_condition && is_operand_of_defined(out));
    const auto found = may_expand ? macros_.find(token.text) : macros_.end();
    Macro* macro = found != macros_.end() ? &found->second : nullptr;
    token.painted |= macro != nullptr && macro->expanding;
    if (macro == nullptr || token.painted ||
        (macro->takes_arguments && !(settle(pending) && pending.back() == "("))) {
      out.push_back(token);
      continue;
    }
    const Tokens replacement = substitute(token, *macro, take_arguments(token, *macro, pending));
    macro->expanding = true;
    pending.push_back({token.text, token.place, Token::Kind::MacroEnd});
    pending.insert(pending.end(), replacement.rbegin(), replacement.rend());
  }
}

// Passes the ends of replacements. Returns whether a token is left.
bool Macros::settle(Tokens& pending) {
  for (; !pending.empty() && pending.back().kind == Token::Kind::MacroEnd; pending.pop_back())
    macros_.at(pending.back().text).expanding = false;
  return !pending.empty();
}

std::vector<Tokens> Macros::take_arguments(const Token& name, const Macro& macro, Tokens& pending) {
  if (!macro.takes_arguments) return {};
  std::vector<Tokens> arguments(1);
  pending.pop_back();
  for (int depth = 0;;) {
    if (!settle(pending)) reject(name, "the macro's arguments have no end");
    Token token = pending.back();
    pending.pop_back();
    depth += token == "(" ? 1 : token == ")" ? -1 : 0;
    if (depth < 0) break;
    if (depth == 0 && token == ",") {
      arguments.emplace_back();
      continue;
    }
    const auto named = macros_.find(token.text);
    token.painted |= named != macros_.end() && named->second.expanding;
    arguments.back().push_back(token);
  }
  if (macro.parameters.empty() && arguments.back().empty()) arguments.pop_back();
  if (arguments.size() != macro.parameters.size())
    reject(name, fmt::format("the macro takes {} arguments", macro.parameters.size()));
  for (const Tokens& argument : arguments) charge(argument);
  return arguments;
}

Tokens Macros::substitute(const Token& name, const Macro& macro, const std::vector<Tokens>& arguments) {
  if (name == "__LINE__" || name == "__FILE__") {
    const int number = name == "__LINE__" ? name.place.line : name.place.string;
    return {{unit_.keep(std::to_string(number)), name.place, Token::Kind::Number}};
  }
  if (++depth_ > kMostNestedMacroCalls) {
    refuse(ErrorCode::LimitExceeded, "line {} nests macro calls more than {} deep", name.place.line,
           kMostNestedMacroCalls);
  }
  charge(macro.body);
  std::vector<std::optional<Tokens>> expanded(arguments.size());
  Tokens result;
  bool can_paste = false;  // onto the last token, which an empty argument does not give
  for (size_t n = 0; n < macro.body.size(); ++n) {
    Token token = macro.body[n];
    token.place = name.place;
    if (token == "##") {
      if (n == 0 || n + 1 == macro.body.size()) reject(token, "a macro cannot start or end with it");
      continue;
    }
    const bool joins_left = n > 0 && macro.body[n - 1] == "##";
    const bool joins_right = n + 1 < macro.body.size() && macro.body[n + 1] == "##";
    std::span<const Token> piece(&token, 1);
    if (const auto parameter = macro.parameters.find(token.text); parameter != macro.parameters.end()) {
      piece = arguments[parameter->second];
      if (!joins_left && !joins_right) {
        std::optional<Tokens>& known = expanded[parameter->second];
        if (!known) expand(piece, known.emplace());
        piece = *known;
      }
      charge(piece);
    }
    const bool pastes = joins_left && can_paste && !piece.empty();
    if (pastes) result.back() = paste(result.back(), piece.front());
    result.insert(result.end(), piece.begin() + (pastes ? 1 : 0), piece.end());
    can_paste = !piece.empty() || (joins_left && can_paste);
  }
  --depth_;
  return result;
}

Token Macros::paste(const Token& left, const Token& right) {
  const std::string_view text = unit_.keep(fmt::format("{}{}", left.text, right.text));
  Token token = first_token(text);
  token.place = left.place;
  if (token != text) reject(left, fmt::format("pasting '{}' onto it does not give one token", right.text));
  charge({&token, 1});
  return token;
}

void Macros::charge(std::span<const Token> tokens) {
  for (const Token& token : tokens) expanded_bytes_ += token.text.size() + 1;
  if (expanded_bytes_ > kMostExpandedBytes)
    refuse(ErrorCode::LimitExceeded, "macros expand to more than {} bytes", kMostExpandedBytes);
}

}  // namespace shaderd::glsl
