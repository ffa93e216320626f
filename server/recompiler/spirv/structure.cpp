#include "recompiler/spirv/structure.h"

#include <algorithm>
#include <utility>

#include "recompiler/support/refusal.h"

namespace shaderd {
namespace {

// Drivers keep a stack of masks. lavapipe's has 80, and the writer adds a few levels of its own.
constexpr int kFullDepth = 72;
// For code that has to go flat somewhere. The validator's time grows with the square of the depth.
constexpr int kCutDepth = 28;
constexpr uint32_t kTestsPerBatch = 48;

}  // namespace

void Structure::build(const ir::Function& function) {
  function_ = &function;
  graph_ = &function.graph();
  place_all(kFullDepth);
  if (deepest_ + 1 >= kFullDepth) place_all(kCutDepth);

  for (const Node& node : nodes_) {
    if (node.phis == kNoBlock) continue;
    bool exact = node.arrivals != kNoNode;
    for (uint32_t at = node.arrivals; at != kNoNode; at = arrivals_[at].next)
      exact &= arrivals_[at].slot != kNoSlot;
    blocks_[node.phis].keeps_phis = exact;
  }
  if (!has_tests_) return;
  Vector<Successors> successors;
  for (const Node& node : nodes_) successors.push_back(node.targets);
  node_graph_ = Graph(successors);
  for (Block& block : blocks_) {
    if (block.node != kNoNode) block.in_node_graph = node_graph_.block_of(block.node);
  }
}

void Structure::place_all(int max_depth) {
  max_depth_ = max_depth;
  deepest_ = 0;
  nodes_.clear();
  arrivals_.clear();
  order_.clear();
  scheduled_.clear();
  silent_.clear();
  has_tests_ = false;
  survey();

  move_to(new_node());
  Loop outermost;
  place_sequence(kEntryBlock, false, outermost, 0);
}

void Structure::survey() {
  const Graph& graph = *graph_;
  blocks_.assign(graph.size(), Block{});
  blocks_[kEntryBlock].reachable = true;
  for (scheduled_.push_back(kEntryBlock); !scheduled_.empty();) {
    const BlockId from = scheduled_.back();
    scheduled_.pop_back();
    function_->for_each_exit(from, [&](Graph::Edge /*edge*/, BlockId target) {
      if (!std::exchange(blocks_[target].reachable, true)) scheduled_.push_back(target);
      // An edge into a loop counts for the outermost one that it enters.
      BlockId unit = target;
      for (BlockId loop = graph[target].loop; !graph.loop_contains(loop, from); loop = graph[loop].outer_loop)
        unit = loop;
      if (target > from) ++blocks_[unit].entries;
      const BlockId left = graph[from].loop;
      if (graph.loop_contains(left, target)) return;
      Block& after = blocks_[is_lone(target) ? graph[target].successors[0] : target];
      if (std::exchange(after.loop_left, left) == left) after.joins_exits_of = left;
    });
  }

  for (BlockId block = 1; block < graph.size(); ++block) {
    // A block that its loop's header does not dominate is in a flat loop, which needs no tree.
    const BlockId around = graph.is_loop_header(block) ? graph[block].outer_loop : graph[block].loop;
    if (blocks_[block].entries == 0 || !graph.loop_contains(around, graph[block].dominator)) continue;
    BlockId* list = &blocks_[graph[block].dominator].first_child;
    for (BlockId loop = graph[graph[block].dominator].loop; !graph.loop_contains(loop, block);
         loop = graph[loop].outer_loop) {
      list = &blocks_[loop].first_after_loop;
    }
    blocks_[block].next_sibling = std::exchange(*list, block);
  }
}

// Lists run from the last block to the first, which leaves the first on top.
void Structure::schedule(BlockId first_sibling) {
  for (BlockId block = first_sibling; block != kNoBlock; block = blocks_[block].next_sibling) {
    if (!blocks_[block].placed) scheduled_.push_back(block);
  }
}

uint32_t Structure::place_sequence(BlockId first, bool as_loop_body, Loop& loop, int depth) {
  deepest_ = std::max(deepest_, depth);
  const size_t outer_units = scheduled_.size();
  const size_t outer_edges = silent_.size();
  uint32_t falling = place_unit(first, as_loop_body, loop, depth);
  Batch batch;
  while (scheduled_.size() > outer_units) {
    const BlockId block = scheduled_.back();
    scheduled_.pop_back();
    if (blocks_[block].placed) continue;
    const bool flat = is_flat_loop(block, depth);
    falling -= blocks_[block].entries;
    if (falling != 0 || flat) set_selector_from(outer_edges);
    silent_.resize(outer_edges);
    if (falling == 0) {
      close(batch);
      falling = place_unit(block, false, loop, depth);
      continue;
    }
    if (depth >= max_depth_) join(batch, flat ? (*graph_)[block].loop_end : block + 1);
    const NodeId merge = open_test(block, flat ? (*graph_)[block].loop_end - block : 1);
    falling += depth < max_depth_ ? place_sequence(block, false, loop, depth + 1)
                                  : place_unit(block, false, loop, depth);
    close(merge);
  }
  close(batch);
  return falling;
}

uint32_t Structure::place_unit(BlockId block, bool as_loop_body, Loop& loop, int depth) {
  blocks_[block].placed = true;
  if (as_loop_body || !graph_->is_loop_header(block)) return place_block(block, loop, depth);
  Loop inner{.header = block, .latch = new_node(), .merge = new_node()};
  const NodeId head = open_loop(inner);
  if (is_flat_loop(block, depth)) {
    place_flat_loop(inner, inner, depth + 1);
  } else {
    nodes_[head].phis = block;
    place_sequence(block, true, inner, depth + 1);
  }
  close_loop(head, inner);
  schedule(blocks_[block].first_after_loop);
  return route_breaks(inner, loop);
}

bool Structure::is_flat_loop(BlockId block, int depth) const {
  return graph_->is_loop_header(block) && ((*graph_)[block].irreducible || depth >= max_depth_);
}

// SPIR-V leaves one loop at a time, so an edge that leaves two breaks again here.
uint32_t Structure::route_breaks(const Loop& inner, Loop& outer) {
  const size_t first = silent_.size();
  bool breaks = false;
  bool continues = false;
  for (const Graph::Edge edge : inner.breaks) {
    const NodeId direct = shortcut(edge, outer);
    if (direct == kNoNode) {
      silent_.push_back(edge);
    } else {
      (direct == outer.latch ? continues : breaks) = true;
    }
  }
  const auto falling = static_cast<uint32_t>(silent_.size() - first);
  if (int{breaks} + int{continues} + int{falling != 0} > 1) {
    for (const Graph::Edge edge : inner.breaks) blocks_[edge.from].sets_selector[edge.side] = true;
  }
  if (breaks && (continues || falling != 0)) {
    const NodeId staying = new_node();
    test(outer.header, (*graph_)[outer.header].loop_end - outer.header, staying, outer.merge);
    move_to(staying);
  }
  if (continues && falling != 0) {
    const NodeId rest = new_node();
    test(outer.header, 1, outer.latch, rest);
    move_to(rest);
  }
  if (falling == 0 && (breaks || continues)) jump(continues ? outer.latch : outer.merge);
  return falling;
}

uint32_t Structure::place_block(BlockId block, Loop& loop, int depth) {
  place_body(block, block != loop.header);
  schedule(blocks_[block].first_child);
  const Graph::Edge edge{block, function_->can_take({block, 0}) ? 0U : 1U};
  if (edge.side == 0 && function_->can_take({block, 1})) return place_branch(block, loop, depth);
  if (!function_->can_take(edge)) {
    nodes_[std::exchange(cursor_, kNoNode)].exit = Exit::Return;
    return 0;
  }
  cursor_slot_ = (*graph_)[block].slots[edge.side];
  if (const NodeId direct = shortcut(edge, loop); direct != kNoNode) {
    jump(direct);
    return 0;
  }
  silent_.push_back(edge);
  return 1;
}

bool Structure::is_lone(BlockId block) const {
  const Graph::Block& about = (*graph_)[block];
  return about.edge_count == 1 && about.subtree_size == 1 && about.successors[0] != kNoBlock &&
         !about.branches();
}

// A target with no other way in can go in an arm. So can a lone block on the way out of a loop, if that
// brings the loop's exits together, and it need not wait for those that leave later. Any other is better run
// once. In an arm, lavapipe spoils its uniform values for all if helper invocations are the last to leave.
bool Structure::can_nest(Graph::Edge edge, const Loop& loop, int depth) const {
  const Graph& graph = *graph_;
  const BlockId target = graph_->target(edge);
  if (depth + 1 >= max_depth_ || target <= edge.from || graph[target].dominator != edge.from ||
      blocks_[target].entries != 1)
    return false;
  const BlockId around = graph.is_loop_header(target) ? graph[target].outer_loop : graph[target].loop;
  if (graph[target].irreducible || !graph.loop_contains(around, edge.from)) return false;
  if (graph.loop_contains(loop.header, target)) return true;
  return is_lone(target) && blocks_[graph[target].successors[0]].joins_exits_of == loop.header &&
         !converges(target, target + 1);
}

uint32_t Structure::place_branch(BlockId block, Loop& loop, int depth) {
  const Graph::Block& about = (*graph_)[block];
  const NodeId head = cursor_;
  std::array<bool, 2> nested{};
  std::array<NodeId, 2> direct{kNoNode, kNoNode};
  for (uint32_t side = 0; side < 2; ++side) {
    nested[side] = can_nest({block, side}, loop, depth);
    if (!nested[side]) direct[side] = shortcut({block, side}, loop);
  }

  // Both edges go the same way, and the selector tells them apart later.
  if (!nested[0] && !nested[1] && direct[0] == direct[1]) {
    cursor_slot_ = kNoSlot;
    if (direct[0] != kNoNode) {
      jump(direct[0]);
      return 0;
    }
    silent_.insert(silent_.end(), {{block, 0}, {block, 1}});
    return 2;
  }

  // The smaller arm goes first. If nothing falls out of it, the other follows at this depth.
  const auto weight = [&](uint32_t side) {
    if (direct[side] != kNoNode) return 0U;
    if (!graph_->loop_contains(loop.header, about.successors[side])) return 1U;
    return nested[side] ? 1 + (*graph_)[about.successors[side]].subtree_size : ~0U;
  };
  const uint32_t first = weight(0) <= weight(1) ? 0 : 1;
  const NodeId merge = direct[0] != kNoNode && direct[1] != kNoNode ? kNoNode : new_node();
  nodes_[head].exit = Exit::Branch;
  uint32_t falling = 0;
  NodeId after_merge = kNoNode;
  for (const uint32_t side : {first, 1 - first}) {
    const BlockId target = about.successors[side];
    const bool can_follow = side != first && falling == 0 && graph_->loop_contains(loop.header, target);
    if (direct[side] != kNoNode) {
      // The other arm breaks, so this edge goes by the merge, which nothing else would reach.
      if (nested[1 - side] && !graph_->loop_contains(loop.header, about.successors[1 - side]))
        after_merge = direct[side];
      link(head, side, after_merge != kNoNode ? merge : direct[side], about.slots[side]);
    } else if (nested[side] && !can_follow) {
      nodes_[head].merge = merge;
      const NodeId arm = new_node();
      link(head, side, arm, about.slots[side]);
      move_to(arm);
      falling += place_sequence(target, false, loop, depth + 1);
      jump(merge);
    } else {
      link(head, side, merge, about.slots[side]);
      silent_.push_back({block, side});
      ++falling;
    }
  }
  cursor_ = kNoNode;
  if (merge != kNoNode) move_to(merge);
  if (after_merge != kNoNode) jump(after_merge);
  return falling;
}

Structure::NodeId Structure::shortcut(Graph::Edge edge, Loop& loop) {
  const BlockId target = graph_->target(edge);
  if (target == loop.header) return loop.latch;
  if (graph_->loop_contains(loop.header, target)) return kNoNode;
  loop.breaks.push_back(edge);
  return loop.merge;
}

Structure::NodeId Structure::open_loop(const Loop& loop) {
  const NodeId head = new_node();
  const NodeId body = new_node();
  jump(head);
  move_to(head);
  nodes_[head].merge = loop.merge;
  nodes_[head].latch = loop.latch;
  nodes_[head].loop = loop.header;
  jump(body);
  move_to(body);
  return head;
}

void Structure::close_loop(NodeId head, const Loop& loop) {
  move_to(loop.latch);
  nodes_[loop.latch].exit = Exit::Jump;
  link(loop.latch, 0, head, cursor_slot_);
  move_to(loop.merge);
}

bool Structure::converges(BlockId first, BlockId end) const {
  for (BlockId block = first; block < end; ++block) {
    for (const ir::Value value : function_->body(block)) {
      if ((*function_)[value].is(ir::kConvergent)) return true;
    }
  }
  return false;
}

// An inner loop's back edge takes a trip of the flat loop, which would let other invocations run ahead to a
// convergent operation. Then the inner loop is a flat loop of its own.
void Structure::place_flat_loop(const Loop& loop, Loop& outermost, int depth) {
  const BlockId end = (*graph_)[loop.header].loop_end;
  const bool keeps_loops = converges(loop.header, end);
  Batch batch;
  for (BlockId block = loop.header; block < end; ++block) {
    const bool nests = keeps_loops && block != loop.header && graph_->is_loop_header(block);
    if (!nests && !blocks_[block].reachable) continue;
    const BlockId next = nests ? (*graph_)[block].loop_end : block + 1;
    if (end - loop.header > kTestsPerBatch) join(batch, next);
    const NodeId merge = open_test(block, next - block);
    if (nests) {
      if (depth + 3 >= kFullDepth)
        refuse(ErrorCode::LimitExceeded, "a barrier or a derivative lies in loops that nest too deep");
      const Loop inner{.header = block, .latch = new_node(), .merge = new_node()};
      const NodeId head = open_loop(inner);
      place_flat_loop(inner, outermost, depth + (batch.size != 0 ? 3 : 2));
      close_loop(head, inner);
      close(merge);
      block = next - 1;
      continue;
    }
    place_body(block, true);
    function_->for_each_exit(block, [&](Graph::Edge edge, BlockId target) {
      blocks_[block].sets_selector[edge.side] = true;
      if (!graph_->loop_contains(outermost.header, target)) outermost.breaks.push_back(edge);
    });
    close(merge);
  }
  close(batch);
  test(loop.header, end - loop.header, loop.latch, loop.merge);
}

void Structure::place_body(BlockId block, bool with_phis) {
  if (nodes_[cursor_].body != kNoBlock) {
    const NodeId next = new_node();
    jump(next);
    move_to(next);
  }
  nodes_[cursor_].body = block;
  nodes_[cursor_].phis = with_phis ? block : kNoBlock;
  blocks_[block].node = cursor_;
}

void Structure::set_selector_from(size_t first_silent) {
  for (size_t at = first_silent; at < silent_.size(); ++at)
    blocks_[silent_[at].from].sets_selector[silent_[at].side] = true;
}

void Structure::test(BlockId first, uint32_t count, NodeId if_selected, NodeId otherwise) {
  has_tests_ = true;
  Node& node = nodes_[cursor_];
  node.exit = Exit::Test;
  node.first_selected = first;
  node.selected = count;
  link(cursor_, 0, if_selected, kNoSlot);
  link(cursor_, 1, otherwise, kNoSlot);
}

Structure::NodeId Structure::open_test(BlockId first, uint32_t count) {
  const NodeId selected = new_node();
  const NodeId merge = new_node();
  nodes_[cursor_].merge = merge;
  test(first, count, selected, merge);
  move_to(selected);
  return merge;
}

void Structure::join(Batch& batch, BlockId end) {
  if (batch.size == kTestsPerBatch) close(batch);
  if (batch.size++ == 0) {
    batch.test = cursor_;
    batch.merge = open_test(kEntryBlock, end);
  }
  nodes_[batch.test].selected = std::max(nodes_[batch.test].selected, end);
}

void Structure::close(Batch& batch) {
  if (std::exchange(batch.size, 0) != 0) close(batch.merge);
}

void Structure::close(NodeId merge) {
  jump(merge);
  move_to(merge);
}

Structure::NodeId Structure::new_node() {
  nodes_.emplace_back();
  return static_cast<NodeId>(nodes_.size() - 1);
}

void Structure::move_to(NodeId node) {
  order_.push_back(node);
  const uint32_t first = nodes_[node].arrivals;
  cursor_ = first != kNoNode || node == 0 ? node : kNoNode;
  cursor_slot_ = first != kNoNode && arrivals_[first].next == kNoNode ? arrivals_[first].slot : kNoSlot;
}

void Structure::link(NodeId from, uint32_t side, NodeId to, uint32_t slot) {
  nodes_[from].targets[side] = to;
  arrivals_.push_back({from, slot, nodes_[to].arrivals});
  nodes_[to].arrivals = static_cast<uint32_t>(arrivals_.size() - 1);
}

void Structure::jump(NodeId to) {
  if (cursor_ == kNoNode) return;
  nodes_[cursor_].exit = Exit::Jump;
  link(std::exchange(cursor_, kNoNode), 0, to, cursor_slot_);
}

}  // namespace shaderd
