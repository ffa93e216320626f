#pragma once

#include "recompiler/ir/function.h"

namespace shaderd {

// Arranges any graph as the nested selections and loops that SPIR-V demands, without copying a block.
//
// A block goes inside the arm of its dominator, or after it if several edges lead there. An edge that can
// be neither nested, a break nor a continue falls out of the constructs around it, with its target in a
// selector variable, and whatever it passes on the way tests the selector. Past a depth limit nothing
// nests any further, and a loop that is too deep or has several entries runs as one flat list of tests.
//
// Invocations that leave a loop on different trips reconverge only at its merge. So a convergent operation
// stays outside each loop that the graph has it outside of.
class Structure {
 public:
  using NodeId = uint32_t;
  static constexpr NodeId kNoNode = ~0U;
  static constexpr uint32_t kNoSlot = ~0U;

  enum class Exit : uint8_t {
    Unreachable,
    Return,
    Jump,
    Branch,  // on the block's condition
    Test,    // on whether the selector lies in [first_selected, first_selected + selected)
  };

  // One SPIR-V block.
  struct Node {
    BlockId phis = kNoBlock;  // whose phis it starts with
    BlockId body = kNoBlock;  // whose instructions it holds
    Exit exit = Exit::Unreachable;
    Successors targets{kNoNode, kNoNode};
    NodeId merge = kNoNode;
    // Of a loop header: its latch, and the header of the graph's loop.
    NodeId latch = kNoNode;
    BlockId loop = kNoBlock;
    BlockId first_selected = 0;
    uint32_t selected = 0;
    uint32_t arrivals = kNoNode;  // a list in Structure::arrival
  };

  // An edge into a node. It has a slot if it stands for exactly one edge of the graph.
  struct Arrival {
    NodeId from;
    uint32_t slot;
    uint32_t next;
  };

  void build(const ir::Function& function);

  // In an order in which dominators come first.
  std::span<const NodeId> order() const { return order_; }
  const Node& node(NodeId id) const { return nodes_[id]; }
  const Arrival& arrival(uint32_t index) const { return arrivals_[index]; }
  size_t node_count() const { return nodes_.size(); }

  bool is_reachable(BlockId block) const { return blocks_[block].reachable; }
  bool sets_selector(Graph::Edge edge) const { return blocks_[edge.from].sets_selector[edge.side]; }
  // Whether each edge into the block's node is one of the graph's, so that its phis can stay phis.
  bool keeps_phis(BlockId block) const { return blocks_[block].keeps_phis; }
  // Tests add paths, on which a definition may no longer come before its use.
  bool has_tests() const { return has_tests_; }
  bool dominates(BlockId above, BlockId below) const {
    return node_graph_.dominates(blocks_[above].in_node_graph, blocks_[below].in_node_graph);
  }

 private:
  struct Block {
    bool reachable = false;
    bool placed = false;
    bool keeps_phis = false;
    std::array<bool, 2> sets_selector{};
    // Edges from outside its loop, if it is a header, and otherwise all.
    uint32_t entries = 0;
    // The latest loop that is left for it, directly or through a lone block, and one that is so left twice.
    BlockId loop_left = kNoBlock;
    BlockId joins_exits_of = kNoBlock;
    // The tree of what goes inside or after what. A loop owns its exits' targets, and its header the rest.
    BlockId first_child = kNoBlock;
    BlockId first_after_loop = kNoBlock;
    BlockId next_sibling = kNoBlock;
    NodeId node = kNoNode;
    BlockId in_node_graph = kEntryBlock;
  };

  struct Loop {
    BlockId header = kNoBlock;
    NodeId latch = kNoNode;
    NodeId merge = kNoNode;
    Vector<Graph::Edge> breaks;
  };

  // A run of tests behind one more that skips them all. The validator's time grows with the square of the
  // dominator tree's height, which a long flat list would make as great as deep nesting does.
  struct Batch {
    uint32_t size = 0;
    NodeId test = kNoNode;
    NodeId merge = kNoNode;
  };

  void place_all(int max_depth);
  void survey();

  // Each places code at the cursor, and returns the number of edges that fall out of its end.
  uint32_t place_sequence(BlockId first, bool as_loop_body, Loop& loop, int depth);
  uint32_t place_unit(BlockId block, bool as_loop_body, Loop& loop, int depth);
  uint32_t place_block(BlockId block, Loop& loop, int depth);
  uint32_t place_branch(BlockId block, Loop& loop, int depth);
  uint32_t route_breaks(const Loop& inner, Loop& outer);

  void place_body(BlockId block, bool with_phis);
  bool is_flat_loop(BlockId block, int depth) const;
  void place_flat_loop(const Loop& loop, Loop& outermost, int depth);
  // Whether any block from `first` to before `end` has a convergent operation.
  bool converges(BlockId first, BlockId end) const;
  // Returns the header's node, and leaves the cursor in the body.
  NodeId open_loop(const Loop& loop);
  void close_loop(NodeId head, const Loop& loop);
  void schedule(BlockId first_sibling);
  // Whether it only passes control from one block to another.
  bool is_lone(BlockId block) const;
  bool can_nest(Graph::Edge edge, const Loop& loop, int depth) const;
  // The node that an edge can jump straight to as a break or a continue, if any.
  NodeId shortcut(Graph::Edge edge, Loop& loop);
  void set_selector_from(size_t first_silent);
  void test(BlockId first, uint32_t count, NodeId if_selected, NodeId otherwise);
  // Starts a selection on the selector, and returns its merge.
  NodeId open_test(BlockId first, uint32_t count);
  void close(NodeId merge);
  // Makes room for a test of blocks below `end`.
  void join(Batch& batch, BlockId end);
  void close(Batch& batch);

  NodeId new_node();
  void move_to(NodeId node);
  void link(NodeId from, uint32_t side, NodeId to, uint32_t slot);
  void jump(NodeId to);

  const ir::Function* function_ = nullptr;
  const Graph* graph_ = nullptr;
  Vector<Block> blocks_;
  Vector<Node> nodes_;
  Vector<Arrival> arrivals_;
  Vector<NodeId> order_;
  Vector<BlockId> scheduled_;
  // The falling edges that have passed no test, and so need not set the selector yet.
  Vector<Graph::Edge> silent_;
  // The node that still lacks its exit, if control can get there, and the slot of the edge that it is on.
  NodeId cursor_ = kNoNode;
  uint32_t cursor_slot_ = kNoSlot;
  bool has_tests_ = false;
  int max_depth_ = 0;
  int deepest_ = 0;
  Graph node_graph_;
};

// Refuses with ErrorCode::Internal if the structure has a convergent operation in a loop that the graph has
// it outside of, or lets it run while an inner loop is unfinished.
void verify(const Structure& structure, const ir::Function& function);

}  // namespace shaderd
