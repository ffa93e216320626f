#pragma once

#include <array>

#include "worker/validator/module.h"

namespace shaderd::validator {

// Checks that control flow is structured, and finds dominators, in one sweep over a function.
//
// The subset has each construct's blocks together, between its header and its merge, so a stack of the open
// constructs tells where a branch may go. Only back edges go backwards, so a block's immediate dominator is
// the common ancestor of the predecessors that came before it.
class ControlFlow {
 public:
  using BlockIndex = uint32_t;
  // Stands for the declarations, and dominates the blocks of every function.
  static constexpr BlockIndex kOutside = 0;

  explicit ControlFlow(Module& module) : module_(module) {}

  // Reads from a function's first label to its end, defines its labels and returns its first block.
  BlockIndex read_function(Reader in);

  BlockIndex block_of(Id label);
  bool dominates(BlockIndex above, BlockIndex below) const {
    return blocks_[below].preorder - blocks_[above].preorder < blocks_[above].dominated;
  }
  size_t block_count() const { return blocks_.size(); }
  uint32_t predecessor_count(BlockIndex block) const { return blocks_[block].predecessors; }
  bool has_edge(BlockIndex from, BlockIndex to) const {
    return blocks_[from].successors[0] == to || blocks_[from].successors[1] == to;
  }

 private:
  enum class Role : uint8_t { Plain, Merge, Continue };

  struct Block {
    Role role = Role::Plain;
    bool placed = false;
    bool reachable = false;
    uint32_t region = 0;  // that a plain block was branched to from
    uint32_t predecessors = 0;
    std::array<BlockIndex, 2> successors{};
    // The dominator tree. `skip` leads further up, as in Myers's "An applicative random-access stack".
    BlockIndex dominator = kOutside, skip = kOutside;
    uint32_t depth = 0;
    uint32_t preorder = 0, dominated = 1, numbered = 1;
  };

  // A selection, a loop or the function itself.
  struct Construct {
    enum class Phase : uint8_t { Body, Continuing, Closed };

    BlockIndex header = kOutside, merge = kOutside, continue_target = kOutside;
    // The innermost loop's place in the stack, or zero.
    size_t loop = 0;
    // Names the blocks that lie directly in it. A continue construct has another.
    uint32_t region = 0;
    Phase phase = Phase::Body;
    bool within_continue = false;
  };

  BlockIndex mention(Id label);
  BlockIndex mention_first(Id label, Role role);
  void place(BlockIndex block);
  void read_block(Reader& in);
  void open(Reader& in, bool is_loop);
  void branch(std::span<const Id> labels, bool selects);
  bool add_edge(BlockIndex target);
  void attach_to_tree(Block& block);
  BlockIndex common_dominator(BlockIndex first, BlockIndex second) const;
  void number_tree();

  Module& module_;
  std::vector<Block> blocks_{{.placed = true, .reachable = true, .dominated = UINT32_MAX}};
  std::vector<BlockIndex> layout_;
  std::vector<Construct> open_;
  uint32_t regions_ = 0;
};

}  // namespace shaderd::validator
