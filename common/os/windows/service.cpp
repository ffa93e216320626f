#include "common/os/service.h"

#include <io.h>

#include "common/os/files.h"
#include "common/os/windows/system.h"

namespace shaderd::os {
namespace {

const Handle& stop_event() {
  static const Handle event = make_event();
  return event;
}

BOOL WINAPI on_console_event(DWORD /*kind*/) {
  request_stop();
  return TRUE;
}

}  // namespace

std::filesystem::path default_cache_directory() { return default_socket_path().replace_filename("cache"); }

size_t processor_count() { return GetActiveProcessorCount(ALL_PROCESSOR_GROUPS); }

bool is_terminal(std::FILE* stream) {
  DWORD mode = 0;
  return GetConsoleMode(reinterpret_cast<HANDLE>(_get_osfhandle(_fileno(stream))), &mode) != 0;
}

std::optional<FileId> id_of(const std::filesystem::path& path) {
  const Handle file = open_file(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING,
                                FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT);
  BY_HANDLE_FILE_INFORMATION info{};
  if (!file || !GetFileInformationByHandle(file.get(), &info)) return std::nullopt;
  return FileId(info.dwVolumeSerialNumber, uint64_t{info.nFileIndexHigh} << 32 | info.nFileIndexLow);
}

Handle lock_directory(const std::filesystem::path& directory) {
  const std::string what = "lock " + text_of(directory);
  Handle file = check(open_file(directory / "lock", GENERIC_READ | GENERIC_WRITE, OPEN_ALWAYS), what);
  OVERLAPPED first_byte{};
  check(LockFileEx(file.get(), LOCKFILE_EXCLUSIVE_LOCK, 0, 1, 0, &first_byte), what);
  return file;
}

// Workers inherit the mode, so not even one that lacks a DLL shows a dialog.
void prepare_to_serve() {
  SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX | SEM_NOOPENFILEERRORBOX);
}

void shed_inherited_state() {
  DWORD_PTR own = 0;
  DWORD_PTR all = 0;
  if (GetProcessAffinityMask(GetCurrentProcess(), &own, &all) && own != all)
    SetProcessAffinityMask(GetCurrentProcess(), all);
  SetCurrentDirectoryW(environment_variable(L"SystemRoot").c_str());
}

std::error_code rotate_standard_error(uint64_t bytes, const std::filesystem::path& copy) {
  const HANDLE log = GetStdHandle(STD_ERROR_HANDLE);
  LARGE_INTEGER size{};
  if (GetFileType(log) != FILE_TYPE_DISK || !GetFileSizeEx(log, &size) || std::cmp_less(size.QuadPart, bytes))
    return {};
  std::wstring name(GetFinalPathNameByHandleW(log, nullptr, 0, 0), L'\0');
  GetFinalPathNameByHandleW(log, name.data(), static_cast<DWORD>(name.size()), 0);
  CopyFileW(name.c_str(), copy.c_str(), FALSE);
  return open_file(name.c_str(), GENERIC_WRITE, TRUNCATE_EXISTING) ? std::error_code() : last_error();
}

void take_over_stop_requests() {
  stop_event();
  SetConsoleCtrlHandler(on_console_event, TRUE);
}

void request_stop() { SetEvent(stop_event().get()); }

bool await_stop_request(std::chrono::seconds patience) {
  const auto milliseconds = static_cast<DWORD>(std::chrono::milliseconds(patience).count());
  return WaitForSingleObject(stop_event().get(), milliseconds) == WAIT_OBJECT_0;
}

}  // namespace shaderd::os
