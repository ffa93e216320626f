#pragma once

#include "recompiler/ir/function.h"

namespace shaderd {

// Guest code keeps lane masks in scalar registers, and combines them with integer instructions. This pass
// gives each mask that is read by lane, or tested for zero, a twin made of Bools, in place. The integers
// then die, unless the shader really does use a mask as a number.
//
// `scalar_tests` are the comparisons that scalar instructions made. A lane may test a mask that it has
// combined with a value of its own, and that is no vote. With `has_whole_waves` every lane exists, so a
// twin's ballot has all of its mask's bits.
void recover_masks(ir::Function& function, std::span<const ir::Value> scalar_tests, bool has_whole_waves);

}  // namespace shaderd
