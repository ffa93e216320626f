#pragma once

#include "shaderd/v1/case.pb.h"

namespace shaderd::cases {

// Fills those fields of a draw's nth request that it leaves unset and that follow from the rest of the case,
// as an emulator fills them from the guest's registers. case.proto lists them.
void add_implied_state(const v1::Case& test, int index, v1::RecompileRequest& request);

}  // namespace shaderd::cases
