#include "glsl/tokens.h"

#include <algorithm>

#include "glsl/refusal.h"

namespace shaderd::glsl {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return ((c | ' ') >= 'a' && (c | ' ') <= 'z') || c == '_'; }

size_t number_length(std::string_view text) {
  const bool hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  size_t end = 1;
  for (; end < text.size(); ++end) {
    const char c = text[end];
    const bool exponent_sign = (c == '+' || c == '-') && (text[end - 1] | ' ') == 'e' && !hexadecimal;
    if (!is_digit(c) && !is_letter(c) && c != '.' && !exponent_sign) break;
  }
  return end;
}

size_t symbol_length(std::string_view text) {
  constexpr std::string_view kDoubled = "+-<>&|^=#";
  constexpr std::string_view kBeforeEquals = "+-*/%<>&|^!";
  if (text.starts_with("<<=") || text.starts_with(">>=")) return 3;
  if (text.size() == 1 || (text[1] != text[0] && text[1] != '=')) return 1;
  return (text[1] == text[0] ? kDoubled : kBeforeEquals).find(text[0]) != std::string_view::npos ? 2 : 1;
}

// The length of the line break that `text` starts with.
size_t break_length(std::string_view text) {
  return text.starts_with("\r\n") ? 2 : text.starts_with('\r') || text.starts_with('\n') ? 1 : 0;
}

}  // namespace

Token first_token(std::string_view text) {
  const auto token = [&](size_t length, Token::Kind kind) { return Token{text.substr(0, length), {}, kind}; };
  if (is_letter(text[0])) {
    const auto in_name = [](char c) { return is_letter(c) || is_digit(c); };
    return token(std::ranges::find_if_not(text, in_name) - text.begin(), Token::Kind::Name);
  }
  if (is_digit(text[text[0] == '.' && text.size() > 1 ? 1 : 0]))
    return token(number_length(text), Token::Kind::Number);
  constexpr std::string_view kSymbols = "(),;.=*+-/[]{}<>!&|?:%^~";
  return token(symbol_length(text),
               kSymbols.find(text[0]) != std::string_view::npos ? Token::Kind::Symbol : Token::Kind::Invalid);
}

Lexer::Lexer(std::string_view source, Unit& unit) {
  std::string joined;
  joined.reserve(source.size() + 1);
  for (size_t at = 0; at < source.size();) {
    const char c = source[at];
    if (c == '\r') {
      joined += '\n';
      at += break_length(source.substr(at));
    } else if (c == '\\' && break_length(source.substr(at + 1)) != 0) {
      joints_.push_back(joined.size());
      at += 1 + break_length(source.substr(at + 1));
    } else {
      joined += source[at++];
    }
  }
  text_ = unit.keep(std::move(joined += '\n'));
}

void Lexer::advance(size_t to) {
  int64_t line = place_.line + std::count(text_.begin() + at_, text_.begin() + to, '\n');
  for (; next_joint_ < joints_.size() && joints_[next_joint_] < to; ++next_joint_) ++line;
  place_.line = static_cast<int>(line);
  at_ = to;
}

bool Lexer::read_line(Tokens& line) {
  line.clear();
  if (at_ == text_.size()) return false;
  for (bool spaced = false; text_[at_] != '\n';) {
    const std::string_view rest = text_.substr(at_);
    if (rest[0] == ' ' || (rest[0] >= '\t' && rest[0] <= '\f')) {
      advance(at_ + 1);
    } else if (rest[0] == '\0') {  // A caller counted the terminator.
      advance(text_.size() - 1);
    } else if (rest.starts_with("//")) {
      advance(text_.find('\n', at_));
    } else if (rest.starts_with("/*")) {
      const size_t end = text_.find("*/", at_ + 2);
      if (end == std::string_view::npos) reject({"/*", place_}, "the comment has no end");
      advance(end + 2);
    } else {
      Token& token = line.emplace_back(first_token(rest));
      advance(at_ + 1);
      token.place = place_;
      token.spaced = std::exchange(spaced, false);
      advance(at_ + token.text.size() - 1);
      continue;
    }
    spaced = true;
  }
  advance(at_ + 1);
  return true;
}

std::string spell(const Unit& unit, const Tokens& tokens) {
  constexpr int kLongestGap = 16;
  std::string text = fmt::format("#version {} {}\n", unit.version, unit.profile);
  Place here{.line = 2};
  const auto move_to = [&](Place place) {
    if (place.string == here.string && place.line >= here.line && place.line - here.line < kLongestGap) {
      text.append(place.line - here.line, '\n');
    } else {
      text += fmt::format("\n#line {} {}\n", place.line - unit.line_bias(), place.string);
    }
    here = place;
  };
  for (const ExtensionLine& extension : unit.extensions) {
    move_to(extension.place);
    text += fmt::format("#extension {} : {}\n", extension.name, extension.behaviour);
    ++here.line;
  }
  for (const Token& token : tokens) {
    move_to(token.place);
    (text += token.text) += ' ';
  }
  return text;
}

void reject(const Token& where, std::string_view why) {
  refuse(ErrorCode::CompileFailed, "{}:{}: '{}' : {}", where.place.string, where.place.line, where.text, why);
}

}  // namespace shaderd::glsl
