#pragma once

#include <span>
#include <vector>

#include "recompiler/lower/context.h"
#include "recompiler/stages/analysed_shader.h"

namespace shaderd {

// Turns the exports of whichever stage comes before the rasteriser into the outputs of one module.
class VertexOutputs {
 public:
  // What the host is to be given. The port's rate is Single.
  struct Output {
    ir::Port port;
    ir::Value data;
  };

  // Whether a primitive with an all-zero position is dropped here.
  enum class Guard : uint8_t { ZeroPosition, None };

  // Sets Variant::writes, and requires the features that it needs, but for require_route()'s.
  VertexOutputs(const AnalysedShader& shader, VariantContext& context, float point_size,
                Guard guard = Guard::ZeroPosition);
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
  uint32_t parameters_;
  std::optional<uint32_t> guard_distance_;
  bool guards_by_nan_ = false;
  ir::Value dropped_;
  std::vector<Output> outputs_;
};

// For any stage but a mesh shader, which needs no feature for a layer or a viewport.
void require_route(const VariantContext& context);
// The outputs that carry a route, which is a layer and a viewport as channel z of the misc vector has them.
std::vector<VertexOutputs::Output> route_outputs(ir::Builder& b, const Linkage& writes, ir::Value route);

// Whether all four floats are zero, of either sign.
ir::Value is_all_zero(ir::Builder& b, ir::Value position);

}  // namespace shaderd
