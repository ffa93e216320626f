#include "recompiler/lower/lanes/host_wave.h"

#include "recompiler/lower/lanes/quads.h"

namespace shaderd {
namespace {

using ir::Value;

constexpr uint32_t kQuad = 4;
constexpr uint32_t kWord = 32;

}  // namespace

HostWave::HostWave(ir::Builder& b, const VariantContext& context)
    : b_(b), context_(context), width_(context.wave_width), lane_count_(b.constant(1)) {
  if (context.variant.wave_model == WaveModel::Patch) {
    width_ = context.output_vertices == 1 ? 1 : kWord;
    position_ = patch_.emplace(b, context.output_vertices).position();
    return;
  }
  const bool is_full = context.variant.wave_model == WaveModel::FullWave;
  if (is_full && context.shader.waves_in_group() > 1)
    index_ = context.packs_waves ? b.udiv(b.local_index(), width_) : b.subgroup_id();
  if (is_full && !context.packs_waves) {
    // Even where the mask changes nothing, it lets the driver tell the halves of a wave64 apart.
    position_ = b.bit_and(b.subgroup_lane(), width_ - 1);
    if (context.variant.subgroup_size != width_) in_wave_ = b.uless(b.subgroup_lane(), width_);
    return;
  }
  if (width_ == 1) return;
  is_quad_ = context.stage == HostStage::Fragment && width_ == kQuad;
  const Target& target = context.host.target;
  const Value invocation = b.subgroup_lane();
  any_word_ = std::max(target.subgroup_size, target.max_subgroup_size) > std::max(width_, kWord);
  if (any_word_ || width_ < kWord) first_ = b.bit_and(invocation, ~(width_ - 1));
  if (width_ < kWord) members_ = b.constant((1U << width_) - 1);
  if (context.stage == HostStage::Vertex) close_gaps(invocation);
  position_ = b.sub(invocation, first_);
}

// The guest is told only how many lanes it has. If the host leaves a gap, each invocation is a wave by
// itself.
void HostWave::close_gaps(Value invocation) {
  const Value present = ballot(ir::kTrue, 0);
  const Value packed = b_.equal(b_.bit_and(present, b_.add(present, 1)), 0);
  lane_count_ = b_.select(packed, b_.bit_count(present), 1);
  first_ = b_.select(packed, first_, invocation);
  members_ = b_.select(packed, members_, 1);
}

Value HostWave::ballot(Value lanes, uint32_t word) const {
  if (patch_) return patch_->ballot(lanes);
  if (width_ == 1) return b_.select(lanes, 1, 0);
  if (lanes == ir::kFalse) return ir::kZero;
  if (is_quad_) return quad_ballot(lanes);
  const Value words = b_.subgroup_ballot({.type = ir::Type::Vector4}, lanes);
  Value bits = b_.extract({word}, words);
  for (uint32_t other = 1; any_word_ && other < 4; ++other)
    bits = b_.select(b_.equal(b_.shr(first_, 5), other), b_.extract({other}, words), bits);
  return b_.bit_and(b_.shr(bits, b_.bit_and(first_, kWord - 1)), members_);
}

Value HostWave::quad_ballot(Value lanes) const {
  Value bits = b_.select(lanes, b_.shl(1, position_), 0);
  for (const uint32_t swap : {quads::pattern(1, 0, 3, 2), quads::pattern(2, 3, 0, 1)})
    bits = b_.bit_or(bits, b_.quad_read({swap}, bits));
  return bits;
}

Value HostWave::any(Value lanes) const {
  if (width_ == 1) return lanes;
  if (patch_) return patch_->any(lanes);
  return first_ == ir::kZero ? b_.subgroup_any(b_.logical_and(lanes, in_wave_))
                             : b_.not_equal(ballot(lanes, 0), 0);
}

Value HostWave::read(Value x, Value position) const {
  if (patch_) return patch_->read(x, position);
  if (width_ == 1 || b_.constant_of(x)) return x;
  if (!is_quad_) return b_.subgroup_shuffle(x, b_.add(first_, position));
  Value chosen = b_.quad_read({quads::broadcast(0)}, x);
  for (uint32_t lane = 1; lane < kQuad; ++lane)
    chosen = b_.select(b_.equal(position, lane), b_.quad_read({quads::broadcast(lane)}, x), chosen);
  return chosen;
}

Value HostWave::butterfly(Value x, uint32_t bits) const {
  if (bits == 0 || b_.constant_of(x)) return x;
  if (is_quad_) return b_.quad_read({quads::pattern(bits, 1 ^ bits, 2 ^ bits, 3 ^ bits)}, x);
  if (patch_ || context_.stage == HostStage::Vertex) return read(x, b_.bit_xor(position_, bits));
  return b_.subgroup_butterfly({bits}, x);
}

// A device that has quad operations at all has them in compute shaders too.
bool HostWave::has_quads() const {
  return context_.stage == HostStage::Compute && width_ >= kQuad &&
         context_.has(Feature::FragmentSubgroupOperations);
}

bool HostWave::has_arithmetic() const {
  const bool is_pixel_subgroup = context_.folds_launched_lanes && !is_quad_;
  return (context_.variant.wave_model == WaveModel::FullWave || is_pixel_subgroup) &&
         context_.use(Feature::SubgroupArithmetic);
}

Value HostWave::reduce(Value x, ir::Combiner combiner) const {
  const bool is_miscompiled = width_ >= kWord && context_.has(Quirk::ReductionInBranch) &&
                              !b_.function().graph().runs_once(b_.block());
  const bool is_subgroup = !context_.packs_waves && width_ == context_.variant.subgroup_size;
  // Butterflies need every invocation. Where some may be missing, the writer works round the quirk.
  if (width_ > 1 && (context_.folds_launched_lanes || (is_subgroup && !is_miscompiled)) && has_arithmetic())
    return b_.subgroup_fold({ir::LaneFold{.combiner = combiner}.imm()}, x);
  for (uint32_t bit = 1; bit < width_; bit *= 2) x = b_.emit(op_of(combiner), {}, x, butterfly(x, bit));
  return x;
}

Value HostWave::scan(Value x, ir::Combiner combiner, ir::Reach reach) const {
  if (!context_.packs_waves && has_arithmetic())
    return b_.subgroup_fold({ir::LaneFold{.combiner = combiner, .reach = reach}.imm()}, x);
  // Hillis and Steele's.
  const auto earlier = [&](uint32_t distance) {
    const Value source = b_.bit_and(b_.sub(position_, distance), width_ - 1);
    return b_.select(b_.uless(position_, distance), identity_of(combiner), read(x, source));
  };
  if (reach == ir::Reach::Exclusive) x = earlier(1);
  for (uint32_t distance = 1; distance < width_; distance *= 2)
    x = b_.emit(op_of(combiner), {}, x, earlier(distance));
  return x;
}

}  // namespace shaderd
