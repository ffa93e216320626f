#pragma once

#include "recompiler/ir/port.h"
#include "recompiler/lift/lifter.h"

namespace shaderd {

// One channel of a parameter, and how it reaches a pixel. For a Weight, `component` is 0 for I and 1 for J.
struct Channel {
  uint32_t parameter : 5 = 0;
  uint32_t component : 3 = 0;
  ParameterPart part : 2 = ParameterPart::Whole;
  ir::Port::Interpolation interpolation : 2 = ir::Port::Interpolation::Perspective;
  ir::Port::Sampling sampling : 2 = ir::Port::Sampling::Centre;
  uint32_t vertex : 2 = 0;
  // The weights multiply the vertices' own values, not their differences from the first.
  uint32_t custom : 1 = 0;
  uint32_t unused : 15 = 0;

  static Channel from(uint32_t imm) { return std::bit_cast<Channel>(imm); }
  uint32_t imm() const { return std::bit_cast<uint32_t>(*this); }
  bool operator==(const Channel&) const = default;
};

// The hardware interpolates in two steps, from the values at the vertices and the weights I and J. Where
// those are the weights that the wave started with, the pair is an ordinary input of the host's.
class Interpolation {
 public:
  explicit Interpolation(const PixelState& state) : state_(state) {}

  void enter(std::span<const Instruction> code);
  // Bit n is set if some instruction may read parameter n.
  uint32_t parameters() const { return parameters_; }

  void lift(Lifter& lifter, const Instruction& inst) const;
  // Finds the pairs that selects and phis hid from lift().
  static void pair_steps(ir::Function& function);
  // A masked write leaves I or J behind in idle lanes, where a quad may read it as garbage. That is no reason
  // to need barycentrics, so a weight that no live lane uses for itself becomes zero.
  static void drop_stale_weights(ir::Function& function);
  // A step that has stayed single.
  static ir::Value lower(ir::Builder& b, const ir::Inst& step);

 private:
  ir::Value substitute(ir::Builder& b, InputControl control, uint32_t component, bool upper) const;
  ir::Value move(ir::Builder& b, const Instruction& inst) const;
  ir::Value step(Lifter& lifter, const Instruction& inst, ir::Value weight, ir::Value sum) const;

  const PixelState& state_;
  uint32_t parameters_ = 0;
  // The attributes of which v_interp_mov_f32 reads more than the first vertex.
  uint32_t per_vertex_ = 0;
};

}  // namespace shaderd
