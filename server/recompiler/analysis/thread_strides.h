#pragma once

#include <array>
#include <optional>

#include "common/request.h"
#include "recompiler/ir/function.h"

namespace shaderd {

// A word that is the same throughout a wave but for a multiple of the thread's id on each axis, and of its
// lane.
class ThreadStrides {
 public:
  static std::optional<ThreadStrides> of(const ir::Function& function, ir::Value lanes, ir::Value word,
                                         int depth = budget::kAddressDepth);

  bool is_uniform() const { return strides_ == Strides{}; }
  // A bit for each axis on which threads with equal words are equal, even if each word stands for so many
  // from there on.
  uint32_t axes_told_apart(const ShaderInfo& shader, uint32_t extent) const;
  // Those that a wave's threads can differ on.
  static uint32_t axes_of_wave(const ShaderInfo& shader);

 private:
  static constexpr size_t kLane = 3;
  using Strides = std::array<uint32_t, 4>;

  ThreadStrides times(uint32_t factor) const;

  Strides strides_{};
};

}  // namespace shaderd
