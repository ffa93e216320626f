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

// The input that a second step completes. `origin` gives the value behind an operand.
template <typename Origin>
std::optional<ir::Channel> pair_of(const ir::Function& function, ir::Channel channel, ir::Value sum,
                                   ir::Value weight, Origin origin) {
  const ir::Inst& first = function[origin(sum)];
  if (channel.custom || first.op != ir::Op::InterpolateI || first.imm != channel.imm()) return std::nullopt;
  const ir::Inst& i = function[origin(first.args[0])];
  const ir::Inst& j = function[origin(weight)];
  const ir::Channel weights = ir::Channel::from(i.imm);
  ir::Channel partner = weights;
  partner.component = 1;
  if (i.op != ir::Op::Weight || weights.component != 0 || j.op != ir::Op::Weight || j.imm != partner.imm())
    return std::nullopt;
  channel.interpolation = weights.interpolation;
  channel.sampling = weights.sampling;
  return channel;
}

}  // namespace shaderd
