#pragma once

namespace shaderd::worker {

// From here on the process can compute, manage its memory, use its socket and write to stderr. Any
// other system call kills it with SIGSYS. Throws if the kernel refuses the filter.
void enter_sandbox();

}  // namespace shaderd::worker
