#include "common/os/child.h"

#include <fmt/core.h>

#include <csignal>

#include "common/os/files.h"
#include "common/os/process.h"
#include "common/os/service.h"
#include "common/os/windows/system.h"

// The child has the pipe as its standard input, and the note's section as its standard output.
namespace shaderd::os {

struct Unmapper {
  void operator()(char* view) const { UnmapViewOfFile(view); }
};
using View = std::unique_ptr<char, Unmapper>;

namespace {

namespace fs = std::filesystem;

constexpr DWORD kAborted = 0x40000015;  // STATUS_FATAL_APP_EXIT
constexpr DWORD kKilled = 1;

View map(HANDLE section, DWORD access) {
  return View(static_cast<char*>(check(MapViewOfFile(section, access, 0, 0, 0), "map a file")));
}

// A running program's file cannot be replaced, so a copy runs. Each version of each file has its own.
class ProgramCopy {
 public:
  explicit ProgramCopy(const fs::path& program) {
    const std::optional<FileId> id = id_of(program);
    if (!id) throw std::system_error(last_error(), text_of(program));
    const fs::path home = default_socket_path().parent_path();
    ensure_private_directory(home);
    const fs::path copies = home / "workers";
    const fs::path directory =
        copies / fmt::format("{:x}-{:x}-{:x}-{:x}", id->first, id->second, file_size(program),
                             static_cast<uint64_t>(last_write_time(program).time_since_epoch().count()));
    path_ = directory / "shaderd-worker.exe";

    create_directories(copies);
    lock_ = lock_directory(copies);
    if (exists(path_)) return;
    // Those that are running cannot be deleted.
    std::error_code ignored;
    for (const fs::directory_entry& other : fs::directory_iterator(copies)) {
      if (other.is_directory()) remove_all(other.path(), ignored);
    }
    create_directory(directory);
    const fs::path partial = directory / "partial";
    if (!CopyFileW(program.c_str(), partial.c_str(), FALSE))
      throw std::system_error(last_error(), text_of(program));
    SetFileAttributesW(partial.c_str(), FILE_ATTRIBUTE_NORMAL);
    check(move_over(partial, path_), "copy the worker");
  }

