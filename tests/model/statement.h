#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace shaderd::model {

// Where the special registers lie among the model's SGPRs.
inline constexpr unsigned kVcc = 106;
inline constexpr unsigned kM0 = 124;
inline constexpr unsigned kExec = 126;

struct Argument {
  enum Kind { Sgpr, Vgpr, Null, Integer, Float, Literal, Scc, Vccz, Execz, LdsDirect, Word };

  Kind kind = Word;
  unsigned index = 0;  // of the first register
  unsigned count = 1;
  int64_t integer = 0;
  double real = 0;
  bool abs = false;
  bool neg = false;
  bool sext = false;
  std::string text;
};

// A line of LLVM assembly. Decimal numbers are inline constants and hexadecimal ones literals, and only a
// comma between arguments is followed by a space.
struct Statement {
  std::string label;
  std::string mnemonic;            // without _e32, _e64, _sdwa or _dpp
  std::vector<std::string> parts;  // of the mnemonic, between underscores
  std::vector<Argument> arguments;
  std::map<std::string, std::string, std::less<>> modifiers;

  bool has(std::string_view modifier) const { return modifiers.contains(modifier); }
  bool mentions(std::string_view part) const;
  // "offset:16" gives 16, and "op_sel:[0,1]" packs its elements of `element_bits` from the bottom up.
  int64_t number(std::string_view modifier, int64_t absent = 0, unsigned element_bits = 1) const;
};

Argument parse_argument(std::string text);

// One statement a line. A line may start with "label:".
std::vector<Statement> parse(std::string_view source);

}  // namespace shaderd::model
