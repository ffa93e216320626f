#pragma once

#include "common/plan.h"

namespace shaderd::v1 {
class RecompileRequest;
}

namespace shaderd::library {

enum class UserData : bool { Real, Invented };

// Invents what a request lacks, so that the plan finds the commonest kind of descriptor for each use. The
// request is then an ordinary one, and its variant is right for any draw that selects it. Returns false if
// the plan does not run through all the same.
bool complete_as_likely(const Plan& plan, UserData user_data, v1::RecompileRequest& request);

}  // namespace shaderd::library
