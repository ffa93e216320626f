// The two after it need its types.
#include "common/os/windows/system.h"

#include <psapi.h>
#include <tlhelp32.h>

#include "common/os/socket.h"
#include "tests/service/process.h"

namespace shaderd::test {
namespace {

namespace fs = std::filesystem;

os::Handle open_process(int pid) { return os::Handle(OpenProcess(PROCESS_ALL_ACCESS, FALSE, pid)); }

void call_ntdll(const char* name, int pid) {
  const auto function = reinterpret_cast<void (*)()>(GetProcAddress(GetModuleHandleA("ntdll"), name));
  reinterpret_cast<LONG(NTAPI*)(HANDLE)>(function)(open_process(pid).get());
}

// No process can leave it.
HANDLE family = nullptr;

}  // namespace

fs::path place_for_scratch() { return fs::temp_directory_path(); }

int run_program(std::vector<std::string> command) {
  const os::Launched program = os::launch({.program = command[0],
                                           .arguments = std::span(command).subspan(1),
                                           .output = GetStdHandle(STD_OUTPUT_HANDLE),
                                           .error = GetStdHandle(STD_ERROR_HANDLE)});
  WaitForSingleObject(program.process.get(), INFINITE);
  DWORD code = 0;
  return GetExitCodeProcess(program.process.get(), &code) ? static_cast<int>(code) : -1;
}

int own_pid() { return static_cast<int>(GetCurrentProcessId()); }

// Its id is part of the pipe's name.
int listener_of(const fs::path& socket) {
  const std::string name = read_text(socket);
  return !name.empty() && os::is_live(socket) ? std::stoi(name.substr(name.find('-') + 1)) : 0;
}

void suspend(int pid) { call_ntdll("NtSuspendProcess", pid); }
void resume(int pid) { call_ntdll("NtResumeProcess", pid); }
void kill_process(int pid) { TerminateProcess(open_process(pid).get(), 1); }
bool is_running(int pid) { return WaitForSingleObject(open_process(pid).get(), 0) == WAIT_TIMEOUT; }

Footprint footprint_of(int pid) {
  const os::Handle process = open_process(pid);
  PROCESS_MEMORY_COUNTERS memory{};
  K32GetProcessMemoryInfo(process.get(), &memory, sizeof memory);
  DWORD handles = 0;
  GetProcessHandleCount(process.get(), &handles);
  return {memory.WorkingSetSize, handles};
}

void adopt_descendants() {
  family = CreateJobObjectW(nullptr, nullptr);
  os::check(AssignProcessToJobObject(family, GetCurrentProcess()), "enter a job");
}

bool has_descendants() {
  JOBOBJECT_BASIC_ACCOUNTING_INFORMATION counts{};
  QueryInformationJobObject(family, JobObjectBasicAccountingInformation, &counts, sizeof counts, nullptr);
  return counts.ActiveProcesses != 1;
}

std::vector<int> live_children(int parent, std::string_view name) {
  std::vector<int> children;
  const os::Handle snapshot(CreateToolhelp32Snapshot(TH32CS_SNAPPROCESS, 0));
  PROCESSENTRY32W entry{.dwSize = sizeof entry};
  for (BOOL more = Process32FirstW(snapshot.get(), &entry); more;
       more = Process32NextW(snapshot.get(), &entry)) {
    const auto pid = static_cast<int>(entry.th32ProcessID);
    if (std::cmp_equal(entry.th32ParentProcessID, parent) && fs::path(entry.szExeFile).stem() == name &&
        is_running(pid))
      children.push_back(pid);
  }
  return children;
}

}  // namespace shaderd::test
