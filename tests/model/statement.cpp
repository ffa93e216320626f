#include "model/statement.h"

#include <algorithm>
#include <cctype>
#include <sstream>

namespace shaderd::model {
namespace {

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> pieces;
  std::istringstream stream{std::string(text)};
  for (std::string piece; std::getline(stream, piece, separator);) {
    if (!piece.empty()) pieces.push_back(piece);
  }
  return pieces;
}

bool unwrap(std::string& text, std::string_view open, std::string_view close) {
  if (!text.starts_with(open) || !text.ends_with(close)) return false;
  text = text.substr(open.size(), text.size() - open.size() - close.size());
  return true;
}

Statement parse_line(const std::string& line) {
  Statement statement;
  const std::vector<std::string> tokens = split(line, ' ');
  auto token = tokens.begin();
  if (token->ends_with(':')) {
    statement.label = token->substr(0, token->size() - 1);
    ++token;
  }
  statement.mnemonic = *token++;
  for (const char* form : {"_e32", "_e64", "_sdwa", "_dpp"}) unwrap(statement.mnemonic, "", form);
  statement.parts = split(statement.mnemonic, '_');
  for (bool more = true; more && token != tokens.end(); ++token) {
    std::string text = *token;
    more = unwrap(text, "", ",");
    statement.arguments.push_back(parse_argument(text));
  }
  for (; token != tokens.end(); ++token) {
    const size_t colon = token->find(':');
    statement.modifiers[token->substr(0, colon)] = colon == std::string::npos ? "" : token->substr(colon + 1);
  }
  return statement;
}

}  // namespace

Argument parse_argument(std::string text) {
  using enum Argument::Kind;
  static const std::map<std::string, Argument> kNamed{
      {"vcc", {Sgpr, kVcc, 2}},   {"vcc_lo", {Sgpr, kVcc}},   {"vcc_hi", {Sgpr, kVcc + 1}},
      {"exec", {Sgpr, kExec, 2}}, {"exec_lo", {Sgpr, kExec}}, {"exec_hi", {Sgpr, kExec + 1}},
      {"m0", {Sgpr, kM0}},        {"null", {Null}},           {"src_scc", {Scc}},
      {"src_vccz", {Vccz}},       {"src_execz", {Execz}},     {"src_lds_direct", {LdsDirect}}};
  const bool neg =
      unwrap(text, "neg(", ")") || (text.size() > 1 && !std::isdigit(text[1]) && unwrap(text, "-", ""));
  const bool abs = unwrap(text, "|", "|");
  const bool sext = unwrap(text, "sext(", ")");
  Argument argument;
  if (const auto named = kNamed.find(text); named != kNamed.end()) {
    argument = named->second;
  } else if ((text[0] == 's' || text[0] == 'v') && (std::isdigit(text[1]) || text[1] == '[')) {
    argument.kind = text[0] == 's' ? Sgpr : Vgpr;
    argument.index = std::stoi(text.substr(text[1] == '[' ? 2 : 1));
    if (text[1] == '[') argument.count = std::stoi(text.substr(text.find(':') + 1)) - argument.index + 1;
  } else if (text.find('.') != std::string::npos) {
    argument = {.kind = Float, .real = std::stod(text)};
  } else if (std::isdigit(text[0]) || text[0] == '-') {
    argument = {.kind = text.starts_with("0x") ? Literal : Integer, .integer = std::stoll(text, nullptr, 0)};
  }
  argument.neg = neg;
  argument.abs = abs;
  argument.sext = sext;
  argument.text = text;
  return argument;
}

bool Statement::mentions(std::string_view part) const {
  return std::find(parts.begin(), parts.end(), part) != parts.end();
}

int64_t Statement::number(std::string_view modifier, int64_t absent, unsigned element_bits) const {
  const auto found = modifiers.find(modifier);
  if (found == modifiers.end()) return absent;
  if (found->second[0] != '[') return std::stoll(found->second, nullptr, 0);
  int64_t packed = 0;
  unsigned shift = 0;
  for (const char digit : found->second) {
    if (!std::isdigit(digit)) continue;
    packed |= int64_t{digit - '0'} << shift;
    shift += element_bits;
  }
  return packed;
}

std::vector<Statement> parse(std::string_view source) {
  std::vector<Statement> statements;
  for (const std::string& line : split(source, '\n')) statements.push_back(parse_line(line));
  return statements;
}

}  // namespace shaderd::model
