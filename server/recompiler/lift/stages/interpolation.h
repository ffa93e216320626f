#pragma once

#include "recompiler/ir/stage.h"
#include "recompiler/lift/lifter.h"

namespace shaderd {

// The hardware interpolates in two steps, from the values at the vertices and the weights I and J. Where
// those are the weights that the wave started with, the pair is an ordinary input of the host's.
class Interpolation {
 public:
  Interpolation(const PixelState& state, std::span<const Instruction> code);
  // Bit n is set if some instruction may read parameter n.
  uint32_t parameters() const { return parameters_; }

  void lift(Lifter& lifter, const Instruction& inst) const;

 private:
  ir::Value substitute(ir::Builder& b, InputControl control, uint32_t component, bool upper) const;
  ir::Value move(ir::Builder& b, const Instruction& inst) const;
  ir::Value step(Lifter& lifter, const Instruction& inst, ir::Value weight, ir::Value sum) const;

  const PixelState& state_;
  uint32_t parameters_ = 0;
  // The attributes of which v_interp_mov_f32 reads more than the first vertex.
  uint32_t per_vertex_ = 0;
};

// The arithmetic of a step that has stayed single.
ir::Value expand_interpolation(ir::Builder& b, const ir::Inst& step);

// The input that a channel is, if `i` and `j` are weights that the wave started with.
std::optional<ir::Channel> input_at(const ir::Function& function, ir::Channel channel, ir::Value i,
                                    ir::Value j);
// The I of a first step for that channel, if `sum` is one.
ir::Value first_weight(const ir::Function& function, ir::Channel channel, ir::Value sum);

}  // namespace shaderd
