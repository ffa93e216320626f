#include "worker/validator/control_flow.h"

namespace shaderd::validator {
namespace {

using namespace spv;

// SPIR-V's limit is 1,023, by a count that can add a level for a continue construct.
constexpr size_t kDeepest = 500;

}  // namespace

ControlFlow::BlockIndex ControlFlow::read_function(Reader in) {
  const size_t earlier = blocks_.size();
  layout_.clear();
  open_ = {{.region = ++regions_}};
  do {
    require(in.next() == OpLabel, "a label");
    place(mention(in.operand()));
    read_block(in);
  } while (in.peek() != OpFunctionEnd);
  in.next();
  require(layout_.size() == blocks_.size() - earlier, "a block for each label");
  number_tree();
  return layout_[0];
}

ControlFlow::BlockIndex ControlFlow::block_of(Id label) {
  require(module_[label].role == Definition::Label, "a label");
  return module_[label].detail;
}

ControlFlow::BlockIndex ControlFlow::mention(Id label) {
  return module_[label].role == Definition::Label ? module_[label].detail : mention_first(label, Role::Plain);
}

ControlFlow::BlockIndex ControlFlow::mention_first(Id label, Role role) {
  blocks_.push_back({role});
  return module_.define(label, Definition::Label).detail = static_cast<BlockIndex>(blocks_.size() - 1);
}

void ControlFlow::place(BlockIndex index) {
  using enum Construct::Phase;
  Block& block = blocks_[index];
  Construct& top = open_.back();
  require(!block.placed, "each label once");
  if (layout_.empty()) {
    block.reachable = true;
  } else if (block.role == Role::Merge) {
    require(index == top.merge && (top.continue_target == kOutside || top.phase == Closed),
            "the innermost construct's merge");
    open_.pop_back();
  } else if (block.role == Role::Continue) {
    require(index == top.continue_target, "the innermost construct's continue target");
    top.phase = Continuing;
    top.within_continue = true;
    top.region = ++regions_;
  } else {
    require(block.region == top.region && top.phase != Closed,
            "a block within the construct that branches to it");
  }
  // No rule applies to the dominators of an unreachable block.
  if (!block.reachable) block.dominator = layout_.back();
  block.placed = true;
  attach_to_tree(block);
  layout_.push_back(index);
}

void ControlFlow::read_block(Reader& in) {
  for (uint32_t op = in.next();; in.rest(), op = in.next()) {
    const bool selects = op == OpSelectionMerge;
    if (selects || op == OpLoopMerge) {
      open(in, !selects);
      op = in.next();
      require(op == OpBranchConditional || (op == OpBranch && !selects),
              "a branch after a merge instruction");
    }
    switch (op) {
    case OpBranch: return branch(std::array{in.operand()}, false);
    case OpBranchConditional: in.operand(); return branch(std::array{in.operand(), in.operand()}, selects);
    case OpReturnValue: in.operand(); [[fallthrough]];
    case OpReturn:
    case OpKill:
    case OpUnreachable: return require(!open_.back().within_continue, "a path to the back edge");
    default: require(op != OpLabel && op != OpFunctionEnd, "a terminator");
    }
  }
}

void ControlFlow::open(Reader& in, bool is_loop) {
  const BlockIndex header = layout_.back();
  Construct construct{.header = header,
                      .merge = mention_first(in.operand(), Role::Merge),
                      .loop = is_loop ? open_.size() : open_.back().loop,
                      .region = ++regions_,
                      .within_continue = open_.back().within_continue};
  if (is_loop) {
    const Id target = in.operand();
    const bool is_one_block = module_[target].role == Definition::Label && block_of(target) == header;
    const Role role = blocks_[header].role;
    require(header != layout_[0] && (role == Role::Plain || (role == Role::Merge && !is_one_block)),
            "a header with no other role");
    construct.continue_target = is_one_block ? header : mention_first(target, Role::Continue);
    if (is_one_block) construct.phase = Construct::Phase::Continuing;
  }
  require(in.operand() <= 2, "at most a hint to flatten or unroll, or not to");
  require(open_.size() < kDeepest, "less nesting");
  open_.push_back(construct);
}

void ControlFlow::branch(std::span<const Id> labels, bool selects) {
  const BlockIndex from = layout_.back();
  bool exits = false, breaks_from_continue = false;
  for (size_t side = 0; side < labels.size(); ++side) {
    const BlockIndex target = mention(labels[side]);
    require(!has_edge(from, target), "two different targets");
    blocks_[from].successors[side] = target;
    exits |= add_edge(target);
    const Construct& loop = open_[open_.back().loop];
    breaks_from_continue |= target == loop.merge && loop.phase != Construct::Phase::Body;
  }
  const Construct& top = open_.back();
  require(labels.size() == 1 || selects || exits, "a merge for a branch that leaves no construct");
  const bool must_repeat = breaks_from_continue || (top.header == from && top.continue_target == from);
  require(!must_repeat || top.phase == Construct::Phase::Closed, "a back edge");
}

// Returns whether the edge leaves the blocks that lie directly in a construct.
bool ControlFlow::add_edge(BlockIndex index) {
  const BlockIndex from = layout_.back();
  Block& target = blocks_[index];
  Construct& top = open_.back();
  ++target.predecessors;
  if (target.placed) {
    require(index == top.header && top.phase == Construct::Phase::Continuing,
            "a back edge to the loop's header");
    top.phase = Construct::Phase::Closed;
    return true;
  }
  if (blocks_[from].reachable) {
    target.dominator = target.reachable ? common_dominator(target.dominator, from) : from;
    target.reachable = true;
  }
  if (target.role == Role::Plain) {
    require(target.predecessors == 1, "paths that join only at a merge or a continue target");
    target.region = top.region;
    return false;
  }
  const Construct& loop = open_[top.loop];
  require(index == top.merge || index == loop.merge || index == loop.continue_target, "a structured exit");
  return true;
}

void ControlFlow::attach_to_tree(Block& block) {
  const Block& parent = blocks_[block.dominator];
  const Block& far = blocks_[parent.skip];
  block.depth = parent.depth + 1;
  block.skip = parent.depth - far.depth == far.depth - blocks_[far.skip].depth ? far.skip : block.dominator;
}

ControlFlow::BlockIndex ControlFlow::common_dominator(BlockIndex first, BlockIndex second) const {
  while (first != second) {
    if (blocks_[first].depth < blocks_[second].depth) std::swap(first, second);
    const Block& deep = blocks_[first];
    const Block& other = blocks_[second];
    if (deep.depth > other.depth) {
      first = blocks_[deep.skip].depth >= other.depth ? deep.skip : deep.dominator;
    } else {
      const bool skips = deep.skip != other.skip;
      first = skips ? deep.skip : deep.dominator;
      second = skips ? other.skip : other.dominator;
    }
  }
  return first;
}

// Gives each subtree a run of numbers. A dominator is laid out before the blocks below it.
void ControlFlow::number_tree() {
  for (size_t at = layout_.size() - 1; at > 0; --at)
    blocks_[blocks_[layout_[at]].dominator].dominated += blocks_[layout_[at]].dominated;
  for (const BlockIndex index : layout_) {
    Block& block = blocks_[index];
    Block& parent = blocks_[block.dominator];
    block.preorder = parent.preorder + parent.numbered;
    parent.numbered += block.dominated;
  }
}

}  // namespace shaderd::validator
