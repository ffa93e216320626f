#pragma once

#include <compare>
#include <map>
#include <vector>

#include "common/error.h"
#include "common/guest_memory.h"
#include "common/request.h"
#include "recompiler/cfg/graph.h"
#include "recompiler/cfg/scaffold.h"
#include "recompiler/isa/instruction.h"
#include "recompiler/support/flat_map.h"

namespace shaderd {

// Where the front half of a linked program finds the address of the back half.
inline constexpr uint32_t kBackAddressSgpr = 6;

// Where an instruction lies. Within the shader that is an offset, so that moving the shader changes nothing.
struct CodeLocation {
  uint64_t bytes = 0;
  bool external = false;  // then `bytes` is a guest address
  Half half = Half::Front;

  CodeLocation plus(int64_t distance) const { return {bytes + distance, external, half}; }
  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 mistakes the implied 0 for a pointer.
  auto operator<=>(const CodeLocation&) const = default;
};

// An indirect jump goes to `target` when its ir::Op::JumpIndex equals `index`.
struct JumpCase {
  uint32_t index = 0;
  CodeLocation target;
  bool operator==(const JumpCase&) const = default;
};

// An s_setpc_b64 or s_swappc_b64: the return addresses of the calls that led to it, and then its own.
using JumpSite = std::vector<CodeLocation>;
using JumpTargets = std::map<JumpSite, Vector<JumpCase>>;

// The instructions that control can reach, in blocks. Each call has its own copy of the callee.
class Program {
 public:
  static constexpr uint32_t kNoJump = ~0U;

  struct Block {
    uint32_t first = 0;
    uint32_t count = 0;
    CodeLocation location;
    // The indirect jump that the block ends in or helps to dispatch. If the block branches, it does so on
    // whether the jump's index is `tested_index`.
    uint32_t jump = kNoJump;
    uint32_t tested_index = 0;
    BlockId scaffold = kNoBlock;  // its place in Scaffold::blocks
  };

  struct Jump {
    JumpSite site;
    Instruction instruction;
    Vector<JumpCase> cases;  // those that the graph has; none while they are unknown
  };

  struct ExternalCode {
    uint64_t address;
    std::vector<uint32_t> words;
  };

  Program() = default;
  // Decodes from word 0. An indirect jump that `known` lacks is taken for a return if it looks like one,
  // and otherwise ends the path, or is skipped if it is a call. One to s6:s7 is taken for the front half's
  // end.
  Program(const ShaderInfo& shader, const JumpTargets& known, GuestMemory& memory,
          const Scaffold& scaffold = {});

  const Graph& graph() const { return graph_; }
  const Block& block(BlockId id) const { return blocks_[graph_.node_of(id)]; }
  std::span<const Instruction> instructions() const { return instructions_; }
  std::span<const Instruction> instructions(BlockId id) const {
    return instructions().subspan(block(id).first, block(id).count);
  }
  std::span<const Jump> jumps() const { return jumps_; }
  std::span<const ExternalCode> external_code() const { return external_code_; }

  // Adds the instruction's offset and words to an error about it.
  void blame(const Instruction& instruction, CodeLocation location, Error& error) const;

 private:
  struct Frame {
    uint32_t caller = 0;
    uint32_t depth = 0;
    CodeLocation return_to;
    uint16_t link_register = 0;
  };

  struct Position {
    uint32_t frame = 0;
    CodeLocation location;
  };

  // Instructions decoded in a row. Its targets are a range of targets_, in the order of its successors or
  // of its jump's cases.
  struct Run {
    uint32_t first;
    uint32_t end;
    CodeLocation location;
    uint32_t first_target;
    uint32_t target_count;
    uint32_t jump;
  };

  void decode_run(Position position);
  void decode_at(CodeLocation location, Instruction& out);
  void decode_external(uint64_t address, Instruction& out);
  // Adds the targets of an instruction that ends a run, or returns false.
  bool follow(const Instruction& instruction, Position position, Run& run);
  void follow_indirect(const Instruction& instruction, Position position, Run& run);
  Position branch_target(const Instruction& instruction, Position position) const;
  uint32_t enter_call(const Instruction& instruction, Position position);
  // One more than the index of the instruction there, or zero.
  uint32_t& decoded_at(Position position);
  void split_into_blocks();
  void connect(const Run& run);
  void surround(const Scaffold& scaffold);

  const ShaderInfo* shader_ = nullptr;
  const JumpTargets* known_ = nullptr;
  GuestMemory* memory_ = nullptr;

  Vector<Instruction> instructions_;
  Vector<Block> blocks_;
  Vector<Successors> successors_;
  Vector<Jump> jumps_;
  Vector<ExternalCode> external_code_;
  Graph graph_;

  Vector<Frame> frames_;
  Vector<Run> runs_;
  Vector<Position> targets_;
  Vector<Position> waiting_;
  Vector<uint32_t> decoded_in_shader_;  // the front half's words and its end, then the back half's
  FlatMap decoded_elsewhere_;
  Vector<uint32_t> block_at_;  // by instruction
};

}  // namespace shaderd
