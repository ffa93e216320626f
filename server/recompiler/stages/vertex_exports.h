#pragma once

#include <bit>
#include <span>
#include <vector>

#include "recompiler/ir/port.h"
#include "recompiler/lift/lifter.h"
#include "recompiler/passes/lowering.h"

namespace shaderd {

// The position and parameter exports of whichever stage comes before the rasteriser.
//
// They are gathered in the lifter's stage variables and leave together at the end, so that every output is
// written on every path, and once.
class VertexExports {
 public:
  // The imm of an ExportVertex: a parameter's number, or one of these.
  enum Vector : uint32_t { kPosition = kParameters, kMisc, kLowDistances, kHighDistances, kVectors };
  // The stage variables below this one are taken.
  static constexpr uint32_t kVariables = 4 * kVectors;

  // What the host is to be given. The port's rate is Single.
  struct Output {
    ir::Port port;
    ir::Value data;
  };

  // Whether a primitive with an all-zero position is dropped here, by a clip distance.
  enum class Guard : uint8_t { ClipDistance, None };

  explicit VertexExports(OutputControl control, float point_size = 0)
      : control_(control), point_size_(point_size) {}

  void enter(std::span<const Instruction> code);
  uint32_t parameter_count() const { return std::popcount(parameters_); }
  // Returns false if the target is neither a position nor a parameter.
  bool gather(Lifter& lifter, const Instruction& inst);
  // Emits an ExportVertex for the position, and then for each other vector.
  void leave(Lifter& lifter, ir::Value lanes = ir::kTrue) const;

  // Looks at the simplified function.
  void inspect(const ir::Function& function);

  // Sets Variant::writes, and requires the features that it needs in `last`, the stage before the rasteriser.
  void begin_module(VariantContext& context, HostStage last, Guard guard = Guard::ClipDistance);
  // The outputs that an ExportVertex stands for, which last until the next call.
  std::span<const Output> lower(Lowering& lowering, const ir::Inst& inst);

 private:
  void link(const VariantContext& context, Linkage& writes) const;
  void place_guard(const VariantContext& context, Linkage& writes);
  void lower_position(Lowering& lowering, ir::Value position);
  void lower_misc(Lowering& lowering, ir::Value misc);
  void lower_distances(Lowering& lowering, uint32_t first, ir::Value distances);
  void lower_parameter(Lowering& lowering, uint32_t parameter, ir::Value channels);

  OutputControl control_;
  float point_size_;
  uint32_t parameters_ = 0;  // bit n is set if some instruction exports parameter n
  bool position_may_be_zero_ = true;

  // For one variant.
  std::optional<uint32_t> guard_distance_;
  ir::Value dropped_;
  std::vector<Output> outputs_;
};

// Whether all four floats are zero, of either sign.
ir::Value is_all_zero(ir::Builder& b, ir::Value position);

// The layer and the viewport, from channel z of the misc vector.
inline ir::Value layer_in(ir::Builder& b, ir::Value z) { return b.bit_and(z, 0x7ff); }
inline ir::Value viewport_in(ir::Builder& b, ir::Value z) { return b.ufield(z, 16, 4); }

}  // namespace shaderd
