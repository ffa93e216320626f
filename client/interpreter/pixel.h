#pragma once

#include "interpreter/framebuffer.h"
#include "interpreter/primitive.h"
#include "interpreter/wave.h"

namespace shaderd::interpreter {

// Rasterises a primitive, runs the pixel shader on its quads if there is one, and writes what survives.
void draw_primitive(Machine& machine, Program* program, const v1::Draw& draw, const Primitive& primitive,
                    Framebuffer& framebuffer);

}  // namespace shaderd::interpreter
