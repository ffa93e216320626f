#include "recompiler/plan/plan_builder.h"

#include <algorithm>

#include "recompiler/support/refusal.h"

namespace shaderd {
namespace {

// One read of a few unwanted dwords costs less than two calls to the emulator.
constexpr uint32_t kMaxGapBytes = 64;

// Calls `visit` on each place where a plan names a node, but for the words of its sources.
template <typename Visit>
void for_each_common_use(Plan& plan, Visit visit) {
  for (PlanResource& resource : plan.resources) {
    visit(resource.reached);
    for (NodeId& word : resource.words) visit(word);
  }
  for (TableSource& source : plan.sources) {
    visit(source.first);
    visit(source.limit);
  }
  for (NodeId& constant : plan.constants) visit(constant);
  for (PlanGuard& guard : plan.guards) visit(guard.node);
}

}  // namespace

PlanBuilder::PlanBuilder() {
  terms_.reserve(128);
  constant(0);
  constant(1);
}

Term PlanBuilder::intern(const Entry& entry) {
  uint64_t key = FlatMap::key(static_cast<uint32_t>(entry.op), entry.imm);
  for (const Term operand : entry.operands) key = key * 1000003 + operand;
  for (;; ++key) {
    uint32_t& number = numbers_[key];
    if (number == 0) {
      Entry added = entry;
      uint32_t cost = entry.op == PlanOp::Constant ? 0 : 1;
      added.keyed = entry.op == PlanOp::Key;
      for (const Term operand : entry.operands) {
        if (operand == kZeroTerm) continue;
        cost += terms_[operand].cost;
        added.keyed |= terms_[operand].keyed;
        added.loads_by_key |= terms_[operand].loads_by_key;
      }
      added.loads_by_key |= added.keyed && entry.op == PlanOp::Continued;
      added.cost = static_cast<uint8_t>(std::min(cost, 255U));
      terms_.push_back(added);
      number = static_cast<uint32_t>(terms_.size());
      return number - 1;
    }
    const Entry& known = terms_[number - 1];
    if (known.op == entry.op && known.imm == entry.imm && known.operands == entry.operands) return number - 1;
  }
}

// Enough for the paths that part at a branch to add up again where they join. Returns ~0 for no change.
Term PlanBuilder::simplify_logic(PlanOp op, Term x, Term y) const {
  const bool is_or = op == PlanOp::LogicalOr;
  const auto negates = [&](Term p, Term q) {
    return terms_[p].op == PlanOp::LogicalNot && terms_[p].operands[0] == q;
  };
  const auto narrows = [&](Term p, Term q) {
    return terms_[p].op == PlanOp::LogicalAnd && terms_[p].operands[0] == q;
  };
  if (x == y) return x;
  for (const auto& [p, q] : {std::pair(x, y), std::pair(y, x)}) {
    if (p == (is_or ? kZeroTerm : kOneTerm)) return q;
    if (p == (is_or ? kOneTerm : kZeroTerm)) return p;
    if (negates(p, q)) return is_or ? kOneTerm : kZeroTerm;
    if (narrows(p, q)) return is_or ? q : p;
    const Term shared = terms_[p].operands[0];
    if (is_or && narrows(p, shared) && narrows(q, shared) &&
        negates(terms_[p].operands[1], terms_[q].operands[1]))
      return shared;
  }
  return ~Term{0};
}

Term PlanBuilder::apply(PlanOp op, Term x, Term y, Term z, Term w) {
  const auto left = constant_of(x);
  const auto right = constant_of(y);
  switch (op) {
  case PlanOp::LogicalAnd:
  case PlanOp::LogicalOr:
    if (const Term simpler = simplify_logic(op, x, y); simpler != ~Term{0}) return simpler;
    break;
  case PlanOp::LogicalNot:
    if (left) return constant(*left == 0);
    break;
  case PlanOp::Add:
    if (left) return right ? constant(*left + *right) : apply(op, y, x);
    if (y == kZeroTerm) return x;
    if (const Entry sum = terms_[x]; right && sum.op == op && constant_of(sum.operands[1]))
      return apply(op, sum.operands[0], constant(*right + *constant_of(sum.operands[1])));
    break;
  case PlanOp::Mul:
    if (left && right) return constant(*left * *right);
    if (y == kOneTerm) return x;
    break;
  default: break;
  }
  return intern({op, 0, {x, y, z, w}});
}

Term PlanBuilder::load(const Address& address, Reach reach) {
  Term offset = address.offset;
  uint32_t displacement = address.displacement;
  if (const Entry& sum = terms_[offset]; sum.op == PlanOp::Constant && sum.imm <= ~displacement) {
    displacement += sum.imm & ~3U;
    offset = kZeroTerm;
  } else if (address.buffer_size && sum.op == PlanOp::Add &&
             constant_of(sum.operands[1]).value_or(1) % 4 == 0) {
    displacement = *constant_of(sum.operands[1]);
    offset = sum.operands[0];
  }
  const PlanOp op = address.buffer_size ? PlanOp::BufferLoad : PlanOp::Load;
  const Term base = intern({PlanOp::Continued,
                            static_cast<uint32_t>(op),
                            {address.low, address.high, offset, address.buffer_size.value_or(kZeroTerm)}});
  if (terms_[base].keyed) reach = {};
  const Term term = intern({op, displacement, {base}, reach});

  // A load that two paths share is tried on every draw, since either path may depend on it.
  Reach& known = terms_[term].reach;
  const auto always = [](Reach some) { return some.may == kOneTerm && some.certain; };
  known = known.may == reach.may ? Reach{known.may, known.certain || reach.certain}
                                 : Reach{kOneTerm, always(known) || always(reach)};
  return term;
}

void PlanBuilder::list(Term root) {
  const auto add = [&](Term term) {
    if (!std::exchange(terms_[term].listed, true)) listed_.push_back(term);
  };
  size_t next = listed_.size();
  add(root);
  for (; next < listed_.size(); ++next) {
    const Entry& entry = terms_[listed_[next]];
    std::for_each(entry.operands.begin(), entry.operands.end(), add);
    add(entry.reach.may);
  }
}

void PlanBuilder::merge_loads(std::span<const Term> terms) {
  members_.clear();
  std::copy_if(terms.begin(), terms.end(), std::back_inserter(members_),
               [&](Term term) { return is_load(term); });
  const auto group = [&](Term term) { return std::pair(terms_[term].operands[0], terms_[term].reach.may); };
  std::sort(members_.begin(), members_.end(), [&](Term x, Term y) {
    return std::pair(group(x), terms_[x].imm) < std::pair(group(y), terms_[y].imm);
  });
  for (uint32_t begin = 0, end = 0; begin < members_.size(); begin = end) {
    const auto joins = [&](Term term, Term previous) {
      return group(term) == group(previous) && terms_[term].imm - terms_[previous].imm <= kMaxGapBytes &&
             terms_[term].imm - terms_[members_[begin]].imm < 4 * PlanNode::kMaxLoadWords;
    };
    for (++end; end < members_.size() && joins(members_[end], members_[end - 1]);) ++end;
    for (uint32_t i = begin; i < end; ++i) terms_[members_[i]].run = {begin, end};
  }
}

void PlanBuilder::emit_load(const Entry& load, Plan& plan) {
  const auto start = static_cast<NodeId>(plan.nodes.size());
  const uint32_t first = terms_[members_[load.run.begin]].imm;
  const uint32_t words = (terms_[members_[load.run.end - 1]].imm - first) / 4 + 1;
  const auto part = [&](int index) { return terms_[terms_[load.operands[0]].operands[index]].node; };
  plan.nodes.push_back({.op = load.op,
                        .words = static_cast<uint16_t>(words),
                        .imm = first,
                        .operands = {part(0), part(1), part(2), terms_[load.reach.may].node, part(3)}});
  plan.nodes.resize(start + words, {.op = PlanOp::Continued});
  for (uint32_t i = load.run.begin; i < load.run.end; ++i) {
    Entry& member = terms_[members_[i]];
    member.node = start + (member.imm - first) / 4;
    plan.nodes[member.node].flags = PlanNode::kWanted | (member.reach.certain ? PlanNode::kCertain : 0);
  }
}

// `terms` are in ascending order, so operands come first.
void PlanBuilder::emit(std::span<const Term> terms, Plan& plan) {
  merge_loads(terms);
  for (const Term term : terms) {
    Entry& entry = terms_[term];
    if (entry.node != 0 || entry.op == PlanOp::Continued) continue;
    if (is_load(term)) {
      emit_load(entry, plan);
      continue;
    }
    PlanNode node{.op = entry.op, .imm = entry.imm};
    for (size_t i = 0; i < entry.operands.size(); ++i) node.operands[i] = terms_[entry.operands[i]].node;
    entry.node = static_cast<NodeId>(plan.nodes.size());
    plan.nodes.push_back(node);
  }
}

void PlanBuilder::emit_source(TableSource& source, Plan& plan) {
  listed_.clear();
  list(input(PlanOp::Key));
  for (const Term word : source.words) list(word);
  std::sort(listed_.begin(), listed_.end());
  source.begin = static_cast<NodeId>(plan.nodes.size());
  emit(listed_, plan);
  source.end = static_cast<NodeId>(plan.nodes.size());
  if (source.end - source.begin > TableSource::kMaxNodes)
    refuse(ErrorCode::LimitExceeded, "a table's record takes more than {} steps to find",
           TableSource::kMaxNodes);
  for (NodeId& word : source.words) word = terms_[word].node;
  for (const Term term : listed_) {
    terms_[term].listed = false;
    terms_[term].node = 0;
  }
}

void PlanBuilder::finish(Plan& plan) {
  listed_.clear();
  list(kZeroTerm);
  list(kOneTerm);
  for_each_common_use(plan, [&](Term term) { list(term); });
  for (const TableSource& source : plan.sources) {
    for (const Term word : source.words) list(word);
  }
  // What depends on a key is made again for each source.
  for (const Term term : listed_) terms_[term].listed = !terms_[term].keyed;
  std::erase_if(listed_, [&](Term term) { return terms_[term].keyed; });
  std::sort(listed_.begin(), listed_.end());

  plan.nodes.clear();
  emit(listed_, plan);
  for_each_common_use(plan, [&](NodeId& use) { use = terms_[use].node; });
  for (TableSource& source : plan.sources) emit_source(source, plan);
}

}  // namespace shaderd
