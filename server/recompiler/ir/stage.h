#pragma once

#include "common/stage.h"
#include "recompiler/ir/port.h"

// The immediates of the operations in ops_stage.def and ops_pixel.def.
namespace shaderd::ir {

// The vertex index and the instance index, and the number of a draw among indirect ones.
enum DrawAxis : uint32_t { kVertex, kInstance, kDraw, kDrawAxes };

// The guest's memory that says what is drawn.
enum DrawBuffer : uint32_t { kIndices, kArguments, kDrawCount, kDrawBuffers };

// What the stage before the rasteriser exports: a parameter's number, or one of these.
enum VertexVector : uint32_t {
  kPosition = kParameters,
  kMisc,
  kLowDistances,
  kHighDistances,
  kVertexVectors
};

enum class Ring : uint8_t { OffChip, Factors };

// Of a derivative. A fine one is taken along the lane's own row or column.
enum Slope : uint32_t { kAcross = 0, kDown = 1, kCoarse = 2 };

// One channel of a parameter, and how it reaches a pixel. For a Weight, `component` is 0 for I and 1 for J.
struct Channel : Immediate<Channel> {
  uint32_t parameter = 0;
  uint32_t component = 0;
  ParameterPart part = ParameterPart::Whole;
  Port::Interpolation interpolation = Port::Interpolation::Perspective;
  Port::Sampling sampling = Port::Sampling::Centre;
  uint32_t vertex = 0;
  bool custom = false;  // the weights multiply the vertices' own values, not their differences from the first

  constexpr void each_field(auto visit) {
    visit("parameter", parameter, 5), visit("component", component, 3), visit("part", part, 2);
    visit("interpolation", interpolation, 2), visit("sampling", sampling, 2), visit("vertex", vertex, 2);
    visit("custom", custom, 1);
  }
  bool operator==(const Channel&) const = default;
};

// The operation's vector holds the instruction's sources.
struct PixelExport : Immediate<PixelExport> {
  static constexpr uint32_t kDepthTarget = 8;

  uint32_t target = 0;
  uint32_t channels = 0;
  bool compressed = false;

  constexpr void each_field(auto visit) {
    visit("target", target, 4), visit("channels", channels, 4), visit("compressed", compressed, 1);
  }
  bool has(uint32_t channel) const { return (channels >> channel & 1) != 0; }
};

}  // namespace shaderd::ir

// The control module's outputs, other than levels.
namespace shaderd::patch_port {

enum SlotWord : uint32_t {
  kFirstDword,  // of the patch's slot in patch memory
  kPlace,       // among the slot's patches
  kExpiry,      // once more patches than this have started, one of them has the same place
  kSlotWords,
};

// For the evaluation module.
inline constexpr ir::Port kSlot{
    .number = 0, .length = kSlotWords, .number_class = NumberClass::Uint, .rate = ir::Port::Rate::PerPatch};
// Where each invocation shows a word to the others.
inline constexpr ir::Port kExchange{
    .number = 1, .length = 1, .number_class = NumberClass::Uint, .rate = ir::Port::Rate::PerVertex};
// Where those that vote for something say so.
inline constexpr ir::Port kVote{
    .number = 2, .length = 1, .number_class = NumberClass::Uint, .rate = ir::Port::Rate::PerPatch};
// Where an invocation leaves a word for good. With the others, these fit in Vulkan's least 64 components.
inline constexpr uint32_t kLastingWords = 48;
constexpr ir::Port lasting_word(uint32_t n) {
  return ir::Port::location(3 + n / 4, NumberClass::Uint).at(n % 4).with(ir::Port::Rate::PerVertex);
}

}  // namespace shaderd::patch_port
