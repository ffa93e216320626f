#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "recompiler/support/budget.h"
#include "recompiler/support/vector.h"

namespace shaderd {

using BlockId = uint32_t;
inline constexpr BlockId kNoBlock = ~BlockId{0};
inline constexpr BlockId kEntryBlock = 0;

// No successor ends the shader and one is a jump. With two, the first is taken when the block's
// condition is true, and they differ.
using Successors = std::array<BlockId, 2>;

// A wave's control flow, with its dominators and loops. It is built once and shared by every pass; an
// edge that is never taken stays, behind a constant condition.
//
// Blocks are numbered in reverse postorder with each loop contiguous. So an edge goes to a lower or
// equal number only if it closes a loop, and the entry has no predecessor.
class Graph {
 public:
  struct Edge {
    BlockId from;
    uint32_t side;  // which of `from`'s successors
  };

  struct Block {
    Successors successors{kNoBlock, kNoBlock};
    // The place of each outgoing edge among its target's predecessors.
    std::array<uint32_t, 2> slots{};
    BlockId dominator = kNoBlock;
    // The header of the innermost loop that holds the block. A header is in its own loop.
    BlockId loop = kNoBlock;
    // For a header: the enclosing loop, one past the last block, and whether other blocks are entries.
    BlockId outer_loop = kNoBlock;
    BlockId loop_end = 0;
    bool irreducible = false;
    uint32_t first_edge = 0;
    uint32_t edge_count = 0;
    // The block's subtree in a preorder of the dominator tree.
    uint32_t subtree_begin = 0;
    uint32_t subtree_size = 0;

    bool branches() const { return successors[1] != kNoBlock; }
  };

  // For a function that does not branch.
  static const Graph& one_block();

  Graph() = default;
  // Makes a block of each node that node 0 reaches.
  explicit Graph(std::span<const Successors> nodes);
  uint32_t node_of(BlockId block) const { return nodes_[block]; }
  BlockId block_of(uint32_t node) const { return visits_[node].block; }

  uint32_t size() const { return static_cast<uint32_t>(blocks_.size()); }
  const Block& operator[](BlockId block) const { return blocks_[block]; }

  BlockId target(Edge edge) const { return blocks_[edge.from].successors[edge.side]; }
  // In order of their source, so edges that close a loop come last.
  std::span<const Edge> predecessors(BlockId block) const {
    return {edges_.data() + blocks_[block].first_edge, blocks_[block].edge_count};
  }

  bool dominates(BlockId above, BlockId below) const {
    return blocks_[below].subtree_begin - blocks_[above].subtree_begin < blocks_[above].subtree_size;
  }

  // Whether every path from the entry to an end passes the block, and only once.
  bool runs_once(BlockId block) const {
    return blocks_[block].loop == kNoBlock && dominates(block, dominator_of_ends_);
  }
  bool is_loop_header(BlockId block) const { return blocks_[block].loop == block; }

  // kNoBlock stands for the whole shader.
  bool loop_contains(BlockId header, BlockId block) const {
    return header == kNoBlock || (header <= block && block < blocks_[header].loop_end);
  }

 private:
  // What building needs to know about a node.
  struct Visit {
    uint32_t preorder = kNoBlock;
    uint32_t last_descendant = 0;
    uint32_t loop = kNoBlock;     // the innermost header other than itself
    uint32_t outermost = 0;       // union-find over the loops found so far
    uint32_t entries = kNoBlock;  // lists in links_
    uint32_t back_edges = kNoBlock;
    uint32_t size = 1;  // with its loop, if it is a header
    BlockId block = kNoBlock;
    BlockId next_free = 0;
    bool irreducible = false;
  };

  struct Link {
    uint32_t from;
    uint32_t next;
  };

  void search(std::span<const Successors> nodes);
  void find_loop(uint32_t header);
  uint32_t outermost(uint32_t node);
  void link(uint32_t& list, uint32_t from);
  void number_blocks(std::span<const Successors> nodes);
  void link_predecessors();
  void find_dominators();
  void find_dominator_of_ends();

  Vector<Block> blocks_;
  BlockId dominator_of_ends_ = kEntryBlock;
  Vector<Edge> edges_;
  Vector<uint32_t> nodes_;
  Vector<Visit> visits_;
  Vector<Link> links_;
  Vector<uint32_t> postorder_;
  Vector<uint32_t> stack_;
};

}  // namespace shaderd
