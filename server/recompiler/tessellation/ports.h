#pragma once

#include "recompiler/ir/port.h"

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

}  // namespace shaderd::patch_port
