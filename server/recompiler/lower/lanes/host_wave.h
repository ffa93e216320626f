#pragma once

#include "recompiler/ir/lane_fold.h"
#include "recompiler/lower/context.h"
#include "recompiler/lower/lanes/patch_wave.h"

namespace shaderd {

// The invocations that run one wave: a subgroup, an aligned run within one, a quad, or those of a patch.
class HostWave {
 public:
  // Emits into the entry block, so that every use shares it.
  HostWave(ir::Builder& b, const VariantContext& context);

  // The invocations that may carry lanes, whether this is one, and which.
  uint32_t width() const { return width_; }
  ir::Value in_wave() const { return in_wave_; }
  ir::Value position() const { return position_; }
  // Which of its group's waves it is.
  ir::Value index() const { return index_; }
  // Of a vertex shader's wave, whose lanes have no gaps.
  ir::Value lane_count() const { return lane_count_; }

  bool is_lone_patch_invocation() const { return patch_ && width_ == 1; }

  // Whether a QuadRead serves for four lanes in a row.
  bool has_quads() const;

  ir::Value ballot(ir::Value lanes, uint32_t word) const;
  ir::Value any(ir::Value lanes) const;
  ir::Value read(ir::Value x, ir::Value position) const;
  ir::Value butterfly(ir::Value x, uint32_t bits) const;
  // Of integers, over all invocations, or over those up to this one.
  ir::Value reduce(ir::Value x, ir::Combiner combiner) const;
  ir::Value scan(ir::Value x, ir::Combiner combiner, ir::Reach reach) const;

 private:
  void close_gaps(ir::Value invocation);
  ir::Value quad_ballot(ir::Value lanes) const;
  bool has_arithmetic() const;

  ir::Builder& b_;
  const VariantContext& context_;
  std::optional<PatchWave> patch_;
  uint32_t width_;
  // Whether the run may lie past a subgroup's first 32 invocations.
  bool any_word_ = false;
  bool is_quad_ = false;
  ir::Value first_ = ir::kZero;
  ir::Value members_ = ir::kAllOnes;
  ir::Value in_wave_ = ir::kTrue;
  ir::Value position_ = ir::kZero;
  ir::Value index_ = ir::kZero;
  ir::Value lane_count_;
};

}  // namespace shaderd
