#pragma once

#include "cli/commands.h"
#include "shaderd/v1/case.pb.h"

namespace shaderd::cli {

// A case for a file of bare machine code. Throws Fatal.
v1::Case raw_case(const std::filesystem::path& file, const RawShaderFlags& flags);

}  // namespace shaderd::cli