  // It is there for as long as this lives.
  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
  Handle lock_;
};

Handle make_job(uint64_t memory_bytes) {
  Handle job = check(Handle(CreateJobObjectW(nullptr, nullptr)), "make a job");
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{.ProcessMemoryLimit = memory_bytes};
  limits.BasicLimitInformation.ActiveProcessLimit = 1;
  limits.BasicLimitInformation.LimitFlags =
      JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_ACTIVE_PROCESS |
      JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION | (memory_bytes != 0 ? JOB_OBJECT_LIMIT_PROCESS_MEMORY : 0);
  check(SetInformationJobObject(job.get(), JobObjectExtendedLimitInformation, &limits, sizeof limits),
        "limit a job");
  return job;
}

// Null if the code is an ordinary status.
const char* name_of_exception(DWORD code) {
  switch (code) {
  case EXCEPTION_ACCESS_VIOLATION: return "access violation";
  case EXCEPTION_STACK_OVERFLOW: return "stack overflow";
  case EXCEPTION_ILLEGAL_INSTRUCTION: return "illegal instruction";
  case EXCEPTION_INT_DIVIDE_BY_ZERO: return "division by zero";
  case EXCEPTION_BREAKPOINT: return "breakpoint";
  case STATUS_STACK_BUFFER_OVERRUN: return "fast failure";
  case STATUS_DLL_NOT_FOUND: return "missing DLL";
  case kAborted: return "abort";
  case STATUS_CONTROL_C_EXIT:
  case 0xffffffff: return nullptr;  // as some tools kill
  default: return code >= 0x80000000 ? "unknown" : nullptr;
  }
}

LONG WINAPI die_of(EXCEPTION_POINTERS* exception) {
  exit_at_once(static_cast<int>(exception->ExceptionRecord->ExceptionCode));
}

Parent meet_parent() {
  const HANDLE pipe = GetStdHandle(STD_INPUT_HANDLE);
  void* const note = MapViewOfFile(GetStdHandle(STD_OUTPUT_HANDLE), FILE_MAP_WRITE, 0, 0, kNoteBytes);
  if (GetFileType(pipe) != FILE_TYPE_PIPE || note == nullptr)
    throw std::runtime_error("only shaderd starts this program");
  SetUnhandledExceptionFilter(die_of);
  std::signal(SIGABRT, [](int) { exit_at_once(kAborted); });
  return {socket_of(Handle(pipe)), {static_cast<char*>(note), kNoteBytes}};
}

}  // namespace

struct Child::State {
  Handle job;
  Launched launched;
  Socket socket;
  View note;
  bool has_its_memory = false;
};

Child::Child(const fs::path& program, uint64_t memory_bytes, std::span<const std::string> arguments)
    : state_(std::make_unique<State>()) {
  auto [ours, theirs] = make_pipe_pair();
  state_->socket = std::move(ours);
  const Handle section =
      check(Handle(CreateFileMappingW(INVALID_HANDLE_VALUE, nullptr, PAGE_READWRITE, 0, kNoteBytes, nullptr)),
            "make a breadcrumb");
  state_->note = map(section.get(), FILE_MAP_READ);
  state_->job = make_job(memory_bytes);
  state_->has_its_memory = memory_bytes != 0;
  state_->launched = launch({.program = ProgramCopy(program).path(),
                             .arguments = arguments,
                             .input = theirs.get(),
                             .output = section.get(),
                             .error = GetStdHandle(STD_ERROR_HANDLE),
                             .job = state_->job.get()});
}

Child::~Child() {
  TerminateProcess(state_->launched.process.get(), kKilled);
  WaitForSingleObject(state_->launched.process.get(), INFINITE);
}

int Child::id() const { return static_cast<int>(GetProcessId(state_->launched.process.get())); }
const Socket& Child::socket() const { return state_->socket; }
bool Child::has_its_memory() const { return state_->has_its_memory; }
std::string Child::note() const { return {state_->note.get(), kNoteBytes}; }

std::chrono::nanoseconds Child::cpu_time() const {
  FILETIME unused{};
  FILETIME kernel{};
  FILETIME user{};
  GetThreadTimes(state_->launched.thread.get(), &unused, &unused, &kernel, &user);
  const auto ticks = [](FILETIME time) { return int64_t{time.dwHighDateTime} << 32 | time.dwLowDateTime; };
  return std::chrono::nanoseconds(100 * (ticks(kernel) + ticks(user)));
}

// Whoever kills a process chooses its status, so any but an exception's may be from outside.
Ending Child::kill_and_wait() {
  const HANDLE process = state_->launched.process.get();
  TerminateProcess(process, kKilled);
  WaitForSingleObject(process, INFINITE);
  DWORD code = 0;
  GetExitCodeProcess(process, &code);
  if (const char* name = name_of_exception(code))
    return {.cause = fmt::format("died of exception 0x{:08X} ({})", code, name), .fault = code};
  return {.cause = fmt::format("exited with status {}", code), .status = code, .may_be_from_outside = true};
}

const Parent& parent() {
  static const Parent met = meet_parent();
  return met;
}

void read_own_program(const std::function<void(std::string_view)>& read) {
  const fs::path program = own_file();
  const Handle file = check(open_file(program, GENERIC_READ), "open the program's file");
  const Handle section =
      check(Handle(CreateFileMappingW(file.get(), nullptr, PAGE_READONLY, 0, 0, nullptr)), "map a file");
  read({map(section.get(), FILE_MAP_READ).get(), GetFileSize(file.get(), nullptr)});
}

void exit_at_once(int status) {
  while (true) TerminateProcess(GetCurrentProcess(), status);
}

}  // namespace shaderd::os
