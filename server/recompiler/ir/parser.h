#pragma once

#include <map>
#include <string>

#include "recompiler/ir/function.h"

namespace shaderd::ir {

// A function read from the text form that print() writes, with all that it points to. Blocks and values may
// have any names; a value named by a number keeps it.
class ParsedFunction {
 public:
  // Refuses with ErrorCode::InvalidRequest and the line's number. It leaves the rules to the verifier.
  explicit ParsedFunction(std::string_view text);
  ParsedFunction(const ParsedFunction&) = delete;

  Function function;
  // Those of the values, such as "%mask".
  std::map<std::string, Value, std::less<>> names;

  Graph graph;
  // The text has only a routine's name, so these have no body.
  std::map<std::string, Routine, std::less<>> routines;
};

}  // namespace shaderd::ir
