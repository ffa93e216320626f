#include "recompiler/lower/lanes/expand.h"

#include "recompiler/analysis/lane_patterns.h"
#include "recompiler/analysis/missing_lanes.h"
#include "recompiler/analysis/uniformity.h"
#include "recompiler/ir/evaluate.h"
#include "recompiler/ir/rewriter.h"
#include "recompiler/lower/lanes/folds.h"
#include "recompiler/lower/lanes/helper_writes.h"
#include "recompiler/lower/lanes/host_wave.h"
#include "recompiler/lower/lanes/quads.h"
#include "recompiler/lower/lanes/thread_id.h"

namespace shaderd {
namespace {

using ir::Op;
using ir::Value;

// Vulkan allows subgroups of one.
constexpr uint32_t kMostCopies = 64;

class LaneExpander : public ir::Rewriter<LaneExpander> {
 public:
  LaneExpander(const ir::Function& from, const ir::LiveValues& live, const Uniformity& uniformity,
               const VariantContext& context, bool helpers_write, ir::Builder& builder)
      : Rewriter(from, live, builder, context.lanes_per_invocation),
        uniformity_(uniformity),
        shader_(context.shader),
        partial_(context.variant.wave_model == WaveModel::Partial),
        copies_(context.lanes_per_invocation),
        host_(b_, context),
        width_(host_.width()),
        position_(host_.position()) {
    if (helpers_write) helper_.emplace(from, MissingLane::Kind::Helper);
    if (copies_ == 1 && host_.in_wave() == ir::kTrue && !from.find_all(Op::LocalAny).empty()) {
      facts_.emplace().find(from, from.find_all([](const ir::Inst& inst) {
        return inst.op == Op::Any || is_true_in_lone_lane(inst);
      }));
    }
    // Made in the entry block, so that every use shares them.
    for (uint32_t copy = 0; copy < copies_; ++copy) {
      lanes_[copy] = b_.add(position_, copy * width_);
      lane_bits_[copy] = b_.shl(1, b_.bit_and(b_.add(position_, copy * width_ % 32), 31));
    }
  }

  Value operand(Value value, uint32_t copy = 0) {
    if (!facts_ || !value) return Rewriter::operand(value, copy);
    const Literal literal = facts_->at(value, b_.block());
    const Value root = Rewriter::operand(literal.root());
    return literal.negated() ? b_.logical_not(root) : root;
  }

  uint32_t distinct_copies(Value value) const { return uniformity_.is_uniform(value) ? 1 : copies_; }

  void rewrite(Value value) {
    if (from_[value].op == Op::Reduce || from_[value].op == Op::Scan) return fold(value);
    const uint32_t distinct = distinct_copies(value);
    for (uint32_t copy = 0; copy < copies_; ++copy) {
      const Value result = copy < distinct ? lower(value, copy) : replacement(value);
      replacement(value, copy) = result;
    }
  }

 private:
  void fold(Value value) {
    std::array<Value, kMostCopies> words;
    for (uint32_t copy = 0; copy < copies_; ++copy) words[copy] = operand(from_[value].args[0], copy);
    fold_lanes(b_, host_, ir::LaneFold::from(from_[value].imm), std::span(words).first(copies_));
    for (uint32_t copy = 0; copy < copies_; ++copy) replacement(value, copy) = words[copy];
  }

  Value lower(Value value, uint32_t copy) {
    const ir::Inst& old = from_[value];
    const Value x = old.args[0];
    switch (old.op) {
    case Op::WaveIndex: return host_.index();
    case Op::LaneId: return lanes_[copy];
    case Op::LaneCopy: return b_.constant(copy);
    case Op::LocalIndex: return local_index(copy);
    case Op::LocalId: return local_id_of(b_, shader_.compute, local_index(copy), old.imm);
    case Op::LanePresent: return b_.uless(local_index(copy), shader_.compute.threads());
    case Op::Launched: return ir::Builder::boolean(copy == 0);
    case Op::Covered: return copy == 0 ? b_.covered() : ir::kFalse;
    case Op::LaneCount: return host_.lane_count();
    case Op::Live: return operand(x, copy);
    case Op::LaneBit: return lane_bit(operand(x, copy), operand(old.args[1], copy), copy);
    case Op::Ballot: return ballot(x, old.imm);
    case Op::Any: return uniformity_.is_uniform(x) ? operand(x) : host_.any(own_any(x));
    case Op::LocalAny: return b_.logical_and(own_any(x), host_.in_wave());
    case Op::ReadLane: return read_lane(x, operand(old.args[1]));
    case Op::ReadFirstLane: return read_lane(x, first_lane(old.args[1]));
    case Op::LocalFirstLane: return own_first_lane(x, old.args[1]);
    case Op::Butterfly:
      if (uniformity_.is_uniform(x)) return operand(x);
      return host_.butterfly(operand(x, std::min(copy ^ old.imm / width_, copies_ - 1)), old.imm % width_);
    case Op::LevelShuffle:
    case Op::Shuffle:
      if (const auto source = source_in_quad(old))
        return b_.quad_read({quads::broadcast(*source)}, operand(x, copy));
      return shuffle(x, operand(old.args[1], copy), old.imm, copy);
    case Op::GroupBarrier:
    case Op::PatchBarrier:
      if (host_.is_lone_patch_invocation()) return {};
      break;
    default: break;
    }
    if (const Value truth = test_of_lanes(old, copy)) return truth;
    // The other lanes of a partial wave are no pixels or vertices.
    if (copy != 0 && partial_ && (old.op == Op::StoreOutput || old.op == Op::EndPixel)) return {};
    ir::Inst inst = translated(value, copy);
    if (inst.is(ir::kPredicated) && inst.is(ir::kEffect))
      inst.args[0] = b_.logical_and(inst.args[0], host_.in_wave());
    const bool by_proxy = helper_ && is_dropped_in_helpers(inst) && !helper_->is_outside(x);
    return by_proxy ? write_by_proxy(b_, host_, inst) : b_.emit(inst);
  }

