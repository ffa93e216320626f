#include "tests/passes/text_test.h"

#include <fstream>
#include <map>
#include <regex>
#include <set>
#include <sstream>
#include <stdexcept>

namespace shaderd::test {
namespace {

using Bindings = std::map<std::string, std::string>;

// `*` stands for any text, and `$name` for a value: any at its first use, and then that one.
bool matches(const std::string& line, const std::string& pattern, Bindings& bindings) {
  static const std::regex kToken(R"(\$\w+|[\s\S])");
  std::string expression;
  std::vector<std::string> fresh;
  for (std::sregex_iterator token(pattern.begin(), pattern.end(), kToken), end; token != end; ++token) {
    const std::string text = token->str();
    if (text.size() == 1) {
      const bool special = std::string_view(R"(\^$.|?+()[]{})").find(text[0]) != std::string_view::npos;
      expression += text == "*" ? ".*" : special ? "\\" + text : text;
    } else if (bindings.contains(text)) {
      expression += bindings[text] + R"(\b)";
    } else {
      expression += R"((%\w+))";
      fresh.push_back(text);
    }
  }
  if (std::isalnum(pattern.back()) != 0) expression += R"(\b)";
  std::smatch match;
  if (!std::regex_search(line, match, std::regex(expression))) return false;
  Bindings extended = bindings;
  for (size_t i = 0; i < fresh.size(); ++i) {
    if (extended.try_emplace(fresh[i], match[i + 1]).first->second != match[i + 1]) return false;
  }
  bindings = extended;
  return true;
}

bool find_line(std::istream& lines, const std::string& pattern, Bindings& bindings) {
  for (std::string line; std::getline(lines, line);) {
    if (matches(line, pattern, bindings)) return true;
  }
  return false;
}

}  // namespace

TextTest::TextTest(const std::filesystem::path& path) {
  static const std::regex kDirective(R"(\s*; ([a-z-]+): (.*?)\r?)");
  static const std::set<std::string> kNames{"run",    "request", "code", "scalar-tests", "phase",
                                            "damage", "check",   "not",  "quirk",        "workaround"};
  std::ifstream in(path);
  for (std::string line; std::getline(in, line); source += line + '\n') {
    has_function |= line.starts_with("wave");
    std::smatch match;
    if (!std::regex_match(line, match, kDirective)) continue;
    if (!kNames.contains(match[1])) throw std::runtime_error(match.str(1) + " is no directive");
    directives.push_back({match[1], match[2]});
  }
  if (all("check").empty()) throw std::runtime_error("the test checks nothing");
}

std::string TextTest::all(std::string_view name) const {
  std::string text;
  for (const Directive& directive : directives) text += directive.name == name ? directive.text + ' ' : "";
  return text;
}

std::string TextTest::mismatch(const std::string& output) const {
  if (mentions(output, "error:") && !mentions(all("check"), "error:")) return "an error is not expected";
  Bindings bindings;
  std::istringstream rest(output);
  for (const auto& [name, pattern] : directives) {
    if (name == "check" && !find_line(rest, pattern, bindings)) return "no further line has: " + pattern;
    std::istringstream whole(output);
    if (name == "not" && find_line(whole, pattern, bindings)) return "a line has: " + pattern;
  }
  return {};
}

bool mentions(const std::string& output, const std::string& pattern) {
  Bindings bindings;
  std::istringstream lines(output);
  return find_line(lines, pattern, bindings);
}

}  // namespace shaderd::test
