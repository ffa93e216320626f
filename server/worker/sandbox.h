#pragma once

namespace shaderd::worker {

// From here on the process can compute, manage its memory, use its socket and write to stderr.
// docs/service.md says what else each system stops. Throws if the system refuses.
void enter_sandbox();

}  // namespace shaderd::worker
