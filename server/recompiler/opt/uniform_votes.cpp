#include "recompiler/opt/uniform_votes.h"

#include "recompiler/analysis/mask_algebra.h"
#include "recompiler/analysis/uniformity.h"
#include "recompiler/support/flat_map.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

class UniformVotes {
 public:
  explicit UniformVotes(ir::Function& function)
      : function_(function), graph_(function.graph()), uniformity_(function) {
    find_votes_taken();
  }

  void run() {
    Vector<std::pair<Value, Value>> settled;
    const uint32_t originals = function_.size();
    for (BlockId block = 0; block < graph_.size(); ++block) {
      for (const Value value : function_.body(block)) {
        if (value.id >= originals) continue;
        const ir::Inst inst = function_[value];
        const Value uniform = inst.op == Op::Any ? outcome_of(inst.args[0], block)
                              : inst.op == Op::ReadFirstLane && has_a_lane(inst.args[1], block)
                                  ? common_to(inst.args[1], inst.args[0])
                                  : Value{};
        if (uniform) settled.emplace_back(value, uniform);
      }
    }
    for (const auto& [value, uniform] : settled) function_.replace(value, uniform);
  }

 private:
  static constexpr uint32_t kNone = ~0U;
  static constexpr uint32_t kWithdrawn = ~1U;

  // A mask that the wave has branched on, and the innermost before it.
  struct Taken {
    Value mask;
    uint32_t outer = 0;
  };

  // Every wave has a covered pixel.
  void find_votes_taken() {
    const Vector<Value> covered = function_.find_all(Op::Covered);
    taken_ = {{}, {covered.empty() ? ir::kTrue : covered[0]}};
    innermost_.assign(graph_.size(), 1);
    for (BlockId block = 1; block < graph_.size(); ++block) {
      innermost_[block] = innermost_[graph_[block].dominator];
      const auto edges = graph_.predecessors(block);
      const Vote vote = vote_of(function_, edges[0].from);
      if (edges.size() != 1 || !vote.any || edges[0].side != vote.side_if_set) continue;
      taken_.push_back({vote.mask, innermost_[block]});
      innermost_[block] = static_cast<uint32_t>(taken_.size() - 1);
    }
  }

  bool lies_within(Value narrow, Literal wide) {
    return --steps_ > 0 && implies(function_, Literal(narrow), wide);
  }

  bool has_a_lane(Value mask, BlockId block) {
    if (has_taken(mask, block)) return true;
    if (function_[mask].op != Op::Phi) return false;
    const auto edges = graph_.predecessors(function_[mask].block);
    for (size_t slot = 0; slot < edges.size(); ++slot) {
      const Value arriving = function_.incoming(mask)[slot];
      const Vote vote = vote_of(function_, edges[slot].from);
      const bool is_voted = vote.mask == arriving && vote.side_if_set == edges[slot].side;
      if (arriving && arriving != mask && !is_voted && !has_taken(arriving, edges[slot].from)) return false;
    }
    return true;
  }

  bool has_taken(Value mask, BlockId block) {
    for (uint32_t at = innermost_[block]; at != 0 && steps_ > 0; at = taken_[at].outer) {
      if (lies_within(taken_[at].mask, Literal(mask))) return true;
    }
    return false;
  }

  // Looks for the EXEC that the mask was made under, among its own factors and the votes around it.
  Value outcome_of(Value mask, BlockId block) {
    Vector<Value> candidates{ir::kTrue, mask};
    for (size_t next = 1; next < std::min<size_t>(candidates.size(), budget::kMaskDepth); ++next) {
      const ir::Inst& inst = function_[candidates[next]];
      if (inst.op == Op::LogicalAnd) candidates.insert(candidates.end(), {inst.args[0], inst.args[1]});
    }
    for (uint32_t at = innermost_[block]; at != 0 && steps_ > 0; at = taken_[at].outer, --steps_)
      candidates.push_back(taken_[at].mask);
    for (const Value lanes : candidates) {
      if (!lies_within(mask, Literal(lanes)) || !has_a_lane(lanes, block)) continue;
      if (const Value outcome = common_to(lanes, mask)) return outcome;
    }
    return {};
  }

  // A uniform value that equals `value` in all of `lanes`, if one can be made.
  Value common_to(Value lanes, Value value, int depth = budget::kUniformDepth) {
    if (uniformity_.is_uniform(value)) return value;
    const uint64_t key = FlatMap::key(lanes.id, value.id);
    if (const uint32_t known = common_[key]; known != 0 && known != kWithdrawn)
      return known != kNone ? Value{known} : Value{};
    const Value common = depth > 0 && --steps_ > 0 ? make_common(lanes, value, depth - 1) : Value{};
    common_[key] = common ? common.id : kNone;
    if (common) found_.push_back(key);
    return common;
  }

  Value make_common(Value lanes, Value value, int depth) {
    ir::Inst inst = function_[value];
    if (inst.type == ir::Type::Bool && lies_within(lanes, Literal(value))) return ir::kTrue;
    if (inst.type == ir::Type::Bool && lies_within(lanes, ~Literal(value))) return ir::kFalse;
    if (inst.op == Op::Phi) return common_phi(lanes, value, depth);
    // A sample's gradients come from the rest of the quad too.
    const bool is_uniform_sample = inst.op == Op::ImageSample && uniformity_.is_uniform(inst.args[3]);
    if (inst.is(ir::kDivergent | ir::kReads | ir::kEffect) && !is_uniform_sample) return {};
    for (Value& operand : inst.args) {
      if (!operand) break;
      operand = common_to(lanes, operand, depth);
      if (!operand) return {};
      if (inst.op == Op::Select && function_.is_constant(inst.args[0]))
        return common_to(lanes, inst.args[inst.args[0] == ir::kTrue ? 1 : 2], depth);
    }
    return function_.insert_after(value, inst.op, inst.type, inst.args, inst.imm);
  }

  // A loop's phi is taken to have one, until an operand says otherwise.
  Value common_phi(Value lanes, Value phi, int depth) {
    const BlockId block = function_[phi].block;
    if (graph_.is_loop_header(block) && function_[lanes].block >= block) return {};
    const Value common = function_.add_phi(block, function_[phi].type);
    std::ranges::copy(function_.incoming(phi), function_.incoming(common).begin());
    common_[FlatMap::key(lanes.id, phi.id)] = common.id;
    const size_t assumed_from = found_.size();
    for (size_t slot = 0; slot < graph_[block].edge_count; ++slot) {
      const Value operand = function_.incoming(phi)[slot];
      const Value arriving = common_to(lanes, operand, depth);
      if (operand && !arriving) {
        for (; graph_.is_loop_header(block) && found_.size() > assumed_from; found_.pop_back())
          common_[found_.back()] = kWithdrawn;
        return {};
      }
      function_.incoming(common)[slot] = arriving;
    }
    return common;
  }

  ir::Function& function_;
  const Graph& graph_;
  const Uniformity uniformity_;
  Vector<Taken> taken_;
  Vector<uint32_t> innermost_;  // by block
  FlatMap common_;
  Vector<uint64_t> found_;  // the keys that have a value, in order
  int64_t steps_ = int64_t{budget::kUniformSteps} * function_.size();
};

}  // namespace

void settle_uniform_votes(ir::Function& function) { UniformVotes(function).run(); }

}  // namespace shaderd
