#pragma once

#include <string_view>

#include "common/caller_struct.h"
#include "library/client.h"
#include "shaderd/shaderd.h"

// Reads the structs that a caller fills, of this release or any other. Each function throws Error.
namespace shaderd::library {

void check_flags(uint64_t flags, uint64_t last_flag, std::string_view name);

ClientOptions read_options(const shaderd_client_options* given);
// The request is valid, and its user data is zeros.
v1::RecompileRequest read_shader(const shaderd_shader_info* given);
// Only the target, the layout, the options and what the next stage reads.
v1::RecompileRequest read_host(const shaderd_shader_info* given);

}  // namespace shaderd::library
