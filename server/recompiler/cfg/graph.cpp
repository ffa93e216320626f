#include "recompiler/cfg/graph.h"

namespace shaderd {

const Graph& Graph::one_block() {
  static const Successors last{kNoBlock, kNoBlock};
  static const Graph graph({&last, 1});
  return graph;
}

Graph::Graph(std::span<const Successors> nodes) {
  search(nodes);
  // Inner headers finish first.
  for (const uint32_t node : postorder_) {
    if (visits_[node].back_edges != kNoBlock) find_loop(node);
  }
  number_blocks(nodes);
  link_predecessors();
  find_dominators();
  find_dominator_of_ends();
}

void Graph::link(uint32_t& list, uint32_t from) {
  links_.push_back({from, list});
  list = static_cast<uint32_t>(links_.size() - 1);
}

// Depth first. An edge to a node that is still open closes a loop.
void Graph::search(std::span<const Successors> nodes) {
  constexpr uint32_t kOpen = kNoBlock;
  visits_.assign(nodes.size(), Visit{});
  uint32_t seen = 0;
  const auto open = [&](uint32_t node) {
    visits_[node].preorder = seen++;
    visits_[node].last_descendant = kOpen;
    visits_[node].outermost = node;
    stack_.push_back(node << 2);  // the low bits count the successors tried
  };
  open(0);
  while (!stack_.empty()) {
    const uint32_t node = stack_.back() >> 2;
    const uint32_t side = stack_.back()++ & 3;
    if (side == 2 || nodes[node][side] == kNoBlock) {
      visits_[node].last_descendant = seen - 1;
      postorder_.push_back(node);
      stack_.pop_back();
      continue;
    }
    Visit& target = visits_[nodes[node][side]];
    const bool fresh = target.preorder == kNoBlock;
    link(!fresh && target.last_descendant == kOpen ? target.back_edges : target.entries, node);
    if (fresh) open(nodes[node][side]);
  }
}

uint32_t Graph::outermost(uint32_t node) {
  while (visits_[node].outermost != node) {
    node = visits_[node].outermost = visits_[visits_[node].outermost].outermost;
  }
  return node;
}

// Havlak, "Nesting of Reducible and Irreducible Loops".
void Graph::find_loop(uint32_t header) {
  Visit& loop = visits_[header];
  const auto gather = [&](uint32_t list) {
    for (; list != kNoBlock; list = links_[list].next) {
      const uint32_t node = outermost(links_[list].from);
      Visit& member = visits_[node];
      if (node == header) continue;
      if (member.preorder < loop.preorder || member.preorder > loop.last_descendant) {
        loop.irreducible = true;
        link(loop.entries, node);
        continue;
      }
      member.loop = member.outermost = header;
      loop.size += member.size;
      stack_.push_back(node);
    }
  };
  gather(loop.back_edges);
  while (!stack_.empty()) {
    const uint32_t node = stack_.back();
    stack_.pop_back();
    gather(visits_[node].entries);
  }
}

void Graph::number_blocks(std::span<const Successors> nodes) {
  blocks_.assign(postorder_.size(), Block{});
  nodes_.resize(postorder_.size());
  BlockId next_outside_loops = 0;
  for (auto node = postorder_.rbegin(); node != postorder_.rend(); ++node) {
    Visit& visit = visits_[*node];
    BlockId& next_free = visit.loop == kNoBlock ? next_outside_loops : visits_[visit.loop].next_free;
    visit.block = next_free;
    visit.next_free = next_free + 1;
    next_free += visit.size;
    nodes_[visit.block] = *node;

    Block& block = blocks_[visit.block];
    block.loop = visit.loop == kNoBlock ? kNoBlock : visits_[visit.loop].block;
    if (visit.back_edges == kNoBlock) continue;
    block.outer_loop = block.loop;
    block.loop = visit.block;
    block.loop_end = visit.block + visit.size;
    block.irreducible = visit.irreducible;
  }
  for (BlockId id = 0; id < size(); ++id) {
    for (int side = 0; side < 2 && nodes[nodes_[id]][side] != kNoBlock; ++side) {
      blocks_[id].successors[side] = block_of(nodes[nodes_[id]][side]);
    }
  }
}

void Graph::link_predecessors() {
  const auto for_each_edge = [&](auto visit) {
    for (BlockId id = 0; id < size(); ++id) {
      for (uint32_t side = 0; side < 2 && blocks_[id].successors[side] != kNoBlock; ++side) {
        visit(Edge{id, side}, blocks_[blocks_[id].successors[side]]);
      }
    }
  };
  for_each_edge([&](Edge edge, Block& target) { blocks_[edge.from].slots[edge.side] = target.edge_count++; });
  uint32_t total = 0;
  for (Block& block : blocks_) {
    block.first_edge = total;
    total += block.edge_count;
  }
  edges_.resize(total);
  for_each_edge([&](Edge edge, Block& target) {
    edges_[target.first_edge + blocks_[edge.from].slots[edge.side]] = edge;
  });
}

// Cooper, Harvey and Kennedy, "A Simple, Fast Dominance Algorithm". One pass settles a reducible graph.
void Graph::find_dominators() {
  bool irreducible = false;
  blocks_[kEntryBlock].dominator = kEntryBlock;
  for (bool changed = true; changed; changed &= irreducible) {
    changed = false;
    for (BlockId id = 1; id < size(); ++id) {
      irreducible |= blocks_[id].irreducible;
      const auto edges = predecessors(id);
      BlockId common = kNoBlock;
      // Latest first, so that a long chain of predecessors is climbed once.
      for (auto edge = edges.rbegin(); edge != edges.rend(); ++edge) {
        BlockId other = edge->from;
        if (blocks_[other].dominator == kNoBlock) continue;
        if (common == kNoBlock) common = other;
        while (common != other) {
          BlockId& later = common > other ? common : other;
          later = blocks_[later].dominator;
        }
      }
      changed |= blocks_[id].dominator != common;
      blocks_[id].dominator = common;
    }
  }

  for (BlockId id = size(); id-- > 0;) {
    ++blocks_[id].subtree_size;
    if (id != kEntryBlock) blocks_[blocks_[id].dominator].subtree_size += blocks_[id].subtree_size;
  }
  stack_.assign(size(), 1);  // how much of each subtree has been handed out
  for (BlockId id = 1; id < size(); ++id) {
    const BlockId parent = blocks_[id].dominator;
    blocks_[id].subtree_begin = blocks_[parent].subtree_begin + stack_[parent];
    stack_[parent] += blocks_[id].subtree_size;
  }
}

void Graph::find_dominator_of_ends() {
  dominator_of_ends_ = size() - 1;
  for (BlockId end = 0; end < size(); ++end) {
    if (blocks_[end].successors[0] != kNoBlock) continue;
    while (!dominates(dominator_of_ends_, end)) dominator_of_ends_ = blocks_[dominator_of_ends_].dominator;
  }
}

}  // namespace shaderd
