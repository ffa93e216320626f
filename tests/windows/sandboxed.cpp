// Enters the worker's sandbox, and notes what the system then says of this process.

#include <fmt/core.h>

#include "common/os/child.h"
#include "common/os/windows/system.h"
#include "worker/sandbox.h"

int main() {
  using namespace shaderd;
  const std::span<char> note = os::parent().note;
  HANDLE token = nullptr;
  OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token);
  worker::enter_sandbox();

  std::vector<char> privileges = os::token_information(token, TokenPrivileges);
  const auto* held = reinterpret_cast<TOKEN_PRIVILEGES*>(privileges.data());
  int enabled = 0;
  for (const LUID_AND_ATTRIBUTES& privilege : std::span(&held->Privileges[0], held->PrivilegeCount))
    enabled += (privilege.Attributes & SE_PRIVILEGE_ENABLED) != 0;
  BOOL in_job = FALSE;
  IsProcessInJob(GetCurrentProcess(), nullptr, &in_job);
  fmt::format_to_n(note.data(), note.size(), "{} privileges, {}", enabled, in_job ? "in a job" : "free");
  os::exit_at_once(0);
}
