#pragma once

#include "recompiler/lift/lifter.h"
#include "recompiler/passes/lowering.h"

namespace shaderd {

// Turns exports to colour targets and MRTZ into a fragment shader's outputs, and fills Variant::pixel.
class PixelExports {
 public:
  explicit PixelExports(const PixelState& state) : state_(state) {}

  void enter(std::span<const Instruction> code);
  void lift(Lifter& lifter, const Instruction& inst) const;
  // The lanes that EXEC enabled at the last export with VM set.
  ir::Value survivors(Lifter& lifter) const;

  void lower(Lowering& lowering, const ir::Inst& inst) const;

 private:
  const PixelState& state_;
  // The targets that several instructions export to.
  uint32_t repeated_ = 0;
};

}  // namespace shaderd
