#include "recompiler/lift/families.h"
#include "recompiler/refusal.h"

namespace shaderd {

void lift_image(Lifter& /*lifter*/, const Instruction& /*inst*/) {
  refuse(ErrorCode::Unsupported, "image instructions are not supported");
}

}  // namespace shaderd