  // A comparison of the lane's number may come out the same in all the lanes of one copy.
  Value test_of_lanes(const ir::Inst& test, uint32_t copy) const {
    const auto limit = from_.constant_of(test.args[1]);
    if (copies_ == 1 || test.type != ir::Type::Bool || from_[test.args[0]].op != Op::LaneId || !limit)
      return {};
    const auto truth_in = [&](uint32_t position) {
      return ir::evaluate(test.op, {copy * width_ + position, *limit});
    };
    const auto first = truth_in(0);
    for (uint32_t position = 1; position < width_; ++position) {
      if (truth_in(position) != first) return {};
    }
    return first ? ir::Builder::boolean(*first != 0) : Value{};
  }

  Value local_index(uint32_t copy) { return b_.add(b_.mul(host_.index(), shader_.wave_size), lanes_[copy]); }

  Value lane_bit(Value low, Value high, uint32_t copy) {
    const Value word = width_ == 64         ? b_.select(b_.uless(position_, 32), low, high)
                       : copy * width_ < 32 ? low
                                            : high;
    return b_.not_equal(b_.bit_and(word, lane_bits_[copy]), 0);
  }

  Value ballot(Value lanes, uint32_t half) {
    if (uniformity_.is_uniform(lanes)) return b_.select(operand(lanes), ~0U, 0);
    if (width_ == 64) return host_.ballot(operand(lanes), half);
    Value word = ir::kZero;
    for (uint32_t bit = 0; bit < 32 && 32 * half + bit < width_ * copies_; bit += width_)
      word = b_.bit_or(word, b_.shl(host_.ballot(operand(lanes, (32 * half + bit) / width_), 0), bit));
    return word;
  }

  Value own_any(Value lanes) {
    Value own = ir::kFalse;
    for (uint32_t copy = 0; copy < copies_; ++copy) own = b_.logical_or(own, operand(lanes, copy));
    return own;
  }

  Value own_first_lane(Value x, Value lanes) {
    Value chosen = operand(x, copies_ - 1);
    for (uint32_t copy = copies_ - 1; copy-- > 0;)
      chosen = b_.select(operand(lanes, copy), operand(x, copy), chosen);
    return chosen;
  }

  Value first_lane(Value lanes) {
    if (uniformity_.is_uniform(lanes)) return ir::kZero;
    Value first = b_.lowest_bit(ballot(lanes, 0));
    if (shader_.wave_size == 64) first = b_.umin(first, b_.bit_or(b_.lowest_bit(ballot(lanes, 1)), 32));
    return b_.smax(first, 0);
  }

  // Every invocation wants the same copy, so it is chosen before the one shuffle.
  Value read_lane(Value x, Value lane) {
    if (uniformity_.is_uniform(x)) return operand(x);
    const Value wanted = b_.udiv(lane, width_);
    Value chosen = operand(x, 0);
    for (uint32_t copy = 1; copy < copies_; ++copy)
      chosen = b_.select(b_.equal(wanted, copy), operand(x, copy), chosen);
    return host_.read(chosen, b_.umod(lane, width_));
  }

  // The place that all of a quad reads, if the shuffle is such a broadcast and a QuadRead serves for it.
  std::optional<uint32_t> source_in_quad(const ir::Inst& shuffle) const {
    if (shuffle.imm != 4 || !host_.has_quads() || uniformity_.is_uniform(shuffle.args[0]))
      return std::nullopt;
    const LaneValues sources = LanePatterns(from_).by_lane(shuffle.args[1]);
    return LaneValues::of(sources.known, [&](uint32_t lane) { return sources.words[lane] % 4; })
        .common_to(LaneValues::first_lanes(shader_.wave_size));
  }

  Value shuffle(Value x, Value lane, uint32_t span, uint32_t copy) {
    if (uniformity_.is_uniform(x)) return operand(x);
    const uint32_t candidates = std::clamp(span / width_, 1U, copies_);
    const uint32_t first = copy / candidates * candidates;
    const Value source = b_.umod(lane, width_);
    Value chosen = host_.read(operand(x, first), source);
    for (uint32_t other = first + 1; other < std::min(first + candidates, copies_); ++other) {
      const Value moved = host_.read(operand(x, other), source);
      chosen = b_.select(b_.equal(b_.udiv(lane, width_), other), moved, chosen);
    }
    return chosen;
  }

  const Uniformity& uniformity_;
  const ShaderInfo& shader_;
  bool partial_;
  uint32_t copies_;
  HostWave host_;
  uint32_t width_;
  Value position_;
  std::optional<MissingLane> helper_;
  // Where an invocation is one lane, its local branches tell it its masks.
  std::optional<LaneFacts> facts_;
  std::array<Value, kMostCopies> lanes_;
  std::array<Value, kMostCopies> lane_bits_;
};

}  // namespace

ir::Function expand_lanes(const ir::Function& from, const VariantContext& context, bool helpers_write) {
  const Uniformity uniformity(from);
  const ir::LiveValues live = find_live(from);
  ir::Builder builder;
  LaneExpander expander(from, live, uniformity, context, helpers_write, builder);
  expander.run();
  return expander.take();
}

}  // namespace shaderd
