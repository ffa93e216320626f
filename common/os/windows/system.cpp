#include "common/os/windows/system.h"

#include <aclapi.h>
#include <sddl.h>

namespace shaderd::os {
namespace {

class User {
 public:
  static User& own() {
    // Never destroyed, since a client's thread may outlive the program's statics.
    static User& user = *new User;
    return user;
  }

  PSID id() const { return reinterpret_cast<const TOKEN_USER*>(token_user_.data())->User.Sid; }

  SECURITY_ATTRIBUTES alone{.nLength = sizeof(SECURITY_ATTRIBUTES)};

 private:
  User() {
    HANDLE opened = nullptr;
    check(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &opened), "open the process's token");
    token_user_ = token_information(Handle(opened).get(), TokenUser);
    wchar_t* text = nullptr;
    check(ConvertSidToStringSidW(id(), &text), "name the user");
    const LocalBlock owner(text);
    const std::wstring name = text;
    // The owner is spelt out because an administrator's objects would otherwise be the whole group's.
    const std::wstring rules = L"O:" + name + L"D:P(A;OICI;FA;;;" + name + L")";
    check(ConvertStringSecurityDescriptorToSecurityDescriptorW(rules.c_str(), SDDL_REVISION_1,
                                                               &alone.lpSecurityDescriptor, nullptr),
          "make an access list");
  }

  std::vector<char> token_user_;
};

}  // namespace

std::error_code last_error() { return {static_cast<int>(GetLastError()), std::system_category()}; }

void throw_last_error(std::string_view what) {
  const std::error_code cause = last_error();
  throw std::system_error(cause, "cannot " + std::string(what));
}

Handle::~Handle() {
  if (handle_ != nullptr) CloseHandle(handle_);
}

Handle make_event() { return check(Handle(CreateEventW(nullptr, TRUE, FALSE, nullptr)), "make an event"); }

std::wstring environment_variable(const wchar_t* name) {
  std::wstring value(GetEnvironmentVariableW(name, nullptr, 0), L'\0');
  const DWORD length = GetEnvironmentVariableW(name, value.data(), static_cast<DWORD>(value.size()));
  value.resize(length < value.size() ? length : 0);
  return value;
}

std::vector<char> token_information(HANDLE token, TOKEN_INFORMATION_CLASS kind) {
  DWORD size = 0;
  GetTokenInformation(token, kind, nullptr, 0, &size);
  std::vector<char> information(size);
  check(GetTokenInformation(token, kind, information.data(), size, &size), "read the process's token");
  return information;
}

SECURITY_ATTRIBUTES* user_only() { return &User::own().alone; }

bool is_own(const Handle& object) {
  PSID owner = nullptr;
  PSECURITY_DESCRIPTOR descriptor = nullptr;
  const DWORD result = GetSecurityInfo(object.get(), SE_KERNEL_OBJECT, OWNER_SECURITY_INFORMATION, &owner,
                                       nullptr, nullptr, nullptr, &descriptor);
  const LocalBlock held(descriptor);
  return result == ERROR_SUCCESS && owner != nullptr && EqualSid(owner, User::own().id()) != 0;
}

Handle open_file(const std::filesystem::path& path, DWORD access, DWORD disposition, DWORD flags) {
  return Handle(CreateFileW(path.c_str(), access, kShareAll, user_only(), disposition, flags, nullptr));
}

}  // namespace shaderd::os
