#pragma once

#include <functional>

#include "interpreter/program.h"

namespace shaderd::v1 {
class Draw;
}

namespace shaderd::interpreter {

// The command processor's part. It makes a direct draw of each of an indirect one's arguments, and gives
// `program` that draw's bases in its user data.
void for_each_draw(const Memory& memory, const v1::Draw& draw, Program& program,
                   const std::function<void(const v1::Draw&, Program&)>& visit);

}  // namespace shaderd::interpreter
