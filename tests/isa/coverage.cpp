#include "tests/isa/coverage.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "recompiler/isa/opcode.h"

namespace shaderd::test {
namespace {

struct Coverage {
  unsigned checks = 0;
  std::vector<std::string> aspects;
};

using CoverageByName = std::map<std::string, Coverage, std::less<>>;

// An instruction counts only as the subject of a check that observes something.
CoverageByName gather(std::span<const Suite> suites) {
  CoverageByName all;
  for (const Suite& suite : suites) {
    for (const Check& check : suite.checks) {
      if (check.observed.empty() && !check.memory) continue;
      Coverage& coverage = all[check.mnemonic()];
      ++coverage.checks;
      if (std::count(coverage.aspects.begin(), coverage.aspects.end(), suite.aspect) == 0)
        coverage.aspects.push_back(suite.aspect);
    }
  }
  return all;
}

bool needs_check(const OpcodeInfo& op) {
  return op.encoding <= Encoding::Mtbuf && !op.has(OpFlag::Privileged | OpFlag::Interpolates);
}

std::string spell(const OpcodeInfo& op) {
  return fmt::format("`{}`{}", op.name,
                     !op.exists_on(Chip::Gfx1030)   ? "¹"
                     : !op.exists_on(Chip::Gfx1013) ? "²"
                                                    : "");
}

std::string_view reason_for_refusing(std::string_view name) {
  if (name.starts_with("ds_gws_"))
    return "Global wave sync makes waves of different groups wait for each other, and Vulkan does not "
           "promise that they run at the same time";
  if (name == "s_code_end" || name == "v_illegal")
    return "It marks code that must not run, and faults if it does";
  if (name == "s_rfe_b64" || name == "s_endpgm_saved")
    return "It leaves the trap handler, which belongs to the guest's kernel";
  return "It sends a message and then halts the wave for a debugger";
}

std::string refusals() {
  std::map<std::string_view, std::vector<std::string>> by_reason;
  size_t documented = 0;
  size_t refused = 0;
  for (const OpcodeInfo& op : kOpcodeTable) {
    documented += op.has(OpFlag::Undocumented) ? 0 : 1;
    if (!op.has(OpFlag::Privileged)) continue;
    by_reason[reason_for_refusing(op.name)].push_back(spell(op));
    ++refused;
  }
  std::string text = fmt::format(
      "## Refused instructions\n\n{} of the {} instructions in `tests/corpus/opcodes.tsv` compile to valid "
      "SPIR-V. "
      "The other {} give an error:\n\n| Instructions | Reason |\n|---|---|\n",
      documented - refused, documented, refused);
  for (const auto& [reason, names] : by_reason)
    text += fmt::format("| {} | {} |\n", fmt::join(names, " "), reason);
  return text;
}

}  // namespace

std::vector<std::string> unchecked_opcodes(std::span<const Suite> suites) {
  const CoverageByName all = gather(suites);
  std::vector<std::string> names;
  for (const OpcodeInfo& op : kOpcodeTable) {
    if (needs_check(op) && !all.contains(op.name)) names.emplace_back(op.name);
  }
  return names;
}

std::string coverage_tables(std::span<const Suite> suites) {
  const CoverageByName all = gather(suites);
  std::string summary, details;
  for (unsigned e = 0; e <= static_cast<unsigned>(Encoding::Exp); ++e) {
    const auto encoding = static_cast<Encoding>(e);
    unsigned opcodes = 0, refused = 0, checked = 0, checks = 0;
    std::map<std::string, std::vector<std::string>> by_aspects;
    for (const OpcodeInfo& op : kOpcodeTable) {
      if (op.encoding != encoding) continue;
      ++opcodes;
      refused += op.has(OpFlag::Privileged) ? 1 : 0;
      const auto found = all.find(op.name);
      if (found == all.end()) continue;
      ++checked;
      checks += found->second.checks;
      by_aspects[fmt::format("{}", fmt::join(found->second.aspects, ", "))].push_back(spell(op));
    }
    summary +=
        fmt::format("| {} | {} | {} | {} | {} |\n", name_of(encoding), opcodes, refused, checked, checks);
    for (const auto& [aspects, names] : by_aspects) {
      details += fmt::format("| {} | {} | {} |\n", name_of(encoding), aspects, fmt::join(names, " "));
    }
  }
  return fmt::format(
      "{}\n## Coverage\n\n| Encoding | Opcodes | Refused | Compared with the interpreter | Checks "
      "|\n|---|--:|--:|--:|--:|\n{}\n"
      "¹ marks an opcode of gfx1013 alone, and ² one of gfx1030 alone.\n\n| Encoding | Checked for | Opcodes "
      "|\n|---|---|---|\n{}",
      refusals(), summary, details);
}

}  // namespace shaderd::test
