#include "glsl/preprocessor.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <limits>

#include "glsl/features.h"
#include "glsl/macros.h"
#include "glsl/refusal.h"

namespace shaderd::glsl {
namespace {

using Line = std::span<const Token>;

constexpr int kDeepestCondition = 1000;
// Leaves room to count a whole source's lines from it.
constexpr int64_t kLastLineNumber = 1 << 30;

int precedence_of(const Token& token) {
  constexpr std::pair<std::string_view, int> kOperators[] = {
      {"||", 1}, {"&&", 2}, {"|", 3},  {"^", 4},  {"&", 5}, {"==", 6}, {"!=", 6}, {"<", 7},  {">", 7},
      {"<=", 7}, {">=", 7}, {"<<", 8}, {">>", 8}, {"+", 9}, {"-", 9},  {"*", 10}, {"/", 10}, {"%", 10}};
  const auto* found = std::ranges::find(kOperators, token.text, &std::pair<std::string_view, int>::first);
  return found != std::end(kOperators) ? found->second : 0;
}

// Wraps where it would overflow.
int64_t apply_operator(const Token& op, int64_t a, int64_t b) {
  const auto wrapping = [&](auto operation) { return static_cast<int64_t>(operation(a, b)); };
  if (op == "/" || op == "%") {
    if (b == 0) reject(op, "division by zero");
    if (b == -1) return op == "/" ? wrapping(std::multiplies<uint64_t>()) : 0;
    return op == "/" ? a / b : a % b;
  }
  if (op == "+") return wrapping(std::plus<uint64_t>());
  if (op == "-") return wrapping(std::minus<uint64_t>());
  if (op == "*") return wrapping(std::multiplies<uint64_t>());
  if (op == "<<") return a << (b & 63);
  if (op == ">>") return a >> (b & 63);
  if (op == "&") return a & b;
  if (op == "|") return a | b;
  if (op == "^") return a ^ b;
  if (op == "&&") return a != 0 && b != 0;
  if (op == "||") return a != 0 || b != 0;
  if (op == "!=") return a != b;
  return op.text.find(a < b ? '<' : a > b ? '>' : '=') != std::string_view::npos;
}

int64_t integer_of(const Token& number) {
  std::string_view digits = number.text;
  if (digits.ends_with('u') || digits.ends_with('U')) digits.remove_suffix(1);
  const int base = digits.starts_with("0x") || digits.starts_with("0X") ? 16
                   : digits.starts_with('0')                            ? 8
                                                                        : 10;
  if (base == 16) digits.remove_prefix(2);
  uint64_t value = 0;
  const auto [end, fault] = std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
  if (fault != std::errc() || end != digits.data() + digits.size()) reject(number, "an integer was expected");
  return static_cast<int64_t>(value);
}

// The integer expressions that follow #if, #elif or #line.
class Operands {
 public:
  Operands(Line line, Macros& macros, bool es) : directive_(line.front()), macros_(macros), es_(es) {
    macros.expand(line.subspan(1), tokens_, true);
  }

  bool done() const { return at_ == tokens_.size(); }

  // `counts` is false in an operand that && or || passes over.
  int64_t expression(int above = 0, bool counts = true) {
    int64_t value = primary(counts);
    while (!done() && precedence_of(tokens_[at_]) > above) {
      const Token& op = take();
      const bool decided = op == (value != 0 ? "||" : "&&");
      value = apply_operator(op, value, expression(precedence_of(op), counts && !decided));
    }
    return value;
  }

  int64_t last_expression() {
    const int64_t value = expression();
    if (!done()) reject(take(), "the line should have ended");
    return value;
  }

 private:
  const Token& take() {
    if (done()) reject(directive_, "the expression is incomplete");
    return tokens_[at_++];
  }

  void close() {
    if (const Token& token = take(); token != ")") reject(token, "')' was expected");
  }

  int64_t primary(bool counts) {
    const Token& token = take();
    if (token == "defined") return defined();
    if (token.kind == Token::Kind::Name) {
      if (es_ && counts) reject(token, "GLSL ES allows no undefined macro in an expression");
      return 0;
    }
    if (token != "(" && token != "+" && token != "-" && token != "~" && token != "!")
      return integer_of(token);
    if (++depth_ > kDeepestCondition) {
      refuse(ErrorCode::LimitExceeded, "line {} nests more than {} deep", token.place.line,
             kDeepestCondition);
    }
    const int64_t value = token == "(" ? expression(0, counts) : primary(counts);
    --depth_;
    if (token == "(") close();
    return token == "!"   ? value == 0
           : token == "~" ? ~value
           : token == "-" ? apply_operator(token, 0, value)
                          : value;
  }

  bool defined() {
    const Token& first = take();
    const Token& name = first == "(" ? take() : first;
    if (name.kind != Token::Kind::Name) reject(name, "a macro's name was expected");
    if (first == "(") close();
    return macros_.has(name.text);
  }

  const Token& directive_;
  const Macros& macros_;
  const bool es_;
  Tokens tokens_;
  size_t at_ = 0;
  int depth_ = 0;
};

// In what follows, a directive's line starts at its name.
void expect_operands(Line line, size_t count) {
  if (line.size() <= count) reject(line.front(), "the directive is incomplete");
  if (line.size() > count + 1) reject(line[count + 1], "the line should have ended");
}

class Preprocessor {
 public:
  Preprocessor(std::string_view source, Unit& unit) : unit_(unit), lexer_(source, unit), macros_(unit) {}

