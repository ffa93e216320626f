#pragma once

#include <map>
#include <string>

#include "common/target.h"

namespace shaderd {

// "generic" is the default, "nvidia" Turing or later on NVIDIA's driver, and "amd" RDNA2 or later on any
// driver.
const std::map<std::string, Target>& named_targets();

}  // namespace shaderd
