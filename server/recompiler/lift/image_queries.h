#pragma once

#include "recompiler/images/access.h"
#include "recompiler/lift/lifter.h"

// The MIMG instructions that bind no image. They read their descriptor as ordinary scalars.
namespace shaderd {

// The width, height, depth or layers, and levels.
images::Texel resource_info(Lifter& lifter, const Instruction& inst);

// Loads a BVH node through its guest address, and tests the ray against it.
images::Texel intersect_ray(Lifter& lifter, const Instruction& inst);

}  // namespace shaderd
