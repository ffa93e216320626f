#include "recompiler/cfg/listing.h"

#include <fmt/core.h>

#include "recompiler/isa/disassembler.h"

namespace shaderd {
namespace {

std::string list_block(const Program& program, BlockId block, unsigned wave_size, std::string_view line_end) {
  const CodeLocation location = program.block(block).location;
  std::string text =
      fmt::format("b{}:{}{}", block, location.half == Half::Back ? "  ; back half" : "", line_end);
  uint64_t at = location.bytes;
  for (const Instruction& instruction : program.instructions(block)) {
    text += fmt::format("  {:06x}  {}{}", at, disassemble(instruction, wave_size), line_end);
    at += 4 * instruction.size;
  }
  return text;
}

}  // namespace

std::string list_code(const Program& program, unsigned wave_size) {
  std::string text;
  for (BlockId block = 0; block < program.graph().size(); ++block)
    text += list_block(program, block, wave_size, "\n");
  return text;
}

std::string draw_graph(const Program& program, unsigned wave_size) {
  const Graph& graph = program.graph();
  std::string text = "digraph shader {\n  node [shape=box, fontname=monospace];\n";
  for (BlockId block = 0; block < graph.size(); ++block) {
    text += fmt::format("  b{} [label=\"{}\"];\n", block, list_block(program, block, wave_size, "\\l"));
    for (int side = 0; side < 2 && graph[block].successors[side] != kNoBlock; ++side) {
      const bool taken = side == 0 && graph[block].branches();
      text += fmt::format("  b{} -> b{}{};\n", block, graph[block].successors[side],
                          taken ? " [label=taken]" : "");
    }
  }
  return text + "}\n";
}

}  // namespace shaderd
