#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "recompiler/isa/opcode.h"
#include "tests/isa/suite.h"

namespace shaderd::test {

// Whether the opcode computes each lane from that lane's sources alone.
bool is_lanewise(const OpcodeInfo& op);

// The inputs that suit source `index`.
Pool pool_of(const OpcodeInfo& op, unsigned index);

// Spells a lanewise instruction. It starts in its shortest encoding, on inputs of the right types.
struct VectorForm {
  VectorForm(const OpcodeInfo& op, const Suite& suite);

  bool mentions(std::string_view part) const { return op.name.find(part) != std::string_view::npos; }
  // Whether it has SDWA or DPP forms.
  bool can_extend() const;
  // " op_sel:[1,0,1]", by default with an element for each source.
  std::string bit_list(std::string_view name, unsigned bits, size_t count = 0) const;
  Check check() const;

  const OpcodeInfo& op;
  const Suite& suite;
  std::vector<std::string> sources;  // without masks, accumulators and fixed literals
  bool promoted = false;
  bool thins_exec = false;
  std::string before;
  std::string suffix;
  std::string modifiers;
};

}  // namespace shaderd::test
