#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace shaderd::glsl {

// As a log gives it, so after any #line.
struct Place {
  int string = 0;
  int line = 1;
};

struct Token {
  enum class Kind : uint8_t { Name, Number, Symbol, Invalid, MacroEnd };

  bool operator==(std::string_view other) const { return text == other; }
  bool opens() const { return text == "(" || text == "[" || text == "{"; }
  bool closes() const { return text == ")" || text == "]" || text == "}"; }

  std::string_view text;
  Place place;
  Kind kind = Kind::Symbol;
  bool spaced = false;   // from the token before it
  bool painted = false;  // no longer names a macro
};
using Tokens = std::vector<Token>;

struct ExtensionLine {
  std::string_view name;
  std::string_view behaviour;
  Place place;
};

// A source after preprocessing.
struct Unit {
  bool is_es() const { return version == 100 || profile == "es"; }
  // Before GLSL 3.30, "#line n" numbers its own line and not the next.
  int line_bias() const { return is_es() || version >= 330 ? 0 : 1; }
  std::string_view keep(std::string text) { return strings.emplace_back(std::move(text)); }

  int version = 110;  // what GL assumes of a source with no #version
  std::string_view profile;
  std::vector<ExtensionLine> extensions;
  bool all_invariant = false;
  Tokens tokens;
  std::deque<std::string> strings;  // that the views point into
};

// Joins continued lines, drops comments, and cuts the rest into tokens.
class Lexer {
 public:
  Lexer(std::string_view source, Unit& unit);

  // Replaces `line` with the next line's tokens. Returns false past the last line.
  bool read_line(Tokens& line);
  // Gives the next line this number.
  void renumber(Place next) { place_ = next; }

 private:
  void advance(size_t to);

  std::string_view text_;
  std::vector<size_t> joints_;  // where in it a line was continued
  size_t at_ = 0;
  size_t next_joint_ = 0;
  Place place_;
};

// The token that `text` starts with.
Token first_token(std::string_view text);
// The unit as GLSL again, with each token on its own line number.
std::string spell(const Unit& unit, const Tokens& tokens);
// Throws a compile error in the form of glslang's.
[[noreturn]] void reject(const Token& where, std::string_view why);

}  // namespace shaderd::glsl
