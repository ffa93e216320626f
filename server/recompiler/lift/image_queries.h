#pragma once

#include "recompiler/ir/image.h"
#include "recompiler/lift/lifter.h"

// The MIMG instructions that bind no image. They read their descriptor as ordinary scalars.
namespace shaderd {

// The width, height, depth or layers, and levels.
ir::Texel resource_info(Lifter& lifter, const Instruction& inst, ImageShape dim);

// Loads a BVH node through its guest address, and tests the ray against it.
ir::Texel intersect_ray(Lifter& lifter, const Instruction& inst);

}  // namespace shaderd
