#include "common/os/process.h"

#include <array>

#include "common/os/files.h"
#include "common/os/windows/system.h"

namespace shaderd::os {
namespace {

constexpr DWORD kLongestPath = 32768;

HMODULE own_module(DWORD flags) {
  static const char inside = 0;
  HMODULE module = nullptr;
  GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | flags, &inside, &module);
  return module;
}

// As the C runtime will take it apart: backslashes are special only before a quote.
std::wstring in_quotes(std::wstring_view argument) {
  std::wstring text = L"\"";
  size_t backslashes = 0;
  for (const wchar_t c : argument) {
    if (c == L'"') text.append(backslashes + 1, L'\\');
    backslashes = c == L'\\' ? backslashes + 1 : 0;
    text += c;
  }
  return text.append(backslashes, L'\\') + L'"';
}

class AttributeList {
 public:
  AttributeList() {
    SIZE_T size = 0;
    InitializeProcThreadAttributeList(nullptr, kMost, 0, &size);
    storage_.resize(size);
    check(InitializeProcThreadAttributeList(get(), kMost, 0, &size), "describe a process");
  }
  AttributeList(const AttributeList&) = delete;
  ~AttributeList() { DeleteProcThreadAttributeList(get()); }

  // `handles` must outlive this.
  void add(DWORD_PTR attribute, std::span<HANDLE> handles) {
    check(UpdateProcThreadAttribute(get(), 0, attribute, handles.data(), handles.size_bytes(), nullptr,
                                    nullptr),
          "describe a process");
  }
  LPPROC_THREAD_ATTRIBUTE_LIST get() {
    return reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(storage_.data());
  }

 private:
  static constexpr DWORD kMost = 2;

  std::vector<char> storage_;
};

// Nothing if it is no handle.
Handle inheritable(HANDLE handle) {
  HANDLE copy = nullptr;
  if (handle != nullptr && handle != INVALID_HANDLE_VALUE)
    DuplicateHandle(GetCurrentProcess(), handle, GetCurrentProcess(), &copy, 0, TRUE, DUPLICATE_SAME_ACCESS);
  return Handle(copy);
}

std::wstring clean_environment() {
  std::wstring block;
  for (const wchar_t* name :
       {L"LOCALAPPDATA", L"PATH", L"SystemDrive", L"SystemRoot", L"TEMP", L"TMP", L"TZ", L"USERPROFILE"}) {
    if (const std::wstring value = environment_variable(name); !value.empty())
      block += name + (L'=' + value) + L'\0';
  }
  return block + L'\0';
}

// Unlike CreateProcess, this never looks in the current directory.
std::filesystem::path find_program(const std::filesystem::path& program) {
  std::wstring found(kLongestPath, L'\0');
  found.resize(SearchPathW((environment_variable(L"PATH") + L';').c_str(), program.c_str(), L".exe",
                           kLongestPath, found.data(), nullptr));
  if (found.empty())
    throw std::system_error(std::make_error_code(std::errc::no_such_file_or_directory), text_of(program));
  return found;
}

}  // namespace

int process_id() { return static_cast<int>(GetCurrentProcessId()); }
int thread_id() { return static_cast<int>(GetCurrentThreadId()); }

std::filesystem::path own_file() {
  std::wstring name(kLongestPath, L'\0');
  name.resize(GetModuleFileNameW(own_module(GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT), name.data(),
                                 kLongestPath));
  std::error_code ignored;
  return std::filesystem::canonical(name, ignored);
}

// A client that a program never destroys still has its thread, so the library is never unloaded.
std::thread start_thread(std::function<void()> body) {
  own_module(GET_MODULE_HANDLE_EX_FLAG_PIN);
  return std::thread(std::move(body));
}

Launched launch(const Launch& what) {
  std::wstring line = in_quotes(what.program.native());
  for (const std::string& argument : what.arguments) line += L' ' + in_quotes(path_of(argument).native());

  const std::array standard{inheritable(what.input), inheritable(what.output), inheritable(what.error)};
  std::vector<HANDLE> inherited;
  for (const Handle& handle : standard) {
    if (handle) inherited.push_back(handle.get());
  }
  HANDLE job = what.job;
  AttributeList attributes;
  if (!inherited.empty()) attributes.add(PROC_THREAD_ATTRIBUTE_HANDLE_LIST, inherited);
  // In the job from its first instruction, so that no moment's death of this process leaves it behind.
  if (job != nullptr) attributes.add(PROC_THREAD_ATTRIBUTE_JOB_LIST, {&job, 1});

  STARTUPINFOEXW start{.StartupInfo = {.cb = sizeof start,
                                       .dwFlags = STARTF_USESTDHANDLES | STARTF_FORCEOFFFEEDBACK,
                                       .hStdInput = standard[0].get(),
                                       .hStdOutput = standard[1].get(),
                                       .hStdError = standard[2].get()},
                       .lpAttributeList = attributes.get()};
  std::optional<std::wstring> environment = what.environment;
  PROCESS_INFORMATION started{};
  if (!CreateProcessW(
          what.program.c_str(), line.data(), nullptr, nullptr, !inherited.empty(),
          what.flags | DETACHED_PROCESS | CREATE_UNICODE_ENVIRONMENT | EXTENDED_STARTUPINFO_PRESENT,
          environment ? environment->data() : nullptr, nullptr, &start.StartupInfo, &started)) {
    const std::error_code cause = last_error();
    throw std::system_error(cause, text_of(what.program));
  }
  return {Handle(started.hProcess), Handle(started.hThread)};
}

DetachedProcess::DetachedProcess(std::vector<std::string> command, const std::filesystem::path& log) {
  const std::string opening = "open " + text_of(log);
  open_file(log, GENERIC_WRITE, TRUNCATE_EXISTING);
  const Handle output = check(open_file(log, FILE_APPEND_DATA | FILE_READ_ATTRIBUTES, OPEN_ALWAYS), opening);
  Launch daemon{.program = find_program(path_of(command[0])),
                .arguments = std::span(command).subspan(1),
                .output = output.get(),
                .error = output.get(),
                .environment = clean_environment(),
                .flags = CREATE_NEW_PROCESS_GROUP | NORMAL_PRIORITY_CLASS | CREATE_BREAKAWAY_FROM_JOB};
  try {
    lifeline_ = launch(daemon).process;
  } catch (const std::system_error&) {
    // The game's launcher may keep it in a job that nothing can leave.
    daemon.flags &= ~CREATE_BREAKAWAY_FROM_JOB;
    lifeline_ = launch(daemon).process;
  }
}

bool DetachedProcess::has_ended() const { return WaitForSingleObject(lifeline_.get(), 0) == WAIT_OBJECT_0; }

}  // namespace shaderd::os
