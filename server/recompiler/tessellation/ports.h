#pragma once

#include "recompiler/ir/port.h"

// The control module's outputs, other than levels.
namespace shaderd::patch_port {

// For the evaluation module: the first dword of the patch's slot in patch memory, and its place in its group.
inline constexpr ir::Port kSlot{
    .number = 0, .length = 2, .number_class = NumberClass::Uint, .rate = ir::Port::Rate::PerPatch};
// Where each invocation shows a word to the others.
inline constexpr ir::Port kExchange{
    .number = 1, .length = 1, .number_class = NumberClass::Uint, .rate = ir::Port::Rate::PerVertex};

}  // namespace shaderd::patch_port