  void run() {
    Tokens line;
    while (lexer_.read_line(line) && line.empty()) continue;
    if (line.size() > 1 && line[0] == "#" && line[1] == "version") {
      read_version(Line(line).subspan(1));
      line.clear();
    }
    predefine();
    do {
      if (!line.empty() && line[0] == "#") {
        flush();
        if (line.size() > 1) directive(Line(line).subspan(1));
      } else if (is_live()) {
        text_.insert(text_.end(), line.begin(), line.end());
      }
    } while (lexer_.read_line(line));
    flush();
    if (!groups_.empty()) reject(groups_.back().start, "it has no #endif");
    for (const Token& token : unit_.tokens) {
      if (token.kind == Token::Kind::Invalid) reject(token, "GLSL has no such character");
    }
  }

 private:
  // From an #if to its #endif.
  struct Group {
    Token start;
    bool live = false;
    bool decided = false;  // no later branch can be taken
    bool has_else = false;
  };

  bool is_live() const { return groups_.empty() || groups_.back().live; }

  void flush() {
    macros_.expand(text_, unit_.tokens);
    text_.clear();
  }

  void read_version(Line line) {
    expect_operands(line, line.size() > 2 ? 2 : 1);
    const int64_t version = integer_of(line[1]);
    unit_.profile = line.size() > 2 ? line[2].text : "";
    const auto among = [&](std::initializer_list<int> known) {
      return std::ranges::count(known, version) != 0;
    };
    const bool has_profiles = among({150, 330, 400, 410, 420, 430, 440, 450, 460});
    const bool known = unit_.profile.empty() ? has_profiles || among({100, 110, 120, 130, 140})
                       : unit_.profile == "es"
                           ? among({300, 310, 320})
                           : has_profiles && (line[2] == "core" || line[2] == "compatibility");
    if (!known) reject(line.back(), "there is no such version and profile");
    unit_.version = static_cast<int>(version);
  }

  void predefine() {
    macros_.predefine("__VERSION__", unit_.keep(std::to_string(unit_.version)));
    if (unit_.is_es()) {
      macros_.predefine("GL_ES");
    } else if (unit_.version >= 150) {
      macros_.predefine(unit_.profile == "compatibility" ? "GL_compatibility_profile" : "GL_core_profile");
    }
    if (unit_.is_es() || unit_.version >= 130) macros_.predefine("GL_FRAGMENT_PRECISION_HIGH");
    for (const Extension& extension : offered_extensions(unit_.is_es())) {
      if (!unit_.is_es() || unit_.version >= extension.version) macros_.predefine(extension.name);
    }
  }

  void directive(Line line) {
    const Token& name = line.front();
    if (name == "if" || name == "ifdef" || name == "ifndef") {
      groups_.push_back({.start = name, .decided = !is_live()});
      return branch(line);
    }
    if (name == "elif" || name == "else" || name == "endif") {
      if (groups_.empty()) reject(name, "it has no #if");
      if (name != "elif") expect_operands(line, 0);
      if (name == "endif") return groups_.pop_back();
      if (std::exchange(groups_.back().has_else, name == "else")) reject(name, "it follows an #else");
      return branch(line);
    }
    if (!is_live()) return;
    const auto operands = [&] {
      std::vector<std::string_view> words;
      for (const Token& token : line.subspan(1)) words.push_back(token.text);
      return fmt::to_string(fmt::join(words, " "));
    };
    if (name == "define") {
      if (line.size() == 1) expect_operands(line, 1);
      macros_.define(line.subspan(1));
    } else if (name == "undef") {
      expect_operands(line, 1);
      macros_.undefine(line[1]);
    } else if (name == "extension") {
      request_extension(line);
    } else if (name == "line") {
      renumber(line);
    } else if (name == "pragma") {
      unit_.all_invariant |= operands() == "STDGL invariant ( all )";
    } else if (name == "error") {
      reject({"#error", name.place}, operands());
    } else {
      reject(name, name == "version" ? "it must come first" : "there is no such directive");
    }
  }

  void branch(Line line) {
    Group& group = groups_.back();
    group.live = !group.decided && holds(line);
    group.decided |= group.live;
  }

  bool holds(Line line) {
    const Token& name = line.front();
    if (name == "else") return true;
    if (name == "if" || name == "elif") return Operands(line, macros_, unit_.is_es()).last_expression() != 0;
    expect_operands(line, 1);
    if (line[1].kind != Token::Kind::Name) reject(line[1], "a macro's name was expected");
    return macros_.has(line[1].text) == (name == "ifdef");
  }

  void request_extension(Line line) {
    expect_operands(line, 3);
    if (line[1].kind != Token::Kind::Name || line[2] != ":" ||
        (line[3] != "require" && line[3] != "enable" && line[3] != "warn" && line[3] != "disable")) {
      reject(line.front(), "a name, a colon and a behaviour were expected");
    }
    if (!unit_.tokens.empty()) reject(line[1], "#extension must come before all declarations");
    unit_.extensions.push_back({line[1].text, line[3].text, line.front().place});
  }

  void renumber(Line line) {
    Operands operands(line, macros_, true);
    const int64_t number = operands.expression();
    const int64_t string = operands.done() ? line.front().place.string : operands.last_expression();
    if (std::min(number, string) < 0 || std::max(number, string) > kLastLineNumber)
      reject(line.front(), "the number is out of range");
    lexer_.renumber({static_cast<int>(string), static_cast<int>(number) + unit_.line_bias()});
  }

  Unit& unit_;
  Lexer lexer_;
  Macros macros_;
  std::vector<Group> groups_;
  Tokens text_;  // since the last directive, as a macro's arguments may span lines
};

}  // namespace

Unit preprocess(std::string_view source) {
  Unit unit;
  Preprocessor(source, unit).run();
  return unit;
}

}  // namespace shaderd::glsl
