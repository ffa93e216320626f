#include "worker/sandbox.h"

// Windows has no way to put another allocator under malloc, so only C++ gets mimalloc.
#include <mimalloc-new-delete.h>

#include "common/os/windows/system.h"

namespace shaderd::worker {
namespace {

void remove_privileges(HANDLE token) {
  std::vector<char> held = os::token_information(token, TokenPrivileges);
  auto* const privileges = reinterpret_cast<TOKEN_PRIVILEGES*>(held.data());
  for (LUID_AND_ATTRIBUTES& privilege : std::span(&privileges->Privileges[0], privileges->PrivilegeCount))
    privilege.Attributes = SE_PRIVILEGE_REMOVED;
  os::check(AdjustTokenPrivileges(token, FALSE, privileges, 0, nullptr, nullptr), "give up privileges");
}

// A process may lower its own integrity, and can never raise it again.
void become_untrusted(HANDLE token) {
  SID untrusted{SID_REVISION, 1, {SECURITY_MANDATORY_LABEL_AUTHORITY}, {SECURITY_MANDATORY_UNTRUSTED_RID}};
  TOKEN_MANDATORY_LABEL label{{&untrusted, SE_GROUP_INTEGRITY}};
  os::check(SetTokenInformation(token, TokenIntegrityLevel, &label, sizeof label + sizeof untrusted),
            "lower the process's integrity");
}

// Each of these policies is a word of flags whose first turns it on. A system may refuse one: that on windows
// fails, for example, where another program has put user32.dll into every process.
void ask_for_mitigations() {
  for (const PROCESS_MITIGATION_POLICY policy :
       {ProcessDynamicCodePolicy, ProcessSystemCallDisablePolicy, ProcessExtensionPointDisablePolicy}) {
    DWORD flags = 1;
    SetProcessMitigationPolicy(policy, &flags, sizeof flags);
  }
}

}  // namespace

void enter_sandbox() {
  HANDLE opened = nullptr;
  os::check(OpenProcessToken(GetCurrentProcess(),
                             TOKEN_QUERY | TOKEN_ADJUST_PRIVILEGES | TOKEN_ADJUST_DEFAULT, &opened),
            "open the process's token");
  const os::Handle token(opened);
  ask_for_mitigations();
  remove_privileges(token.get());
  become_untrusted(token.get());
}

}  // namespace shaderd::worker
