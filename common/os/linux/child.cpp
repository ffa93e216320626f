#include "common/os/child.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>

namespace shaderd::os {
namespace {

constexpr int kSocketFd = 3;
constexpr int kNoteFd = 4;

// The signals that a process brings on itself by what it executes.
bool is_own_fault(int signal) {
  return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE || signal == SIGABRT ||
         signal == SIGTRAP || signal == SIGSYS;
}

// Moves a descriptor above those that the child gets, so that handing over one cannot overwrite another.
Handle out_of_the_way(const Handle& fd) {
  return Handle(check_errno(fcntl(fd.get(), F_DUPFD_CLOEXEC, kNoteFd + 1), "copy a descriptor"));
}

pid_t spawn_with(const std::filesystem::path& executable, std::span<const std::string> arguments, int socket,
                 int note) {
  std::vector<char*> words{const_cast<char*>(executable.c_str())};
  for (const std::string& argument : arguments) words.push_back(const_cast<char*>(argument.c_str()));
  words.push_back(nullptr);

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, socket, kSocketFd);
  posix_spawn_file_actions_adddup2(&files, note, kNoteFd);
  posix_spawn_file_actions_addclosefrom_np(&files, kNoteFd + 1);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);

  // In a process group of its own, a worker does not get the Ctrl-C that starts a drain.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);

  pid_t pid = 0;
  const int error = posix_spawn(&pid, executable.c_str(), &files, &attributes, words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) throw std::system_error(error, std::generic_category(), executable.string());
  return pid;
}

char* map(int fd, size_t size, int protection, int flags) {
  void* address = mmap(nullptr, size, protection, flags, fd, 0);
  check_errno(address == MAP_FAILED ? -1 : 0, "map a file");
  return static_cast<char*>(address);
}

Parent meet_parent() {
  struct stat inherited {};
  if (fstat(kSocketFd, &inherited) != 0 || !S_ISSOCK(inherited.st_mode))
    throw std::runtime_error("only shaderd starts this program");
  // Should the parent have died already, its end of the socket is closed.
  check_errno(prctl(PR_SET_PDEATHSIG, SIGKILL), "ask to die with the daemon");
  return {Socket(kSocketFd), {map(kNoteFd, kNoteBytes, PROT_READ | PROT_WRITE, MAP_SHARED), kNoteBytes}};
}

}  // namespace

struct Child::State {
  int kill_and_wait() {
    int status = 0;
    kill(pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
    pid = 0;
    return status;
  }

  pid_t pid = 0;
  clockid_t cpu_clock = 0;
  bool has_its_memory = false;
  Socket socket;
  Handle note;
};

Child::Child(const std::filesystem::path& program, uint64_t memory_bytes,
             std::span<const std::string> arguments)
    : state_(std::make_unique<State>()) {
  int ends[2];
  check_errno(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), "make a socket pair");
  state_->socket = Socket(ends[0]);
  const Socket far_end(ends[1]);
  check_errno(fcntl(ends[0], F_SETFL, O_NONBLOCK), "set a socket's mode");
  state_->note = Handle(check_errno(memfd_create("shaderd-pass", MFD_CLOEXEC), "make a breadcrumb"));
  check_errno(ftruncate(state_->note.get(), kNoteBytes), "size a breadcrumb");
  const pid_t pid = state_->pid =
      spawn_with(program, arguments, out_of_the_way(far_end).get(), out_of_the_way(state_->note).get());

  // In place before the first task, and the sandbox has no call that could raise them. Where the hard
  // limit is lower already, the call fails and that one holds.
  const rlimit no_core{0, 0};
  prlimit(pid, RLIMIT_CORE, &no_core, nullptr);
  const rlimit memory{memory_bytes, memory_bytes};
  if (memory_bytes != 0) prlimit(pid, RLIMIT_AS, &memory, nullptr);
  state_->has_its_memory = memory_bytes != 0;
  for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit limit{};
    prlimit(pid, resource, nullptr, &limit);
    state_->has_its_memory &= limit.rlim_cur >= memory_bytes;
  }
  clock_getcpuclockid(pid, &state_->cpu_clock);
}

Child::~Child() {
  if (state_->pid != 0) state_->kill_and_wait();
}

int Child::id() const { return state_->pid; }
const Socket& Child::socket() const { return state_->socket; }
bool Child::has_its_memory() const { return state_->has_its_memory; }

std::chrono::nanoseconds Child::cpu_time() const {
  timespec used{};
  clock_gettime(state_->cpu_clock, &used);
  return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
}

std::string Child::note() const {
  std::string bytes(kNoteBytes, '\0');
  return pread(state_->note.get(), bytes.data(), bytes.size(), 0) < 0 ? "" : bytes;
}

Ending Child::kill_and_wait() {
  const int status = state_->kill_and_wait();
  if (!WIFSIGNALED(status))
    return {.cause = fmt::format("exited with status {}", WEXITSTATUS(status)),
            .status = WEXITSTATUS(status)};
  const int signal = WTERMSIG(status);
  const char* name = sigabbrev_np(signal);
  return {.cause = fmt::format("died of signal {} (SIG{})", signal, name != nullptr ? name : "RT"),
          .fault = static_cast<uint32_t>(signal),
          .may_be_from_outside = !is_own_fault(signal)};
}

const Parent& parent() {
  static const Parent met = meet_parent();
  return met;
}

void read_own_program(const std::function<void(std::string_view)>& read) {
  const Handle self(check_errno(open("/proc/self/exe", O_RDONLY), "open /proc/self/exe"));
  struct stat info {};
  check_errno(fstat(self.get(), &info), "measure /proc/self/exe");
  const auto size = static_cast<size_t>(info.st_size);
  char* bytes = map(self.get(), size, PROT_READ, MAP_PRIVATE | MAP_POPULATE);
  read({bytes, size});
  munmap(bytes, size);
}

void exit_at_once(int status) { _exit(status); }

}  // namespace shaderd::os
